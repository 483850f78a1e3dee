//! An inquiry's answers as an editor shows them, and where the developer is on the tour.

use countersign_builder::ask::{CitedAnswer, Stop, Tier};
use countersign_builder::search::Passage;
use countersign_text::visible::{fenced, markdown, one_line, visible};
use countersign_workspace::secrets::mask;
use countersign_workspace::{Error, Result, count, fail};
use ropey::Rope;

use super::ext::{AnswerLine, AnswerLink, AnswerView, LineKind};
use super::positions::Encoding;

#[derive(Default)]
pub struct Answers {
    /// Oldest first, each with the fault that ended it.
    all: Vec<(CitedAnswer, Option<Error>)>,
    /// What is being done for the newest, until it has ended.
    activity: Option<String>,
    /// The passages that links lead to. None is ever removed, since an editor may follow an old link.
    places: Vec<Passage>,
    /// The index of the stop that was last shown.
    at: Option<usize>,
}

const EXCERPT_LINES: usize = 6;

impl Answers {
    pub fn is_working(&self) -> bool {
        self.activity.is_some()
    }

    pub fn is_on_tour(&self) -> bool {
        self.at.is_some()
    }

    pub fn begin(&mut self, question: String) {
        self.all.push((CitedAnswer { question, ..CitedAnswer::default() }, None));
        (self.activity, self.at) = (Some("working".to_owned()), None);
    }

    pub fn grow(&mut self, answer: CitedAnswer, activity: Option<String>) {
        self.activity = activity.or_else(|| Some("answering".to_owned()));
        for passage in answer.tour.iter().map(|stop| &stop.passage).chain(&answer.citations) {
            if !self.places.contains(passage) {
                self.places.push(passage.clone());
            }
        }
        if let Some(newest) = self.all.last_mut() {
            newest.0 = answer;
        }
    }

    pub fn end(&mut self, answer: Result<CitedAnswer>) {
        match answer {
            Ok(answer) => self.grow(answer, None),
            Err(error) => self.all.last_mut().into_iter().for_each(|it| it.1 = Some(error.clone())),
        }
        self.activity = None;
        self.at = self.at.filter(|&at| at < self.stops().len());
    }

    /// The newest answer's tour or, if it has none, its citations.
    pub fn stops(&self) -> Vec<Stop> {
        let Some((answer, _)) = self.all.last() else { return Vec::new() };
        match answer.tour.is_empty() {
            true => answer.citations.iter().map(plain_stop).collect(),
            false => answer.tour.clone(),
        }
    }

    /// Moves along the tour, round its ends. Gives the stop and its title.
    pub fn step(&mut self, by: i32) -> Result<(Stop, String)> {
        let mut stops = self.stops();
        if stops.is_empty() {
            fail!("this answer has no stops");
        }
        let from = self.at.map_or(if by > 0 { -1 } else { 0 }, |at| at as i64);
        let at = (from + i64::from(by)).rem_euclid(stops.len() as i64) as usize;
        self.at = Some(at);
        let title = format!("Stop {} of {}: {}", at + 1, stops.len(), describe(&stops[at]));
        Ok((stops.swap_remove(at), title))
    }

    /// The answer has come to a new stop. Gives its title.
    pub fn reach_newest(&mut self) -> String {
        let stops = self.stops();
        self.at = stops.len().checked_sub(1);
        format!("Stop {}: {}", stops.len(), stops.last().map(describe).unwrap_or_default())
    }

    pub fn cited(&self, citation: usize) -> Result<(Stop, String)> {
        let Some(passage) = self.places.get(citation) else { fail!("there is no such citation") };
        Ok((plain_stop(passage), label(passage)))
    }

    /// Where a line names a place: the bytes, and the place's number.
    pub fn links(&self, line: &str) -> Vec<(std::ops::Range<usize>, usize)> {
        let (mut links, in_name) = (Vec::new(), |it: char| it.is_ascii_alphanumeric() || it == '/');
        for (number, label) in self.places.iter().map(label).enumerate() {
            for (start, _) in line.match_indices(&label) {
                let (end, goes_on) =
                    (start + label.len(), |it: char| it.is_ascii_digit() || it == '-');
                if !line[..start].ends_with(in_name) && !line[end..].starts_with(goes_on) {
                    // Of two passages with one label, the later one was read more recently.
                    links.retain(|(known, _)| *known != (start..end));
                    links.push((start..end, number));
                }
            }
        }
        links
    }

