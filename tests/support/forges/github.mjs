// A stand-in for GitHub Enterprise. It checks each request against GitHub's published OpenAPI
// description or GraphQL schema, and refuses a comment on lines outside one hunk as GitHub does.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { tool } from "../world.mjs";
import { PAGE, Refusal, page, standIn } from "./stand-in.mjs";

/** Like `gitea`. */
export function github(w, options = {}) {
  published ??= load();
  return standIn(w, { kind: "github", variable: "GH_TOKEN", infix: "/pull/", answer }, options);
}

let published;

function load() {
  const description = tool("github-schemas");
  const require = createRequire(description);
  const graphql = require("graphql");
  const schema = graphql.buildClientSchema(require("../../graphql-schema/schema.json"));
  return { openapi: require(description), ajv: new (require("ajv"))({ strict: false, formats: { int64: true } }), graphql: graphql.graphql, schema };
}

async function answer(state, request) {
  const { method, url, body } = request;
  if (url.pathname === "/api/graphql") {
    assert.equal(method, "POST");
    const result = await published.graphql({ schema: published.schema, source: body.query, variableValues: body.variables, rootValue: root(state) });
    const errors = result.errors?.map((error) => {
      if (!(error.originalError instanceof Refusal)) throw error;
      return { type: "NOT_FOUND", message: error.message };
    });
    return { body: { data: result.data, errors } };
  }
  const { operation, parameters } = described(request);
  if (`${parameters.owner}/${parameters.repo}/${parameters.pull_number}` !== "alice/shop/1") throw new Refusal(404, "Not Found");
  return OPERATIONS[operation](state, request, parameters);
}

/** Finds a REST request's operation, and requires that all of the request is as described there. */
function described({ method, url, body }) {
  const { openapi, ajv } = published;
  const resolved = (part) => part.$ref?.split("/").slice(1).reduce((at, name) => at[name], openapi) ?? part;
  for (const [template, methods] of Object.entries(openapi.paths)) {
    const found = new RegExp(`^/api/v3${template.replace(/\{(.*?)\}/g, (_, name) => `(?<${name.replace(/\W/g, "_")}>[^/]+)`)}$`).exec(url.pathname);
    const operation = found && methods[method.toLowerCase()];
    if (!operation) continue;
    const given = { ...found.groups, ...Object.fromEntries(url.searchParams) };
    const known = operation.parameters.map(resolved);
    const typed = (name, value) => (known.find((it) => it.name === name)?.schema.type === "integer" ? Number(value) : value);
    const parameters = Object.fromEntries(Object.entries(given).map(([name, value]) => [name, typed(name, value)]));
    const check = (schema, value) => assert.ok(ajv.validate(closed(schema), value), ajv.errorsText());
    check({ type: "object", properties: Object.fromEntries(known.map(({ name, schema }) => [name, schema])) }, parameters);
    check(operation.requestBody?.content["application/json"].schema ?? { type: "null" }, body ?? null);
    return { operation: operation.operationId, parameters };
  }
  assert.fail("GitHub has no such operation");
}

/** The schema, made to refuse fields that it does not name. */
function closed(schema) {
  return JSON.parse(JSON.stringify(schema), (_, part) => (part?.type === "object" ? { ...part, additionalProperties: false } : part));
}

const OPERATIONS = {
  "pulls/list-files": (state, { url }) => {
    const file = ({ path, oldPath, patch }) => ({ filename: path, previous_filename: oldPath === path ? undefined : oldPath, patch: patch || undefined });
    return page(url, state.files().map(file));
  },

  "pulls/create-review": (state, { body: { commit_id, event, body, comments } }) => {
    assert.equal(commit_id, state.head);
    if (event !== "COMMENT" && state.author === "dev") throw new Refusal(422, "Can not approve your own pull request");
    if (!body && (event === "REQUEST_CHANGES" || (event === "COMMENT" && !comments.length))) throw new Refusal(422, "Body is required");
    const files = state.files();
    for (const { path, line, side, start_line, start_side } of comments) {
      const has = (hunk, number, side) => hunk.some((row) => (side === "LEFT" ? row.old === number && !row.new : row.new === number));
      const fits = (hunk) => has(hunk, line, side) && (!start_line || (start_line < line && has(hunk, start_line, start_side)));
      if (!files.find((file) => file.path === path)?.hunks.some(fits)) throw new Refusal(422, "Line could not be resolved");
    }
    for (const { path, line, side, start_line, body } of comments) state.addThread("dev", { path, line, startLine: start_line, old: side === "LEFT", body });
    state.reviews.push({ ...state.note("dev", body), verdict: event.toLowerCase() });
    return { body: { id: state.reviews.at(-1).id } };
  },

  "pulls/create-reply-for-review-comment": (state, { body: { body } }, { comment_id }) => {
    const thread = state.threads.find(({ path, notes }) => path && notes[0].id === comment_id);
    if (!thread) throw new Refusal(404, "Not Found");
    thread.notes.push(state.note("dev", body));
    return { status: 201, body: { id: thread.notes.at(-1).id } };
  },
};

