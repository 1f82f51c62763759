//! Tells for any number of event streams, in a few statements, which of them have reason to look again.
//!
//! A mark is a hash of rows. It decides nothing: a stream whose mark moved asks the usual questions.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use sea_query::{Expr, ExprTrait, Query};
use tracegate_domain::{FixId, RepoId, RunId, UserId};

use crate::sql::{Cell, after, is_any};
use crate::{Db, Result, Signal, now};

const IDS_PER_STATEMENT: usize = 5_000;

/// What has a numbered event log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Run(RunId),
    Fix(FixId),
}

impl Topic {
    pub fn signal(self) -> Signal {
        match self {
            Self::Run(run) => Signal::RunChanged(run),
            Self::Fix(fix) => Signal::FixChanged(fix),
        }
    }
}

/// One person who follows one topic.
#[derive(Clone, Copy, Debug)]
pub struct Watch {
    pub topic: Topic,
    pub repo: RepoId,
    pub user: UserId,
}

#[derive(Clone, Copy)]
enum Key {
    Run,
    Fix,
    Repository,
    User,
}

impl Watch {
    fn id(&self, key: Key) -> Option<i64> {
        match (key, self.topic) {
            (Key::Run, Topic::Run(run)) => Some(run.0),
            (Key::Fix, Topic::Fix(fix)) => Some(fix.0),
            (Key::Repository, _) => Some(self.repo.0),
            (Key::User, _) => Some(self.user.0),
            (Key::Run | Key::Fix, _) => None,
        }
    }
}

struct Source {
    table: &'static str,
    by: (&'static str, Key),
    numbers: &'static [&'static str],
    texts: &'static [&'static str],
    /// Whether a row stops counting at its `expires_at`.
    expires: bool,
}

const fn rows(table: &'static str, by: (&'static str, Key), numbers: &'static [&'static str]) -> Source {
    Source { table, by, numbers, texts: &[], expires: false }
}

/// The topics, and every table whose change can take a reader's access away.
const SOURCES: &[Source] = &[
    Source { texts: &["status"], ..rows("runs", ("id", Key::Run), &["last_event"]) },
    Source { texts: &["status"], ..rows("fixes", ("id", Key::Fix), &["last_event"]) },
    rows("repositories", ("id", Key::Repository), &[]),
    Source { texts: &["role_everywhere"], ..rows("users", ("id", Key::User), &["is_admin", "disabled"]) },
    Source { texts: &["id_hash"], expires: true, ..rows("sessions", ("user_id", Key::User), &[]) },
    rows("api_tokens", ("user_id", Key::User), &["id"]),
    rows("members", ("user_id", Key::User), &["repo_id"]),
];

impl Db {
    /// One for each of `watches`.
    pub async fn marks(&mut self, watches: &[Watch]) -> Result<Vec<u64>> {
        let mut marks = vec![0u64; watches.len()];
        for source in SOURCES {
            let (_, key) = source.by;
            let ids = BTreeSet::from_iter(watches.iter().filter_map(|watch| watch.id(key)));
            let sums = self.row_hashes(source, &Vec::from_iter(ids)).await?;
            for (mark, watch) in marks.iter_mut().zip(watches) {
                *mark ^= watch.id(key).and_then(|id| sums.get(&id)).unwrap_or(&0);
            }
        }
        Ok(marks)
    }

    /// Summed for each id, so that the order of the rows does not matter.
    async fn row_hashes(&mut self, source: &Source, ids: &[i64]) -> Result<HashMap<i64, u64>> {
        let Source { table, by: (by, _), numbers, texts, expires } = *source;
        let mut sums = HashMap::<i64, u64>::new();
        for ids in ids.chunks(IDS_PER_STATEMENT) {
            let mut query = Query::select();
            query
                .column(by)
                .columns(numbers.iter().chain(texts).copied())
                .from(table)
                .and_where(is_any(by, ids));
            query.and_where_option(
                expires.then(|| Expr::col("expires_at").is_null().or(after("expires_at", &now()))),
            );
            for row in self.rows(&query).await? {
                let mut hasher = DefaultHasher::new();
                table.hash(&mut hasher);
                for index in 1..=numbers.len() {
                    Option::<i64>::read(&row, index)?.hash(&mut hasher);
                }
                for index in 1..=texts.len() {
                    Option::<String>::read(&row, numbers.len() + index)?.hash(&mut hasher);
                }
                let sum = sums.entry(i64::read(&row, 0)?).or_default();
                *sum = sum.wrapping_add(hasher.finish());
            }
        }
        Ok(sums)
    }
}
