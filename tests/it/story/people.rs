use reqwest::Method;
use tracegate_testkit::service::{PASSWORD, Service, id};

use super::*;

const ME: &str = "/api/v1/me";
const NEW_PASSWORD: &str = "another long password";

async fn started() -> (Service, Person) {
    let service = setup().await.up().await;
    let admin = service.first_administrator().await;
    (service, admin)
}

async fn set_standing(admin: &Person, user: &Value, is_admin: bool, disabled: bool) -> u16 {
    admin
        .put(
            &format!("/api/v1/admin/users/{}", id(user)),
            json!({"is_admin": is_admin, "disabled": disabled}),
        )
        .await
        .status
}

#[tokio::test]
async fn a_link_admits_one_person_and_survives_a_slip() {
    let (service, admin) = started().await;
    let join = async |link: &str, login, password| {
        service.stranger().form(link, &[("login", login), ("password", password)]).await.status
    };
    assert_eq!(join(&service.first_link, "second", PASSWORD).await, 410);

    let link = admin.invitation(None, "viewer").await;
    assert_eq!(join(&link, "colleague", "short").await, 422);
    assert_eq!(join(&link, "Admin", PASSWORD).await, 409);
    let mut race = <[u16; 2]>::from(tokio::join!(join(&link, "one", PASSWORD), join(&link, "two", PASSWORD)));
    race.sort();
    assert_eq!(race, [303, 410]);

    let revoked = admin.invitation(None, "viewer").await;
    let open = admin.read("/api/v1/admin/invitations").await;
    admin.delete(&format!("/api/v1/admin/invitations/{}", id(&open[0]))).await.expect(204);
    assert_eq!(join(&revoked, "late", PASSWORD).await, 410);
    assert_eq!(
        items(&admin.read("/api/v1/admin/users").await)
            .iter()
            .map(|user| &user["is_admin"])
            .filter(|is| **is == true)
            .count(),
        1
    );
}

#[tokio::test]
async fn people_are_searched_and_listed_a_page_at_a_time() {
    let service = setup().await.up().await;
    let admin = service.first_administrator().await;
    for login in ["writer", "reader"] {
        admin.invite(login, None, "viewer").await;
    }
    let first = admin.get("/api/v1/admin/users?per_page=2").await.expect(200);
    assert_eq!(first.header("link"), "</api/v1/admin/users?page=2&per_page=2>; rel=\"next\"");
    assert_eq!(each(&first.json(), "login"), ["admin", "reader"]);
    assert_eq!(each(&admin.read("/api/v1/admin/users?page=2&per_page=2").await, "login"), ["writer"]);
    assert_eq!(each(&admin.read("/api/v1/admin/users?q=ER").await, "login"), ["reader", "writer"]);
    admin.get("/admin?q=%25").await.expect(200).says("Nobody matches.");
}

#[tokio::test]
async fn a_new_password_or_signing_out_ends_the_session() {
    let (service, admin) = started().await;
    let elsewhere = service.stranger();
    let signed_in = elsewhere.sign_in(" Admin ", PASSWORD).await.expect(303);
    assert!(["HttpOnly", "SameSite=Lax"].iter().all(|flag| signed_in.header("set-cookie").contains(flag)));
    elsewhere.read(ME).await;

    admin.put("/api/v1/me/password", json!({"current": "a guess", "new": NEW_PASSWORD})).await.expect(422);
    admin.put("/api/v1/me/password", json!({"current": PASSWORD, "new": NEW_PASSWORD})).await.expect(204);
    elsewhere.get(ME).await.expect(401);
    assert!(elsewhere.sign_in("admin", PASSWORD).await.status >= 400);

    elsewhere.sign_in("admin", NEW_PASSWORD).await.expect(303);
    let copied_cookie = elsewhere.request(Method::GET, ME);
    elsewhere.form("/sign-out", &[]).await.expect(303);
    elsewhere.send(copied_cookie).await.expect(401);
}

#[tokio::test]
async fn an_administrator_resets_a_forgotten_password() {
    let (service, admin) = started().await;
    let colleague = admin.invite("colleague", None, "viewer").await;
    let reset = format!("/api/v1/admin/users/{}/reset", id(&colleague.read(ME).await));
    let token = colleague.post("/api/v1/me/api-tokens", json!({"name": "ci"})).await.expect(201).json();
    let link = admin.post(&reset, json!({})).await.expect(201).json();
    let script = service.stranger();
    let call = async || script.send(script.request(Method::GET, ME).bearer_auth(text(&token["token"]))).await;
    call().await.expect(200);

    let browser = service.stranger();
    browser.form(text(&link["url"]), &[("password", NEW_PASSWORD)]).await.expect(303);
    call().await.expect(401);
    assert_eq!(browser.read(ME).await["login"], "colleague");
    colleague.get(ME).await.expect(401);
    colleague.form(text(&link["url"]), &[("password", PASSWORD)]).await.expect(410);
    colleague.sign_in("colleague", NEW_PASSWORD).await.expect(303);
}

