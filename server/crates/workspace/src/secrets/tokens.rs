//! Finds tokens, keys and passwords in text, in one pass and with nothing to compile first.
//!
//! The developer decides on commands in which these are masked. So what is found never holds white
//! space or a character that the shell acts on, and a mask cannot hide a second command.

use std::ops::Range;

pub struct Token {
    pub span: Range<usize>,
    /// How its issuer's tokens begin, if that is how it was found.
    pub prefix: Option<&'static str>,
    pub certainty: Certainty,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// Worth masking, but samples and public settings have the like.
    Possible,
    /// A secret if it stands in a list of environment variables.
    Likely,
    Certain,
}

/// What a name says of the value after it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Name {
    Password,
    Credential,
    /// Often a credential, but also a parser's token or a table's key.
    Vague,
    /// A credential's name with one more word, which may be `API_KEY_PROD` or `SECRET_NAME`.
    Qualified,
}

/// How the tokens of well-known issuers begin.
#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    "sk-", "sk_live_", "rk_live_", "whsec_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_",
    "glpat-", "glrt-", "gldt-", "glptt-", "glsa_", "xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-",
    "AKIA", "ASIA", "GOCSPX-", "ya29.", "npm_", "pypi-", "rubygems_", "hf_", "gsk_", "xai-", "pplx-",
    "dop_v1_", "doo_v1_", "dckr_pat_", "shpat_", "shpss_", "SG.", "hvs.", "dp.pt.", "lin_api_",
    "ntn_", "sntrys_", "sntryu_", "pscale_", "PMAK-", "tskey-", "sbp_", "AGE-SECRET-KEY-",
    "sk_test_", "AIza", "eyJ",
];
/// Tokens that projects publish on purpose, as in a web page's settings.
const OFTEN_PUBLIC: &[&str] = &["sk_test_", "AIza", "eyJ"];
/// What ends a line that was shortened. The start of a token before it is found too.
pub const CUT: char = '…';

/// In order, and without overlaps.
pub fn find(text: &str) -> Vec<Token> {
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(skipped) = text[at..].find(is_word) {
        let mut start = at + skipped;
        // In JSON, a word may follow `\n` directly.
        start +=
            usize::from(text[..start].ends_with('\\') && text[start..].starts_with(['n', 't']));
        let word = run(text, start, is_word);
        if opens_private_key(&text[start..]) {
            found.extend(private_key(text, start));
        } else {
            let token = issued(text, start).or_else(|| in_address(text, &word));
            let token = token.or_else(|| named(text, &word)).or_else(|| login(text, &word));
            found.extend(token.or_else(|| generated(text, &word)));
        }
        at = found.last().map_or(0, |last: &Token| last.span.end).max(word.end);
    }
    found
}

/// Whether a text has a token that is `least` so certain. It is asked of whole trees, so it passes
/// over the lines with neither a digit nor a long run of letters.
pub fn has_token(text: &str, least: Certainty) -> bool {
    let has = |text| find(text).iter().any(|token| token.certainty >= least);
    let may_have = |line: &&str| {
        let mut pieces = line.as_bytes().split(|byte| !byte.is_ascii_alphabetic());
        line.bytes().any(|byte| byte.is_ascii_digit())
            || line.contains(CUT)
            || pieces.any(|piece| piece.len() >= 16)
    };
    // Only a private key goes on over several lines.
    if text.contains("PRIVATE KEY") { has(text) } else { text.lines().filter(may_have).any(has) }
}

pub fn opens_private_key(text: &str) -> bool {
    let label = text.strip_prefix("-----BEGIN ").and_then(|rest| rest.split('-').next());
    label.is_some_and(|label| label.contains("PRIVATE KEY"))
}

impl Name {
    pub fn of(word: &str) -> Option<Self> {
        let stem = || Self::by_ending(word.rsplit_once('_')?.0).filter(|it| *it != Self::Vague);
        Self::by_ending(word).or_else(|| stem().and(Some(Self::Qualified)))
    }

    fn by_ending(word: &str) -> Option<Self> {
        const PASSWORDS: &[&str] =
            &["password", "passwd", "passphrase", "storepass", "_pass", "_pwd"];
        #[rustfmt::skip]
        const CREDENTIALS: &[&str] = &[
            "secret", "apikey", "api_key", "secretkey", "secret_key", "secret_key_base", "accesskey",
            "access_key", "private_key", "accountkey", "accesstoken", "access_token", "authtoken",
            "auth_token", "refresh_token", "api_token", "bot_token", "auth", "bearer", "privatekey",
            "client_key_data",
        ];
        const VAGUE: &[&str] = &["token", "key", "_pat", "credentials", "signature", "sig"];
        // This is asked of every word of a file, so it allocates nothing.
        let plain = |byte: u8| if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() };
        let ends_in = |ending: &&str| {
            let mut pairs = ending.bytes().rev().zip(word.bytes().rev());
            word.len() >= ending.len() && pairs.all(|(own, byte)| own == plain(byte))
        };
        let lists =
            [(PASSWORDS, Self::Password), (CREDENTIALS, Self::Credential), (VAGUE, Self::Vague)];
        let name = lists.into_iter().find(|(list, _)| list.iter().any(ends_in))?.1;
        (name != Self::Vague || !word.to_ascii_lowercase().contains("public")).then_some(name)
    }

    /// Whether a value that is assigned to such a name is worth masking.
    pub fn hides(self, value: &str) -> bool {
        let is_path =
            value.starts_with(['/', '.', '~']) || value.contains('/') && value.contains('.');
        let is_mixed =
            value.contains(char::is_uppercase) && is_random(value) && !value.contains('.');
        match self {
            _ if value.starts_with('-') || (is_path && !(is_mixed && value.len() >= 32)) => false,
            Self::Password => {
                value.len() > 3 && !["true", "false", "null", "None"].contains(&value)
            }
            Self::Qualified => is_random(value),
            _ => value.len() >= 16 || (value.len() >= 8 && has_letter_and_digit(value)),
        }
    }
}

