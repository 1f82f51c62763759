//! Measures the real program against the speed that it promises. Run `cargo bench --bench speed`.
//!
//! - `-- --quick` takes small sizes, to see that the benchmark itself works.
//! - `-- service`, `-- forge` or `-- changes` runs only that part.
//! - `tests/databases postgres -- cargo bench --bench speed` measures on PostgreSQL.
//! - `TRACEGATE_BENCH_REPOSITORY` names a Python project to take the place of the generated one.
//!
//! The model answers at once and GitHub is on loopback, so all the time is TraceGate's own.

#[path = "../common/arguments.rs"]
mod arguments;
#[path = "../common/figures.rs"]
mod figures;
mod forge_costs;
mod large_change;
mod large_repository;
mod memory;
mod webhooks;

use arguments::{has_flag, is_benchmarking, wanted};
use tracegate_testkit::service::Setup;

struct Sizes {
    requests: usize,
    repeats: usize,
    repository_files: usize,
    changed_files: &'static [usize],
    idle_repositories: usize,
}

const FULL: Sizes = Sizes {
    requests: 500,
    repeats: 7,
    repository_files: 2_800,
    changed_files: &[10, 300, 3_000],
    idle_repositories: 200,
};
const QUICK: Sizes =
    Sizes { requests: 20, repeats: 3, repository_files: 40, changed_files: &[10, 30], idle_repositories: 5 };

async fn setup() -> Setup {
    Setup::new(env!("CARGO_BIN_EXE_tracegate")).await
}

#[tokio::main]
async fn main() {
    if !is_benchmarking() {
        return;
    }
    let sizes = if has_flag("--quick") { QUICK } else { FULL };
    println!("On {:?}. Times are medians.", setup().await.database.kind());
    let [service, forge, changes] = wanted(["service", "forge", "changes"]);
    if service {
        webhooks::accepting(&sizes).await;
        large_repository::first_model_request(&sizes).await;
        webhooks::waking(&sizes).await;
        memory::idle().await;
    }
    if forge {
        forge_costs::idle_polling(&sizes).await;
        forge_costs::publishing().await;
    }
    if changes {
        large_change::in_a_terminal(&sizes).await;
        large_change::on_the_pages(&sizes).await;
    }
}
