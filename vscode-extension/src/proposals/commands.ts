import * as vscode from "vscode";
import { offered } from "../commands";
import { groupBy, isSame, isVisible, lastLine, openDocument, reveal, setContext, soon } from "../editor";
import { CHORD, Pace, SHOWN, TOO_SOON } from "../pace";
import type { Decide } from "../protocol";
import { say, type Session } from "../session";
import { registerDecisions } from "./decisions";
import { Diffs } from "./diffs";
import { showLenses } from "./lenses";
import { isShown, stops, type Target } from "./target";
import { showWaiting } from "./view";

export function registerProposals(session: Session): void {
  const diffs = new Diffs(session);
  showWaiting(session);
  showLenses(session);
  registerDecisions(session, diffs);

  const pace = new Pace(CHORD, ({ proposal }: Target) => proposal.id);
  let known = new Set<string>();
  session.own(session.proposals.onChange(() => {
    for (const proposal of session.proposals.value) if (!known.has(proposal.id)) pace.hold({ proposal }, SHOWN);
    known = new Set(session.proposals.value.map(({ id }) => id));
  }));

  const handlers = new Map<string, (target: Target) => unknown>();
  const decides = (name: string) => name === "approve" || name === "deny";
  /** A key that decides acts on what was ready when it went down, and then has `goOn` show what is next. */
  function onKey(name: string, target: Target, goOn?: typeof moveOn): unknown {
    if (!decides(name)) return handlers.get(name)?.(target);
    const isReady = !pace.isBusy && pace.isReady(target);
    return pace.onKey(async () => {
      if (!isReady) return say(TOO_SOON);
      await handlers.get(name)?.(target);
      await goOn?.(session, diffs, target);
      for (const proposal of session.proposals.value) pace.hold({ proposal }, SHOWN);
    });
  }

  /** A row or a lens names its target, and a title's button its diff. A key means the diff in view, or what the cursor is on. */
  function onTarget(name: string, handler: (target: Target) => unknown, onlyShows = false): void {
    handlers.set(name, handler);
    const run = (source?: vscode.Uri | { subject?: Target }) => {
      if (source) {
        const named = source instanceof vscode.Uri ? diffs.titled(source) : source.subject;
        return named ? handler(named) : say("That no longer waits.");
      }
      const diff = diffs.active();
      const target = diff ?? atCursor(session);
      if (!target) return say("Nothing waits at the cursor.");
      if (!diff && decides(name) && revealCursor()) return pace.hold(target, SHOWN);
      return onKey(name, target, diff ? openNextFile : moveOn);
    };
    if (onlyShows) session.command(`proposal.${name}`, run);
    else session.button(`proposal.${name}`, run);
  }
  // The keys of the Waiting view: package.json has VS Code pass the row that has the focus.
  session.command("proposal.onRow", ([name, row]: [string, { subject?: Target } | undefined]) => {
    return row?.subject?.proposal ? onKey(name, row.subject) : say("This row is not a proposal.");
  });
  const more = ({ proposal, hunk }: Target) => {
    // A proposal with one hunk shares some actions with it.
    const same = groupBy([...(hunk?.actions ?? []), ...proposal.actions], ({ command, argument }) => JSON.stringify([command, argument]));
    return session.choose(proposal.summary, same.flatMap(([, actions]) => actions.slice(0, 1)));
  };
  const approve = async (target: Target) => {
    const { proposal, uri, hunk } = target;
    const stale = (hunk ? [hunk] : proposal.hunks).find((one) => one.stale && one.uri === (uri ?? one.uri));
    const shown = diffs.active();
    if (stale && (hunk || !uri || shown?.proposal.id !== proposal.id || shown.uri !== uri)) {
      await diffs.open({ proposal, uri: stale.uri });
      return say("The file has changed there. Approve this diff to settle it.");
    }
    return offered(target.proposal, "answer") ? more(target) : session.act({ command: "countersign.approve", argument: decide(target) });
  };
  const deny = (target: Target) => session.act({ command: "countersign.deny", argument: decide(target) });

  onTarget("approve", approve);
  onTarget("deny", deny);
  onTarget("denyWithReason", (target) => session.prompt("Deny with a reason", { command: "countersign.deny", argument: decide(target) }));
  onTarget("approveWithNote", (target) => session.prompt("Approve with a note", { command: "countersign.approve", argument: decide(target) }));
  onTarget("more", more);
  onTarget("diff", (target) => target.proposal.hunks.length > 0 && diffs.open(target), true);
  onTarget("show", async (target) => {
    const { proposal, hunk } = target;
    if (hunk && hunk.location.uri === hunk.uri) return reveal(hunk.uri, hunk.location.range);
    if (proposal.hunks.length) return diffs.open(target);
    const { uri, range } = proposal.location;
    await reveal(uri, range);
    if (proposal.shown) return;
    if (openDocument(uri)?.isDirty) return say("Save or revert this page to see what waits.");
    // Out of sight, the page fell behind. The proposal has a place in it once it has caught up.
    const now = () => session.proposals.value.find(({ id }) => id === proposal.id);
    await soon(() => now()?.shown ?? true);
    const placed = now();
    if (placed?.shown && isVisible(uri)) await reveal(uri, placed.location.range);
  }, true);
  session.command("proposal.next", () => move(session, diffs, 1));
  session.command("proposal.previous", () => move(session, diffs, -1));

  const updateContext = () => {
    const target = diffs.active();
    setContext("diff", target && "proposed");
    setContext("atProposal", atCursor(session) !== undefined);
  };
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

function decide({ proposal, uri, hunk }: Target): Decide {
  return { proposal: proposal.id, uri, hunk: hunk?.number };
}

function atCursor(session: Session): Target | undefined {
  const editor = vscode.window.activeTextEditor;
  const cursor = editor?.selection.active.line ?? -1;
  return stops(session.proposals.value).filter(isShown).find(({ location }) => {
    // Where lines are only put in, the cursor may be on either side of them.
    const ends = [location.range.start.line, lastLine(location.range)];
    return editor && Math.min(...ends) <= cursor && cursor <= Math.max(...ends) && isSame(location.uri, editor.document.uri);
  });
}

/** Scrolls back to the cursor. Returns whether it was out of view. */
function revealCursor(): boolean {
  const editor = vscode.window.activeTextEditor;
  if (!editor || editor.visibleRanges.some(({ start, end }) => start.line <= editor.selection.active.line && editor.selection.active.line <= end.line)) return false;
  editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenter);
  return true;
}

