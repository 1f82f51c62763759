//! Fix Sessions. A scripted provider supplies the patches.

mod confirmation;
mod interruptions;

use reqwest::Method;
use tracegate_store::digest;
use tracegate_testkit::provider::Answer;
use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::workshop::{
    REGRESSION_TEST, author, diff_of, edit, right_edits, tested_shop,
};
use tracegate_testkit::service::{CART, FAULTY_LINE, MODEL_KEY, Reply, id, reviewer};

use super::*;

async fn workshop() -> (Team, FakePull) {
    Team::with_finding(setup().await.up().await, tested_shop()).await
}

fn right_patch(team: &Team) -> String {
    diff_of(&team.source, &[("cart.py", CART), REGRESSION_TEST])
}

fn last(fix: &Value) -> &Value {
    items(&fix["attempts"]).last().unwrap()
}

async fn proved(team: &Team, proposal: &Value, status: &str) -> Value {
    team.confirm(&team.admin, proposal).await.expect(202);
    team.fix_when(id(proposal), status).await
}

async fn replace_patch(team: &Team, fix: &Value, patch: &str) -> Reply {
    let path = team.api(&format!("/fixes/{}/patch?version={}", fix["id"], fix["version"]));
    team.admin.send(team.admin.request(Method::PUT, &path).body(patch.to_owned())).await
}

async fn logged(team: &Team, fix: &Value, kind: &str) -> Value {
    let log = team.admin.read(&team.api(&format!("/fixes/{}/events", fix["id"]))).await;
    items(&log).iter().map(|entry| entry["event"].clone()).filter(|event| event["type"] == kind).collect()
}

#[tokio::test]
async fn a_finding_is_resolved_by_a_confirmed_patch_that_git_applies() {
    let (team, _) = workshop().await;
    let refs = team.hosted.git(&["for-each-ref"]);
    let proposal = team.proposal(json!({})).await;
    assert_eq!(last(&proposal)["validation"]["commands"][0]["argv"], json!(["sh", "tests/run.sh"]));
    assert_eq!(logged(&team, &proposal, "command_started").await, json!([]));
    team.at_rest().await;
    team.page("/fixes/1").await.says("Waiting for confirmation").says("sh tests/run.sh");

    let fix = proved(&team, &proposal, "completed").await;
    assert_eq!([&fix["resolution"], &last(&fix)["proof"]["proof"]], ["resolved", "proven"], "{fix:#}");
    let proving = &last(&fix)["proof"]["tests"][0];
    assert_eq!(
        [&proving["role"], &proving["outcomes"][1], &proving["outcomes"][2]],
        ["proves", "failed", "passed"]
    );
    let nodes = "load_finding check_fix_eligibility plan_fix generate_patch validate_patch await_user_confirmation \
        apply_patch run_validation reindex_changes re_review finalize";
    assert_eq!(each(&logged(&team, &fix, "node_ended").await, "node").join(" "), nodes);

    let patch = team.admin.get(&team.api("/fixes/1/patch")).await.expect(200);
    assert_eq!(
        [patch.header("x-patch-sha256"), text(&last(&fix)["patch_sha256"])],
        [&digest(&patch.text); 2]
    );
    team.source.git_with_input(&["apply"], patch.text.as_bytes());
    assert_eq!(std::fs::read_to_string(team.source.path().join("cart.py")).unwrap(), CART);
    team.admin
        .get(&team.api("/fixes/1/report.md"))
        .await
        .says("# Resolved by this patch")
        .says("| proves | not run | failed | passed |");
    team.page("/fixes/1").await.says("git apply fix-1-1.patch").says("What the sandbox enforced");
    team.page("/findings/1").await.says("Resolved by this patch");
    team.page("/pulls/1").await.says("Fix: Resolved by this patch").says(">F1<");
    assert_eq!(team.hosted.git(&["for-each-ref"]), refs);
    assert_eq!(team.admin.read(&team.api("/findings/1")).await["state"], "open");

    team.admin.post(&team.api("/fixes/1/roll-back"), json!({"version": fix["version"]})).await.expect(202);
    assert_eq!(team.fix_when(1, "rolled_back").await["resolution"], Value::Null);
    assert!(!team.page("/fixes/1").await.text.contains("git apply"));
}

