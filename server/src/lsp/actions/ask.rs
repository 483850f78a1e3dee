//! The code actions of Ask and of the prompt box.

use countersign_builder::ask::TOUR_QUESTION;

use crate::lsp::asking::OpenInquiry;
use crate::lsp::document::Document;
use crate::lsp::ext::ActionKind::AtCursor;
use crate::lsp::ext::{
    Action, Ask, CancelAsk, Location, PromptBox, Range, RouteView, Show, Submit, Tour,
};
use crate::lsp::{routes, uris};

/// The actions that ask a question about this place, or open the prompt box on it. A README,
/// where a newcomer begins, also offers a tour of the project.
pub fn starts(uri: Option<String>, range: Option<Range>) -> Vec<Action> {
    let request = PromptBox { uri: uri.clone(), range, ..PromptBox::default() };
    let name = uri.as_ref().and_then(|uri| uri.rsplit('/').next()).unwrap_or_default();
    let tour = name.to_lowercase().starts_with("readme").then(|| {
        let ask = Ask { text: Some(TOUR_QUESTION.to_owned()), uri: uri.clone(), ..Ask::default() };
        AtCursor.action(TOUR_QUESTION, ask)
    });
    let always = [
        AtCursor.prompt("Ask about this", None, Ask { uri, range, ..Ask::default() }),
        AtCursor.prompt("Build, repair or ask", None, request),
    ];
    always.into_iter().chain(tour).collect()
}

/// The ways to submit the prompt box, the suggested one first.
pub fn on_prompt_box(uri: &str, open: Option<&Document>) -> Vec<Action> {
    let typed = open.map(|open| open.text.to_string()).unwrap_or_default();
    let offer = |(place, RouteView { route, title, detail }): (usize, _)| {
        let submit = Submit { uri: uri.to_owned(), text: None, route: Some(route) };
        let instead = if place == 0 { "" } else { " instead" };
        AtCursor.action(format!("{title}{instead}: {detail}"), submit)
    };
    routes::ranked(&typed).into_iter().enumerate().map(offer).collect()
}

/// These are offered in every file, since the tour leads through files.
pub fn on_answer(asked: &OpenInquiry, open: Option<&Document>, line: usize) -> Vec<Action> {
    let (answers, mut actions) = (&asked.answers, Vec::new());
    let is_here = |path| open.filter(|open| open.path == path);
    if let Some(path) = &asked.document {
        let text = is_here(path.clone()).and_then(|open| open.text.get_line(line));
        let text = text.map(String::from).unwrap_or_default();
        for (span, citation) in answers.links(&text) {
            let tour = Tour { by: None, citation: Some(citation) };
            actions.push(AtCursor.action(format!("Go to {}", &text[span]), tour));
        }
        if is_here(path.clone()).is_none() {
            let document = Location::top_of(uris::of(path));
            actions.push(AtCursor.action("Show the answer", Show(document)));
        }
    }
    if !answers.stops().is_empty() {
        let step = |by| Tour { by: Some(by), citation: None };
        actions.push(AtCursor.action("Next stop of the answer", step(1)));
        actions.push(AtCursor.action("Previous stop of the answer", step(-1)));
    }
    let follow_up = Ask { follow_up: Some(true), ..Ask::default() };
    actions.push(match answers.is_working() {
        true => AtCursor.action("Cancel the answer", CancelAsk {}),
        false => AtCursor.prompt("Follow up on the answer", None, follow_up),
    });
    actions
}
