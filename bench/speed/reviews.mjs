// A review of 2,000 changed files in a tree of 5,000, against git and against a review of ten.
import { setTimeout as sleep } from "node:timers/promises";
import { command, medians, start, timed } from "./measure.mjs";
import { sourceLines } from "./trees.mjs";
import { Client } from "./wire.mjs";

const [FILES, LINES] = [5000, 200];
const name = (number) => `part${Math.floor(number / 50)}/file${number}.rs`;

/** A repository whose branch has changed two lines in each of so many files. */
function project(w, lines, folder, changed) {
  const own = { root: w.path(folder), env: { ...w.env, COUNTERSIGN_HOME: w.path(`${folder}-store`) }, changed };
  const git = (...words) => command(own, ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0", ...words]);
  const write = (number, edit) => {
    const from = (number * 37) % (lines.length - LINES);
    w.write(`${folder}/${name(number)}`, `// file ${number}\n${lines.slice(from, from + LINES).map(edit).join("\n")}\n`);
  };
  for (let number = 0; number < FILES; number++) write(number, (line) => line);
  for (const words of [["init", "-b", "main"], ["add", "."], ["commit", "--quiet", "-m", "All"], ["switch", "-c", "topic"]]) git(...words);
  for (let number = 0; number < changed; number++) write(number, (line, at) => (at % 100 === 40 ? `${line} // changed` : line));
  git("commit", "--quiet", "-am", "Change");
  return own;
}

export async function reviews(w, program, scale) {
  if (scale !== 1) return [];
  const lines = sourceLines();
  const [large, ten] = [project(w, lines, "large", 2000), project(w, lines, "ten", 10)];
  // Until a file is two seconds old, neither git nor Countersign trusts its times.
  await sleep(2100);
  for (const each of [large, ten]) command(each, ["git", "status"]);
  command(w, ["sync"]);
  const stat = () => command(large, ["git", "diff", "--stat", "--merge-base", "main"]);
  for (const each of [large, ten]) command(each, [program, "review", "--diff", "main", "--no-wait"]);
  const show = () => command(large, [program, "show", "v1", "--json"], { check: (all) => JSON.parse(all).files.length === 2000 });
  const rows = [["`show --json`", ...(await medians(9, show, stat)), "`git diff --stat`", 2]];

  const connect = async (own) => {
    const client = new Client(start(own, program, "lsp"));
    client.send("initialize", { rootUri: w.uri(own.root), capabilities: { experimental: { countersign: true } }, initializationOptions: { listsUnread: true } }, 1);
    await client.next('"capabilities"');
    client.send("initialized", {});
    const listed = await client.next('"countersign/reviewFiles"');
    return { client, listed };
  };
  const list = async () => {
    let connected;
    const time = await timed(async () => (connected = await connect(large)));
    if (JSON.parse(connected.listed).params.files.length !== 2000) throw new Error("the list is not whole");
    await connected.client.stop();
    return time;
  };
  rows.push(["server start until the editor has the list", ...(await medians(9, list, stat)), "`git diff --stat`", 2]);

  const open = async (own) => {
    const { client, listed } = await connect(own);
    const { command, argument } = JSON.parse(listed).params.files[0].sides;
    let id = 1;
    const measure = async () => {
      await sleep(50);
      return timed(() => (client.send("workspace/executeCommand", { command, arguments: [argument] }, ++id), client.next('"before"')));
    };
    return { client, measure };
  };
  const both = [await open(large), await open(ten)];
  rows.push(["both sides of the first file", ...(await medians(21, ...both.map(({ measure }) => measure))), "in a review of ten", 1.2]);
  for (const { client } of both) await client.stop();
  return rows.map(([work, ...rest]) => [`A review of 2,000 files: ${work}`, ...rest]);
}
