// Each provider's wire format, through a whole build.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { KEY, PROVIDERS, call, held, startModel } from "./support/model.mjs";
import { TASK, startOllama } from "./support/ollama.mjs";
import { world } from "./support/world.mjs";

const write = (file) => call("write_file", { path: file, content: `héllo 😀 ${file}\n` });
const complete = { calls: [call("finish", { summary: "Done" })] };

/** Starts a one-step build, which needs no planning turn. */
function start(t, { name, env }, { files, mode = "autopilot", goal = "Greet", args = [], settings = "" } = {}) {
  const recipe = `name = "greet"\ngoal = '${goal}'\n[[steps]]\ntitle = '${goal}'\n`;
  const place = world(t, { "recipe.toml": recipe, ...files });
  fs.writeFileSync(path.join(place.countersignHome, "config.toml"), settings);
  const model = name ? ["--model", name] : [];
  const build = place.start("build", "--recipe", "recipe.toml", "--mode", mode, "--start", model, args, { env });
  return { place, build };
}

async function finish(t, model, options) {
  const { place, build } = start(t, model, options);
  const { status, stdout, stderr } = await build.done;
  return { place, status, said: stdout + stderr, run: place.json("runs")[0] };
}

async function succeed(t, model, options) {
  const built = await finish(t, model, options);
  assert.equal(built.run?.status, "done", built.said);
  return built;
}

for (const provider of PROVIDERS) {
  describe(provider, { concurrency: 3 }, () => {
    const scripted = (t, replies, options) => startModel(t, replies, { provider, otherwise: complete, ...options });

    test("streamed calls are run, and their results and the thinking go back", async (t) => {
      const calls = [write("a.txt"), call("read_file", { path: "b.txt" })];
      const model = await scripted(t, [{ text: "Writing.", thinking: "pondering", calls }]);
      const { place } = await succeed(t, model, { files: { "b.txt": "the second file" } });
      assert.equal(place.read("a.txt"), "héllo 😀 a.txt\n");
      const { results, raw, headers } = model.requests[1];
      assert.equal(results.length, 2);
      assert.match(results[1], /the second file/);
      assert.match(raw, ["anthropic", "gemini"].includes(provider) ? /"signed:pondering"/ : /"pondering"/);
      assert.ok(Object.values(headers).some((value) => value.endsWith(KEY)));
    });

    for (const [usage, name] of [
      [{ input: 40_000, output: 20_000 }, "the usage of a turn with calls counts against the budget"],
      [null, "tokens are estimated where no usage is reported"],
    ]) {
      test(name, async (t) => {
        const model = await scripted(t, [{ text: usage ? "" : "word ".repeat(40_000), calls: [write("a")], usage }]);
        const { run, said } = await finish(t, model, { args: ["--max-tokens", 50_000] });
        assert.equal(run.status, "paused", said);
        assert.equal(model.requests.length, 1);
      });
    }

    // Ollama does not say how much came from its cache.
    if (provider !== "ollama") test("cached input costs a tenth, and is not counted as tokens", async (t) => {
      const usage = { input: 900_000, cached: 800_000, output: 1000 };
      const model = await scripted(t, [{ calls: [write("a")], usage }, { ...complete, usage }]);
      const { run } = await succeed(t, model, { settings: `[prices."${model.name}"]\ninput = 10\noutput = 100\n`, args: ["--max-cost", 5] });
      assert.deepEqual([run.budgets.tokens.used, run.budgets.cost.used], [202_000, 3.8]);
    });

    test("doctor tries the key", async (t) => {
      const lookup = ({ headers }) => (Object.values(headers).some((value) => value.endsWith(KEY)) ? { body: {} } : { status: 401, body: {} });
      const model = await scripted(t, [], { lookup });
      const w = world(t, { "../countersign/config.toml": `model = "${model.name}"` });
      const variable = `${provider.toUpperCase()}_API_KEY`;
      assert.match((await w.start("doctor", { env: model.env }).done).stdout, /ok +model: .*takes the key/);
      const { status, stdout } = await w.start("doctor", { env: { ...model.env, [variable]: "wrong-key" } }).done;
      assert.deepEqual([status, model.requests.length], [1, 0]);
      assert.match(stdout, new RegExp(`error model: .*answered 401.*\n +hint: check ${variable}`));
    });

    test("a call that is cut off, by the stream or by the length limit, writes nothing", async (t) => {
      const calls = [write("a.txt")];
      const model = await scripted(t, [{ calls, cut: "end" }, { calls, cut: "reset" }, { calls, cutOff: true }]);
      const { place } = await succeed(t, model);
      assert.equal(place.exists("a.txt"), false);
    });

    test("a rate limit is waited out for as long as the provider asks", async (t) => {
      const model = await scripted(t, [{ status: 429, headers: { "retry-after": "1.2" } }]);
      await succeed(t, model);
      const [first, second] = model.requests;
      assert.ok(second.time - first.time > 1100);
      assert.equal(second.raw, first.raw);
    });

    test("a refused key is tried once, and is neither shown nor stored", async (t) => {
      const model = await scripted(t, [{ status: 401, message: `wrong key ${KEY}` }]);
      const { place, status, said } = await finish(t, model);
      assert.notEqual(status, 0);
      assert.match(said, new RegExp(`401: wrong key \\[hidden\\][^]*${provider.toUpperCase()}_API_KEY`));
      assert.equal(model.requests.length, 1);
      const entries = fs.readdirSync(place.base, { recursive: true, withFileTypes: true });
      for (const entry of entries.filter((entry) => entry.isFile())) {
        assert.ok(!fs.readFileSync(path.join(entry.parentPath, entry.name)).includes(KEY), entry.name);
      }
    });

    test("with no model named, it is picked from the environment and announced", async (t) => {
      const model = await scripted(t, []);
      const { said } = await succeed(t, { env: model.env });
      assert.match(said, new RegExp(`${provider}:\\S+`));
    });
  });
}

