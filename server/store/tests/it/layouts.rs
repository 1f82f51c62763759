use tracegate_store::{Position, Positions};

use crate::fixture::Fixture;

#[tokio::test]
async fn a_layout_is_replaced_by_name_and_belongs_to_one_person() {
    let fixture = Fixture::new().await;
    let (mut db, repo) = (fixture.db(), fixture.repo);
    let (author, other) = (fixture.user("author", false).await.id, fixture.user("other", false).await.id);
    let moved = Positions([("file:é.py".to_owned(), Position { x: -3, y: 4 })].into());

    let first =
        db.save_layout(author, repo, "Core".into(), "a=1".into(), Positions::default()).await.unwrap();
    let second = db.save_layout(author, repo, "Core".into(), "a=2".into(), moved.clone()).await.unwrap();
    db.save_layout(other, repo, "Core".into(), "a=3".into(), Positions::default()).await.unwrap();

    let id = first.unwrap().id;
    assert_eq!(second.unwrap().id, id);
    assert!(!db.delete_layout(other, repo, id).await.unwrap());
    let kept = db.layouts(author, repo).await.unwrap();
    assert_eq!(kept.iter().map(|it| (&*it.query, &it.positions)).collect::<Vec<_>>(), [("a=2", &moved)]);

    assert!(db.delete_layout(author, repo, id).await.unwrap());
    assert!(db.layouts(author, repo).await.unwrap().is_empty());
    assert_eq!(db.layouts(other, repo).await.unwrap().len(), 1);
}
