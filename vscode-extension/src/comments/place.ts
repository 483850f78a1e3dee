// Where a comment's thread is drawn.

import * as vscode from "vscode";
import { pageOf } from "../changes/pages";
import { isAttached, toLines } from "../editor";
import type { AddComment, Range } from "../protocol";
import type { PlacedComment, Session } from "../session";

/** Without a range, it is the whole file. */
export interface Place {
  uri: string;
  range?: Range;
}

const TOP = { start: { line: 0, character: 0 }, end: { line: 0, character: 0 } };

/** A thread cannot lose its range, so an unanchored one goes to the top. */
export function placeOf({ oldPlace, listed, uri, range, quote }: PlacedComment): Place {
  return oldPlace ?? listed ?? { uri: uri ?? "", range: range ?? (quote === null ? undefined : TOP) };
}

/** A file does, and so does the old side of a diff. */
export function takesComments(document: vscode.TextDocument): boolean {
  return isAttached(document) || pageOf(document.uri)?.kind === "old";
}

/** How the server is told that a comment is on this place. It refuses an old side whose text is not known. */
export function commentOn(session: Session, place: Place): AddComment {
  const page = pageOf(vscode.Uri.parse(place.uri));
  return page ? { uri: page.of, range: place.range, base: session.oldBases.get(place.uri) ?? "", old: true } : { ...place };
}

export function threadRange({ range }: Place): vscode.Range | undefined {
  return range && toLines(range);
}

export function createThread(controller: vscode.CommentController, place: Place, comments: vscode.Comment[]): vscode.CommentThread {
  // The types do not allow for a thread on a whole file.
  return controller.createCommentThread(vscode.Uri.parse(place.uri), threadRange(place) as vscode.Range, comments);
}
