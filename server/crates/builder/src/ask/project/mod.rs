//! A tour of a whole project: what it says it is, where it starts, its parts and what each uses.

mod entries;
mod imports;
mod parts;
mod survey;

use std::collections::BTreeSet;
use std::path::Path;

use countersign_text::visible::one_line;
use countersign_workspace::{Result, count};

use self::parts::Part;
use self::survey::{MOST_FILES, Source, Survey};
use super::answer::Stop;
use super::evidence::Evidence;
use super::walk::Walk;
use crate::search::Passage;
use crate::tools::{capped, untrusted};
use countersign_workspace::paths::slashed;

pub const QUESTION: &str = "Give me a tour of this project";
const TASK: &str = "Above is an outline of the project, made by rules, and the lines that it cites. \
    Read what you need to correct and complete it. Then say what the project is for, what its parts \
    are, where it starts, and how the parts connect, in the order in which a newcomer should read \
    them.";
const MOST_ENTRIES: usize = 5;
const MOST_PARTS: usize = 12;
/// Of the parts that one part uses.
const MOST_USES: usize = 6;
const LONGEST_LINE: usize = 200;
const STOP_LINES: usize = 12;

pub async fn tour(evidence: &Evidence<'_>) -> Result<Walk> {
    let survey = Survey::take(evidence).await;
    let mut outline = Outline::default();
    if let Some((readme, line)) = survey.introduction() {
        let said = readme.text.lines[line - 1..].iter().take_while(|it| !it.trim().is_empty());
        let said = Vec::from_iter(said.take(STOP_LINES).map(|it| it.trim()));
        let citation = outline.stop(readme, line, said.len(), "what the README says first")?;
        outline.say(format!("{} ({citation})\n", one_line(&said.join(" "), 2 * LONGEST_LINE)));
    }

    let entries = entries::find(&survey);
    outline.say(if entries.is_empty() { "No entry point was found." } else { "Entry points:" });
    for entry in entries.iter().take(MOST_ENTRIES) {
        let citation = outline.stop(entry.source, entry.line, 1, &entry.what)?;
        outline.say(format!("- {citation}: {}", entry.what));
    }
    outline.count_rest(entries.len(), MOST_ENTRIES);

    let (parts, total) = parts::find(&survey, &entries, MOST_PARTS);
    outline.say(if parts.is_empty() { "\nNo source code was found." } else { "\nParts:" });
    parts.iter().try_for_each(|part| outline.describe(part))?;
    outline.count_rest(total, MOST_PARTS);
    for (what, folders) in [("Tests", &survey.tests), ("Documents", &survey.documents)] {
        let places = folders
            .iter()
            .take(MOST_USES)
            .map(|(folder, files)| format!("{} in {}", count(*files, "file"), shown(folder)));
        if !folders.is_empty() {
            outline.say(format!("\n{what}: {}.", Vec::from_iter(places).join(", ")));
        }
    }
    if survey.is_partial {
        outline.say(format!("\nOnly the {MOST_FILES} source files nearest the root were read."));
    }
    Ok(outline.into_walk())
}

#[derive(Default)]
struct Outline(Walk);

impl Outline {
    fn say(&mut self, line: impl AsRef<str>) {
        self.0.text.extend([line.as_ref(), "\n"]);
    }

    fn count_rest(&mut self, total: usize, listed: usize) {
        if total > listed {
            self.say(format!("- and {} more", total - listed));
        }
    }

    fn cite(&mut self, source: &Source, line: usize, lines: usize) -> Result<Passage> {
        let passage = source.text.passage(line..=line + lines - 1)?;
        self.0.shown.push(passage.clone());
        Ok(passage)
    }

    /// Makes these lines a stop, unless they are one, and returns their citation.
    fn stop(&mut self, source: &Source, line: usize, lines: usize, note: &str) -> Result<String> {
        let passage = self.cite(source, line, lines)?;
        let citation = passage.citation();
        if !self.0.stops.iter().any(|stop| stop.passage == passage) {
            self.0.stops.push(Stop { passage, note: Some(note.to_owned()) });
        }
        Ok(citation)
    }

    fn describe(&mut self, part: &Part<'_>) -> Result<()> {
        let size = match part.files {
            1 => count(part.lines, "line"),
            files => format!("{}, {}", count(files, "file"), count(part.lines, "line")),
        };
        let (line, summary) = part.front.heading();
        let lines = part.front.text.lines[line - 1..].iter().take(STOP_LINES);
        let lines = lines.take_while(|it| !it.trim().is_empty()).count().max(1);
        let summary =
            Some(one_line(&summary, LONGEST_LINE)).filter(|it| !it.is_empty() && part.front_speaks);
        let name = shown(&part.path);
        let citation = self.stop(part.front, line, lines, summary.as_ref().unwrap_or(&name))?;
        let summary = summary.map(|it| it + " ").unwrap_or_default();
        self.say(format!("- {name} ({size}): {summary}See {citation}."));
        let mut uses = Vec::new();
        for (used, source, line) in part.uses.iter().take(MOST_USES) {
            uses.push(format!("{} ({})", shown(used), self.cite(source, *line, 1)?.citation()));
        }
        if part.uses.len() > MOST_USES {
            uses.push(format!("and {} more", part.uses.len() - MOST_USES));
        }
        if !uses.is_empty() {
            self.say(format!("  Uses {}.", uses.join(", ")));
        }
        Ok(())
    }

    fn into_walk(self) -> Walk {
        let Self(walk) = self;
        let lines = walk.shown.iter().flat_map(|Passage { path, start, excerpt, .. }| {
            (start.line..).zip(excerpt.lines()).map(move |(number, line)| (path, number, line))
        });
        let lines = BTreeSet::from_iter(lines).into_iter().map(|(path, number, line)| {
            format!(
                "{path}:{number}:{}
",
                &line[..line.floor_char_boundary(LONGEST_LINE)]
            )
        });
        let outline = untrusted("an outline", &capped(&walk.text));
        let cited = untrusted("its lines", &capped(&String::from_iter(lines)));
        Walk { context: format!("{outline}\n\n{cited}\n\n{TASK}\n\n"), ..walk }
    }
}

fn shown(path: &Path) -> String {
    match path.as_os_str().is_empty() {
        true => "the root".to_owned(),
        false => one_line(&slashed(path), usize::MAX),
    }
}
