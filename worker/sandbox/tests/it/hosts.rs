//! The kinds of host, made for real in a child process: the product has no switch that a test could use.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicI64, Ordering};
use std::{env, fs, io, thread};

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};
use tracegate_sandbox::{Config, Sandbox};

pub const PYTHON: &str = "/usr/bin/python3";
const HOST: &str = "SANDBOX_TEST_HOST";
const CANNOT_RUN: &str = "cannot run here:";
const NOBODY: u32 = 65534;

#[derive(Clone, Copy, Debug)]
pub struct Host {
    pub namespaces: bool,
    pub root: bool,
    /// The Landlock ABI that the kernel claims, if not its own.
    pub landlock: Option<i64>,
}

const HOSTS: [Host; 8] = [
    Host { namespaces: true, root: true, landlock: None },
    Host { namespaces: true, root: false, landlock: None },
    Host { namespaces: false, root: true, landlock: None },
    Host { namespaces: false, root: false, landlock: None },
    // Ubuntu 22.04, a container on it, one on Debian 12, and one on Debian 13.
    Host { namespaces: true, root: false, landlock: Some(1) },
    Host { namespaces: false, root: false, landlock: Some(1) },
    Host { namespaces: false, root: true, landlock: Some(2) },
    Host { namespaces: false, root: true, landlock: Some(6) },
];

/// Says so, past the capture of output. It fails where every test has to run.
#[allow(clippy::explicit_write, reason = "`eprintln!` is captured")]
pub fn cannot_run(why: &str) {
    assert!(env::var_os("TRACEGATE_TEST_ALL").is_none(), "{CANNOT_RUN} {why}");
    writeln!(io::stderr(), "{} {CANNOT_RUN} {why}", thread::current().name().unwrap()).unwrap();
}

/// Runs the calling test again in a process of its own.
pub fn this_test() -> Command {
    // Another user may have no way to this program by its path.
    let mut command = Command::new("/proc/self/exe");
    command.args(["--exact", "--nocapture", "--test-threads=2", thread::current().name().unwrap()]);
    command
}

pub fn on_every_host(test: impl Fn(Host)) {
    if let Ok(number) = env::var(HOST) {
        let host = HOSTS[number.parse::<usize>().unwrap()];
        return host.enter().map_or_else(|why| cannot_run(&why), |()| test(host));
    }
    let is_root = std::os::unix::fs::MetadataExt::uid(&fs::metadata("/proc/self").unwrap()) == 0;
    for (number, host) in HOSTS.iter().enumerate() {
        if host.root && !is_root {
            cannot_run(&format!("{host:?} needs root"));
            continue;
        }
        let own = tempfile::tempdir().unwrap();
        let (home, temporary) = (own.path().join("home"), own.path().join("tmp"));
        [&home, &temporary].iter().for_each(|folder| fs::create_dir(folder).unwrap());
        let mut child = this_test();
        if is_root && !host.root {
            for folder in [own.path(), &home, &temporary] {
                std::os::unix::fs::chown(folder, Some(NOBODY), Some(NOBODY)).unwrap();
            }
            child.uid(NOBODY).gid(NOBODY);
        }
        child.current_dir(own.path()).env_clear().env(HOST, number.to_string()).env("MODEL_KEY", "canary");
        let path = format!(
            "{0}/.local/bin:{0}/.cargo/bin:.:{0}:{1}:/usr/bin:/bin",
            home.display(),
            temporary.display()
        );
        child.env("HOME", home).env("TMPDIR", temporary).env("PATH", path);
        let output = child.output().unwrap();
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(output.status.success() && stdout.contains("1 passed"), "on {host:?}:\n{stdout}{stderr}");
        stderr
            .lines()
            .filter_map(|line| line.split_once(CANNOT_RUN))
            .for_each(|(_, why)| cannot_run(why.trim()));
    }
}

impl Host {
    fn enter(self) -> Result<(), String> {
        fs::metadata(PYTHON).map_err(|_| format!("there is no {PYTHON}"))?;
        // A test that runs itself again inherits the filter, but not the handler.
        self.landlock.into_iter().for_each(answer_traps_with);
        let isolation = Sandbox::new(Config::default()).map_err(|error| error.to_string())?.isolation();
        if self.namespaces && isolation.lacking.iter().any(|lack| lack.starts_with("namespaces")) {
            return Err("this machine allows no user namespaces".to_owned());
        }
        if !self.namespaces {
            deny_user_namespaces();
        }
        if let Some(version) = self.landlock {
            let real = isolation.enforced[0].trim_matches(|character: char| !character.is_ascii_digit());
            // Landlock enforces only what it is asked to, so a caller that believes in an older one gets just that.
            answer_traps_with(version.min(real.parse().unwrap()));
            filter(&[libc::SYS_landlock_create_ruleset], Some((2, 1)), SeccompAction::Trap);
        }
        Ok(())
    }
}

/// It holds for the calling thread, and all that this starts.
pub fn filter(calls: &[i64], only_if: Option<(u8, u64)>, action: SeccompAction) {
    let rule = only_if.map(|(argument, bits)| {
        let has_bits =
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(bits), bits);
        SeccompRule::new(vec![has_bits.unwrap()]).unwrap()
    });
    let rules = calls.iter().map(|call| (*call, rule.iter().cloned().collect())).collect();
    let filter =
        SeccompFilter::new(rules, SeccompAction::Allow, action, env::consts::ARCH.try_into().unwrap());
    seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
}

/// As Docker's default profile does.
fn deny_user_namespaces() {
    let refuse = || SeccompAction::Errno(libc::EPERM as u32);
    filter(&[libc::SYS_clone], Some((0, libc::CLONE_NEWUSER as u64)), refuse());
    filter(&[libc::SYS_unshare, libc::SYS_mount, libc::SYS_pidfd_getfd], None, refuse());
    filter(&[libc::SYS_clone3], None, SeccompAction::Errno(libc::ENOSYS as u32));
}

#[allow(unsafe_code)]
fn answer_traps_with(version: i64) {
    static VERSION: AtomicI64 = AtomicI64::new(0);
    extern "C" fn answer(_: libc::c_int, _: *mut libc::siginfo_t, context: *mut libc::ucontext_t) {
        // SAFETY: the kernel passes the interrupted context, which is the handler's to change.
        let registers = unsafe { &mut (*context).uc_mcontext };
        #[cfg(target_arch = "x86_64")]
        let result = &mut registers.gregs[libc::REG_RAX as usize];
        #[cfg(target_arch = "aarch64")]
        let result = &mut registers.regs[0];
        *result = VERSION.load(Ordering::Relaxed) as _;
    }
    VERSION.store(version, Ordering::Relaxed);
    // SAFETY: zero is a valid `sigaction`, and the handler has the signature that SA_SIGINFO calls for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (answer as *const () as usize, libc::SA_SIGINFO);
        assert_eq!(libc::sigaction(libc::SIGSYS, &action, std::ptr::null_mut()), 0);
    }
}
