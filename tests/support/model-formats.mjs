// The wire formats of the scripted model server. Each has:
//   path            matches the path of a turn
//   env(url, key)   the variables that point a client here
//   read(body)      { system, tools, results } of a request
//   events(reply)   the stream's events, which frame(event) turns into text of `contentType`
//   error(message)  the body of a failure
//   fault(request, streamed)  optionally, why the real server would refuse it, given the events that it sent before
//   lookup(request) optionally, the answer to a request that is not a turn

/** Splits text as a stream would, between characters. */
export function pieces(text = "") {
  const characters = [...text];
  const size = Math.ceil(characters.length / 4);
  const starts = [0, 1, 2, 3].map((index) => index * size);
  return starts.map((start) => characters.slice(start, start + size).join("")).filter(Boolean);
}

const textOf = (content = []) =>
  typeof content === "string" ? content : content.map((part) => part.text ?? "").join("\n");
const data = (event) => `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`;
const contents = (messages, role) => messages.filter((m) => m.role === role).map((m) => textOf(m.content));
const readChat = ({ messages, tools = [] }) => ({
  system: contents(messages, "system").join("\n"),
  tools: tools.map((tool) => tool.function.name),
  results: contents(messages, "tool"),
});

export const chat = {
  path: /\/chat\/completions$/,
  env: (url, key) => ({ OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: key }),
  read: readChat,
  contentType: "text/event-stream",
  frame: data,
  error: (message) => ({ error: { message, type: "invalid_request_error" } }),
  lookup: ({ path }) => (path === "/v1/models" ? { body: { object: "list", data: [{ id: "scripted" }] } } : undefined),
  events({ text, thinking, calls, usage, cutOff }) {
    const head = { id: "chatcmpl-1", object: "chat.completion.chunk", created: 1, model: "scripted" };
    const chunk = (delta, finish_reason = null) => ({ ...head, choices: [{ index: 0, delta, finish_reason }] });
    const counts = usage && {
      prompt_tokens: usage.input,
      completion_tokens: usage.output,
      total_tokens: usage.input + usage.output,
      prompt_tokens_details: { cached_tokens: usage.cached ?? 0 },
    };
    return [
      chunk({ role: "assistant", content: "" }),
      ...pieces(thinking).map((reasoning_content) => chunk({ reasoning_content })),
      ...pieces(text).map((content) => chunk({ content })),
      ...calls.flatMap(({ id, name, json }, index) => [
        chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }),
        ...pieces(json).map((piece) => chunk({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ]),
      chunk({}, cutOff ? "length" : calls.length ? "tool_calls" : "stop"),
      ...(usage ? [{ ...head, choices: [], usage: counts }] : []),
      "[DONE]",
    ];
  },
};

export const anthropic = {
  path: /\/v1\/messages$/,
  env: (url, key) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: key }),
  read: ({ system, messages, tools = [] }) => ({
    system: textOf(system),
    tools: tools.map((tool) => tool.name),
    results: messages
      .flatMap((message) => message.content)
      .filter((block) => block.type === "tool_result")
      .map((block) => textOf(block.content)),
  }),
  contentType: "text/event-stream",
  frame: (event) => `event: ${event.type}\n${data(event)}`,
  error: (message) => ({ type: "error", error: { type: "api_error", message } }),
  lookup: ({ path }) => (path.endsWith("/count_tokens") ? { body: { input_tokens: 100 } } : undefined),
  fault({ headers, body: { messages, tools = [] } }, streamed) {
    if (!headers["anthropic-version"]) return "the header anthropic-version is missing";
    if (tools.some(({ input_schema: schema = {} }) => schema.anyOf || schema.oneOf || schema.allOf)) return "a tool's schema has a choice at its top";
    const order = (blocks) => blocks.map(({ type, id }) => id ?? type).join();
    const sent = streamed.map((events) => events.flatMap((event) => event.content_block ?? []));
    for (const { content } of messages.filter(({ content }) => content.some?.((block) => block.type === "thinking"))) {
      const own = sent.findLast((blocks) => blocks.some(({ id }) => id && content.some((block) => block.id === id)));
      if (own && order(own) !== order(content)) return "a reply with thinking has come back changed";
    }
  },
  events({ text, thinking, calls, usage, cutOff }) {
    const blocks = [];
    const think = (thinking) => {
      const deltas = [{ type: "thinking_delta", thinking }, { type: "signature_delta", signature: `signed:${thinking}` }];
      if (thinking) blocks.push([{ type: "thinking", thinking: "", signature: "" }, deltas]);
    };
    think(thinking);
    if (text) blocks.push([{ type: "text", text: "" }, pieces(text).map((text) => ({ type: "text_delta", text }))]);
    for (const { id, name, json, thinking } of calls) {
      think(thinking);
      const deltas = pieces(json).map((partial_json) => ({ type: "input_json_delta", partial_json }));
      blocks.push([{ type: "tool_use", id, name, input: {} }, deltas]);
    }
    const cached = usage?.cached ?? 0;
    const input = usage && { input_tokens: usage.input - cached, cache_read_input_tokens: cached, output_tokens: 1 };
    const message = { id: `msg_${crypto.randomUUID()}`, type: "message", role: "assistant", model: "scripted" };
    return [
      { type: "message_start", message: { ...message, content: [], stop_reason: null, usage: input } },
      ...blocks.flatMap(([content_block, deltas], index) => [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
      {
        type: "message_delta",
        delta: { stop_reason: cutOff ? "max_tokens" : calls.length ? "tool_use" : "end_turn", stop_sequence: null },
        usage: usage && { output_tokens: usage.output },
      },
      { type: "message_stop" },
    ];
  },
};

// Gemini and Ollama send a call whole or not at all.
const whole = (calls) => calls.filter((call) => !call.unfinished);

export const gemini = {
  path: /:streamGenerateContent$/,
  env: (url, key) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: key }),
  read: ({ systemInstruction, contents, tools = [] }) => ({
    system: textOf(systemInstruction?.parts),
    tools: tools.flatMap((tool) => tool.functionDeclarations ?? []).map((tool) => tool.name),
    results: contents
      .flatMap((content) => content.parts)
      .flatMap((part) => part.functionResponse?.response ?? [])
      .map((response) => response.content ?? response.output ?? response.error),
  }),
  contentType: "text/event-stream",
  frame: data,
  error: (message) => ({ error: { message, status: "UNKNOWN" } }),
  lookup: ({ path }) => (path.endsWith(":countTokens") ? { body: { totalTokens: 100 } } : undefined),
  events({ text, signature, calls, usage, cutOff }) {
    const chunk = (parts, finishReason) => ({ candidates: [{ content: { role: "model", parts }, finishReason }] });
    const usageMetadata = usage && {
      promptTokenCount: usage.input,
      cachedContentTokenCount: usage.cached,
      candidatesTokenCount: usage.output,
      totalTokenCount: usage.input + usage.output,
    };
    return [
      ...pieces(text).map((text) => chunk([{ text }])),
      ...whole(calls).map(({ name, arguments: args }, index) =>
        chunk([{ functionCall: { name, args }, thoughtSignature: index === 0 ? signature : undefined }]),
      ),
      { ...chunk([{ text: "" }], cutOff ? "MAX_TOKENS" : "STOP"), usageMetadata },
    ];
  },
};

