//! Uses that are cut off from a definition which is still there, in ways that the graph leaves open.

use std::sync::LazyLock;

use regex::Regex;
use tracegate_index::{Edge, EdgeKind, FileId, Language, Place};

use crate::change::{Change, Side, edited};
use crate::text::{Text, pattern, words};

static EXPORTED_OBJECT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b module \. exports \s* = \s* \{"));
static EXPORTED_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b exports \. (\w+)"));
static EXPORTS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b exports \b"));
static MAY_HAVE_DEFAULT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b (?: export | as ) \s+ default \b | [{,] \s* default \s* [,}] | \b exports \b | \b export \s* =",
    )
});

/// `old` led to `symbol` at the base, and `new` are the edges of that name and line in `user` at the head.
pub fn is_cut_off(change: &Change, user: FileId, old: &Edge, symbol: Place, new: &[&Edge]) -> bool {
    let Some(definition) = change.base.definition(symbol).filter(|it| it.parent.is_none()) else {
        return false;
    };
    let home = change.counterpart(Side::Base, symbol.file);
    let leads_nowhere = new.iter().all(|edge| edge.target().is_none());
    match (change.language(Side::Head, user), home) {
        // An import names the package, and one that is gone looks like a dependency.
        (Language::Java, _) => {
            let path = change.path(Side::Base, symbol.file);
            old.kind == EdgeKind::Import && leads_nowhere && change.head.file_id(path).is_none()
        }
        (Language::JavaScript, Some(home)) if home != user && !change.edits(Side::Head, home).is_empty() => {
            let (before, now) = (change.text_of(Side::Base, symbol.file), change.text_of(Side::Head, home));
            let leads_home = |edge: &Edge| edge.target() == Some(Place::of_file(home));
            let has =
                |text: &Text| common_exports(text).map(|names| names.contains(&definition.name.as_str()));
            let has_lost_default = old.kind == EdgeKind::Import
                && new.iter().any(|edge| leads_home(edge))
                && MAY_HAVE_DEFAULT.is_match(before.code())
                && !MAY_HAVE_DEFAULT.is_match(now.code());
            has_lost_default
                || leads_nowhere
                    && (has(&before), has(&now)) == (Some(true), Some(false))
                    && change.head.graph().edges_in(user).iter().any(leads_home)
                    && !is_named_anew(change, user, &definition.name)
        }
        _ => false,
    }
}

/// Whether the user may now get the name from elsewhere.
fn is_named_anew(change: &Change, user: FileId, name: &str) -> bool {
    let (text, edits) = (change.text_of(Side::Head, user), change.edits(Side::Head, user));
    let mut added = edited(edits, Side::Head, 1..=u32::MAX);
    added.any(|line| words(text.code_line(line)).any(|word| word == name || word == "require"))
}

/// The words in what a CommonJS module exports, if it spells out all of that.
fn common_exports(text: &Text) -> Option<Vec<&str>> {
    let code = text.code();
    let mut names: Vec<_> =
        EXPORTED_NAME.captures_iter(code).filter_map(|it| Some(it.get(1)?.as_str())).collect();
    let mut understood = names.len();
    for opening in EXPORTED_OBJECT.find_iter(code) {
        let mut depths = code[opening.end()..].bytes().scan(1, |depth, byte| {
            *depth += i32::from(byte == b'{') - i32::from(byte == b'}');
            Some(*depth)
        });
        let object = &text.raw()[opening.end()..][..depths.position(|depth| depth == 0)?];
        if object.contains("...") || object.contains("]:") {
            return None;
        }
        names.extend(words(object));
        understood += 1;
    }
    (understood > 0 && understood == EXPORTS.find_iter(code).count()).then_some(names)
}
