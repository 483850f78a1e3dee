//! `review --pr` opens a pull request, and `post` publishes the drafts on it.

use std::path::PathBuf;

use clap::Args;
use countersign_forge::{self as forge, Post, PostVerdict};
use countersign_review::reviews::Review;
use countersign_review::{Peer, ReviewId};
use countersign_text::visible::visible;
use countersign_workspace::{Error, Result};

use super::exit::Exit;
use super::terminal::Terminal;
use crate::session::Session;

#[derive(Args)]
pub struct RequestArguments {
    /// A pull or merge request; by default the current branch's
    #[arg(long, value_name = "NUMBER|URL", group = "changes", conflicts_with = "paths")]
    pr: Option<Option<String>>,
    /// Check that request out in a new work tree, by default beside this one, and review it there
    #[arg(long, value_name = "FOLDER", requires = "pr")]
    work_tree: Option<Option<PathBuf>>,
}

#[derive(Args)]
pub struct PostArguments {
    /// The review that `review --pr` opened
    review: String,
    #[arg(long, group = "verdict")]
    approve: bool,
    #[arg(long, group = "verdict")]
    request_changes: bool,
    /// The review's opening words
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Only show what would be published, and where
    #[arg(long)]
    dry_run: bool,
    /// Post although an earlier post got no answer, and may still arrive
    #[arg(long)]
    again: bool,
}

impl RequestArguments {
    /// `None` if no request is asked for.
    pub fn open(&self, Session { peer, workspace, .. }: &Session) -> Result<Option<Review>> {
        let Some(named) = self.pr.as_ref().map(Option::as_deref) else { return Ok(None) };
        let opened = match &self.work_tree {
            None => forge::open(peer, workspace, named)?,
            Some(folder) => forge::open_in_work_tree(peer, workspace, named, folder.as_deref())?,
        };
        note!("{}", visible(&opened.news));
        if opened.is_elsewhere {
            note!("To have it in a work tree of its own, add `--work-tree`.");
        }
        note!("`countersign post {}` publishes your drafts.", opened.review.id);
        Ok(Some(opened.review))
    }
}

impl PostArguments {
    pub fn run(self, Session { peer, .. }: &Session) -> Result<Exit> {
        let verdict = match (self.approve, self.request_changes) {
            (true, _) => PostVerdict::Approve,
            (_, true) => PostVerdict::RequestChanges,
            _ => PostVerdict::Comment,
        };
        let (review, message) = (self.review.parse()?, self.message.as_deref());
        if self.dry_run {
            say!("{}", Post::prepare(peer, review, verdict, message)?.preview().trim_end());
            return Ok(Exit::Done);
        }
        post(peer, Terminal::open(&peer.home).as_ref(), review, verdict, message, self.again)
    }
}

/// Shows what will be published and then publishes it, at a `terminal` only after asking.
/// Without one, it takes `again` to risk posting something twice.
pub fn post(
    peer: &Peer,
    terminal: Option<&Terminal>,
    review: ReviewId,
    verdict: PostVerdict,
    message: Option<&str>,
    again: bool,
) -> Result<Exit> {
    let mut post = Post::prepare(peer, review, verdict, message)?;
    let preview = post.preview();
    say!("{}", preview.trim_end());
    if let Some(terminal) = terminal.filter(|_| !post.is_empty()) {
        drop(post);
        let answer = terminal.ask("Post this? [y/N]", || Ok(false))?.unwrap_or_default();
        if !matches!(&*answer.to_lowercase(), "y" | "yes") {
            note!("Nothing was posted.");
            return Ok(Exit::Unfinished);
        }
        post = Post::prepare(peer, review, verdict, message)?.as_shown(&preview)?;
    } else if post.may_repeat() && !again {
        return Err(Error::conflict("nothing was posted, since an earlier post may still arrive")
            .hint("post later, or add `--again` if you are sure that it was lost"));
    }
    note!("{}", post.publish()?);
    Ok(Exit::Done)
}
