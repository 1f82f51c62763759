use std::time::Duration;

use crate::sql::not_after;
use crate::{Db, Result, now, throttle};

/// Longer than the seven days for which GitHub can send a delivery again.
const DELIVERY_LIFETIME: Duration = Duration::from_secs(14 * 24 * 60 * 60);
const NOTICE_LIFETIME: Duration = Duration::from_secs(90 * 24 * 60 * 60);

impl Db {
    /// Deletes what has expired. Nothing depends on when this runs: reads check expiry themselves.
    pub async fn sweep(&mut self) -> Result<()> {
        self.delete("sessions", not_after("expires_at", &now())).await?;
        self.sweep_requests().await?;
        self.sweep_workers().await?;
        self.delete("device_flows", not_after("expires_at", &now())).await?;
        self.delete("notices", not_after("created_at", &(now() - NOTICE_LIFETIME))).await?;
        self.delete("links", not_after("expires_at", &now())).await?;
        self.delete("password_attempts", not_after("at", &(now() - throttle::WINDOW))).await?;
        self.delete("deliveries", not_after("received_at", &(now() - DELIVERY_LIFETIME))).await.map(drop)
    }
}
