use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use tracegate_store::{Grants, Job, Lane, NewRepository, Origin, Payer};
use tracegate_testkit::provider::ScriptedProvider;
use tracegate_testkit::reviewer::Reviewer;

use super::support::{Ran, Shell};

fn mode(path: &Path) -> u32 {
    path.metadata().expect("it exists").permissions().mode() & 0o777
}

fn state_of<'a>(doctor: &'a Ran, check: &str) -> &'a str {
    let line = doctor.stdout.lines().find(|line| line[11..].trim_start().starts_with(check));
    line.expect("a line for each check")[..11].trim_end()
}

#[tokio::test]
async fn up_makes_one_private_key_and_starts_with_no_other() {
    let mut shell = Shell::new();
    let first = shell.start_and_stop(&[]).await.exits(0);
    let lines: Vec<&str> = first.stdout.lines().collect();
    let url = format!("http://{}", lines[0].strip_prefix("Listening on ").unwrap());
    assert_eq!(lines[1], format!("TraceGate is running at {url}"));
    assert!(lines[3].starts_with(&format!("{url}/join/")) && !url.ends_with(":0"));

    let file = shell.data().join("master.key");
    let key = fs::read_to_string(&file).unwrap();
    assert_eq!((mode(&shell.data()), mode(&file)), (0o700, 0o600));
    first.never_says(key.trim());

    fs::remove_file(&file).unwrap();
    shell.run(&["up"]).await.exits(1).notes("The master key is missing").notes("restore");
    assert!(!file.exists());
    let other = shell.run(&["admin", "keygen"]).await.exits(0).stdout;
    for (text, problem) in [(other.as_str(), "not the master key"), ("short", "64 hexadecimal digits")] {
        fs::write(&file, text).unwrap();
        shell.run(&["up"]).await.exits(1).notes(problem).never_says(text.trim());
    }

    shell.store().await.db().create_user("maintainer", String::new(), true).await.unwrap();
    shell.set("TRACEGATE_MASTER_KEY", key).start_and_stop(&["up"]).await.exits(0).never_says("/join/");
    shell.run(&["up", "--master-key-file", "elsewhere"]).await.exits(2).notes("only one of");
}

#[tokio::test]
async fn a_tier_alone_makes_neither_a_schema_nor_a_key() {
    let mut shell = Shell::new();
    for tier in ["server", "worker"] {
        shell.run(&[tier]).await.exits(1).notes("tracegate migrate");
    }
    assert!(!shell.data().exists());

    shell.run(&["migrate"]).await.exits(0);
    shell.run(&["migrate"]).await.exits(0).prints("applied 0 steps");
    for arguments in [&["server"][..], &["worker"], &["up", "--master-key-file", "own.key"]] {
        shell.run(arguments).await.exits(1).notes("The master key is missing").notes("admin keygen");
    }
    fs::write(shell.home().join("own.key"), shell.run(&["admin", "keygen"]).await.stdout).unwrap();
    shell.set("TRACEGATE_MASTER_KEY_FILE", "own.key");
    shell.start_and_stop(&["server"]).await.exits(0).prints("TraceGate is running at");
    assert_eq!(shell.start_and_stop(&["worker"]).await.exits(0).stdout, "TraceGate worker is running\n");
    assert!(!shell.data().join("master.key").exists());
}

