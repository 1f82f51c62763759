//! The main story once more, in Chromium. `tests/browser/story.js` is the person; this is the world around them.

use std::process::Stdio;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tracegate_testkit::github::{FakeGitHub, HostedRepo, NewPull};
use tracegate_testkit::provider::{Answer, Hold, ScriptedProvider};
use tracegate_testkit::repo::TestRepo;
use tracegate_testkit::reviewer::{Fault, ModelNode, Reviewer};
use tracegate_testkit::service::{
    FAULT_TITLE, FAULTY_LINE, FORGE_TOKEN, MODEL_KEY, Setup, Team, bookshop, faulty_cart, shop,
};

const MARKUP: &str = "<img src=x onerror=alert(1)>";

fn reviewer() -> Reviewer {
    Reviewer::new([
        Fault::new("cart.py", FAULTY_LINE, FAULT_TITLE, "high"),
        Fault::new("cart.py", "tax = rates[country]", "The rate may be missing", "medium").invented(),
        Fault::new(&format!("{MARKUP}.js"), "document.write(banner)", MARKUP, "low"),
    ])
}

async fn open_pulls(source: &TestRepo, hosted: &HostedRepo) {
    source.checkout("main").branch("notes").write("NOTES.md", "Soon.\n").commit("Start the notes");
    hosted.open_pull(source, NewPull::from_branch("notes").titled("Release notes").draft()).await;

    source.checkout("main").branch("totals").write("cart.py", faulty_cart());
    source.write("logo.png", b"\x89PNG\0\0").rename("checkout.py", "pay.py").commit("Rework the totals");
    let details =
        NewPull::from_branch("totals").titled("Rework the totals").described("Skips the **header** row.");
    let pull = hosted.open_pull(source, details.labelled("billing")).await;
    pull.set_check("tests", Some("success")).await;
    pull.set_check("lint", None).await;
}

async fn open_markup(source: &TestRepo, hosted: &HostedRepo) {
    let branch = "<img/src=x>";
    let code = format!("const banner = \"{MARKUP}\";\ndocument.write(banner);\n");
    source.checkout("main").branch(branch).write(format!("{MARKUP}.js"), code).commit(MARKUP);
    let details = NewPull::from_branch(branch).titled(MARKUP).described(&format!("{MARKUP} ![x](x)"));
    hosted
        .open_pull(source, details.labelled(MARKUP))
        .await
        .set_status(MARKUP, "failure", Some("javascript:alert(1)"))
        .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium on the PATH, and `npm ci` in tests/browser"]
async fn a_team_sets_up_and_watches_its_first_review_in_a_browser() {
    let service = Setup::new(env!("CARGO_BIN_EXE_tracegate")).await.up().await;
    let (source, github, hold) = (shop(), FakeGitHub::start().await, Hold::default());
    github.add_token(FORGE_TOKEN, "maintainer");
    let hosted = github.add_repository("acme/shop", &source);
    let provider = ScriptedProvider::start(|_| Answer::text("OK")).await;
    let world = json!({
        "firstLink": service.first_link,
        "github": github.url(),
        "forgeToken": FORGE_TOKEN,
        "provider": provider.base_url(),
        "modelKey": MODEL_KEY,
        "markup": MARKUP,
    });

    let mut person = tokio::process::Command::new("node")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser/story.js"))
        .arg(world.to_string())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .expect("Node.js is installed");
    let (mut cues, mut replies) =
        (BufReader::new(person.stdout.take().unwrap()).lines(), person.stdin.take().unwrap());
    let mut finished = false;
    while let Some(cue) = cues.next_line().await.unwrap() {
        match cue.as_str() {
            "pull requests are opened" => {
                let held = hold.clone();
                provider.set_script(
                    reviewer().script_with(ModelNode::CodeAnalyst, move |answer| answer.held(&held)),
                );
                open_pulls(&source, &hosted).await;
            }
            "the model answers" => hold.release(),
            "a pull request full of markup is opened" => open_markup(&source, &hosted).await,
            "the key is revoked" => provider.require_key("another"),
            "the end" => finished = true,
            other => panic!("unknown cue: {other}"),
        }
        replies.write_all(b"done\n").await.unwrap();
    }
    assert!(person.wait().await.unwrap().success() && finished);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium on the PATH, and `npm ci` in tests/browser"]
async fn a_reader_browses_the_code_and_the_map_in_a_browser() {
    let service = Setup::new(env!("CARGO_BIN_EXE_tracegate")).await.up().await;
    let mut team = Team::before_enrolment(service, bookshop(MARKUP)).await;
    team.enrol().await;
    team.source.branch("next").write("later.py", "def later(): pass\n").commit("Add more");
    team.hosted.push(&team.source, "next");

    act("code.js", json!({"site": team.service.url, "repo": team.repo, "markup": MARKUP})).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium on the PATH, and `npm ci` in tests/browser"]
async fn a_reviewer_reads_the_diff_the_tour_and_the_map_in_a_browser() {
    let write_notes = |source: &TestRepo, age: &str| {
        let line = |line| if line == 50 { format!("the {age} note\n") } else { format!("note {line}.\n") };
        for file in 0..30 {
            source.write(format!("notes/{file:02}.txt"), (1..=100).map(line).collect::<String>());
        }
    };
    let source = shop();
    write_notes(&source, "old");
    source.write("test_cart.py", "from cart import total\n\n\ndef test_total():\n    assert not total([])\n");
    source.commit("Take notes");
    let service = Setup::new(env!("CARGO_BIN_EXE_tracegate")).await.up().await;
    let mut team = Team::before_enrolment(service, source).await;
    team.admin.use_token(&team.github, FORGE_TOKEN).await;
    team.enrol().await;

    write_notes(team.source.branch("work"), "new");
    team.source.write("bill.py", "import cart\n\n\ndef bill():\n    return cart.total([])\n");
    team.source.write("cart.py", faulty_cart()).commit("Send bills");
    let pull = team.hosted.open_pull(&team.source, NewPull::from_branch("work").titled("Send bills")).await;
    let run = team.review_of(&pull, "complete").await["run"]["id"].clone();
    act("reading.js", json!({"site": team.service.url, "repo": team.repo, "run": run})).await;
}

pub async fn act(story: &str, world: serde_json::Value) {
    let mut person = tokio::process::Command::new("node");
    person.arg(format!("{}/tests/browser/{story}", env!("CARGO_MANIFEST_DIR"))).arg(world.to_string());
    assert!(person.kill_on_drop(true).status().await.expect("Node.js is installed").success());
}
