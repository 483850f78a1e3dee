// A world that works on Linux, macOS and Windows, and around the Windows program under Wine.
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { binary, tool, world } from "./world.mjs";

/** The program that scripts/wine wants tested. */
const exe = process.env.COUNTERSIGN_TEST_EXE;
const onWindows = process.platform === "win32";
export const isWindows = onWindows || exe !== undefined;

/**
 * Like `world`. In addition, `native(file)` is a path as the program spells it, `shell(line)` the
 * words for a command line, `program` its own path, and `hookLine(line, input)` runs a hook's line.
 */
export function platformWorld(t, files) {
  const w = world(t, files);
  w.native = (file) => (exe ? `Z:${w.path(file).replaceAll("/", "\\")}` : w.path(file));
  w.program = w.native(exe ?? binary + (onWindows ? ".exe" : ""));
  w.shell = (line) => (isWindows ? ["cmd", "/c", line] : ["sh", "-c", line]);
  w.hookLine = (line, input) => w.run("-c", line, { program: "sh", input });
  if (onWindows) adaptToWindows(w);
  if (exe) adaptToWine(w);
  return w;
}

const POWERSHELL = ["-NoProfile", "-NonInteractive", "-Command"];

function adaptToWindows(w) {
  const { PATH, PATHEXT, SYSTEMROOT } = process.env;
  Object.assign(w.env, { PATH, PATHEXT, SYSTEMROOT, USERPROFILE: w.home, TMP: w.env.TMPDIR });
  w.hookLine = (line, input) => w.run(POWERSHELL, line, { program: "powershell", input });
  const start = w.start.bind(w);
  // There are no process groups.
  w.start = (...words) => {
    const started = start(...words);
    return Object.assign(started, { signalGroup: () => started.child.kill() });
  };
}

/** Wine shows this machine's files on the drive Z:. */
function adaptToWine(w) {
  const { WINEPREFIX, WINEDEBUG, WINEDLLOVERRIDES } = process.env;
  Object.assign(w.env, { WINEPREFIX, WINEDEBUG, WINEDLLOVERRIDES, COUNTERSIGN_HOME: w.native(w.countersignHome) });
  w.launcher = path.join(w.base, "launch");
  fs.writeFileSync(w.launcher, `#!/bin/sh\nexec '${tool("wine")}' '${exe}' "$@"\n`, { mode: 0o755 });
  for (const method of ["run", "start"]) {
    const own = w[method].bind(w);
    w[method] = (...words) => {
      const options = words.at(-1)?.constructor === Object ? words.pop() : {};
      return own(...words, { ...options, program: options.program ?? w.launcher });
    };
  }
  w.path = (file) => path.resolve(w.root, file.replace(/^\/z:/i, ""));
  // As VS Code spells a drive.
  w.uri = (file) => pathToFileURL(w.path(file)).href.replace("file://", "file:///z%3A");
  // PowerShell for Linux reads the same language, but starts the program through Wine.
  w.hookLine = (line, input) => w.run(POWERSHELL, line.replace(w.program, w.launcher), { program: tool("powershell"), input });
}
