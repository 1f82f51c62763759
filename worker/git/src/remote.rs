use std::collections::BTreeMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use git2::{Direction, ObjectFormat, Oid, Reference, RemoteHead, RepositoryOpenFlags};
use secrecy::SecretString;
use tracegate_net::Client;
use url::Url;

use crate::GitError;
use crate::fetch::is_selected;
use crate::repository::open_handle;
use crate::setup::configure_libgit2;
use crate::transport::{self, Session};

/// Where Entire keeps agents' transcripts: on one branch, or under a ref for each checkpoint.
pub const CHECKPOINT_REFS: [&str; 2] = ["refs/heads/entire/checkpoints/*", "refs/entire/checkpoints/*"];

/// Where a mirror is filled from.
#[derive(Clone)]
pub enum Remote {
    /// `runtime` carries the requests, so calls must come from outside its async tasks.
    Http { url: Url, token: Option<SecretString>, client: Client, runtime: tokio::runtime::Handle },
    /// The top of a work tree, or a bare repository.
    Local(PathBuf),
}

/// Short names, sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RemoteRefs {
    pub default_branch: Option<String>,
    pub branches: Vec<String>,
    pub tags: Vec<String>,
    /// What each branch points at.
    pub tips: BTreeMap<String, String>,
    /// The refs of [`CHECKPOINT_REFS`] by their full names, and what they point at.
    pub checkpoints: BTreeMap<String, String>,
}

/// What a remote says that it has, by full name.
pub(crate) struct Advertisement {
    pub head: Option<String>,
    pub refs: BTreeMap<String, Oid>,
}

impl Remote {
    pub fn refs(&self) -> Result<RemoteRefs, GitError> {
        let advertised = self.connect(None, |_, advertised| Ok(advertised))?;
        let below = |folder| advertised.refs.keys().filter_map(move |name| short_name(name, folder));
        let patterns = CHECKPOINT_REFS.map(String::from);
        let checkpoints = advertised.refs.iter().filter(|(name, _)| is_selected(&patterns, name));
        Ok(RemoteRefs {
            default_branch: advertised.head.as_ref().and_then(|name| short_name(name, "refs/heads/")),
            branches: below("refs/heads/").collect(),
            tags: below("refs/tags/").collect(),
            tips: advertised
                .refs
                .iter()
                .filter_map(|(name, id)| Some((short_name(name, "refs/heads/")?, id.to_string())))
                .collect(),
            checkpoints: checkpoints.map(|(name, id)| (name.clone(), id.to_string())).collect(),
        })
    }

    /// Lends `work` a connection that downloads into `mirror`.
    pub(crate) fn connect<T>(
        &self,
        mirror: Option<&git2::Repository>,
        work: impl FnOnce(&mut git2::Remote<'_>, Advertisement) -> Result<T, GitError>,
    ) -> Result<T, GitError> {
        configure_libgit2()?;
        let talk_to = |url: &str| {
            let remote = match mirror {
                Some(mirror) => mirror.remote_anonymous(url),
                None => git2::Remote::create_detached(url),
            };
            let mut remote = remote.map_err(GitError::Fetch)?;
            remote.connect(Direction::Fetch).map_err(GitError::Fetch)?;
            let advertised = Advertisement::of(&remote)?;
            work(&mut remote, advertised)
        };
        match self {
            Self::Http { url, token, client, runtime } => {
                Session::new(url, token.clone(), client.clone(), runtime.clone())
                    .run(|| talk_to(transport::URL))
            }
            Self::Local(path) => talk_to(local_url(path)?.as_str()),
        }
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Http { url, .. } => f.debug_tuple("Http").field(&transport::base_of(url).as_str()).finish(),
            Self::Local(path) => f.debug_tuple("Local").field(path).finish(),
        }
    }
}

impl Advertisement {
    fn of(remote: &git2::Remote<'_>) -> Result<Self, GitError> {
        let heads = remote.list().map_err(GitError::Fetch)?;
        if heads.iter().any(|head| head.oid().object_format() != ObjectFormat::Sha1) {
            return Err(GitError::Sha256);
        }
        let refs: BTreeMap<_, _> =
            heads.iter().filter_map(|head| Some((name_of(head)?, head.oid()))).collect();
        let head = heads.first().and_then(|first| default_branch(first, &refs));
        Ok(Self { head, refs })
    }
}

/// libgit2's own guess, for a `HEAD` that is detached, crashes where the connection has no repository.
fn default_branch(first: &RemoteHead<'_>, refs: &BTreeMap<String, Oid>) -> Option<String> {
    let (name, target) = catch_unwind(AssertUnwindSafe(|| (first.name(), first.symref_target()))).ok()?;
    let guess = || {
        let usual =
            ["refs/heads/main", "refs/heads/master"].into_iter().find(|name| refs.contains_key(*name));
        let is_at_head =
            |(name, id): &(&String, &Oid)| name.starts_with("refs/heads/") && **id == first.oid();
        usual.or_else(|| refs.iter().find(is_at_head).map(|(name, _)| name.as_str()))
    };
    target.or_else(guess).filter(|branch| name == "HEAD" && refs.contains_key(*branch)).map(String::from)
}

/// The name of a real ref: not `HEAD`, nor the `^{}` line of a tag.
fn name_of(head: &RemoteHead<'_>) -> Option<String> {
    // git2 has no way to read a name that is not UTF-8 without panicking.
    let name = catch_unwind(AssertUnwindSafe(|| head.name())).ok()?;
    (name.starts_with("refs/") && Reference::is_valid_name(name)).then(|| name.to_owned())
}

fn short_name(name: &str, folder: &str) -> Option<String> {
    name.strip_prefix(folder).map(str::to_owned)
}

fn local_url(path: &Path) -> Result<Url, GitError> {
    let source = open_handle(path, RepositoryOpenFlags::NO_SEARCH)?;
    if source.is_shallow() {
        return Err(GitError::Shallow);
    }
    Url::from_file_path(source.workdir().unwrap_or(source.path()))
        .map_err(|()| GitError::NotARepository { path: path.into(), detail: "it has no file URL".to_owned() })
}
