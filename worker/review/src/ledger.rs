//! What has become of each changed file. Every decision is announced as it is made.

use tracegate_domain::{Cause, CauseKind, Coverage, CoverageReason, LedgerEntry, TraceEvent};

use crate::trace::Trace;

const ENTRIES_PER_EVENT: usize = 500;

pub struct Ledger {
    entries: Vec<LedgerEntry>,
    trace: Trace,
}

impl Ledger {
    pub fn open(entries: Vec<LedgerEntry>, trace: Trace) -> Self {
        let ledger = Self { entries, trace };
        ledger.announce(&ledger.entries);
        ledger
    }

    pub fn entries(&self) -> &[LedgerEntry] {
        &self.entries
    }

    pub fn into_entries(self) -> Vec<LedgerEntry> {
        self.entries
    }

    /// Positions of the files that wait for a model.
    pub fn pending(&self) -> Vec<usize> {
        (0..self.entries.len()).filter(|file| self.entries[*file].coverage == Coverage::Pending).collect()
    }

    /// Each file is reviewed, unless it comes with the cause that prevented it.
    pub fn decide<'a>(&mut self, decisions: impl IntoIterator<Item = (usize, Option<&'a Cause>)>) {
        let mut decided = Vec::new();
        for (file, cause) in decisions {
            let entry = &mut self.entries[file];
            (entry.coverage, entry.reason) = match cause.map(|cause| cause.kind) {
                None => (Coverage::Reviewed, None),
                Some(CauseKind::NoModel) => (Coverage::Skipped, Some(CoverageReason::NoModel)),
                Some(CauseKind::RunBudget | CauseKind::DailyBudget) => {
                    (Coverage::Skipped, Some(CoverageReason::Budget))
                }
                Some(CauseKind::Git) => (Coverage::Failed, Some(CoverageReason::Unreadable)),
                Some(CauseKind::Internal) => (Coverage::Failed, Some(CoverageReason::Interrupted)),
                Some(_) => (Coverage::Failed, Some(CoverageReason::ModelError)),
            };
            if let Some(cause) = cause {
                add_detail(entry, &cause.message);
            }
            decided.push(entry.clone());
        }
        self.announce(&decided);
    }

    pub fn carry_over(&mut self, files: impl Iterator<Item = usize>) {
        let files: Vec<usize> = files.collect();
        for file in &files {
            let entry = &mut self.entries[*file];
            entry.carried_over = true;
            add_detail(
                entry,
                "An earlier run reviewed it, and nothing that it depends on has changed since.",
            );
        }
        self.decide(files.into_iter().map(|file| (file, None)));
    }

    pub fn give_up(&mut self, cause: &Cause) {
        self.decide(self.pending().into_iter().map(|file| (file, Some(cause))));
    }

    fn announce(&self, entries: &[LedgerEntry]) {
        for entries in entries.chunks(ENTRIES_PER_EVENT) {
            self.trace.record(TraceEvent::Ledger { entries: entries.to_vec() });
        }
    }
}

fn add_detail(entry: &mut LedgerEntry, sentence: &str) {
    let remark = entry.detail.take().map(|remark| remark + " ").unwrap_or_default();
    entry.detail = Some(remark + sentence);
}
