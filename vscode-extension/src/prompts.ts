// Asks for the text that a command needs: a line in an input box, and more in an editor.

import * as vscode from "vscode";
import { openPromptBox } from "./ask/box";
import { setContext } from "./editor";
import { Kept } from "./kept";
import type { Command, Prompt, PromptKind } from "./protocol";
import type { Session } from "./session";
import { requireModel } from "./setup";
import { explain, line } from "./text";

export const IN_EDITOR = { iconPath: new vscode.ThemeIcon("go-to-file"), tooltip: "Write in an Editor" };

export function registerPrompts(session: Session): void {
  const lines = new Kept<string>(session.context, "lines");
  session.intercept("countersign.prompt", async (prompt) => {
    const { command, argument } = prompt.then;
    if (command === "countersign.request") return openPromptBox(session, argument);
    if (command === "countersign.build" && !(await requireModel(session, argument.uri))) return;
    if (command === "countersign.editSuggestion" || (command === "countersign.comment" && argument.kind === "suggestion")) return askInEditor(session, prompt);
    if (command === "countersign.comment" && argument.uri) return vscode.commands.executeCommand("countersign.comment.openBox", argument);
    return prompt.text ? askInEditor(session, prompt) : askInBox(session, prompt, lines);
  });

  const files = new Kept<PromptKind>(session.context, "prompts");
  const tell = () => {
    setContext("prompts", files.entries.map(([path]) => path));
    setContext("previews", files.entries.filter(([, kind]) => kind === "preview").map(([path]) => path));
  };
  tell();
  session.command("prompt.open", async (uri: vscode.Uri, kind: PromptKind) => {
    files.set(uri.path, kind);
    tell();
    // The server has already shown a preview, which is there to be read.
    await vscode.window.showTextDocument(uri, { viewColumn: kind === "preview" ? undefined : vscode.ViewColumn.Beside, preview: false });
    if (kind === "preview") await vscode.commands.executeCommand("workbench.action.files.setActiveEditorReadonlyInSession");
  });
  session.command("prompt.post", (...source: unknown[]) => vscode.commands.executeCommand("countersign.prompt.submit", ...source));
  for (const command of ["countersign.submit", "countersign.discard"] as const) {
    session.intercept(command, async ({ uri }) => {
      const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
      // Saving may run a formatter, and what counts is the text as the developer saw it.
      const text = document.getText();
      // A prompt's file is ours. Saved, it closes without a question.
      await document.save();
      await session.send({ command, argument: { uri, text } });
      const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
      const path = document.uri.path;
      await vscode.window.tabGroups.close(tabs.filter(({ input }) => input instanceof vscode.TabInputText && input.uri.path === path));
      files.set(path);
      tell();
    });
    session.button(command.replace("countersign", "prompt"), (uri: unknown = vscode.window.activeTextEditor?.document.uri) => {
      return uri instanceof vscode.Uri && session.act({ command, argument: { uri: uri.toString() } });
    });
  }
}

/** The server makes the file, and keeps it until it is submitted or discarded. */
export async function askInEditor(session: Session, prompt: Prompt): Promise<void> {
  const opened = await session.send({ command: "countersign.prompt", argument: { ...prompt, show: false } });
  await vscode.commands.executeCommand("countersign.prompt.open", vscode.Uri.parse(opened.uri), opened.kind);
}

/** The box stays open until the server has accepted its text. Until then `lines` has that, for the next box with this title. */
function askInBox(session: Session, prompt: Prompt, lines: Kept<string>): Promise<void> {
  const box = vscode.window.createInputBox();
  Object.assign(box, { title: line(prompt.title), value: lines.get(prompt.title) ?? "", buttons: [IN_EDITOR], ignoreFocusOut: true });
  const attempt = async (work: () => Promise<void>) => {
    if (box.busy) return;
    box.busy = true;
    await work().then(
      () => {
        lines.set(prompt.title);
        box.hide();
      },
      (error) => Object.assign(box, { busy: false, validationMessage: explain(error) }),
    );
  };
  const { command, argument } = prompt.then;
  box.onDidAccept(() => attempt(() => session.act({ command, argument: { ...argument, text: box.value } } as Command)));
  box.onDidTriggerButton(() => attempt(() => askInEditor(session, { ...prompt, text: box.value })));
  box.onDidChangeValue((text) => {
    box.validationMessage = undefined;
    lines.set(prompt.title, text || undefined);
  });
  box.show();
  return new Promise((resolve) => box.onDidHide(() => resolve(void box.dispose())));
}
