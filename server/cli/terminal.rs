//! Writing for a terminal or a pipe. Colour reaches only a terminal.

use std::io::{self, ErrorKind, Write};

use anyhow::Context;
use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();

pub fn paint(style: Style, text: impl std::fmt::Display) -> String {
    format!("{style}{text}{style:#}")
}

/// Spells out each character that could end the line, drive the terminal or reorder what it shows.
pub fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let rearranges = matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if rearranges || (character.is_control() && character != '\t') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Writes a line of the result.
pub fn print(text: impl AsRef<str>) -> anyhow::Result<()> {
    write_result(anstream::stdout(), text.as_ref())
}

pub fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    let mut json = serde_json::to_string_pretty(value)?;
    // JSON lets a string hold these controls as they are, and some terminals obey them.
    if !json.is_ascii() {
        for control in '\u{80}'..='\u{9f}' {
            json = json.replace(control, &format!("\\u{:04x}", u32::from(control)));
        }
    }
    write_result(io::stdout(), &json)
}

fn write_result(mut output: impl Write, text: &str) -> anyhow::Result<()> {
    match writeln!(output, "{text}").and_then(|()| output.flush()) {
        // The reader, such as `head`, has all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("The result cannot be written"),
    }
}

/// Writes a line that is no part of the result. If that fails, there is nowhere left to say so.
pub fn note(text: impl AsRef<str>) {
    writeln!(anstream::stderr(), "{}", text.as_ref()).ok();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_drives_a_terminal_is_spelled_out() {
        assert_eq!(inert("a\x1b[2J\r\n\u{9b}\u{202e}\x7f"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}\u{7f}");
        assert_eq!(inert("\tcafé \"日本\" \\ 👩\u{200d}🔧"), "\tcafé \"日本\" \\ 👩\u{200d}🔧");
    }
}
