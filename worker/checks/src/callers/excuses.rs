//! Reasons to say nothing about any use of a symbol, whatever the graph makes of it.

use std::collections::BTreeSet;

use tracegate_index::{DefinitionKind, EdgeKind, FileId, Language, Place};

use super::added::Added;
use super::proof::Judge;
use super::uses::{Sign, Use};
use super::{is_member, owner};
use crate::change::{Side, across};
use crate::text::words;

/// Outside traits that provide no method which a type would define itself.
const PLAIN_TRAITS: &str = "Add AddAssign AsMut AsRef Borrow BorrowMut Clone Copy Debug Default DerefMut Deserialize \
    Display Div Drop Eq Error Extend From FromIterator FromStr Hash Index IndexMut Into IntoIterator Mul Neg Not Ord \
    PartialEq PartialOrd Send Serialize Sub Sync TryFrom Unpin";

impl Judge<'_, '_> {
    /// `home` is the symbol's file at the head.
    pub fn is_excused(&self, symbol: Place, home: Option<FileId>, uses: &[Use]) -> bool {
        home.is_some_and(|home| !self.change.is_parsed(Side::Head, home))
            || self.may_be_provided(symbol, home)
            || !self.is_explained(symbol, uses)
            || self.went_with_its_owner(symbol)
            || is_member(self.change, symbol) && self.is_moved(symbol)
    }

    /// Whether the change took away the symbol, or something that led to it. If not, the graph is just less sure.
    fn is_explained(&self, symbol: Place, uses: &[Use]) -> bool {
        let (change, path) = (self.change, self.change.path(Side::Base, symbol.file));
        let has_left =
            change.changed(Side::Base, path).is_some_and(|file| Side::Head.path(file) != Some(path));
        let Some(definition) =
            change.base.definition(symbol).filter(|_| !has_left && !change.removed().contains(symbol))
        else {
            return true;
        };
        let heirs = |side: Side, class: Place| {
            change
                .snapshot(side)
                .graph()
                .edges_to(class)
                .filter(|edge| edge.kind == EdgeKind::Inherit)
                .count()
        };
        let has_lost_an_heir = change.base.outward(symbol).nth(1).is_some_and(|old| {
            change
                .same_definition(Side::Base, old)
                .is_some_and(|new| heirs(Side::Head, new) < heirs(Side::Base, old))
        });
        let users: BTreeSet<_> =
            uses.iter().filter_map(|found| change.counterpart(Side::Head, found.file)).collect();
        let imports = users
            .iter()
            .flat_map(|user| change.base.graph().edges_in(*user))
            .filter(|it| it.kind == EdgeKind::Import);
        let between = imports.filter_map(|edge| Some(edge.target()?.file));
        let files: BTreeSet<_> = between.chain(users.iter().copied()).chain([symbol.file]).collect();
        let drops_it = |file: FileId| {
            let bindings = change.base.graph().edges_in(file).iter().filter(|it| it.kind == EdgeKind::Import);
            let mut lines = bindings
                .filter(|edge| edge.target().is_some_and(|it| it.file == symbol.file))
                .map(|it| it.line);
            let is_removed = |line: u32| across(change.edits(Side::Base, file), Side::Base, line).is_err();
            let mentions = |side: Side, file: FileId| {
                let text = change.text_of(side, file);
                let weight = |line: &u32| {
                    1 + ["export", "default"]
                        .iter()
                        .filter(|word| text.code_line(*line).contains(**word))
                        .count()
                };
                text.lines_with(&definition.name).iter().map(weight).sum::<usize>()
            };
            let is_unexported = || {
                change
                    .counterpart(Side::Base, file)
                    .is_none_or(|now| mentions(Side::Head, now) < mentions(Side::Base, file))
            };
            !change.edits(Side::Base, file).is_empty() && (lines.any(is_removed) || is_unexported())
        };
        let is_imported =
            uses.iter().any(|found| found.kind == EdgeKind::Import || found.sign == Sign::Unbound);
        has_lost_an_heir
            || (!is_member(change, symbol) || is_imported && definition.kind != DefinitionKind::Class)
                && files.into_iter().any(drops_it)
    }

