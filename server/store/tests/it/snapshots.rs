use std::time::Duration;

use tracegate_domain::*;
use tracegate_index::{Format, parse};
use tracegate_store::*;

use crate::fixture::*;

const TWO_WEEKS_MS: i64 = 14 * DAY_MS;

fn blob(number: u32) -> BlobId {
    format!("{number:040x}").parse().unwrap()
}

fn file(path: &str, number: u32) -> ListedFile {
    ListedFile { path: path.into(), blob: blob(number), mode: FileMode::Regular, size: 12, no_text: None }
}

fn modules(numbers: &[u32]) -> Vec<ListedFile> {
    numbers.iter().map(|number| file(&format!("module_{number}.py"), *number)).collect()
}

impl Fixture {
    async fn save_contents(&self, files: &[ListedFile]) {
        let (text, format) = ("def run(): 1", Format::of_path("a.py").unwrap());
        let facts = parse(format, text.as_bytes()).to_bytes();
        let facts = files.iter().map(|file| (facts_key(file.blob, format), facts.clone()));
        self.db().save_file_facts(self.repo, facts.collect()).await.unwrap();
        let texts = files.iter().map(|file| PackedText::new(file.blob, file.size, Ok(text)).unwrap());
        self.db().save_file_texts(self.repo, texts.collect()).await.unwrap();
    }

    async fn index(&self, commit: u8, files: Vec<ListedFile>) {
        let open = self.store.open_snapshot(self.repo, sha(commit)).await.unwrap();
        self.save_contents(&files).await;
        self.db().complete_snapshot(open, files).await.unwrap();
    }

    /// Does the queued index job's bookkeeping, and returns whether it has to run again.
    async fn finish_index(&self, commit: u8) -> bool {
        let [Job::Index { request }] = self.due_jobs(Lane::Indexes).await[..] else { panic!("not one job") };
        let request = commit!(self, start_index(request)).unwrap();
        commit!(self, pin_index(&request, sha(commit)));
        commit!(self, finish_index(&request, sha(commit)))
    }

    async fn state(&self, revision: impl ToString) -> IndexState {
        self.db().index_state(self.repo, &revision.to_string()).await.unwrap()
    }

    async fn collect(&self) -> Collection {
        self.store.collect(self.repo, now() - SNAPSHOT_LIFETIME).await.unwrap()
    }

    /// The first byte of each indexed commit, and which of the first ten blobs have a text.
    async fn kept(&self) -> (Vec<u8>, Vec<u32>) {
        let commits = self.db().indexed_commits(self.repo, 100).await.unwrap();
        let texts = self.db().file_texts(self.repo, &Vec::from_iter((0..10).map(blob))).await.unwrap();
        (
            commits.iter().rev().map(|indexed| indexed.commit.0[0]).collect(),
            (0..10).filter(|number| texts.contains_key(&blob(*number))).collect(),
        )
    }
}

#[tokio::test]
async fn a_listing_comes_back_whole_and_the_next_one_shares_most_of_it() {
    let fixture = Fixture::new().await;
    let mut files: Vec<_> =
        (0..3_000).map(|number| file(&format!("é/{number:04}.txt"), number % 5)).collect();
    files.push(file("é/open.py", 7));
    files.push(ListedFile { no_text: Some(NoText::Secret), ..file("é/secret.py", 7) });
    fixture.index(1, files.clone()).await;
    let parts = fixture.row_count("listing_parts").await;
    assert!(parts > 5);

    files.remove(0);
    fixture.index(2, files.clone()).await;
    assert_eq!(fixture.row_count("listing_parts").await, parts + 1);
    let stored = fixture.store.snapshot(fixture.repo, sha(2)).await.unwrap().unwrap();
    assert!(stored.files == files);
    assert_eq!(stored.snapshot.definitions_named("run").len(), 1);
    let texts = fixture.db().texts_of(fixture.repo, &files).await.unwrap();
    let without_text: Vec<_> =
        texts.iter().filter(|(_, text)| text.is_none()).map(|(path, _)| path).collect();
    assert_eq!(without_text, ["é/secret.py"]);
    let known = fixture.db().known_blobs(fixture.repo, &Vec::from_iter((0..600).map(blob))).await.unwrap();
    assert_eq!((known.len(), known[&blob(7)]), (6, BlobInfo { size: 12, no_text: None }));
    assert!(fixture.store.snapshot(fixture.repo, sha(3)).await.unwrap().is_none());
    assert_eq!(fixture.due_jobs(Lane::Indexes).await, []);
}

#[tokio::test]
async fn an_index_shows_each_state_and_a_request_made_meanwhile_is_not_lost() {
    let fixture = Fixture::new().await;
    let (repo, progress) = (fixture.repo, IndexProgress { done: 3, total: 8 });
    assert_eq!(fixture.state("main").await, IndexState::Absent);
    commit!(fixture, request_index(repo, "main"));
    assert_eq!(fixture.state("main").await, IndexState::Queued);

    let [Job::Index { request: id }] = fixture.due_jobs(Lane::Indexes).await[..] else {
        panic!("not one job")
    };
    let request = commit!(fixture, start_index(id)).unwrap();
    commit!(fixture, pin_index(&request, sha(1)));
    let open = fixture.store.open_snapshot(repo, sha(1)).await.unwrap();
    fixture.db().note_progress(open, progress).await.unwrap();
    for revision in ["main".to_owned(), sha(1).to_string()] {
        assert_eq!(fixture.state(revision).await, IndexState::Running { progress });
    }
    commit!(fixture, request_index(repo, "main"));
    assert_eq!(fixture.due_jobs(Lane::Indexes).await, []);
    fixture.db().complete_snapshot(open, Vec::new()).await.unwrap();
    assert!(commit!(fixture, finish_index(&request, sha(1))));

    commit!(fixture, fail_index(id, "It is gone.".into(), false));
    assert_eq!(fixture.state("main").await, IndexState::Failed { problem: "It is gone.".into() });
    assert_eq!(fixture.db().indexed_revision(repo, "main").await.unwrap(), Some(sha(1)));
    assert_eq!(fixture.state(sha(1)).await, IndexState::Ready { commit: sha(1) });
}

