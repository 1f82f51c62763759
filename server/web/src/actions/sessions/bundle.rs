//! Finds the session among an upload's files. Those that are no part of it go no further.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use sha2::{Digest, Sha256};
use tracegate_conduct::{Concatenation, Folder, Reading};
use tracegate_domain::SessionFile;
use tracegate_store::{TextWriter, digest};

use super::archive::{Unpacked, inside};
use crate::error::{AppError, Result};

/// They are held in memory.
const MAX_HOOK_BYTES: u64 = 16 << 20;
const BUFFER_BYTES: usize = 256 << 10;

pub struct Bundle {
    bytes: File,
    /// Where each file starts in `bytes`.
    starts: Vec<u64>,
    /// The transcript first.
    pub files: Vec<SessionFile>,
    pub harness: String,
    pub identity: String,
}

/// An entry of the upload: its path, start and size.
type Entry<'a> = (&'a str, u64, u64);

impl Bundle {
    pub fn find(unpacked: Unpacked, name: Option<&str>) -> Result<Self> {
        let (mut entries, mut end) = (Vec::new(), 0);
        for (path, size) in &unpacked.files {
            entries.push((path.as_str(), end, *size));
            end += size;
        }
        let candidates = candidates(&entries, name.filter(|_| unpacked.is_archive))?;
        let (top, transcript) = candidates[0].split_at(candidates[0].rfind('/').map_or(0, |at| at + 1));

        let beside = entries.iter().filter_map(|(path, start, size)| {
            Some((path.strip_prefix(top)?.to_owned(), *start..start + size))
        });
        let folder = Concatenation::new(beside, |offset, buffer: &mut [u8]| {
            part(&unpacked.bytes, offset, u64::MAX)?.read(buffer)
        });
        let reading = tracegate_conduct::read(&folder, transcript, &mut |_| ()).map_err(AppError::invalid)?;
        let paths: Vec<_> = reading.files.iter().map(|path| format!("{top}{path}")).collect();
        let is_read = |path: &str| paths.iter().any(|read| plain(read) == plain(path));
        if let Some(other) = candidates.iter().find(|path| !is_read(path)) {
            return Err(AppError::invalid(format!(
                "The archive holds more than one transcript, such as `{}` and `{other}`. Name the one to verify.",
                candidates[0]
            )));
        }

        let entry = |path: &str| entries.iter().find(|(name, ..)| *name == path).copied();
        let mut kept: Vec<_> = reading
            .files
            .iter()
            .zip(&paths)
            .filter_map(|(name, path)| Some((&**name, entry(path)?)))
            .collect();
        let hooks = entry(SessionFile::HOOKS).or_else(|| entry(&format!("{top}{}", SessionFile::HOOKS)));
        if let Some(hooks) = hooks.filter(|_| transcript != SessionFile::HOOKS) {
            check_hooks(&unpacked.bytes, hooks)?;
            kept.push((SessionFile::HOOKS, hooks));
        }
        let file = |(path, (_, start, size)): &(&str, Entry<'_>)| {
            Ok(SessionFile {
                path: (*path).to_owned(),
                size: *size,
                sha256: hash(&unpacked.bytes, *start, *size)?,
            })
        };
        let files = kept.iter().map(file).collect::<Result<_>>()?;
        let starts = kept.iter().map(|(_, (_, start, _))| *start).collect();
        let identity = identity(&reading, &folder, transcript).map_err(AppError::internal)?;
        Ok(Self { starts, files, identity, harness: reading.harness.to_string(), bytes: unpacked.bytes })
    }

    /// Fails unless it begins with each stored file. Returns whether it has more.
    pub fn extends(&self, stored: &[SessionFile]) -> Result<bool> {
        for (index, old) in stored.iter().enumerate() {
            let same_file = |(at, new): &(usize, &SessionFile)| match (index, *at) {
                (0, at) => at == 0,
                (_, at) => at > 0 && plain(&new.path) == plain(&old.path),
            };
            let fault = match self.files.iter().enumerate().find(same_file) {
                None => "is missing",
                Some((_, new)) if new.sha256 == old.sha256 => continue,
                Some((_, new)) if new.size < old.size => "is shorter",
                Some((at, _)) if hash(&self.bytes, self.starts[at], old.size)? == old.sha256 => continue,
                Some(_) => "differs",
            };
            return Err(AppError::conflict(format!(
                "This session is stored already, and a later upload may only add to it, but `{}` {fault}.",
                old.path
            )));
        }
        let size = |files: &[SessionFile]| (files.len(), files.iter().map(|file| file.size).sum::<u64>());
        Ok(size(&self.files) != size(stored))
    }

