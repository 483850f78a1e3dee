// Real VS Code (code-server, in Chromium) with the packaged extension, driven by keys and clicks.
//
//   const code = await startVSCode(world({ after }, files), { env, settings });
//   code.scenario("what it does", async () => { await code.open("a.txt", 2); });
//
// Starting it is slow, so a file's scenarios share one window, each on files of its own.
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { chromium } from "playwright-core";
import { binary, PATIENCE, repository, tool } from "./world.mjs";

/** The milliseconds that a person takes to look at a change. Before that, it cannot be kept or reverted. */
export const LOOK = 1300;

const SETTINGS = {
  // code-server saves by default, which would hide faults with unsaved text.
  "files.autoSave": "off",
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.welcomePage.walkthroughs.openOnInstall": false,
  "workbench.reduceMotion": "on",
  "workbench.tips.enabled": false,
  // A tooltip under the resting pointer would cover the next row to click.
  "workbench.hover.delay": 3_600_000,
  "window.autoDetectColorScheme": false,
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "editor.cursorBlinking": "solid",
  "editor.quickSuggestions": { other: "off", comments: "off", strings: "off" },
  "extensions.autoCheckUpdates": false,
  "typescript.disableAutomaticTypeAcquisition": true,
  "git.enabled": false,
  // Or it watches every port that other tests open.
  "remote.autoForwardPorts": false,
  "telemetry.telemetryLevel": "off",
};

/** The package's path. A second window takes the first one's. */
let packaged;

