//! What the command adds to the sandbox, whose guards are tested in its own crate.
#![cfg(target_os = "linux")]

use std::fs;
use std::process::Stdio;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::support::{MODEL_KEY, Ran, Shell, signal};

fn in_project(shell: &Shell, options: &[&str], script: &str) -> Command {
    let project = shell.home().join("project");
    fs::create_dir_all(&project).expect("a folder");
    let mut command = shell.command(&[&["sandbox"], options, &["--", "sh", "-c", script]].concat());
    command.current_dir(project);
    command
}

async fn ran(command: &mut Command) -> Ran {
    Ran::of(command.spawn().expect("the binary starts")).await
}

#[tokio::test]
async fn streams_and_the_exit_code_are_passed_on_and_keys_are_not() {
    let mut shell = Shell::new();
    shell.set("TRACEGATE_LLM_API_KEY", MODEL_KEY);
    let mut command = in_project(&shell, &[], "tee kept; env >&2; exit 7");
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"typed").await.unwrap();
    Ran::of(child).await.exits(7).prints("typed").notes("PATH=").never_says("TRACEGATE");
    assert_eq!(fs::read_to_string(shell.home().join("project/kept")).unwrap(), "typed");
    assert!(!shell.data().exists());
}

#[tokio::test]
async fn its_own_endings_have_their_codes() {
    let shell = Shell::new();
    ran(&mut in_project(&shell, &["--timeout", "1"], "sleep 60")).await.exits(124).notes("more than 1 s");
    ran(&mut in_project(&shell, &["--sandbox-output-mb", "1"], "yes"))
        .await
        .exits(125)
        .notes("more than 1 MiB");
    ran(in_project(&shell, &[], "true").current_dir("/")).await.exits(125).notes("holds the system");
    ran(&mut in_project(&shell, &["--sandbox-toolchains", "absent"], "true"))
        .await
        .exits(125)
        .notes("absent");
    ran(&mut in_project(&shell, &["--sandbox-processes", "many"], "true")).await.exits(2);
    shell.run(&["sandbox", "--", "./project"]).await.exits(126);
    shell.run(&["sandbox", "absent", "--flag"]).await.exits(127).notes("`absent` was not found");
}

#[tokio::test]
async fn an_interrupt_and_a_reader_that_has_gone_end_the_command() {
    let shell = Shell::new();
    let mut child = in_project(&shell, &[], "trap '' INT; echo; sleep 60").spawn().unwrap();
    child.stdout.as_mut().unwrap().read_u8().await.unwrap();
    signal(&child, "INT").await;
    Ran::of(child).await.exits(130);

    let mut child = in_project(&shell, &[], "yes").spawn().unwrap();
    drop(child.stdout.take());
    Ran::of(child).await.exits(141);
}

#[tokio::test]
async fn our_own_files_are_hidden_in_a_named_folder_and_in_the_current_one() {
    let mut shell = Shell::new();
    let home = shell.home().to_owned();
    fs::create_dir(shell.data()).unwrap();
    let ours = ["data/tracegate.db", "own.key", "own.toml", "own.db", "own.db-wal"];
    ours.iter().for_each(|name| fs::write(home.join(name), "# canary").unwrap());
    fs::write(home.join("other"), "visible").unwrap();
    shell.set("TRACEGATE_MASTER_KEY_FILE", home.join("own.key").display());
    shell.set("TRACEGATE_CONFIG", home.join("own.toml").display());
    shell.set("TRACEGATE_DATABASE_URL", format!("sqlite:{}/own.db", home.display()));
    let script = format!("cd {}; cat other {}", home.display(), ours.join(" "));

    let options = ["--sandbox-toolchains", "~/project:~/."];
    ran(&mut in_project(&shell, &options, &script)).await.prints("visible").never_says("canary");
    let here = ran(in_project(&shell, &[], &script).current_dir(&home)).await.never_says("canary");
    assert!(here.stdout == "visible" || here.stderr.contains("cannot be hidden"), "{here:#?}");
    ran(in_project(&shell, &[], &script).current_dir(shell.data())).await.exits(125).notes("TraceGate's own");
}

#[tokio::test]
async fn doctor_says_what_is_enforced_or_how_to_mend_it() {
    let shell = Shell::new();
    shell
        .run(&["doctor"])
        .await
        .prints("Enforced: files confined by Landlock")
        .prints("900 s, 8 GiB of memory");
    let doctor = shell.run(&["doctor", "--sandbox-toolchains", "absent"]).await;
    doctor.prints("Autofix can run no tests").prints("Mend TRACEGATE_SANDBOX_TOOLCHAINS");
}
