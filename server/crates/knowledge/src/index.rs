//! A workspace's index. Each operation holds its lock and opens it afresh, so any number of
//! processes can share it, and one that finds it damaged can replace it.

use countersign_workspace::platform::private_file;
use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::sync::Arc;

use countersign_workspace::{Context, Hash, Home, Result, Workspace, fail};

use crate::database::{Database, IndexError};
use crate::{Skipped, Space};

#[derive(Clone)]
pub struct Index {
    pub(crate) home: Home,
    pub(crate) workspace: Workspace,
    progress: Arc<dyn Fn(Progress<'_>) + Send + Sync>,
}

#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// Another process is using the index.
    Waiting,
    Rebuilding,
    Reading {
        done: usize,
        total: usize,
    },
    Embedding {
        done: usize,
        total: usize,
    },
    Skipped(&'a Skipped),
}

impl Index {
    pub fn new(home: &Home, workspace: &Workspace) -> Self {
        Self { home: home.clone(), workspace: workspace.clone(), progress: Arc::new(|_| {}) }
    }

    pub fn with_progress(self, progress: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        Self { progress: Arc::new(progress), ..self }
    }

    pub fn report(&self, progress: Progress<'_>) {
        (self.progress)(progress);
    }

    /// The ids of the passages that have no vector in this space.
    pub fn unembedded(&self, space: &Space) -> Result<Vec<i64>> {
        self.using(|database| database.unembedded(space))
    }

    /// What to embed for those of these passages that still exist.
    pub fn texts_to_embed(&self, ids: &[i64]) -> Result<Vec<String>> {
        self.using(|database| database.texts_to_embed(ids))
    }

    pub fn keep_vectors(
        &self,
        space: &Space,
        texts: &[String],
        vectors: &[Vec<f32>],
    ) -> Result<()> {
        let Space { model, dimensions } = space;
        if vectors.len() != texts.len() {
            fail!("{model} gave {} vectors for {} texts", vectors.len(), texts.len());
        }
        if let Some(odd) = vectors.iter().find(|vector| vector.len() != *dimensions) {
            fail!("{model} gave vectors of {dimensions} and of {} numbers", odd.len());
        }
        self.using(|database| database.keep_vectors(model, texts, vectors))
    }

    /// Throws the index away. What was added is kept apart, and is indexed again.
    pub fn clear(&self) -> Result<()> {
        let _alone = self.lock()?;
        self.delete()
    }

    pub(crate) fn using<T>(&self, work: impl Fn(&Database) -> Result<T, IndexError>) -> Result<T> {
        let _alone = self.lock()?;
        let path = self.file("db")?;
        let attempt = || work(&Database::open(&path)?);
        let result = match attempt() {
            Err(error) if error.is_damage() => {
                tracing::warn!("rebuilding {}: {error:?}", path.display());
                self.report(Progress::Rebuilding);
                self.delete()?;
                attempt()
            }
            result => result,
        };
        result.map_err(|error| error.into_error(&path))
    }

    fn delete(&self) -> Result<()> {
        for path in [self.file("db-journal")?, self.file("db")?] {
            if path.exists() {
                fs::remove_file(&path).context(format_args!("cannot delete {}", path.display()))?;
            }
        }
        Ok(())
    }

    pub(crate) fn lock(&self) -> Result<File> {
        let path = self.file("lock")?;
        let take = || {
            let file = private_file().append(true).create(true).open(&path)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => {
                    self.report(Progress::Waiting);
                    file.lock()?;
                }
                other => other?,
            }
            Ok::<_, std::io::Error>(file)
        };
        take().context(format_args!("cannot lock {}", path.display()))
    }

    fn file(&self, extension: &str) -> Result<PathBuf> {
        Ok(self.home.folder("index")?.join(format!("{}.{extension}", self.key())))
    }

    /// Names the workspace among the user's data.
    pub(crate) fn key(&self) -> Hash {
        Hash::of_path(&self.workspace.root)
    }
}
