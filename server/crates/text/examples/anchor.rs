//! Maps spans for the anchoring benchmark.
//!
//! Each input line is `[[[old text, new text], ...], [[start, end], ...]]`: files that changed
//! together, and spans of the first one, in bytes. Each output line holds, for each span,
//! `[file, start, end]` or `null`.

use std::error::Error;
use std::{io, slice};

use countersign_text::anchor::elsewhere::{Arrival, Change, Clues, follow};
use countersign_text::anchor::{Mapper, Placement};

type Input = (Vec<(String, String)>, Vec<(usize, usize)>);

fn main() -> Result<(), Box<dyn Error>> {
    for line in io::stdin().lines() {
        let (files, spans): Input = serde_json::from_str(&line?)?;
        let files =
            files.iter().map(|(old, new)| Change { old: old.as_bytes(), new: new.as_bytes() });
        let files: Vec<_> = files.collect();
        let (own, others) = files.split_first().ok_or("there is no file")?;
        let mapper = Mapper::new(own.old, own.new);
        let places = spans.into_iter().map(|(start, end)| {
            let (span, clues) = (start..end, Clues::new(own.old, &(start..end)));
            // As in the product, a quick look picks the files that are compared.
            let is_likely =
                |file: &Change| !clues.are_all_in(own.new) && clues.count_in(file.new) > 0;
            let (numbers, likely): (Vec<_>, Vec<_>) =
                (1..).zip(others.iter().copied()).filter(|(_, file)| is_likely(file)).unzip();
            let (file, placement) = match follow(*own, slice::from_ref(&span), &likely).pop() {
                Some(Some(Arrival { file, placement })) => (numbers[file], placement),
                _ => (0, mapper.map(span)),
            };
            match placement {
                Placement::Exact(span) | Placement::Changed(span) => {
                    Some((file, span.start, span.end))
                }
                Placement::Unanchored => None,
            }
        });
        println!("{}", serde_json::to_string(&places.collect::<Vec<_>>())?);
    }
    Ok(())
}
