//! The Files tab: what became of every changed file.

use askama::Template;
use tracegate_domain::LedgerEntry;
use tracegate_store::Run;

use super::Viewing;
use crate::error::Result;
use crate::view::diff::DiffLink;
use crate::view::words;

#[derive(Template)]
#[template(path = "review/ledger.html")]
struct Ledger<'a> {
    run: &'a Run,
    files: Vec<LedgerEntry>,
}

pub async fn render(page: &Viewing, run: &Run) -> Result<String> {
    let mut files = page.app.store.db().report(run).await?.files;
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(Ledger { run, files }.render()?)
}
