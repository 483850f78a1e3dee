//! `comment` and `send`: adds, lists and answers comments, and sends the drafts to an agent.

use std::collections::HashSet;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use countersign_agents::hook::end_interrupted_turns;
use countersign_review::comments::{
    Anchor, Author, CommentKind, Feedback, NewComment, Placed, Target,
};
use countersign_text::visible::{one_line, visible};
use countersign_workspace::paths::real_path;
use countersign_workspace::{Error, ErrorKind, Result, Workspace};

use super::draw::{self, BOLD, DIM, YELLOW};
use super::exit::Exit;
use super::unread;
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum CommentsCommand {
    /// Add, list and answer review comments
    #[command(subcommand)]
    Comment(CommentAction),
    /// Send the drafts to the agents that wrote their lines, and print them as feedback
    Send {
        /// Only these comments
        #[arg(value_name = "ID")]
        ids: Vec<String>,
        /// Send them to this agent; `countersign status` prints the ids
        #[arg(long, value_name = "AGENT_ID")]
        to: Option<String>,
        #[arg(long)]
        json: bool,
    },
    /// Print an agent's last message, and name a file of it on which you can comment
    Message {
        /// By default, the workspace's newest agent
        #[arg(value_name = "AGENT_ID")]
        agent: Option<String>,
        /// Print only the file's path
        #[arg(long)]
        path: bool,
    },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum CommentAction {
    /// Add a draft, and print its id
    Add {
        /// Without a file, the comment is on the whole review
        file: Option<PathBuf>,
        #[command(flatten)]
        range: Range,
        #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
        #[arg(required_unless_present_any = ["suggest", "delete"])]
        message: Option<String>,
        /// Put it on the old side of this review, or of the diff called `unread`
        #[arg(long, value_name = "REVIEW|unread", requires = "file")]
        old: Option<String>,
        /// Count in the file as this review shows it, where that is not as it is on disk
        #[arg(long, value_name = "REVIEW", requires = "file", conflicts_with = "old")]
        new: Option<String>,
        /// Ask for an answer, not a change
        #[arg(long, group = "kind")]
        question: bool,
        /// Suggest this text in place of the range
        #[arg(long, group = "kind", value_name = "TEXT", allow_hyphen_values = true)]
        suggest: Option<String>,
        /// Suggest deleting the range
        #[arg(long, group = "kind")]
        delete: bool,
    },
    /// List unresolved comments
    List {
        /// Only in these files and folders
        paths: Vec<PathBuf>,
        /// List the resolved ones instead
        #[arg(long)]
        resolved: bool,
        #[arg(long)]
        json: bool,
    },
    /// Add to a comment's thread
    Reply {
        id: String,
        #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
        message: String,
    },
    /// Rewrite a draft
    Edit {
        #[command(flatten)]
        comment: CommentVersion,
        #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
        message: String,
    },
    /// Mark a comment as dealt with
    Resolve(CommentVersion),
    /// Take a resolved comment up again
    Reopen { id: String },
    /// Delete a comment and its thread
    Delete(CommentVersion),
    /// Put a comment on other text
    Place {
        id: String,
        file: PathBuf,
        #[command(flatten)]
        range: Range,
    },
    /// Make the change that a comment suggests, as a run that can be undone
    Apply { id: String },
}

#[derive(Args)]
#[group(multiple = false, requires = "file")]
pub struct Range {
    /// Lines and columns count from 1, and an end column is exclusive
    #[arg(long, value_name = "L[:C][-L[:C]]")]
    at: Option<String>,
    /// The one place in the file that has this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    quote: Option<String>,
}

#[derive(Args)]
pub struct CommentVersion {
    id: String,
    /// Refuse if the comment has changed since this generation
    #[arg(long, value_name = "N")]
    generation: Option<u32>,
}

impl CommentsCommand {
    pub fn run(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Comment(command) => command.run(session)?,
            Self::Send { ids, to, json } => send(session, &ids, to, json)?,
            Self::Message { agent, path } => message(session, agent, path)?,
        }
        Ok(Exit::Done)
    }
}

