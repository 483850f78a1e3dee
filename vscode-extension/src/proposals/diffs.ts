// The diffs of proposals, whose proposed side can be edited.

import * as vscode from "vscode";
import { Documents } from "../documents";
import { fileName, openDocument } from "../editor";
import type { Preview, ProposalView } from "../protocol";
import type { Session } from "../session";
import { line } from "../text";
import type { Target } from "./target";
import { type Version, Versions } from "./versions";

const SCHEME = "countersign";
/** Stands in for a file while a multi-file diff stays open for the others. */
const DECIDED = "Nothing in this file waits any more.";

/** One side of one file of a proposal. It is the query of that side's URI. */
interface Side {
  proposal: string;
  uri: string;
  side: "before" | "after";
}

/**
 * The two sides of the native diff, as a file system. Saving the proposed side only keeps the
 * developer's version for later: it reaches their file through an approval and no other way.
 */
export class Diffs extends Documents {
  private readonly versions: Versions;

  constructor(private readonly session: Session) {
    super();
    this.versions = new Versions(session.context);
    const read = (document: vscode.TextDocument) => document.uri.scheme === SCHEME && this.versions.read(document.uri.toString(), document.getText());
    session.own(
      vscode.workspace.registerFileSystemProvider(SCHEME, this, { isCaseSensitive: true }),
      session.proposals.onChange(() => void this.refresh()),
      vscode.workspace.onDidOpenTextDocument(read),
      vscode.workspace.onDidChangeTextDocument(({ document }) => read(document)),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => uri.scheme === SCHEME && this.versions.close(uri.toString())),
    );
  }

  /** Shows one file's diff, or all of the proposal's in one editor. */
  async open({ proposal, uri, hunk }: Target): Promise<void> {
    const one = hunk?.uri ?? uri;
    const files = one ? [one] : proposal.files.map((file) => file.uri);
    const sides = (file: string) => [sideUri(proposal.id, file, "before"), sideUri(proposal.id, file, "after")] as const;
    if (files.length > 1) {
      const changes = files.map((file) => [vscode.Uri.parse(file), ...sides(file)]);
      await vscode.commands.executeCommand("vscode.changes", `Proposal ${proposal.id}`, changes);
    } else if (files[0]) {
      // A file that cannot be shown is then refused in the server's words.
      await this.refresh();
      const { conflict } = await this.load(sides(files[0])[1]);
      // A rename or a new mode does not show in the text, but is decided with it.
      const others = proposal.hunks.filter(({ uri, kind }) => uri === files[0] && kind !== "change").map(({ title }) => title);
      const title = line(`${fileName(files[0])} (${[conflict ? "conflict: yours ↔ proposed" : "proposed", ...others].join(": ")})`);
      await vscode.commands.executeCommand("vscode.diff", ...sides(files[0]), title);
    }
  }

  /** What the active tab shows, if it is one of these diffs and still waits. */
  active(): Target | undefined {
    return this.inTab(vscode.window.tabGroups.activeTabGroup.activeTab);
  }

  /** What a button in a diff's title is about. VS Code names the diff only if it is of one file. */
  titled(source: vscode.Uri): Target | undefined {
    const { all, activeTabGroup } = vscode.window.tabGroups;
    const withButtons = vscode.workspace.getConfiguration("workbench.editor").get("alwaysShowEditorActions") ? all : [activeTabGroup];
    const side = source.scheme === SCHEME ? sideOf(source) : undefined;
    const shown = withButtons.flatMap(({ activeTab }) => this.inTab(activeTab) ?? []);
    const meant = shown.filter(({ proposal, uri }) => uri === side?.uri && proposal.id === (side?.proposal ?? proposal.id));
    if (meant.some(({ proposal }) => proposal !== meant[0]?.proposal)) throw new Error("several proposals are in view\nhint: use the key, or a row of Waiting");
    return meant[0];
  }

  private inTab(tab: vscode.Tab | undefined): Target | undefined {
    const [first] = sidesIn(tab);
    const proposal = this.session.proposals.value.find(({ id }) => id === first?.proposal);
    const isOneFile = tab?.input instanceof vscode.TabInputTextDiff || tab?.input instanceof vscode.TabInputText;
    return proposal && { proposal, uri: isOneFile ? first?.uri : undefined };
  }

  /** The developer's version of a proposed file, if it differs. */
  edited(proposal: string, file: string): Version | undefined {
    return this.versions.own(sideUri(proposal, file, "after").toString());
  }

  /** What the proposed side of a file shows, edited or not. */
  shown(proposal: string, file: string): Version | undefined {
    return this.versions.shown(sideUri(proposal, file, "after").toString());
  }

  /** Drops the developer's version, once they have decided with it or against it. */
  async forget(proposal: string, file: string): Promise<void> {
    const key = sideUri(proposal, file, "after").toString();
    await openDocument(key)?.save();
    this.versions.forget(key);
    this.touch(vscode.Uri.parse(key));
    await this.refresh();
  }

  protected isFixed(uri: vscode.Uri): boolean {
    return sideOf(uri).side === "before" || this.versions.offered.get(uri.toString())?.after === DECIDED;
  }

  protected async text(uri: vscode.Uri): Promise<string> {
    const { proposal, uri: file, side } = sideOf(uri);
    const after = sideUri(proposal, file, "after");
    const preview = await this.load(after);
    return side === "before" ? preview.before : (this.versions.savedText(after.toString()) ?? preview.after);
  }

  writeFile(uri: vscode.Uri, content: Uint8Array): void {
    this.versions.save(uri.toString(), Buffer.from(content).toString());
    this.stamp(uri);
  }

  private async load(after: vscode.Uri): Promise<Preview> {
    const key = after.toString();
    const preview = this.versions.own(key)?.preview ?? this.versions.offered.get(key) ?? (await this.fetch(sideOf(after)));
    this.versions.offered.set(key, preview);
    return preview;
  }

  private async fetch({ proposal, uri }: Side): Promise<Preview> {
    const { preview } = await this.session.server.execute({ command: "countersign.preview", argument: { proposal, uri } });
    return preview;
  }

  /** Closes the diffs that are decided and renews the others, but leaves alone any that was edited. */
  private async refresh(): Promise<void> {
    const waiting = (side: Side) => waits(this.session.proposals.value, side);
    const isEdited = ({ proposal, uri }: Side) => this.edited(proposal, uri) !== undefined;
    const decided = vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs).filter((tab) => {
      const sides = sidesIn(tab);
      return sides.length > 0 && !tab.isDirty && !sides.some((side) => waiting(side) || isEdited(side));
    });
    if (decided.length) await vscode.window.tabGroups.close(decided, true);

    for (const [key, old] of [...this.versions.offered]) {
      const side = sideOf(vscode.Uri.parse(key));
      if (isEdited(side)) continue;
      const fresh = waiting(side) ? await this.fetch(side).catch(() => old) : { ...old, before: DECIDED, after: DECIDED };
      if (isEdited(side) || (fresh.before === old.before && fresh.after === old.after)) continue;
      this.versions.offered.set(key, fresh);
      this.versions.forget(key);
      // If only the other side has changed, this one has nothing to load.
      if (fresh.after === old.after) this.versions.read(key, fresh.after);
      for (const which of ["before", "after"] as const) this.touch(sideUri(side.proposal, side.uri, which));
    }
  }
}

function waits(proposals: ProposalView[], { proposal, uri }: Side): boolean {
  return proposals.some(({ id, hunks }) => id === proposal && hunks.some((hunk) => hunk.uri === uri));
}

/** It keeps the file's path, from which VS Code knows the language. */
function sideUri(proposal: string, uri: string, side: Side["side"]): vscode.Uri {
  const path = vscode.Uri.parse(uri).path.replace(/^\/?/, "/");
  return vscode.Uri.from({ scheme: SCHEME, path, query: JSON.stringify({ proposal, uri, side }) });
}

function sideOf(uri: vscode.Uri): Side {
  return JSON.parse(uri.query) as Side;
}

function sidesIn(tab: vscode.Tab | undefined): Side[] {
  // The API's types have no name yet for the input of a multi-file diff.
  const input = tab?.input as { uri?: vscode.Uri; modified?: vscode.Uri; textDiffs?: vscode.TabInputTextDiff[] } | undefined;
  // After a reload, VS Code also gives unsaved text a tab of its own.
  const uris = input?.textDiffs?.map(({ modified }) => modified) ?? [input?.modified ?? input?.uri];
  return uris.flatMap((uri) => (uri?.scheme === SCHEME ? [sideOf(uri)] : []));
}
