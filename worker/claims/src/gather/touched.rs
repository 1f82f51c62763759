//! What a change really takes from each file, as against what it only moves or reformats.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::RangeInclusive;

use rayon::prelude::*;
use tracegate_domain::{Content, Edit, FileChange, Site, counted};
use tracegate_git::{GitError, Repository};
use tracegate_index::{Definition, DefinitionKind, FileFacts, Snapshot};
use tracegate_llm::is_secret_path;

use super::files::{self, MAX_FILE_BYTES, extension, is_document};
use super::lexer::{self, Line};
use crate::prose::{is_code_name, occurrences, words};

/// Of both versions of all changed files.
const MAX_CHANGED_BYTES: u64 = 96 << 20;

pub struct Touched<'a> {
    pub change: &'a FileChange,
    /// At the merge base. A new file has no lines there.
    pub path: &'a str,
    pub old: Vec<Line>,
    pub new: Vec<Line>,
    pub facts: Option<&'a FileFacts>,
    /// Those that alter more than comments and layout.
    pub edits: Vec<Edit>,
    /// Old lines whose code is nowhere among what the change adds.
    pub lost: BTreeSet<u32>,
    /// Old lines whose comment is nowhere among what the change adds.
    pub dropped: HashSet<u32>,
    /// The words of the code in `new`.
    pub words: HashSet<String>,
    /// Definitions, keys and fields that are gone, with the lines that they had.
    pub subjects: BTreeMap<String, RangeInclusive<u32>>,
}

/// `indexes` are those of the merge base and the head.
pub fn read<'a>(
    repository: &Repository,
    changes: &'a [FileChange],
    indexes: Option<[&'a Snapshot; 2]>,
    missing: &mut Vec<String>,
) -> Vec<Touched<'a>> {
    let is_code = |change: &&FileChange| {
        let is_listing = extension(change.path()) == "lock"
            || change.path().contains("-lock.")
            || change.path().ends_with("go.sum");
        matches!(change.content, Content::TooLarge)
            || !change.edits.is_empty()
                && !is_listing
                && !is_document(change.path())
                && change
                    .versions()
                    .all(|version| files::is_readable(version) && !is_secret_path(&version.path))
    };
    let (mut room, mut unread) = (MAX_CHANGED_BYTES, 0);
    let fits = |change: &&FileChange| {
        let sizes: Vec<_> =
            change.versions().map(|version| repository.blob_size(version.blob).unwrap_or(u64::MAX)).collect();
        let left = sizes
            .iter()
            .all(|size| *size <= MAX_FILE_BYTES)
            .then(|| room.checked_sub(sizes.iter().sum()))
            .flatten();
        (room, unread) = (left.unwrap_or(room), unread + usize::from(left.is_none() && change.old.is_some()));
        left.is_some()
    };
    let chosen: Vec<_> = changes.iter().filter(is_code).filter(fits).collect();
    let count = chosen.len();
    let mut touched: Vec<_> =
        chosen.into_par_iter().filter_map(|change| Touched::read(repository, change, indexes).ok()).collect();
    unread += count - touched.len();
    if unread > 0 {
        missing.push(format!(
            "Not searched for claims: {}, too large or unreadable.",
            counted(unread, "changed file")
        ));
    }

    let added = || touched.iter().flat_map(|file| file.change.edits.iter().flat_map(|edit| file.added(edit)));
    let added_text: HashSet<_> =
        added().flat_map(|line| [squashed(&line.code), squashed(&line.comment)]).collect();
    let added_words: HashSet<_> = added().flat_map(|line| words(&line.code)).map(str::to_owned).collect();
    let defined = |change: &FileChange| indexes?[1].facts(&change.new.as_ref()?.path);
    let defined: HashSet<_> = changes
        .iter()
        .filter_map(defined)
        .flat_map(|facts| &facts.definitions)
        .map(|it| it.name.as_str())
        .collect();
    touched.par_iter_mut().for_each(|file| {
        file.note_losses(&added_text);
        file.note_subjects(&added_words, &defined);
    });
    touched
}

/// Without what a formatter changes.
fn squashed(code: &str) -> String {
    code.chars()
        .filter(|character| !character.is_whitespace() && !"\"'(),;{}\\".contains(*character))
        .collect()
}

pub fn removed_lines(edit: &Edit) -> std::ops::Range<u32> {
    edit.old_start..edit.old_start + edit.removed
}

fn slice(lines: &[Line], start: u32, count: u32) -> &[Line] {
    lines
        .get(start.saturating_sub(1) as usize..)
        .and_then(|rest| rest.get(..count as usize))
        .unwrap_or_default()
}

