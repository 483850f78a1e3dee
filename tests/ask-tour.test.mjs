// The tour of a project: from its files alone, with a model, and in an editor.
import assert from "node:assert/strict";
import { test } from "node:test";
import { does, mentions, site } from "./support/builder.mjs";
import { editor } from "./support/lsp.mjs";
import { world } from "./support/world.mjs";

const SHOP = {
  "README.md": "\uFEFF# Shop\r\n\r\n[![badge](b.svg)](c)\r\n\r\nShop sells things from a terminal.\r\n",
  "pyproject.toml": '[project]\nname = "shop"\n\n[project.scripts]\nshop = "shop.cli:run"\n',
  "src/shop/cli.py": '"""The command line."""\nimport json\nfrom shop import cart\n\n\ndef run():\n    cart.total()',
  "src/shop/cart.py": '"""Adds up an order. It rounds."""\nfrom .prices import PRICES\n',
  "src/shop/prices.py": "PRICES = {}\n",
  "src/shop/json.py": "",
  "src/shop/key.py": "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\n",
  "tests/test_cart.py": "from shop import cart\n",
};
const cited = ({ path, start }) => `${path}:${start.line}`;
const tour = (w) => w.json("ask", "--tour", "--no-model");

test("with no model, the tour gives the entry points, the parts and what each uses", (t) => {
  const w = world(t, SHOP);
  const answer = tour(w);
  assert.equal(
    answer.text,
    `Shop sells things from a terminal. (README.md:5)

Entry points:
- src/shop/cli.py:6: the command \`shop\` starts here

Parts:
- src/shop/cli.py (7 lines): The command line. See src/shop/cli.py:1-3.
  Uses src/shop/cart.py (src/shop/cli.py:3).
- src/shop/cart.py (2 lines): Adds up an order. See src/shop/cart.py:1-2.
  Uses src/shop/prices.py (src/shop/cart.py:2).
- src/shop/prices.py (1 line): See src/shop/prices.py:1.

Tests: 1 file in tests.`,
  );
  const stops = ["README.md:5", "src/shop/cli.py:6", "src/shop/cli.py:1", "src/shop/cart.py:1", "src/shop/prices.py:1"];
  assert.deepEqual([answer.tour.map(cited), answer.citations.length, answer.dropped], [stops, 7, 0]);
  assert.match(w.ok("ask", "give me a tour"), /\n +2\. src\/shop\/cli\.py:6 +the command `shop` starts here\n/);
  assert.match(tour(world(t)).text, /No source code was found/);
});

test("imports connect the parts in Rust, JavaScript and Go, and other projects' names do not", (t) => {
  const check = (files, entry, expected) => {
    const { text } = tour(world(t, files));
    assert.ok(text.includes(`Entry points:\n- ${entry}:`), text);
    const uses = [...text.matchAll(/^ {2}Uses (.+)\.$/gm)].flatMap((match) => match[1].split(", "));
    assert.deepEqual(uses.sort(), expected);
  };
  check(
    {
      "Cargo.toml": '[package]\nname = "app"\n',
      "core/Cargo.toml": '[package]\nname = "app-core"\n',
      "core/src/lib.rs": "pub fn work() {}\n",
      "src/main.rs": "mod run;\nfn main() {}\n",
      "src/run.rs": "use app_core::work;\nuse std::error::Error;\nuse crate::{\n    log::{error, warn},\n};\n",
      "src/log.rs": "pub fn warn() {}\n",
      "src/error.rs": "pub struct Error;\n",
    },
    "src/main.rs:2",
    ["core (src/run.rs:1)", "src/log.rs (src/run.rs:4)", "src/run.rs (src/main.rs:1)"],
  );
  check(
    {
      "package.json": '{"name": "app", "bin": "./bin/app"}',
      "bin/app": '#!/usr/bin/env node\nrequire("../lib/run");\n',
      "lib/run.ts": 'import debug from "debug";\nimport {\n  get,\n} from "./store.js";\n// require("./debug")\n',
      "lib/store.ts": "export const get = 1;\n",
      "lib/debug.ts": "export default 1;\n",
    },
    "bin/app:2",
    ["lib/run.ts (bin/app:2)", "lib/store.ts (lib/run.ts:4)"],
  );
  check(
    {
      "go.mod": "module example.com/my-app\n",
      "main.go": 'package main\nimport (\n\t"log"\n\t"example.com/my-app/store"\n)\nfunc main() {}\n',
      "store/disk.go": "package store\n",
      "log/log.go": "package log\n",
    },
    "main.go:6",
    ["store (main.go:4)"],
  );
});

test("a model starts from the outline, and may cite only what it was shown or has read", async (t) => {
  const { w, model } = await site(t, SHOP, [
    does("show_in_editor", { path: "src/shop/cli.py", start_line: 6, note: "the start" }),
    "The command uses the cart (src/shop/cli.py:3), not src/shop/cli.py:7.",
  ]);
  const answer = JSON.parse((await w.start("ask", "--tour", "--json").done).stdout);
  assert.equal(mentions(model.requests[0], "src/shop/cli.py:3:from shop import cart"), 1);
  assert.equal(mentions(model.requests[0], "PRIVATE KEY"), 0);
  assert.equal(answer.text, "The command uses the cart (src/shop/cli.py:3), not [citation dropped].");
  assert.deepEqual(answer.tour.map(cited), ["src/shop/cli.py:6"]);
});

test("a plain editor starts the tour from the README or the prompt box", async (t) => {
  const client = await editor(world(t, SHOP));
  const shows = (uri) => client.until(() => client.buffers.has(uri) && client.text(uri).includes("With no model"));
  client.open("README.md");
  await shows((await client.run(await client.action("README.md", 0, "Give me a tour"))).uri);
  await client.command("countersign.tour", { by: 1 });
  await client.run(await client.action("README.md", 0, "Next stop"));
  const isEntry = ({ uri, selection }) => uri === client.uri("src/shop/cli.py") && selection.start.line === 5;
  await client.until(() => client.received("window/showDocument").some(isEntry));

  const { uri } = await client.command("countersign.request", { text: "Show me around", uri: client.uri("README.md") });
  await shows(uri);
  assert.match(client.text(uri), /Uses src\/shop\/cart\.py/);
});
