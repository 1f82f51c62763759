//! Pushes and their webhooks, while processes are killed and the database is restarted.

use std::cell::{Cell, RefCell};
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
/// Webhooks are held back and sent together, so that they race each other and a kill meets some in flight.
const PUSHES_PER_BURST: usize = 16;
const BETWEEN_KILLS: Duration = Duration::from_secs(10);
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

    let (balancer, started) = (Balancer::default(), Instant::now());
    let fleet = RefCell::new(Fleet::start(&setup, balancer.clone(), Dice(!dice.0)));
    let (is_sent, mut is_restarted) = (Cell::new(false), false);
    let pushing = async {
        let mut left: Vec<usize> = (0..pushes).map(|push| push % changes.len()).collect();
        let (mut sends, mut burst) = (JoinSet::new(), Vec::new());
        while !left.is_empty() {
            let at = left.swap_remove(dice.below(left.len()));
            let shop = &shops[at % shops.len()];
            let delivery = changes[at].push(shop, &format!("change{at}")).await;
            // Some repeats race the original, and others come after later pushes.
            let repeat = left.len().is_multiple_of(4).then(|| dice.below(2) * dice.below(10_000));
            for delay in [0].into_iter().chain(repeat) {
                let send = balancer.clone().deliver(
                    delivery.clone(),
                    shop.hosted.hooks().remove(0),
                    dice.below(SERVERS),
                );
                burst.push(async move {
                    sleep(Duration::from_millis(delay as u64)).await;
                    send.await
                });
            }
            tokio::task::yield_now().await;
            if left.len().is_multiple_of(PUSHES_PER_BURST) {
                sends.extend(burst.drain(..));
                sleep(Duration::from_millis(dice.below(60) as u64)).await;
                fleet.borrow_mut().kill_one();
                is_restarted = is_restarted || (left.len() <= pushes / 2 && setup.database.restart_server());
            }
        }
        let failures = sends.join_all().await;
        is_sent.set(true);
        (failures, started.elapsed())
    };
    let supervising = async {
        let mut last_kill = Instant::now();
        while !is_sent.get() || jobs_left(&setup.database).await > 0 {
            assert!(started.elapsed() < DRAIN_PATIENCE, "the queue did not drain");
            fleet.borrow_mut().supervise();
            if last_kill.elapsed() > BETWEEN_KILLS {
                fleet.borrow_mut().kill_one();
                last_kill = Instant::now();
            }
            sleep(Duration::from_millis(300)).await;
        }
    };
    let ((failures, sent_in), ()) = tokio::join!(pushing, supervising);

    let fleet = fleet.into_inner();
    figure("webhooks accepted", failures.len());
    figure("sends that failed, and were made again", failures.iter().sum::<usize>());
    figure("servers killed", fleet.killed_servers);
    figure("workers killed", fleet.killed_workers);
    figure("the database was crashed and restarted", if is_restarted { "once" } else { "NEVER" });
    figure("seconds until the last was accepted", sent_in.as_secs());
    figure("seconds until the queue was empty", started.elapsed().as_secs());
    verdict::check(&setup.database, &changes).await;
}
