// What has to outlive the window, such as text that is being typed. VS Code's own storage is
// written now and then, and a reload can overtake it. This is on disk when `set` returns.

import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import * as vscode from "vscode";

export class Kept<T> {
  private readonly file: string;
  private readonly values: Map<string, T>;

  constructor(context: vscode.ExtensionContext, name: string) {
    // Adding a folder to a window reloads it as another workspace, whose first folder is still the same.
    const workspace = vscode.workspace.workspaceFolders?.[0]?.uri;
    const folder = createHash("sha256").update(String(workspace)).digest("hex").slice(0, 32);
    this.file = path.join(context.globalStorageUri.fsPath, folder, `${name}.json`);
    this.values = this.read();
  }

  get entries(): [string, T][] {
    return [...this.values];
  }

  get(key: string): T | undefined {
    return this.values.get(key);
  }

  /** Without a value, it forgets the key. */
  set(key: string, value?: T): void {
    if (value !== undefined) this.values.set(key, value);
    else if (!this.values.delete(key)) return;
    // Another window on this folder keeps its own keys in the same file.
    const others = [...this.read()].filter(([other]) => other !== key);
    const all = value === undefined ? others : [...others, [key, value]];
    const staged = `${this.file}.${process.pid}`;
    fs.mkdirSync(path.dirname(this.file), { recursive: true });
    fs.writeFileSync(staged, JSON.stringify(all), { mode: 0o600, flush: true });
    fs.renameSync(staged, this.file);
  }

  private read(): Map<string, T> {
    return new Map(fs.existsSync(this.file) ? (JSON.parse(fs.readFileSync(this.file, "utf8")) as [string, T][]) : []);
  }
}
