//! The commands that preview and decide on proposals.

use bstr::ByteSlice;
use countersign_builder::plans::edit_plan;
use countersign_review::documents::plan_path;
use countersign_review::editors::Current;
use countersign_review::gate::{Amendment, Decision, Overlaps, Selection};
use countersign_review::proposals::{Proposal, Subject, Writer};
use countersign_review::{Peer, ProposalId};
use countersign_text::lines::without_bom;
use countersign_text::visible::one_line;
use countersign_workspace::{Error, Result, fail};

use super::context::Context;
use super::prompts;
use crate::lsp::ext::*;
use crate::lsp::uris;

impl Execute<Context> for Approve {
    fn execute(self, context: &Context) -> Result<Decided> {
        decide(context, self.0, true)
    }
}

impl Execute<Context> for Deny {
    fn execute(self, context: &Context) -> Result<Decided> {
        decide(context, self.0, false)
    }
}

fn decide(context: &Context, decide: Decide, approve: bool) -> Result<Decided> {
    let Decide { proposal, hunk, uri, text, preview, conflict, allow } = decide;
    let proposal = if approve { as_on_screen(&context.peer, proposal)? } else { proposal };
    let selection = match (hunk, uri) {
        (Some(number), _) => Selection::Hunk(number),
        (None, Some(uri)) => Selection::File(uris::key(&uri)?),
        (None, None) => Selection::All,
    };
    let (text, amendment) = match (preview, text, &selection) {
        (None, text, _) => (text, None),
        (Some(preview), Some(text), Selection::File(_)) if approve => {
            (None, Some(Amendment { preview, conflict, text }))
        }
        _ => fail!("an edited preview is approved with its file's `uri` and its `text`"),
    };
    let decided = context
        .peer
        .gate()
        .decide(proposal, &Decision { approve, selection, text, amendment, allowance: allow })?;
    let mut unsaved = context.peer.gate().unsaved(&decided)?;
    // An agent that writes for itself is held until the developer's typing is on the disk.
    if decided.writer() == Some(Writer::Agent) {
        unsaved = context.peer.editors().unsaved_paths()?;
    }
    unsaved.retain(|path| approve && decided.files().iter().any(|file| file.path == *path));
    let mut message = format!("{proposal}: {}", decided.tally());
    if !unsaved.is_empty() {
        let names = Vec::from_iter(unsaved.iter().map(|path| decided.workspace.name(path)));
        let verb = if decided.writer() == Some(Writer::Agent) { "write" } else { "see" };
        message += &format!("; save {} so that the agent can {verb} it", names.join(", "));
    }
    Ok(Decided {
        message,
        unsaved: unsaved.iter().map(|path| context.snapshot.uri(path)).collect(),
    })
}

/// The proposal that an approval means. If the steps of a plan have unsaved typing, they are taken
/// as a save would take them, and it is the proposal that the run then makes of those steps.
fn as_on_screen(peer: &Peer, id: ProposalId) -> Result<ProposalId> {
    let proposal = peer.proposals().get(id)?;
    let run = proposal.run;
    if !proposal.is_waiting() || !matches!(proposal.subject, Subject::Plan { text: None, .. }) {
        return Ok(id);
    }
    let Current { file: Some(typed), editor: Some(_) } =
        peer.editors().current(&plan_path(&peer.home, run))?
    else {
        return Ok(id);
    };
    if !typed.content.contains_str(format!("({id})")) {
        let cause = format!("the plan document has unsaved typing, and does not show {id}");
        return Err(Error::conflict(cause).hint("save or discard that typing first"));
    }
    if !edit_plan(peer, run, &typed.content.to_str_lossy())? {
        return Ok(id);
    }
    let edited = peer.runs().get(run)?.steps;
    peer.wait_for(|| {
        let newest = peer.proposals().of_run(run)?.pop().filter(|newest| newest.id != id);
        match newest {
            None if peer.runs().get(run)?.status.is_live() => Ok(None),
            Some(Proposal { id, subject: Subject::Plan { steps, text: None }, .. })
                if steps == *edited =>
            {
                Ok(Some(id))
            }
            _ => Err(Error::conflict("your plan is kept, but did not start as it stands")
                .hint("save its document to see why")),
        }
    })
}

fn preview(
    context: &Context,
    proposal: ProposalId,
    uri: &str,
    overlaps: Overlaps,
) -> Result<Preview> {
    let preview = context.peer.gate().preview(proposal, &uris::key(uri)?, overlaps)?;
    let [before, after] = [preview.before, preview.after]
        .map(|bytes| without_bom(&bytes).to_str_lossy().into_owned());
    let base = (!preview.is_secret).then(|| context.peer.keep(before.as_bytes())).transpose()?;
    Ok(Preview { before, after, base, hash: preview.hash, conflict: preview.conflict })
}

impl Execute<Context> for PreviewFile {
    fn execute(self, context: &Context) -> Result<Previewed> {
        Ok(Previewed { preview: preview(context, self.proposal, &self.uri, Overlaps::Proposed)? })
    }
}

impl Execute<Context> for Amend {
    fn execute(self, context: &Context) -> Result<PromptOpened> {
        let Self { proposal, uri, show } = self;
        let Preview { after, hash, conflict, .. } =
            preview(context, proposal, &uri, Overlaps::Marked)?;
        let path = uris::key(&uri)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let approve =
            Decide { uri: Some(uri), preview: Some(hash), conflict, ..Decide::all_of(proposal) };
        let title = format!("Approve this version of {}", one_line(&name, 80));
        let prompt = Prompt { show, ..Prompt::new(title, Some(after), Approve(approve)) };
        // The prompt has the file's own name, so that the editor knows its language.
        prompts::open(context, prompt, &name)
    }
}
