//! An OpenID Connect provider on loopback, which can be made to lie.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD as BASE64};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use crate::proxy::LoopbackServer;

pub const CLIENT_ID: &str = "tracegate";
pub const CLIENT_SECRET: &str = "canary-of-the-sign-on";

type Fields = HashMap<String, String>;

/// What the provider says of one sign-in.
#[derive(Clone, Default)]
pub struct Vouching {
    /// Laid over the ID token's usual claims.
    pub token: Value,
    pub user_info: Value,
    pub with_a_foreign_key: bool,
}

impl Vouching {
    pub fn of(subject: &str, login: &str, groups: &[&str]) -> Self {
        let token = json!({"sub": subject, "preferred_username": login, "groups": groups});
        Self { token, ..Self::default() }
    }
}

struct World {
    issuer: String,
    key: EcdsaKeyPair,
    /// By code, which is the access token too: what the browser asked, and the answer.
    granted: HashMap<String, (Fields, Vouching)>,
}

type Shared = State<Arc<Mutex<World>>>;

pub struct FakeOidc {
    world: Arc<Mutex<World>>,
    _server: LoopbackServer,
}

fn new_key() -> EcdsaKeyPair {
    EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).expect("a key")
}

impl FakeOidc {
    pub async fn start() -> Self {
        let world =
            Arc::new(Mutex::new(World { issuer: String::new(), key: new_key(), granted: HashMap::new() }));
        let router = Router::new()
            .route("/realm/.well-known/openid-configuration", get(describe))
            .route("/realm/keys", get(keys))
            .route("/realm/token", post(token))
            .route("/realm/me", get(user_info));
        let server = LoopbackServer::start(router.with_state(world.clone())).await;
        world.lock().expect("the fake").issuer = format!("{}realm", server.url());
        Self { world, _server: server }
    }

    pub fn issuer(&self) -> String {
        self.world.lock().expect("the fake").issuer.clone()
    }

    pub fn change_key(&self) {
        self.world.lock().expect("the fake").key = new_key();
    }

    /// Signs in the browser that came to `page`, and returns where it is sent back to.
    pub fn authorize(&self, page: &Url, vouching: Vouching) -> String {
        assert!(page.as_str().starts_with(&format!("{}/authorize?", self.issuer())), "{page}");
        let asked: Fields = page.query_pairs().into_owned().collect();
        assert_eq!([&asked["client_id"], &asked["code_challenge_method"]], [CLIENT_ID, "S256"]);
        let code = hex::encode(Sha256::digest(&asked["state"]));
        let back = format!("{}?code={code}&state={}", asked["redirect_uri"], asked["state"]);
        self.world.lock().expect("the fake").granted.insert(code, (asked, vouching));
        back
    }
}

async fn describe(State(world): Shared) -> Json<Value> {
    let issuer = world.lock().expect("the fake").issuer.clone();
    Json(json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{issuer}/authorize"),
        "token_endpoint": format!("{issuer}/token"),
        "userinfo_endpoint": format!("{issuer}/me"),
        "jwks_uri": format!("{issuer}/keys"),
        "response_types_supported": ["code"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": ["ES256"],
    }))
}

async fn keys(State(world): Shared) -> Json<Value> {
    let world = world.lock().expect("the fake");
    let (x, y) = world.key.public_key().as_ref()[1..].split_at(32);
    Json(json!({"keys": [{"kty": "EC", "crv": "P-256", "x": BASE64.encode(x), "y": BASE64.encode(y)}]}))
}

async fn token(
    State(world): Shared,
    headers: HeaderMap,
    Form(form): Form<Fields>,
) -> (StatusCode, Json<Value>) {
    let world = world.lock().expect("the fake");
    let client = format!("Basic {}", BASE64_STANDARD.encode(format!("{CLIENT_ID}:{CLIENT_SECRET}")));
    if headers.get(header::AUTHORIZATION).is_none_or(|sent| *sent != client) {
        return (StatusCode::UNAUTHORIZED, Json(json!({"error": "invalid_client"})));
    }
    let fits = |(asked, _): &&(Fields, Vouching)| {
        asked["code_challenge"] == BASE64.encode(Sha256::digest(&form["code_verifier"]))
            && asked["redirect_uri"] == form["redirect_uri"]
    };
    let Some((asked, vouching)) = world.granted.get(&form["code"]).filter(fits) else {
        return (StatusCode::BAD_REQUEST, Json(json!({"error": "invalid_grant"})));
    };
    let now = jiff::Timestamp::now().as_second();
    let mut claims =
        json!({"iss": world.issuer, "aud": CLIENT_ID, "iat": now, "exp": now + 300, "nonce": asked["nonce"]});
    for (name, value) in vouching.token.as_object().into_iter().flatten() {
        claims[name] = value.clone();
    }
    let signed = [json!({"alg": "ES256"}), claims].map(|part| BASE64.encode(part.to_string())).join(".");
    let foreign = vouching.with_a_foreign_key.then(new_key);
    let signature = foreign.as_ref().unwrap_or(&world.key).sign(&SystemRandom::new(), signed.as_bytes());
    let id_token = format!("{signed}.{}", BASE64.encode(signature.expect("a signature")));
    (
        StatusCode::OK,
        Json(json!({"access_token": form["code"], "token_type": "Bearer", "id_token": id_token})),
    )
}

async fn user_info(State(world): Shared, headers: HeaderMap) -> Json<Value> {
    let token = headers[header::AUTHORIZATION].to_str().expect("a token").trim_start_matches("Bearer ");
    Json(world.lock().expect("the fake").granted[token].1.user_info.clone())
}
