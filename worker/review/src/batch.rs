//! Divides diffs into batches that fit a prompt. Every row ends up in exactly one.

use tracegate_domain::FileChange;

use crate::diff::{Piece, Row};

/// A model attends to only so many files at once, however small they are.
const MAX_FILES: usize = 25;
/// Less than this is too little to review, so it is not split again.
const MIN_SPLIT_TOKENS: usize = 300;

#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub pieces: Vec<Piece>,
}

impl Batch {
    pub fn tokens(&self) -> usize {
        self.pieces.iter().map(Piece::tokens).sum()
    }

    pub fn files(&self) -> impl Iterator<Item = usize> {
        self.pieces.iter().map(|piece| piece.file)
    }

    /// Batches of about half the size. `None` if this one is as small as is useful.
    pub fn halved(&self) -> Option<Vec<Self>> {
        if self.pieces.len() == 1 && self.tokens() < MIN_SPLIT_TOKENS {
            return None;
        }
        let room = self.tokens() * 3 / 5;
        let parts =
            self.pieces.iter().flat_map(|piece| split(piece.clone(), room.max(MIN_SPLIT_TOKENS * 2 / 3)));
        Some(fill(parts, room)).filter(|batches| batches.len() > 1)
    }
}

pub fn pack(mut pieces: Vec<Piece>, changes: &[FileChange], room: usize) -> Vec<Batch> {
    // Neighbours in the tree stay together, and a test joins the first file that has its subject's name.
    let path = |piece: &Piece| changes[piece.file].path();
    pieces.sort_by_key(path);
    let mut subjects = std::collections::HashMap::new();
    for path in pieces.iter().map(path).filter(|path| tested_stem(path).is_none()) {
        subjects.entry(stem(path)).or_insert(path);
    }
    pieces.sort_by_cached_key(|piece| {
        let subject = tested_stem(path(piece)).and_then(|stem| subjects.get(stem).copied());
        (subject.unwrap_or(path(piece)), subject.is_some())
    });
    fill(pieces.into_iter().flat_map(|piece| split(piece, room)), room)
}

fn fill(pieces: impl Iterator<Item = Piece>, room: usize) -> Vec<Batch> {
    let mut batches: Vec<Batch> = Vec::new();
    let mut used = 0;
    for piece in pieces {
        let tokens = piece.tokens();
        used += tokens;
        match batches.last_mut() {
            Some(batch) if used <= room && batch.pieces.len() < MAX_FILES => batch.pieces.push(piece),
            _ => {
                batches.push(Batch { pieces: vec![piece] });
                used = tokens;
            }
        }
    }
    batches
}

/// Cuts between hunks, and inside one only if it is too large by itself.
fn split(piece: Piece, room: usize) -> Vec<Piece> {
    if piece.tokens() <= room || piece.rows.len() < 2 {
        return vec![piece];
    }
    let room = room.saturating_sub(piece.overhead());
    let mut parts: Vec<Vec<Row>> = Vec::new();
    let mut used = 0;
    for hunk in piece.rows.chunk_by(|_, next| !next.opens_hunk) {
        let size = |rows: &[Row]| rows.iter().map(|row| row.tokens).sum::<usize>();
        for rows in hunk.chunks(if size(hunk) <= room { hunk.len() } else { 1 }) {
            used += size(rows);
            match parts.last_mut() {
                Some(part) if used <= room => part.extend_from_slice(rows),
                _ => {
                    parts.push(rows.to_vec());
                    used = size(rows);
                }
            }
        }
    }
    let part = |rows| Piece { file: piece.file, header: piece.header.clone(), rows, whole: false };
    parts.into_iter().map(part).collect()
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn stem(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or(path)
}

/// `cart` for `test_cart.py`, `cart_test.go` or `cart.spec.ts`.
fn tested_stem(path: &str) -> Option<&str> {
    let stem = stem(path);
    let dotted = [".test.", ".spec."].iter().any(|mark| file_name(path).contains(mark));
    stem.strip_prefix("test_")
        .or_else(|| ["_test", "_spec", "Test", "Tests"].iter().find_map(|mark| stem.strip_suffix(mark)))
        .or(dotted.then_some(stem))
}
