//! What keeps a runner from finding a test that is still written.

use tracegate_index::{DefinitionKind, EdgeKind, FileId, Language, Place};

use crate::change::{Change, Side, across};

/// Whether the usual runners collect a test. A project may set other rules, so only a change in this tells anything.
pub fn is_collected(change: &Change, side: Side, test: Place) -> bool {
    let snapshot = change.snapshot(side);
    let Some(own) =
        snapshot.definition(test).filter(|_| change.language(side, test.file) == Language::Python)
    else {
        return true;
    };
    let (text, graph) = (change.text_of(side, test.file), snapshot.graph());
    let is_replaced = text.lines_with(&own.name).iter().filter(|line| **line > own.end_line).any(|line| {
        let later = snapshot.definition(snapshot.place_at(test.file, *line));
        later.is_some_and(|it| (&it.name, it.parent, it.name_line) == (&own.name, own.parent, *line))
            && text.headers(*line).next() == text.headers(own.name_line).next()
    });
    let file = change.path(side, test.file).rsplit('/').next().unwrap_or_default();
    let is_file_found = file.starts_with("test") || file.ends_with("_test.py") || file.ends_with("_tests.py");
    let class = snapshot.outward(test).nth(1).and_then(|outer| Some((outer, snapshot.definition(outer)?)));
    let is_found = class.map_or(is_file_found, |(class, it)| {
        graph.edges_to(class).any(|edge| edge.kind == EdgeKind::Inherit)
            || is_file_found
                && (it.name.starts_with("Test")
                    || graph.edges_from(class).any(|edge| edge.kind == EdgeKind::Inherit))
    });
    is_found && !is_replaced && !text.header(own).contains("@pytest.fixture")
}

/// At the base, the Rust files that stay as they are and lose the `mod` that made them part of their crate.
pub fn undeclared(change: &Change) -> Vec<FileId> {
    let parents = change.files.iter().filter_map(|file| change.id(Side::Base, file));
    let parents = parents.filter(|file| change.language(Side::Base, *file) == Language::Rust);
    let declarations = parents.flat_map(|parent| {
        change.base.graph().edges_in(parent).iter().filter(move |edge| {
            edge.kind == EdgeKind::Import
                && across(change.edits(Side::Base, parent), Side::Base, edge.line).is_err()
                && change.text_of(Side::Base, parent).code_line(edge.line).contains("mod ")
        })
    });
    let is_left = |old: &Place| {
        let path = change.path(Side::Base, old.file);
        let name =
            path.trim_end_matches(".rs").trim_end_matches("/mod").rsplit('/').next().unwrap_or_default();
        let still_declares =
            |file: FileId| change.text_of(Side::Head, file).code().contains(&format!("mod {name};"));
        old.definition.is_none()
            && change.changed(Side::Base, path).is_none()
            && !change.source.is_ignored(path)
            && change
                .head
                .file_id(path)
                .is_some_and(|now| change.head.graph().edges_to(Place::of_file(now)).next().is_none())
            && !change.files.iter().filter_map(|file| change.id(Side::Head, file)).any(still_declares)
    };
    declarations.filter_map(|edge| edge.target()).filter(is_left).map(|module| module.file).collect()
}

/// It runs before each test of its class or file, so what it skips is that class or file.
pub fn is_hook(name: &str, kind: DefinitionKind) -> bool {
    const HOOKS: &str =
        "setUp setUpClass setUpModule asyncSetUp setup_method setup_class setup_module SetupTest SetupSuite";
    kind != DefinitionKind::Test && HOOKS.split(' ').any(|hook| hook == name)
}