#[tokio::test]
async fn a_model_hears_why_its_patch_failed_and_has_three_tries_each_confirmed_anew() {
    let (team, _) = workshop().await;
    let breaking = [right_edits(), vec![edit("cart.py", "TAX = 20", "TAX = 25")]].concat();
    let idle = vec![edit("cart.py", "TAX = 20", "TAX = 20  # percent")];
    let cheating =
        [right_edits(), vec![edit("cart.py", "TAX = 20", "TAX = 0"), edit("tests/cases/tax.sh", "20", "0")]]
            .concat();
    let ambiguous = vec![edit("cart.py", "item", "thing")];
    team.provider.set_script(author(reviewer(), vec![ambiguous, breaking, idle, cheating]));

    let first = team.proposal(json!({})).await;
    assert!(team.provider.requests().pop().unwrap().all_text().contains("stands in several places"));
    let second = proved(&team, &first, "awaiting_confirmation").await;
    let told = team.provider.requests().pop().unwrap().user_text();
    assert!(
        ["TAX = 25", "regressed: tax.sh", "not ok 2 - tax.sh"].iter().all(|it| told.contains(it)),
        "{told}"
    );
    team.confirm(
        &team.admin,
        &json!({"id": 1, "version": second["version"], "confirmation": first["confirmation"]}),
    )
    .await
    .expect(409);

    let fix = proved(&team, &proved(&team, &second, "awaiting_confirmation").await, "completed").await;
    let results: Vec<_> = items(&fix["attempts"])
        .iter()
        .map(|it| [text(&it["proof"]["proof"]), text(&it["resolution"])])
        .collect();
    assert_eq!(
        results,
        [
            ["failed", "verification_failed"],
            ["tests_pass", "needs_human_review"],
            ["unproven", "needs_human_review"]
        ]
    );
    assert_eq!(team.calls_of(ModelNode::FixPlanner), 1);
}

#[tokio::test]
async fn a_proven_patch_is_resolved_only_if_a_re_review_agrees() {
    let (team, _) = workshop().await;
    for (answer, resolution) in [
        (Answer::json(json!({"reason": "It is not.", "verdict": "not_fixed"})), "not_resolved"),
        (
            Answer::json(json!({"verdict": "fixed", "new_risks": ["An empty cart fails."]})),
            "partially_resolved",
        ),
        (Answer::error(401, "No."), "needs_human_review"),
    ] {
        let mut answer = Some(answer);
        team.provider
            .set_script(reviewer().script_with(ModelNode::ReReviewer, move |_| answer.take().unwrap()));
        let fix =
            proved(&team, &team.proposal(json!({"patch": right_patch(&team)})).await, "completed").await;
        assert_eq!([&fix["resolution"], &last(&fix)["proof"]["proof"]], [resolution, "proven"]);
    }
    assert_eq!(team.calls_of(ModelNode::FixAuthor), 0);
}

#[tokio::test]
async fn a_static_finding_is_fixed_and_looked_for_again_with_no_model() {
    let (team, pull) = workshop().await;
    team.source.write("cart.py", CART.replace("def total", "def sum_up"));
    push(&team, &pull, "complete").await;
    let findings = team.admin.read(&team.pull_api(&pull, "/findings?open=true")).await;
    let finding = items(&findings["findings"]).iter().find(|it| it["rule"] == "broken-caller").unwrap();
    let (member, fixes) = (
        team.admin.invite("member", Some(team.repo), "member").await,
        team.api(&format!("/findings/{}/fixes", finding["id"])),
    );
    member.post(&fixes, json!({})).await.expect(422).says("no model");

    let test = ("tests/cases/caller.sh", "grep -q sum_up checkout.py\n");
    let half = diff_of(
        &team.source,
        &[("checkout.py", "from cart import total\n\nprint(total([]))  # sum_up\n"), test],
    );
    let whole =
        diff_of(&team.source, &[("checkout.py", "from cart import sum_up\n\nprint(sum_up([]))\n"), test]);
    let calls = team.provider.requests().len();
    for (patch, resolution) in [(half, "not_resolved"), (whole, "resolved")] {
        let fix = id(&member.post(&fixes, json!({"patch": patch})).await.expect(202).json());
        assert_eq!(
            proved(&team, &team.fix_when(fix, "awaiting_confirmation").await, "completed").await["resolution"],
            resolution
        );
    }
    assert_eq!(team.provider.requests().len(), calls);
}

#[tokio::test]
async fn a_refused_patch_is_kept_for_editing_and_a_browsers_line_ends_do_not_matter() {
    let (team, _) = workshop().await;
    let renaming = diff_of(&team.source, &[("cart.py", &CART.replace("def total", "def sum_up"))]);
    team.admin
        .post(&team.api("/findings/1/fixes"), json!({"patch": renaming, "mode": "propose_only"}))
        .await
        .expect(202);
    let fix = team.fix_when(1, "completed").await;
    assert_says(&last(&fix)["reason"], "breaks a caller");
    replace_patch(&team, &fix, &right_patch(&team).replace("TAX)", "VAT)")).await.expect(202);
    let fix = team.fix_when(1, "completed").await;
    team.page("/fixes/1").await.says("does not apply to").says("VAT)");
    team.admin.get(&team.api("/fixes/1/patch")).await.expect(409);

    let typed = right_patch(&team).replace("+! grep", "+# One more line.\n+! grep").replace('\n', "\r\n");
    let form = [("version", &*fix["version"].to_string()), ("patch", &typed)];
    team.admin.form(&format!("/repos/{}/fixes/1/patch", team.repo), &form).await.expect(303);
    let fix = team.fix_when(1, "proposed").await;
    assert_eq!((&fix["confirmation"], &fix["verdict"]["tone"]), (&Value::Null, &json!("incomplete")));
    assert!(
        !team.admin.get(&team.api("/fixes/1/patch")).await.says("+# One more line.\n").text.contains('\r')
    );
}

