//! Makes the trees that jj compares and does not store: those with a conflict's markers in their
//! files, and a merge's parents merged.

use bstr::ByteSlice;

use super::jj::Jj;
use crate::Result;

pub(super) struct JjTrees<'a> {
    pub jj: Jj<'a>,
    pub git: &'a ScratchGit<'a>,
}

/// Runs git on an input, with an index and a folder of objects that are thrown away afterwards.
type ScratchGit<'a> = dyn Fn(&[&str], &[u8]) -> Result<Vec<u8>> + 'a;

impl JjTrees<'_> {
    /// A commit's files as they would be checked out.
    pub fn of(&self, commit: &str) -> Result<String> {
        let conflicts = self.jj.commit(None, commit)?.conflicts;
        if conflicts.is_empty() {
            return Ok(commit.to_owned());
        }
        self.ask(&["read-tree", commit], b"")?;
        for path in &conflicts {
            let text = self.jj.conflict(commit, path)?;
            let id = self.ask(&["hash-object", "-w", "--stdin"], &text)?;
            let entry = self.ask(&["ls-files", "--stage", "--", path], b"")?;
            let mode = entry.get(..6).unwrap_or("100644");
            self.ask(&["update-index", "--add", "--replace", "--cacheinfo", mode, &id, path], b"")?;
        }
        self.ask(&["write-tree"], b"")
    }

    /// What a merge started from: its own files, without its own changes.
    pub fn before(&self, merge: &str) -> Result<String> {
        self.ask(&["read-tree", &self.of(merge)?], b"")?;
        let patch = self.jj.diff(merge)?;
        if !patch.is_empty() {
            self.ask(&["apply", "--cached", "--reverse", "--whitespace=nowarn"], &patch)?;
        }
        self.ask(&["write-tree"], b"")
    }

    fn ask(&self, words: &[&str], input: &[u8]) -> Result<String> {
        Ok((self.git)(words, input)?.to_str_lossy().trim_end().to_owned())
    }
}
