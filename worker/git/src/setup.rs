//! libgit2's process-wide settings.

use std::sync::OnceLock;

use git2::opts;

use crate::{GitError, transport};

const OBJECT_CACHE_BYTES: isize = 32 << 20;
const MAX_OPEN_PACKS: usize = 256;

/// Comes before every other use of libgit2.
#[allow(unsafe_code)]
pub(crate) fn configure_libgit2() -> Result<(), GitError> {
    static OUTCOME: OnceLock<Result<(), String>> = OnceLock::new();
    let outcome = OUTCOME.get_or_init(|| {
        // SAFETY: these calls must not race with any use of libgit2. Each way into this crate passes here
        // first, and `OnceLock` holds all other threads back until they are done.
        unsafe {
            // Objects are hashed when they are fetched, and zlib's checksum catches later damage.
            opts::strict_hash_verification(false);
            opts::set_cache_max_size(OBJECT_CACHE_BYTES)
                .and_then(|()| opts::set_mwindow_file_limit(MAX_OPEN_PACKS))
                .and_then(|()| git2::transport::register(transport::SCHEME, transport::create))
                .map_err(|error| error.message().to_owned())
        }
    });
    outcome.clone().map_err(|message| git2::Error::from_str(&message).into())
}
