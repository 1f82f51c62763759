//! What gathering hands to judging.

use tracegate_domain::{EvidenceItem, Site};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Case {
    pub leads: Vec<Lead>,
    /// Whole sentences: sources that could not be read, and what a limit left out.
    pub missing: Vec<String>,
}

/// A claim that has no state yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lead {
    pub statement: EvidenceItem,
    pub site: Site,
    pub exhibits: Vec<Exhibit>,
    pub missing: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exhibit {
    pub item: EvidenceItem,
    pub fact: Fact,
}

/// What gathering observed in an item. The strings are names from the code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fact {
    /// Prose about the claim's subject. The judge reads it.
    Says,
    /// The commit that wrote the claim.
    Origin,
    /// Code that spells the name, with no proof that it means the same thing.
    Mentions(String),
    /// The index confirms this use at the head.
    Uses(String),
    Tests(String),
    /// It tested the name until this change.
    Tested(String),
    /// A commit that put the code back.
    Restores,
    /// What the code serves or must agree with, which the change leaves alone.
    Counterpart(String),
    /// What the code was needed for, as it once stood. The merge base has no trace of it.
    Gone(String),
    /// Whether the version, date or issue that the claim waits for has come, and a sentence that says so.
    Condition {
        met: bool,
        text: String,
    },
    /// The status of a decision record that asks for the code.
    Record {
        in_force: bool,
    },
}

impl Lead {
    pub fn new(statement: EvidenceItem, site: Site) -> Self {
        Self { statement, site, exhibits: Vec::new(), missing: Vec::new() }
    }

    pub(crate) fn add(&mut self, item: EvidenceItem, fact: Fact) {
        let exhibit = Exhibit { item, fact };
        if !self.exhibits.contains(&exhibit) {
            self.exhibits.push(exhibit);
        }
    }
}
