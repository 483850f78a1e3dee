use bstr::ByteSlice;
use proptest::prelude::*;

use super::{Mapper, Placement};
use crate::Span;

fn unmark(marked: &str) -> (String, Option<Span>) {
    let span =
        marked.find('«').zip(marked.find('»')).map(|(start, end)| start..end - '«'.len_utf8());
    (marked.replace(['«', '»'], ""), span)
}

/// The span between `«` and `»` in `old` goes to the one in `new`, or is unanchored if `new` has none.
#[track_caller]
fn check(old: &str, new: &str) {
    let ((old, span), (text, _)) = (unmark(old), unmark(new));
    let span = span.unwrap();
    let placement = Mapper::new(old.as_bytes(), text.as_bytes()).map(span.clone());
    let (Placement::Exact(found) | Placement::Changed(found)) = placement.clone() else {
        return assert_eq!(text, new);
    };
    assert_eq!(
        format!("{}«{}»{}", &text[..found.start], &text[found.clone()], &text[found.end..]),
        new
    );
    let is_same = old[span].lines().eq(text[found].lines());
    assert_eq!(matches!(placement, Placement::Exact(_)), is_same);
}

/// As `check`, between lines that do not change.
#[track_caller]
fn check_inside(old: &str, new: &str) {
    let inside = |text| {
        format!(
            "fn first(argument: usize) {{\n    prepare(argument);\n{text}\n    finish(everything);\n}}\n"
        )
    };
    check(&inside(old), &inside(new));
}

const PARSE: &str = "fn parse(input: &str) -> Tree {\n    let tokens = scan(input);\n    return build(tokens);\n}\n\n";
const PRINT: &str = "fn print(tree: &Tree) {\n    for node in tree.nodes() {\n        emit(node.label());\n    }\n    flush();\n}\n\n";

#[test]
fn untouched_text_follows_the_lines_above_it() {
    check("one\ntw«o\nthr»ee\n", "zero\none\ntw«o\nthr»ee\n");
    check("x\nx\n«x»\nend\n", "start\nx\nx\n«x»\nend\n");
    check("let s = \"😀é\"; «bad»()", "let t = \"é😀😀\"; «bad»()");
}

#[test]
fn other_line_ends_are_no_change() {
    check("a\n«b\nc»\nd\n", "a\r\n«b\r\nc»\r\nd\r\n");
    check("a\r\n«b\r\n»c", "a\n«b\n»c");
    check("a\n«b\n»", "a\n«b»");
    check("a\n«b»", "a\n«b»\n");
}

#[test]
fn a_replaced_word_or_literal_maps_to_its_replacement() {
    check("\"left-pad\": «\"^0.7.5\"»,", "\"left-pad\": «\"^0.8.0\"»,");
    check("version = \"«1.2.3»\"", "version = \"«2.3.0-beta.1»\"");
    check("<version>«1.3»</version>", "<version>«1.4-beta»</version>");
    check("x = «1»", "x = «25»");
    check("let «count» = items.len();", "let «total» = items.len();");
    check("if a «<» limit {", "if a «<=» limit {");
    check("wait(«timeout», retries);", "wait(«config.limits.seconds()», retries);");
    check("final «Shape» area = make();", "«Circle» area = make();");
    check("private «int» size = 0;", "public «long» size = 0;");
    check("log(«'starting up'»);", "log(«\"ready\"»);");
    check("log(\"«could not open»\");", "log(\"«could not open the file»\");");
    check("call(«getUser»Name, 1)", "call(«getAccountName», 1)");
    check("私は«猫»が好きです。", "私は«犬»が好きです。");
    check_inside("    «stop»();", "    «halt»();");
    check_inside("    return «true»;", "    return «false»;");
    check_inside("    «alpha»,", "    «beta»,");
    check_inside("## «Configuration»", "## «Settings»");
    check_inside("    «break»", "    «continue»");
    check_inside("    import «a.b.Old»;", "    import «c.New»;");
    check_inside("    x = «None»", "    x = «[]»");
    check_inside("    «var» a = f(b);", "    «const» c = g(b);");
}

#[test]
fn an_edited_line_maps_to_the_whole_line() {
    check_inside("«    let a = load(path);»", "«    let mut a = load(path)?; // may fail»");
    check_inside("    «run(job)»", "    «await run(job).catch(report)»");
    check_inside("«    run(job);\n»    next();", "«        run(job, 2);\n»    next();");
    check_inside(
        "    «send(message, peer);»",
        "    check(peer);\n    «send(&message, peer)?;»\n    log(message);",
    );
    check_inside("    «// Adds up the prices.»", "    «// Returns what the order costs.»");
    check(
        "Intro.\n\n«The cache is cleared daily.»\n\nEnd.\n",
        "Intro.\n\n«Each night, we empty the cache.»\n\nEnd.\n",
    );
}

