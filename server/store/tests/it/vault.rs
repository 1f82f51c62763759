use std::net::Ipv4Addr;

use secrecy::{ExposeSecret, SecretString};
use tracegate_domain::{Endpoint, ModelSecrets};
use tracegate_store::{Error, Grants, MasterKey, Result, Slot, Vault, now};
use url::Url;

use crate::fixture::*;

async fn open(fixture: &Fixture, vault: &Vault, slot: &Slot) -> Result<Option<String>> {
    let secret = fixture.db().credential(slot).await.unwrap().unwrap().secret(vault)?;
    Ok(secret.map(|secret| secret.expose_secret().to_owned()))
}

#[tokio::test]
async fn only_the_first_master_key_opens_the_vault() {
    let fixture = Fixture::new().await;
    let mut db = fixture.db();
    let (first, second) = (MasterKey::generate().unwrap().into(), MasterKey::generate().unwrap().into());
    db.check_master_key(&second).await.unwrap();
    assert!(!db.has_master_key().await.unwrap());

    let vault = db.open_vault(&first).await.unwrap();
    db.save_model(&vault, &Slot::SharedModel, &profile("https://example.com"), &key("key")).await.unwrap();
    assert!(db.has_master_key().await.unwrap());
    assert!(matches!(db.open_vault(&second).await, Err(Error::WrongMasterKey)));
    let again = db.open_vault(&first).await.unwrap();
    assert_eq!(open(&fixture, &again, &Slot::SharedModel).await.unwrap().unwrap(), "key");

    fixture.database.sql("DELETE FROM master_keys").await;
    let wrong = db.open_vault(&second).await.unwrap();
    assert!(matches!(open(&fixture, &wrong, &Slot::SharedModel).await, Err(Error::Unsealable)));
}

#[tokio::test]
async fn a_key_does_not_follow_its_row_to_another_owner_or_endpoint() {
    let fixture = Fixture::new().await;
    let (mut db, vault) = (fixture.db(), fixture.vault().await);
    let own = Slot::Model(fixture.user("author", false).await.id);
    let (model, key) = (profile("https://one.example.com/v1"), key("key"));

    db.save_model(&vault, &own, &model, &key).await.unwrap();
    fixture.database.sql("UPDATE credentials SET slot = 'shared model'").await;
    assert!(matches!(open(&fixture, &vault, &Slot::SharedModel).await, Err(Error::Unsealable)));

    db.save_model(&vault, &own, &model, &key).await.unwrap();
    fixture.database.sql("UPDATE credentials SET profile = REPLACE(profile, 'one.', 'two.')").await;
    assert!(matches!(open(&fixture, &vault, &own).await, Err(Error::Unsealable)));

    db.save_model(&vault, &own, &profile("https://two.example.com/v1"), &Default::default()).await.unwrap();
    assert!(!db.credential(&own).await.unwrap().unwrap().has_secret());
}

#[tokio::test]
async fn headers_open_only_for_their_endpoint_and_never_as_a_key() {
    let fixture = Fixture::new().await;
    let (mut db, vault, slot) = (fixture.db(), fixture.vault().await, Slot::SharedModel);
    let secrets = ModelSecrets { key: None, headers: "X-Gateway: pass".parse().unwrap() };
    db.save_model(&vault, &slot, &profile("https://one.example.com"), &secrets).await.unwrap();
    let headers = async || fixture.db().credential(&slot).await.unwrap().unwrap().headers(&vault);
    assert_eq!(headers().await.unwrap().to_lines().expose_secret(), "x-gateway: pass\n");

    fixture.database.sql("UPDATE credentials SET sealed = sealed_headers").await;
    assert!(matches!(open(&fixture, &vault, &slot).await, Err(Error::Unsealable)));
    fixture.database.sql("UPDATE credentials SET profile = REPLACE(profile, 'one.', 'two.')").await;
    assert!(matches!(headers().await, Err(Error::Unsealable)));
}

#[tokio::test]
async fn a_forge_token_serves_one_user_and_one_host() {
    let fixture = Fixture::new().await;
    let (mut db, vault) = (fixture.db(), fixture.vault().await);
    let (user, other) = (fixture.user("author", false).await.id, fixture.user("maintainer", false).await.id);
    let url = |text: &str| text.parse::<Url>().unwrap();
    let host = url("https://example.com");
    db.save_forge_token(&vault, user, &host, &"token".into()).await.unwrap();
    db.save_model(&vault, &Slot::Model(user), &profile("https://example.com/v1"), &Default::default())
        .await
        .unwrap();

    let token = db.forge_token(&vault, user, &url("https://EXAMPLE.com:443/shop")).await.unwrap();
    assert_eq!(token.unwrap().expose_secret(), "token");
    assert!(db.forge_token(&vault, other, &host).await.unwrap().is_none());
    assert!(db.forge_token(&vault, user, &url("http://example.com")).await.unwrap().is_none());
    assert_eq!(db.forge_credentials(user).await.unwrap().len(), 1);
    assert!(db.delete_credential(&Slot::Forge(user, Endpoint::of(&host))).await.unwrap());
    assert!(db.forge_credentials(user).await.unwrap().is_empty());
}

#[tokio::test]
async fn no_table_holds_a_secret_in_the_clear() {
    let fixture = Fixture::new().await;
    let (mut db, master) = (fixture.db(), MasterKey::generate().unwrap());
    let (vault, user) =
        (db.open_vault(&master.clone().into()).await.unwrap(), fixture.user("author", false).await.id);
    let canary = SecretString::from("canary");
    let secrets = ModelSecrets { headers: "X-Gateway: canary".parse().unwrap(), ..key("canary") };
    db.save_model(&vault, &Slot::Model(user), &profile("https://example.com"), &secrets).await.unwrap();
    db.save_forge_token(&vault, user, &"https://example.com".parse().unwrap(), &canary).await.unwrap();
    db.set_hook_secret(&vault, fixture.repo, &canary).await.unwrap();
    db.create_session("canary", Some(user), "{}".into(), now() + HOUR).await.unwrap();
    // People type their password into the field for the login.
    db.admit_password_attempt("canary", Ipv4Addr::LOCALHOST.into()).await.unwrap();
    let link = db.create_link(Grants::Reset { user }).await.unwrap();
    let (owner, new) =
        (db.user(user).await.unwrap().unwrap(), tracegate_store::NewApiToken::named("visible"));
    let (_, token) =
        commit!(fixture, create_api_token((&tracegate_store::By::operator(), None), &owner, &new));

    let contents = format!("{:?}", fixture.database.contents().await);
    assert!(contents.contains("visible"));
    for secret in [canary, link, token, master.to_hex()] {
        assert!(!contents.contains(secret.expose_secret()));
    }
}
