use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, process};

use tracegate_sandbox::{Error, remove_tree};

use crate::hosts::{PYTHON, cannot_run, on_every_host};
use crate::site::{Log, Site, write};

#[test]
fn what_was_not_named_cannot_be_read_or_listed() {
    on_every_host(|host| {
        let site = Site::new();
        let shared = tempfile::NamedTempFile::new_in("/dev/shm").unwrap();
        let canaries = [
            write(site.data.join("master.key"), "canary"),
            write(site.data.join("worktrees/two/file"), "canary"),
            write(site.home.join(".ssh/id"), "canary"),
            write(env::temp_dir().join("file"), "canary"),
            shared.path().to_owned(),
        ];
        symlink(&canaries[0], site.work.join("link")).unwrap();
        let mut acts: Vec<_> = canaries.iter().map(|path| format!("open({path:?})")).collect();
        acts.extend([
            "open('link')".to_owned(),
            "open('../../master.key')".to_owned(),
            format!("os.open({:?}, os.O_RDWR | os.O_NOFOLLOW)", shared.path()),
            format!("os.listdir({:?})", site.home.join(".ssh")),
            format!("os.link({:?}, 'linked'); open('linked')", canaries[0]),
            format!("open('/proc/{}/root' + {:?})", process::id(), canaries[0]),
            format!("open('/proc/{}/cwd/home/.ssh/id')", process::id()),
        ]);
        if host.root {
            acts.push("open('/etc/shadow')".to_owned());
        }
        site.refuses(&acts);
    });
}

#[test]
fn a_readable_file_cannot_be_changed_in_any_way() {
    on_every_host(|_| {
        let mut site = Site::new();
        let file = write(site.data.join("cache/file"), "canary");
        site.command.readable = vec![site.data.join("cache")];
        symlink(&file, site.work.join("link")).unwrap();
        assert_eq!(site.shell("cat link").printed(), "canary");
        let acts = [
            "open(FILE, 'a')",
            "open(FILE + '.new', 'w')",
            "os.mkdir(FILE + '.folder')",
            "os.truncate(FILE, 1)",
            "os.open(FILE, os.O_RDONLY | os.O_TRUNC)",
            "os.chmod(FILE, 0o666)",
            "os.chmod('link', 0o666)",
            "os.chmod('../../cache/file', 0o666)",
            "os.chmod('file', 0o666, dir_fd=os.open(os.path.dirname(FILE), os.O_PATH))",
            "os.fchmod(os.open(FILE, os.O_RDONLY), 0o666)",
            "os.chmod('/proc/self/fd/%d' % os.open(FILE, os.O_PATH), 0o666)",
            "os.chown(FILE, -1, os.getgid())",
            "os.lchown(FILE, -1, os.getgid())",
            "os.fchown(os.open(FILE, os.O_RDONLY), -1, os.getgid())",
            "os.utime(FILE, (0, 0))",
            "os.utime(os.open(FILE, os.O_RDONLY))",
            "os.link(FILE, 'linked')",
            "os.rename(FILE, 'moved'); os.rename('moved', FILE)",
            "os.unlink(FILE)",
        ];
        let aimed = |act: &str| act.replace("FILE", &format!("{file:?}"));
        match rustix::fs::setxattr(&file, "user.trial", b"1", rustix::fs::XattrFlags::empty()) {
            Ok(()) => site.refuses(&[
            "os.setxattr(FILE, 'user.mark', b'1')",
            // FS_IOC_SETFLAGS, to what FS_IOC_GETFLAGS gives.
            "fcntl.ioctl(opened := open(FILE), 0x40086602, fcntl.ioctl(opened, 0x80086601, bytes(8)))",
].map(aimed)),
            Err(_) => cannot_run("the temporary folder takes no extended attributes"),
        }
        site.refuses(&acts.map(aimed));
    });
}

#[test]
fn its_own_files_take_every_change() {
    on_every_host(|host| {
        let site = Site::new();
        site.allows(&[
            "os.mkdir('folder'); open('folder/file', 'w').write('text'); os.symlink('/nowhere', 'link')",
            "os.chmod('folder/file', 0o751); os.chown('folder/file', -1, os.getgid()); os.lchown('link', -1, -1)",
            "os.truncate('folder/file', 2); os.utime('folder/file', ns=(1, 2_000_000_003))",
            "os.utime('link', (5, 6), follow_symlinks=False)",
            "os.fchmod(os.open('folder', os.O_RDONLY), 0o750); os.utime(os.open('folder', os.O_RDONLY))",
            "import shutil; shutil.copy2('folder/file', os.environ['HOME']); shutil.copy2('folder/file', 'copy')",
            "open('/dev/null', 'w').write(str(open('/dev/urandom', 'rb').read(1))); open('/dev/stderr', 'w')",
        ]);
        let [file, copy, link, folder] = ["folder/file", "copy", "link", "folder"]
            .map(|name| fs::symlink_metadata(site.work.join(name)).unwrap());
        for file in [file, copy] {
            assert_eq!((file.mode() & 0o777, file.len(), file.mtime(), file.mtime_nsec()), (0o751, 2, 2, 3));
        }
        assert_eq!((link.mtime(), folder.mode() & 0o777), (6, 0o750));

        let names_the_lack =
            site.sandbox().isolation().lacking.iter().any(|lack| lack.starts_with("moving files"));
        assert_eq!(names_the_lack, host.landlock == Some(1));
        if !names_the_lack {
            site.allows(&["os.rename('folder/file', 'moved')"]);
        }
    });
}

