// The quick picks that start and resume a run.

import * as vscode from "vscode";
import { offered } from "../commands";
import { here } from "../editor";
import { askInEditor, IN_EDITOR } from "../prompts";
import type { Build, Limits, RecipeView, RunProgress } from "../protocol";
import type { Session } from "../session";
import { chooseModel, requireModel } from "../setup";
import { capital, label, line } from "../text";

type Options = Pick<Build, "agent" | "limits">;

/** What was typed for a run that has not started. It is offered again. */
let draft: Options & { text?: string } = {};

export async function startRun(session: Session): Promise<void> {
  const place = here();
  const { agents } = await session.send({ command: "countersign.agents", argument: { uri: place.uri } });
  const remembered = session.context.workspaceState.get<string>("agent");
  const worker: { model?: string; agent?: string } | undefined = agents.includes(remembered ?? "") ? { agent: remembered } : await requireModel(session, place.uri, agents);
  if (!worker) return;
  draft.agent = worker.agent;
  const { recipes } = await session.send({ command: "countersign.recipes", argument: {} });
  const goal = await askForGoal(recipes);
  if (!goal) return;
  // Only the Builder follows a recipe.
  if (goal.recipe) draft.agent = undefined;
  const chosen = await askHow(line(goal.recipe ?? (draft.text || "Start a run"), 80), MODES, () => [
    ...(goal.recipe ? [] : [agentRow(agents)]),
    ...(draft.agent ? [] : [modelRow(session, worker, place.uri)]),
    ...budgetRows(draft, !draft.agent),
  ]);
  if (!chosen) return;
  const build: Build = { ...place, ...draft, mode: chosen.mode, recipe: goal.recipe, text: goal.recipe ? undefined : draft.text };
  const then = { command: "countersign.build", argument: build } as const;
  await (goal.inEditor ? askInEditor(session, { title: "Start the run", text: draft.text, then }) : session.act(then));
  await session.context.workspaceState.update("agent", draft.agent);
  draft = {};
  await vscode.commands.executeCommand("countersign.runs.focus", { preserveFocus: true });
}

/** A budget is raised only by the developer's choice. */
export async function resumeRun(session: Session, run: RunProgress): Promise<void> {
  const options: Options = {};
  const resume = { label: "$(debug-continue) Resume", detail: "Doubles each budget that is used up, unless you set it below." };
  const raise = offered(run, "resumeAndRaise") !== undefined;
  if (raise && !(await askHow(line(run.summary ?? run.goal, 80), [resume], () => budgetRows(options, run.model !== null)))) return;
  await session.act({ command: "countersign.resume", argument: { run: run.id, limits: options.limits, raise } });
}

const MODES = [
  { label: "$(play) Copilot", mode: "copilot", detail: "Each edit and command waits for your approval." },
  { label: "$(rocket) Autopilot", mode: "autopilot", detail: "Edits and sandboxed commands go through. You keep or revert the changes." },
] as const;

function askForGoal(recipes: RecipeView[]): Promise<{ recipe?: string; inEditor?: boolean } | undefined> {
  const pick = vscode.window.createQuickPick<vscode.QuickPickItem & { recipe?: string }>();
  const saved = recipes.map(({ name, goal }) => ({ label: `$(book) ${label(name)}`, description: label(goal), recipe: name }));
  const placeholder = "Describe the goal, or pick a recipe";
  Object.assign(pick, { title: "Start a run", placeholder, value: draft.text ?? "", buttons: [IN_EDITOR], ignoreFocusOut: true });
  // The one item for a typed goal never changes, so Enter takes it however soon it follows.
  pick.items = [{ label: "$(sparkle) Plan the goal typed above", alwaysShow: true }, ...saved];
  pick.show();
  return new Promise((resolve) => {
    const end = (result?: { recipe?: string; inEditor?: boolean }) => {
      draft.text = pick.value;
      resolve(result);
      pick.dispose();
    };
    pick.onDidAccept(() => {
      const recipe = pick.selectedItems[0]?.recipe;
      if (recipe ?? pick.value.trim()) end({ recipe });
    });
    pick.onDidTriggerButton(() => end({ inEditor: true }));
    pick.onDidHide(() => end());
  });
}

/** A row that changes one option of the run. */
interface Setting extends vscode.QuickPickItem {
  change(): Promise<void>;
}

/** Offers `choices` over the `settings`, until one of the choices is picked. */
async function askHow<T extends vscode.QuickPickItem>(title: string, choices: readonly T[], settings: () => Setting[]): Promise<T | undefined> {
  const separator = { label: "for this run", kind: vscode.QuickPickItemKind.Separator };
  const placeHolder = "Pick how to go on, or first change a setting below";
  for (;;) {
    const rows = settings();
    const chosen = await vscode.window.showQuickPick<vscode.QuickPickItem>([...choices, separator, ...rows], { title, placeHolder, ignoreFocusOut: true });
    const changing = rows.find((one) => one === chosen);
    if (!changing) return choices.find((one) => one === chosen);
    await changing.change();
  }
}

function setting(symbol: string, name: string, value: string | number | undefined, change: Setting["change"]): Setting {
  return { label: `$(${symbol}) ${name}`, description: label(String(value ?? "as configured")), change };
}

function agentRow(agents: string[]): Setting {
  return setting("person", "Agent", draft.agent ?? "the Builder", async () => {
    const items = [{ label: "The Builder", agent: undefined }, ...agents.map((agent) => ({ label: label(agent), agent }))];
    const chosen = await vscode.window.showQuickPick(items, { title: "Agent", placeHolder: "The Builder, or an ACP agent that you have installed" });
    if (!chosen) return;
    draft.agent = chosen.agent;
    if (chosen.agent) draft.limits = { ...draft.limits, tokens: undefined, cost: undefined };
  });
}

function modelRow(session: Session, worker: { model?: string }, uri?: string): Setting {
  return setting("hubot", "Model", worker.model, async () => {
    if (await chooseModel(session, uri)) worker.model = (await requireModel(session, uri))?.model;
  });
}

/** Tokens and cost are counted only for a model that Countersign calls itself. */
function budgetRows(options: Options, hasModel: boolean): Setting[] {
  const names: (keyof Limits)[] = hasModel ? ["steps", "tokens", "seconds", "cost"] : ["steps", "seconds"];
  return names.map((name) => setting("dashboard", capital(name), options.limits?.[name], () => askForBudget(options, name)));
}

async function askForBudget(options: Options, name: keyof Limits): Promise<void> {
  const unit = name === "cost" ? "US dollars" : name;
  const isValid = (text: string) => !text || (Number(text) > 0 && Number(text) < 2 ** 32 && (name === "cost" || Number.isInteger(Number(text))));
  const text = await vscode.window.showInputBox({
    title: `The most ${unit} that the run may use`,
    value: String(options.limits?.[name] ?? ""),
    validateInput: (text) => (isValid(text) ? undefined : `Type a positive number of ${unit}.`),
  });
  if (text !== undefined) options.limits = { ...options.limits, [name]: text ? Number(text) : undefined };
}
