//! Traces one file back through the edits that agents made in it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use countersign_text::hunk::{self, Hunk};
use countersign_text::lines::Lines;
use countersign_text::visible::one_line;
use countersign_text::weave::{self, Piece, Weave};
use countersign_workspace::files::{File, LINK, Side, Version};
use countersign_workspace::{Error, Hash, Home, Result, Workspace};

use crate::EditId;
use crate::changes::{self, ChangedFile, ChangedHunk, FileStatus};
use crate::edits::{AgentEdit, Form, MarkKind, Part, SECRET, lines_of};
use crate::proposals::FileChange;
use crate::store::Store;
use countersign_workspace::secrets::holds_secrets;

/// A file with all that is needed to trace it.
pub struct Loaded {
    pub path: PathBuf,
    /// The error is why it cannot be read.
    today: Result<Option<File>, String>,
    /// Oldest first, each with its file before and after.
    edits: Vec<(AgentEdit, [Option<File>; 2])>,
}

pub struct Trace<'a> {
    loaded: &'a Loaded,
    today: &'a Option<File>,
    pub weave: Weave<'a>,
    /// The file as the developer last knew it.
    known_path: &'a Path,
    known_form: Form<'a>,
    known_lines: Vec<u8>,
    pub hunks: Vec<TracedHunk>,
}

/// A hunk, and the parts of edits that it stands for.
#[derive(Default)]
pub struct TracedHunk {
    /// `None` for a change that is not of lines, or is of the whole file.
    lines: Option<weave::Unread>,
    /// By each edit's place in [`Loaded::edits`].
    pub shown: BTreeMap<usize, Part>,
    pub overwritten: BTreeMap<usize, Part>,
    /// Why the change cannot be shown or reverted, if it cannot.
    pub omitted: Option<String>,
}

impl Loaded {
    pub fn new(
        store: &Store,
        path: &Path,
        today: Result<Option<File>>,
        edits: Vec<AgentEdit>,
    ) -> Result<Self> {
        // A file may have become a secret since agents wrote in it.
        let is_secret = |file: &File| {
            let relative = edits.last().map_or(path, |edit| edit.workspace.relative(path));
            file.mode != LINK && holds_secrets(relative, &file.content)
        };
        let today = today.and_then(|file| match file.as_ref().is_some_and(is_secret) {
            true => Err(Error::new(SECRET)),
            false => Ok(file),
        });
        // Most contents are there twice: what one edit left is what the next one found.
        let mut last = today
            .as_ref()
            .ok()
            .cloned()
            .flatten()
            .map(|file| (Hash::of(&file.content), file.content));
        let mut load = |side: &Option<Version>| {
            let Some(Version { content: hash, mode }) = side else { return Ok(None) };
            let content = match last.take() {
                Some((known, content)) if known == *hash => content,
                _ => store.content(hash)?,
            };
            last = Some((hash.clone(), content.clone()));
            Result::<_>::Ok(Some(File { content, mode: *mode }))
        };
        let mut loaded = Vec::new();
        for edit in edits.into_iter().rev() {
            let (after, before) = (load(&edit.after)?, load(&edit.before)?);
            loaded.push((edit, [before, after]));
        }
        loaded.reverse();
        Ok(Self { path: path.to_owned(), today: today.map_err(|error| error.cause), edits: loaded })
    }

    pub fn edit(&self, at: usize) -> &AgentEdit {
        &self.edits[at].0
    }

