//! What programs do. Most are described by the table alone; a handler adds what a table cannot say.

mod archives;
mod awk;
mod call;
mod copying;
mod environment;
mod find;
mod generic;
mod git;
mod git_reading;
mod interpreters;
mod network;
mod printing;
mod search;
mod sed;
mod table;
mod trust;
mod wrappers;

use crate::interpreter::{Outcome, Shell};
pub(crate) use call::{Call, Flag};
pub use environment::steers_commands;
pub(crate) use environment::{INHERITED_PATH, is_installed, is_setting, is_virtual_environment};
pub(crate) use printing::formatted;
pub(crate) use table::{Role, Trait, canonical_name};

/// Runs after the table's roles have been applied.
type Handler = fn(&mut Shell<'_>, &Call<'_>) -> Outcome;

fn handler(name: &str) -> Option<Handler> {
    Some(match name {
        "apply_patch" => archives::apply_patch,
        "compress" => archives::compress,
        "patch" => archives::patch,
        "tar" => archives::tar,
        "unzip" => archives::unzip,
        "awk" => awk::awk,
        "copy" => copying::copy,
        "dd" => copying::dd,
        "link" => copying::link,
        "mkdir" => copying::mkdir,
        "split" => copying::split,
        "find" => find::find,
        "git_checkout" => git::checkout,
        "git_clean" => git::clean,
        "git_clone" => git::clone,
        "git_config" => git::config,
        "git_remote_add" => git::remote_add,
        "git_remove" => git::remove,
        "git_reset" => git::reset,
        "git_restore" => git::restore,
        "git_rewrite" => git::rewrite,
        "git_stash" => git::stash,
        "git_transfer" => git::transfer,
        "git_worktree" => git::worktree,
        "git_diff" => git_reading::diff,
        "git_files" => git_reading::files,
        "git_grep" => git_reading::grep,
        "git_name" => git_reading::name,
        "git_object" => git_reading::object,
        "inline" => interpreters::inline,
        "jq" => interpreters::jq,
        "perl" => interpreters::perl,
        "python" => interpreters::python,
        "shell" => interpreters::shell,
        "yq" => interpreters::yq,
        "curl" => network::curl,
        "dig" => network::dig,
        "gh_api" => network::gh_api,
        "httpie" => network::httpie,
        "socket" => network::socket,
        "ssh" => network::ssh,
        "sync" => network::sync,
        "wget" => network::wget,
        "cat" => printing::cat,
        "echo" => printing::echo,
        "list" => printing::list,
        "man" => printing::man,
        "mktemp" => printing::mktemp,
        "number" => printing::number,
        "path_part" => printing::path_part,
        "printf" => printing::printf,
        "pwd" => printing::pwd,
        "word" => printing::word,
        "grep" => search::grep,
        "sed" => sed::sed,
        "env" => wrappers::env,
        "flock" => wrappers::flock,
        "task" => wrappers::task,
        "watch" => wrappers::watch,
        "xargs" => wrappers::xargs,
        _ => return None,
    })
}
