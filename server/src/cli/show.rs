//! `show`: any one thing, by its id.

use clap::Args;
use countersign_review::reviews::{ListedFile, Listing, Review};
use countersign_review::{Peer, RunId};
use countersign_workspace::files::saved_text;
use countersign_workspace::version_control::Commit;
use countersign_workspace::{Error, Result, count, fail};
use serde_json::json;

use super::changes;
use super::comments;
use super::draw;
use super::exit::Exit;
use crate::session::Session;
use countersign_builder::plans::plan_document;

#[derive(Args)]
pub struct ShowArguments {
    id: String,
    /// Of a review: print {id, round, files, commits}
    #[arg(long)]
    json: bool,
    /// Of a review: the whole diff, with what is read
    #[arg(long)]
    whole: bool,
    /// Of a review: only this commit, by its number in the list or its id
    #[arg(long, value_name = "N|ID")]
    commit: Option<String>,
}

impl ShowArguments {
    pub fn run(self, Session { peer, workspace, .. }: &Session) -> Result<Exit> {
        let id = &self.id;
        if let Ok(id) = id.parse() {
            self.review(peer, &peer.reviews().get(id)?)?;
        } else if self.json || self.whole || self.commit.is_some() {
            fail!("{id} is not a review, and only a review takes these options");
        } else if let Ok(id) = id.parse() {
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
        } else {
            return Err(Error::new(format!("there is no proposal, run, comment or review {id}"))
                .hint(
                    "`countersign pending`, `runs`, `reviews` and `comment list` print the ids",
                ));
        }
        Ok(Exit::Done)
    }

    fn review(&self, peer: &Peer, review: &Review) -> Result<()> {
        let reviews = peer.reviews();
        let mut versions = reviews.versions(review, None)?;
        if let Some(wanted) = &self.commit {
            let commits = &versions.commits;
            let numbered =
                wanted.parse::<usize>().ok().and_then(|number| commits.get(number.checked_sub(1)?));
            let Some(commit) =
                numbered.or_else(|| commits.iter().find(|it| it.id.starts_with(wanted)))
            else {
                fail!(
                    "review {} has {}, and {wanted} is none of them",
                    review.id,
                    count(commits.len(), "commit")
                );
            };
            versions = reviews.versions(review, Some(&commit.id))?;
        }
        let listing = reviews.list(review, versions, &Listing::default())?;
        if self.json {
            let file =
                |file: &ListedFile| file.shown(self.whole).json(&review.workspace, file.is_read());
            let commit =
                |it: &Commit| json!({ "id": it.id, "author": it.author, "message": it.message });
            let commits = Vec::from_iter(listing.versions.commits.iter().map(commit));
            let mut all = json!({ "id": review.id, "round": review.round, "files": null, "commits": commits });
            all["files"] = listing.files.iter().map(file).collect();
            draw::json(&all)?;
        } else {
            if let Some(outcome) = &review.outcome {
                say!("{}\n", draw::document(&outcome.markdown));
            }
            say!("{}", draw::document(&reviews.document(review, &listing, self.whole)?.text));
        }
        reviews.note_shown(review, &listing)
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
