//! What a person can do, whether from a page or through the API.

pub mod accounts;
mod address;
pub mod admin;
pub mod api_tokens;
pub mod audit;
pub mod code;
pub mod connections;
pub mod data;
pub mod deliveries;
pub mod device_flow;
pub mod directory;
pub mod enrol;
pub mod evaluations;
pub mod findings;
pub mod first_administrator;
pub mod fixes;
pub mod forge_tokens;
pub mod gate;
pub mod github_app;
pub mod keys;
pub mod layouts;
pub mod listing;
pub mod memories;
pub mod model_settings;
pub mod notices;
pub mod publishing;
pub mod queue;
pub mod repositories;
pub mod reviews;
pub mod sessions;
pub mod sign_ins;
pub mod sign_on;
pub mod teams;
pub mod tools;
pub mod usage;

use crate::error::{AppError, Result};

/// Settings, for the audit log.
fn described(what: &str, settings: &impl serde::Serialize) -> String {
    format!("{what}: {}", serde_json::json!(settings))
}

/// Trims typed text, and refuses it if it is empty, too long or more than one line.
fn one_line(what: &str, text: &str, max_characters: usize) -> Result<String> {
    let text = text.trim();
    if text.is_empty() {
        return Err(AppError::invalid(format!("{what} is missing.")));
    }
    if text.chars().count() > max_characters || text.contains(char::is_control) {
        return Err(AppError::invalid(format!(
            "{what} must be one line of at most {max_characters} characters."
        )));
    }
    Ok(text.to_owned())
}

/// The same for text that may have several lines. A browser counts a line break as one character, and sends two.
fn some_lines(what: &str, text: &str, max_characters: usize) -> Result<String> {
    let text = text.trim().replace("\r\n", "\n");
    if text.is_empty() {
        return Err(AppError::invalid(format!("{what} is missing.")));
    }
    if text.chars().count() > max_characters {
        return Err(AppError::invalid(format!("{what} must have at most {max_characters} characters.")));
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_text_is_refused_with_what_is_wrong_with_it() {
        assert_eq!(one_line("The base", " main ", 4).unwrap(), "main");
        for (text, why) in [(" ", "is missing"), ("trunk", "at most 4"), ("a\nb", "one line")] {
            assert!(format!("{:?}", one_line("The base", text, 4).unwrap_err()).contains(why), "{text}");
        }
    }
}
