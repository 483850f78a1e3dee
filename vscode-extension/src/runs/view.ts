import * as vscode from "vscode";
import { kinds } from "../commands";
import type { Budgets, RunProgress, Status, Step } from "../protocol";
import type { Session } from "../session";
import { capital, count, line, markdown } from "../text";
import { click, icon, openingRow, type Row, showTree } from "../tree";
import { progress, statusWords } from "./state";

/** The Runs view: each run with its checklist, budgets, ledger, files and activity. */
export function showRuns(session: Session): void {
  showTree(session, "runs", [session.runs.onChange], () => session.runs.value.map(runRow));
}

const STATUS: Record<Status, vscode.ThemeIcon> = {
  planning: icon("loading~spin"),
  awaiting_start: icon("bell-dot", "list.warningForeground"),
  running: icon("loading~spin"),
  awaiting_approval: icon("bell-dot", "list.warningForeground"),
  paused: icon("debug-pause", "list.warningForeground"),
  stopped: icon("stop-circle"),
  interrupted: icon("debug-disconnect", "list.warningForeground"),
  failed: icon("error", "testing.iconFailed"),
  done: icon("pass-filled", "testing.iconPassed"),
};

const STEP: Record<Step["state"], vscode.ThemeIcon> = {
  pending: icon("circle-large-outline", "disabledForeground"),
  active: icon("arrow-circle-right", "progressBar.background"),
  done: icon("pass", "testing.iconPassed"),
  skipped: icon("circle-slash", "disabledForeground"),
  undone: icon("discard", "disabledForeground"),
};

const REQUIREMENT = {
  open: icon("circle-large-outline", "list.warningForeground"),
  resolved: icon("pass", "testing.iconPassed"),
  surrendered: icon("warning", "list.warningForeground"),
};

function runRow(run: RunProgress, index: number): Row<RunProgress> {
  const group = (label: string, symbol: string, description: string, children: Row<never>[], expanded = false): Row<never>[] => {
    return children.length ? [{ key: label, label, iconPath: icon(symbol), description, children, expanded }] : [];
  };
  const text = (key: string | number, words: string, more?: string | null): Row<never> => ({
    key: String(key),
    label: line(words),
    description: line(more ?? ""),
    tooltip: markdown([words, more].filter(Boolean).join("\n\n")),
  });
  const ledger = run.ledger.map(({ unmet, missing, outcome, state }, at) => ({ ...text(at, unmet, outcome ?? missing), iconPath: REQUIREMENT[state] }));
  const unmet = run.ledger.filter(({ state }) => state !== "resolved").length;
  const files = run.changed.map((path) => openingRow(vscode.Uri.joinPath(vscode.Uri.file(run.workspace), path).toString()));
  const expanded = index === 0 || run.live;
  return {
    key: run.id,
    subject: run,
    label: line(run.goal),
    description: [statusWords(run), progress(run)].filter(Boolean).join(" · "),
    tooltip: markdown(`${run.goal}\n\nRun ${run.id} · ${statusWords(run)} · ${run.model ?? run.agent} · ${run.mode}`),
    iconPath: statusWords(run).endsWith("undone") ? icon("discard") : STATUS[run.status],
    contextValue: `run ${kinds(run)} `,
    expanded,
    children: [
      ...(run.summary ? [{ ...text("summary", run.summary), iconPath: icon("info"), command: click("run.plan", run) }] : []),
      ...run.steps.map((step) => ({ ...text(step.id, step.title, step.summary), iconPath: STEP[step.state] })),
      ...group("Ledger", "law", `${unmet} unmet`, ledger, true),
      ...group("Budgets", "dashboard", "", run.budgets ? gauges(run.budgets) : [], true),
      ...group("Changed", "files", count(files.length, "file"), files),
      ...group("Activity", "history", line(run.activity.at(-1) ?? ""), run.activity.map((entry, at) => text(at, entry)).reverse()),
    ],
  };
}

function gauges({ steps, tokens, seconds, cost }: Budgets): Row<never>[] {
  const compact = new Intl.NumberFormat("en", { notation: "compact" });
  const minutes = (total: number) => `${Math.floor(total / 60)}:${String(total % 60).padStart(2, "0")}`;
  const budgets = [
    ["steps", steps, String],
    ["tokens", tokens, (number: number) => compact.format(number)],
    ["time", seconds, minutes],
    ["cost", cost, (dollars: number) => `$${dollars.toFixed(2)}`],
  ] as const;
  return budgets.flatMap(([name, budget, format]) => {
    if (!budget) return [];
    const full = budget.used >= budget.limit ? 8 : Math.min(7, Math.ceil((8 * budget.used) / budget.limit));
    const description = `${format(budget.used)} of ${format(budget.limit)}`;
    const label = `${"▰".repeat(full).padEnd(8, "▱")} ${capital(name)}`;
    return [{ key: name, label, description, accessibilityInformation: { label: `${capital(name)}: ${description}` } }];
  });
}
