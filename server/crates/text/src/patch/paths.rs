//! File names in a patch: quoting, timestamps and prefixes.

use bstr::ByteSlice;

/// What a `---` or `+++` line says.
pub struct Name {
    /// `None` for `/dev/null`.
    path: Option<String>,
    /// `diff -N` dates a missing file to the epoch, in local time; Subversion says so in words.
    marked_missing: bool,
}

impl Name {
    pub fn read(text: &[u8]) -> Option<Self> {
        let text = text.trim_end_with(|character| character == '\n' || character == '\r');
        // A paste can turn the tab before a timestamp into spaces.
        let (path, stamp) = text.split_once_str("\t").unwrap_or_else(|| {
            let (path, stamp) =
                text.split_at(text.windows(17).position(is_timestamp).unwrap_or(text.len()));
            (path.trim_end(), stamp.trim_start())
        });
        Some(Self {
            path: Some(unquote(path)?).filter(|path| path != "/dev/null"),
            marked_missing: ["1970-01-01 ", "1969-12-31 ", "(nonexistent)"]
                .iter()
                .any(|s| stamp.starts_with_str(s)),
        })
    }

    /// Real files can be dated to the epoch too, so the mark counts only on a side with no lines.
    pub fn is_missing(&self, has_no_lines: bool) -> bool {
        self.path.is_none() || (self.marked_missing && has_no_lines)
    }
}

/// The old and new path without their prefixes. A missing side takes the other's path.
pub fn of_names(old: &Name, new: &Name) -> Option<(String, String)> {
    let (old, new) = match (old.path.as_deref(), new.path.as_deref()) {
        (Some(old), Some(new)) => without_prefixes(old, new),
        (Some(only), None) | (None, Some(only)) => {
            let path = split_git_prefix(only).map_or(only, |(_, path)| path);
            (path, path)
        }
        (None, None) => return None,
    };
    (!old.is_empty() && !new.is_empty()).then(|| (old.to_owned(), new.to_owned()))
}

/// The path after `diff --git`, if the line names one file twice.
pub fn of_git_line(names: &[u8]) -> Option<String> {
    // Names may hold spaces, but two forms of one name meet in the middle.
    let (old, new) = names.split_at(names.len() / 2);
    let (old, new) = (unquote(old)?, unquote(new.strip_prefix(b" ")?)?);
    let (old, new) = without_prefixes(&old, &new);
    (old == new && !new.is_empty()).then(|| new.to_owned())
}

/// A path as git and diff write it: plain, or in double quotes with C's escapes.
pub fn unquote(text: &[u8]) -> Option<String> {
    let path = String::from_utf8(unquoted_bytes(text)?).ok();
    path.filter(|path| !path.is_empty() && !path.contains('\0'))
}

/// Like [`unquote`], for a path that need not be UTF-8.
pub fn unquoted_bytes(text: &[u8]) -> Option<Vec<u8>> {
    let mut path = Vec::new();
    if let Some(quoted) = text.strip_prefix(b"\"") {
        let mut bytes = quoted.strip_suffix(b"\"")?.iter().copied();
        while let Some(byte) = bytes.next() {
            path.push(if byte == b'\\' { unescape(&mut bytes)? } else { byte });
        }
    } else {
        path.extend_from_slice(text);
    }
    Some(path)
}

fn unescape(bytes: &mut impl Iterator<Item = u8>) -> Option<u8> {
    match bytes.next()? {
        first @ b'0'..=b'3' => {
            u8::from_str_radix([first, bytes.next()?, bytes.next()?].to_str().ok()?, 8).ok()
        }
        letter => b"abtnvfr\"\\".find_byte(letter).map(|at| b"\x07\x08\t\n\x0b\x0c\r\"\\"[at]),
    }
}

/// The two folders that [`of_names`] leaves out, such as `before` and `after`. Git's own prefixes
/// are no folders, and after `diff --git` neither are those that stand in their place.
pub fn folders(old: &Name, new: &Name, is_git: bool) -> Option<[String; 2]> {
    let names = (old.path.as_deref()?, new.path.as_deref()?);
    let (old, new) = without_git_prefixes(names.0, names.1).or((!is_git).then_some(names))?;
    let (path, _) = without_prefixes(names.0, names.1);
    let folder = |name: &str| Some(name.strip_suffix(path)?.strip_suffix('/')?.to_owned());
    Some([folder(old)?, folder(new)?])
}

fn without_git_prefixes<'a>(old: &'a str, new: &'a str) -> Option<(&'a str, &'a str)> {
    let ((old_prefix, old), (new_prefix, new)) = (split_git_prefix(old)?, split_git_prefix(new)?);
    (old_prefix != new_prefix).then_some((old, new))
}

fn without_prefixes<'a>(old: &'a str, new: &'a str) -> (&'a str, &'a str) {
    let (old, new) = without_git_prefixes(old, new).unwrap_or((old, new));
    // Two trees side by side, as in `diff -ru before after`: the path is what both end with.
    let side_by_side = old.split('/').count() == new.split('/').count()
        && old.starts_with('/') == new.starts_with('/');
    let shared = old.rsplit('/').zip(new.rsplit('/')).take_while(|(old, new)| old == new);
    let length: usize = shared.map(|(name, _)| name.len() + 1).sum();
    let (old, new) = match length.checked_sub(1) {
        Some(length) if side_by_side => (&old[old.len() - length..], &new[new.len() - length..]),
        _ => (old, new),
    };
    (old.trim_start_matches("./"), new.trim_start_matches("./"))
}

/// `a/` and `b/`, or what `diff.mnemonicPrefix` puts in their place.
fn split_git_prefix(path: &str) -> Option<(&str, &str)> {
    path.split_once('/')
        .filter(|(prefix, _)| matches!(*prefix, "a" | "b" | "c" | "i" | "o" | "w" | "1" | "2"))
}

fn is_timestamp(text: &[u8]) -> bool {
    let fits =
        |(byte, form): (&u8, &u8)| if *form == b'0' { byte.is_ascii_digit() } else { byte == form };
    text.iter().zip(b" 0000-00-00 00:00").all(fits)
}
