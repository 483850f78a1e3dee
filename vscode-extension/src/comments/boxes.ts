// The boxes in which comments, replies and edits are typed. Each has its place fixed when it opens,
// and its text is kept until the server has taken it or the developer has dropped it.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { pageOf } from "../changes/pages";
import { afterChanges, isSame, isSameText, isVisible, openDocument } from "../editor";
import { Kept } from "../kept";
import { putThread } from "../moves";
import type { Command, CommentKind } from "../protocol";
import type { Session } from "../session";
import { line } from "../text";
import { withoutFiller } from "./forms";
import { createThread, type Place, placeOf, threadRange } from "./place";

/** The command that a box's text is for. */
export type Writing = Extract<Command, { command: "countersign.comment" | "countersign.reply" | "countersign.editComment" }>;

interface Typed {
  writing: Writing;
  place: Place;
  text: string;
}

export interface Box extends Typed {
  key: string;
  host?: Host;
  /** The document behind its editor. There is none while its file is out of sight. */
  input?: vscode.TextDocument;
  pinning?: Promise<void>;
  submitting?: boolean;
}

/** The thread that a box is drawn in. */
export interface Host {
  thread: vscode.CommentThread;
  /** Opens an editor with this text. A form of VS Code's has none of this: it keeps its own. */
  edit?: (text: string) => void;
  /** Takes the box out. If it `moves` to another thread, VS Code must forget its text here. */
  release(moves: boolean): void;
}

export class Boxes {
  readonly all = new Set<Box>();
  private readonly kept: Kept<Typed>;
  private readonly known = new WeakSet<vscode.TextDocument>();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onChange = this.changed.event;

  constructor(
    private readonly session: Session,
    private readonly controller: vscode.CommentController,
  ) {
    this.kept = new Kept(session.context, "boxes");
    for (const [key, typed] of this.kept.entries) this.all.add({ ...typed, key });
    session.own(
      vscode.workspace.onDidOpenTextDocument((input) => this.read(input)),
      vscode.workspace.onDidChangeTextDocument(({ document }) => this.read(document)),
      vscode.window.onDidChangeVisibleTextEditors(() => this.sweep()),
      afterChanges((file) => this.all.forEach((box) => isSame(box.place.uri, file) && void this.follow(box, true))),
      // The developer has left the boxes for the file.
      vscode.window.onDidChangeTextEditorSelection(({ kind, textEditor: { document } }) => {
        this.sweep();
        if (kind !== vscode.TextEditorSelectionChangeKind.Mouse) return;
        for (const { host, place } of this.all) if (host && isSame(place.uri, document.uri) && isSame(place.uri, host.thread.uri)) putThread(host.thread, threadRange(place));
      }),
      session.comments.onChange(() => this.all.forEach((box) => void this.follow(box))),
    );
  }

  /** Opens a box in `host`, or in a thread of its own. */
  open(typed: Typed, host?: Host): Box {
    const box: Box = { ...typed, key: randomUUID(), host };
    this.all.add(box);
    if (host) host.edit?.(box.text);
    else this.draw(box);
    box.pinning = this.follow(box);
    return box;
  }

  in(thread: vscode.CommentThread | undefined): Box | undefined {
    return [...this.all].find(({ host }) => host && host.thread === thread);
  }

  setText(box: Box, text: string): void {
    box.text = withoutFiller(text);
    this.keep(box);
  }

  /** A second click finds the first at work. After a refusal the box is still open, with its text. */
  async submit(box: Box, text: string, kind?: CommentKind): Promise<string | undefined> {
    if (box.submitting) return undefined;
    this.setText(box, text);
    box.submitting = true;
    try {
      await box.pinning;
      const { command, argument } = box.writing;
      const result = await this.session.send({ command, argument: { ...argument, ...(kind && { kind }), text: box.text } });
      this.close(box);
      return "id" in result ? result.id : undefined;
    } catch (error) {
      // The developer is now told of the other change, and may save over it.
      if (box.writing.command === "countersign.editComment") box.writing.argument.generation = undefined;
      box.host?.edit?.(box.text);
      throw error;
    } finally {
      box.submitting = false;
    }
  }

  close(box: Box): void {
    this.all.delete(box);
    this.kept.set(box.key);
    box.host?.release(false);
    this.changed.fire();
  }

  private keep({ key, writing, place, text }: Box): void {
    this.kept.set(key, text.trim() ? { writing, place, text } : undefined);
    this.changed.fire();
  }

