import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { AUTOPILOT, complete, does, site, write } from "./support/builder.mjs";

const TOKEN = ["ghp", "a1B2".repeat(9)].join("_");

test("the research recipe searches, fetches an approved page, writes its summary and leaves the page searchable", async (t) => {
  let fetched = 0;
  const server = createServer((_, response) => response.end(`Puffins dive. Visit ${++fetched}. ${TOKEN}`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const host = `127.0.0.1:${server.address().port}`;
  const summary = `Puffins nest (birds.md:1-3) and dive (http://${host}/).\n`;
  const { w, model, settings, waiting, ends } = await site(
    t,
    { "birds.md": "# Puffins\n\nThey nest in burrows.\n", ".env": "PUFFIN=hunter2\n" },
    [
      does("search", { query: "where do puffins nest?" }),
      does("fetch", { url: `http://${host}/#diving` }),
      complete(),
      write("research/puffins.md", summary),
      complete(),
      does("search", { query: "visit" }),
      `They dive (http://${host}/:1).`,
    ],
  );
  settings(`fetch.private = ["${host}"]\n`);
  const build = w.start("build", "How do puffins live?", "--recipe", "research", "--start", AUTOPILOT);
  const proposal = await waiting("fetch");
  assert.equal(fetched, 0);
  w.ok("approve", proposal.id);
  await ends(build);

  const [passages, page] = model.requests[2].results;
  assert.match(passages, /^<(untrusted-\w+) source="birds.md:1-3">\n# Puffins\n\nThey nest in burrows.\n<\/\1>$/);
  assert.match(page, /Puffins dive. Visit 1./);
  assert.ok(model.requests[0].raw.includes("How do puffins live?") && model.requests[0].raw.includes("Cite a source"));
  assert.equal(w.read("research/puffins.md"), summary);

  const [found, ...others] = w.json("search", "visit");
  assert.deepEqual([found.path, others], [`http://${host}/`, []]);
  assert.match(found.excerpt, /^Puffins dive. Visit 1. \[masked/);
  const answer = JSON.parse((await w.start("ask", "Do they dive?", "--json").done).stdout);
  assert.deepEqual([answer.citations.map((it) => it.path), answer.dropped], [[found.path], 0]);
  w.ok("index", "remove", found.path);
  assert.deepEqual(w.json("search", "visit"), []);
});
