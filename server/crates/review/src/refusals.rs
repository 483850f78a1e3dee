//! The hunks that the developer has denied or reverted, so that one which comes again can say so.

use std::path::{Path, PathBuf};

use countersign_text::visible::one_line;
use countersign_workspace::{Hash, Result};
use serde::{Deserialize, Serialize};

use crate::edits::AgentEdit;
use crate::store::Store;
use crate::{DecisionId, EditId, ProposalId, RefusalId, record};

/// Lines with fewer letters and digits than this, such as a brace, are not known by themselves.
const TELLING: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refusal {
    id: RefusalId,
    path: PathBuf,
    lines: Lines,
    reason: Option<String>,
    by: Refuser,
    /// The edits before this one were made before the refusal, and so do not repeat it.
    first_edit: EditId,
    /// Milliseconds since 1970.
    time: u64,
}

record!(Refusal, RefusalId, "refusals", "refusal");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refuser {
    Denial(ProposalId),
    Revert(DecisionId),
}

/// A hunk's lines, each as a hash of its text without white space.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Lines {
    added: Vec<String>,
    removed: Vec<String>,
    is_telling: bool,
}

#[derive(Clone, Copy)]
pub struct Refusals<'a> {
    pub store: &'a Store,
}

impl Refusals<'_> {
    /// `diff` is the hunk in unified form.
    pub fn add(&self, path: &Path, diff: &str, by: Refuser, reason: Option<&str>) -> Result<()> {
        let (path, lines, time) = (path.to_owned(), Lines::of(diff), self.store.home.now());
        if lines.added.is_empty() && lines.removed.is_empty() {
            return Ok(());
        }
        let reason = reason.map(|reason| one_line(reason, 500));
        let first_edit = self.store.next_id::<AgentEdit>()?;
        self.store
            .insert(|id| Ok(Refusal { id, path, lines, reason, by, first_edit, time }))
            .map(drop)
    }

    pub fn take_back(&self, revert: DecisionId) -> Result<()> {
        let sql = "DELETE FROM refusals WHERE record ->> '$.by.revert' = ?";
        self.store.execute(sql, [revert.to_string()])
    }

    /// Those of a file, oldest first.
    pub fn at(&self, path: &Path) -> Result<Vec<Refusal>> {
        self.store.select("path = ? ORDER BY id", [path.to_string_lossy()])
    }
}

/// What a hunk says if it makes one of these changes again. An earlier reason still holds when the
/// developer has not troubled to repeat it.
pub fn repeated<'a>(refusals: impl Iterator<Item = &'a Refusal>, diff: &str) -> Option<String> {
    let lines = std::cell::LazyCell::new(|| Lines::of(diff));
    let same = refusals.filter(|refusal| lines.repeat(&refusal.lines));
    let Refusal { by, reason, .. } = same.max_by_key(|it| (it.reason.is_some(), it.id))?;
    let verb = if matches!(by, Refuser::Denial(_)) { "denied" } else { "reverted" };
    let reason = reason.as_ref().map(|reason| format!(": \"{reason}\"")).unwrap_or_default();
    Some(format!("You {verb} this before{reason}"))
}

impl Refusal {
    pub fn came_before(&self, edit: EditId) -> bool {
        self.first_edit <= edit
    }

    pub fn is_of(&self, proposal: ProposalId) -> bool {
        self.by == Refuser::Denial(proposal)
    }
}

impl Lines {
    fn of(diff: &str) -> Self {
        let texts = |sign: char| {
            let own = diff.lines().filter_map(move |line| line.strip_prefix(sign));
            own.map(|line| line.split_whitespace().collect::<String>()).filter(|it| !it.is_empty())
        };
        let [added, removed] = ['+', '-'].map(|sign| {
            Vec::from_iter(texts(sign).map(|text| format!("{:.12}", Hash::of(text.as_bytes()))))
        });
        let known_by = String::from_iter(texts(if added.is_empty() { '-' } else { '+' }));
        let is_telling = known_by.chars().filter(|it| it.is_alphanumeric()).count() >= TELLING;
        Self { added, removed, is_telling }
    }

    /// Whether they put in all that the `earlier` ones did or, if those only took out, take that out.
    fn repeat(&self, earlier: &Self) -> bool {
        let holds = |all: &[String], part: &[String]| all.windows(part.len()).any(|it| it == part);
        match (earlier.is_telling, &earlier.added[..]) {
            _ if (&self.added, &self.removed) == (&earlier.added, &earlier.removed) => true,
            (false, _) => false,
            (true, []) => holds(&self.removed, &earlier.removed) && self.added.is_empty(),
            (true, added) => holds(&self.added, added) && !holds(&self.removed, added),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_known_again_by_its_lines_and_not_by_a_brace() {
        let repeats = |earlier: &str, now: &str| {
            let [earlier, now] = [earlier, now].map(|diff| Lines::of(&diff.replace('/', "\n")));
            now.repeat(&earlier)
        };
        assert!(repeats(" a/+debug = true", " b/+x/+  debug=true/+/+y"));
        assert!(repeats("-a/+b", "-a/+b"));
        assert!(repeats("-check(input)", "-other/-check(input)"));
        assert!(!repeats("+debug = true", "+debug = false"));
        assert!(!repeats("+first line/+second line", "+first line"));
        assert!(!repeats("+}", "+if a {/+}"));
        assert!(!repeats("-a/+b", "-c/+b"));
        assert!(!repeats("-check(input)", "-check(input)/+check(input, strict)"));
    }
}
