import * as vscode from "vscode";
import { offered } from "../commands";
import { fileName, reveal, settings } from "../editor";
import { Kept } from "../kept";
import type { Action, ActionKind, RunProgress } from "../protocol";
import { pickOne, reporting, say, type Session } from "../session";
import { count, explain, label, line, notice } from "../text";
import { resumeRun, startRun } from "./start";
import { statusWords } from "./state";
import { showRuns } from "./view";

export function registerRuns(session: Session): void {
  showRuns(session);
  announceEndings(session);
  session.command("run.new", () => startRun(session));

  /** A row names its run. From the palette, it is picked among those that offer an action of this kind. */
  function onRun(kind: ActionKind, handler: (run: RunProgress, action: Action) => unknown): void {
    session.button(`run.${kind}`, async (source?: { subject?: RunProgress }) => {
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

  session.intercept("countersign.redo", (argument) => {
    return orTheRest("Redo", argument.skip, (skip) => session.send({ command: "countersign.redo", argument: { ...argument, skip } }));
  });
  session.intercept("countersign.undo", async (argument) => {
    let text: string | undefined;
    await orTheRest("Undo", argument.skip, async (skip) => {
      const send = () => session.send({ command: "countersign.undo", argument: { ...argument, skip, text, confirmed: false } });
      const result = await send();
      if (!("confirm" in result)) return;
      const items = result.confirm.map((path) => ({ label: label(path), picked: true, path }));
      const chosen = await vscode.window.showQuickPick(items, {
        title: "Undo also reverts these files, which changed while the run's commands ran",
        placeHolder: line(result.overlaps.join(" ")) || "Clear any file that you changed yourself",
        canPickMany: true,
        ignoreFocusOut: true,
      });
      text = chosen?.map(({ path }) => path).join("\n");
      if (chosen) await send();
    });
  });
}

/** If files are in the way, offers to try again without them. */
async function orTheRest(verb: string, skip: string[] | undefined, attempt: (skip?: string[]) => Promise<unknown>): Promise<void> {
  try {
    await attempt(skip);
  } catch (error) {
    const inTheWay = (error as { data?: { skip?: string[] } }).data?.skip;
    if (!inTheWay) throw error;
    const detail = `${explain(error)}\n\nYou can leave ${line(inTheWay.map(fileName).join(", "))} as it is.`;
    const chosen = await vscode.window.showWarningMessage(`${count(inTheWay.length, "file")} cannot be changed back.`, { modal: true, detail }, `${verb} the Rest`);
    if (chosen) await orTheRest(verb, [...(skip ?? []), ...inTheWay], attempt);
  }
}

/** A run that pauses, fails or is interrupted needs the developer, and no proposal says so. */
function announceEndings(session: Session): void {
  // A reload of the window ends the runs that were started in it, and is heard of only afterwards.
  const live = new Kept<true>(session.context, "live-runs");
  session.runs.onChange(() => {
    for (const run of session.runs.value.filter((one) => one.budgets && one.live !== (live.get(one.id) ?? false))) {
      live.set(run.id, run.live || undefined);
      if (run.status === "done") say(`Done: ${line(run.goal, 70)}`);
      if (!["paused", "failed", "interrupted"].includes(run.status) || !settings().get("notice")) continue;
      const isInterrupted = run.status === "interrupted";
      const message = notice(`Run ${run.id} ${isInterrupted ? "was interrupted" : run.status}: ${line(isInterrupted ? run.goal : (run.summary ?? run.goal), 400)}`);
      void vscode.window.showWarningMessage(message, ...(isInterrupted ? ["Resume"] : []), "Open Plan").then(async (chosen) => {
        if (chosen) await reporting(() => (chosen === "Resume" ? resumeRun(session, run) : reveal(run.planUri)));
      });
    }
  });
}
