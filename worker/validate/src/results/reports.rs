//! Result files: the events of our own reporters, Jest's JSON, JUnit's XML and TAP.

use std::collections::HashMap;

use roxmltree::{Document, Node};
use serde::Deserialize;
use serde_json::Value;
use tracegate_domain::TestOutcome::{self, Failed, Passed, Skipped};

use super::{Results, short, tap};

/// One line of what a reporter in `shims` writes.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Event {
    Started(String, String),
    Ended(String, String, TestOutcome),
    Unloadable(String),
}

pub fn parse_xml(text: &str) -> Option<Document<'_>> {
    Document::parse(text).ok()
}

pub fn read(text: &str, results: &mut Results) {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    if text.starts_with('<') {
        match parse_xml(text) {
            Some(document) => junit(&document, results),
            None => drop(results.unloadable.insert("a result file that is not valid XML".to_owned())),
        }
    } else if let Some(report) =
        serde_json::from_str::<Value>(text).ok().filter(|it| it["testResults"].is_array())
    {
        jest(&report, results);
    } else if text.starts_with('{') {
        events(text, results);
    } else {
        let mut lines = tap::Lines::default();
        text.lines().for_each(|line| lines.line(line));
        lines.finish(results);
    }
}

fn events(text: &str, results: &mut Results) {
    let mut running = HashMap::new();
    for event in text.lines().filter_map(|line| serde_json::from_str(line).ok()) {
        match event {
            Event::Started(name, family) => drop(running.insert(name, family)),
            Event::Ended(name, family, outcome) => {
                running.remove(&name);
                results.add(name, Some(family), outcome);
            }
            Event::Unloadable(name) => drop(results.unloadable.insert(name)),
        }
    }
    results.last_running = running.keys().min().cloned().or(results.last_running.take());
    running.into_iter().for_each(|(name, family)| results.add(name, Some(family), Failed));
}

/// Vitest writes the same.
fn jest(report: &Value, results: &mut Results) {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    for file in list(&report["testResults"]) {
        let (path, tests) = (file["name"].as_str().unwrap_or_default(), list(&file["assertionResults"]));
        if file["status"] == "failed" && tests.iter().all(|test| test["status"] != "failed") {
            results.unloadable.insert(path.to_owned());
        }
        for test in tests {
            let titles = crate::tree::strings(&test["ancestorTitles"]).chain(test["title"].as_str());
            let titles: Vec<_> =
                [path].into_iter().chain(titles).filter(|it| !it.is_empty()).map(short).collect();
            let outcome = match test["status"].as_str() {
                Some("passed") if test["failing"] != true => Passed,
                Some("failed") => Failed,
                _ => Skipped,
            };
            results.add(titles.join(" > "), None, outcome);
        }
    }
}

fn junit(document: &Document, results: &mut Results) {
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        let has =
            |names: &[&str]| case.children().any(|child: Node| names.contains(&child.tag_name().name()));
        let class = case.attribute("classname").or(case.parent().and_then(|it| it.attribute("name")));
        let (class, test) = (short(class.unwrap_or_default()), case.attribute("name").unwrap_or_default());
        let outcome = if has(&["skipped"])
            || matches!(case.attribute("status"), Some("disabled" | "notrun" | "skipped"))
        {
            Skipped
        } else if has(&["failure", "error"]) {
            Failed
        } else {
            Passed
        };
        if outcome == Failed && (["", "initializationError", "classMethod"].contains(&test) || test == class)
        {
            results.unloadable.insert(class.to_owned());
        } else {
            let family = test.split(['[', '(', '{']).next().unwrap_or_default().trim_end();
            results.add(format!("{class}::{test}"), Some(format!("{class}::{family}")), outcome);
        }
    }
}

/// Notes the files that javac or kotlinc refuses, and the classes that crash Surefire's process.
pub fn compiler_line(line: &str, results: &mut Results) {
    let broken = regex!(
        r"^(?:\[ERROR\] (/.+\.(?:java|kt)):|\s*(/.+\.java):\d+: error|e: (?:file://)?(/.+\.kt):|\[ERROR\] ([\w.]+Tests?)$)"
    );
    let found = broken.captures(line).and_then(|it| it.iter().skip(1).flatten().next());
    results.unloadable.extend(found.map(|it| it.as_str().to_owned()));
}
