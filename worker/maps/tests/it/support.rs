use std::sync::Arc;

use tracegate_domain::CommitSha;
use tracegate_index::{IndexedFile, Language, Snapshot, parse};

pub fn snapshot(files: &[(impl AsRef<str>, impl AsRef<str>)]) -> Snapshot {
    let files = files.iter().map(|(path, text)| {
        let language = Language::of_path(path.as_ref()).expect("a source file");
        IndexedFile { path: path.as_ref().into(), facts: Arc::new(parse(language, text.as_ref().as_bytes())) }
    });
    Snapshot::new(CommitSha([1; 20]), files.collect())
}
