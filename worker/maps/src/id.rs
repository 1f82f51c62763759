//! Node ids: `file:shop/cart.py` and `symbol:shop/cart.py#Cart.total`. A later namesake is `symbol2:` and so on.

use tracegate_index::{Place, Snapshot, Symbol};

pub fn of_file(path: &str) -> String {
    format!("file:{path}")
}

pub fn of_symbol(snapshot: &Snapshot, symbol: &Symbol<'_>) -> String {
    let facts = &snapshot.file(symbol.place.file).facts;
    let earlier = &facts.definitions[..symbol.place.definition.unwrap_or(0) as usize];
    let namesakes = earlier
        .iter()
        .filter(|other| symbol.name.ends_with(&other.name) && facts.qualified_name(other) == symbol.name);
    match namesakes.count() {
        0 => format!("symbol:{}#{}", symbol.path, symbol.name),
        count => format!("symbol{}:{}#{}", count + 1, symbol.path, symbol.name),
    }
}

pub fn of_directory(path: &str) -> String {
    if path.is_empty() { "repository".to_owned() } else { format!("directory:{path}") }
}

pub fn directory(id: &str) -> Option<&str> {
    id.strip_prefix("directory:")
}

/// The page of a node's children that starts at `offset`.
pub fn of_page(parent: &str, offset: usize) -> String {
    format!("more:{offset}:{parent}")
}

pub fn page(id: &str) -> Option<(&str, usize)> {
    let (offset, parent) = id.strip_prefix("more:")?.split_once(':')?;
    Some((parent, offset.parse().ok()?))
}

/// The file or symbol that has the id.
pub fn place(snapshot: &Snapshot, id: &str) -> Option<Place> {
    let (kind, rest) = id.split_once(':')?;
    if kind == "file" {
        return snapshot.file_id(rest).map(Place::of_file);
    }
    let earlier = match kind.strip_prefix("symbol")? {
        "" => 0,
        ordinal => ordinal.parse::<usize>().ok()?.checked_sub(1)?,
    };
    // Both a path and a name may have a `#` of their own.
    rest.match_indices('#').find_map(|(at, _)| {
        let (file, name) = (snapshot.file_id(&rest[..at])?, &rest[at + 1..]);
        let facts = &snapshot.file(file).facts;
        let mut namesakes = (0..)
            .zip(&facts.definitions)
            .filter(|(_, found)| name.ends_with(&found.name) && facts.qualified_name(found) == name);
        namesakes.nth(earlier).map(|(position, _)| Place::of_definition(file, position))
    })
}
