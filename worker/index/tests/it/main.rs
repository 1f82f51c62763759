#![allow(clippy::unwrap_used)]

mod bad_input;
mod changes;
mod graph;
mod highlighting;
mod languages;
mod lookup;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
