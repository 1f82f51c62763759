//! The adapter that lets one statement run on any of the three databases.

#[macro_use]
mod field;
mod db;
mod tx;

use sea_query::{Expr, ExprTrait, IntoColumnRef, LikeExpr, Query, SelectStatement};

pub use db::Db;
pub(crate) use db::{Dialect, Handle, MAX_VALUE_BYTES, Pools, size};
pub(crate) use field::{Cell, Field, Record, Row, compress, decompress, from_json, pack, unpack};
pub(crate) use tx::Hold;
pub use tx::Tx;

const MAX_SEARCH_WORDS: usize = 16;
/// The rest of a longer word is ignored. SQLite refuses very long patterns.
const MAX_WORD_CHARACTERS: usize = 256;

/// Columns and what to write to them: `values!["login" => login, "disabled" => false]`.
macro_rules! values {
    ($($column:literal => $value:expr),+ $(,)?) => {
        vec![$(($column, $crate::sql::Cell::value(&$value))),+]
    };
}

pub(crate) type Values = Vec<(&'static str, sea_query::Value)>;

/// For decoding and compressing in bulk, which would hold up the async threads.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> crate::Result<T> + Send + 'static,
) -> crate::Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(crate::Error::Task)?
}

pub(crate) fn select<R: Record>() -> SelectStatement {
    Query::select().columns(R::COLUMNS.iter().map(|column| (R::TABLE, *column))).from(R::TABLE).take()
}

pub(crate) fn is(column: impl IntoColumnRef, value: &impl Cell) -> Expr {
    Expr::col(column).eq(value.value())
}

pub(crate) fn is_any<'a, T: Cell + 'a>(
    column: impl IntoColumnRef,
    values: impl IntoIterator<Item = &'a T>,
) -> Expr {
    Expr::col(column).is_in(values.into_iter().map(Cell::value))
}

/// In lower case.
pub(crate) fn search_words(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace('\0', " ");
    let words = text.split_whitespace().take(MAX_SEARCH_WORDS);
    words.map(|word| word.chars().take(MAX_WORD_CHARACTERS).collect()).collect()
}

/// Anywhere in the column, and with no character special.
pub(crate) fn holds(column: &'static str, word: &str) -> Expr {
    let literal = word.replace('!', "!!").replace('%', "!%").replace('_', "!_");
    Expr::col(column).like(LikeExpr::new(format!("%{literal}%")).escape('!'))
}

/// Databases count rows in signed numbers.
pub(crate) fn signed(offset: u64) -> u64 {
    Ord::min(offset, i64::MAX.unsigned_abs())
}

pub(crate) fn after(column: &'static str, value: &impl Cell) -> Expr {
    Expr::col(column).gt(value.value())
}

pub(crate) fn not_after(column: &'static str, value: &impl Cell) -> Expr {
    Expr::col(column).lte(value.value())
}
