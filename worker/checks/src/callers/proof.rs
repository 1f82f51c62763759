//! Decides which uses of one symbol are broken for certain, which very likely, and which may well still work.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use tracegate_index::{Definition, DefinitionKind, EdgeKind, FileId, Language, Place};

use super::added::Added;
use super::implementations::{has_known_bases, inherits_only_from_inside};
use super::uses::{Sign, Use};
use super::{builtins, is_member};
use crate::change::{Change, Side, edited};
use crate::removed::Successor;
use crate::text::{pattern, words};

/// Every object has them.
const UNIVERSAL_METHODS: &[&str] = &["toString", "equals", "hashCode", "clone"];

static HAS_MODULE_SYNTAX: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b (?: import | exports? | require ) \b"));
static ENUMERATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[(,] \s* (?: enum \. )? (?: Int | Str )? (?: Enum | Flag ) \s* \)"));

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Proof {
    /// Unless a base class that is not in the repository has the same member.
    Likely,
    Certain,
}

pub struct Judge<'c, 'a> {
    pub change: &'c Change<'a>,
    /// The lines of all suspect uses, which do not count as bringing a name back.
    suspects: HashSet<(FileId, u32)>,
    added: OnceCell<Added>,
}

impl<'c, 'a> Judge<'c, 'a> {
    pub fn new(change: &'c Change<'a>, uses: &[Use]) -> Self {
        Self { change, suspects: uses.iter().map(|it| (it.file, it.line)).collect(), added: OnceCell::new() }
    }

    /// `uses` are all of one symbol at the base.
    pub fn broken(&self, symbol: Place, uses: &[Use<'a>]) -> Vec<(Use<'a>, Proof)> {
        let change = self.change;
        let home = change.counterpart(Side::Base, symbol.file);
        if self.is_excused(symbol, home, uses) {
            return Vec::new();
        }
        let is_function =
            |it: &Definition| matches!(it.kind, DefinitionKind::Function | DefinitionKind::Method);
        let parent = change.base.outward(symbol).nth(1).and_then(|outer| change.base.definition(outer));
        let is_local = parent.is_some_and(is_function) && !is_member(change, symbol);
        let (absence, mut by_name) = (OnceCell::new(), HashMap::new());
        let overrides_nothing = |it: &Use| {
            it.kind == EdgeKind::Override && has_known_bases(change, change.head.place_at(it.file, it.line))
        };
        let is_closed = || {
            let class =
                change.base.outward(symbol).nth(1).and_then(|old| change.same_definition(Side::Base, old));
            change.language(Side::Base, symbol.file) == Language::Java
                && class.is_some_and(|class| inherits_only_from_inside(change, class))
        };
        let is_universal = uses.iter().any(|it| UNIVERSAL_METHODS.contains(&it.name));
        let is_open = self.has_outside_members(symbol);
        let is_shown = !is_open && uses.iter().any(|it| it.sign == Sign::Missing)
            || !is_universal && (uses.iter().any(overrides_nothing) || is_closed());
        let judged = uses.iter().filter_map(|found| {
            let language = change.language(Side::Head, found.file);
            let is_bare = !is_member(change, symbol);
            let proof = match found.sign {
                _ if is_local && Some(found.file) != home => None,
                Sign::Missing if is_open && found.kind != EdgeKind::Override => {
                    self.is_renamed(symbol).then_some(Proof::Likely)
                }
                Sign::Missing | Sign::Misfit(_) => Some(Proof::Certain),
                _ if is_bare
                    && found.kind != EdgeKind::Import
                    && builtins::contains(language, found.name) =>
                {
                    None
                }
                _ if self.added().opened.contains(&found.file) && is_bare => None,
                Sign::Unbound => (!self.may_be_global(found)).then_some(Proof::Certain),
                Sign::Adrift
                    if is_bare
                        && found.kind != EdgeKind::Import
                        && self.is_bound_anew(found, &mut by_name) =>
                {
                    None
                }
                Sign::Adrift => *absence.get_or_init(|| self.absence(symbol, home, is_shown)),
            };
            Some((*found, proof?))
        });
        judged.collect()
    }

    /// Scripts without imports and exports share one scope.
    fn may_be_global(&self, found: &Use) -> bool {
        let change = self.change;
        change.language(Side::Head, found.file) == Language::JavaScript
            && !change.removed().added_named(found.name).is_empty()
            && !HAS_MODULE_SYNTAX.is_match(change.text_of(Side::Head, found.file).code())
    }

    /// Whether a new line of the user's file has the name, and so may import or declare it.
    fn is_bound_anew(&self, found: &Use<'a>, known: &mut HashMap<(FileId, &'a str), bool>) -> bool {
        *known.entry((found.file, found.name)).or_insert_with(|| {
            let edits = self.change.edits(Side::Head, found.file);
            let is_new = |line: &u32| {
                edited(edits, Side::Head, *line..=*line).next().is_some()
                    && !self.suspects.contains(&(found.file, *line))
            };
            !edits.is_empty()
                && self.change.text_of(Side::Head, found.file).lines_with(found.name).iter().any(is_new)
        })
    }

