//! Two commits in memory. What concerns secrets is tested in the review, with the real masker.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use tracegate_checks::{Change, Outcome, Source};
use tracegate_domain::{
    Cause, CauseKind, ChangeKind, CommitSha, Content, Edit, FileChange, FileMode, FileVersion, Finding,
};
use tracegate_index::{Format, IndexedFile, Snapshot, parse};

type Files = BTreeMap<String, String>;

#[derive(Clone)]
pub struct Pull {
    sides: [Files; 2],
    /// Old paths by new.
    renames: BTreeMap<String, String>,
    pub is_damaged: bool,
}

fn commit(side: usize) -> CommitSha {
    (side + 1).to_string().repeat(40).parse().expect("a commit")
}

impl Pull {
    pub fn on(files: &[(&str, &str)]) -> Self {
        let files: Files = files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
        Self { sides: [files.clone(), files], renames: BTreeMap::new(), is_damaged: false }
    }

    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) -> Self {
        assert!(self.sides[1][path].contains(old), "{path} has no {old:?}");
        self.write(path, &self.sides[1][path].replace(old, new))
    }

    pub fn write(&self, path: &str, text: &str) -> Self {
        let mut next = self.clone();
        next.sides[1].insert(path.to_owned(), text.to_owned());
        next
    }

    pub fn delete(&self, path: &str) -> Self {
        let mut next = self.clone();
        next.sides[1].remove(path);
        next
    }

    pub fn rename(&self, from: &str, to: &str) -> Self {
        let mut next = self.write(to, &self.sides[1][from]).delete(from);
        next.renames.insert(to.to_owned(), from.to_owned());
        next
    }

    pub fn run<T>(&self, check: impl Fn(&Change) -> T) -> T {
        let [base, head] = [0, 1].map(|side| {
            let indexed = self.sides[side].iter().filter_map(|(path, text)| {
                Some(IndexedFile {
                    path: path.clone(),
                    facts: Arc::new(parse(Format::of_path(path)?, text.as_bytes())),
                })
            });
            Snapshot::new(commit(side), indexed.collect())
        });
        check(&Change::new(&base, &head, &self.changes(), self))
    }

    pub fn outcome(&self) -> Outcome {
        self.run(|change| change.check()).expect("readable")
    }

    pub fn broken(&self) -> Vec<Finding> {
        self.run(|change| change.broken_callers()).expect("readable")
    }

    pub fn weakened(&self) -> Vec<Finding> {
        self.run(|change| change.weakened_tests()).expect("readable")
    }

    fn changes(&self) -> Vec<FileChange> {
        let [old, new] = &self.sides;
        let present = new.keys().map(|path| (self.renames.get(path).unwrap_or(path), Some(path)));
        let is_deleted =
            |path: &&String| !new.contains_key(*path) && self.renames.values().all(|it| it != *path);
        let all = present.chain(old.keys().filter(is_deleted).map(|path| (path, None)));
        let version = |path: &String| FileVersion {
            path: path.clone(),
            blob: "0".repeat(40).parse().expect("a blob"),
            mode: FileMode::Regular,
        };
        let changes = all.map(|(from, to)| FileChange {
            kind: ChangeKind::Modified,
            old: old.contains_key(from).then(|| version(from)),
            new: to.map(version),
            content: Content::Text,
            edits: edits(old.get(from).map_or("", |it| it), to.map_or("", |to| &new[to])),
        });
        changes.filter(|change| !change.edits.is_empty() || change.renamed_from().is_some()).collect()
    }
}

/// By the longest common sequence of lines.
fn edits(old: &str, new: &str) -> Vec<Edit> {
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let mut common = vec![vec![0; new.len() + 1]; old.len() + 1];
    for (i, j) in (0..old.len()).rev().flat_map(|i| (0..new.len()).rev().map(move |j| (i, j))) {
        common[i][j] =
            if old[i] == new[j] { common[i + 1][j + 1] + 1 } else { common[i + 1][j].max(common[i][j + 1]) };
    }
    let (mut i, mut j, mut edits) = (0, 0, Vec::new());
    while i < old.len() || j < new.len() {
        let (first_old, first_new) = (i, j);
        while old.get(i) != new.get(j) {
            if j == new.len() || i < old.len() && common[i + 1][j] >= common[i][j + 1] {
                i += 1
            } else {
                j += 1
            }
        }
        let [old_start, removed, new_start, added] =
            [first_old + 1, i - first_old, first_new + 1, j - first_new].map(|it| it as u32);
        edits.extend((removed + added > 0).then_some(Edit { old_start, removed, new_start, added }));
        (i, j) = (i + 1, j + 1);
    }
    edits
}

impl Source for Pull {
    fn read(&self, at: CommitSha, path: &str) -> Result<Option<Vec<u8>>, Cause> {
        if self.is_damaged {
            return Err(Cause::new(CauseKind::Git, "The object is missing."));
        }
        Ok(self.sides[usize::from(at == commit(1))].get(path).map(|text| text.clone().into_bytes()))
    }

    fn secrets(&self, _: &str) -> Vec<Range<usize>> {
        Vec::new()
    }

    fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        text.into()
    }

    fn is_secret(&self, _: &str) -> bool {
        false
    }

    fn is_ignored(&self, path: &str) -> bool {
        path.starts_with("ignored/")
    }
}

/// Each as its severity, its title and the places that it cites, with a minus before those at the base.
pub fn told(findings: Vec<Finding>) -> Vec<String> {
    let tell = |finding: Finding| {
        let cited = finding.evidence.iter().map(|it| {
            format!(" {}{}:{}", if it.commit == commit(0) { "-" } else { "" }, it.path, it.start_line)
        });
        format!("{}: {}:{}", finding.severity, finding.title, cited.collect::<String>())
    };
    findings.into_iter().map(tell).collect()
}

pub const NOTHING: [&str; 0] = [];
