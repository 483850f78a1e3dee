//! Reading, listing and searching the workspace as the developer sees it, unsaved buffers included.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use countersign_review::Peer;
use countersign_review::proposals::Subject;
use countersign_text::lines::without_bom;
use countersign_workspace::files::{self, File};
use countersign_workspace::secrets::holds_secrets;
use countersign_workspace::{Context, Error, Result, Workspace, fail};
use globset::GlobBuilder;
use regex::bytes::RegexBuilder;

use super::approval::once_approved;
use super::result::{RESULT_LIMIT, ToolResult, capped, untrusted};
use super::schema::{ArgType, Arguments};
use super::{search, tool};
use crate::driver::Driver;
use crate::models::Tool;
use crate::search::{Query, Search};
use serde_json::Value;

/// The tools that change nothing. They need no run.
pub(crate) struct Reader<'a> {
    peer: &'a Peer,
    workspace: &'a Workspace,
    /// `None` outside a run. Nobody can then approve reading a secret, so it is refused.
    driver: Option<&'a Driver>,
    /// Each file as the model knows it; `None` if it found none there.
    pub(super) seen: HashMap<PathBuf, Option<File>>,
}

const MOST_LINES: usize = 2000;
const MOST_FILES: usize = 500;
const MOST_MATCHES: usize = 200;
const LONGEST_MATCH: usize = 300;
const MOST_HANDED_OVER: usize = 4;
const LONGEST_HANDED_OVER: u64 = 16 << 10;

impl<'a> Reader<'a> {
    pub fn new(peer: &'a Peer, workspace: &'a Workspace) -> Self {
        Self { peer, workspace, driver: None, seen: HashMap::new() }
    }

    pub fn for_run(driver: &'a Driver) -> Self {
        Self { driver: Some(driver), ..Self::new(&driver.peer, &driver.workspace) }
    }

    pub fn tools() -> Vec<Tool> {
        let folder = ("path?", ArgType::Text, "Where to look; by default the whole workspace");
        let glob = ("glob?", ArgType::Text, "Only the files that match, such as *.rs");
        vec![
            tool(
                "read_file",
                "Read a text file. A long one comes in parts.",
                &[
                    ("path", ArgType::Text, "From the workspace's root"),
                    ("start_line?", ArgType::Number, "1-based"),
                    ("line_count?", ArgType::Number, ""),
                ],
            ),
            tool("list_files", "List the files that are not ignored.", &[folder, glob]),
            tool(
                "grep",
                "Find lines in the files that are not ignored.",
                &[
                    ("pattern", ArgType::Text, "A regular expression; (?i) ignores case"),
                    folder,
                    glob,
                ],
            ),
            search::tool(),
        ]
    }

    /// `None` if the tool is not one of these.
    pub async fn call(&mut self, name: &str, given: Arguments<'_>) -> Option<Result<ToolResult>> {
        Some(match name {
            "read_file" => self.read_file(given).await,
            "list_files" => self.list_files(given).await.map(ToolResult::Plain),
            "grep" => self.grep(given).await.map(ToolResult::Plain),
            "search" => self.search(given).await.map(ToolResult::Plain),
            _ => return None,
        })
    }

    pub(super) fn resolve(&self, path: &str) -> Result<PathBuf> {
        self.workspace.resolve(&self.peer.home, Path::new(path))
    }

    async fn read_file(&mut self, given: Arguments<'_>) -> Result<ToolResult> {
        let named = given.text("path")?;
        let path = self.resolve(named)?;
        match (self.workspace.secret(Path::new(named)), self.driver) {
            (None, _) => {
                self.log(format_args!("read {}", self.workspace.name(&path)))?;
                self.read(path, given)
            }
            (Some(secret), Some(driver)) => {
                let subject = Subject::Read { path: secret };
                once_approved(driver, subject, None, async { self.read(path, given) }).await
            }
            (Some(secret), None) => {
                fail!("{} usually holds secrets, and is not read", self.workspace.name(&secret))
            }
        }
    }

    fn read(&mut self, path: PathBuf, given: Arguments<'_>) -> Result<ToolResult> {
        let name = self.workspace.name(&path);
        let Some(file) = self.peer.editors().current(&path)?.file else {
            self.seen.insert(path, None);
            return Err(no_file(&name));
        };
        files::require_text(&name, &file)?;
        let text = without_bom(&file.content).to_str_lossy().replace("\r\n", "\n");
        let total = text.lines().count();
        let (first, most) = Self::wanted_lines(given, &name, total)?;
        let (mut part, mut last) = (String::new(), first - 1);
        for line in text.split_inclusive('\n').skip(first - 1).take(most) {
            if !part.is_empty() && part.len() + line.len() > RESULT_LIMIT {
                break;
            }
            part.push_str(line);
            last += 1;
        }
        let mut result = untrusted(&name, &capped(&part));
        if part.len() == text.len() {
            self.seen.insert(path, Some(file));
        } else {
            // A part does not show what else has changed since the model last looked.
            self.seen.entry(path).or_insert(Some(file));
            result += &format!("\nThese are lines {first} to {last} of {total}.");
        }
        Ok(ToolResult::Plain(result))
    }

