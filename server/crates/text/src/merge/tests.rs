use super::*;

#[track_caller]
fn check(base: &str, edited: &str, current: &str, expected: Result<&str, Span>) {
    let merged = merge(base.as_bytes(), edited.as_bytes(), current.as_bytes());
    let merged = merged.map(|text| String::from_utf8(text).unwrap());
    assert_eq!(merged, expected.map(str::to_owned).map_err(Overlap));
}

#[test]
fn neighbouring_changes_merge() {
    check("x=1\n", "x=2\n", "x=1\ny=3\n", Ok("x=2\ny=3\n"));
    check("a\nb\n", "a\nB\n", "mine\na\nb\n", Ok("mine\na\nB\n"));
    check("a\nb\n", "a\nB\n", "A\nb\n", Ok("A\nB\n"));
}

#[test]
fn an_overlap_names_the_current_lines() {
    check("a\nb\n", "a\nB\n", "top\na\nmine\n", Err(2..3));
    check("a\nb\n", "\n", "a\nmine\nb\n", Err(1..2));
    check("a\n", "a\ntheirs\n", "a\nmine\n", Err(1..2));
}

#[test]
fn an_edit_never_lands_on_a_twin_in_new_text() {
    check("a {\nlog\n}\n", "a {\ntrace\n}\n", "a {\nx\n}\nmine {\nlog\n}\n", Err(1..4));
    check("a {\nx\nlog\n}\n", "a {\nx\n}\n", "a {\nx\n}\nmine {\nlog\n}\n", Err(2..4));
}

/// Edits the base's line `log`, which the current text has too. `None` expects a conflict, and a
/// number the 0-based line on which the edit lands.
#[track_caller]
fn lands(base: &str, current: &str, line: Option<usize>) {
    let edited = base.replacen("log", "trace", 1);
    let merged = merge(base.as_bytes(), edited.as_bytes(), current.as_bytes()).ok();
    let found = merged.and_then(|text| text.lines().position(|line| line.contains_str("trace")));
    assert_eq!(found, line);
}

#[test]
fn a_copy_is_not_taken_for_its_altered_original() {
    let base = "a {\n  x\n  y\n  log\n}\n";
    lands(base, "a {\n  x\n  y\n  new\n}\n\nb {\n  x\n  y\n  log\n}\n", None);
    lands(base, "a {\n  x\n  other\n  new\n}\n\nb {\n  x\n  y\n  log\n}\n", None);
    lands(base, "a {\n    x\n    y\n    log\n}\n\nb {\n  x\n  y\n  log\n}\n", None);
    lands("[a]\nlog\n", "[a]\nnew\n\n[b]\nlog\n", None);
    lands("## a\n\n- log\n", "## a\n\n- new\n\n## b\n\n- log\n", None);
}

#[test]
fn a_line_above_a_name_belongs_to_that_name() {
    lands("top\n\n@log\ndef a\n", "top\n\n@log\ndef b\n\n@log\ndef a\n", Some(5));
    lands("top\n\n@log\ndef a\n\n@log\ndef b\n", "top\n\n@log\ndef b\n", None);
}

#[test]
fn twins_that_change_places_are_not_taken_for_each_other() {
    lands("a {\n  log\n}\n\nb {\n  log\n}\n", "b {\n  log\n}\n\na {\n  log\n}\n", Some(5));
}

/// As `check`, with `/` for a line break, and `None` for a conflict.
#[track_caller]
fn gives(base: &str, edited: &str, current: &str, expected: Option<&str>) {
    for (end, last) in [("\n", "\n"), ("\r\n", "\r\n"), ("\n", "")] {
        let text = |text: &str| (text.replace('/', end) + last).into_bytes();
        let merged = merge(&text(base), &text(edited), &text(current)).ok();
        assert_eq!(merged.map(bstr::BString::from), expected.map(|it| text(it).into()));
    }
}

