// Plans, edits and what the model is told, through `countersign build`.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as script from "./support/builder.mjs";
import { call, held } from "./support/model.mjs";

const { AUTOPILOT, complete, does, edit, mentions, plan, read, shell, site, together, write } = script;

test("a goal is planned, waits for its start, and is built step by step", async (t) => {
  const { w, model, waiting, ends, newest, states } = await site(t, { "a.txt": "one\n", "AGENTS.md": "Use tabs." }, [
    read("a.txt"),
    plan("Change a", "Make b"),
    edit("a.txt", "one", "two"),
    complete("Changed a."),
    shell("cp a.txt b.txt"),
    does("finish", { summary: "Both are there." }),
  ]);
  const build = w.start("build", "Do the thing");
  const start = await waiting("plan");
  assert.equal(newest().status, "awaiting_start");
  assert.equal(model.requests.length, 2);
  assert.match(model.requests[0].system, /Use tabs/);
  assert.ok(!model.requests[0].tools.includes("write_file"));
  w.ok("approve", start.id);

  const change = await waiting("edit");
  assert.deepEqual([newest().status, w.read("a.txt")], ["awaiting_approval", "one\n"]);
  w.ok("approve", change.id, "-m", "keep the old name");
  const command = await waiting("command");
  assert.deepEqual(states(), ["done", "active"]);
  assert.ok(!w.exists("b.txt"));
  w.ok("approve", command.id);

  const { stdout } = await ends(build);
  assert.match(stdout, /Both are there/);
  assert.equal(w.read("b.txt"), "two\n");
  assert.deepEqual(
    model.requests.map((request) => mentions(request, "keep the old name")),
    [0, 0, 0, 1, 1, 1],
  );
  w.ok("undo", "--yes");
  assert.deepEqual([w.read("a.txt"), w.exists("b.txt")], ["one\n", false]);
});

test("a recipe of one step starts at once, with no planning turn", async (t) => {
  const { w, model, build, ends } = await site(t, {}, [write("new.txt", "new\n"), complete()]);
  await ends(build(1, AUTOPILOT));
  assert.equal(w.read("new.txt"), "new\n");
  assert.match(model.requests[0].raw, /\[current\] Step 1/);
});

test("a plan may come as text, and a model that skips planning has a plan of one step", async (t) => {
  const { w, model, ends, newest } = await site(t, {}, ["I suggest:\n1. First\n2. Second\n", complete(), complete()]);
  await ends(w.start("build", "Goal", "--start"));
  assert.deepEqual(
    newest().steps.map((step) => step.title),
    ["First", "Second"],
  );
  model.push(write("a.txt", "a\n"), does("finish", { summary: "Written." }));
  await ends(w.start("build", "Write a", AUTOPILOT));
  assert.deepEqual([w.read("a.txt"), newest().steps[0].title], ["a\n", "Write a"]);
});

test("a plan denied with a reason is made again and asks again; without one the run stops", async (t) => {
  const { w, model, waiting, ends } = await site(t, {}, [plan("A", "B"), plan("Only A")]);
  const build = w.start("build", "Goal");
  w.ok("deny", (await waiting("plan")).id, "-m", "B is not wanted");
  assert.equal(mentions(await model.request(1), "B is not wanted"), 1);
  w.ok("deny", (await waiting("plan")).id);
  await ends(build, 1, "stopped");
});

test("finish cannot leave steps undone", async (t) => {
  const finish = does("finish", { summary: "All done." });
  const { model, build, ends, states } = await site(t, {}, [finish, finish]);
  await ends(build(2, "--start"));
  assert.match(model.requests[1].raw, /\[current\] Step 2/);
  assert.deepEqual(states(), ["done", "done"]);
});

test("a step is not completed over a denial that the model has not read", async (t) => {
  const replies = [together(edit("a.txt", "a", "b"), complete()), complete()];
  const { w, model, build, waiting, ends } = await site(t, { "a.txt": "a\n" }, replies);
  const run = build(1);
  w.ok("deny", (await waiting("edit")).id, "-m", "leave it");
  await ends(run);
  assert.match(model.requests[1].results.join(), /leave it.*Not accepted/s);
  assert.equal(w.read("a.txt"), "a\n");
});

