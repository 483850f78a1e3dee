//! The one error type: a cause, and a hint that names the next step.

use std::fmt::{self, Display};
use std::path::PathBuf;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong and, where there is one, the next step to take.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    pub cause: String,
    /// Editors show it too, so it names no option of the command line.
    pub hint: Option<String>,
    /// Takes the place of `hint` on the command line.
    pub terminal_hint: Option<String>,
    /// The files without which the rest could be done.
    pub in_the_way: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request was sound, but something else changed first. Nothing was changed.
    Conflict,
    /// The store is broken. The CLI and the language server then set it aside and start a new one.
    Damage,
    /// The store is locked, or its disk is full. The same request may succeed later.
    Unavailable,
    Failure,
}

impl Error {
    pub fn new(cause: impl Display) -> Self {
        Self {
            kind: ErrorKind::Failure,
            cause: cause.to_string(),
            hint: None,
            terminal_hint: None,
            in_the_way: Vec::new(),
        }
    }

    pub fn conflict(cause: impl Display) -> Self {
        Self { kind: ErrorKind::Conflict, ..Self::new(cause) }
    }

    pub fn hint(self, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }

    pub fn terminal_hint(self, hint: impl Display) -> Self {
        Self { terminal_hint: Some(hint.to_string()), ..self }
    }

    /// The error as the command line words it.
    pub fn for_terminal(self) -> Self {
        Self { hint: self.terminal_hint.or(self.hint), terminal_hint: None, ..self }
    }

    /// Puts what was being done before the cause.
    pub fn during(self, doing: impl Display) -> Self {
        Self { cause: format!("{doing}: {}", self.cause), ..self }
    }
}

/// Returns a failure whose cause is the formatted text.
#[macro_export]
macro_rules! fail {
    ($($cause:tt)*) => { return Err($crate::Error::new(format!($($cause)*))) };
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        self.hint.iter().try_for_each(|hint| write!(f, "\nhint: {hint}"))
    }
}

impl std::error::Error for Error {}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::new(error)
    }
}

/// Names what was being done when another library's error came.
pub trait Context<T> {
    fn context(self, doing: impl Display) -> Result<T>;
}

impl<T, E: std::error::Error> Context<T> for Result<T, E> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(|error| Error::new(format!("{doing}: {error}")))
    }
}
