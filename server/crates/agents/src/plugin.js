// Calls Countersign's hook from inside an agent's plugin.
/* global HOOK */
/* eslint no-unused-vars: ["error", { "varsIgnorePattern": "^(ask|tell|tellNow|listen)$" }] */
import { spawn, spawnSync } from "node:child_process";

/** Starts the hook. `done` gives what it printed, and fails unless it ended well. */
function start(call, words, signal) {
  const child = spawn(HOOK.program, ["hook", HOOK.agent, ...words], { signal, windowsHide: true, stdio: ["pipe", "pipe", "ignore"] });
  const done = new Promise((resolve, reject) => {
    let printed = "";
    child.on("error", reject);
    child.on("close", (status) => (status === 0 ? resolve(printed) : reject(new Error(HOOK.failed))));
    child.stdout.setEncoding("utf8").on("data", (text) => (printed += text));
    child.stdin.on("error", reject).end(JSON.stringify(call));
  });
  return { child, done };
}

/** The answer to a call that waits for one. Any failure is a denial. */
async function ask(call, signal) {
  try {
    return JSON.parse(await start(call, [], signal).done);
  } catch {
    return { decision: "deny", reason: HOOK.failed };
  }
}

/** Reports an event, and gives the text for the model that comes back, if there is any. */
async function tell(call) {
  return (await ask(call)).context;
}

/** Reports an event before the agent can exit. */
function tellNow(call) {
  const input = JSON.stringify({ ...call, takes_no_text: true });
  spawnSync(HOOK.program, ["hook", HOOK.agent], { input, windowsHide: true, stdio: ["pipe", "ignore", "ignore"] });
}

/** Starts the conversation's waiter, which ends by itself, and calls `wake` with its prompt. */
function listen(call, wake) {
  const { child, done } = start(call, ["--wait"]);
  // It must not keep the agent from exiting.
  child.unref();
  child.stdout.unref?.();
  done.then((prompt) => wake(prompt.trim())).catch(() => {});
}
