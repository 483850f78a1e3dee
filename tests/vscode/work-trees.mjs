// Two agents in two work trees, reviewed from one window.
import assert from "node:assert/strict";
import { agent } from "../support/agents.mjs";
import { mentions } from "../support/builder.mjs";
import { call, held } from "../support/model.mjs";

export function workTrees(code, w) {
  return code.scenario("two agents in two work trees are decided on, read and answered from one window", async (t) => {
    w.git("worktree", "add", "--quiet", "-b", "tax", "../tax");
    const [here, there] = [w.path("note.txt"), w.path("../tax/rate.txt")];
    const write = (file_path, content) => ({ calls: [call("Write", { file_path, content })] });
    const pause = held({ calls: [call("Read", { file_path: there })] });
    const second = await agent(t, w, "claude-code", [write(there, "rate = 1\n"), write(there, "rate = 2\n"), pause, write(there, "rate = 20\n"), "It is twenty now."]);
    const first = await agent(t, w, "claude-code", [write(here, "A note.\n"), "Left it."]);
    for (const cwd of [".", "../tax"]) w.ok("setup", "claude-code", { cwd });
    const start = ({ command: [program, ...words], env }, prompt, cwd) => w.start(...words, "--print", prompt, "--permission-mode", "default", "--allowedTools", "Write", { program, env, cwd });
    const running = [start(first, "Write a note", "."), start(second, "Set the rate", "../tax")];

    await code.row("Inbox", /Set the rate/).waitFor();
    await code.row("Inbox", /^\S+ rate\.txt/).waitFor();
    await code.row("Inbox", /^\S+ note\.txt/).click();
    await code.at("note.txt (proposed");
    await code.picture("inbox");
    await code.key(["Control+k", "n"], () => running[0].done);
    assert.equal((await running[0].done).status, 0);
    await code.press("Control+k", "Shift+m");
    await code.view("Waiting").locator(".pane-header", { hasText: "autopilot" }).waitFor();
    await code.row("Inbox", /^\S+ rate\.txt/).click();
    await code.at("rate.txt (proposed");
    await code.key(["Control+k", "y"], () => second.model.request(2));
    await code.row("Inbox", /^1 file unread/).click();
    await code.at(/rate\.txt \(.*unread\)/, 1);
    await code.shows("rate = 2\n");
    await code.press("Control+k", "a");
    await code.write("It is a percentage.");
    await code.press("Control+Enter");
    await code.row("Comments", "It is a percentage.").waitFor();
    await code.command("Countersign: Send Comments to…");
    await code.pick(/Set the rate/);
    await code.thread("It is a percentage.").getByText(/claude-code/).waitFor();
    pause.release();
    assert.equal((await running[1].done).status, 0);
    assert.equal(mentions(second.model.requests[3], "It is a percentage."), 1);
    await code.thread(/It is a percentage[^]*\+rate.=.20/).waitFor();
    await code.picture("answered");

    await code.row("Waiting", /^rate\.txt.*\[tax\]/).click();
    await code.at(/rate\.txt \(.*unread\)/);
    await code.shows("rate = 20\n");
    await code.key("Alt+y", () => code.status("file unread").waitFor({ state: "hidden" }));
    assert.deepEqual([w.json("unread", { cwd: "../tax" }), w.read(there), w.exists(here)], [[], "rate = 20\n", false]);
  });
}
