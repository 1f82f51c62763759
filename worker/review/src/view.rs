//! The one way to the repository's content. All of it comes from git objects, and all of it is masked.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_domain::{
    BlobId, Cause, ChangedSymbol, CommitSha, Evidence, FileChange, FileMode, FileVersion, Report, is_binary,
};
use tracegate_git::{GitError, MAX_TEXT_BYTES};
use tracegate_index::{FileFacts, changed_symbols};
use tracegate_llm::{is_secret_path, mask, masked_text};
use unicode_normalization::UnicodeNormalization;

use crate::Input;
use crate::prompt::shown;
use crate::search::{self, Searchable};
use crate::settings::Settings;
use crate::text::Text;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    #[default]
    Head,
    Base,
}

impl Side {
    pub fn other(self) -> Self {
        if self == Self::Head { Self::Base } else { Self::Head }
    }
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

pub type Tree = BTreeMap<String, FileVersion>;

pub struct View {
    pub input: Input,
    /// Positions in `input.changes`, by new and old path.
    changed: BTreeMap<String, usize>,
    /// Both names of each changed secret file.
    secret: BTreeSet<String>,
    trees: [OnceLock<Result<Tree, Cause>>; 2],
    texts: Mutex<HashMap<BlobId, Arc<Text>>>,
    symbols: Vec<OnceLock<Vec<ChangedSymbol>>>,
    settings: OnceLock<Settings>,
    searchable: OnceLock<Result<Searchable, Cause>>,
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
            symbols: vec![OnceLock::new(); input.changes.len()],
            settings: OnceLock::new(),
            searchable: OnceLock::new(),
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

    /// Of a changed file, by its new or old path.
    pub fn position(&self, path: &str) -> Option<usize> {
        self.changed.get(path).copied()
    }

    pub fn change(&self, path: &str) -> Option<&FileChange> {
        self.position(path).map(|file| &self.input.changes[file])
    }

    /// The changed symbols of a changed file. Their names are not masked.
    pub fn symbols(&self, file: usize) -> &[ChangedSymbol] {
        self.symbols[file].get_or_init(|| {
            let change = &self.input.changes[file];
            let old = change.old.as_ref().and_then(|old| self.facts(Side::Base, &old.path));
            let new = change.new.as_ref().and_then(|new| self.facts(Side::Head, &new.path));
            changed_symbols(change, old, new)
        })
    }

    pub fn settings(&self) -> &Settings {
        self.settings.get_or_init(|| Settings::read(self))
    }

    /// Read on the first call, which must not come from a thread of the pool that reads it.
    pub fn searchable(&self) -> Result<&Searchable, Cause> {
        self.searchable.get_or_init(|| search::read(self)).as_ref().map_err(Cause::clone)
    }

    /// The report of the run before.
    pub fn earlier(&self) -> Option<&Report> {
        self.input.background.earlier.as_ref().map(|earlier| &earlier.report)
    }

    pub fn side_of(&self, evidence: &Evidence) -> Side {
        if evidence.commit == self.input.head { Side::Head } else { Side::Base }
    }

    /// The qualified name of the definition in which it starts.
    pub fn symbol_around(&self, evidence: &Evidence) -> Option<String> {
        let facts = self.facts(self.side_of(evidence), &evidence.path)?;
        Some(mask(&facts.qualified_name(facts.enclosing(evidence.start_line)?)).into_owned())
    }

    pub fn facts(&self, side: Side, path: &str) -> Option<&FileFacts> {
        let index = match side {
            Side::Head => &self.input.head_index,
            Side::Base => &self.input.base_index,
        };
        if self.is_secret(path) { None } else { index.facts(path) }
    }

    pub fn tree(&self, side: Side) -> Result<&Tree, Cause> {
        self.trees[side as usize].get_or_init(|| self.list(self.commit(side))).as_ref().map_err(Cause::clone)
    }

    pub fn list(&self, commit: CommitSha) -> Result<Tree, Cause> {
        let files = self.input.repository.tree(commit).map_err(|error| error.cause())?;
        Ok(files.into_iter().map(|file| (file.path.clone(), file)).collect())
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
        let text = Arc::new(Text::new(self.read(version)?));
        texts().insert(version.blob, Arc::clone(&text));
        Ok(text)
    }

    /// Like [`Self::text`], but keeps nothing.
    pub fn read(&self, version: &FileVersion) -> Result<String, Unreadable> {
        let repository = &self.input.repository;
        if self.is_secret(&version.path) {
            return Err(Unreadable::Secret);
        } else if version.mode == FileMode::Submodule {
            return Err(Unreadable::Submodule);
        } else if repository.blob_size(version.blob)? > MAX_TEXT_BYTES {
            return Err(Unreadable::TooLarge);
        }
        let bytes = repository.blob(version.blob)?;
        if is_binary(&bytes) { Err(Unreadable::Binary) } else { Ok(masked_text(&bytes).into_owned()) }
    }
}
