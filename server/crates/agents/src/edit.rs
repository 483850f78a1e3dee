//! An agent's edit: what it would make of today's files, and the edit to hand back in its place.

use std::path::{Path, PathBuf};

use countersign_review::proposals::FileChange;
use countersign_text::apply_patch::{self, Operation, Section};
use countersign_text::lines::{line_end, with_line_ends, without_line_end};
use countersign_text::replace::{replace, replace_all};
use countersign_workspace::files::{self, File};
use countersign_workspace::paths::slashed;
use countersign_workspace::{Context, Error, Home, Result, Workspace, fail};

/// How an agent's edit tools treat line ends, beyond what their arguments say.
#[derive(Clone, Copy)]
pub struct EditHabits {
    /// Writing a whole file keeps its CRLF line ends.
    pub write_keeps_crlf: bool,
    /// Replacing text with nothing also deletes the line end after it.
    pub deletes_line_end: bool,
    /// A replacement keeps the file's final line end, or its lack of one.
    pub keeps_final_line_end: bool,
}

impl EditHabits {
    pub const NONE: Self =
        Self { write_keeps_crlf: false, deletes_line_end: false, keeps_final_line_end: false };
}

pub enum Edit {
    Write {
        path: PathBuf,
        content: String,
    },
    /// Each pair is an old text and its new one. All are looked for in the file as it is now.
    Replace {
        path: PathBuf,
        pairs: Vec<(String, String)>,
        all: bool,
    },
    Patch {
        folder: PathBuf,
        sections: Vec<Section>,
    },
}

/// What an edit would do to today's files.
pub struct Effect {
    pub changes: Vec<FileChange>,
    /// False where the edit matches only loosely, so that the agent might place it otherwise.
    pub certain: bool,
}

impl Edit {
    /// The files that it names, by which a later call of the hook knows it again. A patch's are
    /// as it spells them, because an agent may not report the same folder with each call.
    pub fn paths(&self) -> Vec<PathBuf> {
        match self {
            Self::Write { path, .. } | Self::Replace { path, .. } => vec![path.clone()],
            Self::Patch { sections, .. } => {
                sections.iter().map(|section| PathBuf::from(&section.path)).collect()
            }
        }
    }

    /// The same, each from the top of the file system.
    pub fn files(&self) -> Vec<PathBuf> {
        match self {
            Self::Patch { folder, .. } => self.paths().iter().map(|it| folder.join(it)).collect(),
            _ => self.paths(),
        }
    }

    pub fn effect(&self, habits: EditHabits, home: &Home, workspace: &Workspace) -> Result<Effect> {
        let mut effect = Effect { changes: Vec::new(), certain: true };
        match self {
            Self::Write { path, content } => {
                let change = effect.change(workspace.resolve(home, path)?)?;
                let mut content = content.clone().into_bytes();
                let end = change.before.as_ref().and_then(|file| line_end(&file.content));
                if let (true, Some(end @ b"\r\n")) = (habits.write_keeps_crlf, end) {
                    content = with_line_ends(&content, end);
                }
                fill(change, content);
            }
            Self::Replace { path, pairs, all } => {
                let change = effect.change(workspace.resolve(home, path)?)?;
                let (old, new) = &match &pairs[..] {
                    [pair] => pair.clone(),
                    _ => as_one(text(&change.before, &workspace.name(path))?, pairs)
                        .map_err(|error| error.during(workspace.name(path)))?,
                };
                let is_empty = change.before.as_ref().is_none_or(|file| file.content.is_empty());
                if old.is_empty() && is_empty {
                    fill(change, new.clone().into_bytes());
                    return Ok(effect);
                }
                let text = text(&change.before, &workspace.name(path))?;
                let (content, certain) = replaced(habits, text, old, new, *all)
                    .map_err(|error| error.during(workspace.name(path)))?;
                fill(change, content);
                effect.certain = certain;
            }
            Self::Patch { folder, sections } => {
                for section in sections {
                    effect.patch(section, folder, home, workspace)?;
                }
            }
        }
        Ok(effect)
    }

    /// An edit with the same tool that makes exactly these changes. It quotes each file whole, so
    /// it fails rather than overwrite a later change.
    pub fn making(&self, changes: &[FileChange]) -> Result<Self> {
        fn side<'a>(change: &FileChange, file: &'a Option<File>) -> Result<Option<&'a str>> {
            file.is_some().then(|| text(file, &change.path.to_string_lossy())).transpose()
        }
        let plain = |text: Option<&str>| {
            text.unwrap_or_default().trim_start_matches('\u{feff}').replace("\r\n", "\n")
        };
        Ok(match (self, changes) {
            (Self::Write { path, .. }, [change]) => {
                let content = side(change, &change.after)?.unwrap_or_default().to_owned();
                Self::Write { path: path.clone(), content }
            }
            (Self::Replace { path, .. }, [change]) => {
                let (old, new) = (side(change, &change.before)?, side(change, &change.after)?);
                Self::Replace {
                    path: path.clone(),
                    pairs: vec![(plain(old), plain(new))],
                    all: false,
                }
            }
            (Self::Patch { folder, .. }, _) => {
                let name = |path: &PathBuf| slashed(path.strip_prefix(folder).unwrap_or(path));
                let section = |change: &FileChange| {
                    let operation = match side(change, &change.after)? {
                        None => Operation::Delete,
                        Some(new) => match side(change, &change.before)? {
                            None => Operation::Add(new.to_owned()),
                            Some(old) => {
                                Operation::between(old, new, change.renamed_to.as_ref().map(name))
                            }
                        },
                    };
                    Ok(Section { path: name(&change.path), operation })
                };
                let sections = changes.iter().map(section).collect::<Result<_>>()?;
                Self::Patch { folder: folder.clone(), sections }
            }
            _ => fail!("this tool changes one file at a time"),
        })
    }
}

