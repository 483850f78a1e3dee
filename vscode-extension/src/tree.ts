import * as vscode from "vscode";
import { fileName } from "./editor";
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

/** Shows `rows()` in the view `countersign.NAME`, again at each of `changes`. */
export function showTree(session: Session, name: string, changes: vscode.Event<unknown>[], rows: () => Row[]): vscode.TreeView<Row> {
  const changed = new vscode.EventEmitter<void>();
  const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
  const view = vscode.window.createTreeView<Row>(`countersign.${name}`, {
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getChildren: (parent) => (parent ? parent.children : rows())?.map((row) => ({ ...row, id: `${parent?.id ?? ""}/${row.key}` })),
      getTreeItem: (row) => ({ ...row, collapsibleState: !row.children?.length ? None : row.expanded ? Expanded : Collapsed }),
    },
  });
  session.own(view, ...changes.map((change) => change(() => changed.fire())));
  return view;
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
