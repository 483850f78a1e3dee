//! Asks the person at the terminal, while the same thing can be decided anywhere else.

use std::fs::File;
use std::io::{IsTerminal, PipeReader, Read, Write};
use std::time::Duration;

use countersign_review::presence::{self, Watch};
use countersign_review::proposals::{Allowance, Decision, Proposal, Selection, Subject, Verdict};
use countersign_review::{Context, Home, Peer, ProposalId, Result};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::termios::{QueueSelector, tcflush};

use super::draw::{self, BOLD};

pub struct Terminal {
    keyboard: File,
    changes: PipeReader,
    _watch: Watch,
}

impl Terminal {
    /// Opens the terminal itself, since standard input may carry a patch. `None` if there is none,
    /// or inside an agent's run.
    pub fn open(home: &Home) -> Option<Self> {
        if !std::io::stderr().is_terminal() || home.inside_run {
            return None;
        }
        let keyboard = File::open("/dev/tty").ok()?;
        // A job in the background would be stopped for reading.
        (rustix::termios::tcgetpgrp(&keyboard).ok()? == rustix::process::getpgrp()).then_some(())?;
        let (changes, bell) = std::io::pipe().ok()?;
        let _watch = presence::watch(home, move || drop((&bell).write(b"."))).ok()?;
        Some(Self { keyboard, changes, _watch })
    }

    /// Returns the line that is typed, or `None` once `moot` returns true or the input ends.
    pub fn ask(
        &self,
        prompt: &str,
        mut moot: impl FnMut() -> Result<bool>,
    ) -> Result<Option<String>> {
        const DOING: &str = "cannot read from the terminal";
        if moot()? {
            return Ok(None);
        }
        // Keys that were meant for an earlier question must not answer this one.
        tcflush(&self.keyboard, QueueSelector::IFlush).context(DOING)?;
        draw::progress(format_args!("{BOLD}{prompt}{BOLD:#} "));
        let mut buffer = [0; 4096];
        loop {
            let mut sources = [
                PollFd::new(&self.keyboard, PollFlags::IN),
                PollFd::new(&self.changes, PollFlags::IN),
            ];
            rustix::io::retry_on_intr(|| poll(&mut sources, None)).context(DOING)?;
            if !sources[0].revents().is_empty() {
                let length = (&self.keyboard).read(&mut buffer).context(DOING)?;
                let line = String::from_utf8_lossy(&buffer[..length]).trim().to_owned();
                return Ok((length > 0).then_some(line));
            }
            (&self.changes).read(&mut buffer).context(DOING)?;
            if moot()? {
                note!("(decided elsewhere)");
                // An answer that was already on its way is flushed before the next question.
                std::thread::sleep(Duration::from_millis(700));
                return Ok(None);
            }
        }
    }

    /// Shows a proposal and asks until it is decided, here or elsewhere, or the input ends.
    pub fn decide(&self, peer: &Peer, id: ProposalId) -> Result<()> {
        let proposal = peer.proposal(id)?;
        if proposal.is_waiting() {
            note!("\n{}\n", draw::proposal(peer, &proposal)?);
            self.choose(peer, &proposal, None)?;
        }
        Ok(())
    }

    fn choose(&self, peer: &Peer, proposal: &Proposal, hunk: Option<usize>) -> Result<()> {
        let id = proposal.id;
        let decided = || {
            let verdicts = peer.proposal(id)?.verdicts;
            Ok(!hunk
                .map_or(&verdicts[..], |number| &verdicts[number - 1..number])
                .contains(&Verdict::Waiting))
        };
        let keys = keys(proposal, hunk.is_some());
        let prompt = keys
            .iter()
            .map(|(key, meaning)| format!("{key} {meaning}"))
            .collect::<Vec<_>>()
            .join(", ")
            + ":";
        let is_question = matches!(proposal.subject, Subject::Question { .. });
        while let Some(answer) = self.ask(if is_question { "Answer:" } else { &prompt }, decided)? {
            let (key, text) =
                if is_question { ("y".to_owned(), Some(&*answer)) } else { split_answer(&answer) };
            let decision = match &*key {
                "y" | "yes" => Decision::approve(),
                "n" | "no" => Decision::deny(),
                other if !keys.iter().any(|(key, _)| *key == other) || text.is_some() => continue,
                "a" => Decision {
                    allowance: Some(Allowance { pattern: None, for_good: false }),
                    ..Decision::approve()
                },
                _ => {
                    for one in peer
                        .hunks(&peer.proposal(id)?)?
                        .iter()
                        .filter(|one| one.verdict == Verdict::Waiting)
                    {
                        note!("\n{}", draw::hunk(one));
                        self.choose(peer, proposal, Some(one.number))?;
                    }
                    continue;
                }
            };
            let selection = hunk.map_or(Selection::All, Selection::Hunk);
            if let Err(error) =
                peer.decide(id, &Decision { selection, text: text.map(str::to_owned), ..decision })
            {
                draw::error(&error);
            }
        }
        Ok(())
    }
}

fn keys(proposal: &Proposal, one_hunk: bool) -> Vec<(&'static str, &'static str)> {
    let mut keys = match proposal.holds_up_its_run() {
        true => vec![("y", "[NOTE] approve"), ("n", "[REASON] deny")],
        false => vec![("y", "keep"), ("n", "revert")],
    };
    if !one_hunk && proposal.verdicts.len() > 1 {
        keys.push(("h", "hunk by hunk"));
    }
    match proposal.subject {
        _ if one_hunk || !proposal.holds_up_its_run() => {}
        Subject::Edit { .. } => keys.push(("a", "approve the rest of the run's edits too")),
        Subject::Command { .. } => keys.push(("a", "allow it for this run")),
        _ => {}
    }
    keys
}

/// The key, and the text after it.
pub fn split_answer(answer: &str) -> (String, Option<&str>) {
    let (key, text) =
        answer.split_once(' ').map_or((answer, None), |(key, text)| (key, Some(text.trim())));
    (key.to_lowercase(), text)
}
