//! Reads a plan in the forms that models give it.

use countersign_review::steps::NewStep;
use serde_json::Value;

use crate::tools::{ArgType, Arguments};

/// The form that a model is asked for.
pub(super) const STEPS: ArgType = ArgType::Objects(&[
    ("title", ArgType::Text, "What to do, in one line"),
    ("needs?", ArgType::Texts, "Paths or named results that it starts from"),
    ("produces?", ArgType::Texts, "Paths or named results that it makes"),
]);

/// Reads steps from a list of titles or of objects, from an object that holds such a list, or from
/// text.
pub(super) fn from_value(value: &Value) -> Vec<NewStep> {
    match value {
        Value::Array(items) => items.iter().map(step).collect::<Option<_>>().unwrap_or_default(),
        Value::Object(fields) => {
            fields.get("steps").or(fields.get("plan")).map(from_value).unwrap_or_default()
        }
        Value::String(text) => from_text(text),
        _ => Vec::new(),
    }
}

/// Reads steps from JSON in the text, or else from the outermost items of its Markdown list.
pub(super) fn from_text(text: &str) -> Vec<NewStep> {
    let starts_block = |at: &usize| text[..*at].trim_end_matches(' ').ends_with(['\n', ':']);
    let starts = text.match_indices(['{', '[']).map(|(at, _)| at);
    let json = starts.filter(|at| *at == 0 || starts_block(at)).take(4).find_map(|at| {
        let value = serde_json::Deserializer::from_str(&text[at..]).into_iter::<Value>().next();
        Some(from_value(&value?.ok()?)).filter(|steps| !steps.is_empty())
    });
    json.unwrap_or_else(|| {
        let mut items: Vec<_> = text.lines().filter_map(item).collect();
        // Beside a numbered list, bullets are remarks.
        let first = items.iter().map(|(rank, _)| *rank).min();
        items.retain(|(rank, _)| Some(*rank) == first);
        items.into_iter().map(|(_, title)| NewStep::titled(title)).collect()
    })
}

fn step(item: &Value) -> Option<NewStep> {
    let given = Arguments(item);
    let named = || ["title", "description", "step"].iter().find_map(|key| given.optional(key));
    let title = item.as_str().or_else(named).filter(|title| !title.trim().is_empty())?;
    let (needs, produces) = (given.texts("needs"), given.texts("produces"));
    Some(NewStep { needs, produces, ..NewStep::titled(title) })
}

/// Parses a list item into its rank (whether it is a bullet, then its indentation) and its text.
fn item(line: &str) -> Option<((bool, usize), &str)> {
    let words = line.trim_start();
    let after_number = words.trim_start_matches(|it: char| it.is_ascii_digit());
    let bullet = after_number.len() == words.len();
    let rest =
        after_number.strip_prefix(if bullet { &['-', '*', '+'][..] } else { &['.', ')'] })?;
    let title = rest.strip_prefix(' ')?.trim().trim_start_matches("[ ]").trim();
    (!title.is_empty()).then_some(((bullet, line.len() - words.len()), title))
}

#[cfg(test)]
mod tests {
    fn titles(text: &str) -> Vec<String> {
        super::from_text(text).into_iter().map(|step| step.title).collect()
    }

    #[test]
    fn a_plan_is_read_in_each_form() {
        for text in [
            r#"["A", "B"]"#,
            r#"{"steps": [{"title": "A", "needs": ["x"]}, {"description": "B"}]}"#,
            "My plan:\n```json\n{\"plan\": {\"steps\": [\"A\", \"B\"]}}\n```\nShall I?",
            "Notes:\n- small\n\n1. A\n   - detail\n2) B\n",
            "- [ ] A\r\n  * detail\r\n- [ ] B\r\n",
        ] {
            assert_eq!(titles(text), ["A", "B"], "{text}");
        }
    }

    #[test]
    fn prose_and_written_calls_are_no_plan() {
        for text in ["", "I will see [1].", "**Bold**", r#"{"name": "finish", "arguments": {}}"#] {
            assert!(titles(text).is_empty(), "{text}");
        }
    }

    proptest::proptest! {
        #[test]
        fn any_reply_gives_steps_with_titles(text in r#"(1\.|2\)|-|\*| |\[ \]|é|\n|\r\n|```|\[|\]|\{|\}|"|,|:|steps|title){0,40}"#) {
            proptest::prop_assert!(titles(&text).iter().all(|title| !title.trim().is_empty()));
        }
    }
}
