//! Makes an MCP tool's schema one that every provider takes.

use serde_json::{Map, Value, json};

/// Anthropic and OpenAI refuse all tools if one has `anyOf`, `oneOf` or `allOf` at its top. Its
/// branches' arguments are listed together instead, and the rule is told in words. The tool's server
/// still enforces it.
pub(super) fn flattened(mut schema: Map<String, Value>) -> Value {
    let mut properties =
        schema.remove("properties").and_then(|all| all.as_object().cloned()).unwrap_or_default();
    for keyword in ["anyOf", "oneOf", "allOf"] {
        let Some(branches) = schema.remove(keyword) else { continue };
        for branch in branches.as_array().into_iter().flatten() {
            let whole = Value::Object(schema.clone());
            let named =
                branch["$ref"].as_str().and_then(|name| whole.pointer(name.strip_prefix('#')?));
            for (name, own) in
                named.unwrap_or(branch)["properties"].as_object().into_iter().flatten()
            {
                let known = properties.entry(name).or_insert_with(|| own.clone());
                if known != own && keyword != "allOf" {
                    *known = json!({ "anyOf": [known, own] });
                }
            }
        }
        let earlier = schema.get("description").and_then(Value::as_str).unwrap_or_default();
        let rule =
            format!("{earlier} The arguments must also meet {}.", json!({ keyword: branches }));
        schema.insert("description".into(), rule.trim_start().into());
    }
    schema.extend([("type".into(), "object".into()), ("properties".into(), properties.into())]);
    schema.into()
}
