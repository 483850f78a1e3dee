//! Carries an edit over to a file that has changed since.

use countersign_text::merge::merge;
use countersign_workspace::files::File;

/// Makes in `onto` the edit that turned `from` into `to`. `None` if they overlap.
pub(crate) fn carry(
    from: &Option<File>,
    to: &Option<File>,
    onto: &Option<File>,
) -> Option<Option<File>> {
    match (from, to, onto) {
        _ if onto == from || onto == to => Some(to.clone()),
        (Some(from), Some(to), Some(onto)) if [from, to, onto].iter().all(|f| f.is_text()) => {
            let content = merge(&from.content, &to.content, &onto.content).ok()?;
            let mode = if from.mode == to.mode { onto.mode } else { to.mode };
            Some(Some(File { content, mode }))
        }
        _ => None,
    }
}
