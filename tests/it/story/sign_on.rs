//! Signing in through OpenID Connect and GitHub.

use reqwest::Method;
use tracegate_testkit::oidc::{CLIENT_ID, CLIENT_SECRET, FakeOidc, Vouching};
use tracegate_testkit::service::{PASSWORD, Reply, Service, id, shop};

use super::*;

const ME: &str = "/api/v1/me";

struct Company {
    oidc: FakeOidc,
    service: Service,
}

impl Company {
    async fn with(settings: &[(&str, &str)]) -> Self {
        let oidc = FakeOidc::start().await;
        let usual = [
            ("OIDC_ISSUER", &*oidc.issuer()),
            ("OIDC_CLIENT_ID", CLIENT_ID),
            ("OIDC_CLIENT_SECRET", CLIENT_SECRET),
            ("SIGN_ON_GROUPS", "staff, contractors"),
            ("SIGN_ON_ADMIN_GROUPS", "operators"),
        ];
        let with =
            |setup: Setup, (name, value): &(&str, &str)| setup.with(&format!("TRACEGATE_{name}"), value);
        let service = usual.iter().chain(settings).fold(setup().await, with).up().await;
        Self { oidc, service }
    }

    async fn through(&self, person: &Person, path: &str, vouching: Vouching) -> Reply {
        let page = person.leave(path, &[("provider", "oidc"), ("next", "/repos")]).await;
        person.get(&self.oidc.authorize(&page, vouching)).await
    }

    async fn attempt(&self, vouching: Vouching) -> (Person, Reply) {
        let person = self.service.stranger();
        let reply = self.through(&person, "/sign-in", vouching).await;
        (person, reply)
    }

    async fn arrive(&self, subject: &str, login: &str, groups: &[&str]) -> Person {
        let (person, reply) = self.attempt(Vouching::of(subject, login, groups)).await;
        assert_eq!(reply.expect(303).header("location"), "/repos");
        person
    }
}

#[tokio::test]
async fn groups_decide_who_comes_in_who_administers_and_who_is_in_a_team() {
    let company = Company::with(&[("PASSWORDS", "off")]).await;
    company.attempt(Vouching::of("2", "dev", &["staff"])).await.1.expect(403).says("The first account");
    let operator = company.arrive("1", "Operator", &["operators"]).await;
    company.attempt(Vouching::of("3", "guest", &["Staff"])).await.1.expect(403).says("in no group that may");
    company.service.stranger().sign_in("operator", PASSWORD).await.expect(403).says("switched off");

    let source = shop();
    operator.enrol(json!({"repository": source.path()})).await;
    let team = json!({"name": "Payments", "groups": ["payments"], "role_everywhere": "viewer"});
    operator.post("/api/v1/admin/teams", team).await.expect(201);
    operator.put("/api/v1/repositories/1/teams", json!({"team": 1, "role": "member"})).await.expect(204);
    let dev = company.arrive("2", "dev", &["payments"]).await;
    assert_eq!(dev.read("/api/v1/repositories/1").await["role"], "member");
    let token = dev.post("/api/v1/me/api-tokens", json!({"name": "ci"})).await.expect(201).json();

    company.oidc.change_key();
    company.arrive("2", "renamed", &["contractors", "operators"]).await;
    let me = dev.read(ME).await;
    assert_eq!((&me["login"], &me["is_admin"]), (&json!("dev"), &json!(true)));
    company.arrive("2", "dev", &["contractors"]).await;
    dev.get("/api/v1/repositories/1").await.expect(404);

    company.attempt(Vouching::of("2", "dev", &[])).await.1.expect(403).says("no longer in a group");
    dev.get(ME).await.expect(401);
    dev.send(dev.request(Method::GET, ME).bearer_auth(text(&token["token"]))).await.expect(401);
    let log = operator.read("/api/v1/admin/audit?area=roles&actor=(TraceGate)").await;
    assert_eq!(
        each(&log["entries"], "deed"),
        ["standing_changed", "standing_changed", "team_left", "team_joined", "standing_changed"]
    );

    // The last administrator stays one.
    assert_eq!(company.arrive("1", "operator", &["staff"]).await.read(ME).await["is_admin"], true);
}

