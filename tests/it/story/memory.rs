//! A dismissal's reason reaches later reviews only through a maintainer.

use tracegate_testkit::service::id;

use super::*;

const REASON: &str = "Lists of items start with a header row.";
const EDITED: &str = "Every list of items starts with a header row.";

async fn is_told(team: &Team, pull: &FakePull, words: &str) -> bool {
    sent_in_review(team, pull).await.iter().any(|request| request.all_text().contains(words))
}

#[tokio::test]
async fn a_reason_is_proposed_and_only_an_accepted_memory_reaches_reviews() {
    let (team, _) = reviewed().await;
    let other = team.open(NewPull::from_branch("other")).await;
    team.review_of(&other, "complete").await;
    let member = team.admin.invite("member", Some(team.repo), "member").await;
    let memories = async || member.read(&team.api("/memories")).await;

    dismiss(&team, &member, "A slip of the hand.").await;
    member.delete(&team.api("/findings/1/decision")).await.expect(200);
    assert_eq!(memories().await, json!([]));
    dismiss(&team, &member, REASON).await;
    let proposed = memories().await;
    assert_eq!((each(&proposed, "text"), each(&proposed, "state")), (vec![REASON], vec!["proposed"]));
    assert!(!is_told(&team, &other, REASON).await);

    let memory = team.api(&format!("/memories/{}", id(&proposed[0])));
    let acceptance = json!({"state": "accepted", "text": EDITED});
    member.put(&memory, acceptance.clone()).await.expect(403);
    member.post(&team.api("/memories"), json!({"text": REASON})).await.expect(403);
    team.admin.put(&memory, json!({"state": "rejected"})).await.expect(200);
    dismiss(&team, &team.admin, REASON).await;
    assert_eq!(each(&memories().await, "state"), ["rejected"]);

    team.admin.put(&memory, acceptance).await.expect(200);
    team.page("/memory").await.says(EDITED).says("accepted by admin");
    assert!(is_told(&team, &other, EDITED).await);
    member.delete(&memory).await.expect(403);
    team.admin.delete(&memory).await.expect(204);
    assert!(!is_told(&team, &other, EDITED).await);
}

#[tokio::test]
async fn memories_are_refused_past_their_limits() {
    let team = team().await;
    let write = async |text: String| team.admin.post(&team.api("/memories"), json!({"text": text})).await;
    write("x".repeat(501)).await.expect(422).says("at most 500");
    for number in 0..100 {
        write(format!("Rule {number}.")).await.expect(201);
    }
    write("Rule 7.".into()).await.expect(409).says("already");
    let refused = team.admin.form(&format!("/repos/{}/memory", team.repo), &[("text", "One more.")]).await;
    refused.expect(409).says("at most 100 memories").says("One more.</textarea>");
    team.admin
        .put(&team.api("/memories/1"), json!({"state": "accepted", "text": "Edited."}))
        .await
        .expect(200);
}
