// A review's files and hunks are git's own. HISTORIES=N and COMMITS=N try more of them.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { assertSame, named, sh } from "./support/reviews.mjs";
import { world } from "./support/world.mjs";

const NAMES = ["a.rs", "b.txt", "src/c.py", "src/deep/d.js", "with space.md", "é ü.txt", 'quo"te.txt', "tab\t.txt", "-dash", "b/a.rs", "data.up", "x.crlf"];
const LINES = ["{", "}", "", "    return 1;", "fn f() {", "-- a", "++ b", "@@ c", "\\ d", "diff --git a b"];

/** One history: work on main and on a branch, and then staged, unstaged and new files. */
function generate(w, seed) {
  let state = seed * 2654435761 + 1;
  const below = (limit) => (state = (Math.imul(state, 1103515245) + 12345) >>> 0, (state >>> 8) % limit);
  const pick = (list) => list[below(list.length)];
  const line = () => (below(3) ? `line ${below(1000)}` : pick(LINES));
  const lines = (count) => Array.from({ length: count }, line);
  const put = (name, content) => (fs.rmSync(w.path(name), { force: true }), w.write(name, content));
  const text = (name) => pick(["", "", "", "\uFEFF"]) + lines(below(40)).join(name.endsWith("crlf") || !below(6) ? "\r\n" : "\n") + pick(["\n", "\n", ""]);
  const edit = (name) => {
    const all = w.read(name).split("\n");
    for (let count = 1 + below(4); count--; ) all.splice(below(all.length + 1), below(3), ...lines(below(4)));
    w.write(name, all.join("\n"));
  };
  const change = () => {
    const [name, other] = [pick(NAMES), pick(NAMES)];
    if (!fs.lstatSync(w.path(name), { throwIfNoEntry: false })?.isFile()) return put(name, text(name));
    const rename = () => {
      fs.mkdirSync(path.dirname(w.path(other)), { recursive: true });
      fs.renameSync(w.path(name), w.path(other));
      if (below(2)) edit(other);
    };
    const link = () => (fs.rmSync(w.path(name)), fs.symlinkSync(`target ${below(9)}`, w.path(name)));
    const rare = [() => fs.rmSync(w.path(name)), rename, rename, link, () => fs.chmodSync(w.path(name), 0o755), () => put(name, `\0${line()}`), () => put(name, ""), () => put(name, w.bytes(name))];
    return below(2) ? edit(name) : pick(rare)();
  };
  const work = (then) => (Array.from({ length: 2 + below(5) }, change), sh(w, then));
  const commit = "git add -A; git commit -q --allow-empty -m work";
  const setting = pick(["core.autocrlf true", "core.autocrlf input", "core.fileMode false", "diff.algorithm histogram", "core.splitIndex true", "color.ui always", "diff.noprefix true", "core.abbrev 9"]);
  sh(w, `git init -q -b main; git config ${setting}; git config filter.up.clean 'tr a-z A-Z'`);
  w.write(".gitattributes", pick(["", "*.crlf text eol=crlf\n*.up filter=up\n", "* text=auto\n"]));
  for (const name of NAMES) if (below(4)) w.write(name, text(name));
  work(`${commit}; git branch topic`);
  work(`${commit}; git switch -qf topic`);
  work(commit);
  work(commit);
  work("git add -A");
  work("true");
}

function assertLikeGit(w, review, diff, what) {
  const git = (...words) => w.run("diff", "--no-color", ...words, ...diff, { program: "git" }).stdout;
  // Asked first, since it notes which files only seem to have changed.
  const patch = git();
  if (review) assertSame(review.files, git("--raw", "-z"), patch, what);
  else assert.equal(patch, "", what);
}

function reviewIfAny(w, ...words) {
  const { status, stdout, stderr } = w.run("review", ...words, "--no-wait");
  if (status === 0) return w.json("show", stdout.trim());
  assert.match(stderr, /no file differs/);
}

test("generated histories", async (t) => {
  for (let seed = 0; seed < Number(process.env.HISTORIES ?? 200); seed++) {
    await t.test(`seed ${seed}`, (t) => {
      const w = named(world(t));
      generate(w, seed);
      const [words, diff] = [
        [["--diff"], ["HEAD"]],
        [["--staged"], ["--cached"]],
        [["--commit", "HEAD~1"], ["HEAD~2", "HEAD~1"]],
        [["--diff", "main..topic"], ["main..topic"]],
        [["--diff", "main...topic"], ["main...topic"]],
      ][seed % 5];
      const [other, branch] = [reviewIfAny(w, ...words), reviewIfAny(w, "--diff", "main")];
      // Git shows new files only once it has been told of them.
      const tell = () => sh(w, "git ls-files -z --others | xargs -0r git --literal-pathspecs add --intent-to-add --");
      if (diff[0] === "HEAD") tell();
      assertLikeGit(w, other, diff, words.join(" "));
      tell();
      assertLikeGit(w, branch, ["--merge-base", "main"], "--diff main");
    });
  }
});

test("this project's own commits", (t) => {
  const w = world(t);
  w.git("clone", "--quiet", "--no-checkout", "--shared", path.join(import.meta.dirname, ".."), ".");
  const commits = w.git("rev-list", "--min-parents=1", "--max-parents=1", `-${process.env.COMMITS ?? 40}`, "HEAD").split("\n").filter(Boolean);
  if (commits.length === 0) return t.skip("this copy of the project has no history");
  for (const commit of commits) assertLikeGit(w, reviewIfAny(w, "--commit", commit), [`${commit}^`, commit], commit);
});
