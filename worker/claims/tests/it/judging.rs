//! Cases made of plain items, with no repository.

use tracegate_claims::{Case, Citation, Exhibit, Fact, Lead, Opinion, Proposal, judge};
use tracegate_domain::Bearing::{Supports, Undermines};
use tracegate_domain::EvidenceState::{Active, Conflicting, Stale, Unknown};
use tracegate_domain::{
    Advisory, Bearing, EvidenceItem, EvidenceState, ModelPart, Site, SourceKind, Timestamp,
};

const BLOCKED: &str = "The gateway now turns away every version that wants legacy_token.";
const SEEN: &str = "Yesterday's log shows 4,000 reads of legacy_token.";

fn says(path: &str, at: i64, text: &str) -> Exhibit {
    let item = EvidenceItem {
        path: Some(path.into()),
        at: Some(Timestamp(at)),
        ..EvidenceItem::new(SourceKind::Document, text.into())
    };
    Exhibit { item, fact: Fact::Says }
}

fn case(exhibits: Vec<Exhibit>) -> Case {
    let site = Site {
        path: "a.py".into(),
        start_line: 1,
        end_line: 1,
        names: vec!["legacy_token".into()],
        removed: true,
    };
    let lead = Lead { exhibits, ..Lead::new(says("a.py", 5, "Do not remove legacy_token.").item, site) };
    Case { leads: vec![lead], missing: Vec::new() }
}

fn propose(exhibits: Vec<Exhibit>, state: EvidenceState, cited: &[(usize, &str, Bearing)]) -> Advisory {
    let citations = cited
        .iter()
        .map(|&(exhibit, quote, bearing)| Citation { exhibit, quote: quote.into(), bearing })
        .collect();
    judge(&case(exhibits), Some(&Opinion::Given(vec![Proposal { lead: 0, state, citations }])))
}

#[test]
fn a_models_checked_citations_move_a_claim_that_the_rules_could_not() {
    let both = || vec![says("gateway.md", 9, BLOCKED), says("logs.md", 7, SEEN)];
    assert_eq!(judge(&case(both()), None).state, Some(Unknown));
    let (against, for_it) = ((0, BLOCKED, Undermines), (1, SEEN, Supports));
    for (state, cited) in [(Stale, &[against][..]), (Active, &[for_it]), (Conflicting, &[against, for_it])] {
        let advisory = propose(both(), state, cited);
        assert_eq!(
            (advisory.state, advisory.model, advisory.verifier_notes),
            (Some(state), ModelPart::Consulted, Vec::new())
        );
        assert!(advisory.claims[0].reasons[0].by_model);
    }
}

#[test]
fn the_verifier_drops_what_it_cannot_check_and_notes_each_change() {
    let mut own = says("new.md", 9, BLOCKED);
    own.item.from_change = true;
    let one = || vec![says("gateway.md", 9, BLOCKED)];
    for (exhibits, state, cited, note) in [
        (one(), Stale, &[][..], "proposed stale"),
        (one(), Stale, &[(7, BLOCKED, Undermines)], "does not exist"),
        (one(), Stale, &[(0, "Nobody needs the token.", Undermines)], "quote is not in gateway.md"),
        (one(), Stale, &[(0, "The", Undermines)], "quote is not in gateway.md"),
        (vec![own], Stale, &[(0, BLOCKED, Undermines)], "could have written"),
        (vec![says("gateway.md", 1, BLOCKED)], Stale, &[(0, BLOCKED, Undermines)], "older than the claim"),
        (
            vec![says("a.md", 9, BLOCKED), says("a.md", 9, SEEN)],
            Conflicting,
            &[(0, BLOCKED, Undermines), (1, SEEN, Supports)],
            "One source",
        ),
    ] {
        let advisory = propose(exhibits, state, cited);
        assert_eq!(advisory.state, Some(Unknown), "{note}");
        assert!(advisory.verifier_notes[0].contains(note), "{:?}", advisory.verifier_notes);
    }
}

#[test]
fn a_model_cannot_talk_a_test_away_and_its_failure_is_shown() {
    let test = || vec![Exhibit { fact: Fact::Tests("legacy_token".into()), ..says("test.py", 1, SEEN) }];
    assert_eq!(propose(test(), Stale, &[(0, SEEN, Undermines)]).state, Some(Active));
    let failed = judge(&case(test()), Some(&Opinion::Failed("It timed out.".into())));
    assert_eq!((failed.state, failed.model), (Some(Active), ModelPart::Failed));
    assert!(failed.missing[0].ends_with("It timed out."));
}
