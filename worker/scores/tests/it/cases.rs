use serde_json::{Value, json};
use tracegate_scores::{Strictness, import, validate};

const STRICT: Strictness = Strictness { strict: true, min_cases: 1 };

fn case(changes: Value) -> String {
    let item = json!({
        "evidence_id": "TELLS", "supports_or_contradicts": "TELLS", "timestamp": "TELLS",
        "evidence_type": "comment", "evidence_text_excerpt": "The old client still reads it.",
    });
    let mut case = json!({
        "case_id": "one", "repo": "acme/shop", "pr_url": "https://github.com/acme/shop/pull/7",
        "evidence_status": "stale", "label_source": "manual_verified", "label_confidence": 0.9, "is_real": true,
        "claim": {"claim_text": "TELLS"}, "diff_summary": "TELLS", "problem_statement": "TELLS", "rationale": "TELLS",
        "expected_decision": "TELLS", "files_changed": ["cart.py"], "evidence_items": [item, item],
    });
    case.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    case.to_string()
}

#[test]
fn what_gives_the_label_away_is_not_kept() {
    let rows = import(case(json!({})).as_bytes()).unwrap().rows;
    let kept = json!(rows).to_string();
    assert!(kept.contains("still reads it") && !kept.contains("TELLS"), "{kept}");
}

#[test]
fn each_rule_names_its_line_and_field() {
    let one = json!([{"evidence_type": "pr", "evidence_text_excerpt": "Merged."}]);
    for (changes, field) in [
        (json!({"evidence_status": "fresh"}), "evidence_status"),
        (json!({"evidence_status": "needs_manual_review"}), "evidence_status"),
        (json!({"label_confidence": 0.69}), "label_confidence"),
        (json!({"label_confidence": 70}), "label_confidence"),
        (json!({"label_confidence": "high"}), "label_confidence"),
        (json!({"label_source": "unknown"}), "label_source"),
        (json!({"label_source": "heuristic_verified"}), "label_source"),
        (json!({"label_source": "codex_evidence_audit", "evidence_status": "active"}), "label_source"),
        (json!({"is_real": false, "is_synthetic": true}), "excluded_from_real_metrics"),
        (json!({"is_synthetic": true, "excluded_from_real_metrics": true}), "is_synthetic"),
        (json!({"pr_url": "https://github.com/acme/shop"}), "pr_url"),
        (json!({"rationale": " "}), "rationale"),
        (json!({"evidence_items": one}), "evidence_items"),
        (json!({"evidence_items": []}), "evidence_items"),
        (json!({"evidence_items": [{"evidence_type": "pr"}]}), "evidence_items[0].evidence_text_excerpt"),
        (json!({"case_id": "sound"}), "case_id"),
    ] {
        let text = format!("{}\r\n\r\n{}\r\n", case(json!({"case_id": "sound"})), case(changes.clone()));
        let check = validate(text.as_bytes(), STRICT);
        let found: Vec<_> = check.problems.iter().map(|it| (it.line, it.field.as_deref())).collect();
        assert_eq!((check.valid, check.scored, found), (false, 1, vec![(Some(3), Some(field))]), "{changes}");
    }
}

#[test]
fn only_strictness_minds_a_case_that_cannot_be_scored_and_too_few_fail() {
    let text = [case(json!({})), case(json!({"case_id": "doubtful", "label_confidence": 0.5}))].join("\n");
    let valid = |strict, min_cases| validate(text.as_bytes(), Strictness { strict, min_cases }).valid;
    assert_eq!([valid(false, 1), valid(true, 1), valid(false, 2)], [true, false, false]);
    assert!(import(text.as_bytes()).unwrap().notes[2].ends_with("1 case."));
}

#[test]
fn what_is_not_one_object_a_line_is_refused() {
    let whole = case(json!({}));
    for (text, expected) in [
        (whole[..whole.len() - 9].to_owned(), "the line ends before"),
        (format!("[{whole}]"), "one whole JSON object"),
        (whole.repeat(2), "trailing characters"),
    ] {
        let said = import(text.as_bytes()).unwrap_err().to_string();
        assert!(said.contains("line 1") && said.contains(expected), "{said}");
    }
}
