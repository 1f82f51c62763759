//! Traces, metrics and logs.

use std::collections::BTreeSet;

use tracegate_testkit::otlp::{OtlpReceiver, RECEIVER_KEY, Span};
use tracegate_testkit::provider::Answer;
use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::{FAULT_TITLE, FORGE_TOKEN, MODEL_KEY, metric, reviewer};

use super::*;

/// From `span` up to the root of its trace.
fn lineage<'a>(spans: &'a [Span], span: &'a Span) -> Vec<&'a str> {
    let parent =
        |span: &&Span| spans.iter().find(|other| other.id == span.parent && other.trace == span.trace);
    std::iter::successors(Some(span), parent).map(|span| span.name.as_str()).collect()
}

#[tokio::test]
async fn one_trace_runs_from_the_webhook_to_each_node_tool_and_model_call_and_holds_no_text() {
    let receiver = OtlpReceiver::start().await;
    let setup = receiver.hear(setup().await).with("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip");
    let mut service =
        setup.with("OTEL_RESOURCE_ATTRIBUTES", "deployment.environment.name=test").server().await;
    service.setup = service.setup.with("OTEL_SERVICE_NAME", "reviewers");
    let mut worker = service.worker().await;
    let mut team = Team::around(service).await;
    let report = team.review_of(&team.open(faulty()).await, "complete").await;
    team.at_rest().await;
    assert!(worker.terminate().await.success() && team.service.process.terminate().await.success());

    let (review, spans) = (receiver.span("job review").await, receiver.spans());
    let from_the_webhook = ["job review", "job delivery", "POST /webhooks/github/{repo}"];
    assert_eq!(lineage(&spans, &review), from_the_webhook);
    assert_eq!(review.attributes["tracegate.run.id"], report["run"]["id"].to_string());
    let webhook = receiver.span(from_the_webhook[2]).await;
    assert_eq!([&webhook, &review].map(|span| &*span.attributes["service.name"]), ["tracegate", "reviewers"]);
    assert_eq!(review.attributes["deployment.environment.name"], "test");

    let nodes = spans
        .iter()
        .filter(|span| span.parent == review.id && !span.name.starts_with("job "))
        .map(|span| span.name.clone());
    let every_node = tracegate_domain::Node::ALL.iter().map(|node| format!("node {node}"));
    assert_eq!(nodes.collect::<BTreeSet<_>>(), every_node.collect());
    let tool = receiver.span("execute_tool read_file").await;
    assert_eq!(lineage(&spans, &tool)[1..3], ["node code_analyst", "job review"]);

    let calls: Vec<_> =
        spans.iter().filter(|span| span.name == "chat scripted" && span.trace == review.trace).collect();
    assert_eq!(calls.len(), CALLS_PER_REVIEW);
    assert!(calls.iter().all(|call| lineage(&spans, call)[1].starts_with("node ") && !call.failed));
    for count in ["input_tokens", "output_tokens"] {
        let of = |call: &&Span| call.attributes[&format!("gen_ai.usage.{count}")].parse::<u64>().unwrap();
        assert_eq!(calls.iter().map(of).sum::<u64>(), report["usage"][count]);
    }
    let exported = receiver.metric_names();
    for name in ["gen_ai.client.token.usage", "http.server.request.duration", "tracegate.queue.jobs"] {
        assert!(exported.contains(name), "{exported:?}");
    }

    let (text, link) = (receiver.text(), team.service.first_link.rsplit('/').next().unwrap());
    for private in
        [MODEL_KEY, FORGE_TOKEN, RECEIVER_KEY, link, FAULT_TITLE, "cart.py", "You are", "Tidy", "acme"]
    {
        assert!(!text.contains(private), "{private}");
    }
}

#[tokio::test]
async fn a_failure_is_marked_by_its_kind_and_nothing_that_a_model_wrote_is_exported() {
    let receiver = OtlpReceiver::start().await;
    let team = Team::around(receiver.hear(setup().await).up().await).await;
    team.provider.set_script(|request| match ModelNode::of(request) {
        Some(ModelNode::CodeAnalyst) if request.body.to_string().contains("no such tool") => {
            Answer::error(401, "canary")
        }
        Some(ModelNode::CodeAnalyst) => Answer::tool_call("canary", json!({"path": "canary"})),
        _ => reviewer().answer(request),
    });
    team.review_of(&team.open(faulty()).await, "failed").await;

    receiver.span("job review").await;
    assert!(
        receiver.span("execute_tool unknown").await.failed && receiver.span("node code_analyst").await.failed
    );
    let refused =
        receiver.spans().into_iter().find(|span| span.name == "chat scripted" && span.failed).unwrap();
    assert_eq!(refused.attributes["error.type"], "key_refused");
    assert!(!receiver.text().contains("canary"));
}

