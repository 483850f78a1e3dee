//! Marks text that a model reads from a file, a page, a tool or a forge.

use crate::Hash;

/// Marks text as data. The tag holds the text's own hash, so the text cannot close it.
pub fn untrusted(source: &str, text: &str) -> String {
    let tag = format!("untrusted-{:.10}", Hash::of(text.as_bytes()));
    let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    format!("<{tag} source={source:?}>\n{text}{end}</{tag}>")
}
