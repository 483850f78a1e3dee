import * as vscode from "vscode";
import type { ChangeList } from "../changes/list";
import { changedRow, listRows, unreadRows } from "../changes/rows";
import { kinds } from "../commands";
import type { HunkView, ProposalView, ReviewView } from "../protocol";
import { announce, type Session } from "../session";
import { diff, line, markdown } from "../text";
import { click, icon, openingRow, type Row, showTree } from "../tree";
import { sizeOf, stops, type Target } from "./target";

/** The Waiting view, its badge, and the notice for when it is out of sight. */
export function showWaiting(session: Session): void {
  const { proposals, reviews, lists } = session;
  const changes = [proposals.onChange, reviews.onChange];
  const [pages, paged] = [new Map<string, number>(), new vscode.EventEmitter<void>()];
  const rows = () => [...proposals.value.map(proposalRow), ...reviews.value.map((review) => reviewRow(review, lists.of(review.id), pages)), ...unreadRows(lists.unread, pages)];
  const view = showTree(session, "waiting", [...changes, lists.onChange, paged.event], rows);
  session.own(session.inbox.onChange(() => (view.description = session.inbox.value.mode ?? undefined)));
  session.command("change.more", ({ subject }: { subject: string }) => {
    pages.set(subject, (pages.get(subject) ?? 1) + 1);
    paged.fire();
  });

  let known = new Set<string>();
  function update(): void {
    const waiting = [...reviews.value, ...proposals.value];
    view.badge = waiting.length ? { value: waiting.length, tooltip: `${waiting.length} waiting for you` } : undefined;
    const newest = waiting.findLast(({ id }) => !known.has(id));
    known = new Set(waiting.map(({ id }) => id));
    if (!newest || view.visible) return;
    // A run's notices have the same words, so VS Code keeps only the newest.
    const about = "round" in newest ? `review of ${newest.title}` : newest.summary;
    const run = session.runs.value.find(({ id }) => "run" in newest && id === newest.run);
    announce(`Waiting for you: ${line(run?.goal ?? about, 100)}`, async () => {
      await vscode.commands.executeCommand("countersign.waiting.focus");
      const first = stops(proposals.value.filter(({ id }) => id === newest.id))[0];
      if (first) await vscode.commands.executeCommand("countersign.proposal.show", { subject: first });
      else await vscode.commands.executeCommand("countersign.proposal.next");
    });
  }
  session.own(...changes.map((change) => change(update)));
}

const ICONS = { edit: "diff-multiple", command: "terminal", read: "lock", fetch: "globe", tool: "tools", plan: "checklist", question: "question" };

function proposalRow(proposal: ProposalView): Row<Target> {
  const files = proposal.files.map((file): Row<Target> => {
    const { uri } = file;
    const hunks = proposal.hunks.filter((hunk) => hunk.uri === uri);
    return {
      // The proposal's own row says why it needs care.
      ...changedRow({ ...file, care: null }),
      ...decidable({ proposal, uri }),
      children: hunks.length > 1 || hunks[0]?.kind === "change" ? hunks.map((hunk) => hunkRow(proposal, hunk)) : [],
      expanded: proposal.hunks.length <= 8,
    };
  });
  const { summary, caution, detail } = proposal;
  return {
    ...decidable({ proposal }),
    key: proposal.id,
    label: line(summary),
    description: caution ? line(caution) : sizeOf(proposal.hunks),
    tooltip: markdown(caution ? `${summary}\n\nTake care: ${caution}.` : summary, detail ?? undefined, "text"),
    iconPath: caution ? icon("warning", "list.warningForeground") : icon(ICONS[proposal.kind]),
    children: files,
    expanded: true,
  };
}

function hunkRow(proposal: ProposalView, hunk: HunkView): Row<Target> {
  const first = [...hunk.added, ...hunk.removed].find((text) => text.trim());
  const symbol = !hunk.removed.length ? "diff-added" : hunk.added.length ? "diff-modified" : "diff-removed";
  const place = hunk.location.uri === hunk.uri && `Ln ${hunk.location.range.start.line + 1}`;
  return {
    ...decidable({ proposal, hunk }),
    key: String(hunk.number),
    label: line(first ?? hunk.title),
    description: [place, hunk.stale ? "in conflict" : sizeOf([hunk]), hunk.repeats && line(hunk.repeats)].filter(Boolean).join(" · "),
    tooltip: markdown(hunk.title, diff(hunk.removed, hunk.added), "diff"),
    iconPath: hunk.stale || hunk.repeats ? icon("warning", "list.warningForeground") : icon(symbol),
  };
}

function decidable(subject: Target): Partial<Row<Target>> {
  const contextValue = `proposal ${subject.proposal.kind}`;
  return { subject, contextValue, command: click("proposal.show", subject) };
}

function reviewRow(review: ReviewView, list: ChangeList | undefined, pages: Map<string, number>): Row {
  return {
    key: review.id,
    subject: review,
    label: line(review.title),
    description: line([review.commit && `commit ${review.commit}`, list && `${list.progress} unread`, review.round > 1 && `round ${review.round}`, review.whole && "whole diff"].filter(Boolean).join(" · ")),
    iconPath: icon("git-compare"),
    contextValue: `review ${kinds(review)} `,
    command: openingRow(review.uri).command,
    children: list && listRows(list, pages),
    expanded: true,
  };
}
