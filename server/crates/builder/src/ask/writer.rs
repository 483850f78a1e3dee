//! Builds an answer from streamed text. Each word is held back until it is whole, so that no
//! citation is shown before it has been checked.

use std::sync::LazyLock;

use countersign_workspace::{Error, Result, fail};
use regex::Regex;

use super::answer::{Change, CitedAnswer, Stop, Tier, Watcher};
use super::evidence::{CitationCheck, Evidence};

pub struct AnswerWriter<'a, 'b> {
    pub answer: CitedAnswer,
    pub evidence: &'a mut Evidence<'b>,
    watcher: Watcher<'a>,
    held: String,
    /// The answer as it was when this turn began.
    settled: CitedAnswer,
}

const DROPPED: &str = "[citation dropped]";

/// Matches the `:10-14` after a citation's path. A column is allowed, and not checked.
static LINES: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(":L?([0-9]+)(?::[0-9]+)?(?:[-–]L?([0-9]+))?").ok());

impl<'a, 'b> AnswerWriter<'a, 'b> {
    pub fn new(question: &str, evidence: &'a mut Evidence<'b>, watcher: Watcher<'a>) -> Self {
        let answer = CitedAnswer { question: question.to_owned(), ..CitedAnswer::default() };
        Self { settled: answer.clone(), answer, evidence, watcher, held: String::new() }
    }

    pub fn begin(&mut self, tier: Tier, by: &str) {
        (self.answer.tier, self.answer.by) = (tier, Some(by.to_owned()));
        self.end_paragraph();
        self.activity(&format!("asking {by}"));
    }

    pub fn say(&mut self, piece: &str) {
        self.held += piece;
        let in_word = |it: char| it.is_ascii_graphic() || matches!(it, '–' | '\r');
        let rest = self.held.split_off(self.held.trim_end_matches(in_word).len());
        let whole = std::mem::replace(&mut self.held, rest);
        self.release(&whole);
    }

    /// Ends the paragraph. A later `take_back` keeps the text up to here.
    pub fn end_paragraph(&mut self) {
        let held = std::mem::take(&mut self.held);
        self.release(&held);
        let text = &self.answer.text;
        if !text.is_empty() && !text.ends_with("\n\n") {
            self.release(if text.ends_with('\n') { "\n" } else { "\n\n" });
        }
        self.settled = self.answer.clone();
    }

    /// Discards the text since the last paragraph's end, because the model's turn is retried.
    pub fn take_back(&mut self, why: &str) {
        let had_text = self.answer.text != self.settled.text;
        (self.answer, self.held) = (self.settled.clone(), String::new());
        self.tell(if had_text { Change::Void(why) } else { Change::Activity(why) });
    }

    pub fn activity(&self, activity: &str) {
        self.tell(Change::Activity(activity));
    }

    pub fn stop_at(&mut self, stop: Stop) {
        self.answer.tour.push(stop.clone());
        self.tell(Change::Stop(&stop));
    }

    pub fn finish(&mut self) {
        self.end_paragraph();
        let CitedAnswer { text, citations, .. } = &mut self.answer;
        text.truncate(text.trim_end().len());
        for passage in &self.evidence.extracted {
            if text.contains(&passage.citation()) && !citations.contains(passage) {
                citations.push(passage.clone());
            }
        }
    }

    /// Ends the paragraph, and fails if the answer is still empty.
    pub fn require_words(&mut self) -> Result<()> {
        self.end_paragraph();
        if self.answer.text.is_empty() {
            fail!("it gave no answer");
        }
        Ok(())
    }

    /// Discards the answer and notes why, so that the caller can fall back on a plain search.
    pub fn give_up(&mut self, error: &Error) {
        let CitedAnswer { question, by, mut notices, text, .. } = std::mem::take(&mut self.answer);
        let hint = error.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
        let who = by.map_or("No model answers".to_owned(), |by| format!("{by} failed"));
        notices.push(format!("{who}: {}{hint}.", error.cause.trim_end_matches('.')));
        self.answer = CitedAnswer { question, notices, ..CitedAnswer::default() };
        if !text.is_empty() {
            self.tell(Change::Void(&who));
        }
    }

