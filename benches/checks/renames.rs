//! Renames a definition and none of its callers, and sees whether a `broken-caller` names it.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use tracegate_checks::{Change, Source};
use tracegate_domain::{ChangeKind, Content, Edit, FileChange};
use tracegate_index::{DefinitionKind, Format, IndexedFile, Language, Place, Snapshot, Symbol, parse};

use crate::project::Edited;
use crate::{Project, Result};

const SUFFIX: &str = "Renamed";

/// Where a function stands that a compiler or a test run saw called by this name.
pub struct Called {
    pub path: String,
    pub line: u32,
    pub name: String,
}

pub fn run(mut project: Project, called: &[Called], count: usize, seed: u64) -> Result<()> {
    let commit = project.repository.resolve("HEAD")?;
    let files = project.index(commit)?;
    let base = Snapshot::new(commit, files.clone());
    let places: BTreeSet<Place> = called.iter().filter_map(|called| place_of(&base, called)).collect();
    let mut symbols: Vec<Symbol> = places.into_iter().filter_map(|place| base.symbol_at(place)).collect();
    symbols.sort_by_cached_key(|symbol| {
        let mut hasher = DefaultHasher::new();
        (seed, symbol.path, &symbol.name, symbol.definition.name_line).hash(&mut hasher);
        hasher.finish()
    });

    for kind in [DefinitionKind::Function, DefinitionKind::Method] {
        let (mut tried, mut caught, mut named) = (0, 0, 0);
        for symbol in symbols.iter().filter(|symbol| symbol.definition.kind == kind) {
            if tried == count {
                break;
            }
            let Some((head, change)) = rename(&mut project, &base, &files, symbol)? else { continue };
            let findings = Change::new(&base, &head, &[change], &project).broken_callers();
            let findings = findings.map_err(|cause| cause.message)?;
            tried += 1;
            caught += usize::from(!findings.is_empty());
            named += usize::from(findings.iter().any(|finding| finding.title.contains(SUFFIX)));
            if findings.is_empty() {
                let has_errors = base.file(symbol.place.file).facts.has_syntax_errors;
                let remark = if has_errors { ", in a file that does not parse" } else { "" };
                println!("  missed {}:{} {}{remark}", symbol.path, symbol.definition.name_line, symbol.name);
            }
        }
        println!("{}: caught {caught} of {tried}, and gave the new name of {named}", kind.as_str());
    }
    Ok(())
}

fn place_of(base: &Snapshot, called: &Called) -> Option<Place> {
    let file = base.file_id(&called.path)?;
    let mut definitions = (0..).zip(&base.file(file).facts.definitions);
    let (at, _) = definitions.find(|(_, it)| it.name == called.name && it.name_line == called.line)?;
    Some(Place::of_definition(file, at))
}

/// `None` where no caller depends on the name, as with a default export.
fn rename(
    project: &mut Project,
    base: &Snapshot,
    files: &[IndexedFile],
    symbol: &Symbol,
) -> Result<Option<(Snapshot, FileChange)>> {
    let (name, path, facts) = (&symbol.definition.name, symbol.path, &base.file(symbol.place.file).facts);
    let text = project.read(base.commit(), path).map_err(|cause| cause.message)?.unwrap_or_default();
    let mut lines: Vec<String> = String::from_utf8_lossy(&text).split('\n').map(str::to_owned).collect();
    // Outside Java, namesakes are one function: its overloads, or its variants for each platform.
    let is_same = |other: &&tracegate_index::Definition| match Language::of_path(path) {
        Some(Language::Java) => *other == symbol.definition,
        _ => other.parent == symbol.definition.parent && facts.qualified_name(other) == symbol.name,
    };
    let mut edits = Vec::new();
    for number in facts.definitions.iter().filter(is_same).map(|it| it.name_line).collect::<BTreeSet<_>>() {
        let line = &mut lines[number as usize - 1];
        let Some(end) = end_of_name(line, name).filter(|end| !is_only_a_label(&line[..end - name.len()]))
        else {
            return Ok(None);
        };
        line.insert_str(end, SUFFIX);
        edits.push(Edit { old_start: number, removed: 1, new_start: number, added: 1 });
    }

    let (text, mut files) = (lines.join("\n").into_bytes(), files.to_vec());
    for file in files.iter_mut().filter(|file| file.path == path) {
        file.facts = Arc::new(parse(Format::of_path(path).ok_or("no source file")?, &text));
    }
    let commit = "1".repeat(40).parse()?;
    project.edited = Some(Edited { commit, parent: base.commit(), path: path.to_owned(), text });
    let version = project.versions.get(&(base.commit(), path.to_owned())).cloned();
    let (kind, content) = (ChangeKind::Modified, Content::Text);
    let change = FileChange { kind, old: version.clone(), new: version, content, edits };
    Ok(Some((Snapshot::new(commit, files), change)))
}

/// The name before a list of parameters, or else its first.
fn end_of_name(line: &str, name: &str) -> Option<usize> {
    let is_word = |letter: char| letter.is_alphanumeric() || "_$".contains(letter);
    let starts = line.match_indices(name).map(|(at, _)| at).filter(|at| !line[..*at].ends_with(is_word));
    let ends = starts.map(|at| at + name.len()).filter(|end| !line[*end..].starts_with(is_word));
    let is_assigned = |end: &usize| line[*end..].trim_start().starts_with(['=', ':']);
    ends.min_by_key(|end| !is_assigned(end) && !line[*end..].trim_start().starts_with(['(', '<']))
}

/// Whether the text before a name makes it that of a function which is known by another.
fn is_only_a_label(before: &str) -> bool {
    before.contains("function")
        && (before.contains("export default") || before.contains('=') || before.contains("return "))
}
