use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use git2::{ErrorClass, ErrorCode, ObjectFormat, ObjectType, Oid, RepositoryOpenFlags};
use tempfile::TempDir;
use tracegate_domain::BlobId;

use crate::GitError;
use crate::mirror::Mirror;
use crate::setup::configure_libgit2;

/// A repository that many threads can read at once.
#[derive(Clone)]
pub struct Repository(Arc<Shared>, Option<Arc<File>>);

struct Shared {
    location: PathBuf,
    is_mirror: bool,
    /// A temporary repository whose objects are read as well.
    scratch: Option<TempDir>,
    /// libgit2 holds a handle's lock while it inflates an object, so each thread borrows its own.
    idle: Mutex<Vec<git2::Repository>>,
}

impl Repository {
    /// Opens a work tree, a folder inside one, a linked worktree or a bare repository, for reading only.
    pub fn open(path: &Path) -> Result<Self, GitError> {
        Self::of(open_handle(path, RepositoryOpenFlags::CROSS_FS)?, false)
    }

    /// Opens the bare cache in `dir`, which is created if absent and emptied if damaged.
    pub fn mirror(dir: &Path) -> Result<Self, GitError> {
        Self::of(Mirror(dir).open()?, true)
    }

    fn of(handle: git2::Repository, is_mirror: bool) -> Result<Self, GitError> {
        let location = canonical(handle.path())?;
        Ok(Self(
            Arc::new(Shared { location, is_mirror, scratch: None, idle: Mutex::new(vec![handle]) }),
            None,
        ))
    }

    /// `lock` stays open for as long as any copy of this repository, or one made from it, can be read.
    pub fn holding(self, lock: File) -> Self {
        Self(self.0, Some(Arc::new(lock)))
    }

    pub(crate) fn beside(&self, scratch: TempDir) -> Self {
        let location = self.location().to_owned();
        let shared = Shared { location, is_mirror: false, scratch: Some(scratch), idle: Mutex::default() };
        Self(Arc::new(shared), self.1.clone())
    }

    fn another_handle(&self) -> Result<git2::Repository, GitError> {
        let handle = open_handle(self.location(), RepositoryOpenFlags::NO_SEARCH)?;
        if let Some(scratch) = &self.0.scratch {
            handle.odb()?.add_disk_alternate(&scratch.path().join("objects").to_string_lossy())?;
        }
        Ok(handle)
    }

    /// The canonical path of the git directory.
    pub fn location(&self) -> &Path {
        &self.0.location
    }

    pub fn blob(&self, id: BlobId) -> Result<Vec<u8>, GitError> {
        self.read(|handle| match handle.odb()?.read(Oid::from_bytes(&id.0)?) {
            Ok(object) if object.kind() == ObjectType::Blob => Ok(object.data().to_vec()),
            Err(error) if error.code() != ErrorCode::NotFound => Err(error.into()),
            _ => Err(GitError::UnknownBlob(id)),
        })
    }

    /// Reads only the object's header.
    pub fn blob_size(&self, id: BlobId) -> Result<u64, GitError> {
        self.read(|handle| match handle.odb()?.read_header(Oid::from_bytes(&id.0)?) {
            Ok((size, ObjectType::Blob)) => Ok(size as u64),
            Err(error) if error.code() != ErrorCode::NotFound => Err(error.into()),
            _ => Err(GitError::UnknownBlob(id)),
        })
    }

    /// Lends `work` a handle. A mirror that proves unreadable is marked, for the next fetch to rebuild.
    pub(crate) fn read<T>(
        &self,
        work: impl FnOnce(&git2::Repository) -> Result<T, GitError>,
    ) -> Result<T, GitError> {
        let idle = self.idle().pop();
        let handle = idle.map_or_else(|| self.another_handle(), Ok)?;
        let outcome = work(&handle);
        self.idle().push(handle);
        match (outcome, self.as_mirror()) {
            (Err(GitError::Unreadable(error)), Some(mirror)) if is_damage(&error) => {
                mirror.mark_damaged()?;
                Err(GitError::MirrorDamaged(error))
            }
            (outcome, _) => outcome,
        }
    }

    pub(crate) fn as_mirror(&self) -> Option<Mirror<'_>> {
        self.0.is_mirror.then(|| Mirror(self.location()))
    }

    pub(crate) fn idle(&self) -> MutexGuard<'_, Vec<git2::Repository>> {
        self.0.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Repository").field(&self.location()).finish()
    }
}

pub(crate) fn open_handle(path: &Path, flags: RepositoryOpenFlags) -> Result<git2::Repository, GitError> {
    configure_libgit2()?;
    let path = canonical(path)?;
    match git2::Repository::open_ext(&path, flags, [] as [&Path; 0]) {
        Ok(handle) if handle.object_format() == ObjectFormat::Sha1 => Ok(handle),
        Ok(_) => Err(GitError::Sha256),
        Err(error) if error.code() == ErrorCode::Owner => Err(GitError::ForeignOwner { path }),
        Err(error) => Err(GitError::NotARepository { path, detail: error.message().to_owned() }),
    }
}

/// A malformed object is not: anyone can push one, and a rebuild would only fetch it again.
fn is_damage(error: &git2::Error) -> bool {
    matches!(error.class(), ErrorClass::Odb | ErrorClass::Zlib)
}

pub(crate) fn canonical(path: &Path) -> Result<PathBuf, GitError> {
    path.canonicalize()
        .map_err(|error| GitError::NotARepository { path: path.into(), detail: error.to_string() })
}

pub(crate) fn id_bytes(id: Oid) -> Result<[u8; 20], GitError> {
    id.as_bytes().try_into().map_err(|_| GitError::Sha256)
}
