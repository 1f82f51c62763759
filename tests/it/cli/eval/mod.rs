//! `tracegate eval`.

#[cfg(target_os = "linux")]
mod claimbench;
mod history;
mod imports;

use serde_json::Value;

use super::support::*;

/// The count and the number of rows of a rate.
#[track_caller]
fn rate(scores: &Value, measure: &str) -> [u64; 2] {
    ["count", "of"].map(|part| {
        scores["rates"][measure][part].as_u64().unwrap_or_else(|| panic!("no {measure} in {scores:#}"))
    })
}

async fn row(shell: &Shell, id: &str, number: usize) -> Ran {
    shell.run(&["eval", "show", id, "--row", &number.to_string()]).await.exits(0)
}
