import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { test } from "node:test";
import { docx, pdf } from "./support/documents.mjs";
import { world } from "./support/world.mjs";

const paths = (w, ...words) => w.json("search", ...words).map((passage) => passage.path);
const indexFile = (w) => {
  const folder = path.join(w.countersignHome, "index");
  const name = fs.readdirSync(folder).find((it) => it.endsWith(".db"));
  return path.join(folder, name);
};

test("a search gives exact passages, best first, however the file was saved", (t) => {
  const guide = "# Guide\n\nHello.\n\n## Retries\n\nA retry waits, 😀 then café.\n";
  const w = world(t, { "guide.md": guide, "src/a.rs": "fn parseHTTPHeader() {}\n", "src/b.rs": "fn parse() {}\n" });
  w.git("init", "-q");
  const expected = {
    path: "guide.md",
    start: { line: 5, column: 1 },
    end: { line: 7, column: 28 },
    excerpt: "## Retries\n\nA retry waits, 😀 then café.",
  };
  assert.deepEqual(w.json("search", "how long does retrying wait?"), [expected]);
  w.write("guide.md", `\uFEFF${guide.replaceAll("\n", "\r\n")}`);
  assert.deepEqual(w.json("search", "CAFE", { cwd: "src" }), [expected]);
  assert.deepEqual(paths(w, "parse_http_header"), ["src/a.rs", "src/b.rs"]);
  assert.deepEqual(paths(w, "header"), ["src/a.rs"]);
  assert.deepEqual(w.json("search", "absent"), []);
  assert.match(w.ok("search", "retry"), /^guide.md:5-7\n {4}## Retries/);
});

test("a definition ranks above its tests and uses, unless the question is about tests", (t) => {
  const uses = "    assert read_choice(user, choice) == prompt(user, choice)\n".repeat(3);
  const w = world(t, {
    "app/prompt.py": 'def read_choice(options):\n    """Prompt the user to pick one."""\n    return options[int(input())]\n',
    "examples/prompt.py": `def show_user_choice():\n${uses}`,
    "tests/test_prompt.py": `def test_user_is_prompted_for_choice():\n${uses}`,
    "src/lock.rs": `/// Takes the lock.\nfn acquire() {\n${"    step();\n".repeat(12)}}\n\n#[cfg(test)]\nmod tests {\n    fn lock_is_taken() { lock(lock) }\n}\n`,
  });
  assert.deepEqual(paths(w, "how is the user prompted for a choice?"), ["app/prompt.py", "examples/prompt.py", "tests/test_prompt.py"]);
  assert.equal(paths(w, "which test prompts the user for a choice?")[0], "tests/test_prompt.py");
  const lines = (query) => w.json("search", query).filter((it) => it.path === "src/lock.rs").map((it) => it.start.line);
  assert.deepEqual([lines("lock"), lines("how is the lock tested?")], [[1, 17], [17, 1]]);
});

test("a long definition takes one place, and other words for a thing find it", (t) => {
  const w = world(t, {
    "long.py": `def sweep():\n${"    gather(dust, from_the_floor)\n".repeat(100)}    gather(dust, cobweb)\n`,
    "files.py": "def rm_dir(filename): ...\n",
    "notes.txt": "Erase the folder.\n",
    "other.txt": "Delete the directory.\n",
  });
  const [best, ...others] = w.json("search", "gather dust cobweb");
  assert.deepEqual([best.end.line, others], [102, []]);
  assert.deepEqual(paths(w, "erasing folders").filter((it) => it.endsWith(".txt")), ["notes.txt", "other.txt"]);
  assert.ok(paths(w, "erasing folders").includes("files.py"));
  assert.equal(paths(w, "file name")[0], "files.py");
});

test("any query is text, and no file draws on the terminal", (t) => {
  const w = world(t, { "a.txt": "salt NEAR pepper \x1b]0;title\x07\n", "b.txt": "東京の天気予報\n" });
  for (const query of ['"salt', "salt AND", "NOT salt", "NEAR(salt", "text:salt*", "-salt", "salt'; DROP TABLE files"]) {
    assert.deepEqual(paths(w, "--by", "words", ` ${query}`), ["a.txt"], query);
  }
  for (const query of ["", '"', "*", "()", "\u0301", "x ".repeat(50_000)]) assert.deepEqual(paths(w, query), []);
  assert.deepEqual(paths(w, "天気"), ["b.txt"]);
  assert.ok(!w.ok("search", "salt").includes("\x1b"));
});

test("results fit the limit and the token allowance", (t) => {
  const text = "apple ".repeat(100);
  const w = world(t, { "a.txt": text, "b.txt": text, "c.txt": text, "small.txt": "apple pie" });
  assert.equal(paths(w, "apple", "--limit", 2).length, 2);
  assert.deepEqual(paths(w, "apple", "--tokens", 200), ["a.txt", "small.txt"]);
});

test("the next search sees each edit, new file, rename, deletion and ignore rule", (t) => {
  const w = world(t, { "a.txt": "otter\n", "deep/er/b.txt": "badger\n" });
  assert.deepEqual(paths(w, "otter"), ["a.txt"]);
  const { atime, mtime } = fs.statSync(w.path("a.txt"));
  w.write("a.txt", "\nmole\n");
  fs.utimesSync(w.path("a.txt"), atime, mtime);
  assert.deepEqual(w.json("search", "otter mole"), [
    { path: "a.txt", start: { line: 2, column: 1 }, end: { line: 2, column: 5 }, excerpt: "mole" },
  ]);
  w.write("new/c.txt", "stoat\n");
  fs.renameSync(w.path("deep"), w.path("moved"));
  assert.deepEqual(paths(w, "stoat badger").sort(), ["moved/er/b.txt", "new/c.txt"]);
  w.write(".gitignore", "moved/\n");
  fs.rmSync(w.path("a.txt"));
  w.write("a.txt/d.txt", "mole\n");
  assert.deepEqual(paths(w, "mole badger"), ["a.txt/d.txt"]);
  fs.rmSync(w.path(".gitignore"));
  assert.deepEqual(paths(w, "badger"), ["moved/er/b.txt"]);
});

test("secrets are never indexed, through links and `index add` either", (t) => {
  // It does not look like a secret, so only names and links tell.
  const secret = "WORD=hunter2swordfish\n";
  const w = world(t, {
    ".gitignore": ".env\n",
    ".env": secret,
    "site.pem": secret,
    ".git/config": secret,
    "deploy": `-----BEGIN OPENSSH PRIVATE KEY-----\n${secret}`,
    "values.txt": secret,
    "../outside/.ssh/config": secret,
    "../outside/notes.txt": "TOKEN of thanks\n",
    "../private.txt": secret,
  });
  fs.symlinkSync(".env", w.path("soft.txt"));
  fs.linkSync(w.path(".env"), w.path("hard.txt"));
  fs.symlinkSync("values.txt", w.path(".env.local"));
  fs.symlinkSync("../private.txt", w.path("out.txt"));
  w.write(`${w.countersignHome}/config.toml`, `# ${secret}`);
  for (const source of [".env", "soft.txt", "../outside/.ssh", ".git/config", `${w.countersignHome}/config.toml`]) {
    assert.equal(w.run("index", "add", source).status, 2, source);
  }
  const agent = w.run("index", "add", "../private.txt", { env: { COUNTERSIGN_RUN: "r1" } });
  assert.match(agent.stderr, /developer's decision/);
  w.ok("index", "add", "../outside", "hard.txt");
  assert.deepEqual(paths(w, "token"), [w.path("../outside/notes.txt")]);
  assert.ok(!fs.readFileSync(indexFile(w)).includes("hunter2"));
  assert.equal(fs.statSync(indexFile(w)).mode & 0o777, 0o600);
});

test("a broken PDF or an oversized file is named and skipped, and the rest is indexed", (t) => {
  const w = world(t, {
    "broken.pdf": pdf("lost").slice(0, 200),
    "fontless.pdf": pdf("lost").replace("/F1 3", "/F2 3"),
    "broken.docx": "not a zip",
    "huge.txt": "",
    "wide.txt": Buffer.from("\uFEFFwalrus", "utf16le"),
    "zero.md": "walrus\0",
    "image.png": "walrus\0",
    "good.pdf": pdf("The first page", "A walrus dives"),
    "notes.txt": "The walrus sleeps on the ice all day\n",
  });
  fs.truncateSync(w.path("huge.txt"), 5 * 2 ** 30);
  const first = w.run("search", "walrus", "--json");
  const [inPdf, inNotes, ...others] = JSON.parse(first.stdout);
  assert.deepEqual([inPdf.path, inPdf.page, inPdf.excerpt], ["good.pdf", 2, "A walrus dives"]);
  assert.deepEqual([inNotes.path, others], ["notes.txt", []]);
  for (const { status, stderr } of [first, w.run("index")]) {
    assert.equal(status, 0);
    const named = [...stderr.matchAll(/^Skipped (.+?):/gm)].map((match) => match[1]);
    assert.deepEqual(named, ["broken.docx", "broken.pdf", "fontless.pdf", "huge.txt", "wide.txt", "zero.md"]);
    assert.match(stderr, /huge.txt: it is larger than the limit of 16 MiB/);
  }
  w.write("broken.pdf", pdf("mended"));
  assert.deepEqual(paths(w, "mended"), ["broken.pdf"]);
});

test("added documents, pages and runs are found, followed, and outlive the index", async (t) => {
  const page = (text) => `<title>Page</title><script>hidden()</script><main><p>${text}</p></main>`;
  const heading = '<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>Terms</w:t></w:r></w:p>';
  const w = world(t, {
    "../terms.docx": docx(`${heading}<w:p><w:r><w:t>Nar</w:t></w:r><w:r><w:t>whal &amp; co</w:t></w:r></w:p>`),
    "page.html": page("A <b>heron</b>"),
  });
  const server = createServer((_, response) => response.setHeader("content-type", "text/html").end(page("A puffin")));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const host = `127.0.0.1:${server.address().port}`;
  const url = `http://${host}/birds`;
  assert.equal((await w.start("index", "add", url).done).status, 2, "a private address");
  w.write(`${w.countersignHome}/config.toml`, `fetch.private = ["${host}"]\n`);
  w.ok("exec", "--", "echo", "gannet");
  const run = `run:${w.json("runs")[0].id}`;
  const added = await w.start("index", "add", "../terms.docx", "page.html", url, run).done;
  assert.equal(added.status, 0, added.stderr);

  const found = (query) => w.json("search", query).map(({ path, excerpt }) => [path, excerpt]);
  const check = () => {
    assert.deepEqual(found("narwhal"), [[w.path("../terms.docx"), "# Terms\n\nNarwhal & co"]]);
    assert.deepEqual(found("heron hidden"), [["page.html", "# Page\n\nA **heron**"]]);
    assert.deepEqual(found("puffin"), [[url, "# Page\n\nA puffin"]]);
    assert.deepEqual(paths(w, "gannet"), [run]);
  };
  check();
  fs.rmSync(path.dirname(indexFile(w)), { recursive: true });
  check();

  w.write("../terms.docx", docx("<w:p><w:r><w:t>Beluga</w:t></w:r></w:p>"));
  assert.deepEqual(found("narwhal beluga"), [[w.path("../terms.docx"), "Beluga"]]);
  fs.rmSync(w.path("../terms.docx"));
  w.ok("index", "remove", url, "page.html");
  assert.deepEqual(found("beluga puffin heron"), [["page.html", page("A <b>heron</b>")]]);
  assert.equal(w.ok("index", "list"), `${w.path("../terms.docx")} (missing)\n${run}`);
});

test("a damaged or outdated index is rebuilt", (t) => {
  const w = world(t, { "a.txt": "otter\n" });
  w.ok("index");
  const harms = [
    () => "not a database".repeat(100),
    (bytes) => bytes.subarray(0, 5000),
    (bytes) => bytes.fill(0xff, 4096),
    // SQLite keeps the user's format number at this offset.
    (bytes) => bytes.fill(9, 60, 64),
  ];
  for (const harm of harms) {
    fs.writeFileSync(indexFile(w), harm(fs.readFileSync(indexFile(w))));
    const { stdout, stderr } = w.run("search", "otter", "--json");
    assert.match(stderr, /being rebuilt/);
    assert.equal(JSON.parse(stdout).length, 1);
  }
});

test("several processes index and search at once, and one is killed", async (t) => {
  const files = Array.from({ length: 300 }, (_, at) => [`d${at % 20}/${at}.txt`, `common item${at}\n`]);
  const w = world(t, Object.fromEntries(files));
  w.ok("runs");
  const victim = w.start("index");
  await w.until(() => indexFile(w));
  const searches = Array.from({ length: 5 }, () => w.start("search", "common", "--json", "--limit", 1000));
  const rebuild = w.start("index", "--rebuild");
  await victim.kill();
  for (const search of searches) assert.equal(JSON.parse((await search.done).stdout).length, 300);
  assert.equal((await rebuild.done).stdout, "Indexed 300 passages in 300 files.\n");
});
