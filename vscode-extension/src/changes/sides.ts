// Serves the screen's read-only documents, keeps them current, and places comments on the old side.

import * as vscode from "vscode";
import { Documents, refuse } from "../documents";
import { afterChanges, openDocument, soon } from "../editor";
import type { ChangedFileView, Location, ReviewId, Sides as Texts } from "../protocol";
import type { Session } from "../session";
import { keyOf, withOldLines } from "./list";
import { describe, type Page, pageOf, pageUri, SCHEME } from "./pages";

export class Sides extends Documents {
  /** By the URI of the page. */
  private readonly served = new Map<string, { text: string; texts?: Texts }>();
  /** Answers are taken in the order of their questions. */
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly session: Session) {
    super();
    const noteBase = ({ uri }: vscode.TextDocument) => {
      const texts = this.served.get(uri.toString())?.texts;
      if (texts && shows(uri, texts.before)) session.oldBases.set(uri.toString(), texts.base);
      else session.oldBases.delete(uri.toString());
    };
    session.own(
      vscode.workspace.registerFileSystemProvider(SCHEME, this, { isCaseSensitive: true, isReadonly: true }),
      session.lists.onChange(({ uris }) => this.refresh(uris)),
      // The developer's own edits belong to both sides.
      afterChanges((file) => this.refresh([keyOf(file)])),
      session.onNotification(({ method }) => method === "countersign/comments" && this.refresh(this.commented())),
      vscode.window.onDidChangeVisibleTextEditors(() => this.placeComments()),
      vscode.workspace.onDidOpenTextDocument(noteBase),
      vscode.workspace.onDidChangeTextDocument(({ document }) => noteBase(document)),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.commented().includes(pageOf(uri)?.of ?? "") || this.served.delete(uri.toString())),
    );
  }

  /** Fetches both texts of a file anew, and has its old side follow. */
  fetch(uri: string, review: ReviewId | undefined): Promise<Texts> {
    const fetched = this.queue.then(async () => {
      const { server } = this.session;
      const texts = await (review ? server.execute({ command: "countersign.reviewSides", argument: { review, uri } }) : server.execute({ command: "countersign.unreadSides", argument: { uri } }));
      this.serve(pageUri("old", uri, review), texts.before, texts);
      this.placeComments();
      return texts;
    });
    this.queue = fetched.catch(() => {});
    return fetched;
  }

  /** The text that a page is to show now. */
  async renew(uri: vscode.Uri): Promise<string> {
    const page = pageOf(uri);
    if (!page) throw vscode.FileSystemError.FileNotFound(uri);
    if (page.kind === "old") return (await this.fetch(page.of, page.review)).before;
    const text = this.compose(page);
    this.serve(uri, text);
    return text;
  }

  protected async text(uri: vscode.Uri): Promise<string> {
    const served = this.served.get(uri.toString());
    if (served) return served.text;
    // After a reload of the window, VS Code asks for a review's pages before the server has listed it.
    await soon(() => this.session.lists.of(pageOf(uri)?.review) !== undefined, 30_000);
    return this.renew(uri);
  }

  protected isFixed = () => true;
  writeFile = refuse;

  private compose({ kind, of, review }: Page): string {
    if (kind === "deleted") return "";
    const files = this.session.lists.of(review)?.files ?? [];
    return kind === "group" ? describe(files.filter(({ folded }) => folded === of), of) : describe(files.filter(({ uri }) => keyOf(uri) === of));
  }

  private serve(uri: vscode.Uri, text: string, texts?: Texts): void {
    const old = this.served.get(uri.toString());
    this.served.set(uri.toString(), { text, texts });
    if (old && old.text !== text) this.touch(uri);
  }

  /** Renews the pages of these files, and the old sides on which they have comments. */
  private refresh(files: string[]): void {
    const due = new Set(files);
    const pages = [...this.served.keys()].map((key) => vscode.Uri.parse(key)).filter((uri) => pageOf(uri)?.kind === "group" || due.has(pageOf(uri)?.of ?? ""));
    const commented = this.commented().filter((uri) => due.has(uri));
    const sides = this.session.lists.all.flatMap((list) => commented.filter((uri) => list.file(uri)).map((uri) => pageUri("old", uri, list.review)));
    // Without a server a page stays as it is, and a key on it says why.
    for (const key of new Set([...pages, ...sides].map(String))) this.renew(vscode.Uri.parse(key)).catch(() => {});
  }

  /** The files that have comments on the old side. */
  private commented(): string[] {
    return this.session.comments.value.flatMap(({ old, uri }) => (old && uri ? keyOf(uri) : []));
  }

  /** A comment on the old side is drawn there while that is in view, and else at its hunk in the file. */
  private placeComments(): void {
    const places = new Map<string, Location>();
    const visible = new Set(vscode.window.visibleTextEditors.map(({ document }) => document.uri.toString()));
    for (const [uri, { texts }] of this.served) {
      const page = texts?.comments.length ? pageOf(vscode.Uri.parse(uri)) : undefined;
      const file = page && this.session.lists.of(page.review)?.file(page.of);
      for (const { id, range } of texts?.comments ?? []) {
        const place = visible.has(uri) ? { uri, range } : file && atHunk(file, range.start.line);
        if (place && (visible.has(uri) || !places.has(id))) places.set(id, place);
      }
    }
    this.session.placeOldComments(places);
  }
}

function atHunk(file: ChangedFileView, oldLine: number): Location | undefined {
  const hunk = withOldLines(file).find(({ hunk, line }) => line <= oldLine && oldLine < line + hunk.other.length)?.hunk;
  if (!hunk || file.status === "deleted") return undefined;
  const start = { line: Math.max(hunk.line + hunk.count - 1, 0), character: 0 };
  return { uri: file.uri, range: { start, end: start } };
}

/** Whether this document has loaded `text`. An editor has its own line ends, and its own reading of bytes that are not UTF-8. */
export function shows(uri: vscode.Uri, text: string): boolean {
  const plain = (all?: string) => (text.includes("\uFFFD") ? all?.replace(/[^\t-~]/g, "") : all)?.replace(/\r\n?/g, "\n");
  return plain(openDocument(uri.toString())?.getText()) === plain(text);
}
