// Where a comment's thread is drawn.

import * as vscode from "vscode";
import { toLines } from "../editor";
import type { CommentView, Range } from "../protocol";

/** Without a range, it is the whole file. */
export interface Place {
  uri: string;
  range?: Range;
}

const TOP = { start: { line: 0, character: 0 }, end: { line: 0, character: 0 } };

/** A thread cannot lose its range, so an unanchored one goes to the top. */
export function placeOf({ listed, uri, range, quote }: CommentView): Place {
  return listed ?? { uri: uri ?? "", range: range ?? (quote === null ? undefined : TOP) };
}

export function threadRange({ range }: Place): vscode.Range | undefined {
  return range && toLines(range);
}

export function createThread(controller: vscode.CommentController, place: Place, comments: vscode.Comment[]): vscode.CommentThread {
  // The types do not allow for a thread on a whole file.
  return controller.createCommentThread(vscode.Uri.parse(place.uri), threadRange(place) as vscode.Range, comments);
}
