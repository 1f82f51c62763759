//! Fakes and builders for tests. No product crate depends on this one, except as a dev-dependency.

pub mod archives;
pub mod database;
pub mod gitea;
pub mod github;
pub mod oidc;
pub mod otlp;
pub mod provider;
pub mod proxy;
pub mod repo;
pub mod reviewer;
pub mod service;
pub mod slack;
