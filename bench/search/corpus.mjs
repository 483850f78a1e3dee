// The sources that the benchmarks search, and the program that they run.
import { execFileSync } from "node:child_process";
import path from "node:path";
import { repository } from "../../tests/support/world.mjs";
import { folder } from "../anchoring/packages.mjs";

const CRATES = { semver: "1.0.28", walkdir: "2.5.1", fastrand: "2.5.0", "shell-words": "1.1.1" };

/** Each crate's name and its `src` folder. */
export const sources = () =>
  Object.entries(CRATES).map(([name, version]) => [name, path.join(folder(`crate:${name}`, version), "src")]);

/** For each file of questions, the folders of its workspace, by name. */
export const WORKSPACES = {
  questions: sources,
  cookiecutter: () => [["cookiecutter", folder("sdist:cookiecutter", "2.6.0")]],
  "held-out": () => [
    ["toolz", folder("pypi:toolz", "1.0.0")],
    ["colorama", folder("pypi:colorama", "0.4.6")],
    ["indicatif", folder("crate:indicatif", "0.17.8")],
  ],
};

/** COUNTERSIGN if it is set, else a release build. */
export function program() {
  if (process.env.COUNTERSIGN) return path.resolve(process.env.COUNTERSIGN);
  execFileSync("cargo", ["build", "--profile", "dist", "--workspace"], { cwd: repository, stdio: "inherit" });
  return path.resolve(repository, process.env.CARGO_TARGET_DIR ?? "target", "dist/countersign");
}

/** Runs `work` with what the tests' helpers take for a test, and clears up after it. */
export async function withCleanup(work) {
  const cleanups = [];
  try {
    await work({ after: (cleanup) => cleanups.unshift(cleanup) });
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}
