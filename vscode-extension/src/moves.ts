// Moves threads to their lines without moving the view.
//
// VS Code scrolls by an open thread's height whenever it moves one that is above the view. An agent's
// edits would push the text, and a box that is being typed in, off the screen. So such a move waits.

import * as vscode from "vscode";

/** `lowest` is the last line on which the thread may be drawn meanwhile. */
const waiting = new Map<vscode.CommentThread, { range: vscode.Range; lowest: number }>();

/** Moves a thread, if it is to be elsewhere. */
export function moveThread(thread: vscode.CommentThread, range: vscode.Range | undefined): void {
  if (!range) thread.range = undefined;
  else if (!destination(thread)?.isEqual(range)) putThread(thread, range);
}

/** Puts a thread there, or back where it belongs, wherever a change of the text has swept it. */
export function putThread(thread: vscode.CommentThread, range = destination(thread)): void {
  if (!range) return;
  const lowest = Math.max(range.end.line, waiting.get(thread)?.lowest ?? thread.range?.end.line ?? 0);
  if (isAboveView(thread, lowest)) return void waiting.set(thread, { range, lowest });
  waiting.delete(thread);
  // VS Code does not report its own moves, and skips a range that it takes to be set.
  thread.range = range.with({ end: range.end.translate(1) });
  thread.range = range;
}

/** Makes each move that waits once its thread comes into view, or its file goes out of sight. */
export function finishMoves(): vscode.Disposable {
  const finish = () => [...waiting.keys()].forEach((thread) => putThread(thread));
  return vscode.Disposable.from(vscode.window.onDidChangeTextEditorVisibleRanges(finish), vscode.window.onDidChangeVisibleTextEditors(finish));
}

function destination(thread: vscode.CommentThread): vscode.Range | undefined {
  return waiting.get(thread)?.range ?? thread.range;
}

function isAboveView(thread: vscode.CommentThread, line: number): boolean {
  if (thread.collapsibleState !== vscode.CommentThreadCollapsibleState.Expanded) return false;
  const editors = vscode.window.visibleTextEditors.filter(({ document }) => document.uri.toString() === thread.uri.toString());
  return editors.length > 0 && editors.every(({ visibleRanges }) => line < (visibleRanges[0]?.start.line ?? 0));
}
