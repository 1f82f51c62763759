//! `secret-added`: a credential on a line that the change adds, or a new file that exists to hold one.
//!
//! The masker hides whatever may be a secret. Far fewer of those are worth an alarm.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use tracegate_domain::{Content, FileChange, Finding, Severity, counted};
use tracegate_index::is_test_path;

use crate::MAX_QUOTES;
use crate::change::{Change, Draft, Side, across};
use crate::text::{Text, pattern};
use crate::wording::{code, on_quotes};

pub const SECRET_ADDED: &str = "secret-added";

/// A private key's lines stand no further than this from the line that opens it.
const MAX_KEY_BYTES: usize = 16 << 10;
/// No generated key has this many equal or consecutive characters in a row.
const MAX_RUN: usize = 7;
const MIN_DISTINCT_CHARACTERS: usize = 5;
const MIN_GENERATED_BYTES: usize = 9;
const CONTEXT_BYTES: usize = 200;

static MADE_UP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i) example | sample | dummy | placeholder | redacted | change.?(?: me | this ) | replace | your.?(?: api | key | token | secret | pass )
        | passw(?: or )?d | insecure | not.?(?: a.? )?(?: real | secret ) | foobar | deadbeef | hunter2 | xxxxx
        | (?: ^ | [^a-z0-9] ) (?: fake | mock | todo | your | my | secret | testing ) (?: $ | [^a-z] ) | ^ test | ^ fake",
    )
});
/// What follows the password in the address of a service that is on nobody's network.
static LOCAL_HOST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^ @ (?: [\w-]+ | 127\.0\.0\.1 | [\w.-]* \b (?: example (?: \.\w+ )? | test | invalid | localhost ) ) (?: $ | [^\w.-] )",
    )
});
/// Folders and files whose secrets are there to be seen.
static SHOWCASE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i) (?: ^ | [/._-] ) (?: docs? | examples? | samples? | demos? | fixtures? | testdata | testing | tests? | mocks?
            | snapshots? | cassettes? | bench(?: es | marks? )? | template ) (?: $ | [/._-] ) | \. (?: mdx? | rst | adoc | snap | lock | sum ) $",
    )
});
/// Files that hold a credential and nothing else, in no form that tells it from other text.
static OPAQUE_FILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?: [._] (?: netrc | pgpass | htpasswd | vault-token | vault_pass | ppk ) | \b master\.key ) $")
});

/// From the least to the most telling.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// Only the name or the syntax around it says that it is secret.
    Named,
    PrivateKey,
    /// It has the form of one provider's keys.
    Issued,
}

pub fn find(change: &Change) -> Vec<Finding> {
    let before = LazyCell::new(|| secrets_before(change));
    let mut findings = Vec::new();
    for file in change.files {
        let Some(path) = Side::Head.path(file).filter(|path| !change.source.is_ignored(path)) else {
            continue;
        };
        // A workflow that runs the tests is no test.
        let is_showcase =
            (is_test_path(path) || SHOWCASE.is_match(path)) && !path.starts_with(".github/workflows/");
        let mut lines = BTreeMap::new();
        if file.content == Content::Text && file.additions() > 0 {
            let text = change.text(Side::Head, path);
            for secret in change.source.secrets(text.raw()) {
                let line = text.line_at(secret.start);
                if across(&file.edits, Side::Head, line).is_err()
                    && let Some(kind) = kind(change, &text, secret.clone(), is_showcase)
                    && (kind == Kind::Issued || !is_showcase && !is_in_test(change, path, line))
                    && (kind != Kind::Named || !is_documentation(&text, line))
                    && !before.contains(&text.raw()[secret])
                {
                    lines
                        .entry(line)
                        .and_modify(|known: &mut Kind| *known = kind.max(*known))
                        .or_insert(kind);
                }
            }
        }
        let drafts = match change.source.is_secret(path) {
            true if !lines.is_empty() || !is_showcase && is_opaque(change, file) => {
                vec![secret_file(change, file, lines.keys().next().copied().unwrap_or(1))]
            }
            true => Vec::new(),
            false => in_lines(change, path, &lines),
        };
        findings.extend(drafts.into_iter().filter_map(|draft| change.finding(SECRET_ADDED, draft)));
    }
    findings
}

fn is_in_test(change: &Change, path: &str, line: u32) -> bool {
    change.head.file_id(path).is_some_and(|file| change.head.is_test_code(change.head.place_at(file, line)))
}

/// Within a docstring or a documentation comment. Code that is commented out is not.
fn is_documentation(text: &Text, line: u32) -> bool {
    let raw = text.raw_lines(line..=line).trim_start();
    let is_plain_comment = raw.starts_with('#') || raw.starts_with("//") && !raw[2..].starts_with(['/', '!']);
    text.code_line(line).is_empty() && !is_plain_comment
}

/// A secret that a changed file had already is moved or copied, and not added.
fn secrets_before(change: &Change) -> HashSet<String> {
    let mut all = HashSet::new();
    for path in
        change.files.iter().filter(|it| it.content == Content::Text).filter_map(|it| Side::Base.path(it))
    {
        let text = change.text(Side::Base, path);
        all.extend(change.source.secrets(text.raw()).into_iter().map(|secret| text.raw()[secret].to_owned()));
    }
    all
}

