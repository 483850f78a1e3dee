//! Code actions. With diagnostics and hover they are the whole product in a plain editor.

use countersign_review::comments::Anchor;
use countersign_review::proposals::Subject;
use countersign_text::visible::one_line;
use tower_lsp_server::ls_types::{
    self, CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams, CodeActionTriggerKind,
};

use super::actions::{ask, comments, decisions, fixes, inbox, reviews, runs, unread};
use super::ext::ActionKind::AtCursor;
use super::ext::{
    Action, AddComment, Build, ChooseModel, Connect, Discard, Location, OpenPullRequest,
    PromptKind, Range, Repair, Show, StartReview, Submit,
};
use super::server::Server;
use super::view::{About, Mark};
use super::{diagnostics, prompt_files, uris};

/// The actions for a range. None is marked as preferred, and a request to "fix all" or to fix on
/// saving gets none, since neither is a decision by the developer.
pub fn offer(server: &mut Server, params: &CodeActionParams) -> Vec<CodeActionOrCommand> {
    let (uri, mut range) = (params.text_document.uri.as_str(), Range::from(params.range));
    let only = params
        .context
        .only
        .as_deref()
        .filter(|kinds| !kinds.is_empty() && !kinds.contains(&CodeActionKind::EMPTY));
    let automatic = params.context.trigger_kind == Some(CodeActionTriggerKind::AUTOMATIC);
    if only.is_some_and(|kinds| automatic || !kinds.contains(&CodeActionKind::QUICKFIX)) {
        return Vec::new();
    }
    server.buffers.offered = server.buffers.documents.get(uri).map(|open| open.text.clone());
    // In some editors the cursor is a selection of one character.
    let (start, end) = (range.start, range.end);
    if start.line == end.line && end.character == start.character + 1 {
        range.end = start;
    }
    let mut offered: Vec<(Action, Option<ls_types::Diagnostic>)> = Vec::new();
    let file = server.view.files.get(uri);
    if let Some(file) = file {
        let mut marks: Vec<_> = file.on_lines(start.line, range.last_line()).collect();
        // What waits comes first, and of that what is right under the cursor.
        let is_here = |mark: &Mark| mark.ranges.is_some_and(|it| it.drawn.end.line >= start.line);
        marks.sort_by_key(|mark| {
            (!matches!(mark.about, About::Prompt { .. } | About::Hunk { .. }), !is_here(mark))
        });
        for mark in marks.into_iter().take(50) {
            let diagnostic =
                diagnostics::diagnostic(&server.view, mark).map(ls_types::Diagnostic::from);
            offered.extend(
                on_mark(server, uri, mark).into_iter().map(|action| (action, diagnostic.clone())),
            );
        }
    }
    for hunk in server.unread.on_lines(uri, start.line, range.last_line()).take(10) {
        let diagnostic = diagnostics::of_unread(&server.view, &server.unread.files[uri].file, hunk);
        let (diagnostic, actions) =
            (ls_types::Diagnostic::from(diagnostic), unread::on_hunk(&server.unread, uri, hunk));
        offered.extend(actions.into_iter().map(|action| (action, Some(diagnostic.clone()))));
    }
    for list in server.unread.reviews.values() {
        for (hunk, left) in list.on_lines(uri, start.line, range.last_line()).take(10) {
            let diagnostic = ls_types::Diagnostic::from(diagnostics::of_reviewed(list, hunk));
            let actions = reviews::on_hunk(list, uri, hunk, left).into_iter();
            offered.extend(actions.map(|action| (action, Some(diagnostic.clone()))));
        }
        let on_page =
            (list.page_uri == uri).then(|| reviews::decisions(list)).into_iter().flatten();
        let diagnostic = || Some(diagnostics::of_review(&server.view, list).into());
        offered.extend(on_page.map(|action| (action, diagnostic())));
    }
    offered.extend(fixes::on_lines(&server.forwarded, params));
    // The rest is on every line, so it would keep an editor's light bulb lit.
    // A new prompt is open before the refresh that marks it.
    let is_prompt = prompt_files::is_prompt(uri);
    if only.is_none() && !automatic && !is_prompt {
        offered.extend(anywhere(server, uri, range).into_iter().map(|action| (action, None)));
    }
    if !automatic && !is_prompt {
        let range = Range { start, end: start };
        server.origin = Some(Location { uri: uri.to_owned(), range });
    }
    let mut actions: Vec<(Action, _)> = Vec::new();
    for (action, diagnostic) in offered {
        if !actions.iter().any(|(known, _)| known.command == action.command) {
            actions.push((action, diagnostic));
        }
    }
    actions.into_iter().map(|(action, diagnostic)| to_protocol(action, diagnostic)).collect()
}