    pub fn view(&self, encoding: Encoding, begins: bool) -> AnswerView {
        let line = |(kind, text): (LineKind, String)| {
            let link = |(span, citation): (std::ops::Range<usize>, usize)| {
                let range = encoding.range(&Rope::from_str(&text), &span);
                AnswerLink { start: range.start.character, end: range.end.character, citation }
            };
            AnswerLine { links: self.links(&text).into_iter().map(link).collect(), kind, text }
        };
        let lines = self.lines().into_iter().map(line).collect();
        AnswerView { lines, begins, working: self.is_working(), stops: self.stops().len() }
    }

    /// The answers as a document. Text from a model or a file is fenced, so that it cannot make links.
    /// The document stays on the disk for a day, so its tokens are masked.
    pub fn markdown(&self) -> String {
        let mut blocks = Vec::new();
        for block in self.lines().chunk_by(|a, b| a.0 == b.0) {
            let text = mask(&Vec::from_iter(block.iter().map(|line| &*line.1)).join("\n"));
            blocks.push(match block[0].0 {
                LineKind::Gap => continue,
                LineKind::Question => format!("# {}\n", markdown(&one_line(&text, 300))),
                LineKind::Text | LineKind::Excerpt | LineKind::Place => fenced("text", &text),
                LineKind::Status | LineKind::Notice => markdown(&text) + "\n",
            });
        }
        blocks.join("\n")
    }

    fn lines(&self) -> Vec<(LineKind, String)> {
        let mut lines = Vec::new();
        let mut add = |gap: bool, kind, text: &str| {
            if gap && !text.is_empty() && !lines.is_empty() {
                lines.push((LineKind::Gap, String::new()));
            }
            lines.extend(visible(text).lines().map(|line| (kind, line.to_owned())));
        };
        for (number, (answer, fault)) in (1..).zip(&self.all) {
            add(true, LineKind::Question, &answer.question);
            add(true, LineKind::Text, answer.text.trim_end());
            add(true, LineKind::Notice, &answer.notices.join("\n"));
            match (fault, self.activity.as_ref().filter(|_| number == self.all.len())) {
                (Some(fault), _) => add(true, LineKind::Notice, &format!("error: {fault}")),
                (_, Some(activity)) => add(true, LineKind::Status, &format!("{activity}…")),
                _ => add(true, LineKind::Status, &answer.byline()),
            }
            if answer.dropped > 0 {
                let dropped = count(answer.dropped, "citation");
                let notice = format!("Dropped {dropped} that did not match what was read.");
                add(false, LineKind::Notice, &notice);
            }
            for (number, stop) in (1..).zip(&answer.tour) {
                add(false, LineKind::Place, &format!("{number}. {}", describe(stop)));
            }
            let is_stop = |it: &&Passage| answer.tour.iter().any(|stop| stop.passage == **it);
            for passage in answer.citations.iter().filter(|passage| !is_stop(passage)) {
                let is_answer = answer.tier == Tier::Passages;
                add(is_answer, LineKind::Place, &format!("-  {}", label(passage)));
                for line in passage.excerpt.lines().take(if is_answer { EXCERPT_LINES } else { 0 })
                {
                    add(false, LineKind::Excerpt, &format!("   {line}"));
                }
            }
        }
        lines
    }
}

fn plain_stop(passage: &Passage) -> Stop {
    Stop { passage: passage.clone(), note: None }
}

fn label(passage: &Passage) -> String {
    one_line(&passage.citation(), usize::MAX)
}

fn describe(Stop { passage, note }: &Stop) -> String {
    let note = note.as_ref().map(|note| format!("  {}", one_line(note, 200)));
    label(passage) + &note.unwrap_or_default()
}
