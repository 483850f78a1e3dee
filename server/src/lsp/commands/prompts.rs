//! The commands that open, submit and discard prompts, and the one that shows a place.

use std::path::Path;

use bstr::ByteSlice;
use countersign_review::comments::CommentKind;
use countersign_text::lines::without_line_end;
use countersign_workspace::{Context as _, Error, Hash, Result, fail, locks};
use tower_lsp_server::ls_types::MessageType;

use super::context::Context;
use crate::lsp::ext::*;
use crate::lsp::prompt_files::{FOLDER, RECORD, Record, new_folder, read, write, write_private};
use crate::lsp::uris;

/// It takes the focus, so it is only for what the developer asked to see.
impl Execute<Context> for Show {
    fn execute(self, context: &Context) -> Result<Quiet> {
        context.queue.push(|server| {
            let (editor, uri) = (server.editor.clone(), self.0.uri.clone());
            server.editor.show(self.0, true, move |shown| {
                if !shown {
                    editor.tell(MessageType::INFO, format_args!("open {uri}"));
                }
            });
        });
        Ok(Quiet::default())
    }
}

impl Execute<Context> for Prompt {
    fn execute(self, context: &Context) -> Result<PromptOpened> {
        // Nobody should type a goal only to hear that no model can work on it.
        if let Command::Build(Build { model: None, agent: None, uri, .. }) = &*self.then
            && let ModelState::Missing { problem } =
                (CheckModel { uri: uri.clone() }).execute(context)?
        {
            if context.editor.is_plain {
                ChooseModel { text: None, uri: uri.clone() }.execute(context)?;
            }
            return Err(Error::new(problem).hint("choose a model, or set an API key"));
        }
        let suggested_for = match &*self.then {
            Command::AddComment(AddComment {
                uri: Some(uri),
                kind: Some(CommentKind::Suggestion),
                ..
            }) => Some(uris::key(uri)?),
            Command::EditSuggestion(edit) => context.peer.comments().get(edit.id)?.path,
            _ => None,
        };
        let name = suggested_for.map_or("text.md".to_owned(), |path| suggestion_name(&path));
        open(context, self, &name)
    }
}

/// A name from which an editor knows the language of the file at `path`.
fn suggestion_name(path: &Path) -> String {
    match (path.extension(), path.file_name().filter(|_| path.is_absolute())) {
        (Some(extension), _) => format!("suggestion.{}", extension.display()),
        (None, Some(name)) => name.display().to_string(),
        (None, None) => "suggestion".to_owned(),
    }
}

/// Makes a prompt whose file has this `name`.
pub fn open(context: &Context, prompt: Prompt, name: &str) -> Result<PromptOpened> {
    let Prompt { title, kind, mut text, mut then, show } = prompt;
    if then.text().is_none() {
        fail!("that command takes no text");
    }
    let mut about = None;
    // The file may change while the comment is typed; the range must keep its meaning.
    if let Command::AddComment(AddComment { uri: Some(uri), range, base, since, kind, .. }) =
        &mut *then
    {
        let Context { peer, snapshot, .. } = context;
        let target = snapshot.target(peer, uri, *range, base.as_ref())?;
        // A suggestion starts as exactly what it will replace, which is not all that may be selected.
        if let (Some(CommentKind::Suggestion), Some(span)) = (kind, target.span) {
            text.get_or_insert_with(|| target.text[span].to_str_lossy().into_owned());
        }
        *base = Some(peer.keep(&target.text)?);
        since.get_or_insert(peer.home.now());
        about = Some(uri.clone());
    }
    let (text, folder) = (text.unwrap_or_default(), new_folder(&context.peer.home, FOLDER)?);
    let workspace = context.workspace(about.as_deref())?;
    let record = Record {
        title,
        kind,
        then: *then,
        file: name.to_owned(),
        workspace,
        ends_line: text.ends_with('\n'),
        origin: context.on_loop(|server| Ok(server.origin.clone()))?,
    };
    write_private(&folder.join(name), text)?;
    write(&folder, &record)?;
    let uri = uris::of(&folder.join(name));
    if show != Some(false) {
        Show(Location::top_of(uri.clone())).execute(context)?;
    }
    Ok(PromptOpened { uri, kind: record.kind() })
}

impl Execute<Context> for Submit {
    fn execute(self, context: &Context) -> Result<Submitted> {
        let Self { uri, text, route } = self;
        finish(context, &uri, |folder, mut record| {
            let typed = text.map_or_else(
                || context.snapshot.file(&uri).map(|file| file.text),
                |text| Ok(text.into_bytes()),
            )?;
            let text = if record.ends_line { &typed } else { without_line_end(&typed) };
            if let Some(slot) = record.then.text() {
                *slot = Some(text.to_str_lossy().into_owned());
            }
            if let Command::PromptBox(request) = &mut record.then {
                request.route = route;
            }
            record.then.clone().dispatch(context).map(Submitted).map_err(|error| {
                // The developer has now been told of the other change, and may submit over it.
                if let Command::EditComment(EditComment { id, generation, .. })
                | Command::EditSuggestion(EditSuggestion { id, generation, .. }) =
                    &mut record.then
                {
                    *generation =
                        context.peer.comments().get(*id).ok().map(|comment| comment.generation);
                }
                let hint = error.hint.as_ref().map(|hint| format!("{hint}; ")).unwrap_or_default();
                write(folder, &record)
                    .err()
                    .unwrap_or(error.hint(format!("{hint}your text is kept")))
            })
        })
    }
}

impl Execute<Context> for Discard {
    fn execute(self, context: &Context) -> Result<Done> {
        finish(context, &self.uri, |_, _| Ok(done("Discarded")))
    }
}

/// Removes a prompt once `act` has succeeded. A second click finds nothing to act on.
fn finish<T>(
    context: &Context,
    uri: &str,
    act: impl FnOnce(&Path, Record) -> Result<T>,
) -> Result<T> {
    let (path, all) = (uris::key(uri)?, context.peer.home.data.join(FOLDER));
    let _alone = locks::lock(&context.peer.home, Hash::of_path(&path))?;
    let folder = path.parent().filter(|folder| folder.parent() == Some(&all));
    let Some((folder, record)) = folder.and_then(|folder| Some((folder, read(folder)?))) else {
        fail!("this text was already submitted or discarded");
    };
    // The server may have been restarted, or another prompt begun, since this one was opened.
    let origin = record.origin.clone();
    context.queue.push(|server| server.origin = origin);
    let result = act(folder, record)?;
    // A plain editor keeps the buffer, and could not save or reload all without its file.
    match context.editor.is_plain && context.snapshot.documents.contains_key(uri) {
        true => std::fs::remove_file(folder.join(RECORD)),
        false => std::fs::remove_dir_all(folder),
    }
    .context(format_args!("cannot remove {}", folder.display()))?;
    Ok(result)
}
