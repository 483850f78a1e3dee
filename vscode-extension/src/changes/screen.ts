// Shows a change that is to be read in the editor, and tells which one is shown.

import * as vscode from "vscode";
import { codeColumn, fileName, soon } from "../editor";
import type { ChangedFileView, ChangedHunkView, ReviewId } from "../protocol";
import type { Session } from "../session";
import { line } from "../text";
import { Cursors } from "./cursors";
import { type Change, type ChangeList, hasLines, keyOf, withOldLines } from "./list";
import { type Page, pageIn, pageOf, pageUri } from "./pages";
import { shows, type Sides } from "./sides";

export class Screen {
  /** The hunk that the cursor was last put on. Two can begin on one line. */
  private latest?: string;
  /** The list that was last shown. */
  private list?: ChangeList;
  private readonly cursors = new Cursors((file) => (this.of(file) ?? pageIn(diffsOf(file)[0])) !== undefined);

  constructor(
    private readonly session: Session,
    private readonly sides: Sides,
  ) {
    session.own(this.cursors);
  }

  /** The file or folded group that a document shows. A file can be in several lists, so its diff says which is meant. */
  of(uri: vscode.Uri | undefined): Change | undefined {
    if (!uri) return undefined;
    const { lists } = this.session;
    const page = pageOf(uri) ?? pageIn(diffsOf(uri)[0]);
    const isOwn = (list: ChangeList, file = list.file(uri)) => file && (!list.review || file.unchanged);
    const list = page ? lists.of(page.review) : lists.all.find((one) => isOwn(one));
    const [group, file] = page?.kind === "group" ? [list?.group(page.of)] : [undefined, list?.file(page?.of ?? uri)];
    return list && (group ? { list, group } : file && { list, file });
  }

  get active(): Change | undefined {
    return this.of(vscode.window.activeTextEditor?.document.uri);
  }

  /** Whether the active editor is its diff or its page. */
  isActive({ list, file, group }: Change): boolean {
    const [editor, active] = [vscode.window.activeTextEditor, this.active];
    if (!editor || active?.list !== list || !(isInDiff(editor) || pageOf(editor.document.uri) || list.review)) return false;
    return group ? active.group?.reason === group.reason : active.file?.uri === file.uri;
  }

  /** Whether the active editor still has the text of this file, which is gone. */
  showsDeleted({ file }: Change): boolean {
    return file?.status === "deleted" && vscode.window.activeTextEditor?.document.uri.toString() === keyOf(file.uri);
  }

  /** The hunk at the cursor, if it is in view. A page that lists files stands for all of them. */
  atCursor(): Change | undefined {
    const editor = vscode.window.activeTextEditor;
    const change = this.of(editor?.document.uri);
    const kind = editor && pageOf(editor.document.uri)?.kind;
    if (!editor || !change?.file || kind === "note" || kind === "deleted" || change.file.unchanged) return change;
    const cursor = editor.selection.active.line;
    // Where a side has none of a hunk's lines, the cursor may be on either side of the gap.
    const near = spans(change.file, editor).filter(({ start, count }) => (count ? start <= cursor && cursor < start + count : start - 1 <= cursor && cursor <= start));
    const span = near.find(({ hunk }) => hunk.id === this.latest) ?? near.find(({ count }) => count > 0) ?? near[0];
    const isInView = span && editor.visibleRanges.some(({ start, end }) => start.line < span.start + Math.max(span.count, 1) && span.start - Number(!span.count) <= end.line);
    return isInView ? { ...change, hunk: span.hunk } : undefined;
  }

  /** The hunk after the cursor or before it, else the next file or group. */
  fromCursor(direction: 1 | -1): Change | undefined {
    const editor = vscode.window.activeTextEditor;
    const [shown, current] = [this.active, this.atCursor()];
    if (editor && shown?.file && (!current || current.hunk)) {
      const { list, file } = shown;
      const ahead = spans(file, editor).filter(({ start }) => (start - editor.selection.active.line) * direction >= 0);
      const hunk = current?.hunk ? file.hunks[file.hunks.indexOf(current.hunk) + direction] : ahead.at(direction > 0 ? 0 : -1)?.hunk;
      if (hunk) return { list, file, hunk };
    }
    if (shown) return shown.list.beyond(shown.list.filesOf(shown), direction);
    const lists = [this.list ?? [], this.session.lists.all].flat();
    return (lists.find(({ left }) => left > 0) ?? lists.find(({ files }) => files.length > 0))?.beyond([], direction);
  }

