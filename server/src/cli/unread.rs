//! `unread`, `keep`, `revert`, `take-back` and `blame`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use countersign_agents::hook::end_interrupted_turns;
use countersign_review::changes::ChangedFile;
use countersign_review::comments::Target;
use countersign_review::unread::HunkRef;
use countersign_review::{Peer, ReviewId};
use countersign_text::lines::without_bom;
use countersign_text::visible::one_line;
use countersign_workspace::paths::real_path;
use countersign_workspace::{Error, Result, Workspace, ago, count, fail, files};

use super::draw::{self, BOLD, DIM, YELLOW};
use super::exit::Exit;
use super::terminal::Terminal;
use super::{changes, unread_prompt};
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum UnreadCommand {
    /// Read what agents wrote and you have not read; hunk by hunk on a terminal
    Unread {
        /// Only in these files and folders
        paths: Vec<PathBuf>,
        #[arg(long)]
        json: bool,
        /// Only name the files, and exit 1 if there are any
        #[arg(long)]
        check: bool,
    },
    /// Mark changes as read, in the unread diff and in the newest open review
    Keep {
        #[command(flatten)]
        chosen: Chosen,
        /// In this review; `--hunk` then counts its unread hunks, as `show` prints them
        #[arg(long, value_name = "REVIEW")]
        review: Option<String>,
    },
    /// Take unread changes out of their files
    Revert {
        #[command(flatten)]
        chosen: Chosen,
        /// Tell the agent why
        #[arg(short, long, value_name = "REASON", allow_hyphen_values = true)]
        message: Option<String>,
    },
    /// Take back the latest keep or revert; repeat to go further back
    TakeBack,
    /// List the lines of a file that agents wrote
    Blame {
        file: PathBuf,
        #[arg(long)]
        json: bool,
    },
}

#[derive(Args)]
pub struct Chosen {
    /// Files and folders
    #[arg(required_unless_present_any = ["all", "hunk", "folded"])]
    paths: Vec<PathBuf>,
    /// Only these hunks, counting from 1 through the files in the order of `unread`
    #[arg(long, value_name = "N[,N…]", value_delimiter = ',')]
    hunk: Vec<usize>,
    /// Only the folded files: lock files, generated files, white space and moved code
    #[arg(long, conflicts_with = "hunk")]
    folded: bool,
    /// All that is unread
    #[arg(long, conflicts_with_all = ["paths", "hunk", "folded"])]
    all: bool,
}

impl UnreadCommand {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let paths = match &self {
            Self::Unread { paths, .. } => paths,
            Self::Keep { chosen, .. } | Self::Revert { chosen, .. } => &chosen.paths,
            Self::Blame { file, .. } => std::slice::from_ref(file),
            Self::TakeBack => &[],
        };
        let elsewhere = session.in_work_tree_of(&real(paths)?)?;
        let session @ Session { peer, workspace, .. } = elsewhere.as_ref().unwrap_or(session);
        // What such a turn wrote last is journalled only at its end.
        end_interrupted_turns(peer)?;
        match self {
            Self::Unread { paths, json, check } => {
                return unread(session, &real(&paths)?, json, check);
            }
            Self::Keep { chosen, review } => {
                peer.home.require_developer("keep")?;
                chosen.keep(session, review.map(|id| id.parse()).transpose()?)?;
            }
            Self::Revert { chosen, message } => {
                peer.home.require_developer("revert")?;
                revert(peer, workspace, &chosen.hunks(session)?, message.as_deref())?;
            }
            Self::TakeBack => note!("{}.", peer.unread().take_back(workspace, None)?.taken_back()),
            Self::Blame { file, json } => blame(session, &real_path(&file)?, json)?,
        }
        Ok(Exit::Done)
    }
}