impl<'a> Touched<'a> {
    fn read(
        repository: &Repository,
        change: &'a FileChange,
        indexes: Option<[&'a Snapshot; 2]>,
    ) -> Result<Self, GitError> {
        let [old, new] = [&change.old, &change.new].map(|version| match version {
            Some(file) => {
                files::text(repository, file).map(|text| lexer::lines(&file.path, &text.unwrap_or_default()))
            }
            None => Ok(Vec::new()),
        });
        let (old, new) = (old?, new?);
        let code = |lines: &[Line]| lines.iter().map(|line| squashed(&line.code)).collect::<String>();
        let alters = |edit: &&Edit| {
            code(slice(&old, edit.old_start, edit.removed)) != code(slice(&new, edit.new_start, edit.added))
        };
        let path = change.old.as_ref().map_or(change.path(), |old| &old.path);
        let distinct: HashSet<_> = new.iter().flat_map(|line| words(&line.code)).collect();
        Ok(Self {
            change,
            path,
            facts: indexes.and_then(|[base, _]| base.facts(path)),
            edits: change.edits.iter().filter(alters).copied().collect(),
            lost: BTreeSet::new(),
            dropped: HashSet::new(),
            words: distinct.into_iter().map(str::to_owned).collect(),
            subjects: BTreeMap::new(),
            old,
            new,
        })
    }

    /// `number` is that of a line in `old`.
    pub fn line(&self, number: u32) -> &Line {
        &self.old[number as usize - 1]
    }

    pub fn added(&self, edit: &Edit) -> &[Line] {
        slice(&self.new, edit.new_start, edit.added)
    }

    /// The edit that removes or replaces an old line.
    pub fn edit_at(&self, line: u32) -> Option<&Edit> {
        let edits = &self.change.edits;
        edits[..edits.partition_point(|edit| edit.old_start <= line)]
            .last()
            .filter(|edit| removed_lines(edit).contains(&line))
    }

    /// Whether the edit leaves at most half as many lines of code as it found.
    pub fn shrinks(&self, edit: &Edit) -> bool {
        let count = |lines: &[Line]| lines.iter().filter(|line| !line.code.is_empty()).count();
        edit.added == 0
            || edit.added <= 200
                && count(self.added(edit)) * 2
                    <= count(slice(&self.old, edit.old_start, edit.removed.min(1000)))
    }

    pub fn site(&self, lines: RangeInclusive<u32>, names: Vec<String>, removed: bool) -> Site {
        Site {
            path: self.path.to_owned(),
            start_line: *lines.start(),
            end_line: *lines.end(),
            names,
            removed,
        }
    }

    pub fn definitions(&self) -> impl Iterator<Item = &'a Definition> + use<'a> {
        let all = self.facts.into_iter().flat_map(|facts| &facts.definitions);
        all.filter(|it| {
            !matches!(it.kind, DefinitionKind::Impl | DefinitionKind::Test) && !it.name.starts_with("__")
        })
    }

    fn note_losses(&mut self, added: &HashSet<String>) {
        let is_gone = |text: &str| text.contains(char::is_alphanumeric) && !added.contains(&squashed(text));
        let numbered = |edit: &Edit| removed_lines(edit).zip(slice(&self.old, edit.old_start, edit.removed));
        self.lost = self
            .edits
            .iter()
            .flat_map(numbered)
            .filter(|(_, line)| is_gone(&line.code))
            .map(|(number, _)| number)
            .collect();
        let removed = self.change.edits.iter().flat_map(numbered);
        self.dropped = removed.filter(|(_, line)| is_gone(&line.comment)).map(|(number, _)| number).collect();
    }

    fn note_subjects(&mut self, added_words: &HashSet<String>, defined: &HashSet<&str>) {
        let mut subjects = BTreeMap::new();
        for definition in self
            .definitions()
            .filter(|it| self.lost.contains(&it.name_line) && !defined.contains(it.name.as_str()))
        {
            // What is now imported under the same name is still there.
            if !added_words.contains(&definition.name) {
                subjects
                    .entry(definition.name.clone())
                    .or_insert(definition.start_line..=definition.end_line);
            }
        }
        for &number in &self.lost {
            let code = &self.line(number).code;
            let is_gone = |word: &&str| {
                is_code_name(word) && !self.words.contains(*word) && !added_words.contains(*word)
            };
            for word in
                words(code).take(100).filter(is_gone).filter(|word| is_key(code, word, self.facts.is_some()))
            {
                subjects.entry(word.to_owned()).or_insert(number..=number);
            }
        }
        self.subjects = subjects;
    }
}

/// Whether the line gives the word a meaning that others can rely on: as a key, a field or a setting.
fn is_key(code: &str, word: &str, is_indexed: bool) -> bool {
    occurrences(code, word).any(|at| {
        let (before, after) = (&code[..at], &code[at + word.len()..]);
        let is_given = after.starts_with(':') && !after.starts_with("::")
            || after.trim_start().starts_with('=') && !after.contains("==");
        before.ends_with(['"', '\'']) && after.starts_with(['"', '\''])
            || is_given
                && (before.ends_with('.') || !is_indexed || before.is_empty() && after.starts_with(':'))
    })
}
