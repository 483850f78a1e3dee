// A scripted model server on loopback. It streams in whichever wire format the request's path names.
//
//   const model = await startModel(t, [
//     { text: "Writing it.", calls: [call("write_file", { path: "a.txt", content: "A\n" })] },
//     { status: 429, headers: { "retry-after": "1" } },
//     (request) => ({ calls: [call("finish", { summary: request.results.at(-1) })] }),
//   ]);
//   // Run the binary with `model.env` and `--model ${model.name}`, then look at `model.requests`.
//
// A reply is a string, a function of the request, `held(reply)`, or an object with any of:
//   text, calls     what the model says; a call's `arguments` given as a string go out verbatim
//   thinking        reasoning, sent with the signature `signed:${thinking}`; for Anthropic a call may have its own
//   usage           { input, output, cached }, or null for none; by default 100 in and 10 out
//   cutOff          true: the reply stops at the length limit, inside its last call's arguments
//   cut             "end" or "reset": the stream stops half-way, politely or by dropping the socket
//   events          the stream's events, in place of those made from the above
//   status, headers, message, body     an HTTP failure; `message` goes in the provider's own envelope
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";
import { anthropic, chat, gemini, ollama } from "./model-formats.mjs";
import { responses } from "./model-responses.mjs";

export const KEY = "dummy-model-key-0123456789";
const FORMATS = { openai: chat, anthropic, gemini, ollama, responses };
export const PROVIDERS = ["openai", "anthropic", "gemini", "ollama"];

export const call = (name, args = {}) => ({ name, arguments: args });

/** A reply that waits for `release()`: before its headers or, with `midway`, in mid-stream. */
export function held(reply, { midway = false } = {}) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  return { held: reply, midway, released, release };
}

/**
 * Starts a server that closes with the test `t`. Options:
 *   provider    whose variables `env` holds, and whose prefix `name` has
 *   otherwise   the reply once the list is used up; by default an error that is not retried
 *   aside       (request) => a reply that is neither listed nor recorded, for an agent's side requests
 *   lookup      (request) => { status, body } or nothing, for requests other than turns (metadata, embeddings)
 */
export async function startModel(t, replies = [], options = {}) {
  const { provider = "openai", otherwise = { status: 400, message: "the script has no more replies" } } = options;
  const script = [...replies];
  const requests = [];
  const lookups = [];
  const arrivals = new EventEmitter();
  const streamed = [];
  let calls = 0;

  async function serve(incoming, response) {
    const raw = await readText(incoming);
    const request = {
      path: new URL(incoming.url, "http://model").pathname,
      headers: incoming.headers,
      body: raw ? JSON.parse(raw) : {},
      raw,
      time: performance.now(),
      closed: new Promise((resolve) => response.on("close", resolve)),
    };
    const format = Object.values(FORMATS).find((format) => format.path.test(request.path));
    if (!format) {
      lookups.push(request);
      const known = (await options.lookup?.(request)) ?? FORMATS[provider].lookup?.(request);
      return sendJson(response, known ?? { status: 404, body: { error: "not found" } });
    }

    // Adds `system`, `tools` (their names) and `results` (the texts of tool results, oldest first).
    Object.assign(request, format.read(request.body));
    const fault = format.fault?.(request, streamed);
    if (fault) return sendJson(response, { status: 400, body: format.error(fault) });
    let reply = options.aside?.(request);
    if (reply === undefined) {
      requests.push(request);
      reply = script.shift() ?? otherwise;
      arrivals.emit("request");
    }
    if (typeof reply === "function") reply = await reply(request);
    const hold = reply.released ? reply : undefined;
    if (hold) reply = hold.held;
    if (hold && !hold.midway) await hold.released;
    if (typeof reply === "string") reply = { text: reply };
    if (reply.status) {
      return sendJson(response, { body: format.error(reply.message ?? "scripted failure"), ...reply });
    }

    const events =
      reply.events ??
      format.events({
        text: "",
        usage: { input: 100, output: 10 },
        ...reply,
        signature: reply.thinking && `signed:${reply.thinking}`,
        calls: (reply.calls ?? []).map((call, index, all) => {
          const json = typeof call.arguments === "string" ? call.arguments : JSON.stringify(call.arguments ?? {});
          const unfinished = reply.cutOff && index === all.length - 1;
          return { id: `call_${++calls}`, ...call, json: unfinished ? json.slice(0, -4) : json, unfinished };
        }),
      });
    streamed.push(events);
    const frames = events.map(format.frame);
    const half = Math.floor(frames.length / 2);
    response.writeHead(200, { "content-type": format.contentType, ...reply.headers });
    await new Promise((resolve) => response.write(frames.slice(0, half).join(""), resolve));
    if (reply.cut === "reset") return response.destroy();
    if (hold) await hold.released;
    response.end(reply.cut ? "" : frames.slice(half).join(""));
  }

  // A fault in a test's own function is left unhandled, so that it fails the test.
  const server = createServer((incoming, response) => {
    serve(incoming, response).catch((error) => {
      response.destroy();
      if (error.code !== "ECONNRESET") throw error;
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  t.after(close);

  return {
    url,
    name: `${provider}:scripted`,
    env: FORMATS[provider].env(url, KEY),
    requests,
    lookups,
    close,
    /** Adds replies to the end of the list. */
    push: (...more) => script.push(...more),
    /** Waits for the turn with this index, counted from 0, and returns its request. */
    async request(index) {
      const signal = AbortSignal.timeout(60_000);
      while (requests.length <= index) await once(arrivals, "request", { signal });
      return requests[index];
    },
  };
}

function sendJson(response, { status = 200, headers, body }) {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(typeof body === "string" ? body : JSON.stringify(body));
}
