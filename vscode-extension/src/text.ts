// Agents, files and the server's errors supply most of what is drawn. Each of VS Code's surfaces
// acts on some syntax, so all such text passes through one of these.

import * as vscode from "vscode";

/** Emoji and joined scripts (the first two choices) keep the invisible characters that shape them. */
const HIDDEN = /(\p{RGI_Emoji}|[\u0600-\u109F][\u200C\u200D]|\r?\n|\t)|[\p{Cc}\p{DI}\p{Zl}\p{Zp}\uFFF9-\uFFFB]/gv;

/** `text` with its controls and invisible characters written as `<U+202E>`. */
export function visible(text: string): string {
  const code = (found: string) => found.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  return text.replace(HIDDEN, (found, kept?: string) => kept ?? `<U+${code(found)}>`);
}

/** For a tree's row. A line break shows, so that two commands never read as one. */
export function line(text: string, limit = 200): string {
  const all = visible(text.trim().slice(0, limit + 1)).replace(/\s*\n\s*/g, " ↵ ");
  return all.length > limit ? `${all.slice(0, limit - 1).toWellFormed()}…` : all;
}

/** For lenses, quick picks and the status bar, where `$(name)` is an icon. */
export function label(text: string, limit?: number): string {
  return line(text, limit).replaceAll("$(", "\\$(");
}

/** For notifications and input boxes, where `[text](target)` is a link, even to a command. */
export function notice(text: string): string {
  return visible(text).replaceAll("](", "] (");
}

/** Markdown that shows `text` as it is, and then `code` in a block that it cannot close. */
export function markdown(text: string, code?: string, language = ""): vscode.MarkdownString {
  return new vscode.MarkdownString(escaped(text) + (code ? fenced(code, language) : ""));
}

/** A block between fences, which may be left open, or a span between single backticks. */
const CODE = /^ *(?<fence>`{3,})(?<language>[^`\n]*)\n(?<block>[^]*?)(?:\n *\k<fence> *$|(?![^]))|(?<!`)`(?<span>[^`\n]+)`(?!`)/gm;

/** Like `markdown`, for a writer's words: their code is drawn as code, and nothing else acts. */
export function prose(text: string, code?: string, language = ""): vscode.MarkdownString {
  const words = text.replaceAll("\r\n", "\n");
  let [drawn, done] = ["", 0];
  for (const { 0: whole, index, groups = {} } of words.matchAll(CODE)) {
    drawn += escaped(words.slice(done, index));
    drawn += groups.span ? `\`${visible(groups.span)}\`` : fenced(groups.block ?? "", groups.language?.trim() ?? "");
    done = index + whole.length;
  }
  return new vscode.MarkdownString(drawn + markdown(words.slice(done), code, language).value);
}

function escaped(text: string): string {
  const inert = visible(text).replace(/[!-/:-@[-`{-~]/g, "\\$&");
  return inert.replace(/^[ \t]+/gm, (indent) => "\u00A0".repeat(indent.length)).replace(/\r?\n/g, "  \n");
}

function fenced(code: string, language: string): string {
  const longest = (code.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `\n\n${fence}${/^[\w+#-]*/.exec(language)?.[0]}\n${visible(code)}\n${fence}\n\n`;
}

export function diff(removed: string[], added: string[]): string {
  return [...removed.map((text) => `- ${text}`), ...added.map((text) => `+ ${text}`)].join("\n");
}

/** An error's cause and hint, as sentences. */
export function explain(error: unknown): string {
  const parts = (error instanceof Error ? error.message : String(error)).split("\nhint: ");
  const sentences = parts.map((part) => part.replace(/^[a-z]+ /, capital).replace(/(?<![.?!])$/, "."));
  return notice(sentences.join(" "));
}

export function capital(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

/** Such as `+3 −1`. */
export function size(added: number, removed: number): string {
  return [added && `+${added}`, removed && `−${removed}`].filter(Boolean).join(" ");
}
