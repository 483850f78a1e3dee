//! The words of a text or a query. SQLite then folds case and accents, and stems them.

const MOST_QUERY_WORDS: usize = 64;

/// Words that are left out of a query, because they say nothing about its subject.
const FILLERS: &str = "a about already also an and another are as at be been but by can could did \
    do does even for from had happen happens has have how i if in into is it its just may me might \
    much my of on or our s should so some such than that the their them there these they this those \
    to too us very was we were what when where whether which who why will with would you your";

/// The words, with spaces between. An identifier gives its parts, and itself without underscores.
pub fn split(text: &str) -> String {
    let mut out = String::with_capacity(text.len() * 3 / 2);
    each(text, |word| out.extend([word, " "]));
    out
}

pub fn of_query(query: &str) -> Vec<String> {
    let (mut words, mut fillers) = (Vec::new(), Vec::new());
    each(query, |word| {
        if words.len() < MOST_QUERY_WORDS {
            let word = word.to_lowercase();
            let is_filler = is_among(FILLERS, &word);
            let list = if is_filler { &mut fillers } else { &mut words };
            if !list.contains(&word) {
                list.push(word);
            }
        }
    });
    if words.is_empty() { fillers } else { words }
}

/// Each two neighbouring words of a query as one, so that "file name" finds `filename`.
pub fn compounds(query: &str) -> Vec<String> {
    let words = Vec::from_iter(
        query
            .split_whitespace()
            .take(MOST_QUERY_WORDS)
            .map(|word| word.trim_matches(|c: char| c.is_ascii_punctuation()).to_lowercase()),
    );
    let is_plain = |word: &String| {
        !word.is_empty()
            && word.chars().all(|c| c.is_ascii_alphabetic())
            && !is_among(FILLERS, word)
    };
    words.windows(2).filter(|pair| pair.iter().all(is_plain)).map(<[_]>::concat).collect()
}

/// Whether `text` has one of the words of `list`, in any case, alone or as part of an identifier.
pub fn has_any(text: &str, list: &str) -> bool {
    let mut has = false;
    each(text, |word| has |= is_among(list, &word.to_lowercase()));
    has
}

/// `list` has spaces between its words.
pub fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn each(text: &str, mut emit: impl FnMut(&str)) {
    let is_accent = |c| matches!(c, '\u{300}'..='\u{36F}');
    for name in text.split(|c: char| !(c.is_alphanumeric() || c == '_' || is_accent(c))) {
        let mut count = 0;
        for piece in name.split('_').filter(|piece| !piece.is_empty()) {
            let (mut start, mut before) = (0, None);
            let mut rest = piece.char_indices().peekable();
            while let Some((at, c)) = rest.next() {
                if let Some((previous, last)) = before.replace((at, c))
                    && starts_word(last, c, rest.peek().map(|next| next.1))
                {
                    emit(&piece[start..at]);
                    (start, count) = (at, count + 1);
                    if is_unspaced(last) && is_unspaced(c) {
                        emit(&piece[previous..at + c.len_utf8()]);
                    }
                }
            }
            emit(&piece[start..]);
            count += 1;
        }
        if count > 1 && !name.contains(is_unspaced) {
            emit(&name.replace('_', ""));
        }
    }
}

fn starts_word(last: char, this: char, next: Option<char>) -> bool {
    is_unspaced(last)
        || is_unspaced(this)
        || (this.is_uppercase() && (!last.is_uppercase() || next.is_some_and(char::is_lowercase)))
}

/// Chinese, Japanese, Korean and Thai are indexed by characters and pairs of them.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{E00}'..='\u{E7F}' | '\u{3040}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_give_their_parts_and_themselves() {
        assert_eq!(split("parseHTTPHeader(x)"), "parse HTTP Header parseHTTPHeader x ");
        assert_eq!(split("__MAX_SIZE utf8Len"), "MAX SIZE MAXSIZE utf8 Len utf8Len ");
        assert_eq!(split("id検索語"), "id 検 検索 索 索語 語 ");
    }

    #[test]
    fn a_query_loses_its_fillers_unless_it_has_nothing_else() {
        assert_eq!(of_query("How is the \"lock\" taken? Lock*"), ["lock", "taken"]);
        assert_eq!(of_query("AND OR"), ["and", "or"]);
    }
}
