//! `setup`.

use std::path::Path;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser};
use countersign_agents::adapter::Hooks;
use countersign_agents::adapters;
use countersign_agents::settings_file::{self, SettingsFile};
use countersign_text::hunk;
use countersign_text::visible::visible;
use countersign_workspace::files::{self, File};
use countersign_workspace::paths::real_path;
use countersign_workspace::{Context, Result};

use super::draw;
use super::exit::Exit;
use crate::session::Session;

#[derive(Args)]
pub struct SetupArguments {
    #[arg(value_parser = names())]
    name: String,
    /// For all of your projects, not only this one
    #[arg(long)]
    user: bool,
    /// Take out again what setup added
    #[arg(long)]
    remove: bool,
    /// Show the change, and do not make it
    #[arg(long)]
    dry_run: bool,
}

fn names() -> PossibleValuesParser {
    let agents = adapters::with_hooks().map(|it| PossibleValue::new(it.name).aliases(it.alias));
    PossibleValuesParser::new(agents.chain([PossibleValue::new("neovim")]))
}

impl SetupArguments {
    pub fn run(self, session: &Session) -> Result<Exit> {
        session.peer.home.require_developer("change a setup")?;
        match adapters::with_hooks().find(|it| it.name == self.name || it.alias == Some(&self.name))
        {
            Some(agent) => self.agent(session, agent)?,
            None => super::neovim::setup(self.remove, self.dry_run)?,
        }
        Ok(Exit::Done)
    }

    fn agent(&self, Session { workspace, .. }: &Session, agent: &'static Hooks) -> Result<()> {
        let path = agent.installation.file((!self.user).then_some(workspace))?;
        let mut document = SettingsFile::read(agent, &path)?;
        let title = agent.title;
        if self.remove && document.installed()?.is_empty() {
            say!("{} has no hooks of Countersign's.", visible(&path.to_string_lossy()));
            return Ok(());
        }
        document.install(&if self.remove { Vec::new() } else { settings_file::entries(agent)? })?;
        let text = document.text();
        let is_empty = text.split_whitespace().collect::<String>() == "{}" && !path.is_symlink();
        self.change(&path, (!is_empty).then_some(&text))?;
        match (self.dry_run, self.remove) {
            (true, _) => say!("Nothing was changed."),
            (false, true) => say!("{title} no longer calls Countersign from this file."),
            (false, false) => {
                say!("{title} is set up. {}", agent.installation.next_step);
                if !self.user {
                    say!("The file names a path on this machine, so keep it out of your commits.");
                }
                say!("Check it all with `countersign doctor`.");
            }
        }
        Ok(())
    }

    /// Shows the change, then gives the file this text or deletes it.
    fn change(&self, path: &Path, text: Option<&str>) -> Result<()> {
        let path = real_path(path)?;
        let name = visible(&path.to_string_lossy()).into_owned();
        let file = files::read(&path)?.unwrap_or_else(|| File::new(Vec::new()));
        let (old, new) = (&file.content, text.unwrap_or_default().as_bytes());
        if old == new {
            say!("{name} is up to date.");
            return Ok(());
        }
        let diff = hunk::diff(old, new);
        say!("{name}\n{}", draw::diff(&diff));
        match text {
            _ if self.dry_run => {}
            Some(_) => files::write(&path, &file.with_content(new.to_vec()))?,
            None => {
                std::fs::remove_file(&path).context(format_args!("cannot delete {name}"))?;
                // A folder that holds anything else stays.
                let _ = path.parent().map(std::fs::remove_dir);
            }
        }
        Ok(())
    }
}
