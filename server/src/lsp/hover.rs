//! Hover: a comment's thread, or what a proposal would do.

use countersign_review::comments::{Anchor, Comment};
use countersign_text::visible::{fenced, markdown};
use tower_lsp_server::ls_types::*;

use super::view::{About, Mark, View};

pub fn at(view: &View, at: TextDocumentPositionParams) -> Option<Hover> {
    let file = view.files.get(at.text_document.uri.as_str())?;
    let line = at.position.line;
    let parts: Vec<_> = file.on_lines(line, line).filter_map(|mark| describe(view, mark)).collect();
    let contents = HoverContents::Markup(MarkupContent {
        kind: MarkupKind::Markdown,
        value: parts.join("\n\n---\n\n"),
    });
    (!parts.is_empty()).then_some(Hover { contents, range: None })
}

fn describe(view: &View, mark: &Mark) -> Option<String> {
    let (proposal, title, detail) = match &mark.about {
        About::Comment { comment, anchor } => return Some(thread(comment, *anchor)),
        About::Hunk { proposal, number, .. } => {
            let (waiting, hunk, _) = view.hunk(*proposal, *number)?;
            let title =
                format!("hunk {number} of {}: {}", waiting.proposal.verdicts.len(), hunk.title);
            (
                &waiting.proposal,
                title,
                Some(("diff", hunk.diff.clone())).filter(|(_, diff)| !diff.is_empty()),
            )
        }
        About::Proposal(id) => {
            let proposal = &view.proposals.get(id)?.proposal;
            (proposal, proposal.summary.clone(), Some(proposal.subject.detail()?))
        }
        _ => return None,
    };
    let mut blocks = vec![format!("**{}** · {}", proposal.id, markdown(&title))];
    blocks.extend(
        proposal.caution.iter().map(|caution| format!("Take care: {}.", markdown(caution))),
    );
    blocks.extend(detail.map(|(language, text)| fenced(language, &text)));
    Some(blocks.join("\n\n"))
}

fn thread(comment: &Comment, anchor: Anchor) -> String {
    let mut blocks = vec![format!("**{}** · {}", comment.label(), comment.id)];
    if let Some(quote) = comment.quote().filter(|_| anchor != Anchor::Exact) {
        let now = if anchor == Anchor::Changed { "has changed" } else { "is gone" };
        blocks.push(format!("It was made on this text, which {now}:\n{}", fenced("", quote)));
    }
    blocks.extend((!comment.body.is_empty()).then(|| markdown(&comment.body)));
    blocks.extend(
        comment.replacement.iter().map(|text| format!("Replace with:\n{}", fenced("", text))),
    );
    for reply in &comment.replies {
        let unsent = if reply.sent { "" } else { " (unsent)" };
        blocks.push(format!("**{}**{unsent}: {}", reply.author.word(), markdown(&reply.body)));
    }
    blocks.join("\n\n")
}
