//! Records which lines a model or an agent has read, and checks its citations against them.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use countersign_review::Peer;
use countersign_text::lines::Position;
use countersign_text::lines::without_bom;
use countersign_workspace::{Error, Result, Workspace, count, fail, files};

use crate::search::Passage;
use crate::tools::{RESULT_LIMIT, untrusted};

pub struct Evidence<'a> {
    peer: &'a Peer,
    workspace: &'a Workspace,
    /// The lines read from each file, by the file's path from the workspace's root.
    read: BTreeMap<String, Reading>,
    /// Passages of PDFs and the like, which have no lines to check.
    pub extracted: Vec<Passage>,
}

#[derive(Default)]
struct Reading {
    file: PathBuf,
    /// The text of each line at the time it was read, by 1-based number.
    lines: BTreeMap<usize, String>,
}

/// A file as the developer sees it now.
pub struct FileText {
    name: String,
    file: PathBuf,
    pub lines: Vec<String>,
}

pub enum CitationCheck {
    Holds(Passage),
    /// The lines were not read. This holds the length of the cited path, which is to be removed.
    Fails(usize),
    /// The text only looks like a citation, as `localhost:8080` does.
    NoCitation,
}

impl<'a> Evidence<'a> {
    pub fn new(peer: &'a Peer, workspace: &'a Workspace) -> Self {
        Self { peer, workspace, read: BTreeMap::new(), extracted: Vec::new() }
    }

    pub fn within(&self) -> (&'a Peer, &'a Workspace) {
        (self.peer, self.workspace)
    }

    /// Refuses what lies outside the workspace, and secrets under any of their names.
    pub fn open(&self, named: &Path) -> Result<FileText> {
        let workspace = self.workspace;
        let file = workspace.resolve(&self.peer.home, named)?;
        if workspace.secret(named).is_some() {
            fail!("{} usually holds secrets, and is not read", workspace.name(named));
        }
        FileText::load(self.peer, workspace.slashed(&file), file)
    }

    /// Formats as many of these lines as fit in one tool result, with numbers, and records them as
    /// read.
    pub fn read(&mut self, text: &FileText, wanted: RangeInclusive<usize>) -> String {
        let (first, mut last, mut out) = (*wanted.start(), 0, String::new());
        for (number, line) in text.numbered().filter(|(number, _)| wanted.contains(number)) {
            if !out.is_empty() && out.len() + line.len() > RESULT_LIMIT {
                break;
            }
            out += &format!("{number}: {}\n", &line[..line.floor_char_boundary(RESULT_LIMIT)]);
            last = number;
        }
        self.note(text, |number, _| (first..=last).contains(&number));
        let (shown, total) = (untrusted(&text.name, &out), text.lines.len());
        match first > 1 || last < total {
            true => format!("{shown}\nThese are lines {first} to {last} of {total}."),
            false => shown,
        }
    }

    /// Records the lines for which `was_read` is true.
    pub fn note(&mut self, text: &FileText, was_read: impl Fn(usize, &str) -> bool) {
        let reading = self.read.entry(text.name.clone()).or_default();
        reading.file.clone_from(&text.file);
        let lines = text.numbered().filter(|(number, line)| was_read(*number, line));
        reading.lines.extend(lines.map(|(number, line)| (number, line.to_owned())));
    }

    /// Records a search result's lines. The index holds saved text, so a line that differs in an
    /// unsaved buffer does not count.
    pub fn note_passage(&mut self, passage: &Passage) {
        if passage.extracted {
            return self.extracted.push(passage.clone());
        }
        let Ok(text) = FileText::load(self.peer, passage.path.clone(), passage.file.clone()) else {
            return;
        };
        let found: BTreeMap<_, _> = (passage.start.line..).zip(passage.excerpt.lines()).collect();
        self.note(&text, |number, line| found.get(&number).is_some_and(|it| line.contains(it)));
    }

    /// Records each `path:line:text` of a grep's output.
    pub fn note_matches(&mut self, output: &str) {
        let mut found: BTreeMap<&str, BTreeMap<usize, &str>> = BTreeMap::new();
        for line in output.lines() {
            if let [path, number, part] = line.splitn(3, ':').collect::<Vec<_>>()[..]
                && let Ok(number) = number.parse()
            {
                found.entry(path).or_default().insert(number, part.trim_end_matches('\u{FFFD}'));
            }
        }
        for (path, parts) in found {
            let Ok(text) = self.open(Path::new(path)) else { continue };
            self.note(&text, |number, line| parts.get(&number).is_some_and(|it| line.contains(it)));
        }
    }

