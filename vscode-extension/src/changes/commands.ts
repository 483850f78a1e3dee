// The commands that go through the unread diff or a review, and keep, revert or mark as read what they come to.

import * as vscode from "vscode";
import { setContext } from "../editor";
import { TOO_SOON } from "../pace";
import type { ActionKind } from "../protocol";
import { registerReviews } from "../reviews/commands";
import { say, type Session } from "../session";
import { showInline } from "./inline";
import { showLenses } from "./lenses";
import { type Change, withOldLines } from "./list";
import { Reader } from "./reader";
import { Screen } from "./screen";
import { Sides } from "./sides";

export function registerChanges(session: Session): void {
  const sides = new Sides(session);
  const screen = new Screen(session, sides);
  const reader = new Reader(session, screen);
  const { pace } = reader;
  showInline(session, screen);
  showLenses(session, screen);
  registerReviews(session, screen, reader);

  session.command("change.show", ({ subject }: { subject: Change }) => reader.show(subject));
  session.command("change.next", () => pace.alone(() => reader.show(screen.fromCursor(1), true)));
  session.command("change.previous", () => pace.alone(() => reader.show(screen.fromCursor(-1), true)));
  // The key that keeps, while no editor has the focus. That is also so between two diffs.
  session.command("change.begin", () => pace.onKey(() => reader.show(screen.atCursor() ?? screen.fromCursor(1))));
  session.command("change.takeBack", () => pace.onKey(() => reader.takeBack()));

  /** A row or a lens names its change, and a title's button its file. A key or the editor's menu means what the cursor is on. */
  function onChange(name: string, kind: ActionKind, atCursor: () => Change | undefined): void {
    session.button(`change.${name}`, (source?: vscode.Uri | { subject: Change }) => {
      const isHere = source instanceof vscode.Uri && name === kind;
      const named = isHere ? atCursor() : source instanceof vscode.Uri ? screen.of(source) : source?.subject;
      if (source) return named && pace.alone(() => reader.decide(named, kind, screen.isActive(named)));
      // What was there when the key went down, and not a moment later.
      const change = atCursor();
      const isReady = change && !pace.isBusy && pace.isReady(change);
      return pace.onKey(async () => {
        if (change) return isReady ? reader.decide(change, kind, true) : say(TOO_SOON);
        return kind === "keep" ? reader.show(screen.fromCursor(1), true) : say("Nothing is unread at the cursor.");
      });
    });
  }
  for (const kind of ["keep", "revert", "revertWithReason"] as const) onChange(kind, kind, () => screen.atCursor());
  for (const kind of ["keep", "revert"] as const) onChange(`${kind}File`, kind, () => screen.active);
  onChange("markRead", "keep", () => screen.active);
  // The keys of the list: package.json has VS Code pass the row that has the focus.
  session.command("change.onRow", ([kind, row]: [ActionKind, { subject?: Change } | undefined]) => {
    const change = row?.subject;
    return pace.onKey(async () => (change?.file || change?.group ? reader.decide(change, kind, true) : say("This row is not an unread file.")));
  });

  session.command("change.commentOnRemoved", async ({ list, file, hunk }: Change) => {
    const old = file && withOldLines(file).find((one) => one.hunk === hunk);
    if (!file || !old) return;
    const { base } = await sides.fetch(file.uri, list.review);
    if (list.file(file.uri) !== file) return say(TOO_SOON);
    const lines = (start: number, count: number) => ({ start: { line: start, character: 0 }, end: { line: start + count, character: 0 } });
    const place = { uri: file.uri, range: lines(Math.max(old.hunk.line + old.hunk.count - 1, 0), 1) };
    await vscode.commands.executeCommand("countersign.comment.openBox", { uri: file.uri, range: lines(old.line, old.hunk.other.length), base, old: true }, place);
  });

  const updateContext = () => {
    const inView = vscode.window.visibleTextEditors.map(({ document: { uri } }) => ({ path: uri.path, list: screen.of(uri)?.list }));
    setContext("unread", !session.lists.isEmpty);
    setContext("unreadInView", inView.filter(({ list }) => list && !list.review).map(({ path }) => path));
    setContext("reviewInView", inView.filter(({ list }) => list?.review).map(({ path }) => path));
  };
  session.own(session.lists.onChange(updateContext), vscode.window.onDidChangeVisibleTextEditors(updateContext), vscode.window.tabGroups.onDidChangeTabs(updateContext));
}
