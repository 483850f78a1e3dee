use super::*;

fn lines(words: &str) -> Vec<u8> {
    words
        .split_whitespace()
        .flat_map(|word| format!("{}\n", word.replace('_', " ")).into_bytes())
        .collect()
}

/// Each edit is `OLD > NEW`, oldest first, or `OLD = NEW` if it was read. Each word is a line.
#[track_caller]
fn check(edits: &[&str], today: &str, known: &str) {
    let sides = |edit: &&str| {
        let (old, new) = edit.split_once(['>', '=']).unwrap();
        (lines(old), lines(new), edit.contains('='))
    };
    let (edits, today) = (Vec::from_iter(edits.iter().map(sides)), lines(today));
    let mut weave = Weave::new(&today);
    for (number, (old, new, read)) in edits.iter().enumerate().rev() {
        weave.take_back(number, old, new, |_, _| *read);
    }
    assert_eq!(weave.known().as_bstr(), lines(known).as_bstr());
    let unread = weave.unread();
    assert_eq!(weave.without(&Vec::from_iter(&unread)), lines(known));
    assert_eq!(
        crate::hunk::apply(&lines(known), &today, unread.into_iter().map(|it| it.hunk)),
        today
    );
}

#[test]
fn edits_add_up_to_one_net_difference() {
    check(&["a b c > A b c", "A b c > Z b C"], "Z b C", "a b c");
    check(&["a b > a new b", "a new b > a b"], "a b", "a b");
    check(&["a b c > a c", "a c > a"], "a", "a b c");
}

#[test]
fn what_others_changed_is_known() {
    check(&["a b c > A b c"], "top A mine c", "top a mine c");
    check(&["a b c > A b c", "A mine c > A mine C"], "A mine C", "a mine c");
    check(&["a } mine > a mine new }"], "a mine new } more", "a } mine more");
    check(&["a b c > a c"], "mine yours", "mine b yours");
}

#[test]
fn a_rewritten_line_takes_only_its_own_old_form_along() {
    check(&["a b c > A B c"], "mine B c", "mine b c");
    check(&["x let_one y > x let_ones more y"], "x mine more y", "x mine y");
}

#[test]
fn an_edit_that_is_not_there_leaves_no_trace() {
    check(&["a b c > A c new }"], "a b c other }", "a b c other }");
    check(&["x f { body } g { } > x g { }"], "x f { body } g { } y", "x f { body } g { } y");
    check(&["x a y > x b y", "x b y > x y"], "x a y", "x a y");
    check(&["a b > __a b"], "a b c", "a b c");
}

#[test]
fn lines_that_any_code_has_count_only_beside_the_edits_own() {
    let (edit, other) =
        ("a > a load{ x if_err{ return_err } }", "a save{ y if_err{ return_err } }");
    check(&[edit], other, other);
    check(&["a > a load{ x return_err }"], "a save{ x return_err }", "a save{");
    check(&["a b > a return_true b"], "a return_true b", "a b");
}

#[test]
fn undoing_the_later_edit_shows_the_earlier_one_again() {
    check(&["a b > A b", "A b = Z b"], "Z b", "Z b");
    check(&["a b > A b", "A b = Z b"], "A b", "a b");
}

#[test]
fn what_was_read_stays_read_although_an_undone_edit_wrote_it_too() {
    check(&["a b c > A c", "a b c = A c"], "A c", "A c");
    check(&["a b = A b", "A b > Z b"], "Z b", "A b");
}

#[test]
fn moved_and_reformatted_lines_stay_unread() {
    check(&["a b c d > a new } b c d"], "a b c d new }", "a b c d");
    check(&["a b > a f(x) b"], "a __f(_x_) b", "a b");
}

#[test]
fn lines_that_a_formatter_wrapped_or_joined_stay_unread() {
    check(&["a b > a f(x,y); b"], "a f( x, y, ); b", "a b");
    check(&["a b > a f( x, y ); b"], "a f(x,_y); b", "a b");
    check(&["a old b > a f('x') b"], "a mine f(\"x\"); more b", "a mine old more b");
    check(&["a b > a x:f( y, ), b"], "a x:{ f( y, ) } b", "a b");
    check(&["a g( y ) b > a if_f(x){ } g( y ) b"], "a if_f( x ) { } g(y) b", "a g(y) b");
    check(&["a { b } > a { b f(x) }"], "a { b f( x ) }", "a { b }");
    check(&["a b > a f(x,y) b", "a f( x, y ) b > a f( x, z ) b"], "a f( x, z ) b", "a b");
    check(&["a b > a f(x,y) b", "a f( x, y ) b = a g b"], "a g b", "a g b");
}

#[test]
fn a_joined_line_is_reverted_to_the_lines_that_were_not_the_edits() {
    check(&["a f( x, ) b > a f( x, y, ) b"], "a f(x,_y) b", "a f( x, ) b");
    check(&["a f( x, y, ) b > a f( x, ) b"], "a f(x) b", "a f( x, y, ) b");
    check(&["a f( x, y, z, ) b > a f(x,z) b"], "a f( x, z, ) b", "a f( x, y, z, ) b");
}

#[test]
fn a_removed_line_keeps_its_place_between_lines_that_a_formatter_wrapped() {
    check(&["f(x,y) y g(z) > f(x,y) g(z)"], "f( x, y ) g( z )", "f( x, y ) y g( z )");
}

#[test]
fn a_formatter_makes_nothing_else_unread() {
    check(&["f(x,y) a > f(x,y) new a"], "f( x, y ) new a", "f( x, y ) a");
    check(&["a b = a f(x,y) b"], "a f( x, y ) b", "a f( x, y ) b");
    check(&["a f(x) b > a f(x); b"], "a f(x) b c", "a f(x) b c");
    check(&["a b > a f(x,y) b"], "a f( x, z ) b", "a f( x, z ) b");
}

#[test]
fn removed_lines_come_back_with_the_line_ends_of_today() {
    let mut weave = Weave::new(b"A\r\nb\r\nmine");
    weave.take_back(0, b"a\nb\nc", b"A\nb\n", |_, _| false);
    assert_eq!(weave.known().as_bstr(), "a\r\nb\r\nc\r\nmine");
}
