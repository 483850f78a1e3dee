//! The arguments and results of the commands that connect an agent and choose a model.

use super::commands::Command;
use super::common::{Done, PromptOpened, arguments, results};

arguments! {
    #[derive(Default)]
    pub struct Connect {
        /// The `text` of one of the choices. Without it, the choices are the result.
        pub text: Option<String>,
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
    #[serde(untagged)]
    pub enum ChoiceResult {
        Made(Done),
        /// Let the developer pick one, and send `then` with its `text`.
        Offered { title: String, choices: Vec<Choice>, then: Box<Command> },
        /// A client without the notifications is shown the choices in a prompt.
        Prompted(PromptOpened),
    }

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
