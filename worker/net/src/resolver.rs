use std::io;
use std::net::{SocketAddr, ToSocketAddrs};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use crate::Refusal;
use crate::address::is_public_address;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Resolves only those names whose addresses are all public. The others fail with a [`Refusal`].
#[derive(Clone, Copy)]
pub(crate) struct PublicResolver {
    pub lookup: fn(&str) -> io::Result<Vec<SocketAddr>>,
}

impl PublicResolver {
    pub const SYSTEM: Self = Self { lookup: |name| Ok((name, 0).to_socket_addrs()?.collect()) };

    pub async fn addresses(self, name: String) -> Result<Addrs, BoxError> {
        let addresses = tokio::task::spawn_blocking(move || (self.lookup)(&name)).await??;
        if addresses.iter().all(|address| is_public_address(address.ip())) {
            Ok(Box::new(addresses.into_iter()))
        } else {
            Err(Refusal::NotPublic.into())
        }
    }
}

impl Resolve for PublicResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(self.addresses(name.as_str().to_owned()))
    }
}
