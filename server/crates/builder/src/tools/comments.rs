//! An agent's side of comment threads, for the Builder and the MCP server alike.

use std::path::Path;

use countersign_review::comments::{self, Author, NewComment, Target};
use countersign_review::{CommentId, Peer};
use countersign_text::lines::without_bom;
use countersign_workspace::{Result, Workspace, fail, files};

use super::schema::{ArgType, Arguments};
use super::tool;
use crate::models::Tool;

pub fn tools() -> [Tool; 3] {
    let (id, body) = (("id", ArgType::Text, "Such as c7"), ("body", ArgType::Text, ""));
    [
        tool("reply_to_comment", "Reply to a comment, and leave it open.", &[id, body]),
        tool(
            "resolve_comment",
            "Close a comment, once what it asks for is done.",
            &[id, ("body?", ArgType::Text, "A last reply")],
        ),
        tool(
            "add_comment",
            "Leave the developer a comment on a file, or on a piece of it.",
            &[
                ("path", ArgType::Text, ""),
                body,
                ("quote?", ArgType::Text, "The piece, exactly as in the file and unique in it"),
                ("line?", ArgType::Number, "In place of a quote; 1-based"),
            ],
        ),
    ]
}

/// Calls one of [`tools`], and says what was done, such as "resolved comment c7".
pub fn call(
    peer: &Peer,
    workspace: &Workspace,
    tool: &str,
    given: Arguments<'_>,
) -> Result<String> {
    if tool == "add_comment" {
        return add(peer, workspace, given);
    }
    let id = given.text("id")?.parse::<CommentId>()?;
    let sent = peer.comments().sent(workspace)?;
    if !sent.comments.iter().any(|placed| placed.comment.id == id) {
        fail!("there is no open comment {id}");
    }
    let resolves = tool == "resolve_comment";
    peer.atomically(|| {
        if !resolves || given.optional("body").is_some() {
            peer.comments().reply(id, Author::Agent, given.text("body")?)?;
        }
        resolves.then(|| peer.comments().resolve(id, None, Author::Agent)).transpose()
    })?;
    Ok(format!("{} comment {id}", if resolves { "resolved" } else { "replied to" }))
}

fn add(peer: &Peer, workspace: &Workspace, given: Arguments<'_>) -> Result<String> {
    let named = Path::new(given.text("path")?);
    let path = workspace.resolve(&peer.home, named)?;
    let name = workspace.name(&path);
    if let Some(secret) = workspace.secret(named) {
        fail!("{} usually holds secrets, and takes no comment of yours", workspace.name(&secret));
    }
    let Some(file) = peer.editors().current(&path)?.file else { fail!("there is no file {name}") };
    files::require_text(&name, &file)?;
    let whole = Target { path, text: without_bom(&file.content).to_vec(), span: None };
    let target = match (given.optional("quote"), given.number("line")) {
        (Some(quote), _) => whole.quoting(quote)?,
        (None, Some(line)) => whole.at(&line.to_string())?,
        (None, None) => whole,
    };
    let new = NewComment {
        target: Some(target),
        kind: comments::CommentKind::Comment,
        author: Author::Agent,
        body: given.text("body")?.to_owned(),
        replacement: None,
    };
    Ok(format!("left comment {} on {name}", peer.comments().add(workspace, new)?.id))
}
