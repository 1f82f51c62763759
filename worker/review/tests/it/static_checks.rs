use serde_json::json;
use tracegate_domain::{Fate, Finding, FindingSource, Fold, Rejection, Report, RunStatus, Severity, Tally};
use tracegate_testkit::reviewer::Reviewer;

use crate::pull::Pull;
use crate::support::{CART, Change, claim, claiming};

const CALLER: &str = "from cart import total\n\n\ndef pay(items):\n    return total(items, None)\n";
const RANDOM: &str = "q7Lm2Xv9Rt4Kp8Zw3Nb6Hy1Jd5Fc0GsA7eUi";

async fn shop() -> Pull {
    let mut pull =
        Pull::open(|repo| _ = repo.write("cart.py", CART).write("a.py", CALLER).write("b.py", CALLER)).await;
    pull.push("cart.py", CART.replace("def total", "def gross"));
    pull
}

fn only(report: &Report) -> &Finding {
    let [finding] = &report.findings[..] else { panic!("{:?}", report.findings) };
    finding
}

fn fates(report: &Report) -> Vec<Fate> {
    report.earlier.iter().map(|earlier| earlier.fate).collect()
}

async fn added(path: &str, text: &str) -> Report {
    let outcome = Change::new(|_| {}, |repo| _ = repo.write(path, text)).run(None).await;
    assert!(!outcome.everything().contains(RANDOM), "{path}");
    outcome.report
}

#[tokio::test]
async fn they_run_with_and_without_a_model_and_never_stand_in_for_one() {
    let alone = shop().await.run(false).await.report;
    assert_eq!((alone.status, only(&alone).source), (RunStatus::NoModel, FindingSource::Static));
    assert_eq!((only(&alone).rule.as_str(), only(&alone).evidence.len()), ("broken-caller", 5));
    let with_model = shop().await.review(Reviewer::default().script()).await.report;
    assert_eq!(
        (with_model.status, &only(&with_model).fingerprint),
        (RunStatus::Complete, &only(&alone).fingerprint)
    );
}

#[tokio::test]
async fn a_broken_symbol_is_open_until_its_last_caller_is_mended() {
    let (mut pull, mended) = (shop().await, CALLER.replace("total", "gross"));
    let first = pull.run(false).await.report;
    let second = pull.push("a.py", &mended).run(false).await.report;
    assert_eq!(
        (&only(&second).fingerprint, fates(&second)),
        (&only(&first).fingerprint, vec![Fate::StillOpen])
    );
    let third = pull.push("b.py", &mended).run(false).await.report;
    assert_eq!((third.findings.len(), fates(&third)), (0, vec![Fate::Fixed]));
}

#[tokio::test]
async fn a_syntax_error_that_hides_a_finding_does_not_fix_it() {
    let mut pull = shop().await;
    pull.run(false).await;
    let report = pull.push("cart.py", CART.replace("def total", "def gross((")).run(false).await.report;
    assert_eq!(fates(&report), [Fate::Outdated]);
    assert!(report.files[0].detail.as_ref().is_some_and(|detail| detail.starts_with("It did not parse")));
}

#[tokio::test]
async fn a_secret_in_a_file_that_can_no_longer_be_read_is_not_fixed() {
    let (mut pull, line) = (Pull::open(|_| {}).await, format!("key: ghp_{RANDOM}\n"));
    pull.push("app.yaml", &line).run(false).await;
    let report = pull.push("app.yaml", line + "\0").run(false).await.report;
    assert_eq!(fates(&report), [Fate::Outdated]);
}

#[tokio::test]
async fn a_model_s_finding_on_the_same_fault_is_merged_but_not_one_on_another_fault_of_that_line() {
    let (mut pull, other) = (shop().await, "The user is ignored when the discount is worked out");
    let titles = ["Renaming total breaks its callers", other];
    let claims = titles.map(|title| claim("cart.py", "def gross(", None, title));
    let report = pull.review(claiming(json!(claims))).await.report;
    let [own, merged] = [FindingSource::Model, FindingSource::Static]
        .map(|source| report.findings.iter().filter(|it| it.source == source).collect::<Vec<_>>());
    assert_eq!((own.len(), own[0].title.as_str(), merged.len()), (1, other, 1));
    assert_eq!(
        (report.rejected[0].title.as_str(), report.rejected[0].reason),
        (titles[0], Rejection::Duplicate)
    );
    assert!(report.rejected[0].steps.iter().all(|step| merged[0].steps.contains(step)));
    assert_eq!((Tally::of(&report).findings, Tally::of(&report).rejected), (2, 0));
}

#[tokio::test]
async fn a_dismissal_holds_only_for_the_places_that_were_cited() {
    let mut pull = shop().await;
    let first = pull.run(false).await.report;
    pull.dismiss(only(&first), "Those two are dead code.");
    let second = pull.push("README.md", "More.\n").run(false).await.report;
    assert_eq!((second.findings.len(), second.dismissed.len()), (0, 1));
    let third = pull.push("c.py", "import cart\n\ncart.total([], None)\n").run(false).await.report;
    assert_ne!(only(&third).fingerprint, only(&first).fingerprint);
}