#[tokio::test]
async fn a_taken_port_stops_up_before_it_makes_anything() {
    let (shell, taken) = (Shell::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let address = taken.local_addr().unwrap().to_string();
    shell.run(&["--listen", &address]).await.exits(1).notes(&format!("cannot listen on {address}"));
    assert!(!shell.data().exists());
}

#[tokio::test]
async fn admin_prints_links_and_tokens_that_work_and_nothing_else() {
    let shell = Shell::new();
    shell.run(&["migrate"]).await.exits(0);
    let mut db = shell.store().await.db();
    let user = db.create_user("maintainer", String::new(), true).await.unwrap();
    assert_eq!(shell.run(&["admin", "users"]).await.exits(0).stdout, "maintainer\tadministrator\tactive\n");

    let token = shell.run(&["admin", "token", "Maintainer", "--name", "ci"]).await.exits(0).stdout;
    assert_eq!(db.user_by_api_token(token.trim_end()).await.unwrap().unwrap().0.id, user);
    assert_eq!(db.api_tokens(user).await.unwrap()[0].name, "ci");

    let mut grants = async |arguments: &[&str]| {
        let link = shell.run(arguments).await.exits(0).stdout;
        db.link(link.trim_end().rsplit('/').next().unwrap()).await.unwrap().unwrap().grants
    };
    assert_eq!(grants(&["admin", "reset-password", "maintainer"]).await, Grants::Reset { user });
    assert!(matches!(grants(&["admin", "invite"]).await, Grants::Invitation(to) if !to.is_admin));
    assert!(matches!(grants(&["admin", "invite", "--admin"]).await, Grants::Invitation(to) if to.is_admin));
    shell.run(&["admin", "token", "stranger"]).await.exits(2).notes("There is no user `stranger`");
}

#[tokio::test]
async fn doctor_makes_nothing_and_says_what_it_could_not_check() {
    let mut shell = Shell::new();
    let doctor = shell.run(&["doctor"]).await.exits(0);
    assert_eq!(
        ["database", "schema", "jobs"].map(|check| state_of(&doctor, check)),
        ["warning", "not checked", "not checked"]
    );

    shell.set("TRACEGATE_LISEN", "x");
    let doctor = shell
        .run(&["doctor", "--database-url", "sqlite://own%20db?mode=rwc", "--ca-bundle", "absent.pem"])
        .await;
    let doctor = doctor.exits(1).prints("TRACEGATE_LISEN").prints("no database at own db.");
    assert_eq!(
        ["settings", "database", "network"].map(|check| state_of(&doctor, check)),
        ["warning", "failed", "failed"]
    );
    assert_eq!(fs::read_dir(shell.home()).unwrap().count(), 0);

    fs::write(shell.home().join("empty.db"), "").unwrap();
    let doctor = shell.run(&["doctor", "--database-url", "sqlite:empty.db"]).await.exits(1);
    assert_eq!(["schema", "master key"].map(|check| state_of(&doctor, check)), ["failed", "not checked"]);
    assert_eq!(
        state_of(&shell.run(&["doctor", "--poll-seconds", "soon"]).await.exits(1), "settings"),
        "failed"
    );
}

#[tokio::test]
async fn doctor_passes_a_sound_set_up_and_finds_each_fault() {
    let provider = ScriptedProvider::start(Reviewer::default().script()).await;
    let shell = Shell::with_model(&provider);
    shell.start_and_stop(&["up"]).await.exits(0);
    let store = shell.store().await;
    store.db().create_user("maintainer", String::new(), true).await.unwrap();
    assert_eq!(state_of(&shell.run(&["doctor"]).await, "workers"), "warning");
    store.db().note_worker(&tracegate_store::WorkerRow::new("host:1".into(), 8).unwrap()).await.unwrap();
    let sound = shell.run(&["doctor", "--public-url", "https://tracegate.example.com"]).await.exits(0);
    assert!(sound.stdout.lines().all(|line| line.starts_with("ok ")), "{sound:#?}");

    provider.require_key("another key");
    fs::write(shell.data().join("master.key"), "0".repeat(64)).unwrap();
    for path in [shell.data(), shell.data().join("master.key")] {
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    }
    let mut tx = store.begin().await.unwrap();
    tx.hasten(&Job::Delivery { delivery: 1 }).await.unwrap();
    tx.commit().await.unwrap();
    let mut tx = store.begin().await.unwrap();
    let claim = tx.claim(Lane::Deliveries, Duration::from_secs(60)).await.unwrap().unwrap();
    tx.bury_job(&claim.lease, "It broke.".to_owned()).await.unwrap();
    let origin = Origin::Local { path: "gone".into() };
    let repo = tx
        .create_repository(NewRepository {
            name: "shop".into(),
            origin,
            token_owner_id: None,
            payer: Payer::Nobody,
        })
        .await;
    tx.note_problem(repo.unwrap(), "It is gone.".to_owned()).await.unwrap();
    tx.commit().await.unwrap();

    let doctor = shell.run(&["doctor"]).await.exits(1).prints("shop: It is gone.");
    assert_eq!(["master key", "model"].map(|check| state_of(&doctor, check)), ["failed"; 2]);
    assert_eq!(
        ["data directory", "key file", "public URL", "jobs", "repositories"]
            .map(|check| state_of(&doctor, check)),
        ["warning"; 5]
    );
}