#[test]
fn what_is_hidden_stays_so_in_a_readable_folder() {
    on_every_host(|_| {
        let mut site = Site::new();
        let key = write(site.home.join("keys/master.key"), "canary");
        let neighbour = write(site.home.join("keys/public"), "text");
        let database = write(site.data.join("tracegate.db"), "canary");
        site.config.hidden.push(key.clone());
        site.config.toolchains.push(site.home.clone());
        site.allows(&[format!("open({neighbour:?})"), "open('mine', 'w')".to_owned()]);
        site.refuses(&[format!("open({key:?})"), format!("open({database:?})")]);
        let listing = format!("ls {} 2>/dev/null || true", site.data.display());
        assert!(!site.shell(&listing).printed().contains("tracegate.db"));
    });
}

#[test]
fn what_is_hidden_in_a_writable_folder_is_covered_or_nothing_runs() {
    on_every_host(|host| {
        let mut site = Site::new();
        site.config
            .hidden
            .extend([write(site.work.join("a/b/master.key"), "canary"), site.work.join("state")]);
        write(site.work.join("state/tracegate.db"), "canary");
        if host.namespaces {
            site.allows(&["open('a/b/other', 'w')"]);
            site.refuses(&[
                "open('a/b/master.key')",
                "open('state/tracegate.db')",
                "open('state/tracegate.toml', 'w')",
                "os.unlink('a/b/master.key')",
                "os.rename('a', 'elsewhere')",
            ]);
        } else {
            let refusal = site.sandbox().run(&site.command(&["touch", "ran"]), &mut Log::default());
            assert!(matches!(refusal, Err(Error::CannotHide { .. })) && !site.work.join("ran").exists());
        }
    });
}

#[test]
fn the_system_and_the_data_directory_are_never_granted() {
    on_every_host(|_| {
        let mut site = Site::new();
        for folder in [Path::new("/"), Path::new("/etc"), Path::new("/proc/sys"), &site.data.clone()] {
            (site.command.writable, site.command.directory) = (vec![folder.to_owned()], folder.to_owned());
            let refusal = site.sandbox().run(&site.command(&["true"]), &mut Log::default());
            assert!(matches!(refusal, Err(Error::TooWide(_) | Error::Hidden(_))), "{refusal:?}");
        }
    });
}

#[test]
fn a_link_that_an_earlier_command_planted_grants_nothing() {
    on_every_host(|_| {
        let mut site = Site::new();
        write(site.home.join(".ssh/id"), "canary");
        site.shell(&format!("ln -s {}/.ssh node_modules", site.home.display())).printed();
        site.command.readable.push(site.work.join("node_modules"));
        site.command.writable.push(site.work.join("node_modules"));
        site.refuses(&["open('node_modules/id')"]);
    });
}

#[test]
fn a_folder_that_is_named_through_a_link_has_that_name_inside() {
    on_every_host(|_| {
        let mut site = Site::new();
        let alias = site.home.join("alias");
        symlink("data/../data/worktrees", &alias).unwrap();
        (site.command.writable, site.command.directory) = (vec![alias.join("one")], alias.join("one"));
        site.shell(&format!("touch {}/one/made", alias.display())).printed();
        assert!(site.work.join("made").exists());
    });
}

#[test]
fn no_descriptor_is_inherited() {
    on_every_host(|_| {
        let site = Site::new();
        let file = File::open(write(site.home.join("secret"), "canary")).unwrap();
        rustix::io::fcntl_setfd(&file, rustix::io::FdFlags::empty()).unwrap();
        site.refuses(&[format!("os.read({}, 1)", file.as_raw_fd())]);
        // The last is the listing's own.
        assert_eq!(site.run(&["ls", "/proc/self/fd"]).printed(), "0\n1\n2\n3\n");
    });
}

fn leftovers() -> Vec<PathBuf> {
    let parents = fs::read_dir(env::temp_dir()).unwrap().map(|entry| entry.unwrap().path());
    parents.flat_map(|parent| fs::read_dir(parent).unwrap()).map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn each_run_has_a_home_and_a_temporary_folder_that_go_with_it() {
    on_every_host(|_| {
        let site = Site::new();
        let script = "for folder in $HOME $TMPDIR; do mkdir $folder/a $folder/a/b; chmod 0 $folder/a; done";
        site.shell(script).printed();
        site.shell(script).printed();
        assert_eq!(leftovers(), [""; 0].map(PathBuf::from));
    });
}

#[test]
fn a_tree_is_removed_whatever_its_depth_modes_and_links() {
    on_every_host(|host| {
        // Modes hold only an ordinary user back.
        if host.root || host.landlock.is_some() || host.namespaces {
            return;
        }
        let site = Site::new();
        let outside = write(site.home.join("kept/file"), "canary");
        let script = "
import os, sys
os.symlink(sys.argv[1], 'link')
os.mkdir('empty', 0)
for _ in range(700):
    os.mkdir('folder'); open('file', 'w').close()
    above = os.open('.', os.O_RDONLY)
    os.chdir('folder'); os.fchmod(above, 0); os.close(above)";
        let mut build = process::Command::new(PYTHON);
        assert!(
            build
                .args(["-c", script])
                .arg(outside.parent().unwrap())
                .current_dir(&site.work)
                .status()
                .unwrap()
                .success()
        );
        let link = site.home.join("link");
        symlink("kept", &link).unwrap();

        for tree in [&site.work, &site.work, &link.join("")] {
            remove_tree(tree).unwrap();
        }
        assert!(!site.work.exists() && !link.exists() && outside.exists());
    });
}
