//! An installation of any size: one review that really ran, and copies of its rows, made by the database itself.
//!
//! Each repository has 100 pull requests from the last year, of which the newest ten are open, and each of those has a
//! review with ten findings and six model calls. There are two users for each repository, each a member of five.

use reqwest::Method;
use serde_json::json;
use tracegate_store::{Database, Store, now};
use tracegate_testkit::database::{Kind, TestDatabase};
use tracegate_testkit::github::NewPull;
use tracegate_testkit::service::{CART, Person, Setup, Team, workshop};

const YEAR_MS: usize = 365 * 24 * 60 * 60 * 1000;
const TRANSCRIPT: &str = r#"{"type":"user","sessionId":"s1","uuid":"u0","parentUuid":null,"isSidechain":false,"cwd":"/shop","version":"2.1.0","timestamp":"2026-01-01T10:00:00.000Z","message":{"role":"user","content":"Tidy the totals."}}
"#;

pub struct Installation {
    pub team: Team,
    /// Of the first repository, and of four others.
    pub member: Person,
}

impl Installation {
    pub async fn of(repositories: usize) -> Self {
        let service = Setup::new(env!("CARGO_BIN_EXE_tracegate"))
            .await
            .with("TRACEGATE_REQUESTS_PER_MINUTE", "0")
            .server()
            .await;
        let mut worker = service.worker().await;
        let team = Team::around(service).await;
        let member = team.admin.invite("author", Some(team.repo), "member").await;
        let pull = team.open(NewPull::from_branch("faulty").titled("Tidy the totals")).await;
        team.review_of(&pull, "complete").await;
        let patch = workshop::diff_of(&team.source, &[("cart.py", CART)]);
        let fix = json!({"patch": patch, "mode": "propose_only"});
        team.admin.post(&team.api("/findings/1/fixes"), fix).await.expect(202);
        team.admin
            .send(team.admin.request(Method::POST, &team.api("/sessions")).body(TRANSCRIPT))
            .await
            .expect(201);
        let model = json!({"preset": "custom", "base_url": team.provider.base_url(), "model": "scripted"});
        team.admin.put("/api/v1/admin/model", model).await.expect(204);
        team.at_rest().await;
        worker.terminate().await;
        fill(&team.service.setup.database, repositories).await;
        // As a worker does each hour.
        let store = Store::connect(&Database::Url(team.service.setup.database.url().into()))
            .await
            .expect("the database");
        store.db().sum_spending_ahead().await.expect("the sums");
        Self { team, member }
    }

    pub async fn size(&self) -> String {
        let mut counts = Vec::new();
        for table in ["repositories", "pulls", "findings", "users", "spending"] {
            let count = self.team.service.setup.database.sql(&format!("SELECT COUNT(*) FROM {table}")).await;
            counts.push(format!("{} {table}", count.concat().concat()));
        }
        counts.join(", ")
    }
}

struct Copier<'a>(&'a TestDatabase);

impl Copier<'_> {
    /// A copy of each row that matches `template` for each `n` in `range`. `changes` is `column = expression; ...`.
    /// The ids of a table that it does not set count on by themselves.
    async fn copy(&self, table: &str, template: &str, [first, last]: [usize; 2], changes: String) {
        let changes: Vec<_> =
            changes.split(';').filter_map(|change| change.trim().split_once(" = ")).collect();
        let quote = if self.0.kind() == Kind::MySql { '`' } else { '"' };
        let (mut names, mut values) = (Vec::new(), Vec::new());
        for column in self.0.columns(table).await {
            let changed =
                changes.iter().find(|(name, _)| *name == column).map(|(_, value)| (*value).to_owned());
            if changed.is_some() || column != "id" {
                names.push(format!("{quote}{column}{quote}"));
                values.push(changed.unwrap_or(format!("t.{column}")));
            }
        }
        let (names, values) = (names.join(", "), values.join(", "));
        let from =
            format!("(SELECT * FROM {table} WHERE {template}) t, numbers WHERE n BETWEEN {first} AND {last}");
        self.0
            .sql(&format!("INSERT INTO {table} ({names}) SELECT {values} FROM {from} ORDER BY numbers.n"))
            .await;
    }

    async fn count_to(&self, last: usize) {
        self.0.sql("CREATE TABLE numbers (n BIGINT PRIMARY KEY); INSERT INTO numbers VALUES (1)").await;
        let mut have = 1;
        while have < last {
            self.0
                .sql(&format!(
                    "INSERT INTO numbers SELECT n + {have} FROM numbers WHERE n <= {}",
                    last - have
                ))
                .await;
            have *= 2;
        }
    }
}

