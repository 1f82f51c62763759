//! Pairs deleted files with added ones.
//!
//! libgit2 compares each with each, gives up past a limit and loads files of any size. Here a file is
//! compared only with the few that share its name or its rare lines, so the cost is linear.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use rayon::prelude::*;
use tracegate_domain::{FileMode, FileVersion};

use crate::changes::file_type;
use crate::tree::Pair;
use crate::{GitError, Repository};

/// git's default.
const MIN_SIMILARITY_PERCENT: usize = 50;
/// A line or name that more deleted files share than this does not point at any of them.
const MAX_HOLDERS: usize = 32;
const COMPARISONS_PER_FILE: usize = 8;

impl Repository {
    pub(crate) fn join_renames(&self, pairs: Vec<Pair>) -> Result<Vec<Pair>, GitError> {
        let mut pool = Pool::default();
        for pair in pairs {
            match pair {
                [Some(old), None] => pool.deleted.push(old),
                [None, Some(new)] => pool.added.push(new),
                pair => pool.joined.push(pair),
            }
        }
        pool.join_identical(name);
        pool.join_identical(|_| "");
        if !pool.deleted.is_empty() && !pool.added.is_empty() {
            pool.join(similar(&self.sketches(&pool.deleted)?, &self.sketches(&pool.added)?));
        }
        pool.joined.extend(pool.deleted.into_iter().map(|old| [Some(old), None]));
        pool.joined.extend(pool.added.into_iter().map(|new| [None, Some(new)]));
        Ok(pool.joined)
    }

    fn sketches(&self, files: &[FileVersion]) -> Result<Vec<Sketch>, GitError> {
        let sketch = |file| {
            let bytes = if file_type(file) == FileMode::Regular { self.load(file)? } else { None };
            Ok(Sketch::of(name(file), &bytes.unwrap_or_default()))
        };
        files.par_iter().map(sketch).collect()
    }
}

fn name(file: &FileVersion) -> &str {
    file.path.rsplit('/').next().unwrap_or_default()
}

#[derive(Default)]
struct Pool {
    deleted: Vec<FileVersion>,
    added: Vec<FileVersion>,
    joined: Vec<Pair>,
}

impl Pool {
    fn join_identical(&mut self, also_equal: fn(&FileVersion) -> &str) {
        let key = |file| (file_type(file), file.blob, also_equal(file));
        let mut sources = HashMap::<_, Vec<_>>::new();
        for (index, file) in self.deleted.iter().enumerate().rev() {
            sources.entry(key(file)).or_default().push(index);
        }
        let source_of = |(index, file)| Some((sources.get_mut(&key(file))?.pop()?, index));
        let matches = self.added.iter().enumerate().filter_map(source_of).collect();
        self.join(matches);
    }

    /// Takes `matches` of a deleted and an added file in order, while both are free.
    fn join(&mut self, matches: Vec<(usize, usize)>) {
        let mut deleted: Vec<_> = self.deleted.drain(..).map(Some).collect();
        let mut added: Vec<_> = self.added.drain(..).map(Some).collect();
        for (old, new) in matches {
            if deleted[old].is_some() && added[new].is_some() {
                self.joined.push([deleted[old].take(), added[new].take()]);
            }
        }
        self.deleted.extend(deleted.into_iter().flatten());
        self.added.extend(added.into_iter().flatten());
    }
}

struct Sketch {
    name: u64,
    /// The hash of each distinct line with the bytes that it accounts for, sorted.
    lines: Vec<(u64, usize)>,
    bytes: usize,
}

impl Sketch {
    fn of(name: &str, text: &[u8]) -> Self {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let lines = text.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end);
        let mut lines: Vec<_> = lines.map(|line| (hasher.hash_one(line), line.len() + 1)).collect();
        lines.sort_unstable();
        let total = |lines: &[(u64, usize)]| lines.iter().map(|(_, bytes)| bytes).sum();
        Self {
            name: hasher.hash_one(name),
            bytes: total(&lines),
            lines: lines.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, total(same))).collect(),
        }
    }

    /// What may point at a related file, with its weight.
    fn clues(&self) -> impl Iterator<Item = (u64, usize)> {
        self.lines.iter().copied().chain([(self.name, self.bytes)])
    }

    fn similarity_percent(&self, other: &Self) -> usize {
        let shared = self.lines.iter().filter_map(|&(hash, bytes)| {
            let found = other.lines.binary_search_by_key(&hash, |line| line.0).ok()?;
            Some(bytes.min(other.lines[found].1))
        });
        shared.sum::<usize>() * 100 / self.bytes.max(other.bytes).max(1)
    }
}

/// Positions of deleted and added files that are alike, the likest first.
fn similar(deleted: &[Sketch], added: &[Sketch]) -> Vec<(usize, usize)> {
    let mut holders = HashMap::<_, Vec<_>>::new();
    for (old, sketch) in deleted.iter().enumerate() {
        sketch.clues().for_each(|(clue, _)| holders.entry(clue).or_default().push(old));
    }
    holders.retain(|_, holders| holders.len() <= MAX_HOLDERS);

    let rank_sources = |(new, sketch): (usize, &Sketch)| {
        let mut votes = HashMap::<_, usize>::new();
        for (clue, weight) in sketch.clues() {
            for &old in holders.get(&clue).into_iter().flatten() {
                *votes.entry(old).or_default() += weight;
            }
        }
        let mut votes: Vec<_> = votes.into_iter().collect();
        votes.sort_unstable_by_key(|&(old, weight)| (Reverse(weight), old));
        let rank = |(old, _): (usize, usize)| {
            let percent = sketch.similarity_percent(&deleted[old]);
            let other_name = sketch.name != deleted[old].name;
            (percent >= MIN_SIMILARITY_PERCENT).then_some((Reverse(percent), other_name, old, new))
        };
        votes.into_iter().take(COMPARISONS_PER_FILE).filter_map(rank).collect::<Vec<_>>()
    };
    let mut ranked: Vec<_> = added.par_iter().enumerate().flat_map_iter(rank_sources).collect();
    ranked.sort_unstable();
    ranked.into_iter().map(|(_, _, old, new)| (old, new)).collect()
}
