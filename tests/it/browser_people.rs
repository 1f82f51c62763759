//! Signing in through a real OpenID Connect provider, in Chromium. `tests/browser/people.js` is the person.

use std::process::Stdio;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tracegate_testkit::service::shop;

use crate::browser::act;
use crate::story::setup;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium on the PATH, and `npm ci` in tests/browser"]
async fn a_developer_signs_in_through_a_real_provider_and_gets_the_role_of_their_group() {
    let mut provider = tokio::process::Command::new("node")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser/provider.js"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .expect("Node.js is installed");
    let mut said = BufReader::new(provider.stdout.take().unwrap()).lines();
    let service = setup()
        .await
        .with("TRACEGATE_OIDC_ISSUER", said.next_line().await.unwrap().expect("its address"))
        .with("TRACEGATE_OIDC_CLIENT_ID", "tracegate")
        .with("TRACEGATE_OIDC_CLIENT_SECRET", "a secret with + and %")
        .with("TRACEGATE_OIDC_NAME", "Example ID")
        .with("TRACEGATE_OIDC_SCOPES", "profile groups")
        .up()
        .await;
    let callback = format!("{}sign-on/callback\n", service.url);
    provider.stdin.as_mut().unwrap().write_all(callback.as_bytes()).await.unwrap();
    let source = shop();
    service.first_administrator().await.enrol(json!({"repository": source.path()})).await;
    act("people.js", json!({"site": service.url})).await;
}