/** The objects that GraphQL runs on. A field that they lack fails a query unless it may be null. */
function root(state) {
  const remark = ({ id, user, body }) => ({ id: `note-${id}`, fullDatabaseId: String(id), author: { __typename: "User", login: user }, body });
  const thread = ({ id, path, old, line, startLine, commit, hunk = "", resolved, notes }) => ({
    __typename: "PullRequestReviewThread",
    id: `thread-${id}`,
    path,
    isResolved: resolved,
    isOutdated: commit !== state.head,
    viewerCanResolve: !resolved,
    viewerCanUnresolve: resolved,
    diffSide: old ? "LEFT" : "RIGHT",
    startDiffSide: startLine && (old ? "LEFT" : "RIGHT"),
    ...(commit === state.head && { line, startLine }),
    originalLine: line,
    originalStartLine: startLine,
    subjectType: line ? "LINE" : "FILE",
    comments: connection(notes.map((note) => ({ ...remark(note), state: "SUBMITTED", diffHunk: hunk, originalCommit: { oid: commit } }))),
  });
  const threads = state.threads.filter(({ path }) => path).map(thread);
  const checks = state.checks.map(({ name, passed }) =>
    passed ? { __typename: "StatusContext", context: name, state: "SUCCESS" } : { __typename: "CheckRun", name, conclusion: "FAILURE" },
  );
  const states = { comment: "COMMENTED", approve: "APPROVED", request_changes: "CHANGES_REQUESTED" };
  const pull = {
    __typename: "PullRequest",
    id: "pull-1",
    number: 1,
    title: "Add a discount",
    body: "Takes a tenth off the total.",
    state: "OPEN",
    author: { __typename: "User", login: state.author },
    isCrossRepository: state.fork,
    isDraft: false,
    baseRefName: "main",
    baseRefOid: state.base,
    headRefName: "feature",
    headRefOid: state.head,
    commits: { nodes: [{ commit: { statusCheckRollup: checks.length ? { contexts: connection(checks) } : null } }] },
    reviewThreads: connection(threads),
    reviews: connection(state.reviews.map((review) => ({ ...remark(review), state: states[review.verdict] }))),
    comments: connection(state.threads.filter(({ path }) => !path).map(({ notes }) => remark(notes[0]))),
    files: (range) => connection(state.files().map(({ path }) => ({ path, viewerViewedState: state.viewed.includes(path) ? "VIEWED" : "UNVIEWED" })))(range),
  };
  const found = (it, what) => {
    if (!it) throw new Refusal(404, `Could not resolve to a ${what}.`);
    return it;
  };
  const repository = {
    pullRequest: ({ number }) => found(number === 1 && pull, "PullRequest"),
    pullRequests: (range) => connection([pull].filter(({ headRefName }) => headRefName === (range.headRefName ?? headRefName)))(range),
  };
  const resolve = (resolved) => ({ input }) => {
    const own = found(state.threads.find(({ id }) => `thread-${id}` === input.threadId), "node");
    return { thread: thread(Object.assign(own, { resolved })) };
  };
  return {
    viewer: { login: "dev" },
    repository: ({ owner, name }) => found(owner === "alice" && name === "shop" && repository, "Repository"),
    node: ({ id }) => found([pull, ...threads].find((node) => node.id === id), "node"),
    resolveReviewThread: resolve(true),
    unresolveReviewThread: resolve(false),
    markFileAsViewed: ({ input }) => {
      found(input.pullRequestId === pull.id, "node");
      state.viewed.push(input.path);
      return {};
    },
  };
}

function connection(all) {
  return ({ first, after }) => {
    assert.ok(first >= 1 && first <= 100, "a connection takes a `first` from 1 to 100");
    const end = Number(after ?? 0) + PAGE;
    return { nodes: all.slice(end - PAGE, end), pageInfo: { hasNextPage: end < all.length, endCursor: String(end) } };
  };
}
