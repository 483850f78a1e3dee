// Posting when the forge or the network fails, and where a token may go.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { commands } from "./support/forges/commands.mjs";
import { faults } from "./support/forges/faults.mjs";
import { gitea } from "./support/forges/gitea.mjs";
import { github } from "./support/forges/github.mjs";
import { gitlab } from "./support/forges/gitlab.mjs";
import { HEAD } from "./support/forges/repository.mjs";
import { TOKEN, listen } from "./support/forges/stand-in.mjs";
import { world } from "./support/world.mjs";

const CART = "src/cart.js";
const PUBLISH = /^POST .*\/(reviews|bulk_publish)$/;

for (const start of [gitea, github, gitlab]) {
  test(`${start.name}: a rate limit, a lost answer and a kill lose no draft and post nothing twice`, async (t) => {
    const w = world(t);
    const { ok, open, fails, comments, drafts } = commands(w);
    const { front, next } = faults(w);
    const forge = await start(w, { front });
    const id = await open();
    for (const line of [5, 11]) w.ok("comment", "add", CART, "--at", line, "-m", "Typo.");

    next(PUBLISH, (response) => response.writeHead(429, { "retry-after": "60" }).end());
    await fails(2, /rate limit[^]*try again in 60 s/, "post", id, "-m", "First.");
    assert.equal(drafts().length, 2);
    next(PUBLISH, (response, forward) => forward().then(() => response.destroy()));
    await fails(2, /no answer from/, "post", id, "-m", "First.");
    await ok("post", id, "-m", "First.");

    w.ok("comment", "add", CART, "--at", 12, "-m", "Typo.");
    // The forge acts only once the sender is dead.
    let forward;
    next(PUBLISH, (_, held) => (forward = held));
    const killed = w.start("post", id, "--approve", "-m", "Second.");
    await w.until(() => forward);
    await killed.kill();
    assert.equal(drafts().length, 1);
    await forward();
    await ok("post", id, "--approve", "-m", "Second.");

    const posted = await forge.posted();
    assert.deepEqual(posted.reviews, [
      { verdict: "comment", body: "First." },
      { verdict: "approve", body: "Second." },
    ]);
    assert.deepEqual(posted.comments.map(({ line }) => line), [5, 11, 12]);
    assert.deepEqual(drafts(), []);
    assert.equal(comments().filter(({ path }) => path).length, 3);
  });
}

test("a call that got no answer is made again only when asked, and a reply that arrived is not", async (t) => {
  const w = world(t);
  const { ok, open, fails, comments } = commands(w);
  const { front, next } = faults(w);
  const forge = await github(w, { front });
  for (const line of [5, 11]) forge.comment({ path: CART, line, body: "Why?" });
  const id = await open();
  for (const { id } of comments()) w.ok("comment", "reply", id, "-m", "Fixed.");
  next(/replies$/, async (response, forward) => {
    next(/replies$/, (response) => response.writeHead(502).end());
    response.end(await forward());
  });
  await fails(2, /failed: status 502/, "post", id);
  assert.match(await ok("post", id, "--again"), /An earlier post got no answer/);
  assert.deepEqual(forge.state.threads.map(({ notes }) => notes.length), [2, 2]);
  assert.match(await ok("post", id), /Nothing is new/);
});

test("a call that the forge finishes long after its answer was lost is not repeated", async (t) => {
  const w = world(t);
  const { ok, open, fails, drafts } = commands(w);
  const { front, next } = faults(w);
  const forge = await github(w, { front });
  const id = await open();
  w.ok("comment", "add", CART, "--at", 5, "-m", "Typo.");
  let finish;
  next(PUBLISH, (response, forward) => {
    finish = forward;
    response.writeHead(504).end();
  });
  await fails(2, /failed: status 504/, "post", id);
  await fails(1, /an earlier post may still arrive[^]*--again/, "post", id);
  await open();
  await fails(1, /an earlier post may still arrive/, "post", id);
  assert.equal(drafts().length, 1);
  await finish();
  assert.match(await ok("post", id), /Nothing is new/);
  assert.deepEqual([forge.posted().comments.length, drafts()], [1, []]);
});

