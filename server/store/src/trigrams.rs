//! Which pull requests hold which three characters in a row.
//!
//! A search for common words soon fills a page from the newest pull requests. One for a rare word would read them all,
//! so it reads only those with the word's rarest trigram. That narrows a search, and never changes what it finds.

use std::collections::BTreeSet;

use sea_query::{Asterisk, Expr, ExprTrait, Query};
use tracegate_domain::PullId;

use crate::sql::{Cell, is, is_any};
use crate::{Db, Result, Tx};

const TABLE: &str = "pull_trigrams";
/// A trigram of this many pull requests is no help.
const COMMON: u64 = 500;
const MAX_TRIED: usize = 16;

fn trigrams<'a>(words: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
    let of_word =
        |word: &str| word.chars().collect::<Vec<_>>().windows(3).map(String::from_iter).collect::<Vec<_>>();
    words.flat_map(of_word).collect()
}

impl Db {
    /// At least those that hold all of `words`. `None` if that may be many.
    pub(crate) async fn pulls_that_may_hold(&mut self, words: &[String]) -> Result<Option<Vec<PullId>>> {
        let tried: Vec<_> = trigrams(words.iter().map(String::as_str)).into_iter().take(MAX_TRIED).collect();
        if tried.is_empty() {
            return Ok(None);
        }
        let mut counts = Query::select();
        for trigram in &tried {
            let some = Query::select()
                .column("pull_id")
                .from(TABLE)
                .and_where(is("trigram", trigram))
                .limit(COMMON)
                .take();
            counts.expr(Query::select().expr(Expr::col(Asterisk).count()).from_subquery(some, "held").take());
        }
        let Some(row) = self.rows(&counts).await?.pop() else { return Ok(None) };
        let counted = tried.iter().enumerate().map(|(index, trigram)| Ok((i64::read(&row, index)?, trigram)));
        match counted.collect::<Result<Vec<_>>>()?.into_iter().min() {
            Some((count, rarest)) if count.unsigned_abs() < COMMON => {
                self.column(TABLE, "pull_id", is("trigram", rarest)).await.map(Some)
            }
            _ => Ok(None),
        }
    }
}

impl Tx {
    /// The pull request is locked.
    pub(crate) async fn save_trigrams(&mut self, pull: PullId) -> Result<()> {
        let text: String =
            self.column("pulls", "search_text", is("id", &pull)).await?.pop().unwrap_or_default();
        let wanted = trigrams(text.split_whitespace());
        let stored =
            BTreeSet::from_iter(self.column::<String>(TABLE, "trigram", is("pull_id", &pull)).await?);
        if !stored.is_subset(&wanted) {
            self.delete(TABLE, is("pull_id", &pull).and(is_any("trigram", stored.difference(&wanted))))
                .await?;
        }
        let rows =
            wanted.difference(&stored).map(|trigram| values!["trigram" => *trigram, "pull_id" => pull]);
        self.insert_all(TABLE, rows.collect()).await
    }
}
