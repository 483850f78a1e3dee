//! Writes to the terminal. Colour is dropped where the output is not a terminal. Text that is not
//! ours goes through `visible` or `one_line` before it comes here.

use std::fmt::{Arguments, Write as _};
use std::io::{ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use countersign_review::Peer;
use countersign_review::proposals::{Proposal, Verdict};
use countersign_text::visible::visible;
use countersign_workspace::{Context, Error, Result};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// Prints a line of the result, and returns an error if that fails.
macro_rules! say {
    ($($text:tt)*) => { $crate::cli::draw::result(format_args!($($text)*))? };
}

/// Prints a line of progress.
macro_rules! note {
    ($($text:tt)*) => { $crate::cli::draw::progress(format_args!("{}\n", format_args!($($text)*))) };
}

pub fn result(text: Arguments) -> Result<()> {
    unless_closed(anstream::stdout().write_all(format!("{text}\n").as_bytes()))
}

/// Prints feedback that counts as delivered afterwards, so here a closed pipe is an error.
pub fn deliver(text: &str) -> Result<()> {
    let written = std::io::stdout().write_all(format!("{text}\n").as_bytes());
    written.context("the feedback was not delivered: cannot write to standard output")
}

pub fn progress(text: Arguments) {
    // Nobody is left to tell that standard error is closed.
    let _ = anstream::stderr().write_all(text.to_string().as_bytes());
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value)? + "\n";
    unless_closed(std::io::stdout().write_all(text.as_bytes()))
}

/// A reader that has left, as `head` does, has had all that it wanted.
fn unless_closed(written: std::io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

pub fn error(error: &Error) {
    let error = error.clone().for_terminal();
    note!("{RED}error:{RED:#} {}", visible(&error.cause));
    error.hint.iter().for_each(|hint| note!("{CYAN}hint:{CYAN:#} {}", visible(hint)));
}

pub fn diff(unified: &str) -> String {
    let paint = |line: &str| {
        let style = match line.chars().next() {
            Some('+') => GREEN,
            Some('-') => RED,
            Some('@') => CYAN,
            _ => Style::new(),
        };
        format!("{style}{line}{style:#}")
    };
    unified.lines().map(paint).collect::<Vec<_>>().join("\n")
}

/// A whole proposal, with what has been said about it.
pub fn proposal(peer: &Peer, proposal: &Proposal) -> Result<String> {
    let Proposal { id, run, summary, .. } = proposal;
    let mut out =
        format!("{BOLD}{id}: {summary}{BOLD:#} {DIM}(run {run}, {}){DIM:#}", proposal.tally());
    if let Some(caution) = &proposal.caution {
        let _ = write!(out, "\n{YELLOW}Take care: {}.{YELLOW:#}", visible(caution));
    }
    if let Some((_, detail)) = proposal.subject.detail() {
        let _ = write!(out, "\n\n{}", indented(&detail));
    }
    for one in peer.proposals().hunks(proposal)? {
        let _ = write!(out, "\n\n{}", hunk(&one));
    }
    for remark in &proposal.remarks {
        let _ = write!(out, "\n\n{DIM}{}:{DIM:#} {}", remark.verdict.word(), visible(&remark.text));
    }
    Ok(out)
}

pub fn hunk(hunk: &countersign_review::proposals::Hunk) -> String {
    let verdict = match hunk.verdict {
        Verdict::Waiting => String::new(),
        decided => format!(" ({})", decided.word()),
    };
    let text = format!(
        "{BOLD}Hunk {}: {}{BOLD:#}{verdict}\n{}{}",
        hunk.number,
        hunk.title,
        warning(&hunk.repeats),
        diff(&hunk.diff)
    );
    text.trim_end_matches('\n').to_owned()
}

/// A line that stands out, or nothing.
pub fn warning(text: &Option<String>) -> String {
    text.as_ref().map(|text| format!("{YELLOW}{text}{YELLOW:#}\n")).unwrap_or_default()
}

pub fn indented(text: &str) -> String {
    visible(text).lines().map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n")
}

/// One of our Markdown documents, with its headings and diffs in colour.
pub fn document(text: &str) -> String {
    let mut fence: Option<&str> = None;
    let paint = |line| match fence {
        Some(open) if line == open.trim_end_matches(char::is_alphabetic) => {
            fence = None;
            None
        }
        Some(open) if open.ends_with("diff") => Some(diff(line)),
        Some(_) => Some(format!("    {line}")),
        None if str::starts_with(line, "```") => {
            fence = Some(line);
            None
        }
        None if line.starts_with('#') => Some(format!("{BOLD}{line}{BOLD:#}")),
        None => Some(line.to_owned()),
    };
    text.lines().filter_map(paint).collect::<Vec<_>>().join("\n")
}