#[tokio::test]
async fn a_name_never_opens_an_account() {
    let company = Company::with(&[("SIGN_ON_GROUPS", "*")]).await;
    let admin = company.service.first_administrator().await;
    let namesake = Vouching::of("1", "ADMIN", &[]);
    company.attempt(namesake.clone()).await.1.expect(403).says("There is an account ADMIN here already");

    company.through(&admin, "/settings/identities", namesake).await.expect(303);
    let me = company.arrive("1", "admin", &[]).await.read(ME).await;
    assert_eq!((id(&me), &me["is_admin"]), (1, &json!(true)));
    let other = company.arrive("2", "admin", &[]).await;
    assert_eq!(other.read(ME).await["login"], "admin-2");
    company.through(&other, "/settings/identities", Vouching::of("1", "admin", &[])).await.expect(409);
    other.delete("/api/v1/me/identities/1").await.expect(404);
    other.delete("/api/v1/me/identities/2").await.expect(409).says("only way");
    other.sign_in("admin-2", "").await.expect(401);
    assert_eq!(company.arrive("3", "Zoë <b>", &[]).await.read(ME).await["login"], "zo---b-");

    let disable = json!({"is_admin": false, "disabled": true});
    admin.put("/api/v1/admin/users/2", disable).await.expect(204);
    company.attempt(Vouching::of("2", "admin", &[])).await.1.expect(403).says("disabled");
}

#[tokio::test]
async fn an_invitation_admits_someone_who_is_in_no_group() {
    let company = Company::with(&[]).await;
    let (admin, guest) = (company.service.first_administrator().await, company.service.stranger());
    let link = admin.invitation(None, "viewer").await;
    let sparse = Vouching {
        token: json!({"sub": "7"}),
        user_info: json!({"sub": "7", "email": "guest@example.com", "groups": "visitors"}),
        ..Vouching::default()
    };
    company.through(&guest, &link, sparse.clone()).await.expect(303);
    assert_eq!(guest.read(ME).await["login"], "guest@example.com");
    assert_eq!(guest.read("/api/v1/me/identities").await[0]["groups"], json!(["visitors", "*"]));
    company.service.stranger().get(&link).await.expect(410);
    company.attempt(sparse).await.1.expect(303);

    let sign_in = &guest.read("/api/v1/me/sign-ins").await[0];
    let lifetime = sign_in["until"].as_i64().unwrap() - sign_in["at"].as_i64().unwrap();
    assert_eq!((lifetime / 60_000, text(&sign_in["method"])), (24 * 60, "single sign-on"));
    let expire = "UPDATE sessions SET data = REPLACE(data, '\"until\":1', '\"until\":-1')";
    company.service.setup.database.sql(expire).await;
    guest.get(ME).await.expect(401);
    admin.read(ME).await;
}

#[tokio::test]
async fn a_token_for_this_client_may_have_further_audiences() {
    let company = Company::with(&[]).await;
    let mut vouching = Vouching::of("1", "operator", &["operators"]);
    (vouching.token["aud"], vouching.token["azp"]) = (json!([CLIENT_ID, "project"]), json!(CLIENT_ID));
    assert_eq!(company.attempt(vouching).await.0.read(ME).await["login"], "operator");
}

