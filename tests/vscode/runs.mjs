// Builds, repairs and answers.
import assert from "node:assert/strict";
import { scriptedAgent } from "../support/acp.mjs";
import { FILES, LINK, PICTURES, tour } from "../support/ask.mjs";
import { complete, does, edit, mentions, plan, shell, together } from "../support/builder.mjs";
import { held } from "../support/model.mjs";
import { code, comments, ended, holds, look, model, newest, page, script, settings, startRun, TEN, w } from "./window.mjs";

code.scenario("an agent that waits gets one notice, takes no focus, and its text stays text", async () => {
  const trap = "[run](command:workbench.action.closeFolder) ![x](http://127.0.0.1:9/x.png) $(zap) <b>b</b>\u202e";
  w.write("trap.txt", TEN);
  await code.open("trap.txt", 3);
  await code.press("Control+b");
  await page.locator(".sidebar").waitFor({ state: "hidden" });
  script.push(plan(trap), does("add_comment", { path: "trap.txt", line: 3, body: trap }), does("ask_developer", { question: "Which?", choices: ["Left", trap] }), complete());
  const build = w.start("build", trap);
  const notice = code.notice("Waiting for you");
  await notice.getByText("command:workbench").waitFor();
  assert.equal(await notice.locator(".notification-list-item-message a").count(), 0);
  await code.status("[run](command").waitFor();
  await code.at("trap.txt", 3);

  await code.button("Show", notice).click();
  await code.clickOnce(code.lens("Answer"));
  await page.locator(".quick-input-list").getByText("$(zap)").waitFor();
  await code.pick("Left");
  assert.equal((await build.done).status, 0);
  assert.ok(model.requests.some(({ results }) => results.at(-1)?.includes("Left")));
  await code.row("Comments", "from the agent").click();
  const body = code.thread("Agent").locator(".comment-body");
  await body.getByText("<U+202E>").waitFor();
  assert.equal((await body.innerText()).trim(), trap.replace("\u202e", "<U+202E>"));
  assert.equal(await body.locator("a, img, b, .codicon").count(), 0);
  await code.click(code.row("Comments", "from the agent"), "Resolve");
  await w.until(() => comments("trap.txt").length === 0);
});

code.scenario("a command is approved in the plan, and undo first lists what it changed", async () => {
  script.push(plan("Make two files"), shell("echo a > made-a.txt; echo b > made-b.txt"), complete());
  await startRun("Make files");
  await code.row("Waiting", "made-a.txt").click();
  await code.clickOnce(code.lens("Approve"));
  await code.click(code.row("Runs", /Make files.*done/), "Undo Run");
  await page.locator(".quick-input-list").getByText("made-b.txt").click();
  await code.button("OK", page.locator(".quick-input-widget")).click();
  await w.until(() => !w.exists("made-a.txt"));
  assert.equal(w.read("made-b.txt"), "b\n");
});

code.scenario("a plan that changed while it was closed opens at what waits", async () => {
  script.push(plan("Echo"), shell("echo first"), shell("echo second"), complete());
  const build = w.start("build", "Echo twice", "--start");
  for (const word of ["first", "second"]) {
    await code.row("Waiting", `echo ${word}`).click();
    await code.editor.locator(".view-line", { hasText: new RegExp(`Waiting:.run.echo.${word}`) }).waitFor();
    await code.at(`${newest().id}.md`, 5);
    await code.command("View: Close Editor");
    await code.click(code.row("Waiting", `echo ${word}`), "Approve");
  }
  assert.equal((await build.done).status, 0);
});

