// The rows of changed files, whether they are proposed or unread.

import * as vscode from "vscode";
import { kinds } from "../commands";
import { fileName } from "../editor";
import type { ChangedFileView } from "../protocol";
import { capital, count, line, markdown, size } from "../text";
import { click, icon, type Row } from "../tree";
import type { Change, Unread } from "./unread";

/** VS Code takes all of a list's rows anew at each change, so a long one is drawn a page at a time. */
const PAGE = 100;

/** A file with its status, its line counts and why it needs care. */
export function changedRow({ uri, name, status, added, removed, care, hunks }: ChangedFileView): Row<never> {
  const notes = hunks.flatMap(({ note }) => note ?? []);
  const facts = [status !== "changed" && status, size(added, removed) || notes[0]].filter(Boolean).join(" ");
  return {
    key: uri,
    label: line(fileName(uri)),
    description: line([facts, name.replace(/\/?[^/]*$/, ""), care].filter(Boolean).join(" · ")),
    tooltip: markdown([`${name}: ${facts}`, ...notes, care && `Take care: ${care}.`].filter(Boolean).join("\n\n")),
    resourceUri: vscode.Uri.parse(uri),
    iconPath: care ? icon("warning", "list.warningForeground") : vscode.ThemeIcon.File,
  };
}

/** The unread diff as one row, if there is any. `pages` says how much of each list the developer has asked for. */
export function unreadRows(unread: Unread, pages: Map<string, number>): Row[] {
  const decidable = (subject: Change) => ({ subject, contextValue: `change ${kinds(subject.file ?? subject.group)} `, command: click("change.show", subject) });
  const list = (name: string, files: ChangedFileView[]): Row[] => {
    const limit = PAGE * (pages.get(name) ?? 1);
    const more = { key: "more", label: `${count(files.length - limit, "more file")}…`, iconPath: icon("ellipsis"), command: click("change.more", name) };
    return [...files.slice(0, limit).map((file) => ({ ...changedRow(file), ...decidable({ file }) })), ...(files.length > limit ? [more] : [])];
  };
  const groups = unread.groups.map((group): Row => {
    const files = unread.filesOf({ group });
    const description = `${count(files.length, "file")} folded`;
    return { ...decidable({ group }), key: group.reason, label: capital(group.reason), description, iconPath: icon("fold"), children: list(group.reason, files) };
  });
  const children = [...list("", unread.files.filter(({ folded }) => !folded)), ...groups];
  return unread.left ? [{ key: "unread", label: "Unread", description: unread.progress, iconPath: icon("eye"), children, expanded: true }] : [];
}
