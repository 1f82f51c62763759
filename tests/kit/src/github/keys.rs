//! An App's key, and the JWTs that it signs.

use std::sync::{Arc, Mutex};

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use jiff::Timestamp;
use serde_json::Value;

/// What PKCS#8 puts before the PKCS#1 form of an RSA key of this size.
const PKCS8_HEADER: usize = 26;
const MAX_LIFETIME: i64 = 600;

pub(super) struct Key {
    pub pem: String,
    public: Vec<u8>,
}

impl Key {
    /// Keys are slow to make, so every fake in the process gives its first App the same one, and so on.
    pub fn nth(index: usize) -> Arc<Self> {
        static KEYS: Mutex<Vec<Arc<Key>>> = Mutex::new(Vec::new());
        let mut keys = KEYS.lock().expect("the keys");
        while keys.len() <= index {
            keys.push(Arc::new(Self::generate()));
        }
        keys[index].clone()
    }

    fn generate() -> Self {
        let pair = KeyPair::generate(KeySize::Rsa2048).expect("a key");
        let pkcs8 = pair.as_der().expect("PKCS#8");
        let pkcs1 = &pkcs8.as_ref()[PKCS8_HEADER..];
        KeyPair::from_der(pkcs1).expect("PKCS#1");
        let lines: String = pkcs1.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
        let pem = format!("-----BEGIN RSA PRIVATE KEY-----\n{lines}-----END RSA PRIVATE KEY-----\n");
        Self { pem, public: pair.public_key().as_ref().into() }
    }

    /// The issuer of a JWT that this key signed and that is valid now.
    pub fn issuer_of(&self, jwt: &str) -> Option<Result<String, &'static str>> {
        let decode = |part: &str| BASE64_URL_SAFE_NO_PAD.decode(part).ok();
        let json = |part| serde_json::from_slice::<Value>(&decode(part)?).ok();
        let (signed, signature) = jwt.rsplit_once('.')?;
        let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, &self.public);
        key.verify(signed.as_bytes(), &decode(signature)?).ok()?;
        let (header, claims) = signed.split_once('.')?;
        json(header).filter(|header| header["alg"] == "RS256")?;
        let (claims, now) = (json(claims)?, Timestamp::now().as_second());
        Some(match (claims["iat"].as_i64(), claims["exp"].as_i64()) {
            (issued, _) if issued.is_none_or(|issued| issued > now) => {
                Err("'Issued at' claim ('iat') must be an Integer in the past")
            }
            (_, ends) if ends.is_none_or(|ends| ends <= now) => {
                Err("'Expiration time' claim ('exp') must be a numeric value representing the future time")
            }
            (_, Some(ends)) if ends > now + MAX_LIFETIME => {
                Err("'Expiration time' claim ('exp') is too far in the future")
            }
            _ => Ok(claims["iss"].as_str().map_or_else(|| claims["iss"].to_string(), Into::into)),
        })
    }
}

/// Hexadecimal digits that nobody can guess.
pub(super) fn random(digits: usize) -> String {
    let mut bytes = vec![0; digits / 2];
    aws_lc_rs::rand::fill(&mut bytes).expect("randomness");
    hex::encode(bytes)
}