fn unread(
    Session { peer, workspace, .. }: &Session,
    paths: &[PathBuf],
    json: bool,
    check: bool,
) -> Result<Exit> {
    let is_read_here = !json && !check && std::io::stdout().is_terminal();
    if let Some(terminal) = is_read_here.then(|| Terminal::open(&peer.home)).flatten() {
        return unread_prompt::go_through(&terminal, peer, workspace, paths).map(|()| Exit::Done);
    }
    let files = list(peer, workspace, paths)?;
    if json {
        draw::json(&Vec::from_iter(files.iter().map(|file| file.json(workspace, false))))?;
    } else if files.is_empty() {
        note!("Nothing is unread.");
    } else if check {
        for file in &files {
            say!("{}", changes::heading(workspace, file));
        }
        note!("Unread: {}. See `countersign unread`.", count(files.len(), "file"));
    } else {
        for file in &files {
            match file.folded.filter(|_| paths.is_empty()) {
                Some(_) => say!("{}", changes::heading(workspace, file)),
                None => say!("{}\n", changes::whole_file(workspace, file)),
            }
        }
        if paths.is_empty() && files.iter().any(|file| file.folded.is_some()) {
            note!(
                "Name a folded file to see it, or keep them all with `countersign keep --folded`."
            );
        }
        // A keep that follows is then held to what was printed.
        if !peer.home.inside_run {
            peer.unread().note_printed(workspace, paths, &files)?;
        }
    }
    Ok(Exit::done_if(!check || files.is_empty()))
}

/// A mistyped path is an error, or else `--check` would pass.
fn list(peer: &Peer, workspace: &Workspace, paths: &[PathBuf]) -> Result<Vec<ChangedFile>> {
    let files = peer.unread().list(workspace, paths)?;
    let is_unknown = |path: &&PathBuf| {
        path.symlink_metadata().is_err() && !files.iter().any(|file| file.is_under(path))
    };
    match paths.iter().find(is_unknown) {
        Some(path) => fail!("there is no file or folder {}", workspace.name(path)),
        None => Ok(files),
    }
}

impl Chosen {
    fn hunks(&self, Session { peer, workspace, .. }: &Session) -> Result<Vec<HunkRef>> {
        self.among(peer, workspace, &list(peer, workspace, &real(&self.paths)?)?)
    }

    fn among(
        &self,
        peer: &Peer,
        workspace: &Workspace,
        files: &[ChangedFile],
    ) -> Result<Vec<HunkRef>> {
        let files = files.iter().filter(|file| !self.folded || file.folded.is_some());
        let hunks = self.numbered(files.flat_map(HunkRef::all_of).collect())?;
        peer.unread().require_printed(workspace, &hunks).map(|()| hunks)
    }

    fn numbered(&self, hunks: Vec<HunkRef>) -> Result<Vec<HunkRef>> {
        if self.hunk.is_empty() || hunks.is_empty() {
            return Ok(hunks);
        }
        let pick = |number: &usize| {
            let hunk = number.checked_sub(1).and_then(|at| hunks.get(at)).cloned();
            hunk.ok_or_else(|| {
                Error::new(format!("there is no hunk {number}, only 1 to {}", hunks.len()))
            })
        };
        self.hunk.iter().map(pick).collect()
    }

    /// Keeps in the `named` review. With none, in the unread diff and in the newest open review that
    /// has something to read there.
    fn keep(&self, session: &Session, named: Option<ReviewId>) -> Result<()> {
        let (Session { peer, workspace, .. }, paths) = (session, real(&self.paths)?);
        let reviews = peer.reviews();
        let open = match named {
            Some(id) => vec![reviews.get(id)?],
            None => reviews.pending(workspace)?,
        };
        let mut is_in_review = false;
        for review in open.iter().rev() {
            let listing = match reviews.listing(review) {
                Err(_) if named.is_none() => continue,
                listing => listing?,
            };
            is_in_review |= !paths.is_empty()
                && paths.iter().all(|path| listing.files.iter().any(|it| it.whole.is_under(path)));
            let hunks = listing.left_under(&paths, self.folded);
            if hunks.is_empty() {
                continue;
            }
            let unread =
                if named.is_some() { Vec::new() } else { peer.unread().list(workspace, &paths)? };
            // Where there is an unread diff, the numbers are its own.
            if !self.hunk.is_empty() && !unread.is_empty() {
                break;
            }
            let (hunks, unread) = (self.numbered(hunks)?, self.among(peer, workspace, &unread)?);
            // In the review's files, only what it shows or what `unread` has printed was seen.
            let printed = peer.unread().was_printed(workspace, &unread)?;
            let seen = unread.into_iter().zip(printed);
            let seen =
                seen.filter(|(it, printed)| printed.is_some() || listing.file(&it.path).is_none());
            let unread = Vec::from_iter(seen.map(|(hunk, _)| hunk));
            let is_among =
                |hunks: &[HunkRef], path: &PathBuf| hunks.iter().any(|it| it.path == *path);
            let mut changed = reviews.changed_since_shown(review, &listing)?;
            changed.retain(|path| is_among(&hunks, path));
            match changed.iter().find(|path| !is_among(&unread, path)) {
                // What `unread` printed is kept there, and then counts here too.
                None if !changed.is_empty() => break,
                None => note!(
                    "Marked {} as read in review {}.",
                    reviews.keep(review, &listing, &hunks, &unread)?.what,
                    review.id
                ),
                Some(path) => {
                    let cause = format!(
                        "{} has changed since review {} was shown",
                        workspace.name(path),
                        review.id
                    );
                    return Err(Error::conflict(cause).hint(format!(
                        "nothing was marked as read; see it with `countersign show {}`",
                        review.id
                    )));
                }
            }
            return Ok(());
        }
        match named {
            Some(_) => keep(peer, workspace, &[]),
            None if is_in_review => keep(
                peer,
                workspace,
                &self.among(peer, workspace, &peer.unread().list(workspace, &paths)?)?,
            ),
            None => keep(peer, workspace, &self.hunks(session)?),
        }
    }
}

