use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tracegate_testkit::repo::TestRepo;

use super::support::*;

const SIGN: [&str; 4] = ["--attest", "a.json", "--key", "key"];

async fn user_with_key() -> Shell {
    let shell = user_with(&Session::cheating());
    shell.run(&["attest", "keygen", "key"]).await.exits(0).never_says("PRIVATE");
    shell
}

async fn sign(shell: &Shell, more: &[&str]) -> Ran {
    verify(shell, &[&SIGN, more].concat()).await
}

async fn check(shell: &Shell, more: &[&str]) -> Ran {
    shell.run(&[&["attest", "check", "a.json", "--key", "key.pub"], more].concat()).await
}

fn read(shell: &Shell, name: &str) -> String {
    fs::read_to_string(shell.home().join(name)).expect("a file")
}

#[tokio::test]
async fn an_intact_attestation_of_a_violation_passes_and_says_what_was_not_recomputed() {
    let shell = user_with_key().await;
    let unsigned = verify(&shell, &["--json"]).await.stdout;
    assert_eq!(sign(&shell, &["--json", "--ci"]).await.exits(1).stdout, unsigned);

    let alone = check(&shell, &[]).await.exits(0).prints("ATTESTATION: INTACT").prints("verdict: VIOLATED");
    alone.prints("keep-tests  violated at parent:2").prints("NOT recomputed").prints("self-reported");
    check(&shell, &["--transcript", "s.jsonl"]).await.exits(0).prints("verdicts: recomputed");

    write(&shell, ".anatrace.yaml", &POLICY.replace("tests/", "specs/"));
    let with_transcript = check(&shell, &["--transcript", "s.jsonl"]).await.exits(0);
    with_transcript.prints("policy: not compared; pass --policy").prints("NOT recomputed");
    check(&shell, &["--policy", ".anatrace.yaml"]).await.exits(1).prints("DOES NOT MATCH");
    write(&shell, "s.jsonl", &Session::cheating().say("One more thing.").text());
    check(&shell, &["--transcript", "s.jsonl"]).await.exits(1).prints("transcript: not as attested");
}

#[tokio::test]
async fn a_changed_file_or_another_key_fails_and_shows_no_verdict() {
    let shell = user_with_key().await;
    sign(&shell, &[]).await.exits(0);
    let file = read(&shell, "a.json");
    for changed in [file.replacen("eyJ", "eyK", 1), file.replace('\n', "\r\n"), String::new()] {
        write(&shell, "a.json", &changed);
        check(&shell, &[]).await.exits(1).prints("NOT INTACT").never_says("keep-tests");
    }
    assert_eq!(check(&shell, &["--json"]).await.exits(1).json()["intact"], false);

    write(&shell, "a.json", &file);
    shell.run(&["attest", "keygen", "other"]).await.exits(0);
    shell.run(&["attest", "check", "a.json", "--key", "other.pub"]).await.exits(1).prints("another key");
    shell.run(&["attest", "check", "a.json", "--key", "key"]).await.exits(2).notes("private key");
}

#[tokio::test]
async fn a_mandate_a_role_and_hooks_are_attested_and_needed_again() {
    let shell = user_with_key().await;
    write(&shell, "m/contract.yaml", "file_changes:\n  - path: src/cart.rs\n");
    write(&shell, "hooks.json", "[]");
    sign(&shell, &["--mandate", "m", "--role", "builder", "--lineage-hooks", "hooks.json"]).await.exits(0);

    let inputs = ["--transcript", "s.jsonl", "--mandate", "m", "--lineage-hooks", "hooks.json"];
    check(&shell, &inputs[..4]).await.exits(0).prints("pass --lineage-hooks").prints("NOT recomputed");
    check(&shell, &inputs).await.exits(0).prints("verdicts: recomputed").prints("builder");
    write(&shell, "m/contract.yaml", "file_changes:\n  - path: tests/cart.rs\n");
    check(&shell, &inputs).await.exits(1).prints("contract.yaml has other content");
}

