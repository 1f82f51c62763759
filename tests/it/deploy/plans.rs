//! Reads out of each kind of manifest what it would start.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{output_of, shipped};

pub const SECRETS: [&str; 3] = ["admin-password", "database-password", "master-key"];

#[derive(Default)]
pub struct Step {
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
    /// Each secret's name, and where this process finds it.
    pub secrets: Vec<(String, String)>,
    /// Commands that succeed beside it while it is well.
    pub probes: Vec<Vec<String>>,
}

pub struct Plan {
    pub migrate: Step,
    pub server: Step,
    pub worker: Step,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}")).to_owned()
}

fn entries(map: &Value) -> impl Iterator<Item = (String, String)> {
    map.as_object().unwrap().iter().map(|(name, value)| (name.clone(), text(value)))
}

fn pair(text: &str, separator: char) -> (String, String) {
    text.split_once(separator).map(|(name, value)| (name.to_owned(), value.to_owned())).unwrap()
}

fn in_image(arguments: &Value) -> Step {
    let dockerfile = shipped("Dockerfile");
    let words = dockerfile.lines().filter(|line| line.starts_with("ENV ")).flat_map(|line| line.split(' '));
    Step {
        arguments: items(arguments).map(text).collect(),
        variables: words.filter(|word| word.starts_with("TRACEGATE_")).map(|word| pair(word, '=')).collect(),
        ..Step::default()
    }
}

pub fn compose(overrides: &[&str]) -> Plan {
    let arguments =
        [&["-f", "docker-compose.yml"], overrides, &["config", "--no-env-resolution", "--format", "json"]];
    let project: Value = serde_json::from_str(&output_of("docker-compose", &arguments.concat())).unwrap();
    let [migrate, server, worker] = ["migrate", "server", "worker"].map(|name| {
        let service = &project["services"][name];
        let mut step = in_image(&service["command"]);
        step.variables.extend(entries(&service["environment"]));
        step.secrets.extend(items(&service["secrets"]).map(|it| (text(&it["source"]), text(&it["target"]))));
        let probe = &service["healthcheck"]["test"];
        step.probes.extend(probe.is_array().then(|| items(probe).skip(1).map(text).collect()));
        step
    });
    Plan { migrate, server, worker }
}

pub fn kubernetes() -> Plan {
    let all: Vec<Value> =
        serde_saphyr::from_multiple(&output_of("kubectl", &["kustomize", "deploy/kubernetes"])).unwrap();
    let named = |kind: &str, name: &Value| {
        all.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == *name).unwrap()
    };
    let pod = |name: &str| &named("Deployment", &name.into())["spec"]["template"]["spec"];
    let step = |container: &Value| {
        let mut step = in_image(&container["args"]);
        for source in items(&container["envFrom"]) {
            step.variables.extend(entries(&named("ConfigMap", &source["configMapRef"]["name"])["data"]));
        }
        step.variables.extend(items(&container["env"]).map(|it| (text(&it["name"]), text(&it["value"]))));
        for mount in items(&container["volumeMounts"]).filter(|mount| mount["name"] == "secrets") {
            step.secrets
                .extend(SECRETS.map(|name| (name.into(), format!("{}/{name}", text(&mount["mountPath"])))));
        }
        let probes = ["startupProbe", "livenessProbe", "readinessProbe"].map(|it| &container[it]["httpGet"]);
        for probe in probes.into_iter().filter(|probe| probe.is_object()) {
            let port = items(&container["ports"]).find(|port| port["name"] == probe["port"]).unwrap();
            let url = format!("http://127.0.0.1:{}{}", port["containerPort"], text(&probe["path"]));
            step.probes.push(["curl", "--silent", "--fail", "--noproxy", "*", &url].map(String::from).into());
        }
        step
    };
    let (server, worker) = (pod("tracegate-server"), pod("tracegate-worker"));
    let [migrate, server, worker] =
        [&worker["initContainers"][0], &server["containers"][0], &worker["containers"][0]].map(step);
    Plan { migrate, server, worker }
}

pub fn systemd() -> Plan {
    const CREDENTIALS: &str = "/run/credentials";
    let [migrate, server, worker] = ["migrate", "server", "worker"].map(|name| {
        let unit = shipped(&format!("deploy/systemd/tracegate-{name}.service"))
            + &shipped("deploy/systemd/tracegate-.service.d/common.conf");
        let mut step = Step::default();
        for (key, value) in unit.lines().filter_map(|line| line.split_once('=')) {
            match key {
                "ExecStart" => step.arguments.extend(value.split(' ').skip(1).map(String::from)),
                "Environment" => step.variables.extend([pair(&value.replace("%d", CREDENTIALS), '=')]),
                "LoadCredential" => {
                    let (id, source) = pair(value, ':');
                    step.secrets.push((source.replace("/etc/tracegate/", ""), format!("{CREDENTIALS}/{id}")));
                }
                _ => {}
            }
        }
        step
    });
    Plan { migrate, server, worker }
}
