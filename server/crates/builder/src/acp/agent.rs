//! Which program an agent's name stands for, and how to start it so that it asks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use countersign_agents::adapter::Acp;
use countersign_agents::adapters::with_acp;
use countersign_review::settings::Settings;
use countersign_workspace::process::{self, on_path};
use countersign_workspace::{Error, Result, Workspace};
use tokio::process::Command;

/// An agent that is installed.
#[derive(Clone, Debug)]
pub struct Agent {
    pub name: String,
    program: PathBuf,
    arguments: Vec<String>,
    known: Option<&'static Acp>,
}

impl Agent {
    /// The settings can add agents, and give a known one another command.
    pub fn find(name: &str, settings: &Settings, workspace: &Workspace) -> Result<Self> {
        let aliased =
            with_acp().find(|it| it.alias == Some(name) && !settings.agents.contains_key(name));
        let name = aliased.map_or(name, |known| known.name);
        let known = with_acp().find(|known| known.name == name);
        let (words, hint) = match (settings.agents.get(name), known) {
            (Some(words), _) => {
                (words.clone(), format!("correct `{name}` under [agents] in the settings"))
            }
            (None, Some(Acp { command, package, .. })) => (
                command.iter().map(|word| (*word).to_owned()).collect(),
                format!("install the npm package {package} globally"),
            ),
            (None, None) => return Err(unknown(name, settings)),
        };
        let Some((first, arguments)) = words.split_first() else {
            return Err(Error::new(format!("the agent {name} has no command")).hint(hint));
        };
        let program = locate(first, workspace).ok_or_else(|| {
            Error::new(format!("the agent {name} needs `{first}`, which is not installed"))
                .hint(hint)
        })?;
        Ok(Self { name: name.to_owned(), program, arguments: arguments.to_vec(), known })
    }

    /// The names that [`Self::find`] finds, in order.
    pub fn installed(settings: &Settings, workspace: &Workspace) -> Vec<String> {
        let is_found = |name: &&str| Self::find(name, settings, workspace).is_ok();
        names(settings).into_iter().filter(is_found).map(str::to_owned).collect()
    }

    /// It inherits the environment, where it finds its own keys.
    pub(super) fn command(&self, folder: &Path) -> Command {
        let mut command = Command::from(process::command(&self.program));
        command.args(&self.arguments).current_dir(folder);
        command.envs(self.known.iter().flat_map(|known| known.variables).copied());
        command
    }

    pub(super) fn asking_mode(&self) -> Option<&'static str> {
        self.known?.asking_mode
    }

    pub(super) fn sandbox_flag(&self) -> Option<&'static str> {
        self.known?.sandbox_flag
    }

    pub(super) fn reads_missing_files(&self) -> bool {
        self.known.is_some_and(|known| known.reads_missing_files)
    }
}

/// A bare name is never looked for in the workspace, whose programs nobody has trusted.
fn locate(program: &str, workspace: &Workspace) -> Option<PathBuf> {
    if program.contains(std::path::is_separator) {
        return Some(workspace.root.join(program)).filter(|path| path.is_file());
    }
    on_path(program)
}

fn names(settings: &Settings) -> BTreeSet<&str> {
    with_acp().map(|known| known.name).chain(settings.agents.keys().map(String::as_str)).collect()
}

fn unknown(name: &str, settings: &Settings) -> Error {
    let names = Vec::from_iter(names(settings)).join(", ");
    Error::new(format!("there is no agent {name}")).hint(match settings.untrusted {
        Some(_) => format!("use one of {names}; countersign.toml waits for `countersign trust`"),
        None => format!("use one of {names}, or give its command under [agents] in config.toml"),
    })
}
