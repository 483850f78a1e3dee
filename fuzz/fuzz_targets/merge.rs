//! A merge invents no line, and loses none that only one side has.
#![no_main]

use std::collections::HashSet;

use countersign_fuzz::texts;
use countersign_text::hunk;
use countersign_text::lines::{Lines, without_bom};
use countersign_text::merge::{LineMap, Overlap, merge};

/// A line end or a BOM can come and go at the edge of a line, so neither counts.
fn distinct_lines(text: &[u8]) -> HashSet<String> {
    let text = String::from_utf8_lossy(text).replace(['\r', '\u{feff}'], "");
    text.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [base, edited, current] = texts(input);
    let hunks = hunk::hunks(base, edited);
    assert_eq!(hunk::unified(base, edited, &hunks).len(), hunks.len());
    assert_eq!(hunk::apply(base, edited, hunks), edited);

    let [old, now] = [base, current].map(|text| Lines::new(without_bom(text)));
    let line_map = LineMap::new(base, current);
    for line in 0..old.count() {
        if let Ok(place) = line_map.place(line..line + 1) {
            assert_eq!(now.content(place.start), old.content(line));
        }
    }

    match merge(base, edited, current) {
        Err(Overlap(lines)) => assert!(lines.end <= now.count()),
        Ok(merged) => {
            let [base, edited, current, merged] =
                [base, edited, current, &merged].map(distinct_lines);
            let either = &edited | &current;
            assert!(merged.is_subset(&either), "a line was invented");
            assert!((&either - &base).is_subset(&merged), "a new line was lost");
        }
    }
});
