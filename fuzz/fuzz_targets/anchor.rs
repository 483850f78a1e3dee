//! A span is mapped to whole characters of the new text, and is exact only if its text is the same.
#![no_main]

use countersign_fuzz::strings;
use countersign_text::anchor::elsewhere::{Change, Clues, follow};
use countersign_text::anchor::{Mapper, Placement};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [before, quote, after, new] = strings(input);
    let (old, span) = (format!("{before}{quote}{after}"), before.len()..before.len() + quote.len());
    let unmoved = Mapper::new(old.as_bytes(), old.as_bytes()).map(span.clone());
    assert_eq!(unmoved, Placement::Exact(span.clone()));

    let (own, other) = (format!("{before}{after}"), format!("{new}{old}"));
    let own = Change { old: old.as_bytes(), new: own.as_bytes() };
    let others = [Change { old: new.as_bytes(), new: other.as_bytes() }];
    assert!(Clues::new(own.old, &span).are_all_in(own.old));
    assert!(follow(own, &span, &others).is_none_or(|arrival| other.get(arrival.span).is_some()));

    let bare = |text: &str| text.replace(['\r', '\n'], "");
    for new in [format!("{before}{new}{after}"), format!("{new}{after}{before}{quote}"), new] {
        match Mapper::new(old.as_bytes(), new.as_bytes()).map(span.clone()) {
            Placement::Exact(found) => assert_eq!(bare(&new[found]), bare(&quote)),
            Placement::Changed(found) => assert_ne!(new[found], quote),
            Placement::Unanchored => {}
        }
    }
});
