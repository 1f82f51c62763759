//! Fakes and builders for tests. No product crate depends on this one, except as a dev-dependency.

pub mod proxy;
pub mod repo;
pub mod provider;
pub mod github;
pub mod reviewer;
pub mod database;
pub mod service;
