import * as vscode from "vscode";
import { offered } from "../commands";
import { fileName, groupBy, isSame, lastLine, reveal, setContext } from "../editor";
import type { Decide, ReviewView } from "../protocol";
import { pickOne, say, type Session } from "../session";
import { label, line } from "../text";
import { Diffs } from "./diffs";
import { showInline } from "./inline";
import { filesOf, stops, type Target } from "./target";
import { showWaiting } from "./view";

export function registerProposals(session: Session): void {
  const diffs = new Diffs(session);
  showWaiting(session);
  showInline(session);
  registerDecisions(session, diffs);

  /** A row or a lens names its target. A key or a title button means the diff in view, or what the cursor is on. */
  function onTarget(name: string, handler: (target: Target) => unknown): void {
    session.command(`proposal.${name}`, (source?: { subject?: Target }) => {
      const target = source?.subject ?? diffs.active() ?? atCursor(session);
      return target ? handler(target) : say("Nothing waits at the cursor.");
    });
  }
  const more = ({ proposal, hunk }: Target) => {
    // A proposal with one hunk shares some actions with it.
    const same = groupBy([...(hunk?.actions ?? []), ...proposal.actions], ({ command, argument }) => JSON.stringify([command, argument]));
    return session.choose(proposal.summary, same.flatMap(([, actions]) => actions.slice(0, 1)));
  };
  const approve = (target: Target) => {
    return offered(target.proposal, "answer") ? more(target) : session.act({ command: "countersign.approve", argument: decide(target) });
  };
  const deny = (target: Target) => session.act({ command: "countersign.deny", argument: decide(target) });

  for (const name of ["approve", "keep"]) onTarget(name, approve);
  for (const name of ["deny", "revert"]) onTarget(name, deny);
  onTarget("denyWithReason", (target) => session.prompt("Deny with a reason", { command: "countersign.deny", argument: decide(target) }));
  onTarget("approveWithNote", (target) => session.prompt("Approve with a note", { command: "countersign.approve", argument: decide(target) }));
  onTarget("more", more);
  onTarget("diff", (target) => target.proposal.hunks.length > 0 && diffs.open(target));
  onTarget("show", (target) => {
    const { proposal, hunk } = target;
    if (hunk && hunk.location.uri === hunk.uri) return reveal(hunk.uri, hunk.location.range);
    return proposal.hunks.length ? diffs.open(target) : reveal(proposal.location.uri, proposal.location.range);
  });
  session.command("proposal.next", () => move(session, diffs, 1));
  session.command("proposal.previous", () => move(session, diffs, -1));

  session.command("review.decide", async (source?: { subject?: ReviewView }) => {
    const items = session.reviews.value.map((review) => ({ label: label(review.title), review }));
    const review = source?.subject ?? (await pickOne("Which review?", items))?.review;
    if (review) await session.choose(`Review of ${review.title}`, review.actions);
  });

  const updateContext = () => {
    const target = diffs.active();
    setContext("diff", target && (target.proposal.written ? "written" : "proposed"));
    setContext("atProposal", atCursor(session) !== undefined);
  };
  session.reviews.onChange(() => {
    setContext("reviewing", session.reviews.value.length > 0);
    setContext("reviewed", session.reviews.value.flatMap(({ uri, files }) => [uri, ...files].map((file) => vscode.Uri.parse(file).path)));
  });
  const { tabGroups, onDidChangeActiveTextEditor, onDidChangeTextEditorSelection } = vscode.window;
  const changes: vscode.Event<unknown>[] = [
    session.proposals.onChange,
    tabGroups.onDidChangeTabs,
    tabGroups.onDidChangeTabGroups,
    onDidChangeActiveTextEditor,
    onDidChangeTextEditorSelection,
  ];
  session.own(...changes.map((change) => change(updateContext)));
}

