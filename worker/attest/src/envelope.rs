//! The DSSE envelope.
//!
//! DSSE signs the payload and its type, but not the key's id, nor how the JSON and the base64 are spelled. So the
//! file is written in one way only, and is held against that.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use crate::{PrivateKey, PublicKey};

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum CheckError {
    #[error("The file is not a DSSE envelope with one signature, or it is damaged.")]
    NotAnEnvelope,
    #[error("The file names another key than this one: that key signed it, or the file was changed.")]
    OtherKey,
    #[error("The signature does not fit what the file says: it was changed after it was signed.")]
    BadSignature,
    #[error(
        "The signed statement is unchanged, but the file around it was changed, as by an editor, a formatter or \
         git's line endings. Check the file as it was written."
    )]
    Rewritten,
    /// The only one that is given for an intact file.
    #[error("The signature holds, but this version of TraceGate cannot read all of the statement: {0}.")]
    Unknown(String),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    payload: String,
    payload_type: String,
    signatures: [Signature; 1],
}

#[derive(Serialize, Deserialize)]
struct Signature {
    keyid: String,
    sig: String,
}

pub(crate) fn seal(payload: &[u8], key: &PrivateKey) -> Vec<u8> {
    file(payload, &key.sign(&signed_bytes(payload)), &key.public())
}

/// The payload, if `bytes` are exactly what [`seal`] gives for it under this key.
pub(crate) fn open(bytes: &[u8], key: &PublicKey) -> Result<Vec<u8>, CheckError> {
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let Envelope { payload, signatures: [Signature { keyid, sig }], .. } =
        serde_json::from_slice(json).map_err(|_| CheckError::NotAnEnvelope)?;
    let decode = |text: &str| STANDARD.decode(text).map_err(|_| CheckError::NotAnEnvelope);
    let (payload, signature) = (decode(&payload)?, decode(&sig)?);
    if !key.has_signed(&signed_bytes(&payload), &signature) {
        return Err(if keyid == key.id() { CheckError::BadSignature } else { CheckError::OtherKey });
    }
    if file(&payload, &signature, key) != bytes {
        return Err(CheckError::Rewritten);
    }
    Ok(payload)
}

/// DSSE's pre-authentication encoding.
fn signed_bytes(payload: &[u8]) -> Vec<u8> {
    let header = format!("DSSEv1 {} {PAYLOAD_TYPE} {} ", PAYLOAD_TYPE.len(), payload.len());
    [header.as_bytes(), payload].concat()
}

/// One line with its ending, which an editor saves as it found it.
fn file(payload: &[u8], signature: &[u8], key: &PublicKey) -> Vec<u8> {
    let envelope = Envelope {
        payload: STANDARD.encode(payload),
        payload_type: PAYLOAD_TYPE.to_owned(),
        signatures: [Signature { keyid: key.id(), sig: STANDARD.encode(signature) }],
    };
    let mut file = serde_json::to_vec(&envelope).expect("strings are JSON");
    file.push(b'\n');
    file
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::Statement;

    fn key() -> PrivateKey {
        PrivateKey::from_seed(&[7; 32])
    }

    #[test]
    fn no_byte_can_be_changed_dropped_or_added() {
        // With two signs of padding, the last digit has four bits that hold nothing.
        let (file, public) = (seal(b"four", &key()), key().public());
        assert_eq!(open(&file, &public).unwrap(), b"four");
        let refuses = |changed: &[u8]| {
            assert!(open(changed, &public).is_err(), "{}", String::from_utf8_lossy(changed));
        };
        for at in 0..=file.len() {
            let (before, after) = file.split_at(at);
            refuses(&[before, b" ", after].concat());
            let Some((byte, rest)) = after.split_first() else { break };
            refuses(&[before, rest].concat());
            let flipped = (0..8).map(|bit| byte ^ (1 << bit));
            for other in flipped.chain([byte + 1, b' ', b'\r']).filter(|other| other != byte) {
                refuses(&[before, &[other], rest].concat());
            }
        }
    }

    #[test]
    fn a_file_that_was_saved_anew_is_refused_and_told_from_a_forgery() {
        let text = String::from_utf8(seal(b"four", &key())).unwrap();
        let check = |text: &str| open(text.as_bytes(), &key().public()).unwrap_err();
        let indented = format!("{:#}", serde_json::from_str::<Value>(&text).unwrap());
        for saved in [&indented, text.trim_end(), &text.replace('\n', "\r\n"), &format!("\u{feff}{text}")] {
            assert_eq!(check(saved), CheckError::Rewritten);
        }
        assert_eq!(check(&text.replacen('{', r#"{"verdict":"fine","#, 1)), CheckError::Rewritten);
        let forged = text.replace(&STANDARD.encode("four"), &STANDARD.encode("five"));
        assert_eq!(check(&forged), CheckError::BadSignature);
        let other = PrivateKey::from_seed(&[8; 32]).public();
        assert_eq!(open(text.as_bytes(), &other), Err(CheckError::OtherKey));
    }

    #[test]
    fn a_signed_statement_of_another_kind_is_not_taken_for_ours() {
        let file = seal(br#"{"_type": "https://in-toto.io/Statement/v0.1"}"#, &key());
        assert!(matches!(Statement::check(&file, &key().public()), Err(CheckError::Unknown(_))));
    }
}
