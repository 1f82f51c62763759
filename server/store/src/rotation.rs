//! Replaces the master key beside running processes: offer it, switch to it, and seal everything anew.
//!
//! It may be cut off at any point. Every value still opens, and another rotation completes it.

use std::collections::BTreeMap;

use sea_query::{Expr, ExprTrait, Query};

use crate::master_keys::{EARLIER_KEY, KeyState, TABLE, current, offered};
use crate::migrate::tables;
use crate::schema::{Kind, Shape};
use crate::sql::{Cell, Row, is};
use crate::vault::{HEADER_BYTES, LABEL_BYTES};
use crate::{Db, Error, MasterKey, MasterKeys, Refusal, Result, Store, Vault};

pub struct KeyOffer {
    version: i64,
    old: MasterKey,
    new: MasterKey,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Resealing {
    pub resealed: usize,
    /// How many values no key opens, by table and column.
    pub unreadable: BTreeMap<String, usize>,
}

impl Store {
    /// Offers the last of `keys` that the database has never had. `None` if there is no such key.
    pub async fn offer_key(&self, keys: &MasterKeys) -> Result<Option<KeyOffer>> {
        let mut tx = self.begin().await?;
        tx.delete(TABLE, is("state", &KeyState::Offered)).await?;
        let rows = tx.key_rows().await?;
        let in_use = current(&rows).ok_or(Error::WrongMasterKey)?;
        let old =
            keys.iter().find(|key| key.fingerprint() == in_use.fingerprint).ok_or(Error::WrongMasterKey)?;
        let new = keys.iter().rfind(|key| rows.iter().all(|row| row.fingerprint != key.fingerprint()));
        let offer =
            new.map(|new| KeyOffer { version: in_use.version + 1, old: old.clone(), new: new.clone() });
        if let Some(KeyOffer { version, new, .. }) = &offer {
            let row = values!["version" => *version, "fingerprint" => new.fingerprint(), "state" => KeyState::Offered];
            tx.insert_all(TABLE, vec![row]).await?;
        }
        tx.commit().await.map(|()| offer)
    }

    /// Makes the offered key the current one, unless a process has said that it lacks it.
    pub async fn switch_key(&self, KeyOffer { version, old, new }: KeyOffer) -> Result<()> {
        let (vault, ours) = (Vault::holding(&new.clone().into()), offered(&new.fingerprint()));
        vault.seal_with(&new.fingerprint());
        let mut tx = self.begin().await?;
        let unopposed = ours.clone().and(is("version", &version)).and(Expr::col("lacking").is_null());
        if tx.update(TABLE, unopposed, values!["state" => KeyState::Resealing]).await? {
            let kept = values!["sealed_key" => vault.seal(&old.to_hex(), EARLIER_KEY)?];
            tx.update(TABLE, is("version", &(version - 1)), kept).await?;
            return tx.commit().await;
        }
        let lacking = tx.column::<Option<String>>(TABLE, "lacking", ours.clone()).await?.pop().flatten();
        tx.delete(TABLE, ours).await?;
        tx.commit().await?;
        Refusal::Conflict.because(match lacking {
            Some(process) => {
                format!("{process} lacks the new key. Give every server and worker both keys first.")
            }
            None => "another rotation came between.".to_owned(),
        })
    }
}

impl Db {
    pub async fn is_rotation_unfinished(&mut self) -> Result<bool> {
        Ok(current(&self.key_rows().await?).is_some_and(|row| row.state == KeyState::Resealing))
    }

    /// Seals with the current key all that has another, a value at a time, until it finds no more.
    pub async fn reseal(&mut self, vault: &Vault) -> Result<Resealing> {
        let mut resealed = 0;
        loop {
            let rows = self.key_rows().await?;
            let in_use =
                current(&rows).filter(|row| vault.holds(&row.fingerprint)).ok_or(Error::RetiredMasterKey)?;
            vault.seal_with(&in_use.fingerprint);
            let mut pass = Resealing::default();
            for table in tables() {
                for column in table.columns.iter().filter(|column| column.kind == Kind::Sealed) {
                    self.reseal_column(vault, table, column.name, &mut pass).await?;
                }
            }
            resealed += pass.resealed;
            if pass.resealed > 0 {
                continue;
            }
            if pass.unreadable.is_empty() {
                self.update(TABLE, is("version", &in_use.version), values!["state" => KeyState::Settled])
                    .await?;
            }
            return Ok(Resealing { resealed, ..pass });
        }
    }

    async fn reseal_column(
        &mut self,
        vault: &Vault,
        table: &Shape,
        column: &'static str,
        pass: &mut Resealing,
    ) -> Result<()> {
        let label = Expr::cust(format!("substr({}, 1, {LABEL_BYTES})", self.quoted(column)));
        let mut stale = Query::select();
        stale.columns(table.key.iter().copied()).from(table.name).and_where(label.ne(vault.current_label()));
        let mut keys = Vec::new();
        self.each_row(&stale, |row| key_of(table, &row).map(|key| keys.push(key))).await?;
        for key in keys {
            let Some(Some(sealed)) =
                self.column::<Option<Vec<u8>>>(table.name, column, key.clone()).await?.pop()
            else {
                continue;
            };
            match vault.reseal(&sealed) {
                // Its header, with the nonce, tells it from a value that someone has saved meanwhile.
                Ok(anew) => {
                    let start = Expr::cust(format!("substr({}, 1, {HEADER_BYTES})", self.quoted(column)));
                    let unchanged = key.and(start.eq(sealed[..HEADER_BYTES].to_vec()));
                    self.update(table.name, unchanged, vec![(column, anew.into())]).await?;
                    pass.resealed += 1;
                }
                Err(Error::Unsealable) => {
                    *pass.unreadable.entry(format!("{}.{column}", table.name)).or_default() += 1
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// Matches the row whose primary key is in `row`.
fn key_of(table: &Shape, row: &Row) -> Result<Expr> {
    let mut condition: Option<Expr> = None;
    for (index, name) in table.key.iter().enumerate() {
        let is_text = table.columns.iter().any(|column| (column.name, column.kind) == (*name, Kind::Key));
        let part =
            if is_text { is(*name, &String::read(row, index)?) } else { is(*name, &i64::read(row, index)?) };
        condition = Some(condition.into_iter().fold(part, ExprTrait::and));
    }
    condition.ok_or_else(|| Error::corrupt(format!("`{}` has no primary key", table.name)))
}