#[tokio::test]
async fn a_job_that_recurs_starts_a_new_trace_each_time() {
    let receiver = OtlpReceiver::start().await;
    let service = receiver.hear(setup().await).with("TRACEGATE_POLL_SECONDS", "1").up().await;
    let mut without_a_webhook = Team::before_enrolment(service, tracegate_testkit::service::shop()).await;
    without_a_webhook.enrol().await;
    let polls = tracegate_testkit::service::eventually(async || {
        let polls: Vec<_> = receiver.spans().into_iter().filter(|span| span.name == "job sync").collect();
        if polls.len() >= 2 { Ok(polls) } else { Err("no second poll".to_owned()) }
    });
    let polls = polls.await;
    assert_eq!([polls[0].parent.is_empty(), polls[1].parent.is_empty()], [false, true]);
}

#[tokio::test]
async fn a_receiver_that_refuses_holds_up_no_review_and_shows_in_the_log_and_to_doctor() {
    let receiver = OtlpReceiver::start().await;
    let setup = receiver.hear(setup().await);
    let doctor = async |setup: &Setup| {
        let mut doctor = setup.spawn(&["doctor"]);
        doctor.exit().await;
        doctor.line_with("telemetry").await
    };
    let line = doctor(&setup).await;
    assert!(
        line.starts_with("ok") && line.contains("takes traces") && line.contains("takes metrics"),
        "{line}"
    );

    let setup = setup.with("OTEL_EXPORTER_OTLP_HEADERS", "authorization=canary");
    let line = doctor(&setup).await;
    assert!(line.starts_with("failed") && line.contains("401"), "{line}");
    let mut team = Team::around(setup.up().await).await;
    team.review_of(&team.open(faulty()).await, "complete").await;
    assert!(team.service.process.terminate().await.success());
    let log = team.service.process.output();
    assert!(log.contains("status code: 401") && !log.contains("canary"), "{log}");

    let mut refused = team.service.setup.with("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc").spawn(&["worker"]);
    assert_eq!(refused.exit().await.code(), Some(2));
    assert!(refused.output().contains("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf"));
}

#[tokio::test]
async fn metrics_take_an_administrator_or_a_port_of_their_own_which_a_worker_has_too() {
    let mut service = setup().await.server().await;
    assert!(!service.process.output().contains("Metrics"));
    service.setup = service.setup.with("TRACEGATE_METRICS_LISTEN", "127.0.0.1:0");
    let mut worker = service.worker().await;
    let port = worker.metrics_port().await;
    let team = Team::around(service).await;
    team.review_of(&team.open(faulty()).await, "complete").await;
    team.at_rest().await;

    team.service.stranger().get("/metrics").await.expect(401);
    team.admin.invite("viewer", None, "viewer").await.get("/metrics").await.expect(403);
    let of_server = team.admin.get("/metrics").await.expect(200).says("http_route=\"/join/{link}\"").text;
    let of_worker = port.get("/metrics").await.expect(200).text;
    assert_eq!(metric(&of_worker, "tracegate_reviews_total{status=\"complete\"}"), 1.0);
    assert_eq!(metric(&of_worker, "gen_ai_client_operation_duration_seconds_count"), CALLS_PER_REVIEW as f64);
    for text in [&of_server, &of_worker] {
        let figures = ["tracegate_workers", "tracegate_database_up", "tracegate_queue_jobs"];
        assert_eq!(figures.map(|name| metric(text, name)), [1.0, 1.0, 2.0]);
    }
    port.get("/readyz").await.expect(200);
    port.get("/api/v1/me").await.expect(404);
}

#[tokio::test]
async fn a_json_log_has_one_object_a_line_with_the_trace_that_it_belongs_to() {
    let receiver = OtlpReceiver::start().await;
    let setup =
        receiver.hear(setup().await).with("TRACEGATE_LOG_FORMAT", "json").with("TRACEGATE_LOG", "info");
    let team = Team::around(setup.up().await).await;
    let mut once = Some(Answer::error(503, "Too \"busy\"\nnow").with_header("retry-after", "0"));
    team.provider
        .set_script(reviewer().script_with(ModelNode::Planner, move |answer| once.take().unwrap_or(answer)));
    team.review_of(&team.open(faulty()).await, "complete").await;

    let (call, process) = (receiver.span("chat scripted").await, &team.service.process);
    let log = process.output().split_off(process.stdout().len());
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let line = lines.iter().find(|line| line["message"] == "a model call will be repeated").unwrap();
    assert_eq!(
        ["level", "trace_id", "span_id"].map(|name| text(&line[name])),
        ["info", &call.trace, &call.id]
    );
    assert_says(&line["error"], "503");
}
