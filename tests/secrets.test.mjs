// Whatever must not be kept has LEAK in it. An attached editor holds the store open, so that its
// log stays on the disk to be searched, and writes the plan documents.
import assert from "node:assert/strict";
import { test } from "node:test";
import { AUTOPILOT, complete, does, edit, mentions, read, shell, site } from "./support/builder.mjs";
import { answer, session } from "./support/hooks.mjs";
import { editor } from "./support/lsp.mjs";
import { change, propose } from "./support/patches.mjs";
import { backUp, kept } from "./support/stored.mjs";
import { tool, world } from "./support/world.mjs";

const TOKEN = ["ghp", "LEAK7Lm2Xv9Tb4Rk8WzN3pY6hJdF5sC1gA0e"].join("_");
const KEY = `-----BEGIN PRIVATE KEY-----\n${"LEAK".repeat(16)}\n-----END PRIVATE KEY-----\n`;
const SECRET_FILES = {
  ".dev.vars": "A=LEAK\n",
  "service-account.json": JSON.stringify({ type: "service_account", private_key: KEY }),
  id_ed25519_deploy: "LEAK\n",
  "deploy/app-4711.json": JSON.stringify({ type: "service_account", private_key: KEY }),
  "deploy/signing": `\uFEFF${KEY.replaceAll("\n", "\r\n")}`,
  "config/prod.yaml": `github:\n  token: ${TOKEN}\n`,
  "config/latin1.properties": Buffer.from(`# Configuración\ngithub.token=${TOKEN}\n`, "latin1"),
  "config/utf16.json": Buffer.from(`\uFEFF{"token": "${TOKEN}"}\r\n`, "utf16le"),
};

function nothingLeaks(w) {
  backUp(w);
  assert.deepEqual(kept(w, /LEAK[\w-]*/), []);
}

test("a program under exec gets its real arguments, which are kept masked", async (t) => {
  const w = world(t);
  w.env.OPENAI_API_KEY = "LEAK-of-no-known-shape";
  await editor(w);
  const words = [TOKEN, w.env.OPENAI_API_KEY, "--password", "LEAK", "https://me:LEAK@host/"];
  assert.equal(w.ok("exec", "--", "sh", "-c", 'touch made; echo "$@"', "sh", words), words.join(" "));
  const masks = /\[masked ghp_ \w{8}\] \[masked OPENAI_API_KEY\] --password \[masked\] \S*me:\[masked\]@host/;
  assert.match(w.json("runs")[0].goal, masks);
  w.ok("index", "add", "run:r1");
  nothingLeaks(w);
  w.ok("undo", "--yes");
  assert.ok(!w.exists("made"));
});

test("a hooked prompt, to-do list and command are kept masked, and the command is still undone", async (t) => {
  const { w, start, call } = await session(t, "claude-code", { "a.txt": "a\n" });
  const waiting = () => w.until(() => w.json("pending").find(({ kind }) => kind === "command"));
  await call("UserPromptSubmit", { prompt: `Use ${TOKEN}. ${"x".repeat(1940)} ${TOKEN}` });
  const todos = [{ content: `Log in with ${TOKEN}`, status: "in_progress" }];
  await call("PreToolUse", { tool_name: "TodoWrite", tool_input: { todos } });
  // The summary is cut inside the second token.
  const command = `GH_TOKEN=${TOKEN} gh api ${"x".repeat(83)} ${TOKEN} > a.txt`;
  const bash = { tool_name: "Bash", tool_input: { command } };
  await call("PreToolUse", bash);
  const asking = start("PermissionRequest", bash);
  const { id } = await waiting();
  assert.match(w.ok("show", id), /GH_TOKEN=\[masked ghp_ \w+\] gh api x+ \[masked ghp_ \w+\] > a.txt/);
  nothingLeaks(w);
  w.ok("approve", id, "--allow");
  assert.deepEqual(await answer(asking), { decision: "allow" });
  w.write("a.txt", "changed\n");
  await call("PostToolUse", bash);
  w.write("mine.txt", "written after the command ended\n");

  assert.equal((await call("PermissionRequest", bash)).decision, "allow");
  await call("PostToolUse", bash);
  const other = start("PermissionRequest", { ...bash, tool_input: { command: command.replace("A0e", "B1f") } });
  w.ok("deny", (await waiting()).id);
  assert.equal((await answer(other)).decision, "deny");
  await call("Stop");
  nothingLeaks(w);
  w.ok("undo", "--yes");
  assert.deepEqual([w.read("a.txt"), w.exists("mine.txt")], ["a\n", true]);
});

