//! The text of the head commit, for searches. It is masked, so no search can confirm a guess at a secret.

use rayon::prelude::*;
use tracegate_domain::{Cause, CauseKind, FileVersion};
use tracegate_search::Corpus;

use crate::view::{Side, Unreadable, View};

/// Files beyond this much text are found by their paths alone.
const MAX_CORPUS_BYTES: usize = 512 << 20;
const FILES_PER_ROUND: usize = 1_024;

pub struct Searchable {
    pub corpus: Corpus,
    /// How many files the limit on size left without their text.
    pub unread: usize,
}

pub fn read(view: &View) -> Result<Searchable, Cause> {
    let files: Vec<&FileVersion> = view.tree(Side::Head)?.values().collect();
    let (mut texts, mut bytes) = (Vec::new(), 0);
    for files in files.chunks(FILES_PER_ROUND) {
        if view.is_closed() {
            return Err(Cause::new(CauseKind::Cancelled, "The review was stopped."));
        } else if bytes > MAX_CORPUS_BYTES {
            break;
        }
        let text = |file: &&FileVersion| match view.read(file) {
            Err(Unreadable::Git(cause)) => Err(cause),
            text => Ok(text.ok()),
        };
        let round = files.par_iter().map(text).collect::<Result<Vec<_>, _>>()?;
        bytes += round.iter().flatten().map(String::len).sum::<usize>();
        texts.extend(round);
    }
    let unread = files.len() - texts.len();
    texts.resize(files.len(), None);
    Ok(Searchable { corpus: Corpus::new(files.iter().map(|file| file.path.clone()).zip(texts)), unread })
}