test("a whole file is written over what the model read, so later changes merge or conflict", async (t) => {
  const [merging, clashing] = [held(write("f", "x=2\nz\nend\n")), held(write("f", "x=3\nz\nend\n"))];
  const replies = [read("f"), merging, clashing, complete()];
  const { w, model, build, ends } = await site(t, { f: "\uFEFFx=1\r\nz\r\nend\r\n" }, replies);
  const run = build(1, AUTOPILOT);
  await model.request(1);
  w.write("f", w.read("f") + "y=3\r\n");
  merging.release();
  await model.request(2);
  assert.equal(w.read("f"), "\uFEFFx=2\r\nz\r\nend\r\ny=3\r\n");
  w.write("f", w.read("f").replace("x=2", "x=mine"));
  clashing.release();
  await ends(run);
  assert.equal(w.read("f"), "\uFEFFx=mine\r\nz\r\nend\r\ny=3\r\n");
  assert.match(model.requests[3].results.at(-1), /nothing was written: f:1 was changed since you read it/);
});

test("files are listed, searched, read in parts, moved and deleted", async (t) => {
  const long = Array.from({ length: 3000 }, (_, at) => `line ${at + 1}\n`).join("");
  const files = { ".gitignore": "skip/\n", "skip/a.rs": "needle\n", "src/a.rs": "a\nneedle\n", "b.md": "needle\n", long };
  const { w, model, build, ends } = await site(t, files, [
    together(does("list_files"), does("grep", { pattern: "ne+dle", glob: "*.rs" }), read("long")),
    does("read_file", { path: "long", start_line: "2999", line_count: null }),
    together(does("move_file", { path: "b.md", to: "docs/b.md" }), does("delete_file", { path: "long" }), complete()),
  ]);
  await ends(build(1, AUTOPILOT));
  const [listed, found, start, end] = model.requests[2].results.map((text) => text.split("\n").slice(1));
  assert.deepEqual(listed.slice(0, -1), [".gitignore", "b.md", "long", "src/a.rs"]);
  assert.deepEqual(found.slice(0, -1), ["src/a.rs:2:needle"]);
  assert.deepEqual([start.at(-3), start.at(-1)], ["line 2000", "These are lines 1 to 2000 of 3000."]);
  assert.deepEqual(end.slice(0, 2), ["line 2999", "line 3000"]);
  assert.deepEqual([w.read("docs/b.md"), w.exists("b.md"), w.exists("long")], ["needle\n", false, false]);
});

test("unusable replies are answered a few times, and never count as done", async (t) => {
  const written = JSON.stringify(call("finish", { summary: "Done." }));
  const broken = together(does("write_file", '{"path": "a'), complete());
  const { model, build, ends, states } = await site(t, {}, ["", written, does("teleport"), broken]);
  await ends(build(1), 1, "paused");
  assert.deepEqual(states(), ["active"]);
  assert.equal(mentions(model.requests[2], "called no tool"), 2);
  assert.match(model.requests[3].results.at(-1), /no tool `teleport`.*read_file/);
});

test("two replans in a row keep the completed step, and reuse no id", async (t) => {
  const replan = (...steps) => does("replan", { steps, reason: "It changed." });
  const replies = [complete("First."), replan("Step 1", "X", "Y"), does("replan"), "- Z", complete()];
  const { w, build, waiting, ends, newest } = await site(t, {}, replies);
  const run = build(2, "--start");
  w.ok("approve", (await waiting("plan")).id);
  w.ok("approve", (await waiting("plan")).id);
  await ends(run);
  assert.deepEqual(
    newest().steps.map(({ id, title, state }) => `${id} ${title} ${state}`),
    ["1 Step 1 done", "5 Z done"],
  );
});

test("the developer's answer to a question reaches the model", async (t) => {
  const ask = does("ask_developer", { question: "Which?", choices: ["red", "blue"] });
  const { w, model, build, waiting, ends } = await site(t, {}, [ask, complete()]);
  const run = build(1, AUTOPILOT);
  w.ok("approve", (await waiting("question")).id, "-m", "2");
  await ends(run);
  assert.match(model.requests[1].results[0], /answer: blue/);
});

test("a model that gives up fails the run with its reason", async (t) => {
  const { build, ends, states } = await site(t, {}, [together(does("abort", { reason: "No way." }), complete())]);
  assert.match((await ends(build(1), 1, "failed")).stdout, /No way/);
  assert.deepEqual(states(), ["active"]);
});

