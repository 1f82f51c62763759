//! Checks claims that a name is undefined or not imported, which models make when they see only a hunk.
//!
//! A claim is refuted only by a binding that is in scope at the quoted lines. In doubt, it stands.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use tracegate_domain::{CheckKind, CheckOutcome, FindingCheck, Rejection};
use tracegate_index::{Definition, DefinitionKind, FileFacts, Import, Language};

use crate::anchor::{Anchor, Refusal};
use crate::draft::Draft;
use crate::prompt::pattern;
use crate::text::{Text, is_word, stands_alone};
use crate::ties::is_function;
use crate::view::{Side, View};

static CLAIM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix-u) \b(?: (?:not|never|n't|without\ being) \ (?:defined|declared|imported) | undefined | undeclared
                     | unimported | missing\ import | nameerror | referenceerror )\b",
    )
});
/// Such a claim is about order, a branch, a value or another file, and a binding does not settle it.
static HEDGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix-u) \b(?: if|when|unless|until|before|after|yet|may|might|can|could|some|possibly|potentially
                     |branch|circular|runtime|removed|renamed|deleted|longer|export\w*|attribute|property|field
                     |method|member|key|value|behaviou?r|returns?|result )\b",
    )
});
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?ix) (?: name|variable|function|class|constant|identifier|module|import\ (?:of|for)|import ) :?\ [`'"]? (?<after>[\w$.]+)
               | (?<before>[\w$.]+) (?:\(\))? [`'"]? \ (?:is\ |was\ )? (?:used\ but\ |called\ but\ )? (?:not\b|never\b|undefined|undeclared)
               | [`'"] (?<quoted>[\w$.]+) (?:\(\))? [`'"]"#,
    )
});

pub fn check(view: &View, draft: &Draft, anchor: &Anchor) -> Result<FindingCheck, Refusal> {
    let check = |outcome, detail| Ok(FindingCheck::new(CheckKind::Index, outcome, detail));
    let language = Language::of_path(&anchor.path);
    let title = draft.title.to_lowercase();
    // In JavaScript, a name that is declared can still be `undefined`.
    let is_script = matches!(language, Some(Language::JavaScript | Language::TypeScript | Language::Tsx));
    let about_value = is_script && title.contains("undefined") && !title.starts_with("undefined");
    if anchor.side != Side::Head || !CLAIM.is_match(&title) || HEDGE.is_match(&title) || about_value {
        return check(CheckOutcome::NotRun, "It makes no claim that the index can settle.");
    }
    let facts = view.facts(Side::Head, &anchor.path).filter(|facts| facts.skipped.is_none());
    let Some((language, facts)) = language.zip(facts) else {
        return check(CheckOutcome::Inconclusive, "Its file is not indexed.");
    };
    let used = |text: &str| -> Vec<String> {
        let names = NAME.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next());
        let names = names.map(|name| name.as_str().trim_end_matches('.').to_owned());
        names.filter(|name| is_used_bare(&anchor.evidence.quote, name)).collect()
    };
    let names = Some(used(&draft.title))
        .filter(|names| !names.is_empty())
        .unwrap_or_else(|| used(&draft.explanation));
    let scope = Scope { view, facts, language, anchor };
    match names.iter().map(|name| scope.binding(name, draft)).collect::<Option<Vec<_>>>().as_deref() {
        Some([binding, ..]) => Err(Refusal::new(Rejection::Refuted, binding)),
        Some([]) => check(CheckOutcome::Inconclusive, "It does not say which name of its quote is missing."),
        None => check(CheckOutcome::Passed, "The index has no definition or import of the name in scope."),
    }
}

/// Not as a member of something else.
fn is_used_bare(code: &str, name: &str) -> bool {
    let is_bare =
        |start: usize| stands_alone(code, start, start + name.len()) && !code[..start].ends_with(['.', ':']);
    !name.is_empty() && code.match_indices(name).any(|(start, _)| is_bare(start))
}

struct Scope<'a> {
    view: &'a View,
    facts: &'a FileFacts,
    language: Language,
    anchor: &'a Anchor,
}

