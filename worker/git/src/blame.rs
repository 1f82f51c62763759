use std::ops::RangeInclusive;
use std::sync::Arc;

use git2::{DiffOptions, Oid};
use tracegate_domain::{CommitSha, Edit};

use crate::changes::edits_with;
use crate::history::find_commit;
use crate::log::EFFORT;
use crate::walk::{Touch, Tracks, Walk, object_at};
use crate::{Commit, GitError, MAX_TEXT_BYTES, Repository, Stop};

/// Comparing this many bytes takes about as long as reading a commit.
const BYTES_PER_EFFORT: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlamedLines {
    pub start_line: u32,
    pub end_line: u32,
    /// The last that changed more than their white space. None if the search stopped before it.
    pub commit: Option<Arc<Commit>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blame {
    /// In file order. Lines past the end of the file are left out.
    pub lines: Vec<BlamedLines>,
    pub stop: Option<Stop>,
}

/// Where a line stood in the commit that wrote it.
#[derive(Clone, Debug)]
pub struct Origin {
    pub commit: Arc<Commit>,
    pub path: Arc<str>,
    pub line: u32,
}

/// For each file, and each line that was asked about. None where the search stopped before it.
type Origins = Vec<Vec<Option<Origin>>>;

/// A line that is asked about, on its way back through history.
struct Line {
    file: usize,
    /// Its place among the lines asked about in that file.
    slot: usize,
    /// Its number in the version that the walk has reached, and that version's path.
    number: u32,
    path: Arc<str>,
}

impl Repository {
    /// Which commit wrote each of these lines, counted from 1. The file is followed through renames.
    pub fn blame(
        &self,
        commit: CommitSha,
        path: &str,
        lines: RangeInclusive<u32>,
    ) -> Result<Blame, GitError> {
        let text = self.read(|handle| {
            let object = object_at(handle, &find_commit(handle, commit)?.tree()?, path)?;
            let file = object.filter(|object| object.is_file);
            let id = file.ok_or_else(|| GitError::UnknownFile { commit, path: path.to_owned() })?.id;
            text(handle, id)?.ok_or(GitError::TooLarge { what: "The file", limit: MAX_TEXT_BYTES })
        })?;
        let numbers = (1..).zip(text.split_inclusive(|&byte| byte == b'\n')).map(|(number, _)| number);
        let asked = [(path, numbers.filter(|number| lines.contains(number)).collect())];
        Ok(self.blame_files(commit, &asked, EFFORT)?.swap_remove(0))
    }

    /// The same for many files in one walk, which reads some `effort` commits at most.
    ///
    /// Each file comes with rising numbers of lines that it has.
    pub fn blame_files(
        &self,
        commit: CommitSha,
        files: &[(&str, Vec<u32>)],
        effort: usize,
    ) -> Result<Vec<Blame>, GitError> {
        let (origins, stop) = self.origins(commit, files, effort)?;
        let blame = |((_, numbers), origins): (&(_, Vec<u32>), Vec<Option<_>>)| Blame {
            stop: origins.iter().any(Option::is_none).then(|| stop.unwrap_or(Stop::Effort)),
            lines: runs(numbers, origins),
        };
        Ok(files.iter().zip(origins).map(blame).collect())
    }

    /// The same walk, line by line.
    pub fn origins(
        &self,
        commit: CommitSha,
        files: &[(&str, Vec<u32>)],
        effort: usize,
    ) -> Result<(Origins, Option<Stop>), GitError> {
        let mut tracks = Tracks::new();
        for (file, (path, numbers)) in
            files.iter().enumerate().filter(|(_, (_, numbers))| !numbers.is_empty())
        {
            let shared = Arc::<str>::from(*path);
            let lines = numbers.iter().enumerate().map(|(slot, &number)| Line {
                file,
                slot,
                number,
                path: shared.clone(),
            });
            tracks.entry((*path).to_owned()).or_default().extend(lines);
        }
        self.read(|handle| {
            let mut writers: Vec<_> = files.iter().map(|(_, numbers)| vec![None; numbers.len()]).collect();
            let mut walk = Walk::new(self, handle, commit, tracks, effort)?;
            while let Some(touches) = walk.next_touches()? {
                for touch in touches {
                    let id = touch.commit;
                    let written = written_in(handle, &mut walk, touch)?;
                    if !written.is_empty() {
                        let commit = Arc::new(Commit::read(handle, id)?);
                        for Line { file, slot, number, path } in written {
                            writers[file][slot] = Some(Origin { commit: commit.clone(), path, line: number });
                        }
                    }
                }
            }
            Ok((writers, walk.stop))
        })
    }
}

/// Sends on the lines that a parent already had, and returns the others.
fn written_in(
    handle: &git2::Repository,
    walk: &mut Walk<'_, Line>,
    touch: Touch<Line>,
) -> Result<Vec<Line>, GitError> {
    let mut lines = touch.carried;
    let Some(after) =
        touch.object.filter(|object| object.is_file).map(|file| text(handle, file.id)).transpose()?.flatten()
    else {
        return Ok(Vec::new());
    };
    for version in &touch.earlier {
        if lines.is_empty() || !version.object.is_file {
            continue;
        }
        let Some(before) = text(handle, version.object.id)? else { return Ok(Vec::new()) };
        walk.spend((before.len() + after.len()) / BYTES_PER_EFFORT);
        let edits = edits_with(DiffOptions::new().ignore_whitespace(true), &before, &after)?;
        let older = lines.extract_if(.., |line| {
            number_before(&edits, line.number).map(|number| line.number = number).is_some()
        });
        let path = Arc::<str>::from(version.path.as_str());
        let older: Vec<_> = older.map(|line| Line { path: path.clone(), ..line }).collect();
        if !older.is_empty() {
            walk.follow(version, older)?;
        }
    }
    Ok(lines)
}

/// None if there is too much of it.
fn text(handle: &git2::Repository, id: Oid) -> Result<Option<Vec<u8>>, GitError> {
    let objects = handle.odb()?;
    if objects.read_header(id)?.0 as u64 > MAX_TEXT_BYTES {
        return Ok(None);
    }
    Ok(Some(objects.read(id)?.data().to_vec()))
}

/// Where a line was before the edits, unless one of them wrote it.
fn number_before(edits: &[Edit], number: u32) -> Option<u32> {
    let Some(edit) = edits[..edits.partition_point(|edit| edit.new_start <= number)].last() else {
        return Some(number);
    };
    Some(number.checked_sub(edit.new_start + edit.added)? + edit.old_start + edit.removed)
}

fn runs(numbers: &[u32], origins: Vec<Option<Origin>>) -> Vec<BlamedLines> {
    let mut runs = Vec::<BlamedLines>::new();
    for (&number, commit) in numbers.iter().zip(origins.into_iter().map(|origin| Some(origin?.commit))) {
        match runs.last_mut() {
            Some(run) if run.end_line + 1 == number && run.commit == commit => run.end_line = number,
            _ => runs.push(BlamedLines { start_line: number, end_line: number, commit }),
        }
    }
    runs
}
