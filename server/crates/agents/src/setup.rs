//! Connects an agent: finds it, puts Countersign's hooks in its settings, and tries them.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use countersign_workspace::files::{self, File};
use countersign_workspace::paths::real_path;
use countersign_workspace::process::{LastingProgram, on_path};
use countersign_workspace::{Context, Error, Home, Result, Workspace};
use serde_json::json;

use crate::adapter::{Form, Hooks, LinkedWorkTree};
use crate::adapters;
use crate::call::Phase;
use crate::guard::SELF_APPROVAL;
use crate::hook_line::HookLine;
use crate::settings_file::{self, SettingsFile, main_work_tree};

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
    /// How many of the folders above the file are the agent's, and go when they are left empty.
    depth: usize,
    /// A folder without which the agent would not read the file.
    missing_folder: Option<PathBuf>,
}

impl Change {
    /// Puts the hooks in the settings for one workspace or, without one, for all of the user's.
    pub fn install(agent: &'static Hooks, home: &Home, scope: Option<&Workspace>) -> Result<Self> {
        home.require_developer("change a setup")?;
        let (path, program) = (file(agent, scope)?, LastingProgram::find(home)?);
        let text = with_hooks(agent, &path, &program.path)?;
        let missing_folder = scope.and_then(|workspace| missing_folder(agent, workspace));
        Ok(Self { program: Some(program), missing_folder, ..Self::new(agent, &path, text)? })
    }

    /// Takes the hooks out again. `None` if there are none.
    pub fn remove(
        agent: &'static Hooks,
        home: &Home,
        scope: Option<&Workspace>,
    ) -> Result<Option<Self>> {
        home.require_developer("change a setup")?;
        let path = file(agent, scope)?;
        if !has_hooks(agent, &path)? {
            return Ok(None);
        }
        if let Form::File(_) = agent.installation.form {
            return Ok(Some(Self { after: None, ..Self::new(agent, &path, String::new())? }));
        }
        let mut settings = SettingsFile::read(agent, &path)?;
        settings.install(&[])?;
        Self::new(agent, &path, settings.text()).map(Some)
    }

    fn new(agent: &Hooks, path: &Path, text: String) -> Result<Self> {
        let is_empty = text.split_whitespace().collect::<String>() == "{}" && !path.is_symlink();
        let (own, path) = (agent.installation.project_file, real_path(path)?);
        let depth = if path.ends_with(own) { own.matches('/').count() } else { 1 };
        let before = files::read(&path)?.unwrap_or_else(|| File::new(Vec::new()));
        let after = (!is_empty).then_some(text);
        Ok(Self { path, before, after, depth, program: None, missing_folder: None })
    }

    pub fn changes_nothing(&self) -> bool {
        self.after.as_deref().unwrap_or_default().as_bytes() == self.before.content
    }

    pub fn make(&self) -> Result<()> {
        self.program.iter().try_for_each(LastingProgram::provide)?;
        if let Some(folder) = &self.missing_folder {
            std::fs::create_dir(folder)
                .context(format_args!("cannot create {}", folder.display()))?;
        }
        match &self.after {
            _ if self.changes_nothing() => Ok(()),
            Some(text) => files::write(&self.path, &self.before.with_content(text.clone().into())),
            None => {
                files::remove(&self.path)?;
                // A folder that holds anything else stays.
                let mut own = self.path.ancestors().skip(1).take(self.depth);
                let _ = own.try_for_each(std::fs::remove_dir);
                Ok(())
            }
        }
    }
}

/// The file that the agent takes its hooks from in one workspace or, without one, in all of the user's.
pub fn file(agent: &'static Hooks, scope: Option<&Workspace>) -> Result<PathBuf> {
    let (installation, main) = (&agent.installation, scope.and_then(main_work_tree));
    let own = installation.file(scope)?;
    match (installation.in_linked_work_tree, main) {
        (LinkedWorkTree::Own, _) | (_, None) => Ok(own),
        (LinkedWorkTree::Both, _) if has_hooks(agent, &own)? => Ok(own),
        (_, Some(main)) => installation.file(Some(&main)),
    }
}

fn missing_folder(agent: &Hooks, workspace: &Workspace) -> Option<PathBuf> {
    let is_needed = agent.installation.in_linked_work_tree == LinkedWorkTree::MainIfFolder;
    let folder = workspace.root.join(Path::new(agent.installation.project_file).parent()?);
    (is_needed && main_work_tree(workspace).is_some() && !folder.is_dir()).then_some(folder)
}

