// Proposed and unread hunks in their files: the lines themselves tinted, and the other side below.

import * as vscode from "vscode";
import { afterChanges, isSame, lastLine, openDocument, settings, toLines } from "../editor";
import { moveThread, putThread } from "../moves";
import type { Range } from "../protocol";
import type { Session } from "../session";
import { line, markdown } from "../text";
import { isInDiff, type Screen } from "./screen";

/** Each gap is a widget, and too many make an editor slow. Later hunks get theirs as these are decided. */
const GAPS = 200;

/** A hunk as its file shows it. */
interface Inline {
  key: string;
  uri: string;
  /** Whole lines. */
  range: Range;
  /** Without it, the hunk is about the whole file. */
  tint?: "removed" | "inserted";
  title: string;
  /** The lines that the file does not show, and what they are. */
  other: string[];
  otherName: string;
  remark?: string;
  comment(): unknown;
}

export function showInline(session: Session, screen: Screen): void {
  const changed = new vscode.EventEmitter<void>();
  const { onDidChangeVisibleTextEditors, tabGroups } = vscode.window;
  const changes: vscode.Event<unknown>[] = [session.proposals.onChange, session.lists.onChange, onDidChangeVisibleTextEditors, tabGroups.onDidChangeTabs];
  session.own(...changes.map((change) => change(() => changed.fire())));
  showTints(session, changed.event);
  showGaps(session, changed.event);
  markCurrent(session, screen, changed.event);
}

function proposed(session: Session): Inline[] {
  return session.proposals.value.flatMap(({ id, summary, hunks }) => {
    return hunks.filter((hunk) => hunk.location.uri === hunk.uri).map(({ number, stale, uri, location, kind, added, repeats }) => ({
      key: `${id} ${number} ${stale} ${uri}`,
      uri,
      range: location.range,
      tint: kind === "change" ? "removed" : undefined,
      title: `Hunk ${number} · ${line(summary)}`,
      other: added,
      otherName: "Proposed",
      remark: stale ? "In conflict" : line(repeats ?? "") || undefined,
      comment: () => session.prompt("Add the comment", { command: "countersign.comment", argument: location }),
    }));
  });
}

/** A diff draws them itself. */
function unread(session: Session, editor: vscode.TextEditor): Inline[] {
  const list = session.lists.unread;
  const file = list.file(editor.document.uri);
  if (!file || isInDiff(editor)) return [];
  return file.hunks.map((hunk) => ({
    key: `${hunk.id} ${file.uri}`,
    uri: file.uri,
    range: { start: { line: hunk.line, character: 0 }, end: { line: hunk.line + hunk.count, character: 0 } },
    tint: "inserted",
    title: "Unread",
    other: hunk.other,
    otherName: "Before",
    comment: () => vscode.commands.executeCommand("countersign.change.commentOnRemoved", { list, file, hunk }),
  }));
}

function showTints(session: Session, onChange: vscode.Event<void>): void {
  const styles = { removed: tint("removed", "deleted"), inserted: tint("inserted", "added") };
  function draw(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const hunks = [...proposed(session).filter(({ uri }) => isSame(uri, editor.document.uri)), ...unread(session, editor)];
      for (const [name, style] of Object.entries(styles)) {
        editor.setDecorations(style, hunks.filter((hunk) => hunk.tint === name).map(({ range }) => toLines(range)).filter((range) => !range.isEmpty));
      }
    }
  }
  session.own(...Object.values(styles), onChange(draw), afterChanges(draw));
}

/** Draws lines around the unread hunk that a key would keep or revert. */
function markCurrent(session: Session, screen: Screen, onChange: vscode.Event<void>): void {
  const rule = (borderWidth: string) => vscode.window.createTextEditorDecorationType({ isWholeLine: true, borderStyle: "solid", borderWidth, borderColor: new vscode.ThemeColor("focusBorder") });
  const [above, below] = [rule("1px 0 0 0"), rule("0 0 1px 0")];
  const on = (line: number) => [new vscode.Range(line, 0, line, 0)];
  function draw(): void {
    const hunk = screen.atCursor()?.hunk;
    for (const editor of vscode.window.visibleTextEditors) {
      const isMarked = hunk && editor === vscode.window.activeTextEditor && editor.document.uri.scheme === "file";
      editor.setDecorations(above, isMarked ? on(hunk.line) : []);
      editor.setDecorations(below, isMarked && hunk.count > 0 ? on(hunk.line + hunk.count - 1) : []);
    }
  }
  const { onDidChangeActiveTextEditor, onDidChangeTextEditorSelection, onDidChangeTextEditorVisibleRanges } = vscode.window;
  const moves: vscode.Event<unknown>[] = [onDidChangeActiveTextEditor, onDidChangeTextEditorSelection, onDidChangeTextEditorVisibleRanges];
  session.own(above, below, onChange(draw), ...moves.map((move) => move(() => session.lists.isEmpty || draw())));
}

