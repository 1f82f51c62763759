//! Pushes and their webhooks, while processes are killed and the database is restarted.

use std::cell::Cell;
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tracegate_testkit::database::TestDatabase;
use tracegate_testkit::github::{Delivery, FakePull, HostedRepo, NewPull};
use tracegate_testkit::repo::TestRepo;
use tracegate_testkit::service::{Team, faulty_cart, id, reviewer, shop};

use crate::fleet::{Balancer, Fleet, SERVERS, WORKERS};
use crate::{Dice, figure, setup, verdict};

const HEADS_PER_PULL: usize = 4;
const PULLS_PER_REPOSITORY: usize = 20;
/// Keeps reviews in flight for long enough to be killed, and superseded.
const MODEL_DELAY: Duration = Duration::from_millis(50);
const BETWEEN_PUSHES: Duration = Duration::from_millis(50);
const BETWEEN_KILLS: Duration = Duration::from_secs(3);
const DRAIN_PATIENCE: Duration = Duration::from_secs(30 * 60);

struct Shop {
    id: i64,
    source: TestRepo,
    hosted: HostedRepo,
}

/// A pull request, and all that was pushed to it.
#[derive(Default)]
pub struct Change {
    pub repo: i64,
    pub pull: Option<FakePull>,
    pub heads: Vec<String>,
    pub deliveries: Vec<String>,
}

impl Change {
    /// The fault stays, and each head differs, so each that is reached takes a review.
    async fn push(&mut self, shop: &Shop, branch: &str) -> Delivery {
        match self.pull {
            Some(_) => shop.source.checkout(branch),
            None => shop.source.checkout("main").branch(branch),
        };
        let cart = format!("{}\n\nREVISION = \"{branch}-{}\"\n", faulty_cart(), self.heads.len());
        self.heads.push(shop.source.write("cart.py", cart).commit("Revise the cart"));
        let delivery = match &self.pull {
            Some(pull) => pull.push(&shop.source).await,
            None => self
                .pull
                .insert(shop.hosted.open_pull(&shop.source, NewPull::from_branch(branch)).await)
                .delivery("opened"),
        };
        self.repo = shop.id;
        self.deliveries.push(delivery.id.clone());
        delivery
    }
}

async fn open_shop(team: &Team, number: usize) -> Shop {
    let source = shop();
    let hosted = team.github.add_repository(&format!("acme/shop{number}"), &source);
    let id = id(&team
        .admin
        .enrol(json!({"repository": hosted.clone_url(), "kind": "github", "payer": "mine"}))
        .await);
    team.admin
        .put(&format!("/api/v1/repositories/{id}/publishing"), json!({"mode": "automatic"}))
        .await
        .expect(204);
    Shop { id, source, hosted }
}

/// The lane of upkeep holds those that recur.
async fn jobs_left(database: &TestDatabase) -> usize {
    database.sql("SELECT id FROM jobs WHERE lane <> 'upkeep' AND state <> 'dead'").await.len()
}

pub async fn run(webhooks: usize, mut dice: Dice) {
    println!(
        "\n{SERVERS} servers and {WORKERS} workers take {webhooks} webhooks, a fifth of them repeats, under faults"
    );
    let pushes = webhooks * 4 / 5;
    let mut changes: Vec<_> = (0..pushes / HEADS_PER_PULL).map(|_| Change::default()).collect();
    let service = setup().await.with("TRACEGATE_LEASE_SECONDS", "10").server().await;
    let mut first_worker = service.worker().await;
    let mut team = Team::around(service).await;
    let mut shops = Vec::new();
    for number in 0..changes.len().div_ceil(PULLS_PER_REPOSITORY) {
        shops.push(open_shop(&team, number).await);
    }
    first_worker.terminate().await;
    team.service.process.terminate().await;
    team.github.pause_deliveries();
    team.provider.set_script(|request| reviewer().answer(request).delayed(MODEL_DELAY));
    let setup = team.service.setup.with("TRACEGATE_PUBLIC_URL", "https://tracegate.example.com");

    let (balancer, started, is_sent, mut fate) =
        (Balancer::default(), Instant::now(), Cell::new(false), Dice(!dice.0));
    let mut fleet = Fleet::start(&setup, balancer.clone());
    let mut is_restarted = false;
    let pushing = async {
        let mut left: Vec<usize> = (0..pushes).map(|push| push % changes.len()).collect();
        let mut sends = JoinSet::new();
        while !left.is_empty() {
            let at = left.swap_remove(dice.below(left.len()));
            let shop = &shops[at % shops.len()];
            let delivery = changes[at].push(shop, &format!("change{at}")).await;
            // Some repeats race the original, and others come after later pushes.
            let repeat = left.len().is_multiple_of(4).then(|| dice.below(2) * dice.below(5_000));
            for delay in [0].into_iter().chain(repeat) {
                let send = balancer.clone().deliver(
                    delivery.clone(),
                    shop.hosted.hooks().remove(0),
                    dice.below(SERVERS),
                );
                sends.spawn(async move {
                    sleep(Duration::from_millis(delay as u64)).await;
                    send.await
                });
            }
            if left.len() == pushes / 2 {
                is_restarted = setup.database.restart_server();
            }
            sleep(BETWEEN_PUSHES).await;
        }
        let failures = sends.join_all().await;
        is_sent.set(true);
        (failures, started.elapsed())
    };
    let killing = async {
        let mut last_kill = Instant::now();
        while !is_sent.get() || jobs_left(&setup.database).await > 0 {
            assert!(started.elapsed() < DRAIN_PATIENCE, "the queue did not drain");
            fleet.supervise();
            if last_kill.elapsed() > BETWEEN_KILLS * if is_sent.get() { 4 } else { 1 } {
                fleet.kill_one(&mut fate);
                last_kill = Instant::now();
            }
            sleep(Duration::from_millis(300)).await;
        }
    };
    let ((failures, sent_in), ()) = tokio::join!(pushing, killing);

    figure("webhooks accepted", failures.len());
    figure("sends that failed, and were made again", failures.iter().sum::<usize>());
    figure("servers killed", fleet.killed_servers);
    figure("workers killed", fleet.killed_workers);
    figure("the database was crashed and restarted", if is_restarted { "once" } else { "NEVER" });
    figure("seconds until the last was accepted", sent_in.as_secs());
    figure("seconds until the queue was empty", started.elapsed().as_secs());
    verdict::check(&setup.database, &changes).await;
}
