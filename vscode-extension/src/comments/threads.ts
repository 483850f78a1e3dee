// Keeps a thread of the Comments API for each comment.

import * as vscode from "vscode";
import { kinds } from "../commands";
import { afterChanges, isSame } from "../editor";
import { moveThread, putThread } from "../moves";
import type { Author, CommentView } from "../protocol";
import type { PlacedComment, Session } from "../session";
import { diff, line, markdown, prose } from "../text";
import { type Box, type Boxes, entry } from "./boxes";
import { createThread, placeOf, threadRange } from "./place";

interface Drawn {
  thread: vscode.CommentThread;
  comment: CommentView;
}

export class Threads {
  private readonly drawn = new Map<string, Drawn>();
  /** A comment to unfold once it is drawn. */
  private wanted?: string;
  /** While this holds, any thread may be the one that is being typed in. */
  mayBeTypedIn = () => false;

  constructor(
    private readonly session: Session,
    private readonly controller: vscode.CommentController,
    private readonly boxes: Boxes,
  ) {
    session.own(
      session.comments.onChange(() => this.update()),
      afterChanges((file) => {
        for (const { thread } of this.drawn.values()) if (isSame(thread.uri.toString(), file) && !boxes.in(thread)) putThread(thread);
      }),
    );
  }

  commentOf(thread: unknown): CommentView | undefined {
    return [...this.drawn.values()].find((drawn) => drawn.thread === thread)?.comment;
  }

  expand(id: string | undefined): void {
    const thread = this.drawn.get(id ?? "")?.thread;
    if (!thread) return void (this.wanted = id);
    if (id === this.wanted) this.wanted = undefined;
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
  }

  /** Turns a draft's words into a box. */
  edit(comment: CommentView): void {
    const { id, generation, body: text } = comment;
    const thread = this.drawn.get(id)?.thread;
    if (!thread) return;
    const writing = { command: "countersign.editComment", argument: { id, generation } } as const;
    const typed = { writing, place: placeOf(comment), text };
    if (this.boxes.in(thread)) return void this.boxes.open(typed);
    const edit = (words: string) => {
      thread.canReply = false;
      thread.comments = [entry(words, "box", thread), ...thread.comments.slice(1)];
    };
    this.boxes.open(typed, { thread, edit, release: () => this.renew(id) });
  }

  /** The box for what is typed in a thread's own form. */
  replyBox(thread: vscode.CommentThread): Box | undefined {
    const comment = this.commentOf(thread);
    if (!comment) return undefined;
    const writing = { command: "countersign.reply", argument: { id: comment.id } } as const;
    // The thread was left alone meanwhile. It catches up once the server has told of the reply.
    const catchUp = () => {
      this.update();
      const now = this.commentOf(thread);
      if (now && !this.boxes.in(thread)) putThread(thread, threadRange(placeOf(now)));
    };
    const release = (moves: boolean) => (moves ? this.renew(comment.id) : void setTimeout(catchUp, 2000));
    return this.boxes.open({ writing, place: placeOf(comment), text: "" }, { thread, release });
  }

  /** Draws a comment in a new thread, in which VS Code remembers no typing. */
  private renew(id: string): void {
    this.drawn.get(id)?.thread.dispose();
    this.drawn.delete(id);
    this.wanted = id;
    this.update();
  }

  /** A thread that is being typed in stays, whatever becomes of its comment or its file. */
  private update(): void {
    const comments = new Map([...this.session.comments.value, ...this.session.resolved].map((comment) => [comment.id, comment]));
    const isHeld = this.mayBeTypedIn();
    for (const [id, { thread }] of this.drawn) {
      const comment = comments.get(id);
      if (isHeld || this.boxes.in(thread) || (comment && isSame(placeOf(comment).uri, thread.uri))) continue;
      thread.dispose();
      this.drawn.delete(id);
    }
    for (const comment of comments.values()) this.draw(comment, this.drawn.get(comment.id));
  }