test("the Builder's model gets the real goal, and its command runs as it was written", async (t) => {
  const replies = [does("plan", { steps: [{ title: `Print ${TOKEN}` }] }), shell(`echo ${TOKEN}`), complete(`Printed ${TOKEN}.`)];
  const { w, model, waiting, ends } = await site(t, {}, replies);
  await editor(w);
  const build = w.start("build", `Print ${TOKEN}`, "--start");
  w.ok("approve", (await waiting("command")).id);
  await ends(build);
  assert.equal(mentions(model.requests[0], TOKEN), 1);
  assert.ok(model.requests[2].results.at(-1).includes(TOKEN));
  await w.until(() => kept(w, /Printed \S*masked/).some((found) => found.startsWith("plans/")));
  nothingLeaks(w);
});

test("a question is masked in the document of its answer", async (t) => {
  const { w, model } = await site(t, { "a.txt": "a\n" }, [`No, ${TOKEN} has expired.`]);
  const client = await editor(w);
  await client.command("countersign.ask", { text: `Why is ${TOKEN} refused?` });
  await w.until(() => kept(w, /has expired/).length > 0);
  assert.ok(mentions(model.requests[0], TOKEN) > 0);
  nothingLeaks(w);
});

test("an agent's replies and comments are kept masked", async (t) => {
  const { w, call } = await session(t, "claude-code", { "a.txt": "a\n" });
  const id = w.ok("comment", "add", "a.txt", "-m", "Which token?");
  w.ok("send");
  await call("UserPromptSubmit", { prompt: "go" });
  const command = `countersign comment reply ${id} -m 'I used ${TOKEN}'`;
  await call("PreToolUse-Bash", { tool_input: { command } });
  // An agent may run the command although its hook has recorded it.
  w.ok("-c", command, { program: "sh" });
  w.ok("exec", "--", "countersign", "comment", "add", "a.txt", "-m", `Revoke ${TOKEN}`);
  const [asked, added] = w.json("comment", "list");
  assert.match([...asked.replies.map(({ body }) => body), added.body].join(), /^I used \[masked ghp_ \w+\],Revoke \[masked ghp_ \w+\]$/);
  nothingLeaks(w);
});

test("a repair is not resumed with a masked check", async (t) => {
  const w = world(t);
  const repair = await w.start("repair", "--check", `test ${TOKEN} = other`).done;
  assert.equal(repair.status, 1, repair.stderr);
  assert.match(w.run("resume").stderr, /held a token, which was not kept/);
  nothingLeaks(w);
});

test("secret files are neither copied, indexed nor reviewed, and their lookalikes are", async (t) => {
  const shaped = TOKEN.replace("LEAK", "Fake");
  const ordinary = {
    "src/client.py": `import os\nTOKEN = "${shaped}"\n`,
    "tests/reply.json": `{ "access_token": "${shaped}" }\n`,
    "package-lock.json": `{ "secret": "${shaped}" }\n`,
    ".env.example": `TOKEN=${shaped}\n`,
  };
  const w = world(t, { ...SECRET_FILES, ...ordinary });
  await editor(w);
  const { stderr } = w.run("exec", "--", "sh", "-c", 'cp config/prod.yaml copy.txt; for f; do echo >> "$f"; done', "sh", Object.keys(ordinary));
  assert.match(stderr, /copy.txt changed too, and undo cannot restore it/);
  w.ok("undo", "--yes", "--skip", "copy.txt");
  for (const [file, content] of Object.entries(ordinary)) assert.equal(w.read(file), content);
  assert.match(w.ok("search", "import os"), /client.py/);
  for (const file of Object.keys(SECRET_FILES)) assert.match(w.run("index", "add", file).stderr, /holds secrets/);
  const review = w.start("review", ".");
  w.ok("close", await w.until(() => /\bv\d+/.exec(review.stderr)?.[0]));
  nothingLeaks(w);
});

test("the Builder cannot grep, edit or print a file that is secret by its content, and a read asks", async (t) => {
  const file = "config/prod.yaml";
  const replies = [does("grep", { pattern: "." }), edit(file, "github", "gitlab"), shell("cat config/* deploy/*"), read(file), complete()];
  const { w, model, build, waiting, ends } = await site(t, SECRET_FILES, replies);
  w.addToPath(tool("bubblewrap"));
  const run = build(1, AUTOPILOT);
  w.ok("deny", (await waiting("read")).id);
  await ends(run);
  assert.match(model.requests.at(-1).results[2], /(Permission denied[^]*){3}/);
  assert.equal(mentions(model.requests.at(-1), "LEAK"), 0);
});

