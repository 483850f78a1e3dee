import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { editor } from "./support/lsp.mjs";
import { binary, world } from "./support/world.mjs";

const AGENTS = {
  "claude-code": [".claude/settings.local.json", "PreToolUse"],
  codex: [".codex/hooks.json", "PreToolUse"],
  gemini: [".gemini/settings.json", "BeforeTool"],
};
const LINT = { matcher: "Bash", hooks: [{ type: "command", command: "lint // all" }] };

for (const [name, [file, event]] of Object.entries(AGENTS)) {
  test(`setup ${name} shows its change in a dry run, can be run twice, and leaves nothing behind`, (t) => {
    const w = world(t);
    assert.match(w.ok("setup", name, "--dry-run"), new RegExp(`^\\+ +"${event}"`, "m"));
    assert.deepEqual(fs.readdirSync(w.root), []);
    const summary = w.ok("setup", name);
    assert.match(summary, name === "codex" ? /trust these hooks/ : /is set up/);
    assert.equal(summary.split("\n").length, 3);
    const once = w.read(file);
    assert.match(w.ok("setup", name), /is up to date/);
    assert.equal(w.read(file), once);
    w.ok("setup", name, "--remove");
    assert.match(w.ok("setup", name, "--remove"), /has no hooks/);
    assert.deepEqual(fs.readdirSync(w.root), []);
  });

  test(`setup ${name} keeps the rest of the settings as they were saved`, (t) => {
    const w = world(t);
    const settings = { description: "é", hooks: { [event]: [LINT] } };
    const layouts = [JSON.stringify(settings), JSON.stringify(settings, null, "\t").replaceAll("\n", "\r\n")];
    // Codex and Gemini CLI cannot read past a BOM, so there it goes.
    const bom = name === "claude-code" ? "\uFEFF" : "";
    for (const saved of layouts) {
      w.write(file, `\uFEFF${saved}`);
      fs.chmodSync(w.path(file), 0o600);
      w.ok("setup", name);
      const { description, hooks } = JSON.parse(w.read(file).slice(bom.length));
      assert.deepEqual([description, hooks[event][0], hooks[event].length], ["é", LINT, 2]);
      assert.equal(/[^\r]\n/.test(w.read(file)), !saved.includes("\r\n"));
      w.ok("setup", name, "--remove");
      assert.deepEqual([w.read(file), fs.statSync(w.path(file)).mode & 0o777], [bom + saved, 0o600]);
    }
  });
}

const OWN_FILES = {
  copilot: [".github/hooks/countersign.json", ".copilot/config.json", (root) => ({ trustedFolders: [root] })],
  opencode: [".opencode/plugins/countersign.js"],
  pi: [".pi/extensions/countersign.js", ".pi/agent/trust.json", (root) => ({ [root]: true })],
};

