// The prompt box. The server's route for the text is the top row, and any row can be taken.

import * as vscode from "vscode";
import type { PromptBox, Route } from "../protocol";
import { report, type Session } from "../session";

const ICONS = { ask: "question", build: "sparkle", repair: "wrench" };

/** What was typed for a request that has not started. It is offered again. */
let draft = "";

export async function openPromptBox(session: Session, place: PromptBox): Promise<void> {
  const pick = vscode.window.createQuickPick<vscode.QuickPickItem & { route: Route }>();
  const placeholder = "Ask a question, describe a change, or say what to repair";
  Object.assign(pick, { title: "Build, repair or ask", placeholder, value: draft, ignoreFocusOut: true, sortByLabel: false });

  const suggest = async () => {
    const text = (draft = pick.value);
    const result = await session.send({ command: "countersign.request", argument: { text, preview: true } });
    const routes = "routes" in result ? result.routes : [];
    if (text !== pick.value || routes[0]?.route === pick.items[0]?.route) return;
    pick.items = routes.map(({ route, title, detail }) => ({ route, label: `$(${ICONS[route]}) ${title}`, description: detail, alwaysShow: true }));
  };
  const start = async () => {
    if (pick.busy) return;
    // Enter may come before the rows have caught up, so the top row stands for the server's choice.
    const route = pick.selectedItems.find((item) => item !== pick.items[0])?.route;
    pick.busy = true;
    try {
      await session.act({ command: "countersign.request", argument: { ...place, text: pick.value, route } });
      draft = "";
      pick.hide();
    } finally {
      pick.busy = false;
    }
  };
  await suggest();
  pick.onDidChangeValue(() => suggest().catch(report));
  pick.onDidAccept(() => start().catch(report));
  pick.onDidHide(() => pick.dispose());
  pick.show();
}
