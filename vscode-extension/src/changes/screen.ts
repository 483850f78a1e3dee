// Shows an unread change in the editor, and tells which one is shown.

import * as vscode from "vscode";
import { fileName, soon } from "../editor";
import type { ChangedFileView, ChangedHunkView } from "../protocol";
import type { Session } from "../session";
import { line } from "../text";
import { pageOf, pageUri } from "./pages";
import { shows, type Sides } from "./sides";
import { type Change, hasLines, keyOf, withOldLines } from "./unread";

export class Screen {
  /** The hunk that the cursor was last put on. Two can begin on one line. */
  private latest?: string;

  constructor(
    private readonly session: Session,
    private readonly sides: Sides,
  ) {}

  /** The file or folded group that a document shows. */
  of(uri: vscode.Uri | undefined): Change | undefined {
    const { unread } = this.session;
    const page = uri && pageOf(uri);
    const [group, file] = page?.kind === "group" ? [unread.group(page.of)] : [undefined, uri && unread.file(page?.of ?? uri)];
    return group ? { group } : file && { file };
  }

  /** Whether the active editor is its diff or its page. */
  isActive({ file, group }: Change): boolean {
    const editor = vscode.window.activeTextEditor;
    const active = editor && (isInDiff(editor) || pageOf(editor.document.uri)) ? this.of(editor.document.uri) : undefined;
    return group ? active?.group?.reason === group.reason : active?.file?.uri === file.uri;
  }

  /** The hunk at the cursor, if it is in view. A page that lists files stands for all of them. */
  atCursor(): Change | undefined {
    const editor = vscode.window.activeTextEditor;
    const change = this.of(editor?.document.uri);
    const kind = editor && pageOf(editor.document.uri)?.kind;
    if (!editor || !change?.file || kind === "note" || kind === "deleted") return change;
    const cursor = editor.selection.active.line;
    // Where a side has none of a hunk's lines, the cursor may be on either side of the gap.
    const near = spans(change.file, editor).filter(({ start, count }) => (count ? start <= cursor && cursor < start + count : start - 1 <= cursor && cursor <= start));
    const span = near.find(({ hunk }) => hunk.id === this.latest) ?? near.find(({ count }) => count > 0) ?? near[0];
    const isInView = span && editor.visibleRanges.some(({ start, end }) => start.line < span.start + Math.max(span.count, 1) && span.start - Number(!span.count) <= end.line);
    return isInView ? { file: change.file, hunk: span.hunk } : undefined;
  }

  /** The hunk after the cursor or before it, else the next file or group. */
  fromCursor(direction: 1 | -1): Change | undefined {
    const { unread } = this.session;
    const editor = vscode.window.activeTextEditor;
    const [shown, current] = [this.of(editor?.document.uri), this.atCursor()];
    if (editor && shown?.file && (!current || current.hunk)) {
      const { file } = shown;
      const ahead = spans(file, editor).filter(({ start }) => (start - editor.selection.active.line) * direction >= 0);
      const hunk = current?.hunk ? file.hunks[file.hunks.indexOf(current.hunk) + direction] : ahead.at(direction > 0 ? 0 : -1)?.hunk;
      if (hunk) return { file, hunk };
    }
    return unread.beyond(shown ? unread.filesOf(shown) : [], direction);
  }

  /** Puts the cursor on it: in its diff or, if it may `stay`, in the editor that already has its file. */
  async show(change: Change, stay = false): Promise<void> {
    const { file, hunk = file?.hunks[0] } = change;
    const active = vscode.window.activeTextEditor?.document.uri;
    this.latest = hunk?.id;
    if (!file || !hasLines(file)) {
      await this.sides.renew(pageFor(change));
      await vscode.window.showTextDocument(pageFor(change), { preview: true });
    } else if (!stay || active?.toString() !== keyOf(file.uri)) {
      await this.sides.fetch(file.uri);
      const title = line(`${fileName(file.uri)} (${file.status === "changed" ? "unread" : `${file.status}, unread`})`);
      await vscode.commands.executeCommand("vscode.diff", pageUri("old", file.uri), newSide(file), title, { preview: true, selection: cursorOn(hunk) });
      await vscode.commands.executeCommand("workbench.action.compareEditor.focusPrimarySide");
    }
    // A reload throws the cursor to the end of what changed, so it is placed after that.
    await soon(() => this.isCurrent(change));
    const editor = vscode.window.activeTextEditor;
    if (!file || !hunk || editor?.document.uri.toString() !== keyOf(file.uri)) return;
    const now = this.session.unread.file(file.uri)?.hunks.find(({ id }) => id === hunk.id) ?? hunk;
    editor.selection = cursorOn(now);
    const lines = new vscode.Range(Math.max(now.line - 2, 0), 0, now.line + Math.min(now.count, 20) + 1, 0);
    editor.revealRange(lines, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  /** Whether each editor in view that shows this change has loaded the text that the server has. */
  async isCurrent(change: Change): Promise<boolean> {
    const inView = (uri: vscode.Uri) => vscode.window.visibleTextEditors.some(({ document }) => document.uri.toString() === uri.toString());
    const { file } = change;
    if (!file || !hasLines(file)) return !inView(pageFor(change)) || shows(pageFor(change), await this.sides.renew(pageFor(change)));
    const [old, real] = [pageUri("old", file.uri), vscode.Uri.parse(file.uri)];
    if (!inView(old) && !inView(real)) return true;
    const { before, after } = await this.sides.fetch(file.uri);
    return (!inView(old) || shows(old, before)) && (!inView(real) || file.status === "deleted" || shows(real, after));
  }

  /** Closes the diffs and pages of these files, and of folded groups, if nothing in them is unread. */
  async close(files: ChangedFileView[]): Promise<void> {
    const decided = new Set(files.map(({ uri }) => keyOf(uri)));
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs).filter(({ input, isDirty }) => {
      const uri = input instanceof vscode.TabInputTextDiff ? input.original : input instanceof vscode.TabInputText ? input.uri : undefined;
      const page = uri && pageOf(uri);
      return page && !isDirty && !this.of(uri) && (page.kind === "group" || decided.has(page.of));
    });
    if (tabs.length) await vscode.window.tabGroups.close(tabs, true);
  }
}

/** Whether this editor is a side of a diff that is in view. */
export function isInDiff({ document, viewColumn }: vscode.TextEditor): boolean {
  return vscode.window.tabGroups.all.some(({ activeTab, viewColumn: column }) => {
    const isShown = activeTab?.input instanceof vscode.TabInputTextDiff && activeTab.input.modified.toString() === document.uri.toString();
    return isShown && (viewColumn ?? column) === column;
  });
}

/** Where the hunks are on the side that this editor has. */
function spans(file: ChangedFileView, { document }: vscode.TextEditor): { hunk: ChangedHunkView; start: number; count: number }[] {
  if (pageOf(document.uri)) return withOldLines(file).map(({ hunk, line }) => ({ hunk, start: line, count: hunk.other.length }));
  return file.hunks.map((hunk) => ({ hunk, start: hunk.line, count: hunk.count }));
}

function pageFor({ file, group }: Change): vscode.Uri {
  return group ? pageUri("group", group.reason) : pageUri("note", file.uri);
}

function newSide({ status, uri }: ChangedFileView): vscode.Uri {
  return status === "deleted" ? pageUri("deleted", uri) : vscode.Uri.parse(uri);
}

function cursorOn(hunk: ChangedHunkView | undefined): vscode.Selection {
  return new vscode.Selection(hunk?.line ?? 0, 0, hunk?.line ?? 0, 0);
}
