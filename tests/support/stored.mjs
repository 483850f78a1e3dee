// Searches the bytes of all that Countersign keeps: the store and its log, the backup, the index,
// the documents and the log file.
import fs from "node:fs";
import path from "node:path";
import zlib from "node:zlib";

/** Each match of `pattern` under the world's COUNTERSIGN_HOME, as "file: match". */
export function kept(w, pattern) {
  const entries = fs.readdirSync(w.countersignHome, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map((entry) => path.join(entry.parentPath, entry.name));
  const found = files.flatMap((file) =>
    (withInflated(read(file)).match(new RegExp(pattern, "gi")) ?? []).map((match) => `${path.relative(w.countersignHome, file)}: ${match}`),
  );
  return [...new Set(found)];
}

/** Makes a backup now, which is otherwise made every few minutes. */
export function backUp(w) {
  w.ok("upkeep");
}

/** The bytes as text, and after them the start of each compressed content, deleted ones too. */
function withInflated(bytes) {
  const [texts, header] = [[bytes], Buffer.from([0x78, 0x5e])];
  for (let at = -1; (at = bytes.indexOf(header, at + 1)) >= 0; ) {
    // A stream that goes on in another page of the store makes no sense past the end of its own.
    for (let length = 4096; length >= 32; length >>= 1) {
      try {
        texts.push(zlib.inflateSync(bytes.subarray(at, at + length), { finishFlush: zlib.constants.Z_SYNC_FLUSH }));
        break;
      } catch (error) {
        if (error.code !== "Z_DATA_ERROR") throw error;
      }
    }
  }
  return texts.map((text) => text.toString("latin1")).join("\n");
}

function read(file) {
  try {
    return fs.readFileSync(file);
  } catch (error) {
    // A running peer's lock files come and go.
    if (error.code === "ENOENT") return Buffer.alloc(0);
    throw error;
  }
}
