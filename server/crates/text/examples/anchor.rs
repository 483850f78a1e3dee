//! Maps spans for the anchoring benchmark.
//!
//! Each input line is `[[[old text, new text], ...], [[start, end], ...]]`: files that changed
//! together, and spans of the first one, in bytes. Each output line holds, for each span,
//! `[file, start, end]` or `null`.

use std::error::Error;
use std::io;

use countersign_text::anchor::Mapper;
use countersign_text::anchor::elsewhere::{Arrival, Change, Clues, follow};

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
            let is_likely = |file: &Change| !clues.are_all_in(own.new) && clues.point_to(file.new);
            let (numbers, likely): (Vec<_>, Vec<_>) =
                (1..).zip(others.iter().copied()).filter(|(_, file)| is_likely(file)).unzip();
            match follow(*own, &span, &likely) {
                Some(Arrival { file, span }) => Some((numbers[file], span.start, span.end)),
                None => mapper.map(span).span().map(|span| (0, span.start, span.end)),
            }
        });
        println!("{}", serde_json::to_string(&places.collect::<Vec<_>>())?);
    }
    Ok(())
}
