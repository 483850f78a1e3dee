// One conversation of an agent in a world, played through its hooks.
import fs from "node:fs";
import { answer } from "./hooks.mjs";

/** `folder` is where it works. Each step resolves to all that the hook told the model. */
export function conversation(w, id, folder = ".", name = "claude-code") {
  const start = (event, fields) => {
    const input = JSON.stringify({ session_id: id, cwd: w.path(folder), hook_event_name: event, ...fields });
    return w.start("hook", name, { input });
  };
  const call = (event, fields) => answer(start(event, fields));
  const told = ({ reason = "", context = "" }) => reason + context;
  const writing = (file, content) => ({ tool_name: "Write", tool_input: { file_path: w.path(`${folder}/${file}`), content } });
  return {
    call,
    prompt: async (prompt = `the task of ${id}`) => told(await call("UserPromptSubmit", { prompt })),
    /** Any call that needs no decision. */
    step: async () => told(await call("PostToolUse", { tool_name: "Glob", tool_input: { pattern: "*" } })),
    stop: async (message) => told(await call("Stop", { last_assistant_message: message })),
    close: () => call("SessionEnd"),
    /** Starts an edit that may have to wait. */
    propose: (file, content) => start("PreToolUse", writing(file, content)),
    /** Makes an edit that the mode lets through. */
    async write(file, content) {
      const write = writing(file, content);
      const before = await call("PreToolUse", write);
      fs.writeFileSync(write.tool_input.file_path, content);
      return told(before) + told(await call("PostToolUse", write));
    },
  };
}
