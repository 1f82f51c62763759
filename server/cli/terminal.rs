//! Writing for a terminal or a pipe. Colour reaches only a terminal.

use std::io::{self, ErrorKind, Write};

use anyhow::Context;
use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;
pub use tracegate_domain::inert;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();

pub fn paint(style: Style, text: impl std::fmt::Display) -> String {
    format!("{style}{text}{style:#}")
}

/// Writes a line of the result.
pub fn print(text: impl AsRef<str>) -> anyhow::Result<()> {
    write_result(anstream::stdout(), text.as_ref())
}

pub fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    write_result(io::stdout(), &tracegate_domain::inert_json(value)?)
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
