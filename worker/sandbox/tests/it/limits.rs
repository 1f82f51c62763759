use tracegate_domain::Ending;

use crate::hosts::on_every_host;
use crate::site::{Site, write};

const MIB: u64 = 1 << 20;

#[test]
fn resident_memory_is_limited_and_address_space_is_not() {
    on_every_host(|_| {
        let mut site = Site::new();
        site.config.limits.memory_bytes = 64 * MIB;
        let take = "import os, time\nos.fork(); os.fork(); kept = b'x' * (24 << 20); time.sleep(60)";
        site.python(take).ends(Ending::OverLimit, "more than 64 MiB of memory");
        let unmapped = "import os, time\nfile = os.memfd_create('')
for _ in range(80): os.write(file, bytes(1 << 20))\ntime.sleep(60)";
        site.python(unmapped).ends(Ending::OverLimit, "more than 64 MiB of memory");
        let share = "import mmap, os, time\nspace = mmap.mmap(-1, 1 << 30); kept = b'x' * (24 << 20)
os.fork(); os.fork(); time.sleep(0.15)";
        site.python(share).printed();
    });
}

#[test]
fn processes_and_threads_are_limited() {
    on_every_host(|_| {
        let mut site = Site::new();
        site.config.limits.processes = 10;
        site.shell("for _ in 1 2 3 4; do sleep 0.1 & done; wait").printed();
        let orphans = "for _ in $(seq 20); do (setsid sleep 60 &); done; sleep 60";
        site.shell(orphans).ends(Ending::OverLimit, "more than 10 processes");
        let threads = "import threading, time\nfor _ in range(20): threading.Thread(target=time.sleep, args=[60]).start()";
        site.python(threads).ends(Ending::OverLimit, "more than 10 processes");
    });
}

#[test]
fn what_it_writes_is_limited_and_what_was_there_is_not_counted() {
    on_every_host(|_| {
        let mut site = Site::new();
        site.config.limits.disk_bytes = MIB;
        write(site.work.join("old"), &"x".repeat(2 * MIB as usize));
        site.shell("sleep 0.02").printed();
        site.shell("head -c 500K old > within").printed();
        let over = |script| site.shell(script).ends(Ending::OverLimit, "more than 1 MiB to disk");
        over("exec cat old > one");
        over("for name in a $HOME/b $TMPDIR/c; do head -c 500K old > $name; done; sleep 60");
        over(
            "exec 3>d 4>e 5>f; rm d e f; for number in 3 4 5; do head -c 500K old >&$number; done; sleep 60",
        );
    });
}

#[test]
fn output_is_limited_and_cut_at_the_limit() {
    on_every_host(|_| {
        let mut site = Site::new();
        site.config.limits.output_bytes = 1000;
        assert_eq!(site.shell("head -c 1000 /dev/zero").printed().len(), 1000);
        for script in ["yes", "head -c 1001 /dev/zero"] {
            let ran = site.shell(script).ends(Ending::OverLimit, "printed more than 1000 bytes");
            assert_eq!(ran.log.stdout.len(), 1000);
        }
    });
}
