//! Untrusted text, made safe to draw: nothing in it acts, and nothing in it hides.

use std::borrow::Cow;

/// `text` with terminal escapes, other controls and invisible characters written as `<U+202E>`.
/// CRLF becomes LF. Line feeds, tabs and the joiners that emoji and scripts need all stay.
pub fn visible(text: &str) -> Cow<'_, str> {
    let mut out = String::new();
    let mut copied = 0;
    let mut flag_end = 0;
    let unusual = text.char_indices().filter(|(_, character)| !matches!(character, ' '..='~'));
    for (at, character) in unusual {
        if let Some(flag) =
            TAG_FLAGS.iter().find(|flag| character == '🏴' && text[at..].starts_with(**flag))
        {
            flag_end = at + flag.len();
        }
        if at < flag_end || !is_hidden(character) {
            continue;
        }
        let end = at + character.len_utf8();
        let (before, after) = (text[copied..at].chars().next_back(), text[end..].chars().next());
        if before.is_some_and(|before| shapes_neighbours(before, character, after)) {
            continue;
        }
        out.push_str(&text[copied..at]);
        if (character, after) != ('\r', Some('\n')) {
            out.push_str(&format!("<U+{:04X}>", u32::from(character)));
        }
        copied = end;
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(out + &text[copied..]) }
}

/// Visible text on one line of at most `max_chars` characters, ending in `…` if it was cut.
/// A line break shows as `↵`, so that two commands never read as one.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let text = visible(text);
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let words = lines.flat_map(|line| ["↵"].into_iter().chain(line.split_whitespace())).skip(1);
    let mut characters = words.flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let mut out: String = characters.by_ref().take(max_chars).collect();
    if characters.next().is_some() && out.pop().is_some() {
        out.push('…');
    }
    out
}

/// Visible text as Markdown that renders as that text, with its line breaks and indentation.
pub fn markdown(text: &str) -> String {
    let text = visible(text);
    let mut out = String::with_capacity(text.len());
    let mut lines = text.split('\n').peekable();
    while let Some(line) = lines.next() {
        let words = line.trim_start_matches([' ', '\t']);
        if !words.is_empty() {
            // Ordinary spaces would start a code block.
            let width = line[..line.len() - words.len()]
                .bytes()
                .map(|byte| if byte == b'\t' { 4 } else { 1 })
                .sum();
            out.push_str(&"\u{A0}".repeat(width));
        }
        let marker = block_marker(words);
        for (at, character) in words.char_indices() {
            if marker == Some(at)
                || acts_inline(&words[..at], character, &words[at + character.len_utf8()..])
            {
                out.push('\\');
            }
            out.push(character);
        }
        if let Some(next) = lines.peek() {
            out.push_str(if words.is_empty() || next.trim().is_empty() { "\n" } else { "  \n" });
        }
    }
    out
}

/// Visible text in a Markdown fence that it cannot close. The result ends with a line feed.
pub fn fenced(language: &str, text: &str) -> String {
    let text = visible(text);
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    let language: String =
        language.chars().take_while(|&c| c.is_ascii_alphanumeric() || "+-#_".contains(c)).collect();
    let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    format!("{fence}{language}\n{text}{end}{fence}\n")
}

/// England, Scotland and Wales: the only emoji made of tag characters, which can spell anything.
const TAG_FLAGS: [&str; 3] = [
    "🏴\u{E0067}\u{E0062}\u{E0065}\u{E006E}\u{E0067}\u{E007F}",
    "🏴\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F}",
    "🏴\u{E0067}\u{E0062}\u{E0077}\u{E006C}\u{E0073}\u{E007F}",
];

/// Controls, line separators, annotation marks and Unicode's default ignorable code points.
fn is_hidden(character: char) -> bool {
    match u32::from(character) {
        0x09 | 0x0A | 0x20..=0x7E => false,
        0x00..=0x9F
        | 0xAD
        | 0x34F
        | 0x61C
        | 0x115F
        | 0x1160
        | 0x17B4
        | 0x17B5
        | 0x180B..=0x180F => true,
        0x200B..=0x200F
        | 0x2028..=0x202E
        | 0x2060..=0x206F
        | 0x3164
        | 0xFE00..=0xFE0F
        | 0xFEFF
        | 0xFFA0 => true,
        0xFFF0..=0xFFFB | 0x1BCA0..=0x1BCA3 | 0x1D173..=0x1D17A | 0xE0000..=0xE0FFF => true,
        _ => false,
    }
}

/// Whether a hidden character is part of how the characters beside it are drawn.
fn shapes_neighbours(before: char, hidden: char, after: Option<char>) -> bool {
    let is_emoji = |character| {
        matches!(
            u32::from(character),
            0xA9 | 0xAE | 0x203C | 0x2049 | 0x2122 | 0x2139 | 0x2190..=0x2BFF
        ) || matches!(u32::from(character), 0x3030 | 0x303D | 0x3297 | 0x3299 | 0x1F000..=0x1FAFF)
    };
    let in_joining_script =
        !is_hidden(before) && matches!(u32::from(before), 0x600..=0x109F | 0x1780..=0x18AF);
    match hidden {
        '\u{FE0E}' | '\u{FE0F}' => {
            is_emoji(before)
                || (matches!(before, '0'..='9' | '#' | '*') && after == Some('\u{20E3}'))
        }
        '\u{200D}' if is_emoji(before) || before == '\u{FE0F}' => after.is_some_and(is_emoji),
        '\u{200C}' | '\u{200D}' | '\u{180B}'..='\u{180F}' => in_joining_script,
        _ => false,
    }
}

