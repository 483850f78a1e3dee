//! Describes the MCP server's tools, and carries out a call of one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use countersign_builder::models::Tool;
use countersign_builder::search::{Query, Search};
use countersign_builder::tools::{ArgType, Arguments, comments, search, tool};
use countersign_review::comments::{Feedback, LIMIT};
use countersign_review::editors::{BufferAction, BufferReply};
use countersign_review::gate::NewProposal;
use countersign_review::proposals::Writer;
use countersign_review::reviews::ReviewSubject;
use countersign_review::steps::StepState;
use countersign_review::{Peer, ReviewId};
use countersign_text::lines::Lines;
use countersign_text::patch;
use countersign_workspace::files::{self, INPUT_LIMIT};
use countersign_workspace::{Error, Result, count, fail};

use super::work::AgentWork;
use countersign_review::AgentId;
use countersign_review::runs::{Run, RunKind};
use countersign_workspace::process::Process;

pub fn all() -> Vec<Tool> {
    const STEP: &[(&str, ArgType, &str)] = &[
        ("title", ArgType::Text, ""),
        ("status?", ArgType::Text, "pending, in_progress or completed"),
    ];
    let seconds = ("seconds?", ArgType::Number, "How long to wait: 25 by default, and at most 50");
    let mut tools = vec![tool(
        "list_comments",
        "Read the open review comments that the developer has sent, with their threads.",
        &[],
    )];
    tools.extend(comments::tools());
    tools.extend([
        tool(
            "request_review",
            "Ask the developer to review files, changes or a document, for one decision.",
            &[
                ("paths?", ArgType::Texts, "Files and folders, from the workspace's root"),
                (
                    "since?",
                    ArgType::Text,
                    "Only what changed since this git revision, such as HEAD",
                ),
                ("document?", ArgType::Text, "In place of files: Markdown, such as a plan"),
                seconds,
            ],
        ),
        tool(
            "propose_patch",
            "Propose an edit. Each hunk is applied when the developer approves it, so do not \
            apply it yourself.",
            &[
                ("patch", ArgType::Text, "A unified diff, with paths from the workspace's root"),
                seconds,
            ],
        ),
        tool(
            "wait",
            "Wait a while for the decision on your review or patch, or else for new comments.",
            &[("id?", ArgType::Text, "Such as p7 or v3"), seconds],
        ),
        tool(
            "report_plan",
            "Show your whole plan in the developer's editor. Call it again as steps begin and \
            end. They can undo all the patches of one plan together.",
            &[
                ("goal?", ArgType::Text, "Needed for a new plan"),
                ("steps", ArgType::Objects(STEP), ""),
            ],
        ),
        tool(
            "raise_requirement",
            "Say that a part of your task cannot be done from what there is, in place of inventing \
            data, results or sources. The developer sees it as a gap.",
            &[
                ("unmet", ArgType::Text, "What cannot be done"),
                ("missing", ArgType::Text, "The input that it would take: a path, if it is a file"),
            ],
        ),
        tool(
            "show",
            "Show a place in the developer's editor, without taking the focus.",
            &[
                ("path", ArgType::Text, "From the workspace's root"),
                ("line?", ArgType::Number, "1-based"),
                ("last_line?", ArgType::Number, ""),
            ],
        ),
        search::tool(),
    ]);
    tools
}

/// The tools that leave nothing behind for the developer.
pub const READ_ONLY: &[&str] = &["list_comments", "wait", "show", "search"];

/// Agents give up on a call after a minute.
const USUAL_WAIT: usize = 25;
const LONGEST_WAIT: usize = 50;
const MOST_STEPS: usize = 200;

pub struct Call<'a> {
    pub peer: &'a Peer,
    pub work: &'a AgentWork,
    /// What the client calls itself.
    pub agent: &'a str,
    pub given: Arguments<'a>,
    pub is_cancelled: &'a dyn Fn() -> bool,
}

