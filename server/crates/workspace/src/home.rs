//! The user's folders for Countersign, and the clock.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use etcetera::BaseStrategy;

use crate::paths::real_path;
use crate::{Context, Error, Result, platform};

/// Set, to the run's id, in every process that a run starts.
pub const RUN_VARIABLE: &str = "COUNTERSIGN_RUN";

/// All that the libraries take from the process around them, so that a test can replace it.
#[derive(Clone, Debug)]
pub struct Home {
    /// The folder of `config.toml`.
    pub settings: PathBuf,
    pub data: PathBuf,
    pub clock: fn() -> SystemTime,
    /// Whether a run started this process, so that it speaks for an agent.
    pub inside_run: bool,
    /// The files and folders in a project that agents run or take orders from, as their adapters
    /// name them.
    pub agents_files: Vec<&'static str>,
}

impl Home {
    /// The only way in which the program gets its home, so that no process is without the list.
    pub fn from_environment(agents_files: Vec<&'static str>) -> Result<Self> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let mut home = match variable("COUNTERSIGN_HOME") {
            Some(folder) => Self::at(Path::new(&folder))?,
            None => {
                let base = etcetera::choose_base_strategy().context("cannot find a home folder")?;
                let settings = real_path(&base.config_dir().join("countersign"))?;
                // Windows' folder for data follows the user to other machines, and a store must not.
                let data = if cfg!(windows) { base.cache_dir() } else { base.data_dir() };
                Self { settings, ..Self::at(&data.join("countersign"))? }
            }
        };
        home.inside_run = variable(RUN_VARIABLE).is_some();
        Ok(Self { agents_files, ..home })
    }

    /// One that takes nothing from the process, as a test needs it.
    pub fn at(folder: &Path) -> Result<Self> {
        let data = real_path(folder)?;
        Ok(Self {
            settings: data.clone(),
            data,
            clock: SystemTime::now,
            inside_run: false,
            agents_files: Vec::new(),
        })
    }

    /// Milliseconds since 1970.
    pub fn now(&self) -> u64 {
        let since = (self.clock)().duration_since(SystemTime::UNIX_EPOCH);
        since.unwrap_or_default().as_millis() as u64
    }

    pub fn settings_file(&self) -> PathBuf {
        self.settings.join("config.toml")
    }

    /// The folder of the files by which peers hear of each other: their locks, and the bell.
    pub fn peers(&self) -> PathBuf {
        self.data.join("peers")
    }

    /// A folder among the data that only the user can enter, made if need be.
    pub fn folder(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = self.data.join(name);
        let made = platform::make_private_folder(&folder);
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