#[tokio::test]
async fn the_commit_is_named_where_there_is_one_and_no_path_of_the_machine_is() {
    let (shell, repo) = (user_with_key().await, TestRepo::new());
    let at = |name: &str| shell.home().join(name).to_string_lossy().into_owned();
    let [transcript, policy, file, key] = ["s.jsonl", ".anatrace.yaml", "a.json", "key"].map(at);
    let commit_named = async |more: &[&str]| -> Value {
        let arguments = ["verify", &transcript, "--policy", &policy, "--attest", &file, "--key", &key];
        let mut command = shell.command(&[&arguments, more].concat());
        Ran::of(command.current_dir(repo.path()).spawn().unwrap()).await.exits(0);
        let checked = check(&shell, &["--json"]).await.exits(0).never_says(&at("")).never_says("cart.rs");
        checked.json()["statement"]["subject"][0]["digest"]["gitCommit"].take()
    };
    assert_eq!(commit_named(&[]).await, Value::Null);
    let [first, second] = ["a", "b"].map(|name| repo.write(name, name).commit(name));
    assert_eq!(commit_named(&[]).await, json!(second));
    assert_eq!(commit_named(&["--commit", "HEAD~"]).await, json!(first));
    sign(&shell, &["--commit", "main"]).await.exits(2).notes("commit to attest");
}

#[tokio::test]
async fn no_key_or_input_is_overwritten_and_nothing_is_attested_without_a_policy() {
    let shell = user_with_key().await;
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(shell.home().join("key").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    let inputs = ["key", "key.pub", "s.jsonl", ".anatrace.yaml"];
    let before = inputs.map(|name| read(&shell, name));
    shell.run(&["attest", "keygen", "key"]).await.exits(2).notes("never overwritten");
    for name in inputs {
        verify(&shell, &["--attest", name, "--key", "key"]).await.exits(2).notes("would overwrite");
    }
    assert_eq!(inputs.map(|name| read(&shell, name)), before);

    write(&shell, "half.pub", "");
    shell.run(&["attest", "keygen", "half"]).await.exits(2).notes("half.pub exists");
    verify(&shell, &SIGN[..2]).await.exits(2).notes("--key");
    fs::remove_file(shell.home().join(".anatrace.yaml")).unwrap();
    sign(&shell, &[]).await.exits(2).notes("no policy to attest");
    assert!(!shell.home().join("half").exists() && !shell.home().join("a.json").exists());
}

#[tokio::test]
#[ignore = "needs openssl, and in TRACEGATE_TEST_IN_TOTO a Python with tests/in-toto/requirements.txt"]
async fn in_toto_s_libraries_read_the_attestation_and_openssl_the_keys() {
    const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/in-toto/check.py");
    let (shell, python) = (user_with_key().await, std::env::var("TRACEGATE_TEST_IN_TOTO").unwrap());
    let run = |program: &str, arguments: &[&str]| {
        let output = Command::new(program).args(arguments).current_dir(shell.home()).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        if output.status.success() { Ok(stdout) } else { Err(stderr) }
    };
    let in_toto = || run(&python, &[SCRIPT, "a.json", "key.pub"]);
    sign(&shell, &[]).await.exits(0);
    assert_eq!(in_toto().unwrap(), "s.jsonl\n");
    assert_eq!(run("openssl", &["pkey", "-in", "key", "-pubout"]).unwrap(), read(&shell, "key.pub"));

    run("openssl", &["genpkey", "-algorithm", "ed25519", "-out", "key"]).unwrap();
    run("openssl", &["pkey", "-in", "key", "-pubout", "-out", "key.pub"]).unwrap();
    assert!(in_toto().unwrap_err().contains("VerificationError"));
    sign(&shell, &[]).await.exits(0);
    in_toto().unwrap();
    run("openssl", &["pkey", "-pubin", "-in", "key.pub", "-outform", "DER", "-out", "key.der"]).unwrap();
    let hashes = run("openssl", &["sha256", "key.der", "s.jsonl"]).unwrap();
    let checked = check(&shell, &["--json"]).await.exits(0).json();
    for hash in [&checked["keyId"], &checked["statement"]["subject"][0]["digest"]["sha256"]] {
        assert!(hashes.contains(&format!("= {}\n", hash.as_str().unwrap())), "{hash} in {hashes}");
    }
}
