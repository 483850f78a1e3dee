// A real Gitea on loopback. The tests of one file share it, and each has a repository of its own.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { userInfo } from "node:os";
import { after } from "node:test";
import { tool, world } from "../world.mjs";
import { authorsClone, cloneIntoWorkspace } from "./repository.mjs";

let starting;
let stop;
let repositories = 0;
after(() => stop?.());

/**
 * Makes the empty workspace `w` a clone of a private repository with pull request 1, and gives it
 * the token of "dev". Call it before an editor starts. "alice" is a colleague.
 *
 * Options: `base` and `head` (files, by default those of repository.mjs), `author` ("alice" or
 * "dev"), `checkedOut`, `fork`, and `front`, which takes Gitea's address and gives another.
 */
export async function gitea(w, options = {}) {
  const { author = "alice", fork = false, front = (address) => address } = options;
  const { address: own, api, tokens } = await (starting ??= start());
  const name = `shop${++repositories}`;
  const owner = fork ? "dev" : "alice";
  const repository = `/repos/${owner}/${name}`;
  const pull = `${repository}/pulls/1`;
  const pushUrl = (user) => `${own.replace("://", `://${user}:${tokens[user]}@`)}/${user}/${name}.git`;
  const clone = authorsClone(w, options);
  await api(owner, "POST", "/user/repos", { name, private: true, default_branch: "main" });
  await api(owner, "PUT", `${repository}/collaborators/${fork ? "alice" : "dev"}`, { permission: "write" });
  clone.git("push", "--quiet", pushUrl(owner), "main", ...(fork ? [] : ["feature"]));
  await w.until(async () => !(await api(owner, "GET", repository)).empty);
  if (fork) {
    await api("alice", "POST", `${repository}/forks`, {});
    clone.git("push", "--quiet", pushUrl("alice"), "feature");
  }
  const text = { title: "Add a discount", body: "Takes a tenth off the total." };
  await w.until(() => api("alice", "GET", `/repos/alice/${name}/branches/feature`));
  await api(author, "POST", `${repository}/pulls`, { ...text, base: "main", head: fork ? "alice:feature" : "feature" });

  const address = await front(own);
  cloneIntoWorkspace(w, clone, { ...options, url: `${address}/${owner}/${name}.git`, address, kind: "gitea" });
  w.env.GITEA_TOKEN = tokens.dev;
  const head = () => clone.git("rev-parse", "HEAD");
  return {
    url: `${address}/${owner}/${name}/pulls/1`,
    head,
    /** Calls the API as a user. A path that starts with "~" is under the repository. */
    api: (user, method, path, body) => api(user, method, path.replace(/^~/, repository), body),
    /** A token of dev's that has only these scopes. */
    token: (scopes) => token(api, "dev", scopes),

    /** The author commits these files and pushes. `options` go to `git commit`. */
    async push(files, ...options) {
      const commit = clone.commit(files, ...options);
      clone.git("push", "--quiet", "--force", pushUrl("alice"), "feature");
      await w.until(async () => (await api("alice", "GET", `${repository}/git/refs/pull/1/head`))[0].object.sha === commit);
      const mergeBase = clone.git("merge-base", "main", "feature");
      await w.until(async () => (await api("alice", "GET", pull)).merge_base === mergeBase);
    },

    /** Alice comments on a line, on the old side if `old`. On a line that has a comment, that is a reply. */
    comment({ path, line, old, body }) {
      const comments = [{ path, body, [old ? "old_position" : "new_position"]: line }];
      return api("alice", "POST", `${pull}/reviews`, { event: "COMMENT", commit_id: head(), comments });
    },

    check: (context, passed) => api("alice", "POST", `${repository}/statuses/${head()}`, { context, state: passed ? "success" : "failure" }),

    /** What dev has published: { reviews: [{ verdict, body }], comments: [{ path, line, old, body }] }. */
    async posted() {
      const all = await api("alice", "GET", `${pull}/reviews?limit=50`);
      const reviews = all.filter(({ user, state }) => user.login === "dev" && state !== "PENDING");
      const comments = await Promise.all(reviews.map(({ id }) => api("alice", "GET", `${pull}/reviews/${id}/comments`)));
      const verdicts = { APPROVED: "approve", REQUEST_CHANGES: "request_changes", COMMENT: "comment" };
      return {
        reviews: reviews.map(({ state, body }) => ({ verdict: verdicts[state], body })),
        comments: comments
          .flat()
          .sort((a, b) => a.id - b.id)
          .map(({ path, position, original_position, body }) => ({ path, line: position || original_position, old: !position, body })),
      };
    },
  };
}

const PASSWORD = "not-a-real-password";

async function start() {
  const w = world({ after: (close) => (stop = close) });
  const program = tool("gitea");
  w.addToPath(program);
  const options = { program, env: { GITEA_WORK_DIR: w.root, GITEA_I_AM_BEING_UNSAFE_RUNNING_AS_ROOT: "true", USER: userInfo().username } };
  const address = await serve(w, options);
  const api = async (user, method, path, body) => {
    const headers = { authorization: `Basic ${btoa(`${user}:${PASSWORD}`)}`, "content-type": "application/json", connection: "close" };
    const response = await fetch(`${address}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    assert.ok(response.ok, `${method} ${path}: ${response.status} ${text}`);
    return text && JSON.parse(text);
  };
  const tokens = {};
  for (const user of ["alice", "dev"]) {
    const account = ["--username", user, "--password", PASSWORD, "--email", `${user}@example.invalid`];
    w.ok("admin", "user", "create", "--config", w.path("app.ini"), account, "--must-change-password=false", options);
    tokens[user] = await token(api, user, ["write:repository", "read:issue", "read:user"]);
  }
  return { address, api, tokens };
}

async function token(api, user, scopes) {
  return (await api(user, "POST", `/users/${user}/tokens`, { name: crypto.randomUUID(), scopes })).sha1;
}

/** Gitea cannot choose its own port, and another test may take a free one first. */
async function serve(w, options) {
  for (;;) {
    const probe = createServer().listen(0, "127.0.0.1");
    await once(probe, "listening");
    const { port } = probe.address();
    await once(probe.close(), "close");
    w.write("app.ini", settings(w, port));
    const server = w.start("web", "--config", w.path("app.ini"), options);
    const address = `http://127.0.0.1:${port}`;
    await w.until(async () => server.result ?? (await (await fetch(`${address}/api/healthz`)).json()).status === "pass");
    if (!server.result) return address;
    assert.match(server.stdout + server.stderr, /address already in use/);
  }
}

// Nothing here looks for updates or avatars, so Gitea calls no other host.
const settings = (w, port) => `
RUN_USER = ${userInfo().username}
WORK_PATH = ${w.root}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1000$50
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[api]
MAX_RESPONSE_ITEMS = 50
[log]
LEVEL = Fatal
`;