    /// What the change itself shows, where the graph says nothing. `is_shown` if all that its type has is known.
    fn absence(&self, symbol: Place, home: Option<FileId>, is_shown: bool) -> Option<Proof> {
        let (change, language) = (self.change, self.change.language(Side::Base, symbol.file));
        let Some(definition) = change.base.definition(symbol) else {
            return (home.is_none() && language != Language::Java).then_some(Proof::Certain);
        };

        let is_named_anew = self.added().code_words.contains(&(language, definition.name.clone()));
        if !change.removed().contains(symbol)
            || is_named_anew && !self.is_plainly_renamed(symbol)
            || home.is_some_and(|home| self.added().opened.contains(&home))
        {
            return None;
        }
        let text = change.text_of(Side::Base, symbol.file);
        let header = text.header(definition);
        if !is_member(change, symbol) {
            let name = if header.contains("export default") { "default" } else { &definition.name };
            let is_kept = home.is_some_and(|home| self.is_bound_otherwise(home, name));
            return (!is_kept).then_some(Proof::Certain);
        }
        let body = text.code_lines(definition.start_line..=definition.end_line);
        let is_override = words(header).any(|word| word.eq_ignore_ascii_case("override"))
            || [").", "super."]
                .iter()
                .any(|start| body.contains("super") && body.contains(&format!("{start}{}", definition.name)));
        let is_private = words(header).any(|word| word == "private")
            || definition.name.starts_with('#')
            || language == Language::Go && definition.name.starts_with(char::is_lowercase);
        let is_callable = definition.kind == DefinitionKind::Method;
        let class = change
            .base
            .outward(symbol)
            .nth(1)
            .filter(|outer| change.same_definition(Side::Base, *outer).is_some());
        let class = class.and_then(|outer| change.base.definition(outer));
        let is_variant = language == Language::Python
            && !is_callable
            && class.is_some_and(|class| ENUMERATION.is_match(text.header(class)));
        match () {
            () if is_variant => Some(Proof::Certain),
            () if is_override
                || !is_callable && matches!(language, Language::Python | Language::JavaScript) =>
            {
                None
            }
            () if is_shown || is_private => Some(Proof::Certain),
            () => (is_callable && self.is_renamed(symbol)).then_some(Proof::Likely),
        }
    }

    /// Whether the file still imports the name, as the other branch of a fallback does.
    fn is_bound_otherwise(&self, home: FileId, name: &str) -> bool {
        let imports = &self.change.head.file(home).facts.imports;
        let names =
            imports.iter().flat_map(|import| &import.names).map(|it| it.alias.as_ref().unwrap_or(&it.name));
        names.chain(imports.iter().filter_map(|import| import.alias.as_ref())).any(|bound| bound == name)
            || imports.iter().any(|import| import.module == name)
    }

    pub fn is_moved(&self, symbol: Place) -> bool {
        matches!(self.change.removed().successor(self.change, symbol), Some(Successor::Moved(_)))
    }

    pub fn is_renamed(&self, symbol: Place) -> bool {
        matches!(self.change.removed().successor(self.change, symbol), Some(Successor::Renamed(_)))
    }

    /// Renamed, and no new line of its file has the old name, as an alias would.
    fn is_plainly_renamed(&self, symbol: Place) -> bool {
        let change = self.change;
        let is_aliased = || {
            let (home, name) =
                (change.counterpart(Side::Base, symbol.file)?, &change.base.definition(symbol)?.name);
            let text = change.text_of(Side::Head, home);
            let label = format!("= function {name}");
            let mut added = edited(change.edits(Side::Head, home), Side::Head, 1..=u32::MAX);
            Some(added.any(|line| {
                !self.suspects.contains(&(home, line))
                    && words(&text.raw_lines(line..=line).replace(&label, "")).any(|word| word == name)
            }))
        };
        self.is_renamed(symbol) && is_aliased() == Some(false)
    }

    pub fn added(&self) -> &Added {
        self.added.get_or_init(|| Added::of(self.change, &self.suspects))
    }
}
