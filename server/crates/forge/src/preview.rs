//! The page that shows what a post will publish, word for word.

use countersign_review::comments::Author;
use countersign_text::visible::{fenced, markdown, one_line};

use crate::forge::{PostVerdict, Side};
use crate::placing::Destination;
use crate::post::{Entry, Post};
use crate::wording::line_words;
use countersign_workspace::{Error, Result};

impl Post<'_> {
    /// Refuses to go on unless it would publish just what this preview has shown.
    pub fn as_shown(self, preview: &str) -> Result<Self> {
        match self.preview().trim_end().lines().eq(preview.trim_end().lines()) {
            true => Ok(self),
            false => Err(Error::conflict(
                "nothing was posted, since this preview is no longer what would be",
            )
            .hint("finish the review again; to change a text, edit its comment")
            .terminal_hint("post again")),
        }
    }

    /// In Markdown, and safe to draw.
    pub fn preview(&self) -> String {
        let text = |text: &str| markdown(&one_line(text, 300));
        let verdict = match self.summary.verdict {
            _ if self.is_empty() => "Nothing is new",
            PostVerdict::Comment => "Comment",
            PostVerdict::Approve => "Approve",
            PostVerdict::RequestChanges => "Request changes",
        };
        let (user, url, head) = (text(&self.link.user), &self.review.series, &self.request.head);
        let mut blocks = vec![
            format!("# {verdict}: {}", self.name()),
            format!("To <{url}>, as {user}, on commit {head:.10}."),
        ];
        if *head != self.opened.head {
            blocks.push(
                "It has new commits since it was opened. The lines below are the new ones."
                    .to_owned(),
            );
        }
        if let Some(tip) = self.other_tip().filter(|_| self.summary.verdict == PostVerdict::Approve)
        {
            blocks.push(format!(
                "**The review shows your branch at {tip:.10}, but the approval is of {head:.10}.**"
            ));
        }
        if self.may_repeat() {
            blocks.push(
                "**An earlier post got no answer, and is not on the forge yet.** If it still \
                arrives, posting now repeats it."
                    .to_owned(),
            );
        }
        let mut section = |heading: String, words: &str| {
            blocks.extend([format!("## {heading}"), fenced("markdown", words)])
        };
        if let Some(body) = self.body.as_deref().filter(|body| !body.is_empty()) {
            let inside =
                self.entries.iter().filter(|it| matches!(it.destination, Destination::Body));
            let inside = Vec::from_iter(inside.map(label)).join(", ");
            section(
                format!(
                    "The review's body{}{inside}",
                    if inside.is_empty() { "" } else { ", with " }
                ),
                body,
            );
        }
        for entry in &self.entries {
            let place = match &entry.destination {
                Destination::Body => continue,
                Destination::Thread(_) => {
                    format!("a reply to \"{}\"", text(&one_line(entry.comment.gist(), 60)))
                }
                Destination::Lines(at) => {
                    format!(
                        "{}, {}{}",
                        text(&at.path),
                        if at.side == Side::Old { "old " } else { "" },
                        line_words(&at.lines)
                    )
                }
            };
            section(format!("{}: {place}", label(entry)), &entry.text);
        }
        let resolutions = self.resolutions.iter().map(|it| {
            let act = if it.is_resolved { "Resolve" } else { "Reopen" };
            format!("{act} {}: \"{}\"", it.comment.id, one_line(it.comment.gist(), 60))
        });
        let also = resolutions
            .chain(self.viewed.iter().map(|path| format!("Mark {path} as viewed")))
            .collect();
        for (heading, items) in [("Also", &also), ("Not posted", &self.kept_back)] {
            let list = Vec::from_iter(items.iter().map(|item| format!("- {}", text(item))));
            blocks
                .extend((!list.is_empty()).then(|| format!("## {heading}\n\n{}", list.join("\n"))));
        }
        Vec::from_iter(blocks.iter().map(|block| block.trim_end())).join("\n\n") + "\n"
    }
}

fn label(Entry { comment, .. }: &Entry) -> String {
    let has_answer = comment.unposted_replies().any(|reply| reply.author == Author::Agent);
    format!("{}{}", comment.id, if has_answer { " (an agent's words)" } else { "" })
}
