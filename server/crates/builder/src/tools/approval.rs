//! Asks for approval of a tool call, and words the developer's decision for the model.

use countersign_review::gate::NewProposal;
use countersign_review::proposals::{Proposal, Subject};
use countersign_workspace::Result;

use super::result::ToolResult;
use crate::driver::Driver;

/// Proposes `subject`, and does `work` if it is approved. Any note of the developer's precedes the
/// result.
pub(super) async fn once_approved(
    driver: &Driver,
    subject: Subject,
    caution: Option<String>,
    work: impl Future<Output = Result<ToolResult>>,
) -> Result<ToolResult> {
    let proposal = driver.propose(NewProposal::Other(subject), caution).await?;
    match outcome(driver, &proposal)? {
        ToolResult::Plain(_) => work.await,
        ToolResult::Notable(note) if proposal.is_approved() => {
            let (ToolResult::Plain(text) | ToolResult::Notable(text)) =
                work.await.unwrap_or_else(ToolResult::from);
            Ok(ToolResult::Notable(format!("{note}{text}")))
        }
        refusal => Ok(refusal),
    }
}

pub(crate) fn outcome(driver: &Driver, proposal: &Proposal) -> Result<ToolResult> {
    let text = driver.peer.proposals().outcome(proposal)?;
    Ok(if proposal.is_plainly_approved() {
        ToolResult::Plain(text)
    } else {
        ToolResult::Notable(text)
    })
}