    /// The first few of these files that are short and hold no secrets, as if the model had read
    /// them. It would read them next anyway, and a small one would invent them instead.
    pub fn hand_over(&mut self, paths: impl IntoIterator<Item = PathBuf>) -> Option<String> {
        let mut texts = Vec::new();
        for named in paths {
            let Ok(path) = self.workspace.resolve(&self.peer.home, &named) else { continue };
            let is_short = path.metadata().is_ok_and(|file| file.len() <= LONGEST_HANDED_OVER);
            let is_wanted =
                texts.len() < MOST_HANDED_OVER && is_short && !self.seen.contains_key(&path);
            if is_wanted
                && self.workspace.secret(&named).is_none()
                && let Ok(ToolResult::Plain(text)) = self.read(path, Arguments(&Value::Null))
            {
                texts.push(format!("The file {} holds:\n{text}", self.workspace.name(&named)));
            }
        }
        (!texts.is_empty()).then(|| texts.join("\n\n"))
    }

    /// Lets a file be handed over again.
    pub fn forget(&mut self, named: &Path) {
        if let Ok(path) = self.workspace.resolve(&self.peer.home, named) {
            self.seen.remove(&path);
        }
    }

    /// The first line that a call of `read_file` wants, and how many at most.
    pub fn wanted_lines(given: Arguments<'_>, name: &str, total: usize) -> Result<(usize, usize)> {
        let first = given.number("start_line").unwrap_or(1).max(1);
        if first > total.max(1) {
            fail!("{name} has only {total} lines");
        }
        Ok((first, given.number("line_count").unwrap_or(MOST_LINES).clamp(1, MOST_LINES)))
    }

    async fn list_files(&self, given: Arguments<'_>) -> Result<String> {
        self.log(format_args!("list {}", given.optional("path").unwrap_or("the files")))?;
        let mut paths = self.files(given).await?;
        // What is cut off is the deepest, so that the top of a large project always shows.
        paths.sort_by_key(|path| path.components().count());
        let more = paths.split_off(MOST_FILES.min(paths.len())).len();
        paths.sort();
        let names: Vec<_> = paths.iter().map(|path| self.workspace.name(path)).collect();
        Ok(listing("list_files", &names, more > 0))
    }

    async fn grep(&self, given: Arguments<'_>) -> Result<String> {
        let pattern = given.text("pattern")?;
        self.log(format_args!("search for {pattern}"))?;
        let regex = RegexBuilder::new(pattern).build().context("the pattern is not valid")?;
        let (unsaved, mut found) = (self.peer.editors().unsaved_paths()?, Vec::new());
        for path in self.files(given).await?.iter() {
            let file = match unsaved.contains(path) {
                true => self.peer.editors().current(path)?.file,
                false => files::read(path).unwrap_or_default(),
            };
            let is_open =
                |file: &File| !holds_secrets(self.workspace.relative(path), &file.content);
            let Some(file) = file.filter(File::is_text).filter(is_open) else { continue };
            let lines = without_bom(&file.content).lines().zip(1..);
            for (line, number) in lines.filter(|(line, _)| regex.is_match(line)) {
                if found.len() == MOST_MATCHES {
                    return Ok(listing("grep", &found, true));
                }
                let line = line[..line.len().min(LONGEST_MATCH)].to_str_lossy();
                found.push(format!("{}:{number}:{line}", self.workspace.name(path)));
            }
            tokio::task::coop::consume_budget().await;
        }
        Ok(listing("grep", &found, false))
    }

    /// The index holds the files as they are saved.
    async fn search(&self, given: Arguments<'_>) -> Result<String> {
        let query = Query::new(given.text("query")?);
        self.log(format_args!("search for {}", query.text))?;
        Ok(Search::new(self.peer, self.workspace)?.find(&query).await?.for_model())
    }

    /// The files that the call's `path` and `glob` select, sorted. Links are listed and not
    /// followed.
    async fn files(&self, given: Arguments<'_>) -> Result<Vec<PathBuf>> {
        let start = self.resolve(given.optional("path").unwrap_or("."))?;
        if !start.exists() {
            fail!("there is no {}", self.workspace.name(&start));
        }
        let glob = given
            .optional("glob")
            .map(|glob| GlobBuilder::new(&format!("**/{glob}")).literal_separator(true).build());
        let glob = glob.transpose().context("the glob is not valid")?;
        let (glob, home) = (glob.map(|glob| glob.compile_matcher()), &self.peer.home);
        let ours = [&home.data, &home.settings].map(|at| self.workspace.contains(at).then_some(at));
        let mut paths = Vec::new();
        for entry in Workspace::walk(&start).build().flatten() {
            let path = entry.path();
            if entry.file_type().is_some_and(|kind| !kind.is_dir())
                && !ours.iter().flatten().any(|folder| path.starts_with(folder))
                && glob.as_ref().is_none_or(|glob| glob.is_match(self.workspace.relative(path)))
            {
                paths.push(entry.into_path());
            }
            // Yield now and then, so that a stop takes effect in a large tree.
            tokio::task::coop::consume_budget().await;
        }
        paths.sort();
        Ok(paths)
    }

    fn log(&self, activity: impl std::fmt::Display) -> Result<()> {
        self.driver.map_or(Ok(()), |driver| driver.log(activity))
    }
}

pub(super) fn no_file(name: &str) -> Error {
    Error::new(format!("there is no file {name}"))
        .hint("list_files shows what there is; do not make up what is missing")
}

fn listing(source: &str, lines: &[String], more: bool) -> String {
    if lines.is_empty() {
        return "Nothing was found.".to_owned();
    }
    let more = if more { "\nThere are more. Narrow it with `path` or `glob`." } else { "" };
    untrusted(source, &capped(&lines.join("\n"))) + more
}
