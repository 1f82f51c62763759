//! Splits a script into the skeleton that the grammar reads and the commands that are folded out of it.

use std::sync::Arc;

use brush_parser::{ParserOptions, SourceSpan, Token};

use super::document::Document;
use super::{Expansion, Part, Redirect, RedirectKind, Script, Simple, Word, bare};
use crate::GapReason::{self, Limit, Syntax};
use crate::limits;

pub(super) type Lexed<T> = Result<T, GapReason>;

pub(super) struct Lexer<'t> {
    pub rest: &'t str,
    pub depth: usize,
}

/// A compound command that has not ended yet.
#[derive(Clone, Copy, PartialEq)]
enum Open {
    Subshell,
    Block,
    CasePatterns,
    CaseBody,
}

/// What the words being gathered will be.
#[derive(Clone, Copy, Default, PartialEq)]
enum Gathering {
    #[default]
    Command,
    LoopHead,
    CaseHead,
    FunctionName,
    Redirects,
}

#[derive(Default)]
struct Skeleton {
    tokens: Vec<Token>,
    commands: Vec<Simple>,
    current: Simple,
    gathering: Gathering,
    open: Vec<Open>,
    documents: Vec<Document>,
}

thread_local!(static NOWHERE: SourceSpan = SourceSpan::default());

impl Skeleton {
    fn word(&mut self, text: impl Into<String>) {
        self.tokens.push(Token::Word(text.into(), NOWHERE.with(Clone::clone)));
    }

    fn operator(&mut self, text: &str) {
        self.tokens.push(Token::Operator(text.to_owned(), NOWHERE.with(Clone::clone)));
    }

    fn is_empty(&self) -> bool {
        self.current.words.is_empty() && self.current.redirects.is_empty()
    }

    /// Ends the words being gathered.
    fn fold(&mut self) -> Lexed<()> {
        let gathering = std::mem::take(&mut self.gathering);
        if self.is_empty() {
            return Ok(());
        }
        if self.commands.len() == limits::COMMANDS {
            return Err(Limit);
        }
        if gathering == Gathering::Redirects {
            if !self.current.words.is_empty() {
                return Err(Syntax);
            }
            self.operator(">");
        }
        self.word(format!("#{}", self.commands.len()));
        self.commands.push(std::mem::take(&mut self.current));
        Ok(())
    }

    fn set_top(&mut self, open: Open) {
        self.open.pop();
        self.open.push(open);
    }
}

impl<'t> Lexer<'t> {
    pub fn new(rest: &'t str, depth: usize) -> Self {
        Self { rest, depth }
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest.as_bytes().first().copied()
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    pub fn take(&mut self, length: usize) -> &'t str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    /// Takes the text before the first byte that `ends` accepts, which must be the first of a character.
    pub fn take_until(&mut self, ends: impl Fn(u8) -> bool) -> &'t str {
        self.take(self.rest.bytes().position(ends).unwrap_or(self.rest.len()))
    }

