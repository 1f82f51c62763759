//! The Advisor tab: each claim about the touched code, with its state and its evidence.

use askama::Template;
use tracegate_domain::{Advisory, Claim, EvidenceItem, LedgerEntry};
use tracegate_store::Run;

use super::Viewing;
use crate::error::Result;
use crate::view::advisory::{bearing, byline, effect, lines, sentence_html, tone};
use crate::view::diff::DiffLink;
use crate::view::urls::CodeUrls;
use crate::view::{web_link, words};

#[derive(Template)]
#[template(path = "review/advisor.html")]
struct Advisor<'a> {
    run: &'a Run,
    advisory: Option<Advisory>,
    files: Vec<LedgerEntry>,
}

pub async fn render(page: &Viewing, run: &Run) -> Result<String> {
    let report = page.app.store.db().report(run).await?;
    Ok(Advisor { run, advisory: report.advisory, files: report.files }.render()?)
}

impl Advisor<'_> {
    /// Only the run's own two commits have code pages.
    fn link(&self, item: &EvidenceItem) -> Option<String> {
        let commit =
            item.commit.filter(|commit| [self.run.merge_base, self.run.head_sha].contains(&Some(*commit)));
        let in_code = item.path.as_ref().zip(commit).map(|(path, commit)| {
            CodeUrls { repo: self.run.repo_id, commit }.line(path, item.line.unwrap_or(1))
        });
        in_code.or_else(|| web_link(item.url.as_ref()?).map(str::to_owned))
    }

    fn site_url(&self, claim: &Claim) -> String {
        let renamed = self.files.iter().find(|file| file.old_path.as_ref() == Some(&claim.site.path));
        self.run.file_url(renamed.map_or(&claim.site.path, |file| &file.path))
    }
}
