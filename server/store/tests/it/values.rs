//! Every database keeps and compares the same text in the same way.

use tracegate_domain::{BlobId, PullRequest};
use tracegate_store::{Error, Receipt};

use crate::fixture::*;

const NEAR_TWINS: [&str; 7] = ["e", "E", "é", "e\u{301}", "e ", "😀", "😁"];

#[tokio::test]
async fn keys_differ_by_case_accent_and_trailing_space() {
    let fixture = Fixture::new().await;
    let facts = NEAR_TWINS.map(|key| (key.to_owned(), key.as_bytes().to_vec()));
    fixture.db().save_file_facts(fixture.repo, facts.to_vec()).await.unwrap();
    for (key, data) in facts {
        let found = fixture.db().file_facts(fixture.repo, std::slice::from_ref(&key)).await.unwrap();
        assert_eq!(found, [(key.clone(), data)].into());
        let receipt = fixture.store.accept_delivery(&delivery(fixture.repo, &key)).await.unwrap();
        assert_eq!(receipt, Receipt::Accepted, "{key:?}");
    }
}

#[tokio::test]
async fn text_stays_text_and_only_nul_is_replaced() {
    let fixture = Fixture::new().await;
    let title = "'); DROP TABLE pulls; -- \\ ? $1 \"😀\"\r\n\0";
    let sent = PullRequest { title: title.into(), ..request(1) };
    let run = fixture.queued(sent.clone()).await;
    commit!(fixture, append_events(run, vec![step(title)]));

    let pull = fixture.pull(1).await;
    assert_eq!(pull.title, title.replace('\0', "\u{fffd}"));
    assert_eq!(pull.request, Some(sent));
    assert_eq!(fixture.db().events(run, 0).await.unwrap()[0].event, step(title));
    assert!(fixture.db().user_by_login(title).await.unwrap().is_none());
    assert!(fixture.db().pull_at(fixture.repo, &title.repeat(100)).await.unwrap().is_none());
}

#[tokio::test]
async fn ten_megabytes_fit_and_sixteen_are_refused_by_name() {
    let fixture = Fixture::new().await;
    let (mut db, repo) = (fixture.db(), fixture.repo);
    let bytes = (0..=u8::MAX).collect::<Vec<_>>().repeat(40 << 10);
    let keys = ["a".to_owned(), "b".to_owned()];
    db.save_file_facts(repo, keys.clone().map(|key| (key, bytes.clone())).to_vec()).await.unwrap();
    let found = db.file_facts(repo, &keys).await.unwrap();
    assert!(keys.iter().all(|key| found[key] == bytes));

    let text = "é".repeat(5 << 20);
    db.note_problem(repo, text.clone()).await.unwrap();
    assert!(fixture.repository().await.problem == Some(text));

    let refusal = db.save_file_facts(repo, vec![("c".into(), vec![0; 16 << 20])]).await;
    assert!(matches!(refusal, Err(Error::TooLarge(bytes)) if bytes == 16 << 20));
}

#[tokio::test]
async fn many_texts_are_saved_and_read_at_once_and_stay_in_their_repository() {
    let fixture = Fixture::new().await;
    let mut db = fixture.db();
    let text = |n: u32| (format!("{n:040}").parse::<BlobId>().unwrap(), format!("line {n}\0\r\n"));
    let texts: Vec<_> = (0..1200).map(text).collect();
    let packed: Vec<_> = texts
        .iter()
        .map(|(blob, text)| tracegate_store::PackedText::new(*blob, 9, Ok(text)).unwrap())
        .collect();
    db.save_file_texts(fixture.repo, packed[..700].to_vec()).await.unwrap();
    db.save_file_texts(fixture.repo, [&packed[..], &packed[1190..]].concat()).await.unwrap();
    db.save_file_texts(fixture.repo, Vec::new()).await.unwrap();

    let blobs: Vec<_> = (0..1300).map(|n| text(n).0).collect();
    assert!(db.file_texts(fixture.repo, &blobs).await.unwrap() == texts.into_iter().collect());
    let other = db.create_repository(new_repository("other")).await.unwrap();
    assert!(db.file_texts(other, &blobs).await.unwrap().is_empty());
}

#[test]
fn only_an_sqlite_url_names_a_file() {
    let file = |url: &str| tracegate_store::Database::Url(url.into()).sqlite_file();
    assert_eq!(file(" sqlite:///data/my%20gate.db?mode=rwc"), Some("/data/my gate.db".into()));
    assert_eq!(file("postgres://db.example.com/gate"), None);
}
