//! The arguments and results of the commands on the inbox's work trees and agents.

use countersign_review::AgentId;
use countersign_review::settings::Mode;

use super::common::{arguments, results};

arguments! {
    /// Adds another work tree's unread diff, comments and runs to what this editor is shown.
    pub struct ShowWorkTree {
        /// Its root.
        pub uri: String,
        /// With false, it is taken out again.
        pub shown: Option<bool>,
    }

    /// Opens an agent's last message as a file, on which comments go to that agent.
    pub struct LastMessage {
        /// By default, the newest in the workspace of `uri`.
        pub agent: Option<AgentId>,
        pub uri: Option<String>,
        /// With false, the client opens the file itself.
        pub show: Option<bool>,
    }

    pub struct SetMode {
        /// By default, the other one.
        pub mode: Option<Mode>,
        pub uri: Option<String>,
    }
}

results! {
    pub struct MessageOpened {
        pub uri: String,
    }
}