fn send(session: &Session, ids: &[String], to: Option<String>, json: bool) -> Result<()> {
    let Session { peer, workspace, .. } = session;
    end_interrupted_turns(peer)?;
    let to = to.map(|id| peer.agents().named(&id)).transpose()?;
    let ids = ids.iter().map(|id| id.parse()).collect::<Result<Vec<_>>>()?;
    let feedback =
        peer.deliveries().to_send(std::slice::from_ref(workspace), &ids, to.is_some())?;
    if json {
        draw::deliver(&serde_json::to_string_pretty(&feedback.listed())?)?;
    } else if !feedback.is_empty() {
        draw::deliver(feedback.markdown().trim_end())?;
    }
    note!("{}.", peer.deliveries().send(&feedback, to.as_ref())?.words());
    Ok(())
}

fn message(session: &Session, agent: Option<String>, only_path: bool) -> Result<()> {
    let Session { peer, workspace, .. } = session;
    let agent = match agent {
        Some(id) => peer.agents().named(&id)?,
        None => peer.deliveries().last_speaker(workspace)?,
    };
    let path = peer.deliveries().last_message(&agent)?;
    let name = path.to_string_lossy();
    if only_path {
        return draw::result(format_args!("{name}"));
    }
    say!("{}", visible(String::from_utf8_lossy(&Target::file(&path)?.text).trim_end()));
    let file = shell_words::quote(&name);
    note!("Comment on it for {agent} with `countersign comment add {file} --at LINE -m TEXT`.");
    Ok(())
}

impl CommentAction {
    fn run(self, session: &Session) -> Result<()> {
        let peer = &session.peer;
        let author = if peer.home.inside_run { Author::Agent } else { Author::Developer };
        match self {
            Self::Add { file, range, old, new, message, question, suggest, delete } => {
                let kind = match (question, &suggest, delete) {
                    (true, ..) => CommentKind::Question,
                    (_, Some(_), _) => CommentKind::Suggestion,
                    (.., true) => CommentKind::Deletion,
                    _ => CommentKind::Comment,
                };
                let side = old.as_deref().filter(|id| *id != "unread").or(new.as_deref());
                let review = side.map(|id| peer.reviews().get(id.parse()?)).transpose()?;
                let whole = |file: PathBuf| match &review {
                    Some(review) => peer.reviews().listing(review)?.side(
                        review,
                        &real_path(&file)?,
                        old.is_some(),
                    ),
                    None if old.is_some() => {
                        unread::old_side(peer, &session.workspace, &real_path(&file)?)
                    }
                    None => Target::file(&real_path(&file)?),
                };
                let target = file.map(|file| range.within(whole(file)?)).transpose()?;
                let body = message.unwrap_or_default();
                let new = NewComment { target, kind, author, body, replacement: suggest };
                let added = match old {
                    Some(_) => peer.comments().add_on_old_side(&session.workspace, new)?,
                    None => peer.comments().add(&session.workspace, new)?,
                };
                if let Some(review) = review {
                    peer.forge_threads().note_series(added.id, &review.series)?;
                }
                say!("{}", added.id);
            }
            Self::List { paths, resolved, json } => list(session, &paths, resolved, json)?,
            Self::Reply { id, message } => {
                // A hook has recorded an agent's answer already, before the agent runs it.
                let is_repeated = peer.comments().get(id.parse()?)?.ends_with_answer(&message)
                    && peer.agents().above_this_process()?.is_some();
                if !is_repeated {
                    peer.comments().reply(id.parse()?, author, &message)?;
                }
            }
            Self::Edit { comment, message } => {
                let edited =
                    peer.comments().edit(comment.id.parse()?, comment.generation, &message);
                edited.map_err(|error| match error.kind {
                    ErrorKind::Conflict => {
                        let hint = error.hint.as_deref().unwrap_or_default();
                        let hint = format!("{hint}. Your text was:\n{message}");
                        Error { hint: Some(hint), ..error }
                    }
                    _ => error,
                })?;
            }
            Self::Resolve(CommentVersion { id, generation }) => {
                peer.comments().resolve(id.parse()?, generation, author)?;
            }
            Self::Reopen { id } => drop(peer.comments().reopen(id.parse()?)?),
            Self::Delete(CommentVersion { id, generation }) => {
                peer.comments().delete(id.parse()?, generation)?
            }
            Self::Place { id, file, range } => drop(
                peer.comments()
                    .place(id.parse()?, &range.within(Target::file(&real_path(&file)?)?)?)?,
            ),
            Self::Apply { id } => peer.suggestions().apply(id.parse()?, None)?,
        }
        Ok(())
    }
}