#[tokio::test]
async fn an_answer_that_does_not_hold_signs_nobody_in() {
    let company = Company::with(&[]).await;
    let (admin, honest) = (company.service.first_administrator().await, Vouching::of("1", "dev", &["staff"]));
    let bent = |claim: &str, value: Value| {
        let mut vouching = honest.clone();
        vouching.token[claim] = value;
        vouching
    };
    let another = json!({"sub": "2", "groups": ["operators"]});
    for (lie, cause) in [
        (Vouching { with_a_foreign_key: true, ..honest.clone() }, "Signature verification failed"),
        (bent("aud", json!("another")), "Invalid audiences"),
        (bent("aud", json!([CLIENT_ID, "another"])), "does not name this client"),
        (bent("azp", json!("another")), "does not name this client"),
        (bent("iss", json!("https://example.com")), "Invalid issuer"),
        (bent("exp", json!(1)), "Expired"),
        (bent("nonce", json!("old")), "Invalid nonce"),
        (Vouching { user_info: another, ..bent("groups", Value::Null) }, "does not say who you are"),
    ] {
        let (person, reply) = company.attempt(lie).await;
        reply.expect(424).says(cause);
        person.get(ME).await.expect(401);
    }

    let (asker, victim) = (company.service.stranger(), company.service.stranger());
    let back = company.oidc.authorize(&asker.leave("/sign-in", &[("provider", "oidc")]).await, honest);
    victim.get(&back).await.expect(422).says("did not start that sign-in");
    asker
        .get(&format!("{back}&error=access_denied&error_description=<b>No"))
        .await
        .expect(403)
        .says("&#60;b&#62;No");
    asker.get(&back).await.expect(422);
    assert_eq!(each(&admin.read("/api/v1/admin/users").await, "login"), ["admin"]);
    let shown = admin.get("/api/v1/admin/audit.jsonl").await.text + &company.service.process.output();
    assert!(shown.matches("sign_in_refused").count() == 8 && !shown.contains(CLIENT_SECRET));
}

#[tokio::test]
async fn a_provider_that_is_set_up_wrongly_says_how() {
    let company = Company::with(&[("OIDC_CLIENT_SECRET", "wrong")]).await;
    company.attempt(Vouching::of("1", "dev", &["operators"])).await.1.expect(424).says("invalid_client");

    let with_slash = Company::with(&[("OIDC_ISSUER", &format!("{}/", company.oidc.issuer()))]).await;
    let refused = with_slash.service.stranger().form("/sign-in", &[("provider", "oidc")]).await;
    refused.expect(424).says("unexpected issuer");
    let mut doctor = with_slash.service.setup.spawn(&["doctor"]);
    assert!(!doctor.exit().await.success() && doctor.output().contains("unexpected issuer"));
}

#[tokio::test]
async fn github_admits_the_members_of_an_organisation_and_not_the_world() {
    let mut team =
        Team::before_enrolment(setup().await.with("TRACEGATE_SIGN_ON_GROUPS", "*").up().await, shop()).await;
    team.create_app().await;
    team.install_app().await;
    let [organisation, payments] =
        ["acme", "acme/payments"].map(|name| format!("{}/{name}", team.github.address()));
    for (name, groups) in [("Staff", organisation), ("Payments", payments)] {
        team.admin.post("/api/v1/admin/teams", json!({"name": name, "groups": [groups]})).await.expect(201);
    }
    team.admin.put(&team.api("/teams"), json!({"team": 2, "role": "maintainer"})).await.expect(204);
    team.github.add_member("Acme", "dev", true);
    team.github.add_member("Acme/payments", "dev", true);
    team.github.add_member("Acme", "invited", false);

    let attempt = async |login: &str| {
        let person = team.service.stranger();
        let back = team.github.authorize(&person.leave("/sign-in", &[("provider", "1")]).await, login);
        (person.get(&back).await.status, person)
    };
    assert_eq!([attempt("stranger").await.0, attempt("invited").await.0], [403; 2]);
    let (_, dev) = attempt("dev").await;
    assert_eq!(dev.read(&team.api("")).await["role"], "maintainer");
    let account = &dev.read("/api/v1/me/forge-tokens").await[0];
    assert_eq!([&account["login"], &account["token"]], ["dev", "missing"]);
}

