//! From bytes to a syntax tree, within limits that depend on the bytes alone.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering};

use tree_sitter::{LogType, ParseOptions, ParseState, Parser, Tree};

use crate::code::Builder;
use crate::manifest::Manifest;
use crate::walker::Outline;
use crate::{FileFacts, Format, Language, SkipReason, syntax};

pub const MAX_FILE_BYTES: u64 = 2 << 20;

const MINIFIED_MIN_BYTES: usize = 4_096;
const MINIFIED_MEAN_LINE_BYTES: usize = 500;
/// Smaller generated files are read, since the code around them calls into them.
const GENERATED_MIN_BYTES: usize = 64 << 10;
const GENERATED_HEADER_LINES: usize = 30;
/// What lowering may take for each level of a tree, also in a build that is not optimised.
const STACK_BYTES_PER_LEVEL: usize = 16 << 10;

/// The parser's work is counted, not timed, so that every machine skips the same files.
/// It reports after each hundred steps, and its lexer asks for the text a chunk at a time.
const CHUNK_BYTES: usize = 256;
const WORK_PER_REPORT: usize = 100;
const WORK_PER_CHUNK: usize = 16;
const WORK_PER_BYTE: usize = 12;
const WORK_PER_FILE: usize = 3_000_000;

/// Recovering from an error is one step, but may search all that came before. Only the parser's log tells
/// of it, and logging is slow, so it is counted in just the files large enough for that search to hurt.
/// Even there the log is only sampled, until it shows a first recovery.
const WATCHED_BYTES: usize = 128 << 10;
const REPORTS_PER_WATCHED_ONE: usize = 47;
const BYTES_PER_RECOVERY_WORK: usize = 64;

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
}

pub fn parse(format: impl Into<Format>, source: &[u8]) -> FileFacts {
    if source.len() as u64 > MAX_FILE_BYTES {
        return FileFacts::too_large();
    }
    let mut text = String::from_utf8_lossy(source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source));
    if text.contains('\r') {
        text = Cow::Owned(text.replace("\r\n", "\n"));
    }
    match format.into() {
        Format::Code(language) => source_facts(language, &text).unwrap_or_else(FileFacts::skipped_as),
        format => {
            let manifest = Manifest::read(format, &text).map(Box::new);
            FileFacts { has_syntax_errors: manifest.is_none(), manifest, ..FileFacts::default() }
        }
    }
}

fn source_facts(language: Language, text: &str) -> Result<FileFacts, SkipReason> {
    if text.len() >= GENERATED_MIN_BYTES && says_generated(text) {
        return Err(SkipReason::Generated);
    }
    let parsed = syntax_tree(language, &language.respelled(text))?;
    let tree = syntax::Tree::new(language.grammar(), &parsed, text)?;
    let has_syntax_errors = parsed.root_node().has_error();
    drop(parsed);

    let outline = Outline::of(&tree);
    let stack = tree.depth * STACK_BYTES_PER_LEVEL;
    let code = stacker::maybe_grow(stack, stack, || {
        let mut code = Builder::new(&outline);
        language.lower(&mut code, tree.root());
        code.finish()
    });
    let Outline { definitions, imports, .. } = outline;
    let mut facts = FileFacts { definitions, imports, has_syntax_errors, code, ..FileFacts::default() };
    facts.note_blank_lines(text);
    Ok(facts)
}

fn says_generated(text: &str) -> bool {
    let is_mark =
        |line: &str| line.contains("@generated") || line.contains("enerated") && line.contains("DO NOT EDIT");
    text.lines().take(GENERATED_HEADER_LINES).any(is_mark)
}

pub(crate) fn syntax_tree(language: Language, text: &str) -> Result<Tree, SkipReason> {
    let bytes = text.as_bytes();
    if tracegate_domain::is_binary(bytes) {
        return Err(SkipReason::Binary);
    }
    if bytes.len() >= MINIFIED_MIN_BYTES && text.lines().count() * MINIFIED_MEAN_LINE_BYTES < bytes.len() {
        return Err(SkipReason::Minified);
    }

    let (work, has_recovered) = (Work::for_file(bytes.len()), Arc::new(AtomicBool::new(false)));
    let mut read = |offset: usize, _| {
        let rest = bytes.get(offset..).filter(|_| work.spend(WORK_PER_CHUNK)).unwrap_or_default();
        &rest[..rest.len().min(CHUNK_BYTES)]
    };
    PARSER.with_borrow_mut(|parser| {
        // This also resets a parser that was stopped in the last file.
        parser.set_language(&language.grammar().language).expect("the grammars fit this tree-sitter");
        let mut is_watched = false;
        while work.spend(0) {
            parser.set_logger(
                is_watched.then(|| watcher(work.clone(), Arc::clone(&has_recovered), bytes.len())),
            );
            let mut reports = 0;
            let mut report = |_: &ParseState| {
                reports += 1;
                let is_turn_over = reports >= if is_watched { 1 } else { REPORTS_PER_WATCHED_ONE };
                let pauses =
                    is_turn_over && bytes.len() > WATCHED_BYTES && !has_recovered.load(Ordering::Relaxed);
                if work.spend(WORK_PER_REPORT) && !pauses {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            };
            // A parser that was stopped goes on where it was.
            match parser.parse_with_options(
                &mut read,
                None,
                Some(ParseOptions::new().progress_callback(&mut report)),
            ) {
                Some(tree) if work.spend(0) => return Ok(tree),
                _ => is_watched = !is_watched,
            }
        }
        Err(SkipReason::TooComplex)
    })
}

fn watcher(work: Work, has_recovered: Arc<AtomicBool>, file_bytes: usize) -> Logger {
    Box::new(move |source, event| {
        let is_recovery = event.starts_with("resume version");
        has_recovered.fetch_or(is_recovery, Ordering::Relaxed);
        // The lexer logs each character, which makes reading one as dear as a step.
        work.spend(if is_recovery {
            file_bytes / BYTES_PER_RECOVERY_WORK
        } else {
            usize::from(source == LogType::Lex)
        });
    })
}

type Logger = Box<dyn FnMut(LogType, &str) + Send>;

/// What is left of a file's allowance.
#[derive(Clone)]
struct Work(Arc<AtomicIsize>);

impl Work {
    fn for_file(bytes: usize) -> Self {
        Self(Arc::new(AtomicIsize::new((WORK_PER_FILE + WORK_PER_BYTE * bytes) as isize)))
    }

    /// Says whether any is left afterwards.
    fn spend(&self, amount: usize) -> bool {
        self.0.fetch_sub(amount as isize, Ordering::Relaxed) > amount as isize
    }
}
