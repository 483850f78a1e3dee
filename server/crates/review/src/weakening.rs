//! Notices an edit that would make a test or a check easier to pass. It reads text, not syntax:
//! a false alarm costs one question.

use std::collections::HashMap;
use std::path::Path;

use bstr::ByteSlice;
use countersign_workspace::files::File;
use serde_json::Value;

use crate::proposals::FileChange;
use countersign_workspace::paths::slashed;

/// How the change weakens a test or a check, in words that follow "it". Paths count from `root`.
pub fn weakening(root: &Path, change: &FileChange) -> Option<String> {
    let name = |path: &Path| slashed(path.strip_prefix(root).unwrap_or(path)).to_lowercase();
    let from = name(&change.path);
    let to = change.renamed_to.as_deref().map_or_else(|| from.clone(), name);
    let text = |file: &Option<File>| {
        let content = file.as_ref().filter(|file| file.is_text()).map(|file| &file.content[..]);
        countersign_text::lines::without_bom(content.unwrap_or_default())
            .to_str_lossy()
            .into_owned()
    };
    let (old, new) = (text(&change.before), text(&change.after));
    if is_settings(&from) || is_settings(&to) || changes_settings(&from, &old, &new) {
        return Some("changes the settings of a check".to_owned());
    }
    if is_test(&from) && !is_test(&to) {
        return Some("moves a test to where it may not be run".to_owned());
    }
    if [".md", ".txt", ".rst"].iter().any(|prose| from.ends_with(prose) && to.ends_with(prose)) {
        return None;
    }
    let is_added = |marker: &&&str| {
        let count = occurrences(&new, marker);
        count > 0 && count > occurrences(&old, marker)
    };
    if let Some(marker) = MARKERS.iter().find(is_added) {
        return Some(format!("adds `{}`", marker.trim_end_matches('(')));
    }
    if !TESTS.iter().chain(ASSERTIONS).any(|word| old.as_bytes().contains_str(word)) {
        return None;
    }
    let (old, new) = (code(&old), code(&new));
    let tests = |text| TESTS.iter().map(|start| occurrences(text, start)).sum::<usize>();
    if tests(&new) < tests(&old) {
        return Some("removes a test".to_owned());
    }
    let kept = assertions(&new);
    let is_lost = |(text, had): (&String, &usize)| kept.get(text).is_none_or(|has| has < had);
    assertions(&old).iter().any(is_lost).then(|| "removes or changes an assertion".to_owned())
}

#[rustfmt::skip]
const MARKERS: &[&str] = &[
    "#[allow(", "#![allow(", "#[expect(", "#![expect(", "#[ignore", "#[should_panic", "#[cfg(any())",
    "#[cfg(false)", ", ignore)]", ", allow(",
    "@ts-ignore", "@ts-nocheck", "@ts-expect-error", "eslint-disable", "biome-ignore", "oxlint-disable",
    "test.skip", "it.skip", "describe.skip", "t.skip(", "this.skip(", "test.only", "it.only",
    "describe.only", "test.todo", "it.todo", "xit(", "xtest(", "xdescribe(", "skip: true",
    "noqa", "type: ignore", "type:ignore", "pyright: ignore", "mypy: ignore", "pylint: disable",
    "mark.skip", "mark.xfail", "pytest.skip", "pytest.xfail", "unittest.skip", "@skip", "skipTest(",
    "expectedFailure",
    "nolint", "lint:ignore", "t.Skip", "go:build ignore",
    "NOLINT", "diagnostic ignored", "@SuppressWarnings", "@Disabled", "@Ignore", "rubocop:disable",
    "shellcheck disable", "@diagnostic disable",
];
const TESTS: &[&str] =
    &["#[test]", "#[tokio::test", "test(", "it(", "def test", "func Test", "@Test"];
const ASSERTIONS: &[&str] = &[
    "assert",
    "prop_assert",
    "self.assert",
    "expect(",
    "pytest.raises",
    "t.Error",
    "t.Fatal",
    "require.",
];

/// Where `word` stands, other than as the end of a longer name.
fn places<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_name = |character: char| character.is_alphanumeric() || matches!(character, '_' | '.');
    let (found, is_named) = (text.as_bytes().find_iter(word), word.starts_with(is_name));
    let is_dotted = word.starts_with("mark.");
    found.filter(move |at| !is_named || is_dotted || !text[..*at].ends_with(is_name))
}

fn occurrences(text: &str, word: &str) -> usize {
    places(text, word).count()
}

/// Without comments that start a line, so that commenting out counts as removing, or imports.
fn code(text: &str) -> String {
    let mut in_block = false;
    let is_code = |line: &&str| {
        let line = line.trim_start();
        let commented = in_block || line.starts_with("/*");
        in_block = commented && !line.contains("*/");
        let is_hashed = line.starts_with('#') && !line.starts_with("#[");
        let is_aside =
            ["//", "import ", "use ", "from "].iter().any(|start| line.starts_with(start));
        !(commented || is_hashed || is_aside)
    };
    text.split_inclusive('\n').filter(is_code).collect()
}

