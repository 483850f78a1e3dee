import * as vscode from "vscode";
import { fromRange, here, isAttached, reveal } from "../editor";
import type { AddComment, CommentKind, CommentView, Range } from "../protocol";
import { report, say, type Session } from "../session";
import { line, notice } from "../text";
import { type Opening, Threads } from "./threads";
import { showComments } from "./view";

export function registerComments(session: Session): void {
  const threads = new Threads(session);
  showComments(session);
  registerWriting(session, threads);

  /** These are called from a thread's title, from its first entry, or from a row of the view. */
  function onComment(name: string, handler: (comment: CommentView) => unknown): void {
    session.command(`comment.${name}`, (source: { subject?: CommentView }) => {
      const comment = source.subject ?? threads.commentOf(source);
      return comment && handler(comment);
    });
  }

  onComment("show", async (comment) => {
    if (!comment.uri) return session.prompt(`Reply to “${line(comment.body, 60)}”`, { command: "countersign.reply", argument: { id: comment.id } });
    await reveal(comment.uri, comment.range);
    threads.expand(comment.id);
  });
  onComment("edit", ({ id, body }) => threads.edit(id, body));
  onComment("cancelEdit", ({ id }) => threads.edit(id));
  onComment("resolve", ({ id, generation }) => session.act({ command: "countersign.resolve", argument: { id, generation } }));
  onComment("apply", ({ id, generation }) => session.act({ command: "countersign.applyComment", argument: { id, generation } }));
  onComment("delete", async ({ id, generation, body }) => {
    const sure = await vscode.window.showWarningMessage("Delete this comment and its replies?", { modal: true, detail: notice(line(body)) }, "Delete");
    if (sure) await session.act({ command: "countersign.deleteComment", argument: { id, generation } });
  });
  onComment("place", ({ id }) => {
    const { uri, range } = here();
    if (!uri || !range) throw new Error("nothing is selected\nhint: select the text that the comment belongs on");
    return session.act({ command: "countersign.placeComment", argument: { id, uri, range } });
  });

  session.command("comment.send", () => session.act({ command: "countersign.send", argument: {} }));
  session.command("comment.sendToBuilder", () => {
    return session.act({ command: "countersign.send", argument: { uri: here().uri, builder: true } });
  });
  session.intercept("countersign.send", async (argument) => {
    if (argument.builder) return session.send({ command: "countersign.send", argument });
    const sent = await session.server.execute({ command: "countersign.send", argument });
    if (!("feedback" in sent)) return say(sent.message);
    await vscode.env.clipboard.writeText(sent.feedback);
    const shown = vscode.window.showInformationMessage("Your comments are sent, and on the clipboard for any agent.", "Show");
    void shown.then((show) => (show ? reveal(sent.uri) : undefined));
  });
}

function registerWriting(session: Session, threads: Threads): void {
  /** VS Code empties a thread's box when its command succeeds, so a refusal must reach it. */
  function onSubmit(name: string, handler: (reply: vscode.CommentReply) => Promise<unknown>): void {
    const submit = (reply: vscode.CommentReply) =>
      handler(reply).catch((error) => {
        report(error);
        throw new vscode.CancellationError();
      });
    session.own(vscode.commands.registerCommand(`countersign.comment.${name}`, submit));
  }

  const create = (kind: CommentKind) => async ({ thread, text }: vscode.CommentReply) => {
    const argument = { uri: thread.uri.toString(), range: thread.range && fromRange(thread.range), kind, text };
    const { id } = await session.send({ command: "countersign.comment", argument });
    thread.dispose();
    threads.expand(id);
  };
  onSubmit("create", create("comment"));
  onSubmit("createQuestion", create("question"));
  onSubmit("reply", async ({ thread, text }) => {
    const id = threads.commentOf(thread)?.id;
    if (id) await session.send({ command: "countersign.reply", argument: { id, text } });
  });

  session.command("comment.save", async ({ subject: { id, generation }, body }: Opening) => {
    const text = typeof body === "string" ? body : body.value;
    try {
      await session.send({ command: "countersign.editComment", argument: { id, generation, text } });
      threads.edit(id);
    } catch (error) {
      threads.edit(id, text);
      throw error;
    }
  });

  const onSelection = (name: string, title: string, make: (selection: Range) => AddComment) => {
    session.command(`comment.${name}`, () => {
      const editor = vscode.window.activeTextEditor;
      if (!editor || !isAttached(editor.document)) return say("Comments go on a file itself, not on this view of it.");
      const { document, selection } = editor;
      const range = selection.isEmpty ? document.lineAt(selection.start).range : selection;
      const argument = { uri: document.uri.toString(), ...make(fromRange(range)) };
      const options = argument.kind === "suggestion" ? { kind: argument.kind, text: document.getText(range) } : undefined;
      return session.prompt(title, { command: "countersign.comment", argument }, options);
    });
  };
  onSelection("add", "Add the comment", (range) => ({ range }));
  onSelection("addOnFile", "Add the comment", () => ({}));
  onSelection("suggest", "Suggest this replacement", (range) => ({ range, kind: "suggestion" }));
  session.command("comment.addOnReview", () => session.prompt("Comment on the whole review", { command: "countersign.comment", argument: {} }));
}
