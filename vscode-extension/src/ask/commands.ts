import * as vscode from "vscode";
import { here } from "../editor";
import type { Session } from "../session";
import { label } from "../text";
import { openPromptBox } from "./box";
import { AnswerDocument } from "./view";

export function registerAsk(session: Session): void {
  const answer = new AnswerDocument(session);
  const step = (by: number) => () => session.act({ command: "countersign.tour", argument: { by } });

  session.command("ask.new", () => session.prompt("Ask about this", { command: "countersign.ask", argument: here() }));
  session.command("ask.agent", async () => {
    const place = here();
    const { agents } = await session.send({ command: "countersign.agents", argument: { uri: place.uri } });
    if (!agents[0]) throw new Error("no ACP agent is installed\nhint: install one, or ask a model with “Ask About This…”");
    const items = agents.map((agent) => ({ label: label(agent), agent }));
    const chosen = items[1] ? await vscode.window.showQuickPick(items, { title: "The agent to ask" }) : items[0];
    if (chosen) await session.prompt(`Ask ${chosen.agent} about this`, { command: "countersign.ask", argument: { ...place, agent: chosen.agent } });
  });
  session.command("ask.followUp", () => session.prompt("Follow up", { command: "countersign.ask", argument: { followUp: true } }));
  session.command("ask.cancel", () => session.act({ command: "countersign.cancelAsk", argument: {} }));
  session.command("ask.show", () => answer.open());
  session.command("ask.next", step(1));
  session.command("ask.previous", step(-1));
  session.command("ask.request", () => openPromptBox(session, here()));
  session.own(
    session.onNotification(({ method, params }) => {
      if (method === "countersign/answer") answer.update(params);
      if (method === "countersign/tourStop") answer.show(params);
    }),
  );
}
