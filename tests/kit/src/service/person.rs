use std::sync::Mutex;

use reqwest::header::{COOKIE, HeaderMap, SET_COOKIE};
use reqwest::{Client, Method, RequestBuilder, Response};
use serde_json::{Value, json};
use url::Url;

use super::{PATIENCE, eventually};

pub const PASSWORD: &str = "a long enough password";

/// One browser: it keeps its cookie, and follows no redirect.
pub struct Person {
    service: Url,
    client: Client,
    cookie: Mutex<Option<String>>,
}

#[derive(Debug)]
pub struct Reply {
    pub url: Url,
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}: {:.2000}", self.url, self.text);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.text.contains(text), "{} lacks `{text}`: {:.6000}", self.url, self.text);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).expect("JSON")
    }

    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

impl Person {
    pub(super) fn at(service: Url) -> Self {
        let client = Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE);
        let client = client.redirect(reqwest::redirect::Policy::none()).build().expect("a client");
        Self { service, client, cookie: Mutex::default() }
    }

    pub async fn join(self, link: &str, login: &str) -> Self {
        self.form(link, &[("login", login), ("password", PASSWORD)]).await.expect(303);
        self
    }

    pub async fn sign_in(&self, login: &str, password: &str) -> Reply {
        self.form("/sign-in", &[("login", login), ("password", password)]).await
    }

    /// Presses a provider's button, and returns the page that the browser is sent to.
    pub async fn leave(&self, path: &str, fields: &[(&str, &str)]) -> Url {
        let reply = self.form(path, fields).await.expect(200);
        reply.header("refresh").trim_start_matches("0; url=").parse().expect("a page of the provider")
    }

    /// As an administrator, makes a link that gives `role` in `repository`, if there is one.
    pub async fn invitation(&self, repository: Option<i64>, role: &str) -> String {
        let invitation = json!({"note": role, "is_admin": false, "repository": repository, "role": role});
        let link = self.post("/api/v1/admin/invitations", invitation).await.expect(201).json();
        link["url"].as_str().expect("a link").to_owned()
    }

    /// As an administrator, invites someone, who joins.
    pub async fn invite(&self, login: &str, repository: Option<i64>, role: &str) -> Self {
        Self::at(self.service.clone()).join(&self.invitation(repository, role).await, login).await
    }

    /// `name=value`.
    pub fn cookie(&self) -> Option<String> {
        self.cookie.lock().expect("the cookie").clone()
    }

    /// For [`Self::send`].
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, self.service.join(path).expect("a path"));
        self.cookie().into_iter().fold(request, |request, cookie| request.header(COOKIE, cookie))
    }

    pub async fn send(&self, request: RequestBuilder) -> Reply {
        let response = request.send().await.expect("the service answers");
        let (url, status, headers) =
            (response.url().clone(), response.status().as_u16(), response.headers().clone());
        let reply = Reply { url, status, headers, text: response.text().await.expect("a body") };
        if let Some(cookie) =
            reply.header(SET_COOKIE.as_str()).split(';').next().filter(|pair| !pair.is_empty())
        {
            *self.cookie.lock().expect("the cookie") = Some(cookie.to_owned());
        }
        reply
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.send(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        self.send(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Reply {
        self.send(self.request(Method::PUT, path).json(&body)).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        self.send(self.request(Method::DELETE, path)).await
    }

    pub async fn form(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        self.send(self.request(Method::POST, path).form(fields)).await
    }

    /// The JSON at `path`, which must be there.
    pub async fn read(&self, path: &str) -> Value {
        self.get(path).await.expect(200).json()
    }

    /// The JSON at `path`, once it is there and is `wanted`.
    pub async fn read_when(&self, path: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        eventually(async || {
            let reply = self.get(path).await;
            let found = (reply.status == 200).then(|| reply.json()).filter(&wanted);
            found.ok_or_else(|| format!("{path} is {:.4000}", reply.text))
        })
        .await
    }

    pub async fn listen(&self, path: &str, last_event_id: Option<&str>) -> EventStream {
        let request = self.request(Method::GET, path);
        let request =
            last_event_id.into_iter().fold(request, |request, id| request.header("last-event-id", id));
        let response = request.send().await.and_then(Response::error_for_status).expect("a stream");
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        EventStream { response, unread: Vec::new() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ServerEvent {
    pub id: Option<String>,
    pub name: Option<String>,
    pub data: String,
}

pub struct EventStream {
    response: Response,
    unread: Vec<u8>,
}

impl EventStream {
    /// `None` once the server has closed the stream.
    pub async fn next(&mut self) -> Option<ServerEvent> {
        let mut event = ServerEvent::default();
        loop {
            let line = self.line().await?;
            match line.split_once(':').map(|(field, value)| (field, value.strip_prefix(' ').unwrap_or(value)))
            {
                Some(("id", id)) => event.id = Some(id.to_owned()),
                Some(("event", name)) => event.name = Some(name.to_owned()),
                Some(("data", data)) => event.data.extend([data, "\n"]),
                None if event != ServerEvent::default() => return Some(event),
                _ => {}
            }
        }
    }

    /// The events up to the first whose data holds `text`, that one included.
    pub async fn until(&mut self, text: &str) -> Vec<ServerEvent> {
        let mut events: Vec<ServerEvent> = Vec::new();
        while !events.last().is_some_and(|event| event.data.contains(text)) {
            events.push(self.next().await.unwrap_or_else(|| panic!("the stream ended without `{text}`")));
        }
        events
    }

    pub async fn rest(mut self) -> Vec<ServerEvent> {
        let mut events = Vec::new();
        while let Some(event) = self.next().await {
            events.push(event);
        }
        events
    }

    async fn line(&mut self) -> Option<String> {
        loop {
            if let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                let line: Vec<_> = self.unread.drain(..=end).collect();
                return Some(String::from_utf8_lossy(&line[..end]).into_owned());
            }
            self.unread.extend(self.response.chunk().await.expect("an unbroken stream")?);
        }
    }
}