/** Wherever a decision is made in this window, it takes account of edits in the diff. */
function registerDecisions(session: Session, diffs: Diffs): void {
  const find = (id: string) => session.proposals.value.find((proposal) => proposal.id === id);
  const covered = ({ proposal, hunk, uri }: Decide) => {
    const hunks = find(proposal)?.hunks ?? [];
    return hunks.filter((one) => (hunk ? one.number === hunk : !uri || isSame(uri, vscode.Uri.parse(one.uri))));
  };
  const editedFiles = (argument: Decide) => {
    return [...new Set(covered(argument).map(({ uri }) => uri))].filter((uri) => diffs.edited(argument.proposal, uri));
  };

  session.intercept("countersign.amend", async ({ proposal: id, uri }) => {
    const proposal = find(id);
    const file = covered({ proposal: id, uri })[0]?.uri;
    if (!proposal || !file) throw new Error("that edit no longer waits");
    await diffs.open({ proposal, uri: file });
  });

  session.intercept("countersign.deny", async (argument) => {
    const files = argument.hunk ? [] : editedFiles(argument);
    await session.send({ command: "countersign.deny", argument });
    for (const uri of files) await diffs.forget(argument.proposal, uri);
  });

  session.intercept("countersign.approve", async (argument) => {
    const { proposal } = argument;
    const files = editedFiles(argument);
    const shown = diffs.active();
    const inView = !argument.hunk && shown?.proposal.id === proposal && files.every((uri) => (shown.uri ?? uri) === uri);
    const version = files.length === 0 ? THEIRS : inView ? MINE : await askWhichVersion(files);
    if (!version) return;

    const rest = covered(argument).some(({ uri }) => version === THEIRS || !files.includes(uri));
    if (version === MINE && !rest && argument.text) {
      throw new Error("a note cannot go with an edited version\nhint: approve it without one, and add a comment");
    }
    for (const uri of version === MINE ? files : []) {
      const { hash, text } = diffs.edited(proposal, uri) ?? {};
      await session.send({ command: "countersign.approve", argument: { proposal, uri, preview: hash, text, allow: argument.allow } });
      await diffs.forget(proposal, uri);
    }
    if (rest || version === THEIRS) await session.send({ command: "countersign.approve", argument });
    for (const uri of version === THEIRS ? files : []) await diffs.forget(proposal, uri);
  });
}

const [MINE, THEIRS] = ["Approve My Version", "Approve as Proposed"];

function askWhichVersion(files: string[]): Thenable<string | undefined> {
  const message = `You edited the proposed ${line(files.map(fileName).join(", "))}.`;
  const detail = "Your version covers every waiting hunk of its file. Approving as proposed discards it.";
  return vscode.window.showWarningMessage(message, { modal: true, detail }, MINE, THEIRS);
}

function decide({ proposal, uri, hunk }: Target): Decide {
  return { proposal: proposal.id, uri, hunk: hunk?.number };
}

function atCursor(session: Session): Target | undefined {
  const editor = vscode.window.activeTextEditor;
  const cursor = editor?.selection.active.line ?? -1;
  return stops(session.proposals.value).find(({ location }) => {
    // Where lines are only put in, the cursor may be on either side of them.
    const ends = [location.range.start.line, lastLine(location.range)];
    return editor && Math.min(...ends) <= cursor && cursor <= Math.max(...ends) && isSame(location.uri, editor.document.uri);
  });
}

/** Goes on through this file, then to the next one, and round again. In a diff it goes by files. */
async function move(session: Session, diffs: Diffs, direction: 1 | -1): Promise<void> {
  const ordered = <T>(items: T[]) => (direction > 0 ? items : items.toReversed());
  const shown = diffs.active();
  if (shown?.uri) {
    const files = ordered(filesOf(shown.proposal).map(([uri]) => uri));
    if (files.length > 1) return diffs.open({ ...shown, uri: files[(files.indexOf(shown.uri) + 1) % files.length] });
  }
  const places = stops(session.proposals.value).map(({ location }) => location);
  const files = ordered(groupBy(places, ({ uri }) => uri)).map(([, inFile]) => {
    return ordered(inFile.sort((a, b) => a.range.start.line - b.range.start.line));
  });
  const editor = vscode.window.activeTextEditor;
  const current = files.findIndex(([first]) => editor && first && isSame(first.uri, editor.document.uri));
  const ahead = files[current]?.find(({ range }) => (range.start.line - (editor?.selection.active.line ?? 0)) * direction > 0);
  const place = ahead ?? files[(current + 1) % files.length]?.[0];
  const review = session.reviews.value[0];
  if (place) await reveal(place.uri, place.range);
  else if (review) await reveal(review.files.length === 1 ? (review.files[0] ?? review.uri) : review.uri);
  else say("Nothing waits for you.");
}
