// The rows of changed files, whether they are proposed, unread or under review.

import * as vscode from "vscode";
import { kinds } from "../commands";
import { fileName } from "../editor";
import type { ChangedFileView } from "../protocol";
import { capital, count, line, markdown, size } from "../text";
import { click, icon, type Row } from "../tree";
import type { Change, ChangeList } from "./list";

/** VS Code takes all of a list's rows anew at each change, so a long one is drawn a page at a time. */
const PAGE = 100;

/** A file with its status, its line counts and why it needs care. */
export function changedRow({ uri, name, status, added, removed, care, read, unchanged, hunks }: ChangedFileView): Row<never> {
  const notes = unchanged ? [] : hunks.flatMap(({ note }) => note ?? []);
  const facts = [status !== "changed" && status, size(added, removed) || notes[0]].filter(Boolean).join(" ");
  // Its folder and, for another work tree's file, that tree.
  const whereabouts = name.endsWith(fileName(uri)) ? name.slice(0, -fileName(uri).length).replace(/[/ ]$/, "") : name;
  return {
    key: uri,
    label: line(fileName(uri)),
    description: line([facts, whereabouts, read ? "read" : care].filter(Boolean).join(" · ")),
    tooltip: markdown([`${name}: ${facts}`, ...notes, care && `Take care: ${care}.`].filter(Boolean).join("\n\n")),
    resourceUri: vscode.Uri.parse(uri),
    iconPath: read ? icon("pass", "testing.iconPassed") : care ? icon("warning", "list.warningForeground") : vscode.ThemeIcon.File,
  };
}

/** A list's files, and then its folded groups. `pages` says how much of each the developer has asked for. */
export function listRows(list: ChangeList, pages: Map<string, number>): Row[] {
  const decidable = (subject: Change) => {
    const can = kinds(subject.file ?? subject.group);
    return { subject, contextValue: `change ${list.review ? can.replace("keep", "markRead") : can} `, command: click("change.show", subject) };
  };
  const paged = (reason: string, files: ChangedFileView[]): Row[] => {
    const name = `${list.review} ${reason}`;
    const limit = PAGE * (pages.get(name) ?? 1);
    const more = { key: "more", label: `${count(files.length - limit, "more file")}…`, iconPath: icon("ellipsis"), command: click("change.more", name) };
    return [...files.slice(0, limit).map((file) => ({ ...changedRow(file), ...decidable({ list, file }) })), ...(files.length > limit ? [more] : [])];
  };
  const groups = list.groups.map((group): Row => {
    const files = list.filesOf({ list, group });
    const [description, iconPath] = [`${count(files.length, "file")} folded`, group.actions.length ? icon("fold") : icon("pass", "testing.iconPassed")];
    return { ...decidable({ list, group }), key: group.reason, label: capital(group.reason), description, iconPath, children: paged(group.reason, files) };
  });
  return [...paged("", list.files.filter(({ folded }) => !folded)), ...groups];
}

/** The unread diff as one row, if there is any. */
export function unreadRows(unread: ChangeList, pages: Map<string, number>): Row[] {
  return unread.left ? [{ key: "unread", label: "Unread", description: unread.progress, iconPath: icon("eye"), children: listRows(unread, pages), expanded: true }] : [];
}
