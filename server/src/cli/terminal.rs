//! Asks the person at the terminal, while the same thing can be decided anywhere else.

use std::io::IsTerminal;
use std::time::Duration;

use countersign_review::gate::{Allowance, Decision, Selection};
use countersign_review::proposals::{Proposal, Subject, Verdict};
use countersign_review::{Peer, ProposalId};
use countersign_workspace::wake::{self, Watch};
use countersign_workspace::{Context, Home, Result};

use super::draw::{self, BOLD, YELLOW};
use countersign_text::visible::visible;
use countersign_workspace::terminal::{Bell, Tty};

pub struct Terminal {
    keyboard: Tty,
    changes: Bell,
    _watch: Watch,
}

impl Terminal {
    /// Opens the terminal itself, since standard input may carry a patch. `None` if there is none,
    /// or inside an agent's run.
    pub fn open(home: &Home) -> Option<Self> {
        if !std::io::stderr().is_terminal() || home.inside_run {
            return None;
        }
        // A job in the background would be stopped for reading.
        let keyboard = Tty::open().filter(Tty::is_in_front)?;
        let (changes, ring) = Bell::new().ok()?;
        let _watch = wake::watch(home, ring);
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
        self.keyboard.discard_typed().context(DOING)?;
        draw::progress(format_args!("{BOLD}{prompt}{BOLD:#} "));
        loop {
            if let Some(line) = self.keyboard.read_line(&self.changes).context(DOING)? {
                return Ok(
                    (!line.is_empty()).then(|| String::from_utf8_lossy(&line).trim().to_owned())
                );
            }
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
        let proposal = peer.proposals().get(id)?;
        if proposal.is_waiting() {
            note!("\n{}\n", draw::proposal(peer, &proposal)?);
            self.choose(peer, &proposal, None)?;
        }
        Ok(())
    }

    /// Like [`Self::decide`], with a question for each hunk of an edit.
    pub fn decide_by_hunk(&self, peer: &Peer, proposal: &Proposal) -> Result<()> {
        if proposal.verdicts.len() == 1 {
            return self.decide(peer, proposal.id);
        }
        proposal
            .caution
            .iter()
            .for_each(|why| note!("{YELLOW}Take care: {}.{YELLOW:#}", visible(why)));
        for hunk in
            peer.proposals().hunks(proposal)?.iter().filter(|it| it.verdict == Verdict::Waiting)
        {
            note!("\n{}", draw::hunk(hunk));
            self.choose(peer, proposal, Some(hunk.number))?;
        }
        Ok(())
    }

    fn choose(&self, peer: &Peer, proposal: &Proposal, hunk: Option<usize>) -> Result<()> {
        let id = proposal.id;
        let decided = || {
            peer.recover()?;
            let verdicts = peer.proposals().get(id)?.verdicts;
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
                    self.decide_by_hunk(peer, &peer.proposals().get(id)?)?;
                    continue;
                }
            };
            let selection = hunk.map_or(Selection::All, Selection::Hunk);
            if let Err(error) = peer
                .gate()
                .decide(id, &Decision { selection, text: text.map(str::to_owned), ..decision })
            {
                draw::error(&error);
            }
        }
        Ok(())
    }
}

fn keys(proposal: &Proposal, one_hunk: bool) -> Vec<(&'static str, &'static str)> {
    let mut keys = vec![("y", "[NOTE] approve"), ("n", "[REASON] deny")];
    if !one_hunk && proposal.verdicts.len() > 1 {
        keys.push(("h", "hunk by hunk"));
    }
    match proposal.subject {
        _ if one_hunk => {}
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