test("drafts outlive a failed send, and are answered once the model is back", async (t) => {
  const options = { otherwise: { status: 500, headers: { "retry-after": "0" } } };
  const { w, model, ends } = await site(t, { "a.txt": "one\ntwo\nthree\n" }, [], options);
  assert.match(w.run("build", "--recipe", "address-comments").stderr, /no comments to address/);
  const ids = [1, 2, 3].map((line) => w.ok("comment", "add", "a.txt", "--at", line, "-m", `remark ${line}`));
  const comments = () => w.json("comment", "list").map(({ state, replies }) => [state, replies.length]);
  await ends(w.start("build", "--recipe", "address-comments"), 2, "failed");
  assert.deepEqual(comments(), Array(3).fill(["draft", 0]));

  const answers = [does("resolve_comment", { id: ids[0] }), does("reply_to_comment", { id: ids[1], body: "Why?" })];
  model.push(together(...answers, complete()));
  await ends(w.start("resume"));
  assert.deepEqual(
    [1, 2, 3].map((line) => mentions(model.requests.at(-1), `remark ${line}`)),
    [1, 1, 1],
  );
  assert.deepEqual(comments(), [
    ["sent", 1],
    ["sent", 0],
  ]);
});

test("a comment sent in mid-run reaches the model before the run ends, and a draft does not", async (t) => {
  const early = held(complete());
  const { w, model, build, ends } = await site(t, { "a.txt": "one\n" }, [early, read("a.txt"), complete()]);
  const run = build(1);
  await model.request(0);
  w.ok("comment", "add", "a.txt", "-m", "steer left");
  w.ok("send");
  w.ok("comment", "add", "a.txt", "-m", "still thinking");
  early.release();
  await ends(run);
  assert.deepEqual([mentions(model.requests[2], "steer left"), mentions(model.requests[2], "still thinking")], [1, 0]);
});

test("a review of the changes leaves comments, and can change nothing", async (t) => {
  const { w, model, ends } = await site(t, { "a.txt": "one\n", ".env": "KEY=old\n" }, [
    does("read_changes"),
    together(write("a.txt", "x\n"), shell("touch m")),
    together(does("add_comment", { path: "a.txt", quote: "two", body: "Why two?" }), complete()),
  ]);
  w.git("init");
  w.git("add", ".");
  w.git("commit", "-m", "First");
  for (const [file, text] of Object.entries({ "a.txt": "two\n", ".env": "KEY=new\n", "b.txt": "" })) w.write(file, text);
  await ends(w.start("build", "--recipe", "review-changes", AUTOPILOT));
  assert.match(model.requests[1].results[0], /b\.txt.*-one\n\+two/s);
  assert.equal(mentions(model.requests[2], "KEY="), 0);
  assert.deepEqual([w.read("a.txt"), w.exists("m")], ["two\n", false]);
  assert.deepEqual(
    w.json("comment", "list").map(({ author, quote, body }) => [author, quote, body]),
    [["agent", "two", "Why two?"]],
  );
});

test("a finished build is saved as a recipe, under no built-in name", async (t) => {
  const steps = [{ title: 'Say "hi"', produces: ["greeting"] }, "Check"];
  const { w, model, ends, newest } = await site(t, {}, [does("plan", { steps }), ...Array(4).fill(complete())]);
  await ends(w.start("build", "Greet", "--start"));
  const first = newest();
  assert.match(w.run("recipe", "save", "review-changes").stderr, /name of a built-in recipe/);
  assert.match(w.run("recipe", "save", "../up").stderr, /only letters/);
  w.ok("recipe", "save", "greet");
  assert.equal(w.run("recipe", "save", "greet").status, 1);
  assert.deepEqual(
    w.json("recipe", "list").map((recipe) => recipe.name),
    ["address-comments", "make-checks-pass", "research", "review-changes", "greet"],
  );
  await ends(w.start("build", "--recipe", "greet", "--start"));
  assert.deepEqual([newest().goal, newest().steps, model.requests.length], ["Greet", first.steps, 5]);
});

test("what is wrong from the start is named, and makes no run", async (t) => {
  const head = 'name = "x"\ngoal = "g"\n';
  const { w } = await site(t, { "none.toml": head, "typo.toml": `\uFEFF${head}[[steps]]\r\ntitel = "t"\r\n` }, []);
  for (const [words, cause] of [
    [["--recipe", "nothing"], /no recipe or file nothing/],
    [["--recipe", "none.toml"], /none.toml has no steps/],
    [["--recipe", "typo.toml"], /typo.toml:4: unknown field `titel`/],
    [[" "], /no goal/],
    [["Goal", "--model", "nobody"], /nobody/],
    [["Goal", "--max-cost", "1"], /needs the price of openai:scripted/],
  ]) {
    const { status, stderr } = await w.start("build", words).done;
    assert.equal(status, 2);
    assert.match(stderr, cause);
  }
  assert.deepEqual(w.json("runs"), []);
});