export const ollama = {
  path: /\/api\/chat$/,
  env: (url, key) => ({ OLLAMA_HOST: url, OLLAMA_API_KEY: key }),
  read: readChat,
  contentType: "application/x-ndjson",
  frame: (event) => `${JSON.stringify(event)}\n`,
  error: (error) => ({ error }),
  lookup: ({ path }) =>
    ({
      "/api/tags": { body: { models: [{ name: "scripted" }] } },
      "/api/show": { body: { capabilities: ["completion", "tools"], model_info: { "llama.context_length": 131072 } } },
    })[path],
  events({ text, thinking, calls, usage, cutOff }) {
    const chunk = (message) => ({ model: "scripted", message: { role: "assistant", content: "", ...message } });
    const counts = usage && { prompt_eval_count: usage.input, eval_count: usage.output };
    const messages = [
      ...pieces(thinking).map((thinking) => ({ thinking })),
      ...pieces(text).map((content) => ({ content })),
      ...whole(calls).map(({ id, name, arguments: args }, index) => ({
        tool_calls: [{ id, function: { index, name, arguments: args } }],
      })),
    ];
    return [
      ...messages.map((message) => ({ ...chunk(message), done: false })),
      { ...chunk({}), done: true, done_reason: cutOff ? "length" : "stop", ...counts },
    ];
  },
};
