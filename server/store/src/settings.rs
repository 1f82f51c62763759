use serde::{Deserialize, Serialize};
use tracegate_domain::EgressPolicy;
use utoipa::ToSchema;

use crate::sql::is;
use crate::{Db, Result};

const NAME: &str = "instance";

/// What administrators decide for everyone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub egress: EgressPolicy,
    /// What all repositories together may spend of the shared model key in a day.
    pub shared_daily_tokens: u64,
}

json_fields!(Settings);

impl Default for Settings {
    fn default() -> Self {
        Self { egress: EgressPolicy::default(), shared_daily_tokens: 20_000_000 }
    }
}

impl Db {
    pub async fn settings(&mut self) -> Result<Settings> {
        Ok(self.column("settings", "value", is("name", &NAME.to_owned())).await?.pop().unwrap_or_default())
    }

    pub async fn save_settings(&mut self, settings: &Settings) -> Result<()> {
        self.upsert("settings", &["name"], values!["name" => NAME.to_owned(), "value" => *settings]).await
    }
}