    fn release(&mut self, words: &str) {
        let words = if self.answer.text.is_empty() { words.trim_start() } else { words };
        let (start, known) = (self.answer.text.len(), self.answer.citations.len());
        let CitedAnswer { text, citations, dropped, .. } = &mut self.answer;
        let mut copied = 0;
        for found in LINES.iter().flat_map(|pattern| pattern.captures_iter(words)) {
            let Some(all) = found.get(0) else { continue };
            *text += &words[copied..all.start()];
            copied = all.end();
            let number = |group| found.get(group).map(|it| it.as_str().parse().unwrap_or(0));
            let first = number(1).unwrap_or(0);
            match self.evidence.check_citation(text, first..=number(2).unwrap_or(first)) {
                CitationCheck::Fails(path) => {
                    text.truncate((text.len() - path).max(start));
                    *text += DROPPED;
                    *dropped += 1;
                    continue;
                }
                CitationCheck::Holds(passage) if !citations.contains(&passage) => {
                    citations.push(passage)
                }
                CitationCheck::Holds(_) | CitationCheck::NoCitation => {}
            }
            *text += all.as_str();
        }
        *text += &words[copied..];
        if self.answer.text.len() > start {
            self.tell(Change::Text(&self.answer.text[start..]));
        }
        // An outside agent lacks `show_in_editor`, so each new citation becomes a stop of the tour.
        if self.answer.tier == Tier::Agent {
            let fresh = self.answer.citations[known..].to_vec();
            fresh.into_iter().for_each(|passage| self.stop_at(Stop { passage, note: None }));
        }
    }

    fn tell(&self, change: Change<'_>) {
        (self.watcher)(&self.answer, change);
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use countersign_review::Peer;
    use countersign_workspace::{Home, Workspace};

    use super::*;

    /// Lines 1 and 2 of two files are read. However `said` is cut up, it must show as `shown`.
    fn check(said: &str, shown: &str) {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::at(&folder.path().join("project")).unwrap();
        let peer = Peer::open(Home::at(&folder.path().join("home")).unwrap()).unwrap();
        std::fs::create_dir_all(workspace.root.join("src")).unwrap();
        let mut evidence = Evidence::new(&peer, &workspace);
        for name in ["src/a.rs", "my café.md", "Makefile"] {
            std::fs::write(workspace.root.join(name), "\u{FEFF}one\r\ntwo\r\nthree\r\n").unwrap();
        }
        for name in ["src/a.rs", "my café.md"] {
            let text = evidence.open(Path::new(name)).unwrap();
            evidence.read(&text, 1..=2);
        }
        let characters: Vec<_> = said.chars().collect();
        for size in [1, 3, characters.len()] {
            let streamed = std::cell::RefCell::new(String::new());
            let watcher = |_: &CitedAnswer, change: Change<'_>| {
                if let Change::Text(text) = change {
                    streamed.borrow_mut().push_str(text);
                }
            };
            let mut writer = AnswerWriter::new("?", &mut evidence, &watcher);
            characters.chunks(size).for_each(|piece| writer.say(&String::from_iter(piece)));
            writer.finish();
            assert_eq!(writer.answer.text, shown.replace('✗', DROPPED));
            assert_eq!(streamed.borrow().trim_end(), writer.answer.text);
        }
    }

    #[test]
    fn a_citation_of_what_was_read_stays() {
        let said = "See (src/a.rs:1-2), `./src/a.rs:2`, a.rs:1:5 and my café.md:1–2.";
        check(said, said);
    }

    #[test]
    fn any_other_citation_is_dropped() {
        check("src/a.rs:2-3 src/a.rs:2-1 src/a.rs:0 src/a.rs:1-99999999999999999999", "✗ ✗ ✗ ✗");
        check("(Makefile:1), lib/a.rs:1, b.rs:1, x.py:1-2, 见src/b.go:4。", "(✗), ✗, ✗, ✗, 见✗。");
    }

    #[test]
    fn times_ports_and_slices_are_no_citations() {
        let said =
            "At 12:30-13:00, http://a.example:80/x, a.example:443, 10.0.0.1:22, v[1:2], a/b:7";
        check(said, said);
    }
}
