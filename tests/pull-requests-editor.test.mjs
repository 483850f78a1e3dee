// A pull request's round trip in a plain LSP client, on a real Gitea.
import assert from "node:assert/strict";
import test from "node:test";
import { gitea } from "./support/forges/gitea.mjs";
import { github } from "./support/forges/github.mjs";
import { editor, range } from "./support/lsp.mjs";
import { world } from "./support/world.mjs";

const CART = "src/cart.js";

/** Runs the code action that opens a prompt, and waits until the editor shows that. */
async function prompt(client, file, line, title) {
  const { uri } = await client.run(await client.action(file, line, title));
  await client.until(() => client.buffers.has(client.uri(uri)));
  return uri;
}

test("a request is picked, answered and posted through code actions, and only as it was previewed", async (t) => {
  const w = world(t);
  const forge = await gitea(w);
  await forge.comment({ path: CART, line: 11, body: "Why a tenth?" });
  const client = await editor(w);
  client.open(CART);
  const picker = await prompt(client, CART, 0, "Review a pull request…");
  const opened = await client.run(await client.action(picker, 0, /: 1 \(#1 Add a discount, by alice/));
  assert.match(w.ok("show", opened.review), /Takes a tenth off the total/);
  const thread = await client.until(() => client.diagnostics(CART).find(({ message }) => message.includes("Why a tenth?")));
  assert.deepEqual([thread.range.start.line, thread.message], [10, "alice's comment (not sent to an agent): Why a tenth?"]);

  const sent = await client.run(await client.action(CART, 10, `Send ${thread.code} to the agent`));
  assert.match(sent.feedback, /<untrusted-\w+ source="alice/);
  w.ok("comment", "reply", thread.code, "-m", "It is the spring sale.", { env: { COUNTERSIGN_RUN: "r1" } });
  await client.until(async () => (await client.hover(CART, 10, 5)).includes("(not posted)"));

  const finish = async () => prompt(client, await prompt(client, CART, 0, "Finish the review of pull request #1"), 0, /: approve /);
  const stale = await finish();
  assert.match(client.text(stale), /^# Approve: pull request #1\n[^]*src\/cart.js, line 11\n[^]*It is the spring sale/);
  // An unsaved line moves the comment here, and not on the forge.
  client.type(CART, null, `// typing\n${client.text(CART)}`);
  await client.command("countersign.comment", { uri: client.uri(CART), range: range(5, 0), text: "Good." });
  await assert.rejects(client.run(await client.action(stale, 0, "Post this to pull request #1")), /nothing was posted/);
  assert.deepEqual(await forge.posted(), { reviews: [], comments: [] });

  const { message } = await client.run(await client.action(await finish(), 0, "Post this to pull request #1"));
  assert.equal(message, "Posted 2 comments to pull request #1: approved.");
  assert.deepEqual(await forge.posted(), {
    reviews: [{ verdict: "approve", body: "" }],
    comments: [
      { path: CART, line: 5, old: false, body: "Good." },
      { path: CART, line: 11, old: false, body: "It is the spring sale." },
    ],
  });
});

test("a request that is not checked out shows its threads in copies, takes comments there, and offers a work tree", async (t) => {
  const w = world(t);
  const forge = await github(w, { checkedOut: false });
  forge.comment({ path: "src/coupon.js", line: 2, body: "Name it." });
  const client = await editor(w);
  const { review, uri: page } = await client.command("countersign.pullRequest", { text: forge.url });
  await client.until(() => client.buffers.has(client.uri(page)));
  const copy = await client.until(() => [...client.published.keys()].find((uri) => /\/reviews\/.*coupon.js$/.test(uri)));
  client.open(copy);
  const thread = await client.until(() => client.diagnostics(copy).find(({ message }) => message.endsWith("Name it.")));
  assert.equal(thread.range.start.line, 1);

  await client.command("countersign.comment", { uri: copy, range: range(3, 0), text: "Here." });
  await client.command("countersign.comment", { uri: page, text: "All in all." });
  const { uri } = await client.command("countersign.finishReview", { review, text: "comment" });
  await client.command("countersign.submit", { uri });
  assert.deepEqual(forge.posted(), {
    reviews: [{ verdict: "comment", body: "All in all." }],
    comments: [{ path: "src/coupon.js", line: 4, old: false, body: "Here." }],
  });

  const added = await client.run(await client.action(page, 0, "Check pull request #1 out in a new work tree"));
  assert.equal(added.uri, w.uri(`${w.root}-1`));
  assert.equal(w.git("rev-parse", "HEAD", { cwd: `${w.root}-1` }), forge.head());
});
