//! The store, on SQLite or on the server that `tests/databases` starts.
#![allow(clippy::unwrap_used)]

mod findings;
mod fixture;

/// One prefix for all names, by which CI picks these tests out of the workspace.
#[path = "."]
mod store {
    mod admission;
    mod backup;
    mod contention;
    mod deliveries;
    mod fairness;
    mod funding;
    mod inbox;
    mod layouts;
    mod migrations;
    mod people;
    mod queue;
    mod repositories;
    mod retention;
    mod rotation;
    mod runs;
    mod snapshots;
    mod spending;
    mod values;
    mod vault;
}
