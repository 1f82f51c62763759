//! The master keys that a process is given, and those that the database has had.
//!
//! Of its current key the database holds only a fingerprint. Each earlier key is kept, sealed under a later one, so the
//! current key alone opens everything, wherever a rotation has got to. An earlier key opens nothing newer.

use std::str::FromStr;
use std::sync::Arc;

use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::KeyInit;
use sea_query::{Expr, ExprTrait, Order};
use secrecy::{ExposeSecret, SecretBox, SecretString};
use tracegate_domain::keywords;

use crate::sql::{is, select};
use crate::token::{digest, random_bytes};
use crate::{Db, Error, Result, Vault};

pub(crate) const TABLE: &str = "master_keys";
pub(crate) const EARLIER_KEY: &str = "earlier master key";
const DIGITS: usize = 64;

#[derive(Clone, Debug)]
pub struct MasterKey(Arc<SecretBox<[u8; 32]>>);

impl MasterKey {
    pub fn generate() -> Result<Self> {
        Ok(Self(Arc::new(Box::new(random_bytes()?).into())))
    }

    pub fn to_hex(&self) -> SecretString {
        hex::encode(self.bytes()).into()
    }

    pub(crate) fn fingerprint(&self) -> String {
        digest([b"tracegate master key\0".as_slice(), self.bytes()].concat())
    }

    pub(crate) fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(self.bytes().into())
    }

    fn bytes(&self) -> &[u8; 32] {
        (*self.0).expose_secret()
    }

    fn from_hex(digits: &[u8]) -> Result<Self> {
        let mut bytes = Box::new([0; 32]);
        hex::decode_to_slice(digits, bytes.as_mut_slice()).map_err(|_| Error::MalformedMasterKey)?;
        Ok(Self(Arc::new(bytes.into())))
    }
}

/// At least one. The database says which of them is in use.
#[derive(Clone, Debug)]
pub struct MasterKeys(Vec<MasterKey>);

impl MasterKeys {
    pub(crate) fn iter(&self) -> std::slice::Iter<'_, MasterKey> {
        self.0.iter()
    }
}

impl From<MasterKey> for MasterKeys {
    fn from(key: MasterKey) -> Self {
        Self(vec![key])
    }
}

/// One a line, or between commas. One that was appended to a file with no last line end is read too.
impl FromStr for MasterKeys {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let words = text.split(|it: char| it.is_whitespace() || it == ',' || it == '\u{feff}');
        let keys: Vec<_> = words
            .flat_map(|word| word.as_bytes().chunks(DIGITS))
            .map(MasterKey::from_hex)
            .collect::<Result<_>>()?;
        if keys.is_empty() { Err(Error::MalformedMasterKey) } else { Ok(Self(keys)) }
    }
}

keywords! {
    /// A key is first offered to the running processes. Then it seals, while what earlier keys sealed is sealed anew.
    pub enum KeyState { Offered, Resealing, Settled }
}

word_fields!(KeyState);

record!(
    "master_keys",
    pub(crate) struct KeyRow {
        pub version: i64,
        pub fingerprint: String,
        pub state: KeyState,
        /// A running process that was not given the offered key.
        pub lacking: Option<String>,
        sealed_key: Option<Vec<u8>>,
    }
);

/// `rows` has the newest first.
pub(crate) fn current(rows: &[KeyRow]) -> Option<&KeyRow> {
    rows.iter().find(|row| row.state != KeyState::Offered)
}

/// Has `vault` seal with the current key. A database without one accepts any.
fn adopt(vault: &Vault, rows: &[KeyRow]) -> Result<()> {
    let Some(current) = current(rows) else { return Ok(()) };
    if vault.holds(&current.fingerprint) {
        vault.seal_with(&current.fingerprint);
        Ok(())
    } else if rows.iter().any(|row| row.version < current.version && vault.holds(&row.fingerprint)) {
        Err(Error::RetiredMasterKey)
    } else {
        Err(Error::WrongMasterKey)
    }
}

impl Db {
    /// The first key that opens a database's vault is the only one that will, until a rotation.
    pub async fn open_vault(&mut self, keys: &MasterKeys) -> Result<Vault> {
        let first = |key: &MasterKey| values!["version" => 1i64, "fingerprint" => key.fingerprint(), "state" => KeyState::Settled];
        self.insert_missing(TABLE, &["version"], keys.iter().take(1).map(first).collect()).await?;
        let (vault, rows) = (Vault::holding(keys), self.key_rows().await?);
        adopt(&vault, &rows)?;
        // One that does not open costs only the values that still need it.
        let earlier = rows.iter().filter_map(|row| vault.open(row.sealed_key.as_ref()?, EARLIER_KEY).ok());
        for digits in earlier {
            vault.add(&MasterKey::from_hex(digits.expose_secret().as_bytes())?);
        }
        Ok(vault)
    }

    /// Changes nothing, and accepts any key while the database has none.
    pub async fn check_master_key(&mut self, keys: &MasterKeys) -> Result<()> {
        adopt(&Vault::holding(keys), &self.key_rows().await?)
    }

    pub async fn has_master_key(&mut self) -> Result<bool> {
        Ok(!self.key_rows().await?.is_empty())
    }

    /// For a running process, again and again. It objects, as `process`, to an offered key that it lacks.
    pub async fn follow_rotation(&mut self, vault: &Vault, process: &str) -> Result<()> {
        let rows = self.key_rows().await?;
        adopt(vault, &rows)?;
        let is_lacking = |row: &&KeyRow| {
            row.state == KeyState::Offered && row.lacking.is_none() && !vault.holds(&row.fingerprint)
        };
        if let Some(offer) = rows.iter().find(is_lacking) {
            self.update(TABLE, offered(&offer.fingerprint), values!["lacking" => process.to_owned()]).await?;
        }
        Ok(())
    }

    /// The newest first.
    pub(crate) async fn key_rows(&mut self) -> Result<Vec<KeyRow>> {
        self.all(select::<KeyRow>().order_by("version", Order::Desc)).await
    }
}

pub(crate) fn offered(fingerprint: &String) -> Expr {
    is("fingerprint", fingerprint).and(is("state", &KeyState::Offered))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_file_may_come_from_any_editor() {
        let keys = [MasterKey::generate().unwrap(), MasterKey::generate().unwrap()];
        let [first, second] = keys.each_ref().map(|key| key.to_hex().expose_secret().to_owned());
        for saved in [
            format!("\u{feff}{}\r\n{second}\r\n", first.to_uppercase()),
            format!("{first}, {second}"),
            format!("{first}{second}\n"),
        ] {
            let read: MasterKeys = saved.parse().unwrap();
            assert!(read.iter().map(MasterKey::fingerprint).eq(keys.iter().map(MasterKey::fingerprint)));
        }
        for text in ["abc", "\n", &format!("{first}ab"), &format!("{first}\nabc")] {
            assert!(text.parse::<MasterKeys>().is_err(), "{text}");
        }
    }
}
