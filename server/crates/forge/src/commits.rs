//! The repository's side of a request: its remotes, and the commits that are fetched from them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::Path;

use bstr::ByteSlice;
use countersign_text::lines::{is_binary, without_bom};
use countersign_workspace::files::FILE_LIMIT;
use countersign_workspace::{Error, Result, Workspace, fail, git};

use crate::forge::FileDiff;

/// No hook runs, since the folder of hooks can lie in the files that a stranger has changed.
const NO_HOOKS: [&str; 2] = ["-c", "core.hooksPath=/dev/null"];
const FETCH: &str = "-c protocol.version=2 fetch --quiet --no-tags --no-write-fetch-head \
                     --no-recurse-submodules --no-auto-gc --refmap=";

pub struct Commits {
    workspace: Workspace,
    /// The old and new paths of the files that are renamed from one commit to another.
    renames: RefCell<HashMap<[String; 2], Vec<[String; 2]>>>,
}

pub struct Remote {
    pub name: String,
    /// As it is written, and as git rewrites it. Either may be the one that names a forge.
    pub urls: Vec<String>,
}

/// The branch that is checked out.
pub struct Branch {
    pub name: String,
    /// The full name of the branch that it follows on its remote.
    pub upstream: Option<String>,
}

impl Commits {
    pub fn of(workspace: &Workspace) -> Result<Self> {
        if !workspace.root.join(".git").exists() {
            fail!(
                "{} is not a git repository, so it has no pull requests",
                workspace.root.display()
            );
        }
        Ok(Self { workspace: workspace.clone(), renames: RefCell::default() })
    }

    /// The likeliest first. A request from a fork is made on `upstream`.
    pub fn remotes(&self) -> Result<Vec<Remote>> {
        let remote = |name: &str| {
            let rewritten = self.ask(&["remote", "get-url", "--", name]).ok();
            let urls = self.setting(&format!("remote.{name}.url")).into_iter().chain(rewritten);
            Remote { name: name.to_owned(), urls: urls.collect() }
        };
        let mut all = Vec::from_iter(self.ask(&["remote"])?.lines().map(remote));
        all.sort_by_key(|remote| (remote.name != "upstream", remote.name != "origin"));
        Ok(all)
    }

    pub fn branch(&self) -> Option<Branch> {
        let name = self.ask(&["branch", "--show-current"]).ok().filter(|name| !name.is_empty())?;
        Some(Branch { upstream: self.setting(&format!("branch.{name}.merge")), name })
    }

    pub fn has(&self, commit: &str) -> bool {
        is_id(commit) && self.ask(&["cat-file", "-e", &format!("{commit}^{{commit}}")]).is_ok()
    }

    pub fn is_at(&self, commit: &str) -> bool {
        self.ask(&["rev-parse", "HEAD"]).is_ok_and(|head| head == commit)
    }

    /// The last commit of a branch or, without one, of what is checked out.
    pub fn tip(&self, branch: Option<&str>) -> Result<String> {
        let of = |name: &str| self.ask(&["rev-parse", "--verify", name]);
        branch.and_then(|it| of(&format!("refs/heads/{it}")).ok()).map_or_else(|| of("HEAD"), Ok)
    }

