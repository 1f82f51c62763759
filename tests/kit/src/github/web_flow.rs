//! Signing in through an App, and the organisations and teams that a person is in.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use super::FakeGitHub;
use super::access::organization;
use super::keys::random;
use super::state::World;

type Fields = HashMap<String, String>;

#[derive(Default)]
pub(super) struct WebFlow {
    /// By code: what the browser asked, and who agreed.
    codes: HashMap<String, (Fields, String)>,
    /// A login, `acme` or `acme/team`, and whether they have accepted.
    memberships: Vec<(String, String, bool)>,
}

impl World {
    pub(super) fn trade_code(&mut self, fields: &Fields) -> Result<Value, &'static str> {
        let (asked, login) = self.web_flow.codes.remove(&fields["code"]).ok_or("bad_verification_code")?;
        let app = self.apps.iter().find(|app| app.client_id == asked["client_id"]);
        if app.map(|app| &app.client_secret) != fields.get("client_secret") {
            return Err("incorrect_client_credentials");
        }
        let proof = fields
            .get("code_verifier")
            .map(|verifier| BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier)));
        if proof.as_ref() != asked.get("code_challenge") {
            return Err("bad_verification_code");
        }
        Ok(self.grant_to(login, &asked["client_id"], 0))
    }

    /// Invitations are among them, unless `state` leaves them out.
    pub(super) fn organizations_of(&self, login: &str, state: Option<&str>) -> Vec<Value> {
        let own = self
            .web_flow
            .memberships
            .iter()
            .filter(|(member, name, _)| member == login && !name.contains('/'));
        own.map(|(_, name, accepted)| {
            json!({"state": if *accepted { "active" } else { "pending" }, "organization": organization(name)})
        })
        .filter(|membership| state.is_none_or(|state| membership["state"] == state))
        .collect()
    }

    pub(super) fn teams_of(&self, login: &str) -> Vec<Value> {
        let own =
            self.web_flow.memberships.iter().filter(|(member, _, accepted)| member == login && *accepted);
        own.filter_map(|(_, name, _)| name.split_once('/'))
            .map(|(owner, slug)| json!({"slug": slug, "organization": organization(owner)}))
            .collect()
    }
}

impl FakeGitHub {
    /// `group` is `acme` or `acme/team`.
    pub fn add_member(&self, group: &str, login: &str, has_accepted: bool) {
        self.shared.lock().web_flow.memberships.push((login.into(), group.into(), has_accepted));
    }

    /// Signs in the browser that came to `page`, and returns where it is sent back to.
    pub fn authorize(&self, page: &Url, login: &str) -> String {
        assert!(page.as_str().starts_with(&format!("{}login/oauth/authorize?", self.url())), "{page}");
        let (asked, code): (Fields, _) = (page.query_pairs().into_owned().collect(), random(20));
        let mut world = self.shared.lock();
        let app = world.apps.iter().find(|app| app.client_id == asked["client_id"]).expect("a known App");
        assert!(app.callback_urls.contains(&asked["redirect_uri"]), "the App has no such callback");
        let back = format!("{}?code={code}&state={}", asked["redirect_uri"], asked["state"]);
        world.web_flow.codes.insert(code, (asked, login.into()));
        back
    }
}
