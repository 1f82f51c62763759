use futures::future::join_all;
use tracegate_domain::*;
use tracegate_store::{Purse, RunModel, RunRequest, current_attempt};

use crate::fixture::*;

fn added(path: &str) -> FileChange {
    let new = FileVersion { path: path.into(), blob: BlobId([1; 20]), mode: FileMode::Regular };
    FileChange {
        kind: ChangeKind::Added,
        old: None,
        new: Some(new),
        content: Content::Text,
        edits: Vec::new(),
    }
}

fn noted(path: &str, coverage: Coverage, reason: Option<CoverageReason>) -> TraceEvent {
    TraceEvent::Ledger {
        entries: vec![LedgerEntry { coverage, reason, ..LedgerEntry::pending(&added(path)) }],
    }
}

async fn ledger(fixture: &Fixture, run: RunId) -> Vec<(Coverage, Option<CoverageReason>)> {
    let report = fixture.db().report(&fixture.run(run).await).await.unwrap();
    report.files.iter().map(|entry| (entry.coverage, entry.reason)).collect()
}

#[tokio::test]
async fn a_reader_sees_every_event_once_and_in_order_while_several_append() {
    let fixture = Fixture::new().await;
    let run = fixture.queued(request(1)).await;
    let writers = fixture.processes(4).await.into_iter().map(|store| async move {
        for batch in 0..10 {
            commit!(store, append_events(run, (0..batch).map(step).collect()));
        }
    });
    let reader = async {
        let mut seen = 0;
        while seen < 180 {
            for event in fixture.db().events(run, seen).await.unwrap() {
                seen += 1;
                assert_eq!(event.seq, seen);
            }
        }
    };
    futures::join!(join_all(writers), reader);
    assert_eq!(fixture.run(run).await.last_event, 180);
}

#[tokio::test]
async fn a_finished_run_keeps_its_report_and_its_cost_and_never_changes() {
    let fixture = Fixture::new().await;
    let mut db = fixture.db();
    let run = fixture.running(request(1)).await;
    let model = RunModel {
        endpoint: "https://example.com".into(),
        name: "small".into(),
        light_name: None,
        settings_hash: "1".into(),
    };
    db.set_run_model(run, model.clone()).await.unwrap();
    commit!(
        fixture,
        save_model_reply(tracegate_store::ReplyOwner::Run(run), Purse::Shared, "asked", b"first", usage(5))
    );
    commit!(
        fixture,
        save_model_reply(tracegate_store::ReplyOwner::Run(run), Purse::Shared, "asked", b"second", usage(7))
    );
    assert_eq!(
        db.model_reply(tracegate_store::ReplyOwner::Run(run), "asked").await.unwrap().unwrap(),
        b"first"
    );
    assert_eq!(db.model_reply(tracegate_store::ReplyOwner::Run(run), "other").await.unwrap(), None);

    let report = complete(&[Severity::High, Severity::Low]);
    commit!(fixture, finish_run(run, &report));
    commit!(fixture, finish_run(run, &complete(&[])));
    assert!(!commit!(fixture, move_run(run, RunStatus::Running, None)));

    let stored = fixture.run(run).await;
    assert_eq!((stored.verdict().text.as_str(), &stored.model), ("2 findings", &Some(model)));
    assert!(stored.ended_at.is_some());
    let usage = Usage { calls: 2, ..usage(12) };
    assert_eq!(db.report(&stored).await.unwrap(), Report { usage, ..report });
    assert_eq!(db.model_reply(tracegate_store::ReplyOwner::Run(run), "asked").await.unwrap(), None);
}

