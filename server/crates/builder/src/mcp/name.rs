//! Gives each MCP tool the name by which a model calls it.

/// A name that every provider accepts: letters, digits, `_` and `-`, and no digit or `-` first.
/// It depends on nothing else, so an approval given for it cannot pass to another tool when the
/// list changes. No built-in tool has `__` in its name.
pub(super) fn for_model(server: &str, tool: &str) -> String {
    let plain = format!("{server}__{tool}");
    let is_valid = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let starts_well = plain.starts_with(|c: char| c.is_ascii_alphabetic());
    let splits_back = plain.split_once("__") == Some((server, tool));
    if starts_well && splits_back && plain.len() <= LENGTH_LIMIT && plain.chars().all(is_valid) {
        return plain;
    }
    // The leading `_` keeps these apart from plain names. The hash is FNV-1a, which unlike the
    // standard library's stays the same between releases.
    let bytes = server.bytes().chain([0xff]).chain(tool.bytes());
    let hash = bytes
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    let clean = |text: &str, length| -> String {
        text.chars().map(|c| if is_valid(c) { c } else { '_' }).take(length).collect()
    };
    format!("_{}__{}_{hash:08x}", clean(server, 16), clean(tool, 35))
}

const LENGTH_LIMIT: usize = 63;

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::for_model;

    #[test]
    fn names_are_valid_and_distinct() {
        assert_eq!(for_model("git-hub", "list_issues"), "git-hub__list_issues");
        let long = "x".repeat(80);
        let parts = ["", "a", "a_", "_a", "a__a", "a.a", "a_a", "a a", "é", "7", &long, &long[1..]];
        let names: BTreeSet<_> =
            parts.iter().flat_map(|server| parts.map(|tool| for_model(server, tool))).collect();
        assert_eq!(names.len(), parts.len() * parts.len());
        let valid = regex::Regex::new("^[a-zA-Z_][a-zA-Z0-9_-]{0,62}$").unwrap();
        names
            .iter()
            .for_each(|name| assert!(valid.is_match(name) && name.contains("__"), "{name}"));
    }
}
