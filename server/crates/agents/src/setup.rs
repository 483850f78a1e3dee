//! Connects an agent: finds it, puts Countersign's hooks in its settings, and tries them.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use countersign_workspace::files::{self, File};
use countersign_workspace::paths::real_path;
use countersign_workspace::process::{LastingProgram, on_path};
use countersign_workspace::{Context, Error, Home, Result, Workspace};
use serde_json::json;

use crate::adapter::Hooks;
use crate::adapters;
use crate::call::Phase;
use crate::guard::SELF_APPROVAL;
use crate::settings_file::{self, SettingsFile};

/// Whether the agent is on this machine. An editor's PATH is often shorter than a shell's, so the
/// agent's own folder counts too.
pub fn is_installed(agent: &Hooks) -> bool {
    let installation = &agent.installation;
    on_path(installation.program).is_some() || installation.home().is_ok_and(|home| home.is_dir())
}

/// A change to an agent's settings that is yet to be made.
pub struct Change {
    pub path: PathBuf,
    pub before: File,
    /// `None` where nothing would be left in the file.
    pub after: Option<String>,
    program: Option<LastingProgram>,
}

impl Change {
    /// Puts the hooks in the settings for one workspace or, without one, for all of the user's.
    pub fn install(agent: &'static Hooks, home: &Home, scope: Option<&Workspace>) -> Result<Self> {
        home.require_developer("change a setup")?;
        let (path, program) = (agent.installation.file(scope)?, LastingProgram::find(home)?);
        let mut settings = SettingsFile::read(agent, &path)?;
        settings.install(&settings_file::entries(agent, &program.path))?;
        Self::new(&path, settings.text(), Some(program))
    }

    /// Takes the hooks out again. `None` if there are none.
    pub fn remove(
        agent: &'static Hooks,
        home: &Home,
        scope: Option<&Workspace>,
    ) -> Result<Option<Self>> {
        home.require_developer("change a setup")?;
        let path = agent.installation.file(scope)?;
        let mut settings = SettingsFile::read(agent, &path)?;
        if settings.installed()?.is_empty() {
            return Ok(None);
        }
        settings.install(&[])?;
        Self::new(&path, settings.text(), None).map(Some)
    }

    fn new(path: &Path, text: String, program: Option<LastingProgram>) -> Result<Self> {
        let is_empty = text.split_whitespace().collect::<String>() == "{}" && !path.is_symlink();
        let path = real_path(path)?;
        let before = files::read(&path)?.unwrap_or_else(|| File::new(Vec::new()));
        Ok(Self { path, before, after: (!is_empty).then_some(text), program })
    }

    pub fn changes_nothing(&self) -> bool {
        self.after.as_deref().unwrap_or_default().as_bytes() == self.before.content
    }

    pub fn make(&self) -> Result<()> {
        self.program.iter().try_for_each(LastingProgram::provide)?;
        match &self.after {
            _ if self.changes_nothing() => Ok(()),
            Some(text) => files::write(&self.path, &self.before.with_content(text.clone().into())),
            None => {
                files::remove(&self.path)?;
                // A folder that holds anything else stays.
                let _ = self.path.parent().map(std::fs::remove_dir);
                Ok(())
            }
        }
    }
}

/// Where the agent's hooks are for this workspace: in its own settings, the user's, both or neither.
pub fn scopes<'w>(
    agent: &'static Hooks,
    workspace: &'w Workspace,
) -> Result<Vec<Option<&'w Workspace>>> {
    let (mut scopes, mut seen) = (Vec::new(), Vec::new());
    for scope in [Some(workspace), None] {
        let path = agent.installation.file(scope)?;
        if !seen.contains(&path) && !SettingsFile::read(agent, &path)?.installed()?.is_empty() {
            scopes.push(scope);
        }
        seen.push(path);
    }
    Ok(scopes)
}

/// Whether any agent is set up for this workspace.
pub fn has_any(workspace: &Workspace) -> bool {
    adapters::with_hooks().any(|agent| scopes(agent, workspace).is_ok_and(|it| !it.is_empty()))
}

/// Tries each link from the agent's settings to the hook's answer, and fails at the first that is
/// broken. Gives the file of the hooks, or `None` if the agent is not set up.
pub fn check(agent: &'static Hooks, home: &Home, workspace: &Workspace) -> Result<Option<PathBuf>> {
    let setup = format!("countersign setup {}", agent.name);
    let wanted = settings_file::entries(agent, &LastingProgram::find(home)?.path);
    let scopes = scopes(agent, workspace)?;
    let Some(&first) = scopes.first() else { return Ok(None) };
    for &scope in &scopes {
        let path = agent.installation.file(scope)?;
        let mut settings = SettingsFile::read(agent, &path)?;
        let (found, name) = (settings.text(), path.display());
        settings.install(&wanted)?;
        let option = if scope.is_some() { "" } else { " --user" };
        let mend = |cause| {
            let error = Error::new(cause).hint(format!("connect {} again", agent.title));
            Err(error.terminal_hint(format!("mend it with `{setup}{option}`")))
        };
        if settings.is_unreadable() {
            return mend(format!("{name} starts with a BOM, which {} cannot read", agent.title));
        } else if settings.text() != found {
            return mend(format!("the hooks in {name} differ from what this program installs"));
        }
    }
    if scopes.len() > 1 && agent.installation.repeats_duplicates {
        return Err(Error::new("it is set up twice, and so would ask about everything twice")
            .hint(format!("disconnect {}, and connect it again", agent.title))
            .terminal_hint(format!("take this project's hooks out with `{setup} --remove`")));
    }
    // The command is our own, so nothing from the repository is run.
    for ((event, phase), (_, hook)) in agent.events.iter().zip(&wanted) {
        if *phase == Phase::Before {
            call(agent, event, hook["command"].as_str().unwrap_or_default(), &workspace.root)?;
        }
    }
    for scope in scopes {
        (agent.installation.require_enabled)(&agent.installation.file(scope)?, workspace)?;
    }
    agent.installation.file(first).map(Some)
}

/// Calls the hook as the agent does, about a command that it has to deny.
fn call(agent: &'static Hooks, event: &str, command: &str, folder: &Path) -> Result<()> {
    let input = json!({
        "session_id": "doctor", "cwd": folder.to_string_lossy(), "hook_event_name": event,
        "tool_name": agent.shell_tool,
        "tool_input": { "command": "countersign approve" },
    });
    let called = || {
        let mut shell = Command::new("sh");
        shell.args(["-c", command]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = shell.stderr(Stdio::piped()).spawn()?;
        child.stdin.take().map(|mut pipe| write!(pipe, "{input}")).transpose()?;
        child.wait_with_output()
    };
    let output = called().context("cannot call the hook")?;
    match String::from_utf8_lossy(&output.stdout).contains(SELF_APPROVAL) {
        true => Ok(()),
        false => Err(Error::new(String::from_utf8_lossy(&output.stderr).trim()))
            .context("the hook did not deny what it must"),
    }
}
