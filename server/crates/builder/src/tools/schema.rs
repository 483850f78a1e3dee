//! How a tool is described to a model, and how the model's arguments are read.

use countersign_workspace::{Error, Result};
use serde_json::{Map, Value, json};

use crate::models::Tool;

/// Each parameter is a name, which ends in `?` if it is optional, a kind and a description.
pub fn tool(name: &str, description: &str, parameters: &[(&str, ArgType, &str)]) -> Tool {
    Tool { name: name.to_owned(), description: description.to_owned(), schema: object(parameters) }
}

#[derive(Clone, Copy, Debug)]
pub enum ArgType {
    Text,
    Number,
    Flag,
    Texts,
    Objects(&'static [(&'static str, ArgType, &'static str)]),
}

/// Keeps to the part of JSON Schema that every provider takes.
fn object(parameters: &[(&str, ArgType, &str)]) -> Value {
    let mut properties = Map::new();
    for (name, kind, description) in parameters {
        let mut schema = match kind {
            ArgType::Text => json!({"type": "string"}),
            ArgType::Number => json!({"type": "integer"}),
            ArgType::Flag => json!({"type": "boolean"}),
            ArgType::Texts => json!({"type": "array", "items": {"type": "string"}}),
            ArgType::Objects(fields) => json!({"type": "array", "items": object(fields)}),
        };
        if !description.is_empty() {
            schema["description"] = (*description).into();
        }
        properties.insert(name.trim_end_matches('?').to_owned(), schema);
    }
    let names = parameters.iter().map(|parameter| parameter.0);
    let required: Vec<_> = names.filter(|name| !name.ends_with('?')).collect();
    json!({"type": "object", "properties": properties, "required": required})
}

/// A JSON object. Small models quote numbers and flags, so those are taken as text too.
#[derive(Clone, Copy, Debug)]
pub struct Arguments<'a>(pub &'a Value);

impl<'a> Arguments<'a> {
    pub fn text(self, name: &str) -> Result<&'a str> {
        let missing =
            || Error::new(format!("the argument `{name}` is missing, or is not a string"));
        self.0[name].as_str().ok_or_else(missing)
    }

    /// The argument's text, or `None` if it is missing or blank.
    pub fn optional(self, name: &str) -> Option<&'a str> {
        self.0[name].as_str().filter(|text| !text.trim().is_empty())
    }

    pub fn number(self, name: &str) -> Option<usize> {
        let number = self.0[name].as_u64().or_else(|| self.optional(name)?.trim().parse().ok());
        number?.try_into().ok()
    }

    pub fn flag(self, name: &str) -> bool {
        self.0[name] == true || self.0[name] == "true"
    }

    pub fn texts(self, name: &str) -> Vec<String> {
        let listed = self.0[name].as_array().into_iter().flatten().filter_map(Value::as_str);
        listed.chain(self.optional(name)).map(str::to_owned).collect()
    }
}
