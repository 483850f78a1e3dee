// OpenCode's events, as calls of the hook.
/* global ask, tell, tellNow, listen */
export const Countersign = async ({ client, directory }) => {
  /** For each session that the developer has prompted: whether it is busy, and how its turn went. */
  const turns = new Map();
  /** For each session, the one in charge of it. A subagent has a session of its own. */
  const heads = new Map();
  /** Each call that was let through and has not been reported, by its id. */
  const running = new Map();
  /** The call that each of OpenCode's own questions is about. */
  const asked = new Map();
  /** OpenCode does not wait for a plugin's `event`, so they are handled in turn here. */
  let reported = Promise.resolve();

  async function headOf(id) {
    if (!heads.has(id)) {
      const parent = (await client.session.get({ path: { id } })).data?.parentID;
      heads.set(id, parent ? await headOf(parent) : id);
    }
    return heads.get(id);
  }

  function call(event, id, fields) {
    const session_id = heads.get(id);
    return { hook_event_name: event, session_id, agent_id: id === session_id ? undefined : id, cwd: directory, ...fields };
  }

  function end(id) {
    turns.delete(id);
    tellNow(call("end", id));
  }

  function settle(id) {
    const turn = turns.get(id);
    if (!turn?.isBusy) return;
    turn.isBusy = false;
    const { error, said, agent, model } = turn;
    const event = !error ? "stop" : error.name === "MessageAbortedError" ? "interrupt" : "failure";
    tellNow(call(event, id, { last_assistant_message: error ? (error.data?.message ?? error.name) : said }));
    // `opencode run` is about to exit.
    if (process.argv.includes("run")) return;
    listen(call("stop", id), (text) => client.session.promptAsync({ path: { id }, body: { agent, model, parts: [{ type: "text", text }] } }));
  }

  /** Reports a call that has not ended in `tool.execute.after`. */
  async function report(event, callID) {
    const { sessionID, tool } = running.get(callID) ?? {};
    if (running.delete(callID)) await tell(call(event, sessionID, { ...tool, error: true, takes_no_text: true }));
  }

  async function handle({ type, properties }) {
    const { sessionID, part } = properties;
    if (type === "message.part.updated" && part.state?.status === "error") await report("after", part.callID);
    if (type === "permission.replied" && properties.reply === "reject") await report("refusal", asked.get(properties.requestID));
    if (type === "session.error" && turns.has(sessionID)) turns.get(sessionID).error = properties.error;
    if (type === "session.idle") settle(sessionID);
    if (type === "session.deleted" && turns.has(properties.info.id)) end(properties.info.id);
    if (type !== "permission.asked" || !running.has(properties.tool?.callID)) return;
    if (running.get(properties.tool.callID).isAllowed && ["bash", "edit", "read"].includes(properties.permission)) {
      await client.postSessionIdPermissionsPermissionId({ path: { id: sessionID, permissionID: properties.id }, body: { response: "once" } });
    } else {
      asked.set(properties.id, properties.tool.callID);
      await tell(call("asking", sessionID));
    }
  }

  return {
    async "chat.message"({ sessionID }, { message, parts }) {
      await reported;
      if ((await headOf(sessionID)) !== sessionID) return;
      // Nothing tells a plugin that the developer has left a session, but a prompt in another.
      for (const [id, { isBusy }] of turns) if (id !== sessionID && !isBusy) end(id);
      turns.set(sessionID, { isBusy: true, agent: message.agent, model: message.model });
      const prompt = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? part.text : [])).join("\n");
      const text = await tell(call("prompt", sessionID, { prompt, takes_no_text: parts.length === 0 }));
      if (text) parts.push({ id: `${parts.at(-1).id}c`, messageID: message.id, sessionID, type: "text", text, synthetic: true });
    },

    async "tool.execute.before"({ tool: tool_name, sessionID, callID }, { args }) {
      await Promise.all([reported, headOf(sessionID)]);
      const tool = { tool_name, tool_input: args };
      const answer = await ask(call("before", sessionID, { ...tool, model: turns.get(sessionID)?.model?.modelID }));
      if (answer.halt) void client.session.abort({ path: { id: heads.get(sessionID) } });
      if (answer.decision === "deny") throw new Error(answer.reason);
      Object.assign(args, answer.input);
      running.set(callID, { sessionID, tool, isAllowed: answer.decision === "allow" });
    },

    async "tool.execute.after"({ callID }, result) {
      await reported;
      const { sessionID, tool } = running.get(callID) ?? {};
      if (!running.delete(callID)) return;
      const text = await tell(call("after", sessionID, { ...tool, takes_no_text: typeof result?.output !== "string" }));
      if (text) result.output += `\n\n${text}`;
    },

    async "experimental.text.complete"({ sessionID }, { text }) {
      if (turns.has(sessionID)) Object.assign(turns.get(sessionID), { said: text, error: undefined });
    },

    async event({ event }) {
      reported = reported.then(() => handle(event)).catch(() => {});
    },

    async dispose() {
      await reported;
      [...turns.keys()].forEach(end);
    },
  };
};
