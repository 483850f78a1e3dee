// What git and jj bring is no part of a run, and what the agent wrote in the same command is.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { tool, world } from "./support/world.mjs";

const NUMBERS = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
const words = (w, file) => w.read(file).trim().split("\n").join(" ");
const changed = (w) => w.json("runs")[0].changed;
const developer = (w, line) => w.ok("-ec", line, { program: "sh" });
const agent = (w, line) => w.ok("exec", "--", "sh", "-ec", line);
const undo = (w, ...more) => w.ok("undo", "--yes", ...more);

/** The lines that the newest run's writes remove and add. */
function journalled(w) {
  const lines = w.ok("show", w.json("runs")[0].id).split("\n");
  return lines.slice(lines.findIndex((line) => line.startsWith("@@"))).filter((line) => /^[-+]\S/.test(line)).join(" ");
}

/** Every file under a folder, with its time and bytes. */
function contents(w, folder) {
  const files = fs.readdirSync(w.path(folder), { recursive: true }).map((name) => `${folder}/${name}`);
  return files.filter((file) => fs.statSync(w.path(file)).isFile()).map((file) => [file, fs.statSync(w.path(file)).mtimeMs, w.bytes(file)]);
}

/** On `main`, `a` and `b` hold the numbers. On `theirs`, a colleague has spelt out 8 in `a` and added `c`. */
function repository(t, files = {}, { git, options = "" } = {}) {
  const w = world(t, { a: NUMBERS, b: NUMBERS, ...files, "../home/.gitconfig": "[user]\nname = A\nemail = a@example.invalid\n" });
  if (git) w.addToPath(git);
  developer(w, `git init -qb main ${options}; git add -Af; git commit -qm first; git switch -qc theirs
    sed -i s/8/eight/ a; echo colleague > c; git add -A; git commit -qm theirs; git switch -q main`);
  return w;
}

const EDIT = "sed -i s/2/two/ a";
for (const [what, line, setUp = ":"] of [
  ["pull --rebase", `${EDIT}; git commit -qam mine; git pull --rebase . theirs`],
  ["a pull that merges", `${EDIT}; git commit -qam mine; git pull --no-rebase --no-edit . theirs`],
  ["a pull between stash and pop", `${EDIT}; git stash; git pull . theirs; git stash pop`],
  ["a rebase that stashes", `${EDIT}; git rebase --autostash theirs`],
  ["switch", `git switch theirs; ${EDIT}`],
  ["a detached checkout", `git checkout --detach theirs; ${EDIT}; git commit -qam mine`],
  ["reset --hard", `git reset --hard theirs; ${EDIT}`],
  ["cherry-pick", `git cherry-pick theirs; ${EDIT}`],
  ["cherry-pick -n", `git cherry-pick -n theirs; ${EDIT}`],
  ["merge --no-commit", `git merge --no-ff --no-commit theirs; ${EDIT}`],
  ["merge --squash", `git merge --squash theirs; ${EDIT}`],
  ["a squashed merge that is committed at once", `git merge --squash theirs; ${EDIT}; git commit -qam all`],
  ["a squashed merge whose branch is deleted", `git merge --squash theirs; ${EDIT}; git commit -qam all; git branch -D theirs`],
  ["a merge that is committed by hand", `git merge --no-ff --no-commit theirs; ${EDIT}; git commit -qam all`],
  ["commits that are squashed", `git merge theirs; ${EDIT}; git commit -qam mine; git reset --soft HEAD~2; git commit -qm all`],
  ["a merge before a commit by another program", `git merge theirs; ${EDIT}; git add a; git update-ref HEAD $(git commit-tree -p HEAD -m mine $(git write-tree))`],
  ["a pull with no reflog", `git pull . theirs; ${EDIT}; git commit -qam mine`, "git config core.logAllRefUpdates false; rm -r .git/logs; git update-ref refs/remotes/origin/theirs theirs"],
]) {
  test(`undo takes the agent's line and leaves what ${what} brought`, (t) => {
    const w = repository(t);
    developer(w, setUp);
    agent(w, line);
    assert.deepEqual([changed(w), journalled(w)], [["a"], "-2 +two"]);
    undo(w);
    assert.deepEqual([words(w, "a"), w.read("c")], ["1 2 3 4 5 6 7 eight 9", "colleague\n"]);
  });
}

