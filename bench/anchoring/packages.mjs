// Fetches pinned packages, each through its registry's own client, into a cache outside the checkout.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

export const cache = path.join(process.env.XDG_CACHE_HOME ?? path.join(os.homedir(), ".cache"), "countersign-bench");

/** The folder that holds `registry:name` at this version. */
export function folder(source, version) {
  const [registry, name] = source.split(":");
  const target = path.join(cache, `${registry}-${name}-${version}`);
  if (!fs.existsSync(target)) {
    fs.mkdirSync(cache, { recursive: true });
    const partial = fs.mkdtempSync(path.join(cache, "partial-"));
    console.error(`fetching ${source} ${version}`);
    fetchers[registry](name, version, (program, ...words) =>
      execFileSync(program, words, { cwd: partial, stdio: "pipe" }),
    );
    fs.renameSync(partial, target);
  }
  return target;
}

export function read(source, version, file) {
  return fs.readFileSync(path.join(folder(source, version), file), "utf8");
}

const listed = new Map();
const namesIn = (it) => listed.get(it) ?? listed.set(it, fs.readdirSync(it, { recursive: true })).get(it);

/** The files that differ between two versions and whose names are `wanted`, as { name, before, after }. */
export function changedFiles(source, versions, wanted) {
  const folders = versions.map((version) => folder(source, version));
  const names = new Set(folders.flatMap(namesIn).sort());
  const text = (file) => (fs.statSync(file, { throwIfNoEntry: false })?.isFile() ? fs.readFileSync(file, "utf8") : "");
  return [...names]
    .filter(wanted)
    .map((name) => ({ name, before: text(path.join(folders[0], name)), after: text(path.join(folders[1], name)) }))
    .filter((it) => it.before !== it.after);
}

const fetchers = {
  npm(name, version, run) {
    run("npm", "pack", "--silent", `${name}@${version}`);
    run("tar", "xzf", `${name}-${version}.tgz`, "--strip-components=1");
  },
  pypi(name, version, run) {
    const options = ["--no-deps", "--no-compile", "--only-binary=:all:", "--target=."];
    run("python3", "-m", "pip", "install", ...options, `${name}==${version}`);
  },
  sdist(name, version, run) {
    run("python3", "-m", "pip", "download", "--no-deps", `--no-binary=${name}`, `${name}==${version}`);
    run("tar", "xzf", `${name}-${version}.tar.gz`, "--strip-components=1");
  },
  crate(name, version, run) {
    run("cargo", "info", `${name}@${version}`);
    const downloads = path.join(process.env.CARGO_HOME ?? path.join(os.homedir(), ".cargo"), "registry", "cache");
    const archives = fs.readdirSync(downloads).map((it) => path.join(downloads, it, `${name}-${version}.crate`));
    run("tar", "xzf", archives.find(fs.existsSync), "--strip-components=1");
  },
};
