// The unread diff and each review's files, added up from the server's updates, and the order in which they are read.

import * as vscode from "vscode";
import type { ChangedFileView, ChangedHunkView, FoldedGroup, ReviewId, UnreadUpdate } from "../protocol";

/** What a keep or a revert is about: a hunk, a file or a folded group. */
export type Change = { list: ChangeList } & ({ file: ChangedFileView; hunk?: ChangedHunkView; group?: never } | { group: FoldedGroup; file?: never; hunk?: never });

export interface News {
  list: ChangeList;
  /** The URIs of the files that have changed or gone. */
  uris: string[];
  /** Each file's first unread hunk that was not so before, and then the folded groups that are new or differ. */
  arrived: Change[];
}

export class Lists {
  readonly unread = new ChangeList();
  private readonly reviews = new Map<ReviewId, ChangeList>();
  private readonly changed = new vscode.EventEmitter<News>();
  readonly onChange = this.changed.event;

  get all(): ChangeList[] {
    return [this.unread, ...this.reviews.values()];
  }

  get isEmpty(): boolean {
    return this.all.every(({ files }) => files.length === 0);
  }

  /** A review's list or, without one, the unread diff. */
  of(review: ReviewId | undefined): ChangeList | undefined {
    return review ? this.reviews.get(review) : this.unread;
  }

  update(update: UnreadUpdate, review?: ReviewId): void {
    const list = this.of(review) ?? new ChangeList(review);
    if (review) this.reviews.set(review, list);
    this.changed.fire(list.update(update));
  }

  /** Drops the lists of all reviews but these. */
  keepOnly(open: ReviewId[]): void {
    for (const [review, list] of this.reviews) {
      if (!open.includes(review) && this.reviews.delete(review)) this.changed.fire(list.clear());
    }
  }

  /** The next server lists it all again. */
  forget(): void {
    this.keepOnly([]);
    this.changed.fire(this.unread.clear());
  }
}

export class ChangeList {
  groups: FoldedGroup[] = [];
  /** How many files are unread. */
  left = 0;
  private total = 0;
  private readonly byUri = new Map<string, ChangedFileView>();
  private sorted?: ChangedFileView[];

  /** What is read leaves the unread diff, and stays in a review's list. */
  constructor(readonly review?: ReviewId) {}

  /** In reading order. */
  get files(): ChangedFileView[] {
    return (this.sorted ??= [...this.byUri.values()].sort(inOrder));
  }

  /** Such as "7 of 23 files". */
  get progress(): string {
    return `${this.left} of ${this.total} ${this.total === 1 ? "file" : "files"}`;
  }

  file(uri: string | vscode.Uri): ChangedFileView | undefined {
    return this.byUri.get(keyOf(uri));
  }

  group(reason: string | null): FoldedGroup | undefined {
    return this.groups.find((group) => group.reason === reason);
  }

  filesOf({ file, group }: Change): ChangedFileView[] {
    return file ? [file] : this.files.filter(({ folded }) => folded === group.reason);
  }

  /** Whether all of it is still unread. */
  holds({ file, hunk, group }: Change): boolean {
    if (group) return isSameGroup(group, this.group(group.reason));
    const ids = new Set(unreadHunks(this.file(file.uri)).map(({ id }) => id));
    return (hunk ? [hunk] : unreadHunks(file)).every(({ id }) => ids.has(id));
  }

  /** The next hunk of the same file, once this one is decided. */
  laterInFile({ file: before, hunk: decided }: Change): Change | undefined {
    if (!decided) return undefined;
    const passed = new Set(before.hunks.slice(0, before.hunks.indexOf(decided) + 1).map(({ id }) => id));
    const file = this.file(before.uri);
    const hunk = unreadHunks(file).find(({ id }) => !passed.has(id));
    return file && hunk && { list: this, file, hunk };
  }

  /** What is read after these files, or before them. It goes round, and takes a folded group as one. */
  beyond(files: ChangedFileView[], direction: 1 | -1 = 1): Change | undefined {
    const stops = this.files.filter(({ read }) => !read || this.left === 0);
    const [all, from] = direction > 0 ? [stops, files.at(-1)] : [stops.toReversed(), files[0]];
    const file = all.find((one) => from && inOrder(one, from) * direction > 0) ?? all[0];
    const group = file && this.group(file.folded);
    return group ? { list: this, group } : file && { list: this, file, hunk: unreadHunks(file).at(direction > 0 ? 0 : -1) };
  }

  update({ files, gone, groups, left, total }: UnreadUpdate): News {
    const news: News = { list: this, uris: [...files.map(({ uri }) => uri), ...gone].map(keyOf), arrived: [] };
    for (const uri of gone) this.byUri.delete(keyOf(uri));
    for (const file of files) {
      const known = new Set(unreadHunks(this.file(file.uri)).map(({ id }) => id));
      const hunk = unreadHunks(file).find(({ id }) => !known.has(id));
      if (hunk) news.arrived.push({ list: this, file, hunk });
      this.byUri.set(keyOf(file.uri), file);
    }
    for (const group of groups) if (group.actions.length && !isSameGroup(group, this.group(group.reason))) news.arrived.push({ list: this, group });
    [this.groups, this.left, this.total, this.sorted] = [groups, left, total, undefined];
    return news;
  }

  clear(): News {
    this.byUri.clear();
    return this.update({ files: [], gone: [], groups: [], left: 0, total: 0 });
  }
}

function unreadHunks(file: ChangedFileView | undefined): ChangedHunkView[] {
  return file?.hunks.filter(({ read }) => !read) ?? [];
}

/** The server and VS Code escape different characters in a URI. */
export function keyOf(uri: string | vscode.Uri): string {
  return (typeof uri === "string" ? vscode.Uri.parse(uri) : uri).toString();
}

/** A binary, a secret or a mere rename has none. */
export function hasLines({ added, removed }: ChangedFileView): boolean {
  return added + removed > 0;
}

/** Each hunk with its 0-based first line on the old side. */
export function withOldLines({ hunks }: ChangedFileView): { hunk: ChangedHunkView; line: number }[] {
  let grown = 0;
  return hunks.map((hunk) => {
    const line = Math.max(hunk.line - grown, 0);
    grown += hunk.count - hunk.other.length;
    return { hunk, line };
  });
}

/** Two workspace folders can each have a file of one name. */
function inOrder(a: ChangedFileView, b: ChangedFileView): number {
  const [first, second] = a.order === b.order ? [a.uri, b.uri] : [a.order, b.order];
  return first < second ? -1 : Number(first > second);
}

/** A group's action names its hunks. */
function isSameGroup(a: FoldedGroup, b: FoldedGroup | undefined): boolean {
  return JSON.stringify(a.actions) === JSON.stringify(b?.actions);
}