impl Effect {
    /// The changes, if the agent is sure to make exactly these.
    pub fn if_certain(self) -> Option<Vec<FileChange>> {
        self.certain.then_some(self.changes)
    }

    /// The change that has left a file at `path` so far, else a new one that changes nothing yet.
    pub fn change(&mut self, path: PathBuf) -> Result<&mut FileChange> {
        let ends_at =
            |change: &FileChange| change.renamed_to.as_ref().unwrap_or(&change.path) == &path;
        let at = self.changes.iter().position(ends_at).unwrap_or(self.changes.len());
        if at == self.changes.len() {
            let has_moved = self.changes.iter().any(|change| change.path == path);
            let before = if has_moved { None } else { files::read(&path)? };
            self.changes.push(FileChange { path, renamed_to: None, after: before.clone(), before });
        }
        Ok(&mut self.changes[at])
    }

    fn patch(
        &mut self,
        Section { path, operation }: &Section,
        folder: &Path,
        home: &Home,
        workspace: &Workspace,
    ) -> Result<()> {
        let named = folder.join(path);
        let change = self.change(match operation {
            Operation::Delete | Operation::Update { move_to: Some(_), .. } => {
                workspace.resolve_entry(home, &named)?
            }
            _ => workspace.resolve(home, &named)?,
        })?;
        match operation {
            Operation::Add(content) => fill(change, content.clone().into_bytes()),
            Operation::Delete if change.after.is_none() => fail!("there is no file {path}"),
            Operation::Delete => (change.after, change.renamed_to) = (None, None),
            Operation::Update { move_to, chunks } => {
                let patched = apply_patch::apply(text(&change.after, path)?, chunks);
                let (content, exact) = patched.context(path)?;
                fill(change, content.into_bytes());
                if let Some(to) = move_to {
                    let to = workspace.resolve(home, &folder.join(to))?;
                    change.renamed_to = Some(to).filter(|to| *to != change.path);
                }
                self.certain &= exact;
            }
        }
        Ok(())
    }
}

fn fill(change: &mut FileChange, content: Vec<u8>) {
    change.after = Some(match &change.before {
        Some(file) => file.with_content(content),
        None => File::new(content),
    });
}

/// Agents decode a whole file to edit it, and would damage any byte that is not UTF-8.
fn text<'a>(file: &'a Option<File>, name: &str) -> Result<&'a str> {
    let file = file.as_ref().ok_or_else(|| Error::new(format!("there is no file {name}")))?;
    files::require_text(name, file)?;
    str::from_utf8(&file.content).map_err(|_| {
        Error::new(format!("{name} is not UTF-8, and this tool would damage it"))
            .hint("change it with a command that keeps its encoding")
    })
}

/// The content as this agent would leave it, and whether `old` is there to the letter.
fn replaced(
    habits: EditHabits,
    text: &str,
    old: &str,
    new: &str,
    all: bool,
) -> Result<(Vec<u8>, bool)> {
    let (plain, mut old) = (text.replace("\r\n", "\n"), old.replace("\r\n", "\n"));
    let deletes = habits.deletes_line_end && new.is_empty() && !old.ends_with('\n');
    if deletes && !old.is_empty() && plain.contains(&format!("{old}\n")) {
        old.push('\n');
    }
    let replace = if all { replace_all } else { replace };
    let mut content = replace(text.as_bytes(), &old, new).map_err(Error::new)?;
    match (habits.keeps_final_line_end, text.ends_with('\n'), content.ends_with(b"\n")) {
        (true, true, false) => content.extend(line_end(text.as_bytes()).unwrap_or(b"\n")),
        (true, false, true) => content.truncate(without_line_end(&content).len()),
        _ => {}
    }
    Ok((content, plain.contains(&old)))
}

/// Several replacements as one, of all the text from the first to the last.
fn as_one(text: &str, pairs: &[(String, String)]) -> Result<(String, String)> {
    let plain = |text: &str| text.replace("\r\n", "\n");
    let (text, mut found) = (plain(text), Vec::new());
    for (number, (old, new)) in (1..).zip(pairs) {
        let old = plain(old);
        match text.find(&old) {
            Some(at) if text.rfind(&old) == Some(at) => found.push((at, at + old.len(), new)),
            Some(_) => fail!("the old text of edit {number} is in the file more than once"),
            None => fail!("the old text of edit {number} is not in the file"),
        }
    }
    found.sort();
    let Some(&(first, ..)) = found.first() else { fail!("there is no edit") };
    let (mut joined, mut done) = (String::new(), first);
    for (start, end, new) in found {
        joined += text.get(done..start).ok_or_else(|| Error::new("two of the edits overlap"))?;
        joined += new;
        done = end;
    }
    Ok((text[first..done].to_owned(), joined))
}
