// The Inbox view: each work tree of the repository with its agents. And the switch for the mode.

import * as vscode from "vscode";
import { keyOf } from "./changes/list";
import { kinds, offered } from "./commands";
import { here, setContext, soon } from "./editor";
import type { Action, InboxRow } from "./protocol";
import { stops } from "./proposals/target";
import { say, type Session } from "./session";
import { count, line, markdown } from "./text";
import { click, icon, type Row, showTree } from "./tree";

export function registerInbox(session: Session): void {
  const { inbox, lists, proposals } = session;
  showTree(session, "inbox", [inbox.onChange], () => inbox.value.rows.map(treeRow));
  session.own(inbox.onChange(() => setContext("inbox", inbox.value.rows.length > 1 || inbox.value.rows.some(({ agents }) => agents.length > 0))));

  session.command("inbox.switchMode", () => session.act({ command: "countersign.mode", argument: { uri: here().uri } }));
  session.command("inbox.newestMessage", () => session.act({ command: "countersign.lastMessage", argument: { uri: here().uri } }));
  for (const kind of ["showWorkTree", "hideWorkTree", "lastMessage", "send"] as const) {
    session.button(`inbox.${kind}`, (source?: { subject: { actions: Action[] } }) => {
      const action = source && offered(source.subject, kind);
      return action && session.act(action);
    });
  }

  /** Brings a work tree into this window, and shows the thing of it that `find` gives. */
  async function open(tree: InboxRow, command: string, find: () => unknown): Promise<void> {
    const show = find() ? undefined : offered(tree, "showWorkTree");
    if (show) await session.act(show);
    await soon(() => find() !== undefined);
    const subject = find();
    await (subject ? vscode.commands.executeCommand(`countersign.${command}`, { subject }) : say("That has been dealt with."));
  }
  session.command("inbox.read", ({ subject: tree }: { subject: InboxRow }) => {
    return open(tree, "change.show", () => {
      const list = lists.unread;
      const file = list.files.find(({ uri }) => treeOf(uri, inbox.value.rows)?.uri === tree.uri);
      return file && { list, file };
    });
  });
  session.command("inbox.decide", ({ subject: { tree, id } }: { subject: { tree: InboxRow; id: string } }) => {
    if (id.startsWith("v")) return open(tree, "review.read", () => session.reviews.value.find((review) => review.id === id));
    return open(tree, "proposal.show", () => stops(proposals.value.filter((proposal) => proposal.id === id))[0]);
  });
}

/** A work tree can lie inside another. */
function treeOf(file: string, trees: InboxRow[]): InboxRow | undefined {
  const around = trees.filter(({ uri }) => keyOf(file).startsWith(keyOf(uri).replace(/\/?$/, "/")));
  return around.sort((a, b) => b.uri.length - a.uri.length)[0];
}

function treeRow(tree: InboxRow): Row {
  const agents = tree.agents.map((agent): Row => ({
    key: agent.id,
    subject: agent,
    label: line(agent.label),
    iconPath: icon(agent.state === "working" ? "loading~spin" : "hubot"),
    contextValue: `agent ${kinds(agent)} `,
  }));
  const waiting = tree.waiting.map(({ id, summary }): Row => ({ key: id, label: line(summary), iconPath: icon("bell-dot", "list.warningForeground"), command: click("inbox.decide", { tree, id }) }));
  const unread = { key: "unread", label: `${count(tree.unread, "file")} unread`, iconPath: icon("eye"), command: click("inbox.read", tree) };
  return {
    key: tree.uri,
    subject: tree,
    label: line(tree.name),
    description: line(tree.summary),
    tooltip: markdown(`${vscode.Uri.parse(tree.uri).fsPath}\n\n${tree.summary}`),
    iconPath: icon("git-branch", tree.shown ? undefined : "disabledForeground"),
    contextValue: `tree ${kinds(tree)} `,
    children: [...agents, ...waiting, ...(tree.unread ? [unread] : [])],
    expanded: true,
  };
}
