// Searches the bytes of all that Countersign keeps: the store and its log, the backup, the index,
// the documents and the log file.
import fs from "node:fs";
import path from "node:path";

/** Each match of `pattern` under the world's COUNTERSIGN_HOME, as "file: match". */
export function kept(w, pattern) {
  const entries = fs.readdirSync(w.countersignHome, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map((entry) => path.join(entry.parentPath, entry.name));
  const found = files.flatMap((file) =>
    (read(file).match(new RegExp(pattern, "gi")) ?? []).map((match) => `${path.relative(w.countersignHome, file)}: ${match}`),
  );
  return [...new Set(found)];
}

/** Makes a backup now, which is otherwise made every few minutes. */
export function backUp(w) {
  const backup = path.join(w.countersignHome, "backup.db");
  if (fs.existsSync(backup)) fs.utimesSync(backup, 0, 0);
  w.ok("runs");
}

function read(file) {
  try {
    return fs.readFileSync(file, "latin1");
  } catch (error) {
    // A running peer's lock files come and go.
    if (error.code === "ENOENT") return "";
    throw error;
  }
}