for (const [name, [file, trustFile, trust]] of Object.entries(OWN_FILES)) {
  test(`setup ${name} writes a file of its own, and doctor finds each way in which it is skipped`, (t) => {
    const w = world(t);
    const fault = (pattern, options = {}) => assert.match(w.run("doctor", options).stdout, new RegExp(`error ${name}: .*${pattern}`));
    w.ok("setup", name);
    if (trust) {
      fault("not trusted");
      w.write(path.join(w.home, trustFile), `// Saved\n${JSON.stringify(trust(w.root))}`);
    } else {
      fault("OPENCODE_PURE", { env: { OPENCODE_PURE: "1" } });
    }
    assert.match(w.ok("doctor"), new RegExp(`ok +${name}`));
    w.ok("setup", name, "--user");
    fault("set up twice");
    w.ok("setup", name, "--user", "--remove");
    w.write(file, w.read(file).slice(0, -9));
    fault("differ from what this program installs");
    w.ok("setup", name, "--remove");
    assert.deepEqual(fs.readdirSync(w.root), []);
    w.write(file, "mine\n");
    assert.match(w.run("setup", name).stderr, /is not Countersign's own/);
    assert.equal(w.read(file), "mine\n");
  });
}

test("in a further work tree, doctor finds an agent that is set up only in the main one", (t) => {
  const w = world(t);
  w.git("init");
  w.git("commit", "--allow-empty", "-m", "First");
  w.git("worktree", "add", "../x");
  const cwd = "../x";
  w.ok("setup", "gemini");
  assert.match(w.run("doctor", { cwd }).stdout, /error gemini: .* skips those hooks in this work tree\n.*countersign setup gemini/);
  w.ok("setup", "gemini", { cwd });
  w.ok("setup", "claude-code", { cwd });
  assert.deepEqual([w.exists(".claude/settings.local.json"), w.exists("../x/.claude")], [true, false]);
  for (const cwd of [".", "../x"]) assert.match(w.ok("doctor", { cwd }), /ok +claude-code.*ok +gemini/s);
});

test("comments stay where the agent allows them, and are refused by line where it does not", (t) => {
  const saved = '// Mine\n{\n  "ui": { "theme": "a//b" } /* dark */ // really\n}\n';
  const w = world(t, { ".gemini/settings.json": saved, ".codex/hooks.json": saved, ".claude/settings.local.json": "[]" });
  w.ok("setup", "gemini");
  assert.ok(w.read(".gemini/settings.json").includes('"a//b" }, /* dark */ // really\n  "hooks": {\n'));
  w.ok("setup", "gemini", "--remove");
  assert.match(w.run("setup", "codex").stderr, /hooks\.json: .* line 1/);
  assert.match(w.run("setup", "claude-code").stderr, /must be JSON objects/);
  assert.deepEqual([w.read(".gemini/settings.json"), w.read(".codex/hooks.json")], [saved, saved]);
});

test("white space that the agent cannot parse is named with its line, by setup and by doctor", (t) => {
  const file = ".claude/settings.local.json";
  const w = world(t, { [file]: '{\n  "note": "a\u00a0b"\n}\n', ".gemini/settings.json": "// a\u00a0b\n{}\n" });
  w.ok("setup", "gemini");
  w.ok("setup", "claude-code");
  const saved = w.read(file);
  for (const [from, to, cause] of [
    ['  "note"', '\u00a0 "note"', /line 2 has a no-break space \(U\+00A0\)/],
    ["{", "{\u3000", /line 1 .*U\+3000/],
  ]) {
    w.write(file, saved.replace(from, to));
    assert.match(w.run("setup", "claude-code").stderr, cause);
    assert.match(w.run("doctor").stdout, cause);
    assert.equal(w.read(file), saved.replace(from, to));
  }
});

test("setup --user writes through a link, and setup refuses inside a run", (t) => {
  const w = world(t, { "../dotfiles/claude.json": '{ "model": "opus" }\n' });
  fs.mkdirSync(path.join(w.home, ".claude"));
  fs.symlinkSync(w.path("../dotfiles/claude.json"), path.join(w.home, ".claude/settings.json"));
  assert.match(w.run("exec", "--", "countersign", "setup", "claude-code").stderr, /from inside a run/);
  w.ok("setup", "claude-code", "--user");
  assert.deepEqual(Object.keys(JSON.parse(w.read("../dotfiles/claude.json"))), ["model", "hooks"]);
  assert.deepEqual(fs.readdirSync(w.root), []);
});

test("a program in an awkward folder is called rightly, and setup replaces the hooks of one that moved", (t) => {
  const w = world(t);
  const program = path.join(w.base, "it's a $folder", "countersign");
  fs.mkdirSync(path.dirname(program));
  fs.copyFileSync(binary, program);
  w.ok("setup", "gemini", { program });
  assert.match(w.ok("doctor", { program }), /ok +gemini/);
  assert.match(w.run("doctor").stdout, /error gemini: .* differ from what this program installs\n.*countersign setup gemini/);
  w.ok("setup", "gemini");
  assert.equal(JSON.parse(w.read(".gemini/settings.json")).hooks.BeforeTool.length, 1);
  w.ok("doctor");
  w.write(".gemini/settings.json", `\uFEFF${w.read(".gemini/settings.json")}`);
  assert.match(w.run("doctor").stdout, /error gemini: .* starts with a BOM/);
});

test("hooks outlive the folder of the version that set them up, and follow the update", (t) => {
  const w = world(t);
  const [old, updated] = ["0.1.0", "0.2.0"].map((version) => path.join(w.base, `extensions/countersign-${version}/bin/countersign`));
  fs.cpSync(binary, old);
  w.ok("setup", "claude-code", { program: old });
  const settings = w.read(".claude/settings.local.json");
  fs.cpSync(old, updated);
  fs.rmSync(path.join(old, "../.."), { recursive: true });

  const { command } = JSON.parse(settings).hooks.PreToolUse[0].hooks[0];
  const call = { session_id: "s", cwd: w.root, hook_event_name: "PreToolUse", tool_name: "Glob", tool_input: {} };
  w.ok("-c", command, { program: "sh", input: JSON.stringify(call) });

  fs.appendFileSync(updated, "a newer build");
  w.ok("pending", { program: updated });
  assert.equal(fs.statSync(command.split(" ")[0]).size, fs.statSync(updated).size);
  assert.match(w.ok("doctor", { program: updated }), /ok +claude-code/);
  assert.equal(w.read(".claude/settings.local.json"), settings);
});

test("doctor runs no command of a repository's", (t) => {
  const hooks = { PreToolUse: [{ hooks: [{ type: "command", command: "touch ran; countersign hook codex" }] }] };
  const w = world(t, { ".codex/hooks.json": JSON.stringify({ hooks }) });
  assert.equal(w.run("doctor").status, 1);
  assert.ok(!w.exists("ran"));
});

test("doctor names each broken link of the chain", async (t) => {
  const w = world(t, { "countersign.toml": 'checks = ["make"]\n' });
  const fresh = w.ok("doctor");
  for (const line of [/ok +store/, /note +settings: .* not trusted/, /note +model/, / sandbox: /, /note +editors/]) {
    assert.match(fresh, line);
  }
  await editor(w);
  await w.until(() => /ok +editors: 1 editor/.test(w.ok("doctor")));

  w.ok("setup", "claude-code");
  for (const [file, content, fault] of [
    [".claude/settings.json", '{ "disableAllHooks": true }', /error claude-code: .* switches the hooks off/],
    ["../countersign/config.toml", 'model = "anthropic:some"\n', /error model: .*ANTHROPIC_API_KEY/s],
    ["../countersign/config.toml", '\nmodle = "x"\n', /error settings: .*config\.toml:2: unknown field/],
  ]) {
    w.write(file, content);
    const { status, stdout } = w.run("doctor");
    assert.equal(status, 1);
    assert.match(stdout, fault);
  }
  w.write("../damaged/store.db/in-the-way", "");
  assert.match(w.run("doctor", { env: { COUNTERSIGN_HOME: w.path("../damaged") } }).stdout, /error store/);
});
