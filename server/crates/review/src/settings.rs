//! The user's `config.toml`, and a project's `countersign.toml` once it is trusted.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use countersign_text::merge::retyped;
use countersign_workspace::files::{self, File};
use countersign_workspace::paths::{PROJECT_FILE, real_path};
use countersign_workspace::{Context, Error, Hash, Home, Result, Workspace};
use globset::GlobBuilder;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::store::Store;
use countersign_workspace::version_control::Repository;

/// The tables of a project's file that start nothing, name no endpoint and widen no policy.
const HARMLESS: &[&str] = &["diagnostics"];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub model: Option<String>,
    pub embedding_model: Option<String>,
    pub mode: Mode,
    /// The commands that say whether the project is sound.
    pub checks: Vec<String>,
    pub budgets: DefaultBudgets,
    /// By model name.
    pub prices: BTreeMap<String, Price>,
    pub allow: Allowed,
    pub fetch: Fetch,
    pub mcp: BTreeMap<String, McpServer>,
    /// The command that starts each ACP agent.
    pub agents: BTreeMap<String, Vec<String>>,
    /// The kind of forge at each address. Only [`forges`] reads it.
    forges: BTreeMap<String, String>,
    pub hooks: Hooks,
    pub diagnostics: Diagnostics,
    /// The user's own settings for single workspaces, by root.
    projects: BTreeMap<PathBuf, Settings>,
    /// The project's file, if some of it was left out for want of trust.
    #[serde(skip)]
    pub untrusted: Option<PathBuf>,
}

/// Whether an agent asks before it edits and runs commands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Copilot,
    Autopilot,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Copilot => "copilot",
            Self::Autopilot => "autopilot",
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DefaultBudgets {
    pub steps: u32,
    pub tokens: u32,
    pub seconds: u32,
    /// Model turns in one step.
    pub turns: u32,
    /// In US dollars.
    pub cost: Option<f64>,
}

impl Default for DefaultBudgets {
    fn default() -> Self {
        Self { steps: 25, tokens: 1_000_000, seconds: 30 * 60, turns: 30, cost: None }
    }
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// For input that the provider reads from its cache.
    pub cached_input: Option<f64>,
}

/// What needs no approval.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Allowed {
    pub commands: Vec<String>,
    /// Patterns of workspace paths that may be edited.
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fetch {
    /// Each `host:port` that may be fetched although its address is private.
    pub private: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    pub command: Vec<String>,
    pub url: Option<String>,
    pub env: BTreeMap<String, String>,
    pub headers: BTreeMap<String, String>,
    /// For each tool that `scopes` does not name.
    pub scope: Option<ToolScope>,
    pub scopes: BTreeMap<String, ToolScope>,
}

/// The most that a tool does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolScope {
    Read,
    Write,
    Network,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hooks {
    /// In autopilot a hooked agent's edits go through, to be kept or reverted afterwards. With none,
    /// they wait unless the developer has told the agent itself to accept edits.
    pub mode: Option<Mode>,
}

