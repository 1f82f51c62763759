//! Finds bugs by their fixes, and changes that nobody has touched since. The same commit always gives the same rows.

use std::collections::{BTreeMap, HashSet};

use tracegate_claims::code_lines;
use tracegate_domain::{
    BugLines, ChangeKind, CommitSha, Content, EvaluationRow, EvaluationSetup, FileChange, FileVersion,
    MinedChange, Replay, RowCase, counted,
};
use tracegate_git::{Commit, GitError, Origin, Repository};
use tracegate_index::{Language, is_test_path};
use tracegate_llm::{is_secret_path, mask};

use super::culprit::wrote_the_fault;
use super::wording::{fixes_a_bug, may_fix, only_tidies};

const MAX_COMMITS: usize = 10_000;
/// A larger fix says little of where its bug was.
const MAX_FIX_FILES: usize = 3;
const MAX_FIX_LINES: u32 = 40;
/// A larger commit is an import or a move.
const MAX_CHANGE_FILES: usize = 20;
const MAX_CHANGE_LINES: u32 = 1_000;
const CANDIDATES_PER_BUG: usize = 6;
const BLAME_EFFORT: usize = 20_000;
/// The newest commits have had no time to be fixed: a tenth of all, and no more than this.
const MAX_TOO_NEW: usize = 50;
/// Fewer are a new version number or an import, on which any review is quiet.
const MIN_UNTOUCHED_LINES: usize = 3;
/// They declare types, and nothing in them runs.
const STUB_ENDINGS: [&str; 2] = [".pyi", ".d.ts"];
const INLINE_TESTS: &str = "#[cfg(test)]";

pub const BUGS: &str = "bugs";
pub const UNTOUCHED: &str = "untouched";

pub struct Mined {
    pub rows: Vec<EvaluationRow>,
    pub note: String,
}

pub fn is_source(change: &FileChange) -> bool {
    let path = change.path();
    Language::of_path(path).is_some()
        && !is_test_path(path)
        && !is_secret_path(path)
        && !STUB_ENDINGS.iter().any(|ending| path.ends_with(ending))
        && change.content == Content::Text
}

fn size<'a>(changes: impl IntoIterator<Item = &'a FileChange>) -> u32 {
    changes.into_iter().map(|change| change.additions() + change.deletions()).sum()
}

fn row(group: &str, named: &Commit, change: MinedChange) -> EvaluationRow {
    let name =
        format!("{} {:.100}", named.sha.short(), mask(named.message.lines().next().unwrap_or_default()));
    EvaluationRow {
        name,
        group: group.to_owned(),
        state: None,
        case: Some(Box::new(RowCase::Change(change))),
        result: None,
    }
}

/// It blocks.
pub fn mine(repository: &Repository, tip: CommitSha, setup: &EvaluationSetup) -> Result<Mined, GitError> {
    let (miner, wanted) = (Miner(repository), setup.bugs.unwrap_or(EvaluationSetup::USUAL_BUGS));
    let commits = repository.log(tip, None, MAX_COMMITS)?.commits;
    let (mut bugs, mut blamed, mut fixes) = (Vec::new(), HashSet::new(), 0);
    for fix in commits.iter().filter(|commit| fixes_a_bug(&commit.message)) {
        if bugs.len() == wanted {
            break;
        }
        fixes += 1;
        let Some(sources) = miner.small_fix(fix)? else { continue };
        let change = match setup.replay {
            Replay::Reversed => miner.reversed(fix, &sources)?,
            Replay::Introduced => miner.introduced(fix, &sources)?,
        };
        bugs.extend(change.filter(|change| blamed.insert(change.commit)).map(|change| (fix, change)));
    }

    let (mut candidates, files) = (Vec::new(), repository.tree(tip)?);
    for commit in commits.iter().skip((commits.len() / 10).min(MAX_TOO_NEW)) {
        if candidates.len() == CANDIDATES_PER_BUG * bugs.len() {
            break;
        }
        if !may_fix(&commit.message) && !blamed.contains(&commit.sha) {
            candidates.extend(miner.untouched(commit, &files)?.map(|change| (commit, change)));
        }
    }
    // A review of a small change is quiet more easily, so each bug gets the untouched change nearest in size.
    let mut untouched = Vec::new();
    for (_, bug) in &bugs {
        let distance = |at: &usize| candidates[*at].1.changed_lines.abs_diff(bug.changed_lines);
        untouched.extend((0..candidates.len()).min_by_key(distance).map(|at| candidates.remove(at)));
    }
    let note = format!(
        "From the last {} up to {}: {} looked at, which gave {}{}; and {}{}.",
        counted(commits.len(), "commit"),
        tip.short(),
        counted(fixes, "fixing commit"),
        counted(bugs.len(), "bug"),
        usual_size(&bugs),
        counted(untouched.len(), "untouched change"),
        usual_size(&untouched),
    );
    let rows = |group, found: Vec<(&Commit, _)>| {
        found.into_iter().map(|(named, change)| row(group, named, change)).collect::<Vec<_>>()
    };
    Ok(Mined { rows: [rows(BUGS, bugs), rows(UNTOUCHED, untouched)].concat(), note })
}

