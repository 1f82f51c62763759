use tracegate_testkit::repo::TestRepo;
use tracegate_testkit::service::eventually;

use super::*;

fn write_checkpoint(source: &TestRepo, folder: &str, session: &str, parts: &[&str]) {
    let metadata =
        json!({"session_id": session, "agent": "Gemini CLI", "branch": "fix", "created_at": session});
    source.write(format!("{folder}/metadata.json"), metadata.to_string());
    for (part, ending) in parts.iter().zip(["", ".001"]) {
        source.write(format!("{folder}/full.jsonl{ending}"), part);
    }
}

#[tokio::test]
async fn transcripts_in_checkpoints_are_picked_up_grow_and_are_never_overwritten() {
    let team = team().await;
    set_for_all(&team, Some(POLICY), 90).await.expect(204);
    let publish = async |name: &str, count: usize| {
        team.source.commit("Checkpoint");
        team.source.git(&["update-ref", name, "HEAD"]);
        team.hosted.git(&["fetch", &team.source.path().to_string_lossy(), &format!("+{name}:{name}")]);
        team.hosted.push_and_tell(&team.source, "entire/checkpoints/v1").await;
        let is_done =
            |list: &Value| items(&list["items"]).len() == count && !list.to_string().contains("verifying");
        team.admin.read_when(&team.api("/sessions"), is_done).await["items"].clone()
    };
    let (start, whole) = (Session::new().text(), Session::cheating().text());
    team.source.branch("scratch");
    write_checkpoint(&team.source, "ab/0123456789/0", "s1", &[&start]);
    write_checkpoint(&team.source, "ab/0123456789/1", "s2", &["Dear diary"]);
    let listed = publish("refs/heads/entire/checkpoints/v1", 2).await;
    assert_eq!(each(&listed, "status"), ["failed", "verified"]);
    assert_eq!(each(&listed, "harness"), ["Unknown", "Claude Code"]);
    assert_says(&listed[0]["cause"]["message"], "not a transcript");

    let (first_line, rest) = whole.split_once('\n').unwrap();
    write_checkpoint(&team.source, "0", "s1", &[first_line, rest]);
    write_checkpoint(&team.source, "1", "s3", &[&start]);
    let grown =
        settled(&team, &publish("refs/entire/checkpoints/AV/01ARZ3NDEKTSV4RRFFQ69G5FAV", 3).await[2]).await;
    assert_eq!(grown["files"][0]["sha256"], tracegate_store::digest(&whole));
    assert_eq!((text(&grown["verdict"]["tone"]), text(&grown["branch"])), ("findings", "fix"));

    write_checkpoint(&team.source, "cd/0123456789/0", "s1", &[&whole.replace("tests/", "sources/")]);
    let listed = publish("refs/heads/entire/checkpoints/v1", 4).await;
    assert_eq!(
        (text(&listed[0]["verdict"]["tone"]), text(&listed[3]["verdict"]["tone"])),
        ("clean", "findings")
    );
    let member = team.admin.invite("member", Some(team.repo), "member").await;
    member.get(&api(&team, &grown, "/timeline")).await.expect(403);
    upload(&team, &member, "", whole).await.expect(201);
}

#[tokio::test]
async fn checkpoints_from_before_the_enrolment_are_picked_up() {
    let mut team = Team::before_enrolment(setup().await.up().await, shop()).await;
    write_checkpoint(
        team.source.branch("entire/checkpoints/v1"),
        "ab/0123456789/0",
        "s1",
        &[&Session::new().text()],
    );
    team.source.commit("Checkpoint");
    team.hosted.push(&team.source, "entire/checkpoints/v1");
    team.enrol().await;
    team.admin.read_when(&team.api("/sessions/1"), |session| session["status"] == "verified").await;
    team.page("/sessions").await.says("from a checkpoint");
}

#[tokio::test]
async fn a_checkpoint_past_the_limit_is_checked_up_to_it_and_does_not_look_clean() {
    let source = shop();
    source.write(".anatrace.yaml", POLICY).commit("Set rules for agents");
    let mut team = Team::before_enrolment(setup().await.up().await, source).await;
    let source = team.source.branch("entire/checkpoints/v1");
    write_checkpoint(source, "0", "s1", &[&Session::new().text(), &"\n".repeat(256 << 20)]);
    source.commit("Checkpoint");
    team.hosted.push(source, "entire/checkpoints/v1");
    team.enrol().await;
    let session = team.admin.read_when(&team.api("/sessions/1"), |it| it["status"] == "verified").await;
    assert_eq!(session["verdict"]["tone"], "incomplete");
}

#[tokio::test]
async fn checkpoints_that_cannot_be_read_leave_the_gate_incomplete_until_they_are() {
    let team = team().await;
    let pull = team.open(faulty()).await;
    team.review_of(&pull, "complete").await;
    let gate_is = async |status: &str| {
        let is_so = |gate: &Value| gate["pending"] == false && gate["status"] == status;
        team.admin.read_when(&team.pull_api(&pull, "/gate"), is_so).await
    };
    gate_is("pass").await;

    write_checkpoint(team.source.branch("entire/checkpoints/v1"), "0", "s1", &[&Session::new().text()]);
    team.source.commit("Checkpoint");
    team.at_rest().await;
    team.github.fail(tracegate_testkit::github::Outage::Status(403));
    team.hosted.push_and_tell(&team.source, "entire/checkpoints/v1").await;
    team.admin.read_when(&team.pull_api(&pull, "/gate"), |gate| gate["pending"] == true).await;
    let gate = eventually(async || {
        team.service.setup.database.sql("UPDATE jobs SET tries = 6 WHERE lane = 'sessions'").await;
        let gate = team.admin.read(&team.pull_api(&pull, "/gate")).await;
        if gate["pending"] == false { Ok(gate) } else { Err(gate.to_string()) }
    })
    .await;
    assert_eq!(gate["status"], "incomplete");
    assert!(gate["reasons"].to_string().contains("The checkpoints could not be read."), "{gate}");

    team.github.recover();
    team.hosted.push_and_tell(&team.source, "entire/checkpoints/v1").await;
    team.admin.read_when(&team.api("/sessions/1"), |session| session["status"] == "verified").await;
    gate_is("pass").await;
}
