//! The worker: each job loads from the store, calls an engine, and saves.
//!
//! Invariants:
//! - A job is safe to run twice, and what it changes commits only while its lease holds.
//! - The disk holds only mirrors, dependencies and worktrees, which any worker can make again.
//! - The command line reviews through [`pipeline`] and evaluates through [`evaluation`], the same code as the service.

mod access;
mod background;
mod caches;
pub mod conduct;
pub mod discussion;
mod error;
pub mod evaluation;
mod funded;
mod indexing;
mod jobs;
mod journal;
mod origin;
pub mod pipeline;
mod queue;
mod recorder;
mod revisit;
mod sandboxed;

use std::path::PathBuf;
use std::time::Duration;

use tracegate_net::Network;
use tracegate_store::{Concurrency, Store, Vault};
use tracegate_telemetry::Span;

pub use access::InstallationTokens;
pub use background::earlier;
pub use error::JobError;
pub use indexing::{Indexed, index_commit};

#[derive(Clone)]
pub struct WorkerOptions {
    /// For administrators to know it by.
    pub name: String,
    pub concurrency: Concurrency,
    pub mirrors: PathBuf,
    pub autofix: tracegate_fix::Host,
    /// For mirrors and dependencies together.
    pub cache_bytes: u64,
    pub parallel_reviews: usize,
    pub parallel_fixes: usize,
    /// How long a killed worker's jobs wait before another takes them.
    pub lease: Duration,
    /// How often a repository without a working webhook is polled.
    pub poll_interval: Duration,
    pub model_timeout: Duration,
}

#[derive(Clone)]
pub struct Worker {
    pub store: Store,
    pub vault: Vault,
    pub network: Network,
    pub installation_tokens: InstallationTokens,
    pub options: WorkerOptions,
}

/// Runs git or the parser off the async threads. Dropping the future does not stop the work.
async fn blocking<T: Send + 'static, E: Into<JobError> + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, JobError> {
    tokio::task::spawn_blocking(work).await.map_err(JobError::internal)?.map_err(Into::into)
}

/// Runs `work` within the span of a node.
async fn as_node<T>(
    node: &'static str,
    work: impl Future<Output = Result<T, JobError>>,
) -> Result<T, JobError> {
    let span = Span::node(node);
    // Boxed, or a job's future would hold it twice.
    span.around(Box::pin(work)).await.inspect_err(|error| span.fail(error.cause().kind.as_str()))
}
