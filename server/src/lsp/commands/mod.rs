//! Runs the `countersign.*` commands. Each has a thread of its own, and is an ordinary peer: if it
//! needs an unsaved buffer, it asks the loop through the store as a terminal would.

mod ask;
mod choices;
mod comments;
mod connect;
mod context;
mod decisions;
mod inbox;
mod models;
mod prompt_box;
mod prompts;
mod pull_requests;
mod reviews;
mod runs;
mod send;
mod undo;
mod unread;

use countersign_review::Peer;
use countersign_workspace::{Error, Result};
use serde_json::{Value, json};
use tower_lsp_server::ls_types::{ExecuteCommandParams, MessageType};

use self::context::Context;
use super::ext::Command;
use super::prompt_files::is_prompt;
use super::server::Server;

pub fn start(
    server: &mut Server,
    params: ExecuteCommandParams,
    reply: impl FnOnce(Result<Value>) + Send + 'static,
) {
    let (snapshot, queue) = (server.buffers.snapshot(), server.queue.clone());
    let (editor, forwarded) = (server.editor.clone(), server.forwarded.clone());
    let mut spare = server.spare_peer.take();
    std::thread::spawn(move || {
        let command = parse(params);
        let ends_prompt = matches!(command, Ok(Command::Submit(_) | Command::Discard(_)));
        let result = command.and_then(|command| {
            let usable = spare.take().filter(|peer| !peer.is_outdated() && peer.recover().is_ok());
            let peer = usable.map_or_else(|| Peer::open(snapshot.home.clone()), Ok)?;
            let context = Context { peer, snapshot, editor, forwarded, queue: queue.clone() };
            let result = command.dispatch(&context);
            spare = Some(context.peer);
            result
        });
        queue.push(move |server| {
            server.spare_peer = spare;
            if server.editor.is_plain {
                show_outcome(server, &result, ends_prompt);
            }
            server.refresh();
            reply(result);
        });
    });
}

/// A plain editor does not show a command's result, and some do not show its error.
fn show_outcome(server: &mut Server, result: &Result<Value>, ends_prompt: bool) {
    let result = match result {
        Ok(result) => result,
        Err(error) => return server.editor.tell(MessageType::ERROR, error),
    };
    // It cannot be told to close the prompt, but it can be taken back to where that began, unless
    // another prompt follows.
    let goes_on = result["uri"].as_str().is_some_and(is_prompt);
    if let Some(origin) = server.origin.take_if(|_| ends_prompt && !goes_on) {
        server.editor.show(origin, true, drop);
    }
    if let Some(message) = result["message"].as_str() {
        server.editor.tell(MessageType::INFO, message);
    }
}

fn parse(ExecuteCommandParams { command, arguments, .. }: ExecuteCommandParams) -> Result<Command> {
    if !Command::NAMES.contains(&&*command) {
        return Err(Error::new(format!("there is no command {command}")));
    }
    let argument = arguments.into_iter().next().unwrap_or_else(|| json!({}));
    let parsed = serde_json::from_value(json!({ "command": command, "argument": argument }));
    parsed.map_err(|error| Error::new(error).during(format_args!("bad argument for {command}")))
}
