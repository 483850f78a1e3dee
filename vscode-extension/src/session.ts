import * as vscode from "vscode";
import { Lists } from "./changes/list";
import type { Argument, Call, Name, Result } from "./commands";
import { reveal, settings } from "./editor";
import type { Action, Command, CommentView, InboxRow, Location, Mode, Notification, ProposalView, ReviewView, RunProgress } from "./protocol";
import { Server } from "./server";
import { explain, label, notice } from "./text";

/** In milliseconds: the longest that systems take for one by default. */
const DOUBLE_CLICK = 500;

/** A comment, and where it is drawn if it is on the old side of a diff. */
export type PlacedComment = CommentView & { oldPlace?: Location };

/** What every feature is given: the server's latest state, and the way to act on it. */
export class Session {
  readonly comments = new Watched<PlacedComment[]>([]);
  /** It changes together with `comments`. */
  resolved: CommentView[] = [];
  readonly proposals = new Watched<ProposalView[]>([]);
  readonly reviews = new Watched<ReviewView[]>([]);
  readonly lists = new Lists();
  /** Names the text that each open old side shows, by its URI. A comment there is made on that text. */
  readonly oldBases = new Map<string, string>();
  /** As the server sent them. */
  private unplaced: CommentView[] = [];
  /** The ids of the comments on the old side. */
  private oldComments = new Set<unknown>();
  private oldPlaces = new Map<string, Location>();
  readonly inbox = new Watched<{ rows: InboxRow[]; mode: Mode | null }>({ rows: [], mode: null });
  /** Newest first. */
  readonly runs = new Watched<RunProgress[]>([]);
  readonly server: Server;
  private readonly notified = new vscode.EventEmitter<Notification>();
  /** For notifications that are events and not state, such as a stop of a tour. */
  readonly onNotification = this.notified.event;
  private readonly interceptors = new Map<Name, (argument: never) => Promise<unknown>>();
  private lastClick = -Infinity;

  constructor(readonly context: vscode.ExtensionContext) {
    this.server = new Server(context, {
      notified: (notification) => this.receive(notification),
      chosen: (command) => reporting(() => this.act(command)),
      // Unread hunks are tinted, and a comment on the old side has no line in its file.
      isDrawn: (code) => code === "unread" || this.oldComments.has(code),
      // The next server tells of each run again. Comments stay, with any reply that is being typed.
      stopped: () => {
        for (const list of [this.proposals, this.reviews, this.runs]) list.set([]);
        this.lists.forget();
      },
    });
    this.command("act", (command: Command) => this.act(command));
    this.command("open", ({ subject }: { subject: string }) => reveal(subject));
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
  prompt(title: string, then: Command): Promise<void> {
    return this.act({ command: "countersign.prompt", argument: { title, then } });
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

  /**
   * Registers a command that changes something. A click names its source, and a key does not. The
   * second half of a double click is dropped, since the first has put another button in its place.
   */
  button<S>(name: string, handler: (source?: S) => unknown): void {
    this.command(name, (...parameters: [S?]) => {
      const [source] = parameters;
      if (parameters.length === 0) return handler();
      // VS Code passes nothing for a row that it is drawing anew. No other target may stand in for it.
      if (!source) return say("The list changed under that click. Nothing was done.");
      if (performance.now() - this.lastClick < DOUBLE_CLICK) return say("A double click counts once.");
      this.lastClick = performance.now();
      return handler(source);
    });
  }

  /** Offers the server's actions in a quick pick. */
  async choose(title: string, actions: Action[]): Promise<void> {
    const items = actions.map((action) => ({ label: label(action.title), action }));
    const chosen = await vscode.window.showQuickPick(items, { title: label(title, 80) });
    if (!chosen) return;
    this.lastClick = performance.now();
    await this.act(chosen.action);
  }

  /** Takes the places of the comments on the old side, by their ids. */
  placeOldComments(places: Map<string, Location>): void {
    if (JSON.stringify([...places]) === JSON.stringify([...this.oldPlaces])) return;
    this.oldPlaces = places;
    this.setComments(this.unplaced);
  }

  own(...disposables: vscode.Disposable[]): void {
    this.context.subscriptions.push(...disposables);
  }

  private setComments(comments: CommentView[]): void {
    this.unplaced = comments;
    this.comments.set(comments.map((comment) => {
      const oldPlace = this.oldPlaces.get(comment.id);
      return oldPlace ? { ...comment, anchor: "exact", oldPlace } : comment;
    }));
  }

  private receive(notification: Notification): void {
    const { method, params } = notification;
    if (method === "countersign/comments") {
      this.resolved = params.resolved;
      const before = this.oldComments;
      this.oldComments = new Set(params.comments.filter(({ old }) => old).map(({ id }) => id));
      for (const { id, uri, old } of params.comments) if (uri && old !== before.has(id)) this.server.squiggle(vscode.Uri.parse(uri));
      this.setComments(params.comments);
    }
    if (method === "countersign/inbox") this.inbox.set(params);
    if (method === "countersign/proposals") this.proposals.set(params.proposals);
    if (method === "countersign/unread") this.lists.update(params);
    if (method === "countersign/reviewFiles") this.lists.update(params, params.review);
    if (method === "countersign/reviews") {
      this.lists.keepOnly(params.reviews.map(({ id }) => id));
      this.reviews.set(params.reviews);
    }
    if (method === "countersign/runProgress") {
      const others = this.runs.value.filter((run) => run.id !== params.id);
      this.runs.set([params, ...others].sort((a, b) => b.started - a.started));
    }
    this.notified.fire(notification);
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

/** Tells of something that needs the developer, unless they have turned notices off. */
export function announce(message: string, show: () => unknown): void {
  if (!settings().get("notice", true)) return;
  void vscode.window.showInformationMessage(notice(message), "Show").then((chosen) => chosen && reporting(show));
}

export function report(error: unknown): void {
  void vscode.window.showErrorMessage(explain(error));
}

export async function reporting(work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (error) {
    report(error);
  }
}

function startsAgent({ command, argument }: Command): boolean {
  if (command === "countersign.prompt") return startsAgent(argument.then);
  if (command === "countersign.send") return argument.builder === true;
  return ["build", "resume", "repair", "ask", "request", "walkReview"].some((name) => command === `countersign.${name}`);
}
