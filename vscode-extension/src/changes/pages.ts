// The read-only documents of the screen of changed files: their URIs, and the text of those that are not a file's.

import * as vscode from "vscode";
import type { ChangedFileView, ReviewId } from "../protocol";
import { capital, count, line, size } from "../text";

export const SCHEME = "countersign-unread";

/** What one of these documents shows. It is the query of its URI. */
export interface Page {
  /** A file's old side, the empty new side of a deleted one, a file without lines, or a folded group. */
  kind: "old" | "deleted" | "note" | "group";
  /** The file's URI, or the group's reason. */
  of: string;
  /** Without it, the page is of the unread diff. */
  review?: ReviewId;
}

/** A side keeps its file's path, from which VS Code knows the language. */
export function pageUri(kind: Page["kind"], of: string, review: ReviewId | undefined): vscode.Uri {
  if (kind === "group") return vscode.Uri.from({ scheme: SCHEME, path: `/${capital(of)} (folded)`, query: JSON.stringify({ kind, of, review }) });
  const file = vscode.Uri.parse(of);
  const path = kind === "note" ? `${file.path} (${review ? "review" : "unread"})` : file.path;
  return vscode.Uri.from({ scheme: SCHEME, path, query: JSON.stringify({ kind, of: file.toString(), review }) });
}

export function pageOf(uri: vscode.Uri): Page | undefined {
  return uri.scheme === SCHEME && uri.query ? (JSON.parse(uri.query) as Page) : undefined;
}

/** The page in a tab, or on the left of its diff. */
export function pageIn(tab: vscode.Tab | undefined): Page | undefined {
  if (tab?.input instanceof vscode.TabInputTextDiff) return pageOf(tab.input.original);
  return tab?.input instanceof vscode.TabInputText ? pageOf(tab.input.uri) : undefined;
}

/** One line for each file, with all that is known of it but its lines. */
export function describe(files: ChangedFileView[], reason?: string): string {
  const lines = files.map(({ name, status, added, removed, care, hunks }) => {
    // An editor would flag a true minus sign as a look-alike.
    const remarks = [status, size(added, removed).replace("−", "-"), ...hunks.map(({ note }) => note), care && `take care: ${care}`];
    return `${line(name, 1000)}: ${line(remarks.filter(Boolean).join(", "), 1000)}`;
  });
  if (files.length === 0) return "Nothing here is unread.\n";
  return [...(reason ? [`${count(files.length, "file")} folded: ${reason}`, ""] : []), ...lines, ""].join("\n");
}