  /** Sets only what differs, as typing moves every comment below it. */
  private draw(comment: PlacedComment, old?: Drawn): void {
    const place = placeOf(comment);
    const thread = old?.thread ?? createThread(this.controller, place, [...entries(comment), ...progress(comment)]);
    this.drawn.set(comment.id, { thread, comment });
    const differs = (part: (comment: CommentView) => unknown) => {
      return !old || JSON.stringify(part(old.comment)) !== JSON.stringify(part(comment));
    };
    if (old && differs(placeOf) && isSame(place.uri, thread.uri) && !this.boxes.in(thread)) moveThread(thread, threadRange(place));
    if (!differs((all) => ({ ...all, range: null }))) return;
    thread.label = [comment.label, remark(comment)].filter(Boolean).join(" · ");
    thread.contextValue = traits(comment);
    if (old && !this.boxes.in(thread)?.host?.edit) thread.comments = [...entries(comment), ...progress(comment)];
    if (comment.unseen || (!old && comment.oldPlace) || comment.id === this.wanted || (old && (isAnswered(old.comment, comment) || (hasEnded(comment) && !hasEnded(old.comment))))) this.expand(comment.id);
  }
}

/** Whether an agent has replied between two states of a comment. */
export function isAnswered(before: CommentView, now: CommentView): boolean {
  return now.replies.slice(before.replies.length).some(({ author }) => author === "agent");
}

function hasEnded({ delivery }: CommentView): boolean {
  return delivery?.state === "turn_ended";
}

/** What the menus in package.json match on. */
export function traits(comment: CommentView): string {
  const isOpen = comment.state !== "resolved";
  return ["comment", isOpen && comment.anchor, isOpen && comment.quote !== null && "ranged", kinds(comment), ""].filter((word) => word !== false).join(" ");
}

/** A comment's words, with what it suggests, or with the text that it was made on if that is not beside it. */
export function body({ body, kind, anchor, quote, replacement, listed, uri, old, oldPlace }: PlacedComment): vscode.MarkdownString {
  const isBeside = old ? oldPlace && oldPlace.uri !== uri : anchor === "exact" && !listed;
  const lines = (text: string | null) => (text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : []);
  if (kind === "suggestion" || kind === "deletion") return prose(body, diff(lines(quote), lines(replacement)), "diff");
  return isBeside || !quote ? prose(body) : prose(`${body}\n\nIt was made on:`, lines(quote).join("\n"), "text");
}

function remark({ anchor, listed }: CommentView): string {
  if (anchor === "unanchored") return `unanchored: its ${listed ? "file" : "text"} is gone`;
  return anchor === "changed" ? "its text has changed" : "";
}

/** Who has the comment, and then the message or the change that answers it. */
function progress({ progress, delivery }: CommentView): vscode.Comment[] {
  const body = markdown(progress ?? "").appendMarkdown(`\n\n${prose(delivery?.message ?? "", delivery?.change?.trimEnd(), "diff").value}`);
  return progress ? [{ author: { name: "Countersign" }, body, mode: vscode.CommentMode.Preview }] : [];
}

function entries(comment: CommentView): vscode.Comment[] {
  const by = (author: Author, name: string | null | undefined, isDraft: boolean) => ({
    author: { name: author === "colleague" ? line(name ?? "A colleague") : author === "agent" ? "Agent" : "You" },
    label: isDraft ? "Draft" : undefined,
    mode: vscode.CommentMode.Preview,
  });
  const isOnForge = comment.name !== null;
  const replies = comment.replies.map(({ author, note, sent, body }) => ({ ...by(author, note?.name, !note && (!sent || (isOnForge && author === "agent"))), body: prose(body) }));
  const all: vscode.Comment[] = [{ ...by(comment.author, comment.name, comment.state === "draft"), body: body(comment) }, ...replies];
  // On a forge's thread, only the newest draft can be edited or deleted.
  Object.assign((isOnForge ? all.findLast(({ label }) => label) : undefined) ?? all[0] ?? {}, { contextValue: traits(comment), subject: comment });
  return all;
}
