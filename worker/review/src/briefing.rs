//! What an analyst is told about its own files, besides their code.

use tracegate_domain::{DismissedFinding, Finding, FindingSource};

use crate::allowance::Allowance;
use crate::prompt::{guidance, prose, section};
use crate::view::View;

pub fn sections(view: &View, paths: &[&str], allowance: &Allowance) -> String {
    let dismissed = &view.input.background.dismissed;
    let is_here =
        |finding: &Finding| finding.source == FindingSource::Model && paths.contains(&&*finding.path);
    let is_open =
        |finding: &Finding| dismissed.iter().all(|it| it.finding.fingerprint != finding.fingerprint);
    let earlier = view.earlier().into_iter().flat_map(|report| &report.findings);
    let open = earlier.filter(|it| is_here(it) && is_open(it)).flat_map(|it| prose(&headline(it)));
    let with_reason =
        |it: &DismissedFinding| prose(&format!("{}. Reason: {}", headline(&it.finding), it.reason));
    let dismissed = dismissed.iter().filter(|it| is_here(&it.finding)).flat_map(with_reason);
    [
        guidance("Guidance for these files", view.settings().guidance_for(paths), allowance.guidance()),
        section(
            "Findings of the last review: report again those that the code still has",
            open,
            allowance.note(),
        ),
        section("Findings that people dismissed: do not report them again", dismissed, allowance.note()),
    ]
    .concat()
}

fn headline(finding: &Finding) -> String {
    let symbol = finding.symbol.as_ref().map(|symbol| format!(", in {symbol}")).unwrap_or_default();
    format!("{} ({}{symbol})", finding.title, finding.path)
}