  /** The document of an editor that we opened does not name its thread, so it is known by its text. */
  private read(input: vscode.TextDocument): void {
    if (input.uri.scheme !== "comment" || input.uri.authority) return;
    const boxes = [...this.all].filter(({ host }) => host?.edit);
    const isFree = (box: Box) => !this.known.has(input) && (!box.input || box.text !== "") && isSameText(box.text, input.getText());
    const box = boxes.find((one) => one.input === input) ?? boxes.findLast(isFree);
    if (!box) return;
    box.input = input;
    this.known.add(input);
    this.setText(box, input.getText());
  }

  /** Finds the boxes whose editor VS Code has taken away. It cannot be relied on to bring their text back. */
  private sweep(): void {
    for (const box of this.all) {
      const { host } = box;
      if (!host || !box.input || box.submitting) continue;
      // VS Code deletes a new thread when it is folded, after asking if it has text.
      const isDropped = host.thread.comments.length === 0 && host.thread.collapsibleState === vscode.CommentThreadCollapsibleState.Collapsed;
      if (!isDropped && isVisible(host.thread.uri.toString())) continue;
      if (isDropped || !box.text.trim()) {
        this.close(box);
        continue;
      }
      Object.assign(box, { host: undefined, input: undefined });
      host.release(true);
      void this.follow(box);
    }
  }

  /** Puts a box where its text, or its comment, is now. */
  private async follow(box: Box, isChanged = false): Promise<void> {
    const place = await this.find(box);
    if (!this.all.has(box)) return;
    box.place = place ?? box.place;
    this.keep(box);
    const thread = box.host?.thread;
    // VS Code takes the focus from a box that is moved, and the next keys would be lost. So one
    // that is in view stays wherever a reload has left it, and its title says what it is on.
    if (thread && box.input) {
      if (box.writing.command === "countersign.comment" && (isChanged || !thread.label)) thread.label = title(box) + (isChanged ? whereabouts(box.place) : "");
      return;
    }
    if (thread && isSame(box.place.uri, thread.uri)) return putThread(thread, threadRange(box.place));
    box.host?.release(true);
    this.draw(box);
  }

  private async find({ writing, place }: Box): Promise<Place | undefined> {
    if (writing.command !== "countersign.comment") {
      const comment = [...this.session.comments.value, ...this.session.resolved].find(({ id }) => id === writing.argument.id);
      return comment && placeOf(comment);
    }
    // Its place counts in another text than the file's.
    if (writing.argument.old || pageOf(vscode.Uri.parse(place.uri))) return undefined;
    const { uri = "", range, base, since } = writing.argument;
    // Without a server the box stays where it is, and submitting it says why.
    const pinned = await this.session.server.execute({ command: "countersign.pin", argument: { uri, range, base, since } }).catch(() => undefined);
    if (pinned) writing.argument = { ...writing.argument, base: base ?? pinned.base, since: since ?? pinned.since };
    return pinned && { uri: pinned.location.uri, range: range && pinned.location.range };
  }

  private draw(box: Box): void {
    const contextValue = box.writing.command === "countersign.comment" ? "box new" : "box";
    // A thread that began empty would get one of VS Code's forms as well.
    const first = entry(box.text, contextValue);
    const thread = (first.thread = createThread(this.controller, box.place, [first]));
    Object.assign(thread, { label: title(box), canReply: false, contextValue: "box", collapsibleState: vscode.CommentThreadCollapsibleState.Expanded });
    const edit = (body: string) => void (thread.comments = [entry(body, contextValue, thread)]);
    box.host = { thread, edit, release: () => thread.dispose() };
  }
}

/** A comment that is drawn as an editor. Its buttons are called with it. */
export interface Entry extends vscode.Comment {
  thread?: vscode.CommentThread;
}

export function entry(body: string, contextValue: string, thread?: vscode.CommentThread): Entry {
  return { thread, body, contextValue, author: { name: "You" }, mode: vscode.CommentMode.Editing };
}

export function title({ writing: { command, argument } }: Box): string {
  if (command === "countersign.comment") return "New comment";
  return command === "countersign.reply" ? `Reply to ${argument.id}` : `Edit ${argument.id}`;
}

function whereabouts({ uri, range }: Place): string {
  if (!range) return "";
  const text = openDocument(uri)?.getText(threadRange({ uri, range }));
  return text ? ` on line ${range.start.line + 1}: ${line(text, 60)}` : "";
}
