// Repair: its command, and other tools' diagnostics, by which the server judges it.

import * as vscode from "vscode";
import { fromRange, here } from "./editor";
import type { ForwardedDiagnostics } from "./protocol";
import type { Session } from "./session";

export function registerRepair(session: Session): void {
  session.command("run.repair", () => session.act({ command: "countersign.repair", argument: { uri: here().uri } }));

  // Our own diagnostics fire the same event, and a set that is sent again would pass for a fresh one.
  const sent = new Map<string, string>();
  function forward(file: vscode.Uri): void {
    const [uri, diagnostics] = [file.toString(), ofOtherTools(file)];
    const text = JSON.stringify(diagnostics);
    if (file.scheme !== "file" || text === (sent.get(uri) ?? "[]")) return;
    sent.set(uri, text);
    void session.server.forward({ uri, diagnostics });
  }

  session.own(
    vscode.languages.onDidChangeDiagnostics(({ uris }) => uris.forEach(forward)),
    session.server.onStart(() => {
      sent.clear();
      for (const [file] of vscode.languages.getDiagnostics()) forward(file);
    }),
  );
}

function ofOtherTools(file: vscode.Uri): ForwardedDiagnostics["diagnostics"] {
  const others = vscode.languages.getDiagnostics(file).filter(({ source }) => source !== "countersign");
  // VS Code counts severities from 0, and LSP from 1.
  return others.map(({ range, message, severity }) => ({ range: fromRange(range), message, severity: severity + 1 }));
}
