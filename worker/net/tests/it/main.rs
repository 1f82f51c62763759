//! The client against servers on loopback.

#![allow(clippy::unwrap_used)]

mod policy;
mod transport;

use reqwest::{Method, Request};
use tracegate_domain::{EgressPolicy, Endpoint};
use tracegate_net::{Client, NetError, Network, ProxySettings, read_body};
use url::Url;

fn direct() -> Network {
    Network::with_proxies(None, &ProxySettings::default()).unwrap()
}

fn listing(network: &Network, urls: &[&Url]) -> Client {
    let listed = urls.iter().map(|url| Endpoint::of(url)).collect();
    network.client(&EgressPolicy { listed, listed_only: false }).unwrap()
}

async fn get(client: &Client, url: &Url) -> Result<String, NetError> {
    text(client, Request::new(Method::GET, url.clone())).await
}

async fn text(client: &Client, request: Request) -> Result<String, NetError> {
    let body = read_body(client.send(request).await?, 1000).await?;
    Ok(String::from_utf8_lossy(&body).into_owned())
}
