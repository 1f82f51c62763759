//! Webhooks and what is sent to them.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
use url::{Url, form_urlencoded};

use super::access::user;
use super::state::{Repository, Shared, World};

/// GitHub Enterprise waits this long for an answer.
const DEADLINE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hook {
    pub url: String,
    pub secret: Option<String>,
    /// If not, the payload is sent as a form, which is GitHub's default.
    pub json: bool,
    pub events: Vec<String>,
    pub active: bool,
}

impl Hook {
    /// An active JSON hook for every event.
    pub fn new(url: &str, secret: &str) -> Self {
        Self {
            url: url.into(),
            secret: Some(secret.into()),
            json: true,
            events: vec!["*".into()],
            active: true,
        }
    }

    pub(super) fn parse(body: &[u8]) -> Option<Self> {
        let body: Value = serde_json::from_slice(body).ok()?;
        let config = &body["config"];
        Some(Self {
            url: config["url"].as_str().filter(|url| Url::parse(url).is_ok())?.into(),
            secret: config["secret"].as_str().map(Into::into),
            json: config["content_type"] == "json",
            events: serde_json::from_value(body["events"].clone()).unwrap_or_else(|_| vec!["push".into()]),
            active: body["active"] != false,
        })
    }

    pub(super) fn json(&self, id: usize) -> Value {
        let (content_type, secret) =
            (if self.json { "json" } else { "form" }, self.secret.as_ref().map(|_| "********"));
        let config = json!({"url": self.url, "content_type": content_type, "secret": secret});
        json!({"id": id, "name": "web", "active": self.active, "events": self.events, "config": config})
    }

    fn wants(&self, event: &str) -> bool {
        self.active && (event == "ping" || self.events.iter().any(|wanted| wanted == "*" || wanted == event))
    }
}

/// One event, under the id that it keeps when it is sent again.
#[derive(Clone, Debug, PartialEq)]
pub struct Delivery {
    pub id: String,
    pub event: String,
    pub payload: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Receipt {
    pub delivery: Delivery,
    /// `None` if the hook was not reached. Only hooks on loopback are tried.
    pub status: Option<u16>,
}

impl Delivery {
    pub(super) fn new(repository: &Repository, event: &str, mut payload: Value) -> Self {
        payload["repository"] = repository.json();
        Self::bare(event, payload)
    }

    /// About no repository.
    pub(super) fn bare(event: &str, mut payload: Value) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        if payload["sender"].is_null() {
            payload["sender"] = user("author");
        }
        let id = format!("00000000-0000-4000-8000-{:012x}", SERIAL.fetch_add(1, Ordering::Relaxed));
        Self { id, event: event.into(), payload }
    }

    /// The headers and the body, as `hook` gets them.
    pub fn request(&self, hook: &Hook) -> (Vec<(&'static str, String)>, String) {
        let json = self.payload.to_string();
        let (content_type, body) = if hook.json {
            ("application/json", json)
        } else {
            let form = form_urlencoded::Serializer::new(String::new()).append_pair("payload", &json).finish();
            ("application/x-www-form-urlencoded", form)
        };
        let mut headers = vec![
            ("content-type", content_type.to_owned()),
            ("user-agent", "GitHub-Hookshot/0000000".to_owned()),
            ("x-github-event", self.event.clone()),
            ("x-github-delivery", self.id.clone()),
        ];
        headers.extend(hook.secret.as_ref().map(|secret| ("x-hub-signature-256", sign(secret, &body))));
        (headers, body)
    }

    /// Posts to any hook on loopback, whether or not a repository has it.
    pub async fn send_to(&self, hook: &Hook) -> Receipt {
        Receipt { delivery: self.clone(), status: self.post(hook).await }
    }

    async fn post(&self, hook: &Hook) -> Option<u16> {
        let url = Url::parse(&hook.url)
            .ok()
            .filter(|url| matches!(url.host_str(), Some("127.0.0.1" | "localhost")))?;
        let (headers, body) = self.request(hook);
        let request = headers
            .into_iter()
            .fold(client().post(url), |request, (name, value)| request.header(name, value));
        Some(request.body(body).send().await.ok()?.status().as_u16())
    }
}

pub(super) fn client() -> reqwest::Client {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(DEADLINE);
    client.redirect(reqwest::redirect::Policy::none()).build().expect("a client")
}

fn sign(secret: &str, body: &str) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("any key fits");
    format!("sha256={}", hex::encode(mac.chain_update(body).finalize().into_bytes()))
}

impl Shared {
    pub(super) async fn announce(&self, delivery: Delivery) -> Delivery {
        if !self.lock().deliveries_paused {
            self.send(&delivery).await;
        }
        delivery
    }

    pub(super) async fn announce_all(&self, deliveries: Vec<Delivery>) {
        for delivery in deliveries {
            self.announce(delivery).await;
        }
    }

    pub(super) async fn send(&self, delivery: &Delivery) -> Vec<Receipt> {
        let copies = self.lock().copies_of(delivery);
        let mut receipts = Vec::new();
        for (hook, copy) in copies {
            receipts.push(copy.send_to(&hook).await);
        }
        self.lock().receipts.extend(receipts.clone());
        receipts
    }
}

impl World {
    fn copies_of(&self, delivery: &Delivery) -> Vec<(Hook, Delivery)> {
        let subject = delivery.payload.get("repository").map(|subject| {
            self.repositories
                .iter()
                .position(|hosted| subject["id"] == hosted.id)
                .expect("a hosted repository")
        });
        let only_for_apps = delivery.event == "merge_group" || delivery.payload["action"] == "rerequested";
        let hooks =
            subject.filter(|_| !only_for_apps).into_iter().flat_map(|index| &self.repositories[index].hooks);
        let copies =
            hooks.filter(|hook| hook.wants(&delivery.event)).map(|hook| (hook.clone(), delivery.clone()));
        copies.chain(self.app_deliveries(delivery, subject)).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn signatures_match_githubs_published_example() {
        assert_eq!(
            super::sign("It's a Secret to Everybody", "Hello, World!"),
            "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
        );
    }
}
