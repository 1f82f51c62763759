use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

macro_rules! row_ids {
    ($($name:ident),+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        #[serde(transparent)]
        pub struct $name(pub i64);

        impl From<i64> for $name {
            fn from(id: i64) -> Self {
                Self(id)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )+};
}

row_ids!(UserId, RepoId, PullId, RunId, JobId, FindingId, FixId, MemoryId, QuestionId, AgentSessionId);
row_ids!(EvaluationId);

impl RepoId {
    /// Stands in the ledger of spending for the calls of evaluations, which count against no repository.
    pub const EVALUATIONS: Self = Self(0);
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a git object id of 40 hexadecimal digits")]
pub struct InvalidObjectId(String);

macro_rules! object_ids {
    ($($name:ident),+) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        #[serde(try_from = "String", into = "String")]
        #[schema(value_type = String)]
        pub struct $name(pub [u8; 20]);

        impl $name {
            pub fn short(&self) -> String {
                hex::encode(&self.0[..4])
            }
        }

        impl FromStr for $name {
            type Err = InvalidObjectId;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let mut bytes = [0; 20];
                hex::decode_to_slice(text, &mut bytes).map_err(|_| InvalidObjectId(text.to_owned()))?;
                Ok(Self(bytes))
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidObjectId;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                hex::encode(id.0)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&String::from(*self))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    )+};
}

object_ids!(CommitSha, BlobId);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_id_is_exactly_forty_hex_digits() {
        let text = "ec26c3e57ca3a959ca5aad62de7213c562f8c821";
        let sha: CommitSha = text.to_uppercase().parse().unwrap();
        assert_eq!(sha.to_string(), text);
        assert_eq!(sha.short(), "ec26c3e5");
        for wrong in ["", "ec26c3e", &text.replace('e', "g"), &format!("{text}00")] {
            assert!(wrong.parse::<CommitSha>().is_err(), "{wrong}");
        }
    }
}
