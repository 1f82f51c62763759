//! Which commands test a patch.

mod select;
mod settings;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use tracegate_domain::{CommandKind, ValidationPlan};

use crate::ecosystem::{Package, Trees};
use crate::step::{Setup, Step};
use crate::tree::{Tree, Watched};
use select::Family;

/// Far above what a monorepo needs; each command starts a sandbox, several times in a proof.
const MAX_COMMANDS: usize = 2000;

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("The `validation` key of .tracegate.yaml cannot be used: {0} Mend it on the default branch.")]
    Settings(String),
    #[error(
        "The tests take more than {MAX_COMMANDS} commands. Name fewer under `validation` in .tracegate.yaml."
    )]
    TooManyCommands,
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub(crate) setups: Vec<Setup>,
    /// All but the fetch steps, in the order in which they run.
    pub(crate) steps: Vec<Step>,
    changed_manifests: Vec<String>,
    gaps: Vec<String>,
}

impl Plan {
    pub fn shown(&self) -> ValidationPlan {
        let fetches = self.setups.iter().filter_map(|setup| setup.fetch.as_ref());
        ValidationPlan {
            commands: fetches.chain(&self.steps).map(|step| step.command.clone()).collect(),
            changed_manifests: self.changed_manifests.clone(),
            gaps: self.gaps.clone(),
        }
    }
}

/// `head` is the commit under test, and gives the commands. `trusted` is the default branch, and gives
/// `.tracegate.yaml`. `patched` only shows changed manifests, and tests where `head` has none. `touched` are the
/// patch's paths; without them the whole repository is tested.
pub fn plan(
    head: &dyn Tree,
    trusted: &dyn Tree,
    patched: &dyn Tree,
    touched: Option<&[String]>,
) -> Result<Plan, PlanError> {
    let trees = Trees { head, trusted, patched };
    let mut rules = settings::read(trusted).map_err(PlanError::Settings)?;
    rules.retain(|rule| touched.is_none_or(|paths| paths.iter().any(|path| rule.covers(path))));
    let mut families = Family::all(trees);
    let mut plan = Plan::default();
    let is_configured = |path: &str| rules.iter().any(|rule| rule.has_tests() && rule.covers(path));
    plan.gaps = select::choose(&mut families, trees, touched, &is_configured);

    let mut setups_of_rules = vec![Vec::new(); rules.len()];
    for family in &families {
        let mut roots: BTreeMap<&str, Vec<&Package>> = BTreeMap::new();
        for package in family.chosen() {
            roots.entry(&package.root).or_default().push(package);
        }
        let owners: Vec<_> = rules.iter().map(|rule| family.owner(&rule.directory)).collect();
        for owner in owners.iter().flatten() {
            roots.entry(&owner.root).or_default();
        }
        for (root, chosen) in roots {
            let (setup, steps) = family.ecosystem.plan(trees, root, &chosen, &family.packages);
            let index = plan.setups.len();
            plan.setups.push(setup);
            plan.steps.extend(steps.into_iter().map(|step| Step { setups: vec![index], ..step }));
            for (owner, setups) in owners.iter().zip(&mut setups_of_rules) {
                setups.extend(owner.filter(|owner| owner.root == root).map(|_| index));
            }
        }
    }
    for (rule, setups) in rules.into_iter().zip(setups_of_rules) {
        plan.steps.extend(rule.steps.into_iter().map(|step| Step { setups: setups.clone(), ..step }));
    }

    let mut seen = BTreeSet::new();
    plan.steps.retain(|Step { command, env, reports, .. }| {
        let settings = (command.kind == CommandKind::Test).then(|| (env.clone(), reports.clone()));
        seen.insert((command.kind, command.directory.clone(), command.argv.clone(), settings))
    });
    plan.steps.sort_by_key(|step| step.command.kind);
    if plan.steps.len() > MAX_COMMANDS {
        return Err(PlanError::TooManyCommands);
    }
    if plan.gaps.is_empty() && plan.steps.iter().all(|step| step.command.kind != CommandKind::Test) {
        plan.gaps.push(format!("No test command was found. {}", select::REMEDY));
    }
    plan.changed_manifests = changed_manifests(&plan.setups, trees);
    Ok(plan)
}

/// Of the files that decide what is fetched, those that differ.
fn changed_manifests(setups: &[Setup], trees: Trees) -> Vec<String> {
    let read = RefCell::default();
    for setup in setups.iter().filter(|setup| setup.fetch.is_some()) {
        for tree in [trees.trusted, trees.patched] {
            setup.ecosystem.inputs(&Watched { tree, read: &read }, &setup.root);
        }
    }
    read.into_inner()
        .into_iter()
        .filter(|path| trees.trusted.read(path) != trees.patched.read(path))
        .collect()
}
