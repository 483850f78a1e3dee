//! Finds a command's own edits of a file that version control changed too.
//!
//! The file is taken through version control's steps, as it would have gone had the command edited
//! nothing. Each commit or stash on the way shows what the work tree really held, and so does the
//! end. Whatever differs there is the command's edit.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use countersign_text::hunk;
use countersign_text::lines::with_line_ends;
use countersign_workspace::files::{File, LINK};
use countersign_workspace::version_control::StepKind::{self, *};

use super::combine::{Clash, combine, is_conflict_of};
use countersign_workspace::Workspace;
use countersign_workspace::secrets::holds_secrets;

#[derive(Clone)]
pub(super) struct Edit {
    pub path: PathBuf,
    pub before: Option<File>,
    pub after: Option<File>,
}

impl Edit {
    pub fn holds_secrets(&self, workspace: &Workspace) -> bool {
        let mut files = self.before.iter().chain(&self.after).filter(|file| file.mode != LINK);
        files.any(|file| holds_secrets(workspace.relative(&self.path), &file.content))
    }
}

/// One step of version control, with its two versions read.
pub(super) type Step = (StepKind, Edit);

/// Past this many steps that may or may not have happened, the likelier reading is taken untried.
const MOST_DOUBTS: usize = 6;

/// The edits that are left of `whole` once the `steps` are taken out, oldest first.
pub(super) fn own_edits(whole: Edit, steps: &[Step]) -> Vec<Edit> {
    let Edit { path, before, after } = whole;
    let versions = || steps.iter().flat_map(|(_, step)| [&step.before, &step.after]);
    let form = Form::of(after.as_ref().or(before.as_ref()), versions().rev());
    let start = Form::of(before.as_ref(), versions()).to_stored(before.clone());
    let end = form.to_stored(after.clone());
    let is_doubt = |at: &usize| matches!(steps[*at].0, ProbablyMoved | PerhapsApplied);
    let mut doubts = Vec::from_iter((0..steps.len()).filter(is_doubt));
    doubts.sort_by_key(|at| steps[*at].0 == PerhapsApplied);
    doubts.truncate(MOST_DOUBTS);
    // Of the readings of the steps in doubt, the one that leaves the least to the command is right.
    let mut best = (usize::MAX, Vec::new());
    let moves = steps.iter().filter(|(kind, _)| matches!(kind, Moved | ProbablyMoved)).count();
    for reading in 0..1_usize << (doubts.len() + usize::from(moves > 1)) {
        let mut replay = Replay { file: start.clone(), ..Replay::default() };
        for (at, step) in steps.iter().enumerate() {
            let doubt = doubts.iter().position(|doubt| *doubt == at);
            let is_likely = step.0 != PerhapsApplied;
            if is_likely != doubt.is_some_and(|bit| reading >> bit & 1 == 1) {
                replay.take(step);
            }
            // Uncommitted work that was not put away is taken up by a commit that has it too.
            if reading >> doubts.len() == 1 {
                replay.make_move();
            }
        }
        let edits = replay.finish(&path, end.clone());
        let size = edits.iter().map(size).sum();
        if size < best.0 {
            best = (size, edits);
        }
        if size == 0 {
            break;
        }
    }
    // Edits that went along with a rename are now those of the new name.
    let is_in_end = |edit: &Edit| combine(&edit.before, &end, &edit.after, Clash::Theirs) == end;
    if end.is_some() && best.1.iter().any(|edit| edit.path != path && is_in_end(edit)) {
        best.1.iter_mut().for_each(|edit| edit.path.clone_from(&path));
    }
    let mut edits = Vec::<Edit>::new();
    for edit in best.1 {
        match edits.last_mut() {
            Some(last) if last.path == edit.path && last.after == edit.before => {
                last.after = edit.after
            }
            _ => edits.push(edit),
        }
    }
    edits.retain(|edit| edit.before != edit.after);
    let in_tree = |edit: Edit| Edit {
        before: if edit.before == start { before.clone() } else { form.to_tree(edit.before) },
        after: if edit.after == end { after.clone() } else { form.to_tree(edit.after) },
        ..edit
    };
    edits.into_iter().map(in_tree).collect()
}

#[derive(Default)]
struct Replay<'a> {
    /// The file before the moves and the stashes below.
    file: Option<File>,
    /// Moves are made as one, when the file is next seen. Uncommitted work may have been put away
    /// meanwhile, and need not fit the versions in between.
    moved: Option<[&'a Option<File>; 2]>,
    /// Nothing tells when a stash was applied, so each waits until it fits.
    applied: Vec<&'a Edit>,
    edits: Vec<Edit>,
}

