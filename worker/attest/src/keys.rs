//! Ed25519 keys, in the PEM forms that other tools read.

use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{
    DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes,
};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use secrecy::SecretString;
use sha2::{Digest, Sha256};

const ENCODES: &str = "an Ed25519 key has a fixed, valid encoding";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    #[error("It is a public key, and signing takes the private one.")]
    Public,
    #[error("It is a private key, and checking takes the public one, whose name ends in .pub.")]
    Private,
    #[error(
        "It is not an unencrypted Ed25519 key in PEM form. `tracegate attest keygen` makes one, and a gate's page has the service's."
    )]
    NotEd25519,
}

pub struct PrivateKey(SigningKey);

impl PrivateKey {
    /// `seed` must come from the system's random source.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }

    /// Reads PKCS#8.
    pub fn from_pem(pem: &[u8]) -> Result<Self, KeyError> {
        let pem = String::from_utf8_lossy(pem);
        let fault = if pem.contains("BEGIN PUBLIC KEY") { KeyError::Public } else { KeyError::NotEd25519 };
        SigningKey::from_pkcs8_pem(pem.trim()).map(Self).map_err(|_| fault)
    }

    pub fn to_pem(&self) -> SecretString {
        // With the public half it would be PKCS#8's second version, which OpenSSL 3.0 refuses.
        let bytes = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None };
        bytes.to_pkcs8_pem(LineEnding::LF).expect(ENCODES).as_str().into()
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    pub(crate) fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct PublicKey(VerifyingKey);

impl PublicKey {
    /// Reads SubjectPublicKeyInfo.
    pub fn from_pem(pem: &[u8]) -> Result<Self, KeyError> {
        let pem = String::from_utf8_lossy(pem);
        let fault = if pem.contains("PRIVATE KEY") { KeyError::Private } else { KeyError::NotEd25519 };
        VerifyingKey::from_public_key_pem(pem.trim()).map(Self).map_err(|_| fault)
    }

    pub fn to_pem(&self) -> String {
        self.0.to_public_key_pem(LineEnding::LF).expect(ENCODES)
    }

    /// The SHA-256 of its DER form, in hex.
    pub fn id(&self) -> String {
        hex::encode(Sha256::digest(self.0.to_public_key_der().expect(ENCODES).as_bytes()))
    }

    pub(crate) fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        Signature::from_slice(signature).and_then(|it| self.0.verify_strict(message, &it)).is_ok()
    }
}
