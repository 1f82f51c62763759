use std::net::IpAddr;

use futures::future::join_all;
use secrecy::ExposeSecret;
use tracegate_domain::Role;
use tracegate_store::{Error, Grants, Invitation, Link, Store, now};

use crate::fixture::*;

fn invitation() -> Grants {
    Grants::Invitation(Invitation {
        note: String::new(),
        is_admin: false,
        repository: None,
        role: Role::Member,
    })
}

async fn new_link(fixture: &Fixture, grants: Grants) -> Link {
    let token = fixture.db().create_link(grants).await.unwrap();
    fixture.db().link(token.expose_secret()).await.unwrap().unwrap()
}

async fn sign_up(store: Store, link: &Link, login: String) {
    let mut tx = store.begin().await.unwrap();
    if tx.use_link(link).await.unwrap() {
        tx.create_user(&login, "hash".into(), false).await.unwrap();
        tx.commit().await.unwrap();
    }
}

async fn admitted(fixture: &Fixture, login: &str, address: &str) -> bool {
    fixture.db().admit_password_attempt(login, address.parse().unwrap()).await.unwrap()
}

#[tokio::test]
async fn logins_ignore_case_and_outer_spaces_but_not_accents() {
    let fixture = Fixture::new().await;
    let mut db = fixture.db();
    let user = fixture.user("Reviewer", false).await;
    assert!(matches!(db.create_user(" REVIEWER ", "hash".into(), true).await, Err(Error::Duplicate)));
    fixture.user("réviewer", false).await;
    assert_eq!(db.user_by_login("reVIEWer ").await.unwrap().unwrap().id, user.id);
    assert_eq!((db.users().await.unwrap().len(), db.user_count().await.unwrap()), (2, 2));
}

#[tokio::test]
async fn of_many_who_use_a_link_at_once_one_gets_in() {
    let fixture = Fixture::new().await;
    let servers = fixture.processes(4).await;
    let mut setup = Vec::new();
    for _ in &servers {
        setup.push(new_link(&fixture, Grants::FirstAdministrator).await);
    }
    let invited = vec![new_link(&fixture, invitation()).await; 4];
    for (round, (links, users)) in [(setup, 1), (invited, 2)].into_iter().enumerate() {
        let racers = servers.iter().cloned().zip(&links).enumerate();
        join_all(racers.map(|(n, (store, link))| sign_up(store, link, format!("user-{round}-{n}")))).await;
        assert_eq!(fixture.row_count("users").await, users);
    }
    let too_late = new_link(&fixture, Grants::FirstAdministrator).await;
    assert!(!commit!(fixture, use_link(&too_late)));
}

#[tokio::test]
async fn links_expire_and_can_be_revoked() {
    let fixture = Fixture::new().await;
    let mut db = fixture.db();
    let setup = db.create_link(Grants::FirstAdministrator).await.unwrap();
    let (kept, revoked) = (new_link(&fixture, invitation()).await, new_link(&fixture, invitation()).await);
    assert!(db.revoke_link(revoked.id).await.unwrap());
    assert!(!commit!(fixture, use_link(&revoked)));
    assert_eq!(
        db.open_invitations().await.unwrap().iter().map(|link| link.id).collect::<Vec<_>>(),
        [kept.id]
    );

    fixture.age("links", "expires_at", DAY_MS).await;
    assert!(db.link(setup.expose_secret()).await.unwrap().is_none());
    db.sweep().await.unwrap();
    assert_eq!(fixture.row_count("links").await, 1);
    fixture.age("links", "expires_at", 6 * DAY_MS).await;
    assert!(db.open_invitations().await.unwrap().is_empty());
}

#[tokio::test]
async fn administrators_who_all_step_down_at_once_leave_one() {
    let fixture = Fixture::new().await;
    let mut racers = Vec::new();
    for (n, store) in fixture.processes(4).await.into_iter().enumerate() {
        let id = fixture.user(&format!("administrator-{n}"), true).await.id;
        let disabling = n % 2 == 0;
        racers.push(async move { commit!(store, set_standing(id, disabling, disabling)) });
    }
    assert_eq!(join_all(racers).await.into_iter().filter(|changed| *changed).count(), 3);
    let users = fixture.db().users().await.unwrap();
    assert_eq!(users.iter().filter(|user| user.is_admin && !user.disabled).count(), 1);
}