/** Opens the world's workspace. It all ends with the world. With `trust`, it opens in Restricted Mode. */
export async function startVSCode(world, { env, settings, trust = false, viewport = { width: 1400, height: 900 }, scale = 1 } = {}) {
  const [launcher, executablePath] = [tool("code-server"), tool("chromium")];
  const data = path.join(world.base, "code-server");
  const node = { program: path.join(path.dirname(launcher), "node"), env: { ...env, EXTENSIONS_GALLERY: "{}" } };
  const codeServer = [
    path.join(launcher, "../../share/code-server/out/node/entry.js"),
    ...["--config", `${data}/config.yaml`, "--user-data-dir", data, "--extensions-dir", `${data}/extensions`],
  ];
  const code = new VSCode(world, data);
  world.write(`${data}/User/settings.json`, JSON.stringify({ ...SETTINGS, ...settings }));
  code.configure({});
  if (!packaged || !fs.existsSync(await packaged)) packaged = packageExtension(world);
  await succeed(world.start(codeServer, "--install-extension", await packaged, node));

  const flags = ["--auth", "none", "--bind-addr", "127.0.0.1:0", "--disable-telemetry", "--disable-update-check", "--disable-proxy"];
  // Without the debug binary's folder on PATH, only the one in the package can serve.
  node.env.PATH = "/usr/bin:/bin";
  const server = world.start(codeServer, flags, trust ? [] : "--disable-workspace-trust", node);
  // Nothing but code-server's own address resolves.
  const browser = await chromium.launch({ executablePath, args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"] });
  world.defer(() => browser.close());
  const [url] = await world.until(() => server.stdout.match(/http:\/\/127\.0\.0\.1:\d+/));
  const permissions = ["clipboard-read", "clipboard-write"];
  code.page = await browser.newPage({ viewport, deviceScaleFactor: scale, permissions });
  code.page.setDefaultTimeout(PATIENCE);
  // A reload with unsaved text makes the browser ask.
  code.page.on("dialog", (dialog) => dialog.accept());
  await code.page.goto(`${url}/?folder=${encodeURIComponent(world.root)}`);
  if (trust) await code.button("No, I don't trust the authors").click();
  await code.page.locator('.activitybar [aria-label^="Countersign"]').first().click();
  await code.view("Waiting").getByText("Nothing waits for you").or(code.view("Waiting").getByRole("treeitem")).first().waitFor();
  await world.until(() => code.serverPid());
  return code;
}

async function packageExtension(world) {
  const [extension, file] = [path.join(repository, "vscode-extension"), path.join(world.base, "countersign.vsix")];
  await succeed(world.start("--npm", extension, { program: path.join(repository, "tests/install"), env: process.env }));
  await succeed(world.start(path.join(extension, "scripts/package.mjs"), "--binary", binary, "--out", file, { program: tool("node") }));
  return file;
}

/** These steps can take longer than a test's usual patience. */
async function succeed(started) {
  const status = await new Promise((resolve) => started.child.on("close", resolve));
  if (status !== 0) throw new Error(started.describe());
}

class VSCode {
  /** Playwright's page. */
  page;
  lastClick = 0;

  constructor(world, data) {
    this.world = world;
    this.data = data;
  }

  /** Replaces the settings for this machine. VS Code sees that a moment later. */
  configure(settings) {
    this.world.write(`${this.data}/Machine/settings.json`, JSON.stringify(settings));
  }

  /** A test that starts with no editor open. If it fails, the window is kept as a picture. */
  scenario(name, body) {
    return test(name, async (t) => {
      try {
        await this.tidy();
        await body(t);
      } catch (error) {
        const picture = path.join(path.dirname(binary), "../vscode-failures", `${name.replace(/\W+/g, "-").slice(0, 60)}.png`);
        await this.page.screenshot({ path: picture });
        t.diagnostic(`the window then: ${picture}`);
        throw error;
      }
    });
  }

  async tidy() {
    await this.press("Escape");
    if (!(await this.view("Waiting").isVisible())) await this.page.locator('.activitybar [aria-label^="Countersign"]').first().click();
    if (await this.page.locator(".notification-toast").count()) await this.command("Notifications: Clear All Notifications");
    while (await this.page.locator(".tab.dirty").count()) {
      const tabs = await this.page.locator(".tab").count();
      await this.command("View: Revert and Close Editor");
      await this.page.locator(".tab").nth(tabs - 1).waitFor({ state: "detached" });
    }
    if (await this.page.locator(".tab").count()) await this.press("Control+k", "Control+w");
    await this.page.locator(".tab").first().waitFor({ state: "detached" });
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** A key that decides, after a look. It is refused if the window was slow to draw, and is then pressed again. */
  async key(keys, outcome, look = LOOK) {
    const tooSoon = this.status("only just been drawn");
    await tooSoon.waitFor({ state: "hidden" });
    await setTimeout(look);
    await (typeof keys === "function" ? keys() : this.press(...[keys].flat()));
    const isRefused = await Promise.race([outcome().then(() => false), tooSoon.waitFor().then(() => true)]);
    if (isRefused) await this.key(keys, outcome);
  }

  type(text) {
    return this.page.keyboard.insertText(text);
  }

  /** Runs a command from the palette, by its whole title. */
  async command(title) {
    await this.press("F1");
    await this.input.fill(`>${title}`);
    await this.pick(new RegExp(`^${escape(title)}(,|$)`));
  }

  get input() {
    return this.page.locator(".quick-input-widget .quick-input-box input");
  }

  /** A row of the quick pick. */
  option(name) {
    return this.page.locator(".quick-input-list").getByRole("option", { name }).first();
  }

  async pick(name) {
    await this.option(name).click();
    this.lastClick = Date.now();
  }

  /** Types into the quick input with this title, and accepts it. */
  async answer(title, text) {
    await this.page.locator(".quick-input-title", { hasText: title }).waitFor();
    await this.input.fill(text);
    await this.press("Enter");
  }

  /** Opens a file of the workspace with the cursor on a line. */
  async open(file, line = 1) {
    await this.press("Control+p");
    await this.input.fill(`${this.world.path(file)}:${line}`);
    await this.pick(path.basename(file));
    await this.at(path.basename(file), line);
  }

  /** Waits until the cursor is there. */
  async at(name, line) {
    await this.page.locator(".editor-group-container.active .tab.active", { hasText: name }).waitFor();
    if (line) await this.status(`Ln ${line},`).waitFor();
    await this.editor.and(this.page.locator(".focused")).waitFor();
  }

  /** The active editor; in a diff, its right side. */
  get editor() {
    return this.page.locator(".editor-group-container.active :is(.editor-instance, .editor.modified) > .monaco-editor");
  }

  /** The lines that the active editor draws. */
  text() {
    return this.editor.evaluate((editor) => {
      const lines = [...editor.querySelector(".lines-content > .view-lines").children];
      lines.sort((a, b) => a.offsetTop - b.offsetTop);
      return lines.map((line) => line.textContent.replaceAll("\u00a0", " ")).join("\n");
    });
  }

  /** Waits for the active editor to show exactly this. */
  shows(text) {
    let last;
    return this.world.until(async () => (last = await this.text()) === text, () => `wanted ${JSON.stringify(text)}, and saw ${JSON.stringify(last)}`);
  }

  lens(title) {
    return this.editor.locator(".codelens-decoration a", { hasText: new RegExp(`^\\s*${escape(title)}\\s*$`) });
  }

  /** Chooses a quick fix at the cursor. The first request after a change can come back empty. */
  async codeAction(title) {
    const action = this.page.locator(".action-widget .monaco-list-row", { hasText: title }).first();
    await this.world.until(async () => {
      await this.press("Escape", "Control+.");
      await action.waitFor({ timeout: 3000 });
      return true;
    });
    // The menu ignores the pointer until it has moved.
    await action.hover({ force: true });
    await this.page.mouse.move(...Object.values(await action.boundingBox()).slice(0, 2).map((at) => at + 8));
    await action.click();
  }

  /** One of the side bar's views. */
  view(name) {
    return this.page.locator(".sidebar .pane", { has: this.page.locator(`.pane-header h3.title:text-is("${name}")`) });
  }

  row(view, text) {
    return this.view(view).getByRole("treeitem").filter({ hasText: text }).first();
  }

  /** Lets so much time pass that the next click cannot be taken for the second half of a double click. */
  pause() {
    return setTimeout(Math.max(0, this.lastClick + 1000 - Date.now()));
  }

  /** Clicks a button that shows while the pointer is over `holder`. The pointer follows a holder that moves. */
  async click(holder, name) {
    const button = this.button(name, holder);
    let isOver = false;
    const clicked = this.pause().then(() => this.clickOnce(button)).finally(() => (isOver = true));
    const follow = async () => {
      for (; !isOver; await setTimeout(50)) {
        if (!(await button.isVisible()) && (await holder.isVisible())) await holder.hover({ timeout: 1000 }).catch(() => {});
      }
    };
    await Promise.all([clicked, follow()]);
  }

  async clickOnce(target) {
    await target.waitFor();
    await this.pause();
    await target.click();
    this.lastClick = Date.now();
  }

  /** Two clicks on one spot, far enough apart for the first to have changed what is there. Like a hand, it waits for no answer. */
  async doubleClick(target) {
    await this.pause();
    await target.hover();
    const { mouse } = this.page;
    const click = () => Promise.all([mouse.down(), mouse.up()]);
    await Promise.all([click(), setTimeout(200).then(click)]);
    this.lastClick = Date.now();
  }

  /** Chooses from a row's context menu. */
  async menu(row, name) {
    await this.pause();
    await row.click({ button: "right", position: { x: 60, y: 10 } });
    await this.page.getByRole("menuitem", { name }).hover();
    await this.press("Enter");
    this.lastClick = Date.now();
  }

  /** Reloads the window, and waits for the server that it starts. */
  async reload() {
    const old = this.serverPid();
    await Promise.all([this.page.waitForEvent("load"), this.command("Developer: Reload Window")]);
    await this.world.until(() => this.serverPid(old));
  }

  /** Waits until something is drawn right under this line of the active editor. */
  async under(line, target) {
    let seen;
    const lineAbove = async () => {
      const box = await target.boundingBox();
      return this.editor.evaluate((editor, top) => {
        const numbers = [...editor.querySelector(".margin-view-overlays").querySelectorAll(".line-numbers")];
        return Math.max(...numbers.filter((one) => one.getBoundingClientRect().top < top - 5).map((one) => Number(one.textContent)));
      }, box.y);
    };
    await this.world.until(async () => (seen = await lineAbove()) === line, () => `wanted it under line ${line}, and saw it under ${seen}`);
  }

  /** Clicks the + in the gutter, beside the line with this text. */
  async clickGutter(text) {
    const place = () => this.editor.locator(".view-line", { hasText: text }).first().boundingBox();
    // The view scrolls once more when VS Code has laid out the threads above it.
    const line = await this.world.until(async () => {
      const earlier = await place();
      await setTimeout(500);
      return earlier?.y === (await place())?.y && earlier;
    });
    const gutter = await this.world.until(() => this.editor.locator(".comment-range-glyph").first().boundingBox());
    await this.page.mouse.move(gutter.x, line.y + 5);
    await this.page.mouse.click(gutter.x + 1, line.y + 8);
  }

  /** With `PICTURES` set to a folder, keeps the window as it is, for a person to look at. */
  async picture(name) {
    if (process.env.PICTURES) await this.page.screenshot({ path: path.join(process.env.PICTURES, `vscode-${name}.png`) });
  }

  /** A modal one. A notification has the same role. */
  dialog(text) {
    return this.page.locator(".monaco-dialog-box").filter({ hasText: text });
  }

  button(name, holder = this.page) {
    return holder.getByRole("button", { name: new RegExp(`^\\W*${escape(name)}( \\(|$)`) }).first();
  }

  /** An open comment thread. */
  thread(text) {
    return this.page.locator(".review-widget", { hasText: text }).filter({ visible: true }).first();
  }

  /** Types into a thread's box, once that has the focus, and waits until the text is kept and can be submitted. */
  async write(text) {
    await this.page.locator(".review-widget .monaco-editor.focused").waitFor();
    await this.type(text);
    await this.page.locator(".review-widget .monaco-editor.focused .view-lines", { hasText: text.trim() }).waitFor();
    await this.page.locator(".review-widget .monaco-text-button:not(.disabled, .secondary)").filter({ visible: true }).first().waitFor();
    await this.world.until(() => this.kept("boxes").some((box) => box.text.includes(text)));
  }

  /** The values that the extension has on disk under this name. */
  kept(name) {
    const files = fs.globSync(`${this.data}/User/globalStorage/countersign.countersign/*/${name}.json`);
    return files.flatMap((file) => JSON.parse(fs.readFileSync(file, "utf8"))).map(([, value]) => value);
  }

  notice(text) {
    return this.page.locator(".notification-toast", { hasText: text });
  }

  status(text) {
    return this.page.locator(".statusbar-item", { hasText: text }).first();
  }

  /** The process id of the server that the extension started from its own package. */
  serverPid(other) {
    const command = (pid) => {
      try {
        return fs.readFileSync(`/proc/${pid}/cmdline`, "utf8");
      } catch {
        return "";
      }
    };
    const isServer = (pid) => Number(pid) !== other && command(pid).startsWith(`${this.data}/extensions/`) && command(pid).endsWith("\0lsp\0");
    return Number(fs.readdirSync("/proc").find(isServer));
  }
}

function escape(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
