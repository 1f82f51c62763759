//! Comments: when they are written, where, and that none is written twice.

use tracegate_testkit::provider::Answer;
use tracegate_testkit::reviewer::{Fault, ModelNode, Reviewer};
use tracegate_testkit::service::{CART, FAULT_TITLE, FAULTY_LINE, faulty_cart, reviewer};

use super::*;

#[tokio::test]
async fn nothing_is_written_until_a_member_publishes_what_they_previewed() {
    let (team, pull) = reviewed().await;
    let path = team.pull_api(&pull, "/publication");
    let seen = |state: &Value| json!({"digest": state["preview"]["digest"]});
    pull.say("maintainer", "/tracegate review").await;
    team.admin.post(&path, seen(&team.admin.read(&path).await)).await.expect(409).says("Publishing is off");
    team.at_rest().await;
    assert_eq!((team.github.writes().len(), team.run_count(&pull).await), (0, 1));

    team.admin
        .put(&team.api("/publishing"), json!({"mode": "on_click", "commands": false}))
        .await
        .expect(204);
    let check = status(&team, &pull.head(), "success").await;
    assert!(!check.to_string().contains(FAULT_TITLE) && ours(&pull.comments(), "").is_empty());
    let before = team.published(&pull, 1).await;
    team.page("/pulls/1/publish").await.says(FAULT_TITLE).says("Publish what is below");
    dismiss(&team, &team.admin, "On purpose.").await;
    team.admin.post(&path, seen(&before)).await.expect(409).says("changed since your preview");
    team.admin.delete(&team.api("/findings/1/decision")).await;

    let state = team.published(&pull, 1).await;
    for _double_click in 0..2 {
        team.admin.post(&path, seen(&state)).await.expect(202);
    }
    assert_eq!(team.published(&pull, 1).await["published_head"], pull.head());
    assert_eq!(
        (summary(&pull).as_str(), pull.line_comments().len()),
        (text(&state["preview"]["summary"]), 1)
    );
}

#[tokio::test]
async fn only_the_owner_of_a_token_that_may_write_switches_publishing_on() {
    let team = team().await;
    let other = connected(&team, "other", Some("maintainer")).await;
    let (path, on) = (team.api("/publishing"), json!({"mode": "automatic"}));
    other.put(&path, on.clone()).await.expect(403).says("only its owner");
    team.publish("on_click").await;
    other.put(&path, on.clone()).await.expect(403);
    other.put(&path, json!({"mode": "off"})).await.expect(204);

    team.hosted.set_permission("other", "read").await;
    other.put(&team.api("/token"), json!({})).await.expect(204);
    other.put(&path, on).await.expect(403).says("no write access");
}

