//! Limits the rate of requests, on each server apart: by person, and for strangers by address.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::extract::{MatchedPath, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use tracegate_domain::UserId;
use tracegate_store::{PASSWORD_WINDOW, address_group};

use crate::App;
use crate::auth::{Caller, ClientAddress};
use crate::monitoring::is_routine;
use crate::webhooks::is_webhook;

const REQUESTS_BETWEEN_SWEEPS: usize = 10_000;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Client {
    Person(UserId),
    Stranger(String),
}

/// `None` sets no limit.
#[derive(Clone)]
pub struct Rations(Option<Arc<Ledger>>);

struct Ledger {
    per_minute: NonZeroU32,
    buckets: DefaultKeyedRateLimiter<Client>,
    requests: AtomicUsize,
}

impl Rations {
    /// A whole minute's requests may come at once. Zero sets no limit.
    pub fn per_minute(requests: u32) -> Self {
        Self(NonZeroU32::new(requests).map(|per_minute| {
            let buckets = RateLimiter::keyed(Quota::per_minute(per_minute));
            Arc::new(Ledger { per_minute, buckets, requests: AtomicUsize::new(1) })
        }))
    }

    /// Counts a request, and answers it if it is one too many.
    fn refusal(&self, client: &Client) -> Option<Response> {
        let Ledger { per_minute, buckets, requests } = self.0.as_deref()?;
        if requests.fetch_add(1, Ordering::Relaxed).is_multiple_of(REQUESTS_BETWEEN_SWEEPS) {
            buckets.retain_recent();
        }
        let seconds = buckets.check_key(client).err()?.wait_time_from(buckets.clock().now()).as_secs() + 1;
        let message = format!("The limit is {per_minute} requests a minute. Try again in {seconds} s.");
        Some((StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, seconds)], message).into_response())
    }
}

/// Behind the gate, where it is known who asks. A forge does not send a delivery again, so none is refused here.
pub async fn ration(
    State(app): State<App>,
    route: MatchedPath,
    ClientAddress(address): ClientAddress,
    request: Request,
    next: Next,
) -> Response {
    let client = match request.extensions().get::<Caller>() {
        _ if is_routine(route.as_str()) || is_webhook(route.as_str()) => None,
        Some(caller) => Some(Client::Person(caller.user.id)),
        None => Some(Client::Stranger(address_group(address))),
    };
    if let Some(refusal) = client.and_then(|client| app.rations.refusal(&client)) {
        return refusal;
    }
    let mut response = next.run(request).await;
    if response.status() == StatusCode::TOO_MANY_REQUESTS {
        response.headers_mut().entry(header::RETRY_AFTER).or_insert(PASSWORD_WINDOW.as_secs().into());
    }
    response
}

/// Before the gate. A wrong token or signature counts against its address only once it is known to be wrong, so
/// that a stranger cannot shut out those who share the address.
pub async fn ration_the_refused(
    State(app): State<App>,
    ClientAddress(address): ClientAddress,
    request: Request,
    next: Next,
) -> Response {
    let response = next.run(request).await;
    let is_refused = response.status() == StatusCode::UNAUTHORIZED;
    is_refused
        .then(|| app.rations.refusal(&Client::Stranger(address_group(address))))
        .flatten()
        .unwrap_or(response)
}