    pub fn trace(&self) -> Trace<'_> {
        let today = self.today.as_ref().unwrap_or(&None);
        let mut weave = Weave::new(lines_of(today));
        let (mut form, mut known_form) = (Form::of(today), Form::of(today));
        let (mut known_path, mut is_form_known) = (&*self.path, false);
        let (mut of_file, mut unseen) = (TracedHunk::default(), TracedHunk::default());
        for (at, (edit, [before, after])) in self.edits.iter().enumerate().rev() {
            if let Some(why) = edit.omitted.as_ref().or(self.today.as_ref().err()) {
                unseen.shown.extend(edit.unread.then(|| (at, Part::whole())));
                unseen.omitted = Some(why.clone());
                continue;
            }
            let (old, new) = (Form::of(before), Form::of(after));
            // Two branches can each have made a file of this name, so lines may be left of a file
            // that a later edit seems to have created.
            let may_exist = form.exists || (new.exists && !weave.was_empty());
            if (new.exists, new.binary) != (may_exist, form.binary) {
                continue;
            }
            let is_read = |side, line| edit.has_mark(MarkKind::Read, side, line);
            let is_there = weave.take_back(at, lines_of(before), lines_of(after), is_read);
            if !is_there && !weave.was_empty() && old.exists != form.exists {
                continue;
            }
            let earlier = Form {
                mode: if form.mode == new.mode || !(old.exists && form.exists) {
                    old.mode
                } else {
                    form.mode
                },
                has_bom: if form.has_bom == new.has_bom { old.has_bom } else { form.has_bom },
                ..old
            };
            let renamed_from = edit.renamed_from.as_deref().filter(|_| edit.path == known_path);
            if earlier != form || renamed_from.is_some() {
                is_form_known |= edit.has_file_mark(MarkKind::Read);
                if !is_form_known {
                    (known_form, known_path) = (earlier, renamed_from.unwrap_or(known_path));
                    of_file.shown.entry(at).or_default().file = true;
                }
            }
            form = earlier;
        }
        let (known_lines, today_form) = (weave.known(), Form::of(today));
        // Whatever the developer added to an agent's new file stays, and so the file must.
        if !known_form.exists && !known_lines.is_empty() {
            let earlier = self.edits.iter().rev().map(|(_, [before, _])| before);
            let mut forms = [today].into_iter().chain(earlier).map(Form::of);
            known_form = forms.find(|form| form.exists).unwrap_or(known_form);
        }
        let mut hunks = Vec::from_iter(weave.unread().into_iter().map(TracedHunk::of_lines));
        if (known_form.exists, known_form.binary) != (today_form.exists, today_form.binary) {
            hunks.drain(..).for_each(|hunk| of_file.absorb(hunk));
            hunks.push(of_file);
        } else if today_form.exists && (known_form != today_form || known_path != self.path) {
            hunks.push(of_file);
        } else if !today_form.exists {
            hunks.clear();
        }
        hunks.extend(Some(unseen).filter(|unseen| !unseen.shown.is_empty()));
        Trace { loaded: self, today, weave, known_path, known_form, known_lines, hunks }
    }
}

