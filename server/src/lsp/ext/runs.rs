//! The arguments and results of the commands that start, stop and undo runs.

use countersign_review::RunId;
use countersign_review::settings::Mode;

use super::common::{Done, PromptOpened, Range, arguments, results};

arguments! {
    #[derive(Default)]
    pub struct Build {
        /// The goal.
        pub text: Option<String>,
        pub recipe: Option<String>,
        pub mode: Option<Mode>,
        pub model: Option<String>,
        /// An ACP agent, in place of the Builder.
        pub agent: Option<String>,
        /// Start without approval of the plan.
        pub start: Option<bool>,
        pub limits: Option<Limits>,
        /// The file in view, which also says which workspace is meant, and its selection.
        pub uri: Option<String>,
        pub range: Option<Range>,
    }

    #[derive(Default)]
    pub struct Repair {
        /// A file of the workspace that is meant.
        pub uri: Option<String>,
        /// Only this diagnostic of that file. By default, the whole project.
        pub diagnostic: Option<ToFix>,
        pub mode: Option<Mode>,
        pub model: Option<String>,
        /// An ACP agent, in place of the model.
        pub agent: Option<String>,
        pub limits: Option<Limits>,
    }

    pub struct ToFix {
        /// 0-based.
        pub line: u32,
        pub message: String,
    }

    pub struct Resume {
        pub run: RunId,
        pub limits: Option<Limits>,
        /// Double each budget that is used up and that `limits` does not set.
        pub raise: Option<bool>,
    }

    #[derive(Default)]
    pub struct Limits {
        pub steps: Option<u32>,
        pub tokens: Option<u32>,
        pub seconds: Option<u32>,
        pub cost: Option<f64>,
    }

    pub struct ListRecipes {}

    pub struct ListAgents {
        /// A file of the workspace that is meant.
        pub uri: Option<String>,
    }

    pub struct SaveRecipe {
        pub run: RunId,
        /// The recipe's name.
        pub text: Option<String>,
    }

    pub struct StopRun {
        pub run: RunId,
    }

    pub struct Undo {
        pub run: RunId,
        /// Only its newest step.
        pub step: Option<bool>,
        /// All later runs of its workspace too, as one step.
        pub since: Option<bool>,
        /// Files to leave as they are.
        pub skip: Option<Vec<String>>,
        /// What commands changed is reverted only once the developer has seen the list. With
        /// false the list is the result, in `confirm`; when this is left out, a prompt shows it.
        pub confirmed: Option<bool>,
        /// That list as the developer left it: only files that it still names are reverted.
        pub text: Option<String>,
    }

    pub struct Redo {
        pub run: RunId,
        /// Files to leave as they are.
        pub skip: Option<Vec<String>>,
    }
}

results! {
    pub struct RunStarted {
        pub id: RunId,
        pub message: String,
    }

    #[serde(untagged)]
    pub enum RepairResult {
        Started(RunStarted),
        NothingToCheck(Done),
    }

    pub struct Recipes {
        pub recipes: Vec<RecipeView>,
        /// Why a recipe is left out.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        pub message: Option<String>,
    }

    pub struct RecipeView {
        pub name: String,
        pub goal: String,
    }

    pub struct Agents {
        /// The names of the ACP agents that are installed.
        pub agents: Vec<String>,
    }

    pub struct RecipeSaved {
        pub uri: String,
        pub message: String,
    }

    #[serde(untagged)]
    pub enum UndoResult {
        Undone(Done),
        /// Nothing was undone: these files, which commands changed, need confirming first.
        Unconfirmed {
            confirm: Vec<String>,
            /// A sentence for each other run that may have changed some of them.
            overlaps: Vec<String>,
        },
        /// Nothing was undone: a prompt lists those files.
        Prompted(PromptOpened),
    }
}