test("two whole calls at index 0 that end with `stop` are two calls", async (t) => {
  const chunk = (delta, finish_reason) => ({ choices: [{ index: 0, delta, finish_reason }] });
  const whole = (id) => chunk({ tool_calls: [{ index: 0, id, function: write(id) }] });
  const events = [whole("a.txt"), whole("b.txt"), chunk({}, "stop"), "[DONE]"];
  const { place } = await succeed(t, await startModel(t, [{ events }], { otherwise: complete }));
  assert.deepEqual([place.read("a.txt"), place.read("b.txt")], ["héllo 😀 a.txt\n", "héllo 😀 b.txt\n"]);
});

test("Anthropic is asked to cache the instructions and the newest message", async (t) => {
  const model = await startModel(t, [{ calls: [write("a.txt")] }], { provider: "anthropic", otherwise: complete });
  await succeed(t, model);
  const { system, messages } = model.requests[1].body;
  assert.ok(system.at(-1).cache_control && messages.at(-1).content.at(-1).cache_control);
});

test("retries are bounded, and the last error names the provider's message", async (t) => {
  const otherwise = { status: 503, message: "overloaded", headers: { "retry-after": "0" } };
  const model = await startModel(t, [], { otherwise });
  assert.match((await finish(t, model)).said, /answered 503: overloaded/);
  assert.equal(model.requests.length, 10);
});

test("an error inside the stream is waited out in plain view, and the wait can be stopped", async (t) => {
  const otherwise = { events: [{ type: "error", error: { type: "overloaded_error", message: "Overloaded" } }] };
  const model = await startModel(t, [], { provider: "anthropic", otherwise });
  const { place, build } = start(t, model);
  await place.until(() => /trying again in 4\.0s: .*Overloaded/.test(build.stdout + build.stderr));
  place.ok("stop", place.json("runs")[0].id);
  await build.done;
  assert.equal(place.json("runs")[0].status, "stopped");
});

test("Anthropic gets thinking back between the calls, where it was", async (t) => {
  const calls = [write("a.txt"), { ...write("b.txt"), thinking: "and then" }];
  const model = await startModel(t, [{ thinking: "first", text: "Writing.", calls }], { provider: "anthropic", otherwise: complete });
  await succeed(t, model);
  const blocks = model.requests[1].body.messages[1].content;
  assert.deepEqual(blocks.map((block) => block.signature ?? block.type), ["signed:first", "text", "tool_use", "signed:and then", "tool_use"]);
});

test("ANTHROPIC_AUTH_TOKEN goes as a bearer's token", async (t) => {
  const model = await startModel(t, [], { provider: "anthropic", otherwise: complete });
  await succeed(t, { env: { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_AUTH_TOKEN: KEY } });
  const { authorization, "x-api-key": key } = model.requests[0].headers;
  assert.deepEqual([authorization, key], [`Bearer ${KEY}`, undefined]);
});

test("a compatible server gets its `reasoning` back", async (t) => {
  const chunk = (delta, finish_reason) => ({ choices: [{ index: 0, delta, finish_reason }] });
  const events = [chunk({ reasoning: "one " }), chunk({ reasoning: "two", tool_calls: [{ id: "a", function: write("a") }] }, "stop"), "[DONE]"];
  const model = await startModel(t, [{ events }], { otherwise: complete });
  await succeed(t, model);
  assert.equal(model.requests[1].body.messages[2].reasoning, "one two");
});

test("an MCP tool with a choice at the top of its schema is offered with all of its arguments", async (t) => {
  const text = { type: "string" };
  const inputSchema = { type: "object", anyOf: [{ properties: { id: text }, required: ["id"] }, { $ref: "#/$defs/named" }], $defs: { named: { properties: { name: text } } } };
  const results = {
    initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "own", version: "1" } },
    "tools/list": { tools: [{ name: "find", inputSchema }] },
  };
  const server = `require("readline").createInterface(process.stdin).on("line", (line) => {
    const { id, method } = JSON.parse(line), result = ${JSON.stringify(results)}[method];
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "unknown" } }) }));
  });`;
  const model = await startModel(t, [], { provider: "anthropic", otherwise: complete });
  await succeed(t, model, { settings: `[mcp.own]\ncommand = ${JSON.stringify([process.execPath, "-e", server])}\n` });
  const { properties, description } = model.requests[0].body.tools.find(({ name }) => name.includes("find")).input_schema;
  assert.deepEqual([properties, /must also meet.*"required":\["id"\]/.test(description)], [{ id: text, name: text }, true]);
});

