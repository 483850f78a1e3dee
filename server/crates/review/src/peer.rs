use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use etcetera::BaseStrategy;

use crate::store::Store;
use crate::workspace::real_path;
use crate::{Context, Error, Result};

/// Set, to the run's id, in every process that a run starts.
pub const RUN_VARIABLE: &str = "COUNTERSIGN_RUN";

/// One thread's connection to the user's store. All peers are equal: there is no daemon.
pub struct Peer {
    pub home: Home,
    pub(crate) store: Store,
}

/// All that a peer takes from the process around it.
#[derive(Clone, Debug)]
pub struct Home {
    /// The folder of `config.toml`.
    pub settings: PathBuf,
    pub data: PathBuf,
    pub clock: fn() -> SystemTime,
    /// Whether a run started this process, so that it speaks for an agent.
    pub inside_run: bool,
}

impl Home {
    pub fn from_environment() -> Result<Self> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let mut home = match variable("COUNTERSIGN_HOME") {
            Some(folder) => Self::at(Path::new(&folder))?,
            None => {
                let base = etcetera::choose_base_strategy().context("cannot find a home folder")?;
                let settings = real_path(&base.config_dir().join("countersign"))?;
                Self { settings, ..Self::at(&base.data_dir().join("countersign"))? }
            }
        };
        home.inside_run = variable(RUN_VARIABLE).is_some();
        Ok(home)
    }

    pub fn at(folder: &Path) -> Result<Self> {
        let data = real_path(folder)?;
        Ok(Self { settings: data.clone(), data, clock: SystemTime::now, inside_run: false })
    }

    /// A folder among the data that only the user can enter, made if need be.
    pub fn folder(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = self.data.join(name);
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        made.context(format_args!("cannot create {}", folder.display()))?;
        Ok(folder)
    }

    /// Refuses `act` unless this process speaks for the developer.
    pub fn require_developer(&self, act: &str) -> Result<()> {
        if !self.inside_run {
            return Ok(());
        }
        Err(Error::new(format!("cannot {act} from inside a run: that is the developer's decision"))
            .hint("use an editor or a terminal that the run did not start"))
    }
}

impl Peer {
    /// Opens the store, and rolls back whatever a dead peer left half done.
    pub fn open(home: Home) -> Result<Self> {
        let opened = Store::open(&home).and_then(|store| {
            let peer = Self { store, home: home.clone() };
            peer.recover().map(|()| peer)
        });
        opened.map_err(|error| home.set_aside_if_damaged(error))
    }

    /// For a crate above this one that keeps a [`crate::Record`] of its own.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Whether the store has been set aside since this peer opened it.
    pub fn is_outdated(&self) -> bool {
        self.store.is_replaced()
    }

    /// Milliseconds since 1970.
    pub fn now(&self) -> u64 {
        self.store.now()
    }

    /// Runs `work` as one transaction: other peers see all of its writes to the store, or none.
    pub fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.store.write(work)
    }

    /// Content that the store keeps.
    pub fn content(&self, hash: &crate::Hash) -> Result<Vec<u8>> {
        self.store.content(hash)
    }
}