#[tokio::test]
async fn tests_see_no_key_and_a_secret_beside_the_patch_reaches_only_its_download() {
    let secret = ["ghp_", "Zx9Qw8Er7Ty6Ui5Op4As3Df2Gh1Jk0LmNbVc"].concat();
    let source = tested_shop();
    source
        .write("notes.py", format!("TOKEN = \"{secret}\"\nLIMIT = 1\n"))
        .write("tests/cases/leak.sh", "env; cat notes.py\n")
        .commit("Note it");
    let (team, _) = Team::with_finding(setup().await.up().await, source).await;
    team.provider.set_script(author(
        reviewer(),
        vec![[right_edits(), vec![edit("notes.py", "LIMIT = 1", "LIMIT = 2")]].concat()],
    ));
    proved(&team, &team.proposal(json!({})).await, "completed").await;

    let viewer = team.admin.invite("viewer", Some(team.repo), "viewer").await;
    for path in [team.api("/fixes/1"), team.api("/fixes/1/events"), format!("/repos/{}/fixes/1", team.repo)] {
        let seen = viewer.get(&path).await.says("LIMIT = 2").says("PATH=").text;
        assert!(
            [&secret, MODEL_KEY, "TRACEGATE_DATA", "5e5e5e"].iter().all(|word| !seen.contains(word)),
            "{seen}"
        );
    }
    viewer.get(&team.api("/fixes/1/patch")).await.expect(403);
    team.admin.get(&team.api("/fixes/1/patch")).await.says(&secret);
    assert!(team.provider.requests().iter().all(|request| !request.all_text().contains(&secret)));
}

#[tokio::test]
async fn the_set_up_is_tried_on_the_default_branch_and_an_administrator_can_switch_all_running_off() {
    let (team, _) = workshop().await;
    let tried = async || {
        team.admin.post(&team.api("/setup-check"), json!({})).await.expect(202);
        team.admin.read_when(&team.api("/setup-check"), |check| check["running"] == false).await
    };
    assert_eq!(tried().await["report"]["counts"]["passed"], 1);
    team.page("/setup-check").await.says("Fixes can be proven here");

    team.source
        .checkout("main")
        .write(".tracegate.yaml", "validation:\n  - test: no-such-runner\n")
        .commit("Switch runners");
    team.hosted.push(&team.source, "main");
    assert_eq!(tried().await["report"]["works"], false);
    team.page("/setup-check").await.says("cannot be proven").says("no-such-runner");

    team.admin.put("/api/v1/admin/tools/run_tests", json!({"enabled": false})).await.expect(204);
    let fix = proved(&team, &team.proposal(json!({})).await, "completed").await;
    assert_eq!(
        (&fix["resolution"], logged(&team, &fix, "command_started").await),
        (&json!("needs_human_review"), json!([]))
    );
    assert_says(&tried().await["cause"]["message"], "run_tests");
}

#[tokio::test]
async fn a_doubtful_or_dismissed_finding_is_not_fixed_unasked() {
    let team = team().await;
    let start = async |request| team.admin.post(&team.api("/findings/1/fixes"), request).await;
    let unsure = |_| Answer::json(json!({"reason": "Hard to say.", "citations": [], "verdict": "unsure"}));
    team.provider.set_script(reviewer().script_with(ModelNode::Verifier, unsure));
    team.review_of(&team.open(faulty()).await, "complete").await;
    start(json!({})).await.expect(409).says("Insist");
    start(json!({"insist": true})).await.expect(202);
    assert_says(&team.fix_when(1, "failed").await["cause"]["message"], "no patch");
    team.provider.set_script(author(reviewer(), vec![right_edits()]));
    team.admin.post(&team.api("/fixes/1/propose"), json!({"version": 2})).await.expect(202);
    assert!(text(&last(&team.fix_when(1, "awaiting_confirmation").await)["diff"]).contains(FAULTY_LINE));

    dismiss(&team, &team.admin, "It is meant.").await;
    start(json!({"insist": true})).await.expect(409).says("dismissed");
}
