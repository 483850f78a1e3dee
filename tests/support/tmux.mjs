// A program in a real terminal, driven by keys and read from the screen.
//
//   const terminal = startTerminal(w, ["countersign", "build", "Add a flag"]);
//   await terminal.see(/approve/);
//   terminal.type("y\n");
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { tool } from "./world.mjs";

let terminals = 0;

/** Starts `command` (a list of words) in the world `w`. Options: columns, rows, env, cwd. */
export function startTerminal(w, command, options) {
  return new Terminal(w, command, options);
}

export class Terminal {
  #tmux;

  constructor(w, command, { columns = 120, rows = 36, env = {}, cwd = "." } = {}) {
    this.world = w;
    const program = tool("tmux");
    const socket = path.join(w.base, `tmux-${++terminals}`);
    const settings = path.join(w.base, "tmux.conf");
    w.write(settings, SETTINGS);
    this.#tmux = (...words) => w.ok("-u", "-S", socket, ...words, { program });
    // The program is not to know of tmux, whose clipboard it would use.
    const session = ["new-session", "-d", "-x", columns, "-y", rows, "env", "-u", "TMUX", ...command];
    w.ok("-u", "-S", socket, "-f", settings, session, { program, cwd, env: { COLORTERM: "truecolor", ...env } });
    this.pid = Number(this.#tmux("display-message", "-p", "#{pane_pid}"));
    w.defer(async () => {
      const living = () => [...w.ok("-A", "-ww", "-o", "pid=,ppid=,stat=,args=", { program: "ps" }).matchAll(/^ *(\d+) +(\d+) +[^Z ](.*)/gm)];
      const children = (ids) => living().filter(([, , parent]) => ids.includes(parent));
      const own = [String(this.pid), ...children([String(this.pid)]).map(([, pid]) => pid)];
      // Neovim's language server is its grandchild. Another, such as an agent's daemon, may outlive the terminal.
      own.push(...children(own).filter(([, , , command]) => command.endsWith(" lsp")).map(([, pid]) => pid));
      w.run("-S", socket, "kill-server", { program });
      // It and its language server may still write to the home folder as they leave.
      await w.until(() => !living().some(([, pid]) => own.includes(pid)));
    });
  }

  /** Presses keys, by tmux's names: "Enter", "Escape", "C-s", "g". */
  press(...keys) {
    this.#tmux("send-keys", "--", ...keys);
  }

  /** Types text. A line feed is the Enter key. */
  type(text) {
    const bytes = [...Buffer.from(text.replaceAll("\n", "\r"))];
    this.#tmux("send-keys", "-H", ...bytes.map((byte) => byte.toString(16)));
  }

  /** What is on the screen; with `colours`, with its escape sequences. */
  screen({ colours = false } = {}) {
    return this.#tmux("capture-pane", "-p", ...(colours ? ["-e", "-N"] : []));
  }

  /** Like the world's `until`, and a failure shows the screen. */
  until(condition) {
    return this.world.until(condition, () => this.screen());
  }

  /** Waits until the screen shows a text or matches a pattern, and returns the screen or the match. */
  see(wanted) {
    return this.world.until(
      () => find(this.screen(), wanted),
      () => `wanted ${wanted} in:\n${this.screen()}`,
    );
  }

  /** Sees something, and takes the moment that a person needs before a key about it counts. */
  async read(wanted) {
    await this.see(wanted);
    await sleep(400);
  }

  /** Waits until it no longer does. */
  gone(unwanted) {
    return this.world.until(
      () => !find(this.screen(), unwanted),
      () => `did not want ${unwanted} in:\n${this.screen()}`,
    );
  }

  /** Waits for the program to end, and returns its exit status. Its last screen stays. */
  async ended() {
    const [, status] = await this.until(() =>
      this.#tmux("display-message", "-p", "#{pane_dead}:#{pane_dead_status}#{pane_dead_signal}").match(/^1:(.+)/),
    );
    return Number(status);
  }
}

function find(screen, wanted) {
  return typeof wanted === "string" ? screen.includes(wanted) && screen : screen.match(wanted);
}

const SETTINGS = `
set -g status off
set -g escape-time 0
set -g remain-on-exit on
set -g remain-on-exit-format ""
set -g default-terminal xterm-256color
`;
