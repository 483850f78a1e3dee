//! Tells a small model where its work stands. Left alone, it does not notice that it is done.

use countersign_workspace::Result;

use super::state::BuildTask;
use crate::build::goal;

/// What has been changed, what may be left, and the call that comes next. There is nothing to
/// say before the first change.
pub(super) fn guidance(build: &BuildTask<'_, '_>) -> Result<Option<String>> {
    let (peer, workspace, has) = (&build.driver.peer, &build.driver.workspace, build.driver.has());
    let entries = peer.journal().of_run(build.driver.id)?;
    let mut changed = Vec::from_iter(
        entries.iter().flat_map(|entry| &entry.writes).map(|write| workspace.name(&write.path)),
    );
    changed.sort();
    changed.dedup();
    if changed.is_empty() {
        return Ok(None);
    }
    let named = goal::files(&build.driver.goal).into_iter();
    let unchanged = named.map(|path| path.to_string_lossy().into_owned()).find(|name| {
        has(name)
            && !changed.contains(name)
            && !build.checks.iter().any(|check| check.contains(name))
    });
    let open = peer.comments().sent(workspace)?.comments;
    let next = match (open.first().filter(|_| build.has_comments), unchanged) {
        (Some(placed), _) => {
            format!("If that carries out {}, call resolve_comment.", placed.comment.id)
        }
        (None, Some(name)) => format!(
            "You have not changed {name} yet. Read the goal again, and do what it asks in {name}:\n{}",
            build.driver.goal
        ),
        (None, None) => "If that was all, call finish now.".to_owned(),
    };
    Ok(Some(format!("Your changes to {} are made. {next}", changed.join(", "))))
}
