//! What Countersign adds to the protocol. The VS Code extension's types are generated from these.
//!
//! To add a command, declare its argument and result in the file of its subject, add a line to the
//! table in `commands.rs`, and implement [`Execute`] for the argument in `lsp/commands`.

mod actions;
mod ask;
mod commands;
mod comments;
mod common;
mod decisions;
mod inbox;
mod notifications;
mod pull_requests;
mod reviews;
mod runs;
mod setup;
mod unread;

use serde::Deserialize;
use tower_lsp_server::ls_types;
use ts_rs::TS;

pub use self::actions::*;
pub use self::ask::*;
pub use self::commands::*;
pub use self::comments::*;
pub use self::common::*;
pub use self::decisions::*;
pub use self::inbox::*;
pub use self::notifications::*;
pub use self::pull_requests::*;
pub use self::reviews::*;
pub use self::runs::*;
pub use self::setup::*;
pub use self::unread::*;

/// Rises when a client that knows the last one would misread this server.
pub const PROTOCOL: u32 = 1;

#[derive(Clone, Debug, Default, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct InitializationOptions {
    /// The client reloads a buffer with no unsaved typing when its file changes on disk. Other
    /// clients are sent the change as an edit.
    pub reloads_files: bool,
    /// The client lists the unread files itself, and wants their diagnostics only while they are open.
    #[ts(as = "Option<bool>", optional)]
    pub lists_unread: bool,
}

/// The client's notification `countersign/diagnostics`: all that other tools report on one file.
#[derive(Clone, Debug, Deserialize, TS)]
pub struct ForwardedDiagnostics {
    pub uri: String,
    /// The document's version that they belong to. For any but the newest they are dropped.
    #[ts(optional)]
    pub version: Option<i32>,
    #[ts(type = "Array<{ range: Range, message: string, severity?: number, source?: string }>")]
    pub diagnostics: Vec<ls_types::Diagnostic>,
}
