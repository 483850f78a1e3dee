// A file system for documents whose text we supply. VS Code brings only such documents back after a reload.

import * as vscode from "vscode";

export abstract class Documents implements vscode.FileSystemProvider {
  private readonly changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changed.event;
  /** VS Code loads a document again only if its time is later. */
  private clock = Date.now();
  private readonly times = new Map<string, number>();

  protected abstract text(uri: vscode.Uri): Promise<string>;

  protected abstract isFixed(uri: vscode.Uri): boolean;

  abstract writeFile(uri: vscode.Uri, content: Uint8Array): void;

  /** Tells VS Code that a document has another text. */
  protected touch(uri: vscode.Uri): void {
    this.stamp(uri);
    this.changed.fire([{ type: vscode.FileChangeType.Changed, uri }]);
  }

  protected stamp(uri: vscode.Uri): void {
    this.times.set(uri.toString(), ++this.clock);
  }

  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    const { length: size } = await this.readFile(uri);
    const permissions = this.isFixed(uri) ? vscode.FilePermission.Readonly : undefined;
    return { type: vscode.FileType.File, ctime: 0, mtime: this.times.get(uri.toString()) ?? 0, size, permissions };
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    // VS Code also asks about the folders above a document.
    if (!uri.query) throw vscode.FileSystemError.FileNotFound(uri);
    return Buffer.from(await this.text(uri));
  }

  watch = () => new vscode.Disposable(() => {});
  readDirectory = refuse;
  createDirectory = refuse;
  delete = refuse;
  rename = refuse;
}

export function refuse(uri: vscode.Uri): never {
  throw vscode.FileSystemError.NoPermissions(uri);
}
