//! Runs a plan: the fetch steps once, and the others on each worktree.

mod execute;
mod fetch;
mod files;
mod log;
mod worktree;

use std::path::{Path, PathBuf};
use std::{fs, io};

pub use files::copy_tree;
use tracegate_domain::{CommandKind, CommandResult, ValidationCommand};
use tracegate_sandbox::Sandbox;

use crate::mirrors::Mirrors;
use crate::plan::Plan;
use crate::tree::Tree;
use fetch::Fetched;
use worktree::Carried;

macro_rules! shims {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../shims/", $name)))),*] };
}
const SHIMS: &[(&str, &str)] = &shims![
    "hook.cjs",
    "install.cjs",
    "node-reporter.cjs",
    "record.cjs",
    "tracegate.gradle",
    "tracegate_fetch.py",
    "tracegate_install.py",
    "tracegate_pytest.py",
    "tracegate_record.py",
    "tracegate_unittest.py"
];

pub trait Observer {
    fn started(&mut self, command: &ValidationCommand);
    /// Whole lines, without colours or credentials. They are untrusted.
    fn output(&mut self, text: &str);
    fn ended(&mut self, result: &CommandResult);
    fn is_cancelled(&self) -> bool;
}

pub struct Validator {
    sandbox: Sandbox,
    cache: PathBuf,
    mirrors: Mirrors,
}

/// A plan with its dependencies at hand.
pub struct Prepared {
    sandbox: Sandbox,
    plan: Plan,
    scratch: PathBuf,
    /// One for each of the plan's set-ups.
    fetched: Vec<Fetched>,
    results: Vec<CommandResult>,
    carried: Carried,
}

impl Validator {
    /// `cache` is for one repository. It is kept between runs, and concurrent runs share it.
    pub fn new(sandbox: Sandbox, cache: PathBuf, mirrors: Mirrors) -> Self {
        Self { sandbox, cache, mirrors }
    }

    /// Fetches by `manifests`: the trusted tree, or the patched one if a person confirmed its changed manifests.
    /// `scratch` is an empty folder that the caller removes after the last run.
    pub fn prepare(
        &self,
        plan: &Plan,
        manifests: &dyn Tree,
        scratch: &Path,
        observer: &mut dyn Observer,
    ) -> io::Result<Prepared> {
        let mut prepared = Prepared {
            sandbox: self.sandbox.clone(),
            plan: plan.clone(),
            scratch: scratch.canonicalize()?,
            fetched: Vec::new(),
            results: Vec::new(),
            carried: Carried::default(),
        };
        fs::create_dir(prepared.shims())?;
        SHIMS.iter().try_for_each(|(name, text)| fs::write(prepared.shims().join(name), text))?;
        for (index, setup) in plan.setups.iter().enumerate() {
            let own = prepared.scratch_of(index);
            fs::create_dir(&own)?;
            let fetched = self.fetch(setup, manifests, &prepared, observer)?;
            setup.ecosystem.furnish(&fetched.folder, &fetched.printed, &own)?;
            prepared.carried.take_in(&fetched.folder.join(fetch::TREE), &prepared.scratch)?;
            prepared.results.extend(fetched.result.clone());
            prepared.fetched.push(fetched);
        }
        Ok(prepared)
    }
}

impl Prepared {
    /// Of fetching. A fetch that failed does not keep the tests from being tried.
    pub fn results(&self) -> &[CommandResult] {
        &self.results
    }

    /// Installs offline, then runs the tests, and lint and type checks if `with_checks`: one result for each such
    /// command, in the plan's order. `worktree` is freshly written for each call, at the same path.
    pub fn run(
        &mut self,
        worktree: &Path,
        with_checks: bool,
        observer: &mut dyn Observer,
    ) -> io::Result<Vec<CommandResult>> {
        let worktree = worktree.canonicalize()?;
        self.carried.enter(&worktree, self.plan.setups.iter().flat_map(|setup| &setup.links))?;
        let steps =
            self.plan.steps.iter().filter(|step| with_checks || step.command.kind <= CommandKind::Test);
        let results = steps.map(|step| self.run_step(step, &worktree, observer)).collect();
        self.carried.leave(&worktree)?;
        results
    }

    fn shims(&self) -> PathBuf {
        self.scratch.join("shims")
    }

    fn scratch_of(&self, setup: usize) -> PathBuf {
        self.scratch.join(format!("setup-{setup}"))
    }
}
