//! What the fetch step may do, against a registry that the test runs itself.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use serde_json::json;
use tempfile::TempDir;

use crate::project::{Project, Proof};

const TOKEN: &str = "canary-token-0123456789";

/// Serves one package, whose install script notes whether it could reach the registry. Gives the requests so far.
fn registry(folder: &TempDir) -> (u16, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a port");
    let port = listener.local_addr().expect("an address").port();
    let manifest = json!({"name": "dep", "version": "1.0.0", "scripts": {"postinstall": "node install.js"}});
    let install = format!(
        "const note = (it) => require('fs').writeFileSync('index.js', `module.exports = '${{it}}'`);
        fetch('http://127.0.0.1:{port}/from-script').then(() => note('online'), () => note('offline'));"
    );
    let source = folder.path().join("source");
    Project::of(&[("package/package.json", &manifest.to_string()), ("package/install.js", &install)])
        .write(&source);
    let archive =
        Command::new("tar").args(["-cz", "package"]).current_dir(source).output().expect("tar").stdout;
    // As some registries do, it signs the address with the token, which then lands in the lock files.
    let mut version = manifest;
    version["dist"] = json!({"tarball": format!("http://127.0.0.1:{port}/dep.tgz?token={TOKEN}")});
    let listing =
        json!({"name": "dep", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}).to_string();
    let requests = Arc::new(Mutex::new(Vec::new()));
    let heard = requests.clone();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty());
            let request = lines.collect::<Vec<_>>().join("\n");
            let body = if request.contains("dep.tgz") { &archive[..] } else { listing.as_bytes() };
            heard.lock().expect("no panic").push(request);
            let head =
                format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
            stream.write_all(&[head.as_bytes(), body].concat()).ok();
        }
    });
    (port, requests)
}

#[test]
#[ignore = "needs Node.js"]
fn only_the_fetch_step_has_credentials_and_no_run_changes_what_it_fetched() {
    let (folder, cache) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let (port, requests) = registry(&folder);
    let settings = folder.path().join("npmrc");
    fs::write(&settings, format!("loglevel=http\n//127.0.0.1:{port}/:_authToken={TOKEN}\n")).unwrap();
    let address = format!("http://127.0.0.1:{port}/");
    let variables =
        [("NPM_CONFIG_REGISTRY", &address[..]), ("TRACEGATE_FETCH_NPMRC", settings.to_str().unwrap())];
    let tests = r#"
const { test } = require("node:test"), assert = require("node:assert"), fs = require("node:fs");
const fetched = require("node:path").dirname(process.env.COREPACK_HOME);
test("installed offline, and not changed by an earlier proof", () => assert.equal(require("dep"), "offline"));
test("no token", () => {
  const seen = [JSON.stringify(process.env), fs.readFileSync(`${fetched}/tree/package-lock.json`, "utf8")];
  seen.push(fs.readFileSync("node_modules/.package-lock.json", "utf8"));
  assert.doesNotMatch(seen.join(), /canary-toke[n]/);
});
test("read-only cache", () => {
  fs.writeFileSync("node_modules/dep/install.js", "process.exit(1)");
  assert.throws(() => fs.appendFileSync(`${fetched}/tree/node_modules/dep/install.js`, "!"), /EACCES|EROFS/);
});
"#;
    let manifest =
        json!({"scripts": {"test": "node --test", "preinstall": "exit 1"}, "dependencies": {"dep": "1"}});
    let project = Project::of(&[("package.json", &manifest.to_string()), ("test.js", tests)]);

    for _ in 0..2 {
        let mut proof = Proof::start(&project, &variables, &cache);
        let results = proof.run(&project);
        assert!(results.len() == 3 && results.iter().all(|it| it.starts_with("passed")), "{}", proof.log.0);
        assert!(!proof.log.0.contains(TOKEN));
        let requests = requests.lock().unwrap();
        assert_eq!(requests.len(), 2, "the listing and the archive, once: {requests:?}");
        assert!(requests[0].contains(&format!("Bearer {TOKEN}")));
    }
}
