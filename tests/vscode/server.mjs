// The server's process: its keys, a crash and a wrong program.
import assert from "node:assert/strict";
import fs from "node:fs";
import { complete, plan } from "../support/builder.mjs";
import { change, code, ended, model, page, propose, script, settings, startRun, TEN, w } from "./window.mjs";

code.scenario("an agent is connected with no terminal, by hooks that outlive this version of the extension", async (t) => {
  t.after(() => settings(""));
  await code.button("Connect an Agent…", code.view("Waiting").locator(".welcome-view")).click();
  await code.pick(/^Claude Code/);
  await code.pick(/^Read afterwards/);
  await code.view("Waiting").locator(".pane-header", { hasText: "autopilot" }).waitFor();
  await code.dialog(/Claude Code is set up.*Left to do/).waitFor();
  await code.picture("connected");
  await code.button("OK", code.dialog("Claude Code")).click();
  const [file] = fs.readdirSync(w.path(".claude"));
  const { command } = JSON.parse(w.read(`.claude/${file}`)).hooks.PreToolUse[0].hooks[0];
  // An update deletes the old version's folder, with the program in it.
  const [bundled] = fs.globSync(`${code.data}/extensions/countersign.countersign-*/bin`);
  fs.renameSync(bundled, `${bundled}.gone`);
  try {
    const input = JSON.stringify({ session_id: "updated", cwd: w.root, hook_event_name: "UserPromptSubmit", prompt: "After the update" });
    const { status, stderr } = w.run("-c", command, { program: "/bin/sh", env: { PATH: "/usr/bin:/bin" }, input });
    assert.deepEqual([status, stderr], [0, ""]);
    assert.match(w.ok("status"), /After the update/);
    w.ok("hook", "claude-code", { input: input.replace("UserPromptSubmit", "SessionEnd") });
  } finally {
    fs.renameSync(`${bundled}.gone`, bundled);
  }
  await code.command("Countersign: Disconnect an Agent…");
  await code.pick(/^Claude Code/);
  await code.button("OK", code.dialog("no longer calls")).click();
});

code.scenario("with no model that is said before a goal is asked for, and the model that is picked is remembered", async (t) => {
  t.after(() => settings(""));
  const config = `${w.countersignHome}/config.toml`;
  w.write(config, 'model = "anthropic:needs-a-key"\n');
  await code.press("Control+k", "g");
  await code.button("Set API Key…", code.dialog("no model")).waitFor();
  await code.picture("no-model");
  await code.button("Pick a Model…", code.dialog("no model")).click();
  await code.pick("Another model…");
  await code.answer("Model", model.name);
  await code.answer("Start a run", "Anything");
  await page.locator(".quick-input-list").getByText(model.name).waitFor();
  assert.ok(w.read(config).includes(model.name));
});

code.scenario("a key from the secret store reaches the model, and no file of Countersign's", async () => {
  const [key, old] = ["dummy-key-from-the-secret-store", code.serverPid()];
  await code.command("Countersign: Set API Key…");
  await code.pick("OpenAI");
  await code.answer("OpenAI API key", key);
  await w.until(() => code.serverPid() && code.serverPid() !== old);
  const first = model.requests.length;
  script.push(plan("Nothing"), complete());
  await startRun("Use the key");
  assert.equal((await model.request(first)).headers.authorization, `Bearer ${key}`);
  await ended("done");
  // Locks come and go while the folder is read.
  const entries = fs.readdirSync(w.countersignHome, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile() && !entry.name.endsWith(".lock"));
  assert.deepEqual(files.filter(({ parentPath, name }) => w.bytes(`${parentPath}/${name}`).includes(key)), []);
});

code.scenario("after a crash the server starts again, and knows the unsaved text", async () => {
  w.write("crash.txt", TEN);
  await code.open("crash.txt");
  await code.type("mine\n");
  process.kill(code.serverPid(), "SIGKILL");
  propose(change("crash.txt", 2, "two", "TWO"));
  await code.click(code.row("Waiting", "Ln 3"), "Approve");
  await code.shows(`mine\n${TEN.replace("two", "TWO")}`);
  assert.equal(w.read("crash.txt"), TEN);
});

code.scenario("a missing or mismatched program gives a message that says what to do", async () => {
  code.configure({ "countersign.path": w.path("../absent") });
  await code.notice(/no such program.*set countersign\.path/).waitFor();
  await code.view("Waiting").getByText("server is not running").waitFor();

  // A later release, as far as the extension can tell: it answers each request with another protocol's number.
  const later = `#!${process.execPath}
    if (process.argv[2] === "--version") console.log("countersign 9.0.0");
    else process.stdin.on("data", (bytes) => {
      for (const [, id] of String(bytes).matchAll(/"jsonrpc":"2.0","id":(\\d+)/g)) {
        const reply = JSON.stringify({ jsonrpc: "2.0", id: +id, result: { capabilities: { experimental: { countersign: { protocol: 99 } } } } });
        process.stdout.write("Content-Length: " + reply.length + "\\r\\n\\r\\n" + reply);
      }
    });`;
  fs.writeFileSync(w.path("../later"), later, { mode: 0o755 });
  code.configure({ "countersign.path": w.path("../later") });
  await code.notice(/speaks protocol 99.*Update the extension/).waitFor();
  code.configure({ "countersign.path": "" });
  await code.view("Waiting").getByText("Nothing waits for you").waitFor();
});
