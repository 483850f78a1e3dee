// Stands between Countersign and a forge, and makes chosen requests go wrong.
import { once } from "node:events";
import { request as send } from "node:http";
import { buffer } from "node:stream/consumers";
import { listen } from "./stand-in.mjs";

/**
 * Give `front` to a forge. `next(pattern, fault)` hands the next request whose method and path match
 * to `fault(response, forward)`, where `forward()` lets the forge act on it and drops its answer.
 */
export function faults(w) {
  const waiting = [];
  const front = (address) =>
    listen(w, async (request, response) => {
      const { method, url, headers } = request;
      const body = await buffer(request);
      const ask = async () => (await once(send(address + url, { method, headers, agent: false }).end(body), "response"))[0];
      const at = waiting.findIndex(({ pattern }) => pattern.test(`${method} ${url}`));
      if (at >= 0) return waiting.splice(at, 1)[0].fault(response, async () => buffer(await ask()));
      const answer = await ask();
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    });
  return { front, next: (pattern, fault) => void waiting.push({ pattern, fault }) };
}
