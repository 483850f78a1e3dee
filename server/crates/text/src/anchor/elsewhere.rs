//! Follows text into another file. The files that changed together are laid end to end, so that
//! the search and its evidence are those of a move within one file.

use bstr::ByteSlice;

use super::candidate::{Candidate, LONG};
pub use super::clues::Clues;
use super::diff::{Diff, boundary, trimmed, whole_lines, worded_neighbour};
use super::stretches::Stretches;
use super::{Direction, Mapper};
use crate::Span;

/// A file before and after. One that did not exist, or no longer does, is empty.
#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    pub old: &'a [u8],
    pub new: &'a [u8],
}

/// Where a span went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arrival {
    /// The index of one of the other files.
    pub file: usize,
    /// In that file's new text.
    pub span: Span,
}

/// Where a span of the `own` file's old text is in one of the `others`, if it left for one.
pub fn follow(own: Change, span: &Span, others: &[Change]) -> Option<Arrival> {
    own.old.get(span.clone()).filter(|_| !others.is_empty())?;
    let core = Some(trimmed(own.old, span.clone())).filter(|core| !core.is_empty())?;
    let files = [&[own], others].concat();
    let old = bstr::join(SEPARATOR, files.iter().map(|file| file.old));
    let new = bstr::join(SEPARATOR, files.iter().map(|file| file.new));
    let diffs = files.iter().map(|file| Diff::new(file.old, file.new));
    let (diff, parts) = Diff::joined(&old, &new, diffs, SEPARATOR.len());
    let stretches = Stretches::new(&diff, &parts);
    let mapper = Mapper::along(Direction::new(diff, parts));
    let found = mapper.completed(span, &core, destination(&mapper, &stretches, &core)?);
    let parts = &mapper.forward.files;
    let file = parts.iter().position(|part| part.new.contains(&found.start))?;
    let part = &parts[file].new;
    let found = [found.start, found.end.min(part.end)].map(|at| boundary(&new, at) - part.start);
    Some(Arrival { file: file.checked_sub(1)?, span: found[0]..found[1] })
}

/// Wider than any search for a line's neighbours, so that one file's lines are no evidence for another's.
const SEPARATOR: &[u8] = &[b'\n'; 256];

/// Where the span's lines were added, if that is more like them than what took their place.
fn destination(mapper: &Mapper, stretches: &Stretches, span: &Span) -> Option<Span> {
    let diff = &mapper.forward.diff;
    if diff.unchanged(span).is_some() {
        return None;
    }
    // A call or an import that replaced the text has some of its words and all its neighbours. So
    // it takes a close likeness as well to keep the span in its place.
    let here = mapper.in_place(span);
    if here.as_ref().is_some_and(|here| here.likeness >= 1.0) {
        return None;
    }
    let found = stretches.find(span).or_else(|| {
        if here.as_ref().is_some_and(|here| here.likeness >= 0.8 && here.as_rival().1 >= 1.0) {
            return None;
        }
        let rival = here.as_ref().map(|here| (&here.span, here.likeness + 0.1));
        mapper.moved(span, rival).filter(|it| is_no_coincidence(diff, span, it)).map(|it| it.span)
    })?;
    (!is_copy(diff, span, &found)).then_some(found)
}

/// Many files have lines that are alike. So the text must be long, or have neighbours that came
/// with it, or be unchanged and the only one of its kind.
fn is_no_coincidence(diff: &Diff, span: &Span, found: &Candidate) -> bool {
    let lines = &diff.old[whole_lines(diff.old, span)];
    let is_only_one =
        || [diff.old, diff.new].iter().all(|it| it.find_iter(lines).take(2).count() == 1);
    found.shared >= LONG
        || (found.context >= 24.0 && found.shared + found.context >= 60.0)
        || (found.shared >= 20.0 && is_only_one())
}

/// Whether the line beside the found text is one that stayed behind, and none left with it.
fn is_copy(diff: &Diff, span: &Span, found: &Span) -> bool {
    let stayed = [false, true].map(|below| {
        let old = worded_neighbour(diff.old, span, below)?;
        let new = worded_neighbour(diff.new, found, below)?;
        (diff.old[old.clone()] == diff.new[new]).then(|| diff.unchanged(&old).is_some())
    });
    stayed.contains(&Some(true)) && !stayed.contains(&Some(false))
}

#[cfg(test)]
mod tests {
    use super::*;

    const BODY: &str = "    let rate = lookup_rate(order.region);\n    let net = order.items.iter().sum();\n    net * (1.0 + rate)\n";

    /// Each file is `[old, new]`, with `BODY` for `$`. Expects the quote's new file and text.
    #[track_caller]
    fn check(files: &[[&str; 2]], quote: &str, expected: Option<(usize, &str)>) {
        let files: Vec<_> = files.iter().map(|it| it.map(|text| text.replace('$', BODY))).collect();
        let changes =
            files.iter().map(|[old, new]| Change { old: old.as_bytes(), new: new.as_bytes() });
        let changes: Vec<_> = changes.collect();
        let start = files[0][0].find(quote).unwrap();
        let span = start..start + quote.len();
        let found = follow(changes[0], &span, &changes[1..])
            .map(|Arrival { file, span }| (file + 1, &files[file + 1][1][span]));
        assert_eq!(found, expected);
    }

    #[test]
    fn moved_text_wins_over_what_replaced_it() {
        let new_file = ["", "pub fn total(order: Order) {\n$}\n"];
        let call = ["fn bill() {\n$}\n", "fn bill() {\n    let rate = total(order);\n}\n"];
        check(&[call, ["a\n", "b\n"], new_file], "let rate", Some((2, "let rate")));
        let import = ["fn total(order: Order) {\n$}\n", "use tax::total;\n"];
        check(&[import, new_file], "total", Some((1, "total")));
        check(&[import, new_file], "}", Some((1, "}")));
    }

    #[test]
    fn moved_text_wins_over_a_similar_function_in_its_place() {
        let (old, similar) = ("fn a() {\n$}\n", BODY.replace("order", "offer"));
        let files = [[old, &old.replace('$', &similar)], ["", old]];
        for quote in ["let rate", "let net = order.items.iter().sum();"] {
            check(&files, quote, Some((1, quote)));
        }
    }

    #[test]
    fn text_that_was_edited_on_its_way_is_followed() {
        let edited = BODY.replace("region", "country");
        check(
            &[["$", ""], ["", &edited]],
            "lookup_rate(order.region)",
            Some((1, "lookup_rate(order.country)")),
        );
    }

    #[test]
    fn in_doubt_it_is_not_followed() {
        check(&[["$", ""], ["$", "new\n$"]], "let rate", None);
        check(&[["$", ""], ["", "$"], ["", "$"]], "let rate", None);
        check(&[["a\nreturn None;\nb\n", "a\nb\n"], ["", "c\nreturn None;\n"]], "None", None);
    }

    #[test]
    fn a_copy_is_not_taken_for_its_altered_original() {
        let net = "    let net = order.items.iter().sum();\n";
        for altered in ["    let net = order.total();\n", ""] {
            check(&[["$", &BODY.replace(net, altered)], ["", "$"]], "let net", None);
        }
    }
}
