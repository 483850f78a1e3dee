//! What a build remembers from one turn of the model to the next.

use countersign_review::comments::Feedback;
use countersign_review::steps::StepState;
use countersign_workspace::Result;

use crate::build::prompt::{self, Opening};
use crate::driver::Driver;
use crate::plans::has_for_gaps;
use crate::recipes::{ADDRESS_COMMENTS, REVIEW_CHANGES};
use crate::tools::{Access, Toolbox};
use crate::turns::Turns;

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
    ) -> Result<Self> {
        let run = driver.run()?;
        let begun = run.steps.iter().any(|step| step.state != StepState::Pending);
        let recipe = run.recipe();
        let mut build = Self {
            driver,
            turns,
            toolbox,
            announced: Vec::new(),
            sent_back: false,
            access: if recipe == Some(REVIEW_CHANGES) { Access::Comment } else { Access::Change },
            stage: if run.steps.is_empty() { Stage::Planning } else { Stage::Planned },
            consent: if opening.start { Consent::Any } else { Consent::OneStep },
            updates: Vec::from_iter(run.steps.is_empty().then(|| prompt::PLAN.to_owned())),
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
