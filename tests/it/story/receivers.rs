//! Telemetry as other people's programs read it.

use std::io::Write;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use tracegate_testkit::service::eventually;

use super::*;

fn program(variable: &str) -> Command {
    Command::new(std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set")))
}

#[tokio::test]
#[ignore = "needs Prometheus' promtool, which TRACEGATE_TEST_PROMTOOL names"]
async fn promtool_finds_no_fault_in_the_metrics() {
    let (team, pull) = reviewed().await;
    team.admin.listen(&team.run_api(&team.run(&pull, 1).await, "/stream"), None).await.rest().await;
    team.at_rest().await;
    let metrics = team.admin.get("/metrics").await.expect(200).says("gen_ai_client_token_usage_bucket").text;

    let mut promtool = program("TRACEGATE_TEST_PROMTOOL");
    let mut check =
        promtool.args(["check", "metrics"]).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    check.stdin.take().unwrap().write_all(metrics.as_bytes()).unwrap();
    let checked = check.wait_with_output().unwrap();
    assert!(checked.status.success(), "{}", String::from_utf8_lossy(&checked.stderr));
}

/// A process and its children, which end with this value.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        let killed =
            Command::new("sh").args(["-c", r#"kill -s KILL -- "-$0""#, &self.0.id().to_string()]).status();
        killed.and_then(|_| self.0.wait()).ok();
    }
}

#[tokio::test]
#[ignore = "needs MLflow, whose program TRACEGATE_TEST_MLFLOW names"]
async fn mlflow_takes_the_trace_of_a_review_and_understands_its_model_calls() {
    let (home, port) = (
        tempfile::tempdir().unwrap(),
        TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port(),
    );
    let mut mlflow = program("TRACEGATE_TEST_MLFLOW");
    mlflow.args([
        "server",
        "--host",
        "127.0.0.1",
        "--workers",
        "1",
        "--backend-store-uri",
        "sqlite:///mlflow.db",
    ]);
    // Or it would report home, and fetch price lists.
    mlflow.env("MLFLOW_DISABLE_TELEMETRY", "true").env("MLFLOW_MODEL_CATALOG_URI", "");
    mlflow.env("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false").args(["--port", &port.to_string()]);
    let log = std::fs::File::create(home.path().join("log")).unwrap();
    let _mlflow =
        Group(mlflow.current_dir(&home).stdout(Stdio::null()).stderr(log).process_group(0).spawn().unwrap());
    eventually(async || {
        let log = std::fs::read_to_string(home.path().join("log")).unwrap();
        if log.contains("Uvicorn running on") { Ok(()) } else { Err(log) }
    })
    .await;

    let setup = setup()
        .await
        .with("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", format!("http://127.0.0.1:{port}/v1/traces"));
    let setup = setup
        .with("OTEL_EXPORTER_OTLP_HEADERS", "x-mlflow-experiment-id=0")
        .with("OTEL_BSP_SCHEDULE_DELAY", "500");
    let team = Team::around(setup.up().await).await;
    let report = team.review_of(&team.open(faulty()).await, "complete").await;

    let api = format!("http://127.0.0.1:{port}/api/3.0/mlflow/traces");
    let search = json!({
        "locations": [{"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": "0"}}],
        "filter": "span.name = 'job review'",
    });
    let info = eventually(async || {
        let found =
            team.service.stranger().post(&format!("{api}/search"), search.clone()).await.expect(200).json();
        found["traces"].get(0).cloned().ok_or(found.to_string())
    });
    let info = info.await;
    let usage: Value =
        serde_json::from_str(text(&info["trace_metadata"]["mlflow.trace.tokenUsage"])).unwrap();
    for count in ["input_tokens", "output_tokens"] {
        assert_eq!(usage[count], report["usage"][count], "{info:#}");
    }
    let trace =
        team.service.stranger().read(&format!("{api}/get?trace_id={}", text(&info["trace_id"]))).await;
    let names = each(&trace["trace"]["spans"], "name");
    for name in ["POST /webhooks/github/{repo}", "job delivery", "node verifier", "execute_tool read_file"] {
        assert!(names.contains(&name), "{names:?}");
    }
}
