// A pull request on a real Gitea, from the picker to the posted review.
import assert from "node:assert/strict";
import { test } from "node:test";
import { gitea } from "./support/forges/gitea.mjs";
import { startNeovim } from "./support/neovim.mjs";
import { world } from "./support/world.mjs";

test("a pull request is picked and read, and only what its preview showed is posted", async (t) => {
  const w = world(t);
  const forge = await gitea(w, { checkedOut: false });
  await forge.comment({ path: "src/cart.js", line: 5, body: "Is this rounded?" });
  const nvim = await startNeovim(w, { rows: 44 });
  nvim.command("Countersign pr");
  await nvim.choose("#1 Add a discount (by alice");
  await nvim.see(/alice.*\n.*Is this rounded\?[^]*2 of 2 files left/);
  nvim.type("\n5G:Countersign reply Not yet.\n");
  await nvim.see(/You · not posted *\n.*Not yet\./);
  nvim.type(":Countersign open\nn");
  await nvim.see("hunk 2 of 2");
  nvim.type("c");
  await nvim.answer("Add a comment", "Why remove it?");
  await nvim.see("Why remove it?");

  const preview = async () => {
    nvim.command("Countersign finish Nearly there.");
    await nvim.choose("Request changes");
    await nvim.see(/╭ This will be posted[^]*Nearly there\.[^]*<C-s> post/);
  };
  await preview();
  for (const words of ["Not yet.", "Why remove it?"]) await nvim.see(new RegExp(`╭ This will[^]*│.*${words}[^]*<C-s> post`));
  nvim.type("\n:write\nq");
  await nvim.gone("This will be posted");
  assert.deepEqual(await forge.posted(), { reviews: [], comments: [] });

  await preview();
  nvim.press("C-s");
  await nvim.see("Posted 2 comments");
  const { reviews, comments } = await forge.posted();
  assert.deepEqual(reviews, [{ verdict: "request_changes", body: "Nearly there." }]);
  assert.deepEqual(comments.map(({ line, old, body }) => [line, old, body]).sort(), [[30, true, "Why remove it?"], [5, false, "Not yet."]]);
  await nvim.gone("files left");
  nvim.command("Countersign pr 1");
  await nvim.see(/↳ dev *\n.*Not yet\./);

  nvim.type(".");
  await nvim.see("Type number");
  const [, entry] = await nvim.see(/^(\d+): .*work tree/m);
  nvim.type(`${entry}\n`);
  await nvim.see("The work tree is ready");
  await nvim.choose("Open ");
  await nvim.until(() => w.exists(`${nvim.lua("vim.fn.getcwd()")}/src/coupon.js`));
});
