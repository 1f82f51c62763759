use serde::{Deserialize, Serialize};
use tracegate_domain::EgressPolicy;
use url::Url;
use utoipa::ToSchema;

use crate::sql::is;
use crate::{Db, Result};

const NAME: &str = "instance";
const SERVICE_URL: &str = "service_url";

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

    /// Where the web tier says that it is, with no slash at the end. Workers link to it.
    pub async fn service_url(&mut self) -> Result<String> {
        Ok(self
            .column("settings", "value", is("name", &SERVICE_URL.to_owned()))
            .await?
            .pop()
            .unwrap_or_default())
    }

    pub async fn save_service_url(&mut self, url: &Url) -> Result<()> {
        let row = values!["name" => SERVICE_URL.to_owned(), "value" => url.as_str().trim_end_matches('/').to_owned()];
        self.upsert("settings", &["name"], row).await
    }

    pub async fn save_settings(&mut self, settings: &Settings) -> Result<()> {
        self.upsert("settings", &["name"], values!["name" => NAME.to_owned(), "value" => *settings]).await
    }
}