for (const [file, secret] of [
  [".env.local", `B=LEAK${"-long".repeat(2000)}LEAK`],
  ["settings.ini", `token = ${TOKEN}`],
]) {
  test(`nothing stays of ${file} once its edit is denied`, async (t) => {
    const w = world(t, { [file]: `A=1\n${secret}\n` });
    const client = await editor(w);
    const id = propose(w, change(file, 1, "A=1", "A=LEAK-new"));
    assert.match(w.ok("show", id), /holds secrets[^]*\+A=LEAK-new/);
    w.write(file, `${w.read(file)}C=3\n`);
    await client.command("countersign.preview", { proposal: id, uri: w.uri(file) });
    backUp(w);
    assert.deepEqual(kept(w, /LEAK/).filter((found) => found.startsWith("backup")), []);
    await w.until(() => kept(w, /LEAK/).some((found) => found.startsWith("plans/")));
    w.ok("deny", id, "-m", "leave it");
    await w.until(() => kept(w, /leave it|denied/).some((found) => found.startsWith("plans/")));
    nothingLeaks(w);
    assert.match(w.ok("show", id), /erased[^]*leave it/);
  });
}

test("a plan that a closed editor left behind goes with the secret in it", async (t) => {
  const w = world(t, { ".env": "A=1\nB=LEAK\n" });
  const client = await editor(w);
  const id = propose(w, change(".env", 1, "A=1", "A=2"));
  await w.until(() => kept(w, /LEAK/).some((found) => found.startsWith("plans/")));
  await client.quit();
  w.ok("deny", id);
  nothingLeaks(w);
});

test("of an edit that is approved in part, only what undo needs stays", (t) => {
  const before = "A=1\n\n\n\n\n\n\n\nB=1\n";
  const w = world(t, { ".env": before });
  const id = propose(w, `${change(".env", 1, "A=1", "A=2")}@@ -9 +9 @@\n-B=1\n+B=LEAK\n`);
  w.ok("approve", id, "--hunk", 1);
  w.ok("deny", id);
  nothingLeaks(w);
  w.ok("deny", propose(w, change(".env", 1, "A=2", "A=3")));
  w.ok("undo", "r1");
  assert.equal(w.read(".env"), before);
});

test("a token that is typed into an ordinary file is not stored by an undo, a redo, an approval or a suggestion", (t) => {
  const settings = (port, token) => `port: ${port}\nx: 1\ny: 2\ntoken: ${token}\n`;
  const w = world(t, { "config.yaml": settings(1, "TODO"), other: "1\n" });
  const refuses = (port, ...words) => {
    w.write("config.yaml", settings(port, TOKEN));
    assert.match(w.run(...words).stderr, /config.yaml cannot be stored with the secret/);
    assert.equal(w.read("config.yaml"), settings(port, TOKEN));
  };
  w.ok("approve", propose(w, change("config.yaml", 1, "port: 1", "port: 2")));
  w.ok("undo");
  refuses(1, "redo");
  w.write("config.yaml", settings(1, "TODO"));
  const suggestion = w.ok("comment", "add", "config.yaml", "--at", "2", "--suggest", "x: 2");
  refuses(1, "approve", propose(w, change("config.yaml", 1, "port: 1", "port: 3")));
  refuses(1, "comment", "apply", suggestion);
  assert.equal(w.json("comment", "list")[0].anchor, "exact");
  w.write("config.yaml", settings(1, "TODO"));
  w.ok("approve", propose(w, change("config.yaml", 1, "port: 1", "port: 2") + change("other", 1, "1", "2")));
  refuses(2, "undo");
  w.ok("undo", "--skip", "config.yaml");
  assert.equal(w.read("other"), "1\n");
  nothingLeaks(w);
});

test("a token that is typed while a proposal waits does not stay from a look at its diff", async (t) => {
  const w = world(t, { "config.yaml": "port: 1\ntoken: TODO\n" });
  const id = propose(w, change("config.yaml", 1, "port: 1", "port: 2"));
  w.write("config.yaml", `port: 1\ntoken: ${TOKEN}\n`);
  const client = await editor(w);
  await client.command("countersign.preview", { proposal: id, uri: w.uri("config.yaml") });
  w.ok("deny", id);
  backUp(w);
  await w.until(() => !kept(w, /LEAK/).length, () => kept(w, /LEAK/).join());
});