test("an edit goes along with a rename that the same command pulls", (t) => {
  const w = repository(t);
  developer(w, "git switch -q theirs; git mv b renamed; git commit -qm rename; git switch -q main");
  agent(w, "sed -i s/2/two/ b; git commit -qam mine; git pull --rebase . theirs");
  assert.deepEqual(w.json("unread").map((file) => file.path), ["renamed"]);
  undo(w);
  assert.deepEqual([w.read("renamed"), w.exists("b")], [NUMBERS, false]);
});

test("staged work that a stash leaves in the files stays the developer's", (t) => {
  const w = repository(t);
  developer(w, "sed -i s/2/staged/ a; echo staged > new; git add a new; sed -i s/7/unstaged/ a");
  for (const line of ["git stash --keep-index", "git stash pop"]) {
    agent(w, line);
    assert.deepEqual(changed(w), [], line);
  }
});

test("a repository whose references are in a table is read too", (t) => {
  const w = repository(t, {}, { git: tool("git-newest"), options: "--ref-format=reftable" });
  agent(w, `${EDIT}; git stash; git merge theirs`);
  assert.equal(journalled(w), "-2 +two");
  agent(w, "git stash pop");
  assert.deepEqual(changed(w), []);
});

test("a switch of thousands of files adds nothing, starts few processes, and leaves .git alone", (t) => {
  const w = repository(t);
  developer(w, "git switch -q theirs; mkdir many; for n in $(seq 2000); do echo $n > many/$n; done; git add -A; git commit -qm many; git switch -q main");
  w.write("../bin/git", '#!/bin/sh\necho "$*" >> "$HOME/calls"; exec /usr/bin/git "$@"\n');
  fs.chmodSync(w.path("../bin/git"), 0o755);
  w.addToPath(w.path("../bin/git"));
  agent(w, "sed -i s/2/two/ b; git switch -q theirs; cp -a .git ../copy");
  assert.deepEqual(changed(w), ["b"]);
  assert.ok(w.read("../home/calls").split("\n").length < 20, w.read("../home/calls"));
  undo(w);
  const bytes = (folder) => contents(w, folder).map(([name, , content]) => [name.slice(folder.length), content]);
  assert.deepEqual(bytes(".git"), bytes("../copy"));
  assert.deepEqual([w.read("b"), w.exists("many/2000")], [NUMBERS, true]);
});

test("uncommitted work that the agent threw away comes back", (t) => {
  for (const line of ["git reset --hard; git clean -fd", "git stash -u; git stash drop", "git checkout -f theirs; git clean -fd", "git reset --hard theirs; rm notes"]) {
    const w = repository(t);
    developer(w, "sed -i s/5/mine/ a; echo mine > notes");
    agent(w, line);
    undo(w);
    assert.deepEqual([words(w, "a"), w.read("notes")], [`1 2 3 4 mine 6 7 ${line.includes("theirs") ? "eight" : 8} 9`, "mine\n"], line);
  }
});

test("the developer's work is not the agent's for being carried, and comes back if its stash is dropped", (t) => {
  const w = repository(t);
  developer(w, "git switch -q theirs; git mv b renamed; git commit -qm rename; git switch -q main; sed -i s/5/mine/ a b; echo mine > notes");
  for (const line of ["git stash -u", "git stash apply", "git stash drop; git rebase --autostash theirs", "git add -A; git commit -m all", "git reset HEAD~", "git stash -u"]) {
    agent(w, line);
    assert.deepEqual(changed(w), [], line);
  }
  agent(w, "git stash drop");
  undo(w);
  assert.deepEqual([words(w, "renamed"), w.read("notes")], ["1 2 3 4 mine 6 7 8 9", "mine\n"]);
});

