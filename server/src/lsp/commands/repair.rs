//! The command that starts a repair.

use countersign_builder::launch::LiveRun;
use countersign_builder::repair::{CodeFault, RepairRequest, RepairScope};
use countersign_review::{Result, fail};

use super::builder::{launch, limits_of};
use super::{Context, said};
use crate::lsp::ext::{self, Answer, ToFix};
use crate::lsp::uris;

impl Context {
    pub(super) fn repair(&self, repair: ext::Repair, note: Option<String>) -> Result<Answer> {
        let ext::Repair { uri, diagnostic, mode, model, limits } = repair;
        let workspace = self.snapshot.workspace(&self.peer, uri.as_deref())?;
        let only = match (uri, diagnostic) {
            (_, None) => None,
            (None, Some(_)) => fail!("a diagnostic needs the `uri` of its file"),
            (Some(uri), Some(ToFix { line, message })) => {
                Some(CodeFault::new(uris::key(&uri)?, line as usize + 1, message, true))
            }
        };
        let (home, forwarded) = (self.peer.home.clone(), self.forwarded.clone());
        let mut scope =
            match RepairScope::find(&self.peer, &workspace, Vec::new(), &forwarded, only)? {
                Ok(scope) => scope,
                Err(nothing) => return Ok(said(nothing)),
            };
        scope.note = note;
        let request =
            RepairRequest { scope, forwarded, model, mode, limits: limits_of(limits, false) };
        launch("Started", async move |quiet| {
            LiveRun::repair(home, &workspace, request, quiet).await
        })
    }
}
