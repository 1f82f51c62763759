//! Variables, settings and places that change what a program's name means.

use super::Call;
use crate::interpreter::Shell;
use crate::path::base_name;
use crate::value::UNKNOWN;
use crate::{Channels, GapReason, Target};

/// `$PATH` as the harness set it: unknown, but told apart from other unknown text.
pub(crate) const INHERITED_PATH: &str = "\u{FDD5}\u{FDD4}";

/// These change only where requests go.
const PROXIES: &[&str] = &["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];

/// Variables (`*` at the end for any ending) and the programs that heed them (none for all). Case is ignored.
const SETTINGS: [(&[&str], &[&str]); 13] = [
    (
        &[
            "PATH",
            "LD_PRELOAD",
            "LD_AUDIT",
            "LD_LIBRARY_PATH",
            "DYLD_*",
            "BASH_ENV",
            "BASH_FUNC_*",
            "GCONV_PATH",
        ],
        &[],
    ),
    (
        &["POSIXLY_CORRECT", "SIMPLE_BACKUP_SUFFIX", "VERSION_CONTROL", "SHELLOPTS", "BASHOPTS", "ZDOTDIR"],
        &[],
    ),
    (
        &["GIT_*", "PAGER", "EDITOR", "VISUAL", "SSH_ASKPASS", "GH_PAGER", "GH_EDITOR", "GH_BROWSER"],
        &["git", "gh", "man"],
    ),
    (&["HOME", "XDG_CONFIG_HOME"], &["git", "gh", "curl", "wget", "ssh", "bash", "zsh"]),
    (
        PROXIES,
        &[
            "curl",
            "wget",
            "http",
            "gh",
            "git clone",
            "git fetch",
            "git pull",
            "git push",
            "git ls-remote",
            "git archive",
        ],
    ),
    (&["CURL_HOME", "WGETRC", "SSLKEYLOGFILE"], &["curl", "wget", "http"]),
    (&["LESSOPEN", "LESSCLOSE", "LESS", "MANPAGER", "BAT_PAGER"], &["less", "man", "git", "bat"]),
    (&["RIPGREP_CONFIG_PATH", "GREP_OPTIONS"], &["rg", "grep"]),
    (
        &["TAR_OPTIONS", "TAPE", "GZIP", "ZIPOPT", "UNZIP", "RSYNC_*"],
        &["tar", "gzip", "zip", "unzip", "rsync"],
    ),
    (&["PERL5OPT", "PERL5LIB", "PYTHONSTARTUP", "PYTHONINSPECT", "PYTHONHOME"], &["perl", "python"]),
    (
        &[
            "RUSTC",
            "RUSTC_*WRAPPER",
            "RUSTDOC",
            "CARGO_TARGET_*_RUNNER",
            "CARGO_BUILD_RUSTC*",
            "CARGO_ALIAS_*",
        ],
        &["cargo"],
    ),
    (&["MAKEFILES", "NPM_CONFIG_SCRIPT_SHELL"], &["make", "npm", "pnpm"]),
    (&["NODE_OPTIONS", "GOFLAGS"], &["node", "npm", "npx", "pnpm", "yarn", "jest", "vitest", "go"]),
];

const HARMLESS_NAMES: [&str; 9] = [
    "GIT_AUTHOR_*",
    "GIT_COMMITTER_*",
    "GIT_TERMINAL_PROMPT",
    "GIT_OPTIONAL_LOCKS",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_LFS_SKIP_SMUDGE",
    "GIT_MERGE_AUTOEDIT",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_LITERAL_PATHSPECS",
];

fn fits(pattern: &str, name: &str) -> bool {
    let same = |part: Option<&str>, wanted: &str| part.is_some_and(|part| part.eq_ignore_ascii_case(wanted));
    match pattern.split_once('*') {
        Some((start, end)) => {
            same(name.get(..start.len()), start)
                && same(name.get(name.len().saturating_sub(end.len())..), end)
        }
        None => same(Some(name), pattern),
    }
}

/// Only the proxy variables are heeded in lower case too.
fn is_named(names: &[&str], name: &str) -> bool {
    let may_be_setting = !name.starts_with(|c: char| c.is_ascii_lowercase())
        || name.ends_with("_proxy")
        || name.starts_with("npm_");
    may_be_setting && names.iter().any(|pattern| fits(pattern, name))
}

/// Whether programs heed the variable. Such a one is usually exported already.
pub(crate) fn is_setting(name: &str) -> bool {
    SETTINGS.iter().any(|(names, _)| is_named(names, name))
}

fn is_harmless(name: &str, value: &str) -> bool {
    match name {
        "PATH" => value.split(':').all(|folder| folder == INHERITED_PATH || is_program_folder(folder)),
        "NODE_OPTIONS" => value.split(' ').all(|option| {
            ["--max-", "--no-", "--experimental-vm", "--trace-"].iter().any(|start| option.starts_with(start))
        }),
        "GOFLAGS" => !value.contains("exec") && !value.contains("tool") && !value.contains(UNKNOWN),
        _ if name.ends_with("PAGER") || name.ends_with("EDITOR") => {
            matches!(value, "" | "cat" | "true" | ":")
        }
        "HOME" | "XDG_CONFIG_HOME" | "POSIXLY_CORRECT" => false,
        _ => {
            value.is_empty()
                || is_named(&HARMLESS_NAMES, name)
                || name.starts_with("GIT_CONFIG_") && value == "/dev/null"
        }
    }
}

pub(super) fn check(shell: &mut Shell<'_>, call: &Call<'_>) {
    let program = call.name.split(' ').next().unwrap_or_default();
    let is_heeded = |name: &str| {
        SETTINGS.iter().any(|(names, programs)| {
            (programs.is_empty() || programs.contains(&program) || programs.contains(&call.name))
                && is_named(names, name)
        })
    };
    let channels = shell
        .settings()
        .filter(|(name, value)| is_heeded(name) && !is_harmless(name, value))
        .map(|(name, _)| if is_named(PROXIES, name) { Channels::NETWORK } else { Channels::ALL })
        .fold(Channels::NONE, |all, channels| all | channels);
    shell.spend(shell.settings().count() * 8);
    shell.gap(channels, GapReason::Environment);
}

/// Whether a write to this target can change what later commands do: it is a hook, a start-up file, or
/// stands in for a known program.
pub fn steers_commands(target: &Target, home: Option<&str>) -> bool {
    const START_UP: [&str; 11] = [
        "/.bashrc",
        "/.bash_profile",
        "/.profile",
        "/.zshenv",
        "/.zshrc",
        "/.zprofile",
        "/.gitconfig",
        "/.config/git/config",
        "/.curlrc",
        "/.wgetrc",
        "/.ssh/config",
    ];
    let (Target::Path(path) | Target::Tree(path) | Target::Glob(path)) = target;
    let path = path.trim_end_matches("/**");
    path.contains("/.git/hooks")
        || path.ends_with("/.git/config")
        || home.and_then(|home| path.strip_prefix(home)).is_some_and(|file| START_UP.contains(&file))
        || is_installed(path) && (path.contains(['*', '?']) || super::table::program(path).is_some())
}

/// Whether a program at this path is taken to be the standard one of its name.
pub(crate) fn is_installed(path: &str) -> bool {
    path.rsplit_once('/').is_none_or(|(folder, _)| is_program_folder(folder))
}

fn is_program_folder(folder: &str) -> bool {
    const SYSTEM: [&str; 9] = [
        "/bin",
        "/sbin",
        "/usr/bin",
        "/usr/sbin",
        "/usr/local/bin",
        "/usr/local/sbin",
        "/usr/local/go/bin",
        "/opt/homebrew/bin",
        "/snap/bin",
    ];
    const ENDINGS: [&str; 5] = ["/.cargo/bin", "/go/bin", "/.bun/bin", "/.pyenv/shims", "/node_modules/.bin"];
    let is_managed = ENDINGS.iter().any(|ending| folder.ends_with(ending) || folder == &ending[1..]);
    let is_temporary = folder.starts_with("/tmp/") || folder.starts_with("/private/tmp/");
    SYSTEM.contains(&folder) || !is_temporary && (is_managed || is_virtual_environment(folder))
}

pub(crate) fn is_virtual_environment(folder: &str) -> bool {
    folder
        .strip_suffix("/bin")
        .is_some_and(|folder| matches!(base_name(folder), ".venv" | "venv" | "env" | ".env"))
}

/// Whether `key` or `key=value` in git's configuration names no program, file or machine.
pub(super) fn is_harmless_git_setting(setting: &str) -> bool {
    const KEYS: [&str; 28] = [
        "user.*",
        "color.*",
        "advice.*",
        "init.defaultbranch",
        "pull.rebase",
        "pull.ff",
        "push.default",
        "push.autosetupremote",
        "core.quotepath",
        "core.autocrlf",
        "core.filemode",
        "core.ignorecase",
        "core.abbrev",
        "core.whitespace",
        "core.eol",
        "safe.directory",
        "commit.gpgsign",
        "tag.gpgsign",
        "log.*",
        "status.*",
        "gc.*",
        "diff.renames",
        "diff.algorithm",
        "diff.noprefix",
        "merge.conflictstyle",
        "merge.ff",
        "rebase.auto*",
        "fetch.prune",
    ];
    let (key, value) = setting.split_once('=').unwrap_or((setting, "?"));
    let names_nothing =
        ["core.pager", "core.editor", "sequence.editor", "core.hookspath", "core.fsmonitor", "pager.*"];
    KEYS.iter().any(|pattern| fits(pattern, key))
        || names_nothing.iter().any(|pattern| fits(pattern, key))
            && matches!(value, "" | "cat" | "true" | "false" | ":" | "/dev/null")
}
