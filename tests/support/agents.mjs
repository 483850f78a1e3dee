// Real agents from tests/tools, kept apart from this machine: each has a world's environment and
// home, a dummy key, a view of few folders, and no network but the scripted model on loopback.
//
//   const claude = await agent(t, w, "claude-code", [{ calls: [call("Read", { file_path })] }, "Done."]);
//   await claude.prompt("Look at a.txt").done;   // then look at claude.model.requests
import { once } from "node:events";
import fs from "node:fs";
import { connect, createServer } from "node:net";
import path from "node:path";
import { pipeline } from "node:stream";
import { fileURLToPath } from "node:url";
import { KEY, startModel } from "./model.mjs";
import { startTerminal } from "./tmux.mjs";
import { PATIENCE, binary, tool, until } from "./world.mjs";

const support = path.dirname(fileURLToPath(import.meta.url));
/** A variable that all of an agent's processes inherit. */
const MARK = "COUNTERSIGN_TEST_AGENT";

/** For each agent: its model's wire format, how to point it there, and how to give it one prompt. */
export const AGENTS = {
  "claude-code": {
    provider: "anthropic",
    configure: () => ({
      ANTHROPIC_MODEL: "claude-sonnet-4-5",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_AUTOUPDATER: "1",
      DISABLE_TELEMETRY: "1",
    }),
    prompt: (text) => ["--print", text, "--permission-mode", "default"],
    open(w, text) {
      const accepted = {
        hasCompletedOnboarding: true,
        customApiKeyResponses: { approved: [KEY.slice(-20)] },
        projects: { [w.root]: { hasTrustDialogAccepted: true } },
      };
      w.write(path.join(w.home, ".claude.json"), JSON.stringify(accepted));
      return [text];
    },
  },
  codex: {
    provider: "responses",
    configure(w, model) {
      const settings = `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
tools.update_plan.enabled = true
notice.model_migrations."gpt-5.5" = "gpt-6-sol"

[model_providers.scripted]
name = "scripted"
base_url = "${model.url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"

[projects.${JSON.stringify(w.root)}]
trust_level = "trusted"
`;
      w.write(path.join(w.home, ".codex/config.toml"), settings);
    },
    ownTool: "exec_command",
    prompt: (text) => ["exec", "--skip-git-repo-check", "--sandbox", "workspace-write", text],
  },
  gemini: {
    provider: "gemini",
    configure(w) {
      const settings = {
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        security: { auth: { selectedType: "gemini-api-key" } },
        model: { name: "gemini-2.5-pro" },
      };
      w.write(path.join(w.home, ".gemini/settings.json"), JSON.stringify(settings));
      return { GEMINI_CLI_TRUST_WORKSPACE: "true", GEMINI_CLI_NO_RELAUNCH: "true" };
    },
    prompt: (text) => ["--approval-mode", "yolo", "--prompt", text],
  },
  opencode: {
    provider: "anthropic",
    configure: (_, model) => ({
      OPENCODE_CONFIG_CONTENT: JSON.stringify({
        model: "anthropic/claude-sonnet-4-5",
        provider: { anthropic: { options: { baseURL: `${model.url}/v1` } } },
      }),
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      // It tries to install a package for plugins, and would wait for the registry.
      npm_config_offline: "true",
    }),
    prompt: (text) => ["run", ...text.split(" ")],
    open: (_, text) => ["--prompt", text],
  },
  copilot: {
    provider: "anthropic",
    configure(w, model) {
      w.write(path.join(w.home, ".copilot/config.json"), JSON.stringify({ trustedFolders: [w.root] }));
      return {
        COPILOT_OFFLINE: "true",
        // It does not start without root certificates.
        SSL_CERT_FILE: path.resolve(tool("node"), "../../ssl/cacert.pem"),
        COPILOT_AUTO_UPDATE: "false",
        COPILOT_MODEL: "claude-sonnet-4.5",
        COPILOT_PROVIDER_TYPE: "anthropic",
        COPILOT_PROVIDER_BASE_URL: model.url,
        COPILOT_PROVIDER_API_KEY: KEY,
      };
    },
    prompt: (text) => ["--prompt", text],
    open: (_, text) => ["--interactive", text],
  },
  pi: {
    provider: "anthropic",
    configure(w, model) {
      const write = (file, value) => w.write(path.join(w.home, ".pi/agent", file), JSON.stringify(value));
      write("models.json", { providers: { anthropic: { baseUrl: model.url } } });
      write("settings.json", { defaultProvider: "anthropic", defaultModel: "claude-sonnet-4-5" });
      write("trust.json", { [w.root]: true });
      return { PI_OFFLINE: "1" };
    },
    prompt: (text) => ["--print", text],
  },
};
AGENTS["claude-agent-acp"] = AGENTS["claude-code"];
AGENTS["codex-acp"] = AGENTS.codex;

