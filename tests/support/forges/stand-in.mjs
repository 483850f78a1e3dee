// What the stand-ins for GitHub and GitLab share: a server, a repository, and the threads on it.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { authorsClone, cloneIntoWorkspace } from "./repository.mjs";

export const TOKEN = "stand-in-token-of-dev";
/** Lists come in pages this short, whatever size is asked for. */
export const PAGE = 2;

/** Serves on loopback until the test ends, and returns the address. */
export async function listen(w, handle) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  w.defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** An answer that the real forge gives too. Any other error in a stand-in fails the test. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * `answer(state, { method, url, body })` gives { status, headers, body }. The options, and what is
 * returned, are those of `gitea`. `state` is there too.
 */
export async function standIn(w, { kind, variable, infix, answer }, options) {
  const { author = "alice", front = (address) => address } = options;
  const clone = authorsClone(w, options);
  let ids = 100;
  const state = {
    author,
    fork: options.fork ?? false,
    base: clone.git("rev-parse", "main"),
    head: clone.git("rev-parse", "HEAD"),
    /** { id, path, old, line, startLine, commit, resolved, notes: [{ id, user, body }] }. One on the whole request has no path. */
    threads: [],
    reviews: [],
    checks: [],
    viewed: [],
    note: (user, body) => ({ id: ++ids, user, body }),
    addThread(user, { body, ...place }) {
      const thread = { id: ++ids, commit: state.head, resolved: false, old: false, ...place, notes: [state.note(user, body)] };
      state.threads.push(thread);
      return thread;
    },
    files: () => changedFiles(clone),
  };
  const faults = [];
  w.defer(() => assert.deepEqual(faults, []));
  const own = await listen(w, async (request, response) => {
    let reply;
    try {
      if (request.headers.authorization !== `Bearer ${TOKEN}`) throw new Refusal(401, "Bad credentials");
      const body = await text(request);
      reply = await answer(state, { method: request.method, url: new URL(request.url, own), body: body ? JSON.parse(body) : undefined });
    } catch (error) {
      // A sender that is killed may leave its request unfinished.
      if (!(error instanceof Refusal || error.code === "ECONNRESET")) faults.push(`${request.method} ${request.url}: ${error.stack}`);
      reply = { status: error.status ?? 400, body: { message: error.message } };
    }
    response.writeHead(reply.status ?? 200, { "content-type": "application/json", ...reply.headers }).end(JSON.stringify(reply.body));
  });
  const address = await front(own);
  const remote = `${address}/alice/shop.git`;
  cloneIntoWorkspace(w, clone, { ...options, url: remote, address, kind });
  w.git("config", `url.${clone.folder}.insteadOf`, remote);
  w.env[variable] = TOKEN;
  return {
    state,
    url: `${address}/alice/shop${infix}1`,
    head: () => state.head,
    push: (files, ...options) => void (state.head = clone.commit(files, ...options)),
    comment(comment) {
      const thread = state.threads.find(({ path, line, old }) => path && path === comment.path && line === comment.line && old === !!comment.old);
      if (thread) thread.notes.push(state.note("alice", comment.body));
      return thread ?? state.addThread("alice", comment);
    },
    check: (name, passed) => void state.checks.push({ name, passed }),
    posted() {
      const notes = state.threads.flatMap(({ path, line, old, notes }) => (path ? notes.map((note) => ({ path, line, old, ...note })) : []));
      const own = notes.filter(({ user }) => user === "dev").sort((a, b) => a.id - b.id);
      return {
        reviews: state.reviews.map(({ verdict, body }) => ({ verdict, body })),
        comments: own.map(({ path, line, old, body }) => ({ path, line, old, body })),
      };
    },
  };
}

/** Git's own diff: [{ path, oldPath, patch, hunks }], where a hunk is a list of { old, new } line numbers. */
function changedFiles(clone) {
  const listed = clone.git("diff", "--name-status", "--find-renames", "main...HEAD").split("\n");
  return listed.map((line) => {
    const [, oldPath, path = oldPath] = line.split("\t");
    const diff = clone.git("diff", "--find-renames", "main...HEAD", "--", oldPath, path);
    const texts = diff.split(/^(?=@@ )/m).slice(1);
    const hunks = texts.map((hunk) => {
      let [old, now] = /^@@ -(\d+)\S* \+(\d+)/.exec(hunk).slice(1).map(Number);
      const signs = hunk.split("\n").map((row) => row[0]);
      return signs.filter((sign) => "+- ".includes(sign)).map((sign) => ({ old: sign === "+" ? undefined : old++, new: sign === "-" ? undefined : now++ }));
    });
    return { path, oldPath, patch: texts.join(""), hunks };
  });
}

/** One page of a REST list, with the link to the next. */
export function page(url, all) {
  const number = Number(url.searchParams.get("page") ?? 1);
  const next = new URL(url);
  next.searchParams.set("page", number + 1);
  const headers = all.length > number * PAGE ? { link: `<${next}>; rel="next"` } : {};
  return { headers, body: all.slice((number - 1) * PAGE, number * PAGE) };
}