async fn fill(database: &TestDatabase, repos: usize) {
    let (users, pulls, copier) = (2 * repos, 100 * repos, Copier(database));
    copier.count_to(10 * pulls).await;
    // Of the pull request with this id, and of its run, which has the same.
    let repo = |pull: &str| format!("1 + ({pull}) % {repos}");
    let time = |pull: &str| format!("{} + ({pull}) * {}", now().0 - YEAR_MS as i64 - 60_000, YEAR_MS / pulls);
    let (own_repo, own_time, open) = (repo("n"), time("n"), pulls - pulls / 10);
    // Spread by a prime, so that each kind is in each repository.
    let pick = |prime: usize, chosen: &str, usual: &str| {
        format!("CASE WHEN n % {prime} = 0 THEN {chosen} ELSE {usual} END")
    };

    copier.copy("users", "id = 2", [3, users], "id = n; login = CONCAT('user', n)".into()).await;
    let changes = "id = n; name = CONCAT('acme/part', n); sort_name = CONCAT('acme/part', n); origin_hash = CONCAT('', n)";
    copier.copy("repositories", "id = 1", [2, repos], changes.into()).await;
    let changes = "id = n * 100 + 3; job = CONCAT('{\"kind\":\"sync\",\"repo\":', n, '}'); repo_id = n";
    copier.copy("jobs", "id = 103", [2, repos], changes.into()).await;
    for step in 0..5 {
        let changes = format!("user_id = n; repo_id = 1 + (n - 2 + {step}) % {repos}");
        copier
            .copy("members", "user_id = 2 AND repo_id = 1", [if step == 0 { 3 } else { 2 }, users], changes)
            .await;
    }

    let changes = format!(
        "id = n; repo_id = {own_repo}; slug = CONCAT('', n); latest_run_id = {}; updated_at = {own_time};
        state = CASE WHEN n > {open} THEN 'open' ELSE 'merged' END; checks_state = {}; worst = {};
        search_text = CONCAT('#', n, ' tidy the totals @user', n % {users}, ' faulty')",
        pick(13, "NULL", "n"),
        pick(7, "'failure'", "'success'"),
        pick(97, "'critical'", &pick(3, "'high'", "'low'")),
    );
    copier.copy("pulls", "id = 1", [2, pulls], changes).await;
    let integer = if database.kind() == Kind::MySql { "SIGNED" } else { "INTEGER" };
    let trigrams = format!(
        "INSERT INTO pull_trigrams (trigram, pull_id) SELECT DISTINCT trigram, id FROM \
        (SELECT substr(search_text, CAST(n AS {integer}), 3) AS trigram, id FROM pulls, numbers WHERE id > 1 AND n < 50) t \
        WHERE trigram LIKE '___' AND trigram NOT LIKE '% %' ORDER BY 1, 2"
    );
    database.sql(&trigrams).await;
    let changes = format!(
        "id = n; repo_id = {own_repo}; pull_id = n; created_at = {own_time};
        status = CASE WHEN n > {} THEN 'running' ELSE {} END",
        pulls - pulls / 200,
        pick(11, "'partial'", "'complete'"),
    );
    copier.copy("runs", "id = 1", [2, pulls], changes).await;
    copier.copy("run_events", "run_id = 1 AND seq <= 3", [2, pulls], "run_id = n".into()).await;
    copier.copy("run_documents", "run_id = 1 AND name = 'wording'", [2, pulls], "run_id = n".into()).await;
    let changes = format!(
        "run_id = n; repo_id = {own_repo}; user_id = 1 + n % {users}; at = {own_time};
        day = {own_time} - ({own_time}) % 86400000; known_cost_micros = n % 1009"
    );
    copier.copy("spending", "run_id = 1", [2, pulls], changes).await;

    let pull = format!("1 + (n - 1) % {pulls}");
    let changes = format!(
        "id = n; pull_id = {pull}; repo_id = CASE WHEN {pull} = 1 THEN 1 ELSE {} END; fingerprint = CONCAT('', n);
        first_run_id = {pull}; last_run_id = {pull}",
        repo(&pull)
    );
    copier.copy("findings", "id = 1", [2, 10 * pulls], changes).await;
    copier.copy("finding_history", "id = 1", [2, 10 * pulls], "finding_id = n".into()).await;
    let changes = format!("repo_id = {own_repo}; pull_id = n; finding_id = n; run_id = n");
    copier.copy("fixes", "id = 1", [2, pulls / 20], changes).await;
    // A copy does not open, so none goes where it would be read.
    let changes = format!("repo_id = 6 + n % {}; identity = CONCAT('', n)", repos - 5);
    copier.copy("agent_sessions", "id = 1", [2, pulls / 10], changes).await;

    // Of the last three months, and of the last two weeks.
    let recent = [pulls - pulls / 4, pulls];
    copier
        .copy("notices", "id = 1", recent, format!("id = n; repo_id = {own_repo}; created_at = {own_time}"))
        .await;
    copier
        .copy("notice_readers", "notice_id = 1", recent, format!("notice_id = n; user_id = 2 + n % {users}"))
        .await;
    // An administrator is told of each repository's troubles.
    database.sql("INSERT INTO notice_readers (user_id, notice_id, seen) SELECT 1, id, 0 FROM notices WHERE id > 9 AND id % 11 = 0").await;
    let changes = format!("repo_id = {own_repo}; guid = CONCAT('', n)");
    copier.copy("deliveries", "id = 1", [2, pulls / 2], changes).await;

    database.sql("DROP TABLE numbers").await;
    // A database that has grown slowly has done this by itself.
    match database.kind() {
        Kind::Sqlite => drop(database.sql("PRAGMA wal_checkpoint(TRUNCATE)").await),
        Kind::Postgres => drop(database.sql("VACUUM ANALYZE").await),
        Kind::MySql => {
            drop(database.sql(&format!("ANALYZE TABLE {}", database.tables().await.join(", "))).await)
        }
    }
}
