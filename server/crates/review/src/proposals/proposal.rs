//! What is kept of a proposal.

use std::path::PathBuf;

use countersign_text::visible::one_line;
use countersign_workspace::{Result, Workspace, count};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::edit::{FileEdit, Writer};
use crate::settings::ToolScope;
use crate::steps::{Step, StepId};
use crate::store::Store;
use crate::{ProposalId, RunId, record};

/// What a proposal is about never changes, so a decision on its id binds to its exact content.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proposal {
    pub id: ProposalId,
    pub run: RunId,
    pub step: Option<StepId>,
    pub workspace: Workspace,
    pub summary: String,
    /// Why this needs more care than most.
    pub caution: Option<String>,
    pub subject: Subject,
    /// One for each hunk of an edit, and one for anything else.
    pub verdicts: Vec<Verdict>,
    /// Notes, reasons and answers from the developer, and the causes of conflicts.
    pub remarks: Vec<Remark>,
    /// A process holds this proposal's lock while it waits, and its death withdraws the proposal.
    pub(crate) attended: bool,
    /// It changes a secret file, so its contents are erased once it is over.
    #[serde(default)]
    pub secret: bool,
}

record!(Proposal, ProposalId, "proposals", "proposal");

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Subject {
    Edit {
        files: Vec<FileEdit>,
        writer: Writer,
    },
    Command {
        command: String,
        sandboxed: bool,
    },
    Read {
        path: PathBuf,
    },
    Fetch {
        url: String,
    },
    Tool {
        name: String,
        arguments: serde_json::Value,
        scope: Option<ToolScope>,
    },
    /// `text` says what changes in a plan that is under way.
    Plan {
        steps: Vec<Step>,
        text: Option<String>,
    },
    /// The answer is the note of its approval.
    Question {
        question: String,
        choices: Vec<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Waiting,
    Approved,
    Denied,
    /// Approved, but the file had changed there, so nothing was applied.
    Conflict,
    /// The agent went away before a decision.
    Withdrawn,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remark {
    /// 1-based.
    pub hunks: Vec<usize>,
    pub verdict: Verdict,
    pub text: String,
}

impl Proposal {
    pub fn is_waiting(&self) -> bool {
        self.verdicts.contains(&Verdict::Waiting)
    }

    pub fn is_approved(&self) -> bool {
        self.verdicts.iter().all(|verdict| *verdict == Verdict::Approved)
    }

    /// Such as "approved", or "2 approved, 1 denied".
    pub fn tally(&self) -> String {
        tally(&self.verdicts)
    }

    /// Whether it was approved with nothing to add: no note, and no change by the developer.
    pub fn is_plainly_approved(&self) -> bool {
        self.is_approved()
            && self.remarks.is_empty()
            && self.files().iter().all(|file| file.amended.is_none())
    }

    pub fn writer(&self) -> Option<Writer> {
        let Subject::Edit { writer, .. } = self.subject else { return None };
        Some(writer)
    }

    /// For each hunk, whether it is in its file now.
    pub(crate) fn applied(&self) -> Vec<bool> {
        let is_ours = self.writer() == Some(Writer::Countersign);
        let applied = |verdict| is_ours && verdict == Verdict::Approved;
        self.verdicts.iter().copied().map(applied).collect()
    }

    pub fn files(&self) -> &[FileEdit] {
        match &self.subject {
            Subject::Edit { files, .. } => files,
            _ => &[],
        }
    }

    pub(crate) fn lend_contents(&self, store: &Store) -> Result<()> {
        let mut contents = self.files().iter().flat_map(FileEdit::contents);
        contents.try_for_each(|content| store.lend_secret(self.id, content))
    }

    /// Each file with the index in `verdicts` of each of its hunks.
    pub fn numbered_files(&self) -> impl Iterator<Item = (&FileEdit, std::ops::Range<usize>)> {
        self.files().iter().scan(0, |next, file| {
            let start = std::mem::replace(next, *next + file.changes.len());
            Some((file, start..*next))
        })
    }
}

impl Subject {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Edit { .. } => "edit",
            Self::Command { .. } => "command",
            Self::Read { .. } => "read",
            Self::Fetch { .. } => "fetch",
            Self::Tool { .. } => "tool",
            Self::Plan { .. } => "plan",
            Self::Question { .. } => "question",
        }
    }

    /// All that there is to see of anything but an edit, and the language to highlight it in.
    pub fn detail(&self) -> Option<(&'static str, String)> {
        let list = |items: &mut dyn Iterator<Item = &String>| {
            items.zip(1..).map(|(item, number)| format!("\n{number}. {item}")).collect::<String>()
        };
        Some(match self {
            Self::Edit { .. } => return None,
            Self::Command { command, .. } => ("sh", command.clone()),
            Self::Read { path } => ("text", path.display().to_string()),
            Self::Fetch { url } => ("text", url.clone()),
            Self::Tool { name, arguments, .. } => ("text", format!("{name} {arguments:#}")),
            Self::Plan { steps, text } => {
                let steps = list(&mut steps.iter().map(|step| &step.title));
                ("text", format!("{}{steps}", text.as_deref().unwrap_or("")).trim().to_owned())
            }
            Self::Question { question, choices } => {
                ("text", format!("{question}{}", list(&mut choices.iter())))
            }
        })
    }

    pub(crate) fn summary(&self, workspace: &Workspace) -> String {
        let summary = match self {
            Self::Edit { files, .. } => match &files[..] {
                [file] => file.title(workspace),
                _ => format!("edit {}", count(files.len(), "file")),
            },
            Self::Command { command, .. } => format!("run {command}"),
            Self::Read { path } => format!("read {}", workspace.name(path)),
            Self::Fetch { url } => format!("fetch {url}"),
            Self::Tool { name, .. } => format!("call {name}"),
            Self::Plan { text: None, steps } => {
                format!("start a plan of {}", count(steps.len(), "step"))
            }
            Self::Plan { .. } => "change the plan".to_owned(),
            Self::Question { question, .. } => format!("answer: {question}"),
        };
        one_line(&summary, 160)
    }
}

impl Verdict {
    pub fn word(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Approved => "approved",
            Self::Denied => "denied",
            Self::Conflict => "in conflict",
            Self::Withdrawn => "withdrawn",
        }
    }
}

/// Such as "approved", or "2 approved, 1 denied".
pub fn tally(verdicts: &[Verdict]) -> String {
    use Verdict::{Approved, Conflict, Denied, Waiting, Withdrawn};
    let counts = [Approved, Denied, Conflict, Withdrawn, Waiting]
        .map(|kind| (kind.word(), verdicts.iter().filter(|verdict| **verdict == kind).count()));
    let counts = counts.iter().filter(|(_, count)| *count > 0).map(|(word, count)| match *count {
        all if all == verdicts.len() => (*word).to_owned(),
        some => format!("{some} {word}"),
    });
    counts.collect::<Vec<_>>().join(", ")
}
