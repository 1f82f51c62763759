use std::time::Duration;

use tracegate_domain::*;
// By name, since the domain has a `Claim` too.
use tracegate_store::Claim;
use tracegate_store::*;
use tracegate_testkit::database::TestDatabase;

/// Longer than any test: a lease or a wait that does not end by itself.
pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY_MS: i64 = 24 * 3600 * 1000;

/// Commits a transaction of one call, and gives that call's result.
macro_rules! commit {
    ($store:expr, $($call:tt)+) => {{
        let mut tx = $store.begin().await.unwrap();
        let result = tx.$($call)+.await.unwrap();
        tx.commit().await.unwrap();
        result
    }};
}
pub(crate) use commit;

pub async fn connect(database: &TestDatabase) -> Store {
    Store::connect(&Database::Url(database.url().into())).await.unwrap()
}

/// A migrated database with one repository.
pub struct Fixture {
    pub database: TestDatabase,
    pub store: Store,
    pub repo: RepoId,
}

impl Fixture {
    pub async fn new() -> Self {
        let database = TestDatabase::new().await;
        let store = connect(&database).await;
        store.migrate().await.unwrap();
        let repo = store.db().create_repository(new_repository("shop")).await.unwrap();
        Self { database, store, repo }
    }

    pub fn db(&self) -> Db {
        self.store.db()
    }

    pub async fn begin(&self) -> Result<Tx> {
        self.store.begin().await
    }

    /// Stores with pools of their own, as other processes have.
    pub async fn processes(&self, count: usize) -> Vec<Store> {
        futures::future::join_all((0..count).map(|_| connect(&self.database))).await
    }

    pub async fn repository(&self) -> Repository {
        self.db().repository(self.repo).await.unwrap().unwrap()
    }

    pub async fn user(&self, login: &str, is_admin: bool) -> User {
        let id = self.db().create_user(login, "hash".into(), is_admin).await.unwrap();
        self.db().user(id).await.unwrap().unwrap()
    }

    pub async fn vault(&self) -> Vault {
        self.db().open_vault(&MasterKey::generate().unwrap().into()).await.unwrap()
    }

    pub async fn observe(&self, request: PullRequest) -> Admission {
        let repository = self.repository().await;
        commit!(self, observe(&repository, &sighting(request))).1
    }

    pub async fn pull(&self, number: i64) -> Pull {
        self.db().pull_at(self.repo, &number.to_string()).await.unwrap().unwrap()
    }

    pub async fn run(&self, id: RunId) -> Run {
        self.db().run(id).await.unwrap().unwrap()
    }

    pub async fn queued(&self, request: PullRequest) -> RunId {
        started(self.observe(request).await)
    }

    pub async fn running(&self, request: PullRequest) -> RunId {
        let run = self.queued(request).await;
        assert!(commit!(self, move_run(run, RunStatus::Running, None)));
        run
    }

    pub async fn finished(&self, request: PullRequest, report: Report) -> RunId {
        let run = self.running(request).await;
        commit!(self, finish_run(run, &report));
        run
    }

    pub async fn claim(&self, lane: Lane) -> Option<Claim> {
        self.db().claim(lane, HOUR).await.unwrap()
    }

    /// Claims all that is due.
    pub async fn due_jobs(&self, lane: Lane) -> Vec<Job> {
        let mut jobs = Vec::new();
        while let Some(claim) = self.claim(lane).await {
            jobs.push(claim.job);
        }
        jobs
    }

    pub async fn row_count(&self, table: &str) -> usize {
        self.database.sql(&format!("SELECT 1 FROM {table}")).await.len()
    }

    /// Moves a column of times into the past.
    pub async fn age(&self, table: &str, column: &str, millis: i64) {
        self.database.sql(&format!("UPDATE {table} SET {column} = {column} - {millis}")).await;
    }
}

pub fn new_repository(name: &str) -> NewRepository {
    let origin = Origin::Git { url: format!("https://example.com/{name}.git").parse().unwrap() };
    NewRepository { name: name.into(), origin, token_owner_id: None, payer: Payer::Nobody }
}

pub fn sha(byte: u8) -> CommitSha {
    CommitSha([byte; 20])
}

/// Opened after the repository was enrolled, and so no backlog.
pub fn request(number: i64) -> PullRequest {
    PullRequest {
        number,
        title: "Round totals".into(),
        description: "To the cent.".into(),
        author: "author".into(),
        author_is_bot: false,
        from_outsider: false,
        state: PullState::Open,
        draft: false,
        labels: Vec::new(),
        base_ref: "main".into(),
        base_sha: sha(0),
        head_ref: "round".into(),
        head_sha: sha(1),
        url: format!("https://example.com/shop/pull/{number}"),
        created_at: Timestamp(i64::MAX),
        updated_at: Timestamp(1),
    }
}

/// The pull request after push number `push`.
pub fn pushed(number: i64, push: u8) -> PullRequest {
    PullRequest { head_sha: sha(push), updated_at: Timestamp(push.into()), ..request(number) }
}

pub fn sighting(request: PullRequest) -> Sighting {
    Sighting { request, asked_at: Timestamp(1), announced: false }
}

#[track_caller]
pub fn started(admission: Admission) -> RunId {
    let Admission::Started(run) = admission else { panic!("no review started: {admission:?}") };
    run
}

pub fn cause(kind: CauseKind) -> Cause {
    Cause::new(kind, "Something happened.")
}

pub fn step(name: impl ToString) -> TraceEvent {
    TraceEvent::StepStarted { step: name.to_string(), node: Node::Planner, title: "Plan".into() }
}

pub fn usage(tokens: u64) -> Usage {
    Usage { calls: 1, input_tokens: tokens, ..Usage::default() }
}

pub fn key(key: &str) -> tracegate_domain::ModelSecrets {
    tracegate_domain::ModelSecrets { key: Some(key.into()), ..Default::default() }
}

pub fn profile(base_url: &str) -> ModelProfile {
    ModelProfile::new(Preset::Custom, base_url.parse().unwrap(), "small".into())
}

pub fn complete(severities: &[Severity]) -> Report {
    let finding = |(line, &severity)| {
        let (path, commit) = ("total.py".into(), tracegate_domain::CommitSha([2; 20]));
        let quote = "int(total)".into();
        let evidence = tracegate_domain::Evidence { path, commit, start_line: line, end_line: line, quote };
        Finding {
            fingerprint: format!("{line:016x}"),
            explanation: "`int` truncates.".into(),
            ..Finding::new(FindingSource::Model, "correctness", severity, "Totals are cut off", evidence)
        }
    };
    Report {
        findings: (1..).zip(severities).map(finding).collect(),
        ..Report::empty(RunStatus::Complete, None)
    }
}

pub fn delivery(repo: RepoId, guid: &str) -> NewDelivery<'_> {
    NewDelivery { hook: tracegate_store::Hook::Repository(repo), guid, event: "pull_request", payload: b"{}" }
}

/// Whether the signal has come, or comes. A broken one fails the test only after a long wait.
pub async fn is_signalled(subscription: &mut Subscription) -> bool {
    tokio::time::timeout(Duration::from_secs(30), subscription.wait(HOUR)).await.is_ok()
}