#[tokio::test]
async fn untested_code_is_one_folded_note() {
    let test = "def test_nothing():\n    assert 1 + 1 == 2\n";
    let change =
        Change::new(|repo| _ = repo.write("test_a.py", test), |repo| _ = repo.write("cart.py", CART));
    let report = change.run(None).await.report;
    assert_eq!((only(&report).folded, only(&report).evidence.len()), (Some(Fold::Note), 2));
    let outcome = change.review(Reviewer::default().script()).await;
    let facts =
        "Reviewed 1 of 1 changed file. No defect was found in what was reviewed. Folded away: 1 finding.";
    assert!(outcome.summary().starts_with(facts), "{}", outcome.summary());
}

#[tokio::test]
async fn an_added_secret_is_found_and_stays_masked() {
    let key = format!(
        "-----BEGIN PRIVATE KEY-----\n{RANDOM}{RANDOM}\n{RANDOM}{RANDOM}\n-----END PRIVATE KEY-----\n"
    );
    for (path, text, severity, quote) in [
        ("app.py", format!("KEY = 'ghp_{RANDOM}'\n"), Severity::High, "KEY = '[REDACTED]'"),
        ("tests/test_app.py", format!("KEY = 'ghp_{RANDOM}'\n"), Severity::High, "KEY = '[REDACTED]'"),
        ("app.yaml", format!("api_key: {RANDOM}\n"), Severity::Medium, "api_key: [REDACTED]"),
        ("app.py", format!("# token = '{RANDOM}'\n"), Severity::Medium, "# token = '[REDACTED]'"),
        ("app.py", format!("KEY = '''{key}'''\n"), Severity::High, "[REDACTED]"),
        ("deploy/id_rsa", key, Severity::High, "[REDACTED]"),
        (
            "app.py",
            format!("k = getenv('API_KEY', '{RANDOM}')\n"),
            Severity::Medium,
            "k = getenv('API_KEY', '[REDACTED]')",
        ),
        (
            "app.js",
            format!("k = env.API_KEY || '{RANDOM}'\n"),
            Severity::Medium,
            "k = env.API_KEY || '[REDACTED]'",
        ),
        (
            "app.py",
            format!("KEY = 'ghp_1234567890{}'\n", &RANDOM[..26]),
            Severity::High,
            "KEY = '[REDACTED]'",
        ),
        (".github/workflows/test.yml", format!("token: {RANDOM}\n"), Severity::Medium, "token: [REDACTED]"),
        ("templates/a.html", format!("apiKey = '{RANDOM}'\n"), Severity::Medium, "apiKey = '[REDACTED]'"),
        (".env", format!("DEBUG=1\nAPI_KEY={RANDOM}\n"), Severity::High, "[REDACTED]"),
        (".pgpass", format!("db:5432:shop:shop:{RANDOM}\n"), Severity::High, "[REDACTED]"),
        ("release.p12", "\0\x01".to_owned(), Severity::High, "[REDACTED]"),
    ] {
        let report = added(path, &text).await;
        let finding = only(&report);
        assert_eq!(
            (finding.rule.as_str(), finding.path.as_str(), finding.severity),
            ("secret-added", path, severity)
        );
        assert_eq!(finding.evidence.iter().map(|it| it.quote.as_str()).collect::<Vec<_>>(), [quote]);
    }
}

#[tokio::test]
async fn placeholders_and_examples_are_no_secrets() {
    for (path, text) in [
        ("app.py", format!("KEY = 'AKIA{}'\n", "IOSFODNN7EXAMPLE")),
        ("app.py", format!("KEY = 'ghp_{}'\n", "x".repeat(36))),
        ("app.py", "password = 'changeme123'\n".to_owned()),
        ("app.py", format!("KEY = 'sk-ant-{}'\n", "oat01-must-never-leak-here")),
        ("app.py", format!("def f():\n    '''Such as:\n    token='{RANDOM}'\n    '''\n")),
        ("app.yaml", "url: postgres://shop:s3cr3t9@localhost/shop\n".to_owned()),
        ("tests/test_app.py", format!("token = '{RANDOM}'\n")),
        ("app.py", "fields = ['password', 'password2']\n".to_owned()),
        ("tests/test_app.py", format!("KEY = 'ghp_1234567890{}'\n", &RANDOM[..26])),
        ("docs/keys.md", format!("api_key: {RANDOM}\n")),
        (".env.example", format!("API_KEY={RANDOM}\n")),
        (".env", "DEBUG=1\nAPI_KEY=\n".to_owned()),
        (".npmrc", "_authToken=${NPM_TOKEN}\n".to_owned()),
    ] {
        assert_eq!(added(path, &text).await.findings, [], "{text}");
    }
}

#[tokio::test]
async fn a_secret_that_only_moves_is_not_added() {
    let line = format!("KEY = 'ghp_{RANDOM}'\n");
    let change = Change::new(
        |repo| _ = repo.write("cart.py", format!("{line}{CART}")),
        |repo| _ = repo.write("cart.py", CART).write("keys.py", line.replace("KEY", "TOKEN")),
    );
    assert_eq!(change.run(None).await.report.findings, []);
}

#[tokio::test]
async fn ignored_paths_are_left_out() {
    for name in [".tracegate.yaml", ".tracegate.yml"] {
        let change = Change::new(
            |repo| _ = repo.write(name, "ignore: [vendor/**]\n"),
            |repo| _ = repo.write("vendor/a.py", format!("KEY = 'ghp_{RANDOM}'\n")),
        );
        assert_eq!(change.run(None).await.report.findings, []);
    }
}