    pub fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.peek() == Some(b'#') {
            self.take_until(|byte| byte == b'\n');
        }
    }

    pub fn descend(&mut self) -> Lexed<()> {
        self.depth += 1;
        if self.depth > limits::DEPTH { Err(Limit) } else { Ok(()) }
    }

    /// Reads to the end of the text or, in a substitution, past the closing parenthesis.
    pub fn script(&mut self, substituted: bool) -> Lexed<Arc<Script>> {
        let mut skeleton = Skeleton { tokens: Vec::with_capacity(8), ..Skeleton::default() };
        loop {
            self.skip_blanks();
            match self.peek() {
                None if substituted => return Err(Syntax),
                None => break,
                Some(b')') if substituted && skeleton.open.is_empty() => {
                    if !skeleton.documents.is_empty() {
                        return Err(Syntax);
                    }
                    self.take(1);
                    break;
                }
                Some(b'\n') => {
                    self.take(1);
                    skeleton.fold()?;
                    skeleton.operator("\n");
                    for document in std::mem::take(&mut skeleton.documents) {
                        let body = self.document_body(&document, substituted)?;
                        let command = skeleton.commands.get_mut(document.command).ok_or(Syntax)?;
                        command.redirects.get_mut(document.redirect).ok_or(Syntax)?.word = body;
                    }
                }
                Some(b'(') => self.open_parenthesis(&mut skeleton)?,
                Some(b')') => self.close_parenthesis(&mut skeleton)?,
                Some(b'&' | b';' | b'|') if !self.rest.starts_with("&>") => self.separator(&mut skeleton)?,
                Some(_) if self.redirect(&mut skeleton)? => {}
                Some(_) => self.word_or_keyword(&mut skeleton)?,
            }
        }
        skeleton.fold()?;
        if !skeleton.open.is_empty() {
            return Err(Syntax);
        }
        let program =
            brush_parser::parse_tokens(&skeleton.tokens, &ParserOptions::default()).map_err(|_| Syntax)?;
        Ok(Arc::new(Script { program, commands: skeleton.commands }))
    }

    fn separator(&mut self, skeleton: &mut Skeleton) -> Lexed<()> {
        const SEPARATORS: [&str; 9] = ["&&", "||", "|&", "|", ";;&", ";;", ";&", ";", "&"];
        let separator = SEPARATORS.into_iter().find(|separator| self.eat(separator)).ok_or(Syntax)?;
        if separator == "|&" && !skeleton.is_empty() {
            let word = vec![Part::Bare("1".to_owned())];
            skeleton.current.redirects.push(Redirect { descriptor: 2, kind: RedirectKind::Duplicate, word });
        }
        skeleton.fold()?;
        if matches!(separator, ";;&" | ";;" | ";&") {
            if skeleton.open.last() != Some(&Open::CaseBody) {
                return Err(Syntax);
            }
            skeleton.set_top(Open::CasePatterns);
        }
        skeleton.operator(if separator == "|&" { "|" } else { separator });
        Ok(())
    }

    fn open(&mut self, skeleton: &mut Skeleton, open: Open) -> Lexed<()> {
        skeleton.open.push(open);
        let cases = skeleton.open.iter().filter(|open| matches!(open, Open::CasePatterns | Open::CaseBody));
        if cases.count() > limits::CASE_DEPTH { Err(Limit) } else { self.descend() }
    }

    fn close(&mut self, skeleton: &mut Skeleton, expected: &[Open]) -> Lexed<()> {
        skeleton.open.pop().filter(|open| expected.contains(open)).ok_or(Syntax)?;
        self.depth -= 1;
        skeleton.gathering = Gathering::Redirects;
        Ok(())
    }

    fn open_parenthesis(&mut self, skeleton: &mut Skeleton) -> Lexed<()> {
        if skeleton.open.last() == Some(&Open::CasePatterns) {
            self.take(1);
            return Ok(());
        }
        if !skeleton.is_empty() {
            self.take(1);
            self.skip_blanks();
            if skeleton.current.words.len() != 1 || !self.eat(")") {
                return Err(Syntax);
            }
            skeleton.fold()?;
            skeleton.operator("(");
            skeleton.operator(")");
        } else if let Some(expression) = self.arithmetic()? {
            let what = Arc::new(Expansion::Arithmetic(expression));
            skeleton.current.words =
                vec![vec![Part::Bare("[[".to_owned())], vec![Part::Expansion { what, quoted: true }]];
            if skeleton.gathering == Gathering::LoopHead {
                // `for ((…))` runs any number of times, as `while ((…))` does.
                skeleton.tokens.pop();
                skeleton.word("while");
            }
        } else {
            self.take(1);
            self.open(skeleton, Open::Subshell)?;
            // The line break keeps the grammar from reading `( (` as arithmetic.
            skeleton.operator("(");
            skeleton.operator("\n");
        }
        Ok(())
    }

    fn close_parenthesis(&mut self, skeleton: &mut Skeleton) -> Lexed<()> {
        self.take(1);
        skeleton.fold()?;
        if skeleton.open.last() == Some(&Open::CasePatterns) {
            skeleton.set_top(Open::CaseBody);
        } else {
            self.close(skeleton, &[Open::Subshell])?;
            // The line break keeps the grammar from reading `esac )` as a pattern.
            skeleton.operator("\n");
        }
        skeleton.operator(")");
        Ok(())
    }

    fn word_or_keyword(&mut self, skeleton: &mut Skeleton) -> Lexed<()> {
        let at_start = skeleton.is_empty();
        if at_start && self.rest.starts_with("!(") {
            self.take(1);
            skeleton.word("!");
            return Ok(());
        }
        let word = self.word()?;
        let text = bare(&word).unwrap_or_default();
        let ends_head = |ending| text == ending && skeleton.current.words.len() == 1;
        match skeleton.gathering {
            Gathering::CaseHead if ends_head("in") => {
                skeleton.fold()?;
                skeleton.word("in");
                return self.open(skeleton, Open::CasePatterns);
            }
            Gathering::LoopHead if text == "do" && !skeleton.current.words.get(1).is_some_and(is_in) => {
                skeleton.fold()?
            }
            Gathering::FunctionName if !at_start => skeleton.fold()?,
            _ => {}
        }
        let may_be_keyword = skeleton.is_empty()
            && matches!(skeleton.gathering, Gathering::Command | Gathering::Redirects)
            && (skeleton.open.last() != Some(&Open::CasePatterns) || text == "esac");
        if !(may_be_keyword && self.keyword(text, skeleton)?) {
            skeleton.current.words.push(word);
        }
        Ok(())
    }

    fn keyword(&mut self, text: &str, skeleton: &mut Skeleton) -> Lexed<bool> {
        match text {
            "if" | "while" | "until" | "{" => self.open(skeleton, Open::Block)?,
            "for" => {
                self.open(skeleton, Open::Block)?;
                skeleton.gathering = Gathering::LoopHead;
            }
            "case" => skeleton.gathering = Gathering::CaseHead,
            "function" => skeleton.gathering = Gathering::FunctionName,
            "then" | "elif" | "else" | "!" => skeleton.gathering = Gathering::Command,
            "do" => {
                skeleton.operator("\n");
                skeleton.gathering = Gathering::Command;
            }
            "fi" | "done" | "}" => self.close(skeleton, &[Open::Block])?,
            "esac" => self.close(skeleton, &[Open::CasePatterns, Open::CaseBody])?,
            "[[" => {
                skeleton.current.words = self.condition()?;
                return Ok(true);
            }
            // With flags it is read as the program of that name.
            "time" => return Ok(!self.rest.trim_start().starts_with('-')),
            "select" | "coproc" => return Err(Syntax),
            _ => return Ok(false),
        }
        skeleton.word(text);
        Ok(true)
    }

    /// The words of `[[ … ]]`, where operators redirect nothing.
    fn condition(&mut self) -> Lexed<Vec<Word>> {
        let mut words = vec![vec![Part::Bare("[[".to_owned())]];
        loop {
            let operators = self.take_until(|byte| !b" \t\n()<>|&".contains(&byte));
            let before = self.rest.len();
            let word = self.word()?;
            if before == self.rest.len() || operators.contains("<(") || operators.contains(">(") {
                return Err(Syntax);
            }
            if bare(&word) == Some("]]") {
                return Ok(words);
            }
            words.push(word);
        }
    }

    /// Reads a redirection, if one comes next.
    fn redirect(&mut self, skeleton: &mut Skeleton) -> Lexed<bool> {
        use RedirectKind::{Duplicate, Read, ReadWrite, Text, Write, WriteBoth};
        const OPERATORS: [(&str, u32, RedirectKind); 12] = [
            ("<<<", 0, Text),
            ("<<-", 0, Text),
            ("<<", 0, Text),
            ("<>", 0, ReadWrite),
            ("<&", 0, Duplicate),
            ("<", 0, Read),
            (">>", 1, Write),
            (">|", 1, Write),
            (">&", 1, Duplicate),
            (">", 1, Write),
            ("&>>", 1, WriteBoth),
            ("&>", 1, WriteBoth),
        ];
        let after = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &self.rest[..self.rest.len() - after.len()];
        let descriptor = digits.parse::<i32>().ok().map(i32::unsigned_abs);
        let is_operator = after.starts_with(['<', '>']) && !after[1..].starts_with('(');
        if !(is_operator && (digits.is_empty() || descriptor.is_some()) || self.rest.starts_with("&>")) {
            return Ok(false);
        }
        self.rest = after;
        let (operator, usual, kind) =
            OPERATORS.into_iter().find(|(text, ..)| self.eat(text)).ok_or(Syntax)?;
        self.skip_blanks();
        let mut word = self.word()?;
        if word.is_empty() {
            return Err(Syntax);
        }
        if operator == "<<<" {
            word.push(Part::Quoted("\n".to_owned()));
        } else if kind == Text {
            let place = (skeleton.commands.len(), skeleton.current.redirects.len());
            skeleton.documents.push(Document::new(&std::mem::take(&mut word), operator == "<<-", place)?);
        }
        skeleton.current.redirects.push(Redirect { descriptor: descriptor.unwrap_or(usual), kind, word });
        Ok(true)
    }
}

fn is_in(word: &Word) -> bool {
    bare(word) == Some("in")
}
