// Hooked commands in a real repository, and what its checkpoints cost the store and other projects.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { folder } from "../anchoring/packages.mjs";
import { command, medians, percentile, start, timed } from "./measure.mjs";

/** Two releases of Django, two years apart. Each becomes one commit. */
const RELEASES = { old: ["sdist:Django", "4.2"], new: ["sdist:Django", "5.2"] };
/** A release comes with neither the ignore rules of a work tree, nor what they ignore. */
const EXTRAS = {
  ".gitignore": "*.pot\n*.py[co]\n__pycache__\nMANIFEST\ndist/\ndocs/_build/\ndocs/locale/\nnode_modules/\ntests/coverage_html/\ntests/.coverage*\nbuild/\ntests/report/\n",
  "node_modules/qunit/index.js": "// installed\n",
  "__pycache__/setup.pyc": "compiled",
};
const GIT = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"];
const MIB = 1 << 20;

/** Commits the releases, with a tag for each, and checks out the old one. Returns its bytes. */
async function commitReleases(w, scale) {
  command(w, [...GIT, "init", "-b", "main"]);
  const importer = start(w, "git", "-c", "pack.compression=1", "fast-import", "--quiet");
  const sizes = {};
  const put = async (name, content) => {
    importer.stdin.write(`M 644 inline ${name}\ndata ${content.length}\n`);
    if (!importer.stdin.write(content)) await once(importer.stdin, "drain");
  };
  for (const [tag, [source, version]] of Object.entries(RELEASES)) {
    importer.stdin.write("commit refs/heads/main\ncommitter Bench <bench@example.invalid> 0 +0000\ndata 0\ndeleteall\n");
    await put(".gitignore", Buffer.from(EXTRAS[".gitignore"]));
    const from = folder(source, version);
    sizes[tag] = 0;
    for (const entry of fs.readdirSync(from, { recursive: true, withFileTypes: true })) {
      const name = path.relative(from, path.join(entry.parentPath, entry.name));
      if (!entry.isFile() || name.endsWith(`-${version}.tar.gz`)) continue;
      const content = fs.readFileSync(path.join(from, name));
      for (let part = 0; part < scale; part++) {
        // Equal parts would be stored once, so each further one has a last line of its own.
        const own = part > 0 && content.length > 0 ? Buffer.concat([content, Buffer.from(`# part ${part}\n`)]) : content;
        await put(scale > 1 ? `part${part}/${name}` : name, own);
        sizes[tag] += own.length;
      }
    }
    importer.stdin.write(`reset refs/tags/${tag}\nfrom refs/heads/main\n`);
  }
  importer.stdin.end();
  assert.deepEqual(await once(importer, "close"), [0, null]);
  command(w, [...GIT, "checkout", "--quiet", "--force", "--detach", "old"]);
  for (const [name, content] of Object.entries(EXTRAS)) w.write(name, content);
  return sizes.old;
}

/** Until a file is two seconds old, neither git nor Countersign need trust its times. */
async function settle(w) {
  await sleep(2100);
  command(w, ["git", "status"]);
  command(w, ["sync"]);
}

/** Times a program without holding up this process, which may be timing others. */
const running = (w, words, input) =>
  timed(async () => {
    const child = start(w, ...words);
    child.stdout.resume();
    child.stdin.end(input);
    assert.deepEqual(await once(child, "close"), [0, null], words.join(" "));
  });

/** Times a shell command of Claude Code with the hook before it and the one after it. */
async function hooked(w, program, words) {
  const call = { session_id: w.root, cwd: w.root, permission_mode: "bypassPermissions", tool_name: "Bash", tool_input: { command: words?.join(" ") ?? "true" } };
  const hook = (event) => running(w, [program, "hook", "claude-code"], JSON.stringify({ ...call, hook_event_name: event }));
  return (await hook("PreToolUse")) + (words ? await running(w, words) : 0) + (await hook("PostToolUse"));
}

/** All that is in Countersign's folder, with the backup brought up to date. */
function stored(w, program) {
  command(w, [program, "upkeep"]);
  const files = fs.readdirSync(w.env.COUNTERSIGN_HOME, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.reduce((sum, file) => sum + fs.statSync(path.join(file.parentPath, file.name)).size, 0) / MIB;
}

/** The times of comments that are added in another project, one after the other, until `work` ends. */
async function commentsDuring(w, program, work) {
  const [other, times] = [{ ...w, root: path.join(w.base, "other") }, []];
  let isOver = false;
  const working = work().finally(() => (isOver = true));
  while (!isOver) times.push(await running(other, [program, "comment", "add", "a.txt", "--at", "1", "-m", "Remark"]));
  await working;
  return times;
}

export async function repository(w, program, scale) {
  const bytes = (await commitReleases(w, scale)) / MIB;
  const checkout = (tag) => [...GIT, "checkout", "--quiet", "--detach", tag];
  const fresh = (name) => ({ ...w, env: { ...w.env, COUNTERSIGN_HOME: path.join(w.base, name) } });
  const nothingIsUnread = (own) => command(own, [program, "unread", "--check"]);
  w.write("../other/a.txt", "a\n");
  await settle(w);

  await hooked(w, program);
  const one = stored(w, program);
  command(w, ["sync"]);
  const unchanged = await medians(scale > 1 ? 9 : 31, () => hooked(w, program), () => running(w, ["git", "status"]));
  nothingIsUnread(w);

  // Each round starts on the old release, and with a store that has never seen the new one.
  let own;
  const visit = async (tag, isHooked) => {
    if (isHooked) await hooked(own, program);
    await settle(w);
    if (isHooked) await hooked(own, program);
    return isHooked ? hooked(own, program, checkout(tag)) : running(w, checkout(tag));
  };
  const [first, back, plainFirst, plainBack] = await medians(
    scale > 1 ? 1 : 5,
    (round) => ((own = fresh(`round${round}`)), visit("new", true)),
    () => visit("old", true).finally(() => nothingIsUnread(own)),
    () => visit("new", false),
    () => visit("old", false),
  );

  const busy = fresh("busy");
  await settle(w);
  const idle = percentile(await commentsDuring(busy, program, () => sleep(1000)), 0.5);
  const meanwhile = await commentsDuring(busy, program, () => hooked(busy, program, checkout("new")));
  nothingIsUnread(busy);

  for (let number = 2; number <= 5; number++) {
    const tree = { ...w, root: path.join(w.base, `tree${number}`) };
    command(w, [...GIT, "worktree", "add", "--quiet", "--detach", tree.root, "old"]);
    await hooked(tree, program);
  }
  return [
    ["A hooked command that changes nothing, both hooks", ...unchanged, "`git status`", 2],
    ["The store after the first checkpoint", one, bytes, "the tree", 0.4, "MiB"],
    ["The store with five work trees", stored(w, program), one, "with one", 1.3, "MiB"],
    ["A far checkout under a hook, to files never seen", first, plainFirst, "plain git", 1.3],
    ["The checkout back, under a hook", back, plainBack, "plain git", 1.3],
    ["The slowest comment in another project, during a first checkpoint and a far checkout", Math.max(...meanwhile), idle, "the median when idle", 5],
  ];
}
