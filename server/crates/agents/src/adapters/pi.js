// Pi's events, as calls of the hook.
/* global ask, tell, tellNow, listen */
export default function countersign(pi) {
  /** The input of each call that was let through and has not been reported, by the call's id. */
  const running = new Map();
  let last;

  const call = (event, context, fields) => ({
    hook_event_name: event,
    session_id: context.sessionManager.getSessionId(),
    cwd: context.cwd,
    model: context.model?.id,
    ...fields,
  });
  const wait = (event, context) => {
    if (context.hasUI) listen(call(event, context), (prompt) => pi.sendUserMessage(prompt, { deliverAs: "followUp" }));
  };

  pi.on("session_start", (_, context) => wait("start", context));

  pi.on("before_agent_start", async ({ prompt }, context) => {
    last = undefined;
    const content = await tell(call("prompt", context, { prompt }));
    return content && { message: { customType: "countersign", content, display: true } };
  });

  pi.on("tool_call", async ({ toolName, toolCallId, input }, context) => {
    const tool = { tool_name: toolName, tool_input: input };
    const answer = await ask(call("before", context, tool), context.signal);
    if (answer.decision === "deny") return { block: true, reason: answer.reason, terminate: answer.halt };
    Object.assign(input, answer.input);
    running.set(toolCallId, tool);
  });

  pi.on("tool_result", async ({ toolName, toolCallId, input, content, isError }, context) => {
    running.delete(toolCallId);
    const text = await tell(call("after", context, { tool_name: toolName, tool_input: input, error: isError || undefined }));
    return text && { content: [...content, { type: "text", text }] };
  });

  // A call that another extension blocks has no result.
  pi.on("tool_execution_end", async ({ toolCallId }, context) => {
    const tool = running.get(toolCallId);
    if (running.delete(toolCallId)) await tell(call("refusal", context, tool));
  });

  pi.on("message_end", ({ message }) => {
    if (message.role === "assistant") last = message;
  });

  pi.on("agent_settled", ({ aborted }, context) => {
    const failed = last?.stopReason === "error";
    const said = failed ? last.errorMessage : last?.content.map((part) => part.text ?? "").join("");
    tellNow(call(aborted ? "interrupt" : failed ? "failure" : "stop", context, { last_assistant_message: said }));
    wait("stop", context);
  });

  pi.on("session_shutdown", (_, context) => tellNow(call("end", context)));
}
