//! Follows files back through history, as git does: at a merge, only into a parent that has the same content.
//!
//! All files share one walk, and a folder that a commit left alone is not opened. libgit2's own blame and
//! sorted walks read the whole history before they answer, and cannot be stopped.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::ops::Bound;

use git2::{ObjectType, Oid, Tree};
use tracegate_domain::{CommitSha, FileMode, FileVersion};

use crate::history::find_commit;
use crate::repository::id_bytes;
use crate::tree::spell;
use crate::{GitError, Repository};

/// What finding a rename may read, counted in commits, for each file that it compares.
const COST_OF_A_RENAME_CANDIDATE: usize = 2;

/// Why an answer about history is not the whole answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    #[error("There are older commits than those listed.")]
    Limit,
    #[error("The history is long, and its older part was not read.")]
    Effort,
    #[error("The repository is a shallow clone, and lacks the older history.")]
    Shallow,
}

/// Paths, each with what its follower carries along.
pub(crate) type Tracks<T> = BTreeMap<String, Vec<T>>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Object {
    pub id: Oid,
    /// A submodule is neither a folder nor a file.
    is_folder: bool,
    pub is_file: bool,
}

/// A file or folder as one commit has it.
pub(crate) struct Version {
    pub commit: Oid,
    pub path: String,
    pub object: Object,
}

/// A commit in which a path differs from what every parent has there.
pub(crate) struct Touch<T> {
    pub commit: Oid,
    /// None if the commit deleted it.
    pub object: Option<Object>,
    /// In each parent that has it, under whatever name.
    pub earlier: Vec<Version>,
    pub carried: Vec<T>,
}

pub(crate) struct Walk<'a, T> {
    repository: &'a Repository,
    handle: &'a git2::Repository,
    /// The newest first and, within a second, the first seen.
    queue: BinaryHeap<(i64, Reverse<usize>, Oid)>,
    queued: usize,
    waiting: HashMap<Oid, Tracks<T>>,
    /// The tree that the next commit most likely has. libgit2 caches only small ones.
    last_tree: Option<Tree<'a>>,
    effort: usize,
    pub stop: Option<Stop>,
}

impl<'a, T> Walk<'a, T> {
    /// `effort` is the number of commits that may be read. Other work is counted against it too.
    pub fn new(
        repository: &'a Repository,
        handle: &'a git2::Repository,
        from: CommitSha,
        tracks: Tracks<T>,
        effort: usize,
    ) -> Result<Self, GitError> {
        let (queue, waiting) = Default::default();
        let mut walk =
            Self { repository, handle, queue, queued: 0, waiting, last_tree: None, effort, stop: None };
        walk.hand_over(find_commit(handle, from)?.id(), tracks)?;
        Ok(walk)
    }

    pub fn spend(&mut self, effort: usize) {
        self.effort = self.effort.saturating_sub(effort);
    }

    /// Goes on following a path that a touch ended.
    pub fn follow(&mut self, version: &Version, carried: Vec<T>) -> Result<(), GitError> {
        self.hand_over(version.commit, Tracks::from([(version.path.clone(), carried)]))
    }

    /// What the next commit that touches any followed path did to them. Those are no longer followed.
    pub fn next_touches(&mut self) -> Result<Option<Vec<Touch<T>>>, GitError> {
        while let Some((.., id)) = self.queue.pop() {
            if self.effort == 0 {
                self.stop = Some(Stop::Effort);
                break;
            }
            self.spend(1);
            let tracks = self.waiting.remove(&id).unwrap_or_default();
            let touches = self.visit(&self.handle.find_commit(id)?, tracks)?;
            if !touches.is_empty() {
                return Ok(Some(touches));
            }
        }
        Ok(None)
    }

    fn visit(&mut self, commit: &git2::Commit<'a>, mut tracks: Tracks<T>) -> Result<Vec<Touch<T>>, GitError> {
        if commit.parent_count() == 0 && self.handle.is_shallow() {
            self.stop = Some(Stop::Shallow);
            return Ok(Vec::new());
        }
        let tree = self.last_tree.take().filter(|tree| tree.id() == commit.tree_id());
        let tree = tree.map_or_else(|| commit.tree(), Ok)?;
        let mut against_parents = Vec::new();
        for parent in commit.parent_ids() {
            if tracks.is_empty() {
                break;
            }
            let earlier = self.handle.find_commit(parent)?.tree()?;
            let differing = compare(self.handle, [Some(&earlier), Some(&tree)], &tracks)?;
            let changed = differing.keys().filter_map(|path| tracks.remove_entry(path)).collect();
            self.hand_over(parent, std::mem::replace(&mut tracks, changed))?;
            against_parents.push((parent, differing));
            self.last_tree = Some(earlier);
        }

        let objects = compare(self.handle, [None, Some(&tree)], &tracks)?;
        let mut earlier = HashMap::<String, Vec<Version>>::new();
        for (parent, mut differing) in against_parents {
            differing.retain(|path, _| tracks.contains_key(path));
            for (path, version) in self.versions_in(parent, commit.id(), differing)? {
                earlier.entry(path).or_default().push(version);
            }
        }
        let touch = |(path, carried): (String, _)| {
            let object = objects.get(&path).and_then(|[_, object]| *object);
            let earlier = earlier.remove(&path).unwrap_or_default();
            (object.is_some() || !earlier.is_empty()).then(|| Touch {
                commit: commit.id(),
                object,
                earlier,
                carried,
            })
        };
        Ok(tracks.into_iter().filter_map(touch).collect())
    }