#[tokio::test]
async fn a_session_ends_at_sign_out_or_expiry_and_cannot_be_saved_back() {
    let fixture = Fixture::new().await;
    let mut db = fixture.db();
    for id in ["id", "ID"] {
        db.create_session(id, None, "first".into(), now() + HOUR).await.unwrap();
    }
    db.save_session("id", None, "second".into(), now() + HOUR).await.unwrap();
    assert_eq!(db.session("id").await.unwrap().unwrap(), "second");
    db.delete_session("id").await.unwrap();
    db.save_session("id", None, "late".into(), now() + HOUR).await.unwrap();
    assert_eq!(db.session("id").await.unwrap(), None);

    db.sweep().await.unwrap();
    assert_eq!(db.session("ID").await.unwrap().unwrap(), "first");
    fixture.age("sessions", "expires_at", DAY_MS).await;
    assert_eq!(db.session("ID").await.unwrap(), None);
    db.sweep().await.unwrap();
    assert_eq!(fixture.row_count("sessions").await, 0);
}

#[tokio::test]
async fn a_new_password_ends_that_users_sessions_and_reset_links() {
    let fixture = Fixture::new().await;
    let mut db = fixture.db();
    let (user, other) = (fixture.user("author", false).await.id, fixture.user("maintainer", true).await.id);
    for user in [user, other] {
        db.create_session(&user.to_string(), Some(user), "{}".into(), now() + HOUR).await.unwrap();
    }
    let links = [
        new_link(&fixture, Grants::Reset { user }).await,
        new_link(&fixture, Grants::Reset { user: other }).await,
    ];

    commit!(fixture, set_password(user, "new hash".into()));
    assert_eq!(db.password_hash(user).await.unwrap().unwrap(), "new hash");
    for ((id, link), untouched) in [user, other].into_iter().zip(links).zip([false, true]) {
        assert_eq!(db.session(&id.to_string()).await.unwrap().is_some(), untouched);
        assert_eq!(commit!(fixture, use_link(&link)), untouched);
    }
}

#[tokio::test]
async fn an_api_token_works_until_it_is_revoked_or_expires_or_its_owner_is_disabled() {
    let fixture = Fixture::new().await;
    let mut db = fixture.db();
    let (user, admin) = (fixture.user("author", false).await, fixture.user("maintainer", true).await.id);
    let (by, new) = (tracegate_store::By::operator(), tracegate_store::NewApiToken::named("ci"));
    let create = async || commit!(fixture, create_api_token((&by, None), &user, &new));
    let works = async |token: &str| fixture.db().user_by_api_token(token).await.unwrap().is_some();

    let (stored, token) = create().await;
    assert_eq!(db.api_tokens(user.id).await.unwrap()[0].last_used_at, None);
    assert!(!db.revoke_api_token(admin, stored.id).await.unwrap() && works(token.expose_secret()).await);
    assert!(db.api_tokens(user.id).await.unwrap()[0].last_used_at.is_some());
    assert!(db.revoke_api_token(user.id, stored.id).await.unwrap() && !works(token.expose_secret()).await);

    let (_, token) = create().await;
    fixture.database.sql("UPDATE api_tokens SET expires_at = created_at").await;
    assert!(!works(token.expose_secret()).await);

    let (_, token) = create().await;
    db.create_session("id", Some(user.id), "{}".into(), now() + HOUR).await.unwrap();
    commit!(fixture, set_standing(user.id, false, true));
    commit!(fixture, set_standing(user.id, false, false));
    assert_eq!((works(token.expose_secret()).await, db.session("id").await.unwrap()), (false, None));
}

#[tokio::test]
async fn ten_wrong_passwords_stop_one_network_for_a_while() {
    let fixture = Fixture::new().await;
    for (first, neighbour) in [("192.0.2.1", "::ffff:192.0.2.1"), ("2001:db8::1", "2001:db8::2")] {
        for _ in 0..10 {
            assert!(admitted(&fixture, "author", first).await);
        }
        assert!(!admitted(&fixture, " Author", neighbour).await);
        assert!(admitted(&fixture, "maintainer", first).await);
    }
    fixture.db().forget_password_attempts("author", IpAddr::from([192, 0, 2, 1])).await.unwrap();
    assert!(admitted(&fixture, "author", "192.0.2.1").await);
    assert!(!admitted(&fixture, "author", "2001:db8::1").await);

    fixture.age("password_attempts", "at", DAY_MS).await;
    assert!(admitted(&fixture, "author", "2001:db8::1").await);
    fixture.db().sweep().await.unwrap();
    assert_eq!(fixture.row_count("password_attempts").await, 1);
}

#[tokio::test]
async fn attempts_that_are_parallel_or_spread_out_are_limited_too() {
    let fixture = Fixture::new().await;
    let parallel = join_all((0..30).map(|_| admitted(&fixture, "viewer", "198.51.100.1"))).await;
    assert!(parallel.into_iter().filter(|admitted| *admitted).count() <= 10);
    for n in 0..=100 {
        assert_eq!(admitted(&fixture, "author", &format!("192.0.2.{n}")).await, n < 100);
    }
    for n in 0..=200 {
        assert_eq!(admitted(&fixture, &format!("user-{n}"), "203.0.113.1").await, n < 200);
    }
}
