//! What the review, the findings and the agents' sessions each say to the gate.

use super::GateEffect::{self, Fails, Holds, LeavesIncomplete, Named, Overridden, Waits};
use super::{GateClaim, GateFacts, GateFinding, GateReason, GateReview, GateSession};
use crate::{FindingSource, RunStatus, Tally, counted};

struct Reasons<'a> {
    facts: &'a GateFacts<'a>,
    list: Vec<GateReason>,
}

pub fn reasons(facts: &GateFacts<'_>) -> Vec<GateReason> {
    let mut reasons = Reasons { facts, list: Vec::new() };
    let tally = reasons.review().unwrap_or_default();
    facts.findings.iter().for_each(|finding| reasons.finding(finding, tally.unparsed > 0));
    facts.sessions.iter().for_each(|session| reasons.session(session));
    reasons.linking();
    reasons.remarks();
    reasons.list
}

fn blocking_if(blocks: bool) -> GateEffect {
    if blocks { LeavesIncomplete } else { Named }
}

impl Reasons<'_> {
    /// An override is of a key, so two reasons that a maintainer would weigh apart never share one.
    fn add(&mut self, key: &str, effect: GateEffect, url: &str, text: impl ToString) {
        self.list.push(GateReason {
            key: key.to_owned(),
            effect,
            text: text.to_string(),
            url: url.to_owned(),
        });
    }

    /// Returns the tally of the one that counts.
    fn review(&mut self) -> Option<Tally> {
        let GateFacts { reviews, rules, .. } = self.facts;
        let chosen = || reviews.iter().filter(|review| !review.is_private);
        let under_way = reviews.iter().find(|review| {
            (rules.allow_no_model || !review.is_private)
                && matches!(review.status, RunStatus::Queued | RunStatus::Running)
        });
        if let Some(review) = under_way {
            self.add("review:running", Waits, &review.url, "A review is under way.");
        }
        let is_enough = |review: &&GateReview| {
            rules.allow_no_model && matches!(review.status, RunStatus::Complete | RunStatus::NoModel)
        };
        let complete = chosen().find(|review| review.status == RunStatus::Complete);
        let Some(GateReview { url, tally, .. }) = complete.or(reviews.iter().find(is_enough)) else {
            if under_way.is_none() {
                self.lacking_review(chosen().next());
            }
            return None;
        };
        if complete.is_some() {
            let read = counted(tally.files.reviewed as usize, "file");
            self.add("review", Holds, url, format!("The review is complete: {read} read."));
        } else {
            let text = "Only the static checks count: no model of the repository's read this.";
            self.add("review:no_model", Named, url, text);
        }
        let (files, doubt) = (format!("{url}?tab=files"), blocking_if(rules.block_skipped_files));
        if tally.files.skipped > 0 {
            let text =
                format!("The review skipped {} by rule.", counted(tally.files.skipped as usize, "file"));
            self.add("review:skipped", doubt, &files, text);
        }
        if tally.unparsed > 0 {
            let text = format!("The static checks could not parse {}.", counted(tally.unparsed, "file"));
            self.add("review:unparsed", doubt, &files, text);
        }
        Some(*tally)
    }

    fn lacking_review(&mut self, newest: Option<&GateReview>) {
        let facts = self.facts;
        let (url, text) = match (newest, facts.reviews.first()) {
            (Some(GateReview { status: RunStatus::NoModel, url, .. }), _) => {
                (url, "No model reviewed this head.".to_owned())
            }
            (Some(GateReview { status, cause, url, .. }), _) => {
                let cause = cause.map(|cause| format!(" {cause}")).unwrap_or_default();
                (url, format!("The review is {status}.{cause}"))
            }
            (None, Some(private)) => {
                (&private.url, "This head has no review on the repository's key.".to_owned())
            }
            (None, None) => (&facts.url, "This head has not been reviewed.".to_owned()),
        };
        self.add("review", LeavesIncomplete, url, text);
    }

    fn finding(&mut self, row: &GateFinding, has_unparsed_files: bool) {
        let (finding, fails) = (row.finding, self.facts.rules.fails_on(row.finding));
        let what = format!(
            "{} {} finding: {}",
            finding.severity,
            finding.source,
            finding.title.trim_end_matches('.')
        );
        let is_cleared = row.dismissed_by.is_some_and(|by| !fails || by.may_clear_gate(self.facts.request));
        // A syntax error makes a static finding go away, too.
        let may_be_hidden =
            has_unparsed_files && fails && finding.source == FindingSource::Static && !is_cleared;
        let (effect, text) = match row.dismissed_by {
            _ if !row.is_open && may_be_hidden => {
                (LeavesIncomplete, format!("Code does not parse, so nothing shows the end of the {what}."))
            }
            _ if !row.is_open || finding.folded.is_some() && !fails => return,
            None => (if fails { Fails } else { Named }, format!("Open {what}.")),
            Some(by) if is_cleared => (Named, format!("{} dismissed the {what}.", by.login)),
            Some(by) => (Fails, format!("Open {what}. {} may not dismiss it.", by.login)),
        };
        self.add(&format!("finding:{}", row.id), effect, &row.url, text);
    }

    fn session(&mut self, session: &GateSession) {
        let GateSession { id, url, .. } = session;
        let (key, doubt) = (format!("session:{id}"), blocking_if(self.facts.rules.block_unverifiable));
        // Its verdicts so far may be by rules that have just changed.
        if session.is_verifying {
            return self.add(&key, Waits, url, format!("Session {id} is being verified."));
        }
        for GateClaim { id: claim, says, url, line, violations, gaps } in &session.claims {
            if *violations > 0 {
                let place =
                    line.map(|line| format!(", at line {line} of its transcript")).unwrap_or_default();
                let text = format!("Session {id} broke the rule \"{says}\"{place}.");
                self.add(&format!("{key}:violated:{claim}:{violations}"), Fails, url, text);
            } else {
                let why = if gaps.is_empty() { String::new() } else { format!(": {}", gaps.join(", ")) };
                let text = format!("Session {id} cannot be verified on the rule \"{says}\"{why}.");
                self.add(&format!("{key}:unverifiable:{claim}"), doubt, url, text);
            }
        }
        let (kind, effect, text) = match (&session.problem, session.claims.is_empty(), session.satisfied) {
            (Some(problem), ..) => ("unverified", LeavesIncomplete, format!("is not verified. {problem}")),
            _ if session.has_old_policy => {
                ("outdated", doubt, "was judged by earlier rules, and its text is gone.".into())
            }
            (_, true, 0) => ("no_policy", doubt, "was held to no rule, as there is no policy.".into()),
            (_, true, _) if session.has_gaps => {
                ("gaps", doubt, "broke no rule, but its record has gaps.".into())
            }
            (_, false, 0) => return,
            (.., kept) => ("kept", Holds, format!("kept {}.", counted(kept, "rule"))),
        };
        self.add(&format!("{key}:{kind}"), effect, url, format!("Session {id} {text}"));
    }

    fn linking(&mut self) {
        let GateFacts { url, rules, request, messages, linking, attribution, .. } = self.facts;
        let required = rules.requires_transcript(*request, messages.as_deref());
        let (kind, effect, text) = match (linking, attribution.filter(|it| !it.sessions.is_empty()), required)
        {
            (Ok(true), ..) => ("linking", Waits, "Agent sessions are being held against this change.".into()),
            (Err(why), ..) => {
                ("unlinked", LeavesIncomplete, format!("Agent sessions could not be linked. {why}"))
            }
            (_, None, None) => return,
            (_, None, Some(why)) => {
                ("missing", LeavesIncomplete, format!("A transcript is required {why}, and none is linked."))
            }
            (_, Some(attribution), required) => {
                for it in &attribution.unrecorded {
                    let text = format!(
                        "{} changed with no recorded edit, and the rule is \"{}\".",
                        it.path, it.rule
                    );
                    self.add(
                        &format!("unrecorded:{}", it.path),
                        blocking_if(rules.block_unverifiable),
                        url,
                        text,
                    );
                }
                let (percent, least) = (attribution.percent(), rules.least_attributed_percent.max(1));
                let share = format!("The linked sessions account for {percent}% of the change");
                match required.filter(|_| percent < least) {
                    Some(why) => {
                        ("share", LeavesIncomplete, format!("{share}, and {least}% is required {why}."))
                    }
                    None => ("share", if percent == 100 { Holds } else { Named }, share + "."),
                }
            }
        };
        self.add(&format!("transcripts:{kind}"), effect, url, text);
    }

    fn remarks(&mut self) {
        let facts = self.facts;
        if facts.is_base_in_doubt {
            self.add("base", Waits, &facts.url, "The base branch has moved, and is being fetched.");
        }
        if facts.has_authors_rules {
            let text =
                "The author has changed the gate's rules since opening this, so the earlier ones apply.";
            self.add("rules", Named, &facts.url, text);
        }
        for (id, by, why) in &facts.taken_off {
            let text = format!("{} took session {id} off: {why}", by.login);
            self.add(&format!("session:{id}:taken_off"), Overridden, &facts.url, text);
        }
        let is_minor = |row: &&GateFinding| {
            row.is_open && row.finding.folded.is_some() && !facts.rules.fails_on(row.finding)
        };
        let minor: Vec<_> = facts.findings.iter().filter(is_minor).collect();
        if let Some(first) = minor.first() {
            let text = format!("The review folded {} away, as minor.", counted(minor.len(), "finding"));
            self.add("findings:folded", Named, &first.url, text);
        }
    }
}
