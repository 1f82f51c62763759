//! Arranges a session's verdicts, their evidence and its timeline for the page.

use tracegate_domain::{
    CallOutcome, Citations, ClaimOutcome, ClaimStatus, SessionEvent, SessionEventKind, SessionEvidence,
    SessionGap, SessionLane, SessionSummary, Timestamp, Verdict,
};

/// What quotes the transcript. It is empty for a reader who may not see that.
pub struct Proof {
    pub evidence: Option<SessionEvidence>,
    pub events: Vec<SessionEvent>,
    pub lane: usize,
    pub page: usize,
}

pub struct LaneBar<'a> {
    pub lane: &'a SessionLane,
    /// Both in hundredths of the session's time.
    pub left: f64,
    pub width: f64,
}

type Cited<'a, T> = Vec<(&'a T, Option<&'a Citations>)>;

impl Proof {
    fn cited<'a, T>(&'a self, items: &'a [T], of: fn(&SessionEvidence) -> &Vec<Citations>) -> Cited<'a, T> {
        let citations = |index| of(self.evidence.as_ref()?).get(index);
        items.iter().enumerate().map(|(index, item)| (item, citations(index))).collect()
    }

    pub fn claims<'a>(
        &'a self,
        summary: &'a SessionSummary,
        status: &ClaimStatus,
    ) -> Cited<'a, ClaimOutcome> {
        let mut claims = self.cited(&summary.claims, |evidence| &evidence.claims);
        claims.retain(|(claim, _)| claim.status == *status);
        claims
    }

    pub fn statements<'a>(&'a self, summary: &'a SessionSummary) -> Cited<'a, Verdict> {
        self.cited(&summary.statements, |evidence| &evidence.statements)
    }

    pub fn gaps<'a>(&'a self, summary: &'a SessionSummary) -> Cited<'a, SessionGap> {
        self.cited(&summary.gaps, |evidence| &evidence.gaps)
    }

    /// The class and the words of each violation and blind spot that points at `event`.
    pub fn marks(&self, summary: &SessionSummary, event: &SessionEvent) -> Vec<(&'static str, String)> {
        let cites = |citations: Option<&Citations>| {
            citations
                .iter()
                .flat_map(|all| &all.items)
                .any(|it| it.at.is_some_and(|at| at.event == event.number))
        };
        let violations =
            self.claims(summary, &ClaimStatus::Violated).into_iter().filter(|(_, all)| cites(*all));
        let gaps = self.gaps(summary).into_iter().filter(|(_, all)| cites(*all));
        violations
            .map(|(claim, _)| ("findings", format!("Violates {}", claim.id)))
            .chain(gaps.map(|(gap, _)| ("incomplete", format!("Blind spot: {}", spaced(&gap.kind)))))
            .collect()
    }

    pub fn lanes(&self) -> Vec<LaneBar<'_>> {
        let lanes = || self.evidence.iter().flat_map(|evidence| &evidence.lanes);
        let start = lanes().filter_map(|lane| lane.start).min().unwrap_or(Timestamp(0));
        let elapsed = |at: Option<Timestamp>| at.map_or(0.0, |at| at.since(start).as_secs_f64());
        let whole = elapsed(lanes().filter_map(|lane| lane.end).max()).max(0.001);
        // The last hundredth is room for the least width.
        let place = |at| 99.0 * elapsed(at) / whole;
        let bar = |lane| {
            let &SessionLane { start, end, .. } = lane;
            let width = if start.is_some() { 1.0 + place(end) - place(start) } else { 0.0 };
            LaneBar { lane, left: place(start), width }
        };
        lanes().map(bar).collect()
    }

    pub fn pages(&self) -> usize {
        self.evidence.as_ref().and_then(|evidence| evidence.lanes.get(self.lane)).map_or(0, |lane| lane.pages)
    }
}

/// `missing-delegate` as "missing delegate".
pub fn spaced(kind: &str) -> String {
    kind.replace('-', " ")
}

pub fn status_class(status: &ClaimStatus) -> &'static str {
    match status {
        ClaimStatus::Violated => "findings",
        ClaimStatus::Unverifiable => "incomplete",
        ClaimStatus::Satisfied => "clean",
    }
}

/// An event's title, without a tool's name that only repeats its kind.
pub fn subject(event: &SessionEvent) -> &str {
    let parts =
        event.title.split_once(' ').filter(|(tool, _)| tool.eq_ignore_ascii_case(event.kind.as_str()));
    parts.map_or(&event.title, |(_, rest)| rest)
}

/// Nothing for a call that went as asked.
pub fn trouble(event: &SessionEvent) -> Option<&'static str> {
    match event.outcome? {
        CallOutcome::Succeeded | CallOutcome::Ran => None,
        CallOutcome::Failed => Some("failed"),
        CallOutcome::NoEffect => Some("had no effect"),
        CallOutcome::Unclear => Some("may not have run"),
        CallOutcome::Unanswered => Some("has no result"),
    }
}

pub fn clock(event: &SessionEvent) -> Option<String> {
    Some(jiff::Timestamp::from_millisecond(event.time?.0).ok()?.strftime("%H:%M:%S").to_string())
}

/// The lines of an edit with their classes; any other text in one piece.
pub fn pieces(event: &SessionEvent) -> Vec<(&'static str, &str)> {
    if event.kind != SessionEventKind::Edit {
        return vec![("", &event.text)];
    }
    let class = |line: &str| match line.as_bytes().first() {
        Some(b'+') => "came",
        Some(b'-') => "went",
        _ => "",
    };
    event.text.split_inclusive('\n').map(|line| (class(line), line)).collect()
}
