//! Here-documents.

use super::lexer::{Lexed, Lexer};
use super::{Part, Word};
use crate::GapReason::Syntax;

/// A here-document whose body starts on the next line.
pub(super) struct Document {
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
    pub command: usize,
    pub redirect: usize,
}

impl Document {
    pub fn new(word: &Word, strips_tabs: bool, (command, redirect): (usize, usize)) -> Lexed<Self> {
        let mut delimiter = String::new();
        for part in word {
            match part {
                Part::Bare(text) | Part::Quoted(text) => delimiter.push_str(text),
                Part::Expansion { .. } => return Err(Syntax),
            }
        }
        let expands = word.iter().all(|part| matches!(part, Part::Bare(_)));
        Ok(Self { delimiter, expands, strips_tabs, command, redirect })
    }
}

impl Lexer<'_> {
    /// Reads past the delimiter. As in bash, the end of the text ends the body too.
    pub(super) fn document_body(&mut self, document: &Document, substituted: bool) -> Lexed<Word> {
        let mut body = String::new();
        while !self.rest.is_empty() {
            if document.strips_tabs {
                self.take_until(|byte| byte != b'\t');
            }
            let after = self.rest.strip_prefix(&document.delimiter);
            if let Some(after) = after.filter(|after| substituted && after.starts_with(')')) {
                self.rest = after;
                break;
            }
            let start = body.len();
            while self.document_line(&mut body, document.expands) {}
            if body[start..] == document.delimiter {
                body.truncate(start);
                break;
            }
            body.push('\n');
        }
        if document.expands {
            Lexer::new(&body, self.depth).expanding_text()
        } else {
            Ok(vec![Part::Quoted(body)])
        }
    }

    /// Appends one line, and tells whether a backslash joins it to the next.
    fn document_line(&mut self, body: &mut String, joins: bool) -> bool {
        let line = self.take(memchr::memchr(b'\n', self.rest.as_bytes()).unwrap_or(self.rest.len()));
        let backslashes = line.len() - line.trim_end_matches('\\').len();
        let continues = self.eat("\n") && joins && backslashes % 2 == 1;
        body.push_str(&line[..line.len() - usize::from(continues)]);
        continues
    }
}