code.scenario("autopilot pauses at a budget, resumes, and leaves changes unread; the run becomes a recipe", async () => {
  w.write("auto.txt", TEN);
  script.push(plan("Edit"), together(edit("auto.txt", "two", "TWO"), edit("auto.txt", "nine", "NINE")), complete());
  await code.click(code.view("Runs"), "Start a Run…");
  await code.answer("Start a run", "Go alone");
  await code.pick("Tokens");
  await code.answer("The most tokens", "1");
  await code.pick("Autopilot");
  await code.notice(/paused.*token/i).waitFor();
  await code.click(code.row("Runs", /Go alone.*paused/), "Resume Run");
  await code.pick("Tokens");
  await code.answer("The most tokens", "90000");
  await code.pick("Resume");
  await ended("done");
  assert.equal(newest().budgets.tokens.limit, 90_000);

  await code.row("Waiting", /^auto\.txt\+2 −2/).waitFor();
  await code.open("auto.txt");
  await code.thread(/Before\s*two/).waitFor();
  await look();
  await code.clickOnce(code.lens("Revert").nth(1));
  await code.shows(TEN.replace("two", "TWO"));
  await code.thread(/Before\s*nine/).waitFor({ state: "detached" });
  await code.click(code.row("Waiting", /^auto\.txt\+1 −1/), "Keep");
  await code.thread(/Before\s*two/).waitFor({ state: "detached" });
  await holds("auto.txt", TEN.replace("two", "TWO"));

  await code.click(code.row("Runs", "Go alone"), "Save Run as Recipe…");
  await code.answer("Name the recipe", "../bad");
  await page.locator(".quick-input-message", { hasText: "../bad" }).waitFor();
  await w.until(async () => (await code.input.inputValue()) === "../bad");
  await code.answer("Name the recipe", "alone");
  await code.input.waitFor({ state: "hidden" });
  const first = model.requests.length;
  script.push(held(complete()));
  await code.press("Control+k", "g");
  await code.pick(/alone, Go alone/);
  await code.pick("Copilot");
  await model.request(first);
  await code.click(code.row("Runs", /Go alone.*running/), "Stop Run");
  await ended("stopped");
});

code.scenario("repair fixes one diagnostic from its quick fix and the rest by command, as the JSON server confirms", async () => {
  w.write("repair.json", '[\n{ "a": },\n{ "b": }\n]\n');
  script.push(edit("repair.json", '"a": ', '"a": 1'), does("finish"), edit("repair.json", '"b": ', '"b": 2'), does("finish"));
  const approve = async () => w.ok("approve", (await w.until(() => w.json("pending")[0])).id);
  await code.open("repair.json", 2);
  await code.editor.locator(".squiggly-error").first().waitFor();
  await code.press("F8", "Escape");
  await code.codeAction("Fix with the Builder");
  await approve();
  await ended("done");
  assert.equal(newest().goal, "Fix repair.json:2: Value expected");
  await code.command("Countersign: Repair the Project");
  await approve();
  await ended("done");
  assert.deepEqual(JSON.parse(w.read("repair.json")), [{ a: 1 }, { b: 2 }]);
  assert.match(newest().summary, /Repaired: the editor reports no errors/);
});

code.scenario("a note given with an approval reaches the agent, and the run's last step is undone alone", async () => {
  w.write("note.txt", TEN);
  const first = model.requests.length;
  script.push(plan("Second", "Ninth"), edit("note.txt", "two", "TWO"), complete(), edit("note.txt", "nine", "NINE"), complete());
  const build = w.start("build", "Take two steps", "--start");
  await code.row("Waiting", "TWO").waitFor();
  await code.open("note.txt", 2);
  await code.clickOnce(code.lens("More…"));
  await code.pick(/Approve.* with a note/);
  await code.answer("with a note", "Nine is next.");
  assert.equal(mentions(await model.request(first + 2), "Nine is next."), 1);
  await code.click(code.row("Waiting", "NINE"), "Approve");
  assert.equal((await build.done).status, 0);
  await code.shows(TEN.replace("two", "TWO").replace("nine", "NINE"));

  await code.menu(code.row("Runs", /Take two steps.*done · 2\/2/), "Undo Run's Last Step");
  await code.shows(TEN.replace("two", "TWO"));
  await holds("note.txt", TEN.replace("two", "TWO"));
  await code.row("Runs", /Take two steps.*partly undone · 1\/2/).waitFor();
});

code.scenario("a run with a gap does not look like a success, until a resume closes the gap", async () => {
  w.write("../gap.toml", 'name = "gap"\ngoal = "Sum the sales"\n[[steps]]\ntitle = "Add up"\nneeds = ["sales.csv"]\n');
  script.push(does("surrender", { reason: "Nothing has it." }));
  assert.equal((await w.start("build", "--recipe", "../gap.toml", "--start").done).status, 1);
  const run = code.row("Runs", /Sum the sales.*paused with 1 gap · 0\/1/);
  await run.locator(".codicon-debug-pause").waitFor();
  await code.status("paused with 1 gap").click();
  await code.row("Runs", /Ledger.*1 unmet/).waitFor();

  w.write("sales.csv", "1\n");
  script.push(complete());
  await code.click(run, "Resume Run");
  await code.pick("Resume");
  await code.row("Runs", /Sum the sales.*done · 1\/1/).waitFor();
  await code.status("1 gap").waitFor({ state: "hidden" });
});

