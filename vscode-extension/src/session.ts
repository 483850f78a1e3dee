import * as vscode from "vscode";
import type { Argument, Call, Name, Result } from "./commands";
import type { Action, Command, CommentView, Notification, Prompt, ProposalView, ReviewView, RunProgress } from "./protocol";
import { Server } from "./server";
import { explain, label, notice } from "./text";

/** What every feature is given: the server's latest state, and the way to act on it. */
export class Session {
  readonly comments = new Watched<CommentView[]>([]);
  readonly proposals = new Watched<ProposalView[]>([]);
  readonly reviews = new Watched<ReviewView[]>([]);
  /** Newest first. */
  readonly runs = new Watched<RunProgress[]>([]);
  readonly server: Server;
  private readonly notified = new vscode.EventEmitter<Notification>();
  /** For notifications that are events and not state, such as a stop of a tour. */
  readonly onNotification = this.notified.event;
  private readonly interceptors = new Map<Name, (argument: never) => Promise<unknown>>();

  constructor(readonly context: vscode.ExtensionContext) {
    this.server = new Server(context, {
      notified: (notification) => this.receive(notification),
      chosen: (command) => reporting(() => this.act(command)),
      // The next server tells of each run again. Comments stay, with any reply that is being typed.
      stopped: () => [this.proposals, this.reviews, this.runs].forEach((list) => list.set([])),
    });
    this.command("act", (command: Command) => this.act(command));
  }

  /** Carries out a command as the developer's act: through its interceptor, if it has one. */
  async act(command: Command): Promise<void> {
    const interceptor = this.interceptors.get(command.command);
    await (interceptor ? interceptor(command.argument as never) : this.send(command));
  }

  /** Sends a command as it is, and shows its message quietly. A refusal is thrown. */
  async send<N extends Name>(command: Call<N>): Promise<Result<N>> {
    if (!vscode.workspace.isTrusted && startsAgent(command as Command)) {
      throw new Error("an agent cannot be started in Restricted Mode\nhint: trust this workspace first");
    }
    const result = await this.server.execute(command);
    if ("message" in result && typeof result.message === "string") say(result.message);
    return result;
  }

  /** Asks the developer for the `text` of the command `then`, and carries it out. */
  prompt(title: string, then: Command, options?: Pick<Prompt, "kind" | "text">): Promise<void> {
    return this.act({ command: "countersign.prompt", argument: { title, then, ...options } });
  }

  /** Does a command of the protocol in VS Code's own way, wherever it was chosen. */
  intercept<N extends Name>(name: N, handler: (argument: Argument<N>) => Promise<unknown>): void {
    this.interceptors.set(name, handler);
  }

  /** Registers `countersign.NAME`. What its handler throws is shown. */
  command<A extends unknown[]>(name: string, handler: (...parameters: A) => unknown): void {
    const run = (...parameters: A) => reporting(() => handler(...parameters));
    this.own(vscode.commands.registerCommand(`countersign.${name}`, run));
  }

  /** Offers the server's actions in a quick pick. */
  async choose(title: string, actions: Action[]): Promise<void> {
    const items = actions.map((action) => ({ label: label(action.title), action }));
    const chosen = await vscode.window.showQuickPick(items, { title: label(title, 80) });
    if (chosen) await this.act(chosen.action);
  }

  own(...disposables: vscode.Disposable[]): void {
    this.context.subscriptions.push(...disposables);
  }

  private receive(notification: Notification): void {
    const { method, params } = notification;
    this.notified.fire(notification);
    if (method === "countersign/comments") this.comments.set(params.comments);
    if (method === "countersign/proposals") this.proposals.set(params.proposals);
    if (method === "countersign/reviews") this.reviews.set(params.reviews);
    if (method === "countersign/runProgress") {
      const others = this.runs.value.filter((run) => run.id !== params.id);
      this.runs.set([params, ...others].sort((a, b) => b.started - a.started));
    }
  }
}

class Watched<T> {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onChange = this.changed.event;

  constructor(public value: T) {}

  set(value: T): void {
    this.value = value;
    this.changed.fire();
  }
}

/** A passing word in the status bar. What is too long to read there becomes a notification. */
export function say(message: string): void {
  if (message.length > 80) void vscode.window.showInformationMessage(notice(message));
  else vscode.window.setStatusBarMessage(label(message), 5000);
}

/** The only item, or the one that the developer picks. */
export async function pickOne<T extends vscode.QuickPickItem>(title: string, items: T[]): Promise<T | undefined> {
  return items.length === 1 ? items[0] : vscode.window.showQuickPick(items, { title });
}

export function report(error: unknown): void {
  void vscode.window.showErrorMessage(explain(error));
}

async function reporting(work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (error) {
    report(error);
  }
}

function startsAgent({ command, argument }: Command): boolean {
  if (command === "countersign.prompt") return startsAgent(argument.then);
  if (command === "countersign.send") return argument.builder === true;
  return ["build", "resume", "repair", "ask", "request"].some((name) => command === `countersign.${name}`);
}
