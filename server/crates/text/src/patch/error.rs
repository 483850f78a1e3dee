//! Why a patch cannot be read or applied.

use std::fmt;

use crate::visible::one_line;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PatchError {
    pub problem: Problem,
    /// The 1-based line of the patch.
    pub line: Option<usize>,
    pub path: Option<String>,
}

/// Line numbers in here are the file's, and 1-based.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Problem {
    NoDiff,
    Utf16,
    EncodedMail,
    Merge,
    Binary,
    Symlink,
    Submodule,
    LeftOut,
    BadPath,
    NoHeader,
    OtherFormat,
    NoChange,
    BadLine,
    NoBreakSpace,
    LostSign,
    Wrapped,
    ListOrChange,
    Indented,
    CarriageReturns,
    UnendedLine,
    CutShort,
    Mismatch { expected: String },
    Ambiguous { lines: [usize; 2] },
    Applied,
    Unplaced,
    Overlap,
    TooRepetitive,
    Exists,
    NotEmptied,
}

impl Problem {
    pub(super) fn at(self, line: usize) -> PatchError {
        PatchError { problem: self, line: Some(line), path: None }
    }
}

impl From<Problem> for PatchError {
    fn from(problem: Problem) -> Self {
        Self { problem, line: None, path: None }
    }
}

impl fmt::Display for PatchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{}: ", one_line(path, 200))?;
        }
        write!(f, "{}", self.problem)?;
        self.line.map_or(Ok(()), |line| write!(f, " (line {line} of the patch)"))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoDiff => "the input holds no unified diff",
            Self::Utf16 => "the patch is UTF-16, and must be saved as UTF-8",
            Self::EncodedMail => "the mail is quoted-printable or base64, and must be decoded first",
            Self::Merge => "the combined diff of a merge cannot be applied",
            Self::Binary => "a change to a binary file is not supported",
            Self::Symlink => "a change to a symbolic link is not supported",
            Self::Submodule => "a change to a submodule is not supported",
            Self::LeftOut => "the diff leaves out a file that is only on one side; `diff -ruN` includes it",
            Self::BadPath => "the file's name is missing, badly quoted or not UTF-8",
            Self::NoHeader => "a hunk has no `---` and `+++` lines before it to name its file",
            Self::OtherFormat => "a change is not written as a unified diff, with its file's name and `@@` lines",
            Self::NoChange => "a header has no change after it, so the patch is cut short or damaged",
            Self::BadLine => "a hunk is cut short by a line that is not part of a diff, or has lost its `+`, `-` or space",
            Self::NoBreakSpace => "a hunk's line starts with a no-break space (U+00A0) where a plain space belongs",
            Self::LostSign => "by its hunk's line counts, an added line has lost its `+`",
            Self::Wrapped => "a line may be the wrapped end of the added line above it: join the two, or put an empty line between them",
            Self::ListOrChange => "a line may be part of a hunk, or a list after the patch: remove the list, or correct the hunk's line counts",
            Self::Indented => "the patch is indented or quoted, and must start at the margin",
            Self::CarriageReturns => "the file's lines end with a lone CR, which a patch cannot describe",
            Self::UnendedLine => "the last line has no line end, so the patch may be cut short",
            Self::CutShort => "a hunk has fewer lines than it says: the patch is cut short or its line counts are wrong",
            Self::Mismatch { expected } => {
                return write!(f, "a hunk does not match the file, which lacks `{expected}` at that place");
            }
            Self::Ambiguous { lines: [first, second] } => {
                return write!(f, "a hunk is ambiguous: it matches the file at both line {first} and line {second}");
            }
            Self::Applied => "the file already has the lines that a hunk adds",
            Self::Unplaced => "a hunk has no context, and no line number that fits the file",
            Self::Overlap => "two hunks change the same lines",
            Self::TooRepetitive => "the hunks are not at their stated lines, and the file is too repetitive to search",
            Self::Exists => "the patch creates a file that already exists",
            Self::NotEmptied => "the patch deletes a file that has lines which the patch does not show",
        })
    }
}

impl std::error::Error for PatchError {}
