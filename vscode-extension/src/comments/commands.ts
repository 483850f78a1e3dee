// The commands on comments that exist, and the notice of an agent's answer.

import * as vscode from "vscode";
import { hasLines } from "../changes/list";
import { goOn } from "../choices";
import { offered } from "../commands";
import { here, isSame, isVisible, reveal } from "../editor";
import type { ActionKind, CommentView } from "../protocol";
import { announce, say, type Session } from "../session";
import { line, notice } from "../text";
import { Boxes } from "./boxes";
import { placeOf, takesComments } from "./place";
import { isAnswered, Threads } from "./threads";
import { showComments } from "./view";
import { registerWriting } from "./writing";

export function registerComments(session: Session): void {
  const controller = vscode.comments.createCommentController("countersign", "Countersign");
  controller.options = { prompt: "Reply…", placeHolder: "Tell the agent what you think" };
  controller.commentingRangeProvider = {
    provideCommentingRanges: (document) => {
      return takesComments(document) ? { ranges: [new vscode.Range(0, 0, document.lineCount - 1, 0)], enableFileComments: true } : [];
    },
  };
  session.own(controller);
  const boxes = new Boxes(session, controller);
  const threads = new Threads(session, controller, boxes);
  showComments(session, boxes);
  registerWriting(session, boxes, threads);

  async function show({ id }: CommentView): Promise<void> {
    const comment = [...session.comments.value, ...session.resolved].find((one) => one.id === id);
    if (!comment) return say(`Comment ${id} is gone.`);
    const { uri, range } = placeOf(comment);
    // A file that is under review opens as its diff, and so does the old side of an unread one.
    const changes = session.lists.all.filter(({ review }) => review ?? comment.old).map((list) => ({ list, file: list.file(comment.uri ?? uri) }));
    const subject = comment.listed && !comment.old ? undefined : changes.findLast(({ file }) => file && hasLines(file));
    await (subject ? vscode.commands.executeCommand("countersign.change.show", { subject }) : reveal(uri, range));
    const editor = vscode.window.activeTextEditor;
    if (subject && range && editor && isSame(uri, editor.document.uri)) {
      editor.selection = new vscode.Selection(range.start.line, 0, range.start.line, 0);
      editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    }
    threads.expand(id);
  }
  session.command("comment.show", ({ subject }: { subject: CommentView }) => show(subject));
  announceAnswers(session, show);

  /** These are called from a thread's title, from its first entry, or from a row of the view. */
  function onComment(name: string, handler: (comment: CommentView) => unknown): void {
    session.button(`comment.${name}`, (source?: { subject?: CommentView }) => {
      const comment = source?.subject ?? threads.commentOf(source);
      return comment && handler(comment);
    });
  }

  const act = (comment: CommentView, kind: ActionKind) => {
    const action = offered(comment, kind);
    return action && session.act(action);
  };
  onComment("edit", (comment) => (comment.name === null ? threads.edit(comment) : act(comment, "edit")));
  for (const kind of ["editSuggestion", "apply", "resolve", "dismiss", "reopen", "passOn"] as const) onComment(kind, (comment) => act(comment, kind));
  onComment("delete", async (comment) => {
    const { id, name, body } = comment;
    const question = name === null ? "Delete this comment and its replies?" : `${offered(comment, "delete")?.title}?`;
    if (!(await vscode.window.showWarningMessage(notice(question), { modal: true, detail: notice(line(body)) }, "Delete"))) return;
    await act(comment, "delete");
    for (const box of boxes.all) if ("id" in box.writing.argument && box.writing.argument.id === id) boxes.close(box);
  });
  onComment("place", ({ id }) => {
    const { uri, range } = here();
    if (!uri || !range) throw new Error("nothing is selected\nhint: select the text that the comment belongs on");
    return session.act({ command: "countersign.placeComment", argument: { id, uri, range } });
  });

  session.command("comment.send", () => session.act({ command: "countersign.send", argument: {} }));
  session.command("comment.sendTo", () => session.act({ command: "countersign.send", argument: { uri: here().uri, choose: true } }));
  session.command("comment.sendToBuilder", () => {
    return session.act({ command: "countersign.send", argument: { uri: here().uri, builder: true } });
  });
  session.intercept("countersign.send", async (argument) => {
    if (argument.builder) return session.send({ command: "countersign.send", argument });
    const sent = await session.server.execute({ command: "countersign.send", argument });
    if ("choices" in sent) return goOn(session, sent);
    if (!("message" in sent)) return;
    if (!("feedback" in sent) || !sent.unheard) return say(sent.message);
    await vscode.env.clipboard.writeText(sent.feedback);
    const shown = vscode.window.showInformationMessage(notice(`${sent.message.replace(/\.?$/, ".")} The comments are on the clipboard too, for any agent.`), "Show");
    void shown.then((show) => (show ? reveal(sent.uri) : undefined));
  });
}

/** An answer whose thread is not in view gets a notice. */
function announceAnswers(session: Session, show: (comment: CommentView) => Promise<void>): void {
  let known = new Map<string, CommentView>();
  session.comments.onChange(() => {
    const answered = session.comments.value.filter((now) => isAnswered(known.get(now.id) ?? now, now) && !isVisible(placeOf(now).uri));
    known = new Map(session.comments.value.map((comment) => [comment.id, comment]));
    for (const comment of answered) {
      announce(`The agent answered “${line(comment.body, 40)}”: ${line(comment.replies.at(-1)?.body ?? "", 200)}`, () => show(comment));
    }
  });
}