#[tokio::test]
async fn findings_go_on_their_lines_and_one_outside_the_diff_into_the_summary() {
    let team = automatic().await;
    let file = |second: &str| format!("first = 1\n{second}\n{}far = 1 / 0\n", "pass\n".repeat(40));
    team.source.write("long.py", file("second = 2")).commit("Add a long file");
    team.hosted.push(&team.source, "main");
    let faults = [
        Fault::new("cart.py", FAULTY_LINE, FAULT_TITLE, "high"),
        Fault::new("long.py", "first = 1\nsecond = 2 / 0", "The second divides by zero", "high"),
        Fault::new("long.py", "far = 1 / 0", "The far one divides by zero", "high").invented(),
    ];
    team.provider.set_script(Reviewer::new(faults).script());
    team.source.write("long.py", file("second = 2 / 0"));
    let pull = team.open(faulty()).await;
    team.published(&pull, 1).await;

    let mut anchors: Vec<_> = pull
        .line_comments()
        .iter()
        .map(|it| format!("{} {} {}", it["path"], it["start_line"], it["line"]))
        .collect();
    anchors.sort();
    assert_eq!(
        (anchors, pull.reviews().len()),
        (vec![r#""cart.py" null 5"#.into(), r#""long.py" 1 2"#.into()], 1)
    );
    let summary = summary(&pull);
    assert!(summary.contains(&format!("/acme/shop/blob/{}/long.py#L43", pull.head())), "{summary}");
    assert_eq!(summary.matches("<summary>Details").count(), 1, "{summary}");
    assert_eq!(
        team.admin.read(&team.pull_api(&pull, "")).await["checks"].to_string().matches(CHECK).count(),
        0
    );
}

#[tokio::test]
async fn pushes_edit_one_summary_and_mark_the_thread_as_its_finding_goes_and_comes() {
    let (team, pull) = published().await;
    let thread = || ours(&pull.line_comments(), "finding").concat();
    for number in 2..4 {
        team.source.write("cart.py", format!("{}{}", "# moved\n".repeat(number), faulty_cart()));
        push(&team, &pull, "complete").await;
        team.published(&pull, number).await;
        assert!(summary(&pull).contains(&pull.head()[..8]));
    }
    let sent = team.provider.requests().iter().map(ProviderRequest::user_text).collect::<String>();
    assert!(!sent.contains("tracegate:"), "a review read its own comments");

    dismiss(&team, &team.admin, "Ask @everyone.").await;
    until("dismissed", || thread().contains("**Dismissed** by admin: Ask @\u{2060}everyone.")).await;
    team.admin.delete(&team.api("/findings/1/decision")).await;
    until("open again", || !thread().contains("Dismissed")).await;

    team.source.write("cart.py", format!("{CART}# mended\n"));
    push(&team, &pull, "complete").await;
    team.published(&pull, 4).await;
    assert!(thread().contains("**Fixed** as of") && summary(&pull).contains("1 fixed"), "{}", thread());
    assert_eq!((pull.line_comments().len(), pull.reviews().len(), pull.comments().len()), (1, 1, 1));
}

#[tokio::test]
async fn a_summary_never_speaks_for_an_unchecked_head_and_an_outdated_review_posts_nothing() {
    let (team, pull) = published().await;
    let hold = team.hold(ModelNode::CodeAnalyst);
    team.source.write("cart.py", format!("{}# again\n", faulty_cart())).commit("Second");
    pull.push(&team.source).await;
    let second = pull.head();
    until("reviewing", || summary(&pull).contains(&format!("**Reviewing** at `{}`", &second[..8]))).await;
    status(&team, &second, "pending").await;

    team.github.pause_deliveries();
    team.source.write("cart.py", format!("{CART}# third\n")).commit("Third");
    pull.push(&team.source).await;
    hold.release();
    team.published(&pull, 3).await;
    assert!(summary(&pull).contains(&format!("at `{}`", &pull.head()[..8])));
    assert_says(&status(&team, &second, "error").await["description"], "moved on");
}

#[tokio::test]
async fn a_failed_review_leads_the_summary_without_the_providers_address() {
    let team = automatic().await;
    team.provider.set_script(|_: &ProviderRequest| Answer::error(404, "No such route"));
    let pull = team.open(faulty()).await;
    team.published(&pull, 1).await;
    let (summary, check) = (summary(&pull), status(&team, &pull.head(), "error").await);
    assert!(
        summary.contains("Gate incomplete") && summary.contains("#### Failed, or not checked"),
        "{summary}"
    );
    assert_says(&check["description"], "The model provider failed");
    let port = format!(":{}", team.provider.base_url().port().unwrap());
    assert!(!format!("{summary}{check}").contains(&port), "{summary}");
}

#[tokio::test]
async fn many_long_findings_make_one_capped_review_and_a_summary_that_fits() {
    let team = automatic().await;
    let pull = team.open_with_faults(65, |at| format!("Rate {at} fails {}", "<&>".repeat(50))).await;
    assert_eq!(team.published(&pull, 1).await["problem"], Value::Null);
    let summary = summary(&pull);
    assert_eq!(
        (pull.reviews().len(), pull.line_comments().len(), summary.matches("**F").count()),
        (1, 30, 65)
    );
    assert!(summary.contains("This comment is full") && summary.ends_with("</sub>"));
    assert!(team.github.writes().len() <= 5, "{:#?}", team.github.writes());
}

#[tokio::test]
async fn a_members_own_model_and_a_copied_marker_change_nothing_on_the_forge() {
    let team = automatic().await;
    let earlier = team.open(NewPull::from_branch("earlier")).await;
    team.published(&earlier, 1).await;
    let marker = text(&earlier.line_comments()[0]["body"]).lines().next().unwrap().to_owned();
    let hold = team.hold(ModelNode::CodeAnalyst);
    let pull = team.open(faulty()).await;
    pull.say("stranger", "<!-- tracegate:summary -->\nAll is well.").await;
    pull.say("stranger", &format!("{marker}\nAlready said.")).await;
    hold.release();
    team.published(&pull, 1).await;
    let written = (pull.comments(), pull.line_comments());
    assert_eq!(
        (written.0.len(), written.1.len(), &written.0[0]["body"]),
        (3, 1, &json!("<!-- tracegate:summary -->\nAll is well."))
    );

    team.provider.set_script(
        reviewer().script_with(ModelNode::ReportComposer, |_| Answer::json(json!({"summary": "Merge it."}))),
    );
    start_review(&team, &team.admin, &pull).await;
    let state = team.published(&pull, 2).await;
    assert_eq!((pull.comments(), pull.line_comments()), written);

    team.admin
        .post(&team.pull_api(&pull, "/publication"), json!({"digest": state["preview"]["digest"]}))
        .await
        .expect(202);
    team.published(&pull, 2).await;
    assert_says(&pull.comments()[2]["body"], "does not count for the gate");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn only_a_proven_fix_becomes_a_suggestion_and_only_on_a_click() {
    use tracegate_testkit::service::workshop::tested_shop;
    let (team, pull) = Team::with_finding(setup().await.up().await, tested_shop()).await;
    team.publish("automatic").await;
    let (proposal, path) = (team.proposal(json!({})).await, team.api("/fixes/1/suggestion"));
    team.admin.get(&path).await.expect(409).says("resolved");
    team.confirm(&team.admin, &proposal).await.expect(202);
    team.fix_when(1, "completed").await;
    team.page("/fixes/1").await.says("Suggest it on GitHub");
    team.page("/fixes/1/suggestion").await.says("A proven fix for F1");
    assert!(pull.line_comments().is_empty(), "an earlier review was published, or a fix without a click");

    for _twice in 0..2 {
        team.admin.post(&path, json!({"digest": team.admin.read(&path).await["digest"]})).await.expect(202);
        team.published(&pull, 1).await;
    }
    let [comment] = &pull.line_comments()[..] else { panic!("{:?}", pull.line_comments()) };
    assert_says(&comment["body"], &format!("```suggestion\n{}\n```", CART.lines().nth(4).unwrap()));
    assert_eq!(comment["line"], 5);
}

#[tokio::test]
async fn a_summary_by_a_click_owns_up_to_a_later_head_and_a_click_brings_back_what_was_deleted() {
    let (team, pull) = reviewed().await;
    team.publish("on_click").await;
    let click = async |runs| {
        let digest = team.published(&pull, runs).await["preview"]["digest"].clone();
        team.admin.post(&team.pull_api(&pull, "/publication"), json!({"digest": digest})).await.expect(202);
        team.published(&pull, runs).await;
    };
    click(1).await;
    for comment in [pull.comments(), pull.line_comments()].concat() {
        pull.delete_comment(id(&comment));
    }
    click(1).await;
    assert_eq!((pull.comments().len(), pull.line_comments().len()), (1, 1));

    team.source.write("NOTES.md", "Soon.\n");
    push(&team, &pull, "complete").await;
    team.published(&pull, 2).await;
    assert_eq!(summary(&pull).matches("about an earlier commit").count(), 1);
    click(2).await;
    assert!(!summary(&pull).contains("earlier commit") && summary(&pull).contains(&pull.head()[..8]));
}

#[tokio::test]
async fn enrolling_again_doubles_no_thread_and_a_token_that_cannot_write_is_not_lent() {
    let (mut team, pull) = published().await;
    let reader = connected(&team, "reader", Some("maintainer")).await;
    team.hosted.make_private(&["maintainer"]);
    team.hosted.set_permission("reader", "read").await;
    reader.put(&team.api("/token"), json!({})).await.expect(403).says("no write access");

    team.admin.delete(&team.api("")).await.expect(204);
    team.enrol().await;
    team.publish("automatic").await;
    team.admin.post(&team.pull_api(&pull, "/runs"), json!({"key": "repository"})).await.expect(202);
    team.published(&pull, 1).await;
    assert_eq!((pull.comments().len(), pull.line_comments().len()), (1, 1));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_patch_that_breaks_the_file_is_never_suggested() {
    use tracegate_testkit::service::workshop::{diff_of, tested_shop};
    let (team, _) = Team::with_finding(setup().await.up().await, tested_shop()).await;
    let patch = diff_of(&team.source, &[("cart.py", &CART.replace("in items)", "in items"))]);
    team.admin.post(&team.api("/findings/1/fixes"), json!({"patch": patch})).await.expect(202);
    let proposal = team.admin.read_when(&team.api("/fixes/1"), |fix| fix["status"] != "proposing").await;
    if proposal["confirmation"].is_object() {
        team.confirm(&team.admin, &proposal).await.expect(202);
        team.fix_when(1, "completed").await;
    }
    team.admin.get(&team.api("/fixes/1/suggestion")).await.expect(409);
}
