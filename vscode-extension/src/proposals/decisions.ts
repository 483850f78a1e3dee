// Carries out decisions so that they act on what this window shows: an edited diff, a conflict, a plan.

import * as vscode from "vscode";
import { fileName, isSame, openDocument } from "../editor";
import type { Decide } from "../protocol";
import { say, type Session } from "../session";
import { explain, line } from "../text";
import type { Diffs } from "./diffs";

export function registerDecisions(session: Session, diffs: Diffs): void {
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
    const shown = diffs.active();
    const isSettling = !argument.hunk && shown?.proposal.id === proposal && shown.uri === argument.uri;
    const conflict = isSettling && argument.uri && diffs.shown(proposal, argument.uri)?.preview.conflict ? [argument.uri] : undefined;
    const files = conflict ?? editedFiles(argument);
    const plan = find(proposal)?.kind === "plan" ? openDocument(find(proposal)?.location.uri ?? "") : undefined;
    const inView = !argument.hunk && shown?.proposal.id === proposal && files.every((uri) => (shown.uri ?? uri) === uri);
    const version = files.length === 0 ? THEIRS : inView ? MINE : await askWhichVersion(files);
    if (!version) return;

    const rest = covered(argument).some(({ uri }) => version === THEIRS || !files.includes(uri));
    if (version === MINE && !rest && argument.text) {
      throw new Error("a note cannot go with an edited version\nhint: approve it without one, and add a comment");
    }
    for (const uri of version === MINE ? files : []) {
      const { preview, text } = diffs.shown(proposal, uri) ?? {};
      await approve(session, { proposal, uri, preview: preview?.hash, conflict: preview?.conflict ?? undefined, text, allow: argument.allow });
      await diffs.forget(proposal, uri);
    }
    if (rest || version === THEIRS) await approve(session, argument);
    // The server has taken its typing. Saved, the page follows the run again.
    if (plan?.isDirty) await plan.save();
    for (const uri of version === THEIRS ? files : []) await diffs.forget(proposal, uri);
  });
}

/** An edit that went into an unsaved buffer needs more than a passing word. */
async function approve(session: Session, argument: Decide): Promise<void> {
  const { message, unsaved } = await session.server.execute({ command: "countersign.approve", argument });
  if (unsaved.length === 0) return say(message);
  void vscode.window.showWarningMessage(explain(message), "Save").then((save) => save && unsaved.map((uri) => openDocument(uri)?.save()));
}

const [MINE, THEIRS] = ["Approve My Version", "Approve as Proposed"];

function askWhichVersion(files: string[]): Thenable<string | undefined> {
  const message = `You edited the proposed ${line(files.map(fileName).join(", "))}.`;
  const detail = "Your version covers every waiting hunk of its file. Approving as proposed discards it.";
  return vscode.window.showWarningMessage(message, { modal: true, detail }, MINE, THEIRS);
}
