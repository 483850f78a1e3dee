//! Guesses whether text from the prompt box asks for a build, a repair or an answer.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Ask,
    Build,
    Repair,
}

/// The guess uses English keywords. The developer sees it, and can choose another route.
pub fn route(request: &str) -> Route {
    let request = request.trim().to_lowercase();
    let words = words(&request);
    let (is_order, words) = match &words[..] {
        ["can" | "could" | "would" | "will", "you", rest @ ..] => (true, rest),
        all => (false, all),
    };
    let words = words.strip_prefix(&["please"]).unwrap_or(words);
    let has = |list| words.iter().any(|word| is_in(list, word));
    match words {
        [] => Route::Ask,
        _ if asks_for_tour(&request) => Route::Ask,
        [first, ..] if is_in(ASKING, first) => Route::Ask,
        ["do", "we" | "i" | "you" | "they" | "these", ..] => Route::Ask,
        _ if !is_order && request.ends_with(['?', '？', '؟']) => Route::Ask,
        ["repair", ..] | ["fix"] | ["fix", "it" | "this"] => Route::Repair,
        // A repair mends only what a check finds, so a bug that is merely described is a build.
        ["fix" | "mend" | "resolve", ..] if has(FAULTS) => Route::Repair,
        ["make" | "get", .., last] if is_in(PASSING, last) => Route::Repair,
        _ => Route::Build,
    }
}

/// Whether the request is for a tour of the whole project, and says nothing more.
pub fn asks_for_tour(request: &str) -> bool {
    let request = request.to_lowercase();
    let mut words = words(&request);
    let names_project = words.iter().any(|word| is_in(PROJECTS, word));
    words.retain(|word| !is_in(PROJECTS, word) && !is_in(AROUND_A_TOUR, word));
    match words[..] {
        ["tour"] | ["show", "around"] => true,
        ["overview" | "explain" | "describe" | "walk"] => names_project,
        _ => false,
    }
}

fn words(request: &str) -> Vec<&str> {
    request.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

fn is_in(list: &str, word: &&str) -> bool {
    list.split(' ').any(|listed| listed == *word)
}

const PROJECTS: &str = "project repo repository codebase workspace";
const AROUND_A_TOUR: &str =
    "a an can could get give guided i me of on please quick take the this through want you";
const ASKING: &str = "what why how where when which who whose is are was were does did can could \
    should would explain describe summarise summarize tell walk";
const FAULTS: &str = "errors warning warnings diagnostic diagnostics failing failure failures \
    tests checks build compile compiler compilation lint lints clippy tsc ci";
const PASSING: &str = "pass passing compile compiling build green";

#[cfg(test)]
mod tests {
    use super::{Route, asks_for_tour, route};

    fn check(expected: Route, requests: &[&str]) {
        requests.iter().for_each(|request| assert_eq!(route(request), expected, "{request}"));
    }

    #[test]
    fn a_tour_is_asked_for_only_in_so_many_words() {
        let tours = ["tour", "Give me a tour of this repo.", "walk me through the codebase"];
        check(Route::Ask, &tours);
        assert!(tours.into_iter().all(asks_for_tour));
        let others = ["add a tour", "explain this", "how does the tour work?", "project"];
        assert!(!others.into_iter().any(asks_for_tour));
    }

    #[test]
    fn a_question_changes_nothing_even_if_it_names_a_fault() {
        check(Route::Ask, &["Why do the tests fail", "what's this", "Can you explain this?", ""]);
        check(
            Route::Ask,
            &["how do I fix the build", "fix the errors?", "这是什么？", "do we retry"],
        );
    }

    #[test]
    fn only_what_a_check_finds_is_a_repair() {
        check(Route::Repair, &["Fix the type errors", "please make the tests pass", "fix this"]);
        check(Route::Repair, &["Could you fix the build?", "repair"]);
        check(Route::Build, &["fix the rounding of totals", "Add tests for errors", "do it again"]);
        check(Route::Build, &["Can you add a flag?", "make the button green on hover"]);
    }
}
