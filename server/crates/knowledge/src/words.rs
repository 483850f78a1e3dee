//! The words of a text or a query. SQLite then folds case and accents, and stems them.

const MOST_QUERY_WORDS: usize = 64;

/// Words that are left out of a query, because they say nothing about its subject.
const FILLERS: &str = "a an and are as at be by can did do does for from how i in is it its me of \
                       on or s that the their there this to was we what when where which who why with";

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
            let is_filler = FILLERS.split(' ').any(|filler| filler == word);
            let list = if is_filler { &mut fillers } else { &mut words };
            if !list.contains(&word) {
                list.push(word);
            }
        }
    });
    if words.is_empty() { fillers } else { words }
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
