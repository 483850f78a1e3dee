//! The commands that say which model the Builder would use, and choose another.

use countersign_builder::models::{self, Model, ModelChoice, ModelOffer};
use countersign_builder::runtime::block_on;
use countersign_workspace::Result;

use super::choices::{chosen, offer};
use super::context::Context;
use crate::lsp::ext::{CheckModel, Choice, ChoiceResult, ChooseModel, Execute, ModelState, done};

impl Execute<Context> for CheckModel {
    fn execute(self, context: &Context) -> Result<ModelState> {
        let settings = context.peer.settings(&context.workspace(self.uri.as_deref())?)?;
        Ok(match block_on(Model::resolve(settings.model.as_deref())) {
            Ok(model) => ModelState::Ready { model: model.name().to_owned() },
            Err(error) => ModelState::Missing { problem: error.cause },
        })
    }
}

impl Execute<Context> for ChooseModel {
    fn execute(self, context: &Context) -> Result<ChoiceResult> {
        let workspace = context.workspace(self.uri.as_deref())?;
        let settings = context.peer.settings(&workspace)?;
        let Some(name) = chosen(self.text.as_deref()) else {
            let choice = |ModelOffer { name, missing_key }| {
                let detail = match missing_key {
                    Some(variable) => format!("needs a key in {variable}"),
                    None if settings.model.as_ref() == Some(&name) => "in use".to_owned(),
                    None => "ready".to_owned(),
                };
                Choice { text: name.clone(), label: name, detail, missing_key }
            };
            let choices = block_on(async { Ok(models::offers().await) })?;
            return offer(
                context,
                "Choose a model",
                choices.into_iter().map(choice).collect(),
                self,
            );
        };
        let model = block_on(ModelChoice::Named(name.to_owned()).resolve(&settings))?;
        context.peer.choose_model(&workspace, model.name())?;
        Ok(ChoiceResult::Made(done(format!("The Builder now uses {}", model.name()))))
    }
}
