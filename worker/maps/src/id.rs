//! Node ids: `file:shop/cart.py` and `symbol:shop/cart.py#Cart.total`. A later namesake is `symbol2:` and so on.

use tracegate_index::{Snapshot, Symbol};

pub fn of_file(path: &str) -> String {
    format!("file:{path}")
}

pub fn of_symbol(snapshot: &Snapshot, symbol: &Symbol<'_>) -> String {
    let facts = &snapshot.file(symbol.place.file).facts;
    let earlier = &facts.definitions[..symbol.place.definition.unwrap_or(0) as usize];
    let namesakes = earlier
        .iter()
        .filter(|other| other.name == symbol.definition.name && facts.qualified_name(other) == symbol.name);
    match namesakes.count() {
        0 => format!("symbol:{}#{}", symbol.path, symbol.name),
        count => format!("symbol{}:{}#{}", count + 1, symbol.path, symbol.name),
    }
}
