//! A person's device flow, from its start until GitHub's yes or no.

use std::time::Duration;

use sea_query::ExprTrait;
use secrecy::SecretString;
use tracegate_domain::{DeviceCode, Timestamp, UserId};
use url::Url;

use crate::sql::{after, is};
use crate::{Db, Result, Vault, now};

const TABLE: &str = "device_flows";

record!(
    "device_flows",
    pub struct DeviceFlow {
        user_id: UserId,
        pub app_id: i64,
        sealed_code: Vec<u8>,
        pub user_code: String,
        pub verification_url: Url,
        pub interval_seconds: i64,
        ask_at: Timestamp,
        pub expires_at: Timestamp,
    }
);

fn context(user: UserId, app: i64) -> String {
    format!("user {user} device code for app {app}")
}

fn in_seconds(seconds: i64) -> Timestamp {
    now() + Duration::from_secs(seconds.unsigned_abs())
}

impl Db {
    pub async fn start_device_flow(
        &mut self,
        vault: &Vault,
        user: UserId,
        app: i64,
        code: &DeviceCode,
    ) -> Result<()> {
        let row = values![
            "user_id" => user,
            "app_id" => app,
            "sealed_code" => vault.seal(&code.device_code, &context(user, app))?,
            "user_code" => code.user_code,
            "verification_url" => code.verification_uri,
            "interval_seconds" => i64::from(code.interval),
            "ask_at" => in_seconds(code.interval.into()),
            "expires_at" => in_seconds(code.expires_in.into()),
        ];
        self.upsert(TABLE, &["user_id"], row).await
    }

    pub async fn device_flow(&mut self, user: UserId) -> Result<Option<DeviceFlow>> {
        self.find(is("user_id", &user).and(after("expires_at", &now()))).await
    }

    /// The code to ask GitHub with, if it is time to, however many tabs are waiting.
    pub async fn take_device_turn(
        &mut self,
        vault: &Vault,
        flow: &DeviceFlow,
    ) -> Result<Option<SecretString>> {
        let unchanged = is("user_id", &flow.user_id).and(is("ask_at", &flow.ask_at));
        let is_ours = flow.ask_at <= now()
            && self.update(TABLE, unchanged, values!["ask_at" => in_seconds(flow.interval_seconds)]).await?;
        is_ours.then(|| vault.open(&flow.sealed_code, &context(flow.user_id, flow.app_id))).transpose()
    }

    pub async fn slow_device_flow(&mut self, flow: &DeviceFlow, by_seconds: i64) -> Result<()> {
        let interval = flow.interval_seconds + by_seconds;
        let changes = values!["interval_seconds" => interval, "ask_at" => in_seconds(interval)];
        self.update(TABLE, is("user_id", &flow.user_id), changes).await.map(drop)
    }

    pub async fn end_device_flow(&mut self, user: UserId) -> Result<()> {
        self.delete(TABLE, is("user_id", &user)).await.map(drop)
    }
}