    /// Records the lines of a file that appear in the output of an agent's own tool, with or
    /// without numbers.
    pub fn note_output(&mut self, path: &Path, output: &str) {
        let Ok(text) = self.open(path) else { return };
        let shown: HashSet<_> = (output.lines().map(str::trim))
            .flat_map(|line| {
                let rest = line.trim_start_matches(|character: char| character.is_ascii_digit());
                [line, rest.strip_prefix([':', '|', '→']).unwrap_or(rest).trim()]
            })
            .collect();
        self.note(&text, |_, line| line.trim().is_empty() || shown.contains(line.trim()));
    }

    /// Judges the citation of `lines` whose path is at the end of `before`.
    pub fn check_citation(&self, before: &str, lines: RangeInclusive<usize>) -> CitationCheck {
        let in_path = |it: char| it.is_ascii_alphanumeric() || "_-./@+~".contains(it);
        let word = &before[before.trim_end_matches(in_path).len()..];
        let word = word.trim_start_matches('_');
        let path = self.workspace.relative(Path::new(word.trim_start_matches("./")));
        let path_length = path.as_os_str().len();
        // Look first for a file's full path, which may contain spaces. Failing that, accept a
        // path's ending if only one file that was read has it.
        let names = || self.read.iter();
        let whole =
            names().filter(|(name, _)| name.len() >= path_length && before.ends_with(*name));
        let ending = names().filter(|(name, _)| path_length > 0 && Path::new(name).ends_with(path));
        let exists = path_length > 0 && self.workspace.root.join(path).is_file();
        let only = Some(ending.collect::<Vec<_>>()).filter(|all| all.len() == 1 && !exists);
        let Some((name, reading)) =
            whole.max_by_key(|(name, _)| name.len()).or(only.map(|all| all[0]))
        else {
            let kind = path
                .extension()
                .filter(|it| it.as_encoded_bytes().iter().any(u8::is_ascii_alphabetic));
            let is_like_a_file = kind.is_some()
                && !word.starts_with("//")
                && (word.contains('/')
                    || lines.start() != lines.end()
                    || names().any(|(name, _)| Path::new(name).extension() == kind));
            let fails = exists || is_like_a_file;
            return if fails {
                CitationCheck::Fails(word.len())
            } else {
                CitationCheck::NoCitation
            };
        };
        let now = FileText::load(self.peer, name.clone(), reading.file.clone());
        let passage = now.and_then(|text| text.passage(lines.clone()));
        let holds = |passage: &Passage| {
            let mut cited = lines.clone().zip(passage.excerpt.split('\n'));
            cited.all(|(number, line)| reading.lines.get(&number).is_some_and(|read| read == line))
        };
        passage.ok().filter(holds).map_or(CitationCheck::Fails(word.len()), CitationCheck::Holds)
    }
}

impl FileText {
    fn load(peer: &Peer, name: String, file: PathBuf) -> Result<Self> {
        let Some(current) = peer.editors().current(&file)?.file else {
            fail!("there is no file {name}")
        };
        files::require_text(&name, &current)?;
        let lines = without_bom(&current.content).lines();
        Ok(Self { name, file, lines: lines.map(|line| line.to_str_lossy().into_owned()).collect() })
    }

    fn numbered(&self) -> impl Iterator<Item = (usize, &str)> {
        (1..).zip(self.lines.iter().map(String::as_str))
    }

    /// Refuses lines that do not exist.
    pub fn passage(&self, lines: RangeInclusive<usize>) -> Result<Passage> {
        let (first, last) = lines.into_inner();
        let cited = first.checked_sub(1).and_then(|start| self.lines.get(start..last));
        let Some(cited @ [.., end]) = cited else {
            let total = count(self.lines.len(), "line");
            fail!("{} has no lines {first} to {last}: it has {total}", self.name);
        };
        Ok(Passage {
            path: self.name.clone(),
            start: Position { line: first, column: 1 },
            end: Position { line: last, column: end.chars().count() + 1 },
            excerpt: cited.join("\n"),
            extracted: false,
            page: None,
            file: self.file.clone(),
        })
    }
}

/// Finds a passage's 1-based lines now: where it was, or else the only place that has its text.
pub fn locate(peer: &Peer, passage: &Passage) -> Result<RangeInclusive<usize>> {
    if passage.extracted {
        return Ok(1..=1);
    }
    let text = FileText::load(peer, passage.path.clone(), passage.file.clone())?;
    let lines = passage.start.line..=passage.end.line;
    let excerpt = passage.excerpt.trim_end_matches('\n');
    if text.passage(lines.clone()).is_ok_and(|now| now.excerpt.contains(excerpt)) {
        return Ok(lines);
    }
    let whole = text.lines.join("\n");
    let Some(at) = whole.find(excerpt).filter(|&at| whole.rfind(excerpt) == Some(at)) else {
        let cause = format!("{} has changed since the answer", passage.citation());
        return Err(Error::conflict(cause).hint("ask again"));
    };
    let first = whole[..at].matches('\n').count() + 1;
    Ok(first..=first + excerpt.matches('\n').count())
}
