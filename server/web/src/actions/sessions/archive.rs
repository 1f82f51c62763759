//! Unpacks an upload into one file without a name. An entry's path is only ever a key, never a place on disk.

use std::cell::Cell;
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};

use axum::http::StatusCode;

use crate::error::{AppError, Result};

pub const MAX_UNPACKED_BYTES: u64 = 1 << 30;
/// Folders count too.
pub const MAX_ENTRIES: usize = 5_000;
const MAX_PATH_BYTES: usize = 1_024;
const MAX_PATH_DEPTH: usize = 16;
/// The libraries hold these in memory: what describes one entry of a tar, and the directory of a zip.
const MAX_TAR_HEADER_BYTES: u64 = 64 << 10;
const MAX_ZIP_DIRECTORY_BYTES: u64 = 8 << 20;
/// What may follow the last entry of a tar.
const MAX_PADDING_BYTES: u64 = 4 << 20;

const GZIP: &[u8] = b"\x1f\x8b";
const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";
const ZIP: &[u8] = b"PK";

type Stream<'a> = Box<dyn Read + 'a>;

pub struct Unpacked {
    /// The files, one after another.
    pub bytes: File,
    /// Their paths and sizes, in that order.
    pub files: Vec<(String, u64)>,
    pub is_archive: bool,
    seen: HashSet<String>,
    entries: usize,
    room: u64,
}

/// `name` is for an upload that is one file. `target` is empty.
pub fn unpack(upload: impl Read + Seek, name: &str, target: File, room: u64) -> Result<Unpacked> {
    let (files, seen) = Default::default();
    let mut unpacked = Unpacked { bytes: target, files, is_archive: true, seen, entries: 0, room };
    let mut upload = BufReader::new(upload);
    upload.rewind().map_err(AppError::internal)?;
    let head = opening(&mut upload)?;
    upload.rewind().map_err(AppError::internal)?;
    if head.starts_with(ZIP) {
        unpacked.zip(upload)?;
        return Ok(unpacked);
    }
    let (head, stream) = decompressed(Box::new(upload))?;
    if head.get(257..262) == Some(b"ustar") && head.contains(&0) {
        unpacked.tar(stream)?;
    } else {
        unpacked.is_archive = false;
        unpacked.add(name.rsplit(['/', '\\']).next().unwrap_or(name), stream)?;
    }
    Ok(unpacked)
}

fn damaged(error: impl std::fmt::Display) -> AppError {
    AppError::invalid(format!("The upload cannot be unpacked: {error}."))
}

fn opening(stream: &mut impl Read) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    stream.take(512).read_to_end(&mut head).map_err(damaged)?;
    Ok(head)
}

/// The first bytes, and all of them, without their compression.
fn decompressed(mut stream: Stream<'_>) -> Result<(Vec<u8>, Stream<'_>)> {
    let whole = |head: Vec<u8>, rest| Cursor::new(head).chain(rest);
    let mut stream: Stream<'_> = match opening(&mut stream)? {
        head if head.starts_with(GZIP) => Box::new(flate2::read::MultiGzDecoder::new(whole(head, stream))),
        head if head.starts_with(ZSTD) => Box::new(zstd::Decoder::new(whole(head, stream)).map_err(damaged)?),
        head => Box::new(whole(head, stream)),
    };
    let head = opening(&mut stream)?;
    // The transcript's reader would undo one more layer, beyond the reach of the limit.
    if head.starts_with(ZSTD) {
        return Err(damaged("a file in it is compressed twice"));
    }
    Ok((head.clone(), Box::new(whole(head, stream))))
}

