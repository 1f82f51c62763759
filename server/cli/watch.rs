//! What can change under a running process: the master key, which it follows, and the schema, which stops it.

use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use tokio_util::sync::CancellationToken;
use tracegate_store::{Error, Store, Vault};

use crate::master_key;
use crate::platform::process_name;
use crate::settings::Settings;

pub const INTERVAL: Duration = Duration::from_secs(2);
const GRACE: Duration = Duration::from_secs(5);

pub struct Watch<'a> {
    settings: &'a Settings,
    store: &'a Store,
    vault: &'a Vault,
}

impl<'a> Watch<'a> {
    pub fn new(settings: &'a Settings, store: &'a Store, vault: &'a Vault) -> Self {
        Self { settings, store, vault }
    }

    /// Runs `tiers`, and stops them with an error once this process could not have started on the database.
    pub async fn beside(
        self,
        tiers: impl Future<Output = Result<()>>,
        shutdown: &CancellationToken,
    ) -> Result<()> {
        let mut tiers = pin!(tiers);
        let error = tokio::select! {
            outcome = &mut tiers => return outcome,
            error = self.until_unusable() => error,
        };
        shutdown.cancel();
        tokio::time::timeout(GRACE, tiers).await.ok();
        Err(anyhow::Error::from(error).context("This process has stopped"))
    }

    async fn until_unusable(&self) -> Error {
        let process = format!("the process {}", process_name());
        loop {
            tokio::time::sleep(INTERVAL).await;
            // A file that is gone or half written takes away no key that the process has.
            if let Ok(Some(keys)) = master_key::given(self.settings) {
                self.vault.learn(&keys);
            }
            let looked = async {
                self.store.check_schema_again().await?;
                self.store.db().follow_rotation(self.vault, &process).await
            };
            match looked.await {
                Err(error @ (Error::SchemaAhead(_) | Error::RetiredMasterKey | Error::WrongMasterKey)) => {
                    return error;
                }
                Err(error) => tracing::debug!(%error, "could not look at the schema and the master key"),
                Ok(()) => {}
            }
        }
    }
}
