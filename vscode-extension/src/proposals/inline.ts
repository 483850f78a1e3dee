// Waiting hunks in their files: lenses above, the lines themselves tinted, the other side below.

import * as vscode from "vscode";
import { afterChanges, DOCUMENTS, isSame, lastLine, openDocument, putThread, settings, toLines } from "../editor";
import type { HunkView, Location, ProposalView } from "../protocol";
import type { Session } from "../session";
import { count, label, line, markdown } from "../text";
import { click } from "../tree";
import { isShown, size, stops, type Target, verbs } from "./target";

/** Each gap is a widget, and too many make an editor slow. Later hunks get theirs as these are decided. */
const GAPS = 200;

export function showInline(session: Session): void {
  const changed = new vscode.EventEmitter<void>();
  session.own(
    ...[session.proposals, session.reviews].map((list) => list.onChange(() => changed.fire())),
    vscode.languages.registerCodeLensProvider(DOCUMENTS, {
      onDidChangeCodeLenses: changed.event,
      provideCodeLenses: ({ uri }) => lenses(session, uri),
    }),
  );
  showTints(session);
  showGaps(session);
}

function hunksInFiles(session: Session): { proposal: ProposalView; hunk: HunkView }[] {
  return session.proposals.value.flatMap((proposal) => {
    return proposal.hunks.filter((hunk) => hunk.location.uri === hunk.uri).map((hunk) => ({ proposal, hunk }));
  });
}

function showTints(session: Session): void {
  const removed = tint("removed", "deleted");
  function draw(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const hunks = hunksInFiles(session).filter(({ hunk }) => hunk.kind === "change" && isSame(hunk.uri, editor.document.uri));
      editor.setDecorations(removed, hunks.map(({ hunk }) => toLines(hunk.location.range)).filter((range) => !range.isEmpty));
    }
  }
  session.own(removed, session.proposals.onChange(draw), afterChanges(draw), vscode.window.onDidChangeVisibleTextEditors(draw));
}

/**
 * An extension cannot put lines into an editor, but a comment thread opens a gap that holds them.
 * They are made for closed files too: VS Code draws a thread twice if it comes while its file opens.
 */
function showGaps(session: Session): void {
  const controller = vscode.comments.createCommentController("countersign.hunks", "Countersign proposals");
  const gaps = new Map<string, vscode.CommentThread>();
  const places = new WeakMap<vscode.CommentThread, Location>();
  const textOf = (entry?: vscode.Comment) => (entry?.body as vscode.MarkdownString | undefined)?.value;
  function draw(): void {
    const gone = new Map(gaps);
    for (const { proposal, hunk } of hunksInFiles(session).slice(0, settings().get("inlineChanges") ? GAPS : 0)) {
      const key = `${proposal.id} ${hunk.number} ${hunk.stale} ${hunk.uri}`;
      const range = new vscode.Range(lastLine(hunk.location.range), 0, lastLine(hunk.location.range), 0);
      const gap = gaps.get(key);
      gone.delete(key);
      if (gap && !gap.range?.isEqual(range)) gap.range = range;
      const entry = otherSide(hunk);
      if (gap && entry && textOf(gap.comments[0]) !== textOf(entry)) gap.comments = [entry];
      if (gap) places.set(gap, hunk.location);
      if (gap || !entry) continue;
      const thread = controller.createCommentThread(vscode.Uri.parse(hunk.uri), range, [entry]);
      places.set(thread, hunk.location);
      thread.label = `Hunk ${hunk.number} · ${line(proposal.summary)}`;
      thread.canReply = false;
      thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
      gaps.set(key, thread);
    }
    for (const [key, gap] of gone) {
      gap.dispose();
      gaps.delete(key);
    }
  }
  const onSettings = vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("countersign") && draw());
  const hold = afterChanges((file) => gaps.forEach((gap) => isSame(gap.uri.toString(), file) && putThread(gap, gap.range)));
  // A file's language and tab size are known once it is shown.
  session.own(controller, session.proposals.onChange(draw), vscode.window.onDidChangeVisibleTextEditors(draw), onSettings, hold);
  session.button("proposal.comment", (gap?: vscode.CommentThread) => {
    const argument = gap && places.get(gap);
    return argument && session.prompt("Add the comment", { command: "countersign.comment", argument });
  });
}

function tint(background: string, ruler: string): vscode.TextEditorDecorationType {
  return vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor(`diffEditor.${background}LineBackground`),
    overviewRulerColor: new vscode.ThemeColor(`editorOverviewRuler.${ruler}Foreground`),
    overviewRulerLane: vscode.OverviewRulerLane.Full,
  });
}

/** The lines of a hunk that its file does not show. */
function otherSide(hunk: HunkView): vscode.Comment | undefined {
  if (hunk.added.length === 0) return undefined;
  const editor = vscode.window.visibleTextEditors.find(({ document }) => isSame(hunk.uri, document.uri));
  const code = hunk.added.map((text) => MARGIN + withoutTabs(text, Number(editor?.options.tabSize ?? 4))).join("\n");
  const body = markdown("", code, openDocument(hunk.uri)?.languageId);
  return { author: { name: "Proposed" }, label: hunk.stale ? "In conflict" : undefined, body, mode: vscode.CommentMode.Preview };
}

/** A thread is drawn from the gutter's edge. This brings its lines under the file's. */
const MARGIN = " ".repeat(6);

function withoutTabs(text: string, size: number): string {
  return text.split("\t").reduce((done, part) => done + " ".repeat(size - (done.length % size)) + part);
}

function lenses(session: Session, uri: vscode.Uri): vscode.CodeLens[] {
  const found: vscode.CodeLens[] = [];
  const add = (line: number, subject: unknown, name: string, title: string) => {
    found.push(new vscode.CodeLens(new vscode.Range(line, 0, line, 0), click(name, subject, title)));
  };
  const decide = (line: number, target: Target, suffix = "") => {
    const [approve, deny] = verbs(target.proposal);
    if (target.hunk?.stale) add(line, target, "proposal.diff", "$(warning)\u00A0Settle the conflict");
    else add(line, target, "proposal.approve", `$(check)\u00A0${approve}${suffix}`);
    add(line, target, "proposal.deny", `$(circle-slash)\u00A0${deny}${suffix}`);
    add(line, target, "proposal.denyWithReason", "Deny with a reason…");
    const hunks = target.hunk ? [target.hunk] : target.proposal.hunks;
    if (hunks.length) add(line, target, "proposal.diff", `Diff ${size(hunks)}`);
    add(line, target, "proposal.more", "More…");
  };

  const proposals = session.proposals.value;
  for (const proposal of proposals.filter(({ hunks, location, shown }) => shown && hunks.length > 1 && isSame(location.uri, uri))) {
    decide(proposal.location.range.start.line, { proposal }, ` all ${count(proposal.hunks.length, "hunk")}`);
  }
  for (const stop of stops(proposals).filter((one) => isShown(one) && isSame(one.location.uri, uri))) {
    decide(stop.location.range.start.line, stop);
  }
  for (const review of session.reviews.value.filter((review) => [review.uri, ...review.files].some((file) => isSame(file, uri)))) {
    add(0, review, "review.decide", `$(eye)\u00A0Finish the review of ${label(review.title, 60)}…`);
  }
  return found;
}