impl Unpacked {
    fn tar(&mut self, stream: Stream<'_>) -> Result<()> {
        let left = Cell::new(MAX_TAR_HEADER_BYTES);
        let mut archive = tar::Archive::new(Metered { inner: stream, left: &left });
        for entry in archive.entries().map_err(damaged)? {
            let entry = entry.map_err(damaged)?;
            let kind = entry.header().entry_type();
            let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            left.set(self.room + MAX_PADDING_BYTES);
            self.entry(
                &path,
                kind.is_dir() || kind.is_pax_global_extensions(),
                kind.is_file(),
                Box::new(entry),
            )?;
            left.set(MAX_TAR_HEADER_BYTES);
        }
        // The checksum of a compressed archive comes last.
        left.set(MAX_PADDING_BYTES);
        io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop).map_err(damaged)
    }

    fn zip(&mut self, upload: impl Read + Seek) -> Result<()> {
        let left = Cell::new(MAX_ZIP_DIRECTORY_BYTES);
        let mut archive = zip::ZipArchive::new(Metered { inner: upload, left: &left }).map_err(damaged)?;
        // Entries may overlap, and so be read more than once.
        left.set(self.room + MAX_ZIP_DIRECTORY_BYTES);
        for index in 0..archive.len() {
            let entry = archive.by_index(index).map_err(damaged)?;
            let path = entry.name().map_err(damaged)?.into_owned();
            self.entry(&path, entry.is_dir(), entry.is_file(), Box::new(entry))?;
        }
        Ok(())
    }

    fn entry(&mut self, path: &str, is_folder: bool, is_file: bool, content: Stream<'_>) -> Result<()> {
        self.entries += 1;
        if self.entries > MAX_ENTRIES {
            let message = format!("The archive has more than {MAX_ENTRIES} entries. Pack one session only.");
            return Err(AppError::new(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        match (is_folder, is_file) {
            (true, _) => Ok(()),
            (_, true) => self.add(path, decompressed(content)?.1),
            _ => Err(AppError::invalid(format!(
                "The entry `{path:.200}` is a link or a special file. Pack the file itself."
            ))),
        }
    }

    fn add(&mut self, path: &str, mut content: Stream<'_>) -> Result<()> {
        let path = inside(path)?;
        if !self.seen.insert(path.clone()) {
            return Err(AppError::invalid(format!("The archive holds `{path}` twice.")));
        }
        let (mut size, mut buffer) = (0, vec![0; 64 << 10]);
        loop {
            let read = content.read(&mut buffer).map_err(damaged)?;
            size += read as u64;
            if size > self.room {
                let message = format!("The upload unpacks to more than {} MiB.", MAX_UNPACKED_BYTES >> 20);
                return Err(AppError::new(StatusCode::PAYLOAD_TOO_LARGE, message));
            }
            if read == 0 {
                break;
            }
            io::Write::write_all(&mut self.bytes, &buffer[..read]).map_err(AppError::internal)?;
        }
        self.room -= size;
        self.files.push((path, size));
        Ok(())
    }
}

/// A path with `/` between its names, if it stays within the archive.
pub fn inside(path: &str) -> Result<String> {
    let names: Vec<_> = path.split(['/', '\\']).filter(|name| !["", "."].contains(name)).collect();
    let is_absolute = path.starts_with(['/', '\\']) || names.first().is_some_and(|name| name.ends_with(':'));
    let fault = match () {
        () if is_absolute || names.contains(&"..") => "leaves the archive's folder".to_owned(),
        () if names.is_empty() || path.contains(char::is_control) => "is not a file's name".to_owned(),
        () if path.len() > MAX_PATH_BYTES || names.len() > MAX_PATH_DEPTH => {
            format!("has more than {MAX_PATH_BYTES} bytes or {MAX_PATH_DEPTH} levels")
        }
        () => return Ok(names.join("/")),
    };
    Err(AppError::invalid(format!("The path `{path:.200}` {fault}.")))
}

/// Fails once it has read more than it was allowed.
struct Metered<'a, R> {
    inner: R,
    left: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = self.inner.read(buffer)?;
        let left = self.left.get().checked_sub(size as u64);
        self.left.set(left.ok_or_else(|| io::Error::other("it holds too much besides its files"))?);
        Ok(size)
    }
}

