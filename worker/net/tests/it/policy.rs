use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::RawQuery;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::Redirect;
use axum::routing::any;
use reqwest::Request;
use tracegate_domain::{EgressPolicy, Endpoint};
use tracegate_net::{NetError, Refusal};
use tracegate_testkit::proxy::LoopbackServer;
use url::Url;

use crate::{direct, get, listing, text};

/// Redirects `/keep?URL` and `/see?URL`. Anything else is counted and echoed.
async fn server() -> (LoopbackServer, Arc<Mutex<u32>>) {
    let hits = Arc::new(Mutex::new(0));
    let counter = hits.clone();
    let router = Router::new()
        .route("/keep", any(async |RawQuery(to): RawQuery| Redirect::temporary(&to.unwrap())))
        .route("/see", any(async |RawQuery(to): RawQuery| Redirect::to(&to.unwrap())))
        .route("/loop", any(async || (StatusCode::FOUND, [("location", "loop")])))
        .fallback(async move |method: Method, headers: HeaderMap, body: String| {
            *counter.lock().unwrap() += 1;
            let keys = headers.values().filter(|value| *value == "secret").count();
            format!("{method} keys={keys} body={body}")
        });
    (LoopbackServer::start(router).await, hits)
}

fn refusal<T: std::fmt::Debug>(outcome: Result<T, NetError>) -> Refusal {
    match outcome {
        Err(NetError::Refused { reason, .. }) => reason,
        other => panic!("not refused: {other:?}"),
    }
}

#[tokio::test]
async fn a_private_endpoint_is_reached_only_while_it_is_listed() {
    let ((server, hits), network) = (server().await, direct());
    let url = server.url();
    assert_eq!(get(&listing(&network, &[&url]), &url).await.unwrap(), "GET keys=0 body=");
    get(&network.unrestricted().unwrap(), &url).await.unwrap();

    let unlisted = listing(&network, &[]);
    let error = get(&unlisted, &url.join("/v1?key=secret").unwrap()).await.unwrap_err();
    assert_eq!(
        error.to_string(),
        format!(
            "TraceGate may not contact http://{}, because it is not a public address. \
             An administrator can list this endpoint under Administration.",
            server.address()
        )
    );
    for host in ["localhost", "127.1", "2130706433", "[::ffff:127.0.0.1]"] {
        let url = format!("https://{host}:{}/", server.address().port()).parse().unwrap();
        assert_eq!(refusal(get(&unlisted, &url).await), Refusal::NotPublic);
    }
    assert_eq!(*hits.lock().unwrap(), 2);
}

#[tokio::test]
async fn a_form_is_told_why_an_address_is_refused() {
    let url = |text: &str| text.parse::<Url>().unwrap();
    let listed = vec![Endpoint::of(&url("https://models.example.com"))];
    let strict = direct().client(&EgressPolicy { listed, listed_only: true }).unwrap();
    strict.check(&url("https://models.example.com/v1")).await.unwrap();
    assert_eq!(refusal(strict.check(&url("https://example.com")).await), Refusal::NotListed);

    let open = listing(&direct(), &[]);
    assert_eq!(refusal(open.check(&url("http://example.com")).await), Refusal::NotHttps);
    assert!(matches!(open.check(&url("ssh://example.com")).await, Err(NetError::Scheme { .. })));
}

#[tokio::test]
async fn neither_a_request_nor_a_redirect_reaches_another_port_of_a_listed_host() {
    let ((listed, _), (other, hits)) = (server().await, server().await);
    let client = listing(&direct(), &[&listed.url()]);
    let redirect = listed.url().join(&format!("/keep?{}", other.url())).unwrap();
    for url in [other.url(), redirect] {
        assert_eq!(refusal(get(&client, &url).await), Refusal::NotPublic);
    }
    assert_eq!(*hits.lock().unwrap(), 0);
}

#[tokio::test]
async fn credentials_follow_a_redirect_only_within_their_origin() {
    let ((home, _), (away, _)) = (server().await, server().await);
    let client = listing(&direct(), &[&home.url(), &away.url()]);
    let post = async |path: &str| {
        let mut request = Request::new(Method::POST, home.url().join(path).unwrap());
        for name in ["authorization", "x-api-key", "cookie"] {
            request.headers_mut().insert(name, "secret".parse().unwrap());
        }
        *request.body_mut() = Some("hello".into());
        text(&client, request).await
    };
    assert_eq!(post("/keep?/echo").await.unwrap(), "POST keys=3 body=hello");
    assert_eq!(post("/see?/echo").await.unwrap(), "GET keys=3 body=");
    assert_eq!(post(&format!("/keep?{}", away.url())).await.unwrap(), "POST keys=0 body=hello");
    assert!(matches!(post("/loop").await, Err(NetError::RedirectLoop { .. })));
}
