import type * as vscode from "vscode";
import { fileName, groupBy } from "../editor";
import type { CommentView } from "../protocol";
import type { Session } from "../session";
import { count, line } from "../text";
import { click, fileRow, icon, type Row, showTree } from "../tree";
import type { Box, Boxes } from "./boxes";
import { body, traits } from "./threads";

/** The Comments view: what is being typed, the comments by file, and the resolved ones. */
export function showComments(session: Session, boxes: Boxes): void {
  const outOfSight = () => [...boxes.all].filter(({ text, input }) => text.trim() && !input).map(boxRow);
  let listed = "";
  // Typing in a box that is in view changes no row.
  const onBoxes: vscode.Event<void> = (redraw) => boxes.onChange(() => {
    const before = listed;
    listed = JSON.stringify(outOfSight());
    if (listed !== before) redraw();
  });
  const view = showTree(session, "comments", [session.comments.onChange, onBoxes], () => {
    const files = groupBy(session.comments.value, (comment) => comment.uri);
    files.sort(([a], [b]) => (a ?? "").localeCompare(b ?? "", undefined, { numeric: true }));
    const rows: Row[] = files.map(([uri, comments]) => ({
      ...(uri ? fileRow(uri, count(comments.length, "comment")) : { key: "review", label: "Whole review", iconPath: icon("comment-discussion") }),
      children: comments.sort((a, b) => (a.range?.start.line ?? -1) - (b.range?.start.line ?? -1)).map(commentRow),
      expanded: files.length === 1 || session.comments.value.length <= 20,
    }));
    // VS Code can fold a row again that is unfolded during a redraw. This one comes last, so it is in nobody's way.
    const resolved = { key: "resolved", label: "Resolved", iconPath: icon("pass"), children: session.resolved.toReversed().map(commentRow), expanded: true };
    return [...outOfSight(), ...rows, ...(session.resolved.length ? [resolved] : [])];
  });
  session.comments.onChange(() => {
    const unsent = session.comments.value.filter((comment) => comment.unsent).length;
    view.description = unsent ? `${unsent} unsent` : undefined;
  });
}

function boxRow(box: Box): Row<never> {
  const description = line(`not submitted · ${fileName(box.place.uri)}`);
  return { key: box.key, label: line(box.text), description, iconPath: icon("edit"), command: click("box.show", box.key) };
}

function standing({ state, unseen, unsent, unposted, author, name, uri, progress, delivery }: CommentView): string {
  if (unseen) return "answered and resolved";
  if (state === "resolved") return uri ? line(fileName(uri)) : "whole review";
  if (name !== null) return line(`by ${name}${unposted ? ", with a draft" : ""}`);
  return unsent ? "draft" : author === "agent" ? "from the agent" : line(progress ? `sent · ${progress} ${delivery?.message ?? ""}` : "sent");
}

function commentRow(comment: CommentView): Row<CommentView> {
  const { range, anchor, kind, replies } = comment;
  const remarks = [
    range && `Ln ${range.start.line + 1}`,
    anchor !== "exact" && (comment.listed ? "its file is gone" : anchor),
    replies.length > 0 && `${replies.length} ${replies.length === 1 ? "reply" : "replies"}`,
    standing(comment),
  ];
  const symbol = { comment: comment.unsent ? "comment-draft" : "comment", question: "question", suggestion: "diff", deletion: "diff-removed" };
  const isOver = comment.state === "resolved" && !comment.unseen;
  return {
    key: comment.id,
    subject: comment,
    label: line(comment.body || (comment.replacement ?? comment.quote ?? "")),
    description: remarks.filter(Boolean).join(" · "),
    tooltip: body(comment),
    iconPath: isOver ? icon("check", "disabledForeground") : comment.unseen ? icon("comment-unresolved", "list.highlightForeground") : icon(anchor === "unanchored" ? "debug-disconnect" : symbol[kind], anchor === "exact" ? undefined : "list.warningForeground"),
    contextValue: traits(comment),
    command: click("comment.show", comment),
  };
}
