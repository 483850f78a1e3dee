// What the proposed side of each diff shows, and the developer's own versions of it.

import type * as vscode from "vscode";
import { isSameText } from "../editor";
import { Kept } from "../kept";
import type { Preview } from "../protocol";

/** A text of a proposed file, and the preview that it started from. */
export interface Version {
  preview: Preview;
  text: string;
}

/** All by the URI of the proposed side. */
export class Versions {
  /** The newest that the server gave. An editor takes a moment to load it, and does not once it is typed in. */
  readonly offered = new Map<string, Preview>();
  /** The ones that the editors have loaded. */
  private readonly loaded = new Map<string, Preview>();
  private readonly saved = new Map<string, string>();
  /** Saved or not. VS Code brings unsaved text back after a reload, but not what it started from. */
  private readonly edited: Kept<Version>;

  constructor(context: vscode.ExtensionContext) {
    this.edited = new Kept(context, "versions");
    for (const [key, { preview, text }] of this.edited.entries) {
      this.offered.set(key, preview);
      this.loaded.set(key, preview);
      this.saved.set(key, text);
    }
  }

  /** The developer's version, if they have one. */
  own(key: string): Version | undefined {
    return this.edited.get(key);
  }

  /** What the editor shows, edited or not. */
  shown(key: string): Version | undefined {
    const preview = this.loaded.get(key);
    return this.own(key) ?? (preview && { preview, text: preview.after });
  }

  savedText(key: string): string | undefined {
    return this.saved.get(key);
  }

  /** Takes note of the text that an editor now has. */
  read(key: string, text: string): void {
    const offered = this.offered.get(key);
    if (offered && (isSameText(text, offered.after) || !this.loaded.has(key))) this.loaded.set(key, offered);
    const preview = this.loaded.get(key);
    this.edited.set(key, preview && !isSameText(text, preview.after) ? { preview, text } : undefined);
  }

  save(key: string, text: string): void {
    this.read(key, text);
    if (this.own(key)) this.saved.set(key, text);
    else this.saved.delete(key);
  }

  /** Only what was saved outlives its editor. */
  close(key: string): void {
    const saved = this.saved.get(key);
    if (saved !== undefined) return this.read(key, saved);
    this.forget(key);
    this.offered.delete(key);
    this.loaded.delete(key);
  }

  forget(key: string): void {
    this.edited.set(key);
    this.saved.delete(key);
  }
}
