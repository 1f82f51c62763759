//! `broken-caller`: a symbol that was removed, renamed, moved or changed while code still depends on it.

mod added;
mod builtins;
mod excuses;
mod exports;
mod guards;
mod implementations;
mod privacy;
mod proof;
mod report;
mod shadowed;
mod uses;

use std::collections::{BTreeMap, HashSet};

use tracegate_domain::Finding;
use tracegate_index::{DefinitionKind, EdgeKind, Format, Language, Place, Snapshot};

use self::proof::{Judge, Proof};
use self::uses::{Sign, Use};
use crate::change::{Change, Side};
use crate::text::words;

pub const BROKEN_CALLER: &str = "broken-caller";

pub fn find(change: &Change) -> Vec<Finding> {
    let mut old_paths = change.files.iter().filter_map(|file| Side::Base.path(file));
    if !old_paths.any(|path| Format::of_path(path).is_some()) {
        return Vec::new();
    }
    let mut uses = uses::find(change);
    uses.extend(shadowed::find(change));
    uses.retain(|found| is_suspect(change, found));
    let (guarded, mut uses): (Vec<_>, Vec<_>) =
        uses.into_iter().partition(|found| guards::is_guarded(change, found));
    // A file that guards the import is ready to do without the name.
    let imports = guarded.iter().filter(|found| found.kind == EdgeKind::Import);
    let optional: HashSet<_> = imports.map(|found| (found.file, found.symbol)).collect();
    uses.retain(|found| found.kind == EdgeKind::Import || !optional.contains(&(found.file, found.symbol)));
    let judge = Judge::new(change, &uses);
    let (misfits, dangling) = uses.into_iter().partition(|found| matches!(found.sign, Sign::Misfit(_)));

    let mut broken: BTreeMap<Place, Vec<(Use, Proof)>> = BTreeMap::new();
    for (symbol, uses) in by_symbol(dangling) {
        broken.entry(culprit(change, symbol)).or_default().extend(judge.broken(symbol, &uses));
    }
    let mut unimplemented = implementations::find(change);
    unimplemented.retain(|(method, _)| broken.get(method).is_none_or(Vec::is_empty));
    let unimplemented = unimplemented
        .into_iter()
        .filter_map(|(method, declared)| report::unimplemented(change, method, &declared));
    let lost = broken.into_iter().filter_map(|(symbol, uses)| report::lost(change, symbol, uses));
    let changed =
        by_symbol(misfits).into_iter().filter(|(function, _)| change.is_parsed(Side::Head, function.file));
    let changed = changed.filter_map(|(function, calls)| report::misfit(change, function, calls));
    let hidden =
        privacy::find(change).into_iter().filter_map(|(symbol, uses)| report::hidden(change, symbol, uses));
    lost.chain(unimplemented)
        .chain(changed)
        .chain(hidden)
        .filter_map(|draft| change.finding(BROKEN_CALLER, draft))
        .collect()
}

/// A use that merely drifted counts only if what it meant is gone.
fn is_suspect(change: &Change, found: &Use) -> bool {
    if found.kind == EdgeKind::Override {
        return change.removed().contains(found.symbol) && must_override(change, found);
    }
    found.sign != Sign::Adrift
        || change.removed().contains(found.symbol)
        || change.counterpart(Side::Base, found.symbol.file).is_none()
}

/// Whether the compiler refuses the method once it overrides nothing.
fn must_override(change: &Change, method: &Use) -> bool {
    change.language(Side::Head, method.file) == Language::Rust
        || is_marked_override(change, change.head.place_at(method.file, method.line))
}

fn is_marked_override(change: &Change, method: Place) -> bool {
    change.head.definition(method).is_some_and(|it| {
        let text = change.text_of(Side::Head, method.file);
        words(text.header(it)).any(|word| word.eq_ignore_ascii_case("override"))
    })
}

fn by_symbol(uses: Vec<Use>) -> BTreeMap<Place, Vec<Use>> {
    let mut all: BTreeMap<Place, Vec<Use>> = BTreeMap::new();
    uses.into_iter().for_each(|found| all.entry(found.symbol).or_default().push(found));
    all
}

/// The outermost thing that went with the symbol: its file, its class, or itself.
fn culprit(change: &Change, symbol: Place) -> Place {
    let path = change.path(Side::Base, symbol.file);
    let has_left = change.changed(Side::Base, path).is_some_and(|file| Side::Head.path(file) != Some(path));
    let is_a_module = !matches!(change.language(Side::Base, symbol.file), Language::Go | Language::Java);
    let removed = change.base.outward(symbol).filter(|outer| change.removed().contains(*outer)).last();
    let is_deleted = change.counterpart(Side::Base, symbol.file).is_none();
    match removed {
        Some(outermost) if !(is_deleted && is_a_module) => outermost,
        _ if has_left && is_a_module => Place::of_file(symbol.file),
        _ => symbol,
    }
}

/// Whether a definition at the base is reached through a type or an object, and not by its bare name.
fn is_member(change: &Change, symbol: Place) -> bool {
    use DefinitionKind::{Function, Method, Module, Test};
    let parent = change.base.outward(symbol).nth(1).and_then(|outer| change.base.definition(outer));
    change.base.definition(symbol).is_some_and(|it| it.owner.is_some() || it.kind == Method)
        || parent.is_some_and(|parent| !matches!(parent.kind, Function | Method | Module | Test))
}

/// The plain name of what it is a member of.
fn owner(snapshot: &Snapshot, member: Place) -> Option<&str> {
    let outer = || Some(snapshot.definition(snapshot.outward(member).nth(1)?)?.name.as_str());
    snapshot.definition(member)?.owner.as_deref().or_else(outer)
}
