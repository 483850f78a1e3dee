// Quick picks for the choices that the server offers.

import * as vscode from "vscode";
import type { Choice, Command } from "./protocol";
import type { Session } from "./session";
import { label } from "./text";

export async function pick(title: string, choices: Choice[]): Promise<Choice | undefined> {
  return (await vscode.window.showQuickPick(choices.map(item), { title: label(title), ignoreFocusOut: true }))?.choice;
}

/** Offers a command's choices, and carries on with the one that is picked. */
export async function goOn(session: Session, { title, choices, then }: { title: string; choices: Choice[]; then: Command }): Promise<void> {
  const choice = await pick(title, choices);
  if (choice) await session.act({ ...then, argument: { ...then.argument, text: choice.text } } as Command);
}

/** The text of a choice, or what is typed in its place. `typed` names the row that stands for that. */
export function pickOrType(title: string, choices: Choice[], typed: string): Promise<string | undefined> {
  const picker = vscode.window.createQuickPick<vscode.QuickPickItem & { choice?: Choice }>();
  // That row never changes, so Enter takes it however soon it follows.
  Object.assign(picker, { title: label(title), items: [...choices.map(item), { label: `$(edit) ${typed}`, alwaysShow: true }], ignoreFocusOut: true });
  picker.show();
  return new Promise<string | undefined>((resolve) => {
    picker.onDidAccept(() => {
      const text = picker.selectedItems[0]?.choice?.text ?? picker.value.trim();
      if (text) resolve(text);
    });
    picker.onDidHide(() => resolve(undefined));
  }).finally(() => picker.dispose());
}

function item(choice: Choice): vscode.QuickPickItem & { choice: Choice } {
  return { label: label(choice.label), description: label(choice.detail), choice };
}
