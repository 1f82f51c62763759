//! Uses that expect to fail, or that may not be compiled at all.

use std::sync::LazyLock;

use regex::Regex;
use tracegate_index::{EdgeKind, Language, Place};

use super::uses::{Sign, Use};
use crate::change::{Change, Side};
use crate::text::{Text, pattern};

/// A test that makes a wrong call on purpose, or code that asks whether the name is there.
static EXPECTS_FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?: raises | Raises\w* | suppress ) \( [^)]* (?: Import | ModuleNotFound | Attribute | Name | Type ) Error
        | \b version_info \b",
    )
});
static PROBE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b hasattr \( \s* ([\w.]*)"));
static CATCHES_ALL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ \s* except (?: \s* : | .* \b (?: Base )? Exception \b )"));
static HANDLER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ \s* except \b .* (?: Import | ModuleNotFound | Attribute | Name ) Error"));
static TYPE_CHECK_OFF: LazyLock<Regex> = LazyLock::new(|| pattern(r"@ts- (?: expect-error | ignore )"));

/// What stands in these is input for tests, and is often broken on purpose.
const DATA_FOLDERS: &[&str] = &["testdata", "test-data", "test_data", "__fixtures__", "compile-fail"];

pub fn is_guarded(change: &Change, found: &Use) -> bool {
    let (path, text) = (change.path(Side::Head, found.file), change.text_of(Side::Head, found.file));
    let mut around = std::iter::once(found.line).chain(text.headers(found.line));
    let is_import = found.kind == EdgeKind::Import;
    path.split('/').any(|folder| DATA_FOLDERS.contains(&folder))
        || is_commented_out(found, text.code_line(found.line))
        || is_assignment(change, found, text.code_line(found.line))
        || match change.language(Side::Head, found.file) {
            Language::Python => around.any(|line| {
                let code = text.code_line(line).trim_start();
                EXPECTS_FAILURE.is_match(code)
                    || probes(&text, line, found)
                    || code.starts_with("try:") && handles_absence(&text, line, found)
            }),
            Language::Rust => around.any(|line| has_condition(&text, line)) || is_undeclared(change, path),
            Language::Go => text.build_tag().is_some_and(|(_, tag)| {
                let side = if matches!(found.sign, Sign::Misfit(_)) { Side::Head } else { Side::Base };
                // Where the definition has a tag too, the two may never be built together.
                tag.contains("ignore")
                    || tag.contains("!go1")
                    || change.text_of(side, found.symbol.file).build_tag().is_some()
            }),
            // The label of a case is a constant of the enum, whatever else has its name.
            Language::Java => {
                found.sign != Sign::Missing && text.code_line(found.line).trim_start().starts_with("case ")
            }
            _ => {
                TYPE_CHECK_OFF.is_match(text.raw_lines(found.line - 1..=found.line - 1))
                    || around.any(|line| {
                        let code = text.code_line(line).trim_start();
                        is_import && code.starts_with("try") || asks_first(code, found.name)
                    })
            }
        }
}

/// A line that the change did not touch may have ended up within a comment or a string.
fn is_commented_out(found: &Use, code: &str) -> bool {
    found.sign == Sign::Adrift
        && (code.is_empty() || found.kind != EdgeKind::Import && !code.contains(found.name))
}

/// Whether no `mod` makes the Rust file a part of its crate.
fn is_undeclared(change: &Change, path: &str) -> bool {
    let module = path.trim_end_matches(".rs").trim_end_matches("/mod");
    let Some((folder, name)) = module.rsplit_once('/').filter(|(_, name)| !matches!(*name, "lib" | "main"))
    else {
        return false;
    };
    let parents =
        ["/mod.rs", ".rs", "/lib.rs", "/main.rs"].map(|end| change.head.file_id(&format!("{folder}{end}")));
    let is_declared = change
        .head
        .file_id(path)
        .is_some_and(|file| change.head.graph().edges_to(Place::of_file(file)).next().is_some());
    let mut parents = parents.into_iter().flatten().peekable();
    !is_declared
        && folder.split('/').any(|part| part == "src")
        && parents.peek().is_some()
        && parents.all(|parent| change.text_of(Side::Head, parent).lines_with(name).is_empty())
}

/// Python and JavaScript make the attribute that is assigned to.
fn is_assignment(change: &Change, found: &Use, code: &str) -> bool {
    let language = Language::of_path(change.path(Side::Head, found.file));
    matches!(language, Some(Language::Python | Language::JavaScript))
        && found.kind == EdgeKind::Reference
        && found.sign != Sign::Unbound
        && code.split_once(" = ").is_some_and(|(target, _)| target.ends_with(&format!(".{}", found.name)))
}

/// Whether `hasattr` on the line asks for the name, or asks the object that should have it.
fn probes(text: &Text, line: u32, found: &Use) -> bool {
    PROBE.captures_iter(text.code_line(line)).any(|groups| {
        text.code_line(found.line).contains(&format!("{}.{}", &groups[1], found.name))
            || ['"', '\'']
                .iter()
                .any(|mark| text.raw_lines(line..=line).contains(&format!("{}{mark}", found.name)))
    })
}

fn handles_absence(text: &Text, opening: u32, found: &Use) -> bool {
    text.handlers(opening).map(|line| text.code_line(line)).any(|code| match found.sign {
        Sign::Misfit(_) => code.contains("TypeError"),
        _ => HANDLER.is_match(code) || found.kind == EdgeKind::Import && CATCHES_ALL.is_match(code),
    })
}

/// Whether a `cfg` other than `test` stands on the item or statement that starts on the line.
fn has_condition(text: &Text, line: u32) -> bool {
    let above = (1..line).rev().map(|above| text.code_line(above).trim_start());
    let attributes = above.take_while(|code| code.starts_with("#["));
    attributes.chain([text.code_line(line)]).any(|code| {
        code.contains("#[cfg(") && !code.contains("cfg(test)") || code.trim_start().starts_with("cfg_")
    })
}

fn asks_first(code: &str, name: &str) -> bool {
    code.match_indices(name).any(|(at, _)| {
        let is_of_path = |letter: char| letter.is_alphanumeric() || "_$.?".contains(letter);
        let (before, rest) =
            (code[..at].trim_end_matches(is_of_path).trim_end(), code[at + name.len()..].trim_start());
        let is_tested = ["if (", "if(", "!", "&&", "||"].iter().any(|opening| before.ends_with(opening));
        before.trim_end_matches('(').ends_with("typeof") && code.contains("==") && !rest.starts_with('(')
            || rest.starts_with("?.(")
            || rest.starts_with("&&")
            || is_tested && rest.starts_with(')')
    })
}