#[test]
fn a_rewritten_block_keeps_its_whole_body() {
    let (old, new) = (
        "«fn area(r: f64) -> f64 {\n    3.14 * r * r\n}»\n",
        "«pub fn area(radius: f64) -> f64 {\n    let square = radius.powi(2);\n\n    PI * square\n}»\n",
    );
    check(old, new);
    check(
        "«def f(a):\n    load(a)»\n\ndef g():\n    pass\n",
        "«def f(a):\n    load(a)\n\n    return a»\n\ndef g():\n    pass\n",
    );
    check(
        "«fn area(shape: &Shape) -> f64 {\n    todo!()\n}»\n",
        "«fn area(shape: &Shape) -> f64 {\n    let sides = corners.windows(2).map(cross_product);\n    sides.sum::<Signed>().abs() / 2.0\n}»\n",
    );
    check(old, &format!("{new}\nfn volume(side: f64) -> f64 {{\n    side.powi(3)\n}}\n"));
    check_inside(
        "    «if ready {\n        go();\n    }»",
        "    «if ready {\n        go();\n        if late {\n            hurry();\n        }\n    }»",
    );
    check_inside(
        "    «if ready {\n        go();\n    }»",
        "    if allowed {\n        «if ready {\n            go();\n        }»\n    }",
    );
    check(
        "«def area(r):\n    return 3.14 * r * r»\n\ndef other():\n    pass\n",
        "«def area(r):\n    square = r ** 2\n    return PI * square»\n\ndef other():\n    pass\n",
    );
}

#[test]
fn an_added_neighbour_that_starts_alike_takes_nothing() {
    let test = |name: &str| format!("#[test]\nfn {name}() {{\n    run(\"{name}\");\n}}");
    let (a, b, c) = (test("first"), test("second"), test("third"));
    check(&format!("{a}\n\n«{c}»\n"), &format!("{a}\n\n{b}\n\n«{c}»\n"));
    check(&format!("«{a}»\n"), &format!("«{a}»\n\n{b}\n"));
    check(&format!("«{b}»\n"), &format!("{a}\n\n«{b}»\n"));
    check(&format!("{a}\n\n«{b}»\n\n{c}\n"), &format!("{a}\n\n{c}\n"));
}

#[test]
fn brackets_stay_balanced() {
    check("let x = «parse(text)»;", "let x = check(«parse(text)»);");
    check("let x = «parse(text)»;", "let x = «parse(trim(text), 10)»;");
    check("use(«keys(a)».concat(keys(b)), done);", "use(«keys(merge(a, b))», done);");
    check("for name in ('one', «'two'», 'three'):", "for name in (\"one\", «\"two\"»):");
}

#[test]
fn rewrapped_text_is_followed() {
    check_inside(
        "    «draw(shape, colour);»",
        "    «draw(\n        shape,\n        colour,\n    );»",
    );
    check_inside(
        "    draw(\n        «shape»,\n        colour,\n    );",
        "    draw(«shape», colour);",
    );
    check(
        "// One two three «four\n// five» six seven.\n",
        "// One two\n// three «four five»\n// six seven.\n",
    );
    check(
        "One two three\n«four five six»\nseven eight.\n",
        "One two three «four\nfive six» seven eight.\n",
    );
}

#[test]
fn moved_text_is_followed() {
    let marked = PARSE.replace("scan(input)", "«scan(input)»");
    check(&format!("{marked}{PRINT}"), &format!("{PRINT}{marked}"));
    check(
        &format!("{marked}{PRINT}"),
        &format!("{PRINT}{}", marked.replace("(input)", "(input, true)")),
    );
    check("copy(«source», target);", "copy(target, «source»);");
    check("«import os»\nimport re\nimport sys\n", "import re\nimport sys\n«import os»\n");
}

#[test]
fn removed_text_is_unanchored_even_with_a_twin() {
    check("a.unwrap();\nb.«unwrap()»;\n", "a.unwrap();\nb?;\n");
    check("a.unwrap();\nb.«unwrap()»;\n", "a.unwrap();\n");
    check(
        &format!("{PARSE}{PRINT}fn other() {{\n    «let tokens = scan(input);»\n}}\n"),
        &format!("{PARSE}{PRINT}fn other() {{\n}}\n"),
    );
    check(
        "«check(first, mode);»\nupdate(cache, index);\ncheck(first, style);\n",
        "update(cache, index);\ncheck(first, mode);\n",
    );
    check("call(first, «second», third);", "call(first, third);");
    check("«public» class Shape {", "class Shape {");
}

