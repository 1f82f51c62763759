use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use tracegate_index::Language;
use tracegate_testkit::repo::TestRepo;

/// A repository of one commit, with loose objects as `git add` leaves them.
pub fn copy() -> TestRepo {
    let project = std::env::var_os("TRACEGATE_BENCH_REPOSITORY").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    let project = std::path::absolute(project).expect("a path");
    let source = TestRepo::new();
    source.git(&["--work-tree", &project.to_string_lossy(), "add", "."]);
    source.git(&["checkout-index", "--all"]);
    source.commit("Start");
    source
}

pub fn paths(source: &TestRepo) -> Vec<String> {
    source.git(&["ls-files", "-z"]).split_terminator('\0').map(String::from).collect()
}

/// Moves every line of some source files, which are spread over the project.
pub fn change(source: &TestRepo, files: usize, round: usize) {
    let mut sources = paths(source);
    sources.retain(|path| Language::of_path(path).is_some() && read(source, path).len() > 4_096);
    for path in sources.iter().skip(round).step_by((sources.len() / files).max(1)).take(files) {
        source.write(path, [b"\n", &read(source, path)[..]].concat());
    }
    source.commit("Change");
}

/// The project several times over, in one pack without deltas. The copies share no blob.
pub fn multiplied(source: &TestRepo, times: usize) -> TestRepo {
    let large = TestRepo::new();
    for path in paths(source) {
        let mut bytes = read(source, &path);
        for copy in 0..times {
            large.write(format!("copy_{copy}/{path}"), &bytes);
            bytes.extend(b" \n");
        }
    }
    large.commit("Start");
    large.git(&["repack", "-a", "-d", "--quiet", "--window=0"]);
    large
}

/// The floor under an index of a Python project: tree-sitter alone, on one core, over files that are in memory.
pub fn bare_parse(source: &TestRepo) -> Duration {
    let python = paths(source).into_iter().filter(|path| Language::of_path(path) == Some(Language::Python));
    let texts: Vec<_> = python.map(|path| read(source, &path)).collect();
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).expect("the grammar fits");
    let started = Instant::now();
    texts.iter().for_each(|text| drop(parser.parse(text, None)));
    started.elapsed()
}

/// Nothing for a link that leads to no file.
fn read(source: &TestRepo, path: &str) -> Vec<u8> {
    fs::read(source.path().join(path)).unwrap_or_default()
}

pub fn bytes_below(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| bytes_below(&entry.expect("an entry").path())).sum(),
        Err(_) => path.metadata().expect("a file").len(),
    }
}