pub fn keep(peer: &Peer, workspace: &Workspace, hunks: &[HunkRef]) -> Result<()> {
    match hunks {
        [] => note!("Nothing is unread there."),
        _ => note!("Kept {}.", peer.unread().keep(workspace, hunks)?.what),
    }
    Ok(())
}

pub fn revert(
    peer: &Peer,
    workspace: &Workspace,
    hunks: &[HunkRef],
    reason: Option<&str>,
) -> Result<()> {
    note!("Reverted {}.", peer.unread().revert(workspace, hunks, reason)?.what);
    for path in peer
        .editors()
        .unsaved_paths()?
        .iter()
        .filter(|path| hunks.iter().any(|it| it.path == **path))
    {
        note!("{} has unsaved typing in an editor. Save it there.", workspace.name(path));
    }
    Ok(())
}

/// A file as the developer last knew it, to comment on.
pub fn old_side(peer: &Peer, workspace: &Workspace, path: &Path) -> Result<Target> {
    let (name, unread) = (workspace.name(path), peer.unread());
    let [old, new] = unread.sides(&unread.source(workspace, path)?)?;
    let file = old.file.as_ref().filter(|_| old != new);
    let file =
        file.ok_or_else(|| Error::new(format!("{name} has no old side in the unread diff")))?;
    files::require_text(name, file)?;
    Ok(Target { path: path.to_owned(), text: without_bom(&file.content).to_vec(), span: None })
}

fn blame(Session { peer, workspace, .. }: &Session, path: &Path, json: bool) -> Result<()> {
    let text = Target::file(path)?.text;
    let lines = peer.unread().blame(&peer.unread().source(workspace, path)?)?;
    if json {
        return draw::json(&lines);
    }
    let text = countersign_text::lines::Lines::new(&text);
    for group in lines.chunk_by(|a, b| (a.run, a.read, a.line + 1) == (b.run, b.read, b.line)) {
        let first = &group[0];
        let (agent, when) = (one_line(&first.agent, 40), ago(first.time, peer.home.now()));
        let state =
            if first.read { "read".to_owned() } else { format!("{YELLOW}unread{YELLOW:#}") };
        say!("{BOLD}{}{BOLD:#} {agent}, {when}, {state}: {}", first.run, one_line(&first.goal, 80));
        for line in group.iter().map(|authored| authored.line).filter(|line| *line <= text.count())
        {
            let content = String::from_utf8_lossy(text.content(line - 1));
            say!("{DIM}{line:>6}{DIM:#} {}", countersign_text::visible::visible(&content));
        }
    }
    if lines.is_empty() {
        note!("No agent wrote a line of {}.", workspace.name(path));
    }
    Ok(())
}

/// A link at the end of a path stands for itself, since that is what an agent changed.
fn real(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let real = |path: &PathBuf| match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if path.is_symlink() => {
            Ok(real_path(&Path::new(".").join(folder))?.join(name))
        }
        _ => real_path(path),
    };
    paths.iter().map(real).collect()
}
