//! Splits a file, compressed or not, into lines, within limits.

use std::io::{self, BufRead, BufReader, Cursor, Read};

/// A longer line is skipped, and is a gap. Real ones reach 15 MB.
pub const MAX_LINE_BYTES: usize = 48 << 20;
/// What a zstd file holds past this is not read, and is a gap.
pub const MAX_DECOMPRESSED_BYTES: u64 = 1 << 30;
/// Lines past this many in one file are not read, and are a gap.
pub const MAX_LINES: u64 = 20_000_000;

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];
const BUFFER_BYTES: usize = 64 << 10;

pub(super) enum Line<'a> {
    Text(&'a [u8]),
    TooLong,
}

pub(super) struct Lines<'r> {
    reader: BufReader<Box<dyn Read + 'r>>,
    /// A line that does not lie within the reader's buffer.
    spill: Vec<u8>,
    /// Bytes of the reader's buffer that the last line took.
    taken: usize,
    count: u64,
}

impl<'r> Lines<'r> {
    pub fn new(mut file: Box<dyn Read + 'r>) -> io::Result<Self> {
        let mut magic = Vec::new();
        file.by_ref().take(ZSTD_MAGIC.len() as u64).read_to_end(&mut magic)?;
        let compressed = magic == ZSTD_MAGIC;
        let whole = Cursor::new(magic).chain(file);
        let reader: Box<dyn Read + 'r> = if compressed {
            Box::new(Limited { inner: zstd::Decoder::new(whole)?, left: MAX_DECOMPRESSED_BYTES })
        } else {
            Box::new(whole)
        };
        Ok(Self {
            reader: BufReader::with_capacity(BUFFER_BYTES, reader),
            spill: Vec::new(),
            taken: 0,
            count: 0,
        })
    }

    /// The next line, without its `\n`.
    pub fn next(&mut self) -> io::Result<Option<Line<'_>>> {
        self.reader.consume(std::mem::take(&mut self.taken));
        self.count += 1;
        if self.count > MAX_LINES {
            return Err(io::Error::other(format!("it has more than {MAX_LINES} lines")));
        }
        self.spill.clear();
        let mut length = 0;
        loop {
            let buffer = self.reader.fill_buf()?;
            let end = memchr::memchr(b'\n', buffer);
            if let (Some(end), 0) = (end, length) {
                self.taken = end + 1;
                return Ok(Some(Line::Text(&self.reader.buffer()[..end])));
            }
            let part = &buffer[..end.unwrap_or(buffer.len())];
            let (size, finished) = (part.len(), end.is_some() || buffer.is_empty());
            length += size;
            if length <= MAX_LINE_BYTES {
                self.spill.extend_from_slice(part);
            }
            self.reader.consume(size + usize::from(end.is_some()));
            if finished {
                let line = if length > MAX_LINE_BYTES { Line::TooLong } else { Line::Text(&self.spill) };
                return Ok((length > 0).then_some(line));
            }
        }
    }

    /// The first byte of the next line.
    pub fn peek(&mut self) -> io::Result<Option<u8>> {
        self.reader.consume(std::mem::take(&mut self.taken));
        Ok(self.reader.fill_buf()?.first().copied())
    }

    /// Appends the rest of the file to `document`, unless that would make it longer than a line may be.
    pub fn rest(&mut self, document: &mut Vec<u8>) -> io::Result<()> {
        self.reader.consume(std::mem::take(&mut self.taken));
        Limited { inner: &mut self.reader, left: MAX_LINE_BYTES as u64 }.read_to_end(document).map(drop)
    }
}

/// Unlike `Take`, it fails at its limit, so that the cut is not taken for the file's end.
struct Limited<R> {
    inner: R,
    left: u64,
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = self.inner.read(buffer)?;
        self.left = self.left.checked_sub(size as u64).ok_or_else(|| io::Error::other("it is too large"))?;
        Ok(size)
    }
}
