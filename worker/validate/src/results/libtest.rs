//! What `cargo test` prints. Stable Rust has no other format for results.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use tracegate_domain::TestOutcome::{self, Failed, Passed, Skipped};

use super::Results;
use crate::tree::file_name;

#[derive(Default)]
pub struct Lines {
    /// The source file of each test program, by the program's file name.
    sources: HashMap<String, String>,
    /// The source file of the program that runs; empty for documentation tests, whose names hold theirs.
    target: String,
    /// Between `running 3 tests` and `test result`.
    is_running: bool,
    /// What failed tests printed follows, and may look like results.
    is_quoting: bool,
    /// By name and line, as tests end in any order.
    tests: BTreeMap<(String, u32), TestOutcome>,
    /// The test whose line has no outcome yet.
    open: Option<(String, u32)>,
}

impl Lines {
    /// Whether the line is for people.
    pub fn line(&mut self, line: &str, results: &mut Results) -> bool {
        if line.starts_with(r#"{"reason":"#) {
            let message: Value = serde_json::from_str(line).unwrap_or_default();
            if let (Some(program), Some(source)) =
                (message["executable"].as_str(), message["target"]["src_path"].as_str())
            {
                self.sources.insert(file_name(program).to_owned(), source.to_owned());
            }
            return false;
        }
        if line.starts_with("test result: ") && self.is_running {
            self.is_running = false;
            self.flush(results);
        } else if line.starts_with("error: test failed, to rerun") {
            self.finish(results);
        } else if self.is_running {
            self.test_line(line);
        } else if let Some(start) =
            regex!(r"^ +(?:Running (?:unittests )?(.+) \((.+)\)|Doc-tests \S+)$").captures(line)
        {
            let known = start.get(2).and_then(|it| self.sources.get(file_name(it.as_str())));
            self.target = known
                .map(String::as_str)
                .or(start.get(1).map(|it| it.as_str()))
                .unwrap_or_default()
                .to_owned();
        } else if regex!(r"^running \d+ tests?$").is_match(line) {
            (self.is_running, self.is_quoting) = (true, false);
        } else if let Some(broken) = regex!(r"^error: could not compile `(.+?)`( \(.+?\))?").captures(line) {
            results.unloadable.insert(format!(
                "{}{}",
                &broken[1],
                broken.get(2).map_or("", |it| it.as_str())
            ));
        }
        true
    }

    fn test_line(&mut self, line: &str) {
        self.is_quoting |= line == "failures:" || line == "successes:";
        if self.is_quoting {
            return;
        }
        let mut rest = line;
        if let Some(test) = regex!(r"\btest (.+?)(?: \(line (\d+)\))?(?: - (?:should panic|compile fail|compile))? (?:\.\.\. ?(.*)|has been running for .*)$").captures(line) {
            let key = (test[1].trim_end_matches(" -").to_owned(), test.get(2).and_then(|it| it.as_str().parse().ok()).unwrap_or(0));
            // It stays failed if the program ends before it does.
            self.tests.insert(key.clone(), Failed);
            self.open = test.get(3).map(|_| key);
            rest = test.get(3).map_or("", |it| it.as_str());
        }
        if let Some(crash) =
            regex!(r"thread '(.+)'.* has overflowed its stack").captures(line).filter(|it| &it[1] != "main")
        {
            self.tests.insert((crash[1].to_owned(), 0), Failed);
        }
        let outcome = match rest {
            "ok" => Passed,
            "FAILED" => Failed,
            _ if rest == "ignored" || rest.starts_with("ignored, ") => Skipped,
            _ => return,
        };
        self.tests.extend(self.open.take().map(|key| (key, outcome)));
    }

    fn flush(&mut self, results: &mut Results) {
        for ((test, _), outcome) in std::mem::take(&mut self.tests) {
            let name = if self.target.is_empty() { test } else { format!("{}::{test}", self.target) };
            let family = regex!(r"::case_\d+\w*$").replace(&name, "").into_owned();
            results.add(name, Some(family), outcome);
        }
    }

    /// A program that died without naming a test counts as one that could not be loaded.
    pub fn finish(&mut self, results: &mut Results) {
        if std::mem::take(&mut self.is_running) && !self.tests.values().any(|it| *it == Failed) {
            results.unloadable.insert(self.target.clone());
        }
        self.flush(results);
    }
}
