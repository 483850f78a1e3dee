//! Reads a repository's objects, all through one process.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use bstr::ByteSlice;

use super::diff_output::SUBMODULE;
use super::step::Blob;
use crate::files::{FILE_LIMIT, check_size};
use crate::platform::os_string;
use crate::{Context, Error, Result, git};

/// A folder of git's own data. Jj keeps its commits in one too.
#[derive(Clone, Debug)]
pub(super) struct GitFolder(pub PathBuf);

impl GitFolder {
    pub fn command(&self) -> Command {
        let mut git = git::command(&self.0);
        // The work tree that the settings name may be gone.
        git.args(["--git-dir=.", "--work-tree=."]);
        git
    }

    pub fn ask(&self, words: &[&str]) -> Result<String> {
        Ok(git::run(self.command().args(words), b"")?.to_str_lossy().trim_end().to_owned())
    }
}

/// A file that differs between two trees.
#[derive(Clone)]
pub(super) struct Difference {
    /// Differs from `path` after a rename. Both are relative to the repository's root.
    pub old_path: PathBuf,
    pub path: PathBuf,
    pub from: Option<Blob>,
    pub to: Option<Blob>,
}

pub struct Objects {
    folder: GitFolder,
    git: Child,
    answers: BufReader<ChildStdout>,
}

impl Objects {
    pub(super) fn open(folder: &GitFolder) -> Result<Self> {
        let mut command = folder.command();
        command.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut git = command.stderr(Stdio::null()).spawn().context("cannot run git")?;
        let answers = git.stdout.take().ok_or_else(|| Error::new("git has no output"))?;
        Ok(Self { folder: folder.clone(), git, answers: BufReader::new(answers) })
    }

    /// The content of an object that must be there.
    pub fn read(&mut self, id: &str) -> Result<Vec<u8>> {
        Ok(self.require(id)?.1)
    }

    /// A file's content in a commit, if it is there. `path` is relative to the repository's root.
    pub fn file(&mut self, commit: &str, path: &Path) -> Result<Option<Vec<u8>>> {
        let Some(path) = path.to_str().filter(|path| !path.contains('\n') && !commit.is_empty())
        else {
            return Ok(None);
        };
        Ok(self.find(&format!("{commit}:{path}"))?.map(|(_, content)| content))
    }

    pub(super) fn id(&mut self, name: &str) -> Result<Option<String>> {
        Ok(self.find(name)?.map(|(id, _)| id))
    }

    fn require(&mut self, name: &str) -> Result<(String, Vec<u8>)> {
        self.find(name)?.ok_or_else(|| Error::new(format!("the repository has no {name}")))
    }

    fn find(&mut self, name: &str) -> Result<Option<(String, Vec<u8>)>> {
        const DOING: &str = "cannot read from git";
        let (question, mut header) = (format!("{name}\n"), String::new());
        let asked = self.git.stdin.iter_mut().try_for_each(|to| to.write_all(question.as_bytes()));
        asked.and_then(|()| self.answers.read_line(&mut header)).context(DOING)?;
        if header.ends_with(" missing\n") {
            return Ok(None);
        }
        let size = header.trim_end().rsplit(' ').next().and_then(|size| size.parse::<u64>().ok());
        let size = size.ok_or_else(|| Error::new(DOING))?;
        // A line end follows the content. What is too large is read all the same, to get past it.
        let (mut body, mut content) = ((&mut self.answers).take(size + 1), Vec::new());
        (&mut body).take(size.min(FILE_LIMIT as u64)).read_to_end(&mut content).context(DOING)?;
        std::io::copy(&mut body, &mut std::io::sink()).context(DOING)?;
        check_size(name, size as usize, FILE_LIMIT)?;
        Ok(header.split(' ').next().map(|id| (id.to_owned(), content)))
    }

    /// The files that differ in each pair of commits or trees. An empty name is no files.
    pub(super) fn differences(&mut self, pairs: &[[&str; 2]]) -> Result<Vec<Vec<Difference>>> {
        let mut input = String::new();
        for pair in pairs {
            let [from, to] = pair.map(|name| match name {
                "" => self.folder.ask(&["hash-object", "-t", "tree", "--stdin"]),
                _ => Ok(self.require(&format!("{name}^{{tree}}"))?.0),
            });
            input += &format!("{} {}\n", from?, to?);
        }
        let words = ["diff-tree", "--stdin", "-r", "-z", "-M", "-l300", "--ignore-submodules"];
        let output = git::run(self.folder.command().args(words), input.as_bytes())?;
        let (mut rest, mut all) = (&output[..], Vec::new());
        // Git repeats each line of its input, and then lists that pair's files.
        while let Some((_, listed)) = rest.split_once_str("\n") {
            rest = listed;
            all.push(Vec::from_iter(std::iter::from_fn(|| next_difference(&mut rest))));
        }
        Ok(all)
    }
}

/// Reads `:MODE MODE ID ID STATUS`, and then one path or two.
fn next_difference(rest: &mut &[u8]) -> Option<Difference> {
    *rest = rest.strip_prefix(b":")?;
    let mut field = || {
        let (field, after) = rest.split_once_str("\0")?;
        *rest = after;
        Some(field)
    };
    let words: Vec<_> = field()?.to_str().ok()?.split(' ').collect();
    let [old_mode, new_mode, old, new, status] = words[..] else { return None };
    let old_path = PathBuf::from(os_string(field()?.to_vec()));
    let path = if status.starts_with('R') {
        os_string(field()?.to_vec()).into()
    } else {
        old_path.clone()
    };
    let blob = |id: &str, mode| {
        let mode =
            u32::from_str_radix(mode, 8).ok().filter(|mode| ![0, SUBMODULE].contains(mode))?;
        Some(Blob::Stored { id: id.to_owned(), mode })
    };
    Some(Difference { old_path, path, from: blob(old, old_mode), to: blob(new, new_mode) })
}

impl Drop for Objects {
    fn drop(&mut self) {
        // This closes git's input, at which it ends.
        let _ = self.git.wait();
    }
}