impl Trace<'_> {
    /// `None` if nothing of it is unread.
    pub fn changed_file(&self, home: &Home, workspace: &Workspace) -> Option<ChangedFile> {
        let (path, new) = (&self.loaded.path, lines_of(self.today));
        let old_path = (self.known_path != path).then(|| self.known_path.to_owned());
        let status = match (self.known_form.exists, self.today.is_some()) {
            _ if self.hunks.is_empty() => return None,
            (false, true) => FileStatus::Added,
            (true, false) => FileStatus::Deleted,
            (false, false) if self.loaded.today.is_ok() => FileStatus::Deleted,
            _ if old_path.is_some() => FileStatus::Renamed,
            _ => FileStatus::Changed,
        };
        let old = Lines::new(&self.known_lines);
        let is_whole =
            self.hunks.iter().all(|hunk| hunk.lines.is_none()) && self.known_lines != new;
        let whole = is_whole.then(|| Hunk { old: 0..old.count(), new: 0..Lines::new(new).count() });
        let spans = self.hunks.iter().filter_map(|hunk| Some(hunk.lines.as_ref()?.hunk.clone()));
        let spans = Vec::from_iter(spans.chain(whole));
        let mut diffs = hunk::unified(&self.known_lines, new, &spans).into_iter().zip(spans);
        let hunk = |traced: &TracedHunk| {
            let (diff, lines) =
                diffs.next().unwrap_or((String::new(), Hunk { old: 0..0, new: 0..0 }));
            let edits = traced.all_parts().map(|(at, _)| self.loaded.edit(*at));
            let runs =
                Vec::from_iter(BTreeSet::from_iter(edits.flat_map(AgentEdit::possible_runs)));
            ChangedHunk {
                id: self.id(traced),
                runs,
                removed: old.slice(lines.old.clone()).to_str_lossy().into_owned(),
                note: traced.lines.is_none().then(|| self.note(traced, workspace)).flatten(),
                repeats: None,
                old: lines.old,
                new: lines.new,
                diff,
            }
        };
        let hunks = Vec::from_iter(self.hunks.iter().map(hunk));
        let change = FileChange {
            path: self.known_path.to_owned(),
            renamed_to: old_path.as_ref().map(|_| path.clone()),
            before: self.known().file,
            after: self.today.clone(),
        };
        let is_secret = self.hunks.iter().any(|hunk| hunk.omitted.as_deref() == Some(SECRET));
        let care = is_secret
            .then(|| SECRET.to_owned())
            .or_else(|| changes::care(home, workspace, &change));
        let care = [care, self.overlap()].into_iter().flatten().reduce(|a, b| format!("{a}; {b}"));
        let folded = changes::folded(path, &self.known_lines, &hunks).filter(|_| care.is_none());
        Some(ChangedFile { path: path.clone(), old_path, status, hunks, care, folded })
    }

    /// Says so if it is not known which run wrote some of what is unread.
    fn overlap(&self) -> Option<String> {
        let edits = self.hunks.iter().flat_map(|it| &it.shown).map(|(at, _)| self.loaded.edit(*at));
        let shared = edits.filter(|edit| !edit.rivals.is_empty());
        let runs = BTreeSet::from_iter(shared.flat_map(AgentEdit::possible_runs));
        let names = Vec::from_iter(runs.iter().map(|run| format!("{run}'s"))).join(" or ");
        (!runs.is_empty()).then(|| format!("it may be {names}, since their commands overlapped"))
    }

    /// A hunk is named by the lines of edits that it is made of, so it has another name as soon as
    /// any edit adds to it.
    pub fn id(&self, hunk: &TracedHunk) -> String {
        let parts: Vec<(EditId, &Part)> =
            hunk.all_parts().map(|(at, part)| (self.loaded.edit(*at).id, part)).collect();
        format!("{:.16}", Hash::of(format!("{parts:?}").as_bytes()))
    }

    pub fn today(&self) -> Side {
        Side { path: self.loaded.path.clone(), file: self.today.clone() }
    }

    pub fn known(&self) -> Side {
        Side {
            path: self.known_path.to_owned(),
            file: self.known_form.with_lines(self.known_lines.clone()),
        }
    }

    /// Today's file without these hunks.
    pub fn without(&self, hunks: &[&TracedHunk]) -> Side {
        if hunks.len() == self.hunks.iter().filter(|hunk| hunk.omitted.is_none()).count() {
            return self.known();
        }
        let lines = Vec::from_iter(hunks.iter().filter_map(|hunk| hunk.lines.as_ref()));
        let (path, form) = match lines.len() == hunks.len() {
            true => (&*self.loaded.path, Form::of(self.today)),
            false => (self.known_path, self.known_form),
        };
        Side { path: path.to_owned(), file: form.with_lines(self.weave.without(&lines)) }
    }

    /// What the lines of a change do not tell.
    fn note(&self, hunk: &TracedHunk, workspace: &Workspace) -> Option<String> {
        if let Some(why) = &hunk.omitted {
            return Some(format!("cannot be shown: {why}"));
        }
        let (old, new) = (self.known_form, Form::of(self.today));
        let (both, shown) = (old.exists && new.exists, if new.exists { new } else { old });
        let notes = [
            (self.known_path != self.loaded.path)
                .then(|| format!("renamed from {}", workspace.name(self.known_path))),
            shown.binary.filter(|_| old.binary != new.binary).map(|content| match shown.mode {
                LINK => format!("a link to {}", one_line(&content.to_str_lossy(), 200)),
                _ => format!("binary, {} bytes", content.len()),
            }),
            (both && old.binary.is_some() && new.binary.is_none())
                .then(|| "was not text".to_owned()),
            (both && old.mode != new.mode)
                .then(|| format!("mode {:o} to {:o}", old.mode, new.mode)),
            (!old.exists && new.mode != LINK && new.mode & 0o111 != 0)
                .then(|| "executable".to_owned()),
            (both && old.has_bom != new.has_bom)
                .then(|| format!("BOM {}", if new.has_bom { "added" } else { "removed" })),
            (!both && shown.binary.is_none() && self.known_lines == lines_of(self.today))
                .then(|| "empty".to_owned()),
        ];
        Some(Vec::from_iter(notes.into_iter().flatten()).join(", ")).filter(|note| !note.is_empty())
    }
}

impl TracedHunk {
    pub fn all_parts(&self) -> impl Iterator<Item = (&usize, &Part)> {
        self.shown.iter().chain(&self.overwritten)
    }

    pub fn is_at(&self, line: usize) -> bool {
        self.lines.as_ref().is_none_or(|lines| lines.hunk.new.contains(&line))
    }

    fn of_lines(lines: weave::Unread) -> Self {
        let mut hunk = Self::default();
        hunk.add(&lines);
        Self { lines: Some(lines), ..hunk }
    }

    fn absorb(&mut self, other: Self) {
        other.lines.iter().for_each(|lines| self.add(lines));
    }

    fn add(&mut self, lines: &weave::Unread) {
        for (parts, pieces) in
            [(&mut self.shown, &lines.shown), (&mut self.overwritten, &lines.overwritten)]
        {
            for Piece { edit, side, line } in pieces {
                parts.entry(*edit).or_default().add(*side, *line);
            }
        }
    }
}
