//! Limits on guessing passwords. They are in the database, so they hold across servers and restarts.

use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use sea_query::ExprTrait;

use crate::sql::{after, is};
use crate::users::canonical_login;
use crate::{Db, Result, digest, now};

pub const WINDOW: Duration = Duration::from_secs(15 * 60);
/// Wrong passwords within the window. One address alone cannot lock a person out everywhere.
const PER_LOGIN_AND_ADDRESS: i64 = 10;
const PER_LOGIN: i64 = 100;
const PER_ADDRESS: i64 = 200;

/// One IPv6 customer has a whole /64.
pub fn address_group(address: IpAddr) -> String {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).to_string(),
        address => address.to_string(),
    }
}

impl Db {
    /// Counts a guess before it is checked, so that parallel guesses count too. False means "not now".
    pub async fn admit_password_attempt(&mut self, login: &str, address: IpAddr) -> Result<bool> {
        let (login_hash, address) = (digest(canonical_login(login)), address_group(address));
        let attempt = values!["login_hash" => login_hash, "address" => address, "at" => now()];
        let id: i64 = self.insert("password_attempts", attempt).await?;
        let (same_login, same_address) = (is("login_hash", &login_hash), is("address", &address));
        for (scope, limit) in [
            (same_login.clone().and(same_address.clone()), PER_LOGIN_AND_ADDRESS),
            (same_login, PER_LOGIN),
            (same_address, PER_ADDRESS),
        ] {
            if self.count("password_attempts", scope.and(after("at", &(now() - WINDOW)))).await? > limit {
                self.delete("password_attempts", is("id", &id)).await?;
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub async fn forget_password_attempts(&mut self, login: &str, address: IpAddr) -> Result<()> {
        let own =
            is("login_hash", &digest(canonical_login(login))).and(is("address", &address_group(address)));
        self.delete("password_attempts", own).await.map(drop)
    }
}