fn issued(text: &str, start: usize) -> Option<Token> {
    let first = text.as_bytes().get(start);
    let mut prefixes = PREFIXES.iter().filter(|prefix| prefix.as_bytes().first() == first);
    let prefix = *prefixes.find(|prefix| text[start..].starts_with(**prefix))?;
    let has_dots = prefix.ends_with('.') || ["eyJ", "glpat-"].contains(&prefix);
    let body = run(text, start + prefix.len(), |c| is_word(c) || (has_dots && c == '.'));
    let (end, body) = (body.end, text[body].trim_end_matches('.'));
    let is_whole = (longest_piece(body) >= 16)
        || (body.len() >= 16 && longest_piece(body) >= 8 && has_letter_and_digit(body));
    let is_whole = is_whole && (prefix != "eyJ" || body.contains('.'));
    let certainty = match OFTEN_PUBLIC.contains(&prefix) {
        _ if is_placeholder(body) => Certainty::Possible,
        true => Certainty::Likely,
        false => Certainty::Certain,
    };
    (is_whole || (body.len() >= 4 && text[end..].starts_with(CUT))).then(|| Token {
        span: start..start + prefix.len() + body.len(),
        prefix: Some(prefix),
        certainty,
    })
}

/// The lines of a private key whose first line starts here.
fn private_key(text: &str, start: usize) -> Vec<Token> {
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let end = text[start..].find("-----END").map_or(text.len(), |length| start + length);
    let (mut lines, mut at) = (Vec::new(), start);
    while let Some(skipped) = text[at..end].find(is_base64) {
        let is_escape = text[..at + skipped].ends_with('\\');
        let span = run(text, at + skipped + usize::from(is_escape), is_base64);
        at = span.end;
        if span.len() >= 16 || text[span.clone()].ends_with('=') {
            lines.push(Token { span, prefix: None, certainty: Certainty::Certain });
        }
    }
    lines
}

/// The password of `scheme://user:password@host`, or a token that stands in the user's place.
fn in_address(text: &str, scheme: &Range<usize>) -> Option<Token> {
    text[scheme.end..].strip_prefix("://")?;
    let host = run(text, scheme.end + 3, |c| is_value(c) && !"/#".contains(c));
    let is_cut = text[host.end..].starts_with(CUT);
    let user =
        &text[host.start..][..text[host.clone()].rfind('@').or(is_cut.then_some(host.len()))?];
    let own = user.find(':').map(|colon| colon + 1).or(is_random(user).then_some(0))?;
    let span = host.start + own..host.start + user.len();
    (!span.is_empty()).then(|| value(text, span, Certainty::Certain))
}

/// The value after a name, as in `TOKEN=…`, `--password …`, `"secret": "…"`, `<password>…` or
/// `the key is …`.
fn named(text: &str, word: &Range<usize>) -> Option<Token> {
    let is_gap = |c| " \t\u{a0}\"'\\=:".contains(c);
    let label = &text[word.clone()];
    let is_header = text[..word.start].trim_end_matches(is_gap).ends_with("uthorization")
        && text[word.end..].starts_with(' ')
        && ["bearer", "basic", "token"].iter().any(|it| label.eq_ignore_ascii_case(it));
    let name = if is_header { Name::Password } else { Name::of(label)? };
    let element = run(text, text.ceil_char_boundary(word.end + 1), is_value);
    let is_element = text[word.end..].starts_with('>')
        && text[element.end..].starts_with(&format!("</{label}>"));
    let mut gap = if is_element { word.end..element.start } else { run(text, word.end, is_gap) };
    if text[gap.start..].starts_with(" is ") {
        gap.end = run(text, gap.start + 3, is_gap).end;
    }
    let mut span = run(text, gap.end, is_value);
    span.end = span.start + text[span.clone()].trim_end_matches(['.', ':']).len();
    let (gap, found) = (&text[gap], &text[span.clone()]);
    let is_assigned = gap.contains(['=', ':']);
    // After a bare space or a colon, prose has ordinary words.
    let is_syntax = is_header
        || label.starts_with("--")
        || (is_assigned && (!gap.contains(' ') || gap.ends_with(['"', '\''])));
    let stands_out = match name {
        Name::Password => found.len() >= 6 && has_letter_and_digit(found),
        _ => is_random(found),
    };
    let is_bare_key = label.trim_start_matches('-').eq_ignore_ascii_case("key");
    if gap.is_empty() || !name.hides(found) || !(stands_out || (is_syntax && !is_bare_key)) {
        return None;
    }
    // `nextPageToken` is no credential, nor is a blockchain's token with its address.
    let is_credential = (label == "token" || label.ends_with("TOKEN")) && !found.starts_with("0x");
    let most = match name {
        _ if !is_assigned && !is_element => Certainty::Possible,
        Name::Vague | Name::Qualified if !is_credential => Certainty::Likely,
        _ => Certainty::Certain,
    };
    let by_name = value(text, span, most);
    Some(match issued(text, by_name.span.start).filter(|it| it.span == by_name.span) {
        // Only its name tells whether a web token is a public one.
        Some(token) if token.prefix == Some("eyJ") => Token { prefix: token.prefix, ..by_name },
        token => token.unwrap_or(by_name),
    })
}

