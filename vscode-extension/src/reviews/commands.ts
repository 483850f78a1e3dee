// The commands that start a review of changes or of a pull request, choose what its list holds, and finish it.

import * as vscode from "vscode";
import type { Reader } from "../changes/reader";
import type { Screen } from "../changes/screen";
import { pickOrType } from "../choices";
import { offered } from "../commands";
import { here, isSame, reveal, setContext } from "../editor";
import type { ReviewId, ReviewView } from "../protocol";
import { pickOne, say, type Session } from "../session";
import { label } from "../text";
import { registerPosting } from "./posting";

export function registerReviews(session: Session, screen: Screen, reader: Reader): void {
  const find = (id: ReviewId | undefined) => session.reviews.value.find((review) => review.id === id);

  /** Shows its first unread file, or its page if it has no files. */
  async function read({ id, uri }: Pick<ReviewView, "id" | "uri">): Promise<void> {
    const first = session.lists.of(id)?.beyond([]);
    await (first ? reader.show(first) : reveal(uri));
  }

  const sources = [
    ["start", "countersign.review", "The base or range typed above"],
    ["pullRequest", "countersign.pullRequest", "The number or address typed above"],
  ] as const;
  for (const [name, command, typed] of sources) {
    session.command(`review.${name}`, () => session.act({ command, argument: { uri: here().uri } }));
    session.intercept(command, async (argument) => {
      const options = { location: vscode.ProgressLocation.Window, title: "Listing the changes" };
      const start = (text?: string) => vscode.window.withProgress(options, () => session.send({ command, argument: { ...argument, text } }));
      let result = await start(argument.text);
      if ("choices" in result) {
        const text = await pickOrType(result.title, result.choices, typed);
        if (!text) return;
        result = await start(text);
      }
      if (!("review" in result)) return;
      if (result.open) await vscode.commands.executeCommand("countersign.waiting.focus", { preserveFocus: true });
      await read({ id: result.review, uri: result.uri });
    });
  }
  registerPosting(session);

  // The file in view stays in view, unless the list is now of another commit.
  session.intercept("countersign.viewReview", async (argument) => {
    const [commit, shown] = [find(argument.review)?.commit, screen.active];
    await session.send({ command: "countersign.viewReview", argument });
    const [review, list] = [find(argument.review), session.lists.of(argument.review)];
    const file = shown?.file && shown.list === list && review?.commit === commit ? list?.file(shown.file.uri) : undefined;
    if (list && file) await reader.show({ list, file }, true);
    else if (review) await read(review);
  });

  /** A row or a lens names its review. Otherwise it is the one in view, or one that is picked. */
  function onReview(name: string, handler: (review: ReviewView) => unknown): void {
    session.command(`review.${name}`, async (source?: { subject?: { id: ReviewId } }) => {
      const uri = vscode.window.activeTextEditor?.document.uri;
      const inView = find(screen.active?.list.review) ?? session.reviews.value.find((review) => uri && isSame(review.uri, uri));
      const items = session.reviews.value.map((review) => ({ label: label(review.title), review }));
      const review = source?.subject ? find(source.subject.id) : (inView ?? (items.length ? (await pickOne("Which review?", items))?.review : undefined));
      if (review) await handler(review);
    });
  }
  onReview("read", read);
  onReview("page", ({ uri }) => reveal(uri));
  const more = ({ title, actions }: ReviewView) => session.choose(`Review of ${title}`, actions);
  onReview("more", more);
  onReview("decide", (review) => {
    const finish = offered(review, "finish");
    return finish ? session.act(finish) : more(review);
  });
  const lacking = { whole: "This review has no diff.", nextCommit: "There is no later commit.", previousCommit: "There is no earlier commit.", allCommits: "All commits are shown.", walk: "This review has no tour." };
  for (const kind of Object.keys(lacking) as (keyof typeof lacking)[]) {
    onReview(kind, (review) => {
      const [action, ...others] = review.actions.filter((one) => one.kind === kind);
      if (action && others.length) return session.choose(`Review of ${review.title}`, [action, ...others]);
      return action ? session.act(action) : say(lacking[kind]);
    });
  }

  session.own(
    session.reviews.onChange(() => {
      setContext("reviewing", session.reviews.value.length > 0);
      setContext("reviewPages", session.reviews.value.map(({ uri }) => vscode.Uri.parse(uri).path));
    }),
    session.onNotification(({ method }) => method === "countersign/reviews" && screen.close(({ review }) => review !== undefined && !find(review))),
  );
}
