//! Puts a hook's call before the developer, waits, and turns the decision into an answer.

use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Once;

use countersign_review::RunId;
use countersign_review::gate::NewProposal;
use countersign_review::proposals::{FileChange, Proposal, Subject, Verdict, Writer};
use countersign_review::reviews::ReviewDecision;
use countersign_review::settings::{Mode, ToolScope};
use countersign_text::hunk;
use countersign_workspace::{Error, Result, fail, files};
use serde_json::json;

use super::place;
use super::process::agent_process;
use crate::adapter::Hooks;
use crate::call::{Answer, Command, Input, Phase};
use crate::conversation::{ApprovedEdit, Conversation, Decided, Event, command_offer};
use crate::edit::Edit;
use countersign_text::visible::one_line;
use countersign_workspace::process;

pub struct Gate<'a> {
    pub agent: &'static Hooks,
    pub input: &'a Input,
    pub conversation: &'a Conversation<'a>,
    /// The process that started the hook. Once that is gone, nobody reads the answer.
    pub parent: u32,
}

enum Ruling {
    Decided(Decided),
    /// The proposal was withdrawn, and the agent asks in its own prompt.
    LeftToAgent(Decided),
}

impl Gate<'_> {
    pub fn edit(&self, edit: &Edit) -> Result<Answer> {
        let conversation @ Conversation { peer, workspace, .. } = self.conversation;
        let effect = || edit.effect(self.agent.edit_habits, &peer.home, workspace);
        let called = effect()?.changes;
        let offer = NewProposal::Edit { changes: called.clone(), writer: Writer::Agent };
        // No policy overrides the agent's plan mode, in which the developer expects no edits.
        let is_planning = self.input.permission_mode.as_deref() == Some("plan");
        let caution = is_planning.then(|| format!("{} is in plan mode", self.agent.title));
        let decided = match self.ask(offer, caution)? {
            Ruling::Decided(decided) => decided,
            Ruling::LeftToAgent(left) => {
                return conversation
                    .expect_edit(&left, edit.paths(), &called, false)
                    .map(|()| Answer::Ask);
            }
        };
        let proposal = &decided.proposal;
        let deny = |result: &str| conversation.refusal(proposal, result).map(Answer::Deny);
        if !proposal.verdicts.contains(&Verdict::Approved) {
            return deny("Nothing was written.");
        }
        let paths = proposal.files().iter().flat_map(|file| file.paths()).cloned();
        self.wait_until_saved(proposal.run, paths.collect())?;
        let now = effect().ok().and_then(|now| now.if_certain());
        let cannot = |error| deny(&conversation.explain_failure(proposal, error)?);
        let ApprovedEdit { changes, is_as_called } = match conversation.approved_edit(proposal, now)
        {
            Ok(approved) => approved,
            Err(error) => return cannot(error),
        };
        if changes.is_empty() {
            return deny("The files already read as they should.");
        }
        let instead = match (!is_as_called).then(|| edit.making(&changes)).transpose() {
            Ok(instead) => instead,
            Err(error) => return cannot(error),
        };
        let paths = instead.as_ref().unwrap_or(edit).paths();
        if !self.agent.prepares_calls_together {
            conversation.expect_edit(&decided, paths, &changes, true)?;
        } else if !conversation.expect_further_edit(&decided, paths, &changes)? {
            return deny(CLASHES);
        }
        conversation.tell_outcome(proposal)?;
        if instead.is_some() && changes != called {
            conversation.tell(ADJUSTED)?;
        }
        Ok(Answer::Allow(instead.map(|edit| {
            let mut input = self.input.tool_input.clone();
            (self.agent.put_edit)(&edit, &mut input);
            input
        })))
    }

    /// An edit that cannot be shown as hunks waits as the call that it is.
    pub fn opaque_edit(&self, named: PathBuf) -> Result<Answer> {
        let conversation @ Conversation { peer, workspace, .. } = self.conversation;
        let path = workspace.resolve(&peer.home, &named)?;
        workspace.require_writable(&path)?;
        let expect = |decided, approved| {
            let (path, before) = (path.clone(), files::read(&path)?);
            let unchanged = FileChange { path, renamed_to: None, after: before.clone(), before };
            conversation.expect_edit(decided, vec![named], &[unchanged], approved)?;
            Ok::<_, Error>(())
        };
        let (name, arguments) = (self.input.tool()?.to_owned(), self.input.tool_input.clone());
        let offer =
            NewProposal::Other(Subject::Tool { name, arguments, scope: Some(ToolScope::Write) });
        let ruling = self.ask(offer, None)?;
        match &ruling {
            Ruling::LeftToAgent(left) => expect(left, false).map(|()| Answer::Ask),
            Ruling::Decided(decided) => {
                if decided.proposal.is_approved() {
                    self.wait_until_saved(decided.proposal.run, vec![path.clone()])?;
                    expect(decided, true)?;
                }
                self.answer_to(&decided.proposal)
            }
        }
    }

    pub fn command(&self, command: &Command) -> Result<Answer> {
        let Conversation { peer, workspace, .. } = self.conversation;
        let (offer, elsewhere) = command_offer(workspace, &command.text, &command.folder)?;
        // A caution makes anything wait, and a mere remark must not overrule an allowance.
        let allowances = [self.conversation.run()?.allowed, peer.settings(workspace)?.allow];
        let is_allowed = allowances.iter().any(|allowed| allowed.has_command(&command.text));
        let waits = command.always_asks || elsewhere.is_some() || !is_allowed;
        let remarks = command.remarks.iter().filter(|_| waits).map(|it| one_line(it, 300));
        let caution = Vec::from_iter(elsewhere.into_iter().chain(remarks)).join("; ");
        self.decide(offer, Some(caution).filter(|caution| !caution.is_empty()))
    }

    /// Asks about each of these secret files in turn, until one is not approved.
    pub fn read(&self, secrets: impl IntoIterator<Item = PathBuf>) -> Result<Answer> {
        let mut answer = Answer::Pass;
        for path in secrets {
            answer = self.decide(NewProposal::Other(Subject::Read { path }), None)?;
            if !matches!(answer, Answer::Allow(_)) {
                break;
            }
        }
        Ok(answer)
    }

    /// Opens the plan as a review.
    pub fn plan(&self, plan: &str) -> Result<Answer> {
        if self.leaves_it_to_agent()? {
            return Ok(Answer::Pass);
        }
        let Conversation { peer, workspace, .. } = self.conversation;
        let subject = peer.reviews().document_subject(workspace, "plan", plan.as_bytes())?;
        self.leave_denial();
        let (review, _open) = peer.reviews().open(workspace, subject)?;
        self.announce(format_args!("a decision on review {}", review.id));
        let outcome = self.wait(|| Ok(peer.reviews().get(review.id)?.outcome))?;
        if outcome.decision == ReviewDecision::Close {
            return Ok(Answer::Pass);
        }
        let typed = review
            .files
            .iter()
            .map(|file| peer.editors().current(&file.path))
            .next()
            .transpose()?;
        let typed = typed.and_then(|now| now.file).map_or(plan.into(), |file| file.content);
        let mut words = outcome.markdown.clone();
        let hunks = hunk::hunks(plan.as_bytes(), &typed);
        if !hunks.is_empty() {
            words += "\nThe developer changed the plan:\n";
            words.extend(hunk::unified(plan.as_bytes(), &typed, &hunks));
        }
        peer.reviews().mark_delivered(&outcome)?;
        if !outcome.decision.approves() {
            return Ok(Answer::Deny(words));
        }
        if outcome.decision == ReviewDecision::ApproveWithNotes || !hunks.is_empty() {
            self.conversation.tell(words)?;
        }
        Ok(Answer::Allow(self.agent.plan_argument.map(|argument| {
            let mut input = self.input.tool_input.clone();
            input[argument] = json!(String::from_utf8_lossy(&typed));
            input
        })))
    }

    /// Opens the command's checkpoint in each work tree that it may change, unless the answer keeps
    /// it from running.
    pub fn checkpointed(&self, command: &Command, answer: Answer) -> Result<Answer> {
        if matches!(answer, Answer::Deny(_)) {
            return Ok(answer);
        }
        let conversation @ Conversation { workspace, .. } = self.conversation;
        for workspace in [workspace].into_iter().chain(&place::named_by(workspace, command)) {
            conversation.begin_command(&conversation.run_in(workspace)?, &command.text)?;
        }
        if matches!(answer, Answer::Ask) {
            conversation.handle(Event::CommandAskedAbout(&command.text))?;
        }
        Ok(answer)
    }

    /// The settings win over the agent's own mode.
    pub fn mode(&self) -> Result<Mode> {
        let Conversation { peer, workspace, .. } = self.conversation;
        let own = self.input.permission_mode.as_deref();
        let accepts = own.is_some_and(|own| self.agent.accepting_modes.contains(&own));
        let by_agent = if accepts { Mode::Autopilot } else { Mode::Copilot };
        Ok(peer.settings(workspace)?.hooks.mode.unwrap_or(by_agent))
    }

    fn decide(&self, offer: NewProposal, caution: Option<String>) -> Result<Answer> {
        match self.ask(offer, caution)? {
            Ruling::Decided(decided) => self.answer_to(&decided.proposal),
            Ruling::LeftToAgent(_) => Ok(Answer::Ask),
        }
    }

    fn ask(&self, offer: NewProposal, caution: Option<String>) -> Result<Ruling> {
        self.leave_denial();
        self.follow_mode()?;
        let (peer, (proposal, origin)) =
            (self.conversation.peer, self.conversation.propose(offer, caution)?);
        if !proposal.is_waiting() {
            return Ok(Ruling::Decided(Decided { proposal, origin }));
        }
        let id = proposal.id;
        let _waiting = peer.proposals().attend(id)?;
        if self.leaves_it_to_agent()? {
            return Ok(Ruling::LeftToAgent(Decided {
                proposal: peer.proposals().withdraw(id)?,
                origin,
            }));
        }
        self.announce(format_args!("a decision on {id} ({})", proposal.summary));
        let proposal = self.wait(|| peer.proposals().decided(id))?;
        self.require_live(proposal.run)?;
        Ok(Ruling::Decided(Decided { proposal, origin }))
    }

    /// The developer can switch in mid-turn, in the settings or in the agent.
    fn follow_mode(&self) -> Result<()> {
        let (runs, mode, run) =
            (self.conversation.peer.runs(), self.mode()?, self.conversation.run()?);
        if run.mode == mode { Ok(()) } else { runs.set_mode(run.id, mode).map(drop) }
    }

    /// With no editor attached, an agent that has a prompt of its own asks there.
    fn leaves_it_to_agent(&self) -> Result<bool> {
        let Conversation { peer, workspace, .. } = self.conversation;
        Ok(self.agent.has_own_prompt && !peer.editors().show_proposals_of(workspace)?)
    }

    fn answer_to(&self, proposal: &Proposal) -> Result<Answer> {
        match proposal.is_approved() {
            true => self.conversation.tell_outcome(proposal).map(|()| Answer::Allow(None)),
            false => self
                .conversation
                .refusal(proposal, "Do not do it in another way.")
                .map(Answer::Deny),
        }
    }

    fn wait_until_saved(&self, run: RunId, paths: Vec<PathBuf>) -> Result<()> {
        let mut is_saved = self.conversation.saved_check(run, paths, |what| self.announce(what));
        self.wait(|| {
            self.require_live(run)?;
            Ok(is_saved()?.then_some(()))
        })
    }

    fn require_live(&self, run: RunId) -> Result<()> {
        match self.conversation.peer.runs().get(run)?.status {
            status if status.is_live() => Ok(()),
            status => fail!("run {run} is {status}"),
        }
    }

    /// Waits for as long as the agent does.
    fn wait<T>(&self, mut ready: impl FnMut() -> Result<Option<T>>) -> Result<T> {
        let agent = agent_process();
        self.conversation.peer.wait_for(|| {
            match process::parent() == self.parent && agent.is_alive() {
                true => ready(),
                false => fail!("the hook was cut off before a decision"),
            }
        })
    }

    /// Says on standard error what the hook waits for.
    fn announce(&self, what: impl Display) {
        self.leave_denial();
        if !self.agent.reads_answer_from_stderr {
            let _ = writeln!(std::io::stderr(), "Countersign is waiting for {what}.");
        }
    }

    /// Call it before anything is asked: see [`Hooks::reads_answer_from_stderr`].
    fn leave_denial(&self) {
        static FIRST: Once = Once::new();
        if self.agent.reads_answer_from_stderr {
            let reason = "The Countersign hook ended while it was waiting for a decision.";
            let (event, denial) = (&self.input.hook_event_name, Answer::Deny(reason.to_owned()));
            let denial = (self.agent.output)(event, Phase::Before, denial, None);
            FIRST.call_once(|| drop(writeln!(std::io::stderr(), "{denial}")));
        }
    }
}

const ADJUSTED: &str = "The edit was adjusted to what was approved, and to the developer's own \
    changes. Read the file before you edit it again.";

const CLASHES: &str = "But it clashes with another edit of that file, which is yet to be made. So \
    nothing was written. Read the file, and make this edit again.";
