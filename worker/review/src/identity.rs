//! What makes a finding the same one in another run.

use sha2::{Digest, Sha256};

/// Has no path, line or wording in it, as those change while the defect stays.
pub fn fingerprint(rule: &str, symbol: Option<&str>, quote: &str) -> String {
    let code: String = quote.split_whitespace().collect();
    hex::encode(&Sha256::digest([rule, symbol.unwrap_or_default(), &code].join("\0"))[..8])
}
