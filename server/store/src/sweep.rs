use crate::sql::not_after;
use crate::{Db, Result, now, throttle};

impl Db {
    /// Deletes what has expired. Nothing depends on when this runs: reads check expiry themselves.
    pub async fn sweep(&mut self) -> Result<()> {
        self.delete("sessions", not_after("expires_at", &now())).await?;
        self.sweep_requests().await?;
        self.sweep_workers().await?;
        self.delete("device_flows", not_after("expires_at", &now())).await?;
        self.delete("links", not_after("expires_at", &now())).await?;
        self.delete("password_attempts", not_after("at", &(now() - throttle::WINDOW))).await?;
        self.expire_records().await
    }
}