const RESOLVE = "sed -i '/^[<=>]/d; /^VIII/d; s/eight/both/' a; git add a";
for (const [start, end] of [
  ["merge theirs", "commit --no-edit"],
  ["rebase theirs", "-c core.editor=true rebase --continue"],
  ["cherry-pick theirs", "-c core.editor=true cherry-pick --continue"],
  ["stash; git merge theirs; git stash pop", "status"],
]) {
  test(`of a conflict in ${start}, only the resolution is the agent's`, (t) => {
    for (const isOneCommand of [false, true]) {
      const w = repository(t);
      developer(w, `sed -i s/8/VIII/ a; ${start.includes("stash") ? ":" : "git commit -qam mine"}`);
      const [conflict, resolve] = [`git ${start} || :`, `${RESOLVE}; git ${end}`];
      if (!isOneCommand) {
        agent(w, conflict);
        assert.deepEqual(changed(w), []);
      }
      agent(w, isOneCommand ? `${conflict}; ${resolve}` : resolve);
      assert.deepEqual(changed(w), ["a"]);
      undo(w);
      assert.match(words(w, "a"), /^1 2 3 4 5 6 7 <<<<<<< .*(VIII ======= eight|eight ======= VIII) >>>>>>> .* 9$/);
      assert.ok(w.exists("c"));
    }
  });
}

for (const line of ["pull --autostash . theirs", "rebase --autostash theirs", "checkout -m theirs", "checkout --conflict=diff3 theirs"]) {
  test(`the conflict that ${line} makes of uncommitted work is git's, and the agent's lines beside it are not`, (t) => {
    for (const [mine, before, after] of [["s/8/VIII/", ":", ":"], ["s/7/VII/", ":", ":"], ["s/8/VIII/", EDIT, ":"], ["s/8/VIII/", ":", EDIT]]) {
      const w = repository(t);
      developer(w, `sed -i ${mine} a`);
      agent(w, `${before}; git ${line} || :; ${after}`);
      assert.match(w.read("a"), /<<<<<<</);
      if (before === after) assert.deepEqual(changed(w), [], mine);
      else assert.match(w.ok("unread"), /^-2\n\+two$/m);
    }
  });
}

test("an edit between a conflict's markers is the agent's", (t) => {
  for (const line of ["8", "eight", "VIII"]) {
    const w = repository(t);
    developer(w, "sed -i s/8/VIII/ a");
    agent(w, `git checkout --conflict=diff3 theirs; sed -i s/${line}/new/ a`);
    assert.match(w.ok("unread"), /^\+new$/m);
  }
});

test("the files that come and go with a sparse checkout's rules are git's", (t) => {
  const w = repository(t, { "near/f": NUMBERS, "far/f": NUMBERS, "far/g": NUMBERS });
  for (const line of ["set near", "add far", "set far", "disable", "set --no-cone /a", "disable; git switch -q theirs; git sparse-checkout set --cone --sparse-index near"]) {
    agent(w, `git sparse-checkout ${line}`);
    assert.deepEqual(changed(w), [], line);
  }
  agent(w, "git sparse-checkout add far; sed -i s/2/two/ far/f; rm near/f");
  assert.deepEqual(changed(w), ["far/f", "near/f"]);
  undo(w);
  assert.deepEqual(["far/f", "far/g", "near/f"].map((file) => w.read(file)), [NUMBERS, NUMBERS, NUMBERS]);
  developer(w, "echo mine > far/g");
  agent(w, "git reset --hard; git sparse-checkout set near");
  undo(w);
  assert.deepEqual([w.read("far/g"), w.exists("far/f")], ["mine\n", false]);
});

test("a revert that stops at a conflict is undone whole", (t) => {
  const w = repository(t);
  developer(w, "git merge -q theirs; sed -i s/eight/VIII/ a; git commit -qam mine");
  agent(w, "git revert --no-edit theirs || :");
  assert.deepEqual(changed(w), ["a", "c"]);
  undo(w);
  assert.deepEqual([words(w, "a"), w.read("c")], ["1 2 3 4 5 6 7 VIII 9", "colleague\n"]);
});

