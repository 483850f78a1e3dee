// Asks for the text that a command needs: a line in an input box, and more in an editor.

import * as vscode from "vscode";
import { openPromptBox } from "./ask/box";
import { threadRange } from "./comments/threads";
import { isSame, lastLine, setContext } from "./editor";
import type { Command, Prompt, Range } from "./protocol";
import type { Session } from "./session";
import { explain, line } from "./text";

export const IN_EDITOR = { iconPath: new vscode.ThemeIcon("go-to-file"), tooltip: "Write in an Editor" };

export function registerPrompts(session: Session): void {
  session.intercept("countersign.prompt", async (prompt) => {
    const { command, argument } = prompt.then;
    if (command === "countersign.request") return openPromptBox(session, argument);
    // A thread's box and a prompt's file both keep a comment's place while its text changes.
    if (command === "countersign.comment" && argument.uri) {
      if (prompt.kind === "suggestion" || hasThread(session, argument.uri, argument.range)) return askInEditor(session, prompt);
      return vscode.commands.executeCommand("workbench.action.addComment", { fileComment: !argument.range });
    }
    return prompt.text ? askInEditor(session, prompt) : askInBox(session, prompt);
  });

  setContext("prompts", promptFiles(session));
  for (const command of ["countersign.submit", "countersign.discard"] as const) {
    session.intercept(command, async ({ uri }) => {
      const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
      // A prompt's file is ours. Saved, it closes without a question.
      await document.save();
      await session.send({ command, argument: { uri, text: document.getText() } });
      const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
      const path = document.uri.path;
      await vscode.window.tabGroups.close(tabs.filter(({ input }) => input instanceof vscode.TabInputText && input.uri.path === path));
      await setPromptFiles(session, promptFiles(session).filter((other) => other !== path));
    });
    session.command(command.replace("countersign", "prompt"), (uri = vscode.window.activeTextEditor?.document.uri) => {
      return uri instanceof vscode.Uri && session.act({ command, argument: { uri: uri.toString() } });
    });
  }
}

/** The server makes the file, and keeps it until it is submitted or discarded. */
export async function askInEditor(session: Session, prompt: Prompt): Promise<void> {
  const opened = await session.send({ command: "countersign.prompt", argument: { ...prompt, show: false } });
  const uri = vscode.Uri.parse(opened.uri);
  await setPromptFiles(session, [...promptFiles(session), uri.path]);
  await vscode.window.showTextDocument(uri, { viewColumn: vscode.ViewColumn.Beside, preview: false });
}

/** The box stays open, with its text, until the server has accepted it. */
function askInBox(session: Session, prompt: Prompt): Promise<void> {
  const box = vscode.window.createInputBox();
  Object.assign(box, { title: line(prompt.title), buttons: [IN_EDITOR], ignoreFocusOut: true });
  const attempt = async (work: () => Promise<void>) => {
    if (box.busy) return;
    box.busy = true;
    await work().then(
      () => box.hide(),
      (error) => Object.assign(box, { busy: false, validationMessage: explain(error) }),
    );
  };
  const { command, argument } = prompt.then;
  box.onDidAccept(() => attempt(() => session.act({ command, argument: { ...argument, text: box.value } } as Command)));
  box.onDidTriggerButton(() => attempt(() => askInEditor(session, { ...prompt, text: box.value })));
  box.onDidChangeValue(() => (box.validationMessage = undefined));
  box.show();
  return new Promise((resolve) => box.onDidHide(() => resolve(void box.dispose())));
}

/** Where a thread already ends, VS Code would fold that one instead of opening a box. */
function hasThread({ comments, proposals }: Session, uri: string, range?: Range): boolean {
  const hunks = proposals.value.flatMap((proposal) => proposal.hunks);
  const ends = [
    ...comments.value.map((comment) => [comment.uri, threadRange(comment)?.end.line] as const),
    ...hunks.map(({ location }) => [location.uri, lastLine(location.range)] as const),
  ];
  return ends.some(([file, line]) => file && line === range?.end.line && isSame(file, vscode.Uri.parse(uri)));
}

function promptFiles(session: Session): string[] {
  return session.context.workspaceState.get("prompts", []);
}

async function setPromptFiles(session: Session, paths: string[]): Promise<void> {
  setContext("prompts", paths);
  await session.context.workspaceState.update("prompts", paths);
}
