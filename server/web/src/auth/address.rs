use std::net::{IpAddr, SocketAddr};

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use ipnet::IpNet;

use crate::App;
use crate::error::{AppError, Result};

/// Where a request really comes from.
#[derive(Clone, Copy)]
pub struct ClientAddress(pub IpAddr);

/// Walks back through `X-Forwarded-For` for as long as the one who said it is trusted.
fn behind_proxies(peer: IpAddr, headers: &HeaderMap, trusted: &[IpNet]) -> IpAddr {
    let lines = headers.get_all("x-forwarded-for").iter().map(|line| line.to_str().unwrap_or_default());
    let mut earlier = lines.flat_map(|line| line.split(',')).rev().map_while(|hop| hop.trim().parse().ok());
    let mut address = peer;
    while trusted.iter().any(|proxy| proxy.contains(&address.to_canonical()))
        && let Some(hop) = earlier.next()
    {
        address = hop;
    }
    address
}

impl FromRequestParts<App> for ClientAddress {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let peer = parts
            .extensions
            .get::<ConnectInfo<SocketAddr>>()
            .ok_or_else(|| AppError::internal("no peer address"))?;
        Ok(Self(behind_proxies(peer.ip(), &parts.headers, &app.trusted_proxies)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_trusted_proxies_are_believed() {
        let mut headers = HeaderMap::new();
        headers.insert("x-forwarded-for", "198.51.100.1, 203.0.113.7, 127.0.0.2".parse().unwrap());
        let client = |trusted: &[IpNet]| behind_proxies([127, 0, 0, 1].into(), &headers, trusted).to_string();
        assert_eq!(client(&[]), "127.0.0.1");
        assert_eq!(client(&["127.0.0.0/8".parse().unwrap()]), "203.0.113.7");
    }
}
