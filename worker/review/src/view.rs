//! The one way to the repository's content. All of it comes from git objects, and all of it is masked.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_domain::{BlobId, Cause, CommitSha, FileChange, FileMode, FileVersion};
use tracegate_git::{GitError, MAX_TEXT_BYTES, Repository};
use tracegate_index::FileFacts;
use tracegate_llm::is_secret_path;
use unicode_normalization::UnicodeNormalization;

use crate::Input;
use crate::prompt::shown;
use crate::text::Text;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    #[default]
    Head,
    Base,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("There is no such file in this commit.")]
    Missing,
    #[error("The file may hold secrets, so it is never read.")]
    Secret,
    #[error("The file is binary.")]
    Binary,
    #[error("This is a submodule, whose content is in another repository.")]
    Submodule,
    #[error("The file is over the limit of {} MiB.", MAX_TEXT_BYTES >> 20)]
    TooLarge,
    #[error(transparent)]
    Git(#[from] Cause),
}

impl From<GitError> for Unreadable {
    fn from(error: GitError) -> Self {
        Self::Git(error.cause())
    }
}

/// Whether either name of a changed file marks it as secret. A rename does not make its content public.
pub fn is_secret_change(change: &FileChange) -> bool {
    change.versions().any(|version| is_secret_path(&version.path))
}

/// The masked text exactly as a review sees it: `None` for secret files, binaries, submodules and oversized
/// files. One version does not tell what a file was renamed from, so ask [`is_secret_change`] first.
pub fn displayable_text(repository: &Repository, version: &FileVersion) -> Result<Option<String>, GitError> {
    let text = raw_bytes(repository, version)?.ok().and_then(|bytes| Text::decode(&bytes));
    Ok(text.map(|text| text.as_str().to_owned()))
}

fn raw_bytes(
    repository: &Repository,
    version: &FileVersion,
) -> Result<Result<Vec<u8>, Unreadable>, GitError> {
    Ok(if is_secret_path(&version.path) {
        Err(Unreadable::Secret)
    } else if version.mode == FileMode::Submodule {
        Err(Unreadable::Submodule)
    } else if repository.blob_size(version.blob)? > MAX_TEXT_BYTES {
        Err(Unreadable::TooLarge)
    } else {
        Ok(repository.blob(version.blob)?)
    })
}

type Tree = BTreeMap<String, FileVersion>;

pub struct View {
    pub input: Input,
    /// Positions in `input.changes`, by new and old path.
    changed: BTreeMap<String, usize>,
    /// Both names of each changed secret file.
    secret: BTreeSet<String>,
    trees: [OnceLock<Result<Tree, Cause>>; 2],
    texts: Mutex<HashMap<BlobId, Arc<Text>>>,
    closed: AtomicBool,
}

impl View {
    pub fn new(input: Input) -> Self {
        let changes = || input.changes.iter().enumerate();
        // A path that one file left and another took belongs to the latter.
        let changed = changes()
            .filter_map(|(file, change)| Some((change.renamed_from()?.to_owned(), file)))
            .chain(changes().map(|(file, change)| (change.path().to_owned(), file)))
            .collect();
        let secret = input.changes.iter().filter(|change| is_secret_change(change));
        let secret = secret.flat_map(FileChange::versions).map(|version| version.path.clone()).collect();
        Self {
            input,
            changed,
            secret,
            trees: Default::default(),
            texts: Mutex::default(),
            closed: AtomicBool::new(false),
        }
    }

    /// Tells the blocking work of a cancelled review to stop.
    pub fn close(&self) {
        self.closed.store(true, Ordering::Relaxed);
    }