/// A word that looks drawn at random, wherever it stands: a webhook's address has one, as has a
/// cookie, and issuers come and go. A hash has only one case, and a name is made of syllables.
fn generated(text: &str, word: &Range<usize>) -> Option<Token> {
    let found = text[word.clone()].trim_start_matches('-');
    if found.len() < 24 || !is_random(found) {
        return None;
    }
    let count = |kind: fn(&u8) -> bool| found.bytes().filter(kind).count();
    let (upper, lower) = (count(u8::is_ascii_uppercase), count(u8::is_ascii_lowercase));
    let is_mixed = 6 * upper.min(lower) >= found.len();
    let turns = found.as_bytes().windows(2).filter(|pair| {
        let kind = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
        let starts_syllable = pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase();
        pair.iter().all(u8::is_ascii_alphanumeric)
            && kind(pair[0]) != kind(pair[1])
            && !starts_syllable
    });
    let span = word.end - found.len()..word.end;
    (is_mixed && 10 * turns.count() >= 3 * found.len())
        .then(|| value(text, span, Certainty::Possible))
}

/// The password of `curl -u user:password`, `mysql -ppassword` or `docker login -p password`.
fn login(text: &str, word: &Range<usize>) -> Option<Token> {
    let follows = |programs: &[&str]| {
        let recent = &text[text.floor_char_boundary(word.start.saturating_sub(500))..word.start];
        let command = recent.rsplit([';', '&', '|']).next().unwrap_or_default();
        programs.iter().any(|program| command.contains(program))
    };
    let next = || run(text, run(text, word.end, |c| " \"'=".contains(c)).end, is_value);
    let span = match &text[word.clone()] {
        "-u" | "--user" if follows(&["curl "]) => {
            let pair = next();
            pair.start + text[pair.clone()].find(':')? + 1..pair.end
        }
        "-p" if follows(&["sshpass ", " login "]) => next(),
        flag if flag.starts_with("-p") && follows(&["mysql", "mariadb"]) => {
            run(text, run(text, word.start + 2, |c| "\"'".contains(c)).end, is_value)
        }
        _ => return None,
    };
    Name::Password.hides(&text[span.clone()]).then(|| value(text, span, Certainty::Possible))
}

/// A value is at `most` so certain, and less if it does not look generated.
fn value(text: &str, span: Range<usize>, most: Certainty) -> Token {
    let certainty = match &text[span.clone()] {
        found if is_placeholder(found) => Certainty::Possible,
        found if is_random(found) => most,
        found if found.len() >= 10 && has_letter_and_digit(found) => most.min(Certainty::Likely),
        _ => Certainty::Possible,
    };
    Token { span, prefix: None, certainty }
}

/// The characters from `start` on that `belong`.
fn run(text: &str, start: usize, belongs: impl Fn(char) -> bool) -> Range<usize> {
    start..text[start..].find(|c| !belongs(c)).map_or(text.len(), |length| start + length)
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn is_value(c: char) -> bool {
    is_word(c) || c.is_alphanumeric() || "+/=.~:@%!#^".contains(c)
}

fn is_random(value: &str) -> bool {
    value.len() >= 16 && longest_piece(value) >= 12 && has_letter_and_digit(value)
}

fn longest_piece(value: &str) -> usize {
    value.split(|c: char| !c.is_ascii_alphanumeric()).map(str::len).max().unwrap_or(0)
}

pub fn has_letter_and_digit(value: &str) -> bool {
    value.contains(char::is_alphabetic) && value.contains(|c: char| c.is_ascii_digit())
}

fn is_placeholder(value: &str) -> bool {
    let value = value.to_ascii_lowercase();
    let signs = ["example", "xxxxx", "000000", "your", "changeme", "placeholder", "dummy"];
    signs.iter().any(|sign| value.contains(sign))
}
