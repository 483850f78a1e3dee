//! Which of Ask, a build and a repair the text of the prompt box suggests.

use countersign_builder::ask::route;

use super::ext::{Route, RouteView};

/// Every route, with the one that the text suggests first.
pub fn ranked(text: &str) -> Vec<RouteView> {
    let mut routes = [
        (Route::Ask, "Ask", "answers with citations, and changes nothing"),
        (Route::Build, "Build", "plans the change and makes it"),
        (Route::Repair, "Repair", "mends what checks and diagnostics find"),
    ];
    let suggested = suggested(text);
    routes.sort_by_key(|(route, ..)| *route != suggested);
    routes.map(|(route, title, detail)| RouteView { route, title, detail }).into()
}

pub fn suggested(text: &str) -> Route {
    match route::route(text) {
        route::Route::Ask => Route::Ask,
        route::Route::Build => Route::Build,
        route::Route::Repair => Route::Repair,
    }
}
