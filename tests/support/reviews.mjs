// What the tests of reviews share: a shell, and git's own view of a diff.
import assert from "node:assert/strict";

export const sh = (w, line, options = {}) => w.ok("-ec", line, { ...options, program: "sh" });

/** Lets git and jj commit. */
export function named(w) {
  const [name, email] = ["Test", "test@example.invalid"];
  Object.assign(w.env, { GIT_AUTHOR_NAME: name, GIT_COMMITTER_NAME: name, JJ_USER: name });
  Object.assign(w.env, { GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_EMAIL: email, JJ_EMAIL: email });
  return w;
}

/** Starts a review that nobody waits for, and gives its id, round, files and commits. */
export function reviewed(w, ...words) {
  const options = typeof words.at(-1) === "object" ? words.pop() : {};
  return w.json("show", w.ok("review", ...words, "--no-wait", options), options);
}

/** Each file's name with the lines that it removes and adds. */
export function changes({ files }) {
  const lines = ({ hunks }) => hunks.flatMap(({ diff }) => diff.split("\n").filter((line) => /^[-+]/.test(line)));
  return Object.fromEntries(files.map((file) => [file.path, lines(file).join(" ")]));
}

/**
 * Requires a review's files to be those of a patch with three lines of context, with the same hunks.
 * `listed` is the same diff with `--raw -z`.
 */
export function assertSame(files, listed, patch, what) {
  const [fields, expected] = [listed.split("\0"), []];
  const sections = patch.split(/^diff --git .*\n/m).slice(1);
  while (fields.length > 1) {
    const [before, after, , , letter] = fields.shift().slice(1).split(" ");
    const [old_path, path] = letter[0] === "R" ? fields.splice(0, 2) : [null, fields.shift()];
    // Git shows a change of kind as a deletion and an addition. Ours name a link or a submodule in a note.
    const own = sections.splice(0, letter === "T" ? 2 : 1).filter((text) => !/^(new file mode|deleted file mode|index \S+) 1[26]0000$/m.test(text));
    const hunks = own.flatMap((text) => text.split(/^(?=@@ )/m).slice(1));
    const status = { A: "added", D: "deleted", R: "renamed" }[letter[0]] ?? "changed";
    expected.push({ path, old_path, status, hunks: hunks.map(plain), noted: hunks.length === 0 || old_path !== null || (before !== after && status === "changed") });
  }
  const byPath = (a, b) => (a.path < b.path ? -1 : 1);
  const noted = new Set(expected.filter((file) => file.noted).map((file) => file.path));
  const actual = files.map(({ path, old_path, status, hunks, note }) => {
    return { path, old_path, status, hunks: hunks.map(({ diff }) => plain(diff)), noted: noted.has(path) && note !== null };
  });
  assert.deepEqual(actual.sort(byPath), expected.sort(byPath), what);
}

/** A hunk without what is only drawn: the function's name, a count of one, line ends and hidden characters. */
function plain(hunk) {
  const unescaped = hunk.replace(/<U\+([0-9A-F]{4,5})>/g, (_, code) => String.fromCodePoint(parseInt(code, 16)));
  return unescaped.replace(/^@@ (.*?) @@.*/, (_, lines) => lines.replace(/,1\b/g, "")).replace(/[\r␍]+$|\uFEFF/gm, "");
}
