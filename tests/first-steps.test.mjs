// What a newcomer does first, with no terminal: connect an agent, and choose a model.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { editor } from "./support/lsp.mjs";
import { startModel } from "./support/model.mjs";
import { repository, world } from "./support/world.mjs";

const WITH_VIEWS = { capabilities: { experimental: { countersign: true } } };
const details = ({ choices }) => Object.fromEntries(choices.map(({ text, detail }) => [text, detail]));

test("an agent is found, connected, tried, mended in place and disconnected", async (t) => {
  const w = world(t, { "../home/.gemini/installation_id": "1", "../programs/codex": "" });
  w.addToPath(w.path("../programs/codex"));
  const client = await editor(w, WITH_VIEWS);
  const connect = (text) => client.command("countersign.connect", { text });
  const offered = await connect();
  assert.deepEqual(offered.choices.slice(0, 2).map(({ label }) => label), ["Codex", "Gemini CLI"]);
  assert.deepEqual([details(offered).gemini, details(offered)["claude-code"]], ["installed, not connected", "not found on this machine"]);

  const { choices, then } = await connect("gemini");
  const answer = (text) => client.command(then.command, { ...then.argument, text });
  await assert.rejects(answer("either"), /no mode either/);
  assert.deepEqual([choices.map(({ label }) => label), w.exists(".gemini")], [["Approve each edit first", "Read afterwards"], false]);
  assert.match((await answer(choices[1].text)).message, /hook answers\. Left to do: Start Gemini.* in \.gemini\/settings\.json/);
  assert.equal(w.ok("mode"), "autopilot");
  assert.match((await connect("codex")).message, /not trusted\. Left to do: start Codex, and trust/);
  assert.equal(details(await connect()).gemini, "connected");

  w.ok("setup", "claude-code", "--user");
  const file = "../home/.claude/settings.json";
  const sound = w.read(file);
  w.write(file, sound.replaceAll("debug/countersign", "gone/countersign"));
  assert.match(details(await connect())["claude-code"], /^not working: .* differ/);
  await connect("claude-code");
  assert.deepEqual([JSON.parse(w.read(file)), w.exists(".claude")], [JSON.parse(sound), false]);

  for (const { text } of (await client.command("countersign.disconnect", {})).choices) {
    await client.command("countersign.disconnect", { text });
  }
  assert.deepEqual([fs.readdirSync(w.root), w.exists(file)], [[], false]);
});

test("with no model no goal is asked for, and a chosen model is remembered", async (t) => {
  const w = world(t, { "../countersign/config.toml": "# Mine\n[budgets]\nsteps = 3\n", "countersign.toml": 'model = "openai:theirs"\n' });
  const lookup = ({ path }) => path === "/v1/models" && { body: { data: [{ id: "small" }, { id: "large" }] } };
  Object.assign(w.env, { OPENAI_BASE_URL: (await startModel(t, [], { lookup })).env.OPENAI_BASE_URL, OLLAMA_HOST: "http://127.0.0.1:0" });
  const client = await editor(w, WITH_VIEWS);
  const choose = (text) => client.command("countersign.chooseModel", { text });
  assert.match((await client.command("countersign.model", {})).problem, /no model is named/);
  const goal = { title: "Start a build", then: { command: "countersign.build", argument: {} }, show: false };
  await assert.rejects(client.command("countersign.prompt", goal), /no model is named.*\nhint: choose a model, or set an API key$/);

  const { choices } = await choose();
  assert.deepEqual(choices.map(({ text, missingKey }) => missingKey ?? text), ["openai:small", "openai:large", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"]);
  await assert.rejects(choose(choices[2].text), /needs an API key/);
  await choose("openai:large");
  assert.match(w.read("../countersign/config.toml"), /^model = "openai:large"\n# Mine\n\[budgets\]\nsteps = 3\n$/);
  assert.ok((await client.command("countersign.prompt", goal)).uri);

  w.ok("trust");
  await choose("openai:small");
  assert.deepEqual(await (await editor(w, WITH_VIEWS)).command("countersign.model", {}), { model: "openai:small" });
  assert.match(w.read("../countersign/config.toml"), /^model = "openai:large"/, "other projects keep theirs");
});

test("no sentence that an editor can show advises an option of Countersign's command line", () => {
  const sources = fs.globSync(["server/crates/*/src/**/*.rs", "server/src/lsp/**/*.rs"], { cwd: repository });
  const advice = sources
    .filter((file) => !/(tests|typescript)\.rs$/.test(file))
    .flatMap((file) => {
      const [code] = fs.readFileSync(path.join(repository, file), "utf8").split("#[cfg(test)]\nmod tests {");
      const tokens = code.matchAll(/\/\/.*|'\\?.'|(terminal_hint\(\s*(?:format!\(\s*)?)?"((?:[^"\\]|\\[^])*)"/g);
      const shared = [...tokens].filter(([, forTerminal, text]) => text && !forTerminal).map(([, , text]) => text.replace(/`git [^`]*`/g, "git"));
      // With fewer words that are no options, it is a command that Countersign runs.
      return shared.filter((text) => /[ `]--[a-z]/.test(text) && text.split(" ").filter((word) => /^\w/.test(word)).length > 4).map((text) => `${file}: ${text}`);
    });
  assert.ok(sources.length > 100);
  assert.deepEqual(advice, []);
});

test("a closed pipe is no error, but feedback that is lost in one stays unsent", async (t) => {
  const w = world(t, { "a.txt": "one\n" });
  w.ok("comment", "add", "a.txt", "-m", "Remark");
  const unheard = (...words) => {
    // The program starts only once its reader has gone.
    const started = w.start("-c", 'read -r _; exec countersign "$@"', "sh", words, { program: "sh", input: null });
    started.child.stdout.destroy();
    started.child.stdin.end("\n");
    return started.done;
  };
  for (const words of [["comment", "list"], ["comment", "list", "--json"], ["setup", "codex"]]) {
    const { status, stderr } = await unheard(...words);
    assert.deepEqual([status, stderr], [0, ""]);
  }
  assert.ok(w.exists(".codex/hooks.json"));
  for (const words of [["send"], ["send", "--json"]]) assert.match((await unheard(...words)).stderr, /was not delivered/);
  assert.equal(w.json("comment", "list")[0].state, "draft");
});
