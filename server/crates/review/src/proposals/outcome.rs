//! What the agent is told about a decided proposal.

use std::fmt::Write;

use countersign_text::hunk;
use countersign_workspace::Result;

use super::proposal::{Proposal, Subject, Verdict};
use super::waiting::Proposals;

impl Proposals<'_> {
    /// Every verdict, reason, note and change of the developer's, in words for a model.
    pub fn outcome(&self, proposal: &Proposal) -> Result<String> {
        let mut out =
            format!("Proposal {} ({}): {}.\n", proposal.id, proposal.summary, proposal.tally());
        let mixed = proposal.verdicts.iter().any(|verdict| *verdict != proposal.verdicts[0]);
        for hunk in if mixed { self.hunks(proposal)? } else { Vec::new() } {
            let _ =
                writeln!(out, "Hunk {} ({}): {}.", hunk.number, hunk.title, hunk.verdict.word());
            if hunk.verdict != Verdict::Approved {
                out.extend(hunk.diff.split_inclusive('\n').take(40));
            }
        }
        for remark in &proposal.remarks {
            let label = match (remark.verdict, &proposal.subject) {
                (Verdict::Conflict, _) => "Nothing was applied, because of a conflict",
                (Verdict::Denied, _) => "The developer's reason",
                (_, Subject::Question { .. }) => "The developer's answer",
                _ => "The developer's note",
            };
            let hunks: Vec<_> = remark.hunks.iter().map(usize::to_string).collect();
            let on = match hunks.len() == proposal.verdicts.len() {
                true => String::new(),
                false => format!(" (hunk {})", hunks.join(", ")),
            };
            let _ = writeln!(out, "{label}{on}: {}", remark.text.trim_end());
        }
        for file in proposal.files() {
            let Some(amended) = &file.amended else { continue };
            let load =
                || Ok((self.store.content(&amended.shown)?, self.store.content(&amended.typed)?));
            let Some((shown, typed)) = file.unless_erased(self.store, load())? else { continue };
            if shown != typed {
                let name = proposal.workspace.name(&file.path);
                let _ =
                    writeln!(out, "The developer changed your edit of {name} before approving it:");
                out.push_str(&hunk::diff(&shown, &typed));
            }
        }
        Ok(out)
    }
}
