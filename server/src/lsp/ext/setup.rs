//! The arguments and results of the commands that connect an agent and choose a model.

use super::common::{arguments, results};

arguments! {
    #[derive(Default)]
    pub struct Connect {
        /// The `text` of one of the choices. Without it, the choices are the result.
        pub text: Option<String>,
        /// The agent that was chosen, once `text` is to be the mode.
        pub agent: Option<String>,
        /// A file of the workspace that is meant.
        pub uri: Option<String>,
    }

    pub struct Disconnect {
        /// The `text` of one of the choices. Without it, the choices are the result.
        pub text: Option<String>,
        pub uri: Option<String>,
    }

    pub struct CheckModel {
        pub uri: Option<String>,
    }

    #[derive(Default)]
    pub struct ChooseModel {
        /// Any `PROVIDER:NAME`. Without it, the choices are the result.
        pub text: Option<String>,
        pub uri: Option<String>,
    }
}

results! {
    #[serde(rename_all = "camelCase")]
    pub struct Choice {
        pub text: String,
        pub label: String,
        pub detail: String,
        /// The server must first be started with an API key in this variable.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        pub missing_key: Option<&'static str>,
    }

    #[serde(untagged)]
    pub enum ModelState {
        Ready { model: String },
        /// Why a build cannot start.
        Missing { problem: String },
    }
}
