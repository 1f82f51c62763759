mod capabilities;
mod hostile;
mod properties;
mod reach;

use std::sync::Arc;

use tracegate_domain::CommitSha;
use tracegate_index::{Edge, Format, IndexedFile, Snapshot, Target, parse};

fn snapshot<P: AsRef<str>, T: AsRef<[u8]>>(files: impl IntoIterator<Item = (P, T)>) -> Snapshot {
    let indexed = |(path, text): (P, T)| {
        let facts = Arc::new(parse(Format::of_path(path.as_ref()).unwrap(), text.as_ref()));
        IndexedFile { path: path.as_ref().to_owned(), facts }
    };
    Snapshot::new(CommitSha([0; 20]), files.into_iter().map(indexed).collect())
}

/// `path#Class.method`, a path alone, or why there is no target.
fn target(snapshot: &Snapshot, edge: &Edge) -> String {
    match edge.to {
        Target::Inside(place) => match snapshot.symbol_at(place) {
            Some(symbol) => format!("{}#{}", symbol.path, symbol.name),
            None => snapshot.file(place.file).path.clone(),
        },
        absent => format!("{absent:?}").to_lowercase(),
    }
}
