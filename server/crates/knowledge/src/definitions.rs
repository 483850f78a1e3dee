//! Finds the definitions in source code. It has no parser: it goes by the words and shapes that
//! most languages share.

use crate::section::{Section, lines, shortened};
use crate::words::is_among;

/// A definition shorter than this shares its passage with the next.
const SHORTEST: usize = 120;
const LONGEST_SUMMARY: usize = 300;

const KEYWORDS: &str = "class def defmodule defp enum fn fun func function impl interface \
                        macro_rules mod module namespace object struct sub trait";
const MODIFIERS: &str = "abstract async const crate default export extern final local private \
                         protected pub public static super unsafe";
const STATEMENTS: &str = "catch do else for foreach if let loop match return switch try while";
const COMMENTS: [&str; 6] = ["//", "/*", "*", "#", "--", ";"];
const ATTRIBUTES: [&str; 2] = ["@", "#["];

/// Where each definition starts, with the comments and attributes above it, and where other code
/// follows one.
pub fn sections(text: &str) -> Vec<Section> {
    let (mut sections, mut preamble) = (Vec::<Section>::new(), None);
    let (mut after_gap, mut after_block_comment, mut open_brackets) = (true, false, 0);
    // The last definition that is not indented, and whether that is a module of tests.
    let (mut outer, mut in_tests) = ("", false);
    for (at, line) in lines(text) {
        let code = line.trim();
        let in_attribute = starts_with_any(code, &ATTRIBUTES) || open_brackets > 0;
        if in_attribute && !code.is_empty() {
            open_brackets += code.matches('(').count();
            open_brackets = open_brackets.saturating_sub(code.matches(')').count());
        } else if !(starts_with_any(code, &COMMENTS) || (code.is_empty() && after_block_comment)) {
            let start = preamble.take().unwrap_or(at);
            let is_outermost = line.starts_with(char::is_alphabetic);
            let short = sections.last_mut().filter(|last| start - last.start < SHORTEST);
            if is_definition(line, after_gap) {
                let (own, name) = (shortened(code.trim_end_matches(['{', ':', ' '])), name(code));
                if is_outermost {
                    (outer, in_tests) = (own, own.ends_with("mod tests"));
                }
                let summary = summary(&text[start..]);
                match short {
                    Some(last) => {
                        last.title.extend([" ", own]);
                        last.name.extend([" ", &name]);
                        last.summary.extend([" ", &summary]);
                        (last.is_definition, last.is_test) = (true, last.is_test && in_tests);
                    }
                    None => {
                        let title =
                            if is_outermost { own.into() } else { format!("{outer} > {own}") };
                        let (is_definition, is_test) = (true, in_tests);
                        sections.push(Section {
                            start,
                            title,
                            name,
                            summary,
                            is_definition,
                            is_test,
                        });
                    }
                }
            } else if after_gap && is_outermost && short.is_some_and(|it| it.is_definition) {
                outer = "";
            } else if after_gap && is_outermost && !std::mem::take(&mut outer).is_empty() {
                sections.push(Section { start, ..Section::default() });
            }
            (after_gap, after_block_comment, open_brackets) = (code.is_empty(), false, 0);
            continue;
        }
        preamble.get_or_insert(at);
        after_block_comment = code.ends_with("*/");
        after_gap |= after_block_comment;
    }
    sections
}

fn is_definition(line: &str, after_gap: bool) -> bool {
    let code = line.trim();
    let indent = line.len() - line.trim_start().len();
    if indent > 4 || !code.starts_with(char::is_alphabetic) {
        return false;
    }
    let word = identifiers(code).find(|word| !is_among(MODIFIERS, word)).unwrap_or_default();
    let (head, has_parameters) = code.split_once('(').map_or((code, false), |it| (it.0, true));
    // A line of a docstring can start with a keyword too.
    let is_sentence =
        code.ends_with('.') || (!code.contains(['(', '{', '<']) && code.split(' ').count() > 4);
    let is_declared = is_among(KEYWORDS, word)
        && !is_sentence
        && !code.ends_with(';')
        && (has_parameters || !code.ends_with(','))
        && !head.contains(" = ");
    let has_body =
        code.ends_with('{') && (indent == 0 || (has_parameters && !head.contains(['=', '.'])));
    let is_assigned = indent == 0 && head.contains(" = ") && !code.contains("require(");
    is_declared || (after_gap && !is_among(STATEMENTS, word) && (has_body || is_assigned))
}

