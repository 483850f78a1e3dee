// The repository behind a test's pull request, whichever forge holds it.
import fs from "node:fs";
import path from "node:path";

/** A file of `count` lines, no two alike. */
export function numbered(name, count) {
  return Array.from({ length: count }, (_, at) => `let ${name}_${at + 1} = compute("${name}", ${(at + 1) * 7});\n`).join("");
}

const CART = numbered("cart", 40);

/** The request changes line 5 of src/cart.js, adds lines 11 and 12, and removes old line 30. */
export const BASE = { "src/cart.js": CART, "src/tax.js": numbered("tax", 10) };
export const HEAD = {
  "src/cart.js": CART.replace(/.*cart_5 .*/, "let total = price * quantity;")
    .replace(/.*cart_10 .*\n/, "$&let discount = total / 10;\nlet due = total - discount;\n")
    .replace(/.*cart_30 .*\n/, ""),
  "src/coupon.js": numbered("coupon", 5),
};

/** The author's own clone: `main` with `base`, and `feature` with `head` on top. Null deletes a file. */
export function authorsClone(w, { base = BASE, head = HEAD }) {
  const folder = path.join(w.base, "author");
  const git = (...words) => w.git(...words, { cwd: folder });
  const commit = (files, ...options) => {
    for (const [file, content] of Object.entries(files)) {
      if (content === null) fs.rmSync(path.join(folder, file));
      else w.write(path.join(folder, file), content);
    }
    git("add", "--all");
    git("commit", "--quiet", "--message", "Change the cart", ...options);
    return git("rev-parse", "HEAD");
  };
  fs.mkdirSync(folder);
  git("init", "--quiet", "--initial-branch", "main");
  commit(base);
  git("switch", "--quiet", "--create", "feature");
  commit(head);
  return { folder, git, commit };
}

/** Makes the workspace a clone of one branch, whose remote is `url`, and names the forge in the settings. */
export function cloneIntoWorkspace(w, author, { url, address, kind, checkedOut = true }) {
  w.git("clone", "--quiet", "--no-local", "--single-branch", "--branch", checkedOut ? "feature" : "main", author.folder, ".");
  w.git("remote", "set-url", "origin", url);
  fs.appendFileSync(path.join(w.countersignHome, "config.toml"), `\n[forges]\n"${address}" = "${kind}"\n`);
}
