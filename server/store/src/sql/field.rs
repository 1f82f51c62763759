//! Every column is a 64-bit integer, text or bytes. This file maps our types onto those three.

use std::cell::RefCell;

use sea_query::Value;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::Row as _;
use tracegate_domain as domain;

use crate::{Error, Result};

pub(crate) enum Row {
    Sqlite(sqlx::sqlite::SqliteRow),
    Postgres(sqlx::postgres::PgRow),
    MySql(sqlx::mysql::MySqlRow),
}

pub(crate) trait Raw: Sized {
    fn get(row: &Row, index: usize) -> sqlx::Result<Option<Self>>;
    fn bind(raw: Option<Self>) -> Value;
}

macro_rules! raw_types {
    ($($raw:ty),+) => {$(
        impl Raw for $raw {
            // Unchecked, since MySQL reports text under a binary collation as bytes.
            fn get(row: &Row, index: usize) -> sqlx::Result<Option<Self>> {
                match row {
                    Row::Sqlite(row) => row.try_get_unchecked(index),
                    Row::Postgres(row) => row.try_get(index),
                    Row::MySql(row) => row.try_get_unchecked(index),
                }
            }

            fn bind(raw: Option<Self>) -> Value {
                raw.into()
            }
        }
    )+};
}

raw_types!(i64, String, Vec<u8>);

/// A type that fills one column.
pub(crate) trait Field: Sized {
    type Raw: Raw;

    fn to_raw(&self) -> Self::Raw;
    fn from_raw(raw: Self::Raw) -> Result<Self>;
}

/// A [`Field`], or one that may be NULL.
pub(crate) trait Cell: Sized {
    fn value(&self) -> Value;
    fn read(row: &Row, index: usize) -> Result<Self>;
}

impl<T: Field> Cell for Option<T> {
    fn value(&self) -> Value {
        Raw::bind(self.as_ref().map(T::to_raw))
    }

    fn read(row: &Row, index: usize) -> Result<Self> {
        T::Raw::get(row, index)?.map(T::from_raw).transpose()
    }
}

impl<T: Field> Cell for T {
    fn value(&self) -> Value {
        Raw::bind(Some(self.to_raw()))
    }

    fn read(row: &Row, index: usize) -> Result<Self> {
        Option::read(row, index)?.ok_or_else(|| Error::corrupt("a required column is NULL"))
    }
}

macro_rules! fields {
    ($raw:ty, |$this:ident| $to_raw:expr, |$stored:ident| $from_raw:expr; $($type:ty),+) => {$(
        impl $crate::sql::Field for $type {
            type Raw = $raw;

            fn to_raw(&self) -> $raw {
                let $this = self;
                $to_raw
            }

            fn from_raw($stored: $raw) -> $crate::Result<Self> {
                $from_raw
            }
        }
    )+};
}

/// Stored as the text that they print and parse.
macro_rules! word_fields {
    ($($type:ty),+) => {
        fields!(String, |word| word.to_string(), |text| text.parse().map_err($crate::Error::corrupt); $($type),+);
    };
}

macro_rules! json_fields {
    ($($type:ty),+) => {
        fields!(String, |value| serde_json::json!(value).to_string(), |text| $crate::sql::from_json(text.as_bytes()); $($type),+);
    };
}

fields!(i64, |number| *number, |number| Ok(number); i64);
fields!(i64, |flag| i64::from(*flag), |number| Ok(number != 0); bool);
fields!(Vec<u8>, |bytes| bytes.clone(), |bytes| Ok(bytes); Vec<u8>);
// PostgreSQL refuses NUL in text.
fields!(String, |text| text.replace('\0', "\u{fffd}"), |text| Ok(text); String);
fields!(i64, |id| id.0, |number| Ok(number.into());
    domain::UserId, domain::RepoId, domain::PullId, domain::RunId, domain::JobId, domain::Timestamp);
fields!(i64, |id| id.0, |number| Ok(number.into()); domain::FindingId, domain::FixId, domain::MemoryId, domain::QuestionId);
fields!(i64, |id| id.0, |number| Ok(number.into()); domain::AgentSessionId, domain::EvaluationId);
word_fields!(domain::BlobId, domain::CheckState, domain::CommitSha, domain::PullState, domain::Role);
word_fields!(url::Url, domain::ForgeKind, domain::RunStatus, domain::Severity, domain::SkipCause);
json_fields!(domain::Budget, domain::Cause, domain::ModelProfile, domain::PullRequest, domain::ReviewPolicy);
json_fields!(domain::GateCheck, domain::Publishing, domain::TraceEvent, Vec<domain::Check>);

pub(crate) fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(Error::corrupt)
}

pub(crate) fn compress(bytes: &[u8]) -> Result<Vec<u8>> {
    thread_local! {
        // Kept, so that a webhook does not wait for one to be set up.
        static COMPRESSOR: RefCell<zstd::bulk::Compressor<'static>> = RefCell::default();
    }
    COMPRESSOR
        .with_borrow_mut(|compressor| {
            compressor.set_compression_level(1).and_then(|()| compressor.compress(bytes))
        })
        .map_err(Error::corrupt)
}

pub(crate) fn decompress(stored: &[u8]) -> Result<Vec<u8>> {
    thread_local! {
        static DECOMPRESSOR: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
    }
    let size = zstd::zstd_safe::get_frame_content_size(stored).map_err(Error::corrupt)?.unwrap_or_default();
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize).map_err(Error::corrupt)?;
    DECOMPRESSOR
        .with_borrow_mut(|decompressor| decompressor.decompress_to_buffer(stored, &mut bytes))
        .map_err(Error::corrupt)?;
    Ok(bytes)
}

/// Compressed JSON, for documents that grow with the size of a change.
pub(crate) fn pack<T: Serialize + ?Sized>(document: &T) -> Result<Vec<u8>> {
    compress(&serde_json::to_vec(document).map_err(Error::corrupt)?)
}

pub(crate) fn unpack<T: DeserializeOwned>(stored: &[u8]) -> Result<T> {
    from_json(&decompress(stored)?)
}

/// A struct whose fields are columns of one table.
pub(crate) trait Record: Sized {
    const TABLE: &'static str;
    const COLUMNS: &'static [&'static str];

    fn read(row: &Row) -> Result<Self>;
}

macro_rules! record {
    ($table:literal, $(#[$meta:meta])* $visibility:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field_visibility:vis $field:ident: $type:ty),+ $(,)?
    }) => {
        $(#[$meta])*
        $visibility struct $name { $($(#[$field_meta])* $field_visibility $field: $type),+ }

        impl $crate::sql::Record for $name {
            const TABLE: &'static str = $table;
            const COLUMNS: &'static [&'static str] = &[$(stringify!($field)),+];

            fn read(row: &$crate::sql::Row) -> $crate::Result<Self> {
                let mut indexes = 0..;
                Ok(Self { $($field: $crate::sql::Cell::read(row, indexes.next().unwrap_or_default())?),+ })
            }
        }
    };
}
