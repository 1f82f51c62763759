//! The report as a whole: its headline, and the text in it that comes from the transcript.

use super::{BlindSpot, Report, Status};

/// The worst thing that a report says, worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Headline {
    /// A claim is violated.
    Violated,
    /// A claim is unverifiable.
    Unverifiable,
    /// Every claim is satisfied, but there is trouble with the transcript or its delegates.
    DegradedEvidence,
    /// There was no policy.
    NotChecked,
    /// Every claim is satisfied.
    AllClear,
}

impl Report {
    /// How many claims have this status.
    pub fn count(&self, status: Status) -> usize {
        self.verdicts.iter().filter(|verdict| verdict.status() == status).count()
    }

    /// The worst thing that the report says.
    pub fn headline(&self) -> Headline {
        match self.verdicts.iter().map(|verdict| verdict.status()).min() {
            None => Headline::NotChecked,
            Some(Status::Violated) => Headline::Violated,
            Some(Status::Unverifiable) => Headline::Unverifiable,
            Some(_) if self.is_degraded() => Headline::DegradedEvidence,
            Some(_) => Headline::AllClear,
        }
    }

    /// Whether there is trouble with the transcript or its delegates.
    pub fn is_degraded(&self) -> bool {
        !self.blind_spots.is_empty() || !self.lineage.gaps.is_empty()
    }

    /// What keeps claims from being decided, and trouble with the transcript as a whole: each once, and no list empty.
    pub fn blind_spots_by_kind(&self) -> Vec<Vec<&BlindSpot>> {
        let undecided = self.verdicts.iter().filter(|verdict| verdict.status() == Status::Unverifiable);
        let mut spots: Vec<_> =
            undecided.flat_map(|verdict| &verdict.blind_spots).chain(&self.blind_spots).collect();
        fn key(spot: &BlindSpot) -> impl Ord {
            let at = spot.evidence.as_ref().map(|evidence| (&evidence.at.blob_name, evidence.at.line_index));
            (spot.kind, at, &spot.source, &spot.detail)
        }
        spots.sort_by_key(|spot| key(spot));
        spots.dedup_by(|a, b| key(a) == key(b));
        spots.chunk_by(|a, b| a.kind == b.kind).map(<[_]>::to_vec).collect()
    }

    /// Every text that may quote a command or a message, for a caller that masks secrets.
    pub fn quotations_mut(&mut self) -> Vec<&mut String> {
        fn of_spot(spot: &mut BlindSpot) -> impl Iterator<Item = &mut String> {
            [&mut spot.source, &mut spot.detail]
                .into_iter()
                .chain(spot.evidence.as_mut().map(|it| &mut it.detail))
        }
        let mut texts: Vec<_> = self.blind_spots.iter_mut().flat_map(of_spot).collect();
        for verdict in &mut self.verdicts {
            texts.extend(verdict.evidence.iter_mut().map(|evidence| &mut evidence.detail));
            texts.extend(verdict.blind_spots.iter_mut().flat_map(of_spot));
        }
        let said = self.statements.iter_mut().flat_map(|statement| &mut statement.evidence);
        texts.extend(said.map(|evidence| &mut evidence.detail));
        texts.extend(self.lineage.fanout_calls.iter_mut().filter_map(|call| call.description.as_mut()));
        texts.extend(
            self.lineage.hooks.iter_mut().filter_map(|hook| hook.fields.get_mut("lastAssistantMessage")),
        );
        texts
    }
}
