// Reviews of a branch, of commits and of staged work, from the command line.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { changes, named, reviewed, sh } from "./support/reviews.mjs";
import { binary, tool, world } from "./support/world.mjs";

const NUMBERS = Array.from({ length: 40 }, (_, at) => `line ${at + 1}\n`).join("");
const unread = (w, id) => changes({ files: w.json("show", id).files.filter((file) => !file.read) });
const tree = (w, folder) => sh(w, `find ${folder} -type f | sort | xargs cksum`);

/** A branch that changes `a` in two places and `b` in one, while main has moved on. */
function branch(t) {
  const w = named(world(t, { a: NUMBERS, b: NUMBERS, c: NUMBERS }));
  sh(w, `git init -q -b main; git add .; git commit -qm First; git branch topic
    sed -i '1i colleague' a; git commit -qam Theirs; git switch -q topic
    sed -i 's/line 10$/ten/; s/line 30$/thirty/' a; git commit -qam 'Spell two numbers'
    sed -i 's/line 5$/five/' b; git commit -qam 'Spell five' -m 'It reads better.'`);
  return w;
}

test("a branch is compared with its merge base, and follows that through a rebase and a switch", (t) => {
  const w = branch(t);
  const review = reviewed(w, "--diff", "main");
  const own = { a: "-line 10 +ten -line 30 +thirty", b: "-line 5 +five" };
  assert.deepEqual([review.round, changes(review), review.commits.length], [1, own, 2]);
  assert.equal(w.ok("review", "--diff", "main", "--no-wait"), review.id);
  for (const line of ["git rebase -q main", "git switch -q main"]) {
    sh(w, line);
    assert.deepEqual(changes(w.json("show", review.id)), own, line);
  }
  assert.deepEqual(changes(w.json("show", review.id, "--commit", "2")), { b: own.b });
  assert.match(w.ok("show", review.id, "--commit", "2"), /Commit 2 of 2.*[^]*Spell five\s+It reads better\./);
  assert.deepEqual(changes(reviewed(w, "b", "--diff", "main...topic")), { b: own.b });
});

test("renames, modes, links, binaries, secrets, submodules and huge files are each listed as what they are", (t) => {
  const w = named(world(t, { moved: NUMBERS, "run.sh": "true\n", "logo.png": "\0a", ".env.production": "KEY=old-value\n", "../lib/x": "x\n" }));
  sh(w, `cd ../lib; git init -q; git add .; git commit -qm x; cd ../workspace; git init -q
    git -c protocol.file.allow=always submodule -q add ../lib; git add .; git commit -qm First
    git -C lib commit -q --allow-empty -m More; mv moved renamed; chmod +x run.sh; ln -s run.sh link; touch empty
    printf '\\0b' > logo.png; echo KEY=new-value > .env.production; git init -q inner; yes | head -c 17000000 > huge`);
  const before = tree(w, ".git");
  const { id, files } = reviewed(w, "--diff");
  const listed = files.map(({ path, old_path, status, hunks, note }) => [path, old_path, status, hunks.length, note.replace(/\b[0-9a-f]{10}\b/g, "ID")].join("|"));
  assert.deepEqual(listed.sort(), [
    ".env.production||changed|0|cannot be shown: it holds secrets",
    "empty||added|0|empty",
    "huge||added|0|cannot be shown: it is too large",
    "inner||added|0|cannot be shown: it is a repository of its own",
    "lib||changed|0|a submodule at ID, was a submodule at ID",
    "link||added|0|a link to run.sh",
    "logo.png||changed|0|cannot be shown: it is binary, or too large",
    "renamed|moved|renamed|0|renamed from moved",
    "run.sh||changed|0|mode 644 to 755",
  ]);
  w.ok("keep", "--all");
  sh(w, "printf '\\0c' > logo.png");
  assert.deepEqual(Object.keys(unread(w, id)), ["logo.png"]);
  w.ok("deny", id);
  assert.equal(w.run("-rqE", "(old|new)-value", w.countersignHome, { program: "grep" }).status, 1);
  assert.equal(tree(w, ".git"), before);
});