/// `None` for what is made up.
fn kind(change: &Change, text: &Text, secret: Range<usize>, is_showcase: bool) -> Option<Kind> {
    let (raw, value) = (text.raw(), &text.raw()[secret.clone()]);
    let above = &raw[raw.floor_char_boundary(secret.start.saturating_sub(MAX_KEY_BYTES))..secret.start];
    let after = &raw[secret.end..raw.floor_char_boundary(secret.end + CONTEXT_BYTES)];
    let is_in_key = above.rfind("PRIVATE KEY").is_some_and(|at| {
        above[..at].rfind("BEGIN") > above[..at].rfind("END") && !value.contains(['_', '-'])
    });
    // A web token and a key for a provider's test mode are known by their form, but are mostly harmless.
    let is_issued =
        !change.source.secrets(value).is_empty() && !value.starts_with("eyJ") && !value.contains("_test_");
    // Outside tests and docs, a key of a provider's form has no business even if it counts up.
    let counts_up = has_run(value, 1) && (is_showcase || !is_issued);
    if MADE_UP.is_match(value) || is_monotonous(value) || counts_up || LOCAL_HOST.is_match(after) {
        return None;
    }
    Some(match () {
        () if is_issued && !value.split(['-', '_', '.']).any(is_generated) => return None,
        () if is_issued => Kind::Issued,
        () if is_in_key => Kind::PrivateKey,
        () => Kind::Named,
    })
}

/// Whether a part of a key is more than a word that someone typed.
fn is_generated(part: &str) -> bool {
    let is_one_case =
        part.bytes().all(|it| it.is_ascii_lowercase()) || part.bytes().all(|it| it.is_ascii_uppercase());
    part.len() >= if is_one_case { 2 * MIN_GENERATED_BYTES } else { MIN_GENERATED_BYTES }
}

fn has_run(value: &str, step: u8) -> bool {
    value.as_bytes().chunk_by(|left, right| left.wrapping_add(step) == *right).any(|run| run.len() >= MAX_RUN)
}

fn is_monotonous(value: &str) -> bool {
    has_run(value, 0) || value.bytes().collect::<HashSet<_>>().len() < MIN_DISTINCT_CHARACTERS
}

/// Whether it is new, and is a key store or another file in which no pattern would find the secret.
fn is_opaque(change: &Change, file: &FileChange) -> bool {
    let is_filled = || {
        let text = change.text(Side::Head, file.path());
        text.raw()
            .lines()
            .any(|line| !line.trim().is_empty() && !line.starts_with('#') && !line.contains('$'))
    };
    let is_key_store = file.content == Content::Binary && !file.path().to_lowercase().contains("trust");
    file.old.is_none() && (is_key_store || OPAQUE_FILE.is_match(file.path()) && is_filled())
}

const REMEDY: &str = "Revoke it, since it stays in the history even if a later commit removes it. Then read it from \
    the environment or a secret store.";

fn secret_file(change: &Change, file: &FileChange, line: u32) -> Draft {
    let path = code(file.path());
    Draft {
        severity: Severity::High,
        title: match file.old {
            None => format!("The secret file {path} is added"),
            Some(_) => format!("A credential is added to the secret file {path}"),
        },
        explanation: "A file of this name exists to hold secrets, and this one seems to hold a real one. Its content is \
            never shown."
            .to_owned(),
        suggestion: Some(REMEDY.to_owned()),
        symbol: Some(file.path().to_owned()),
        evidence: vec![change.quote(Side::Head, file.path(), line..=line)],
    }
}

/// One for each kind of secret in the file.
fn in_lines(change: &Change, path: &str, lines: &BTreeMap<u32, Kind>) -> Vec<Draft> {
    let kinds = [
        (Kind::Issued, Severity::High, "An access key", "a value in the form of a provider's keys"),
        (Kind::PrivateKey, Severity::High, "A private key", "the body of a private key"),
        (
            Kind::Named,
            Severity::Medium,
            "A credential",
            "a real-looking value where a password or a token belongs",
        ),
    ];
    let draft = |(kind, severity, subject, what): (Kind, Severity, &str, &str)| {
        let lines: Vec<u32> =
            lines.iter().filter(|(_, found)| **found == kind).map(|(line, _)| *line).collect();
        let places: Vec<_> =
            lines.chunk_by(|above, below| kind == Kind::PrivateKey && above + 1 == *below).collect();
        let quote = |run: &&[u32]| change.quote(Side::Head, path, run[0]..=run[0]);
        (!places.is_empty()).then(|| Draft {
            severity,
            title: format!("{subject} is added to {}", code(path)),
            explanation: format!(
                "The change adds {what}, in {}.{} The value is masked here, and nobody tried whether it works.",
                counted(places.len(), "place"),
                on_quotes(places.len())
            ),
            suggestion: Some(REMEDY.to_owned()),
            symbol: None,
            evidence: places.iter().take(MAX_QUOTES).map(quote).collect(),
        })
    };
    kinds.into_iter().filter_map(draft).collect()
}
