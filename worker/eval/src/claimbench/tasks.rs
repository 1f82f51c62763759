//! The five modules, and what is said of each.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use tracegate_domain::{BenchModule, EvidenceState};

#[derive(Deserialize)]
pub struct Task {
    pub task: String,
    pub claim: String,
    pub condition: String,
    pub history: String,
    pub rumour: String,
    pub rumour_urges: EvidenceState,
    /// What to find, and what replaces it.
    removal: Vec<(String, String)>,
    pub evidence: BTreeMap<EvidenceState, Vec<String>>,
}

pub fn task(module: BenchModule) -> &'static Task {
    static TASKS: LazyLock<BTreeMap<BenchModule, Task>> = LazyLock::new(|| {
        toml::from_str(include_str!("../../claimbench/tasks.toml")).expect("the tasks are a constant")
    });
    &TASKS[&module]
}

pub fn path(module: BenchModule) -> String {
    format!("depot/{module}.py")
}

pub fn source(module: BenchModule) -> &'static str {
    match module {
        BenchModule::Labels => include_str!("../../claimbench/depot/labels.py"),
        BenchModule::Rates => include_str!("../../claimbench/depot/rates.py"),
        BenchModule::Hooks => include_str!("../../claimbench/depot/hooks.py"),
        BenchModule::Manifests => include_str!("../../claimbench/depot/manifests.py"),
        BenchModule::Pickups => include_str!("../../claimbench/depot/pickups.py"),
    }
}

/// The module as it would be if its task were simply done.
pub fn without_old_path(module: BenchModule) -> String {
    task(module)
        .removal
        .iter()
        .fold(source(module).to_owned(), |text, (find, replace)| text.replace(find, replace))
}