    /// Whether what is checked out is this commit, or comes after it.
    pub fn is_checked_out(&self, commit: &str) -> bool {
        self.ask(&["merge-base", "--is-ancestor", commit, "HEAD"]).is_ok()
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Result<String> {
        self.ask(&["merge-base", one, other]).map_err(|_| {
            Error::new("the request has no commit in common with its base in this clone")
                .hint("if the clone is shallow, run `git fetch --unshallow`")
        })
    }

    /// Fetches each `[commit, name]` to `refs/countersign/NAME`, and changes no other ref.
    /// `settings` hold for this call only, and stand on no command line.
    pub fn fetch(
        &self,
        source: &str,
        wanted: &[[String; 2]],
        settings: &[[String; 2]],
    ) -> Result<()> {
        if let Some([other, _]) = wanted.iter().find(|[commit, _]| !is_id(commit)) {
            fail!("{other:?} is not a commit's id");
        }
        let mut variables = vec![["GIT_TERMINAL_PROMPT".to_owned(), "0".to_owned()]];
        variables.extend(
            (!settings.is_empty())
                .then(|| ["GIT_CONFIG_COUNT".to_owned(), settings.len().to_string()]),
        );
        for (at, [key, value]) in settings.iter().cloned().enumerate() {
            variables.extend([
                [format!("GIT_CONFIG_KEY_{at}"), key],
                [format!("GIT_CONFIG_VALUE_{at}"), value],
            ]);
        }
        let refs = Vec::from_iter(
            wanted.iter().map(|[commit, name]| format!("+{commit}:refs/countersign/{name}")),
        );
        let words = NO_HOOKS.into_iter().chain(FETCH.split_whitespace()).chain(["--", source]);
        git::output_with(&self.workspace.root, &variables, words.chain(refs.iter().map(|it| &**it)))
            .map(drop)
    }

    /// A text file in a commit, without its BOM.
    pub fn text(&self, commit: &str, path: &str) -> Option<Vec<u8>> {
        let content =
            git::output(&self.workspace.root, ["cat-file", "blob", &format!("{commit}:{path}")])
                .ok()?;
        (content.len() <= FILE_LIMIT && !is_binary(&content))
            .then(|| without_bom(&content).to_vec())
    }

    pub fn is_same_file(&self, [one, other]: [&str; 2], path: &str) -> bool {
        let id = |commit| self.ask(&["rev-parse", "--verify", &format!("{commit}:{path}")]).ok();
        one == other || id(one) == id(other)
    }

    /// What the file at `path` in one commit is called in another.
    pub fn path_in(&self, [from, to]: [&str; 2], path: &str) -> String {
        let list = || {
            let words =
                ["diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", from, to];
            let listed = self.ask(&words).unwrap_or_default();
            let fields = Vec::from_iter(listed.split('\0'));
            fields.chunks_exact(3).map(|it| [it[1].to_owned(), it[2].to_owned()]).collect()
        };
        let mut renames = self.renames.borrow_mut();
        let renames = renames.entry([from, to].map(str::to_owned)).or_insert_with(list);
        renames.iter().find(|[old, _]| old == path).map_or(path, |[_, new]| new).to_owned()
    }

    /// Git's own hunks for one file.
    pub fn patch(&self, [base, head]: [&str; 2], file: &FileDiff) -> Result<String> {
        let words = ["diff-tree", "-r", "-U3", "-M", base, head, "--", &file.old_path, &file.path];
        Ok(git::output(&self.workspace.root, words)?.to_str_lossy().into_owned())
    }

    /// Whether an ignore rule keeps this file out of the repository.
    pub fn ignores(&self, path: &str) -> bool {
        let words = ["ls-files", "--others", "--ignored", "--exclude-standard", "--", path];
        self.ask(&words).is_ok_and(|listed| !listed.is_empty())
    }

    /// The keys that set up filters, any of which could run a script that a request has changed.
    /// Git's own LFS cannot.
    pub fn filter_settings(&self) -> Vec<String> {
        let pattern = r"^filter\..*\.(clean|smudge|process|required)$";
        let keys =
            self.ask(&["config", "--name-only", "--get-regexp", pattern]).unwrap_or_default();
        keys.lines().filter(|key| !key.starts_with("filter.lfs.")).map(str::to_owned).collect()
    }

    /// Checks a commit out in a new work tree, on a new branch, without those filters.
    pub fn add_work_tree(&self, folder: &Path, branch: &str, commit: &str) -> Result<()> {
        let filters = self.filter_settings().into_iter();
        let off = Vec::from_iter(filters.flat_map(|key| ["-c".to_owned(), format!("{key}=")]));
        let words = NO_HOOKS.into_iter().chain(off.iter().map(|it| &**it));
        let words = words.chain(["worktree", "add", "--quiet", "-b", branch, "--"]).map(OsStr::new);
        git::output(&self.workspace.root, words.chain([folder.as_os_str(), commit.as_ref()]))
            .map(drop)
    }

    fn setting(&self, key: &str) -> Option<String> {
        self.ask(&["config", "--get", key]).ok()
    }

    fn ask(&self, words: &[&str]) -> Result<String> {
        Ok(git::output(&self.workspace.root, words)?.to_str_lossy().trim_end().to_owned())
    }
}

/// A forge's word for a commit goes to git only if it cannot be taken for anything else.
fn is_id(text: &str) -> bool {
    text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