code.scenario("a run is started with an ACP agent, which takes no model and no budget of tokens", async (t) => {
  settings(scriptedAgent(w, "mine", [({ edit }) => edit("acp.txt", "ONE\n")]));
  t.after(() => settings(""));
  w.write("acp.txt", "one\n");
  const row = (name) => page.locator(".quick-input-list").getByRole("option", { name });
  await code.press("Control+k", "g");
  await code.answer("Start a run", "Let my agent shout");
  await code.pick("Tokens");
  await code.answer("The most tokens", "1");
  await code.pick(/Agent, the Builder/);
  await row(/^mine/).waitFor();
  assert.equal(await row("opencode").count(), 0, "it is not installed");
  await code.pick(/^mine/);
  await row(/Agent, mine/).waitFor();
  assert.equal(await row(/Model|Tokens|Cost/).count(), 0);
  await code.pick("Copilot");
  await code.click(code.row("Waiting", "ONE"), "Approve");
  await ended("done");
  assert.deepEqual([newest().agent, w.read("acp.txt")], ["mine", "ONE\n"]);

  script.push(plan("Nothing"), complete());
  await code.press("Control+k", "g");
  await code.answer("Start a run", "Back to the Builder");
  await code.pick(/Agent, mine/);
  await code.pick(/^The Builder/);
  await code.pick("Copilot");
  await code.row("Runs", /Back to the Builder.*done/).waitFor();
  assert.equal(newest().agent, "builder");
});

code.scenario("a question can go to an ACP agent", async (t) => {
  settings(scriptedAgent(w, "mine", [(agent) => agent.say("It shouts.")]));
  t.after(() => settings(""));
  await code.command("Countersign: Ask an Agent About This…");
  await code.answer("Ask mine about this", "What does it do?");
  await page.locator('.monaco-editor[data-uri^="countersign-answer"]').getByText(/It.shouts/).waitFor();
  await code.command("View: Close All Editor Groups");
});

code.scenario("the prompt box routes a question, and the editor follows the answer", async () => {
  const { replies, release } = tour(` ${LINK}`);
  for (const [file, text] of Object.entries(FILES)) w.write(file, text);
  script.push(...replies);
  const answer = page.locator('.monaco-editor[data-uri^="countersign-answer"]');
  const at = (file, line) => page.locator(`.monaco-editor[data-uri$="/${file}"] .active-line-number`, { hasText: line }).waitFor();
  const top = (text) => page.locator('.quick-input-list [data-index="0"]', { hasText: text }).waitFor();
  await code.open("limits.py");
  await code.command("Countersign: Build, Repair or Ask…");
  await top("Ask");
  await code.input.fill("Add jitter");
  await top("Build");
  await code.input.fill("How long is the pause?");
  await top("Ask");
  if (PICTURES) await page.screenshot({ path: `${PICTURES}/vscode-box.png` });
  await code.press("Enter");
  await at("retry.py", "4");
  await answer.getByText(/pause.doubles/).waitFor();
  release();
  await at("limits.py", "2");
  await answer.getByText(/Answered.by/).waitFor();
  await answer.locator(".detected-link", { hasText: "retry.py:4-5" }).first().waitFor();
  await code.press("ArrowDown", "ArrowDown", "End", "ArrowLeft", "ArrowLeft", "ArrowLeft", "ArrowLeft");
  await code.press("Enter");
  await at("retry.py", "4");
  await code.press("Control+k", ",");
  await code.status("Stop 1 of 2").waitFor();
  await code.press("Control+k", ".");
  await at("limits.py", "2");
  const link = await w.until(() => answer.locator(".detected-link", { hasText: "retry.py:4-5" }).last().boundingBox());
  await page.mouse.click(link.x + 20, link.y + 8);
  await at("retry.py", "4");
  assert.equal(await answer.locator(".detected-link", { hasText: "command:" }).count(), 0);
  if (PICTURES) await page.screenshot({ path: `${PICTURES}/vscode.png` });
  await code.command("View: Close All Editor Groups");
});
