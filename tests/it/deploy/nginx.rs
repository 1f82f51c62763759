//! The example for nginx, with TLS and HTTP/2, in front of the real service.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tracegate_testkit::github::NewPull;
use tracegate_testkit::reviewer::ModelNode;
use tracegate_testkit::service::{Setup, Team, eventually};

use super::{BINARY, free_address, output_of, shipped};

/// Returns it with its address. Only addresses and paths in the example are replaced.
async fn nginx(folder: &Path, upstream: &str) -> (Child, String) {
    let at = |name: &str| folder.join(name).to_str().unwrap().to_owned();
    let certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1";
    let (key, chain) = (at("key.pem"), at("fullchain.pem"));
    output_of("openssl", &[certificate.split(' ').collect(), vec!["-keyout", &key, "-out", &chain]].concat());
    let address = free_address();
    let site = shipped("deploy/nginx.conf")
        .replace("127.0.0.1:8080", upstream)
        .replace("listen 443", &format!("listen {address}"))
        .replace("/etc/ssl/tracegate/", &at(""));
    let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {kind};"))
        .concat();
    let whole = format!(
        "daemon off; master_process off; pid pid; events {{}} http {{ access_log off; gzip on; {scratch}\n{site} }}"
    );
    fs::write(at("nginx.conf"), whole).unwrap();
    let mut command = Command::new("nginx");
    let child = command.args(["-e", "stderr", "-p", &at(""), "-c", "nginx.conf"]).kill_on_drop(true).spawn();
    eventually(async || std::net::TcpStream::connect(address).map_err(|error| error.to_string())).await;
    (child.expect("nginx is on the PATH"), format!("https://{address}"))
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nginx, curl and openssl"]
async fn nginx_carries_events_as_they_happen_and_forms_and_large_bodies() {
    let team = Team::around(Setup::new(BINARY).await.up().await).await;
    let folder = tempfile::tempdir().unwrap();
    let (_nginx, site) = nginx(folder.path(), team.service.url.authority()).await;
    let curl = |path: &str| {
        let mut curl = Command::new("curl");
        curl.args(["-sS", "--no-buffer", "--compressed", "--noproxy", "*", "--max-time", "90"]);
        curl.args(["--cacert", "fullchain.pem", "--cookie", &team.admin.cookie().unwrap()]);
        curl.arg(format!("{site}{path}"))
            .current_dir(folder.path())
            .stdout(Stdio::piped())
            .kill_on_drop(true);
        curl
    };

    // The review cannot end before the first events were heard, so a proxy that held them back would fail.
    let hold = team.hold(ModelNode::CodeAnalyst);
    let run = team.run(&team.open(NewPull::from_branch("faulty")).await, 1).await;
    let mut listener = curl(&team.run_api(&run, "/stream")).spawn().unwrap();
    let mut lines = BufReader::new(listener.stdout.take().unwrap()).lines();
    while !lines.next_line().await.unwrap().expect("an event of the running review").contains("code_analyst")
    {
    }
    hold.release();
    while lines.next_line().await.unwrap().expect("the last event") != "data: complete" {}

    let status = async |path: &str, arguments: &[&str]| {
        let shown = ["--output", "/dev/null", "--write-out", "%{http_version} %{http_code}"];
        String::from_utf8(curl(path).args(shown).args(arguments).output().await.unwrap().stdout).unwrap()
    };
    let form = ["--header", &format!("Origin: {site}"), "--data", "through=1"];
    assert_eq!(status("/notices/seen", &form).await, "2 303");
    // Past nginx's own limit, which would answer 413. TraceGate reads it, and finds no signature.
    fs::write(folder.path().join("payload"), vec![b' '; 4 << 20]).unwrap();
    assert_eq!(status("/webhooks/github/1", &["--data-binary", "@payload"]).await, "2 401");
}
