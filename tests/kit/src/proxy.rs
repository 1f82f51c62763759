//! What stands between a client and a server in a company's network, all on loopback.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::Router;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::io::{self, AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

/// A server on a free port, which stops when this is dropped.
pub struct LoopbackServer {
    address: SocketAddr,
    _task: AbortOnDropHandle<()>,
}

impl LoopbackServer {
    pub async fn start(router: Router) -> Self {
        Self::listen(async |listener| axum::serve(listener, router).await.expect("the server runs")).await
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn url(&self) -> Url {
        format!("http://{}", self.address).parse().expect("a URL")
    }

    async fn listen<F: Future<Output = ()> + Send + 'static>(serve: impl FnOnce(TcpListener) -> F) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let address = listener.local_addr().expect("an address");
        Self { address, _task: AbortOnDropHandle::new(tokio::spawn(serve(listener))) }
    }

    async fn for_each_connection<F>(handle: impl Fn(TcpStream) -> F + Send + 'static) -> Self
    where
        F: Future<Output = io::Result<()>> + Send + 'static,
    {
        Self::listen(|listener| async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                connections.spawn(handle(stream));
            }
        })
        .await
    }
}

/// An HTTP proxy that notes where it is asked to go, and goes only to the upstream servers that it was given.
pub struct RecordingProxy {
    server: LoopbackServer,
    heads: Arc<Mutex<Vec<String>>>,
}

impl RecordingProxy {
    pub async fn start(upstream: SocketAddr) -> Self {
        Self::choosing(move |_| Some(upstream)).await
    }

    /// `choose` gets a target, as in [`Self::targets`]. Without an upstream, the connection is closed.
    pub async fn choosing(choose: impl Fn(&str) -> Option<SocketAddr> + Clone + Send + 'static) -> Self {
        let heads = Arc::<Mutex<Vec<String>>>::default();
        let log = heads.clone();
        let server =
            LoopbackServer::for_each_connection(move |stream| relay(stream, choose.clone(), log.clone()));
        Self { server: server.await, heads }
    }

    /// The value for `HTTPS_PROXY` or `HTTP_PROXY`.
    pub fn url(&self) -> String {
        self.server.url().into()
    }

    /// The request line and headers that opened each connection.
    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().expect("the log").clone()
    }

    /// For each connection, `host:port` if it is a tunnel and otherwise its first URL.
    pub fn targets(&self) -> Vec<String> {
        self.heads().iter().filter_map(|head| head.split(' ').nth(1).map(str::to_owned)).collect()
    }
}

async fn relay(
    client: TcpStream,
    choose: impl FnOnce(&str) -> Option<SocketAddr>,
    log: Arc<Mutex<Vec<String>>>,
) -> io::Result<()> {
    let (mut client, mut head) = (BufReader::new(client), String::new());
    while client.read_line(&mut head).await? > "\r\n".len() {}
    log.lock().expect("the log").push(head.clone());
    let upstream = head.split(' ').nth(1).and_then(choose).ok_or(io::ErrorKind::HostUnreachable)?;
    let mut upstream = TcpStream::connect(upstream).await?;
    if head.starts_with("CONNECT ") {
        client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
    } else {
        upstream.write_all(head.as_bytes()).await?;
    }
    copy_bidirectional(&mut client, &mut upstream).await.map(drop)
}

/// https in front of a plain server, with a certificate from a private authority of its own.
pub struct TlsFront {
    server: LoopbackServer,
    ca_pem: String,
}

impl TlsFront {
    /// The certificate is good for `127.0.0.1` and for `names`.
    pub async fn start(upstream: SocketAddr, names: &[&str]) -> Self {
        let (acceptor, ca_pem) = certify(names).expect("certificates are made");
        let server = LoopbackServer::for_each_connection(move |stream| {
            let handshake = acceptor.accept(stream);
            async move {
                let mut client = handshake.await?;
                copy_bidirectional(&mut client, &mut TcpStream::connect(upstream).await?).await.map(drop)
            }
        });
        Self { server: server.await, ca_pem }
    }

    pub fn address(&self) -> SocketAddr {
        self.server.address()
    }

    pub fn url(&self) -> Url {
        format!("https://{}", self.address()).parse().expect("a URL")
    }

    /// The CA bundle that makes this server trusted.
    pub fn ca_pem(&self) -> &[u8] {
        self.ca_pem.as_bytes()
    }
}

fn certify(names: &[&str]) -> Result<(TlsAcceptor, String), Box<dyn std::error::Error>> {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

    let names: Vec<_> = names.iter().chain(&["127.0.0.1"]).map(|name| (*name).to_owned()).collect();
    let key = KeyPair::generate()?;
    let certificate = CertificateParams::new(names)?.signed_by(&key, &authority)?;
    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![certificate.into()], PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
    Ok((TlsAcceptor::from(Arc::new(config)), authority.pem()))
}