/**
 * An extension cannot put lines into an editor, but a comment thread opens a gap that holds them.
 * VS Code draws a thread twice if it comes while its file opens. So proposals have theirs in closed
 * files too, and unread hunks, which can be thousands, get them once their file has been in view a moment.
 */
function showGaps(session: Session, onChange: vscode.Event<void>): void {
  const controller = vscode.comments.createCommentController("countersign.hunks", "Countersign hunks");
  const gaps = new Map<string, { thread: vscode.CommentThread; hunk: Inline }>();
  const textOf = (entry?: vscode.Comment) => (entry?.body as vscode.MarkdownString | undefined)?.value;
  let settled: readonly vscode.TextEditor[] = [];
  let settling: NodeJS.Timeout | undefined;
  function draw(): void {
    const gone = new Map(gaps);
    const inView = settled.filter((editor) => vscode.window.visibleTextEditors.includes(editor));
    const hunks = [...proposed(session), ...inView.flatMap((editor) => unread(session, editor))].filter(({ other }) => other.length > 0);
    for (const hunk of hunks.slice(0, settings().get("inlineChanges") ? GAPS : 0)) {
      const [range, entry] = [new vscode.Range(lastLine(hunk.range), 0, lastLine(hunk.range), 0), otherSide(hunk)];
      const thread = gaps.get(hunk.key)?.thread ?? create(hunk, range, entry);
      moveThread(thread, range);
      if (textOf(thread.comments[0]) !== textOf(entry)) thread.comments = [entry];
      gaps.set(hunk.key, { thread, hunk });
      gone.delete(hunk.key);
    }
    for (const [key, { thread }] of gone) {
      thread.dispose();
      gaps.delete(key);
    }
  }
  function create({ uri, title }: Inline, range: vscode.Range, entry: vscode.Comment): vscode.CommentThread {
    const thread = controller.createCommentThread(vscode.Uri.parse(uri), range, [entry]);
    return Object.assign(thread, { label: title, canReply: false, collapsibleState: vscode.CommentThreadCollapsibleState.Expanded });
  }
  function settle(): void {
    clearTimeout(settling);
    settling = setTimeout(() => {
      settled = vscode.window.visibleTextEditors;
      draw();
    }, 400);
  }
  settle();
  session.own(
    controller,
    onChange(draw),
    vscode.window.onDidChangeVisibleTextEditors(settle),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("countersign") && draw()),
    afterChanges((file) => gaps.forEach(({ thread }) => isSame(thread.uri.toString(), file) && putThread(thread))),
  );
  session.button("proposal.comment", (gap?: vscode.CommentThread) => [...gaps.values()].find(({ thread }) => thread === gap)?.hunk.comment());
}

function tint(background: string, ruler: string): vscode.TextEditorDecorationType {
  return vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor(`diffEditor.${background}LineBackground`),
    overviewRulerColor: new vscode.ThemeColor(`editorOverviewRuler.${ruler}Foreground`),
    overviewRulerLane: vscode.OverviewRulerLane.Full,
  });
}

/** A file's language and tab size are known once it is shown. */
function otherSide({ uri, other, otherName, remark }: Inline): vscode.Comment {
  const editor = vscode.window.visibleTextEditors.find(({ document }) => isSame(uri, document.uri));
  const code = other.map((text) => MARGIN + withoutTabs(text, Number(editor?.options.tabSize ?? 4))).join("\n");
  return { author: { name: otherName }, label: remark, body: markdown("", code, openDocument(uri)?.languageId), mode: vscode.CommentMode.Preview };
}

/** A thread is drawn from the gutter's edge. This brings its lines under the file's. */
const MARGIN = " ".repeat(6);

function withoutTabs(text: string, size: number): string {
  return text.split("\t").reduce((done, part) => done + " ".repeat(size - (done.length % size)) + part);
}