#[tokio::test]
async fn no_file_of_an_interrupted_run_counts_as_reviewed() {
    use Coverage::{Failed, Pending, Reviewed, Skipped};
    use CoverageReason::{Binary, Interrupted, ModelError};
    let fixture = Fixture::new().await;
    let run = fixture.running(request(1)).await;
    assert_eq!(fixture.db().changes(run).await.unwrap(), None);
    commit!(fixture, save_changes(run, &["a", "b", "c", "d"].map(added)));
    commit!(fixture, append_events(run, vec![noted("a", Reviewed, None)]));

    commit!(fixture, move_run(run, RunStatus::Running, None));
    let notes = [("b", Reviewed, None), ("c", Skipped, Some(Binary)), ("d", Failed, Some(ModelError))];
    commit!(
        fixture,
        append_events(run, notes.map(|(path, coverage, why)| noted(path, coverage, why)).into())
    );
    assert_eq!(current_attempt(&fixture.db().events(run, 0).await.unwrap()).len(), 4);
    let settled = [(Skipped, Some(Binary)), (Failed, Some(ModelError))];
    assert_eq!(ledger(&fixture, run).await, [[(Pending, None), (Reviewed, None)], settled].concat());

    commit!(fixture, move_run(run, RunStatus::Cancelled, Some(cause(CauseKind::Cancelled))));
    assert_eq!(ledger(&fixture, run).await, [[(Skipped, Some(Interrupted)); 2], settled].concat());
    let report = fixture.db().report(&fixture.run(run).await).await.unwrap();
    assert_eq!((report.status, report.cause), (RunStatus::Cancelled, Some(cause(CauseKind::Cancelled))));
}

#[tokio::test]
async fn a_run_keeps_the_wording_that_it_was_queued_with() {
    let fixture = Fixture::new().await;
    let run = fixture.queued(request(1)).await;
    fixture.observe(PullRequest { title: "Edited".into(), ..request(1) }).await;
    assert_eq!(fixture.pull(1).await.title, "Edited");
    assert_eq!(fixture.db().wording(run).await.unwrap(), ("Round totals".into(), "To the cent.".into()));
}

#[tokio::test]
async fn earlier_runs_of_a_comparison_go_stale_only_when_its_commits_move() {
    let fixture = Fixture::new().await;
    let pull = commit!(fixture, lock_comparison(fixture.repo, "main", "topic"));
    assert_eq!(commit!(fixture, lock_comparison(fixture.repo, "main", "topic")).id, pull.id);
    assert_ne!(commit!(fixture, lock_comparison(fixture.repo, "main", "Topic")).id, pull.id);

    for (base, head, current) in [(1, 2, 1), (1, 2, 2), (1, 3, 1), (4, 3, 1)] {
        let run = fixture.run(commit!(fixture, start_run(&pull, RunRequest::Automatic))).await;
        commit!(fixture, pin_run(&run, sha(base), sha(head)));
        let runs = fixture.db().runs_of(pull.id).await.unwrap();
        assert_eq!(runs.iter().filter(|run| !run.stale).count(), current);
        let pull = fixture.db().pull(pull.id).await.unwrap().unwrap();
        let latest = fixture.db().latest_run(&pull).await.unwrap().unwrap();
        assert_eq!((latest.id, latest.stale, pull.head_sha), (run.id, false, Some(sha(head))));
    }
}

#[tokio::test]
async fn checks_belong_to_one_head() {
    let fixture = Fixture::new().await;
    let (mut db, repo) = (fixture.db(), fixture.repo);
    fixture.observe(request(1)).await;
    let id = fixture.pull(1).await.id;
    let checks = |state| {
        [CheckState::Success, state].map(|state| Check { name: "ci".into(), state, url: None, problem: None })
    };

    for state in [CheckState::Unknown, CheckState::Pending, CheckState::Failure] {
        db.save_checks(id, sha(1), checks(state).into()).await.unwrap();
        assert_eq!(fixture.pull(1).await.checks_state, Some(state));
    }
    assert_eq!(db.open_pulls_updated_after(repo, Timestamp(0)).await.unwrap().len(), 1);
    fixture.observe(pushed(1, 2)).await;
    db.save_checks(id, sha(1), checks(CheckState::Success).into()).await.unwrap();
    assert_eq!(fixture.pull(1).await.checks, None);
    assert!(db.open_pulls_updated_after(repo, Timestamp(2)).await.unwrap().is_empty());
    assert!(db.open_pulls_with_head(repo, sha(1)).await.unwrap().is_empty());
    assert_eq!(db.open_pulls_with_head(repo, sha(2)).await.unwrap()[0].id, id);
}