/// Where the character is that would make this line a heading, quote, list, rule or table.
fn block_marker(line: &str) -> Option<usize> {
    let ends_word = |rest: &str| rest.chars().next().is_none_or(char::is_whitespace);
    let is_rule = || line.chars().all(|character| "-=:* \t".contains(character));
    match line.chars().next()? {
        '>' => Some(0),
        '#' => ends_word(line.trim_start_matches('#')).then_some(0),
        '-' | '+' | '*' | '=' | ':' => (ends_word(&line[1..]) || is_rule()).then_some(0),
        '0'..='9' => {
            let rest = line.trim_start_matches(|character: char| character.is_ascii_digit());
            rest.strip_prefix(['.', ')']).is_some_and(ends_word).then_some(line.len() - rest.len())
        }
        _ => None,
    }
}

fn acts_inline(before: &str, character: char, after: &str) -> bool {
    let (previous, next) = (before.chars().next_back(), after.chars().next());
    let between = |test: fn(char) -> bool| previous.is_some_and(test) && next.is_some_and(test);
    match character {
        '`' | '[' | ']' | '|' => true,
        '*' | '~' | '$' => !between(|character| character == ' '),
        '_' => !between(char::is_alphanumeric),
        '\\' => next.is_none_or(|next| next.is_ascii_punctuation()),
        '<' => next.is_none_or(|next| next.is_ascii_alphabetic() || "/!?".contains(next)),
        '&' => after
            .trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '#')
            .starts_with(';'),
        // Bare addresses become links too.
        ':' => after.starts_with("//"),
        '.' => before
            .as_bytes()
            .last_chunk::<3>()
            .is_some_and(|word| word.eq_ignore_ascii_case(b"www")),
        '@' => between(|character| !character.is_whitespace()),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn what_acts_or_hides_is_spelled_out() {
        for (text, shown) in [
            ("a\x1b[2Jb", "a<U+001B>[2Jb"),
            ("a\r\n\tb\rc\u{9b}", "a\n\tb<U+000D>c<U+009B>"),
            ("if \u{202E}x\u{2066}", "if <U+202E>x<U+2066>"),
            ("ad\u{200D}min\u{200B}", "ad<U+200D>min<U+200B>"),
            ("🏴\u{E0072}\u{E006D}\u{E007F}", "🏴<U+E0072><U+E006D><U+E007F>"),
            ("😀\u{FE0F}\u{FE0F}\u{E0100}", "😀\u{FE0F}<U+FE0F><U+E0100>"),
            ("ی\u{200C}\u{200C}\u{200D}", "ی\u{200C}<U+200C><U+200D>"),
        ] {
            assert_eq!(visible(text), shown);
        }
    }

    #[test]
    fn emoji_and_scripts_stay_as_they_are() {
        let emoji = "👩🏽\u{200D}💻 ❤\u{FE0F}\u{200D}🔥 1\u{FE0F}\u{20E3}";
        for text in [emoji, TAG_FLAGS[1], "می\u{200C}خواهم", "क्\u{200D}ष", "é 日本語 שלום"]
        {
            assert!(matches!(visible(text), Cow::Borrowed(_)), "{text:?}");
        }
    }

    #[test]
    fn one_line_marks_breaks_and_cuts() {
        assert_eq!(one_line("  echo\t a\r\n\n  rm b\n", 40), "echo a ↵ rm b");
        assert_eq!(one_line("ééééé", 5), "ééééé");
        assert_eq!(one_line("éééééé", 5), "éééé…");
        assert_eq!(one_line("a", 0), "");
    }

    #[test]
    fn markdown_does_not_act() {
        for (text, escaped) in [
            ("![x](command:run)", r"!\[x\](command:run)"),
            (r"\<img src=x> &lt;", r"\\\<img src=x> \&lt;"),
            ("*a* _b_ `c` ~d~ $(e) |", r"\*a\* \_b\_ \`c\` \~d\~ \$(e) \|"),
            ("https://a.test www.a.test a@b.test", r"https\://a.test www\.a.test a\@b.test"),
            ("# a\n> b\n- c\n12. d\n\n===", "\\# a  \n\\> b  \n\\- c  \n12\\. d\n\n\\==="),
            ("\tcode", "\u{A0}\u{A0}\u{A0}\u{A0}code"),
        ] {
            assert_eq!(markdown(text), escaped);
        }
    }

    #[test]
    fn markdown_leaves_plain_prose_alone() {
        let text = r"--force keeps max_len (2 * 3 <= 7) in src\main.rs && R&D, see #4: done!";
        assert_eq!(markdown(text), text);
    }

    #[test]
    fn a_fence_cannot_be_closed_from_inside() {
        assert_eq!(fenced("c++\n# x", "a\n````\nb"), "`````c++\na\n````\nb\n`````\n");
        assert_eq!(fenced("", "a\r\n"), "```\na\n```\n");
    }

    proptest! {
        #[test]
        fn no_control_survives(text in "(.|[\\x00-\\x1f\u{200C}\u{200D}\u{FE0F}\u{202E}😀🏴ی]){0,30}", max in 0..40usize) {
            let shown = visible(&text);
            prop_assert_eq!(&visible(&shown), &shown);
            for drawn in [shown.to_string(), markdown(&text), fenced(&text, &text)] {
                let acts = |c: char| c == '\u{202E}' || (c.is_control() && c != '\n' && c != '\t');
                prop_assert!(!drawn.contains(acts));
            }
            let line = one_line(&text, max);
            prop_assert!(line.chars().count() <= max && !line.contains(char::is_control));
        }
    }
}
