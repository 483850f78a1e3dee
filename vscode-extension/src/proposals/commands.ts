import * as vscode from "vscode";
import { Pace } from "../changes/pace";
import { offered } from "../commands";
import { groupBy, isSame, isVisible, lastLine, openDocument, reveal, setContext, soon } from "../editor";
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

  /** A row or a lens names its target. A key or a title button means the diff in view, or what the cursor is on. */
  const handlers = new Map<string, (target: Target) => unknown>();
  const pace = new Pace();
  const decides = (name: string) => name === "approve" || name === "deny";
  function onTarget(name: string, handler: (target: Target) => unknown, onlyShows = false): void {
    handlers.set(name, handler);
    const run = async (source?: { subject?: Target }) => {
      const named = source?.subject ?? diffs.active();
      const target = named ?? atCursor(session);
      if (!target) return say("Nothing waits at the cursor.");
      if (!source && decides(name) && !(await pace.press())) return;
      await handler(target);
      if (!named && decides(name)) await moveOn(session, diffs, target);
      else if (!source && decides(name)) await openNextFile(session, diffs, target);
    };
    if (onlyShows) session.command(`proposal.${name}`, run);
    else session.button(`proposal.${name}`, run);
  }
  // The keys of the Waiting view: package.json has VS Code pass the row that has the focus.
  session.command("proposal.onRow", async ([name, row]: [string, { subject?: Target } | undefined]) => {
    const target = row?.subject;
    if (decides(name) && !(await pace.press())) return;
    return target?.proposal ? handlers.get(name)?.(target) : say("This row is not a proposal.");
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
