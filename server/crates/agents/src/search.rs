//! Which secret files an agent's search, or its read of many files, would show it.

use std::path::PathBuf;

use countersign_workspace::paths::slashed;
use countersign_workspace::secrets::{is_secret_on_disk, may_hold_secrets};
use countersign_workspace::{Workspace, files};
use ignore::overrides::OverrideBuilder;
use regex::bytes::RegexBuilder;

pub struct Search {
    /// A file, or the folder under which it looks.
    pub path: PathBuf,
    /// Globs, files or folders that it is limited to. As with ripgrep, they overrule ignore rules.
    pub only: Vec<String>,
    pub shows: Shows,
    pub reads_ignored: bool,
}

/// What the agent gets to see of each file.
pub enum Shows {
    Name,
    /// The lines that match this regular expression or, failing that, this text.
    Matches(String),
    All,
}

impl Search {
    /// A secret file that is asked for by name counts, whatever would be shown of it.
    pub fn secrets(&self, workspace: &Workspace) -> Vec<PathBuf> {
        let named = self.only.iter().map(|name| self.path.join(name)).filter(|path| path.exists());
        let named = named.chain([self.path.clone()]).filter_map(|path| workspace.secret(&path));
        let mut secrets: Vec<_> = named.collect();
        if self.path.is_dir() && !matches!(self.shows, Shows::Name) {
            let is_secret = |path: &PathBuf| {
                let relative = workspace.relative(path);
                may_hold_secrets(relative) && is_secret_on_disk(relative, path)
            };
            let shown = self.files().filter(is_secret).filter(|path| self.shows_text_of(path));
            secrets.extend(shown.filter_map(|path| workspace.secret(&path)));
        }
        secrets.sort();
        // The approval of a folder such as `.ssh` is one of all that is in it.
        secrets.dedup_by(|later, earlier| later.starts_with(earlier));
        secrets
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let (mut walk, mut only) = (Workspace::walk(&self.path), OverrideBuilder::new(&self.path));
        let folder = format!("{}/", slashed(&self.path));
        let add = |only: &mut OverrideBuilder, glob: &str| {
            let glob = slashed(glob.as_ref());
            let glob = glob.trim_start_matches(&folder).trim_start_matches("./");
            let is_folder = self.path.join(glob).is_dir();
            let inside = format!("{}/**", glob.trim_end_matches('/'));
            only.add(if is_folder { inside.trim_start_matches("./") } else { glob }).map(drop)
        };
        // A glob that we cannot read could mean any file.
        let added = self.only.iter().try_for_each(|glob| add(&mut only, glob));
        if let Ok(only) = added.and_then(|()| only.build()) {
            walk.overrides(only);
        }
        if self.reads_ignored {
            walk.standard_filters(false);
        }
        let entries = walk.build().flatten();
        entries.filter(|it| it.file_type().is_some_and(|it| !it.is_dir())).map(|it| it.into_path())
    }

    fn shows_text_of(&self, path: &std::path::Path) -> bool {
        let Shows::Matches(pattern) = &self.shows else { return true };
        // Searches follow no links.
        let Some(text) = files::saved_text(path) else { return false };
        [pattern, &regex::escape(pattern)].into_iter().any(|pattern| {
            let mut regex = RegexBuilder::new(pattern);
            let regex = regex.case_insensitive(true).multi_line(true).crlf(true).build();
            regex.map_or(true, |regex| regex.is_match(&text))
        })
    }
}
