// node full-disk.mjs TIMES: works on the small disk that TMPDIR names, until it has filled so often.
import { tmpdir } from "node:os";
import { world } from "../world.mjs";
import { FullDisk } from "./faults.mjs";
import { Reader, Writer } from "./workers.mjs";

const [w, fault] = [world({ after() {} }), new FullDisk(tmpdir())];
// They take turns, since each needs room for its checks.
const workers = [new Writer(w, fault, "writer"), new Reader(w, fault, "reader")];
try {
  for (const [at, worker] of workers.entries()) await worker.work((Number(process.argv[2]) * (at + 1)) / workers.length);
} finally {
  await w.close();
}
console.log(`${fault}`);
