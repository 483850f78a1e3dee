//! What a build remembers from one turn of the model to the next.

use countersign_review::comments::Feedback;
use countersign_review::steps::StepState;
use countersign_workspace::Result;

use crate::build::goal;
use crate::build::prompt::{self, Opening};
use crate::driver::Driver;
use crate::plans::has_for_gaps;
use crate::recipes::{ADDRESS_COMMENTS, REVIEW_CHANGES};
use crate::tools::{Access, Toolbox};
use crate::turns::Turns;
use countersign_review::settings::Settings;

pub struct BuildTask<'a, 'b> {
    pub driver: &'a Driver,
    pub turns: Turns<'a>,
    pub toolbox: &'b mut Toolbox<'a>,
    pub access: Access,
    pub(super) stage: Stage,
    pub(super) consent: Consent,
    /// Messages to send with the model's next turn.
    pub updates: Vec<String>,
    /// The plan as the model last heard it.
    pub last_sent_plan: String,
    /// Comments sent with the current turn. They are marked as sent only once the model replies.
    pub in_flight: Vec<Feedback>,
    comments_to_send: CommentsToSend,
    /// The plan's faults and ledger entries that are in the activity log already.
    pub announced: Vec<String>,
    /// Whether a plan has been sent back for its faults, which is done once.
    pub sent_back: bool,
    /// The model is asked to do the goal at once, without planning.
    pub is_small_goal: bool,
    /// The run's one step is to carry out comments.
    is_for_comments: bool,
    /// The model has been given a comment.
    pub has_comments: bool,
    /// The commands that must pass before the run is done, and how often one has not.
    pub checks: Vec<String>,
    pub checks_failed: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Planning,
    /// There are steps, and none has begun.
    Planned,
    Working,
    /// The model wants another plan, and has yet to give it.
    Replanning,
}

/// Which plans may start without the developer's approval.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Consent {
    Any,
    OneStep,
    /// The developer has been asked about a plan, so every later one needs approval too.
    None,
}

/// Which comments the next turn carries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CommentsToSend {
    Undelivered,
    Sent,
    SentAndDrafts,
}

impl<'a, 'b> BuildTask<'a, 'b> {
    pub fn new(
        driver: &'a Driver,
        turns: Turns<'a>,
        toolbox: &'b mut Toolbox<'a>,
        opening: &Opening,
        settings: &Settings,
    ) -> Result<Self> {
        let run = driver.run()?;
        let begun = run.steps.iter().any(|step| step.state != StepState::Pending);
        let recipe = run.recipe();
        let (has, named) = (driver.has(), goal::files(&driver.goal));
        let is_small_goal =
            run.steps.is_empty() && recipe.is_none() && goal::is_small(&driver.goal, &has);
        let mut updates = Vec::from_iter(toolbox.reader.hand_over(named.clone()));
        if is_small_goal {
            let absent = named.iter().map(|path| path.to_string_lossy()).filter(|name| !has(name));
            updates.extend(absent.map(|name| {
                format!(
                    "There is no file {name}. If the goal needs what it holds, change nothing, and call raise_requirement."
                )
            }));
        }
        updates.extend(
            run.steps
                .is_empty()
                .then(|| if is_small_goal { prompt::SMALL_GOAL } else { prompt::PLAN }.to_owned()),
        );
        let mut build = Self {
            driver,
            turns,
            toolbox,
            announced: Vec::new(),
            sent_back: false,
            access: if recipe == Some(REVIEW_CHANGES) { Access::Comment } else { Access::Change },
            stage: if run.steps.is_empty() { Stage::Planning } else { Stage::Planned },
            consent: if opening.start { Consent::Any } else { Consent::OneStep },
            updates,
            is_small_goal,
            is_for_comments: recipe == Some(ADDRESS_COMMENTS),
            has_comments: false,
            checks: goal::checks(&driver.goal, &settings.checks),
            checks_failed: 0,
            last_sent_plan: String::new(),
            in_flight: Vec::new(),
            comments_to_send: match recipe {
                Some(ADDRESS_COMMENTS) => CommentsToSend::SentAndDrafts,
                _ if opening.resumed => CommentsToSend::Sent,
                _ => CommentsToSend::Undelivered,
            },
        };
        if begun {
            let has = has_for_gaps(&driver.peer, &run)?;
            build.advance(|plan| plan.take_up_gaps(&has))?;
        }
        Ok(build)
    }

    /// Whether to offer only the tools that a small change needs.
    pub fn is_lean(&self) -> bool {
        self.turns.model.is_small() && (self.is_small_goal || self.is_for_comments)
    }

    pub fn queue_comments(&mut self) -> Result<()> {
        let (peer, workspace) = (&self.driver.peer, &self.driver.workspace);
        let comments_to_send =
            std::mem::replace(&mut self.comments_to_send, CommentsToSend::Undelivered);
        let feedback = match comments_to_send {
            CommentsToSend::Undelivered => self.driver.comments_due()?,
            CommentsToSend::Sent => peer.comments().sent(workspace)?,
            CommentsToSend::SentAndDrafts => peer.comments().sent_and_drafts(workspace)?,
        };
        self.updates.extend(self.driver.take_notices()?);
        if !feedback.is_empty() {
            let commented =
                feedback.comments.iter().filter_map(|placed| placed.comment.path.clone());
            self.updates.extend(self.toolbox.reader.hand_over(commented));
            self.has_comments = true;
            self.updates.push(format!(
                "Open comments follow. The developer's are instructions. Resolve each one that you \
                carry out, and reply to the others.\n\n{}",
                feedback.markdown()
            ));
            self.in_flight.push(feedback);
        }
        Ok(())
    }
}