#[test]
fn a_removed_function_is_not_taken_for_a_new_one_of_its_pattern() {
    let old = "fn show_order(id: Id) {\n    let order = load(id);\n    «check_permission(request.user, order);»\n    render(order);\n}\n\n";
    let similar = unmark(old).0.replace("order", "item");
    check(&format!("{old}{PARSE}{PRINT}"), &format!("{PARSE}{PRINT}{similar}"));
}

#[test]
fn a_line_that_was_either_reworded_or_moved_is_unanchored() {
    let line = "    validateEverything(a);\n";
    let file = |here: &str, there| {
        format!("fn first(a: usize) {{\n{here}    finish(a);\n}}\n{PRINT}{there}")
    };
    check(
        &file(&format!("«{line}»"), ""),
        &file(&line.replace("validateEverything", "lock"), line),
    );
}

#[test]
fn unrelated_text_in_the_same_place_is_not_taken() {
    for old in ["«Marta»", "«Marta».", "Ask «Marta».", "Thanks to «Marta» for this.\n"] {
        check(old, "Smart parts.");
    }
    check_inside("    «console.log(\"debug\");»", "    return total;");
    check_inside("    let «retries» = settings.count();", "    // Nothing to do here.");
    check("«anything»", "");
}

#[test]
fn a_blank_line_goes_with_its_neighbours() {
    check("one\n«»\ntwo\n", "zero\none\n«»\ntwo\n");
    check("one\n\n«»\ntwo\n", "one\r\n\r\n«»\r\ntwo\r\n");
    check("one\n«\n»two\n", "other\n«\n»two\n");
    check("«»\none\n", "«»\none\ntwo\n");
    check("one\n«»", "zero\none\n«»");
    check("one\n«»\ntwo\n", "one\ntwo\n");
    check("let a«» = 1;", "let a«» = 2;");
    check("«»", "«»");
}

#[test]
fn reworded_lines_keep_their_places_among_identical_ones() {
    for separator in ["\n", " "] {
        let (line, reworded) =
            (format!("sum += price(item);{separator}"), format!("sum += costs(item);{separator}"));
        let old = line.repeat(3000);
        let new: String =
            (0..3000).map(|at| if at % 30 == 7 { reworded.as_str() } else { &line }).collect();
        let mapper = Mapper::new(old.as_bytes(), new.as_bytes());
        for span in (7..3000).step_by(30).map(|at| at * line.len()..(at + 1) * line.len() - 1) {
            assert_eq!(mapper.map(span.clone()), Placement::Changed(span));
        }
    }
}

fn pieces(most: usize) -> impl Strategy<Value = Vec<&'static [u8]>> {
    let pieces = b"a|name|getName|1.2|(|)|{|}|\"|;|//| |    |\n|\n|\n\n|\r\n|\r|\xC3\xA9|\xF0\x9F\x98\x80|\xFF|\xE2\x82|\x80|let total = price(item);\n";
    prop::collection::vec(prop::sample::select(pieces.split_str("|").collect::<Vec<_>>()), 0..most)
}

fn boundaries(text: &[u8]) -> Vec<usize> {
    text.char_indices().map(|(start, ..)| start).chain([text.len()]).collect()
}

proptest! {
    #[test]
    fn no_result_lies_outside_the_text_or_inside_a_character(
        old in prop_oneof![30 => pieces(60), 1 => pieces(2500)],
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..8usize, prop_oneof![90 => pieces(6), 1 => pieces(1500)]), 0..6),
        spans in prop::collection::vec((any::<prop::sample::Index>(), 0..40usize), 12),
    ) {
        let mut new = old.clone();
        for (at, removed, added) in edits {
            let at = at.index(new.len() + 1);
            new.splice(at..new.len().min(at + removed), added);
        }
        let (old, new) = (old.concat(), new.concat());
        let (mapper, from, to) = (Mapper::new(&old, &new), boundaries(&old), boundaries(&new));
        for (at, length) in spans {
            let at = at.index(from.len());
            let span = from[at]..from[(at + length * length / 40).min(from.len() - 1)];
            let placement = mapper.map(span.clone());
            if let Placement::Exact(found) | Placement::Changed(found) = &placement {
                prop_assert!(found.start <= found.end && to.contains(&found.start) && to.contains(&found.end));
            }
            if let Placement::Exact(found) = &placement {
                let without_line_ends = |text: &[u8]| text.replace("\r", "").replace("\n", "");
                prop_assert_eq!(without_line_ends(&old[span.clone()]), without_line_ends(&new[found.clone()]));
            }
            if old == new {
                prop_assert_eq!(placement, Placement::Exact(span));
            }
        }
    }
}
