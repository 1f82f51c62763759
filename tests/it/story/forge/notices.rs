//! Notices, in the page and in a chat.

use tracegate_testkit::slack::FakeSlack;

use super::*;

#[tokio::test]
async fn the_author_is_told_with_a_link_for_as_long_as_they_belong() {
    let team = team().await;
    let (author, other) =
        (connected(&team, "author", Some("viewer")).await, connected(&team, "other", Some("member")).await);
    team.review_of(&team.open(faulty()).await, "complete").await;
    let notice = author.read("/api/v1/me/notices").await[0].clone();
    assert_eq!([&notice["text"], &notice["url"]], ["#1 Tidy the totals: 1 finding.", "/repos/1/runs/1"]);
    assert_eq!(other.read("/api/v1/me/notices").await, json!([]));
    author.get(text(&notice["url"])).await.expect(200).says("1<span class=\"hidden\"> new");

    author.form("/notices/seen", &[("through", &id(&notice).to_string())]).await.expect(303);
    assert!(!author.get("/notices").await.says("Tidy the totals").text.contains("> new<"));
    team.admin
        .delete(&team.api(&format!("/members/{}", id(&author.read("/api/v1/me").await))))
        .await
        .expect(204);
    assert_eq!(author.read("/api/v1/me/notices").await, json!([]));
}

#[tokio::test]
async fn a_chat_gets_the_chosen_notices_as_text_and_its_failures_show() {
    let (team, slack) = (team().await, FakeSlack::start().await);
    let path = team.api("/notice-hook");
    let hook = |url: String, listed| json!({"url": url, "kinds": ["findings"], "list_endpoint": listed});
    team.admin.put(&path, hook(slack.url().into(), false)).await.expect(422);
    team.admin.put(&path, hook(format!("{}x", slack.url()), true)).await.expect(204);
    team.admin.read_when(&path, |it| it["problem"].to_string().contains("status 404")).await;

    slack.fail_next(503);
    team.admin.put(&path, hook(slack.url().into(), false)).await.expect(204);
    team.admin.read_when(&path, |it| it["sent_at"].is_number() && it["problem"].is_null()).await;
    team.source.branch("notes").write("NOTES.md", "Soon.\n").commit("Notes");
    team.review_of(&team.hosted.open_pull(&team.source, NewPull::from_branch("notes")).await, "complete")
        .await;
    team.review_of(&team.open(faulty().titled("<!channel> & <https://example.com|you>")).await, "complete")
        .await;
    team.at_rest().await;
    let title = "&lt;!channel&gt; &amp; &lt;https://example.com|you&gt;";
    let expected = format!("<{}repos/1/runs/2|acme/shop> #2 {title}: 1 finding.", team.service.url);
    assert_eq!(slack.messages()[1..].iter().map(|it| text(&it["text"])).collect::<Vec<_>>(), [expected]);

    let shown = [
        team.admin.get(&path).await.text,
        team.page("/connections").await.text,
        team.service.process.output(),
    ];
    assert!(!shown.concat().contains(slack.url().path()));
}
