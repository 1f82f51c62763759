use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::{Value, json};
use sqlx::{Connection, MySqlConnection, PgConnection, SqliteConnection};
use tracegate_testkit::database::{Kind, TestDatabase};
use tracegate_testkit::github::{Delivery, NewPull};
use tracegate_testkit::service::{Team, eventually};

use crate::figures::{against_target, heading, median, time, timed};
use crate::{Sizes, setup};

/// As large as GitHub's own examples of a pull request event.
const PAYLOAD_BYTES: usize = 25_000;
/// A worker that is not woken looks once a second, which makes a median of 500 ms.
const WOKEN_WITHIN_MS: f64 = 100.0;

/// One open connection, and a table of its own in the service's database.
enum Floor {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
    MySql(MySqlConnection),
}

impl Floor {
    async fn on(database: &TestDatabase) -> sqlx::Result<Self> {
        let url = database.url();
        let (floor, columns) = match database.kind() {
            Kind::Sqlite => {
                (Self::Sqlite(SqliteConnection::connect(&url).await?), "id INTEGER PRIMARY KEY, payload BLOB")
            }
            Kind::Postgres => (
                Self::Postgres(PgConnection::connect(&url).await?),
                "id BIGSERIAL PRIMARY KEY, payload BYTEA",
            ),
            Kind::MySql => (
                Self::MySql(MySqlConnection::connect(&url).await?),
                "id SERIAL PRIMARY KEY, payload LONGBLOB",
            ),
        };
        database.sql(&format!("CREATE TABLE payloads ({columns})")).await;
        Ok(floor)
    }

    async fn insert(&mut self, payload: &[u8]) {
        const INSERT: &str = "INSERT INTO payloads (payload) VALUES (?)";
        const NUMBERED: &str = "INSERT INTO payloads (payload) VALUES ($1)";
        let inserted = match self {
            Self::Sqlite(connection) => sqlx::query(INSERT).bind(payload).execute(connection).await.map(drop),
            Self::Postgres(connection) => {
                sqlx::query(NUMBERED).bind(payload).execute(connection).await.map(drop)
            }
            Self::MySql(connection) => sqlx::query(INSERT).bind(payload).execute(connection).await.map(drop),
        };
        inserted.expect("the payload is stored");
    }
}

/// Most of a real payload is addresses.
fn at_full_size(mut delivery: Delivery) -> Delivery {
    let missing = PAYLOAD_BYTES - delivery.payload.to_string().len();
    let link = |number: usize| {
        format!(
            "https://example.com/repos/acme/shop/resources/{:016x}",
            number.wrapping_mul(0x9e37_79b9_7f4a_7c15)
        )
    };
    delivery.payload["links"] =
        (0..missing / json!([link(0)]).to_string().len()).map(link).collect::<Value>();
    delivery
}

/// From the first byte sent to the 202, on a connection that is open.
async fn deliver(team: &Team, delivery: &Delivery) -> Duration {
    let hook = team.hosted.hooks().remove(0);
    let (headers, body) = delivery.request(&hook);
    let request = team.admin.request(Method::POST, &hook.url).body(body);
    let request = headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
    timed(async { team.admin.send(request).await.expect(202) }).await
}

pub async fn accepting(sizes: &Sizes) {
    heading("Accepting a webhook of 25 kB, with no worker running");
    let service = setup().await.server().await;
    let mut worker = service.worker().await;
    let team = Team::around(service).await;
    worker.terminate().await;
    let pull = team.open(NewPull::from_branch("change")).await;
    let mut floor = Floor::on(&team.service.setup.database).await.expect("a connection");

    let (mut webhooks, mut inserts, mut round_trips) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..sizes.requests {
        let delivery = at_full_size(pull.delivery("opened"));
        webhooks.push(deliver(&team, &delivery).await);
        inserts.push(timed(floor.insert(delivery.payload.to_string().as_bytes())).await);
        round_trips.push(timed(async { team.admin.get("/healthz").await.expect(200) }).await);
    }
    let (webhook, insert) = (median(webhooks), median(inserts));
    time("the webhook, over HTTP", webhook);
    time("one durable insert of its payload", insert);
    time("HTTP alone (/healthz)", median(round_trips));
    against_target("webhook / insert", webhook.div_duration_f64(insert), "", 2.0);
}

pub async fn waking(sizes: &Sizes) {
    heading("From a webhook's 202 to the worker's first request to GitHub");
    let together = wake_up(&Team::around(setup().await.up().await).await, sizes).await;
    against_target("under `up`", together.as_secs_f64() * 1000.0, "ms", WOKEN_WITHIN_MS);

    let service = setup().await.server().await;
    let _worker = service.worker().await;
    let kind = service.setup.database.kind();
    let apart = wake_up(&Team::around(service).await, sizes).await;
    match kind {
        Kind::Postgres => {
            against_target("in separate processes", apart.as_secs_f64() * 1000.0, "ms", WOKEN_WITHIN_MS)
        }
        _ => time("in separate processes (polled: nearly the worst case)", apart),
    }
}

async fn wake_up(team: &Team, sizes: &Sizes) -> Duration {
    let pull = team.open(NewPull::from_branch("change").draft()).await;
    let mut delays = Vec::new();
    for _ in 0..sizes.repeats {
        team.at_rest().await;
        let before = team.github.requests().len();
        deliver(team, &pull.delivery("edited")).await;
        let accepted = Instant::now();
        let first =
            eventually(async || team.github.requests().get(before).cloned().ok_or("no request".to_owned()))
                .await;
        delays.push(first.answered.saturating_duration_since(accepted));
    }
    median(delays)
}
