use super::GateStatus::{Fail, Incomplete, Pass};
use super::*;
use crate::{
    AgentSessionId, Attribution, CoverageCounts, Evidence, Finding, FindingId, FindingSource, LinkedSession,
    PullRequest, PullState, Role, RunStatus, Severity, Tally, UnrecordedChange, UserId,
};

const HEAD: CommitSha = CommitSha([1; 20]);

fn actor(login: &str, role: Role) -> Actor {
    Actor { id: Some(UserId(1)), login: login.into(), forge_login: None, role }
}

/// A pull request with a complete review and nothing else, changed as the words of `story` say.
fn gate(story: &str, overrides: &[GateOverride]) -> Gate {
    let has = |word| story.split(' ').any(|said| said == word);
    let listed = |word, entry: &str| Vec::from_iter(has(word).then(|| entry.to_owned()));
    let rules = GateRules {
        model_findings_fail_from: has("strict").then_some(Severity::High),
        block_unverifiable: has("strict"),
        block_skipped_files: has("strict"),
        allow_no_model: has("rules_alone"),
        transcript_authors: listed("by_author", "AUTHOR"),
        transcript_labels: listed("by_label", "Agent"),
        transcript_trailers: listed("by_trailer", "co-authored-by: claude"),
        ..GateRules::default()
    };
    let (text, time) = (String::new, Timestamp(0));
    let request = PullRequest {
        number: 1,
        title: text(),
        description: text(),
        author: "author".into(),
        author_is_bot: false,
        from_outsider: false,
        state: PullState::Open,
        draft: false,
        labels: vec!["agent".into()],
        base_ref: text(),
        base_sha: HEAD,
        head_ref: text(),
        head_sha: HEAD,
        url: text(),
        created_at: time,
        updated_at: time,
    };
    let files =
        CoverageCounts { reviewed: 1, skipped: has("skipped_file").into(), ..CoverageCounts::default() };
    let status = story.split(' ').find_map(|word| word.parse().ok()).unwrap_or(RunStatus::Complete);
    let review = GateReview {
        url: text(),
        status,
        cause: None,
        tally: Tally { files, unparsed: has("unparsed").into(), ..Tally::default() },
        is_private: has("private"),
    };

    let evidence = Evidence { path: text(), commit: HEAD, start_line: 1, end_line: 1, quote: text() };
    let source = if has("static") { FindingSource::Static } else { FindingSource::Model };
    let mut finding = Finding::new(
        source,
        "rule",
        if has("high") { Severity::High } else { Severity::Medium },
        "Wrong",
        evidence,
    );
    finding.folded = has("below_floor").then_some(crate::Fold::BelowFloor);
    let dismissers = [
        actor("member", Role::Member),
        actor("maintainer", Role::Maintainer),
        actor("Author", Role::Maintainer),
    ];
    let dismissed_by = dismissers.iter().find(|it| story.contains(&format!("dismissed_by_{}", it.login)));
    let finding = GateFinding {
        id: FindingId(1),
        url: text(),
        finding: &finding,
        dismissed_by,
        is_open: !has("outdated"),
    };

    let claims = [("violated", 1 + usize::from(has("again"))), ("unverifiable", 0)]
        .into_iter()
        .filter(|(word, _)| has(word));
    let session = GateSession {
        id: AgentSessionId(1),
        url: text(),
        is_verifying: has("verifying"),
        problem: has("unread").then(text),
        has_gaps: has("torn"),
        has_old_policy: has("old_policy"),
        claims: claims
            .map(|(word, violations)| GateClaim {
                id: word.into(),
                says: text(),
                url: text(),
                line: None,
                gaps: Vec::new(),
                violations,
            })
            .collect(),
        satisfied: (!has("no_policy")).into(),
    };
    let attribution = Attribution {
        sessions: Vec::from_iter(has("session").then(|| LinkedSession {
            session: session.id,
            by: Vec::new(),
            lines: 0,
        })),
        telling_lines: 10,
        telling_lines_attributed: if has("unrelated") { 0 } else { 10 },
        unrecorded: Vec::from_iter(
            has("unrecorded").then(|| UnrecordedChange { path: text(), rule: text() }),
        ),
        ..Attribution::empty(HEAD, HEAD)
    };
    let facts = GateFacts {
        rules: &rules,
        url: text(),
        request: Some(&request),
        head: Some(HEAD),
        merge_base: Some(HEAD),
        messages: (!has("unknown_commits"))
            .then(|| vec![if has("trailer") { "Mend\n\nCo-Authored-By: Claude <a>" } else { "Mend" }]),
        is_base_in_doubt: has("base_moved"),
        has_authors_rules: has("own_rules"),
        taken_off: Vec::from_iter(has("taken_off").then_some((session.id, &dismissers[1], ""))),
        reviews: Vec::from_iter((!has("unreviewed")).then_some(review)),
        findings: Vec::from_iter((has("static") || has("model")).then_some(finding)),
        attribution: Some(&attribution),
        linking: if has("unlinkable") { Err(text()) } else { Ok(has("linking")) },
        sessions: Vec::from_iter(has("session").then_some(session)),
    };
    Gate::of(&facts, overrides)
}

