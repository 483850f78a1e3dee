// An answer, as a read-only document beside the code. It is plain text, so a model's words cannot act.

import * as vscode from "vscode";
import { hasLines } from "../changes/list";
import { openDiff } from "../changes/screen";
import { ANSWER_SCHEME, answerInView, codeColumn, isSame, setContext, soon, toLines } from "../editor";
import type { AnswerView, LineKind, TourStop } from "../protocol";
import { report, say, type Session } from "../session";
import { line } from "../text";

const ANSWER = vscode.Uri.from({ scheme: ANSWER_SCHEME, path: "/Answer" });

export class AnswerDocument implements vscode.TextDocumentContentProvider, vscode.DocumentLinkProvider {
  private view: AnswerView = { lines: [], begins: false, working: false, stops: 0 };
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly styles = new Map<LineKind, vscode.TextEditorDecorationType>([
    ["question", vscode.window.createTextEditorDecorationType({ fontWeight: "bold" })],
    ["status", coloured("descriptionForeground")],
    ["excerpt", coloured("descriptionForeground")],
    ["notice", coloured("editorWarning.foreground")],
  ]);
  private readonly link = coloured("textLink.foreground");
  private readonly stop = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("editor.findMatchHighlightBackground"),
  });
  /** Editors are opened one after the other, so that a stop never lands on top of the answer. */
  private opening: Promise<unknown> = Promise.resolve();

  constructor(private readonly session: Session) {
    session.own(
      ...this.styles.values(),
      this.link,
      this.stop,
      vscode.workspace.registerTextDocumentContentProvider(ANSWER_SCHEME, this),
      vscode.languages.registerDocumentLinkProvider({ scheme: ANSWER_SCHEME }, this),
      vscode.workspace.onDidChangeTextDocument(({ document }) => document.uri.scheme === ANSWER_SCHEME && this.decorate()),
      vscode.window.onDidChangeVisibleTextEditors(() => this.decorate()),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor: { document, selection }, kind }) => {
        if (document.uri.scheme !== ANSWER_SCHEME || kind !== vscode.TextEditorSelectionChangeKind.Mouse || !selection.isEmpty) return;
        const link = this.links().find(({ range }) => range.contains(selection) && !range.end.isEqual(selection.end));
        if (link) session.act({ command: "countersign.tour", argument: { citation: link.citation } }).catch(report);
      }),
    );
  }

  update(view: AnswerView): void {
    this.view = view;
    setContext("answering", view.working);
    setContext("hasTour", view.stops > 0);
    setContext("hasAnswer", true);
    this.changed.fire(ANSWER);
    if (view.begins) this.open();
  }

  open(): void {
    this.inTurn(async () => {
      this.unmark();
      const viewColumn = answerInView()?.viewColumn ?? vscode.ViewColumn.Beside;
      const document = await vscode.languages.setTextDocumentLanguage(await vscode.workspace.openTextDocument(ANSWER), ANSWER_SCHEME);
      await vscode.window.showTextDocument(document, { viewColumn, preview: false });
      // What changed while the document was being opened has not reached it.
      this.changed.fire(ANSWER);
    });
  }

  /** The focus stays where it is. A developer who has gone back to typing is not moved. */
  show({ location, title }: TourStop): void {
    this.inTurn(async () => {
      const active = vscode.window.activeTextEditor?.document;
      if (this.view.working && active?.isDirty) return say(line(title, 80));
      const lines = toLines(location.range);
      const editor = await this.editorFor(location.uri);
      if (!editor) return;
      editor.selection = new vscode.Selection(lines.start, lines.start);
      editor.revealRange(lines, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
      this.unmark();
      editor.setDecorations(this.stop, [lines]);
      say(line(title, 80));
    });
  }

  provideTextDocumentContent(): string {
    return this.view.lines.map(({ text }) => text).join("\n");
  }

  provideDocumentLinks(): vscode.DocumentLink[] {
    return this.links().map(({ range, citation }) => {
      const query = encodeURIComponent(JSON.stringify([{ command: "countersign.tour", argument: { citation } }]));
      return { range, target: vscode.Uri.parse(`command:countersign.act?${query}`), tooltip: "Go to these lines" };
    });
  }

  /** A file that is under review opens as its diff. */
  private async editorFor(uri: string): Promise<vscode.TextEditor | undefined> {
    const list = this.session.lists.all.findLast((one) => one.review && one.file(uri));
    const file = list?.file(uri);
    if (!list || !file || file.unchanged || !hasLines(file)) return vscode.window.showTextDocument(vscode.Uri.parse(uri), { viewColumn: codeColumn(), preserveFocus: true });
    await openDiff(list, file, { preserveFocus: true });
    const newSide = () => vscode.window.visibleTextEditors.find(({ document }) => isSame(uri, document.uri));
    await soon(() => newSide() !== undefined);
    return newSide();
  }

  private links(): { range: vscode.Range; citation: number }[] {
    return this.view.lines.flatMap(({ links }, row) =>
      links.map(({ start, end, citation }) => ({ range: new vscode.Range(row, start, row, end), citation })),
    );
  }

  private decorate(): void {
    const editor = answerInView();
    if (!editor) return this.unmark();
    for (const [kind, style] of this.styles) {
      const rows = this.view.lines.flatMap((one, row) => (one.kind === kind ? [new vscode.Range(row, 0, row, one.text.length)] : []));
      editor.setDecorations(style, rows);
    }
    editor.setDecorations(this.link, this.links());
    if (this.view.working) editor.revealRange(editor.document.lineAt(editor.document.lineCount - 1).range);
  }

  private unmark(): void {
    for (const editor of vscode.window.visibleTextEditors) editor.setDecorations(this.stop, []);
  }

  private inTurn(work: () => Promise<void>): void {
    this.opening = this.opening.then(work).catch(report);
  }
}

function coloured(name: string): vscode.TextEditorDecorationType {
  return vscode.window.createTextEditorDecorationType({ color: new vscode.ThemeColor(name) });
}