  /** Puts the cursor on it: in its diff or, if it may `stay`, in the editor that already has its file. */
  async show(change: Change, stay = false): Promise<void> {
    const { list, file, hunk = file?.hunks.find(({ read }) => !read) ?? file?.hunks[0] } = change;
    const isThere = this.active?.list === list && !this.showsDeleted(change) && vscode.window.activeTextEditor?.document.uri.toString() === (file && keyOf(file.uri));
    [this.list, this.latest] = [list, hunk?.id];
    if (file?.unchanged) return void (await vscode.window.showTextDocument(vscode.Uri.parse(file.uri), { preview: true, viewColumn: codeColumn() }));
    if (!file || !hasLines(file)) {
      await this.sides.renew(pageFor(change));
      await vscode.window.showTextDocument(pageFor(change), { preview: true, viewColumn: codeColumn() });
    } else if (!stay || !isThere) {
      await this.sides.fetch(file.uri, list.review);
      await openDiff(list, file, { selection: cursorOn(hunk) });
      await vscode.commands.executeCommand("workbench.action.compareEditor.focusPrimarySide");
    }
    // A reload throws the cursor to the end of what changed, so it is placed after that.
    await soon(() => this.isCurrent(change));
    const editor = vscode.window.activeTextEditor;
    if (!file || !hunk || editor?.document.uri.toString() !== keyOf(file.uri)) return;
    const now = list.file(file.uri)?.hunks.find(({ id }) => id === hunk.id) ?? hunk;
    this.cursors.put(editor, cursorOn(now).active);
    const lines = new vscode.Range(Math.max(now.line - 2, 0), 0, now.line + Math.min(now.count, 20) + 1, 0);
    editor.revealRange(lines, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  /** Whether each editor in view that shows this change has loaded the text that the server has. */
  async isCurrent(change: Change): Promise<boolean> {
    const inView = (uri: vscode.Uri) => vscode.window.visibleTextEditors.some(({ document }) => document.uri.toString() === uri.toString());
    const { list, file } = change;
    if (!file || !hasLines(file)) return !inView(pageFor(change)) || shows(pageFor(change), await this.sides.renew(pageFor(change)));
    const [old, real] = [pageUri("old", file.uri, list.review), vscode.Uri.parse(file.uri)];
    if (!inView(old) && !inView(real)) return true;
    const { before, after } = await this.sides.fetch(file.uri, list.review);
    return (!inView(old) || shows(old, before)) && (!inView(real) || file.status === "deleted" || shows(real, after));
  }

  /** Closes the diffs and pages that are `meant`, if their list no longer has them. */
  async close(isMeant: (page: Page) => boolean): Promise<void> {
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs).filter((tab) => {
      const page = pageIn(tab);
      return page && !tab.isDirty && isMeant(page) && !this.of(pageUri(page.kind, page.of, page.review));
    });
    if (tabs.length) await vscode.window.tabGroups.close(tabs, true);
  }
}

export async function openDiff({ review }: ChangeList, file: ChangedFileView, options: vscode.TextDocumentShowOptions): Promise<void> {
  const title = line(`${fileName(file.uri)} (${file.status === "changed" ? "" : `${file.status}, `}${review ? "review" : "unread"})`);
  await vscode.commands.executeCommand("vscode.diff", pageUri("old", file.uri, review), newSide(file, review), title, { preview: true, viewColumn: codeColumn(), ...options });
}

/** Whether this editor is the new side of a diff that is in view. */
export function isInDiff({ document, viewColumn }: vscode.TextEditor): boolean {
  return diffsOf(document.uri).some(({ group }) => (viewColumn ?? group.viewColumn) === group.viewColumn);
}

/** The diffs in view whose new side this is, the active one first. */
function diffsOf(uri: vscode.Uri): vscode.Tab[] {
  const { activeTabGroup, all } = vscode.window.tabGroups;
  const tabs = [activeTabGroup, ...all].flatMap(({ activeTab }) => activeTab ?? []);
  return tabs.filter(({ input }) => input instanceof vscode.TabInputTextDiff && input.modified.toString() === uri.toString());
}

/** Where the hunks are on the side that this editor has. */
function spans(file: ChangedFileView, { document }: vscode.TextEditor): { hunk: ChangedHunkView; start: number; count: number }[] {
  if (pageOf(document.uri)) return withOldLines(file).map(({ hunk, line }) => ({ hunk, start: line, count: hunk.other.length }));
  return file.hunks.map((hunk) => ({ hunk, start: hunk.line, count: hunk.count }));
}

function pageFor({ list: { review }, file, group }: Change): vscode.Uri {
  return group ? pageUri("group", group.reason, review) : pageUri("note", file.uri, review);
}

function newSide({ status, uri }: ChangedFileView, review: ReviewId | undefined): vscode.Uri {
  return status === "deleted" ? pageUri("deleted", uri, review) : vscode.Uri.parse(uri);
}

function cursorOn(hunk: ChangedHunkView | undefined): vscode.Selection {
  return new vscode.Selection(hunk?.line ?? 0, 0, hunk?.line ?? 0, 0);
}
