// The unread diff, added up from the server's updates, and the order in which it is read.

import * as vscode from "vscode";
import type { ChangedFileView, ChangedHunkView, FoldedGroup, UnreadUpdate } from "../protocol";

/** What a keep or a revert is about: a hunk, a file or a folded group. */
export type Change = { file: ChangedFileView; hunk?: ChangedHunkView; group?: never } | { group: FoldedGroup; file?: never; hunk?: never };

export interface UnreadNews {
  /** The URIs of the files that have changed or gone. */
  uris: string[];
  /** Each file's first hunk that was not listed before, and then the folded groups that are new or differ. */
  arrived: Change[];
}

export class Unread {
  groups: FoldedGroup[] = [];
  private total = 0;
  private readonly byUri = new Map<string, ChangedFileView>();
  private sorted?: ChangedFileView[];
  private readonly changed = new vscode.EventEmitter<UnreadNews>();
  readonly onChange = this.changed.event;

  /** In reading order. */
  get files(): ChangedFileView[] {
    return (this.sorted ??= [...this.byUri.values()].sort(inOrder));
  }

  get left(): number {
    return this.byUri.size;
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
    const ids = new Set(this.file(file.uri)?.hunks.map(({ id }) => id));
    return (hunk ? [hunk] : file.hunks).every(({ id }) => ids.has(id));
  }

  /** The next hunk of the same file, once this one is decided. */
  laterInFile({ file: before, hunk: decided }: Change): Change | undefined {
    if (!decided) return undefined;
    const passed = new Set(before.hunks.slice(0, before.hunks.indexOf(decided) + 1).map(({ id }) => id));
    const file = this.file(before.uri);
    const hunk = file?.hunks.find(({ id }) => !passed.has(id));
    return file && hunk && { file, hunk };
  }

  /** What is read after these files, or before them. It goes round, and takes a folded group as one. */
  beyond(files: ChangedFileView[], direction: 1 | -1 = 1): Change | undefined {
    const [all, from] = direction > 0 ? [this.files, files.at(-1)] : [this.files.toReversed(), files[0]];
    const file = all.find((one) => from && inOrder(one, from) * direction > 0) ?? all[0];
    const group = file && this.group(file.folded);
    return group ? { group } : file && { file, hunk: file.hunks.at(direction > 0 ? 0 : -1) };
  }

  update({ files, gone, groups, total }: UnreadUpdate): void {
    const news: UnreadNews = { uris: [...files.map(({ uri }) => uri), ...gone].map(keyOf), arrived: [] };
    for (const file of files) {
      const known = new Set(this.file(file.uri)?.hunks.map(({ id }) => id));
      const hunk = file.hunks.find(({ id }) => !known.has(id));
      if (hunk) news.arrived.push({ file, hunk });
      this.byUri.set(keyOf(file.uri), file);
    }
    for (const uri of gone) this.byUri.delete(keyOf(uri));
    for (const group of groups) if (!isSameGroup(group, this.group(group.reason))) news.arrived.push({ group });
    [this.groups, this.total, this.sorted] = [groups, total, undefined];
    this.changed.fire(news);
  }

  /** The next server lists it all again. */
  forget(): void {
    this.byUri.clear();
    this.update({ files: [], gone: [], groups: [], left: 0, total: 0 });
  }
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