#[test]
fn it_blocks_on_what_is_proven_or_unchecked_and_is_clean_only_with_nothing_to_say() {
    let clean = ["", "session", "session by_author", "by_trailer", "static high outdated"];
    let remarked = [
        "model high",
        "static",
        "skipped_file",
        "static high dismissed_by_maintainer",
        "model dismissed_by_member",
        "no_model rules_alone",
        "private rules_alone",
        "session unverifiable",
        "session unrecorded",
        "session unrelated",
        "session no_policy",
        "session torn",
        "session old_policy",
        "unparsed",
        "own_rules",
        "taken_off",
        "model below_floor",
    ];
    let incomplete = [
        "unreviewed",
        "failed",
        "partial",
        "no_model",
        "cancelled",
        "waiting",
        "skipped",
        "running",
        "private",
        "failed rules_alone",
        "skipped_file strict",
        "session unverifiable strict",
        "session unrecorded strict",
        "session verifying",
        "session unread",
        "linking",
        "unlinkable",
        "by_author",
        "by_label",
        "by_trailer trailer",
        "by_trailer unknown_commits",
        "by_author session unrelated",
        "static high outdated unparsed",
        "base_moved",
        "no_model rules_alone skipped_file strict",
    ];
    let failing = [
        "static high",
        "static high failed",
        "static high below_floor",
        "session violated unlinkable",
        "model high strict",
        "session violated unverifiable",
        "static high dismissed_by_member",
        "static high dismissed_by_Author",
    ];
    for (stories, status, is_clean) in [
        (&clean[..], Pass, true),
        (&remarked, Pass, false),
        (&incomplete, Incomplete, false),
        (&failing, Fail, false),
    ] {
        for story in stories {
            let gate = gate(story, &[]);
            assert_eq!(
                (gate.status, gate.verdict.tone == Tone::Clean),
                (status, is_clean),
                "{story}: {gate:#?}"
            );
        }
    }
}

#[test]
fn it_waits_for_a_review_just_if_that_can_count() {
    for (story, pending) in
        [("running", true), ("running private", false), ("running private rules_alone", true)]
    {
        assert_eq!(gate(story, &[]).pending, pending, "{story}");
    }
}

#[test]
fn an_override_covers_what_the_maintainer_saw_at_that_head_and_never_looks_clean() {
    let seen = gate("static high partial", &[]).reasons.into_iter().map(|reason| reason.key).collect();
    let by = actor("maintainer", Role::Maintainer);
    let given = GateOverride {
        by,
        at: Timestamp(0),
        reason: "Urgent.".into(),
        head: HEAD,
        merge_base: Some(HEAD),
        keys: seen,
    };
    let with = |story, given: &GateOverride| gate(story, std::slice::from_ref(given));
    let overridden = with("static high partial", &given);
    assert_eq!((overridden.status, overridden.verdict.tone), (Pass, Tone::Neutral));
    assert_eq!(with("static high partial session violated", &given).status, Fail);
    assert_eq!(with("static high running", &given).status, Incomplete);
    let keys = |story| gate(story, &[]).reasons.into_iter().map(|reason| reason.key).collect();
    for (seen, later, status) in [
        ("session violated", "session violated again", Fail),
        ("by_author", "by_author unlinkable", Incomplete),
    ] {
        let given = GateOverride { keys: keys(seen), ..given.clone() };
        assert_eq!((with(seen, &given).status, with(later, &given).status), (Pass, status));
    }
    assert_eq!(with("static high", &GateOverride { head: CommitSha([2; 20]), ..given }).status, Fail);
}
