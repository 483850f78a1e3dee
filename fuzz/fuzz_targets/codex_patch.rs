//! A patch that is read and written again does the same, and one written for a text makes it.
#![no_main]

use countersign_fuzz::strings;
use countersign_text::apply_patch::{Operation, Section, apply, parse, write};

/// What each section makes of `content`.
fn results(sections: &[Section], content: &str) -> Vec<Option<String>> {
    let result = |section: &Section| match &section.operation {
        Operation::Add(text) => Some(text.clone()),
        Operation::Delete => None,
        Operation::Update { chunks, .. } => apply(content, chunks).ok().map(|(text, _)| text),
    };
    sections.iter().map(result).collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [body, old] = strings(input);
    let patch = format!("*** Begin Patch\n{body}\n*** End Patch\n");
    if let Ok(sections) = parse(&patch) {
        results(&sections, &old);
    }

    // The format cannot carry a CR at the end of a line.
    let [patch, old, new] = [&patch, &old, &body].map(|text| text.replace('\r', ""));
    if let Ok(sections) = parse(&patch) {
        let again = parse(&write(&sections)).expect("a written patch can be read");
        assert_eq!(results(&again, &old), results(&sections, &old));
    }
    let section = Section { path: "a".into(), operation: Operation::between(&old, &new, None) };
    let sections = parse(&write(&[section])).expect("a written patch can be read");
    let ended = new.lines().flat_map(|line| [line, "\n"]).collect();
    assert_eq!(results(&sections, &old), [Some(ended)]);
});