test("no commit yet, a sparse checkout, LFS and a conflict show what git shows", (t) => {
  const w = named(world(t, { "in/a": "a\n", "out/b": "b\n", "big.bin": "first" }));
  w.addToPath(tool("git-lfs"));
  sh(w, "git init -q -b main; git add in");
  assert.deepEqual(changes(reviewed(w, "--diff")), { "big.bin": "+first", "in/a": "+a", "out/b": "+b" });
  assert.deepEqual(changes(reviewed(w, "--staged")), { "in/a": "+a" });
  sh(w, "git lfs install --local; git lfs track '*.bin'; git add .; git commit -qm First; git sparse-checkout set --sparse-index in; touch big.bin; echo new > in/new");
  assert.deepEqual(changes(reviewed(w, "--diff")), { "in/new": "+new" });
  assert.deepEqual(Object.keys(changes(reviewed(w, "--commit", "HEAD"))).sort(), [".gitattributes", "big.bin", "in/a", "out/b"]);
  w.write("big.bin", "second");
  assert.match(changes(reviewed(w, "--diff"))["big.bin"], /^-oid sha256:\w+ -size 5 \+oid sha256:\w+ \+size 6$/);
  sh(w, "git switch -qc other; echo x > in/a; git commit -qam x; git switch -q main; echo y > in/a; git commit -qam y; git merge other || true");
  assert.equal(reviewed(w, "--staged").files.find(({ path }) => path === "in/a").note, "cannot be shown: it has a conflict");
});

test("a file whose name is not UTF-8 is listed, read and decided", (t) => {
  const w = branch(t);
  sh(w, `echo new > "$(printf 'caf\\351')"`);
  const { id, files } = reviewed(w, "--diff");
  assert.deepEqual(changes({ files }), { "caf\uFFFD": "+new" });
  w.ok("keep", "--all");
  assert.match(w.run("approve", id).stderr, /approved\.$/m);
});

test("a review runs no program that the repository names", (t) => {
  const w = branch(t);
  w.write("../trap", `#!/bin/sh\ntouch '${w.path("../ran")}'\n`);
  sh(w, `chmod +x ../trap; echo '* diff=own' > .gitattributes; echo new > new; cp ../trap .git/hooks/post-index-change
    for name in diff.external diff.own.command diff.own.textconv core.fsmonitor core.pager; do git config $name "$PWD/../trap"; done`);
  assert.equal(changes(reviewed(w, "--diff", "main")).new, "+new");
  assert.equal(w.exists("../ran"), false);
});

test("a bad revision, a missing git and a shallow or partial clone each name the cause and the next step", (t) => {
  const w = branch(t);
  const refusal = (...words) => {
    const { status, stderr } = w.run("review", ...words);
    assert.equal(status, 2);
    return stderr;
  };
  assert.match(refusal("--diff", "mian"), /no commit called mian\nhint: `git branch --all`/);
  assert.match(refusal("--diff=--output=x"), /no commit called --output=x/);
  assert.match(refusal("--diff"), /nothing to review in uncommitted changes/);
  assert.match(refusal("--diff", "main", { env: { PATH: path.dirname(binary) } }), /cannot run git.*\nhint: install git/);
  sh(w, `git clone -q --depth 1 --no-single-branch "file://$PWD" ../shallow`);
  for (const words of [["--diff", "origin/main"], ["--diff", "HEAD~1"], ["--commit", "HEAD"]]) {
    assert.match(refusal(...words, { cwd: "../shallow" }), /shallow clone.*\nhint: .*git fetch --unshallow/);
  }
  sh(w, `git config uploadpack.allowFilter true; git clone -q --filter=blob:none "file://$PWD" ../partial`);
  assert.match(refusal("--commit", "origin/main", { cwd: "../partial" }), /partial clone.*\nhint: run `git diff`/);
  assert.deepEqual(w.json("pending"), []);
});

test("what was read stays read through a rebase, an amend and a new round, and only the difference is new", (t) => {
  const w = branch(t);
  const { id } = reviewed(w, "--diff", "main");
  w.ok("keep", "a", "--hunk", "2");
  assert.deepEqual(unread(w, id), { a: "-line 10 +ten", b: "-line 5 +five" });
  w.ok("keep", "a", "b");
  w.ok("take-back");
  assert.deepEqual(unread(w, id), { a: "-line 10 +ten", b: "-line 5 +five" });
  w.ok("keep", "--all");
  sh(w, "git rebase -q main; git commit -q --amend -m Other");
  assert.deepEqual(unread(w, id), {});
  w.ok("deny", id);
  sh(w, "sed -i 's/^ten$/TEN/; /^thirty$/a ten' a");
  const second = reviewed(w, "--diff", "main");
  assert.deepEqual([second.round, unread(w, second.id)], [2, { a: "-ten +TEN +ten" }]);
  assert.equal(changes(w.json("show", second.id, "--whole")).a, "-line 10 +TEN -line 30 +thirty +ten");
  assert.match(w.run("approve", second.id).stderr, /approved, with 1 file unread/);
  // The same change, met in another review.
  assert.deepEqual(unread(w, reviewed(w, "--commit", "HEAD").id), {});
});

