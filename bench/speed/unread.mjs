// The unread diff of 5,000 files, with 10,000 hunks from 1,000 runs, against small ones.
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { change } from "../../tests/support/patches.mjs";
import { command, medians, start, timed } from "./measure.mjs";
import { Client } from "./wire.mjs";

const FILES = 5000;
const name = (number) => `part${Math.floor(number / 50)}/file${number}.rs`;
const source = (number) => Array.from({ length: 60 }, (_, at) => `    total += price(items[${at}], rate_${number});\n`).join("");

/** A project in which `runs` runs have each made two hunks in each of `each` files. */
function project(w, program, folder, runs, each) {
  const own = { root: w.path(folder), env: { ...w.env, COUNTERSIGN_HOME: w.path(`${folder}-store`) } };
  for (let number = 0; number < FILES; number++) w.write(`${folder}/${name(number)}`, source(number));
  w.write(`${folder}/edited.txt`, "0\n");
  const git = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"];
  for (const words of [["init"], ["add", "."], ["commit", "--quiet", "-m", "All"]]) command(own, [...git, ...words]);
  for (let run = 0; run < runs; run++) {
    const files = Array.from({ length: each }, (_, at) => name(run * each + at));
    command(own, [program, "exec", "--", "sed", "-i", "10s/price/cost/; 50s/price/cost/", ...files]);
  }
  const uri = (file) => w.uri(`${folder}/${file}`);
  /** Starts a server with the first file open, and resolves at that file's first diagnostic. */
  const connect = async () => {
    const client = new Client(start(own, program, "lsp"));
    const capabilities = { experimental: { countersign: true } };
    client.send("initialize", { rootUri: uri("."), capabilities, initializationOptions: { listsUnread: true } }, 1);
    await client.next('"capabilities"');
    client.send("initialized", {});
    client.send("textDocument/didOpen", { textDocument: { uri: uri(name(0)), languageId: "rust", version: 1, text: w.read(`${folder}/${name(0)}`) } });
    await client.next('"code":"unread"');
    return client;
  };
  return { own, connect, files: runs * each, edits: 0 };
}

export async function unread(w, program, scale) {
  if (scale !== 1) return [];
  const [large, one, hundred] = [["large", 1000, 5], ["one", 1, 5], ["hundred", 10, 5]].map((shape) => project(w, program, ...shape));
  // Until a file is two seconds old, neither git nor Countersign trusts its times.
  await sleep(2100);
  command(w, ["sync"]);
  const list = () => command(large.own, [program, "unread", "--json"], { check: (all) => JSON.parse(all).flatMap((file) => file.hunks).length === 2 * FILES });
  const rows = [["`unread --json`", ...(await medians(9, list, () => command(large.own, ["git", "diff"]))), "`git diff`", 2]];

  const first = (own) => async () => {
    let client;
    const time = await timed(async () => (client = await own.connect()));
    await client.stop();
    return time;
  };
  rows.push(["Server start to the open file's first diagnostic", ...(await medians(21, first(large), first(one))), "with one run", 1.5]);

  for (const each of [large, one, hundred]) {
    each.client = await each.connect();
    // Small lists may be complete already.
    await Promise.race([each.client.next(`"left":${each.files},`), sleep(each === large ? 60_000 : 1000, null, { ref: false })]);
  }
  await sleep(1000);
  const propose = (each) => async () => {
    const agent = start(each.own, program, "propose");
    await sleep(50);
    const shown = each.client.next("Waiting for approval");
    const time = await timed(() => (agent.stdin.end(change("edited.txt", 1, 0, ++each.edits)), shown));
    command(each.own, [program, "deny", JSON.parse(await shown).params.diagnostics[0].code]);
    await sleep(50);
    return time;
  };
  rows.push(["A new proposal to its diagnostic", ...(await medians(21, propose(large), propose(one))), "with one run", 1.5]);

  const keep = (each) => async () => {
    const { client } = each;
    const textDocument = { uri: w.uri(`${each.own.root}/${name(0)}`) };
    client.send("textDocument/codeAction", { textDocument, range: { start: { line: 9, character: 0 }, end: { line: 9, character: 0 } }, context: { diagnostics: [] } }, ++each.edits + 1);
    const { command: action } = JSON.parse(await client.next('"Keep this hunk"')).result.find(({ title }) => title === "Keep this hunk");
    await sleep(100);
    const time = await timed(() => (client.send("workspace/executeCommand", action, ++each.edits + 1), client.next('"countersign/unread"')));
    await sleep(100);
    const back = client.next('"countersign/unread"');
    start(each.own, program, "take-back");
    await back;
    await sleep(100);
    return time;
  };
  rows.push(["A keep, until the editor is told", ...(await medians(21, keep(large), keep(hundred))), "with 100 hunks", 2]);

  const memory = Number(/VmRSS:\s*(\d+)/.exec(fs.readFileSync(`/proc/${large.client.child.pid}/status`, "utf8"))[1]) / 1024;
  for (const { client } of [large, one, hundred]) await client.stop();
  return [...rows, ["The server's memory", memory, 60, "the limit", 1, "MiB"]].map(([work, ...rest]) => [`With 10,000 unread hunks: ${work[0].toLowerCase()}${work.slice(1)}`, ...rest]);
}
