//! `tracegate gate` in CI, and the check of what it had signed.

use super::*;
use crate::verify::support::{Shell, write};

#[tokio::test]
async fn ci_exits_by_the_gate_and_an_auditor_recomputes_its_attestation() {
    let (team, mut shell) = (guarded_team().await, Shell::new());
    let pull = bent_pull(&team).await;
    let token = team.admin.post("/api/v1/me/api-tokens", json!({"name": "ci"})).await.json();
    shell.set("TRACEGATE_API_TOKEN", text(&token["token"]));
    let (page, head) = (format!("{}repos/{}/pulls/1", team.service.url, team.repo), pull.head());
    let ci = async |more: &[&str]| shell.run(&[&["gate", &page, "--head", &head], more].concat()).await;

    ci(&[]).await.exits(0).prints("Gate passes, with");
    shell
        .run(&["gate", &page, "--head", &team.source.sha("main"), "--timeout", "0"])
        .await
        .exits(3)
        .notes("not the one that was named");
    shell
        .run(&["gate", "https://github.com/acme/shop/pull/1", "--head", &head])
        .await
        .exits(2)
        .notes("page in TraceGate");
    set_gate(&team, json!({"transcript_always": true})).await;
    ci(&[]).await.exits(3).prints("A transcript is required");

    verified(&team, cheating()).await;
    ci(&["--attest", "gate.json"]).await.exits(1).prints("at line 6 of its transcript");
    set_gate(&team, json!({"report_only": true})).await;
    assert_eq!(ci(&["--json"]).await.exits(0).json()["status"], "fail");

    write(&shell, "key.pub", &team.admin.get("/api/v1/attestation-key.pub").await.expect(200).text);
    write(&shell, "s.jsonl", &cheating());
    write(&shell, "other.jsonl", &honest().text());
    write(&shell, "rules.yaml", POLICY);
    write(&shell, "lenient.yaml", &POLICY.replace("tests/", "docs/"));
    let check = async |more: &[&str]| {
        shell.run(&[&["attest", "check", "gate.json", "--key", "key.pub"], more].concat()).await
    };
    check(&[]).await.exits(0).prints("Gate fails").prints(&head).prints("NOT recomputed");
    check(&["--transcript", "s.jsonl", "--policy", "rules.yaml"])
        .await
        .exits(0)
        .prints("recomputed, and as attested");
    check(&["--transcript", "other.jsonl", "--policy", "rules.yaml"])
        .await
        .exits(1)
        .prints("No attested session");
    check(&["--transcript", "s.jsonl", "--policy", "lenient.yaml"])
        .await
        .exits(1)
        .prints("not held to this policy");

    let file = shell.home().join("gate.json");
    let mut signed = std::fs::read(&file).unwrap();
    let middle = signed.len() / 2;
    signed[middle] ^= 1;
    std::fs::write(file, signed).unwrap();
    check(&[]).await.exits(1).prints("NOT INTACT");
}
