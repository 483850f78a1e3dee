// Makes one keep or revert at a time, and then shows what comes next.

import * as vscode from "vscode";
import { offered } from "../commands";
import { here, setContext, soon } from "../editor";
import { ARRIVED, KEY, Pace, SHOWN, TOO_SOON } from "../pace";
import type { ActionKind, ChangedFileView } from "../protocol";
import { say, type Session } from "../session";
import { type Change, keyOf } from "./list";
import type { Screen } from "./screen";

export class Reader {
  readonly pace = new Pace(KEY, ({ list, file, group }: Change) => `${list.review} ${group ? group.reason : keyOf(file.uri)}`);
  /** How many keeps and reverts the server has accepted. */
  private decisions = 0;
  /** A file of the workspace in which the last one was made. */
  private lastUri?: string;

  constructor(
    private readonly session: Session,
    private readonly screen: Screen,
  ) {
    for (const command of ["countersign.keep", "countersign.keepFolded", "countersign.revert", "countersign.markRead"] as const) {
      session.intercept(command, async (argument) => {
        await session.send({ command, argument });
        this.decisions++;
        setContext("decided", true);
      });
    }
    session.own(
      session.lists.onChange(({ arrived }) => arrived.forEach((change) => this.pace.hold(change, ARRIVED))),
      // A reload can put another hunk under the cursor.
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        const change = contentChanges.length > 0 && !document.isDirty && document.uri.scheme === "file" && screen.of(document.uri);
        if (change && !this.pace.isBusy) this.pace.hold(change, ARRIVED);
      }),
    );
  }

  async show(change: Change | undefined, stay = false): Promise<void> {
    if (!change) return say("Nothing is unread.");
    await this.screen.show(change, stay);
    this.pace.hold(change, SHOWN);
  }

  async decide(change: Change, kind: ActionKind, movesOn: boolean): Promise<void> {
    const { list } = change;
    const action = offered(change.hunk ?? change.file ?? change.group, kind);
    // What is read already is passed over.
    if (!action && kind === "keep") return this.moveOn(change, list.filesOf(change));
    if (!action) return say(list.review ? "A review changes no file. Comment on it instead." : "Open a folded file to revert it.");
    if (this.screen.showsDeleted(change)) return this.show(change).then(() => say("This file has been deleted. Nothing was decided."));
    if (!(await this.screen.isCurrent(change)) || !this.pace.isReady(change)) return say(TOO_SOON);
    const [files, decisions, editor] = [list.filesOf(change), this.decisions, vscode.window.activeTextEditor];
    await this.session.act(action);
    // A prompt for a reason can be cancelled.
    if (this.decisions === decisions) return;
    this.lastUri = files[0]?.uri;
    await soon(() => !list.holds(change));
    // The reload after a revert is the developer's own doing, and must not count as an agent's.
    const rest = change.file && list.file(change.file.uri);
    if (rest && kind !== "keep") await soon(() => this.screen.isCurrent({ list, file: rest }));
    if (movesOn && (vscode.window.activeTextEditor ?? editor) === editor) await this.moveOn(change, files);
    void this.screen.close(({ kind, of }) => kind === "group" || files.some(({ uri }) => keyOf(uri) === of));
  }

  /** After the last of a review, what comes next is a decision or another commit. */
  private async moveOn(change: Change, files: ChangedFileView[]): Promise<void> {
    const { list } = change;
    if (list.review && list.left === 0) void vscode.commands.executeCommand("countersign.review.more", { subject: { id: list.review } });
    else await this.show(list.laterInFile(change) ?? list.beyond(files), true);
  }

  /** Then shows what is unread again. */
  async takeBack(): Promise<void> {
    let back: Change | undefined;
    const listening = this.session.lists.onChange(({ arrived }) => (back ??= arrived[0]));
    try {
      await this.session.send({ command: "countersign.takeBack", argument: { uri: this.lastUri ?? here().uri } });
      await soon(() => back !== undefined);
    } finally {
      listening.dispose();
    }
    const group = back?.list.group(back.file?.folded ?? null);
    if (back) await this.show(group ? { list: back.list, group } : back, true);
  }
}
