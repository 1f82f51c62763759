//! What a person can do, whether from a page or through the API.

pub mod accounts;
mod address;
pub mod admin;
pub mod enrol;
pub mod keys;
pub mod repositories;
pub mod reviews;

use crate::error::{AppError, Result};

/// Trims typed text, and refuses it if it is empty, too long or more than one line.
fn one_line(what: &str, text: &str, max_characters: usize) -> Result<String> {
    let text = text.trim();
    if !(1..=max_characters).contains(&text.chars().count()) || text.contains(char::is_control) {
        return Err(AppError::invalid(format!(
            "{what} must be one line of 1 to {max_characters} characters."
        )));
    }
    Ok(text.to_owned())
}
