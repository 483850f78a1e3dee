// The list of runs in a workspace that has had many.
import path from "node:path";
import { command, medians } from "./measure.mjs";

export async function runs(w, program, scale) {
  if (scale !== 1) return [];
  const count = 1000;
  const fresh = { ...w, env: { ...w.env, COUNTERSIGN_HOME: path.join(w.base, "fresh") } };
  const exec = (own, number) => command(own, [program, "exec", "--", "sh", "-c", `echo ${number} >>file${number % 50}.txt`]);
  exec(fresh, 0);
  for (let number = 0; number < count; number++) exec(w, number);
  command(w, ["sync"]);
  const list = (own, newest, ...words) => () => command(own, [program, "runs", ...words], { check: (listed) => listed.includes(`r${newest}`) });
  const [many, one, manyAsJson, oneAsJson] = await medians(31, list(w, count), list(fresh, 1), list(w, count, "--json"), list(fresh, 1, "--json"));
  return [
    ["`runs` after 1,000 runs", many, one, "after one", 2],
    ["`runs --json`, which lists all 1,000", manyAsJson, oneAsJson, "after one", 2],
  ];
}
