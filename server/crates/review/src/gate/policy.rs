//! What may happen without asking. It reads no file and no record.

use std::path::Path;

use bstr::ByteSlice;
use countersign_workspace::{Home, Workspace, is_run_unasked};

use crate::proposals::{FileChange, Subject};
use crate::runs::Run;
use crate::settings::{Allowed, Mode, ToolScope};
use crate::weakening::weakening;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ruling {
    Allow,
    /// With the reason, where it is more than that the developer wants to be asked.
    Ask(Option<String>),
}

/// `secret` is a secret file that the subject reads or changes. `standing` is what the settings
/// allow for good.
pub fn judge(
    home: &Home,
    subject: &Subject,
    secret: Option<&Path>,
    run: &Run,
    standing: &Allowed,
) -> Ruling {
    let autopilot = run.mode == Mode::Autopilot;
    let allowances = [&run.allowed, standing];
    let care = |path: &Path, reason: &str| {
        Ruling::Ask(Some(format!("{} {reason}", run.workspace.name(path))))
    };
    let allow = match subject {
        Subject::Edit { files, .. } => {
            let paths = || files.iter().flat_map(|file| file.paths());
            let paths = || paths().map(|path| run.workspace.relative(path));
            if let Some(path) = paths().find(|path| is_run_unasked(home, path)) {
                return care(path, "is run by other tools without asking");
            }
            if let Some(path) = secret {
                return care(path, "usually holds secrets");
            }
            autopilot || paths().all(|path| allowances.iter().any(|allowed| allowed.has_path(path)))
        }
        // Only the very same text: anything added to a command can change what it does.
        Subject::Command { command, sandboxed } => {
            (autopilot && *sandboxed)
                || allowances.iter().any(|allowed| allowed.has_command(command))
        }
        Subject::Read { .. } => match secret {
            Some(path) => {
                return care(path, "usually holds secrets, and would be sent to the model");
            }
            None => true,
        },
        Subject::Tool { scope: None, name, .. } => {
            return Ruling::Ask(Some(format!("the settings declare no scope for {name}")));
        }
        // Undo cannot see what another program's tool writes, so only reads go unasked.
        Subject::Tool { scope, .. } => *scope == Some(ToolScope::Read),
        Subject::Plan { text: Some(_), .. } => autopilot,
        Subject::Plan { .. } | Subject::Fetch { .. } | Subject::Question { .. } => false,
    };
    if allow { Ruling::Allow } else { Ruling::Ask(None) }
}

/// Why an edit looks like a model's slip, or its way round a check, if it does.
pub(super) fn caution(workspace: &Workspace, changes: &[FileChange]) -> Option<String> {
    let weakens = |change: &FileChange| {
        let (how, name) = (weakening(&workspace.root, change)?, workspace.name(&change.path));
        Some(format!("the edit of {name} may weaken a test or a check: it {how}"))
    };
    gutting(workspace, changes).or_else(|| changes.iter().find_map(weakens))
}

fn gutting(workspace: &Workspace, changes: &[FileChange]) -> Option<String> {
    const STAND_INS: &[&str] = &[
        "rest of the code",
        "rest of the file",
        "rest of code",
        "existing code",
        "code unchanged",
    ];
    changes.iter().find_map(|change| {
        let (old, new) = (&change.before.as_ref()?.content, &change.after.as_ref()?.content);
        let (had, has) = (old.lines().count(), new.lines().count());
        let stands_in = || {
            let (old, new) = (old.to_ascii_lowercase(), new.to_ascii_lowercase());
            STAND_INS.iter().any(|words| new.contains_str(words) && !old.contains_str(words))
        };
        let guts = (had >= 50 && has * 4 < had) || (has < had && stands_in());
        guts.then(|| {
            format!("{} would shrink from {had} lines to {has}", workspace.name(&change.path))
        })
    })
}
