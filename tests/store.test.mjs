import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { editor } from "./support/lsp.mjs";
import { change, propose } from "./support/patches.mjs";
import { repository, tool, world } from "./support/world.mjs";

const storeOf = (w) => path.join(w.countersignHome, "store.db");
const bodies = (w) => w.json("comment", "list").map((one) => one.body);

function refused(result, cause) {
  assert.equal(result.status, 2, result.stderr);
  assert.match(result.stderr, cause);
}

/** Makes the next command find the backup due. */
const ageBackup = (w) => fs.utimesSync(path.join(w.countersignHome, "backup.db"), 0, 0);

const DAMAGE = {
  "overwritten at its start": (bytes) => bytes.fill("junk", 0, 4096),
  "overwritten in its middle": (bytes) => bytes.fill("junk", 8192),
  "cut short": (bytes) => bytes.subarray(0, 6000),
  emptied: () => Buffer.alloc(0),
};

for (const [how, damage] of Object.entries(DAMAGE)) {
  test(`a store that was ${how} is set aside, and its backup restored`, (t) => {
    const w = world(t, { "a.txt": "a\nb\n" });
    const first = w.ok("comment", "add", "a.txt", "--at", "1", "-m", "backed up");
    w.ok("approve", propose(w, change("a.txt", 2, "b", "B")));
    ageBackup(w);
    propose(w, change("a.txt", 1, "a", "A"));
    const damaged = damage(w.bytes(storeOf(w)));
    w.write(storeOf(w), damaged);

    const result = w.run("comment", "list");
    refused(result, /damaged store was moved to[^]*countersign restore/);
    assert.deepEqual(w.bytes(path.join(/moved to (\S+),/.exec(result.stderr)[1], "store.db")), damaged);
    assert.notEqual(w.ok("comment", "add", "a.txt", "--at", "2", "-m", "made since"), first);
    assert.match(w.run("comment", "list").stderr, /countersign restore/);
    w.ok("restore");
    assert.deepEqual([bodies(w), w.json("pending")], [["backed up", "made since"], []]);
    w.ok("undo", "r1");
    assert.equal(w.read("a.txt"), "a\nb\n");
    assert.equal(w.run("restore").status, 1);
  });
}

test("an editor goes on with the store that replaces a lost one", async (t) => {
  const w = world(t, { "a.txt": "a\n" });
  w.ok("comment", "add", "a.txt", "-m", "backed up");
  const e = await editor(w);
  await e.until(() => e.diagnostics("a.txt").length === 1);
  fs.rmSync(storeOf(w));
  w.run("comment", "list");
  await e.until(() => e.received("window/showMessage").some(({ message }) => /countersign restore/.test(message)));
  w.ok("restore");
  w.ok("comment", "add", "a.txt", "-m", "made since");
  await e.until(() => e.diagnostics("a.txt").length === 2);
});

test("a store from a newer version is refused untouched", (t) => {
  const w = world(t, { "a.txt": "a\n" });
  w.ok("comment", "add", "a.txt", "-m", "remark");
  const database = new DatabaseSync(storeOf(w));
  database.exec("PRAGMA user_version = 99");
  database.close();
  const before = w.bytes(storeOf(w));
  refused(w.run("comment", "add", "a.txt", "-m", "more"), /newer Countersign[^]*upgrade/);
  assert.deepEqual(w.bytes(storeOf(w)), before);
});

test("a locked store can be read, and a write to it says why it failed", (t) => {
  const w = world(t, { "a.txt": "a\n" });
  w.ok("comment", "add", "a.txt", "-m", "remark");
  const database = new DatabaseSync(storeOf(w));
  w.defer(() => database.close());
  database.exec("BEGIN IMMEDIATE");
  assert.deepEqual(bodies(w), ["remark"]);
  refused(w.run("comment", "add", "a.txt", "-m", "more"), /locked/);
});

test("a full disk is named, and leaves no file half written", (t) => {
  const w = world(t);
  // Each script runs with a small disk of its own at `folder`.
  const onSmallDisk = (folder, script) =>
    w.run("--dev-bind", "/", "/", "--size", 4 << 20, "--tmpfs", folder, "--chdir", w.root, "sh", "-c", script, { program: tool("bubblewrap") });
  const fill = (folder) => `cat /dev/zero >${folder}/filler 2>/dev/null`;

  w.write("../edit.patch", change("a.txt", 1, "a", "A".repeat(50_000)));
  const files = onSmallDisk(
    w.root,
    `echo a >a.txt; countersign propose --no-wait <../edit.patch; ${fill(".")}; countersign approve p1; echo $?; ls -A; cat a.txt; countersign pending`,
  );
  assert.match(files.stderr, /cannot write .*a\.txt: No space left/);
  assert.match(files.stdout, /^p1\n2\na\.txt\nfiller\na\np1 edit a\.txt/);

  const home = w.countersignHome;
  const store = onSmallDisk(
    home,
    `countersign comment add -m first; ${fill(home)}; countersign comment add -m second; echo $?; rm ${home}/filler; countersign send`,
  );
  assert.match(store.stderr, /error: [^]*full/);
  assert.match(store.stdout, /^c1\n2\n[^]*first\n$/);

  // There is room to note a failure, but not for the file that the command made.
  const command = `head -c 300000 /dev/urandom >made; ${fill(home)}; truncate -s -200K ${home}/filler`;
  const late = onSmallDisk(home, `countersign runs; countersign exec -- sh -c '${command}'; echo $?; rm ${home}/filler; countersign undo --yes`);
  assert.match(late.stdout, /^2\nUndid run r1.\n +deleted made\n$/, late.stderr);
});

const FORMATS = path.join(repository, "fixtures/stores");

for (const name of fs.readdirSync(FORMATS)) {
  test(`a store of format ${path.basename(name, ".sql")} opens whole`, (t) => {
    const w = world(t, { "a.txt": "zero\none\nTWO\nthree\n", "b.txt": "made\n" });
    const database = new DatabaseSync(storeOf(w));
    database.exec(w.read(path.join(FORMATS, name)).replaceAll('"/project', `"${w.root}`));
    database.close();
    assert.deepEqual(
      w.json("comment", "list").map((one) => [one.id, one.state, one.start.line, one.body || one.replacement, one.replies.length]),
      [
        ["c1", "sent", 2, "Sent remark", 1],
        ["c2", "draft", 4, "3", 0],
      ],
    );
    assert.match(w.ok("show", "c3"), /Resolved remark/);
    assert.match(w.ok("show", "p1"), /\+TWO[^]*A note/);
    assert.match(w.ok("show", "v1"), /closed/);
    assert.deepEqual(w.json("pending").map((one) => one.summary), ["keep or revert: create b.txt"]);
    for (const run of ["r2", "r1"]) w.ok("undo", "--yes", run);
    assert.deepEqual([w.read("a.txt"), w.exists("b.txt")], ["zero\none\ntwo\nthree\n", false]);
  });
}