impl Call<'_> {
    /// The tool's result, and after it what the developer has reverted or undone since the last one.
    pub fn answer(&self, tool: &str) -> Result<String> {
        let mut texts = vec![self.result(tool)?];
        if !(self.is_cancelled)() {
            texts.extend(self.work.take_notices(self.peer)?);
        }
        Ok(texts.join("\n\n"))
    }

    fn result(&self, tool: &str) -> Result<String> {
        let workspace = &self.work.workspace;
        match (tool, self.given.optional("id")) {
            ("list_comments", _) => match self.peer.comments().sent(workspace)? {
                none if none.is_empty() => Ok("There are no open comments.".to_owned()),
                sent => self.deliver(&sent),
            },
            ("request_review", _) => self.request_review(),
            ("propose_patch", _) => self.propose_patch(),
            ("wait", Some(id)) => self.decision(id.trim()),
            ("wait", None) => {
                let due = || {
                    Ok(Some(self.peer.comments().due(workspace, self.agent_id()?)?)
                        .filter(|it| !it.is_empty()))
                };
                let nothing = Ok("No new comment was sent yet.".to_owned());
                self.wait(due)?.map_or(nothing, |sent| self.deliver(&sent))
            }
            ("report_plan", _) => self.report_plan(),
            ("raise_requirement", _) => self.raise_requirement(),
            ("show", _) => self.show(),
            ("search", _) => {
                let search = Search::new(self.peer, workspace)?;
                let query = Query::new(self.given.text("query")?);
                Ok(tokio::runtime::Handle::current().block_on(search.find(&query))?.for_model())
            }
            _ => Ok(format!("You {}.", comments::call(self.peer, workspace, tool, self.given)?)),
        }
    }

    fn deliver(&self, comments: &Feedback) -> Result<String> {
        self.peer.deliveries().mark_arrived(comments, self.agent_id()?)?;
        Ok(comments.markdown())
    }

    /// An agent that has hooks too is known by its conversation, and any other by its run.
    fn agent_id(&self) -> Result<Option<AgentId>> {
        let is_ours = |run: &Run| run.kind == RunKind::Turn { process: Process::this() };
        let run =
            self.peer.runs().live()?.into_iter().find(is_ours).map(|run| AgentId::Run(run.id));
        Ok(self.peer.agents().above_this_process()?.or(run))
    }

    fn request_review(&self) -> Result<String> {
        let Self { peer, given, work: AgentWork { workspace, .. }, .. } = self;
        let paths = given.texts("paths");
        let paths = paths.iter().map(|path| self.resolve(path)).collect::<Result<Vec<_>>>()?;
        let subject = match (given.optional("document"), given.optional("since"), &paths[..]) {
            (Some(text), None, []) => {
                peer.reviews().document_subject(workspace, "document", text.as_bytes())?
            }
            (None, Some(revision), _) => ReviewSubject::diff(workspace, revision, &paths)?,
            (None, None, [_, ..]) => ReviewSubject::paths(workspace, &paths)?,
            _ => fail!("give `paths`, `since` or both, or else a `document`"),
        };
        let (review, open) = peer.reviews().open(workspace, subject)?;
        self.work.awaited.insert(review.id.to_string(), Some(open));
        self.decision(&review.id.to_string())
    }

    fn propose_patch(&self) -> Result<String> {
        let Self { peer, work: AgentWork { workspace, folder, .. }, .. } = self;
        let input = self.given.text("patch")?.as_bytes();
        files::check_size("the patch", input.len(), INPUT_LIMIT)?;
        // Whether a patch fits, and the lines around a denied hunk, would tell what a file holds.
        for file in patch::parse(input).iter().flatten() {
            for path in file.old_path.iter().chain(&file.new_path) {
                let places = [&workspace.root, folder].map(|from| from.join(path));
                let mut inside =
                    places.iter().filter(|it| workspace.resolve(&peer.home, it).is_ok());
                inside.try_for_each(|named| self.refuse_secret(named))?;
            }
        }
        let (proposal, waiting) = match self.work.run(peer)? {
            Some(run) => {
                let changes = peer.gate().patched(workspace, folder, input)?;
                let edit = NewProposal::Edit { changes, writer: Writer::Countersign };
                let proposal = peer.gate().propose(run.id, edit, None)?;
                let waiting = peer.proposals().attend(proposal.id)?;
                (proposal, waiting)
            }
            None => peer.gate().propose_patch(workspace, folder, self.agent, input, |id| {
                peer.proposals().attend(id)
            })?,
        };
        self.work.runs.insert(proposal.run);
        self.work.awaited.insert(proposal.id.to_string(), Some(waiting));
        self.decision(&proposal.id.to_string())
    }

    /// Waits for a decision, but only on what this agent asked for: the store holds other
    /// workspaces' decisions too.
    fn decision(&self, id: &str) -> Result<String> {
        let peer = self.peer;
        if !self.work.awaited.contains_key(id) {
            fail!("{id} is not a review or a patch of yours");
        }
        let told = match id.parse::<ReviewId>() {
            Ok(review) => self.wait(|| Ok(peer.reviews().get(review)?.outcome))?.map(|outcome| {
                peer.reviews().mark_delivered(&outcome).map(|()| outcome.markdown.clone())
            }),
            Err(_) => self
                .wait(|| peer.proposals().decided(id.parse()?))?
                .map(|it| peer.gate().outcome_on_disk(&it)),
        };
        let Some(told) = told else {
            return Ok(format!("{id} still waits for the developer. Call wait with the id {id}."));
        };
        self.work.awaited.insert(id.to_owned(), None);
        told
    }

    /// Waits for `ready`, and stops at a cancel: a result found after that would be marked as
    /// delivered and reach nobody.
    fn wait<T>(&self, mut ready: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
        let seconds = self.given.number("seconds").unwrap_or(USUAL_WAIT).min(LONGEST_WAIT);
        self.peer.wait(Some(Duration::from_secs(seconds as u64)), || match (self.is_cancelled)() {
            true => fail!("the call was cancelled"),
            false => ready(),
        })
    }

    fn report_plan(&self) -> Result<String> {
        let listed = self.given.0["steps"].as_array().map_or(&[][..], Vec::as_slice);
        if !(1..=MOST_STEPS).contains(&listed.len()) {
            fail!("`steps` is a list of 1 to {MOST_STEPS} steps");
        }
        let step = |step| {
            let status = Arguments(step).optional("status").unwrap_or("pending");
            let Some(state) = StepState::reported(status) else {
                fail!("a step's `status` is pending, in_progress or completed")
            };
            Ok((Arguments(step).text("title")?.to_owned(), state))
        };
        let (goal, steps) = (self.given.optional("goal"), listed.iter().map(step));
        files::check_size("the goal", goal.map_or(0, str::len), LIMIT)?;
        let run = self.work.report(self.peer, self.agent, goal, steps.collect::<Result<_>>()?)?;
        let left = run.steps.iter().filter(|step| step.is_left()).count();
        Ok(format!("Run {} is {}, with {} left.", run.id, run.status, count(left, "step")))
    }

    fn raise_requirement(&self) -> Result<String> {
        let (Some(unmet), Some(missing)) =
            (self.given.optional("unmet"), self.given.optional("missing"))
        else {
            fail!("give both `unmet` and `missing`")
        };
        files::check_size("the requirement", unmet.len() + missing.len(), LIMIT)?;
        let run = self.work.raise(self.peer, self.agent, unmet, missing)?;
        Ok(format!(
            "It is a gap of run {run}. Do what does not depend on it, and name the gap in your answer."
        ))
    }

    fn show(&self) -> Result<String> {
        let Self { peer, given, work: AgentWork { workspace, .. }, .. } = self;
        let path = self.resolve(given.text("path")?)?;
        let name = workspace.name(&path);
        let Some(file) = peer.editors().current(&path)?.file else {
            fail!("there is no file {name}")
        };
        files::require_text(&name, &file)?;
        let (first, length) =
            (given.number("line").unwrap_or(1), Lines::new(&file.content).count());
        let last = given.number("last_line").unwrap_or(first);
        if first == 0 || last < first || last > length.max(1) {
            fail!("{name} has {}, so no lines {first} to {last}", count(length, "line"));
        }
        let mut editors = peer.editors().on(workspace)?;
        editors.sort_by_key(|editor| editor.workspaces.iter().any(|own| own.contains(&path)));
        let editor = editors.pop().ok_or_else(|| {
            Error::new("no editor has this workspace open").hint("name the place in your answer")
        })?;
        match peer.editors().ask(
            editor.id,
            &path,
            BufferAction::Show { lines: first - 1..last, focus: false },
        )? {
            BufferReply::Refused(why) => fail!("cannot show {name}: {why}"),
            _ => Ok(format!("The editor shows {name}:{first}.")),
        }
    }

    fn resolve(&self, named: &str) -> Result<PathBuf> {
        let path = self.work.workspace.resolve(&self.peer.home, Path::new(named))?;
        self.refuse_secret(Path::new(named)).map(|()| path)
    }

    fn refuse_secret(&self, named: &Path) -> Result<()> {
        let workspace = &self.work.workspace;
        let Some(secret) = workspace.secret(named) else { return Ok(()) };
        fail!("{} usually holds secrets, and is left to the developer", workspace.name(&secret))
    }
}