test("erasing a secret spares the same content where a comment or another proposal has it", (t) => {
  const w = world(t, { ".env": "A=1\n", ".env.example": "A=1\n", ".env.local": "B=1\n" });
  w.ok("comment", "add", ".env.local", "--at", "1", "-m", "why?");
  const sample = propose(w, change(".env.example", 1, "A=1", "A=2"));
  w.ok("deny", propose(w, change(".env", 1, "A=1", "A=2") + change(".env.local", 1, "B=1", "B=2")));
  w.ok("approve", sample);
  w.write(".env.local", "new\nB=1\n");
  assert.deepEqual([w.read(".env.example"), w.json("comment", "list")[0].start.line], ["A=2\n", 2]);
});

test("a hooked edit of a secret leaves nothing if it is denied, or refused in the agent's own prompt", async (t) => {
  for (const attached of [true, false]) {
    const { w, start, call, waiting } = await session(t, "claude-code", { ".env": "A=1\nB=LEAK\n" }, { attached });
    const hook = start("PreToolUse-Edit", { tool_input: { file_path: w.path(".env"), old_string: "A=1", new_string: "A=2" } });
    if (attached) w.ok("deny", (await waiting()).id);
    assert.equal((await answer(hook)).decision, attached ? "deny" : "ask");
    if (!attached) await call("Stop");
    // An editor may be writing the plan with the hunks just then, and takes them out again.
    if (attached) await w.until(() => !kept(w, /LEAK/).length, () => kept(w, /LEAK/).join());
    else assert.deepEqual(kept(w, /LEAK/), []);
  }
});

test("the Builder goes on after its edit of a secret is denied and erased", async (t) => {
  const { w, model, build, waiting, ends } = await site(t, { ".env": "A=1\nB=LEAK\n" }, [read(".env"), edit(".env", "A=1", "A=2"), complete()]);
  const run = build(1, AUTOPILOT);
  w.ok("approve", (await waiting("read")).id);
  w.ok("deny", (await waiting("edit")).id, "-m", "not that");
  await ends(run);
  assert.match(model.requests[2].results.at(-1), /denied[^]*not that/);
  nothingLeaks(w);
});

const SEARCHES = {
  "claude-code": [
    "PreToolUse",
    ["Grep", { pattern: "A", path: ".env" }, ".env"],
    ["Grep", { pattern: "a=", glob: "*.rs,.env*", output_mode: "content", "-i": true }, ".env"],
    ["Grep", { pattern: "token:", output_mode: "content" }, "config/prod.yaml"],
    ["Grep", { pattern: "token:" }],
    ["Grep", { pattern: "A=", output_mode: "content" }],
    ["Grep", { pattern: "token", glob: "*.{rs,py}", output_mode: "content" }],
  ],
  gemini: [
    "BeforeTool",
    ["read_many_files", { include: ["a.rs", ".env"] }, ".env"],
    ["read_many_files", { include: ["./config/"] }, "config/prod.yaml"],
    ["read_many_files", { include: ["**/*.yaml"] }, "config/prod.yaml"],
    ["read_many_files", { include: ["*.rs"] }],
    ["grep_search", { pattern: "A=", no_ignore: true }, ".env"],
    ["grep_search", { pattern: "token", dir_path: "config" }, "config/prod.yaml"],
    ["grep_search", { pattern: "nowhere" }],
  ],
};

for (const [agent, [event, ...searches]] of Object.entries(SEARCHES)) {
  test(`a search by ${agent} waits if it would show a secret file`, async (t) => {
    const files = { ".gitignore": ".env\n", ".env": "A=1\n", "a.rs": "token: A=\n", "config/prod.yaml": SECRET_FILES["config/prod.yaml"] };
    const { w, start, waiting } = await session(t, agent, files);
    for (const [tool_name, tool_input, secret] of searches) {
      const hook = start(event, { tool_name, tool_input });
      if (secret) {
        const { id, summary } = await waiting();
        assert.equal(summary, `read ${secret}`);
        w.ok("deny", id);
      }
      assert.equal((await answer(hook)).decision, secret && "deny", JSON.stringify(tool_input));
    }
  });
}
