//! The device flow, and the refreshing of its tokens. Any client id will do, as long as it stays the same.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use axum::Json;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use serde_json::{Value, json};
use url::form_urlencoded;

use super::FakeGitHub;
use super::access::{Kind, Token};
use super::keys::random;
use super::server::Call;
use super::state::World;

const CODE_LIFETIME: u64 = 900;
const REFRESH_LIFETIME: u64 = 15_897_600;
/// Two polls that were sent a whole interval apart can arrive closer together.
const JITTER: Duration = Duration::from_millis(100);

type Fields = HashMap<String, String>;
/// An error is its code.
type Outcome = Result<Value, &'static str>;

#[derive(Default)]
pub(super) struct DeviceFlow {
    /// In seconds, once the flow is enabled.
    token_lifetime: Option<u64>,
    /// By device code.
    devices: HashMap<String, Device>,
    /// By refresh token.
    renewals: HashMap<String, Renewal>,
}

struct Device {
    client_id: String,
    user_code: String,
    issued: Instant,
    polled: Option<Instant>,
    interval: u64,
    decision: Decision,
}

#[derive(Clone)]
enum Decision {
    Pending,
    Denied,
    ApprovedBy(String),
}

struct Renewal {
    client_id: String,
    login: String,
    access_token: String,
}

fn field<'a>(fields: &'a Fields, name: &str) -> &'a str {
    fields.get(name).map_or("", String::as_str)
}

/// Errors have the status 200 too.
pub(super) fn answer(world: &mut World, call: &Call, route: fn(&mut World, &Fields) -> Outcome) -> Response {
    let mut fields = call.query.clone();
    if call.header(header::CONTENT_TYPE).is_some_and(|kind| kind.starts_with("application/json")) {
        fields.extend(serde_json::from_slice::<Fields>(&call.body).unwrap_or_default());
    } else {
        fields.extend(call.form());
    }
    let body = route(world, &fields).unwrap_or_else(error);
    if call.header(header::ACCEPT).is_some_and(|kinds| kinds.contains("application/json")) {
        return Json(body).into_response();
    }
    let mut form = form_urlencoded::Serializer::new(String::new());
    for (name, value) in body.as_object().into_iter().flatten() {
        form.append_pair(name, &value.as_str().map_or_else(|| value.to_string(), Into::into));
    }
    ([(header::CONTENT_TYPE, "application/x-www-form-urlencoded")], form.finish()).into_response()
}

fn error(code: &str) -> Value {
    json!({"error": code, "error_description": code.replace('_', " ")})
}

impl World {
    pub(super) fn device_code(&mut self, fields: &Fields) -> Outcome {
        self.device_flow.token_lifetime.ok_or("device_flow_disabled")?;
        let client_id =
            fields.get("client_id").filter(|id| !id.is_empty()).ok_or("incorrect_client_credentials")?;
        let (code, user_code) = (random(40), format!("{}-{}", random(4), random(4)).to_uppercase());
        let answer = json!({
            "device_code": code,
            "user_code": user_code,
            "verification_uri": format!("{}/login/device", self.origin),
            "expires_in": CODE_LIFETIME,
            "interval": 1,
        });
        let (client_id, issued, decision) = (client_id.clone(), Instant::now(), Decision::Pending);
        self.device_flow
            .devices
            .insert(code, Device { client_id, user_code, issued, polled: None, interval: 1, decision });
        Ok(answer)
    }

    pub(super) fn access_token(&mut self, fields: &Fields) -> Outcome {
        if fields.contains_key("code") {
            return self.trade_code(fields);
        }
        let lifetime = self.device_flow.token_lifetime.ok_or("device_flow_disabled")?;
        let client_id = field(fields, "client_id");
        let login = match field(fields, "grant_type") {
            "urn:ietf:params:oauth:grant-type:device_code" => {
                let code = field(fields, "device_code");
                let device = self.device_flow.devices.get_mut(code).ok_or("incorrect_device_code")?;
                if device.client_id != client_id {
                    return Err("incorrect_client_credentials");
                }
                let last = device.polled.replace(Instant::now());
                if last.is_some_and(|last| last.elapsed() + JITTER < Duration::from_secs(device.interval)) {
                    device.interval += 5;
                    let mut answer = error("slow_down");
                    answer["interval"] = device.interval.into();
                    return Ok(answer);
                }
                let login = match device.decision.clone() {
                    _ if device.issued.elapsed().as_secs() >= CODE_LIFETIME => return Err("expired_token"),
                    Decision::Pending => return Err("authorization_pending"),
                    Decision::Denied => return Err("access_denied"),
                    Decision::ApprovedBy(login) => login,
                };
                self.device_flow.devices.remove(code);
                login
            }
            "refresh_token" => {
                let (renewals, token) = (&mut self.device_flow.renewals, field(fields, "refresh_token"));
                if renewals.get(token).is_some_and(|renewal| renewal.client_id != client_id) {
                    return Err("incorrect_client_credentials");
                }
                let renewal = renewals.remove(token).ok_or("bad_refresh_token")?;
                self.tokens.remove(&renewal.access_token);
                renewal.login
            }
            _ => return Err("unsupported_grant_type"),
        };
        Ok(self.grant_to(login, client_id, lifetime))
    }

    pub(super) fn grant_to(&mut self, login: String, client_id: &str, lifetime: u64) -> Value {
        let access_token = format!("ghu_{}", random(36));
        let mut answer = json!({"access_token": access_token, "token_type": "bearer", "scope": ""});
        let expires_at = (lifetime > 0).then(|| Timestamp::now() + Duration::from_secs(lifetime));
        self.tokens
            .insert(access_token.clone(), Token { login: login.clone(), kind: Kind::Granted, expires_at });
        if expires_at.is_some() {
            let refresh_token = format!("ghr_{}", random(76));
            answer["expires_in"] = lifetime.into();
            answer["refresh_token"] = refresh_token.as_str().into();
            answer["refresh_token_expires_in"] = REFRESH_LIFETIME.into();
            self.device_flow
                .renewals
                .insert(refresh_token, Renewal { client_id: client_id.into(), login, access_token });
        }
        answer
    }
}

impl FakeGitHub {
    /// With a lifetime of 0, tokens never expire and come without a refresh token.
    pub fn enable_device_flow(&self, token_lifetime_seconds: u64) {
        self.shared.lock().device_flow.token_lifetime = Some(token_lifetime_seconds);
    }

    pub fn approve_device(&self, user_code: &str, login: &str) {
        self.decide(user_code, Decision::ApprovedBy(login.into()));
    }

    pub fn deny_device(&self, user_code: &str) {
        self.decide(user_code, Decision::Denied);
    }

    /// Ends every access and refresh token that the device flow gave this person.
    pub fn revoke_grants(&self, login: &str) {
        let mut world = self.shared.lock();
        world.tokens.retain(|_, token| token.login != login || !matches!(token.kind, Kind::Granted));
        world.device_flow.renewals.retain(|_, renewal| renewal.login != login);
    }

    fn decide(&self, user_code: &str, decision: Decision) {
        let mut world = self.shared.lock();
        let device = world.device_flow.devices.values_mut().find(|device| device.user_code == user_code);
        device.expect("a code that was given out").decision = decision;
    }
}