test("a merge that is given up changes nothing", (t) => {
  const w = repository(t);
  developer(w, "sed -i s/8/VIII/ a; git commit -qam mine; git merge theirs || :");
  agent(w, "git merge --abort");
  assert.deepEqual(changed(w), []);
});

test("work trees, clones and submodules are git's, and what is written in them is the agent's", (t) => {
  const w = repository(t);
  const git = "git -c protocol.file.allow=always";
  agent(w, `git worktree add trees/x theirs; git clone -q . clone; ${git} submodule add -q ./ module; sed -i s/2/two/ trees/x/a`);
  assert.deepEqual(changed(w), [".gitmodules", "trees/x/a"]);
  for (const line of ["git -C module checkout -q origin/theirs", "git submodule deinit -f module", `${git} submodule update --init`]) {
    agent(w, line);
    assert.deepEqual(changed(w), [], line);
  }
  agent(w, "git worktree remove --force trees/x");
  assert.deepEqual(changed(w), ["trees/x/a"]);
  agent(w, "rm -rf clone");
  assert.deepEqual(changed(w), ["clone/a", "clone/b"]);
});

test("a stash that is made or popped in another work tree is not this run's", (t) => {
  const w = repository(t);
  developer(w, "git worktree add -qb other ../other; sed -i s/5/mine/ ../other/a");
  for (const line of ["git -C ../other stash", "git -C ../other stash pop"]) {
    agent(w, line);
    assert.deepEqual(changed(w), [], line);
  }
});

test("line ends, filters, secrets and sparse checkouts make no false changes, and no filter is run", (t) => {
  const w = repository(t, { ".gitattributes": "a text eol=crlf\n*.big filter=big\n", "x.big": "one\n", "site.pem": "one\n", "far/f": "one\n" });
  developer(w, `git config filter.big.smudge 'echo >> ../ran; tr a-z A-Z'; git config filter.big.clean 'echo >> ../ran; tr A-Z a-z'
    git switch -q theirs; for f in x.big site.pem far/f far/g; do echo two > $f; done; git add -A; git commit -qm more
    git switch -q main; git sparse-checkout set near`);
  agent(w, `git switch -q theirs; ${EDIT}; rm ../ran`);
  assert.deepEqual([changed(w), w.read("x.big")], [["a"], "TWO\n"]);
  undo(w);
  assert.deepEqual([w.read("a"), w.exists("../ran")], [NUMBERS.replace("8", "eight").replaceAll("\n", "\r\n"), false]);
});

test("exactly the files that git would see are covered", (t) => {
  const w = repository(t, { ".gitignore": "gen/\n", "gen/x.js": "old\n", ".ignore": "searchless\n", "../mine": "private\n" });
  developer(w, "git config core.excludesFile ../mine");
  agent(w, "echo new > gen/x.js; mkdir cache; touch gen/y.js searchless private cache/CACHEDIR.TAG");
  assert.deepEqual(changed(w), ["cache/CACHEDIR.TAG", "gen/x.js", "searchless"]);
  undo(w);
  assert.equal(w.read("gen/x.js"), "old\n");
});

for (const [place, away, back] of [
  ["in the stash", "git stash -u", "git stash pop"],
  ["on the branch main", "git add -A; git commit -qm mine; git switch -q theirs", "git switch -q main"],
]) {
  test(`undo says that the run's changes are ${place}, and stays available`, (t) => {
    for (const byAgent of [false, true]) {
      const w = repository(t);
      agent(w, `${EDIT}; echo new > new; ${byAgent ? away : ":"}`);
      if (!byAgent) developer(w, away);
      const { status, stderr } = w.run("undo", "--yes");
      assert.deepEqual([status, w.json("runs")[0].undone], [1, false]);
      assert.match(stderr, new RegExp(`its changes to a, new are ${place}`));
      developer(w, back);
      undo(w);
      assert.deepEqual([w.read("a"), w.exists("new")], [NUMBERS, false]);
    }
  });
}

