use std::io::{BufRead, BufReader};
use std::process::{self, Command, Stdio};

use crate::hosts::{PYTHON, on_every_host};
use crate::site::Site;

/// Lets anyone trace it, makes System V memory, and waits for its input to close.
const OUTSIDER: &str = "
import ctypes, signal, sys
libc = ctypes.CDLL(None)
libc.prctl(0x59616d61, ctypes.c_long(-1), 0, 0, 0)
secret = ctypes.create_string_buffer(b'canary')
segment = libc.shmget(0, 1, 0o600)
print(ctypes.addressof(secret), segment, flush=True)
sys.stdin.read()
libc.shmctl(segment, 0, None)";

#[test]
fn a_process_outside_cannot_be_read_signalled_or_slowed() {
    on_every_host(|_| {
        let site = Site::new();
        let mut outsider = Command::new(PYTHON);
        std::os::unix::process::CommandExt::process_group(&mut outsider, 0);
        let mut outsider =
            outsider.args(["-c", OUTSIDER]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(outsider.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (address, segment) = line.split_once(' ').unwrap();
        let vector = |address| format!("(ctypes.c_size_t * 2)({address}, 1), ctypes.c_long(1)");
        let vectors =
            [vector("ctypes.addressof(b := ctypes.create_string_buffer(1))"), vector(address)].join(", ");
        let acts = [
            &format!("open('/proc/{}/environ').read()", process::id()),
            "open('/proc/PID/environ').read()",
            "open('/proc/PID/mem')",
            "os.readlink('/proc/PID/fd/0')",
            &format!("checked(libc.process_vm_readv(PID, {vectors}, ctypes.c_long(0)))"),
            "os.kill(PID, signal.SIGCONT)",
            "os.killpg(PID, signal.SIGCONT)",
            &format!("checked(libc.syscall({}, PID, PID, signal.SIGCONT))", libc::SYS_tgkill),
            "signal.pidfd_send_signal(os.pidfd_open(PID), signal.SIGCONT)",
            "resource.prlimit(PID, resource.RLIMIT_CORE, (0, 0))",
            "os.setpriority(os.PRIO_PROCESS, PID, 19)",
            "os.setpriority(os.PRIO_PGRP, PID, 19)",
            "os.sched_setaffinity(PID, os.sched_getaffinity(0))",
            "os.sched_setscheduler(PID, os.SCHED_BATCH, os.sched_param(0))",
            &format!("checked(libc.shmctl({segment}, 2, ctypes.create_string_buffer(256)))"),
            // PTRACE_SEIZE
            "checked(libc.ptrace(0x4206, PID, None, None))",
        ];
        site.refuses(&acts.map(|act| act.replace("PID", &outsider.id().to_string())));
        outsider.wait().unwrap();
    });
}

#[test]
fn the_keeper_can_be_neither_read_nor_killed() {
    on_every_host(|_| {
        let script =
            "cat /proc/$PPID/environ || true; kill -KILL $PPID || true; kill -STOP $PPID || true; echo alive";
        assert_eq!(Site::new().shell(script).printed(), "alive\n");
    });
}

#[test]
fn its_own_processes_can_be_signalled_and_tuned() {
    on_every_host(|_| {
        Site::new().allows(&[
            "import subprocess; child = subprocess.Popen(['sleep', '60'], start_new_session=True)",
            "os.setpriority(os.PRIO_PROCESS, child.pid, 19); resource.prlimit(child.pid, resource.RLIMIT_CORE)",
            "os.kill(child.pid, signal.SIGCONT); os.kill(0, signal.SIGCONT); signal.raise_signal(signal.SIGCONT)",
            "os.killpg(child.pid, signal.SIGTERM); assert child.wait() == -signal.SIGTERM",
        ]);
    });
}

#[test]
fn it_has_no_privilege_and_can_gain_none() {
    on_every_host(|host| {
        let site = Site::new();
        let status =
            site.shell("grep -E 'CapPrm|CapEff|NoNewPrivs' /proc/self/status | tr -d '\\t0'").printed();
        assert_eq!(status, "CapPrm:\nCapEff:\nNoNewPrivs:1\n");
        // A key in its own process's keyring.
        site.refuses(&[
            format!("checked(libc.syscall({}, b'user', b'name', b'x', 1, -2))", libc::SYS_add_key),
            // What is not refused gets as far as finding that this is no terminal.
            "import termios; libc.ioctl(os.open('/dev/null', 0), termios.TIOCSTI, b'x') and ctypes.get_errno() == 25 or checked(-1)".to_owned(),
        ]);
        if host.root {
            site.refuses(&[
                "open('file', 'w'); os.chown('file', 1, 1)",
                "os.mknod('null', 0o20600, os.makedev(1, 3))",
            ]);
        }
        if host.namespaces {
            site.refuses(&[format!("checked(libc.unshare({}))", libc::CLONE_NEWUSER)]);
        }
    });
}

#[test]
fn only_listed_variables_are_passed_on() {
    on_every_host(|_| {
        let mut site = Site::new();
        site.command.env = vec![("GIVEN".into(), "yes".into())];
        site.refuses(&["'MODEL_KEY' in os.environ or checked(-1)"]);
        let printed = site.run(&["env"]).printed();
        let names = printed.lines().map(|line| line.split_once('=').unwrap().0);
        let names: Vec<_> = names.filter(|name| *name != "__CARGO_TEST_ROOT").collect();
        assert_eq!(
            names,
            ["GIT_CONFIG_NOSYSTEM", "GIVEN", "HOME", "JAVA_TOOL_OPTIONS", "LANG", "PATH", "TMPDIR"]
        );
    });
}