fn usual_size(found: &[(&Commit, MinedChange)]) -> String {
    let mut sizes: Vec<_> = found.iter().map(|(_, change)| change.changed_lines as usize).collect();
    sizes.sort_unstable();
    sizes
        .get(sizes.len() / 2)
        .map(|size| format!(" (a median of {})", counted(*size, "changed line")))
        .unwrap_or_default()
}

struct Miner<'a>(&'a Repository);

impl Miner<'_> {
    /// Of a commit with one parent, and of a size that people review.
    fn changes(&self, commit: &Commit) -> Result<Option<Vec<FileChange>>, GitError> {
        let [parent] = commit.parents[..] else { return Ok(None) };
        if self.0.count_changed_paths(parent, commit.sha)? > MAX_CHANGE_FILES {
            return Ok(None);
        }
        Ok(Some(self.0.changes(parent, commit.sha)?).filter(|changes| size(changes) <= MAX_CHANGE_LINES))
    }

    fn lines(&self, version: Option<&FileVersion>) -> Result<Vec<String>, GitError> {
        let Some(FileVersion { path, blob, .. }) = version else { return Ok(Vec::new()) };
        Ok(code_lines(path, &String::from_utf8_lossy(&self.0.blob(*blob)?)))
    }

    /// The lines of code that a change removes and those that it adds, numbered, without a file's own tests.
    fn code(&self, change: &FileChange) -> Result<[Vec<(u32, String)>; 2], GitError> {
        let pick = |lines: Vec<String>, spans: Vec<(u32, u32)>| {
            let numbered = (1..).zip(lines).take_while(|(_, line)| line != INLINE_TESTS);
            let is_changed =
                |number| spans.iter().any(|(start, count)| (*start..start + count).contains(&number));
            numbered
                .filter(|(number, line)| is_changed(*number) && line.contains(char::is_alphanumeric))
                .collect()
        };
        let (old, new) =
            change.edits.iter().map(|it| ((it.old_start, it.removed), (it.new_start, it.added))).unzip();
        Ok([pick(self.lines(change.old.as_ref())?, old), pick(self.lines(change.new.as_ref())?, new)])
    }

    /// The source files of a fix that is small, and changes code.
    fn small_fix(&self, fix: &Commit) -> Result<Option<Vec<FileChange>>, GitError> {
        let sources: Vec<_> = self.changes(fix)?.into_iter().flatten().filter(is_source).collect();
        if sources.len() > MAX_FIX_FILES || sources.iter().any(|change| change.kind != ChangeKind::Modified) {
            return Ok(None);
        }
        let mut changed = 0;
        for change in &sources {
            let [removed, added] =
                self.code(change)?.map(|lines| lines.into_iter().map(|(_, line)| line).collect::<Vec<_>>());
            let bare = |lines: &[String]| lines.concat().replace(char::is_whitespace, "");
            changed += if bare(&removed) == bare(&added) { 0 } else { removed.len() + added.len() };
        }
        Ok((1..=MAX_FIX_LINES as usize).contains(&changed).then_some(sources))
    }

    fn reversed(&self, fix: &Commit, sources: &[FileChange]) -> Result<Option<MinedChange>, GitError> {
        let mut bug = Vec::new();
        for change in sources {
            // Taking the fix back would take its test out too, in plain sight.
            let tests = self.lines(change.new.as_ref())?.iter().position(|line| line == INLINE_TESTS);
            if change
                .edits
                .iter()
                .any(|edit| tests.is_some_and(|at| (edit.new_start + edit.added) as usize > at + 1))
            {
                return Ok(None);
            }
            let lines = |start_line, end_line, removed| BugLines {
                path: change.path().to_owned(),
                start_line,
                end_line,
                removed,
            };
            let [removed, added] = self.code(change)?;
            let holds = |code: &[(u32, String)], start, count| {
                code.iter().any(|(number, _)| (start..start + count).contains(number))
            };
            for edit in change.edits.iter().filter(|it| {
                holds(&removed, it.old_start, it.removed) || holds(&added, it.new_start, it.added)
            }) {
                bug.push(match edit.removed {
                    0 => lines(edit.old_start.max(2) - 1, edit.old_start, false),
                    count => lines(edit.old_start, edit.old_start + count - 1, false),
                });
                bug.extend(
                    (edit.added > 0).then(|| lines(edit.new_start, edit.new_start + edit.added - 1, true)),
                );
            }
        }
        Ok(Some(MinedChange { commit: fix.sha, fix: Some(fix.sha), bug, changed_lines: size(sources) }))
    }

    /// The commit that wrote the most of what the fix changed, unless the fault was there before it. A fix that
    /// only adds lines points at none.
    fn introduced(&self, fix: &Commit, sources: &[FileChange]) -> Result<Option<MinedChange>, GitError> {
        let (mut asked, mut faulty, mut mended) = (Vec::new(), Vec::new(), Vec::new());
        for change in sources {
            let [removed, added] = self.code(change)?;
            let (numbers, lines): (_, Vec<_>) = removed.into_iter().unzip();
            asked.push((change.path(), numbers));
            faulty.extend(lines);
            mended.extend(added.into_iter().map(|(_, line)| line));
        }
        let mut writers = BTreeMap::<_, Vec<(Origin, String)>>::new();
        let origins = self.0.origins(fix.parents[0], &asked, BLAME_EFFORT)?.0.into_iter().flatten();
        for (origin, line) in origins.zip(faulty).filter_map(|(origin, line)| Some((origin?, line))) {
            writers.entry((origin.commit.at, origin.commit.sha)).or_default().push((origin, line));
        }
        let Some(written) = writers.into_values().max_by_key(Vec::len) else { return Ok(None) };
        let (writer, count) = (written[0].0.commit.clone(), written.len());
        let Some(changes) = self.changes(&writer)?.filter(|_| !only_tidies(&writer.message)) else {
            return Ok(None);
        };
        let mut replaced = Vec::new();
        for change in changes.iter().filter(|change| is_source(change)) {
            let [removed, _] = self.code(change)?;
            replaced.extend(removed.into_iter().map(|(_, line)| line));
        }
        let guilty = written.into_iter().filter(|(_, line)| wrote_the_fault(line, &replaced, &mended));
        let origins: Vec<_> = guilty.map(|(origin, _)| origin).collect();
        if origins.len() * 2 < count {
            return Ok(None);
        }
        let mut bug = Vec::<BugLines>::new();
        for Origin { path, line, .. } in &origins {
            match bug.last_mut() {
                Some(last) if last.path == **path && last.end_line + 1 == *line => last.end_line = *line,
                _ => bug.push(BugLines {
                    path: path.to_string(),
                    start_line: *line,
                    end_line: *line,
                    removed: false,
                }),
            }
        }
        Ok(Some(MinedChange { commit: writer.sha, fix: Some(fix.sha), bug, changed_lines: size(&changes) }))
    }

    /// One that adds code, every line of which its file still has among `today`.
    fn untouched(&self, commit: &Commit, today: &[FileVersion]) -> Result<Option<MinedChange>, GitError> {
        let (changes, mut lines) = (self.changes(commit)?.unwrap_or_default(), 0);
        for change in changes.iter().filter(|change| is_source(change)) {
            let [_, added] = self.code(change)?;
            let lasting =
                HashSet::<_>::from_iter(self.lines(today.iter().find(|file| file.path == change.path()))?);
            if added.iter().any(|(_, line)| !lasting.contains(line)) {
                return Ok(None);
            }
            lines += added.len();
        }
        Ok((lines >= MIN_UNTOUCHED_LINES).then(|| MinedChange {
            commit: commit.sha,
            fix: None,
            bug: Vec::new(),
            changed_lines: size(&changes),
        }))
    }
}
