import * as vscode from "vscode";
import { kinds } from "../commands";
import { isAttached, toLines } from "../editor";
import type { Author, CommentView } from "../protocol";
import type { Session } from "../session";
import { diff, markdown } from "../text";

/** The first entry of a thread, which is the one that can be edited. */
export interface Opening extends vscode.Comment {
  subject: CommentView;
}

interface Drawn {
  thread: vscode.CommentThread;
  comment: CommentView;
  /** While it is being edited, news of the comment must not replace the text. */
  editing?: boolean;
}

/** Keeps a thread of the Comments API for each comment on a file. */
export class Threads {
  private readonly controller = vscode.comments.createCommentController("countersign", "Countersign");
  private readonly drawn = new Map<string, Drawn>();
  /** A comment that was just made here, which may not have been announced yet. */
  private wanted?: string;

  constructor(private readonly session: Session) {
    this.controller.options = { prompt: "Reply…", placeHolder: "Tell the agent what you think" };
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: (document) => {
        return isAttached(document) ? { ranges: [new vscode.Range(0, 0, document.lineCount - 1, 0)], enableFileComments: true } : [];
      },
    };
    session.own(this.controller, session.comments.onChange(() => this.update()));
  }

  commentOf(thread: unknown): CommentView | undefined {
    return [...this.drawn.values()].find((drawn) => drawn.thread === thread)?.comment;
  }

  expand(id: string | undefined): void {
    const thread = this.drawn.get(id ?? "")?.thread;
    if (thread) thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    else this.wanted = id;
  }

  /** Opens the comment's editor with `text` in it or, without, closes it. */
  edit(id: string, text?: string): void {
    const drawn = this.drawn.get(id);
    if (!drawn) return;
    drawn.editing = text !== undefined;
    drawn.thread.comments = entries(drawn.comment, text);
  }

  private update(): void {
    const gone = new Map(this.drawn);
    for (const comment of this.session.comments.value) {
      if (!comment.uri) continue;
      let drawn = this.drawn.get(comment.id);
      if (drawn?.comment.uri === comment.uri) gone.delete(comment.id);
      else drawn = undefined;
      this.draw(comment, vscode.Uri.parse(comment.uri), drawn);
    }
    for (const [id, drawn] of gone) {
      drawn.thread.dispose();
      if (this.drawn.get(id) === drawn) this.drawn.delete(id);
    }
  }

  /** Sets only what differs, as typing moves every comment below it. */
  private draw(comment: CommentView, uri: vscode.Uri, old?: Drawn): void {
    const thread = old?.thread ?? this.controller.createCommentThread(uri, threadRange(comment) as vscode.Range, entries(comment));
    this.drawn.set(comment.id, { ...old, thread, comment });
    const differs = (part: (comment: CommentView) => unknown) => {
      return !old || JSON.stringify(part(old.comment)) !== JSON.stringify(part(comment));
    };
    if (old && differs(({ range }) => range)) thread.range = threadRange(comment);
    if (!differs((all) => ({ ...all, range: null }))) return;
    thread.label = [comment.label, MARKS[comment.anchor]].filter(Boolean).join(" · ");
    thread.contextValue = traits(comment);
    if (old && !old.editing) thread.comments = entries(comment);
    const answered = old && differs(({ replies }) => replies.length) && comment.replies.at(-1)?.author === "agent";
    if (answered || comment.id === this.wanted) this.expand(comment.id);
  }
}

/** Nothing for a whole file. A thread cannot lose its range, so an unanchored one goes to the top. */
export function threadRange({ range, quote }: CommentView): vscode.Range | undefined {
  if (range) return toLines(range);
  return quote === null ? undefined : new vscode.Range(0, 0, 0, 0);
}

/** What the menus in package.json match on. */
export function traits(comment: CommentView): string {
  return ["comment", comment.anchor, comment.quote !== null && "ranged", kinds(comment)].filter(Boolean).join(" ");
}

/** A comment's words, with what it suggests, or with the text that it was made on if that is no longer there. */
export function body({ body, kind, anchor, quote, replacement }: CommentView): vscode.MarkdownString {
  const lines = (text: string | null) => (text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : []);
  if (kind === "suggestion" || kind === "deletion") return markdown(body, diff(lines(quote), lines(replacement)), "diff");
  return anchor === "exact" || !quote ? markdown(body) : markdown(`${body}\n\nIt was made on:`, lines(quote).join("\n"), "text");
}

const MARKS = { exact: "", changed: "its text has changed", unanchored: "unanchored: its text is gone" };

function entries(comment: CommentView, editing?: string): vscode.Comment[] {
  const { Editing, Preview } = vscode.CommentMode;
  const entry = (author: Author, unsent: boolean) => ({
    author: { name: author === "agent" ? "Agent" : "You" },
    label: unsent ? "Draft" : undefined,
    mode: Preview,
  });
  const opening: Opening = {
    ...entry(comment.author, comment.state === "draft"),
    ...(editing === undefined ? { body: body(comment) } : { body: editing, mode: Editing }),
    contextValue: traits(comment),
    subject: comment,
  };
  return [opening, ...comment.replies.map((reply) => ({ ...entry(reply.author, !reply.sent), body: markdown(reply.body) }))];
}
