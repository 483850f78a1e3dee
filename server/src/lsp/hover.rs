//! Hover: a comment's thread, what a proposal would do, an unread hunk, and which agent wrote a line.

use countersign_review::comments::{Anchor, Comment};
use countersign_text::visible::{fenced, markdown, one_line, visible};
use tower_lsp_server::ls_types::*;

use super::server::Server;
use super::uris;
use super::view::{About, Mark, View, listed_anchor};
use countersign_review::Peer;
use countersign_review::unread::Source;
use countersign_workspace::{Home, ago};

/// What the loop knows of a place. The rest takes the store, and so another thread.
pub struct Hovered {
    parts: Vec<String>,
    line: usize,
    /// `None` while no agent has written anything.
    source: Option<Source>,
}

pub fn at(server: &Server, at: &TextDocumentPositionParams) -> Hovered {
    let (view, uri, line) = (&server.view, at.text_document.uri.as_str(), at.position.line);
    let marks = view.files.get(uri).into_iter().flat_map(|file| file.on_lines(line, line));
    let mut parts = Vec::from_iter(marks.filter_map(|mark| describe(view, mark)));
    let unread = server.unread.on_lines(uri, line, line).map(|hunk| ("Unread".to_owned(), hunk));
    let reviewed = server.unread.reviews.iter().flat_map(|(id, list)| {
        list.on_lines(uri, line, line).map(move |(hunk, _)| (format!("Under review {id}"), hunk))
    });
    parts.extend(unread.chain(reviewed).map(|(title, hunk)| {
        let note = hunk.note.as_ref().map(|note| format!(" · {}", markdown(note)));
        let diff = (!hunk.diff.is_empty()).then(|| fenced("diff", &hunk.diff));
        format!("**{title}**{}\n\n{}", note.unwrap_or_default(), diff.unwrap_or_default())
    }));
    let listed = server.unread.files.get(uri).map(|unread| unread.source.clone());
    let source = listed.or_else(|| Some(Source::at(&uris::key(uri).ok()?)));
    Hovered {
        parts,
        line: line as usize + 1,
        source: source.filter(|_| server.unread_thread.is_some()),
    }
}

impl Hovered {
    pub async fn with_author(mut self, home: Home) -> Option<Hover> {
        if let Some(source) = self.source {
            let blame = move || {
                let lines = Peer::open(home.clone()).ok()?.unread().blame(&source).ok()?;
                let own = lines.into_iter().find(|authored| authored.line == self.line)?;
                let (when, state) =
                    (ago(own.time, home.now()), if own.read { "read" } else { "unread" });
                let (agent, goal) = (markdown(&own.agent), markdown(&one_line(&own.goal, 300)));
                Some(format!(
                    "**{agent}** wrote this line {when}, in run {} · {state}\n\n> {goal}",
                    own.run
                ))
            };
            self.parts.extend(tokio::task::spawn_blocking(blame).await.ok().flatten());
        }
        let value = self.parts.join("\n\n---\n\n");
        let contents = HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value });
        (!self.parts.is_empty()).then_some(Hover { contents, range: None })
    }
}

fn describe(view: &View, mark: &Mark) -> Option<String> {
    let (proposal, title, detail) = match &mark.about {
        About::Comment { comment, anchor } => return Some(thread(comment, *anchor)),
        About::Listed(id) => return view.listed.get(id).map(|it| thread(it, listed_anchor(it))),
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
    let mut blocks = vec![format!("**{}** · {}", markdown(&comment.label()), comment.id)];
    if let Some(quote) = comment.quote().filter(|_| anchor != Anchor::Exact) {
        let now = if anchor == Anchor::Changed { "has changed" } else { "is gone" };
        blocks.push(format!("It was made on this text, which {now}:\n{}", fenced("", quote)));
    }
    blocks.extend((!comment.body.is_empty()).then(|| prose(&comment.body)));
    blocks.extend(
        comment.replacement.iter().map(|text| format!("Replace with:\n{}", fenced("", text))),
    );
    for reply in &comment.replies {
        let unsent = match comment.thread {
            Some(_) if reply.is_unposted() => " (not posted)",
            None if !reply.sent => " (unsent)",
            _ => "",
        };
        blocks.push(format!("**{}**{unsent}: {}", markdown(&reply.writer()), prose(&reply.body)));
    }
    blocks.extend(comment.progress().map(|words| markdown(&words)));
    if let Some(delivery) = &comment.delivery {
        blocks.extend(delivery.message.as_deref().map(prose));
        blocks.extend(delivery.change.iter().map(|change| fenced("diff", change)));
    }
    blocks.join("\n\n")
}

/// A writer's words as Markdown in which their code is code, and nothing else acts.
fn prose(text: &str) -> String {
    let (mut out, mut lines) = (String::new(), text.lines());
    while let Some(line) = lines.next() {
        let language = line.trim_start().trim_start_matches('`');
        let fence = line.trim_start().strip_suffix(language).unwrap_or_default();
        if fence.len() >= 3 && !language.contains('`') {
            let code = Vec::from_iter(lines.by_ref().take_while(|line| line.trim() != fence));
            out += &format!("\n\n{}\n", fenced(language.trim(), &code.join("\n")));
            continue;
        }
        // Between single backticks is code. Any other use of them stays text.
        let parts = Vec::from_iter(line.split('`'));
        if parts.len() % 2 == 1 && !line.contains("``") {
            for (at, part) in parts.into_iter().enumerate() {
                out += &if at % 2 == 1 { format!("`{}`", visible(part)) } else { markdown(part) };
            }
        } else {
            out += &markdown(line);
        }
        out += "  \n";
    }
    out.trim_end().to_owned()
}

#[test]
fn code_in_a_reply_is_code_and_links_are_not() {
    let drawn = prose("Use `a<b>` or [x](y):\n```rust\nlet a = *b;\n```\nan open ` [z](y)");
    for part in [
        "Use `a<b>`",
        "\n```rust\nlet a = *b;\n```\n",
        &markdown("[x](y)"),
        &markdown("an open ` [z](y)"),
    ] {
        assert!(drawn.contains(part), "{part} in {drawn}");
    }
}