impl Range {
    fn within(&self, whole: Target) -> Result<Target> {
        match (&self.at, &self.quote) {
            (Some(range), _) => whole.at(range),
            (_, Some(quote)) => whole.quoting(quote),
            _ => Ok(whole),
        }
    }
}

fn list(session: &Session, paths: &[PathBuf], resolved: bool, json: bool) -> Result<()> {
    let Session { peer, workspace, .. } = session;
    let find = |workspace: &Workspace| match resolved {
        true => peer.comments().placed_resolved(workspace),
        false => peer.comments().update_places(workspace),
    };
    let mut comments = if paths.is_empty() { find(workspace)? } else { Vec::new() };
    for named in paths {
        let path = real_path(named)?;
        let mut found = find(&session.workspace_of(&path)?)?;
        found.retain(|placed| {
            placed.comment.path.as_ref().is_some_and(|own| own.starts_with(&path))
        });
        if found.is_empty() && !path.exists() {
            note!("There is no file or folder {}.", workspace.name(named));
        }
        comments.append(&mut found);
    }
    peer.upkeep().restore_offer().iter().for_each(|offer| note!("{offer}"));
    let mut seen = HashSet::new();
    comments.retain(|placed| seen.insert(placed.comment.id));
    if json {
        draw::json(&comments.iter().map(|placed| placed.listed(workspace)).collect::<Vec<_>>())?;
    } else {
        draw_threads(session, &comments, resolved)?;
    }
    // A program in a run has no other way to hear a reply, and may resolve only what it has heard.
    comments.retain(|it| it.comment.has_unheard_reply() && it.comment.delivery.is_none());
    if peer.home.inside_run && !comments.is_empty() {
        peer.deliveries()
            .mark_arrived(&Feedback { workspace: workspace.clone(), comments }, None)?;
    }
    Ok(())
}

fn draw_threads(session: &Session, comments: &[Placed], resolved: bool) -> Result<()> {
    let Session { peer, workspace, .. } = session;
    if comments.is_empty() {
        note!("No {} comments.", if resolved { "resolved" } else { "unresolved" });
    }
    let in_view = peer.comments().by_file(workspace)?.into_values().flatten();
    for id in in_view.filter(|comment| comment.unseen && !resolved).map(|comment| comment.id) {
        note!(
            "An agent resolved {id} with an answer: read it with `countersign show {id}`, and dismiss it with `countersign comment resolve {id}`."
        );
    }
    comments
        .iter()
        .try_for_each(|placed| draw::result(format_args!("{}", thread(workspace, placed))))
}

pub fn thread(workspace: &Workspace, placed: &Placed) -> String {
    let comment = &placed.comment;
    let name =
        comment.path.as_ref().map_or("the whole review".to_owned(), |path| workspace.name(path));
    let lines = placed.lines().map(|lines| format!(":{lines}")).unwrap_or_default();
    let anchor = match placed.anchor {
        Anchor::Exact => "",
        Anchor::Changed => " changed",
        Anchor::Unanchored => " unanchored",
    };
    let label = comment.label().to_lowercase();
    let mut out = vec![format!(
        "{BOLD}{} {name}{lines}{BOLD:#} {label}{YELLOW}{anchor}{YELLOW:#}",
        comment.id
    )];
    out.extend(comment.quote().map(|quote| format!("    {DIM}> {}{DIM:#}", one_line(quote, 100))));
    out.extend(
        comment.replacement.iter().map(|text| draw::indented(&format!("Replace with: {text}"))),
    );
    out.extend((!comment.body.is_empty()).then(|| draw::indented(&comment.body)));
    let replies = comment.replies.iter();
    out.extend(replies.map(|reply| draw::indented(&format!("{}: {}", reply.writer(), reply.body))));
    out.extend(comment.progress().map(|words| format!("    {DIM}{words}{DIM:#}")));
    out.extend(comment.delivery.iter().filter_map(|it| it.message.as_deref()).map(draw::indented));
    let change = comment.delivery.iter().filter_map(|delivery| delivery.change.as_deref());
    out.extend(change.flat_map(str::lines).map(|line| format!("    {}", draw::diff(line))));
    out.join("\n")
}