/** After a hunk is decided at the cursor, goes to the next one once the server has said where that is. */
async function moveOn(session: Session, diffs: Diffs, { proposal, hunk }: Target): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const waiting = () => session.proposals.value.find(({ id }) => id === proposal.id)?.hunks ?? [];
  if (!hunk || hunk.stale) return;
  const { Keyboard, Mouse } = vscode.TextEditorSelectionChangeKind;
  let hasGoneOn = false;
  const watch = vscode.window.onDidChangeTextEditorSelection(({ kind }) => (hasGoneOn ||= kind === Keyboard || kind === Mouse));
  // The server's list and the reload of the file both follow the command's answer.
  await new Promise((resolve) => setTimeout(resolve, 400));
  watch.dispose();
  const isUnmoved = !hasGoneOn && vscode.window.activeTextEditor === editor && !diffs.active();
  const next = waiting().find(({ number }) => number > hunk.number) ?? waiting().find(({ number }) => number !== hunk.number);
  if (next && isUnmoved) await reveal(next.location.uri, next.location.range);
}

/** After a key has decided a file's diff, opens the proposal's next file. */
async function openNextFile(session: Session, diffs: Diffs, { proposal: { id, files }, uri }: Target): Promise<void> {
  if (!uri || files.length < 2) return;
  const now = () => session.proposals.value.find((proposal) => proposal.id === id);
  const isDecided = () => !now()?.files.some((file) => file.uri === uri);
  await soon(isDecided);
  const proposal = now();
  const next = proposal?.files[files.findIndex((file) => file.uri === uri)] ?? proposal?.files[0];
  if (proposal && next && isDecided()) await diffs.open({ proposal, uri: next.uri });
}

/** Goes on through this file, then to the next one, and round again. In a diff it goes by files. */
async function move(session: Session, diffs: Diffs, direction: 1 | -1): Promise<void> {
  const ordered = <T>(items: T[]) => (direction > 0 ? items : items.toReversed());
  const shown = diffs.active();
  if (shown?.uri) {
    const files = ordered(shown.proposal.files.map(({ uri }) => uri));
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
  else if (review) await vscode.commands.executeCommand("countersign.review.read", { subject: review });
  else say("Nothing waits for you.");
}
