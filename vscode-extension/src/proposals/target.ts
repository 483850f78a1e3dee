import type { HunkView, Location, ProposalView } from "../protocol";
import { size } from "../text";

/** What a decision is about: a proposal, one of its files, or one of its hunks. */
export interface Target {
  proposal: ProposalView;
  uri?: string;
  hunk?: HunkView;
}

/** Each hunk, and each proposal that has none, with where it stands. */
export function stops(proposals: ProposalView[]): (Target & { location: Location })[] {
  return proposals.flatMap((proposal) => {
    if (proposal.hunks.length === 0) return [{ proposal, location: proposal.location }];
    return proposal.hunks.map((hunk) => ({ proposal, hunk, location: hunk.location }));
  });
}

/** Whether the text at its place shows it. A plan with unsaved typing falls behind its run. */
export function isShown({ proposal, hunk }: Target): boolean {
  return proposal.shown || (hunk !== undefined && hunk.location.uri === hunk.uri);
}

export function sizeOf(hunks: HunkView[]): string {
  const sum = (side: "added" | "removed") => hunks.reduce((total, hunk) => total + hunk[side].length, 0);
  return size(sum("added"), sum("removed"));
}