    /// Then only the uses of the owner can be broken. What lacks the member now is something else.
    fn went_with_its_owner(&self, symbol: Place) -> bool {
        let (change, removed) = (self.change, self.change.removed());
        let is_owner = |place: &Place| {
            place.file == symbol.file
                && change.base.definition(*place).is_some_and(|it| it.kind != DefinitionKind::Module)
        };
        let parent = change
            .base
            .outward(symbol)
            .nth(1)
            .filter(|it| change.base.definition(*it).is_some_and(|it| it.kind != DefinitionKind::Impl));
        match parent {
            Some(parent) => removed.contains(parent) && is_owner(&parent),
            None => owner(change.base, symbol).is_some_and(|name| removed.named(name).iter().any(is_owner)),
        }
    }

    /// Whether something that the index does not read may have taken its place.
    fn may_be_provided(&self, symbol: Place, home: Option<FileId>) -> bool {
        let change = self.change;
        change.language(Side::Base, symbol.file) == Language::Rust && self.may_come_from_a_macro(symbol, home)
            || match home {
                Some(home) => {
                    self.may_be_derived(symbol, home) && !self.is_renamed(symbol)
                        || self.has_outside_default(symbol)
                }
                None => self.added().replaces(change, change.path(Side::Base, symbol.file)),
            }
    }

    fn may_come_from_a_macro(&self, symbol: Place, home: Option<FileId>) -> bool {
        let (change, Added { hidden, expanding: (files, names), .. }) = (self.change, self.added());
        let Some(definition) = change.base.definition(symbol) else { return false };
        // An exported macro stands at the root of its crate, wherever it is written.
        let is_exported = |new: &Place| {
            change
                .head
                .definition(*new)
                .is_some_and(|it| change.text_of(Side::Head, new.file).header(it).contains("macro_export"))
        };
        let may_be_expanded = home.is_some_and(|home| files.contains(&home))
            || owner(change.base, symbol).is_some_and(|name| names.contains(name));
        hidden.contains(&definition.name)
            || definition.kind == DefinitionKind::Macro
                && change.removed().added_named(&definition.name).iter().any(is_exported)
            || may_be_expanded && !self.is_renamed(symbol)
    }

    /// Whether the type of a Rust member gets others through `Deref`, or from an outside trait.
    pub fn has_outside_members(&self, member: Place) -> bool {
        let change = self.change;
        let name =
            owner(change.base, member).filter(|_| change.language(Side::Base, member.file) == Language::Rust);
        let blocks = name.map(|name| change.head.definitions_named(name)).unwrap_or_default();
        let blocks = blocks.iter().filter(|it| it.definition.kind == DefinitionKind::Impl);
        let mut traits = blocks.flat_map(|block| change.head.graph().edges_from(block.place));
        let is_callable = change.base.definition(member).is_some_and(|it| it.kind == DefinitionKind::Method);
        traits.any(|edge| {
            let name = change.head.edge_name(edge);
            edge.kind == EdgeKind::Inherit
                && edge.target().is_none()
                && (name == "Deref" || is_callable && !PLAIN_TRAITS.split(' ').any(|plain| plain == name))
        })
    }

    /// Whether its type has Lombok's annotations, or gains a derive or a trait.
    fn may_be_derived(&self, member: Place, home: FileId) -> bool {
        let (change, text) = (self.change, self.change.text_of(Side::Head, home));
        let is_new = |line: u32| across(change.edits(Side::Head, home), Side::Head, line).is_err();
        let gains = |line: &u32| {
            let is_derive = |above: u32| is_new(above) && text.code_line(above).contains("derive");
            let mut attributes =
                (1..*line).rev().take_while(|above| text.code_line(*above).trim_start().starts_with("#["));
            is_new(*line) && text.code_line(*line).contains(" for ") || attributes.any(is_derive)
        };
        owner(change.base, member).is_some_and(|name| match change.language(Side::Head, home) {
            Language::Rust => text.lines_with(name).iter().any(gains),
            Language::Java => !text.lines_with("lombok").is_empty(),
            _ => false,
        })
    }

    /// A method of an outside Rust trait may have a body there.
    fn has_outside_default(&self, symbol: Place) -> bool {
        let change = self.change;
        let block = change.base.outward(symbol).nth(1).and_then(|outer| change.base.definition(outer));
        block.is_some_and(|block| {
            block.kind == DefinitionKind::Impl
                && words(
                    change.text_of(Side::Base, symbol.file).code_lines(block.start_line..=block.name_line),
                )
                .any(|word| word == "for")
                && !change.base.graph().edges_from(symbol).any(|edge| edge.kind == EdgeKind::Override)
        })
    }
}