test("the mark is the same one as in the unread diff", (t) => {
  const w = branch(t);
  w.ok("exec", "--", "sh", "-ec", "sed -i 's/line 2$/two/; /line 20$/d' c; sed -i 's/line 6$/six/' b; seq 3 > new");
  w.ok("keep", "c", "b");
  const { id, files } = reviewed(w, "--diff", "main");
  assert.deepEqual(unread(w, id), { a: "-line 10 +ten -line 30 +thirty", b: "-line 5 +five", new: "+1 +2 +3" });
  assert.deepEqual(files.find(({ path }) => path === "new").hunks[0].runs, ["r1"]);
  w.ok("keep", "new", "--review", id);
  assert.deepEqual(w.json("unread"), []);
  // The branch's diff does not show that an agent took out what the branch had put in.
  w.ok("exec", "--", "sh", "-ec", "sed -i /^2$/d new");
  w.ok("show", id);
  sh(w, "git add .; git commit -qm More");
  w.ok("close", id);
  w.ok("exec", "--", "sh", "-ec", "sed -i 's/line 38$/x/' c");
  w.ok("keep", "--all", "--review", reviewed(w, "--diff").id);
  assert.deepEqual(changes({ files: w.json("unread") }), { new: "-2" });
});

test("a change after the review was shown holds up a keep and an approval, once", (t) => {
  const w = branch(t);
  const { id } = reviewed(w, "--diff", "main");
  sh(w, "git rebase -q main; echo late >> b");
  assert.match(w.run("keep", "b").stderr, /b has changed since review v1 was shown/);
  w.ok("exec", "--", "countersign", "show", id);
  const { status, stderr } = w.run("approve", id);
  assert.equal(status, 1);
  assert.match(stderr, /not approved, since this changed after it was shown: b\n/);
  w.ok("approve", id);
});

test("a change that has moved since it was shown holds up an approval", (t) => {
  const w = branch(t);
  sh(w, "sed -i '2a check()' c");
  const { id } = reviewed(w, "--diff");
  sh(w, "git checkout c; sed -i '20a check()' c");
  assert.match(w.run("approve", id).stderr, /changed after it was shown: c/);
});

