import * as vscode from "vscode";
import { setContext } from "./editor";
import { gaps, progress, statusWords } from "./runs/state";
import type { Session } from "./session";
import { count, label, line, markdown } from "./text";

/** One status bar item for what waits, what is unread, what runs and what is unsent. It hides when there is none. */
export function registerStatus(session: Session): void {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);
  item.name = "Countersign";
  const { unread } = session.lists;

  function draw(): void {
    const proposals = session.proposals.value.map((proposal) => proposal.summary);
    const waiting = [...session.reviews.value.map((review) => review.title), ...proposals];
    const run = session.runs.value.find((run) => run.live && (run.steps.length > 0 || waiting.length === 0));
    // A run that ends with a gap must not just vanish from here, as one that is done does.
    const gapped = run ? undefined : session.runs.value.slice(0, 1).find((run) => run.status === "paused" && gaps(run));
    const unsent = session.comments.value.filter((comment) => comment.unsent).length;
    const answers = session.comments.value.filter((comment) => comment.unseen).length;
    const step = run?.steps.find(({ state }) => state === "active")?.title ?? run?.goal ?? "";
    const parts = [
      waiting.length > 0 && `$(bell-dot) ${waiting.length} waiting`,
      unread.left > 0 && `$(eye) ${unread.progress} unread`,
      run && `$(${waiting.length ? "checklist" : "loading~spin"}) ${progress(run)} ${label(step, 30)}`,
      run && gaps(run) && `$(warning) ${gaps(run)}`,
      gapped && `$(warning) ${statusWords(gapped)}`,
      unsent > 0 && `$(comment-draft) ${unsent}`,
      answers > 0 && `$(comment-unresolved) ${count(answers, "answer")}`,
    ];
    const lines = [
      ...waiting.slice(0, 10).map((summary) => `Waiting: ${line(summary)}`),
      run && `Running: ${line(run.goal)}`,
      ...(gapped?.gaps.map((gap) => line(gap)) ?? []),
      unsent > 0 && count(unsent, "unsent comment"),
    ];
    item.text = parts.filter(Boolean).join("  ");
    item.tooltip = markdown(lines.filter(Boolean).join("\n"));
    item.backgroundColor = waiting.length ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    item.command = waiting.length ? "countersign.proposal.next" : unread.left ? "countersign.change.begin" : `countersign.${(run ?? gapped) ? "runs" : "comments"}.focus`;
    if (item.text) item.show();
    else item.hide();
    setContext("waiting", waiting.length > 0);
    setContext("unsent", unsent > 0);
  }

  session.own(item, ...[session.proposals, session.reviews, session.runs, session.comments, session.lists].map((list) => list.onChange(draw)));
}
