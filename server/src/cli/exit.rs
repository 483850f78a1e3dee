//! How a command that met no error ended, which decides its exit status.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done,
    /// Not approved, or not finished.
    Unfinished,
}

impl Exit {
    pub fn done_if(done: bool) -> Self {
        if done { Self::Done } else { Self::Unfinished }
    }
}
