//! The editor at one moment, for work that is done off the loop.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use countersign_review::Peer;
use countersign_review::comments::Target;
use countersign_workspace::{Context, Hash, Home, Result, Workspace};
use ropey::Rope;

use super::ext::Range;
use super::positions::{Encoding, line_content, without_line_end};
use super::uris;
use countersign_review::inbox::Row;
use countersign_review::reviews::ReviewCopy;

#[derive(Clone)]
pub struct Snapshot {
    pub home: Home,
    pub encoding: Encoding,
    /// The editor's folders, and then the other work trees that it is shown, each with its URI.
    pub folders: Vec<(String, Workspace)>,
    /// The open documents by URI, each with its real path.
    pub documents: BTreeMap<String, (PathBuf, Rope)>,
    /// The texts of those with unsaved typing, by real path.
    pub unsaved: BTreeMap<PathBuf, Rope>,
    /// The text for which code actions were last offered.
    pub offered: Option<Rope>,
}

impl Snapshot {
    /// What the editor shows comments and runs of: its folders, and each file outside them.
    pub fn scopes(&self) -> Vec<Workspace> {
        let mut scopes: Vec<_> = self.folders.iter().map(|(_, folder)| folder.clone()).collect();
        for (path, _) in self.documents.values() {
            if scopes.iter().any(|scope| scope.contains(path)) {
                continue;
            }
            let around = self.workspace_of(Some(path)).ok().filter(|_| self.folders.is_empty());
            // A file in the home folder must not bring in every project under it.
            let project =
                around.filter(|around| !path.is_absolute() || around.root.join(".git").exists());
            let alone = path.is_absolute().then(|| Workspace { root: path.clone() });
            scopes.extend(project.or(alone).filter(|scope| !scopes.contains(scope)));
        }
        scopes
    }

    /// The rows of each repository, or plain folder, that the editor has open.
    pub fn inbox(&self, peer: &Peer) -> Result<Vec<Row>> {
        let mut rows = Vec::<Row>::new();
        for scope in self.scopes().iter().filter(|scope| scope.root.is_dir()) {
            if !rows.iter().any(|row| row.workspace.shares_work_tree(scope)) {
                rows.extend(peer.inbox().rows(scope)?);
            }
        }
        Ok(rows)
    }

    /// The workspace in which to act on a file, or on none.
    pub fn workspace_of(&self, path: Option<&Path>) -> Result<Workspace> {
        let folders = || self.folders.iter().map(|(_, folder)| folder);
        let holding = folders().filter(|folder| path.is_some_and(|path| folder.contains(path)));
        if let Some(folder) = holding.max_by_key(|folder| &folder.root).or(folders().next()) {
            return Ok(folder.clone());
        }
        let own = |path: &&Path| path.is_absolute() && !path.starts_with(&self.home.data);
        let open = self.documents.values().map(|(path, _)| &**path).find(own);
        match path.or(open).filter(own).and_then(Path::parent) {
            Some(folder) => Workspace::around(folder),
            None => Workspace::around(
                &std::env::current_dir().context("cannot find the current folder")?,
            ),
        }
    }

    /// Like [`Self::workspace_of`]; a plan or review document belongs where its subject does.
    pub fn workspace(&self, peer: &Peer, uri: Option<&str>) -> Result<Workspace> {
        let path = uri.and_then(|uri| uris::key(uri).ok());
        if let Some(run) = path
            .as_ref()
            .and_then(|path| countersign_review::documents::planned_run(&self.home, path))
        {
            return Ok(peer.runs().get(run)?.workspace);
        }
        if let Some(review) = path.as_ref().and_then(|path| {
            countersign_review::documents::documented_review(&self.home, path)
                .or(ReviewCopy::at(&self.home, path).map(|copy| copy.review))
        }) {
            return Ok(peer.reviews().get(review)?.workspace);
        }
        self.workspace_of(path.as_deref())
    }

    /// The URI as the editor spells it, since it may know a file, or a folder, through a link.
    pub fn uri(&self, path: &Path) -> String {
        let open = self.documents.iter().find(|(_, (own, _))| own == path);
        open.map_or_else(|| self.closed_uri(path), |(uri, _)| uri.clone())
    }

    pub fn closed_uri(&self, path: &Path) -> String {
        let inside = self.folders.iter().find(|(_, folder)| folder.contains(path));
        inside.map_or_else(
            || uris::of(path),
            |(uri, folder)| {
                format!(
                    "{}/{}",
                    uri.strip_suffix('/').unwrap_or(uri),
                    uris::segments(folder.relative(path))
                )
            },
        )
    }

    /// The whole of a file as the developer sees it.
    pub fn file(&self, uri: &str) -> Result<Target> {
        let path = uris::key(uri)?;
        let open = self
            .documents
            .get(uri)
            .or_else(|| self.documents.values().find(|(own, _)| *own == path));
        let Some((_, text)) = open else { return Target::file(&path) };
        let file = countersign_workspace::files::File::new(text.to_string().into_bytes());
        countersign_workspace::files::require_text(path.display(), &file)?;
        Ok(Target { path, text: file.content, span: None })
    }

    /// The text of a file that `base` names. That of a code action is not in the store.
    pub fn content(&self, peer: &Peer, uri: &str, base: &Hash) -> Result<Vec<u8>> {
        let offered = self.offered.iter();
        let texts = offered.chain(self.documents.get(uri).map(|(_, text)| text));
        let found =
            texts.map(|text| text.to_string().into_bytes()).find(|it| Hash::of(it) == *base);
        found.map_or_else(|| peer.content(base), Ok)
    }

    /// What a selection means: its line if it is empty, and never the line end that closes it.
    /// It counts in `base` if that is given.
    pub fn target(
        &self,
        peer: &Peer,
        uri: &str,
        range: Option<Range>,
        base: Option<&Hash>,
    ) -> Result<Target> {
        let file = match base {
            Some(base) => {
                Target { path: uris::key(uri)?, text: self.content(peer, uri, base)?, span: None }
            }
            None => self.file(uri)?,
        };
        let Some(range) = range else { return Ok(file) };
        let decoded = file.text.to_str_lossy().into_owned();
        let text = Rope::from_str(&decoded);
        let mut span = without_line_end(&text, self.encoding.span(&text, range));
        if span.is_empty() {
            span = line_content(&text, text.byte_to_line(span.start));
        }
        Ok(Target { path: file.path, text: decoded.into_bytes(), span: Some(span) })
    }
}
