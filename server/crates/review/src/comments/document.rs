//! The document that lists the comments which no file shows, one to a line. An editor draws a
//! comment's thread and offers its actions on that line.

use std::path::PathBuf;

use countersign_text::visible::{markdown, one_line};

use super::comment::{Comment, CommentState};
use crate::documents::{Document, Topic};

pub fn comments_document(path: PathBuf, comments: &[Comment]) -> Document {
    let mut document = Document::new(path);
    document.line("# Comments");
    for heading in [WHOLE_REVIEW, GONE, RESOLVED] {
        let mut own = comments.iter().filter(|comment| heading_of(comment) == heading).peekable();
        if own.peek().is_some() {
            document.block(format_args!("## {heading}"));
            document.line("");
        }
        for comment in own {
            let file =
                comment.path.as_ref().map(|path| format!(" on {}", comment.workspace.name(path)));
            let entry = format!("{}{}: {}", comment.id, file.unwrap_or_default(), comment.gist());
            document.about(Topic::Comment(comment.id), |document| {
                document.line(format_args!("- {}", markdown(&one_line(&entry, 200))));
            });
        }
    }
    document
}

const WHOLE_REVIEW: &str = "On the whole review";
const GONE: &str = "On files that are gone";
const RESOLVED: &str = "Resolved";

fn heading_of(comment: &Comment) -> &'static str {
    match &comment.path {
        _ if comment.state == CommentState::Resolved && !comment.unseen => RESOLVED,
        None => WHOLE_REVIEW,
        Some(_) => GONE,
    }
}