#[tokio::test]
async fn guessing_is_throttled_and_does_not_tell_which_logins_exist() {
    let (service, admin) = started().await;
    admin.invite("colleague", None, "viewer").await;
    let guesser = service.stranger();
    let unknown = guesser.sign_in("nobody", "a wrong password").await;
    for _ in 0..10 {
        let wrong = guesser.sign_in("admin", "a wrong password").await.expect(unknown.status);
        assert_eq!(wrong.text.replace("\"admin\"", "\"nobody\""), unknown.text);
    }
    guesser.sign_in("admin", PASSWORD).await.expect(429).says("Too many");
    guesser.sign_in("colleague", PASSWORD).await.expect(303);
}

#[tokio::test]
async fn another_site_can_neither_post_nor_frame_nor_lure_away() {
    let (service, admin) = started().await;
    let create_token = || admin.request(Method::POST, "/api/v1/me/api-tokens").json(&json!({"name": "ci"}));
    for (header, value) in
        [("origin", "https://example.com"), ("sec-fetch-site", "cross-site"), ("sec-fetch-site", "same-site")]
    {
        admin.send(create_token().header(header, value)).await.expect(403);
        admin.send(admin.request(Method::POST, "/sign-out").header(header, value)).await.expect(403);
    }
    assert_eq!(admin.read("/api/v1/me/api-tokens").await, json!([]));
    admin.send(create_token().header("origin", service.url.origin().ascii_serialization())).await.expect(201);

    for path in ["/", "/sign-in", "/no-such-page"] {
        let reply = admin.get(path).await;
        let policy = reply.header("content-security-policy");
        assert!(
            policy.contains("default-src 'none'")
                && policy.contains("frame-ancestors 'none'")
                && !policy.contains("unsafe")
        );
    }
    for (next, location) in [
        ("/settings", "/settings"),
        ("//example.com", "/"),
        ("/\\example.com", "/"),
        ("https://example.com", "/"),
    ] {
        let path = format!("/sign-in?next={next}");
        let reply = service
            .stranger()
            .form(&path, &[("login", "admin"), ("password", PASSWORD), ("next", next)])
            .await;
        assert_eq!(reply.expect(303).header("location"), location);
    }
}

#[tokio::test]
async fn an_api_token_works_until_it_is_revoked_or_its_owner_is_disabled() {
    let (service, admin) = started().await;
    let (colleague, script) = (admin.invite("colleague", None, "viewer").await, service.stranger());
    let create =
        async || colleague.post("/api/v1/me/api-tokens", json!({"name": "ci"})).await.expect(201).json();
    let call = async |token: &Value| {
        script.send(script.request(Method::GET, ME).bearer_auth(text(&token["token"]))).await
    };
    let (first, second) = (create().await, create().await);
    let user = call(&first).await.expect(200).json();

    let revoke = format!("/api/v1/me/api-tokens/{}", id(&first));
    admin.delete(&revoke).await.expect(404);
    colleague.delete(&revoke).await.expect(204);
    call(&first).await.expect(401);
    call(&second).await.expect(200);

    assert_eq!(set_standing(&admin, &user, false, true).await, 204);
    call(&second).await.expect(401);
    colleague.get(ME).await.expect(401);
    assert!(colleague.sign_in("colleague", PASSWORD).await.status >= 400);
}

#[tokio::test]
async fn the_last_administrator_stays() {
    let (_service, admin) = started().await;
    let me = admin.read(ME).await;
    assert_eq!(
        [set_standing(&admin, &me, false, false).await, set_standing(&admin, &me, true, true).await],
        [409; 2]
    );

    let successor = admin.invite("successor", None, "viewer").await;
    assert_eq!(set_standing(&admin, &successor.read(ME).await, true, false).await, 204);
    assert_eq!(set_standing(&admin, &me, false, false).await, 204);
    admin.get("/admin").await.expect(403);
    successor.get("/admin").await.expect(200);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn signing_in_gives_its_memory_back() {
    let (service, admin) = started().await;
    let before = service.process.memory("RssAnon");
    for _ in 0..4 {
        admin.sign_in("admin", PASSWORD).await.expect(303);
    }
    let grown = service.process.memory("RssAnon").saturating_sub(before);
    assert!(grown < 10 << 20, "{grown} bytes");
}

#[tokio::test]
async fn an_administrators_links_end_with_their_rank() {
    let (service, admin) = started().await;
    let deputy = admin.invite("deputy", None, "viewer").await;
    let (me, own) = (deputy.read("/api/v1/me").await, admin.invitation(None, "viewer").await);
    for (is_admin, disabled) in [(false, false), (true, true)] {
        assert_eq!(set_standing(&admin, &me, true, false).await, 204);
        let link = deputy.invitation(None, "viewer").await;
        service.stranger().get(&link).await.expect(200);
        assert_eq!(set_standing(&admin, &me, is_admin, disabled).await, 204);
        service.stranger().get(&link).await.expect(410);
    }
    service.stranger().get(&own).await.expect(200);
}
