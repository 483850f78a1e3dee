// The server reads closed files a few at a time, and again only when they change.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { editor } from "./support/lsp.mjs";
import { world } from "./support/world.mjs";

const FILES = Array.from({ length: 30 }, (_, at) => `src/${at}.txt`);

function commented(t) {
  const w = world(t, Object.fromEntries(FILES.map((file) => [file, `top\nabout ${file}\nend\n`])));
  for (const file of FILES) w.ok("comment", "add", file, "--at", 2, "-m", "remark");
  return w;
}

const allOn = (e, line, files = FILES) => e.until(() => files.every((file) => e.diagnostics(file)[0].range.start.line === line));

test("a client is told of all comments at once, and none flickers when every file changes", async (t) => {
  const w = commented(t);
  const e = await editor(w, { capabilities: { experimental: { countersign: true } } });
  await allOn(e, 1);
  for (const file of FILES) w.write(file, `new\n${w.read(file)}`);
  await allOn(e, 2);
  await e.until(() => e.received("countersign/comments").at(-1).comments.every(({ range }) => range.start.line === 2));
  for (const { comments } of e.received("countersign/comments")) assert.equal(comments.length, FILES.length);
  for (const { diagnostics } of e.received("textDocument/publishDiagnostics")) assert.equal(diagnostics.length, 1);
});

test("a closed file's marks follow a change that keeps its size and time, a reply and a new setting", async (t) => {
  const w = commented(t);
  const [first, second] = FILES;
  fs.utimesSync(w.path(first), 1, 1);
  // Until a file is two seconds old, the server does not trust its times.
  await sleep(2100);
  const e = await editor(w);
  await allOn(e, 1);
  w.write(first, `about ${first}\ntop\nend\n`);
  fs.utimesSync(w.path(first), 1, 1);
  await allOn(e, 0, [first]);
  fs.writeFileSync(path.join(w.countersignHome, "config.toml"), '[diagnostics]\ncomment = "hint"\n');
  w.ok("comment", "reply", e.diagnostics(second)[0].code, "-m", "more");
  await e.until(() => /1 reply/.test(e.diagnostics(second)[0].message) && FILES.every((file) => e.diagnostics(file)[0].severity === 4));
});

test("the last editor to close leaves the whole store in one file", async (t) => {
  const w = commented(t);
  const e = await editor(w);
  await allOn(e, 1);
  await e.request("shutdown");
  e.notify("exit");
  await e.until(() => e.server.result);
  assert.deepEqual(fs.readdirSync(w.countersignHome).filter((name) => name.startsWith("store.db")), ["store.db"]);
});
