//! Which parts of a record are free text. Tokens in them are masked whenever it is stored.

use countersign_workspace::Result;
use countersign_workspace::secrets::mask_json;
use serde::Serialize;
use serde_json::Value;

/// For each table, the fields at any depth under which all text is masked. Paths are not among
/// them, nor are the developer's comments and notes, which reach an agent through the store.
pub(super) const FREE_TEXT: &[(&str, &[&str])] = &[
    ("runs", &["goal", "summary", "activity", "steps", "commands", "scope"]),
    (
        "proposals",
        &[
            "summary",
            "caution",
            "command",
            "url",
            "arguments",
            "steps",
            "text",
            "question",
            "choices",
        ],
    ),
    ("journal", &["command"]),
    ("checkpoints", &["command"]),
    ("conversations", &["goal", "command", "tasks"]),
    ("ledgers", &["requirements"]),
];

/// The JSON that is stored for a record of this table.
pub(super) fn to_stored(table: &str, record: &impl Serialize) -> Result<String> {
    let Some((_, fields)) = FREE_TEXT.iter().find(|(own, _)| *own == table) else {
        return Ok(serde_json::to_string(record)?);
    };
    let mut record = serde_json::to_value(record)?;
    mask_fields(&mut record, fields);
    Ok(record.to_string())
}

fn mask_fields(value: &mut Value, fields: &[&str]) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| mask_fields(item, fields)),
        Value::Object(object) => {
            for (name, field) in object.iter_mut().filter(|(name, _)| *name != "remarks") {
                match fields.contains(&name.as_str()) {
                    true => mask_json(field),
                    false => mask_fields(field, fields),
                }
            }
        }
        _ => {}
    }
}
