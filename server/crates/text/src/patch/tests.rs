use bstr::ByteSlice;
use proptest::prelude::*;

use super::*;

const FILE: &str = "one\ntwo\n\nfour\n";
const CHANGED: &str = "one\nTWO\n\nfour\n";
const HUNK: &str = "@@ -1,4 +1,4 @@\n one\n-two\n+TWO\n \n four\n";
const GIT: &str = "diff --git a/f b/f\nindex 1234567..89abcde 100644\n--- a/f\n+++ b/f\n";

fn applied(patch: impl AsRef<[u8]>, content: &str) -> Result<String, PatchError> {
    let files = parse(patch.as_ref())?;
    let content =
        files.iter().try_fold(content.as_bytes().to_vec(), |content, file| file.apply(&content))?;
    Ok(content.to_str_lossy().into_owned())
}

#[track_caller]
fn check(hunks: &str, content: &str, expected: &str) {
    assert_eq!(applied(format!("{GIT}{hunks}"), content).as_deref(), Ok(expected));
}

#[track_caller]
fn refused(patch: impl AsRef<[u8]>, content: &str, cause: &str) {
    let message = applied(patch, content).unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

/// Each file as `old -> new`, with `-` for a missing side, and then its flags.
#[track_caller]
fn check_files(patch: &str, expected: &str) {
    let describe = |file: &FilePatch| {
        let [old, new] =
            [&file.old_path, &file.new_path].map(|path| path.as_deref().unwrap_or("-"));
        let mode = file.executable.map_or("", |executable| if executable { " +x" } else { " -x" });
        let (renamed, copy) =
            (if file.renamed { " renamed" } else { "" }, if file.copy { " copy" } else { "" });
        format!("{old} -> {new}{renamed}{copy}{mode}")
    };
    assert_eq!(
        parse(patch.as_bytes()).unwrap().iter().map(describe).collect::<Vec<_>>().join(", "),
        expected
    );
}

fn mail(diff: &str) -> String {
    format!(
        "From 1234 Mon Sep 17 00:00:00 2001\nSubject: [PATCH] x\n\n- why\n---\n f | 2 +-\n\n{diff}-- \n2.47.3\n\n"
    )
}

#[test]
fn every_wrapping_gives_the_same_result() {
    let clean = format!("{GIT}{HUNK}");
    for patch in [
        format!("--- f\t2024-05-01 10:00:00.0 +0200\n+++ f\t2024-05-01 10:01:00.0 +0200\n{HUNK}"),
        format!("--- f  2024-05-01 10:00:00\n+++ f  2024-05-01 10:01:00\n{HUNK}"),
        format!("commit 1234\nAuthor: A\n\n    --- a\n    +++ b\n\n{clean}"),
        format!("Here it is:\n\n```diff\n{clean}```\n\n- a note\n"),
        format!("```diff\n f | 2 +-\n\n{clean}```\n"),
        format!("{clean}\n---\n\nThat is all."),
        format!("Here:\n\n{clean}\n- one\n  and more\n- two\n\nDone."),
        format!("{clean}- one\n- two"),
        format!("{clean}Changes:\n- one\n+ two\n"),
        format!("{clean}\n    cargo test\n"),
        format!("```\n{clean}```\n+ one\n-1 from me\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', "\r") + "\n",
        format!("\u{FEFF}{clean}"),
        mail(&clean),
        mail(&clean.replace("-1,4 +1,4", "-1,9 +1,9")),
        clean.replace('\n', "\r\n"),
        clean.replace("\n \n", "\n\n"),
        clean.replace("-1,4 +1,4", "-1,2 +1,2"),
        clean.replace("-1,4 +1,4", "-1,9 +1,7"),
        clean.replace("-1,4 +1,4", "-30,4 +30,4"),
        clean.replace("@@ -1,4 +1,4 @@", "@@"),
        clean.trim_end().to_owned(),
        clean.lines().map(|line| format!("\x1b[1;32m{line}\x1b[m\n")).collect(),
    ] {
        check_files(&patch, "f -> f");
        assert_eq!(applied(&patch, FILE).as_deref(), Ok(CHANGED), "{patch}");
    }
}

#[test]
fn a_series_applies_in_order() {
    let series = mail(&format!("{GIT}{HUNK}")) + &mail(&format!("{GIT}@@ -2 +2 @@\n-TWO\n+2\n"));
    assert_eq!(applied(series, FILE).unwrap(), "one\n2\n\nfour\n");
}

#[test]
fn prefixes_and_quotes_are_removed() {
    for (old, new, expected) in [
        ("a/src/f", "b/src/f", "src/f -> src/f"),
        ("i/f", "w/f", "f -> f"),
        ("a/f", "a/f", "a/f -> a/f"),
        ("./src/f", "./src/f", "src/f -> src/f"),
        ("before/src/f", "after/src/f", "src/f -> src/f"),
        ("src/f.orig", "src/f", "src/f.orig -> src/f"),
        ("/tmp/f", "src/f", "/tmp/f -> src/f"),
        ("a/my file\t", "b/my file\t", "my file -> my file"),
        (r#""a/\303\251\t\"""#, r#""b/\303\251\t\"""#, "é\t\" -> é\t\""),
        ("a/f\t1970-01-01 00:00:00", "b/f\t1970-01-01 00:00:00", "f -> f"),
    ] {
        check_files(&format!("--- {old}\n+++ {new}\n{HUNK}"), expected);
        let names = [old, new].map(|name| name.split('\t').next().unwrap()).join(" ");
        check_files(&format!("diff --git {names}\n--- {old}\n+++ {new}\n{HUNK}"), expected);
    }
}

#[test]
fn only_compared_folders_are_folders() {
    for (git, old, new, expected) in [
        (false, "web/src/f", "tmp/src/f", Some(["web", "tmp"])),
        (false, "./web/f", "./tmp/f", Some(["./web", "./tmp"])),
        (true, "a/web/f", "b/tmp/f", Some(["web", "tmp"])),
        (true, "src/f", "dst/f", None),
        (false, "a/web/f", "b/web/f", None),
        (false, "web/f.orig", "web/f", None),
    ] {
        let first = if git { format!("diff --git {old} {new}\n") } else { String::new() };
        let files = parse(format!("{first}--- {old}\n+++ {new}\n{HUNK}").as_bytes()).unwrap();
        assert_eq!(files[0].folders, expected.map(|it| it.map(String::from)), "{old}");
    }
}

#[test]
fn files_are_created_deleted_renamed_and_copied() {
    let (add, remove) = ("@@ -0,0 +1 @@\n+x\n", "@@ -1 +0,0 @@\n-x\n");
    check_files(
        &format!("--- /dev/null\n+++ b/f\n{add}--- a/g\n+++ /dev/null\n{remove}"),
        "- -> f, g -> -",
    );
    check_files(
        &format!("diff --git b/f b/f\nnew file mode 100755\n--- /dev/null\n+++ b/f\n{add}"),
        "- -> b/f +x",
    );
    check_files(
        &format!("--- old/f\t1969-12-31 19:00:00 -0500\n+++ new/f\t2024-05-01 10:00\n{add}"),
        "- -> f",
    );
    check_files(
        &format!("--- old/f\t2024-05-01 10:00\n+++ new/f\t1970-01-01 00:00:00\n{remove}"),
        "f -> -",
    );
    check_files(
        "diff --git a/e f b/e f\nnew file mode 100644\nindex 0000000..e69de29\n",
        "- -> e f -x",
    );
    check_files("diff --git a/e b/e\ndeleted file mode 100644\nindex e69de29..0000000\n", "e -> -");
    check_files("diff --git a/f b/f\nold mode 100755\nnew mode 100644\n", "f -> f -x");
    let rename = "diff --git a/a/f b/b/f\nsimilarity index 100%\nrename from a/f\nrename to b/f\n";
    check_files(rename, "a/f -> b/f renamed");
    check_files(
        &format!("{GIT}{HUNK}diff --git a/f b/g\ncopy from f\ncopy to g\n"),
        "f -> g copy, f -> f",
    );
    refused(format!("--- /dev/null\n+++ f\n{add}"), "mine\n", "already exists");
    refused(format!("--- f\n+++ /dev/null\n{remove}"), "x\nmine\n", "does not show");
}

#[test]
fn the_files_line_ends_and_bom_stay() {
    check(HUNK, "\u{FEFF}one\r\ntwo\r\n\nfour", "\u{FEFF}one\r\nTWO\r\n\nfour");
    check(&HUNK.replace('\n', "\r\n").replacen('\r', "", 1), FILE, CHANGED);
    check("@@ -1 +1,2 @@\n+top\n a\n", "\u{FEFF}a\n", "\u{FEFF}top\na\n");
    check("@@ -2 +2,2 @@\n b\n+c\n", "a\r\nb", "a\r\nb\r\nc");
}

#[test]
fn a_patch_can_change_line_ends_and_the_bom() {
    check("@@ -1 +1 @@\n-\u{FEFF}a\r\n+a\n", "\u{FEFF}a\r\n", "a\n");
    check("@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n", "a", "a\n");
    check("@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n", "a\n", "a");
}

#[test]
fn lines_that_look_like_headers_are_content() {
    check("@@ -1 +1 @@\n--- a\n+++ b\n@@ -3 +2,0 @@\n-- \n", "-- a\nx\n- \n", "++ b\nx\n");
    check("@@ -1 +1,2 @@\n ```\n+\x1b[31m@@\n", "```\n", "```\n\x1b[31m@@\n");
    check_files(
        &format!("--- f\n+++ f\n@@ -1,3 +1,3 @@\n a\n-b\n+c\n--- g\n+++ g\n{HUNK}"),
        "f -> f, g -> g",
    );
}

#[test]
fn a_hunk_goes_only_where_it_surely_belongs() {
    check("@@ -3 +3 @@\n-a\n+A\n", "a\nb\na\n", "a\nb\nA\n");
    check("@@ -3 +3 @@\n-c\n+C\n@@ -1 +1 @@\n-a\n+A\n", "a\nb\nc\n", "A\nb\nC\n");
    refused(
        format!("{GIT}@@ -2 +2 @@\n-a\n+A\n"),
        "a\nb\na\n",
        "both line 1 and line 3 (line 5 of the patch)",
    );
    refused(
        format!("{GIT}{HUNK}"),
        "one\ntwo\n\n4\n",
        "f: a hunk does not match the file, which lacks `four`",
    );
    refused(format!("{GIT}{HUNK}{HUNK}"), FILE, "the same lines");
    refused(format!("{GIT}@@ -9,0 +10 @@\n+x\n"), FILE, "no context");
}

#[test]
fn what_cannot_be_carried_out_is_refused_by_name() {
    let utf16: Vec<u8> =
        format!("\u{FEFF}{GIT}{HUNK}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    refused(&utf16, FILE, "UTF-16");
    refused(&utf16[2..], FILE, "UTF-16");
    refused(format!("{GIT}{HUNK}"), "\0", "binary");
    for (patch, cause) in [
        ("hello\n", "no unified diff"),
        (HUNK, "name its file"),
        (
            "diff --git a/p b/p\nindex 1..2 100644\nGIT binary patch\nliteral 1\n",
            "p: a change to a binary",
        ),
        ("Binary files a/p and b/p differ\n", "binary"),
        ("diff --git a/l b/l\nnew file mode 120000\n", "symbolic link"),
        ("diff --git a/s b/s\nindex 1..2 160000\n", "submodule"),
        ("diff --cc f\n", "merge"),
        ("Content-Transfer-Encoding: quoted-printable\n", "decoded"),
        (&format!("Only in new: g\n--- old/f\n+++ new/f\n{HUNK}"), "diff -ruN"),
        (&format!("--- \"\\377\"\n+++ \"\\377\"\n{HUNK}"), "not UTF-8"),
        (&format!("{GIT}@@ -1,9 +1,9 @@\n-one\n+1\ntwo\n-four\n"), "or space (line 8"),
    ] {
        refused(patch, FILE, cause);
    }
}

#[test]
fn what_may_be_prose_or_a_change_is_refused_at_its_line() {
    for (hunks, cause) in [
        (format!("{HUNK}\n+ one\n+ two\n"), "line counts (line 12"),
        (format!("{HUNK}+ one\n"), "line counts (line 11"),
        ("@@\n one\n-two\n+TWO\n\n+ one\n".to_owned(), "line counts (line 10"),
        ("@@\n one\n-two\n+TWO\n\n- one\n".to_owned(), "line counts (line 10"),
        ("@@ -2 +2 @@\n-two\n+TWO\n\n- four\n".to_owned(), "line counts (line 9"),
        (format!("{HUNK}\n1. And:\n   {}", HUNK.replace('\n', "\n   ")), "margin (line 13"),
    ] {
        refused(format!("{GIT}{hunks}"), FILE, cause);
    }
}

#[test]
fn a_change_in_another_form_is_not_passed_over() {
    for other in [
        "*** Begin Patch\n*** Update File: g\n",
        "<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE\n",
        "```diff\n a\n-b\n+c\n```\n",
        "@@ ... @@\n-b\n+c\n",
        "***************\n*** 1 ****\n! a\n--- 1 ----\n! b\n",
        "2c2\n< a\n---\n> b\n",
    ] {
        refused(format!("{GIT}{HUNK}\nAnd in g:\n\n{other}"), FILE, "`@@` lines (line 14");
    }
    let rename = "\u{FEFF}diff --git a/g b/h\nrename from g\nrename to h\n";
    check_files(&format!("{GIT}{HUNK}{rename}"), "f -> f, g -> h renamed");
}

#[test]
fn a_line_that_lost_its_sign_is_named() {
    for (hunks, line) in [
        ("@@ -1 +1,2 @@\n one\n+a\nb\n+c\n", 8),
        ("@@ -1,2 +1,4 @@\n one\n+a\n    b\n two\n", 8),
        ("@@ -1,2 +1,5 @@\n one\n+a\n```\n+b\n two\n", 8),
        ("@@ -1 +1,3 @@\n one\n+a\ncommit the change\n", 8),
        ("@@ -1 +1,3 @@\n one\n+a\n\n@@ -4 +6 @@\n-four\n+4\n", 8),
        ("@@ -1 +1,3 @@\n one\n+a\n two\n", 8),
    ] {
        refused(format!("{GIT}{hunks}"), FILE, "lost its `+`");
        refused(format!("{GIT}{hunks}"), FILE, &format!("(line {line} of the patch)"));
    }
}

#[test]
fn what_cannot_be_seen_is_named() {
    refused(format!("{GIT}{}", HUNK.replace(" one", "\u{a0}one")), FILE, "no-break space");
    refused(format!("{GIT}{}", HUNK.replace("-two", "-two\u{a0}")), FILE, "two<no-break space>");
    refused(format!("{GIT}{HUNK}"), &FILE.replace('\n', "\r"), "lone CR");
}

#[test]
fn trimmed_blank_context_is_not_taken_for_a_cut() {
    check("@@ -1,3 +1,3 @@\n one\n-two\n+TWO\n", FILE, CHANGED);
}

#[test]
fn a_header_cut_anywhere_is_refused() {
    for header in [
        "new file mode 100644\nindex 0000000..587be6b\n",
        "similarity index 90%\nrename from f\nrename to g\n",
    ] {
        let patch =
            format!("diff --git a/g b/g\n{header}--- /dev/null\n+++ b/g\n@@ -0,0 +1 @@\n+x\n");
        for end in 0..patch.len() {
            assert!(applied(&patch[..end], "").is_err(), "{}", &patch[..end]);
        }
    }
}

#[test]
fn searching_a_repetitive_file_is_bounded() {
    let hunk = format!("@@\n{}-a\n+b\n a\n", " a\n b\n".repeat(5_000));
    refused(format!("{GIT}{hunk}"), &"a\nb\n".repeat(20_000), "too repetitive");
}

fn text() -> impl Strategy<Value = String> {
    "((a|b|c|d|e|| |-- x|\\+\\+ y|- |--|@@|```)\n){0,14}(z)?"
}

fn diff(old: &str, new: &str, context: usize) -> String {
    similar::TextDiff::from_lines(old, new).unified_diff().context_radius(context).to_string()
}

proptest! {
    #[test]
    fn a_diff_turns_the_old_text_into_the_new(old in text(), new in text(), context in 0..4usize) {
        prop_assume!(old != new);
        let patch = format!("{GIT}{}", diff(&old, &new, context));
        for patch in [&patch, &mail(&patch), &patch.replace('\n', "\r\n"), &patch.replace("\n \n", "\n\n")] {
            prop_assert_eq!(&applied(patch, &old)?, &new, "{}", patch);
        }
        if old.contains('\n') {
            let [old, new] = [&old, &new].map(|text| text.replace('\n', "\r\n"));
            prop_assert_eq!(applied(&patch, &old)?, new);
        }
    }

    #[test]
    fn a_lost_plus_never_gives_a_wrong_result(
        old in "(( {2})?[a-e]{0,2}\n){0,14}", new in "(( {2})?[a-e]{0,2}\n){0,14}", context in 1..4usize,
    ) {
        let hunks = diff(&old, &new, context);
        for (at, _) in hunks.match_indices("\n+") {
            let damaged = format!("{GIT}{}{}", &hunks[..=at], &hunks[at + 2..]);
            if let Ok(result) = applied(&damaged, &old) {
                prop_assert_eq!(&result, &new, "{}", damaged);
            }
        }
    }

    #[test]
    fn mixed_line_ends_arrive_as_the_diff_has_them(old in "([abc]\r?\n){1,9}", new in "([abc]\r?\n){0,9}") {
        prop_assume!(old != new);
        prop_assert_eq!(applied(format!("{GIT}{}", diff(&old, &new, 3)), &old)?, new);
    }

    #[test]
    fn a_hunk_cut_short_never_gives_a_wrong_result(
        old in "([a-e]{0,2}\n){0,14}", new in "([a-e]{0,2}\n){0,14}", context in 0..4usize,
    ) {
        let all = diff(&old, &new, context);
        let hunks = &all[..all.find("\n@@ -").map_or(all.len(), |end| end + 1)];
        let whole = applied(format!("{GIT}{hunks}"), &old).ok();
        for end in 0..hunks.len() {
            if let Ok(result) = applied(format!("{GIT}{}", &hunks[..end]), &old) {
                prop_assert_eq!(Some(&result), whole.as_ref(), "{}", &hunks[..end]);
            }
        }
    }

    #[test]
    fn arbitrary_bytes_never_panic(
        old in text(), new in text(), noise in prop::collection::vec(any::<u8>(), 0..40),
        damage in prop::collection::vec((any::<prop::sample::Index>(), 0..6usize, "[-+ @\\\\\n\r\"/,09é]{0,3}"), 0..5),
    ) {
        let mut patch = mail(&format!("{GIT}{}", diff(&old, &new, 1))).into_bytes();
        for (at, length, text) in damage {
            let at = at.index(patch.len());
            patch.splice(at..(at + length).min(patch.len()), text.bytes());
        }
        for input in [&patch, &noise, &[b"diff --git ", &noise[..]].concat()] {
            for file in parse(input).unwrap_or_default() {
                let _ = (file.apply(old.as_bytes()), file.apply(&noise));
            }
        }
    }
}

#[test]
fn the_wrapped_end_of_a_last_added_line_is_not_taken_for_prose() {
    let long = "let total = items.iter().map(price).sum::<u64>() + shipping +";
    let hunk = format!("@@ -1 +1,2 @@\n one\n+{long}\n");
    refused(format!("{GIT}{hunk}surcharge(order);\n"), "one\n", "line 8");
    for after in ["\nAlternatively, round it.\n", "```\n", "-- \n2.47.0\n"] {
        check(&format!("{hunk}{after}"), "one\n", &format!("one\n{long}\n"));
    }
    check("@@ -1 +1,2 @@\n one\n+two\nThat is all.\n", "one\n", "one\ntwo\n");
}
