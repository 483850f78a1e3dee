//! An agent's last message as a file. Each message has its own, so a comment stays on its text.

use std::path::PathBuf;

use bstr::ByteSlice;
use countersign_text::visible::visible;
use countersign_workspace::{Error, Result};

use crate::agents::Agent;
use crate::documents::{Document, message_path};
use crate::store::Store;

pub fn write(store: &Store, agent: &Agent) -> Result<PathBuf> {
    let missing = || Error::new(format!("{agent} has not ended a turn with a message yet"));
    let message = agent.message.as_ref().ok_or_else(missing)?;
    let mut document = Document::new(message_path(&store.home, agent.id, message));
    if !document.path.exists() {
        document.line(visible(&store.content(message)?.to_str_lossy()));
        document.write(&store.home)?;
    }
    Ok(document.path)
}
