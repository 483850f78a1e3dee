import * as vscode from "vscode";
import { registerAsk } from "./ask/commands";
import { registerChanges } from "./changes/commands";
import { registerComments } from "./comments/commands";
import { setContext } from "./editor";
import { registerInbox } from "./inbox";
import { askForKey } from "./keys";
import { finishMoves } from "./moves";
import { registerPrompts } from "./prompts";
import { registerProposals } from "./proposals/commands";
import { registerRepair } from "./repair";
import { registerRuns } from "./runs/commands";
import { say, Session } from "./session";
import { registerSetup } from "./setup";
import { registerStatus } from "./status";

/** Each draws part of the session's state, and registers its own commands. */
const FEATURES = [registerServerCommands, registerSetup, registerPrompts, registerComments, registerChanges, registerProposals, registerInbox, registerRuns, registerRepair, registerAsk, registerStatus];

let session: Session | undefined;

export function activate(context: vscode.ExtensionContext): void {
  session = new Session(context);
  tellTrust();
  session.own(finishMoves(), vscode.workspace.onDidGrantWorkspaceTrust(tellTrust));
  for (const register of FEATURES) register(session);
  void session.server.restart();
}

export async function deactivate(): Promise<void> {
  await session?.server.stop();
}

/** VS Code sets its own `isWorkspaceTrusted` long after a busy window has loaded, and until then a key that needs it does nothing. */
function tellTrust(): void {
  setContext("trusted", vscode.workspace.isTrusted);
  setContext("restricted", !vscode.workspace.isTrusted);
}

function registerServerCommands(session: Session): void {
  const { server, context } = session;

  /** The server drives the Builder's runs that were started here. */
  async function restart(): Promise<void> {
    if (session.runs.value.some((run) => run.budgets && run.live)) {
      const detail = "A run that was started in this window is interrupted, and can then be resumed.";
      if (!(await vscode.window.showWarningMessage("Restart Countersign's server now?", { modal: true, detail }, "Restart"))) return;
    }
    await server.restart();
  }

  session.command("server.restart", restart);
  session.command("server.log", () => server.log.show());
  session.command("server.setKey", async () => {
    if (!(await askForKey(context.secrets))) return;
    await restart();
    say("Saved the change to your keys.");
  });
  session.own(
    server.log,
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("countersign.path") && restart()),
  );
}
