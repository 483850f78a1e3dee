// Keeps the cursor on its text when an agent rewrites the file that is being read.
//
// VS Code reloads a file as one edit, and throws a cursor inside that edit to its end. The next key
// would then be about another hunk.

import * as vscode from "vscode";

/** A line is known by its own text, and by this many lines on either side. */
const AROUND = 3;

export class Cursors {
  private readonly last = new WeakMap<vscode.TextEditor, { position: vscode.Position; lines: (string | undefined)[] }>();
  /** The line to which an edit throws the cursor, and where the cursor's text is after it. */
  private readonly thrown = new WeakMap<vscode.TextEditor, { to: number; back: vscode.Position }>();
  private readonly subscriptions: vscode.Disposable[];

  constructor(private readonly isRead: (file: vscode.Uri) => boolean) {
    this.subscriptions = [
      vscode.window.onDidChangeVisibleTextEditors((editors) => editors.forEach((editor) => this.note(editor))),
      vscode.workspace.onDidChangeTextDocument((change) => this.edited(change)),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor: editor, kind }) => {
        const thrown = this.thrown.get(editor);
        this.thrown.delete(editor);
        // Only by now does a document say whether the edit was the developer's.
        if (thrown?.to === editor.selection.active.line && kind === undefined && !editor.document.isDirty) this.put(editor, thrown.back);
        else this.note(editor);
      }),
    ];
  }

  put(editor: vscode.TextEditor, position: vscode.Position): void {
    editor.selection = new vscode.Selection(position, position);
    this.thrown.delete(editor);
    this.note(editor);
  }

  dispose(): void {
    for (const subscription of this.subscriptions) subscription.dispose();
  }

  private note(editor: vscode.TextEditor): void {
    const position = editor.selection.active;
    this.last.set(editor, { position, lines: around(editor.document, position.line) });
  }

  private edited({ document, contentChanges: [change], reason }: vscode.TextDocumentChangeEvent): void {
    if (!change || reason !== undefined || document.isDirty || !this.isRead(document.uri)) return;
    const first = change.range.start.line;
    const to = first + change.text.split("\n").length - 1;
    for (const editor of vscode.window.visibleTextEditors.filter((one) => one.document === document)) {
      const last = this.last.get(editor);
      if (!last || !change.range.contains(last.position) || last.position.isEqual(change.range.end)) continue;
      const likeness = (line: number) => around(document, line).reduce((sum, text, at) => sum + (text !== last.lines[at] ? 0 : at === AROUND ? AROUND : 1), 0);
      const distance = (line: number) => Math.abs(line - last.position.line);
      const lines = Array.from({ length: to - first + 1 }, (_, at) => ({ line: first + at, like: likeness(first + at) }));
      const best = lines.reduce((a, b) => ((b.like - a.like || distance(a.line) - distance(b.line)) > 0 ? b : a));
      this.thrown.set(editor, { to, back: last.position.with(best.line) });
    }
  }
}

function around(document: vscode.TextDocument, line: number): (string | undefined)[] {
  const numbers = Array.from({ length: 2 * AROUND + 1 }, (_, at) => line - AROUND + at);
  return numbers.map((number) => (number >= 0 && number < document.lineCount ? document.lineAt(number).text : undefined));
}
