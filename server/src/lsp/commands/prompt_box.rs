//! The prompt box: one text, which goes to a build, a repair or Ask.

use countersign_workspace::{Error, Result};

use super::context::Context;
use super::runs::{in_view, start_repair};
use crate::lsp::ext::{Ask, Build, Execute, PromptBox, Repair, Route, Routed};
use crate::lsp::routes;

impl Execute<Context> for PromptBox {
    fn execute(self, context: &Context) -> Result<Routed> {
        let Self { text, uri, range, route, preview } = self;
        let typed = text.as_deref().unwrap_or_default().trim();
        if preview == Some(true) {
            return Ok(Routed::Preview { routes: routes::ranked(typed) });
        }
        match route.unwrap_or_else(|| routes::suggested(typed)) {
            Route::Repair => {
                let workspace = context.workspace(uri.as_deref())?;
                let place = uri.as_ref().and_then(|uri| in_view(&workspace, uri, range));
                let note = format!("The developer asks: {typed}\n{}", place.unwrap_or_default());
                start_repair(context, Repair { uri, ..Repair::default() }, Some(note))
                    .map(Routed::Repair)
            }
            _ if typed.is_empty() => Err(Error::new("the request is empty").hint("type it first")),
            Route::Ask => {
                Ask { text, uri, range, ..Ask::default() }.execute(context).map(Routed::Ask)
            }
            Route::Build => {
                Build { text, uri, range, ..Build::default() }.execute(context).map(Routed::Build)
            }
        }
    }
}