#[tokio::test]
async fn a_password_keeps_what_a_group_gave_no_longer_than_a_session_would() {
    let company = Company::with(&[]).await;
    let admin = company.service.first_administrator().await;
    let dev = admin.invite("dev", None, "viewer").await;
    company.through(&dev, "/settings/identities", Vouching::of("2", "dev", &["operators"])).await.expect(303);
    admin.put("/api/v1/admin/users/2", json!({"is_admin": false, "disabled": false})).await.expect(409);
    company.service.stranger().sign_in("dev", PASSWORD).await.expect(303);

    company.service.setup.database.sql("UPDATE identities SET seen_at = 0").await;
    company.service.stranger().sign_in("dev", PASSWORD).await.expect(403).says("through your provider");
    assert_eq!(company.arrive("2", "dev", &[]).await.read(ME).await["is_admin"], false);
    company.service.setup.database.sql("UPDATE identities SET seen_at = 0").await;
    company.service.stranger().sign_in("dev", PASSWORD).await.expect(303);
}

#[tokio::test]
async fn an_invitation_lets_someone_back_in_who_has_left_the_groups() {
    let company = Company::with(&[("PASSWORDS", "off")]).await;
    let (operator, source) = (company.arrive("1", "operator", &["operators"]).await, shop());
    operator.enrol(json!({"repository": source.path()})).await;
    company.arrive("2", "dev", &["staff"]).await;
    company.attempt(Vouching::of("2", "dev", &[])).await.1.expect(403);

    let (link, dev) = (operator.invitation(Some(1), "member").await, company.service.stranger());
    company.through(&dev, &link, Vouching::of("2", "dev", &[])).await.expect(303);
    assert_eq!(company.arrive("2", "dev", &[]).await.read("/api/v1/repositories/1").await["role"], "member");
    company.service.stranger().get(&link).await.expect(410);
}

#[tokio::test]
async fn a_second_identity_does_not_keep_what_the_groups_of_the_first_gave() {
    let company = Company::with(&[]).await;
    let dev = company.service.first_administrator().await.invite("dev", None, "viewer").await;
    for (subject, groups) in [("2", &["operators"][..]), ("3", &[])] {
        company.through(&dev, "/settings/identities", Vouching::of(subject, "dev", groups)).await.expect(303);
    }
    assert_eq!(company.arrive("3", "dev", &[]).await.read(ME).await["is_admin"], true);
    company.service.setup.database.sql("UPDATE identities SET seen_at = 0").await;
    assert_eq!(company.arrive("3", "dev", &[]).await.read(ME).await["is_admin"], false);
}

#[tokio::test]
async fn a_reset_through_a_connected_provider_shuts_out_whoever_took_the_account() {
    let company = Company::with(&[]).await;
    let admin = company.service.first_administrator().await;
    let thief = admin.invite("dev", None, "viewer").await;
    let (own, foreign) = (Vouching::of("2", "dev", &[]), Vouching::of("3", "other", &[]));
    for identity in [&own, &foreign] {
        company.through(&thief, "/settings/identities", identity.clone()).await.expect(303);
    }
    let link = admin.post("/api/v1/admin/users/2/reset", json!({})).await.expect(201).json();
    let dev = company.service.stranger();
    company.through(&dev, text(&link["url"]), own).await.expect(303);

    assert_eq!(dev.read(ME).await["login"], "dev");
    thief.get(ME).await.expect(401);
    thief.sign_in("dev", PASSWORD).await.expect(401);
    company.attempt(foreign).await.1.expect(403);
    company.arrive("2", "dev", &[]).await;
}

#[tokio::test]
async fn only_an_invitation_takes_an_account_out_of_its_group() {
    let company = Company::with(&[]).await;
    let (operator, source) = (company.arrive("1", "operator", &["operators"]).await, shop());
    operator.enrol(json!({"repository": source.path()})).await;
    company.arrive("2", "dev", &["staff"]).await;
    let link = operator.post("/api/v1/admin/users/2/reset", json!({})).await.expect(201).json();
    let dev = company.service.stranger().join(text(&link["url"]), "dev").await;
    dev.delete("/api/v1/me/identities/2").await.expect(409).says("through a group");

    let link = operator.invitation(Some(1), "member").await;
    company
        .through(&company.service.stranger(), &link, Vouching::of("2", "dev", &["staff"]))
        .await
        .expect(303);
    company.arrive("2", "dev", &[]).await;
}