impl Hooks {
    /// What the mode means, in words for a person.
    pub fn meaning(&self) -> &'static str {
        match self.mode {
            Some(Mode::Copilot) => "each edit of an agent waits for your approval",
            Some(Mode::Autopilot) => "an agent's edits go through, and are unread",
            None => "each edit waits, unless you have told the agent itself to accept edits",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Diagnostics {
    pub proposal: Severity,
    pub comment: Severity,
    pub unread: Severity,
}

impl Default for Diagnostics {
    fn default() -> Self {
        Self {
            proposal: Severity::Warning,
            comment: Severity::Information,
            unread: Severity::Information,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
    Information,
    Hint,
}

impl Allowed {
    /// A command that was allowed from its proposal has its tokens masked, as they were shown.
    pub fn has_command(&self, command: &str) -> bool {
        let masked = countersign_workspace::secrets::mask(command);
        self.commands.iter().any(|allowed| allowed == command || *allowed == masked)
    }

    pub fn extend(&mut self, more: Self) {
        self.commands.extend(more.commands);
        self.paths.extend(more.paths);
    }

    pub fn has_path(&self, relative: &Path) -> bool {
        let mut patterns = self.paths.iter().filter_map(|pattern| glob(pattern).ok());
        patterns.any(|pattern| pattern.compile_matcher().is_match(relative))
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.paths.iter().try_for_each(|pattern| glob(pattern).map(drop))
    }
}

fn glob(pattern: &str) -> Result<globset::Glob> {
    GlobBuilder::new(pattern).literal_separator(true).build().map_err(Error::new)
}

/// Later ones win: the user's file, the project's, the `hooks` of the user's section for the
/// repository's main work tree, and the user's section for this workspace.
pub(crate) fn load(store: &Store, workspace: &Workspace) -> Result<Settings> {
    let mut table = read(&store.home.settings_file())?.map(|file| file.0).unwrap_or_default();
    let projects = table.remove("projects");
    let section = |root: &Path| section_for(root, projects.as_ref()?.as_table()?);
    let (path, mut untrusted) = (workspace.root.join(PROJECT_FILE), None);
    if let Some((mut project, hash)) = read(&path)? {
        let sql = "SELECT hash FROM trusted WHERE path = ?";
        if store.values::<String>(sql, [path.to_string_lossy()])? != [hash.0] {
            untrusted = project.keys().any(|key| !HARMLESS.contains(&&**key)).then_some(path);
            project.retain(|key, _| HARMLESS.contains(&key));
        }
        overlay(&mut table, project);
    }
    let mut shared = section(&main_root(workspace)).unwrap_or_default();
    shared.retain(|key, _| key == "hooks");
    overlay(&mut table, shared);
    overlay(&mut table, section(&workspace.root).unwrap_or_default());
    Ok(Settings { untrusted, ..table.try_into().context("cannot combine the settings")? })
}

/// All that the user's `projects` say of this root, however they spell it. Its real path wins, since
/// commands such as `mode` write there.
fn section_for(root: &Path, projects: &toml::Table) -> Option<toml::Table> {
    let is_root = |path: &Path| path.is_absolute() && real_path(path).is_ok_and(|it| it == root);
    let mut sections = Vec::from_iter(projects.iter().filter(|(key, _)| is_root(Path::new(key))));
    sections.sort_by_key(|(key, _)| **key == root.to_string_lossy());
    let tables = sections.into_iter().filter_map(|(_, section)| section.as_table().cloned());
    tables.reduce(|mut all, next| {
        overlay(&mut all, next);
        all
    })
}

/// The forges that may be given a token. Only the user's own file names them, whatever is trusted.
pub fn forges(home: &Home) -> Result<BTreeMap<String, String>> {
    let table = read(&home.settings_file())?.map(|file| file.0).unwrap_or_default();
    Ok(table.try_into::<Settings>().context("cannot read the settings")?.forges)
}

pub(crate) fn trust(store: &Store, workspace: &Workspace) -> Result<PathBuf> {
    store.home.require_developer("trust a project")?;
    let path = workspace.root.join(PROJECT_FILE);
    let missing = || Error::new(format!("there is no {}, so nothing needs trust", path.display()));
    let (_, hash) = read(&path)?.ok_or_else(missing)?;
    store.execute("REPLACE INTO trusted VALUES (?, ?)", [&*path.to_string_lossy(), &hash.0])?;
    Ok(path)
}

/// Adds to what needs no approval in this workspace. It is written into the user's own settings,
/// where it can be seen and taken out again.
pub(crate) fn allow_for_good(
    store: &Store,
    workspace: &Workspace,
    allowed: &Allowed,
) -> Result<()> {
    edit_user_file(store, &["projects", &workspace.root.to_string_lossy(), "allow"], |table| {
        for (key, values) in [("commands", &allowed.commands), ("paths", &allowed.paths)] {
            if !values.is_empty()
                && let Some(list) =
                    table[key].or_insert(toml_edit::Array::new().into()).as_array_mut()
            {
                list.extend(values);
            }
        }
    })
}

/// Makes this the user's model: everywhere, or only here if this workspace has one of its own.
pub(crate) fn choose_model(store: &Store, workspace: &Workspace, name: &str) -> Result<()> {
    store.home.require_developer("choose a model")?;
    let general =
        read(&store.home.settings_file())?.and_then(|(mut table, _)| table.remove("model"));
    let is_general =
        load(store, workspace)?.model.as_deref() == general.as_ref().and_then(|it| it.as_str());
    let set = |table: &mut toml_edit::Item| table["model"] = toml_edit::value(name);
    if is_general {
        edit_user_file(store, &[], set)?;
    }
    match load(store, workspace)?.model.as_deref() == Some(name) {
        true => Ok(()),
        false => edit_user_file(store, &["projects", &workspace.root.to_string_lossy()], set),
    }
}

/// Sets whether hooked agents' edits wait: in each work tree of the workspace's repository or,
/// without a workspace, wherever nothing else is said.
pub(crate) fn choose_mode(store: &Store, scope: Option<&Workspace>, mode: Mode) -> Result<()> {
    store.home.require_developer("choose the mode")?;
    let set = |table: &mut toml_edit::Item| table["mode"] = toml_edit::value(mode.name());
    let Some(workspace) = scope else { return edit_user_file(store, &["hooks"], set) };
    for root in [&main_root(workspace), &workspace.root] {
        edit_user_file(store, &["projects", &root.to_string_lossy(), "hooks"], set)?;
        if load(store, workspace)?.hooks.mode == Some(mode) {
            break;
        }
    }
    Ok(())
}

fn main_root(workspace: &Workspace) -> PathBuf {
    Repository::at(&workspace.root).map_or(workspace.root.clone(), |it| it.main_root().to_owned())
}

/// Changes the table at `keys` in the user's settings, and leaves the rest as it was written.
fn edit_user_file(
    store: &Store,
    keys: &[&str],
    change: impl FnOnce(&mut toml_edit::Item),
) -> Result<()> {
    use toml_edit::{DocumentMut, Item, Table};
    let path = real_path(&store.home.settings_file())?;
    let file = files::read(&path)?.unwrap_or(File { content: Vec::new(), mode: 0o600 });
    let parsed = String::from_utf8_lossy(&file.content).parse::<DocumentMut>();
    let mut document = parsed.context(path.display())?;
    let mut table = document.as_item_mut();
    for key in keys {
        let mut empty = Table::new();
        empty.set_implicit(true);
        table = table[key].or_insert(Item::Table(empty));
    }
    change(table);
    let edited = retyped(&file.content, &document.to_string());
    let edited = edited.map_err(|_| Error::new(format!("cannot edit {}", path.display())))?;
    files::write(&path, &file.with_content(edited))
}

fn read(path: &Path) -> Result<Option<(toml::Table, Hash)>> {
    let Some(text) = files::read_text(&real_path(path)?)? else {
        return Ok(None);
    };
    // Parsed by itself first, so that a mistake is named with its line.
    parse_toml::<Settings>(path, &text)?
        .allow
        .check()
        .map_err(|error| error.during(path.display()))?;
    Ok(Some((parse_toml(path, &text)?, Hash::of(&text))))
}

/// Parses a TOML file's text. A mistake is named with the file and its line.
pub fn parse_toml<T: serde::de::DeserializeOwned>(path: &Path, text: &[u8]) -> Result<T> {
    toml::from_slice(text).map_err(|error| {
        let lines = countersign_text::lines::Lines::new(text);
        let line = error.span().map(|span| lines.line_of(span.start));
        let cause = line.and_then(|line| pasted_mark(lines.content(line))).map_or_else(
            || error.message().to_owned(),
            |mark| format!("{}, in a line with {mark}", error.message()),
        );
        let line = line.map(|line| format!(":{}", line + 1)).unwrap_or_default();
        Error::new(format!("{}{line}: {cause}", path.display()))
    })
}

/// What a line has that comes with text copied from a page or a chat, and is easily overlooked.
fn pasted_mark(line: &[u8]) -> Option<&'static str> {
    let line = String::from_utf8_lossy(line);
    if line.trim_start().starts_with("```") || line.starts_with("~~~") {
        return Some("a Markdown fence");
    }
    line.chars().find_map(|letter| match letter {
        '\u{a0}' | '\u{2007}' | '\u{202f}' => Some("a no-break space"),
        '\u{200b}'..='\u{200d}' | '\u{2060}' => Some("a zero-width character"),
        '“' | '”' | '‘' | '’' => Some("a curly quote"),
        '\r' => Some("a lone CR as a line end"),
        _ => None,
    })
}

/// Tables combine key by key, and lists of what is allowed add up; other values are replaced.
fn overlay(table: &mut toml::Table, over: toml::Table) {
    use toml::Value::{Array, Table};
    for (key, value) in over {
        match (table.get_mut(&key), value) {
            (Some(Table(below)), Table(above)) => overlay(below, above),
            (Some(Array(below)), Array(above)) if matches!(&*key, "commands" | "paths") => {
                below.extend(above);
            }
            (_, value) => drop(table.insert(key, value)),
        }
    }
}
