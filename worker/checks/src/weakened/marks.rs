//! What checks something in a test, and what keeps a test from running, in each language's usual frameworks.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;
use tracegate_index::Language;

use super::muted;
use crate::text::{Text, pattern};

/// An assertion is read no further than this.
const MAX_ASSERTION_BYTES: usize = 4_000;
/// A new assertion is compared with no more old ones than this.
pub const MAX_COMPARED: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// It cannot fail.
    Trivial,
    /// It asks only that there is a result, or no error.
    Weak,
    Full,
}

#[derive(Clone, Debug)]
pub struct Assertion {
    pub line: u32,
    pub end_line: u32,
    /// `None` in a chain of calls, where it tells nothing of the block.
    pub indent: Option<usize>,
    /// Without needless white space, and with one kind of quotation mark.
    pub text: String,
    pub strength: Strength,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Switch {
    SkipIf,
    Skip,
    /// It passes if it fails.
    Inverted,
    /// It keeps all other tests from running.
    Focus,
}

static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m) ^ [\x20\t]* (?: assert [\x20(] | (?: await \x20 )? (?: self \. )? _? (?: verify | check ) \w* !? \( )
        | \b (?: \w*_ )? (?: assert | Assert | expect | Expect ) (?: [A-Z_] \w* )? (?: \. \w+ )* (?: !\s*[(\[{] | (?: <[^()\n]*> )? \( )
        | \b (?: require | is | qt ) \. [A-Z]\w* \( | \. should \b | \b (?: raises | warns | fail | shouldThrow ) \(
        | \b (?: t | tb | b ) \. (?: Errorf? | Fatalf? | Fail | FailNow ) \(
        | \b t \. (?: ok | notOk | is | not | true | false | truthy | falsy | same | match | error | pass | has\w* | throws\w* | rejects
            | (?: not | strict | deep | notDeep | notStrict )? (?: [eE]quals? | Same ) ) \(
        | \#\[ should_panic | @Test \s* \( \s* expected \b",
    )
});
/// These match the text of an [`Assertion`].
static TRIVIAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^ (?: assert | assertTrue | assert\.(?: ok | True ) | require\.True | t\.(?: ok | true ) ) !? [(\x20] (?: t, )? (?: [tT]rue | 1 ) (?: $ | [,)] )
        | ^ assertFalse \( [fF]alse [,)] | ^ expect \( (?: true | 1 ) \) | ^ t\.pass | (?: \b or\x20True | \|\|true ) \)? (?: $ | ," )"#,
    )
});
static COMPARISON: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^ (?: assert !? | assertTrue ) \( (.+) \) $
        | ^ [\w.]* (?: [eE]quals? | _eq! ) \( (?: t, )? (.+) \) $ | ^ (?: expect | assertThat ) \( (.+) \) $
        | ^ assert \b \x20? (.+) $",
    )
});
/// What stands between the two sides that [`COMPARISON`] finds.
const EQUALS: &[&str] =
    &["==", "===", ",", ").toBe(", ").toEqual(", ").toStrictEqual(", ").to.equal(", ").isEqualTo("];
static TRUTH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^ (?: assert !? | assertTrue | assert\.ok ) \( (.+) \) $ | ^ assert \x20 (.+) $")
});
static WEAK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"is\x20not\x20None $ | ^ assert \x20 \w+ $ | ^ assert \x20 (?: isinstance | callable | type ) \( | ^ assert (?: IsNotNone | NotNull | IsInstance ) \(
        | ^ (?: assertTrue | assert(?: \.ok )? | t\.ok ) \( \w+ \) $ | \. (?: toBeDefined | toBeTruthy | isNotNull | not\.toBeNull | is_ok | is_some ) \( \) \)? $
        | ^ \w+ \. (?: NoError | NotNil | error | ifError ) \( | ^ \w+ \. (?: Fatal | Error ) f? \( (?: .* , )? err \) $
        | ^ assert_called (?: _once )? \( \) | \) \. toHaveBeenCalled \( \) $ | Equal \( expect \. any (?: thing )? \( \w* \) \) $
        | ^ warns \( (?: None | \w* DeprecationWarning )",
    )
});
static SWITCH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?<focus> \b (?: it | test | describe | suite | context ) (?: \.\w+ )? \.only \b | (?m: ^ ) \s* (?: fit | fdescribe ) \( \s* [\x22'`] )
        | \b (?: skipif | skipIf ) \( \s* [tT]rue \b | \b assumeTrue \( false \b | \b __test__ \s* = \s* False \b
        | (?<inverted> \#\[ should_panic | @Test \s* \( \s* expected \b )
        | (?<conditional> \b (?: skipif | skipIf\w* | skipUnless\w* | runIf | importorskip ) \( | @ (?: Disabled | Enabled ) (?: On | If | For | In ) \w*
            | \b assume (?: True | False | That ) \( | \#\[ cfg_attr \( .* \b ignore \b )
        | \b mark \. (?: skip | xfail ) \b | @ (?: \w+ \. )* (?: skip | expectedFailure | Disabled | Ignore ) \b | \#\[ ignore \b
        | @Test \s* \( .* \b enabled \s* = \s* false
        | \b (?: it | test | describe | suite | context ) (?: \.\w+ )? \. (?: skip | todo | fixme | failing | fails ) [(.]
        | \b x (?: it | test | describe ) \( | \b (?: it | test | describe ) \( .* \{ \s* (?: skip | todo ) : \s* (?: true | [\x22'] )
        | (?<statement> \b pytest \. (?: skip | xfail ) \( | \b skipTest \( | \b raise \s+ (?: \w+ \. )? SkipTest \b
            | \b (?: [tb] | T\(\) ) \. Skip (?: f | Now )? \( | \b (?: this | t | ctx ) \. skip \( )",
    )
});
static NEVER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\#\[ cfg \( .* (?: any \( \) | not \( test \) | \b (?: false | FALSE ) \b )"));
static CONDITION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^ [\s}]* (?: if | elif | else | except | catch | case | default | match ) \b")
});

/// In the order of lines.
pub fn assertions(language: Language, text: &Text) -> Vec<Assertion> {
    let (code, mut all, mut done) = (text.code(), Vec::new(), 0);
    let muted = muted::blocks(language, text);
    for found in ASSERTION.find_iter(code) {
        let start = found.end() - found.as_str().trim_start().len();
        let before = code[..start].trim_end_matches([' ', '\t']);
        let is_defined = ["def", "fn", "func", "function", "void"].iter().any(|word| before.ends_with(word));
        let is_unwrapping =
            language == Language::Rust && before.ends_with('.') && found.as_str().starts_with("expect");
        if start < done || is_defined || is_unwrapping {
            continue;
        }
        let (end, holds_block) = end_of_statement(code, start);
        done = if holds_block { found.end() } else { end };
        let bare = normalised(&text.raw()[start..end]);
        let (line, end_line) = (text.line_at(start), text.line_at(end.max(start + 1) - 1));
        let is_script = matches!(language, Language::JavaScript | Language::TypeScript | Language::Tsx);
        let has_no_matcher = is_script && !before.ends_with('.') && is_bare_expectation(&code[start..end]);
        let (strength, bare) = match muted.iter().any(|block| block.contains(&line)) {
            true => (Strength::Trivial, format!("muted {bare}")),
            false => (if has_no_matcher { Strength::Trivial } else { strength(&bare) }, bare),
        };
        let indent = text.indent(line).filter(|_| !text.code_line(line).trim_start().starts_with('.'));
        all.push(Assertion { line, end_line, indent, strength, text: bare });
    }
    all
}

/// Whether it is `expect(value)` and no more.
fn is_bare_expectation(code: &str) -> bool {
    code.strip_prefix("expect(").is_some_and(|rest| end_of_argument(rest) == rest.len().checked_sub(1))
}

fn end_of_argument(code: &str) -> Option<usize> {
    let mut depths = code.bytes().scan(0, |depth, byte| {
        *depth += i32::from(b"([{".contains(&byte)) - i32::from(b")]}".contains(&byte));
        Some((*depth, byte))
    });
    depths.position(|(depth, byte)| depth < 0 || depth == 0 && byte == b',')
}

/// Weakens each of `new` that asks only for the truth of a value which one of `old` compared with another.
pub fn note_dropped_comparisons(old: &[Assertion], new: &mut [Assertion]) {
    let kept: HashSet<&str> = old.iter().map(|it| it.text.as_str()).collect();
    for assertion in
        new.iter_mut().filter(|it| it.strength == Strength::Full && !kept.contains(it.text.as_str()))
    {
        let Some(value) = inner(&TRUTH, &assertion.text) else { continue };
        let compares = |old: &Assertion| {
            let sides = inner(&COMPARISON, &old.text).unwrap_or_default();
            let signs = EQUALS.iter().filter(|sign| **sign != "," || !TRUTH.is_match(&old.text));
            let mut others = signs.filter_map(|sign| {
                let after = sides.strip_prefix(value).and_then(|rest| rest.strip_prefix(sign));
                after.or_else(|| sides.strip_suffix(value)?.strip_suffix(sign))
            });
            others.any(|other| !other.to_lowercase().contains("true"))
        };
        if old.iter().take(MAX_COMPARED).any(compares) {
            assertion.strength = Strength::Weak;
        }
    }
}

fn inner<'t>(form: &Regex, text: &'t str) -> Option<&'t str> {
    Some(form.captures(text)?.iter().skip(1).flatten().next()?.as_str())
}

fn normalised(statement: &str) -> String {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let joined = statement.split_whitespace().fold(String::new(), |all, part| {
        let gap = if all.ends_with(is_word) && part.starts_with(is_word) { " " } else { "" };
        all + gap + part
    });
    joined.trim_end_matches(';').replace('\'', "\"").replace(",)", ")")
}

/// Also whether it holds statements of its own, as a callback does.
fn end_of_statement(code: &str, start: usize) -> (usize, bool) {
    let rest = &code[start..code.floor_char_boundary(start + MAX_ASSERTION_BYTES)];
    let (mut depth, mut length) = (0, rest.len());
    for (at, byte) in rest.bytes().enumerate() {
        let is_continued = || rest[..at].ends_with('\\') || rest[at..].trim_start().starts_with('.');
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' if depth > 0 => depth -= 1,
            b'\n' if depth > 0 || is_continued() => {}
            b';' if depth > 0 => {}
            b')' | b']' | b'}' | b';' | b'\n' => {
                length = at;
                break;
            }
            _ => {}
        }
    }
    let statement = rest[..length].trim_end();
    (
        start + statement.len(),
        ["=> {", "-> {", ") {", "| {"].iter().any(|opening| statement.contains(opening)),
    )
}

fn strength(text: &str) -> Strength {
    let is_tautology = inner(&COMPARISON, text).is_some_and(|sides| {
        EQUALS.iter().any(|sign| {
            let halves = sides.split_at_checked(sides.len().saturating_sub(sign.len()) / 2);
            halves.is_some_and(|(left, rest)| rest.strip_prefix(sign) == Some(left))
        })
    });
    match () {
        () if is_tautology || TRIVIAL.is_match(text) => Strength::Trivial,
        () if WEAK.is_match(text) => Strength::Weak,
        () => Strength::Full,
    }
}

/// With their lines, in order.
pub fn switches(text: &Text) -> Vec<(u32, Switch)> {
    let switch = |groups: regex::Captures| {
        let line = text.line_at(groups.get_match().end() - 1);
        let mut around =
            std::iter::once(line).chain(text.headers(line).next()).map(|line| text.code_line(line));
        let switch = match () {
            () if groups.name("focus").is_some() => Switch::Focus,
            () if groups.name("inverted").is_some() => Switch::Inverted,
            () if groups.name("conditional").is_some() => Switch::SkipIf,
            () if groups.name("statement").is_some() && around.any(|code| CONDITION.is_match(code)) => {
                Switch::SkipIf
            }
            () if text.code_line(line).contains("marks=") => Switch::SkipIf,
            () => Switch::Skip,
        };
        (line, switch)
    };
    SWITCH.captures_iter(text.code()).map(switch).collect()
}

/// What keeps it from being compiled: a Go file's build tag, or in a Rust item's `header` a `cfg` that never holds.
/// One that names a platform or a feature is routine there.
pub fn conditions(text: &Text, header: Option<RangeInclusive<u32>>) -> Vec<(u32, Switch)> {
    let Some(header) = header else {
        let switch = |tag: &str| if tag.contains("ignore") { Switch::Skip } else { Switch::SkipIf };
        return Vec::from_iter(text.build_tag().map(|(line, tag)| (line, switch(tag))));
    };
    header.filter(|line| NEVER.is_match(text.code_line(*line))).map(|line| (line, Switch::Skip)).collect()
}

pub fn asserts(code: &str) -> bool {
    ASSERTION.is_match(code)
}
