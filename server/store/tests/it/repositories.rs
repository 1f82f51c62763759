use secrecy::ExposeSecret;
use tracegate_domain::{BlobId, Role, Timestamp};
use tracegate_store::*;

use crate::fixture::*;

#[tokio::test]
async fn an_origin_is_enrolled_once_however_it_is_spelled() {
    let fixture = Fixture::new().await;
    let mut db = fixture.db();
    let git = |url: &str| Origin::Git { url: url.parse().unwrap() };
    let local = |path: &str| Origin::Local { path: path.into() };
    let github = |name: &str| {
        Origin::Forge(Hosted {
            forge: tracegate_domain::ForgeKind::Github,
            host: "https://example.com".parse().unwrap(),
            full_name: name.into(),
            forge_id: 7,
        })
    };
    for (first, second) in [
        (git("https://example.com/till.git"), git("https://EXAMPLE.com/till/")),
        (local("/srv/till"), local("/srv/till/.git")),
        (github("team/till"), github("team/renamed")),
    ] {
        let id =
            db.create_repository(NewRepository { origin: first, ..new_repository("till") }).await.unwrap();
        assert_eq!(db.repository_at(&second).await.unwrap().unwrap().id, id);
        let again = db.create_repository(NewRepository { origin: second, ..new_repository("till") }).await;
        assert!(matches!(again, Err(Error::Duplicate)));
    }
}

#[tokio::test]
async fn roles_come_from_membership_or_administration() {
    let fixture = Fixture::new().await;
    let (mut db, repo) = (fixture.db(), fixture.repo);
    let (admin, user) = (fixture.user("maintainer", true).await, fixture.user("author", false).await);
    db.create_repository(new_repository("Till")).await.unwrap();
    db.set_member(repo, user.id, Role::Viewer).await.unwrap();
    db.set_member(repo, user.id, Role::Member).await.unwrap();
    let roles = async |user| -> Vec<_> {
        let listed = fixture.db().repositories_with_roles(user, None, "", 0, 10).await.unwrap();
        listed.iter().map(|(repository, role)| format!("{} {role}", repository.name)).collect()
    };

    assert_eq!(roles(&admin).await, ["shop maintainer", "Till maintainer"]);
    assert_eq!(roles(&user).await, ["shop member"]);
    let members = db.members(repo).await.unwrap();
    assert_eq!((members.len(), members[0].login.as_str(), members[0].role), (1, "author", Role::Member));
    assert_eq!(db.role(repo, &User { disabled: true, ..admin.clone() }).await.unwrap(), None);
    assert!(db.remove_member(repo, user.id).await.unwrap());
    assert_eq!(db.role(repo, &user).await.unwrap(), None);
    assert!(db.repositories(&user).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_new_webhook_secret_forgets_how_the_old_one_fared() {
    let fixture = Fixture::new().await;
    let (mut db, repo, vault) = (fixture.db(), fixture.repo, fixture.vault().await);
    let history =
        |it: &Repository| [it.hook_created, it.hook_accepted_at.is_some(), it.hook_refused_at.is_some()];
    db.note_hook_created(repo).await.unwrap();
    db.note_hook_accepted(repo).await.unwrap();
    db.note_hook_refused(repo).await.unwrap();
    assert_eq!(history(&fixture.repository().await), [true; 3]);

    db.set_hook_secret(&vault, repo, &"secret".into()).await.unwrap();
    assert_eq!(history(&fixture.repository().await), [false; 3]);
    assert_eq!(db.hook_secret(&vault, repo).await.unwrap().unwrap().expose_secret(), "secret");
    let columns = "name, sort_name, origin, payer, policy, budget, hook_secret, hook_created, created_at, publishing, \
        automatic_since, commands_since, follows_roles";
    let copy = format!(
        "INSERT INTO repositories (id, origin_hash, {columns}) SELECT 999, 'copy', {columns} FROM repositories"
    );
    fixture.database.sql(&copy).await;
    assert!(matches!(db.hook_secret(&vault, 999.into()).await, Err(Error::Unsealable)));
}

#[tokio::test]
async fn a_problem_shows_until_the_next_good_look() {
    let fixture = Fixture::new().await;
    let (mut db, repo) = (fixture.db(), fixture.repo);
    db.note_problem(repo, "The token has expired.".into()).await.unwrap();
    assert_eq!(db.repositories_with_problems().await.unwrap()[0].id, repo);
    let cursor = Some(PollCursor { etag: Some("W/\"1\"".into()), ..PollCursor::at(Timestamp(5)) });
    db.note_synced(repo, cursor.clone()).await.unwrap();
    assert!(db.repositories_with_problems().await.unwrap().is_empty());
    assert_eq!(fixture.repository().await.poll_cursor, cursor);

    assert_eq!(db.refs(repo).await.unwrap(), Refs::default());
    for name in ["main", "trunk"] {
        let refs = Refs { default_branch: Some(name.into()), names: vec![name.into()], ..Refs::default() };
        db.save_refs(repo, &refs).await.unwrap();
        assert_eq!(db.refs(repo).await.unwrap(), refs);
    }
}

async fn fill(fixture: &Fixture, repository: &Repository, user: &User) {
    let (mut db, repo) = (fixture.db(), repository.id);
    let (pull, admission) = commit!(fixture, observe(repository, &sighting(request(1))));
    let run = started(admission);
    commit!(fixture, append_events(run, vec![step("planner")]));
    commit!(
        fixture,
        save_model_reply(tracegate_store::ReplyOwner::Run(run), Purse::Shared, "asked", b"reply", usage(5))
    );
    for job in [Job::Sync { repo }, Job::CheckBase { pull: pull.id }, Job::RefreshChecks { pull: pull.id }] {
        commit!(fixture, hasten(&job));
    }
    fixture.store.accept_delivery(&delivery(repo, "guid")).await.unwrap();
    db.set_member(repo, user.id, Role::Member).await.unwrap();
    db.save_refs(repo, &Refs::default()).await.unwrap();
    db.save_file_facts(repo, vec![("key".into(), vec![1])]).await.unwrap();
    db.save_file_texts(repo, vec![tracegate_store::PackedText::new(BlobId([1; 20]), 4, Ok("text")).unwrap()])
        .await
        .unwrap();
}

#[tokio::test]
async fn deleting_a_repository_leaves_only_what_it_spent() {
    let fixture = Fixture::new().await;
    let (mut db, user) = (fixture.db(), fixture.user("author", false).await);
    let but_spending = async || {
        let mut contents = fixture.database.contents().await;
        contents.retain(|(table, _)| table != "spending");
        contents
    };
    fill(&fixture, &fixture.repository().await, &user).await;
    commit!(fixture, hasten(&Job::Sweep));
    let before = but_spending().await;

    let doomed = db.create_repository(new_repository("doomed")).await.unwrap();
    fill(&fixture, &db.repository(doomed).await.unwrap().unwrap(), &user).await;
    commit!(fixture, delete_repository(doomed));
    assert_eq!(but_spending().await, before);
    assert_eq!(db.shared_key_spent_today().await.unwrap(), 10);
    assert!(db.create_repository(new_repository("doomed")).await.unwrap() > doomed);
}
