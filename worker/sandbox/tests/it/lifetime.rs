//! Every descendant shares a lock on one file. When that can be taken, none is left.

use std::fs::{self, File};
use std::time::Duration;
use std::{env, thread};

use tracegate_domain::Ending;

use crate::hosts::{PYTHON, on_every_host, this_test};
use crate::site::{Log, Site};

/// Leaves daemons in sessions of their own, one of which keeps changing its process id, then waits for as long as told.
const DAEMONS: &str = "
import fcntl, os, signal, sys, time
lock = open('lock', 'w')
fcntl.flock(lock, fcntl.LOCK_SH)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
until = time.time() + 120
for restless in (False, True):
    if os.fork() == 0:
        while time.time() < until:
            os.setsid()
            if os.fork():
                os._exit(0)
            time.sleep(0 if restless else 120)
        os._exit(0)
    os.wait()
open('ready', 'w').close()
print('ready', flush=True)
time.sleep(float(sys.argv[1]))";

fn has_survivor(site: &Site) -> bool {
    File::open(site.work.join("lock")).unwrap().try_lock().is_err()
}

fn eventually(what: &str, holds: impl Fn() -> bool) {
    let mut pauses = std::iter::repeat_n(Duration::from_millis(10), 6000).map(thread::sleep);
    assert!(pauses.any(|()| holds()), "it never came about that {what}");
}

#[test]
fn an_exit_and_a_cancellation_end_every_descendant() {
    on_every_host(|_| {
        let site = Site::new();
        assert_eq!(site.run(&[PYTHON, "-c", DAEMONS, "0"]).printed(), "ready\n");
        assert!(!has_survivor(&site));
        let log = Log { cancel_at: Some("ready"), ..Log::default() };
        site.watch(&[PYTHON, "-c", DAEMONS, "120"], log).ends(Ending::Cancelled, "cancelled");
        assert!(!has_survivor(&site));
    });
}

#[test]
fn a_time_out_ends_every_descendant() {
    on_every_host(|_| {
        let mut site = Site::new();
        // It is raised until this machine gets the daemons started in it.
        let mut times = (0..10).map(|doublings| Duration::from_millis(100 << doublings));
        assert!(times.any(|time| {
            site.command.time = Some(time);
            let ran = site.run(&[PYTHON, "-c", DAEMONS, "120"]).ends(Ending::TimedOut, "ran for more than");
            ran.log.stdout == "ready\n"
        }));
        assert!(!has_survivor(&site));
    });
}

#[test]
fn killing_the_caller_ends_every_descendant_and_the_next_start_sweeps_up() {
    const VICTIM: &str = "SANDBOX_TEST_VICTIM";
    on_every_host(|host| {
        let site = Site::new();
        if env::var_os(VICTIM).is_some() {
            site.run(&[PYTHON, "-c", DAEMONS, "120"]);
            return;
        }
        let mut caller = this_test().env(VICTIM, "1").spawn().unwrap();
        eventually("the daemons run", || site.work.join("ready").exists());
        let parent = fs::read_dir(env::temp_dir()).unwrap().next().unwrap().unwrap().path();
        let left_after_a_start = || (site.sandbox(), fs::read_dir(&parent).unwrap().count()).1;
        assert_eq!((has_survivor(&site), left_after_a_start()), (true, usize::from(!host.namespaces)));

        caller.kill().unwrap();
        caller.wait().unwrap();
        eventually("no descendant is left", || !has_survivor(&site));
        assert_eq!(left_after_a_start(), 0);
    });
}
