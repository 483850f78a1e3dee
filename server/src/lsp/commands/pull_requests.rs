//! The commands that open a pull request, and post a review to it.

use countersign_forge::{self as forge, Listing, Post, PostVerdict};
use countersign_text::visible::one_line;
use countersign_workspace::{Error, Result, Workspace};

use super::choices::{chosen, offer};
use super::context::Context;
use super::{prompts, reviews};
use crate::lsp::ext::*;
use crate::lsp::uris;

impl Execute<Context> for OpenPullRequest {
    fn execute(self, context: &Context) -> Result<ReviewResult> {
        let workspace = Workspace::around(&context.workspace(self.uri.as_deref())?.root)?;
        let Some(named) = chosen(self.text.as_deref()) else {
            let choices = forge::open_requests(&context.peer, &workspace)?
                .iter()
                .map(|it| choice(it, context.editor.is_plain))
                .collect();
            return offer(context, "Review a pull request", choices, self)
                .map(ReviewResult::Choice);
        };
        let opened =
            forge::open(&context.peer, &workspace, Some(named).filter(|it| *it != "current"))?;
        Ok(ReviewResult::Opened(ReviewOpened {
            message: opened.news,
            ..reviews::show(context, &opened.review)?
        }))
    }
}

fn choice(
    Listing { number, title, author, branch, is_draft, .. }: &Listing,
    is_plain: bool,
) -> Choice {
    let (title, state) = (one_line(title, 100), if *is_draft { ", not ready" } else { "" });
    let (label, origin) = (
        format!("#{number} {title}"),
        one_line(&format!("by {author}, from {branch}{state}"), 100),
    );
    // A plain editor's list shows no label.
    let detail = if is_plain { format!("{label}, {origin}") } else { origin };
    Choice { text: number.to_string(), label, detail, missing_key: None }
}

impl Execute<Context> for AddWorkTree {
    fn execute(self, Context { peer, .. }: &Context) -> Result<WorkTreeAdded> {
        let review = peer.reviews().get(self.review)?;
        let opened = forge::open_in_work_tree(peer, &review.workspace, Some(&review.series), None)?;
        Ok(WorkTreeAdded { uri: uris::of(&opened.review.workspace.root), message: opened.news })
    }
}

const VERDICTS: [[&str; 3]; 3] = [
    ["comment", "Comment", "post without a verdict"],
    ["approve", "Approve", "post, and approve"],
    ["request_changes", "Request changes", "post, and ask for changes"],
];

impl Execute<Context> for FinishReview {
    fn execute(self, context: &Context) -> Result<ChoiceResult> {
        let Some(word) = chosen(self.text.as_deref()) else {
            let choice = |it: [&str; 3]| {
                let [text, label, detail] = it.map(str::to_owned);
                Choice { text, label, detail, missing_key: None }
            };
            return offer(context, "Finish the review", VERDICTS.map(choice).into(), self);
        };
        let verdict: PostVerdict = serde_json::from_value(word.into())
            .map_err(|error| Error::new(error).during("bad verdict"))?;
        let Self { review, message, .. } = self;
        let post = Post::prepare(&context.peer, review, verdict, message.as_deref())?;
        if post.is_empty() {
            // There is no preview to name what stays here.
            let mut sentences = post.kept_back.clone();
            sentences.insert(0, post.publish()?);
            return Ok(ChoiceResult::Made(done(sentences.join(" "))));
        }
        let then = PostReview { review, verdict, message, text: None };
        let prompt =
            Prompt::new(format!("Post this to {}", post.name()), Some(post.preview()), then);
        // A plain editor is to stay on the preview, not to go back to where the choice began.
        context.queue.push(|server| server.origin = None);
        prompts::open(context, prompt, "post.md").map(ChoiceResult::Prompted)
    }
}

impl Execute<Context> for PostReview {
    fn execute(self, context: &Context) -> Result<Done> {
        let post =
            Post::prepare(&context.peer, self.review, self.verdict, self.message.as_deref())?;
        let posted = post.as_shown(&self.text.unwrap_or_default())?.publish();
        reviews::wait_for_lists(context);
        posted.map(done)
    }
}
