// A review of a branch in a language client: with our notifications, and with none.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { editor, range } from "./support/lsp.mjs";
import { named, sh } from "./support/reviews.mjs";
import { world } from "./support/world.mjs";

const NUMBERS = Array.from({ length: 40 }, (_, at) => `line ${at + 1}\n`).join("");
const RICH = { capabilities: { experimental: { countersign: true } } };

function branch(t) {
  const w = named(world(t, { a: NUMBERS, b: NUMBERS }));
  sh(w, `git init -q -b main; git add .; git commit -qm First; git switch -qc topic
    sed -i 's/line 10$/ten/; s/line 30$/thirty/' a; git commit -qam 'Spell two numbers'; git branch backup
    sed -i 's/^ten$/TEN/' a; sed -i 's/line 5$/five/' b; git commit -qam 'Spell five'`);
  return w;
}

/** The one open review, with its files by name as the updates add up. */
function shown(e) {
  const [review] = e.received("countersign/reviews").at(-1).reviews;
  const files = new Map();
  for (const update of e.received("countersign/reviewFiles").filter((one) => one.review === review?.id)) {
    for (const uri of update.gone) files.delete(uri);
    for (const file of update.files) files.set(file.uri, file);
  }
  return review && { ...review, ...Object.fromEntries([...files.values()].map((file) => [file.name, file])) };
}

function act(e, { actions }, kind) {
  const { command, argument } = actions.find((action) => action.kind === kind);
  return e.command(command, argument);
}

const sides = (e, { sides }) => e.command(sides.command, sides.argument);

test("a review starts from the likely base, is live, outlives a restart, and says what changed before it is approved", async (t) => {
  const w = branch(t);
  let e = await editor(w, RICH);
  const { choices, then } = await e.command("countersign.review", {});
  assert.deepEqual(choices.map(({ text }) => text), ["main", "HEAD", "staged:", "commit:HEAD", "backup"]);
  assert.equal((await e.command(then.command, { ...then.argument, text: choices[0].text })).open, true);
  const first = shown(e).a.hunks[0];
  await act(e, first, "keep");
  await assert.rejects(act(e, first, "keep"), /has changed since it was shown/);
  assert.deepEqual(shown(e).a.hunks.map(({ line }) => line), [29]);
  await act(e, shown(e), "whole");
  assert.deepEqual(shown(e).a.hunks.map(({ line, read }) => [line, read]), [[9, true], [29, false]]);
  await act(e, shown(e).a, "keep");
  await e.quit();

  e = await editor(w, RICH);
  await e.until(() => shown(e).a.read && shown(e).left === 1);
  sh(w, "sed -i 's/^TEN$/10/' a");
  await e.until(() => !shown(e).a.read);
  assert.deepEqual([shown(e).a.hunks.map(({ other }) => other), (await sides(e, shown(e).a)).before.split("\n")[9]], [[["TEN"]], "TEN"]);
  w.write("far/new", "new\n");
  await e.until(() => shown(e)["far/new"]);
  const before = shown(e);
  assert.equal(before.actions[0].title, "Approve review v1 (3 files unread)");
  await assert.rejects(act(e, before, "approve"), /changed after it was shown: a, far\/new/);
  await assert.rejects(act(e, before, "approve"), /not approved/);
  assert.equal((await act(e, shown(e), "approve")).message, "Review v1: approved, with 3 files unread");
  assert.equal(shown(e), undefined);
  const past = await e.command("countersign.review", { text: "review:v1" });
  assert.match(fs.readFileSync(new URL(past.uri), "utf8"), /\*\*approved\*\*[^]*\+five/);
});

test("commit by commit, a side that is not on disk is a copy whose comments belong to the file", async (t) => {
  const w = branch(t);
  const e = await editor(w, RICH);
  await e.command("countersign.review", { text: "main" });
  await act(e, shown(e), "nextCommit");
  const { commit, a, b } = shown(e);
  assert.deepEqual([commit, b, a.uri === w.uri("a")], ["1 of 2: Spell two numbers", undefined, false]);
  e.open(a.uri);
  const { id } = await e.command("countersign.comment", { uri: a.uri, range: range(9, 0), text: "Lower case?" });
  await e.until(() => e.received("countersign/comments").at(-1).comments.some((one) => one.id === id && one.uri === a.uri && one.range.start.line === 9));
  assert.deepEqual(w.json("comment", "list").map(({ path, quote }) => [path, quote]), [["a", "ten"]]);
  await act(e, a, "keep");
  await act(e, shown(e), "nextCommit");
  assert.equal(shown(e).a.uri, w.uri("a"));
  await act(e, shown(e).a, "keep");
  await act(e, shown(e), "allCommits");
  assert.deepEqual([shown(e).a.read, shown(e).b.read], [true, false]);
  await act(e, shown(e), "walk");
  await e.until(() => e.received("countersign/answer").at(-1).stops === 2);
});

test("unsaved typing is part of the new side", async (t) => {
  const w = branch(t);
  const e = await editor(w, RICH);
  await e.command("countersign.review", { text: "main" });
  e.open("b");
  e.type("b", range(30, 0), "typed\n");
  await e.until(() => shown(e).b.hunks.length === 2);
  assert.equal((await sides(e, shown(e).b)).after, e.text("b"));
});

test("a plain client starts a review, reads it hunk by hunk and comments on a removed line", async (t) => {
  const w = branch(t);
  const e = await editor(w);
  const arrive = async (from, title) => {
    const count = e.received("window/showDocument").length;
    await e.run(await e.action(from.uri, from.line, title));
    const { uri, selection } = await e.until(() => e.received("window/showDocument").slice(count).at(-1));
    e.open(uri);
    return { uri, line: selection?.start.line ?? 0 };
  };
  e.open("a");
  const choices = await arrive({ uri: "a", line: 0 }, /^Review changes…$/);
  const page = await arrive(choices, /^Review changes: main \(2 commits/);
  assert.match(e.text(page.uri), /^# Review v1: topic against main[^]*1\. \w+ Spell two numbers/);
  let at = await arrive(page, /^Show what is unread in review v1 \(2 of 2 files\)$/);
  assert.match(await e.hover(at.uri, at.line), /Under review v1[^]*-line 10\n\+TEN/);
  const old = await arrive(at, /^Show the old side/);
  await e.command("countersign.comment", { uri: old.uri, range: range(9, 0), text: "Keep this." });
  await e.until(() => e.diagnostics(old.uri).some(({ message, range }) => /old side: Keep this/.test(message) && range.start.line === 9));
  for (const next of [["a", 29], ["b", 4]]) {
    at = await arrive(at, /^Mark this hunk as read, and show the next$/);
    assert.deepEqual([at.uri, at.line], [w.uri(next[0]), next[1]]);
  }
  await e.run(await e.action("b", 4, /^Mark this hunk as read$/));
  assert.deepEqual(e.diagnostics("b"), []);
  await e.run(await e.action("b", 0, /^Request changes in review v1$/));
  assert.match(w.ok("show", "v1"), /## a\n\n### Comment c1, old line 10 .*\n\n +line 10\n\nKeep this\./);
});
