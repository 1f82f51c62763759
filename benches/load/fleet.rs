//! Servers and workers that are killed at random, and started again as a supervisor would.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tracegate_testkit::github::{Delivery, Hook};
use tracegate_testkit::service::{Process, Setup};
use url::Url;

use crate::Dice;

pub const SERVERS: usize = 2;
pub const WORKERS: usize = 4;
const DELIVERY_PATIENCE: Duration = Duration::from_secs(180);

/// Knows the servers that have said where they listen.
#[derive(Clone, Default)]
pub struct Balancer(Arc<Mutex<[Option<Url>; SERVERS]>>);

impl Balancer {
    fn set(&self, place: usize, url: Option<Url>) {
        self.0.lock().expect("the addresses")[place] = url;
    }

    /// Sends until a server accepts, as an administrator's redelivery would. Returns how many sends failed.
    pub async fn deliver(self, delivery: Delivery, hook: Hook, first_choice: usize) -> usize {
        let (started, path) = (Instant::now(), Url::parse(&hook.url).expect("a URL").path().to_owned());
        let mut failures = 0;
        for turn in first_choice.. {
            let server = self.0.lock().expect("the addresses")[turn % SERVERS].clone();
            if let Some(server) = server {
                let hook = Hook { url: server.join(&path).expect("a URL").into(), ..hook.clone() };
                match delivery.send_to(&hook).await.status {
                    Some(202) => break,
                    None | Some(500..) => failures += 1,
                    Some(status) => panic!("a signed delivery was refused with {status}"),
                }
            }
            assert!(started.elapsed() < DELIVERY_PATIENCE, "no server took a delivery");
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        failures
    }
}

pub struct Fleet<'a> {
    setup: &'a Setup,
    /// The servers first.
    processes: Vec<Process>,
    balancer: Balancer,
    dice: Dice,
    pub killed_servers: usize,
    pub killed_workers: usize,
}

fn start(setup: &Setup, place: usize) -> Process {
    setup.spawn(&[if place < SERVERS { "server" } else { "worker" }])
}

impl<'a> Fleet<'a> {
    pub fn start(setup: &'a Setup, balancer: Balancer, dice: Dice) -> Self {
        let processes = (0..SERVERS + WORKERS).map(|place| start(setup, place)).collect();
        Self { setup, processes, balancer, dice, killed_servers: 0, killed_workers: 0 }
    }

    /// Only one that found no database when it started may end by itself.
    pub fn supervise(&mut self) {
        for (place, process) in self.processes.iter_mut().enumerate() {
            if process.has_ended() {
                let output = process.output();
                assert!(
                    !output.contains("is running at") && output.contains("database"),
                    "a process ended: {output}"
                );
                *process = start(self.setup, place);
            }
            if place < SERVERS {
                self.balancer.set(place, process.service_url());
            }
        }
    }

    pub fn kill_one(&mut self) {
        let place = self.dice.below(self.processes.len());
        if place < SERVERS {
            self.balancer.set(place, None);
            self.killed_servers += 1;
        } else {
            self.killed_workers += 1;
        }
        self.processes[place].kill();
        self.processes[place] = start(self.setup, place);
    }
}
