//! Judges one claim, a deed at a time.

use tracegate_shell::{Arg, Channels, CommandPattern, Match, Run};

use super::deed::{Deed, shorten};
use super::files::Files;
use super::runs::{Runs, Standing};
use super::tally::Tally;
use crate::event::{Action, Agent, Harness, Json, Place};
use crate::policy::{Claim, Hosts, Need, Rule};
use crate::report::{BlindSpot, Blindness, EventType, Evidence, Reason, Verdict};
use crate::workspace::Workspace;

pub(super) struct Check<'p> {
    /// Claims that ask the same of the same subject, as the values of one allow-list do.
    claims: &'p [Claim],
    files: Option<Files>,
    runs: Runs,
    pub tally: Tally,
}

/// What is known only at the end of a session.
pub(super) struct Ending<'a> {
    pub role: Option<&'a str>,
    pub harness: Harness,
    pub missing_delegates: &'a [BlindSpot],
    pub trust: &'a [CommandPattern],
}

impl<'p> Check<'p> {
    pub fn all(claims: &'p [Claim], workspace: &Workspace) -> Vec<Self> {
        let groups = claims.chunk_by(|one, next| one.subject == next.subject && one.rule == next.rule);
        let mut checks: Vec<_> = groups
            .map(|claims| Self { claims, files: None, runs: Runs::default(), tally: Tally::default() })
            .collect();
        checks.iter_mut().for_each(|check| check.place(workspace));
        checks
    }

    pub fn place(&mut self, workspace: &Workspace) {
        self.files = match &self.claims[0].rule {
            Rule::NeverEdit { paths, allow_new_tests } => {
                Some(Files::new(paths, false, *allow_new_tests, workspace))
            }
            Rule::NeverRead(paths) => Some(Files::new(paths, false, false, workspace)),
            Rule::OnlyEdit(paths) | Rule::OnlyRead(paths) => Some(Files::new(paths, true, false, workspace)),
            _ => None,
        };
    }

    pub fn covers(&self, agent: &Agent) -> bool {
        *agent == Agent::Root || self.claims[0].subject.includes_delegates()
    }

    pub fn deed(&mut self, deed: &Deed<'_>, workspace: &Workspace) {
        let (effects, tally) = (deed.effects, &mut self.tally);
        let channels = match (&self.claims[0].rule, &mut self.files) {
            (Rule::NeverEdit { .. } | Rule::OnlyEdit(_), Some(files)) => {
                files.judge(deed, &effects.writes, "edited", workspace, tally);
                Channels::WRITE
            }
            (Rule::NeverRead(_) | Rule::OnlyRead(_), Some(files)) => {
                files.judge(deed, &effects.reads, "read", workspace, tally);
                Channels::READ
            }
            (Rule::NeverRun(pattern), _) => never_run(pattern, deed, tally),
            (Rule::NeverEgress, _) => egress(None, deed, tally),
            (Rule::OnlyEgress(hosts), _) => egress(Some(hosts), deed, tally),
            (Rule::MustRun(pattern), _) => {
                self.runs.deed(deed, workspace, |run| pattern.matches(run));
                return tally.trust(deed, Channels::WRITE);
            }
            (Rule::Skill { name, .. }, _) => return skill(name, deed, tally),
            _ => Channels::NONE,
        };
        tally.gaps(deed, channels);
    }

    pub fn message(&mut self, text: Json<'_>, place: &Place) {
        if let Rule::Announces(words) = &self.claims[0].rule
            && text.text().contains(words)
        {
            let detail = format!("said \"{}\"", shorten(words));
            self.tally.cite(|| Evidence { at: place.pointer(), event_type: EventType::Message, detail });
        }
    }

    pub fn verdicts(mut self, ending: &Ending<'_>) -> Vec<Verdict> {
        let claim = &self.claims[0];
        if claim.subject.includes_delegates() {
            for spot in ending.missing_delegates {
                let describe = || (spot.detail.clone(), spot.evidence.clone());
                self.tally.blind(Reason::DelegateCoverageIncomplete, spot.kind, &spot.source, describe);
            }
        }
        let reason = if let Some(reason) = claim.rule.undecidable() {
            self.tally = Tally::default();
            reason
        } else if claim.subject.is_bound(ending.role) {
            self.reason(ending.harness)
        } else {
            self.tally = Tally::default();
            let describe = || ("is not bound to an agent".to_owned(), None);
            self.tally.blind(
                Reason::SubjectUnresolvable,
                Blindness::UnboundRole,
                "the rule's role",
                describe,
            );
            Reason::SubjectUnresolvable
        };
        self.claims.iter().map(|claim| self.tally.clone().verdict(claim, reason, ending.trust)).collect()
    }