    pub fn seal(&self, mut writer: TextWriter) -> Result<()> {
        for (file, start) in self.files.iter().zip(&self.starts) {
            each_piece(&self.bytes, *start, file.size, |piece| Ok(writer.append(piece).map(drop)?))?;
        }
        Ok(writer.finish()?)
    }
}

/// Codex compresses a file that has been idle.
fn plain(path: &str) -> &str {
    path.strip_suffix(".zst").unwrap_or(path)
}

/// The files that may be the root transcript, the likeliest first: a parent's name sorts before its children's.
fn candidates<'a>(entries: &[Entry<'a>], name: Option<&str>) -> Result<Vec<&'a str>> {
    let paths = entries.iter().map(|(path, ..)| *path);
    let file_name = |path: &'a str| path.rsplit('/').next().unwrap_or(path);
    let looks_like_a_root = |path: &&'a str| {
        let name = plain(file_name(path));
        let is_aside = name.starts_with('.') || name.starts_with("agent-") || name == SessionFile::HOOKS;
        !is_aside && (name.ends_with(".jsonl") || (name.starts_with("session-") && name.ends_with(".json")))
    };
    let mut found: Vec<_> = match name.map(inside).transpose()? {
        Some(name) => paths.filter(|path| *path == name || file_name(path) == name).collect(),
        None if entries.len() == 1 => paths.collect(),
        None => paths.filter(looks_like_a_root).collect(),
    };
    let depth = |path: &str| path.matches('/').count();
    let least = found.iter().map(|path| depth(path)).min().ok_or_else(|| {
        AppError::invalid(match name {
            Some(name) => format!("The archive holds no file `{name}`."),
            None => "No file in the archive is evidently a transcript. Name the one to verify.".to_owned(),
        })
    })?;
    found.retain(|path| depth(path) == least);
    found.sort_unstable();
    Ok(found)
}

fn check_hooks(bytes: &File, (_, start, size): Entry<'_>) -> Result<()> {
    if size > MAX_HOOK_BYTES {
        let limit = MAX_HOOK_BYTES >> 20;
        return Err(AppError::invalid(format!("{} is larger than {limit} MiB.", SessionFile::HOOKS)));
    }
    let mut hooks = Vec::new();
    part(bytes, start, size).and_then(|mut part| part.read_to_end(&mut hooks)).map_err(AppError::internal)?;
    tracegate_conduct::check_hooks(&hooks).map_err(AppError::invalid)
}

/// The harness's id or, where it records none, the first line, which stays as the session grows.
fn identity(reading: &Reading, folder: &dyn Folder, transcript: &str) -> io::Result<String> {
    let mut name = format!("{:?} ", reading.harness).into_bytes();
    match reading.session_id.as_deref().filter(|id| !id.is_empty()) {
        Some(id) => name.extend(id.as_bytes()),
        None => _ = BufReader::new(folder.open(transcript)?.take(1 << 20)).read_until(b'\n', &mut name)?,
    }
    Ok(digest(name.trim_ascii_end()))
}

fn part(mut bytes: &File, start: u64, size: u64) -> io::Result<impl Read> {
    bytes.seek(SeekFrom::Start(start))?;
    Ok(bytes.take(size))
}

fn each_piece(bytes: &File, start: u64, size: u64, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let (mut part, mut buffer) =
        (part(bytes, start, size).map_err(AppError::internal)?, vec![0; BUFFER_BYTES]);
    loop {
        match part.read(&mut buffer).map_err(AppError::internal)? {
            0 => return Ok(()),
            read => take(&buffer[..read])?,
        }
    }
}

fn hash(bytes: &File, start: u64, size: u64) -> Result<String> {
    let mut hasher = Sha256::new();
    each_piece(bytes, start, size, |piece| {
        hasher.update(piece);
        Ok(())
    })?;
    Ok(hex::encode(hasher.finalize()))
}
