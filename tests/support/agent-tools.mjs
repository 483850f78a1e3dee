// The calls with which a scripted model uses each real agent's tools.
import { call } from "./model.mjs";

const patch = (body) => call("apply_patch", `*** Begin Patch\n${body}*** End Patch\n`);
const signed = (sign, text) => text.replace(/^(?=.)/gm, sign).replace(/\n?$/, "\n");

/** How each agent's model asks for the same things. */
export const TOOLS = {
  "claude-code": {
    first: (files) => [
      ...files.map((file_path) => call("Read", { file_path })),
      call("TaskCreate", { subject: "Tidy up", description: "All of it" }),
    ],
    replace: (file_path, old_string, new_string) => call("Edit", { file_path, old_string, new_string }),
    create: (file_path, content) => call("Write", { file_path, content }),
    command: (command) => call("Bash", { command }),
  },
  codex: {
    first: () => [call("update_plan", { plan: [{ step: "Tidy up", status: "in_progress" }] })],
    replace: (file, old, text) => patch(`*** Update File: ${file}\n@@\n${signed("-", old)}${signed("+", text)}`),
    create: (file, content) => patch(`*** Add File: ${file}\n${signed("+", content)}`),
    command: (cmd) => call("exec_command", { cmd, sandbox_permissions: "require_escalated", justification: "Try." }),
  },
  gemini: {
    first: () => [call("write_todos", { todos: [{ description: "Tidy up", status: "in_progress" }] })],
    replace: (file_path, old_string, new_string) =>
      call("replace", { file_path, old_string, new_string, instruction: "Change it." }),
    create: (file_path, content) => call("write_file", { file_path, content }),
    command: (command) => call("run_shell_command", { command }),
  },
  copilot: {
    first: (files) => files.map((path) => call("view", { path })),
    replace: (path, old_str, new_str) => call("edit", { path, old_str, new_str }),
    create: (path, file_text) => call("create", { path, file_text }),
    command: (command) => call("bash", { command, description: "Try." }),
  },
  opencode: {
    first: () => [call("todowrite", { todos: [{ content: "Tidy up", status: "in_progress", priority: "high" }] })],
    replace: (filePath, oldString, newString) => call("edit", { filePath, oldString, newString }),
    create: (filePath, content) => call("write", { filePath, content }),
    command: (command) => call("bash", { command }),
  },
  pi: {
    first: (files) => files.map((path) => call("read", { path })),
    replace: (path, oldText, newText) => call("edit", { path, edits: [{ oldText, newText }] }),
    create: (path, content) => call("write", { path, content }),
    command: (command) => call("bash", { command }),
  },
};
