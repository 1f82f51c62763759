//! The patches of a Fix Session. A patch is sealed, since its lines of context may hold the repository's secrets.

use sea_query::{Expr, ExprTrait, Order, Query};
use tracegate_domain::{Attempt, FixId};

use crate::sql::{is, pack, unpack};
use crate::{Db, Result, Vault};

const TABLE: &str = "fix_attempts";

pub struct StoredPatch {
    pub bytes: Vec<u8>,
    /// Whether a person may have changed its lines without the counts in its hunks' headers.
    pub is_hand_edited: bool,
}

fn at(fix: FixId, number: i64) -> Expr {
    is("fix_id", &fix).and(is("number", &number))
}

fn context(fix: FixId, number: i64) -> String {
    format!("patch {number} of fix {fix}")
}

impl Db {
    /// The oldest first.
    pub async fn attempts(&mut self, fix: FixId) -> Result<Vec<Attempt>> {
        let mut query = Query::select();
        query.column("attempt").from(TABLE).and_where(is("fix_id", &fix)).order_by("number", Order::Asc);
        self.scalars::<Vec<u8>>(&query).await?.iter().map(|packed| unpack(packed)).collect()
    }

    pub async fn last_attempt(&mut self, fix: FixId) -> Result<Option<Attempt>> {
        let number = self.count(TABLE, is("fix_id", &fix)).await?;
        self.column::<Vec<u8>>(TABLE, "attempt", at(fix, number))
            .await?
            .pop()
            .as_deref()
            .map(unpack)
            .transpose()
    }

    /// Adds the attempt, or replaces it together with its patch. The session is locked.
    pub async fn save_attempt(
        &mut self,
        vault: &Vault,
        fix: FixId,
        attempt: &Attempt,
        patch: &StoredPatch,
    ) -> Result<()> {
        let row = values![
            "fix_id" => fix,
            "number" => attempt.number,
            "attempt" => pack(attempt)?,
            "patch" => vault.seal_bytes(&patch.bytes, &context(fix, attempt.number))?,
            "hand_edited" => patch.is_hand_edited,
        ];
        self.upsert(TABLE, &["fix_id", "number"], row).await
    }

    pub async fn update_attempt(&mut self, fix: FixId, attempt: &Attempt) -> Result<()> {
        self.update(TABLE, at(fix, attempt.number), values!["attempt" => pack(attempt)?]).await.map(drop)
    }

    pub async fn patch(&mut self, vault: &Vault, fix: FixId, number: i64) -> Result<Option<StoredPatch>> {
        let Some(row) = self.find::<PatchRow>(at(fix, number)).await? else { return Ok(None) };
        let bytes = vault.open_bytes(&row.patch, &context(fix, number))?;
        Ok(Some(StoredPatch { bytes, is_hand_edited: row.hand_edited }))
    }
}

record!(
    "fix_attempts",
    struct PatchRow {
        patch: Vec<u8>,
        hand_edited: bool,
    }
);