fn has_hooks(agent: &'static Hooks, path: &Path) -> Result<bool> {
    Ok(match agent.installation.form {
        Form::Entries(_) => !SettingsFile::read(agent, path)?.installed()?.is_empty(),
        Form::File(_) => text_of(path)?.contains(&format!(" hook {}", agent.name)),
    })
}

/// What the file holds once it has the hooks that call `program`.
fn with_hooks(agent: &'static Hooks, path: &Path, program: &Path) -> Result<String> {
    match &agent.installation.form {
        Form::Entries(form) => {
            let mut settings = SettingsFile::read(agent, path)?;
            settings.install(&settings_file::entries(agent, form, program))?;
            Ok(settings.text())
        }
        Form::File(text) if text_of(path)?.is_empty() || has_hooks(agent, path)? => {
            Ok(text(program))
        }
        Form::File(_) => Err(Error::new(format!("{} is not Countersign's own", path.display()))
            .hint("give that file another name")),
    }
}

fn text_of(path: &Path) -> Result<String> {
    let file = files::read(&real_path(path)?)?;
    Ok(file.map(|file| String::from_utf8_lossy(&file.content).into_owned()).unwrap_or_default())
}

/// Where the agent's hooks are for this workspace: in its own settings, the user's, both or neither.
pub fn scopes<'w>(
    agent: &'static Hooks,
    workspace: &'w Workspace,
) -> Result<Vec<Option<&'w Workspace>>> {
    let (mut scopes, mut seen) = (Vec::new(), Vec::new());
    for scope in [Some(workspace), None] {
        let path = file(agent, scope)?;
        if !seen.contains(&path) && has_hooks(agent, &path)? {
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
    let mend = |cause: String, option: &str| {
        let error = Error::new(cause).hint(format!("connect {} again", agent.title));
        Err(error.terminal_hint(format!("mend it with `{setup}{option}`")))
    };
    let (program, scopes) = (LastingProgram::find(home)?.path, scopes(agent, workspace)?);
    let misses_folder = scopes == [Some(workspace)] && missing_folder(agent, workspace).is_some();
    if (scopes.is_empty() || misses_folder)
        && let Some(main) = main_work_tree(workspace)
        && has_hooks(agent, &file(agent, Some(&main))?)?
    {
        let main = main.root.display();
        return mend(
            format!("it is set up in {main}, but skips those hooks in this work tree"),
            "",
        );
    }
    let Some(&first) = scopes.first() else { return Ok(None) };
    for &scope in &scopes {
        let path = file(agent, scope)?;
        let (found, wanted) = (text_of(&path)?, with_hooks(agent, &path, &program)?);
        let (name, option) = (path.display(), if scope.is_some() { "" } else { " --user" });
        if found.starts_with('\u{feff}') && !wanted.starts_with('\u{feff}') {
            let cause = format!("{name} starts with a BOM, which {} cannot read", agent.title);
            return mend(cause, option);
        } else if found != wanted {
            let cause = format!("the hooks in {name} differ from what this program installs");
            return mend(cause, option);
        }
    }
    if scopes.len() > 1 && agent.installation.repeats_duplicates {
        return Err(Error::new("it is set up twice, and so would ask about everything twice")
            .hint(format!("disconnect {}, and connect it again", agent.title))
            .terminal_hint(format!("take this project's hooks out with `{setup} --remove`")));
    }
    // The command is our own, so nothing from the repository is run.
    for (event, _) in agent.events.iter().filter(|(_, phase)| *phase == Phase::Before) {
        call(agent, event, &HookLine::new(agent.name, &program), &workspace.root)?;
    }
    for scope in scopes {
        (agent.installation.require_enabled)(&file(agent, scope)?, workspace)?;
    }
    file(agent, first).map(Some)
}

/// Calls the hook as the agent does, about a command that it has to deny.
fn call(agent: &'static Hooks, event: &str, line: &HookLine, folder: &Path) -> Result<()> {
    let input = json!({
        "session_id": "doctor", "cwd": folder.to_string_lossy(), "hook_event_name": event,
        "tool_name": agent.shell_tool,
        "tool_input": { "command": "countersign approve" },
    });
    let called = || {
        let mut shell = line.in_shell();
        shell.stdin(Stdio::piped()).stdout(Stdio::piped());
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
