//! Reads a login and groups from claims, which every provider shapes in its own way.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::OidcError;

/// The claims that the standard does not name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Others {
    #[serde(flatten)]
    all: Map<String, Value>,
}

impl openidconnect::AdditionalClaims for Others {}

pub fn fill_in(claims: &mut Value, more: Value) {
    if let (Value::Object(claims), Value::Object(more)) = (claims, more) {
        for (name, value) in more {
            claims.entry(name).or_insert(value);
        }
    }
}

/// A name may be a URL, with dots of its own, or a path such as `realm_access.roles`.
pub fn find<'a>(claims: &'a Value, name: &str) -> Option<&'a Value> {
    let found = claims.get(name).or_else(|| name.split('.').try_fold(claims, |value, key| value.get(key)));
    found.filter(|value| !value.is_null())
}

pub fn login(claims: &Value) -> Option<&str> {
    ["preferred_username", "email"]
        .iter()
        .find_map(|name| claims[name].as_str().filter(|text| !text.is_empty()))
}

pub fn groups(claims: &Value, name: &str) -> Result<Vec<String>, OidcError> {
    let groups = match find(claims, name) {
        // Entra ID leaves them out past 200, and points to its own API.
        None if claims["_claim_names"].get(name).is_some() => {
            return Err(OidcError(
                "The provider left your groups out, as they are too many. It should send only those of this application.".into(),
            ));
        }
        None => Some(Vec::new()),
        Some(Value::String(only)) => Some(vec![only.clone()]),
        Some(Value::Array(all)) => all.iter().map(|group| group.as_str().map(str::to_owned)).collect(),
        Some(_) => None,
    };
    groups.ok_or_else(|| OidcError(format!("The claim `{name}` is not a list of names.")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn groups_are_read_as_providers_send_them() {
        let claims = json!({
            "groups": ["a", "b"],
            "hd": "example.com",
            "realm_access": {"roles": ["c"]},
            "https://example.com/roles": ["d"],
            "none": null,
        });
        for (name, expected) in [
            ("groups", &["a", "b"][..]),
            ("hd", &["example.com"]),
            ("realm_access.roles", &["c"]),
            ("https://example.com/roles", &["d"]),
            ("none", &[]),
            ("absent.too", &[]),
        ] {
            assert_eq!(groups(&claims, name).unwrap(), expected, "{name}");
        }
    }

    #[test]
    fn groups_that_cannot_be_read_are_not_taken_for_none() {
        for claims in
            [json!({"_claim_names": {"groups": "src1"}}), json!({"groups": [1]}), json!({"groups": {}})]
        {
            assert!(groups(&claims, "groups").is_err(), "{claims}");
        }
    }
}
