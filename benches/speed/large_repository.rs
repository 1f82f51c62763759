use tracegate_testkit::github::NewPull;
use tracegate_testkit::repo::TestRepo;
use tracegate_testkit::service::{FORGE_TOKEN, Team, shop};

use crate::figures::{against_target, heading, median, time, timed};
use crate::{Sizes, setup};

/// About 6 kB, which is the mean of Django's Python files.
fn module(number: usize) -> String {
    let method = |position: usize| {
        format!(
            "    def handle_{number}_{position}(self, request, limit={position}):\n        \
             \"\"\"Returns the records that match, as far as the limit allows.\"\"\"\n        \
             records = [record for record in self.load(request) if record.weight > {number}]\n        \
             if len(records) > limit:\n            raise ValueError(f\"too many: {{len(records)}}\")\n        \
             return sorted(records, key=lambda record: (record.weight, record.name))\n\n"
        )
    };
    let methods: String = (0..15).map(method).collect();
    format!("import os\nfrom package_0.module_0 import View0\n\n\nclass View{number}(View0):\n{methods}")
}

/// The shop, within a large project.
fn large_shop(sizes: &Sizes) -> TestRepo {
    let source = shop();
    match std::env::var("TRACEGATE_BENCH_REPOSITORY") {
        Ok(project) => {
            let project = std::path::absolute(project).expect("a path");
            source.git(&["--work-tree", &project.to_string_lossy(), "add", "--ignore-removal", "."]);
            source.git(&["checkout-index", "--all", "--force"]);
        }
        Err(_) => {
            for number in 0..sizes.repository_files {
                source.write(format!("package_{}/module_{number}.py", number / 20), module(number));
            }
        }
    }
    source.commit("Grow");
    source
}

pub async fn first_model_request(sizes: &Sizes) {
    let mut team = Team::before_enrolment(setup().await.up().await, large_shop(sizes)).await;
    heading(&format!(
        "A small change in {} Python files",
        team.source.git(&["ls-files", "*.py"]).lines().count()
    ));
    team.admin.use_token(&team.github, FORGE_TOKEN).await;
    team.enrol().await;
    team.review_of(&team.open(NewPull::from_branch("fills-the-index")).await, "complete").await;

    let (mut delays, mut full_indexes) = (Vec::new(), Vec::new());
    for round in 0..sizes.repeats {
        team.at_rest().await;
        let index = async {
            let mut process = team.service.setup.spawn(&["index", &team.source.path().to_string_lossy()]);
            assert!(process.wait().success());
            process
        };
        full_indexes.push(timed(index).await);

        let calls_before = team.provider.requests().len();
        let pull = team.open(NewPull::from_branch(&format!("change-{round}"))).await;
        team.provider.wait_for_requests(calls_before + 1).await;
        let fetch =
            team.github.requests().into_iter().rfind(|request| request.method == "POST").expect("a fetch");
        delays.push(team.provider.requests()[calls_before].arrived - fetch.answered);
        team.review_of(&pull, "complete").await;
    }
    let (delay, full_index) = (median(delays), median(full_indexes));
    time("from the end of the fetch to the first model request", delay);
    time("a full `tracegate index`, with an empty cache", full_index);
    against_target("first request / full index", delay.div_duration_f64(full_index), "", 0.2);
}
