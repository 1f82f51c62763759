use serde_json::json;

use crate::project::Project;

const CODE: &str = "exports.answer = () => 40 - 2;";
const SUITE: &str = r#"
describe("calc", () => {
  it("answer", () => require("node:assert").equal(require("../calc.js").answer(), 42));
  it("later", () => {});
  it.skip("left", () => {});
});
"#;
const EXPECTED: [&str; 4] = [
    "failed test/calc.test.js > calc > answer",
    "passed test/calc.test.js > calc > later",
    "skipped test/calc.test.js > calc > left",
    "unloadable test/broken.test.js",
];

fn suite_shows_its_bug(manifest: serde_json::Value, imports: &str, lock: (&str, &str)) {
    Project::of(&[
        ("package.json", &manifest.to_string()),
        lock,
        ("calc.js", CODE),
        ("test/broken.test.js", &format!("{imports}require('./missing');")),
        ("test/calc.test.js", &format!("{imports}{SUITE}")),
    ])
    .shows_its_bug(&[], &EXPECTED);
}

#[test]
#[ignore = "needs Node.js"]
fn nodes_own_runner_needs_no_dependencies() {
    let imports = "const { describe, it } = require('node:test');";
    for script in ["node --test", "node --test --test-reporter=tap test/*.js"] {
        suite_shows_its_bug(json!({"scripts": {"test": script}}), imports, (".npmrc", ""));
    }
}

#[test]
#[ignore = "needs Node.js and a registry"]
fn jest_under_npm() {
    let manifest = json!({"scripts": {"test": "jest --bail -i"}, "devDependencies": {"jest": "29"}});
    suite_shows_its_bug(manifest, "", (".npmrc", ""));
}

#[test]
#[ignore = "needs pnpm and a registry"]
fn vitest_under_pnpm() {
    let manifest = json!({
        "scripts": {"test": "vitest --globals --bail 1"},
        "devDependencies": {"vitest": "3", "vite": "6"},
    });
    suite_shows_its_bug(manifest, "", ("pnpm-lock.yaml", "lockfileVersion: '9.0'\n"));
}

#[test]
#[ignore = "needs Yarn and a registry"]
fn mocha_under_yarn() {
    let manifest = json!({"scripts": {"test": "mocha --bail"}, "devDependencies": {"mocha": "11"}});
    suite_shows_its_bug(manifest, "", ("yarn.lock", ""));
}

#[test]
#[ignore = "needs Node.js and a registry"]
fn tap_under_npm() {
    let tests = "require('tap').test('answer', async (t) => t.equal(require('../calc.js').answer(), 42, 'is right'));";
    Project::of(&[
        ("package.json", r#"{"scripts": {"test": "tap --bail"}, "devDependencies": {"tap": "16"}}"#),
        ("calc.js", CODE),
        ("test/answer.js", tests),
    ])
    .shows_its_bug(
        &[],
        &[
            "failed test/answer.js",
            "failed test/answer.js > answer",
            "failed test/answer.js > answer > is right",
        ],
    );
}

#[test]
#[ignore = "needs Node.js"]
fn a_workspaces_member_is_built_anew_for_its_dependants() {
    let library = json!({"name": "@ours/calc", "main": "out/calc.js", "scripts": {"build": "mkdir out && cp calc.js out"}});
    let application = json!({"scripts": {"test": "node answer.js"}, "dependencies": {"@ours/calc": "*"}});
    Project::of(&[
        ("package.json", r#"{"workspaces": ["packages/*"], "scripts": {"test": "npm test --workspaces"}}"#),
        ("packages/calc/package.json", &library.to_string()),
        ("packages/calc/calc.js", CODE),
        ("packages/app/package.json", &application.to_string()),
        ("packages/app/answer.js", "require('node:assert').equal(require('@ours/calc').answer(), 42);"),
    ])
    .shows_its_bug(&[], &["failed packages/app/answer.js"]);
}
