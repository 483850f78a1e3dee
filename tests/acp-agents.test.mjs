// Real agents over ACP, each apart from the machine and against a scripted model.
import assert from "node:assert/strict";
import { test } from "node:test";
import { agent } from "./support/agents.mjs";
import { does, mentions } from "./support/builder.mjs";
import { editor } from "./support/lsp.mjs";
import { tool, world } from "./support/world.mjs";

const patch = (body) => does("apply_patch", `*** Begin Patch\n${body}*** End Patch\n`);

const AGENTS = {
  claude: {
    program: "claude-agent-acp",
    words: [],
    read: (file_path) => does("Read", { file_path }),
    edit: (file_path, old_string, new_string) => does("Edit", { file_path, old_string, new_string }),
    write: (file_path, content) => does("Write", { file_path, content }),
    shell: (command) => does("Bash", { command }),
    // Its own settings would let every edit through, and our hooks would ask about each again.
    prepare(w) {
      w.write(`${w.home}/.claude/settings.json`, JSON.stringify({ permissions: { defaultMode: "acceptEdits" } }));
      w.ok("setup", "claude-code");
    },
  },
  opencode: {
    program: "opencode",
    words: ["acp"],
    read: (filePath) => does("read", { filePath }),
    edit: (filePath, oldString, newString) => does("edit", { filePath, oldString, newString }),
    write: (filePath, content) => does("write", { filePath, content }),
    shell: (command) => does("bash", { command, description: "A command" }),
    plan: (content) => does("todowrite", { todos: [{ content, status: "in_progress", priority: "high" }] }),
    prepare: (w) => w.addToPath(tool("ripgrep")),
  },
  codex: {
    program: "codex-acp",
    words: [],
    original: "one\ntwo\nthree\n",
    read: (file) => does("exec_command", { cmd: `cat ${file}` }),
    edit: (file, old, text) => patch(`*** Update File: ${file}\n@@\n-${old}\n+${text}\n`),
    write: (file, content) => patch(`*** Add File: ${file}\n+${content}`),
    remove: (file) => patch(`*** Delete File: ${file}\n`),
    shell: (cmd) => does("exec_command", { cmd, sandbox_permissions: "require_escalated", justification: "Try." }),
    plan: (step) => does("update_plan", { plan: [{ step, status: "in_progress" }] }),
  },
  gemini: {
    program: "gemini",
    words: ["--acp"],
    read: (file_path) => does("read_file", { file_path }),
    edit: (file_path, old_string, new_string) =>
      does("replace", { file_path, old_string, new_string, instruction: "Change it" }),
    write: (file_path, content) => does("write_file", { file_path, content }),
    shell: (command) => does("run_shell_command", { command }),
  },
};

for (const [name, { original = "one\r\ntwo\r\nthree\r\n", ...its }] of Object.entries(AGENTS)) {
  const { program, words, read, edit, write, remove, shell, plan, prepare } = its;
  test(`${name} hears comments and reasons, writes only what is approved, and is undone`, async (t) => {
    const w = world(t, { "a.txt": original, old: "old\n" });
    const file = w.path("a.txt");
    const replies = [
      ...(plan ? [plan("The step")] : []),
      read(file),
      edit(file, "two", "2"),
      write(w.path("new/b.txt"), "B\n"),
      ...(remove ? [remove("old")] : []),
      shell("touch made"),
      edit(file, "one", "1"),
      "Finished.",
    ];
    const { model, command, env } = await agent(t, w, program, replies);
    w.write(`${w.countersignHome}/config.toml`, `[agents]\n${name} = ${JSON.stringify([...command, ...words])}\n`);
    prepare?.(w);
    w.ok("comment", "add", "a.txt", "--at", "2", "-m", "Use a digit here");
    await (await editor(w)).command("countersign.send", {});

    const started = w.start("build", "Number the lines", "--agent", name, { env });
    const decide = async (summary, ...decision) => {
      const id = await w.until(() => summary.exec(started.stderr)?.[1]);
      w.ok(decision[0], id, ...decision.slice(1));
    };
    await model.request(0);
    await decide(/Waiting for (p1): edit a\.txt/, "approve");
    await decide(/Waiting for (p2): create new\/b\.txt/, "approve");
    if (remove) await decide(/Waiting for (p3): delete old/, "approve");
    await decide(/Waiting for (p[34]): .*touch made/, "approve");
    await decide(/Waiting for (p[45]): edit a\.txt/, "deny", "-m", "Keep the first word");
    assert.equal((await started.done).status, 0, started.describe());

    assert.equal(mentions(model.requests[0], "Use a digit here"), 1);
    assert.equal(mentions(model.requests[replies.length - 1], "Keep the first word"), 1);
    assert.deepEqual([w.read("a.txt"), w.read("new/b.txt")], [original.replace("two", "2"), "B\n"]);
    assert.deepEqual([w.exists("made"), w.exists("old")], [true, !remove]);
    const [run, ...others] = w.json("runs");
    assert.deepEqual([run.agent, run.summary, others], [name, "Finished.", []]);
    assert.deepEqual(run.steps.map((step) => step.title), plan ? ["The step"] : []);
    assert.doesNotMatch(w.ok("show", run.id), /not written as|was not made/);
    assert.deepEqual(w.json("pending").map(({ summary }) => summary), ["keep or revert: create made"]);
    w.ok("undo", "--yes");
    assert.ok(w.exists("old"));
    assert.deepEqual([w.read("a.txt"), w.exists("new"), w.exists("made")], [original, false, false]);
  });
}
