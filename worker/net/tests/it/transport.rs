use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use axum::routing::any;
use reqwest::{Method, Request};
use tokio::net::{TcpListener, TcpSocket};
use tracegate_net::{NetError, Network, ProxySettings};
use tracegate_testkit::proxy::{LoopbackServer, RecordingProxy, TlsFront};

use crate::{direct, get, listing, text};

async fn server() -> LoopbackServer {
    let router = Router::new()
        .route("/silent", any(std::future::pending::<()>))
        .route("/large", any(async || "x".repeat(1001)))
        .fallback(async || "hello");
    LoopbackServer::start(router).await
}

#[tokio::test]
async fn a_private_authority_is_trusted_only_with_its_bundle() {
    let server = server().await;
    let front = TlsFront::start(server.address(), &[]).await;
    let url = front.url();
    let error = get(&listing(&direct(), &[&url]), &url).await.unwrap_err();
    assert!(error.to_string().ends_with("CA bundle.") && !error.is_transient(), "{error}");

    let trusting = Network::with_proxies(Some(front.ca_pem()), &ProxySettings::default()).unwrap();
    assert_eq!(get(&listing(&trusting, &[&url]), &url).await.unwrap(), "hello");
}

#[test]
fn a_bundle_without_a_usable_certificate_is_an_error() {
    for bundle in ["", "not PEM", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"] {
        let outcome = Network::with_proxies(Some(bundle.as_bytes()), &ProxySettings::default());
        assert!(matches!(outcome, Err(NetError::CaBundle(_))), "{bundle}");
    }
}

#[tokio::test]
async fn a_proxy_gets_its_password_and_all_but_the_exempt_hosts() {
    let server = server().await;
    let (proxy, url) = (RecordingProxy::start(server.address()).await, server.url());
    let mut settings =
        ProxySettings { all: Some(proxy.url().replace("//", "//user:pw@")), ..Default::default() };
    for no_proxy in ["example.com", "example.com,127.0.0.0/8"] {
        settings.no_proxy = Some(no_proxy.into());
        let network = Network::with_proxies(None, &settings).unwrap();
        assert_eq!(get(&listing(&network, &[&url]), &url).await.unwrap(), "hello");
        assert!(matches!(get(&listing(&network, &[]), &url).await, Err(NetError::Refused { .. })));
        assert_eq!(proxy.targets(), [url.as_str()]);
    }
    assert!(proxy.heads()[0].contains("proxy-authorization: Basic dXNlcjpwdw=="));
}

#[tokio::test]
async fn clients_of_one_network_share_a_connection() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
    let router = Router::new().fallback(async |peer: ConnectInfo<std::net::SocketAddr>| peer.to_string());
    let service = router.into_make_service_with_connect_info::<std::net::SocketAddr>();
    tokio::spawn(axum::serve(listener, service).into_future());

    let network = direct();
    let first = get(&listing(&network, &[&url]), &url).await.unwrap();
    assert_eq!(get(&listing(&network, &[&url]), &url).await.unwrap(), first);
}

#[tokio::test]
async fn silence_size_and_a_closed_port_each_have_their_error() {
    let (server, client) = (server().await, direct().unrestricted().unwrap());
    let mut request = Request::new(Method::GET, server.url().join("silent").unwrap());
    *request.timeout_mut() = Some(Duration::from_millis(20));
    assert!(matches!(text(&client, request).await, Err(NetError::Timeout { .. })));

    let large = get(&client, &server.url().join("large").unwrap()).await;
    assert!(matches!(large, Err(NetError::TooLarge { limit: 1000, .. })));

    // Bound but not listening, so the port is ours and refuses.
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}/?key=secret", closed.local_addr().unwrap()).parse().unwrap();
    let error = get(&client, &url).await.unwrap_err();
    assert!(error.is_transient() && error.to_string().contains("refused"), "{error}");
    assert!(!format!("{error} {error:?}").contains("secret"));
}
