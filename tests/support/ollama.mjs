// A real Ollama on loopback, with two very small real models. They prove wire formats, not quality.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:net";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import { tool, world } from "./world.mjs";

/** What the chat model can do, when a message ends with it. */
export const TASK = 'Write "blue sky" to the file sky.txt';

// So small a model calls a tool only when it is shown examples and little else. The template leaves
// out the instructions, and all of a message but its end. The examples have the form of a forced call.
const END = `slice .Content (len (slice .Content ${TASK.length}))`;
const example = (content, path) => `<|im_start|>user
Write "${content}" to the file ${path}<|im_end|>
<|im_start|>assistant
{"why":"${content}","name":"write_file","arguments":{"path":"${path}","content":"${content}"}}<|im_end|>
`;
const TEMPLATE = `{{ if .Tools }}${example("one", "a.txt")}${example("good day", "notes.md")}{{ end }}
{{- range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ .Role }}
{{ if gt (len .Content) ${TASK.length} }}{{ ${END} }}{{ else }}{{ .Content }}{{ end }}
{{- if .ToolCalls }}{{ range .ToolCalls -}}
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{- end }}{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
`;

const FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "model.safetensors"];
const MODELS = {
  chat: {
    repository: "HuggingFaceTB/SmolLM2-135M-Instruct",
    weights: "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
    files: FILES,
    // `top_k` keeps it repeatable through the OpenAI endpoint, which overrides a temperature.
    modelfile: `PARAMETER top_k 1\nPARAMETER num_predict 80\nPARAMETER stop <|im_end|>\nTEMPLATE """${TEMPLATE}"""`,
  },
  embedding: {
    repository: "sentence-transformers/all-MiniLM-L6-v2",
    weights: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    files: [...FILES, "modules.json", "1_Pooling/config.json"],
    modelfile: "",
    // `ollama create` drops the folder from a file's name, so one config.json would replace the other.
    prepare(folder) {
      const read = (file) => JSON.parse(fs.readFileSync(path.join(folder, file), "utf8"));
      const write = (file, value) => fs.writeFileSync(path.join(folder, file), JSON.stringify(value));
      const modules = read("modules.json").map((module) => ({ ...module, path: "." }));
      write("config.json", { ...read("config.json"), ...read("1_Pooling/config.json") });
      write("modules.json", modules);
      fs.rmSync(path.join(folder, "1_Pooling"), { recursive: true });
    },
  },
};

/**
 * Starts a server that ends with the test `t`, and has the models asked for: "chat", "embedding"
 * or both. Returns { url, env, chat, embedding }, the last two being names without a provider.
 * A model is downloaded once, from HF_ENDPOINT or Hugging Face, and kept beside the program.
 */
export async function startOllama(t, ...wanted) {
  const program = tool("ollama");
  const place = world(t);
  const url = `http://127.0.0.1:${await freePort()}`;
  Object.assign(place.env, {
    OLLAMA_HOST: url,
    OLLAMA_MODELS: path.resolve(program, "../../models"),
    OLLAMA_NO_CLOUD: "1",
    // Another test's server may be adding a model to the same folder.
    OLLAMA_NOPRUNE: "1",
  });
  const server = place.start("serve", { program });
  await place.until(() => server.stderr.includes("Listening on"));
  const { models } = await (await fetch(`${url}/api/tags`)).json();

  const names = {};
  for (const kind of wanted) {
    const model = MODELS[kind];
    const modelfile = `FROM .\nPARAMETER num_thread 1\n${model.modelfile}\n`;
    const name = (names[kind] = `${kind}:${sha256(model.weights + modelfile).slice(0, 12)}`);
    if (models.some((known) => known.name === name)) continue;
    await download(model, place.path(kind));
    place.write(`${kind}/Modelfile`, modelfile);
    const created = await place.start("create", name, { program, cwd: kind }).done;
    assert.equal(created.status, 0, created.stderr.slice(-500));
  }
  return { url, env: { OLLAMA_HOST: url }, ...names };
}

async function download({ repository, files, weights, prepare }, folder) {
  const hub = process.env.HF_ENDPOINT ?? "https://huggingface.co";
  for (const file of files) {
    const response = await fetch(`${hub}/${repository}/resolve/main/${file}`);
    assert.ok(response.ok, `cannot download ${file} of ${repository}: status ${response.status}`);
    fs.mkdirSync(path.dirname(path.join(folder, file)), { recursive: true });
    await pipeline(response.body, fs.createWriteStream(path.join(folder, file)));
  }
  assert.equal(sha256(fs.readFileSync(path.join(folder, "model.safetensors"))), weights, `${repository} has changed`);
  prepare?.(folder);
}

const sha256 = (data) => createHash("sha256").update(data).digest("hex");

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}