impl<R: Seek> Seek for Metered<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use tracegate_testkit::archives::{gzip, tar, zip, zstd};

    use super::*;

    const ROOM: u64 = 100_000;

    fn contents(upload: &[u8]) -> Result<(Vec<(String, u64)>, String)> {
        let mut unpacked = unpack(Cursor::new(upload), "lone.jsonl", tempfile::tempfile().unwrap(), ROOM)?;
        let mut bytes = Vec::new();
        unpacked.bytes.rewind().and_then(|()| unpacked.bytes.read_to_end(&mut bytes)).unwrap();
        Ok((unpacked.files, String::from_utf8_lossy(&bytes).into_owned()))
    }

    #[track_caller]
    fn assert_refused(upload: &[u8], status: u16, why: &str) {
        let error = contents(upload).unwrap_err();
        assert!(error.status == status && error.message.contains(why), "{error:?}");
    }

    #[test]
    fn every_wrapping_gives_the_same_files() {
        let files = [("./s.jsonl", b"one".to_vec()), ("s/subagents/a.jsonl.zst", zstd(b"four"))];
        let listed = vec![("s.jsonl".to_owned(), 3), ("s/subagents/a.jsonl.zst".to_owned(), 4)];
        for upload in [tar(&files), gzip(&tar(&files)), zstd(&tar(&files)), zip(&files)] {
            assert_eq!(contents(&upload).unwrap(), (listed.clone(), "onefour".to_owned()));
        }
        let words = format!("{}ustar", " ".repeat(257));
        for upload in [words.clone().into_bytes(), gzip(words.as_bytes()), zstd(words.as_bytes())] {
            assert_eq!(contents(&upload).unwrap(), (vec![("lone.jsonl".to_owned(), 262)], words.clone()));
        }
    }

    #[test]
    fn entries_stay_in_their_folder() {
        for path in ["../s.jsonl", "/s.jsonl", "a/../../s.jsonl", "..\\s.jsonl", "C:\\s.jsonl"] {
            assert_refused(&tar(&[(path, "")]), 422, "leaves the archive's folder");
            assert_refused(&zip(&[(path, "")]), 422, "leaves the archive's folder");
        }
        assert_refused(&tar(&[("a", ""), ("./a", "")]), 422, "twice");
        let (mut archive, mut link) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
        link.set_entry_type(tar::EntryType::Symlink);
        link.set_size(0);
        archive.append_link(&mut link, "s.jsonl", "../other").unwrap();
        assert_refused(&archive.into_inner().unwrap(), 422, "a link");
    }

    #[test]
    fn limits_hold_through_every_layer() {
        let half = vec![b' '; ROOM as usize / 2 + 1];
        assert_refused(&gzip(&half.repeat(2)), 413, "unpacks to more");
        assert_refused(&zip(&[("a", zstd(&half)), ("b", gzip(&half))]), 413, "unpacks to more");
        assert_refused(&tar(&[("a", zstd(&zstd(&half)))]), 422, "compressed twice");
        let names: Vec<_> = (0..=MAX_ENTRIES).map(|number| number.to_string()).collect();
        assert_refused(&tar(&Vec::from_iter(names.iter().map(|name| (&**name, "")))), 413, "entries");
        let (mut archive, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
        header.set_size(0);
        archive.append_data(&mut header, "n".repeat(100_000), io::empty()).unwrap();
        assert_refused(&archive.into_inner().unwrap(), 422, "too much besides");
    }

    #[test]
    fn an_archive_that_is_cut_within_a_file_is_refused() {
        let files = [("s.jsonl", "some words ".repeat(500))];
        assert_refused(&tar(&files)[..2_000], 422, "cannot be unpacked");
        for upload in [gzip(&tar(&files)), zstd(&tar(&files)), zip(&files)] {
            assert_refused(&upload[..upload.len() - 12], 422, "cannot be unpacked");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn damage_is_the_senders_fault_and_never_ours(kind in 0..3usize, at: prop::sample::Index, byte: u8) {
            let files = [("s.jsonl", "one"), ("s/a.jsonl", "two")];
            let mut upload = [tar(&files), gzip(&tar(&files)), zip(&files)][kind].clone();
            *at.get_mut(&mut upload) = byte;
            prop_assert!(contents(&upload).err().is_none_or(|error| error.status.is_client_error()));
        }
    }
}
