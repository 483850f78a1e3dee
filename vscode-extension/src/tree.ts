// The side bar's views, each drawn from a function that gives its rows.

import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import { fileName, soon } from "./editor";
import type { Session } from "./session";
import { line } from "./text";

/** A row of a side bar view. A menu's command is called with it, and reads its `subject`. */
export interface Row<Subject = unknown> extends vscode.TreeItem {
  subject?: Subject;
  /** Unique among its siblings. It keeps a row's selection and folding through a redraw. */
  key: string;
  children?: Row<Subject>[];
  expanded?: boolean;
}

/** What VS Code holds for a row, from one redraw to the next. */
interface Node {
  id: string;
  row: Row;
  /** Those of the row as it was last drawn, which is what a click is about. */
  subject?: unknown;
  command?: vscode.Command;
  /** Made when VS Code first asks for them. */
  children?: Node[];
}

/**
 * Shows `rows()` in the view `countersign.NAME`, again at each of `changes`. VS Code loses a click
 * on a row that it is drawing anew, so only the rows that differ are redrawn.
 */
export function showTree(session: Session, name: string, changes: vscode.Event<unknown>[], rows: () => Row[]): vscode.TreeView<unknown> {
  const changed = new vscode.EventEmitter<Node | undefined>();
  const root: Node = { id: "", row: { key: "" } };
  function update(node: Node, row: Row): void {
    const [old, known] = [node.row, new Map(node.children?.map((child) => [nameOf(child.row), child]))];
    node.row = row;
    node.children &&= row.children?.map((child) => known.get(nameOf(child)) ?? { id: `${node.id}/${nameOf(child)}`, row: child });
    if (!isDeepStrictEqual(outline(old), outline(row))) changed.fire(node === root ? undefined : node);
    row.children?.forEach((child, at) => node.children?.[at] && update(node.children[at], child));
  }
  const view = vscode.window.createTreeView<Node>(`countersign.${name}`, {
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getChildren: (node = root) => (node.children ??= node.row.children?.map((row) => ({ id: `${node.id}/${nameOf(row)}`, row }))),
      getTreeItem: (node) => {
        const { subject, command } = node.row;
        Object.assign(node, { subject, command });
        return { ...node.row, id: node.id, collapsibleState: folding(node.row), command: command && { title: command.title, command: `countersign.${name}.open` } };
      },
    },
  });
  // VS Code forgets a command's arguments with each redraw, so a click goes by the selection.
  session.command(`${name}.open`, async () => {
    await soon(() => view.selection.length > 0);
    const command = view.selection[0]?.command;
    if (command) await vscode.commands.executeCommand(command.command, ...((command.arguments ?? []) as unknown[]));
  });
  const redraw = () => update(root, { key: "", children: rows() });
  redraw();
  session.own(view, ...changes.map((change) => change(redraw)));
  return view;
}

/** A row, and as much of its children as VS Code reads when it draws the row. */
function outline(row: Row): unknown {
  return { ...row, resourceUri: row.resourceUri?.toString(), children: row.children?.map(nameOf) };
}

/** VS Code can leave a row folded when it gets its first children, so it is then another row. */
function nameOf(row: Row): string {
  return `${row.key} ${folding(row)}`;
}

function folding({ children, expanded }: Row): vscode.TreeItemCollapsibleState {
  const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
  return !children?.length ? None : expanded ? Expanded : Collapsed;
}

/** A file as the Explorer draws it, with its folder and then `remark` beside it. */
export function fileRow(uri: string, remark?: string): Row<never> {
  const resourceUri = vscode.Uri.parse(uri);
  const folder = vscode.workspace.asRelativePath(resourceUri).replace(/\/?[^/]*$/, "");
  const description = line([folder, remark].filter(Boolean).join(" · "));
  return { key: uri, label: line(fileName(uri)), description, resourceUri, iconPath: vscode.ThemeIcon.File };
}

/** A file's row that opens the file. */
export function openingRow(uri: string): Row<never> {
  return { ...fileRow(uri), command: click("open", uri) };
}

export function icon(name: string, colour?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(name, colour ? new vscode.ThemeColor(colour) : undefined);
}

/** A click that calls `countersign.NAME` as a row's menu would. */
export function click(name: string, subject: unknown, title = "Open"): vscode.Command {
  return { title, command: `countersign.${name}`, arguments: [{ subject }] };
}
