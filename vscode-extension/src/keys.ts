// API keys live in VS Code's secret storage, and reach the server only as its environment.

import * as vscode from "vscode";

const PROVIDERS = {
  Anthropic: "ANTHROPIC_API_KEY",
  OpenAI: "OPENAI_API_KEY",
  Gemini: "GEMINI_API_KEY",
  Ollama: "OLLAMA_API_KEY",
};

export async function storedKeys(secrets: vscode.SecretStorage): Promise<Record<string, string>> {
  const keys: Record<string, string> = {};
  for (const variable of Object.values(PROVIDERS)) {
    const key = await secrets.get(variable);
    if (key) keys[variable] = key;
  }
  return keys;
}

/** Asks for a key, of any provider or for one variable, and stores it. Returns whether anything changed. */
export async function askForKey(secrets: vscode.SecretStorage, only?: string): Promise<boolean> {
  const stored = await storedKeys(secrets);
  const items = Object.entries(PROVIDERS).map(([label, variable]) => {
    const description = stored[variable] ? "stored" : process.env[variable] ? `from ${variable}` : undefined;
    return { label, variable, description };
  });
  const provider = items.find(({ variable }) => variable === only) ?? (await vscode.window.showQuickPick(items, { title: "Set an API key" }));
  if (!provider) return false;
  const key = await vscode.window.showInputBox({
    title: `${provider.label} API key`,
    prompt: "Leave it empty to remove the stored key.",
    password: true,
    ignoreFocusOut: true,
  });
  if (key === undefined) return false;
  await (key.trim() ? secrets.store(provider.variable, key.trim()) : secrets.delete(provider.variable));
  return true;
}