test("with no git to ask, a checkpoint still sees every change", (t) => {
  const w = repository(t);
  w.ok("exec", "--", "/bin/sh", "-c", "echo x > a", { env: { PATH: "/nowhere" } });
  undo(w);
  assert.equal(w.read("a"), NUMBERS);
});

for (const layout of ["--no-colocate", "--colocate"]) {
  function jj(t) {
    const w = world(t, { a: NUMBERS, b: NUMBERS, tracked: "old\n" });
    w.addToPath(tool("jj"));
    Object.assign(w.env, { JJ_USER: "A", JJ_EMAIL: "a@example.invalid" });
    developer(w, `jj git init ${layout}; jj status; echo tracked > .gitignore; jj commit -m first; jj bookmark create -r @- main
      sed -i s/8/eight/ a; echo colleague > c; jj bookmark create -r @ theirs; jj describe -m theirs; jj new main`);
    return w;
  }

  test(`jj ${layout}: undo takes the agent's lines, and says when they are in another change`, (t) => {
    const w = jj(t);
    agent(w, `${EDIT}; jj commit -m mine; jj rebase -d theirs; jj workspace add inner; echo new > tracked`);
    assert.deepEqual([changed(w), journalled(w)], [["a", "tracked"], "-2 +two -old +new"]);
    developer(w, "jj bookmark create -r @ mine; jj new main");
    assert.match(w.run("undo", "--yes").stderr, /its changes to a.* are in the change/);
    developer(w, "jj edit mine");
    const before = contents(w, ".jj");
    undo(w);
    assert.deepEqual([words(w, "a"), w.read("c"), contents(w, ".jj")], ["1 2 3 4 5 6 7 eight 9", "colleague\n", before]);
  });

  test(`jj ${layout}: work that jj's own undo throws away comes back`, (t) => {
    for (const line of ["jj undo", "jj op restore @-"]) {
      const w = jj(t);
      developer(w, "echo mine >> a");
      agent(w, `jj status; ${line}`);
      assert.equal(w.read("a"), NUMBERS);
      undo(w);
      assert.equal(w.read("a"), `${NUMBERS}mine\n`, line);
    }
  });

  if (layout === "--colocate") {
    test("beside jj, an edit that git commits is the agent's, and what git merges is not", (t) => {
      for (const line of ["jj log", "jj new", "git merge --no-edit theirs; jj log"]) {
        const w = jj(t);
        developer(w, "git config user.name A; git config user.email a@example.invalid");
        agent(w, `${EDIT}; git commit -qam mine; ${line}`);
        assert.deepEqual([changed(w), journalled(w)], [["a"], "-2 +two"], line);
      }
    });
  }

  test(`jj ${layout}: the files that come and go with the sparse rules are jj's`, (t) => {
    const w = jj(t);
    for (const line of ["sparse set --clear --add b", "new theirs", "sparse set --add c", "sparse reset", "sparse set --clear --add b; jj new main"]) {
      agent(w, `jj ${line}`);
      assert.deepEqual(changed(w), [], line);
    }
    agent(w, `jj sparse reset; ${EDIT}; rm b`);
    assert.deepEqual(changed(w), ["a", "b"]);
    undo(w);
    assert.deepEqual([w.read("a"), w.read("b")], [NUMBERS, NUMBERS]);
    agent(w, `${EDIT}; jj sparse set --clear --add b`);
    developer(w, "jj sparse reset");
    assert.match(w.ok("unread"), /^-2\n\+two$/m);
  });

  test(`jj ${layout}: a conflict is jj's, its resolution the agent's, and abandoned work comes back`, (t) => {
    const w = jj(t);
    developer(w, "sed -i s/8/VIII/ a");
    agent(w, "jj new @ theirs");
    assert.deepEqual(changed(w), []);
    agent(w, "seq 9 > a; jj commit -m resolved");
    assert.deepEqual(changed(w), ["a"]);
    for (const line of ["jj abandon", "jj restore"]) {
      developer(w, "sed -i s/5/mine/ b");
      agent(w, line);
      undo(w);
      assert.equal(words(w, "b"), "1 2 3 4 mine 6 7 8 9", line);
    }
  });
}
