//! The commands that ask a question, and move along its answer's tour.

use countersign_builder::acp::Agent;
use countersign_builder::ask::{Choice, Place, Question, locate};
use countersign_workspace::{Result, Workspace};

use super::context::Context;
use crate::lsp::asking::go_to;
use crate::lsp::ext::{Ask, Asked, CancelAsk, Execute, Quiet, Range, Tour};
use crate::lsp::server::Server;
use crate::lsp::{prompt_files, uris};

impl Execute<Context> for Ask {
    fn execute(self, context: &Context) -> Result<Asked> {
        let Self { text, uri, range, follow_up, model, agent } = self;
        let workspace = context.workspace(uri.as_deref())?;
        let path = uri.and_then(|uri| uris::key(&uri).ok());
        let path = path.filter(|path| !path.starts_with(&context.peer.home.data) && !path.is_dir());
        let lines = range.filter(|range| range.start != range.end).map(Range::lines);
        let place = path.map(|path| Place { path, lines });
        let question = Question::new(&text.unwrap_or_default(), place)?;
        if follow_up == Some(true) {
            return context.on_loop(|server| put(server, question));
        }
        inquire(context, workspace, question, model, agent)
    }
}

/// Puts the first question of a new inquiry to a model or an agent.
pub fn inquire(
    context: &Context,
    workspace: Workspace,
    question: Question,
    model: Option<String>,
    agent: Option<String>,
) -> Result<Asked> {
    let choice = match agent {
        Some(name) => {
            Choice::Agent(Agent::find(&name, &context.peer.settings(&workspace)?, &workspace)?)
        }
        None => Choice::Model(model),
    };
    let home = context.peer.home.clone();
    let folder =
        context.editor.is_plain.then(|| prompt_files::new_folder(&home, "answers")).transpose()?;
    let document = folder.map(|folder| folder.join("answer.md"));
    context.on_loop(move |server| {
        server.asking.open(home, workspace, choice, document);
        put(server, question)
    })
}

fn put(server: &mut Server, question: Question) -> Result<Asked> {
    let uri = server.asking.put(question)?;
    // The developer is to stay with the answer, not to go back to where a prompt began.
    server.origin = None;
    Ok(Asked { uri })
}

impl Execute<Context> for CancelAsk {
    fn execute(self, context: &Context) -> Result<Quiet> {
        let cancelled = context.on_loop(|server| Ok(server.asking.cancel()))?;
        Ok(Quiet { message: (!cancelled).then(|| "No answer is being written".to_owned()) })
    }
}

impl Execute<Context> for Tour {
    fn execute(self, context: &Context) -> Result<Quiet> {
        let Self { by, citation } = self;
        let (stop, title) = context.on_loop(move |server| {
            let answers = &mut server.asking.current()?.answers;
            match citation {
                Some(citation) => answers.cited(citation),
                None => answers.step(by.unwrap_or(1)),
            }
        })?;
        let lines = locate(&context.peer, &stop.passage)?;
        let message = context.editor.is_plain.then(|| title.clone());
        context.queue.push(move |server| go_to(&server.buffers, &stop.passage.file, lines, title));
        Ok(Quiet { message })
    }
}
