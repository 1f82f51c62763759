//! Finds the toolchains that are installed outside the system, from the PATH and their usual variables.
//!
//! A folder on the PATH is shown alone, unless the folder above it is recognised as an installation.

use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::{environment, system};
use crate::Config;

/// Version managers: the variable that names each one's folder, and where that is in the home directory otherwise.
const MANAGERS: &[(&str, &str)] = &[
    ("PYENV_ROOT", ".pyenv"),
    ("RUSTUP_HOME", ".rustup"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("VOLTA_HOME", ".volta"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ("SDKMAN_CANDIDATES_DIR", ".sdkman/candidates"),
];
/// Variables that name one installation.
const HOMES: &[&str] = &["JAVA_HOME", "GOROOT", "MAVEN_HOME", "M2_HOME", "GRADLE_HOME", "ASDF_DIR"];
/// They are not passed on, or package managers would try to install into them.
const ACTIVE_ENVIRONMENTS: &[&str] = &["VIRTUAL_ENV", "CONDA_PREFIX"];
/// A folder is an installation if it has all the paths of one line.
const INSTALLATIONS: &[&[&str]] = &[
    &["conda-meta"],
    &["Cellar", "bin/brew"],
    &["bin/java", "release"],
    &["bin/go", "pkg/tool"],
    &["bin/node", "include/node"],
    &["bin/python3", "lib/pkgconfig"],
    &["bin/rustc", "lib/rustlib"],
    &["bin/mvn", "boot"],
    &["bin/gradle", "lib/plugins"],
    &["bin/yarn.js", "lib/cli.js"],
];
/// Where an installation keeps credentials.
const SETTINGS: &[&str] = &[
    ".condarc",
    "condarc",
    "etc/npmrc",
    "pip.conf",
    "var",
    "gradle.properties",
    "init.d",
    "conda-meta/state",
];
const CARGO_SETTINGS: &[&str] = &["credentials.toml", "credentials", "config.toml", "config"];
/// A virtual environment may be made in a project's own folder, so only these are shown.
const ENVIRONMENT_PARTS: &[&str] = &["pyvenv.cfg", "bin", "lib", "lib64", "include", "share"];
/// They hold much besides programs.
const SHARED_FOLDERS: &[&str] = &[
    "/tmp", "/var/tmp", "/dev/shm", "/etc", "/var/lib", "/run", "/root", "/home", "/srv", "/mnt", "/opt",
    "/proc", "/sys",
];

#[derive(Default)]
pub struct Toolchains {
    /// With the system's folders. Some may not exist.
    pub readable: Vec<PathBuf>,
    pub unread: Vec<PathBuf>,
    /// Readable with the network.
    pub certificates: Vec<PathBuf>,
    pub path: Vec<PathBuf>,
    pub variables: Vec<(&'static str, PathBuf)>,
    /// What version managers look for in the home directory.
    pub home_files: Vec<(&'static str, String)>,
}

struct Search {
    found: Toolchains,
    /// Neither these nor a folder above them is ever shown.
    private: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    examined: HashSet<PathBuf>,
}

impl Toolchains {
    pub fn find(config: &Config, variable: &dyn Fn(&str) -> Option<OsString>) -> Self {
        let named = |name: &str| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let home = named("HOME");
        let in_home = |path: &str| home.as_ref().map(|home| home.join(path));
        let real = |path: &PathBuf| path.canonicalize().ok();
        let own = [named("TMPDIR"), named("CARGO_HOME")].into_iter();
        let own = own.chain(["", ".local/share", ".config", ".cargo", ".m2"].map(in_home)).flatten();
        let mut search = Search {
            found: Self {
                readable: system::readable().collect(),
                unread: system::UNREAD.iter().map(PathBuf::from).collect(),
                ..Self::default()
            },
            private: own
                .filter_map(|path| real(&path))
                .chain(SHARED_FOLDERS.iter().map(PathBuf::from))
                .collect(),
            hidden: config.hidden.iter().filter_map(real).collect(),
            examined: HashSet::new(),
        };

        // Container images keep these under /usr.
        let cargo = named("CARGO_HOME").or_else(|| in_home(".cargo"));
        let credentials = cargo.iter().flat_map(|cargo| CARGO_SETTINGS.iter().map(|name| cargo.join(name)));
        search.found.unread.extend(credentials.chain(home.clone()));

        for (name, usual) in MANAGERS {
            if let Some(folder) = named(name).or_else(|| in_home(usual)).filter(|folder| search.show(folder))
            {
                search.found.variables.push((name, folder));
            }
        }
        for name in HOMES {
            if let Some(folder) = named(name).filter(|folder| search.show_whole(folder)) {
                search.found.variables.push((name, folder));
            }
        }
        let active: Vec<_> =
            ACTIVE_ENVIRONMENTS.iter().filter_map(|name| named(name)).map(|it| it.join("bin")).collect();
        let path = variable("PATH").unwrap_or_default();
        for folder in env::split_paths(&path).chain(active).chain(system::PATH.iter().map(PathBuf::from)) {
            if folder.is_absolute() && !search.found.path.contains(&folder) && search.show_programs(&folder) {
                search.found.path.push(folder);
            }
        }
        for folder in &config.toolchains {
            let programs = [folder.join("bin"), folder.clone()].into_iter().find(|folder| folder.is_dir());
            let programs = programs.and_then(|folder| std::path::absolute(folder).ok());
            search
                .found
                .path
                .extend(programs.filter(|folder| !env::split_paths(&path).any(|known| known == *folder)));
        }
        if let Some(base) = named("PYTHONUSERBASE").or_else(|| in_home(".local")) {
            search.show_user_packages(base);
        }

        let certificates = environment::CERTIFICATES.split(' ').filter_map(named);
        search.found.certificates = certificates.filter(|path| search.admit(path).is_some()).collect();
        search.found.home_files = home.as_deref().map(chosen_versions).unwrap_or_default();
        search.found
    }
}

impl Search {
    /// Its real path, if it exists and may be shown.
    fn admit(&self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok()?;
        let is_private =
            real.parent() == Some(Path::new("/home")) || self.private.iter().any(|it| it.starts_with(&real));
        (!is_private && !self.hidden.iter().any(|hidden| real.starts_with(hidden))).then_some(real)
    }

    fn show(&mut self, path: &Path) -> bool {
        self.admit(path).map(|_| self.found.readable.push(path.to_owned())).is_some()
    }

    fn show_whole(&mut self, installation: &Path) -> bool {
        self.found.unread.extend(SETTINGS.iter().map(|name| installation.join(name)));
        self.show(installation)
    }

    fn show_programs(&mut self, folder: &Path) -> bool {
        let Some(real) = self.admit(folder) else { return false };
        self.found.readable.push(folder.to_owned());
        if !system::holds_programs(&real) {
            self.show_installation(real.parent().unwrap_or(&real));
        } else if !real.starts_with("/usr/local") {
            // A distribution's own links stay in the system, and there are thousands.
            return true;
        }
        let links = fs::read_dir(&real).into_iter().flatten().flatten();
        for link in links.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())) {
            // One that names a neighbour leads nowhere new.
            if let Some(target) =
                fs::read_link(link.path()).ok().filter(|target| target.components().count() > 1)
            {
                self.show_linked(&real.join(target));
            }
        }
        true
    }

    /// As pipx, uv and npm install programs.
    fn show_linked(&mut self, target: &Path) {
        let Some(real) = self.admit(target).filter(|real| !system::holds_programs(real)) else { return };
        if !real.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0) {
            return;
        }
        self.found.readable.push(target.to_owned());
        if let Some(packages) = real.ancestors().filter(|folder| folder.ends_with("lib/node_modules")).last()
        {
            self.show(packages);
        } else if let Some(above) = real.ancestors().nth(2) {
            self.show_installation(above);
        }
    }

    fn show_installation(&mut self, folder: &Path) {
        if !self.examined.insert(folder.to_owned()) {
            return;
        }
        if let Ok(settings) = fs::read_to_string(folder.join("pyvenv.cfg")) {
            for part in ENVIRONMENT_PARTS {
                self.show(&folder.join(part));
            }
            // A command may have written this, so what it names is shown only if that is an installation.
            let base =
                settings.lines().find_map(|line| line.strip_prefix("home")?.trim_start().strip_prefix('='));
            let base = base.and_then(|programs| Path::new(programs.trim()).parent());
            base.filter(|base| is_installation(base)).map(|base| self.show_whole(base));
        } else if is_installation(folder) {
            self.show_whole(folder);
        }
    }

    fn show_user_packages(&mut self, base: PathBuf) {
        let versions = fs::read_dir(base.join("lib")).into_iter().flatten().flatten();
        let versions = versions.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"python"));
        if versions.filter(|version| self.show(&version.path())).count() > 0 {
            self.found.variables.push(("PYTHONUSERBASE", base));
        }
    }
}

fn is_installation(folder: &Path) -> bool {
    INSTALLATIONS.iter().any(|marks| marks.iter().all(|mark| folder.join(mark).exists()))
}

/// mise's settings may also hold secrets, so only its list of tools is copied.
fn chosen_versions(home: &Path) -> Vec<(&'static str, String)> {
    let read = |name: &'static str| Some((name, fs::read_to_string(home.join(name)).ok()?));
    let mise = read(".config/mise/config.toml").and_then(|(name, text)| {
        let tools = text.parse::<toml::Table>().ok()?.remove_entry("tools")?;
        Some((name, toml::Table::from_iter([tools]).to_string()))
    });
    read(".tool-versions").into_iter().chain(mise).collect()
}
