//! Seals secrets with XChaCha20-Poly1305 under a master key that is never in the database.
//!
//! A sealed value is the key's version (1 byte), a nonce (24 bytes) and the ciphertext. Its associated
//! data names whose it is and where it may be sent, so a row that was moved or edited does not open.

use std::str::FromStr;

use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use secrecy::{ExposeSecret, SecretBox, SecretString};

use crate::sql::is;
use crate::token::{digest, random_bytes};
use crate::{Db, Error, Result};

const KEY_VERSION: u8 = 1;
const NONCE_BYTES: usize = 24;
const FINGERPRINT: &str = "master_key_fingerprint.1";

#[derive(Debug)]
pub struct MasterKey(SecretBox<[u8; 32]>);

impl MasterKey {
    pub fn generate() -> Result<Self> {
        Ok(Self(Box::new(random_bytes()?).into()))
    }

    pub fn to_hex(&self) -> SecretString {
        hex::encode(self.0.expose_secret()).into()
    }

    fn fingerprint(&self) -> String {
        digest([b"tracegate master key\0".as_slice(), self.0.expose_secret()].concat())
    }
}

impl FromStr for MasterKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut bytes = Box::new([0; 32]);
        let digits = text.trim_start_matches('\u{feff}').trim();
        hex::decode_to_slice(digits, bytes.as_mut_slice()).map_err(|_| Error::MalformedMasterKey)?;
        Ok(Self(bytes.into()))
    }
}

#[derive(Clone)]
pub struct Vault {
    cipher: XChaCha20Poly1305,
}

impl Vault {
    pub(crate) fn seal(&self, secret: &SecretString, context: &str) -> Result<Vec<u8>> {
        self.seal_bytes(secret.expose_secret().as_bytes(), context)
    }

    pub(crate) fn seal_bytes(&self, bytes: &[u8], context: &str) -> Result<Vec<u8>> {
        let nonce = random_bytes::<NONCE_BYTES>()?;
        let payload = Payload { msg: bytes, aad: context.as_bytes() };
        let ciphertext = self.cipher.encrypt(&XNonce::from(nonce), payload).map_err(|_| Error::Unsealable)?;
        Ok([&[KEY_VERSION], nonce.as_slice(), &ciphertext].concat())
    }

    pub(crate) fn open(&self, sealed: &[u8], context: &str) -> Result<SecretString> {
        Ok(String::from_utf8(self.open_bytes(sealed, context)?).map_err(|_| Error::Unsealable)?.into())
    }

    pub(crate) fn open_bytes(&self, sealed: &[u8], context: &str) -> Result<Vec<u8>> {
        let rest = sealed.strip_prefix(&[KEY_VERSION]).ok_or(Error::Unsealable)?;
        let (nonce, ciphertext) = rest.split_first_chunk::<NONCE_BYTES>().ok_or(Error::Unsealable)?;
        let payload = Payload { msg: ciphertext, aad: context.as_bytes() };
        self.cipher.decrypt(&XNonce::from(*nonce), payload).map_err(|_| Error::Unsealable)
    }
}

impl Db {
    /// The first key that opens a database's vault is the only one that will.
    pub async fn open_vault(&mut self, key: &MasterKey) -> Result<Vault> {
        let first = values!["name" => FINGERPRINT.to_owned(), "value" => key.fingerprint()];
        self.insert_missing("settings", &["name"], vec![first]).await?;
        self.check_master_key(key).await?;
        Ok(Vault { cipher: XChaCha20Poly1305::new(key.0.expose_secret().into()) })
    }

    /// Changes nothing, and accepts any key while the database has none.
    pub async fn check_master_key(&mut self, key: &MasterKey) -> Result<()> {
        match self.master_key_fingerprint().await? {
            Some(stored) if stored != key.fingerprint() => Err(Error::WrongMasterKey),
            _ => Ok(()),
        }
    }

    pub async fn has_master_key(&mut self) -> Result<bool> {
        Ok(self.master_key_fingerprint().await?.is_some())
    }

    async fn master_key_fingerprint(&mut self) -> Result<Option<String>> {
        Ok(self.column("settings", "value", is("name", &FINGERPRINT.to_owned())).await?.pop())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_opens_only_unchanged_and_in_its_own_context() {
        let vault = Vault { cipher: XChaCha20Poly1305::new(&[7; 32].into()) };
        let sealed = vault.seal(&"canary".into(), "user 1 model https://a.example").unwrap();

        assert_eq!(vault.open(&sealed, "user 1 model https://a.example").unwrap().expose_secret(), "canary");
        assert!(vault.open(&sealed, "user 2 model https://a.example").is_err());
        assert!(vault.open(&sealed, "user 1 model https://b.example").is_err());
        for position in 0..sealed.len() {
            let mut damaged = sealed.clone();
            damaged[position] ^= 1;
            assert!(vault.open(&damaged, "user 1 model https://a.example").is_err());
            assert!(vault.open(&sealed[..position], "user 1 model https://a.example").is_err());
        }
    }

    #[test]
    fn a_key_file_may_come_from_any_editor() {
        let key = MasterKey::generate().unwrap();
        let saved = format!("\u{feff}{}\r\n", key.to_hex().expose_secret().to_uppercase());
        assert_eq!(saved.parse::<MasterKey>().unwrap().fingerprint(), key.fingerprint());
        assert!("abc".parse::<MasterKey>().is_err());
    }
}