    pub fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Relaxed)
    }

    pub fn commit(&self, side: Side) -> CommitSha {
        match side {
            Side::Head => self.input.head,
            Side::Base => self.input.merge_base,
        }
    }

    pub fn is_secret(&self, path: &str) -> bool {
        self.secret.contains(path) || is_secret_path(path)
    }

    pub fn change(&self, path: &str) -> Option<&FileChange> {
        self.changed.get(path).map(|file| &self.input.changes[*file])
    }

    /// At the base, only changed files have facts.
    pub fn facts(&self, side: Side, path: &str) -> Option<&FileFacts> {
        let index = match side {
            Side::Head => &self.input.head_index,
            Side::Base => &self.input.base_index,
        };
        if self.is_secret(path) { None } else { index.facts(path) }
    }

    pub fn tree(&self, side: Side) -> Result<&Tree, Cause> {
        let list = || {
            let files = self.input.repository.tree(self.commit(side)).map_err(|error| error.cause())?;
            Ok(files.into_iter().map(|file| (file.path.clone(), file)).collect())
        };
        self.trees[side as usize].get_or_init(list).as_ref().map_err(Cause::clone)
    }

    /// The file that a model means by `given`, which may be decorated, shortened or normalised otherwise.
    pub fn find(&self, side: Side, given: &str) -> Result<&FileVersion, Unreadable> {
        let tree = self.tree(side)?;
        let path = self.resolve(tree, given).ok_or(Unreadable::Missing)?;
        let renamed = self.change(path).and_then(|change| match side {
            Side::Head => change.new.as_ref(),
            Side::Base => change.old.as_ref(),
        });
        renamed.or_else(|| tree.get(path)).ok_or(Unreadable::Missing)
    }

    /// The position of the changed file that a model means by `given`.
    pub fn find_changed(&self, given: &str) -> Result<Option<usize>, Cause> {
        Ok(self.resolve(self.tree(Side::Head)?, given).and_then(|path| self.changed.get(path).copied()))
    }

    fn resolve<'a>(&'a self, tree: &'a Tree, given: &str) -> Option<&'a str> {
        let bare = given.trim().trim_matches(['`', '"', '\'']);
        let unnumbered = bare.split_once(':').map_or(bare, |(path, _)| path);
        let unprefixed = ["./", "/", "a/", "b/"].iter().find_map(|prefix| unnumbered.strip_prefix(prefix));
        let known = |path: &str| {
            let changed = self.changed.get_key_value(path).map(|(path, _)| path);
            changed.or_else(|| tree.get_key_value(path).map(|(path, _)| path))
        };
        let exact = [given, bare, unnumbered].into_iter().chain(unprefixed).find_map(|path| {
            known(path)
                .or_else(|| known(&path.nfc().collect::<String>()))
                .or_else(|| known(&path.nfd().collect::<String>()))
        });
        let by_appearance = || {
            let ending = format!("/{unnumbered}");
            let mut alike = self.changed.keys().filter(|path| path.ends_with(&ending) || shown(path) == bare);
            alike.next().filter(|_| alike.next().is_none())
        };
        // Models make up a checkout, such as `/home/user/shop/`, and put it in front.
        let under_a_checkout = || {
            let mut tails =
                unnumbered.strip_prefix('/')?.match_indices('/').map(|(at, _)| &unnumbered[at + 2..]);
            tails.find_map(|tail| self.changed.get_key_value(tail)).map(|(path, _)| path)
        };
        exact.or_else(by_appearance).or_else(under_a_checkout).map(String::as_str)
    }

    /// For a link, its target.
    pub fn text(&self, version: &FileVersion) -> Result<Arc<Text>, Unreadable> {
        let texts = || self.texts.lock().unwrap_or_else(PoisonError::into_inner);
        // The cache is by content, which a secret file may share with another.
        if !self.is_secret(&version.path)
            && let Some(text) = texts().get(&version.blob)
        {
            return Ok(Arc::clone(text));
        }
        let text = Arc::new(self.text_if(version, |_| true)?.ok_or(Unreadable::Binary)?);
        texts().insert(version.blob, Arc::clone(&text));
        Ok(text)
    }

    /// For searches: keeps nothing, and spares the masking of files whose raw bytes are not `wanted`.
    pub fn text_if(
        &self,
        version: &FileVersion,
        wanted: impl Fn(&[u8]) -> bool,
    ) -> Result<Option<Text>, Unreadable> {
        if self.is_secret(&version.path) {
            return Err(Unreadable::Secret);
        }
        let bytes = raw_bytes(&self.input.repository, version)??;
        Ok(if wanted(&bytes) { Text::decode(&bytes) } else { None })
    }
}