impl Scope<'_> {
    /// Says where `name` is bound.
    fn binding(&self, name: &str, draft: &Draft) -> Option<String> {
        let (text, line) = (&*self.anchor.text, *self.anchor.lines.start());
        let open = open_lines(text, line);
        let in_function = self.facts.enclosing(line).is_some_and(is_function);
        let is_hoisted = in_function || self.language != Language::Python;
        // A Rust module sees nothing of the file around it.
        let is_module =
            |outer: &&Definition| self.language == Language::Rust && outer.kind == DefinitionKind::Module;
        let module = self.around(line).filter(is_module).last();
        let reaches = |at: u32| match module {
            Some(module) => at > module.name_line && open.contains(&at),
            None => open.contains(&at) || (is_hoisted && indentation(text.line(at)) == 0),
        };

        // An import proves that the name is imported, but not that its module has it.
        let about_import = draft.title.to_lowercase().contains("import");
        let is_defined = || !self.view.input.head_index.definitions_named(name).is_empty();
        let was_defined = || {
            self.view
                .input
                .base_index
                .definitions_named(name)
                .iter()
                .any(|it| self.view.change(it.path).is_some())
        };
        let mut imports =
            self.facts.imports.iter().filter(|import| self.language == Language::Go || reaches(import.line));
        if let Some(import) = imports.find(|import| self.binds(import, name))
            && (about_import || is_defined() || !was_defined())
        {
            return Some(format!("`{name}` is imported at line {} of the same file.", import.line));
        }
        let defined = self.facts.definitions.iter().filter(|definition| definition.name == name);
        let defined = defined
            .filter(|definition| definition.owner.is_none() && definition.kind != DefinitionKind::Impl)
            .map(|definition| definition.name_line)
            .filter(|at| reaches(*at));
        let assigned =
            (1..=text.line_count()).filter(|at| *at != line && assigns(text.line(*at), name) && reaches(*at));
        if let Some(at) = defined.chain(assigned).find(|at| !self.is_class_member(*at)) {
            return Some(format!("`{name}` is defined at line {at} of the same file."));
        }
        self.in_same_package(name)
    }

    /// Only Java lets a method use its class's members without naming an owner.
    fn is_class_member(&self, line: u32) -> bool {
        let is_type = |outer: &Definition| !is_function(outer) && outer.kind != DefinitionKind::Module;
        self.language != Language::Java && self.around(line).last().is_some_and(is_type)
    }

    /// From the outermost to the innermost.
    fn around(&self, line: u32) -> impl Iterator<Item = &Definition> {
        self.facts.definitions.iter().filter(move |outer| outer.name_line < line && line <= outer.end_line)
    }

    fn binds(&self, import: &Import, name: &str) -> bool {
        let module = match self.language {
            Language::Python => import.module.split('.').next(),
            Language::Go | Language::Java | Language::Rust => import.module.rsplit(['/', '.', ':']).next(),
            Language::JavaScript | Language::TypeScript | Language::Tsx if import.is_reexport => {
                return false;
            }
            Language::JavaScript | Language::TypeScript | Language::Tsx => None,
        };
        import.alias.as_deref().or(module.filter(|_| import.names.is_empty())) == Some(name)
            || import.names.iter().any(|imported| imported.alias.as_ref().unwrap_or(&imported.name) == name)
    }

    /// In Go and Java, the files of a directory share their top-level names.
    fn in_same_package(&self, name: &str) -> Option<String> {
        let package = Path::new(&self.anchor.path).parent();
        let symbols = self.view.input.head_index.definitions_named(name);
        let symbol = symbols.iter().find(|symbol| {
            matches!(self.language, Language::Go | Language::Java)
                && symbol.name == name
                && !symbol.path.ends_with("_test.go")
                && Language::of_path(symbol.path) == Some(self.language)
                && Path::new(symbol.path).parent() == package
        })?;
        Some(format!("`{name}` is defined in the same package, in {}.", symbol.path))
    }
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The lines above `line` whose block is still open there.
fn open_lines(text: &Text, line: u32) -> BTreeSet<u32> {
    let mut depth = indentation(text.line(line));
    let mut open = BTreeSet::new();
    for above in (1..line).rev() {
        let code = text.line(above);
        if !code.trim().is_empty() && indentation(code) <= depth {
            depth = indentation(code);
            open.insert(above);
        }
    }
    open
}

/// Such as `name = …`, `name: Type = …`, `name := …` or `export const name = …`.
fn assigns(line: &str, name: &str) -> bool {
    const MODIFIERS: &[&str] = &["export", "pub", "const", "let", "var", "static", "mut"];
    let Some((target, value)) = line.split_once('=') else { return false };
    let mut words = target.split(':').next().unwrap_or_default().split_whitespace();
    // A trailing comma marks a keyword argument.
    !value.starts_with(['=', '>'])
        && !value.trim_end().ends_with(',')
        && words.next_back() == Some(name)
        && words.all(|word| MODIFIERS.contains(&word))
        && name.chars().all(is_word)
}
