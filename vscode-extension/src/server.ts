import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import type { Call, Name, Result } from "./commands";
import { DOCUMENTS, setContext, settings } from "./editor";
import { storedKeys } from "./keys";
import { type Command, type ForwardedDiagnostics, type Notification, NOTIFICATIONS, PROTOCOL } from "./protocol";
import { explain, notice } from "./text";

interface Listener {
  notified(notification: Notification): void;
  /** The developer chose a code action. */
  chosen(command: Command): Promise<void>;
  stopped(): void;
  /** Whether the thing with this diagnostic code is drawn in a way that needs no squiggle. */
  isDrawn(code: unknown): boolean;
}

/** The `countersign lsp` process: finding it, starting it, and starting it again. */
export class Server {
  readonly log = vscode.window.createOutputChannel("Countersign", { log: true });
  /** Undefined while there is no server that works. Each start waits for the one before. */
  private client: Promise<Client | undefined> = Promise.resolve(undefined);
  private readonly started = new vscode.EventEmitter<void>();
  readonly onStart = this.started.event;
  private readonly squiggles = vscode.languages.createDiagnosticCollection("countersign");
  private readonly published = new Map<string, vscode.Diagnostic[]>();
  private crashes: number[] = [];

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly listener: Listener,
  ) {}

  async restart(): Promise<void> {
    this.client = this.stop()
      .then(() => this.start())
      .catch((error) => void this.fail(error));
    await this.client;
  }

  async stop(): Promise<void> {
    const client = await this.client;
    if (client?.isRunning()) await client.stop().catch((error) => this.log.warn(explain(error)));
    this.forget();
  }

  async execute<N extends Name>({ command, argument }: Call<N>): Promise<Result<N>> {
    const client = await this.client;
    if (!client) throw new Error("Countersign's server is not running\nhint: run “Countersign: Restart Server”");
    return client.sendRequest<Result<N>>(lsp.ExecuteCommandRequest.method, { command, arguments: [argument] });
  }

  async forward(diagnostics: ForwardedDiagnostics): Promise<void> {
    const client = await this.client;
    if (!client?.isRunning()) return;
    await client.sendNotification("countersign/diagnostics", diagnostics).catch((error) => this.log.warn(explain(error)));
  }

  /** Shows a file's diagnostics: new ones, or the latest again. */
  squiggle(uri: vscode.Uri, diagnostics = this.published.get(uri.toString()) ?? []): void {
    if (diagnostics.length) this.published.set(uri.toString(), diagnostics);
    else this.published.delete(uri.toString());
    this.squiggles.set(uri, diagnostics.filter(({ code }) => !this.listener.isDrawn(code)));
  }

  private async start(): Promise<Client> {
    const program = await this.findProgram();
    const env = { ...process.env, ...(await storedKeys(this.context.secrets)) };
    const client = new Client("countersign", "Countersign", { command: program, args: ["lsp"], options: { env } }, {
      documentSelector: DOCUMENTS,
      initializationOptions: { reloadsFiles: true, listsUnread: true },
      outputChannel: this.log,
      revealOutputChannelOn: lsp.RevealOutputChannelOn.Never,
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: lsp.ErrorAction.Continue, handled: true }),
        closed: () => {
          if (client.isRunning()) this.crashed();
          return { action: lsp.CloseAction.DoNotRestart, handled: true };
        },
      },
      middleware: {
        handleDiagnostics: (uri, diagnostics) => this.squiggle(uri, diagnostics),
        executeCommand: (command, [argument]: unknown[]) => this.listener.chosen({ command, argument } as Command),
      },
    });
    for (const method of NOTIFICATIONS) {
      client.onNotification(method, (params: unknown) => this.listener.notified({ method, params } as Notification));
    }
    // The library's own handler would let a message's text make links.
    client.onNotification(lsp.ShowMessageNotification.type, ({ type, message }) => {
      if (type === lsp.MessageType.Error) void vscode.window.showErrorMessage(explain(message));
      else if (type === lsp.MessageType.Warning) void vscode.window.showWarningMessage(explain(message));
      else void vscode.window.showInformationMessage(notice(message));
    });
    await client.start();

    const experimental = client.initializeResult?.capabilities.experimental as Experimental | undefined;
    const protocol = experimental?.countersign?.protocol ?? 0;
    if (protocol !== PROTOCOL) {
      await client.stop();
      const older = protocol < PROTOCOL ? "that program" : "the extension";
      throw new Error(`${program} speaks protocol ${protocol}, and this extension ${PROTOCOL}\nhint: update ${older}, or ${CHOOSE}`);
    }
    setContext("failed", false);
    this.started.fire();
    return client;
  }

  /** The setting, else the one inside the extension, else the one on PATH. */
  private async findProgram(): Promise<string> {
    const bundled = this.context.asAbsolutePath(path.join("bin", PROGRAM));
    const chosen = settings().get("path", "").trim().replace(/^~(?=[/\\])/, homedir());
    // A relative path would name a program in whatever repository is open.
    if (chosen && !path.isAbsolute(chosen)) throw new Error(`${chosen} is not an absolute path\nhint: ${CHOOSE}`);
    const program = chosen || (existsSync(bundled) ? bundled : onPath());
    const { stdout } = await promisify(execFile)(program, ["--version"], { timeout: 30_000 }).catch((error: Error) => {
      const cause = "code" in error && error.code === "ENOENT" ? "there is no such program" : error.message.trim();
      throw new Error(`cannot run ${program}: ${cause}\nhint: install Countersign, or ${CHOOSE}`);
    });
    if (!stdout.startsWith("countersign ")) throw new Error(`${program} is not Countersign\nhint: ${CHOOSE}`);

    // Agents and people in VS Code's terminals can then call it by name.
    const terminals = this.context.environmentVariableCollection;
    if (path.isAbsolute(program)) terminals.append("PATH", path.delimiter + path.dirname(program));
    return program;
  }

  private forget(): void {
    this.published.clear();
    this.squiggles.clear();
    this.listener.stopped();
  }

  private crashed(): void {
    this.crashes = [...this.crashes.filter((time) => time > Date.now() - 180_000), Date.now()];
    if (this.crashes.length < 5) return void setTimeout(() => void this.restart());
    this.client = Promise.resolve(undefined);
    this.forget();
    void this.fail(new Error("Countersign's server crashed 5 times in 3 minutes\nhint: see its log"));
  }

  private async fail(error: unknown): Promise<void> {
    setContext("failed", true);
    this.log.error(explain(error));
    const choice = await vscode.window.showErrorMessage(explain(error), "Open Setting", "Show Log", "Try Again");
    if (choice === "Open Setting") await vscode.commands.executeCommand("workbench.action.openSettings", "countersign.path");
    if (choice === "Show Log") this.log.show();
    if (choice === "Try Again") await this.restart();
  }
}

const PROGRAM = process.platform === "win32" ? "countersign.exe" : "countersign";
const CHOOSE = "set countersign.path to the countersign program";

interface Experimental {
  countersign?: { protocol?: number };
}

class Client extends lsp.LanguageClient {
  protected override fillInitializeParams(params: lsp.InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = { countersign: true };
  }

  /** To the log only: the library's notifications repeat ours, and make links of an error's text. */
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

/** Windows would look in the workspace before PATH, and so could start a repository's own program. */
function onPath(): string {
  if (process.platform !== "win32") return PROGRAM;
  const places = (process.env.PATH ?? "").split(path.delimiter).map((folder) => path.join(folder, PROGRAM));
  const found = places.find((place) => path.isAbsolute(place) && existsSync(place));
  if (!found) throw new Error(`cannot run ${PROGRAM}: there is no such program\nhint: install Countersign, or ${CHOOSE}`);
  return found;
}
