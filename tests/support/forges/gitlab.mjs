// A stand-in for GitLab that follows its API documentation: merge requests, discussions, draft notes
// and approvals. A request that the documentation does not allow fails the test.
import assert from "node:assert/strict";
import { Refusal, page, standIn } from "./stand-in.mjs";

/** Like `gitea`. `state.drafts` holds dev's draft notes. */
export async function gitlab(w, options = {}) {
  const forge = await standIn(w, { kind: "gitlab", variable: "GITLAB_TOKEN", infix: "/-/merge_requests/", answer }, options);
  Object.assign(forge.state, { drafts: [], approved: false });
  return forge;
}

function answer(state, { method, url, body }) {
  if (url.pathname === "/api/v4/user") return { body: { username: "dev" } };
  const [, project, number, rest] = /^\/api\/v4\/projects\/([^/]+)\/merge_requests(?:\/(\d+))?(.*)$/.exec(url.pathname);
  if (project !== "alice%2Fshop" || (number ?? "1") !== "1") throw new Refusal(404, "404 Not found");
  const id = /\d+/.exec(rest)?.[0];
  const [attributes, act] = ROUTES[`${method} ${number ? "/:iid" : ""}${rest.replace(/\d+/, ":id")}`];
  const given = { ...Object.fromEntries(url.searchParams), ...body };
  for (const name of Object.keys(given)) assert.ok(attributes.includes(name), `there is no attribute ${name}`);
  return act(state, given, { url, id: Number(id) });
}

const PAGED = ["page", "per_page"];

/** Each route's attributes, and what it does. */
const ROUTES = {
  "GET ": [
    ["state", "order_by", "source_branch", ...PAGED],
    (state, { source_branch = "feature" }, { url }) => page(url, source_branch === "feature" ? [mergeRequest(state)] : []),
  ],
  "GET /:iid": [
    [],
    (state) => {
      const diff_refs = { base_sha: state.base, start_sha: state.base, head_sha: state.head };
      const head_pipeline = state.checks.length ? { id: 7, status: state.checks.every(({ passed }) => passed) ? "success" : "failed" } : null;
      return { body: { ...mergeRequest(state), diff_refs, head_pipeline } };
    },
  ],
  "GET /:iid/diffs": [PAGED, (state, _, { url }) => page(url, state.files().map((it) => ({ old_path: it.oldPath, new_path: it.path, diff: it.patch })))],
  "GET /:iid/discussions": [PAGED, (state, _, { url }) => page(url, [EVENT, ...state.threads.map((thread) => discussion(state, thread))])],
  "POST /:iid/discussions/:id/notes": [
    ["body"],
    (state, { body }, { id }) => {
      thread(state, id).notes.push(state.note("dev", withoutCommands(body)));
      return { status: 201, body: {} };
    },
  ],
  "PUT /:iid/discussions/:id": [["resolved"], (state, { resolved }, { id }) => ({ body: discussion(state, Object.assign(thread(state, id), { resolved })) })],
  "GET /:iid/draft_notes": [[], (state) => ({ body: state.drafts.map(({ id, body }) => ({ id, note: body })) })],
  "POST /:iid/draft_notes": [
    ["note", "position"],
    (state, { note, position }) => {
      assert.ok(note);
      state.drafts.push({ ...state.note("dev", withoutCommands(note)), place: position && place(state, position) });
      return { status: 201, body: { id: state.drafts.at(-1).id } };
    },
  ],
  "DELETE /:iid/draft_notes/:id": [
    [],
    (state, _, { id }) => {
      state.drafts = state.drafts.filter((draft) => draft.id !== id);
      return { status: 204 };
    },
  ],
  "POST /:iid/draft_notes/bulk_publish": [
    ["reviewer_state"],
    (state, { reviewer_state }) => {
      assert.ok([undefined, "requested_changes", "reviewed"].includes(reviewer_state));
      const drafts = state.drafts.splice(0);
      for (const { body, place } of drafts) state.addThread("dev", { ...place, body });
      state.reviews.push({ verdict: reviewer_state ? "request_changes" : "comment", body: drafts.find(({ place }) => !place)?.body ?? "" });
      return { status: 204 };
    },
  ],
  "GET /:iid/approvals": [[], (state) => ({ body: { approved_by: state.approved ? [{ user: { username: "dev" } }] : [] } })],
  "POST /:iid/approve": [
    ["sha"],
    (state, { sha }) => {
      if (state.approved || state.author === "dev") throw new Refusal(401, "401 Unauthorized");
      if (sha !== state.head) throw new Refusal(409, "SHA does not match HEAD of source branch");
      state.approved = true;
      // To a test, the notes and the approval that follows them are one review.
      state.reviews.push({ body: "", ...state.reviews.pop(), verdict: "approve" });
      return { status: 201, body: {} };
    },
  ],
};

const EVENT = { id: "1", notes: [{ id: 1, body: "added 1 commit", author: { username: "alice" }, system: true, resolvable: false }] };

function mergeRequest({ author, fork }) {
  const text = { iid: 1, title: "Add a discount", description: "Takes a tenth off the total.", state: "opened", draft: false };
  const branches = { source_branch: "feature", target_branch: "main", source_project_id: fork ? 4 : 3, target_project_id: 3 };
  return { ...text, ...branches, author: { username: author } };
}

function discussion(state, { id, path, old, line, startLine, commit, resolved, notes }) {
  const side = old ? "old_line" : "new_line";
  const line_range = startLine ? { start: { [side]: startLine }, end: { [side]: line } } : null;
  const commits = { base_sha: state.base, start_sha: state.base, head_sha: commit };
  const position = path && { ...commits, old_path: path, new_path: path, old_line: null, new_line: null, [side]: line, line_range };
  const note = ({ id, user, body }) => ({ id, body, author: { username: user }, system: false, resolvable: true, resolved, position });
  return { id: String(id), notes: notes.map(note) };
}

function thread(state, id) {
  const found = state.threads.find((thread) => thread.id === id);
  if (!found) throw new Refusal(404, "404 Discussion Not Found");
  return found;
}

/** An added or a removed line has only its own number, and an unchanged one both. */
function place(state, { position_type, base_sha, start_sha, head_sha, old_path, new_path, old_line, new_line, ...other }) {
  assert.deepEqual([position_type, base_sha, start_sha, head_sha, other], ["text", state.base, state.base, state.head, {}]);
  const file = state.files().find(({ path, oldPath }) => path === new_path && oldPath === old_path);
  assert.ok(file.hunks.flat().some((row) => row.old === old_line && row.new === new_line), `the diff has no line ${old_line}, ${new_line}`);
  return { path: new_path, old: !new_line, line: new_line ?? old_line };
}

function withoutCommands(note) {
  assert.doesNotMatch(note.replace(/^(`{3,}).*?^\1$/gms, ""), /^\/[a-z]/m, "GitLab would run this line as a quick action");
  return note;
}
