import * as vscode from "vscode";
import { offered } from "../commands";
import { reveal, settings } from "../editor";
import type { Action, ActionKind, RunProgress } from "../protocol";
import { pickOne, say, type Session } from "../session";
import { label, line, notice } from "../text";
import { resumeRun, startRun } from "./start";
import { statusWords } from "./state";
import { showRuns } from "./view";

export function registerRuns(session: Session): void {
  showRuns(session);
  announceEndings(session);
  session.command("run.new", () => startRun(session));

  /** A row names its run. From the palette, it is picked among those that offer an action of this kind. */
  function onRun(kind: ActionKind, handler: (run: RunProgress, action: Action) => unknown): void {
    session.command(`run.${kind}`, async (source?: { subject?: RunProgress }) => {
      const items = (source?.subject ? [source.subject] : session.runs.value).flatMap((run) => {
        const action = offered(run, kind);
        return action ? [{ label: label(run.goal), description: statusWords(run), run, action }] : [];
      });
      if (items.length === 0) return say("There is no run for that.");
      const chosen = await pickOne("Which run?", items);
      return chosen && handler(chosen.run, chosen.action);
    });
  }

  onRun("plan", ({ planUri }) => reveal(planUri));
  for (const kind of ["start", "stop", "undo", "undoStep", "goBack", "redo"] as const) onRun(kind, (_, action) => session.act(action));
  onRun("resume", (run) => resumeRun(session, run));
  onRun("saveRecipe", ({ id }) => session.prompt("Name the recipe", { command: "countersign.saveRecipe", argument: { run: id } }));

  session.intercept("countersign.undo", async (argument) => {
    const result = await session.send({ command: "countersign.undo", argument: { ...argument, confirmed: false } });
    if (!("confirm" in result)) return;
    const items = result.confirm.map((path) => ({ label: label(path), picked: true, path }));
    const chosen = await vscode.window.showQuickPick(items, {
      title: "Undo also reverts these files, which changed while the run's commands ran",
      placeHolder: "Clear any file that you changed yourself",
      canPickMany: true,
      ignoreFocusOut: true,
    });
    if (!chosen) return;
    const text = chosen.map(({ path }) => path).join("\n");
    await session.send({ command: "countersign.undo", argument: { ...argument, text } });
  });
}

/** A run that pauses or fails needs the developer, and no proposal says so. */
function announceEndings(session: Session): void {
  let live = new Set<string>();
  session.runs.onChange(() => {
    for (const run of session.runs.value.filter((run) => live.has(run.id) && run.budgets)) {
      if (run.status === "done") say(`Done: ${line(run.goal, 70)}`);
      if ((run.status !== "paused" && run.status !== "failed") || !settings().get("notice")) continue;
      const message = notice(`Run ${run.id} ${run.status}: ${line(run.summary ?? run.goal, 400)}`);
      void vscode.window.showWarningMessage(message, "Open Plan").then((open) => (open ? reveal(run.planUri) : undefined));
    }
    live = new Set(session.runs.value.filter((run) => run.live).map(({ id }) => id));
  });
}