impl<'a> Replay<'a> {
    fn take(&mut self, (kind, step): &'a Step) {
        match (kind, self.moved) {
            (Moved | ProbablyMoved, Some([from, to])) if *to == step.before => {
                self.moved = Some([from, &step.after]);
            }
            (Moved | ProbablyMoved, _) => {
                self.make_move();
                self.moved = Some([&step.before, &step.after]);
            }
            (Unstashed | PerhapsApplied, _) => self.applied.push(step),
            (Conflicted, _) => {
                let markers = |file: &Option<File>| {
                    file.as_ref().map_or(0, |it| it.content.find_iter("<<<<<<< ").count())
                };
                if markers(&step.after) > markers(&step.before) {
                    (self.file, self.moved, self.applied) = (step.after.clone(), None, Vec::new());
                }
            }
            (Recorded, _) => {
                self.make_move();
                self.applied.retain(|Edit { before, after, .. }| {
                    let [ours, theirs] = [Clash::Ours, Clash::Theirs]
                        .map(|it| combine(before, &self.file, after, it));
                    let fits = ours == theirs;
                    if fits {
                        self.file = ours;
                    }
                    !fits
                });
                // What the file already has was there before the command, and is not its edit.
                let seen = combine(&step.before, &self.file, &step.after, Clash::Theirs);
                self.see(&step.path, seen);
            }
        }
    }

    fn finish(mut self, path: &Path, end: Option<File>) -> Vec<Edit> {
        // With `--autostash` or `checkout -m`, git marks where uncommitted work did not fit.
        if self.moved.is_some_and(|[from, to]| is_conflict_of(from, to, &self.file, &end)) {
            return self.edits;
        }
        self.make_move();
        for Edit { before, after, .. } in std::mem::take(&mut self.applied) {
            self.file = combine(before, &self.file, after, Clash::Ours);
        }
        self.see(path, end);
        self.edits
    }

    /// Uncommitted work wins, so that it comes back if the move threw it away.
    fn make_move(&mut self) {
        if let Some([from, to]) = self.moved.take() {
            self.file = combine(from, &self.file, to, Clash::Ours);
        }
    }

    fn see(&mut self, path: &Path, after: Option<File>) {
        if after != self.file {
            let before = std::mem::replace(&mut self.file, after.clone());
            self.edits.push(Edit { path: path.to_owned(), before, after });
        }
    }
}

/// The lines that an edit changes, and one for the edit itself.
fn size(Edit { before, after, .. }: &Edit) -> usize {
    let [old, new] = [before, after].map(|file| file.as_ref().map_or(&[][..], |it| &it.content));
    let changes = hunk::changes(old, new, |line| line);
    1 + changes.iter().map(|change| change.old.len() + change.new.len()).sum::<usize>()
}

/// How a file in the work tree differs from its versions in the repository, which know only two
/// modes and may have other line ends.
struct Form {
    mode: u32,
    adds_returns: bool,
}

impl Form {
    /// The nearest of its `versions` comes first.
    fn of<'a>(file: Option<&File>, versions: impl Iterator<Item = &'a Option<File>>) -> Self {
        let stored = versions.flatten().find(|version| version.content.contains(&b'\n'));
        let file = file.filter(|file| file.mode != LINK);
        let has_returns =
            |file: &&File| file.is_text() && with_line_ends(&file.content, b"\r\n") == file.content;
        let adds_returns = file.filter(has_returns).is_some_and(|it| it.content.contains(&b'\n'))
            && stored.is_some_and(|stored| !stored.content.contains_str("\r\n"));
        Self { mode: file.map_or(File::new(Vec::new()).mode, |file| file.mode), adds_returns }
    }

    fn to_stored(&self, file: Option<File>) -> Option<File> {
        self.convert(file, b"\n", 0o644)
    }

    fn to_tree(&self, file: Option<File>) -> Option<File> {
        self.convert(file, b"\r\n", self.mode)
    }

    fn convert(&self, file: Option<File>, line_end: &[u8], mode: u32) -> Option<File> {
        let file = file?;
        if file.mode == LINK {
            return Some(file);
        }
        let is_executable = file.mode & 0o100 != 0;
        let converts = self.adds_returns && file.is_text();
        let content = if converts { with_line_ends(&file.content, line_end) } else { file.content };
        Some(File { content, mode }.with_executable(is_executable))
    }
}
