//! The sandbox on Linux. A run is planned here, in ordinary code. The `keeper`, a forked process, carries the plan out.

mod broker;
mod cgroup;
mod channel;
mod disk;
mod ending;
mod environment;
mod filter;
mod host;
mod keeper;
mod launch;
mod mounts;
mod namespaces;
mod processes;
mod remove;
mod rules;
mod scratch;
mod supervise;
mod sys;
mod system;
mod toolchains;
mod view;
mod watchdog;

use std::ffi::{CString, OsStr};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use rustix::fs::Access;
use tracegate_domain::Isolation;

use self::cgroup::Delegation;
use self::host::Host;
use self::launch::{Launch, Program};
use self::namespaces::Namespaces;
pub use self::remove::remove_tree;
use self::scratch::Scratch;
use self::toolchains::Toolchains;
use self::view::View;
use crate::{Command, Config, Error, Outcome, Stream, Unavailable, Watcher};

pub struct Sandbox {
    config: Config,
    host: Host,
    toolchains: Toolchains,
    cgroups: Option<Delegation>,
    /// Why there are no namespaces.
    refusal: Option<String>,
}

impl Sandbox {
    pub fn new(config: Config) -> Result<Self, Unavailable> {
        Self::on(Host::examine()?, config)
    }

    fn on(host: Host, config: Config) -> Result<Self, Unavailable> {
        let mut sandbox = Self::untried(host, config)?;
        // The trial goes through every step, up to finding that a folder is no program.
        let trial = Command { argv: vec!["/".into()], directory: "/proc".into(), ..Command::default() };
        match sandbox.run_first(&trial, false, &mut Unwatched) {
            Ok(_) => Ok(sandbox),
            Err(error) => Err(host::failed_trial(&error)),
        }
    }

    fn untried(host: Host, config: Config) -> Result<Self, Unavailable> {
        if let Some(missing) = config.toolchains.iter().find(|folder| !folder.exists()) {
            return Err(Unavailable {
                cause: format!("the toolchain folder {} does not exist", missing.display()),
                remedy: "Mend TRACEGATE_SANDBOX_TOOLCHAINS",
            });
        }
        scratch::sweep();
        let toolchains = Toolchains::find(&config, &|name| std::env::var_os(name));
        Ok(Self { config, host, toolchains, cgroups: Delegation::find(), refusal: None })
    }

    /// Learns whether the host allows namespaces. Many refuse only what is done in them, so nothing less would tell.
    fn run_first(
        &mut self,
        command: &Command,
        attached: bool,
        watcher: &mut dyn Watcher,
    ) -> Result<Outcome, Error> {
        match self.run_with(command, attached, watcher) {
            Err(Error::Setup { step, cause }) if self.host.namespaces => {
                self.host.namespaces = false;
                self.refusal = Some(format!("could not {step}: {cause}"));
                self.run_with(command, attached, watcher)
            }
            outcome => outcome,
        }
    }

    pub fn isolation(&self) -> Isolation {
        self.host.isolation(&self.config.limits, self.refusal.as_deref(), self.cgroups.is_some())
    }

    pub fn find(&self, program: &str) -> Option<PathBuf> {
        let mut candidates = self.toolchains.path.iter().map(|folder| folder.join(program));
        candidates.find(|path| path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok())
    }

    pub fn run(&self, command: &Command, watcher: &mut dyn Watcher) -> Result<Outcome, Error> {
        self.run_with(command, false, watcher)
    }

    fn run_with(
        &self,
        command: &Command,
        attached: bool,
        watcher: &mut dyn Watcher,
    ) -> Result<Outcome, Error> {
        let (host, limits) = (self.host, &self.config.limits);
        let scratch = Scratch::make(&self.toolchains.home_files, host.namespaces)?;
        let view = View::of(&self.config, &self.toolchains, command, &scratch, host.namespaces)?;
        let ceiling = (!host.namespaces).then_some(&*view.top);
        let variables = environment::of(command, &self.toolchains, &scratch.places(), ceiling);
        let cgroup = self.cgroups.as_ref().map(|parent| parent.make_group(limits)).transpose();
        let cgroup = cgroup.map_err(setup("make a cgroup"))?;
        let launch = Launch {
            program: Program::new(&command.argv, &variables, &view.directory)?,
            input: input(attached).map_err(setup("open the standard input"))?,
            namespaces: host
                .namespaces
                .then(|| Namespaces::plan(&view, &scratch, command.network, host, limits))
                .transpose()?,
            ruleset: rules::ruleset(host, &view, &scratch).map_err(setup("make the Landlock rules"))?,
            filter: filter::compile(host, command.network).map_err(setup("compile the seccomp filter"))?,
            host,
            cgroup,
            limits: crate::Limits { time: command.time.unwrap_or(limits.time), ..limits.clone() },
        };
        let mut writable = view.writable();
        writable.extend(scratch.folders().into_iter().filter(|_| !host.namespaces));
        supervise::run(&launch, &writable, &scratch.shared(), watcher)
    }
}

pub fn run_attached(config: Config, command: &Command, watcher: &mut dyn Watcher) -> Result<Outcome, Error> {
    Sandbox::untried(Host::examine()?, config)?.run_first(command, true, watcher)
}

fn input(attached: bool) -> io::Result<OwnedFd> {
    if attached { io::stdin().as_fd().try_clone_to_owned() } else { Ok(File::open("/dev/null")?.into()) }
}

fn setup<E: Into<io::Error>>(step: impl Into<String>) -> impl FnOnce(E) -> Error {
    move |cause| Error::Setup { step: step.into(), cause: cause.into() }
}

fn c_string(text: impl AsRef<OsStr>) -> Result<CString, Error> {
    CString::new(text.as_ref().as_bytes()).map_err(|_| Error::Nul)
}

struct Unwatched;

impl Watcher for Unwatched {
    fn output(&mut self, _: Stream, _: &[u8]) {}

    fn is_cancelled(&self) -> bool {
        false
    }
}
