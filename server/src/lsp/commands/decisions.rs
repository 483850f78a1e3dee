//! The commands that preview and decide on proposals and reviews.

use bstr::ByteSlice;
use countersign_review::gate::{Amendment, Decision, Selection};
use countersign_review::proposals::Writer;
use countersign_text::lines::without_bom;
use countersign_text::visible::one_line;
use countersign_workspace::{Result, fail};

use super::context::Context;
use super::prompts;
use crate::lsp::ext::*;
use crate::lsp::uris;

impl Execute<Context> for Approve {
    fn execute(self, context: &Context) -> Result<Done> {
        decide(context, self.0, true)
    }
}

impl Execute<Context> for Deny {
    fn execute(self, context: &Context) -> Result<Done> {
        decide(context, self.0, false)
    }
}

fn decide(context: &Context, decide: Decide, approve: bool) -> Result<Done> {
    let Decide { proposal, hunk, uri, text, preview, allow } = decide;
    let selection = match (hunk, uri) {
        (Some(number), _) => Selection::Hunk(number),
        (None, Some(uri)) => Selection::File(uris::key(&uri)?),
        (None, None) => Selection::All,
    };
    let (text, amendment) = match (preview, text, &selection) {
        (None, text, _) => (text, None),
        (Some(preview), Some(text), Selection::File(_)) if approve => {
            (None, Some(Amendment { preview, text }))
        }
        _ => fail!("an edited preview is approved with its file's `uri` and its `text`"),
    };
    let decided = context
        .peer
        .gate()
        .decide(proposal, &Decision { approve, selection, text, amendment, allowance: allow })?;
    // An agent that writes for itself is held until the developer's typing is on the disk.
    let unsaved = context.peer.editors().unsaved_paths()?;
    let is_held = approve && decided.writer() == Some(Writer::Agent);
    let held = decided.files().iter().find(|file| is_held && unsaved.contains(&file.path));
    let name = held.map(|file| decided.workspace.name(&file.path));
    let wish = name.map(|name| format!("; save {name} so that the agent can write it"));
    Ok(done(format!("{proposal}: {}{}", decided.tally(), wish.unwrap_or_default())))
}

impl Execute<Context> for PreviewFile {
    fn execute(self, context: &Context) -> Result<Previewed> {
        let preview = context.peer.gate().preview(self.proposal, &uris::key(&self.uri)?)?;
        let [before, after] = [preview.before, preview.after]
            .map(|bytes| without_bom(&bytes).to_str_lossy().into_owned());
        Ok(Previewed { preview: Preview { before, after, hash: preview.hash } })
    }
}

impl Execute<Context> for Amend {
    fn execute(self, context: &Context) -> Result<PromptOpened> {
        let Self { proposal, uri, show } = self;
        let Preview { after, hash, .. } =
            PreviewFile { proposal, uri: uri.clone() }.execute(context)?.preview;
        let path = uris::key(&uri)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let approve = Decide { uri: Some(uri), preview: Some(hash), ..Decide::all_of(proposal) };
        let title = format!("Approve this version of {}", one_line(&name, 80));
        let prompt = Prompt { show, ..Prompt::new(title, Some(after), Approve(approve)) };
        // The prompt has the file's own name, so that the editor knows its language.
        prompts::open(context, prompt, &name)
    }
}

impl Execute<Context> for DecideReview {
    fn execute(self, context: &Context) -> Result<Done> {
        let Self { review, decision, text } = self;
        let outcome = context.peer.reviews().decide(review, decision, text.as_deref())?;
        Ok(done(format!("Review {review}: {}", outcome.decision.words())))
    }
}
