//! The events of `go test -json`.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::Deserialize;
use tracegate_domain::TestOutcome::{self, Failed, Passed, Skipped};

use super::Results;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    #[serde(default)]
    package: String,
    test: Option<String>,
    output: Option<String>,
}

#[derive(Default)]
pub struct Events {
    running: BTreeSet<(String, String)>,
    /// Packages in which a test has started.
    started: BTreeSet<String>,
}

impl Events {
    pub fn line<'a>(&mut self, line: &'a str, results: &mut Results) -> Option<Cow<'a, str>> {
        let Ok(event) = serde_json::from_str::<Event>(line) else {
            // Before Go 1.24, a failed build is no event.
            let broken = regex!(r"^FAIL\s+(\S+) \[(build|setup) failed\]").captures(line);
            results.unloadable.extend(broken.map(|it| it[1].to_owned()));
            return Some(line.into());
        };
        let outcome = [("pass", Passed), ("fail", Failed), ("skip", Skipped)]
            .into_iter()
            .find(|it| it.0 == event.action);
        match (event.test, outcome) {
            (Some(test), Some((_, outcome))) => {
                add(results, &event.package, &test, outcome);
                self.running.remove(&(event.package, test));
            }
            (Some(test), None) if event.action == "run" => {
                self.started.insert(event.package.clone());
                self.running.insert((event.package, test));
            }
            (None, Some((_, Failed))) if !self.started.contains(&event.package) => {
                results.unloadable.insert(event.package);
            }
            _ => {}
        }
        event.output.filter(|text| !text.starts_with("=== ")).map(|text| text.trim_end().to_owned().into())
    }

    pub fn finish(self, results: &mut Results) {
        let last = self.running.first().map(|(package, test)| format!("{package}::{test}"));
        results.last_running = last.or(results.last_running.take());
        self.running.iter().for_each(|(package, test)| add(results, package, test, Failed));
    }
}

fn add(results: &mut Results, package: &str, test: &str, outcome: TestOutcome) {
    let family = test.split('/').next().map(|function| format!("{package}::{function}"));
    results.add(format!("{package}::{test}"), family, outcome);
}