test("doctor says what to do when AppArmor stops bubblewrap", (t) => {
  const w = world(t, { "../bin/bwrap": "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n" });
  fs.chmodSync(w.path("../bin/bwrap"), 0o755);
  w.addToPath(w.path("../bin/bwrap"));
  assert.match(w.ok("doctor"), /sandbox: .*uid map.*\n +hint: AppArmor stops it.*bwrap-userns-restrict/);
});

test("a silent server times out", async (t) => {
  const model = await startModel(t, [], { otherwise: held("never", { midway: true }) });
  const { said } = await finish(t, { ...model, env: { ...model.env, COUNTERSIGN_MODEL_TIMEOUT: "1" } });
  assert.match(said, /timed out[^]*COUNTERSIGN_MODEL_TIMEOUT/);
});

test("a redirect is not followed with the key", async (t) => {
  const other = await startModel(t, [], { provider: "anthropic" });
  const redirect = { status: 307, headers: { location: `${other.url}/v1/messages` } };
  const { said } = await finish(t, await startModel(t, [redirect], { provider: "anthropic" }));
  assert.match(said, /answered 307/);
  assert.equal(other.requests.length, 0);
});

describe("context", () => {
  const names = ["a", "b", "c", "d", "e", "f"];
  const files = Object.fromEntries(names.map((name) => [name, `the text of ${name}\n`.repeat(500)]));
  const reads = names.map((name) => ({ calls: [call("read_file", { path: name })] }));

  test("old results are removed before the context overflows", async (t) => {
    const model = await startModel(t, reads, { otherwise: complete });
    await succeed(t, { ...model, env: { ...model.env, COUNTERSIGN_CONTEXT_TOKENS: "16000" } }, { files });
    const { results } = model.requests[names.length];
    assert.match(results[0], /removed to save context/);
    assert.match(results.at(-1), /the text of f/);
  });

  test("a conversation that the provider finds too long is sent again, shorter", async (t) => {
    const overflow = { status: 400, message: "This model's maximum context length is 8192 tokens" };
    const model = await startModel(t, [...reads, overflow], { otherwise: complete });
    await succeed(t, model, { files });
    const [refused, shorter] = model.requests.slice(names.length);
    assert.ok(shorter.raw.length < refused.raw.length * 0.75);
  });
});

describe("metadata", () => {
  const ollama = (t, replies, lookup) => startModel(t, replies, { provider: "ollama", otherwise: complete, lookup });

  test("a model without tools is refused before any turn", async (t) => {
    const model = await ollama(t, [], () => ({ body: { capabilities: ["completion"] } }));
    assert.match((await finish(t, model)).said, /ollama:scripted does not support tools/);
    assert.equal(model.requests.length, 0);
  });

  test("a failed look-up is made again, and its answer sets Ollama's context", async (t) => {
    const answer = { body: { capabilities: ["tools"], model_info: { "llama.context_length": 20_000 } } };
    const replies = [{ calls: [write("a.txt")] }, { calls: [write("b.txt")] }];
    const model = await ollama(t, replies, () => (model.requests.length === 0 ? { status: 500, body: {} } : answer));
    await succeed(t, model);
    const contexts = model.requests.slice(0, 3).map((request) => request.body.options.num_ctx);
    assert.deepEqual(contexts, [32_768, 20_000, 20_000]);
    assert.equal(model.lookups.filter((lookup) => lookup.time > model.requests[0].time).length, 1);
  });

  test("with no key and no model in Ollama, the error says what to set", async (t) => {
    const model = await ollama(t, [], () => ({ body: { models: [] } }));
    const { status, said } = await finish(t, { env: model.env });
    assert.equal(status, 2);
    assert.match(said, /no local model[^]*ANTHROPIC_API_KEY/);
  });
});

test("a model that a real Ollama lacks gets the command that downloads it", async (t) => {
  const { env } = await startOllama(t);
  assert.match((await finish(t, { name: "ollama:absent", env })).said, /ollama pull absent/);
});

test("a real model in a real Ollama makes a call that is approved and applied", async (t) => {
  const { url, chat } = await startOllama(t, "chat");
  for (const [provider, env] of Object.entries({
    ollama: { OLLAMA_HOST: url },
    openai: { OPENAI_BASE_URL: `${url}/v1` },
    anthropic: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY },
  })) {
    await t.test(`in the format of ${provider}`, async (t) => {
      const options = { mode: "copilot", goal: TASK };
      const { place } = start(t, { name: `${provider}:${chat}`, env }, options);
      const proposal = await place.until(() => place.json("pending")[0]);
      assert.equal(place.exists("sky.txt"), false);
      place.ok("approve", proposal.id);
      assert.equal(await place.until(() => place.read("sky.txt")), "blue sky");
    });
  }
});
