// The commands that open, submit and drop the boxes in which comments are typed.

import * as vscode from "vscode";
import { pageOf } from "../changes/pages";
import { exists, fromRange, isAttached, reveal } from "../editor";
import { askInEditor } from "../prompts";
import type { AddComment, CommentKind, Range } from "../protocol";
import { report, say, type Session } from "../session";
import { type Box, type Boxes, type Entry, title } from "./boxes";
import { Forms, withoutFiller } from "./forms";
import { commentOn, type Place } from "./place";
import type { Threads } from "./threads";

export function registerWriting(session: Session, boxes: Boxes, threads: Threads): void {
  registerForms(session, boxes, threads);

  session.command("comment.openBox", (argument: AddComment & { uri: string }, place: Place = argument) => {
    boxes.open({ writing: { command: "countersign.comment", argument }, place, text: "" });
  });
  const submit = (kind?: CommentKind) => async ({ thread, body }: Entry) => {
    const box = boxes.in(thread);
    backToFile();
    if (box) threads.expand(await boxes.submit(box, typeof body === "string" ? body : body.value, kind));
  };
  session.command("box.add", submit());
  session.command("box.ask", submit("question"));
  session.command("box.save", submit());
  session.command("box.cancel", ({ thread }: Entry) => {
    const box = boxes.in(thread);
    backToFile();
    if (box) boxes.close(box);
  });
  // VS Code would ask before it folds an editor, even an empty one.
  session.command("box.escape", async () => {
    const empty = [...boxes.all].filter(({ host, text }) => host?.edit && !text);
    for (const box of empty) boxes.close(box);
    if (empty.length) backToFile();
    else await vscode.commands.executeCommand("workbench.action.hideComment");
  });
  session.command("box.show", async ({ subject: key }: { subject: string }) => {
    const box = [...boxes.all].find((one) => one.key === key);
    if (!box) return;
    if (box.host) box.host.thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    if (await exists(box.place.uri)) return reveal(box.place.uri, box.place.range);
    await askInEditor(session, { title: title(box), text: box.text, then: box.writing });
    boxes.close(box);
  });

  const onSelection = (name: string, words: string, make: (selection: Range) => AddComment) => {
    session.command(`comment.${name}`, () => {
      const editor = vscode.window.activeTextEditor;
      if (!editor) return say("Comments go on a file.");
      const { document, selection } = editor;
      const page = pageOf(document.uri);
      const range = selection.isEmpty ? document.lineAt(selection.start).range : selection;
      const argument = { uri: document.uri.toString(), ...make(fromRange(range)) };
      if (page && page.kind !== "group" && !argument.kind) {
        // Only the old side has lines of the file.
        const own = page.kind === "old" ? commentOn(session, argument) : { uri: page.of };
        return vscode.commands.executeCommand("countersign.comment.openBox", own, argument);
      }
      if (!isAttached(document)) return say("Comments go on a file itself, not on this view of it.");
      return session.prompt(words, { command: "countersign.comment", argument });
    });
  };
  onSelection("add", "Add the comment", (range) => ({ range }));
  onSelection("addOnFile", "Add the comment", () => ({}));
  onSelection("suggest", "Suggest this replacement", (range) => ({ range, kind: "suggestion" }));
  session.command("comment.addOnReview", async () => {
    const hasSeveral = (vscode.workspace.workspaceFolders?.length ?? 0) > 1;
    const folder = hasSeveral ? await vscode.window.showWorkspaceFolderPick({ placeHolder: "The folder whose review this is about" }) : undefined;
    if (hasSeveral && !folder) return;
    await session.prompt("Comment on the whole review", { command: "countersign.comment", argument: { folder: folder?.uri.toString() } });
  });
}

/** VS Code leaves the focus nowhere when it takes a box's editor away. */
function backToFile(): void {
  void vscode.commands.executeCommand("workbench.action.focusActiveEditorGroup");
}

/** Makes a box of each form that VS Code opens by itself. */
function registerForms(session: Session, boxes: Boxes, threads: Threads): void {
  /** New threads whose box has ended. */
  const ended = new WeakSet<vscode.CommentThread>();
  function boxOf(thread: vscode.CommentThread): Box | undefined {
    const known = boxes.in(thread);
    if (known || thread.comments.length > 0 || ended.has(thread)) return known ?? threads.replyBox(thread);
    const place = { uri: thread.uri.toString(), range: thread.range && fromRange(thread.range) };
    const release = () => ended.add(thread) && thread.dispose();
    return boxes.open({ writing: { command: "countersign.comment", argument: commentOn(session, place) }, place, text: "" }, { thread, release });
  }

  const forms = new Forms((thread, input) => {
    const box = input.getText() && !ended.has(thread) ? boxOf(thread) : boxes.in(thread);
    if (!box || box.host?.edit) return;
    box.input = input;
    boxes.setText(box, input.getText());
    if (!box.text && thread.comments.length > 0) boxes.close(box);
  });

  threads.mayBeTypedIn = () => forms.isAwaiting;

  /** VS Code empties a form when its command succeeds, and leaves it alone when that is cancelled. */
  function onSubmit(name: string, kind?: CommentKind): vscode.Disposable {
    return vscode.commands.registerCommand(`countersign.comment.${name}`, async (reply: vscode.CommentReply) => {
      const box = !forms.isEarly(reply) && withoutFiller(reply.text).trim() && boxOf(reply.thread);
      if (!box || box.submitting) throw new vscode.CancellationError();
      try {
        threads.expand(await boxes.submit(box, reply.text, kind));
      } catch (error) {
        report(error);
        throw new vscode.CancellationError();
      }
    });
  }
  session.own(forms, onSubmit("create"), onSubmit("createQuestion", "question"), onSubmit("reply"));
}
