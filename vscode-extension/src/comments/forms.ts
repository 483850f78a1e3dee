// Watches the forms that VS Code opens by itself: for a new comment from the gutter, and for a reply.
//
// An extension sees a form's text as a document, but is told the form's thread only when it is
// submitted. By then a reload of the file may have moved it. So each form is submitted once, as
// early as can be, and that submission is used only to learn its thread.

import * as vscode from "vscode";

/** VS Code submits no empty form, so a new one holds this for a moment. */
const FILLER = "\u200B";

export class Forms {
  /** By VS Code's id of the thread. Undefined until its early submission has come. */
  private readonly threads = new Map<string, vscode.CommentThread | undefined>();
  private readonly subscriptions: vscode.Disposable[];

  /** `typed` is called once a form's thread is known, and whenever its text changes. */
  constructor(private readonly typed: (thread: vscode.CommentThread, input: vscode.TextDocument) => void) {
    this.subscriptions = [
      vscode.workspace.onDidOpenTextDocument((input) => this.changed(input)),
      vscode.workspace.onDidChangeTextDocument(({ document }) => this.changed(document)),
    ];
  }

  /** Whether this is the early submission of a form, and not the developer's. */
  isEarly({ thread, text }: vscode.CommentReply): boolean {
    if ([...this.threads.values()].includes(thread)) return false;
    const input = vscode.workspace.textDocuments.find((one) => this.awaits(one) && one.getText() === text);
    if (!input) return false;
    this.threads.set(threadId(input) ?? "", thread);
    this.changed(input);
    return true;
  }

  /** Whether a form has text, and its thread is not known yet. */
  get isAwaiting(): boolean {
    return vscode.workspace.textDocuments.some((input) => this.awaits(input) && input.getText() !== "");
  }

  dispose(): void {
    for (const subscription of this.subscriptions) subscription.dispose();
  }

  private awaits(input: vscode.TextDocument): boolean {
    const id = threadId(input);
    return id !== undefined && this.threads.has(id) && !this.threads.get(id);
  }

  private changed(input: vscode.TextDocument): void {
    const id = threadId(input);
    if (!id) return;
    const thread = this.threads.get(id);
    if (thread) {
      this.typed(thread, input);
      removeFiller(input);
    } else if (!this.threads.has(id) && input.getText()) {
      this.threads.set(id, undefined);
      void vscode.commands.executeCommand("editor.action.submitComment");
    } else if (!this.threads.has(id) && !input.uri.path.includes(`${id}.md`)) {
      // It is for a new comment: the name of a reply's document has its thread's id too.
      const edit = new vscode.WorkspaceEdit();
      edit.insert(input.uri, new vscode.Position(0, 0), FILLER);
      void vscode.workspace.applyEdit(edit);
    }
  }
}

export function withoutFiller(text: string): string {
  return text.replace(FILLER, "");
}

/** VS Code refuses the edit if typing overtakes it, and that typing brings another try. */
function removeFiller(input: vscode.TextDocument): void {
  const at = input.getText().indexOf(FILLER);
  if (at < 0) return;
  const edit = new vscode.WorkspaceEdit();
  edit.delete(input.uri, new vscode.Range(input.positionAt(at), input.positionAt(at + 1)));
  void vscode.workspace.applyEdit(edit);
}

function threadId({ uri }: vscode.TextDocument): string | undefined {
  return uri.scheme === "comment" && uri.authority === "countersign" ? /"commentThreadId":"(.*?)"/.exec(uri.path)?.[1] : undefined;
}
