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
 * words for a command line, `program` its own path, `hook(input)` resolves to the result of a call
 * of Claude Code's hook, and `hookLine(line, input)` runs a hook's line.
 */
export function platformWorld(t, files) {
  const w = world(t, files);
  w.native = (file) => (exe ? `Z:${w.path(file).replaceAll("/", "\\")}` : w.path(file));
  w.program = w.native(exe ?? binary + (onWindows ? ".exe" : ""));
  w.shell = (line) => (isWindows ? ["cmd", "/c", line] : ["sh", "-c", line]);
  w.hook = (input) => w.start("hook", "claude-code", { input }).done;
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
  // Debian's Wine finds its running server through TMPDIR.
  const { TMPDIR, WINEPREFIX, WINEDEBUG, WINEDLLOVERRIDES } = process.env;
  Object.assign(w.env, { TMPDIR, WINEPREFIX, WINEDEBUG, WINEDLLOVERRIDES, COUNTERSIGN_HOME: w.native(w.countersignHome) });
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
  w.hook = hooksUnderWine(w);
  // PowerShell for Linux reads the same language, but starts the program through Wine.
  w.hookLine = (line, input) => w.run(POWERSHELL, line.replace(w.program, w.launcher), { program: tool("powershell"), input });
}

/** A hook ends with its agent, so that has to be a Windows process: cmd, under a name that is no shell's. */
function hooksUnderWine(w) {
  let agent;
  let calls = 0;
  return async (input) => {
    if (!agent) {
      fs.copyFileSync(path.join(w.env.WINEPREFIX, "drive_c/windows/system32/cmd.exe"), w.path("../agent.exe"));
      agent = w.start(w.path("../agent.exe"), { program: tool("wine"), input: null });
    }
    w.write("../input", input);
    const report = `if errorlevel 1 (echo call ${++calls} gave 1) else (echo call ${calls} gave 0)`;
    agent.child.stdin.write(`${w.program} hook claude-code <..\\input >..\\output & ${report}\r\n`);
    const [, status] = await w.until(() => new RegExp(`call ${calls} gave (\\d)`).exec(agent.stdout));
    return { status: Number(status), stdout: w.read("../output"), stderr: agent.stderr };
  };
}
