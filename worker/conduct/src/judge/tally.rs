//! What has been found for one claim, within bounds.

use tracegate_shell::{Channels, CommandPattern, Gap, GapReason};

use super::deed::{Deed, shorten};
use crate::event::{Damage, Opacity, Place};
use crate::policy::Claim;
use crate::report::{
    BlindSpot, Blindness, EventType, Evidence, MAX_EVIDENCE, Pointer, Reason, Trusted, Verdict,
};

/// So that one busy program does not crowd out the others, it gets only this many of the blind spots kept.
const MAX_SPOTS_PER_SOURCE: usize = 5;

#[derive(Clone, Default)]
pub(super) struct Tally {
    evidence: Vec<Evidence>,
    more_evidence: usize,
    pub spots: Vec<BlindSpot>,
    more_spots: usize,
    /// The first, in the order of the list, of the reasons why the claim cannot be satisfied.
    pub doubt: Option<Reason>,
    /// The first use of each trusted command, by its place in the policy.
    trusted: std::collections::BTreeMap<usize, Pointer>,
}

impl Tally {
    pub fn has_evidence(&self) -> bool {
        !self.evidence.is_empty()
    }

    pub fn cite(&mut self, evidence: impl FnOnce() -> Evidence) {
        if self.evidence.len() < MAX_EVIDENCE {
            self.evidence.push(evidence());
        } else {
            self.more_evidence += 1;
        }
    }

    /// `describe` gives the phrase that follows the source, and where it is.
    pub fn blind(
        &mut self,
        reason: Reason,
        kind: Blindness,
        source: &str,
        describe: impl FnOnce() -> (String, Option<Evidence>),
    ) {
        let is_first_reason = self.doubt.is_none_or(|doubt| reason < doubt);
        self.doubt = self.doubt.min(Some(reason)).or(Some(reason));
        if self.spots.len() == MAX_EVIDENCE && is_first_reason {
            self.spots.pop();
            self.more_spots += 1;
        }
        let alike = || self.spots.iter().filter(|spot| spot.kind == kind && spot.source == source).count();
        if self.spots.len() < MAX_EVIDENCE && alike() < MAX_SPOTS_PER_SOURCE {
            let (detail, evidence) = describe();
            self.spots.push(BlindSpot { kind, source: shorten(source), detail, evidence });
        } else {
            self.more_spots += 1;
        }
    }

    /// A deed that may or may not bear on the claim.
    pub fn perhaps(
        &mut self,
        reason: Reason,
        kind: Blindness,
        deed: &Deed<'_>,
        source: &str,
        detail: impl FnOnce() -> String,
    ) {
        self.blind(reason, kind, source, || (detail(), Some(deed.evidence(deed.means()))));
    }

    /// Notes a deed's gaps and trusted commands on these channels.
    pub fn gaps(&mut self, deed: &Deed<'_>, channels: Channels) {
        for gap in deed.effects.gaps.iter().filter(|gap| gap.channels.touches(channels)) {
            self.perhaps(Reason::ChannelCoverageIncomplete, kind_of(gap), deed, &gap.program, || {
                gap.reason.describe().to_owned()
            });
        }
        if let Some(opacity) = deed.opaque.filter(|_| deed.opaque_channels().touches(channels)) {
            let (kind, detail) = describe(opacity);
            self.perhaps(Reason::ChannelCoverageIncomplete, kind, deed, &deed.call.tool, || {
                detail.to_owned()
            });
        }
        self.trust(deed, channels);
    }

    pub fn trust(&mut self, deed: &Deed<'_>, channels: Channels) {
        for reliance in deed.effects.trusted.iter().filter(|reliance| reliance.channels.touches(channels)) {
            self.trusted.entry(reliance.index).or_insert_with(|| deed.call.place.pointer());
        }
    }

    pub fn damage(&mut self, damage: Damage, place: &Place) {
        let (kind, detail) = match damage {
            Damage::CorruptLine => (Blindness::DamagedLine, "has a line that is torn or corrupt"),
            Damage::LongLine => (Blindness::OverLimit, "has a line that is too long to read"),
            Damage::Unread => (Blindness::DamagedLine, "could not be read to its end"),
            Damage::UnknownRecord => (Blindness::UnknownRecord, "has a record of a kind that is not known"),
            Damage::MissingRecord => (Blindness::MissingHistory, "has a record that follows a missing one"),
            Damage::MissingCall => (Blindness::MissingHistory, "has the result of a call that is missing"),
            Damage::MissingHistory => (Blindness::MissingHistory, "lacks the start of the session"),
            Damage::UnknownVersion => (Blindness::UnknownVersion, "is from a version that is not known"),
        };
        let is_root = &*place.blob == "parent";
        let reason = match damage {
            Damage::UnknownVersion => Reason::HarnessVersionUnrecognized,
            _ if is_root => Reason::SessionParseSuspect,
            _ => Reason::DelegateCoverageIncomplete,
        };
        self.blind(reason, kind, if is_root { "the transcript" } else { &place.blob }, || {
            let detail = detail.to_owned();
            (detail.clone(), Some(Evidence { at: place.pointer(), event_type: EventType::Message, detail }))
        });
    }

    pub fn verdict(self, claim: &Claim, reason: Reason, trust: &[CommandPattern]) -> Verdict {
        let named = |(index, at): (usize, Pointer)| {
            Some(Trusted { command: trust.get(index)?.as_str().to_owned(), at })
        };
        Verdict {
            claim: claim.clone(),
            reason,
            evidence: self.evidence,
            more_evidence: self.more_evidence,
            blind_spots: self.spots,
            more_blind_spots: self.more_spots,
            trusted: self.trusted.into_iter().filter_map(named).collect(),
        }
    }
}

pub(super) fn kind_of(gap: &Gap) -> Blindness {
    match gap.reason {
        GapReason::Syntax | GapReason::InlineCode => Blindness::OpaqueCode,
        GapReason::Limit => Blindness::OverLimit,
        GapReason::UnknownValue | GapReason::UnknownDirectory | GapReason::Environment => {
            Blindness::UnknownValue
        }
        GapReason::UnknownProgram | GapReason::UnknownFlag | GapReason::ProjectCode => {
            Blindness::OpaqueProgram
        }
    }
}

pub(super) fn describe(opacity: Opacity) -> (Blindness, &'static str) {
    match opacity {
        Opacity::Tool => (Blindness::UnknownTool, "is a tool whose effects are not known"),
        Opacity::Command => (Blindness::OpaqueCode, "runs a command that cannot be followed"),
        Opacity::Script => (Blindness::OpaqueCode, "runs a script whose calls cannot all be found"),
        Opacity::Read => (Blindness::UnreadableInput, "reads a file that its input does not show"),
        Opacity::Edit => (Blindness::UnreadableInput, "edits a file that its input does not show"),
        Opacity::Web => (Blindness::UnreadableInput, "requests an address that its input does not show"),
    }
}
