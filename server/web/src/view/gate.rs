use tracegate_domain::{AttributedLines, EventAddress, GateEffect, RepoId};

/// Its class among the states, and its word.
pub fn effect_parts(effect: &GateEffect) -> (&'static str, &'static str) {
    match effect {
        GateEffect::Fails => ("failed", "fails"),
        GateEffect::LeavesIncomplete => ("stopped", "incomplete"),
        GateEffect::Waits => ("running", "under way"),
        GateEffect::Overridden => ("stopped", "overridden"),
        GateEffect::Named => ("neutral", "does not block"),
        GateEffect::Holds => ("done", "in order"),
    }
}

/// The page of the session that wrote `lines`, at one of its events.
pub fn event_url(repo: &RepoId, lines: &AttributedLines, event: &Option<EventAddress>) -> String {
    format!(
        "/repos/{repo}/sessions/{}{}",
        lines.session,
        event.as_ref().map(EventAddress::link).unwrap_or_default()
    )
}
