import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { binary, repository, world } from "./support/world.mjs";

test("the release archive holds every part, and its program runs the demo outside the checkout", (t) => {
  const w = world(t);
  const archive = execFileSync(path.join(repository, "scripts/release"), [binary], {
    env: { ...process.env, DIST: w.path("../dist") },
    encoding: "utf8",
    stdio: "pipe",
  });
  w.ok("-xzf", archive.trim(), "--strip-components=1", { program: "tar" });
  for (const part of ["countersign.vsix", "neovim/plugin/countersign.lua", "docs/unread.md", "LICENSE-MIT"]) {
    assert.ok(fs.statSync(w.path(part)).size > 0, part);
  }
  assert.match(w.ok("-c", "source completions/countersign.bash && complete -p countersign", { program: "bash" }), /-F _countersign/);
  assert.match(w.ok("demo", { program: w.path("bin/countersign"), env: { PATH: "/usr/bin:/bin" } }), /Undid run r3: 2 files/);
});

test("every link in the manual leads to a file, and to a heading in it", () => {
  const pages = ["README.md", ...fs.readdirSync(path.join(repository, "docs")).map((name) => `docs/${name}`)];
  const read = (page) => fs.readFileSync(path.join(repository, page), "utf8");
  const anchor = (heading) => heading.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-");
  const broken = pages
    .filter((page) => page.endsWith(".md"))
    .flatMap((page) => [...read(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)/g)].map(([, file, heading]) => ({ page, file, heading })))
    .filter(({ page, file, heading }) => {
      const target = file ? path.join(path.dirname(page), file) : page;
      if (!fs.existsSync(path.join(repository, target))) return true;
      return heading && ![...read(target).matchAll(/^#+ (.*)/gm)].some(([, title]) => anchor(title) === heading);
    });
  assert.deepEqual(broken, []);
});
