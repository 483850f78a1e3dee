//! Other words for a word of a question, so that "folder" finds `dir`.

/// The other words of each group that has `word`, which is in lower case.
pub fn of(word: &str) -> Vec<&'static str> {
    let groups = include_str!("synonyms.txt").lines().filter(|line| !line.starts_with('#'));
    let is_word = |listed: &&str| is_form_of(word, listed);
    let groups =
        groups.map(|group| group.split(' ')).filter(|it| it.clone().any(|it| is_word(&it)));
    groups.flatten().filter(|listed| !is_word(listed)).collect()
}

/// Whether `word` is `listed`, or that with an English ending.
fn is_form_of(word: &str, listed: &str) -> bool {
    let stem = listed.strip_suffix(['e', 'y']).unwrap_or(listed);
    let Some(ending) = word.strip_prefix(stem) else { return false };
    let last = &listed[listed.len() - 1..];
    match last {
        "e" => matches!(ending, "e" | "es" | "ed" | "ing" | "ion"),
        "y" => matches!(ending, "y" | "ys" | "yed" | "ying" | "ies" | "ied"),
        _ => {
            matches!(ending, "" | "s" | "es" | "ed" | "ing")
                || matches!(ending.strip_prefix(last), Some("ed" | "ing"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_form_of_a_word_finds_its_group() {
        for (word, other) in
            [("directories", "dir"), ("skipped", "ignore"), ("removing", "rm"), ("sent", "send")]
        {
            assert!(of(word).contains(&other), "{word}");
        }
        assert!(of("direct").is_empty() && of("é").is_empty());
    }
}
