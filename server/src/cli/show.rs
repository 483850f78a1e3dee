//! `show`: any one thing, by its id.

use clap::Args;
use countersign_review::{Peer, RunId};
use countersign_workspace::files::saved_text;
use countersign_workspace::{Error, Result};

use super::changes;
use super::comments;
use super::draw;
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
            let text = match peer.unread().find_offer(id)? {
                Some(offer) => {
                    changes::offer(id, &offer, &peer.unread().list(&offer.workspace, &[])?)
                }
                None => draw::proposal(peer, &peer.proposals().get(id)?)?,
            };
            say!("{text}");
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
    for file in peer.unread().net_diff(&run)? {
        say!("\n{}", changes::whole_file(&run.workspace, &file));
    }
    Ok(())
}
