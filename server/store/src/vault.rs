//! Seals secrets with XChaCha20-Poly1305 under a master key that the database cannot give away.
//!
//! A sealed value is its key's label, a hash of its context, a nonce and the ciphertext. The context names whose it is
//! and where it may be sent, so a row that was moved or edited does not open. The associated data is that hash, so a
//! rotation can seal any value anew without knowing what it is.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use sea_query::Value;
use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use crate::migrate::tables;
use crate::schema::Kind;
use crate::sql::Values;
use crate::token::random_bytes;
use crate::{Error, MasterKey, MasterKeys, Result};

const MARK: &str = "\u{1}sealed:";
const FINGERPRINT_DIGITS: usize = 16;
pub(crate) const LABEL_BYTES: usize = MARK.len() + FINGERPRINT_DIGITS;
const NONCE_BYTES: usize = 24;
pub(crate) const HEADER_BYTES: usize = LABEL_BYTES + size_of::<ContextHash>() + NONCE_BYTES;

type ContextHash = [u8; 32];

pub(crate) fn label(fingerprint: &str) -> Vec<u8> {
    format!("{MARK}{fingerprint:.FINGERPRINT_DIGITS$}").into_bytes()
}

fn hash(context: &str) -> ContextHash {
    Sha256::digest(context).into()
}

#[derive(Default)]
struct KeyRing {
    /// The label of the key that seals. Any key opens.
    current: Vec<u8>,
    ciphers: HashMap<Vec<u8>, XChaCha20Poly1305>,
}

/// Its clones share their keys, so that all of a process follows a rotation.
#[derive(Clone)]
pub struct Vault(Arc<RwLock<KeyRing>>);

impl Vault {
    /// It seals nothing until it is told with which key.
    pub(crate) fn holding(keys: &MasterKeys) -> Self {
        let vault = Self(Arc::default());
        vault.learn(keys);
        vault
    }

    pub fn learn(&self, keys: &MasterKeys) {
        keys.iter().for_each(|key| self.add(key));
    }

    pub(crate) fn add(&self, key: &MasterKey) {
        let mut ring = self.0.write().unwrap_or_else(PoisonError::into_inner);
        ring.ciphers.insert(label(&key.fingerprint()), key.cipher());
    }

    pub(crate) fn holds(&self, fingerprint: &str) -> bool {
        self.cipher(&label(fingerprint)).is_ok()
    }

    pub(crate) fn seal_with(&self, fingerprint: &str) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).current = label(fingerprint);
    }

    pub(crate) fn current_label(&self) -> Vec<u8> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).current.clone()
    }

    fn cipher(&self, label: &[u8]) -> Result<XChaCha20Poly1305> {
        let ring = self.0.read().unwrap_or_else(PoisonError::into_inner);
        ring.ciphers.get(label).cloned().ok_or(Error::Unsealable)
    }

    pub(crate) fn seal(&self, secret: &SecretString, context: &str) -> Result<Vec<u8>> {
        self.seal_bytes(secret.expose_secret().as_bytes(), context)
    }

    pub(crate) fn seal_bytes(&self, bytes: &[u8], context: &str) -> Result<Vec<u8>> {
        self.encrypt(bytes, &hash(context))
    }

    pub(crate) fn open(&self, sealed: &[u8], context: &str) -> Result<SecretString> {
        Ok(String::from_utf8(self.open_bytes(sealed, context)?).map_err(|_| Error::Unsealable)?.into())
    }

    pub(crate) fn open_bytes(&self, sealed: &[u8], context: &str) -> Result<Vec<u8>> {
        let (bytes, sealed_for) = self.decrypt(sealed)?;
        if sealed_for == hash(context) { Ok(bytes) } else { Err(Error::Unsealable) }
    }

    /// The same secret for the same context, under the current key.
    pub(crate) fn reseal(&self, sealed: &[u8]) -> Result<Vec<u8>> {
        let (bytes, context) = self.decrypt(sealed)?;
        self.encrypt(&Zeroizing::new(bytes), &context)
    }

    fn encrypt(&self, bytes: &[u8], context: &ContextHash) -> Result<Vec<u8>> {
        let (label, nonce) = (self.current_label(), random_bytes::<NONCE_BYTES>()?);
        let ciphertext =
            self.cipher(&label)?.encrypt(&XNonce::from(nonce), Payload { msg: bytes, aad: context });
        Ok([&label[..], &context[..], &nonce[..], &ciphertext.map_err(|_| Error::Unsealable)?[..]].concat())
    }

    fn decrypt(&self, sealed: &[u8]) -> Result<(Vec<u8>, ContextHash)> {
        let (label, rest) = sealed.split_first_chunk::<LABEL_BYTES>().ok_or(Error::Unsealable)?;
        let (context, rest): (&ContextHash, _) = rest.split_first_chunk().ok_or(Error::Unsealable)?;
        let (nonce, ciphertext) = rest.split_first_chunk::<NONCE_BYTES>().ok_or(Error::Unsealable)?;
        let bytes =
            self.cipher(label)?.decrypt(&XNonce::from(*nonce), Payload { msg: ciphertext, aad: context });
        Ok((bytes.map_err(|_| Error::Unsealable)?, *context))
    }
}