test("a round belongs to its branch and base, and shows each comment beside what was done", async (t) => {
  const w = branch(t);
  sh(w, "git rm -q c; echo extra > extra; git add .; git commit -qm Tidy");
  const agent = w.start("review", "--diff", "main");
  await w.until(() => /decision on review v1/.test(agent.stderr));
  for (const [file, ...words] of [["a", "--quote", "ten"], ["a", "--quote", "thirty"], ["b", "--at", "5", "--old", "v1"], ["c", "--at", "7", "--old", "v1"], ["extra"]]) {
    w.ok("comment", "add", file, ...words, "-m", "No.");
  }
  w.ok("deny", "v1");
  const { stdout } = await agent.done;
  assert.match(stdout, /## b\n\n### Comment c3, old line 5 .*\n\n```\nline 5\n```[^]*## c\n\n### Comment c4, old line 7 .*\n\n```\nline 7\n```/);
  sh(w, "git switch -qc other main; echo other >> a");
  const other = reviewed(w, "--diff", "main");
  assert.deepEqual([other.round, changes(other)], [1, { a: "+other" }]);
  sh(w, "git commit -qam Other; git switch -q topic; git rebase -q main; sed -i s/^ten/TEN/ a; git checkout -q main b; git rm -q extra");
  w.ok("comment", "resolve", "c3");
  const second = reviewed(w, "--diff", "main");
  assert.deepEqual([second.round, changes(second).b, changes(second).extra], [2, "-five +line 5", "-extra"]);
  const page = w.ok("show", second.id);
  assert.match(page, /c1 \(sent.*No\.\n.*Changed there since the last round:\n[^#]*-ten\n\+TEN\n[^#]*c2 \(sent.*\n.*Nothing has changed there/);
  assert.match(page, /## b\n\n.*reverted since the last round\n\n- c3 \(resolved, old line 5\): No\.\n[^#]*-five\n\+line 5/);
  assert.deepEqual(w.json("reviews").map(({ id, round, decision }) => [id, round, decision]), [["v3", 2, null], ["v2", 1, null], ["v1", 1, "request_changes"]]);
  assert.deepEqual([changes(w.json("show", "v1")).b, /changes requested[^]*\+ten\n/.test(w.ok("show", "v1"))], ["-line 5 +five", true]);
});

test("with nobody waiting, the comments and the note of a decision are left for an agent", (t) => {
  const w = branch(t);
  sh(w, "echo staged > c; git add c; echo top | cat - c > d; mv d c");
  const { id } = reviewed(w, "--staged");
  w.ok("comment", "add", "c", "--at", "1", "--new", id, "-m", "Why?");
  w.ok("deny", id, "-m", "Not yet.");
  assert.deepEqual(w.json("comment", "list").map(({ body, state, quote, start }) => [body, state, quote, start?.line]), [["Not yet.", "sent", null, undefined], ["Why?", "sent", "staged", 2]]);
});

test("with no model, the walk through a review follows the reading order", (t) => {
  const w = branch(t);
  sh(w, "mkdir tests; echo check > tests/a; echo locked > Cargo.lock; echo last > z");
  const { tour } = w.json("ask", "--walk", reviewed(w, "--diff", "main").id);
  assert.deepEqual(tour.map(({ path, start, excerpt }) => `${path}:${start.line} ${excerpt}`), ["a:10 ten", "b:5 five", "z:1 last", "tests/a:1 check"]);
});

for (const layout of ["--no-colocate", "--colocate"]) {
  test(`jj ${layout}: revsets name what is reviewed, it is what jj shows, and nothing is written`, (t) => {
    const w = named(world(t, { a: NUMBERS, b: NUMBERS, "far/c": "c\n", gone: "gone\n" }));
    w.addToPath(tool("jj"));
    const lines = (patch) => patch.split("\n").filter((line) => /^[-+](?!\+\+ |-- )/.test(line)).sort();
    const assertLikeJj = (words, diff, options = {}) => {
      const before = tree(w, "$(ls -d .jj .git 2>/dev/null)");
      const review = reviewed(w, ...words, options);
      assert.equal(tree(w, "$(ls -d .jj .git 2>/dev/null)"), before);
      assert.deepEqual(review.files.map(({ path }) => path).sort(), sh(w, `jj diff --name-only ${diff}`, options).split("\n"), diff);
      assert.deepEqual(lines(review.files.flatMap(({ hunks }) => hunks.map(({ diff }) => diff)).join("")), lines(sh(w, `jj diff --git ${diff}`, options)), diff);
      return review;
    };
    sh(w, `jj git init ${layout}`);
    assertLikeJj(["--diff"], "");
    sh(w, `jj commit -m First; echo colleague >> a; jj bookmark create -r @ main; jj new @-
      sed -i 's/line 3$/three/' a; jj commit -m Three; mv b renamed; jj commit -m Rename; rm gone; echo new > new`);
    assertLikeJj(["--diff"], "");
    assertLikeJj(["--commit", "@--"], "-r @--");
    assertLikeJj(["--commit", "@"], "-r @");
    assertLikeJj(["--commit", "main..@-"], "-r 'main..@-'");
    assertLikeJj(["--diff", "main..@-"], "-r 'main..@-'");
    const { id } = assertLikeJj(["--diff", "latest(bookmarks())"], "-r 'main..@'");
    w.ok("keep", "a", "--review", id);
    w.ok("deny", id);
    sh(w, "jj rebase -d main");
    const second = reviewed(w, "--diff", "latest(bookmarks())");
    assert.deepEqual([second.round, second.files.filter(({ read }) => read).map(({ path }) => path)], [2, ["a"]]);
    sh(w, "jj new main; echo other > other");
    assert.equal(reviewed(w, "--diff", "latest(bookmarks())").round, 1);
    assert.match(w.run("review", "--diff", "nonsense").stderr, /nonsense.*\nhint: `jj log`/);
    // A further workspace has no .git of its own, wherever it lies.
    sh(w, "jj workspace add inner -r main; cd inner; jj sparse set --clear --add a; echo inner >> a");
    assertLikeJj(["--diff"], "", { cwd: "inner" });
    fs.rmSync(w.path("inner"), { recursive: true });
    // Jj has not seen this edit, whatever its change is called.
    sh(w, "jj bookmark create -r @ here; echo more >> other");
    assertLikeJj(["--commit", "here"], "");
    sh(w, "jj new main; sed -i 's/line 9$/nine/' a; jj bookmark create -r @ nine; jj new nine here; echo merge >> b");
    assertLikeJj(["--diff"], "");
    sh(w, "jj new");
    assertLikeJj(["--commit", "@-"], "-r @-");
    sh(w, "jj new main; sed -i 's/line 9$/NINE/' a; jj rebase -r @ -d nine; jj new; echo beside >> b");
    assertLikeJj(["--commit", "@-"], "-r @-");
    assertLikeJj(["--diff"], "");
    sh(w, "echo resolved > a");
    assertLikeJj(["--diff"], "");
    sh(w, "jj new; jj sparse set --clear --add a; echo sparse >> a");
    assertLikeJj(["--diff"], "");
  });
}
