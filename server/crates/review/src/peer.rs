//! A process's way in: it opens the store, and hands out each subject.

use std::path::PathBuf;
use std::time::Duration;

use countersign_workspace::files::{File, Version};
use countersign_workspace::{Hash, Home, Result, Workspace};

use crate::agents::Agents;
use crate::checkpoints::Checkpoints;
use crate::comments::{Comments, ForgeThreads};
use crate::delivery::Deliveries;
use crate::editors::Editors;
use crate::gate::Gate;
use crate::inbox::Inbox;
use crate::journal::Journal;
use crate::notices::Notices;
use crate::proposals::Proposals;
use crate::reviews::Reviews;
use crate::runs::Runs;
use crate::settings::{self, Mode, Settings};
use crate::store::{OwnRecord, Store, Table, set_aside_if_damaged};
use crate::suggestions::Suggestions;
use crate::undo::Undo;
use crate::unread::Unread;
use crate::upkeep::Upkeep;

/// One thread's connection to the user's store. All peers are equal: there is no daemon.
pub struct Peer {
    pub home: Home,
    pub(crate) store: Store,
}

macro_rules! subjects {
    ($($name:ident: $subject:ident,)*) => {$(
        pub fn $name(&self) -> $subject<'_> {
            $subject { store: &self.store }
        }
    )*};
}

impl Peer {
    subjects! {
        agents: Agents,
        checkpoints: Checkpoints,
        comments: Comments,
        deliveries: Deliveries,
        editors: Editors,
        forge_threads: ForgeThreads,
        gate: Gate,
        inbox: Inbox,
        journal: Journal,
        notices: Notices,
        proposals: Proposals,
        reviews: Reviews,
        runs: Runs,
        suggestions: Suggestions,
        undo: Undo,
        unread: Unread,
        upkeep: Upkeep,
    }

    /// Opens the store, and [recovers](Self::recover) it.
    pub fn open(home: Home) -> Result<Self> {
        let opened = Store::open(&home).and_then(|store| {
            let peer = Self { store, home: home.clone() };
            peer.recover().map(|()| peer)
        });
        opened.map_err(|error| set_aside_if_damaged(&home, error))
    }

    /// Clears up after peers that died: rolls back their half-made edits, interrupts their runs,
    /// and ends the proposals and reviews that they waited for. It also notes how far sent comments
    /// have come. No read does this by itself, so a peer that lives long calls it when it is woken.
    pub fn recover(&self) -> Result<()> {
        self.journal().recover()?;
        let cleared = self.runs().recover().and_then(|()| self.reviews().close_abandoned());
        match cleared.and_then(|()| self.deliveries().follow_agents()) {
            // A full disk must not lock the developer out of their comments.
            Err(error) if error.kind != countersign_workspace::ErrorKind::Damage => {
                tracing::warn!("cannot clear up after a dead peer: {error}");
                Ok(())
            }
            recovered => recovered.inspect(|()| self.upkeep().erase_secrets()),
        }
    }

    /// Asks `ready` after each change to the store, and each peer's death, until it has an answer.
    /// `None` after `limit`.
    pub fn wait<T>(
        &self,
        limit: Option<Duration>,
        mut ready: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        self.store.wait(limit, || self.recover().and_then(|()| ready()))
    }

    /// Waits for as long as it takes.
    pub fn wait_for<T>(&self, mut ready: impl FnMut() -> Result<Option<T>>) -> Result<T> {
        loop {
            if let Some(answer) = self.wait(None, &mut ready)? {
                return Ok(answer);
            }
        }
    }

    pub fn settings(&self, workspace: &Workspace) -> Result<Settings> {
        settings::load(&self.store, workspace)
    }

    /// Lets the project's settings take effect, until they next change. Returns their file.
    pub fn trust(&self, workspace: &Workspace) -> Result<PathBuf> {
        settings::trust(&self.store, workspace)
    }

    /// Remembers in the user's settings that this model is the one to use.
    pub fn choose_model(&self, workspace: &Workspace, name: &str) -> Result<()> {
        settings::choose_model(&self.store, workspace, name)
    }

    /// Remembers in the user's settings whether hooked agents' edits wait: in this workspace's
    /// repository or, without one, everywhere.
    pub fn choose_mode(&self, scope: Option<&Workspace>, mode: Mode) -> Result<()> {
        settings::choose_mode(&self.store, scope, mode)
    }

    /// The records that a crate above this one keeps in the store.
    pub fn table<R: OwnRecord>(&self) -> Table<'_, R> {
        Table::new(&self.store)
    }

    /// For a crate above this one that keeps a [`crate::Record`] of its own.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Whether the store has been set aside since this peer opened it.
    pub fn is_outdated(&self) -> bool {
        self.store.is_replaced()
    }

    /// Runs `work` as one transaction: other peers see all of its writes to the store, or none.
    pub fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.store.write(work)
    }

    /// Like [`Self::atomically`], but does not wait for the disk: for what is void after a power cut.
    pub fn atomically_unsynced<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.store.write_unsynced(work)
    }

    /// Stores a content, which is pruned once no record has named it for a week.
    pub fn keep(&self, content: &[u8]) -> Result<Hash> {
        self.store.keep(content)
    }

    pub fn content(&self, hash: &Hash) -> Result<Vec<u8>> {
        self.store.content(hash)
    }

    pub fn keep_file(&self, file: &Option<File>) -> Result<Option<Version>> {
        self.store.keep_file(file)
    }

    pub fn load(&self, version: &Option<Version>) -> Result<Option<File>> {
        self.store.load(version)
    }
}