/// Fails any test that writes a sealed value where a rotation would not look for it. A release checks nothing.
pub(crate) fn check_columns(table: &str, values: &Values) {
    let is_sealed = |value: &Value| match value {
        Value::Bytes(Some(bytes)) => bytes.starts_with(MARK.as_bytes()),
        Value::String(Some(text)) => text.contains(&hex::encode(MARK)),
        _ => false,
    };
    let is_declared = |name: &str| {
        let mut columns = tables().filter(|shape| shape.name == table).flat_map(|shape| &shape.columns);
        columns.any(|column| (column.name, column.kind) == (name, Kind::Sealed))
    };
    debug_assert!(
        values.iter().all(|(column, value)| !is_sealed(value) || is_declared(column)),
        "a sealed value goes into `{table}`, in a column that its migration does not declare as `sealed`"
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vault() -> Vault {
        let key = MasterKey::generate().unwrap();
        let vault = Vault::holding(&key.clone().into());
        vault.seal_with(&key.fingerprint());
        vault
    }

    #[test]
    fn a_secret_opens_only_unchanged_and_in_its_own_context() {
        let vault = vault();
        let first = vault.seal(&"canary".into(), "user 1 model https://a.example").unwrap();
        for sealed in [vault.reseal(&first).unwrap(), first] {
            assert_eq!(
                vault.open(&sealed, "user 1 model https://a.example").unwrap().expose_secret(),
                "canary"
            );
            assert!(vault.open(&sealed, "user 2 model https://a.example").is_err());
            assert!(vault.open(&sealed, "user 1 model https://b.example").is_err());
            for position in 0..sealed.len() {
                let mut damaged = sealed.clone();
                damaged[position] ^= 1;
                assert!(vault.open(&damaged, "user 1 model https://a.example").is_err());
                assert!(vault.open(&sealed[..position], "user 1 model https://a.example").is_err());
            }
        }
    }

    #[test]
    fn a_secret_does_not_move_with_the_hash_of_another_context() {
        let vault = vault();
        let mut moved = vault.seal(&"canary".into(), "user 1").unwrap();
        moved[LABEL_BYTES..][..32].copy_from_slice(&hash("user 2"));
        assert!(vault.open(&moved, "user 2").is_err() && vault.reseal(&moved).is_err());
    }

    #[test]
    #[cfg(debug_assertions)]
    fn a_sealed_value_goes_only_where_a_rotation_finds_it() {
        let sealed = vault().seal(&"canary".into(), "").unwrap();
        check_columns("credentials", &values!["sealed" => sealed]);
        let as_bytes = || check_columns("run_documents", &values!["data" => sealed]);
        let as_text = || check_columns("settings", &values!["value" => hex::encode(&sealed)]);
        assert!(std::panic::catch_unwind(as_bytes).is_err() && std::panic::catch_unwind(as_text).is_err());
    }
}
