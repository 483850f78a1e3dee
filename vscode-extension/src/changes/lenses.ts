// The buttons above each unread hunk, and at the top of a page that stands for whole files.

import * as vscode from "vscode";
import { DOCUMENTS } from "../editor";
import type { Session } from "../session";
import { label, size } from "../text";
import { click } from "../tree";
import type { Change } from "./list";
import { pageOf, SCHEME } from "./pages";
import { isInDiff, type Screen } from "./screen";

const BUTTONS: Record<string, string> = { keep: "$(check)\u00A0Keep", revert: "$(discard)\u00A0Revert", revertWithReason: "Revert with a reason…" };

export function showLenses(session: Session, screen: Screen): void {
  const changed = new vscode.EventEmitter<void>();
  function provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    const [change, page] = [screen.of(document.uri), pageOf(document.uri)];
    if (!change || page?.kind === "old") return [];
    // It has a line of its own, above the first hunk, since half of a diff is narrow.
    const top = Math.max((change.file?.hunks[0]?.line ?? 0) - 1, 0);
    const care = change.file?.care ? [lens(page ? 0 : top, remark("warning", `Take care: ${change.file.care}`))] : [];
    if (page || !change.file || change.file.unchanged) return [...buttons(change).map((button) => lens(0, button)), ...care];
    const { list, file } = change;
    const isPlain = vscode.window.visibleTextEditors.some((editor) => editor.document === document && !isInDiff(editor));
    const onHunks = file.hunks.flatMap((hunk) => {
      const diff = isPlain ? [click("change.show", { list, file, hunk }, `Diff ${size(hunk.count, hunk.other.length)}`)] : [];
      const note = hunk.note ? [remark("info", hunk.note)] : [];
      const repeats = hunk.repeats ? [remark("warning", hunk.repeats)] : [];
      return [...buttons({ list, file, hunk }), ...diff, ...note, ...repeats].map((command) => lens(Math.min(hunk.line, document.lineCount - 1), command));
    });
    return [...care, ...onHunks];
  }
  session.own(
    session.lists.onChange(({ uris }) => {
      const isShown = ({ document: { uri } }: vscode.TextEditor) => uri.scheme === SCHEME || uris.includes(uri.toString());
      if (uris.length === 0 || vscode.window.visibleTextEditors.some(isShown)) changed.fire();
    }),
    vscode.window.tabGroups.onDidChangeTabs(() => session.lists.isEmpty || changed.fire()),
    vscode.languages.registerCodeLensProvider([...DOCUMENTS, { scheme: SCHEME }], { onDidChangeCodeLenses: changed.event, provideCodeLenses }),
  );
}

function buttons(change: Change): vscode.Command[] {
  const { actions } = change.hunk ?? change.file ?? change.group;
  if (change.list.review) return [actions.length ? click("change.keep", change, "$(check)\u00A0Mark as read") : remark("pass", "Read")];
  return actions.flatMap(({ kind }) => (BUTTONS[kind] ? click(`change.${kind}`, change, BUTTONS[kind]) : []));
}

function remark(icon: string, words: string): vscode.Command {
  return { title: `$(${icon})\u00A0${label(words)}`, command: "" };
}

function lens(line: number, command: vscode.Command): vscode.CodeLens {
  return new vscode.CodeLens(new vscode.Range(line, 0, line, 0), command);
}
