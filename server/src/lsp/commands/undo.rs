//! The commands that undo and redo a run.

use countersign_review::undo::{UndoOptions, Undone};
use countersign_workspace::{Result, count};

use super::context::Context;
use super::prompts;
use crate::lsp::ext::{Done, Execute, Prompt, Redo, Undo, UndoResult, done};
use crate::lsp::uris;

impl Execute<Context> for Undo {
    fn execute(self, context: &Context) -> Result<UndoResult> {
        let run = context.peer.runs().get(self.run)?;
        let skip = self.skip.iter().flatten().map(|uri| uris::key(uri)).collect::<Result<_>>()?;
        let mut options = UndoOptions { step: self.step == Some(true), skip };
        let unsure = context.peer.undo().changed_by_commands(run.id, &options)?;
        let names: Vec<_> = unsure.iter().map(|path| run.workspace.name(path)).collect();
        match (&self.text, self.confirmed) {
            (Some(kept), _) => {
                let struck = unsure
                    .iter()
                    .zip(&names)
                    .filter(|(_, name)| !kept.lines().any(|line| line == *name));
                options.skip.extend(struck.map(|(path, _)| path.clone()));
            }
            _ if names.is_empty() || run.status.is_live() => {}
            (_, Some(true)) => {}
            (_, Some(false)) => return Ok(UndoResult::Unconfirmed { confirm: names }),
            (_, None) => {
                let heading = "These changed while the run's commands ran. Take out any that you changed yourself.";
                let text = format!("{heading}\n\n{}\n", names.join("\n"));
                let prompt = Prompt::new(format!("Undo run {}", run.id), Some(text), self);
                return prompts::open(context, prompt, "undo.md").map(UndoResult::Prompted);
            }
        }
        let undone = context.peer.undo().run(run.id, &options)?;
        Ok(UndoResult::Undone(report(format!("Undid run {}", run.id), &undone)))
    }
}

impl Execute<Context> for Redo {
    fn execute(self, context: &Context) -> Result<Done> {
        let Self { run } = self;
        Ok(report(
            format!("Redid run {run}"),
            &context.peer.undo().redo(run, &UndoOptions::default())?,
        ))
    }
}

fn report(what: String, Undone { writes }: &Undone) -> Done {
    let unsaved = if writes.iter().any(|write| write.editor.is_some()) {
        ", partly in unsaved buffers"
    } else {
        ""
    };
    done(format!("{what}: {}{unsaved}", count(writes.len(), "file")))
}
