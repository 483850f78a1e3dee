import { here } from "../editor";
import type { Session } from "../session";
import { openPromptBox } from "./box";
import { AnswerDocument } from "./view";

export function registerAsk(session: Session): void {
  const answer = new AnswerDocument(session);
  const step = (by: number) => () => session.act({ command: "countersign.tour", argument: { by } });

  session.command("ask.new", () => session.prompt("Ask about this", { command: "countersign.ask", argument: here() }));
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
