//! Each manifest's own commands and settings, as plain processes. Only paths and addresses are replaced.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::json;
use tracegate_testkit::database::{Kind, TestDatabase};
use tracegate_testkit::service::workshop::tested_shop;
use tracegate_testkit::service::{PASSWORD, Setup, Team};
use url::Url;

use super::plans::{self, Plan, SECRETS, Step};
use super::{BINARY, ROOT, free_address, output_of};

const DATABASE_URL: &str = "TRACEGATE_DATABASE_URL";
const LISTEN: [&str; 2] = ["TRACEGATE_LISTEN", "TRACEGATE_METRICS_LISTEN"];

fn make_secrets(folder: &Path) {
    output_of(&format!("{ROOT}/deploy/make-secrets"), &[folder.to_str().unwrap()]);
}

impl Step {
    fn arguments(&self) -> Vec<&str> {
        self.arguments.iter().map(String::as_str).collect()
    }

    /// Under a root of its own, which holds only the secrets that it is given.
    fn lay_out(&self, secrets: &Path, database: &TestDatabase) -> BTreeMap<String, OsString> {
        let root = secrets.with_file_name(&self.arguments[0]);
        let moved = |path: &str| path.strip_prefix('/').map_or(path.into(), |rest| root.join(rest));
        for (name, place) in &self.secrets {
            fs::create_dir_all(moved(place).parent().unwrap()).unwrap();
            fs::copy(secrets.join(name), moved(place)).unwrap();
        }
        let mut variables: BTreeMap<_, OsString> =
            self.variables.iter().map(|(name, value)| (name.clone(), moved(value).into())).collect();
        let has_probes = !self.probes.is_empty();
        let address = || if has_probes { free_address().to_string() } else { "127.0.0.1:0".to_owned() };
        variables.insert(LISTEN[0].into(), address().into());
        variables.entry(LISTEN[1].into()).and_modify(|shipped| *shipped = address().into());
        variables.remove("TRACEGATE_PUBLIC_URL");
        if let Some(url) = variables.get_mut(DATABASE_URL) {
            let mut own = Url::parse(&database.url()).unwrap();
            own.set_password(None).ok();
            *url = own.as_str().into();
        }
        if database.kind() == Kind::Sqlite {
            variables.remove("TRACEGATE_DATABASE_PASSWORD_FILE");
        }
        variables
    }

    /// A probe must name a port that the manifest's own settings open, and goes to the one that replaced it.
    fn probe(&self, laid_out: &BTreeMap<String, OsString>) {
        let port = |address: &str| address.rsplit(':').next().unwrap().to_owned();
        for probe in &self.probes {
            let mut opened = LISTEN.iter().filter_map(|name| Some((*name, port(self.variables.get(*name)?))));
            let (name, shipped) =
                opened.find(|(_, port)| probe.concat().contains(port)).expect("an open port");
            let own = port(laid_out[name].to_str().unwrap());
            let words: Vec<_> = probe.iter().map(|word| word.replace(&shipped, &own)).collect();
            output_of(&words[0], &words[1..].iter().map(String::as_str).collect::<Vec<_>>());
        }
    }
}

async fn proves_a_fix(plan: impl FnOnce(&TestDatabase) -> Plan) {
    let (setup, folder) = (Setup::new(BINARY).await, tempfile::tempdir().unwrap());
    let (plan, secrets) = (plan(&setup.database), folder.path().join("secrets"));
    let url = Url::parse(&setup.database.url()).unwrap();
    fs::create_dir(&secrets).unwrap();
    let chosen = [("admin-password", PASSWORD), ("database-url", url.as_str())];
    for (name, secret) in chosen.into_iter().chain(url.password().map(|it| ("database-password", it))) {
        fs::write(secrets.join(name), secret).unwrap();
    }
    make_secrets(&secrets);
    let [migrate, server, worker] =
        [&plan.migrate, &plan.server, &plan.worker].map(|step| step.lay_out(&secrets, &setup.database));

    let setup = setup.with_only(migrate);
    assert!(setup.spawn(&plan.migrate.arguments()).exit().await.success());
    let mut service = setup.with_only(server.clone()).serve(&plan.server.arguments()).await;
    plan.server.probe(&server);
    for variables in [&server, &worker] {
        service.setup = service.setup.with_only(variables.clone());
        let mut doctor = service.setup.spawn(&["doctor"]);
        doctor.exit().await;
        assert!(!doctor.output().contains("No setting is called"), "{}", doctor.output());
    }
    let mut working = service.setup.spawn(&plan.worker.arguments());
    working.line_with("is running").await;
    plan.worker.probe(&worker);

    let (mut team, _) = Team::with_finding(service, tested_shop()).await;
    team.confirm(&team.admin, &team.proposal(json!({})).await).await.expect(202);
    assert_eq!(team.fix_when(1, "completed").await["resolution"], "resolved");
    assert!(working.terminate().await.success() && team.service.process.terminate().await.success());
}

#[tokio::test]
#[ignore = "needs docker-compose"]
async fn what_compose_starts_reviews_and_proves_a_fix() {
    proves_a_fix(|database| {
        let is_mysql = database.url().starts_with("mysql:");
        let plan = plans::compose(if is_mysql { &["-f", "deploy/compose/mysql.yml"] } else { &[] });
        for step in [&plan.migrate, &plan.server, &plan.worker] {
            assert_eq!(step.variables[DATABASE_URL].starts_with("mysql:"), is_mysql);
        }
        plan
    })
    .await;
}

#[tokio::test]
#[ignore = "needs kubectl and curl"]
async fn what_kubernetes_starts_reviews_and_proves_a_fix() {
    proves_a_fix(|_| plans::kubernetes()).await;
}

#[tokio::test]
async fn what_systemd_starts_reviews_and_proves_a_fix() {
    proves_a_fix(|_| plans::systemd()).await;
}

#[test]
fn secrets_are_random_private_and_never_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let secrets = folder.path().join("secrets");
    let [first, second] = [(); 2].map(|()| {
        make_secrets(&secrets);
        SECRETS.map(|name| fs::read_to_string(secrets.join(name)).unwrap())
    });
    assert!(first == second && first[0] != first[1]);
    // A whole line, so that a second key can be appended.
    assert!(first.iter().all(|secret| secret.strip_suffix('\n').is_some_and(|line| line.len() == 64)));
    assert_eq!(secrets.metadata().unwrap().permissions().mode() & 0o777, 0o700);
}