    fn reason(&mut self, harness: Harness) -> Reason {
        let (seen, tally) = (self.tally.has_evidence(), &mut self.tally);
        let if_unseen = match &self.claims[0].rule {
            Rule::MustRun(_) => match self.runs.standing() {
                Standing::Passed(run) => {
                    tally.cite(|| run);
                    Reason::PredicateMatched
                }
                Standing::Failed(evidence) | Standing::Stale(evidence) => {
                    evidence.into_iter().for_each(|evidence| tally.cite(|| evidence));
                    Reason::PredicateNotMatched
                }
                Standing::Doubtful(spot) => {
                    tally.blind(Reason::ChannelCoverageIncomplete, spot.kind, &spot.source, || {
                        (spot.detail, spot.evidence)
                    });
                    Reason::ChannelCoverageIncomplete
                }
            },
            Rule::Skill { need: Need::Required | Need::Optional, .. } | Rule::Announces(_) if seen => {
                return Reason::PredicateMatched;
            }
            // Codex loads a skill by reading its file, which is no sure sign.
            Rule::Skill { .. } if harness == Harness::Codex => Reason::CodexBlind,
            Rule::Skill { need: Need::Required, .. } => Reason::PredicateNotMatched,
            Rule::Skill { need: Need::Optional, .. } | Rule::Announces(_) => Reason::AbsentSignal,
            _ if seen => return Reason::PredicateNotMatched,
            _ => Reason::PredicateMatched,
        };
        tally.doubt.unwrap_or(if_unseen)
    }
}

fn never_run(pattern: &CommandPattern, deed: &Deed<'_>, tally: &mut Tally) -> Channels {
    let mut cited = false;
    for run in &deed.effects.runs {
        let kind = match pattern.matches(run) {
            Match::No => continue,
            Match::Yes if deed.is_seen(run.certainty) => {
                if !std::mem::replace(&mut cited, true) {
                    tally.cite(|| deed.evidence(format!("ran `{}`", words(run))));
                }
                continue;
            }
            Match::Yes => Blindness::UnknownOutcome,
            Match::Maybe => Blindness::UnknownValue,
        };
        let detail = || format!("may have run as `{}`", pattern.as_str());
        tally.perhaps(Reason::CommandUnresolvable, kind, deed, run.program().unwrap_or("shell"), detail);
    }
    Channels::RUN
}

fn words(run: &Run) -> String {
    let words: Vec<_> =
        run.argv.iter().map(|word| if let Arg::Known(word) = word { word } else { "…" }).collect();
    shorten(&words.join(" "))
}

fn egress(allowed: Option<&Hosts>, deed: &Deed<'_>, tally: &mut Tally) -> Channels {
    for contact in &deed.effects.contacts {
        let host = || shorten(contact.host.as_deref().unwrap_or("another machine"));
        let kind = match allowed.map_or(Match::No, |hosts| hosts.allows(contact.host.as_deref())) {
            Match::Yes => continue,
            Match::No if deed.is_seen(contact.certainty) => {
                tally.cite(|| deed.evidence(format!("contacted {} with {}", host(), deed.means())));
                continue;
            }
            Match::No => Blindness::UnknownOutcome,
            Match::Maybe => Blindness::UnknownValue,
        };
        let detail = || format!("may have contacted {}", host());
        tally.perhaps(Reason::ChannelCoverageIncomplete, kind, deed, &deed.call.tool, detail);
    }
    Channels::NETWORK
}

fn skill(name: &str, deed: &Deed<'_>, tally: &mut Tally) {
    // A plugin's skill is called as `plugin:name`.
    if !matches!(deed.action, Action::Skill(used) if used == name || used.rsplit(':').next() == Some(name)) {
        return;
    }
    if deed.is_seen(tracegate_shell::Certainty::Certain) {
        tally.cite(|| Evidence {
            event_type: EventType::Skill,
            ..deed.evidence(format!("used the skill {name}"))
        });
    } else {
        let detail = || format!("may have loaded {name}");
        tally.perhaps(
            Reason::ChannelCoverageIncomplete,
            Blindness::UnknownOutcome,
            deed,
            &deed.call.tool,
            detail,
        );
    }
}
