//! Words: quotes, escapes and expansions.

use std::sync::Arc;

use super::lexer::{Lexed, Lexer};
use super::{Expansion, Parameter, Part, Word};
use crate::GapReason::Syntax;
use crate::value::unescape;

pub(crate) fn is_name(text: &str) -> bool {
    !text.is_empty() && !text.starts_with(|c: char| c.is_ascii_digit()) && text.bytes().all(is_name_byte)
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'<' | b'>' | b'(' | b')')
}

fn is_special(byte: u8) -> bool {
    matches!(byte, b'\\' | b'\'' | b'"' | b'$' | b'`')
}

fn push(word: &mut Word, text: &str, quoted: bool) {
    match (word.last_mut(), quoted) {
        (Some(Part::Quoted(last)), true) | (Some(Part::Bare(last)), false) => last.push_str(text),
        (_, true) => word.push(Part::Quoted(text.to_owned())),
        (_, false) if text.is_empty() => {}
        (_, false) => word.push(Part::Bare(text.to_owned())),
    }
}

fn push_expansion(word: &mut Word, what: Expansion, quoted: bool) {
    word.push(Part::Expansion { what: Arc::new(what), quoted });
}

impl Lexer<'_> {
    /// Empty if no word comes next.
    pub(super) fn word(&mut self) -> Lexed<Word> {
        let mut word = Word::with_capacity(1);
        loop {
            self.unquoted(&mut word, ends_word)?;
            let last = match word.last() {
                Some(Part::Bare(text)) => text.chars().next_back(),
                _ => None,
            };
            if self.eat("<(") || self.eat(">(") {
                let script = self.nested(|lexer| lexer.script(true))?;
                push_expansion(&mut word, Expansion::Process(script), true);
            } else if last == Some('=') && self.eat("(") {
                let elements = self.nested(Self::array)?;
                push_expansion(&mut word, Expansion::Array(elements), true);
            } else if matches!(last, Some('?' | '*' | '+' | '@' | '!')) && self.eat("(") {
                // An extended glob matches no more than `*` does.
                self.take_until(|byte| is_special(byte) || b"()/".contains(&byte));
                let (true, Some(Part::Bare(text))) = (self.eat(")"), word.last_mut()) else {
                    return Err(Syntax);
                };
                text.pop();
                text.push('*');
            } else {
                return Ok(word);
            }
        }
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Lexed<T>) -> Lexed<T> {
        self.descend()?;
        let result = read(self)?;
        self.depth -= 1;
        Ok(result)
    }

    fn array(&mut self) -> Lexed<Vec<Word>> {
        let mut elements = Vec::new();
        loop {
            self.skip_blanks();
            if self.eat(")") {
                return Ok(elements);
            }
            if !self.eat("\n") {
                elements.push(Some(self.word()?).filter(|word| !word.is_empty()).ok_or(Syntax)?);
            }
        }
    }

    fn take_character(&mut self) -> &str {
        self.take(self.rest.chars().next().map_or(0, char::len_utf8))
    }

    /// Reads up to the first unquoted byte that `ends` accepts.
    fn unquoted(&mut self, word: &mut Word, ends: fn(u8) -> bool) -> Lexed<()> {
        loop {
            push(word, self.take_until(|byte| ends(byte) || is_special(byte)), false);
            if !self.peek().is_some_and(is_special) {
                return Ok(());
            } else if self.eat("\\\n") {
            } else if self.eat("\\") {
                push(word, self.take_character(), true);
            } else if self.eat("'") {
                push(word, self.take_until(|byte| byte == b'\''), true);
                self.expect("'")?;
            } else if self.eat("$'") {
                let text = self.escaped_until(b'\'')?;
                push(word, &unescape(&text), true);
            } else if self.eat("\"") || self.eat("$\"") {
                let parts = word.len();
                self.quoted(word, true)?;
                self.expect("\"")?;
                if word.len() == parts {
                    push(word, "", true);
                }
            } else {
                self.expansion(word, false)?;
            }
        }
    }

    fn expect(&mut self, text: &str) -> Lexed<()> {
        if self.eat(text) { Ok(()) } else { Err(Syntax) }
    }

    /// The text before the first `end` that no backslash guards, which is consumed too.
    fn escaped_until(&mut self, end: u8) -> Lexed<String> {
        let mut text = String::new();
        loop {
            text.push_str(self.take_until(|byte| byte == end || byte == b'\\'));
            match self.peek() {
                None => return Err(Syntax),
                Some(b'\\') => {
                    text.push_str(self.take(1));
                    text.push_str(self.take_character());
                }
                Some(_) => {
                    self.take(1);
                    return Ok(text);
                }
            }
        }
    }

    /// The whole text, read as the body of a here-document is.
    pub(super) fn expanding_text(&mut self) -> Lexed<Word> {
        let mut word = Word::new();
        self.nested(|lexer| lexer.quoted(&mut word, false))?;
        Ok(word)
    }

    fn quoted(&mut self, word: &mut Word, ends_at_quote: bool) -> Lexed<()> {
        loop {
            let text =
                self.take_until(|byte| matches!(byte, b'\\' | b'$' | b'`') || ends_at_quote && byte == b'"');
            if !text.is_empty() {
                push(word, text, true);
            }
            match self.peek() {
                None | Some(b'"') => return Ok(()),
                Some(b'\\') if self.eat("\\\n") => {}
                Some(b'\\') => {
                    self.take(1);
                    let escapes = self.rest.starts_with(['\\', '$', '`'])
                        || ends_at_quote && self.rest.starts_with('"');
                    push(word, if escapes { self.take(1) } else { "\\" }, true);
                }
                Some(_) => self.expansion(word, true)?,
            }
        }
    }

    /// Reads what starts with `$` or a backquote.
    fn expansion(&mut self, word: &mut Word, quoted: bool) -> Lexed<()> {
        if self.eat("`") {
            let text = without_backquote_escapes(&self.escaped_until(b'`')?, quoted);
            let script = Lexer::new(&text, self.depth).nested(|lexer| lexer.script(false))?;
            push_expansion(word, Expansion::Command(script), quoted);
            return Ok(());
        }
        self.take(1);
        while self.eat("\\\n") {}
        let what = if let Some(expression) = self.arithmetic()? {
            Expansion::Arithmetic(expression)
        } else if self.eat("(") {
            Expansion::Command(self.nested(|lexer| lexer.script(true))?)
        } else if self.eat("{") {
            Expansion::Parameter(self.nested(|lexer| lexer.parameter(quoted))?)
        } else if self.eat("[") {
            Expansion::Arithmetic(self.nested(Self::subscript)?)
        } else {
            let name = self.parameter_name(false);
            if name.is_empty() {
                push(word, "$", quoted);
                return Ok(());
            }
            Expansion::Parameter(Parameter { name, ..Parameter::default() })
        };
        push_expansion(word, what, quoted);
        Ok(())
    }

    /// Reads `((…))`, if that comes next and is not two subshells.
    pub(super) fn arithmetic(&mut self) -> Lexed<Option<Word>> {
        let Some(inner) = self.rest.strip_prefix("((") else { return Ok(None) };
        let mut open = 1_usize;
        let closing = inner.bytes().position(|byte| {
            open = open + usize::from(byte == b'(') - usize::from(byte == b')');
            open == 0
        });
        let (expression, after) = inner.split_at(closing.ok_or(Syntax)?);
        let Some(rest) = after.strip_prefix("))") else { return Ok(None) };
        // A quoted parenthesis would have misled the count.
        if expression.contains(['\'', '"', '\\', '#']) && expression.contains('(') {
            return Err(Syntax);
        }
        self.rest = rest;
        Lexer::new(expression, self.depth).expanding_text().map(Some)
    }

    fn parameter_name(&mut self, braced: bool) -> String {
        match self.peek() {
            Some(b'0'..=b'9') if !braced => self.take(1).to_owned(),
            Some(b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!') => self.take(1).to_owned(),
            _ => {
                let mut name = self.take_until(|byte| !is_name_byte(byte)).to_owned();
                while self.eat("\\\n") {
                    name.push_str(self.take_until(|byte| !is_name_byte(byte)));
                }
                name
            }
        }
    }

    fn subscript(&mut self) -> Lexed<Word> {
        let mut index = Word::new();
        self.unquoted(&mut index, |byte| byte == b']')?;
        self.expect("]")?;
        Ok(index)
    }

    fn parameter(&mut self, quoted: bool) -> Lexed<Parameter> {
        const OPERATORS: [&str; 18] =
            [":-", ":=", ":+", ":?", "-", "=", "+", "?", "##", "#", "%%", "%", "//", "/", ":", "^", ",", "@"];
        let named_next = self.rest.as_bytes().get(1).is_some_and(|&byte| is_name_byte(byte) || byte == b'@');
        let prefix =
            [("#", "length"), ("!", "indirect")].into_iter().find(|(sign, _)| named_next && self.eat(sign));
        let name = self.parameter_name(true);
        let index = if self.eat("[") { Some(self.subscript()?) } else { None };
        let operator = OPERATORS.into_iter().find(|operator| self.eat(operator));
        let (start, mut operand) = (self.rest, Word::new());
        self.unquoted(&mut operand, |byte| byte == b'}')?;
        let source = &start[..start.len() - self.rest.len()];
        // Within double quotes, single quotes here hide no substitution; and `<(…)` is one.
        let hides_code = quoted && source.contains('\'') && (source.contains("$(") || source.contains('`'));
        let has_process = source.contains("<(") || source.contains(">(");
        if name.is_empty() || hides_code || has_process || operator.is_none() && !operand.is_empty() {
            return Err(Syntax);
        }
        self.expect("}")?;
        let operator = match operator {
            Some(":-" | "-" | ":+" | "+") if quoted && source.contains(['\'', '\\']) => Some("other"),
            operator => operator,
        };
        let operator = prefix.map(|(_, operator)| operator).or(operator).unwrap_or_default();
        Ok(Parameter { name, index, operator, operand })
    }
}

fn without_backquote_escapes(text: &str, quoted: bool) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let is_escaped =
            |next: &char| character == '\\' && (matches!(next, '\\' | '$' | '`') || quoted && *next == '"');
        plain.push(characters.next_if(is_escaped).unwrap_or(character));
    }
    plain
}
