//! The arguments and results of Ask and of the prompt box.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::common::{Range, arguments, results};
use super::runs::{RepairResult, RunStarted};

/// Where the text of the prompt box goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    Ask,
    Build,
    Repair,
}

arguments! {
    #[derive(Default)]
    pub struct Ask {
        /// The question.
        pub text: Option<String>,
        /// The file in view, and its selection.
        pub uri: Option<String>,
        pub range: Option<Range>,
        /// Go on from the last answer, with its model or agent.
        pub follow_up: Option<bool>,
        pub model: Option<String>,
        /// An ACP agent, in place of a model.
        pub agent: Option<String>,
    }

    pub struct CancelAsk {}

    pub struct Tour {
        /// How many stops on, or back; by default 1.
        pub by: Option<i32>,
        /// A link's place, instead.
        pub citation: Option<usize>,
    }

    /// What was typed in the prompt box.
    #[derive(Default)]
    pub struct PromptBox {
        pub text: Option<String>,
        /// The file in view, and its selection.
        pub uri: Option<String>,
        pub range: Option<Range>,
        /// In place of the one that the text suggests.
        pub route: Option<Route>,
        /// Start nothing, and answer with the `routes`.
        pub preview: Option<bool>,
    }
}

results! {
    pub struct Asked {
        /// The answer's document, for a client without the notifications.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        pub uri: Option<String>,
    }

    #[serde(untagged)]
    pub enum Routed {
        /// The suggested route is first.
        Preview { routes: Vec<RouteView> },
        Ask(Asked),
        Build(RunStarted),
        Repair(RepairResult),
    }

    pub struct RouteView {
        pub route: Route,
        pub title: &'static str,
        pub detail: &'static str,
    }
}
