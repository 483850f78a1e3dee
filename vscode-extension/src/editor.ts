// Between the protocol's places and VS Code's.

import * as vscode from "vscode";
import type { Range } from "./protocol";

/** The documents that the server is told about. */
export const DOCUMENTS = [{ scheme: "file" }, { scheme: "untitled" }];

/** The scheme of the document that shows an answer. */
export const ANSWER_SCHEME = "countersign-answer";

export function answerInView(): vscode.TextEditor | undefined {
  return vscode.window.visibleTextEditors.find(({ document }) => document.uri.scheme === ANSWER_SCHEME);
}

/** Where code opens so that it covers no answer. Without one in view, that is left to VS Code. */
export function codeColumn(): vscode.ViewColumn | undefined {
  const taken = answerInView()?.viewColumn;
  const { activeTabGroup, all } = vscode.window.tabGroups;
  return taken && ([activeTabGroup, ...all].find(({ viewColumn }) => viewColumn !== taken)?.viewColumn ?? vscode.ViewColumn.Beside);
}

export function isAttached(document: vscode.TextDocument): boolean {
  return vscode.languages.match(DOCUMENTS, document) > 0;
}

function toRange({ start, end }: Range): vscode.Range {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}

export function fromRange({ start, end }: vscode.Range): Range {
  return { start: { line: start.line, character: start.character }, end: { line: end.line, character: end.character } };
}

/** A range of whole lines ends at the start of the next one, which VS Code would draw on too. */
export function toLines({ start, end }: Range): vscode.Range {
  if (end.character > 0 || end.line === start.line) return toRange({ start, end });
  return new vscode.Range(start.line, start.character, end.line - 1, 1 << 30);
}

/** The last of some whole lines or, if there are none, the line before them. */
export function lastLine({ end }: Range): number {
  return end.character > 0 ? end.line : Math.max(end.line - 1, 0);
}

/** The server and VS Code escape different characters in a URI. */
export function isSame(uri: string, other: vscode.Uri): boolean {
  return vscode.Uri.parse(uri).toString() === other.toString();
}

export function fileName(uri: string): string {
  return vscode.Uri.parse(uri).path.replace(/.*\//, "");
}

/** The file in view, and its selection if there is one. */
export function here(): { uri?: string; range?: Range } {
  const editor = vscode.window.activeTextEditor;
  if (!editor || !isAttached(editor.document)) return {};
  return { uri: editor.document.uri.toString(), range: editor.selection.isEmpty ? undefined : fromRange(editor.selection) };
}

export async function reveal(uri: string, range?: Range | null): Promise<void> {
  if (!(await exists(uri))) throw new Error(`there is no file ${fileName(uri)} any more`);
  const selection = range ? toRange({ start: range.start, end: range.start }) : undefined;
  const due = await dueText(uri);
  const editor = await vscode.window.showTextDocument(vscode.Uri.parse(uri), { selection, viewColumn: codeColumn() });
  if (!selection || due === undefined) return;
  // The reload throws the cursor to the end of what changed.
  const restore = () => {
    if (editor.document.getText() !== due) return;
    editor.selection = new vscode.Selection(selection.start, selection.start);
    editor.revealRange(selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  };
  if (editor.document.getText() === due) return restore();
  const reload = vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
    if (document !== editor.document || contentChanges.length === 0) return;
    reload.dispose();
    restore();
  });
}

/** The text that a document will get once shown. Out of sight, a plan falls behind its file. */
async function dueText(uri: string): Promise<string | undefined> {
  const kept = openDocument(uri);
  if (!kept || kept.isDirty || kept.isUntitled) return undefined;
  const saved = await vscode.workspace.fs.readFile(kept.uri).then((bytes) => new TextDecoder().decode(bytes), () => undefined);
  return saved === kept.getText() ? undefined : saved;
}

export function isVisible(uri: string): boolean {
  return vscode.window.visibleTextEditors.some(({ document }) => isSame(uri, document.uri));
}

export function openDocument(uri: string): vscode.TextDocument | undefined {
  return vscode.workspace.textDocuments.find((document) => isSame(uri, document.uri));
}

/** Whether VS Code can open it. */
export async function exists(uri: string): Promise<boolean> {
  const parsed = vscode.Uri.parse(uri);
  return parsed.scheme === "untitled" ? openDocument(uri) !== undefined : vscode.workspace.fs.stat(parsed).then(() => true, () => false);
}

/** An editor makes all of a text's line ends alike. */
export function isSameText(a: string, b: string): boolean {
  return a.replaceAll("\r\n", "\n") === b.replaceAll("\r\n", "\n");
}

/**
 * Calls `redraw` once a file's text has stopped changing. VS Code reloads a file as one edit, from
 * its first changed line to its last, and sweeps all that is drawn between them onto one line.
 */
export function afterChanges(redraw: (file: vscode.Uri) => void): vscode.Disposable {
  const timers = new Map<vscode.TextDocument, NodeJS.Timeout>();
  return vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
    if (!isAttached(document) || contentChanges.length === 0) return;
    clearTimeout(timers.get(document));
    timers.set(document, setTimeout(() => timers.delete(document) && redraw(document.uri), 300));
  });
}

/** Waits until the server and the editor have caught up with a command, but no longer than `limit` milliseconds. */
export async function soon(hasHappened: () => boolean | Promise<boolean>, limit = 5000): Promise<void> {
  const deadline = performance.now() + limit;
  while (!(await hasHappened()) && performance.now() < deadline) await new Promise((resolve) => setTimeout(resolve, 20));
}

/** Sets `countersign.NAME` for the `when` clauses in package.json. */
export function setContext(name: string, value: unknown): void {
  void vscode.commands.executeCommand("setContext", `countersign.${name}`, value);
}

export function settings(): vscode.WorkspaceConfiguration {
  return vscode.workspace.getConfiguration("countersign");
}

/** `items` by key, in the order of each key's first appearance. */
export function groupBy<T, K>(items: readonly T[], key: (item: T) => K): [K, T[]][] {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const group = groups.get(key(item)) ?? [];
    groups.set(key(item), group);
    group.push(item);
  }
  return [...groups];
}
