// The first steps: connecting an agent, and giving the Builder a model.

import * as vscode from "vscode";
import { goOn, pick } from "./choices";
import { here } from "./editor";
import { askForKey } from "./keys";
import type { Choice } from "./protocol";
import type { Session } from "./session";
import { explain, notice } from "./text";

export function registerSetup(session: Session): void {
  for (const command of ["countersign.connect", "countersign.disconnect"] as const) {
    session.intercept(command, async (argument) => {
      const result = await session.server.execute({ command, argument });
      if ("choices" in result) return goOn(session, result);
      if (!("message" in result)) return;
      // It ends with what is left to do, so it stays until it is read.
      const [first = "", ...rest] = notice(result.message).split(/(?<=\.)\s/);
      await vscode.window.showInformationMessage(first, { modal: true, detail: rest.join("\n\n") });
    });
    session.command(command.replace("countersign", "setup"), () => session.act({ command, argument: { uri: here().uri } }));
  }
  session.intercept("countersign.chooseModel", ({ uri }) => chooseModel(session, uri));
  session.command("setup.chooseModel", () => chooseModel(session, here().uri));
}

/** The server remembers the choice. Returns whether one was made. */
export async function chooseModel(session: Session, uri?: string): Promise<boolean> {
  const command = "countersign.chooseModel";
  const offer = await session.send({ command, argument: { uri } });
  const choice = "choices" in offer && (await pick(offer.title, [...offer.choices, OTHER]));
  if (!choice) return false;
  if (choice.missingKey && !(await setKey(session, choice.missingKey))) return false;
  const text = choice.text || (await vscode.window.showInputBox({ title: "Model", placeHolder: "PROVIDER:NAME, such as ollama:qwen3:8b", ignoreFocusOut: true }));
  if (text) await session.send({ command, argument: { uri, text } });
  return Boolean(text);
}

/**
 * Nobody should type a goal only to hear that no model can work on it. Returns the Builder's model
 * once it has one, or the one of `agents` that is chosen in its place.
 */
export async function requireModel(session: Session, uri?: string, agents: string[] = []): Promise<{ model?: string; agent?: string } | undefined> {
  for (;;) {
    const state = await session.send({ command: "countersign.model", argument: { uri } });
    if ("model" in state) return state;
    const buttons = [
      { title: "Set API Key…", act: () => setKey(session) },
      { title: "Pick a Model…", act: () => chooseModel(session, uri) },
      ...agents.map((agent) => ({ title: `Use ${notice(agent)}`, agent })),
    ];
    const chosen = await vscode.window.showWarningMessage("The Builder has no model.", { modal: true, detail: explain(state.problem) }, ...buttons);
    if (chosen && "agent" in chosen) return chosen;
    if (!(await chosen?.act())) return undefined;
  }
}

const OTHER: Choice = { text: "", label: "Another model…", detail: "type its name" };

/** The server reads its keys when it starts. */
async function setKey(session: Session, variable?: string): Promise<boolean> {
  const isSet = await askForKey(session.context.secrets, variable);
  if (isSet) await vscode.commands.executeCommand("countersign.server.restart");
  return isSet;
}