    /// What `parent` has for each differing path. One that it lacks is looked for among the deleted files.
    fn versions_in(
        &mut self,
        parent: Oid,
        child: Oid,
        differing: Differing,
    ) -> Result<Vec<(String, Version)>, GitError> {
        let mut versions = Vec::new();
        for (path, [old, _]) in &differing {
            versions.extend(
                old.map(|object| (path.clone(), Version { commit: parent, path: path.clone(), object })),
            );
        }
        if versions.len() == differing.len() {
            return Ok(versions);
        }
        let [from, to] = [parent, child].map(|id| id_bytes(id).map(CommitSha));
        let mut pairs = self.repository.differences(Some(from?), to?)?;
        let is_followed = |new: &FileVersion| differing.contains_key(&new.path);
        pairs.retain(|pair| {
            matches!(pair, [Some(_), None]) || matches!(pair, [None, Some(new)] if is_followed(new))
        });
        self.spend(pairs.len() * COST_OF_A_RENAME_CANDIDATE);
        for pair in self.repository.join_renames(pairs)? {
            if let [Some(old), Some(new)] = pair {
                let is_file = old.mode != FileMode::Submodule;
                let object = Object { id: Oid::from_bytes(&old.blob.0)?, is_folder: false, is_file };
                versions.push((new.path, Version { commit: parent, path: old.path, object }));
            }
        }
        Ok(versions)
    }

    fn hand_over(&mut self, commit: Oid, mut tracks: Tracks<T>) -> Result<(), GitError> {
        if tracks.is_empty() {
            return Ok(());
        }
        let waiting = self.waiting.entry(commit).or_default();
        if waiting.is_empty() {
            self.queued += 1;
            self.queue.push((
                self.handle.find_commit(commit)?.time().seconds(),
                Reverse(self.queued),
                commit,
            ));
        }
        if waiting.len() < tracks.len() {
            std::mem::swap(waiting, &mut tracks);
        }
        for (path, carried) in tracks {
            waiting.entry(path).or_default().extend(carried);
        }
        Ok(())
    }
}

/// The followed paths at which two trees differ.
fn compare<T>(
    handle: &git2::Repository,
    trees: [Option<&Tree<'_>>; 2],
    tracks: &Tracks<T>,
) -> Result<Differing, GitError> {
    let mut differing = Differing::new();
    let mut folders = vec![(String::new(), trees.map(Option::<&Tree<'_>>::cloned))];
    while let Some((prefix, trees)) = folders.pop() {
        let mut from = Bound::Included(prefix.clone());
        while let Some((path, _)) = tracks.range((from, Bound::Unbounded)).next() {
            let Some(rest) = path.strip_prefix(&prefix) else { break };
            let folder = rest.split_once('/').map(|(name, _)| name);
            let [old, new] = trees.each_ref().map(|tree| entry(tree.as_ref()?, folder.unwrap_or(rest)));
            let Some(folder) = folder else {
                if old != new {
                    differing.insert(path.clone(), [old, new]);
                }
                from = Bound::Excluded(path.clone());
                continue;
            };
            if old != new {
                let open = |side: Option<Object>| {
                    side.filter(|side| side.is_folder).map(|side| handle.find_tree(side.id)).transpose()
                };
                folders.push((format!("{prefix}{folder}/"), [open(old)?, open(new)?]));
            }
            // `0` follows `/`, so this skips all that is in the folder.
            from = Bound::Included(format!("{prefix}{folder}0"));
        }
    }
    Ok(differing)
}

pub(crate) fn object_at(
    handle: &git2::Repository,
    tree: &Tree<'_>,
    path: &str,
) -> Result<Option<Object>, GitError> {
    let tracks = Tracks::<()>::from([(path.to_owned(), Vec::new())]);
    Ok(compare(handle, [None, Some(tree)], &tracks)?.remove(path).and_then(|[_, object]| object))
}

/// Paths, with their objects before and after.
type Differing = BTreeMap<String, [Option<Object>; 2]>;

fn entry(tree: &Tree<'_>, name: &str) -> Option<Object> {
    let found = if name.contains("\\x") {
        tree.iter().find(|entry| spell(entry.name_bytes()) == name)
    } else if name.contains('\0') {
        None
    } else {
        tree.get_name(name)
    };
    found.map(|entry| Object {
        id: entry.id(),
        is_folder: entry.kind() == Some(ObjectType::Tree),
        is_file: entry.kind() == Some(ObjectType::Blob),
    })
}
