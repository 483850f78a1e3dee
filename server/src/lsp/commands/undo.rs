//! The commands that undo and redo a run.

use std::path::PathBuf;

use countersign_review::undo::{UndoOptions, Undone};
use countersign_text::visible::visible;
use countersign_workspace::{Error, Result, count};

use super::context::Context;
use super::prompts;
use crate::lsp::ext::{Done, Execute, Prompt, Redo, Undo, UndoResult, done};
use crate::lsp::uris;
use countersign_agents::hook::end_turns_before_undo;
use countersign_review::runs::Run;

impl Execute<Context> for Undo {
    fn execute(self, context: &Context) -> Result<UndoResult> {
        end_turns_before_undo(&context.peer)?;
        let run = context.peer.runs().get(self.run)?;
        let skip = paths(&self.skip)?;
        let mut options =
            UndoOptions { step: self.step == Some(true), since: self.since == Some(true), skip };
        let unsure = context.peer.undo().changed_by_commands(run.id, &options)?;
        let names: Vec<_> = unsure.iter().map(|path| run.workspace.name(path)).collect();
        let overlaps = context.peer.undo().overlaps(run.id, &options)?;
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
            (_, Some(false)) => return Ok(UndoResult::Unconfirmed { confirm: names, overlaps }),
            (_, None) => {
                let heading = "These changed while the run's commands ran. Take out any that you changed yourself.";
                let heading = [vec![heading.to_owned()], overlaps].concat().join("\n");
                let text = format!("{heading}\n\n{}\n", names.join("\n"));
                let prompt = Prompt::new(format!("Undo run {}", run.id), Some(text), self);
                return prompts::open(context, prompt, "undo.md").map(UndoResult::Prompted);
            }
        }
        let undone = match context.peer.undo().run(run.id, &options) {
            // A plain editor has no button to put on an error.
            Err(error) if context.editor.is_plain && !error.in_the_way.is_empty() => {
                offer_the_rest(context, self, &options, &error)?;
                return Err(error.hint("to undo the rest, submit the text that has opened"));
            }
            undone => undone?,
        };
        Ok(UndoResult::Undone(report("Undid", &run, &undone)))
    }
}

impl Execute<Context> for Redo {
    fn execute(self, context: &Context) -> Result<Done> {
        let options = UndoOptions { skip: paths(&self.skip)?, ..UndoOptions::default() };
        let redone = context.peer.undo().redo(self.run, &options)?;
        Ok(report("Redid", &context.peer.runs().get(self.run)?, &redone))
    }
}

/// Opens a prompt that, once submitted, undoes all but the files that are in the way.
fn offer_the_rest(context: &Context, undo: Undo, tried: &UndoOptions, error: &Error) -> Result<()> {
    let options =
        UndoOptions { skip: [&tried.skip[..], &error.in_the_way].concat(), ..tried.clone() };
    let workspace = context.peer.runs().get(undo.run)?.workspace;
    let mut text = format!(
        "Nothing was changed: {}.\n\nSubmit this to leave those files as they are, and undo the rest.\n\n",
        visible(&error.cause)
    );
    for path in context.peer.undo().changed_by_commands(undo.run, &options)? {
        text += &format!("{}\n", workspace.name(&path));
    }
    let skip = Some(options.skip.iter().map(|path| uris::of(path)).collect());
    let title = format!("Undo the rest of run {}", undo.run);
    prompts::open(context, Prompt::new(title, Some(text), Undo { skip, ..undo }), "undo.md")
        .map(drop)
}

fn paths(uris: &Option<Vec<String>>) -> Result<Vec<PathBuf>> {
    uris.iter().flatten().map(|uri| uris::key(uri)).collect()
}

fn report(verb: &str, run: &Run, undone: &Undone) -> Done {
    let Undone { writes, not_restored, rescued, .. } = undone;
    let unsaved = if writes.iter().any(|write| write.editor.is_some()) {
        ", partly in unsaved buffers"
    } else {
        ""
    };
    let lost = Vec::from_iter(not_restored.iter().map(|path| run.workspace.name(path))).join(", ");
    let lost =
        if lost.is_empty() { lost } else { format!(". Ignored files cannot be restored: {lost}") };
    let rescued = rescued.iter().map(|folder| {
        format!(". What it had moved in from outside is now in {}", folder.display())
    });
    let rescued = String::from_iter(rescued);
    done(format!(
        "{verb} {}: {}{unsaved}{lost}{rescued}",
        undone.run_names(),
        count(writes.len(), "file")
    ))
}
