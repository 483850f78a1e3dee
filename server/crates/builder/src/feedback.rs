//! What the developer has for a run that Countersign drives: comments, reverts and undos.

use countersign_review::AgentId;
use countersign_review::comments::Feedback;
use countersign_workspace::Result;

use crate::driver::Driver;

impl Driver {
    pub(crate) fn comments_due(&self) -> Result<Feedback> {
        self.peer.comments().due(&self.workspace, Some(AgentId::Run(self.id)))
    }

    /// Call this once the model has had the feedback.
    pub(crate) fn mark_arrived(&self, feedback: &Feedback) -> Result<()> {
        self.peer.deliveries().mark_arrived(feedback, Some(AgentId::Run(self.id)))
    }

    /// The reverts and undos of this run's work that the model has not heard of, in words for it.
    pub(crate) fn take_notices(&self) -> Result<Vec<String>> {
        let due = self.peer.notices().due(&self.workspace, Some(AgentId::Run(self.id)))?;
        due.into_iter().map(|it| self.peer.notices().mark_heard(it.id).map(|()| it.text)).collect()
    }
}