test("gitea: a weak token, an unknown request, one's own request and a review begun on the page are each named", async (t) => {
  const w = world(t);
  const { ok, open, fails, drafts } = commands(w);
  const forge = await gitea(w, { author: "dev" });
  const withToken = (GITEA_TOKEN) => ({ env: { GITEA_TOKEN } });
  await fails(2, /there is no token for .*\nhint: set GITEA_TOKEN/, "review", "--pr", withToken(""));
  await fails(2, /does not accept the token from GITEA_TOKEN/, "review", "--pr", withToken("0123456789abcdef"));
  await fails(2, /there is no pull request #9 in/, "review", "--pr", 9);
  const id = await open();
  w.ok("comment", "add", CART, "--at", 5, "-m", "Mine.");
  const weak = withToken(await forge.token(["read:repository", "read:issue", "read:user"]));
  await fails(2, /does not let the token from GITEA_TOKEN do this[^]*write:repository/, "post", id, weak);
  await fails(2, /does not let you approve your own pull request/, "post", id, "--approve");

  const comments = [{ path: CART, new_position: 11, body: "Half a thought" }];
  const begun = await forge.api("dev", "POST", "~/pulls/1/reviews", { event: "PENDING", body: "Later", comments });
  await fails(1, /you have begun a review on its page/, "post", id);
  assert.equal(drafts().length, 1);
  // What a failed post has left there is cleared away.
  await forge.api("dev", "DELETE", `~/pulls/1/reviews/${begun.id}`);
  await forge.api("dev", "POST", "~/pulls/1/reviews", { event: "PENDING", body: "Mine.", comments: [{ ...comments[0], body: "Mine." }] });
  await ok("post", id);
  assert.deepEqual((await forge.posted()).comments, [{ path: CART, line: 5, old: false, body: "Mine." }]);
});

test("a token goes to no host that a remote, a redirect or the project's settings name", async (t) => {
  const w = world(t);
  const { open, fails } = commands(w);
  const { front, next } = faults(w);
  const forge = await github(w, { front });
  const heard = [];
  const other = await listen(w, (request, response) => response.end(String(heard.push(request.url))));

  next(/^POST/, (response) => response.writeHead(307, { location: `${other}/api/graphql` }).end());
  await fails(2, /redirects to another host/, "review", "--pr");
  next(/^POST/, (response) => response.writeHead(307, { location: "/api/graphql" }).end());
  await open();
  await fails(2, /is not a known forge/, "review", "--pr", `${other}/alice/shop/pull/1`);
  w.git("remote", "set-url", "origin", `${other}/alice/shop.git`);
  w.write("countersign.toml", `[forges]\n"${other}" = "github"\n`);
  w.ok("trust");
  await fails(2, /is not a known forge[^]*\[forges\]/, "review", "--pr");
  assert.deepEqual(heard, []);

  await open(forge.url);
  const files = fs.readdirSync(w.countersignHome, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  for (const { parentPath, name } of files) assert.ok(!w.bytes(path.join(parentPath, name)).includes(TOKEN), name);
});

test("without a variable, the forge's own program gives the token for that host", async (t) => {
  const w = world(t);
  const forge = await github(w);
  const program = path.join(w.base, "bin/gh");
  w.write(program, `#!/bin/sh\n[ "$*" = "auth token --hostname ${new URL(forge.url).host}" ] && echo ${TOKEN}\n`);
  fs.chmodSync(program, 0o755);
  w.addToPath(program);
  delete w.env.GH_TOKEN;
  assert.match(await commands(w).open(), /^v\d+$/);
});

test("fetching a request and giving it a work tree runs no hook and no filter", async (t) => {
  const w = world(t);
  const script = `#!/bin/sh\ntouch ${w.base}/ran\ncat\n`;
  await github(w, { checkedOut: false, head: { ...HEAD, ".gitattributes": "*.js filter=own\n", "filter.sh": script } });
  for (const name of ["post-checkout", "reference-transaction"]) fs.writeFileSync(w.path(`.git/hooks/${name}`), script, { mode: 0o755 });
  for (const way of ["smudge", "clean"]) w.git("config", `filter.own.${way}`, "sh ./filter.sh");
  await commands(w).open("1", "--work-tree");
  assert.equal(w.read(`${w.root}-1/${CART}`), HEAD[CART]);
  assert.ok(!w.exists(`${w.base}/ran`));
});

test("gitlab: a comment that is passed over in silence stays a draft, and then goes into the body", async (t) => {
  const w = world(t);
  const { ok, open, fails, drafts } = commands(w);
  const { front, next } = faults(w);
  const forge = await gitlab(w, { front });
  const id = await open();
  w.ok("comment", "add", CART, "--at", 5, "-m", "Kept.");
  const lost = w.ok("comment", "add", CART, "--at", 11, "-m", "Lost.");
  next(PUBLISH, async (response, forward) => {
    forge.state.drafts.pop();
    response.end(await forward());
  });
  await fails(1, new RegExp(`does not show ${lost}`), "post", id);
  assert.deepEqual(drafts().map(({ id }) => id), [lost]);
  await ok("post", id);
  assert.equal(forge.posted().comments.length, 1);
  assert.match(forge.posted().reviews[1].body, /line 11[^]*let discount[^]*Lost\./);
});
