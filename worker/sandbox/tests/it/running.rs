use std::thread;

use seccompiler::SeccompAction;
use tracegate_domain::Ending;
use tracegate_sandbox::{Config, Error, Sandbox};

use crate::hosts::{filter, on_every_host};
use crate::site::{Log, Site, write};

#[test]
fn output_and_the_way_it_ended_are_passed_on() {
    on_every_host(|_| {
        let site = Site::new();
        write(site.work.join("text"), "");
        let ran = site.shell("cat; pwd; echo wrong >&2; exit 3").ends(Ending::Failed, "code 3");
        assert_eq!((ran.log.stdout.trim(), &*ran.log.stderr), (site.work.to_str().unwrap(), "wrong\n"));
        // Rust programs ignore SIGPIPE, which a command must not inherit.
        assert_eq!(site.shell("kill -PIPE $$").ends(Ending::Failed, "signal 13").outcome.code, Some(141));
        assert_eq!(
            site.run(&["absent"]).ends(Ending::NotRun, "`absent` was not found").outcome.code,
            Some(127)
        );
        assert_eq!(site.run(&["./text"]).ends(Ending::NotRun, "cannot be executed").outcome.code, Some(126));
        assert_eq!(site.shell("head -c 1M /dev/zero").printed().len(), 1 << 20);
    });
}

#[test]
fn a_command_that_makes_no_sense_is_an_error() {
    on_every_host(|_| {
        let mut site = Site::new();
        let error =
            |site: &Site, argv| site.sandbox().run(&site.command(argv), &mut Log::default()).unwrap_err();
        assert!(matches!(error(&site, &[]), Error::Empty));
        assert!(matches!(error(&site, &["echo", "\0"]), Error::Nul));
        site.command.directory = site.home.clone();
        assert!(matches!(error(&site, &["true"]), Error::DirectoryOutside(_)));
        site.command.writable = vec![site.home.join("absent")];
        assert!(error(&site, &["true"]).to_string().contains("absent: No such file"));
    });
}

#[test]
fn threads_run_commands_at_once() {
    on_every_host(|_| {
        let site = Site::new();
        let sandbox = site.sandbox();
        thread::scope(|scope| {
            for number in 0..8 {
                let (sandbox, site) = (&sandbox, &site);
                scope.spawn(move || {
                    let mut log = Log::default();
                    let script =
                        format!("echo {number} >> $TMPDIR/file; chmod 400 $TMPDIR/file; cat $TMPDIR/file");
                    sandbox.run(&site.command(&["sh", "-ec", &script]), &mut log).unwrap();
                    assert_eq!(log.stdout, format!("{number}\n"));
                });
            }
        });
    });
}

#[test]
fn the_report_names_what_this_host_enforces() {
    on_every_host(|host| {
        let isolation = Site::new().sandbox().isolation();
        let names = |list: &[String]| list.iter().any(|phrase| phrase.starts_with("namespaces"));
        assert_eq!(
            (names(&isolation.enforced), names(&isolation.lacking)),
            (host.namespaces, !host.namespaces)
        );
        assert!(host.landlock != Some(1) || isolation.enforced[0].contains("Landlock (ABI 1)"));
    });
}

#[test]
fn without_landlock_or_seccomp_there_is_no_sandbox() {
    on_every_host(|host| {
        let lacks = [
            (libc::SYS_landlock_create_ruleset, libc::ENOSYS, "Use Linux 5.13"),
            (libc::SYS_landlock_create_ruleset, libc::EOPNOTSUPP, "`lsm=`"),
            (libc::SYS_landlock_restrict_self, libc::EPERM, "could not apply the Landlock rules"),
            (libc::SYS_seccomp, libc::EPERM, "could not apply the seccomp filter"),
        ];
        for (call, error, message) in lacks.into_iter().filter(|_| host.landlock.is_none()) {
            let refusal = thread::spawn(move || {
                filter(&[call], None, SeccompAction::Errno(error as u32));
                Sandbox::new(Config::default()).err().unwrap().to_string()
            });
            let refusal = refusal.join().unwrap();
            assert!(refusal.contains(message), "{refusal}");
        }
    });
}
