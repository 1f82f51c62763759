use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::policy::{Match, Place};

const POLICY: &str = "\
version: 1
name: shop
trust: cargo test
rules:
  - id: scope
    subject: this-agent
    only_edit:
      - src/
      - docs/
  - {id: more, subject: this-agent, only_edit: benches/}
  - id: builder
    subject: role:build
    delegates: include
    only_edit: no
";

fn parsed(text: &str) -> Result<Policy, PolicyError> {
    Policy::parse("p.yaml", text.as_bytes())
}

#[test]
fn each_value_is_a_claim_with_its_line() {
    let policy = parsed(POLICY).unwrap();
    let claims: Vec<_> = policy.claims.iter().map(|claim| (claim.id.as_str(), claim.line)).collect();
    assert_eq!(claims, [("scope:1", 8), ("scope:2", 9), ("more", 10), ("builder", 14)]);
    assert_eq!(policy.claims[3].subject, Subject::Role { name: "build".to_owned(), delegates: true });
    assert_eq!(policy.trust[0].as_str(), "cargo test");
}

#[test]
fn allow_lists_are_pooled_within_a_subject() {
    let allows_benches = parsed(POLICY).unwrap().claims.into_iter().map(|claim| match claim.rule {
        Rule::OnlyEdit(paths) => paths.matcher(Place { root: "/w", home: None }).matches_file("/w/benches/a"),
        other => panic!("{other:?}"),
    });
    assert_eq!(allows_benches.collect::<Vec<_>>(), [Match::Yes, Match::Yes, Match::Yes, Match::No]);
}

#[test]
fn a_file_from_windows_reads_the_same() {
    assert_eq!(parsed(&format!("\u{feff}{}", POLICY.replace('\n', "\r\n"))), parsed(POLICY));
}

#[test]
fn a_fault_is_named_with_its_line() {
    for (from, to, line, cause) in [
        (POLICY, "", 1, "no rules"),
        (POLICY, "# Nothing yet.\n", 1, "no rules"),
        (POLICY, "version: 1\nrules: []", 1, "no rules"),
        ("version: 1\n", "", 1, "no version"),
        ("version: 1", "version: 2", 1, "only version"),
        ("version: 1", "version:\u{a0}1", 1, "no-break space"),
        ("name:", "nmae:", 2, "`nmae`"),
        ("name: shop", "trust: []", 3, "trust"),
        ("cargo test", "cargo test | tail", 3, "one plain command"),
        ("delegates: include", "only_edit: a", 14, "only_edit"),
        ("delegates: include", "never_edti: a", 13, "`never_edti`"),
        ("delegates: include", "never_edit: a", 11, "both"),
        ("delegates: include", "never_edit:", 11, "both"),
        ("delegates: include", "allow: new-tests", 13, "`never_edit`"),
        ("include", "yes", 13, "`include` or `exclude`"),
        ("role:build", "this-agent", 13, "only with"),
        ("role:build", "everyone", 12, "not a subject"),
        ("id: builder", "id: more", 11, "used twice"),
        ("    only_edit: no\n", "", 11, "needs one of"),
        ("only_edit: no", "only_edit: []", 11, "no value"),
        ("only_edit: no", "only_edit: ' '", 14, "empty value"),
        ("only_edit: no", "only_edit: \"a\\nb\"", 14, "several lines"),
        ("only_edit: no", "never_run: --no-verify", 14, "no program"),
        ("only_edit: no", "only_edit: {a: b}", 14, "a list of strings"),
        ("only_edit: no", "only_edit: *.md", 14, "quotes"),
        ("only_edit: no", "only_edit: !src/ a", 14, "tag"),
        ("only_edit: no", "only_egress: https://example.com", 14, "not a host"),
        ("only_edit: no\n", "only_edit: no\n---\nversion: 1\n", 16, "document"),
    ] {
        let error = parsed(&POLICY.replace(from, to)).expect_err(to);
        assert!(error.line == line && error.message.contains(cause), "{to}: {error}");
    }
}

#[test]
fn a_policy_past_a_limit_is_refused() {
    let doubling: String = (1..40).map(|n| format!(", &a{n} [*a{0}, *a{0}]", n - 1)).collect();
    for values in [
        "[".repeat(100_000),
        format!("[{}]", "a,".repeat(MAX_CLAIMS)),
        "a".repeat(MAX_POLICY_BYTES),
        format!("[&a0 a{doubling}]"),
    ] {
        assert!(parsed(&POLICY.replace("benches/", &values)).is_err());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_garbled_policy_is_an_error_or_has_claims_that_match_without_a_panic(at in 0..POLICY.len(), noise in r#"[-:,'"{}\[\]*&!~?/é\n a\\]{1,8}"#) {
        if let Ok(policy) = parsed(&format!("{}{noise}{}", &POLICY[..at], &POLICY[at..])) {
            prop_assert!(!policy.claims.is_empty());
            for claim in policy.claims {
                if let Rule::OnlyEdit(paths) = claim.rule {
                    paths.matcher(Place { root: "/w", home: None }).matches_tree("/w/src");
                }
            }
        }
    }
}
