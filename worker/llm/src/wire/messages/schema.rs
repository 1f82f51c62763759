//! Structured output takes a part of JSON Schema, and refuses a request that uses the rest.

use serde_json::{Map, Value};

/// Objects are closed. A limit that cannot be enforced moves to the description, where the model reads it.
pub(super) fn enforceable(schema: &Value) -> Value {
    let mut kept = Map::new();
    let mut notes: Vec<String> = Vec::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let value = match keyword.as_str() {
            "type" | "enum" | "const" | "required" | "$ref" => value.clone(),
            "minItems" if value.as_u64().is_some_and(|least| least <= 1) => value.clone(),
            "items" => enforceable(value),
            "anyOf" | "oneOf" | "allOf" => value.as_array().into_iter().flatten().map(enforceable).collect(),
            "properties" | "$defs" | "definitions" => {
                let named = value.as_object().into_iter().flatten();
                named.map(|(name, schema)| (name.clone(), enforceable(schema))).collect()
            }
            "$schema" | "title" | "additionalProperties" => continue,
            "description" => {
                notes.insert(0, value.as_str().unwrap_or_default().to_owned());
                continue;
            }
            _ => {
                notes.push(format!("({keyword}: {value})"));
                continue;
            }
        };
        kept.insert(if keyword == "oneOf" { "anyOf".to_owned() } else { keyword.clone() }, value);
    }
    if schema["type"] == "object" || kept.contains_key("properties") {
        kept.insert("additionalProperties".to_owned(), false.into());
    }
    if !notes.is_empty() && !kept.contains_key("$ref") {
        kept.insert("description".to_owned(), notes.join(" ").into());
    }
    kept.into()
}
