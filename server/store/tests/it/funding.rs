use secrecy::ExposeSecret;
use tracegate_domain::*;
use tracegate_store::{Funding, Job, Lane, Payer, Purse, RunRequest, Settings, Slot, Vault};

use crate::fixture::*;

/// The purse and the key, or why there is none.
async fn funds(fixture: &Fixture, vault: &Vault, request: RunRequest) -> Result<(Purse, String), CauseKind> {
    match fixture.db().funding(vault, &fixture.repository().await, request).await.unwrap() {
        Funding::Ready { purse, secrets, .. } => Ok((purse, secrets.key.unwrap().expose_secret().to_owned())),
        Funding::NoModel => Err(CauseKind::NoModel),
        Funding::Blocked(cause) => Err(cause.kind),
    }
}

async fn save_key(fixture: &Fixture, vault: &Vault, slot: Slot, secret: &str) {
    fixture.db().save_model(vault, &slot, &profile("https://example.com"), &key(secret)).await.unwrap();
}

#[tokio::test]
async fn a_person_pays_with_their_own_key_and_never_falls_back_on_another() {
    let fixture = Fixture::new().await;
    let (vault, user) = (fixture.vault().await, fixture.user("maintainer", true).await.id);
    assert_eq!(funds(&fixture, &vault, RunRequest::Automatic).await, Err(CauseKind::NoModel));
    fixture.db().set_payer(fixture.repo, Payer::Shared).await.unwrap();
    assert_eq!(funds(&fixture, &vault, RunRequest::Automatic).await, Err(CauseKind::KeyMissing));

    save_key(&fixture, &vault, Slot::SharedModel, "shared").await;
    assert_eq!(funds(&fixture, &vault, RunRequest::OwnKey { user }).await, Err(CauseKind::NoModel));
    save_key(&fixture, &vault, Slot::Model(user), "own").await;
    assert_eq!(
        funds(&fixture, &vault, RunRequest::OwnKey { user }).await,
        Ok((Purse::Personal(user), "own".into()))
    );
    for request in [RunRequest::Automatic, RunRequest::RepositoryKey { user }] {
        assert_eq!(funds(&fixture, &vault, request).await, Ok((Purse::Shared, "shared".into())));
    }
}

#[tokio::test]
async fn a_sponsor_lends_key_and_token_only_while_they_belong() {
    let fixture = Fixture::new().await;
    let (mut db, repo, vault) = (fixture.db(), fixture.repo, fixture.vault().await);
    fixture.user("administrator", true).await;
    let user = fixture.user("maintainer", false).await.id;
    let host = "https://example.com".parse().unwrap();
    save_key(&fixture, &vault, Slot::Model(user), "key").await;
    db.save_forge_token(&vault, user, &host, &"token".into()).await.unwrap();
    db.set_payer(repo, Payer::Sponsor { user }).await.unwrap();
    db.set_token_owner(repo, Some(user)).await.unwrap();
    let repository = fixture.repository().await;
    let lent = async || {
        let token = fixture.db().repository_token(&vault, &repository, &host).await.unwrap();
        (funds(&fixture, &vault, RunRequest::Automatic).await, token.is_some())
    };
    let (both, neither) =
        ((Ok((Purse::Sponsor(user), "key".to_owned())), true), (Err(CauseKind::KeyMissing), false));

    assert_eq!(lent().await, neither);
    db.set_member(repo, user, Role::Maintainer).await.unwrap();
    assert_eq!(lent().await, both);
    commit!(fixture, set_standing(user, false, true));
    assert_eq!(lent().await, neither);
    commit!(fixture, set_standing(user, false, false));
    assert_eq!(lent().await, both);
    assert!(db.delete_credential(&Slot::Model(user)).await.unwrap());
    assert_eq!(lent().await, (Err(CauseKind::KeyMissing), true));

    commit!(fixture, sync_repositories_of(user));
    assert_eq!(fixture.due_jobs(Lane::Upkeep).await, [Job::Sync { repo }]);
}

#[tokio::test]
async fn daily_budgets_count_what_their_purse_paid_today() {
    let fixture = Fixture::new().await;
    let (mut db, repo, vault) = (fixture.db(), fixture.repo, fixture.vault().await);
    save_key(&fixture, &vault, Slot::SharedModel, "shared").await;
    db.set_payer(repo, Payer::Shared).await.unwrap();
    let budget = Budget { daily_tokens: 100, ..Budget::default() };
    db.set_review_rules(repo, &ReviewPolicy::default(), budget).await.unwrap();
    let (run, repository) = (fixture.running(request(1)).await, fixture.repository().await);
    let spend = async |purse, tokens| {
        commit!(
            fixture,
            save_model_reply(tracegate_store::ReplyOwner::Run(run), purse, "asked", b"", usage(tokens))
        )
    };

    spend(Purse::Shared, 500).await;
    fixture.age("spending", "at", DAY_MS).await;
    spend(Purse::Personal(1.into()), 500).await;
    spend(Purse::Sponsor(1.into()), 39).await;
    spend(Purse::Shared, 60).await;
    assert_eq!((db.spent_today(repo).await.unwrap(), db.shared_key_spent_today().await.unwrap()), (99, 60));
    assert!(funds(&fixture, &vault, RunRequest::Automatic).await.is_ok());

    db.save_settings(&Settings { shared_daily_tokens: 60, ..Settings::default() }).await.unwrap();
    assert_eq!(funds(&fixture, &vault, RunRequest::Automatic).await, Err(CauseKind::DailyBudget));
    assert_eq!(db.spent_budget(&repository, Purse::Sponsor(1.into())).await.unwrap(), None);

    spend(Purse::Sponsor(1.into()), 1).await;
    let spent = db.spent_budget(&repository, Purse::Sponsor(1.into())).await.unwrap().unwrap();
    assert!(spent.message.starts_with("The repository's daily budget"));
    assert_eq!(db.spent_budget(&repository, Purse::Personal(1.into())).await.unwrap(), None);
}

#[tokio::test]
async fn a_new_key_restarts_the_refused_reviews_that_are_still_wanted() {
    let fixture = Fixture::new().await;
    let failed = |kind| Report::empty(RunStatus::Failed, Some(cause(kind)));
    for number in 1..=3 {
        fixture.finished(request(number), failed(CauseKind::KeyRefused)).await;
    }
    fixture.finished(request(4), failed(CauseKind::Timeout)).await;
    fixture.observe(PullRequest { state: PullState::Closed, ..request(2) }).await;
    fixture.observe(PullRequest { draft: true, ..request(3) }).await;
    fixture.due_jobs(Lane::Reviews).await;

    commit!(fixture, retry_refused_runs(fixture.repo));
    commit!(fixture, retry_refused_runs(fixture.repo));
    let run = fixture.pull(1).await.latest_run_id.unwrap();
    assert_eq!(fixture.due_jobs(Lane::Reviews).await, [Job::Review { run }]);
    assert_eq!(fixture.row_count("runs").await, 5);
}
