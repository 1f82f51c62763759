//! Packs a session for its server: masked, laid out as on disk, in a compressed tar archive that has no name.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Seek};

use anyhow::{Context, Result};
use serde::Deserialize;
use tracegate_conduct::{Folder, Reading};
use tracegate_domain::{AgentSessionId, SessionFile, SessionStatus, Verdict};

use super::checkout::Target;
use super::server::Server;
use super::{masking, state};
use crate::commands::verify::inputs::Transcript;

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];
/// A transcript names its project within this many bytes, as a rule.
const OPENING_BYTES: u64 = 256 << 10;

#[derive(Deserialize)]
pub struct Sent {
    pub id: AgentSessionId,
    pub url: String,
    pub status: SessionStatus,
    pub verdict: Verdict,
}

pub struct Bundle {
    archive: File,
    name: String,
}

impl Bundle {
    pub fn pack(transcript: &Transcript) -> Result<Self> {
        let reading = read(&*transcript.folder, &transcript.name)
            .with_context(|| transcript.path.display().to_string())?;
        let mut tar = tar::Builder::new(zstd::Encoder::new(tempfile::tempfile()?, 0)?);
        for path in &reading.files {
            (transcript.folder.open(path).and_then(|file| append(&mut tar, plain(path), file)))
                .with_context(|| format!("The session's file {path} cannot be packed"))?;
        }
        if let Some(lineage) = state::lineage_file(&reading.session_id.unwrap_or_default())? {
            match File::open(&lineage).and_then(|file| append(&mut tar, SessionFile::HOOKS, file)) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                packed => packed.with_context(|| format!("{} cannot be packed", lineage.display()))?,
            }
        }
        let mut archive = tar.into_inner()?.finish()?;
        archive.rewind()?;
        Ok(Self { archive, name: plain(&transcript.name).to_owned() })
    }

    pub async fn send(self, server: &Server, target: &Target, branch: Option<&str>) -> Result<Sent> {
        let mut query = vec![("name", self.name.as_str())];
        query.extend(branch.map(|branch| ("branch", branch)));
        server.upload(&format!("/repositories/{}/sessions", target.repository), &query, self.archive).await
    }
}

fn read(folder: &dyn Folder, name: &str) -> Result<Reading, tracegate_conduct::Error> {
    tracegate_conduct::read(folder, name, &mut |_| {})
}

/// The folder in which the session began. `None` also for a file that is no session.
pub fn project(transcript: &Transcript) -> Option<String> {
    project_by_opening(transcript).or_else(|| read(&*transcript.folder, &transcript.name).ok()?.root)
}

/// Quick enough for a hook.
pub fn project_by_opening(transcript: &Transcript) -> Option<String> {
    struct Opening<'a>(&'a dyn Folder);

    impl Folder for Opening<'_> {
        fn list(&self, _: &str) -> io::Result<Vec<String>> {
            Ok(Vec::new())
        }

        fn open(&self, path: &str) -> io::Result<Box<dyn Read + '_>> {
            Ok(Box::new(self.0.open(path)?.take(OPENING_BYTES)))
        }
    }

    read(&Opening(&*transcript.folder), &transcript.name).ok()?.root
}

/// A file keeps its name on the server when its harness compresses it.
fn plain(path: &str) -> &str {
    path.strip_suffix(".zst").unwrap_or(path)
}

fn append(tar: &mut tar::Builder<impl io::Write>, path: &str, file: impl Read) -> io::Result<()> {
    // An entry begins with its size, which only masking tells.
    let (mut file, mut masked) = (BufReader::new(file), BufWriter::new(tempfile::tempfile()?));
    if file.fill_buf()?.starts_with(&ZSTD_MAGIC) {
        masking::copy(BufReader::new(zstd::Decoder::with_buffer(file)?), &mut masked)?;
    } else {
        masking::copy(file, &mut masked)?;
    }
    let mut masked = masked.into_inner()?;
    let mut header = tar::Header::new_gnu();
    header.set_size(masked.stream_position()?);
    header.set_mode(0o600);
    masked.rewind()?;
    tar.append_data(&mut header, path, masked)
}