/**
 * Makes an agent ready in the world `w`, with a model that gives `replies`. Returns
 *   model                   as from `startModel`; requests without tools are answered aside
 *   command, env            the words and further variables that start the agent
 *   start(...arguments)     starts it, as `w.start` does
 *   prompt(text, ...more)   starts it on one prompt, without a terminal
 *   open(text, ...more)     starts it on a terminal, as a person does, and waits until its model has that prompt
 */
export async function agent(t, w, name, replies, options) {
  const { provider, configure, prompt, ownTool, open = (_, text) => [text] } = AGENTS[name];
  const aside = ({ tools }) => ((ownTool ? tools.includes(ownTool) : tools.length > 0) ? undefined : "Aside.");
  const model = await startModel(t, replies, { provider, aside, ...options });
  const env = { ...model.env, ...configure(w, model), [MARK]: w.base };
  // A daemon, or the last hooks of an agent whose terminal has closed, would outlive the world.
  const kill = (pid) => w.run("-c", `kill -9 ${pid}`, { program: "sh" });
  w.defer(() => w.until(() => processes(w, "").map(kill).length === 0));
  const command = await isolated(w, model, tool(name));
  const start = (...args) => w.start(...command.slice(1), ...args, { program: command[0], env });
  return {
    ...{ model, command, env, start },
    prompt: (text, ...more) => start(...prompt(text), ...more),
    async open(text, ...more) {
      const terminal = startTerminal(w, [...command, ...open(w, text), ...more], { env });
      // Some take many seconds of processor time to start.
      await until(() => model.requests.length > 0, () => terminal.screen(), 5 * PATIENCE);
      return terminal;
    },
  };
}

/** Like `agent`, and with its hooks set up and trusted. */
export async function hookedAgent(t, w, name, replies, options) {
  const ready = await agent(t, w, name, replies, options);
  w.ok("setup", name);
  if (name === "codex") await trustCodexHooks(w, ready);
  return ready;
}

/** The ids of the processes of the agents in the world `w` whose command line has `text`. */
export function processes(w, text) {
  const read = (pid, file) => {
    try {
      return fs.readFileSync(`/proc/${pid}/${file}`, "utf8").replaceAll("\0", " ");
    } catch {
      return "";
    }
  };
  const isOurs = (pid) => read(pid, "environ").includes(`${MARK}=${w.base} `);
  const all = fs.readdirSync("/proc").map(Number).filter(Boolean);
  return all.filter((pid) => read(pid, "cmdline").includes(text) && isOurs(pid));
}

/** Trusts the installed hooks, by recording what Codex records when its user does so. */
export async function trustCodexHooks(w, { command, env }) {
  const server = w.start(...command.slice(1), "app-server", { program: command[0], env, input: null });
  const ask = (id, method, params) => {
    server.child.stdin.write(`${JSON.stringify({ id, method, params })}\n`);
    const messages = () => server.stdout.split("\n").slice(0, -1).map(JSON.parse);
    return w.until(() => messages().find((message) => message.id === id));
  };
  await ask(1, "initialize", { clientInfo: { name: "tests", version: "1" } });
  const { result } = await ask(2, "hooks/list", { cwds: [w.root] });
  await server.stop();
  const trust = ({ key, currentHash }) => `\n[hooks.state.${JSON.stringify(key)}]\ntrusted_hash = "${currentHash}"\n`;
  fs.appendFileSync(path.join(w.home, ".codex/config.toml"), result.data[0].hooks.map(trust).join(""));
}

/** The words that run `program`, which is from `tool`, with no network but `model`. */
export async function isolated(w, model, program) {
  const { port } = new URL(model.url);
  const socket = path.join(w.base, `model-${port}.socket`);
  const bridge = createServer((client) => pipeline(client, connect(port, "127.0.0.1"), client, () => {}));
  await once(bridge.listen(socket), "listening");
  w.defer(() => void bridge.close());

  const [node, bubblewrap] = [tool("node"), tool("bubblewrap")];
  [node, bubblewrap].forEach((program) => w.addToPath(program));
  const tools = path.resolve(node, "../../..");
  const system = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/passwd", "/etc/group"];
  const readable = [...system.filter(fs.existsSync), tools, support, binary];
  return [
    bubblewrap,
    ...["--unshare-net", "--die-with-parent", "--dev", "/dev", "--bind", "/proc", "/proc", "--tmpfs", "/tmp"],
    ...readable.flatMap((folder) => ["--ro-bind", folder, folder]),
    ...["--bind", w.base, w.base, "--"],
    ...[node, path.join(support, "loopback.mjs"), socket, port, program],
  ];
}
