use secrecy::ExposeSecret;
use tracegate_domain::{ForgeKind, ForgeUser, UserGrant};
use tracegate_store::{Error, MasterKey, MasterKeys, Resealing, Slot, Vault};

use crate::fixture::*;

struct Keys([MasterKey; 3]);

impl Keys {
    fn new() -> Self {
        Self([(); 3].map(|()| MasterKey::generate().unwrap()))
    }

    fn of(&self, numbers: &[usize]) -> MasterKeys {
        let lines = numbers.iter().map(|number| format!("{}\n", self.0[*number].to_hex().expose_secret()));
        lines.collect::<String>().parse().unwrap()
    }
}

async fn switch(fixture: &Fixture, keys: &MasterKeys) -> Vault {
    let offer = fixture.store.offer_key(keys).await.unwrap().unwrap();
    fixture.store.switch_key(offer).await.unwrap();
    fixture.db().open_vault(keys).await.unwrap()
}

async fn save(fixture: &Fixture, vault: &Vault, secret: &str) {
    fixture
        .db()
        .save_model(vault, &Slot::SharedModel, &profile("https://example.com"), &key(secret))
        .await
        .unwrap();
}

async fn saved(fixture: &Fixture, vault: &Vault) -> Option<String> {
    let credential = fixture.db().credential(&Slot::SharedModel).await.unwrap().unwrap();
    Some(credential.secret(vault).ok()??.expose_secret().to_owned())
}

#[tokio::test]
async fn the_newest_key_alone_opens_everything_wherever_rotations_were_cut_off() {
    let (fixture, keys) = (Fixture::new().await, Keys::new());
    let mut db = fixture.db();
    let first = db.open_vault(&keys.of(&[0])).await.unwrap();
    save(&fixture, &first, "secret").await;
    let seed = db.signing_seed(&first).await.unwrap();

    fixture.store.offer_key(&keys.of(&[0, 2])).await.unwrap().unwrap();
    assert!(matches!(db.check_master_key(&keys.of(&[2])).await, Err(Error::WrongMasterKey)));
    switch(&fixture, &keys.of(&[0, 1])).await;
    switch(&fixture, &keys.of(&[0, 1, 2])).await;
    let newest = db.open_vault(&keys.of(&[2])).await.unwrap();
    assert_eq!(saved(&fixture, &newest).await.unwrap(), "secret");
    assert!(db.is_rotation_unfinished().await.unwrap());

    // The secret, the seed, and the first key, which the second had sealed.
    assert_eq!(db.reseal(&newest).await.unwrap(), Resealing { resealed: 3, ..Resealing::default() });
    assert!(!db.is_rotation_unfinished().await.unwrap());
    assert_eq!(
        (saved(&fixture, &newest).await.unwrap().as_str(), saved(&fixture, &first).await),
        ("secret", None)
    );
    assert_eq!(db.signing_seed(&newest).await.unwrap().expose_secret(), seed.expose_secret());
    assert!(matches!(db.open_vault(&keys.of(&[0, 1])).await, Err(Error::RetiredMasterKey)));
    assert!(fixture.store.offer_key(&keys.of(&[2, 0])).await.unwrap().is_none());
    let contents = format!("{:?}", fixture.database.contents().await);
    assert!(keys.0.iter().all(|key| !contents.contains(key.to_hex().expose_secret())));
}

#[tokio::test]
async fn a_process_stops_a_switch_to_a_key_that_it_lacks_and_follows_one_that_it_has() {
    let (fixture, keys) = (Fixture::new().await, Keys::new());
    let (mut db, both) = (fixture.db(), keys.of(&[0, 1]));
    let (running, paused) =
        (db.open_vault(&keys.of(&[0])).await.unwrap(), db.open_vault(&keys.of(&[0])).await.unwrap());
    let offer = fixture.store.offer_key(&both).await.unwrap().unwrap();
    db.follow_rotation(&running, "the worker").await.unwrap();
    assert!(fixture.store.switch_key(offer).await.unwrap_err().to_string().starts_with("the worker lacks"));
    db.check_master_key(&keys.of(&[0])).await.unwrap();

    running.learn(&both);
    let rotating = switch(&fixture, &both).await;
    db.follow_rotation(&running, "the worker").await.unwrap();
    save(&fixture, &running, "new").await;
    assert_eq!((db.reseal(&rotating).await.unwrap().resealed, saved(&fixture, &paused).await), (0, None));

    // One that slept through it all may write once more before it finds out.
    save(&fixture, &paused, "late").await;
    assert!(matches!(db.follow_rotation(&paused, "").await, Err(Error::RetiredMasterKey)));
    assert_eq!(saved(&fixture, &db.open_vault(&keys.of(&[1])).await.unwrap()).await.unwrap(), "late");
    assert_eq!(db.reseal(&rotating).await.unwrap().resealed, 1);
}

#[tokio::test]
async fn a_value_that_does_not_open_is_named_and_leaves_the_rotation_unfinished() {
    let (fixture, keys) = (Fixture::new().await, Keys::new());
    let mut db = fixture.db();
    save(&fixture, &db.open_vault(&keys.of(&[0])).await.unwrap(), "secret").await;
    fixture.database.sql("UPDATE credentials SET sealed_headers = substr(sealed, 1, 40)").await;
    let vault = switch(&fixture, &keys.of(&[0, 1])).await;
    let unreadable = [("credentials.sealed_headers".to_owned(), 1)].into();
    assert_eq!(db.reseal(&vault).await.unwrap(), Resealing { resealed: 1, unreadable });
    assert!(db.is_rotation_unfinished().await.unwrap());
}

/// The forge has already spent the old refresh token, so dropping the new one would sign the person out.
#[tokio::test]
async fn a_token_that_is_being_renewed_during_a_rotation_is_saved() {
    let (fixture, keys) = (Fixture::new().await, Keys::new());
    let (mut db, user) = (fixture.db(), fixture.user("author", false).await.id);
    let (vault, host) =
        (db.open_vault(&keys.of(&[0])).await.unwrap(), "https://example.com".parse().unwrap());
    let grant = |token: &str, seconds| -> UserGrant {
        serde_json::from_value(
            serde_json::json!({"access_token": token, "refresh_token": token, "expires_in": seconds}),
        )
        .unwrap()
    };
    let owner = Ok(ForgeUser { id: 1, login: "author".into() });
    commit!(
        fixture.store,
        connect_forge(&vault, (user, ForgeKind::Github, &host), &grant("first", 600), owner)
    );
    let account = db.forge_account(user, &host).await.unwrap().unwrap();

    let vault = switch(&fixture, &keys.of(&[0, 1])).await;
    db.reseal(&vault).await.unwrap();
    for (token, seconds) in [("second", 6_000), ("from a stale read", 60_000)] {
        commit!(fixture.store, renew_forge_token(&vault, &account, &grant(token, seconds)));
    }
    assert_eq!(db.forge_token(&vault, user, &host).await.unwrap().unwrap().expose_secret(), "second");
}
