//! `show`: any one thing, by its id.

use clap::Args;
use countersign_review::journal::Origin;
use countersign_review::{Peer, RunId};
use countersign_text::hunk;
use countersign_text::visible::one_line;
use countersign_workspace::files::{File, saved_text};
use countersign_workspace::{Error, Result};

use super::comments;
use super::draw::{self, BOLD};
use super::exit::Exit;
use crate::session::Session;
use countersign_builder::plans::plan_document;

#[derive(Args)]
pub struct ShowArguments {
    id: String,
}

impl ShowArguments {
    pub fn run(self, Session { peer, workspace, .. }: &Session) -> Result<Exit> {
        let id = self.id;
        if let Ok(id) = id.parse() {
            say!("{}", draw::proposal(peer, &peer.proposals().get(id)?)?);
        } else if let Ok(id) = id.parse() {
            run(peer, id)?;
        } else if let Ok(id) = id.parse() {
            let comment = peer.comments().get(id)?;
            let text = comment.path.as_deref().and_then(saved_text);
            for placed in peer.comments().place_in(vec![comment], text.as_deref())? {
                say!("{}", comments::thread(workspace, &placed));
            }
        } else if let Ok(id) = id.parse() {
            let review = peer.reviews().get(id)?;
            let text = match &review.outcome {
                Some(outcome) => outcome.markdown.clone(),
                None => peer.reviews().document(&review)?.text,
            };
            say!("{}", draw::document(&text));
        } else {
            return Err(Error::new(format!("there is no proposal, run, comment or review {id}"))
                .hint("`countersign pending`, `runs` and `comment list` print the ids"));
        }
        Ok(Exit::Done)
    }
}

fn run(peer: &Peer, id: RunId) -> Result<()> {
    let run = peer.runs().get(id)?;
    say!("{}", draw::document(&plan_document(peer, &run)?.text));
    for entry in peer.journal().history(id)?.standing {
        let by = match &entry.origin {
            Origin::Command { command, .. } => format!(", by {}", one_line(command, 80)),
            _ => String::new(),
        };
        for write in &entry.writes {
            say!("\n{BOLD}{}{BOLD:#}{by}", write.title(&run.workspace));
            let text = |file: Option<File>| file.filter(File::is_text).map(|file| file.content);
            let [old, new] = [peer.load(&write.before)?, peer.load(&write.after)?]
                .map(|file| text(file).unwrap_or_default());
            for unified in hunk::unified(&old, &new, &hunk::hunks(&old, &new)) {
                say!("{}", draw::diff(&unified));
            }
        }
        for path in entry.uncovered() {
            say!(
                "\n{BOLD}changed {}{BOLD:#}{by}; undo cannot restore it",
                run.workspace.name(path)
            );
        }
    }
    Ok(())
}
