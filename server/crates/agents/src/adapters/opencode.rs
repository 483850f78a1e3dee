//! The adapter of OpenCode.

use crate::adapter::{Acp, Adapter};

pub static ADAPTER: Adapter = Adapter { hooks: None, acp: Some(&ACP) };

static ACP: Acp = Acp {
    name: "opencode",
    alias: None,
    command: &["opencode", "acp"],
    package: "opencode-ai",
    variables: &[("OPENCODE_PERMISSION", r#"{"edit":"ask","bash":"ask"}"#)],
    asking_mode: None,
    reads_missing_files: false,
};
