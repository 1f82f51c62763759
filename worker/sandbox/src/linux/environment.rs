//! The variables that a command gets. Ours are passed on only by name.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::scratch::Places;
use super::toolchains::Toolchains;
use crate::Command;

const PASSED: &str = "LANG LANGUAGE LC_ALL LC_CTYPE TZ USER LOGNAME PYENV_VERSION RUSTUP_TOOLCHAIN";
const PROXIES: &str = "HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy";
pub const CERTIFICATES: &str = "\
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE PIP_CERT NODE_EXTRA_CA_CERTS CARGO_HTTP_CAINFO \
    GIT_SSL_CAINFO";
const JAVA_OPTIONS: &str = "JAVA_TOOL_OPTIONS";

/// Above `ceiling`, files can be seen to exist but not be read.
pub fn of(
    command: &Command,
    toolchains: &Toolchains,
    places: &Places,
    ceiling: Option<&Path>,
) -> BTreeMap<OsString, OsString> {
    let mut variables = BTreeMap::new();
    let mut set = |name: &str, value: &OsStr| variables.insert(OsString::from(name), value.to_owned());
    set("LANG", "C.UTF-8".as_ref());
    let lists: &[&str] = if command.network { &[PASSED, PROXIES, CERTIFICATES] } else { &[PASSED] };
    for name in lists.iter().flat_map(|names| names.split(' ')) {
        env::var_os(name).map(|value| set(name, &value));
    }
    toolchains.variables.iter().for_each(|(name, folder)| drop(set(name, folder.as_os_str())));
    set("HOME", places.home.as_os_str());
    set("TMPDIR", places.temporary.as_os_str());
    set("PATH", &joined(toolchains.path.iter().map(|folder| folder.as_os_str()), ":"));
    // It may hold credentials, and git gives up on a file that it sees and cannot read.
    set("GIT_CONFIG_NOSYSTEM", "1".as_ref());
    // So does cargo, which looks in every folder above. It has no documented way to stop it.
    ceiling.map(|folder| set("__CARGO_TEST_ROOT", folder.as_os_str()));
    variables.extend(command.env.iter().cloned());

    // Java reads neither HOME nor TMPDIR.
    let java = format!(
        "-Duser.home=\"{}\" -Djava.io.tmpdir=\"{}\"",
        places.home.display(),
        places.temporary.display()
    );
    let mut put_first = |name: &str, first: Vec<&OsStr>, separator| {
        let rest = variables.remove(OsStr::new(name));
        variables.insert(name.into(), joined(first.into_iter().chain(rest.as_deref()), separator));
    };
    put_first(JAVA_OPTIONS, vec![java.as_ref()], " ");
    put_first("PATH", command.path_first.iter().map(|folder| folder.as_os_str()).collect(), ":");
    variables
}

fn joined<'a>(parts: impl Iterator<Item = &'a OsStr>, separator: &str) -> OsString {
    parts.collect::<Vec<_>>().join(OsStr::new(separator))
}