/// What the first line of a definition calls it.
fn name(code: &str) -> String {
    // Go's receiver and Rust's visibility stand in brackets before the name.
    let has_prefix = code.starts_with("func (") || code.starts_with("pub(");
    let code = code.split_once(')').filter(|_| has_prefix).map_or(code, |it| it.1);
    let mut depth = 0;
    let plain = String::from_iter(shortened(code).chars().filter(|&c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        depth == 0
    }));
    let end = plain.find(['(', '=', '{']).unwrap_or(plain.len());
    let head = [": ", " extends "]
        .iter()
        .fold(&plain[..end], |head, mark| head.split_once(mark).map_or(head, |it| it.0));
    let lists = [KEYWORDS, MODIFIERS, "exports for prototype type var"];
    let mut names = identifiers(head).filter(|word| !lists.iter().any(|list| is_among(list, word)));
    match plain[end..].starts_with('(') {
        // What stands before a function's name is its type.
        true => names.next_back().unwrap_or_default().to_owned(),
        false => Vec::from_iter(names).join(" "),
    }
}

/// The first paragraph of the comment that `text` starts with, or of the docstring after it.
pub fn summary(text: &str) -> String {
    let lines = Vec::from_iter(text.lines().map(str::trim).take(40));
    let paragraph = docstring(&lines).unwrap_or_else(|| comment(&lines));
    let is_wordy = |line: &&str| line.contains(char::is_alphanumeric);
    let paragraph = (paragraph.into_iter().skip_while(|line| !is_wordy(line)))
        .take_while(|line| is_wordy(line) && !line.starts_with('@'));
    let summary = Vec::from_iter(paragraph).join(" ");
    summary[..summary.floor_char_boundary(LONGEST_SUMMARY)].to_owned()
}

/// The lines of the comment at the start, without its marks.
fn comment<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let mut in_block = false;
    let is_comment = |line: &&&str| {
        let is_comment = in_block || starts_with_any(line, &COMMENTS);
        in_block = (in_block || line.starts_with("/*")) && !line.contains("*/");
        is_comment
    };
    (lines.iter().take_while(is_comment))
        .filter(|line| {
            !starts_with_any(line, &["#[", "#!", "#include", "#define", "#if", "#pragma"])
        })
        .map(|line| line.trim_start_matches(['/', '*', '#', '-', ';', '!', ' ']))
        .map(|line| line.trim_end_matches("*/").trim_end())
        .collect()
}

/// The lines of the docstring at the start, or after the header there.
fn docstring<'a>(lines: &[&'a str]) -> Option<Vec<&'a str>> {
    const QUOTES: &str = "\"\"\"";
    let at = lines.iter().position(|line| line.is_empty() || line.contains(QUOTES))?;
    let first = lines[at].trim_start_matches('r').strip_prefix(QUOTES)?;
    let mut all = [&[first], &lines[at + 1..]].concat();
    if let Some(last) = all.iter().position(|line| line.contains(QUOTES)) {
        all.truncate(last + 1);
        all[last] = all[last].split(QUOTES).next()?;
    }
    lines[..at].last().is_none_or(|line| line.ends_with(':')).then_some(all)
}

fn identifiers(code: &str) -> impl DoubleEndedIterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn starts_with_any(code: &str, marks: &[&str]) -> bool {
    marks.iter().any(|mark| code.starts_with(mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `code` is one definition from its first line on.
    fn check(code: &str, name: &str, summary: &str) {
        let found = sections(code);
        let found = Vec::from_iter(found.iter().map(|it| (it.start, &*it.name, &*it.summary)));
        assert_eq!(found, [(0, name, summary)]);
    }

    #[test]
    fn a_definition_has_a_name_and_a_summary() {
        check(
            "/// Adds\n/// up.\n///\n/// More.\npub(crate) fn sum<T: Add>(all: T) {",
            "sum",
            "Adds up.",
        );
        check("impl<T> Drop for Pool<T> {", "Drop Pool", "");
        check("// Serves.\nfunc (s *Server) Serve() error {", "Serve", "Serves.");
        check("/**\n * Sends.\n * @api\n */\n\nres.send = function (body) {", "res send", "Sends.");
        check("static int count(void) {", "count", "");
        check(
            "@option(\n    '-v',\n)\ndef run(n: int = 1):\n    \"\"\"Runs it.\n\n    function to call on it\n    \"\"\"",
            "run",
            "Runs it.",
        );
    }
}
