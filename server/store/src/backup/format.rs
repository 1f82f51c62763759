//! The backup file: a line that names the format, and one zstd frame with a checksum.
//!
//! The frame holds the [`Header`] as JSON and then, for each of its tables, the rows and an end mark. Each row and
//! each value starts with a byte that says whether it is there. Numbers and lengths have eight bytes, lowest first.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use sea_query::Value;
use serde::{Deserialize, Serialize};
use tracegate_domain::Timestamp;

use crate::schema::{Kind, Shape};
use crate::sql::{Cell, MAX_VALUE_BYTES, Row, Values};
use crate::{Error, Result};

const TITLE: &str = "TraceGate backup, format ";
const VERSION: &str = "1";
const MAX_TITLE_BYTES: u64 = 64;
const COMPRESSION_LEVEL: i32 = 3;

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub made_at: Timestamp,
    pub release: String,
    pub database: String,
    /// The steps that the database's schema had had.
    pub steps: Vec<String>,
    pub tables: Vec<TableHeader>,
}

#[derive(Serialize, Deserialize)]
pub struct TableHeader {
    pub name: String,
    pub columns: Vec<(String, Kind)>,
    /// The highest id that was ever given out. Its row may be gone, and must not be mistaken for a new one.
    pub last_id: i64,
}

impl TableHeader {
    pub fn new(table: &Shape, last_id: i64) -> Self {
        let columns = table.columns.iter().map(|column| (column.name.to_owned(), column.kind)).collect();
        Self { name: table.name.to_owned(), columns, last_id }
    }

    pub fn describes(&self, table: &Shape) -> bool {
        self.name == table.name && self.columns == Self::new(table, 0).columns
    }
}

/// Whether it starts as a backup does, of any format and in any state.
pub fn starts_as_backup(input: impl Read) -> bool {
    let mut start = Vec::new();
    input.take(TITLE.len() as u64).read_to_end(&mut start).is_ok() && start == TITLE.as_bytes()
}

pub struct Writer<W: Write>(BufWriter<zstd::Encoder<'static, W>>);

impl<W: Write> Writer<W> {
    pub fn start(mut output: W, header: &Header) -> Result<Self> {
        writeln!(output, "{TITLE}{VERSION}").map_err(Error::File)?;
        let mut encoder = zstd::Encoder::new(output, COMPRESSION_LEVEL).map_err(Error::File)?;
        encoder.include_checksum(true).map_err(Error::File)?;
        let mut writer = Self(BufWriter::new(encoder));
        writer.bytes(&serde_json::to_vec(header).map_err(Error::corrupt)?)?;
        Ok(writer)
    }

    pub fn row(&mut self, table: &Shape, row: &Row) -> Result<()> {
        self.mark(true)?;
        for (index, column) in table.columns.iter().enumerate() {
            if matches!(column.kind, Kind::Id | Kind::Number) {
                let number = Option::<i64>::read(row, index)?;
                self.mark(number.is_some())?;
                number.map_or(Ok(()), |number| self.put(&number.to_le_bytes()))?;
                continue;
            }
            let bytes = match column.kind {
                Kind::Key | Kind::Text => Option::<String>::read(row, index)?.map(String::into_bytes),
                _ => Option::<Vec<u8>>::read(row, index)?,
            };
            self.mark(bytes.is_some())?;
            bytes.map_or(Ok(()), |bytes| self.bytes(&bytes))?;
        }
        Ok(())
    }

    pub fn end_table(&mut self) -> Result<()> {
        self.mark(false)
    }

    pub fn finish(self) -> Result<()> {
        let encoder = self.0.into_inner().map_err(|error| Error::File(error.into_error()))?;
        encoder.finish().and_then(|mut output| output.flush()).map_err(Error::File)
    }

    fn mark(&mut self, is_there: bool) -> Result<()> {
        self.put(&[u8::from(is_there)])
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.put(&(bytes.len() as u64).to_le_bytes())?;
        self.put(bytes)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.write_all(bytes).map_err(Error::File)
    }
}

pub struct Reader<R: Read>(BufReader<zstd::Decoder<'static, BufReader<R>>>);

fn damaged(cause: impl ToString) -> Error {
    Error::DamagedBackup(cause.to_string())
}

impl<R: Read> Reader<R> {
    pub fn start(input: R) -> Result<Self> {
        let (mut input, mut title) = (BufReader::new(input), Vec::new());
        input.by_ref().take(MAX_TITLE_BYTES).read_until(b'\n', &mut title).map_err(Error::File)?;
        let title = String::from_utf8_lossy(&title);
        match title.strip_prefix(TITLE).ok_or(Error::NoBackup)?.strip_suffix('\n') {
            Some(VERSION) => Ok(Self(BufReader::new(zstd::Decoder::with_buffer(input).map_err(damaged)?))),
            Some(version) if version.parse::<u32>().is_ok_and(|version| version > 1) => {
                Err(Error::NewerBackup(format!("format {version}")))
            }
            _ => Err(damaged("in its first line")),
        }
    }

    pub fn header(&mut self) -> Result<Header> {
        serde_json::from_slice(&self.bytes()?).map_err(damaged)
    }

    /// `None` at the table's end.
    pub fn row(&mut self, table: &Shape) -> Result<Option<Values>> {
        let cells = |reader: &mut Self| {
            table.columns.iter().map(|it| Ok((it.name, reader.value(it.kind)?))).collect()
        };
        self.maybe(cells)
    }

    /// Reads on to the checksum, and returns how many bytes came before it.
    pub fn finish(mut self) -> Result<u64> {
        io::copy(&mut self.0, &mut io::sink()).map_err(damaged)
    }

    fn value(&mut self, kind: Kind) -> Result<Value> {
        Ok(match kind {
            Kind::Id | Kind::Number => self.maybe(|reader| reader.take().map(i64::from_le_bytes))?.into(),
            Kind::Key | Kind::Text => {
                self.maybe(|reader| String::from_utf8(reader.bytes()?).map_err(damaged))?.into()
            }
            Kind::Bytes | Kind::Sealed => self.maybe(Self::bytes)?.into(),
        })
    }

    fn maybe<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        match self.take()? {
            [0] => Ok(None),
            [1] => read(self).map(Some),
            _ => Err(damaged("a row is out of step")),
        }
    }

    fn bytes(&mut self) -> Result<Vec<u8>> {
        let length = u64::from_le_bytes(self.take()?);
        if length > MAX_VALUE_BYTES as u64 {
            return Err(damaged("a value is larger than any that is stored"));
        }
        let mut bytes = vec![0; length as usize];
        self.0.read_exact(&mut bytes).map(|()| bytes).map_err(damaged)
    }

    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.0.read_exact(&mut bytes).map(|()| bytes).map_err(damaged)
    }
}
