//! The whole database as one file that any of the three can take. The tables are those that the migrations describe.
//!
//! A restore builds the schema that the backup had, fills it in one transaction, and then migrates it.
//! Both read and write their file on the calling thread, so they are for a command and not for the service.

mod format;
mod ids;

use std::io::{Read, Seek, Write};

use sea_query::{Expr, Order, Query};
use tracegate_domain::Timestamp;

pub use self::format::starts_as_backup;
use self::format::{Header, Reader, TableHeader, Writer};
use crate::migrate::tables_after;
use crate::schema::Shape;
use crate::sql::size;
use crate::{Db, Error, Result, Store, now};

/// How much of a table a restore holds at a time.
const BATCH_ROWS: usize = 1_000;
const BATCH_BYTES: usize = 4 << 20;

#[derive(Debug)]
pub struct BackupSummary {
    pub made_at: Timestamp,
    /// The kind that it was made from.
    pub database: String,
    pub rows: usize,
}

/// A file that is whole, and of a schema that this version knows.
pub struct Backup<R> {
    input: R,
    header: Header,
    tables: Vec<&'static Shape>,
}

impl<R: Read + Seek> Backup<R> {
    /// Reads all of it, so that damage is found before a database is touched.
    pub fn check(mut input: R) -> Result<Self> {
        rewound(&mut input)?.finish()?;
        let header = rewound(&mut input)?.header()?;
        let tables = tables_after(&header.steps)
            .map_err(|_| Error::NewerBackup(format!("version {}", header.release)))?;
        for position in 0..tables.len().max(header.tables.len()) {
            match (header.tables.get(position), tables.get(position)) {
                (Some(stored), Some(known)) if stored.describes(known) => {}
                (Some(stored), _) => return Err(Error::ForeignBackup(stored.name.clone())),
                (None, _) => return Err(Error::ForeignBackup(tables[position].name.to_owned())),
            }
        }
        Ok(Self { input, header, tables })
    }
}

fn rewound<R: Read + Seek>(input: &mut R) -> Result<Reader<&mut R>> {
    input.rewind().map_err(Error::File)?;
    Reader::start(input)
}

impl Store {
    /// The database as it is at one moment, while others go on writing. Its schema may be an older one.
    pub async fn back_up(&self, output: impl Write) -> Result<BackupSummary> {
        let mut db = self.frozen().await?;
        let steps = db.applied_steps().await?;
        if steps.is_empty() {
            return Err(Error::SchemaBehind);
        }
        let tables = tables_after(&steps)?;
        let (release, database) = (env!("CARGO_PKG_VERSION").to_owned(), self.product().to_owned());
        let mut header = Header { made_at: now(), release, database, steps, tables: Vec::new() };
        // Read after the moment was fixed, so no row has a higher id.
        for table in &tables {
            header.tables.push(TableHeader::new(table, db.last_id(table).await?));
        }

        let (mut writer, mut rows) = (Writer::start(output, &header)?, 0);
        for table in tables {
            let mut query = Query::select();
            query.columns(table.columns.iter().map(|column| column.name)).from(table.name);
            query.order_by_columns(table.key.iter().map(|column| (*column, Order::Asc)));
            db.each_row(&query, |row| writer.row(table, &row).map(|()| rows += 1)).await?;
            writer.end_table()?;
        }
        writer.finish()?;
        Ok(BackupSummary { made_at: header.made_at, database: header.database, rows })
    }

    /// The database has no rows of ours, with or without a schema. If this fails, it still has none.
    /// Its schema is then the backup's: migrate it.
    pub async fn restore(&self, backup: Backup<impl Read + Seek>) -> Result<BackupSummary> {
        let Backup { mut input, header, tables } = backup;
        self.make_room(&header.steps).await?;
        for (table, stored) in tables.iter().zip(&header.tables).filter(|(_, stored)| stored.last_id > 0) {
            self.db().count_ids_from(table, stored.last_id).await?;
        }

        let (mut reader, mut tx, mut rows) = (rewound(&mut input)?, self.begin().await?, 0);
        reader.header()?;
        for table in tables {
            rows += tx.fill(table, &mut reader).await?;
        }
        if reader.finish()? > 0 {
            return Err(Error::DamagedBackup("something follows its last table".to_owned()));
        }
        tx.commit().await?;
        Ok(BackupSummary { made_at: header.made_at, database: header.database, rows })
    }

    /// Afterwards the database is empty, and has had exactly these steps.
    async fn make_room(&self, steps: &[String]) -> Result<()> {
        let mut tx = self.begin().await?;
        let applied = tx.applied_steps().await?;
        let tables = tables_after(&applied)?;
        for table in &tables {
            if !tx.rows(Query::select().expr(Expr::val(1i64)).from(table.name).limit(1)).await?.is_empty() {
                return Err(Error::NotEmpty(table.name));
            }
        }
        if applied.iter().any(|step| !steps.contains(step)) {
            tx.drop_schema(&tables).await?;
        }
        tx.commit().await?;
        self.apply_steps(Some(steps)).await.map(drop)
    }
}

impl Db {
    async fn fill(&mut self, table: &Shape, reader: &mut Reader<impl Read>) -> Result<usize> {
        let mut rows = 0;
        loop {
            let (mut batch, mut bytes, mut has_ended) = (Vec::new(), 0, false);
            while !has_ended && batch.len() < BATCH_ROWS && bytes < BATCH_BYTES {
                let row = reader.row(table)?;
                has_ended = row.is_none();
                bytes += row.iter().flatten().map(|(_, value)| size(value)).sum::<usize>();
                batch.extend(row);
            }
            rows += batch.len();
            let filled = self.insert_all(table.name, batch).await;
            filled.map_err(|cause| Error::Unrestorable(table.name, Box::new(cause)))?;
            if has_ended {
                return Ok(rows);
            }
        }
    }
}
