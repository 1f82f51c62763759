//! The parts of the system that programs need. Of /etc they are listed one by one, since root could read all of it.

use std::fs;
use std::path::{Path, PathBuf};

const PROGRAMS: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];
/// Runtimes size their pools and heaps by these.
const HARDWARE: &[&str] =
    &["/sys/devices/system/cpu", "/sys/fs/cgroup", "/sys/kernel/mm/transparent_hugepage"];
const KERNEL: &[&str] = &["/proc", "/sys"];

/// Programs, but also their settings and data, are installed under /usr.
pub const UNREAD: &[&str] = &["/usr/etc", "/usr/local/etc", "/usr/local/var", "/usr/src"];
pub const DEVICES: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
pub const PATH: &[&str] = &["/usr/local/bin", "/usr/bin", "/bin"];

const SETTINGS: &str = "\
    alternatives ld.so.cache ld.so.conf ld.so.conf.d passwd group nsswitch.conf hosts resolv.conf gai.conf services \
    protocols localtime timezone locale.alias os-release lsb-release debian_version alpine-release redhat-release \
    mime.types apache2/mime.types httpd/conf/mime.types terminfo fonts maven groovy crypto-policies \
    ssl/certs ssl/cert.pem ssl/ca-bundle.pem ssl/openssl.cnf ca-certificates/extracted \
    pki/ca-trust pki/java pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf";
/// Names in /etc that go on with a version or an architecture.
const VERSIONED_SETTINGS: &[&str] = &["java", "python", "pypy", "ld-musl-"];

pub fn readable() -> impl Iterator<Item = PathBuf> {
    let etc = Path::new("/etc");
    let versioned = fs::read_dir(etc).into_iter().flatten().flatten().filter(|entry| {
        VERSIONED_SETTINGS
            .iter()
            .any(|start| entry.file_name().as_encoded_bytes().starts_with(start.as_bytes()))
    });
    let settings = SETTINGS.split(' ').map(|name| etc.join(name)).chain(versioned.map(|entry| entry.path()));
    PROGRAMS.iter().chain(HARDWARE).map(PathBuf::from).chain(settings)
}

pub fn holds_programs(path: &Path) -> bool {
    PROGRAMS.iter().any(|folder| path.starts_with(folder))
        && !UNREAD.iter().any(|folder| path.starts_with(folder))
}

/// Whether granting it would undo the sandbox.
pub fn is_too_wide(real: &Path, to_write: bool) -> bool {
    let is = |folders: &[&str]| folders.iter().any(|folder| real == Path::new(folder));
    is(&["/", "/dev", "/etc"])
        || KERNEL.iter().any(|folder| real.starts_with(folder))
        || (to_write && is(PROGRAMS))
}
