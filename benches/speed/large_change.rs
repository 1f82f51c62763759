use std::time::Instant;

use tracegate_testkit::github::NewPull;
use tracegate_testkit::provider::ScriptedProvider;
use tracegate_testkit::repo::TestRepo;
use tracegate_testkit::service::{CART, FORGE_TOKEN, Team, faulty_cart, id, reviewer, shop};

use crate::figures::{heading, median, time, timed};
use crate::{Sizes, setup};

/// The branch `change` edits one line in each of so many files.
fn changed_shop(files: usize) -> TestRepo {
    let source = shop();
    let write_all = |cart: &str| {
        for number in 1..files {
            source.write(
                format!("region_{}/cart_{number}.py", number / 50),
                cart.replace("total", &format!("total_{number}")),
            );
        }
        source.write("cart.py", cart).commit("Write the carts");
    };
    write_all(CART);
    source.branch("change");
    write_all(&faulty_cart());
    source
}

pub async fn in_a_terminal(sizes: &Sizes) {
    heading(
        "`tracegate review`, once, with an empty cache (no target; it should grow in line with the files)",
    );
    for &files in sizes.changed_files {
        let (source, provider) = (changed_shop(files), ScriptedProvider::start(reviewer().script()).await);
        let setup = setup()
            .await
            .with("TRACEGATE_LLM_BASE_URL", provider.base_url().as_str())
            .with("TRACEGATE_LLM_MODEL", "scripted");
        let started = Instant::now();
        let mut review = setup.spawn(&[
            "review",
            &source.path().to_string_lossy(),
            "--base",
            "main",
            "--head",
            "change",
            "--json",
        ]);
        assert!(review.wait().success(), "the review is not complete");
        let elapsed = started.elapsed();
        time(&format!("{files} changed files, {} model calls", provider.requests().len()), elapsed);
    }
}

pub async fn on_the_pages(sizes: &Sizes) {
    for &files in sizes.changed_files {
        pages_of(files, sizes).await;
    }
}

async fn pages_of(files: usize, sizes: &Sizes) {
    heading(&format!("The service, with a review of {files} changed files (no target)"));
    let mut team = Team::before_enrolment(setup().await.up().await, changed_shop(files)).await;
    team.admin.use_token(&team.github, FORGE_TOKEN).await;
    team.enrol().await;
    let pull = team.hosted.open_pull(&team.source, NewPull::from_branch("change")).await;
    let run = team.run(&pull, 1).await;
    let until_its_end = async { team.admin.listen(&team.run_api(&run, "/stream"), None).await.rest().await };
    time("the review, once", timed(until_its_end).await);
    team.admin.report(&run, "complete").await;

    let tabs = ["overview", "diff", "tour", "map", "files", "trace"].map(|tab| format!("?tab={tab}"));
    let one_file = ["cart.py", "region_0/cart_1.py"].map(|path| format!("/diff?path={path}"));
    let tabs =
        tabs.into_iter().chain(one_file).map(|rest| format!("/repos/{}/runs/{}{rest}", team.repo, id(&run)));
    let api = ["", "/changes", "/events", "/report.md"].map(|rest| team.run_api(&run, rest));
    for path in ["/".to_owned()].into_iter().chain(tabs).chain(api) {
        let bytes = team.admin.get(&path).await.expect(200).text.len();
        let mut times = Vec::new();
        for _ in 0..sizes.repeats {
            times.push(timed(team.admin.get(&path)).await);
        }
        time(&format!("{path} ({} kB)", bytes / 1000), median(times));
    }
}