#[test]
fn an_insertion_needs_its_own_block() {
    for [a, b, c] in
        [["[a]", "[b]", "[c]"], ["## a", "## b", "## c"], ["Host a", "Host b", "Host c"]]
    {
        let base = format!("{a}/x = 1/{b}/x = 2/{c}/x = 3");
        let edited = base.replace("2", "2/on = 1");
        gives(&base, &edited, &format!("{a}/x = 1/{c}/x = 3"), None);
        gives(&base, &edited, &format!("{a}/x = 1/x = 2/{c}/x = 3"), None);
        gives(&base, &edited, &base.replace("2", "9"), Some(&edited.replace("2", "9")));
    }
}

#[test]
fn a_line_under_a_new_heading_is_another_line() {
    for [a, b] in
        [["[a]", "[b]"], ["# a", "# b"], ["# a/", "/# b/"], ["a", "b"], ["a/===", "b/==="]]
    {
        let base = format!("{a}/x = 1/on = 0");
        gives(&base, &base.replace("= 0", "= 1"), &format!("{a}/y = 2/{b}/x = 1/on = 0"), None);
    }
    gives("a:/- x", "a:/- y", "a:/- z/b:/- x", None);
    gives("on = 0", "on = 1", "[b]/on = 0", None);
    gives("a()/{/  x;/}", "a()/{/  y;/}", "a()/{/  z;/}/b()/{/  x;/}", None);
}

#[test]
fn a_line_stays_in_its_block_however_blocks_are_written() {
    // `$` is the block's name, and `%` its lines.
    for shape in [
        "\\section{$}\n\n%\n",
        "== $\n\n%\n",
        "**$**\n\n%\n",
        "<h2>$</h2>\n%",
        "<env name=$>\n%</env>\n",
        "# $\n%\n",
        "# $\n%",
        "/* $ */\n%\n",
        "#ifdef $\n%#endif\n",
    ] {
        let block = |name, lines| shape.replace('$', name).replace('%', lines);
        let (logs, other) = ("a = 1\nlog = 1\n", "a = 1\nnew = 1\n");
        let base = block("dev", logs);
        lands(&base, &(block("dev", other) + &block("prod", logs)), None);
        lands(&base, &(block("prod", logs) + &block("dev", other)), None);
        let own = base.lines().position(|line| line.starts_with("log"));
        lands(&base, &(base.clone() + &block("prod", other)), own);
    }
    gives("f {/  # a/  x/}", "f {/  # a/  y/}", "f {/  # a/  z//  # b/  x/}", None);
    gives("[s]/  [a]/  x", "[s]/  [a]/  y", "[s]/  [a]/  z/  [b]/  x", None);
    gives("{/  x/  a/}", "{/  y/  a/}", "{/  z/  a/}/{/  x/  b/}", None);
}

#[test]
fn a_line_stays_in_its_section_where_all_sections_are_indented() {
    for top in ["", "app.ini: |/"] {
        let indented = |text: &str| format!("{top}  {}", text.replace('/', "/  "));
        let gives = |base, edited, now, merged: Option<&str>| {
            let merged = merged.map(indented);
            gives(&indented(base), &indented(edited), &indented(now), merged.as_deref());
        };
        gives("[a]/on = 0", "[a]/on = 1", "[a]/log = 1/[b]/on = 0", None);
        let three = "[a]/x = 1/[b]/x = 2/[c]/x = 3";
        gives(three, "[a]/x = 1/[b]/x = 2/on = 1/[c]/x = 3", "[a]/x = 1/[c]/x = 3", None);
        gives("[a]/on = 0", "[a]/on = 1", "[b]/on = 0/[a]/on = 0", Some("[b]/on = 0/[a]/on = 1"));
    }
}

#[test]
fn a_block_is_not_removed_from_around_new_lines() {
    gives("[a]/x/[b]/y", "[a]/x", "[a]/x/[b]/y/mine", None);
    gives("a {/  x/}//b {/  y/}", "a {/  x/}", "a {/  x/}//@mine/b {/  y/}", None);
}

