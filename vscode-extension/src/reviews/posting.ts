// What only a pull request's review has: a post that is shown before it is published, and a work tree.

import * as vscode from "vscode";
import { pick } from "../choices";
import type { ReviewId } from "../protocol";
import type { Session } from "../session";
import { notice } from "../text";

export function registerPosting(session: Session): void {
  /** The opening words are offered again, since a preview can be refused or discarded. */
  const typed = new Map<ReviewId, string>();
  session.intercept("countersign.finishReview", async ({ review }) => {
    const command = "countersign.finishReview";
    const offer = await session.send({ command, argument: { review } });
    const verdict = "choices" in offer && (await pick(offer.title, offer.choices));
    if (!verdict) return;
    const prompt = "Nothing is posted until you have seen all of it.";
    const message = await vscode.window.showInputBox({ title: "The review's opening words, if any", prompt, value: typed.get(review), ignoreFocusOut: true });
    if (message === undefined) return;
    typed.set(review, message);
    const result = await session.send({ command, argument: { review, text: verdict.text, message: message.trim() || undefined } });
    if ("uri" in result) await vscode.commands.executeCommand("countersign.prompt.open", vscode.Uri.parse(result.uri), result.kind);
  });

  session.intercept("countersign.addWorkTree", async (argument) => {
    const { uri, message } = await session.server.execute({ command: "countersign.addWorkTree", argument });
    const chosen = await vscode.window.showInformationMessage(notice(message), "Open in a New Window");
    if (chosen) await vscode.commands.executeCommand("vscode.openFolder", vscode.Uri.parse(uri), { forceNewWindow: true });
  });
}