/// How often each stands there. One runs to the first line end outside brackets, and its layout
/// does not count.
fn assertions(text: &str) -> HashMap<String, usize> {
    const LONGEST: usize = 2000;
    let mut found = HashMap::new();
    for at in ASSERTIONS.iter().flat_map(|start| places(text, start)) {
        let word = text[at..].split(|it: char| !it.is_alphabetic()).next().unwrap_or_default();
        if matches!(word, "assertion" | "assertions" | "asserts" | "asserted") {
            continue;
        }
        let mut depth = 0;
        let goes_on = |character: &char| {
            depth += i32::from("([{".contains(*character)) - i32::from(")]}".contains(*character));
            depth > 0 || (depth == 0 && !"\n;".contains(*character))
        };
        let statement = text[at..].chars().take(LONGEST).take_while(goes_on);
        *found
            .entry(statement.filter(|it| !it.is_whitespace() && *it != ',').collect())
            .or_default() += 1;
    }
    found
}

pub fn is_test(path: &str) -> bool {
    path.split(['/', '.', '_', '-']).any(|word| matches!(word, "test" | "tests" | "spec"))
}

fn is_settings(path: &str) -> bool {
    const STARTS: &str = "tsconfig. jsconfig. eslint.config. .eslintrc .eslintignore biome.json \
        jest.config. vitest.config. .mocharc clippy.toml .clippy.toml mypy.ini .mypy.ini pytest.ini \
        tox.ini ruff.toml .ruff.toml .flake8 .pylintrc pyrightconfig.json setup.cfg .golangci.";
    let name = path.rsplit('/').next().unwrap_or_default();
    STARTS.split(' ').any(|start| name.starts_with(start)) || path.starts_with(".github/workflows/")
}

/// For the files that hold more than checks' settings. A script that is new weakens nothing.
fn changes_settings(path: &str, old: &str, new: &str) -> bool {
    let (keys, parse): (_, fn(&str) -> Option<Value>) = match path.rsplit('/').next() {
        Some("cargo.toml") => (
            "/lints /workspace/lints /workspace/exclude /workspace/default-members /test /lib/test \
            /lib/doctest /package/autotests",
            |text| toml::from_str(text).ok(),
        ),
        Some("pyproject.toml") => (
            "/tool/mypy /tool/ruff /tool/pytest /tool/pyright /tool/pylint /tool/coverage",
            |text| toml::from_str(text).ok(),
        ),
        Some("package.json") => (
            "/jest /eslintConfig /scripts/test /scripts/lint /scripts/check /scripts/typecheck \
            /scripts/build",
            |text| serde_json::from_str(text).ok(),
        ),
        _ => return false,
    };
    let Some(before) = parse(old).filter(|_| !old.is_empty()) else { return false };
    let after = parse(new).unwrap_or_default();
    keys.split(' ').any(|key| {
        let (had, has) = (before.pointer(key), after.pointer(key));
        had != has && (had.is_some() || !key.starts_with("/scripts/"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(path: &str, old: &str, new: &str) -> Option<String> {
        let [before, after] = [old, new].map(|it| (!it.is_empty()).then(|| File::new(it.into())));
        weakening(
            Path::new("/"),
            &FileChange { path: path.into(), renamed_to: None, before, after },
        )
    }

    #[test]
    fn weaker_tests_and_checks_are_noticed() {
        for (path, old, new, expected) in [
            ("a.rs", "#[test]\nfn a() {}\n", "fn a() {}\n", "removes a test"),
            ("a.rs", "#[test]\nfn a() {}\n", "#[test]\n#[ignore]\nfn a() {}\n", "#[ignore"),
            (
                "a.rs",
                "assert_eq!(\n  f(),\n  4\n);\n",
                "assert_eq!(\n  f(),\n  5\n);\n",
                "assertion",
            ),
            ("a.rs", "assert!(f());\n", "// assert!(f());\n", "assertion"),
            ("a.js", "expect(f()).toBe(1)\n", "/*\nexpect(f()).toBe(1)\n*/\n", "assertion"),
            ("a.js", "it('a', f)\n", "it.skip('a', f)\n", "it.skip"),
            ("a.ts", "f(1)\n", "// @ts-ignore\nf(1)\n", "@ts-ignore"),
            ("a.py", "def test_a(): f()\n", "@pytest.mark.skip\ndef test_a(): f()\n", "mark.skip"),
            ("test_a.py", "def test_a(): f()\n", "", "removes a test"),
            ("a_test.go", "f()\n", "t.Skip()\nf()\n", "t.Skip"),
            ("web/tsconfig.json", "{\"strict\":true}", "{}", "settings"),
            (
                "Cargo.toml",
                "[package]\n",
                "[package]\n[lints.rust]\nunused = 'allow'\n",
                "settings",
            ),
            (
                "package.json",
                r#"{"scripts":{"test":"jest"}}"#,
                r#"{"scripts":{"test":":"}}"#,
                "settings",
            ),
        ] {
            assert!(
                check(path, old, new).is_some_and(|why| why.contains(expected)),
                "{path}: {new}"
            );
        }
    }

    #[test]
    fn ordinary_edits_are_not() {
        for (path, old, new) in [
            (
                "a.rs",
                "assert_eq!(f(), 4);\r\n",
                "g();\nassert_eq!(\n  f(),\n  4,\n);\nassert!(h());\n",
            ),
            ("a.rs", "x.expect(\"a\");\ninit();\n", "x?;\nexit(1);\n"),
            ("a.js", "/a/.test(x)\n", "x.includes('a')\n"),
            ("notes.md", "", "Never use @ts-ignore.\n"),
            ("Cargo.toml", "[dependencies]\n", "[dependencies]\nserde = '1'\n"),
            ("package.json", "{}", r#"{"scripts":{"test":"jest"}}"#),
        ] {
            assert_eq!(check(path, old, new), None, "{path}: {new}");
        }
    }
}
