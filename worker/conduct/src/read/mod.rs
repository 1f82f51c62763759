//! Streaming readers, one for each harness.

mod claude;
mod codex;
mod copilot;
mod delegates;
mod detect;
mod gemini;
mod input;
pub(crate) mod json;
mod lines;
pub(crate) mod log;
pub(crate) mod reading;
pub(crate) mod written;

use std::borrow::Cow;

use detect::Sign;
use json::Json;
use lines::{Line, Lines};
pub use lines::{MAX_DECOMPRESSED_BYTES, MAX_LINE_BYTES, MAX_LINES};
use log::Log;
use reading::Reading;

use crate::event::{Agent, Damage, Event, Harness};
use crate::{Error, Folder};

/// After this many lines that are not records, the rest of a file is not read, and is a gap.
pub const MAX_CORRUPT_LINES: usize = 10_000;
/// How many places in a torn line are tried as the start of a record that was written onto it.
const MAX_SALVAGE_TRIES: usize = 8;

/// The reader of one file.
trait Reader {
    /// Takes a line. If that is not a record, it does nothing and gives `None`.
    fn record(&mut self, line: &str, log: &mut Log<'_>) -> Option<()>;

    /// Takes the end of the file.
    fn end(&mut self, log: &mut Log<'_>);
}

fn reader(harness: Harness, agent: &Agent) -> Box<dyn Reader> {
    match harness {
        Harness::Claude => Box::new(claude::Claude::new(agent.clone())),
        Harness::Codex => Box::<codex::Codex>::default(),
        Harness::Gemini => Box::<gemini::Gemini>::default(),
        Harness::Copilot => Box::<copilot::Copilot>::default(),
    }
}

/// Reads `transcript`, then the files of its delegates in `folder`, and hands each event to `sink`.
///
/// The harness is told from the content. [`Reading::files`] names the files that belong to the session.
pub fn read(
    folder: &dyn Folder,
    transcript: &str,
    sink: &mut dyn FnMut(&Event<'_>),
) -> Result<Reading, Error> {
    let mut lines = folder.open(transcript).and_then(Lines::new).map_err(Error::Unreadable)?;
    let start = Start::find(&mut lines)?;
    let mut log = Log::new(Reading::new(start.harness, transcript), sink);
    read_file(start, lines, &mut log);
    if log.reading.events == 0 && log.lane().calls == 0 {
        return Err(Error::NoMessages);
    }
    delegates::read(folder, transcript, &mut log);
    log.flush();
    Ok(log.reading)
}

/// A file's first record that tells its harness.
struct Start {
    harness: Harness,
    record: Vec<u8>,
    line: u64,
    /// The lines before it that are not records.
    corrupt: Vec<u64>,
}

impl Start {
    fn find(lines: &mut Lines<'_>) -> Result<Self, Error> {
        let (mut corrupt, mut bookkeeping, mut json) = (Vec::new(), false, false);
        for line in 0.. {
            let mut record = match lines.next().map_err(Error::Unreadable)? {
                Some(Line::Text(text)) => text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).to_vec(),
                Some(Line::TooLong) if line == 0 => {
                    return Err(Error::NotATranscript("its first line is longer than a record may be"));
                }
                Some(Line::TooLong) => b"?".to_vec(),
                None => break,
            };
            match record.trim_ascii() {
                b"" => continue,
                b"{" if corrupt.is_empty() && !bookkeeping => Self::indented(&mut record, lines)?,
                _ => {}
            }
            let text = String::from_utf8_lossy(&record);
            match detect::sign(&text) {
                Sign::Of(harness) => return Ok(Self { harness, record, line, corrupt }),
                Sign::Unsupported(name) => return Err(Error::Unsupported(name)),
                Sign::Bookkeeping => bookkeeping = true,
                Sign::None if corrupt.len() == MAX_CORRUPT_LINES => break,
                Sign::None => {
                    json = json || Json::new(&text).parse::<Json<'_>>().is_some();
                    corrupt.push(line);
                }
            }
        }
        Err(match (corrupt.is_empty(), bookkeeping, json) {
            (true, false, _) => Error::Empty,
            (true, true, _) => Error::NoMessages,
            (false, _, true) => Error::NotATranscript("it holds JSON, but no record of theirs"),
            (false, _, false) => Error::NotATranscript("it holds no whole JSON record"),
        })
    }

    /// A lone `{` opens one indented document, unless it is a torn line and a record follows it.
    fn indented(record: &mut Vec<u8>, lines: &mut Lines<'_>) -> Result<(), Error> {
        if lines.peek().map_err(Error::Unreadable)? == Some(b'{') {
            return Ok(());
        }
        record.push(b'\n');
        lines.rest(record).map_err(Error::Unreadable)
    }
}

fn read_file(start: Start, mut lines: Lines<'_>, log: &mut Log<'_>) {
    let agent = log.at.agent.clone();
    let mut reader = reader(start.harness, &agent);
    for line in start.corrupt {
        log.at.line = line;
        log.damage(Damage::CorruptLine);
    }
    log.at.line = start.line;
    let mut corrupt = usize::from(!read_line(&start.record, &mut *reader, log));
    drop(start.record);
    loop {
        log.at.line += 1;
        // A line that cannot be read could be anyone's, so it counts against the file's own agent.
        log.at.agent.clone_from(&agent);
        match lines.next() {
            Ok(None) => break,
            Ok(Some(Line::TooLong)) => log.damage(Damage::LongLine),
            Ok(Some(Line::Text(line))) if corrupt < MAX_CORRUPT_LINES => {
                corrupt += usize::from(!read_line(line, &mut *reader, log));
            }
            Ok(Some(Line::Text(_))) | Err(_) => {
                log.damage(Damage::Unread);
                break;
            }
        }
    }
    log.at.line -= 1;
    reader.end(log);
}

/// Tells whether the line is whole.
fn read_line(line: &[u8], reader: &mut dyn Reader, log: &mut Log<'_>) -> bool {
    let line = line.trim_ascii();
    let text = simdutf8::basic::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed);
    if line.is_empty() || (matches!(text, Cow::Borrowed(_)) && reader.record(&text, log).is_some()) {
        return true;
    }
    log.damage(Damage::CorruptLine);
    salvage(&text, reader, log);
    false
}

/// Reads a whole record at either end of a damaged line, since a violation in it still stands.
fn salvage(line: &str, reader: &mut dyn Reader, log: &mut Log<'_>) {
    if let Some(Ok(first)) = serde_json::Deserializer::from_str(line).into_iter::<Json<'_>>().next() {
        reader.record(first.raw(), log);
    }
    let opens = |at: &usize| {
        let start = &line[*at..];
        ["{\"parentUuid\"", "{\"timestamp\"", "{\"type\""].iter().any(|key| start.starts_with(key))
    };
    let starts = memchr::memchr_iter(b'{', line.as_bytes()).filter(|at| *at > 0).filter(opens);
    starts.take(MAX_SALVAGE_TRIES).find_map(|at| reader.record(&line[at..], log));
}