#[tokio::test]
async fn facts_that_are_outdated_or_damaged_lead_to_indexing_again() {
    for harm in [
        "UPDATE snapshots SET facts_version = facts_version - 1",
        "DELETE FROM file_facts",
        "UPDATE file_facts SET data = (SELECT data FROM file_texts)",
        "DELETE FROM listing_parts",
        "UPDATE listing_parts SET data = (SELECT data FROM file_texts)",
    ] {
        let fixture = Fixture::new().await;
        fixture.index(1, modules(&[1])).await;
        fixture.database.sql(harm).await;
        assert!(fixture.store.snapshot(fixture.repo, sha(1)).await.unwrap().is_none(), "{harm}");
        assert_eq!(fixture.state(sha(1)).await, IndexState::Queued, "{harm}");
        assert!(!fixture.store.open_snapshot(fixture.repo, sha(1)).await.unwrap().is_ready, "{harm}");

        fixture.index(1, modules(&[1])).await;
        assert!(!fixture.finish_index(1).await);
        assert!(fixture.store.snapshot(fixture.repo, sha(1)).await.unwrap().is_some(), "{harm}");
    }
}

#[tokio::test]
async fn upkeep_spares_what_is_cited_in_use_or_the_default_branch() {
    let fixture = Fixture::new().await;
    let repo = fixture.repo;
    for commit in 1..=6 {
        fixture.index(commit, modules(&[0, commit.into()])).await;
    }
    fixture.index(7, modules(&[7, 8])).await;
    let refs = Refs { default_branch: Some("main".into()), ..Refs::default() };
    fixture.db().save_refs(repo, &refs).await.unwrap();
    for (branch, commit) in [("main", 3), ("old", 6)] {
        commit!(fixture, request_index(repo, branch));
        fixture.finish_index(commit).await;
    }

    // Its finding cites commit 2, its diff shows blob 7, and the next push replaces it.
    let run = fixture.finished(pushed(1, 1), complete(&[Severity::High])).await;
    let new = Some(FileVersion { path: "a.py".into(), blob: blob(7), mode: FileMode::Regular });
    let change =
        FileChange { kind: ChangeKind::Added, old: None, new, content: Content::Text, edits: Vec::new() };
    fixture.db().save_changes(run, &[change]).await.unwrap();
    fixture.finished(pushed(1, 4), complete(&[])).await;

    assert_eq!(fixture.db().repositories_to_collect(now() - SNAPSHOT_LIFETIME).await.unwrap(), []);
    fixture.age("snapshots", "used_at", TWO_WEEKS_MS).await;
    fixture.age("index_requests", "requested_at", TWO_WEEKS_MS).await;
    fixture.store.snapshot(repo, sha(5)).await.unwrap().unwrap();
    assert_eq!(fixture.db().repositories_to_collect(now() - SNAPSHOT_LIFETIME).await.unwrap(), [repo]);
    assert_eq!(fixture.collect().await, Collection::Done);

    assert_eq!(fixture.kept().await, (vec![2, 3, 4, 5], vec![0, 2, 3, 4, 5, 7]));
    for (table, rows) in [("snapshots", 4), ("listing_parts", 4), ("file_facts", 5), ("index_requests", 1)] {
        assert_eq!(fixture.row_count(table).await, rows, "{table}");
    }
    assert_eq!(fixture.db().indexed_revision(repo, "main").await.unwrap(), Some(sha(3)));
}

#[tokio::test]
async fn upkeep_waits_for_a_live_index_and_an_abandoned_one_cannot_complete() {
    let fixture = Fixture::new().await;
    fixture.index(1, modules(&[1])).await;
    fixture.age("snapshots", "used_at", TWO_WEEKS_MS).await;
    let open = fixture.store.open_snapshot(fixture.repo, sha(2)).await.unwrap();
    assert_eq!(fixture.collect().await, Collection::Interrupted);
    assert_eq!(fixture.kept().await, (vec![1], vec![1]));

    fixture.age("snapshots", "used_at", DAY_MS).await;
    assert_eq!(fixture.state(sha(2)).await, IndexState::Absent);
    assert_eq!(fixture.collect().await, Collection::Done);
    assert!(matches!(fixture.db().complete_snapshot(open, modules(&[1])).await, Err(Error::SnapshotExpired)));
    assert_eq!(fixture.kept().await, (vec![], vec![]));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_index_that_races_with_upkeep_loses_nothing_that_it_found_stored() {
    let fixture = Fixture::new().await;
    let other = connect(&fixture.database).await;
    for round in 1..=12 {
        fixture.age("snapshots", "used_at", TWO_WEEKS_MS).await;
        let index = async {
            tokio::time::sleep(Duration::from_millis(u64::from(round) * 2)).await;
            fixture.index(round, modules(&[1, 2])).await;
        };
        tokio::join!(other.collect(fixture.repo, now() - SNAPSHOT_LIFETIME), index).0.unwrap();
        assert!(fixture.store.snapshot(fixture.repo, sha(round)).await.unwrap().is_some(), "round {round}");
        assert_eq!(fixture.kept().await.1, [1, 2], "round {round}");
    }
}
