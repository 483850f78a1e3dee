//! The rule that bounds the ledger's escalations and repair: a count must fall, under a cap.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// The rounds so far of a search that has to end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rounds {
    /// A round counts from its beginning, so one that is cut short is not free.
    pub begun: u32,
    /// The count when the newest round began.
    before: usize,
}

/// Why there is no further round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stall {
    Cap,
    NoFall { before: usize, after: usize },
}

impl Rounds {
    pub const CAP: u32 = 5;

    /// Begins a round, which has to bring `count` down.
    pub fn begin(&mut self, count: usize) -> Result<(), Stall> {
        if self.begun >= Self::CAP {
            return Err(Stall::Cap);
        }
        *self = Self { begun: self.begun + 1, before: count };
        Ok(())
    }

    /// Judges the newest round by the count that it left.
    pub fn end(&self, after: usize) -> Result<(), Stall> {
        if after < self.before { Ok(()) } else { Err(Stall::NoFall { before: self.before, after }) }
    }
}

impl Display for Stall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cap => write!(f, "all {} rounds are used", Rounds::CAP),
            Self::NoFall { before, after } => {
                write!(f, "the count did not fall: {before} before, {after} after")
            }
        }
    }
}
