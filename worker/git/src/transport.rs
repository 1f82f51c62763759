//! git's smart HTTP protocol, carried by `tracegate_net`.
//!
//! libgit2 is given a stand-in URL in a scheme of our own. So no `insteadOf` in someone's git settings can
//! send a fetch around the egress policy, and no address or token can reach the disk.

use std::cell::RefCell;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::{Buf, Bytes};
use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream, Transport};
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderValue, USER_AGENT};
use reqwest::{Method, Request, Response};
use secrecy::{ExposeSecret, SecretString};
use tokio::runtime::Handle;
use tracegate_domain::Endpoint;
use tracegate_net::{Client, NetError, next_chunk};
use url::Url;

use crate::GitError;

pub(crate) const SCHEME: &str = "tracegate";
pub(crate) const URL: &str = "tracegate://remote";

/// How long a server may stay silent. A fetch that keeps moving may take any time.
const STALL_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REF_LIST_BYTES: u64 = 256 << 20;
const MAX_PACK_BYTES: u64 = 16 << 30;
/// Some hosts speak the smart protocol only to agents whose name begins so.
const AGENT: &str = "git/2.0 (TraceGate)";
const REF_LIST_TYPE: &str = "application/x-git-upload-pack-advertisement";
const REQUEST_TYPE: &str = "application/x-git-upload-pack-request";
const RESULT_TYPE: &str = "application/x-git-upload-pack-result";

thread_local! {
    /// libgit2 passes nothing of ours to [`create`], but calls it on the thread that connects.
    static CURRENT: RefCell<Option<Session>> = const { RefCell::new(None) };
}

pub(crate) fn create<'r>(remote: &'r git2::Remote<'_>) -> Result<Transport<'r>, git2::Error> {
    let session = CURRENT.take().ok_or_else(|| git2::Error::from_str("no server was named"))?;
    Transport::smart(remote, true, session)
}

/// A repository's address without credentials, query or final slash.
pub(crate) fn base_of(url: &Url) -> Url {
    let mut base = url.clone();
    // These fail only for an address without a host, which has no credentials either.
    let _ = (base.set_username(""), base.set_password(None));
    base.set_query(None);
    base.set_fragment(None);
    base.set_path(url.path().trim_end_matches('/'));
    base
}

/// One conversation with a server.
#[derive(Clone)]
pub(crate) struct Session(Arc<Mutex<Server>>);

struct Server {
    base: Url,
    token: Option<SecretString>,
    client: Client,
    runtime: Handle,
    /// libgit2 would hand back only its text.
    failure: Option<GitError>,
}

impl Session {
    pub fn new(url: &Url, token: Option<SecretString>, client: Client, runtime: Handle) -> Self {
        Self(Arc::new(Mutex::new(Server { base: base_of(url), token, client, runtime, failure: None })))
    }

    /// Serves the connection to [`URL`] that `work` makes.
    pub fn run<T>(self, work: impl FnOnce() -> Result<T, GitError>) -> Result<T, GitError> {
        CURRENT.set(Some(self.clone()));
        let outcome = work();
        CURRENT.set(None);
        outcome.map_err(|error| self.server().failure.take().unwrap_or(error))
    }

    fn server(&self) -> MutexGuard<'_, Server> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl SmartSubtransport for Session {
    fn action(&self, _: &str, service: Service) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        let (request, what, limit) = match service {
            Service::UploadPackLs => (None, "The remote's list of refs", MAX_REF_LIST_BYTES),
            Service::UploadPack => (Some(Vec::new()), "The repository", MAX_PACK_BYTES),
            Service::ReceivePackLs | Service::ReceivePack => {
                return Err(git2::Error::from_str("TraceGate never pushes"));
            }
        };
        let (session, unread) = (self.clone(), Bytes::new());
        Ok(Box::new(Exchange { session, request, response: None, unread, received: 0, what, limit }))
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

impl Server {
    fn list_refs(&mut self) -> Result<Response, GitError> {
        let mut request = self.request(Method::GET, "info/refs");
        request.url_mut().set_query(Some("service=git-upload-pack"));
        let response = self.send(request, REF_LIST_TYPE)?;

        // A renamed repository redirects this first request. Like git, we then stay at the new address.
        let mut moved = base_of(response.url());
        moved.set_path(response.url().path().strip_suffix("/info/refs").unwrap_or(self.base.path()));
        if moved.origin() != self.base.origin() {
            self.token = None;
        }
        self.base = moved;
        Ok(response)
    }

    fn upload_pack(&self, body: Vec<u8>) -> Result<Response, GitError> {
        let mut request = self.request(Method::POST, "git-upload-pack");
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(REQUEST_TYPE));
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static(RESULT_TYPE));
        *request.body_mut() = Some(body.into());
        self.send(request, RESULT_TYPE)
    }

    fn request(&self, method: Method, path: &str) -> Request {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        let mut request = Request::new(method, url);
        request.headers_mut().insert(USER_AGENT, HeaderValue::from_static(AGENT));
        request.headers_mut().extend(self.authorization().map(|value| (AUTHORIZATION, value)));
        request
    }

    fn authorization(&self) -> Option<HeaderValue> {
        let credentials = format!("x-access-token:{}", self.token.as_ref()?.expose_secret());
        let mut value =
            HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(credentials))).ok()?;
        value.set_sensitive(true);
        Some(value)
    }

    fn send(&self, request: Request, expected_type: &str) -> Result<Response, GitError> {
        let response = self.wait_for(self.client.send(request))?;
        let content_type = response.headers().get(CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
        let url = self.base.to_string();
        match response.status().as_u16() {
            200 if content_type.starts_with(expected_type.as_bytes()) => Ok(response),
            200 => Err(GitError::NotGit { url }),
            401 | 403 if self.token.is_some() => Err(GitError::TokenRefused { url }),
            401 => Err(GitError::TokenNeeded { url }),
            404 => Err(GitError::RemoteNotFound { url }),
            status => Err(GitError::Status { url, status }),
        }
    }

    fn wait_for<T>(&self, step: impl Future<Output = Result<T, NetError>>) -> Result<T, NetError> {
        let outcome = self.runtime.block_on(async { tokio::time::timeout(STALL_TIMEOUT, step).await });
        outcome.map_err(|_| NetError::Timeout { endpoint: Endpoint::of(&self.base) })?
    }
}

/// One request and its answer. libgit2 writes the whole request before it reads.
struct Exchange {
    session: Session,
    /// The body to post, or `None` to list the refs.
    request: Option<Vec<u8>>,
    response: Option<Response>,
    unread: Bytes,
    received: u64,
    what: &'static str,
    limit: u64,
}

impl Exchange {
    fn refill(&mut self) -> Result<(), GitError> {
        let mut server = self.session.server();
        let response = match (&mut self.response, self.request.take()) {
            (Some(response), _) => response,
            (unsent, Some(body)) => unsent.insert(server.upload_pack(body)?),
            (unsent, None) => unsent.insert(server.list_refs()?),
        };
        while self.unread.is_empty()
            && let Some(chunk) = server.wait_for(next_chunk(response))?
        {
            self.received += chunk.len() as u64;
            self.unread = chunk;
        }
        if self.received > self.limit {
            return Err(GitError::TooLarge { what: self.what, limit: self.limit });
        }
        Ok(())
    }
}

impl Read for Exchange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Err(error) = self.refill() {
            self.session.server().failure = Some(error);
            return Err(io::Error::other("the request failed"));
        }
        (&mut self.unread).reader().read(buffer)
    }
}

impl Write for Exchange {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.request.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
