// The buttons above what waits, in files and in plans.

import * as vscode from "vscode";
import { offered } from "../commands";
import { DOCUMENTS, isSame } from "../editor";
import type { Session } from "../session";
import { count, label } from "../text";
import { click } from "../tree";
import { isShown, sizeOf, stops, type Target } from "./target";

export function showLenses(session: Session): void {
  const changed = new vscode.EventEmitter<void>();
  session.own(
    ...[session.proposals, session.reviews, session.lists].map((list) => list.onChange(() => changed.fire())),
    vscode.languages.registerCodeLensProvider(DOCUMENTS, {
      onDidChangeCodeLenses: changed.event,
      provideCodeLenses: ({ uri }) => lenses(session, uri),
    }),
  );
}

function lenses(session: Session, uri: vscode.Uri): vscode.CodeLens[] {
  const found: vscode.CodeLens[] = [];
  const add = (line: number, subject: unknown, name: string, title: string) => {
    found.push(new vscode.CodeLens(new vscode.Range(line, 0, line, 0), click(name, subject, title)));
  };
  const decide = (line: number, target: Target, suffix = "") => {
    const approve = offered(target.proposal, "answer") ? "Answer" : "Approve";
    if (target.hunk?.stale) add(line, target, "proposal.diff", "$(warning)\u00A0Settle the conflict");
    else add(line, target, "proposal.approve", `$(check)\u00A0${approve}${suffix}`);
    add(line, target, "proposal.deny", `$(circle-slash)\u00A0Deny${suffix}`);
    add(line, target, "proposal.denyWithReason", "Deny with a reason…");
    const hunks = target.hunk ? [target.hunk] : target.proposal.hunks;
    if (hunks.length) add(line, target, "proposal.diff", `Diff ${sizeOf(hunks)}`);
    add(line, target, "proposal.more", "More…");
  };

  const proposals = session.proposals.value;
  for (const proposal of proposals.filter(({ hunks, location, shown }) => shown && hunks.length > 1 && isSame(location.uri, uri))) {
    decide(proposal.location.range.start.line, { proposal }, ` all ${count(proposal.hunks.length, "hunk")}`);
  }
  for (const stop of stops(proposals).filter((one) => isShown(one) && isSame(one.location.uri, uri))) {
    decide(stop.location.range.start.line, stop);
  }
  for (const review of session.reviews.value.filter((review) => isSame(review.uri, uri) || session.lists.of(review.id)?.file(uri)?.unchanged)) {
    add(0, review, "review.decide", `$(eye)\u00A0Finish the review of ${label(review.title, 60)}…`);
  }
  return found;
}