fn on_mark(server: &Server, uri: &str, mark: &Mark) -> Vec<Action> {
    let view = &server.view;
    match &mark.about {
        About::Comment { comment, anchor } => comments::on_comment(comment, *anchor),
        About::Hunk { proposal, number, .. } => {
            view.hunk(*proposal, *number).map_or_else(Vec::new, |(waiting, hunk, uri)| {
                [decisions::on_hunk(waiting, hunk, uri), decisions::on_proposal(view, waiting)]
                    .concat()
            })
        }
        About::Proposal(id) => view
            .proposals
            .get(id)
            .map_or_else(Vec::new, |waiting| decisions::on_proposal(view, waiting)),
        About::Prompt { title, kind } => {
            let (own, text, route) = (|| uri.to_owned(), None, None);
            let mut actions = match kind {
                PromptKind::PromptBox => ask::on_prompt_box(uri, server.buffers.documents.get(uri)),
                PromptKind::Choice => {
                    let open = server.buffers.documents.get(uri);
                    let list = open.map(|open| open.text.to_string()).unwrap_or_default();
                    let choose = |line: &str| {
                        let text = Some(line.to_owned());
                        let colon = if title.ends_with('?') { "" } else { ":" };
                        AtCursor.action(
                            format!("{title}{colon} {line}"),
                            Submit { uri: own(), text, route },
                        )
                    };
                    list.lines().filter(|line| !line.trim().is_empty()).map(choose).collect()
                }
                _ => vec![AtCursor.action(title, Submit { uri: own(), text: None, route })],
            };
            actions.push(AtCursor.action("Discard this text", Discard { uri: own(), text, route }));
            actions
        }
        About::Listed(id) => view
            .listed
            .get(id)
            .map_or_else(Vec::new, |comment| comments::on_comment(comment, Anchor::Unanchored)),
        About::Fault(_) | About::Unshown(_) => Vec::new(),
    }
}

/// The actions that need no mark under the cursor.
fn anywhere(server: &Server, uri: &str, range: Range) -> Vec<Action> {
    let (view, buffers, mut actions) = (&server.view, &server.buffers, Vec::new());
    // A client may ask for a view of its own, such as a plan's, with no document open.
    let Ok(path) = uris::key(uri) else { return actions };
    let planned = view.runs.iter().find(|it| {
        countersign_review::documents::planned_run(&buffers.peer.home, &path) == Some(it.run.id)
    });
    actions.extend(planned.and_then(|recent| runs::start(view, &recent.report)));
    actions.extend(planned.into_iter().flat_map(runs::in_menu));
    let mut places = view.places();
    for waiting in view.proposals.values() {
        let (proposal, first_hunk) = (&waiting.proposal, waiting.hunks.first());
        let place = places.remove(&(proposal.id, first_hunk.map(|(hunk, _)| hunk.number)));
        let location = place.map(|(Location { uri, range }, _)| Location {
            uri,
            range: Range { end: range.start, ..range },
        });
        let is_here = |location: &Location| {
            location.uri == uri && location.range.start.line == range.start.line
        };
        let title = format!("Show {}, which waits: {}", proposal.id, proposal.summary);
        actions.extend(
            location
                .filter(|location| !is_here(location))
                .map(|location| AtCursor.action(title, Show(location))),
        );
        // Only what a title can show in full can be approved without going to see it.
        if matches!(&proposal.subject, Subject::Command { command, .. } if one_line(command, 80) == *command)
        {
            actions.extend(decisions::on_proposal(view, waiting).into_iter().take(2));
        }
    }
    actions.extend(unread::anywhere(&server.unread, uri));
    actions.extend(server.unread.reviews.values().flat_map(|list| reviews::anywhere(list, uri)));
    let open = buffers.documents.get(uri);
    if let Some(asked) = &server.asking.inquiry {
        actions.extend(ask::on_answer(asked, open, range.start.line as usize));
    }
    let mut build = Build::default();
    if open.is_some() {
        actions.extend(comments::anywhere(buffers, view, uri, range));
        if !server.unread.reviews.is_empty() {
            let roots = server.unread.reviews.values().map(|list| &list.review.workspace.root);
            let own = roots.filter(|root| uris::key(uri).is_ok_and(|it| it.starts_with(root)));
            let comment =
                AddComment { folder: own.max().map(|it| uris::of(it)), ..AddComment::default() };
            actions.push(AtCursor.prompt("Add a comment on the whole review", None, comment));
        }
        (build.uri, build.range) = (Some(uri.to_owned()), Some(range));
    }
    let repair = Repair { uri: build.uri.clone(), ..Repair::default() };
    let asking = ask::starts(build.uri.clone(), build.range);
    let here = build.uri.clone();
    actions.push(AtCursor.prompt("Start a build", None, build.clone()));
    if server.editor.is_plain {
        // Settings that cannot be read are reported when a build is started.
        actions.extend(runs::with_agents(buffers, &build).unwrap_or_default());
    }
    actions.push(AtCursor.action("Repair the project", repair));
    actions.extend(asking);
    if let Some(newest) = view.runs.first().filter(|_| planned.is_none()) {
        actions.push(runs::show_plan(newest));
        actions.extend(runs::in_menu(newest));
    }
    actions.extend(inbox::anywhere(server.inbox(), view.mode, uri));
    // Other editors have commands of their own for these.
    if server.editor.is_plain {
        actions.push(
            AtCursor.action("Review changes…", StartReview { text: None, uri: here.clone() }),
        );
        let request = OpenPullRequest { text: None, uri: here.clone() };
        actions.push(AtCursor.action("Review a pull request…", request));
        actions.push(
            AtCursor
                .action("Connect an agent…", Connect { uri: here.clone(), ..Connect::default() }),
        );
        actions.push(AtCursor.action("Choose a model…", ChooseModel { text: None, uri: here }));
    }
    actions
}

fn to_protocol(
    Action { title, command, .. }: Action,
    diagnostic: Option<ls_types::Diagnostic>,
) -> CodeActionOrCommand {
    let mut command = serde_json::json!(command);
    let name = command["command"].as_str().unwrap_or_default().to_owned();
    CodeActionOrCommand::CodeAction(CodeAction {
        command: Some(ls_types::Command::new(
            title.clone(),
            name,
            Some(vec![command["argument"].take()]),
        )),
        kind: diagnostic.is_some().then_some(CodeActionKind::QUICKFIX),
        diagnostics: diagnostic.map(|diagnostic| vec![diagnostic]),
        title,
        ..CodeAction::default()
    })
}
