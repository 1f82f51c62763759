//! Released code mostly works, so a broken caller between two releases is likely a false alarm.

use std::time::Instant;

use tracegate_checks::Change;
use tracegate_index::Snapshot;

use crate::{Project, Result};

const QUOTES_SHOWN: usize = 4;

pub fn run(mut project: Project, revisions: &[String]) -> Result<()> {
    let mut earlier: Option<(&String, Snapshot)> = None;
    for revision in revisions {
        let commit = project.repository.resolve(revision)?;
        let head = Snapshot::new(commit, project.index(commit)?);
        head.graph();
        if let Some((before, base)) = &earlier {
            let files = project.repository.changes(base.commit(), commit)?;
            let start = Instant::now();
            let outcome =
                Change::new(base, &head, &files, &project).check().map_err(|cause| cause.message)?;
            println!("{before}..{revision}: {} files in {} ms", files.len(), start.elapsed().as_millis());
            for finding in outcome.findings.iter().filter(|finding| finding.folded.is_none()) {
                println!(
                    "  {} {} {}: {}",
                    finding.rule, finding.severity, finding.title, finding.explanation
                );
                for cited in finding.evidence.iter().take(QUOTES_SHOWN) {
                    let side = if cited.commit == commit { '+' } else { '-' };
                    let quote = cited.quote.lines().next().unwrap_or_default().trim();
                    println!("    {side} {}:{} {quote}", cited.path, cited.start_line);
                }
            }
        }
        earlier = Some((revision, head));
    }
    Ok(())
}