#[test]
fn a_new_block_does_not_take_the_developers_lines() {
    gives("[a]/x", "[a]/x/[b]/x", "[a]/x/mine", None);
    let edited = "a {/  x/}//b {/  y/}";
    gives("a {/  x/}", edited, "a {/  x/  mine/}", Some(&edited.replace('x', "x/  mine")));
}

#[test]
fn a_moved_block_does_not_count_as_removed() {
    gives("[a]/x/[b]/y/z/w", "[b]/y/z/w", "[b]/y/z/w/[a]/x", None);
}

#[test]
fn a_comment_is_no_heading() {
    let base = "# Tools//def a():/  x//def b():/  y";
    let edited = base.replace('y', "z");
    let noted = |text: &str| text.replace("def a", "# Helpers//# Why/def a");
    gives(base, &edited, &noted(base), Some(&noted(&edited)));
    gives(
        "[a]/x = 1/y = 1",
        "[a]/x = 1/y = 2",
        "[a]/# why/x = 1/y = 1",
        Some("[a]/# why/x = 1/y = 2"),
    );
}

#[test]
fn ordinary_changes_nearby_raise_no_doubt() {
    let base = "a {\n  x\n  y\n  log\n}\n";
    lands(base, "a {\n  x\n  y\n  log\n}\n\nb {\n  x\n  y\n  log\n}\n", Some(3));
    lands(base, "b {\n  x\n  y\n  log\n}\n\na {\n  x\n  y\n  log\n}\n", Some(9));
    lands(base, "a {\n  x\n  y\n\n  if z {\n    new\n  }\n  log\n}\n", Some(7));
    lands(base, "renamed {\n  x\n  y\n  log\n}\n", Some(3));
    lands("def a(x):\n  x\n  log\n", "def a(x, y):\n  y\n  log\n", Some(2));
    lands(base, "a {\n// x\n  y\n  log\n}\n", Some(3));
    lands("# a\nx\nlog\n", "# a\nx\n\nlog\n", Some(3));
    lands("f {\n  # a\n  x\n  log\n}\n", "f {\n  # b\n  x\n  # c\n  log\n}\n", Some(4));
    lands("one\ntwo\nlog\n", "one\n\nnew\ntwo\nlog\n", Some(4));
}

#[test]
fn a_text_without_landmarks_merges_far_from_its_changes() {
    let half = "0\n".repeat(2000);
    let texts = [["0", "0"], ["0", "1"], ["2", "0"], ["2", "1"]];
    let [base, edited, current, both] =
        texts.map(|[top, end]| format!("{top}\n{half}x\nx\n{end}\n"));
    check(&base, &edited, &current, Ok(&both));
}

#[test]
fn a_change_is_not_made_twice() {
    check("a\nb\nc\n", "a\nb\nc\nd\n", "A\nb\nc\nd\n", Ok("A\nb\nc\nd\n"));
}

#[test]
fn the_current_text_keeps_its_conventions() {
    check("a\nb\n", "a\nX\nb\n", "\u{feff}a\r\nb\r\nc", Ok("\u{feff}a\r\nX\r\nb\r\nc"));
    check("a\nb", "a\nB", "a\nb\n", Ok("a\nB\n"));
    check("a\nb\n", "a\nB\n", "a\nb", Ok("a\nB"));
    check("a\n", "a\nb\n", "top\na", Ok("top\na\nb"));
}

#[test]
fn retyping_one_line_leaves_the_other_bytes() {
    let typed = retyped(b"\xEF\xBB\xBFcaf\xE9\r\nn=30\r\nend", "caf\u{fffd}\nn=60\nend\n");
    assert_eq!(typed.unwrap(), b"\xEF\xBB\xBFcaf\xE9\r\nn=60\r\nend");
}

#[test]
fn an_editors_own_changes_are_not_typing() {
    assert!(shows("café\nb\n".as_bytes(), b"\xEF\xBB\xBFcaf\xE9\r\nb"));
    assert!(!shows("café\n".as_bytes(), "cafè\n".as_bytes()));
}
