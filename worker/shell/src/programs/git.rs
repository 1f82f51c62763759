//! The git commands that change the work tree or reach a remote. Git's own folder is not counted as files.

use super::Call;
use super::environment::is_harmless_git_setting;
use super::git_reading::is_revision;
use super::network::{check_user, remote_host};
use super::table::Role;
use crate::interpreter::{Outcome, Reach, Shell, Touch};
use crate::path::{base_name, has_extension, is_under};
use crate::value::{DEEP, MAYBE, STAR, Stream, is_known, is_unbounded, wildcards};
use crate::{Certainty, Channels, GapReason};

fn done() -> Outcome {
    Outcome::printing(Stream::Unknown)
}

/// Perhaps any file of the repository.
pub(super) fn work_tree(shell: &mut Shell<'_>, touch: Touch) {
    let root = shell.context.root;
    let is_inside = |root: &&str| shell.directories().iter().any(|directory| is_under(directory, root));
    if let Some(root) = root.filter(is_inside) {
        shell.touch(touch, root, Reach::Somewhere);
    }
    if !root.is_some_and(|root| shell.directories().iter().all(|directory| is_under(directory, root))) {
        shell.touch(touch, ".", Reach::Somewhere);
    }
}

/// The files that a pathspec names. Its wildcards match slashes too.
pub(super) fn files_of(pathspec: &str) -> String {
    match pathspec.find(['*', '?', '[']) {
        None => format!("{pathspec}/{DEEP}"),
        Some(first) => {
            let folder = pathspec[..first].rfind('/').map_or("", |slash| &pathspec[..=slash]);
            let ending = pathspec
                .rsplit_once('*')
                .map(|(_, ending)| ending)
                .filter(|ending| has_extension(&format!("a{ending}")) && !ending.contains(['/', ']']));
            ending.map_or(format!("{folder}{DEEP}"), |ending| {
                format!("{folder}{DEEP}/{STAR}{}", wildcards(ending))
            })
        }
    }
}

pub(super) fn pathspecs(shell: &mut Shell<'_>, touch: Touch, specs: &[&str]) {
    let excludes = |spec: &&str| [":!", ":^", ":(exclude"].iter().any(|magic| spec.starts_with(magic));
    if specs.iter().all(|spec| excludes(spec) || spec.contains(MAYBE)) {
        return work_tree(shell, touch);
    }
    for spec in specs.iter().filter(|spec| !excludes(spec)) {
        if spec.starts_with(':') {
            work_tree(shell, touch);
        } else if has_extension(spec) && !spec.contains(['*', '?', '[']) {
            shell.touch(touch, spec, Reach::Tree);
        } else {
            shell.touch(touch, &files_of(spec), Reach::File);
        }
    }
}

/// Whether an operand is a path and not a revision, which only the repository can tell for sure.
pub(super) fn looks_like_path(word: &str) -> bool {
    let is_relative = word == "."
        || word == ".."
        || word.starts_with("./")
        || word.starts_with("../")
        || is_under(word, "src");
    let is_revision = word.contains("..") || word.contains([':', '~', '^', '@']);
    is_relative
        || !is_revision && (word.starts_with(['/', '.']) || word.ends_with('/') || has_extension(word))
}

/// The operands that may be revisions, and those that are paths.
pub(super) fn split_paths<'c, 'a>(call: &'c Call<'a>) -> (&'c [&'a str], &'c [&'a str]) {
    let first_path = call.dashes.or_else(|| call.operands.iter().position(|word| looks_like_path(word)));
    call.operands.split_at(first_path.unwrap_or(call.operands.len()))
}

/// Merges, rebases and the like, which may change any file.
pub(super) fn rewrite(shell: &mut Shell<'_>, _: &Call<'_>) -> Outcome {
    work_tree(shell, Touch::Write);
    done()
}

/// `checkout` and `switch`.
pub(super) fn checkout(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let (revisions, paths) =
        if call.name == "git switch" { (&call.operands[..], &[][..]) } else { split_paths(call) };
    let stays = revisions.iter().all(|revision| *revision == "HEAD") && !call.has(&["-f", "--orphan", "-p"]);
    match revisions {
        _ if !paths.is_empty() && revisions.len() < 2 => pathspecs(shell, Touch::Write, paths),
        // Only the first operand can be a revision.
        [first, _, ..] if is_revision(first) => pathspecs(shell, Touch::Write, &call.operands[1..]),
        _ if stays => {}
        _ => {
            work_tree(shell, Touch::Write);
            if let [_, paths @ ..] = &call.operands[..]
                && !paths.is_empty()
            {
                pathspecs(shell, Touch::Write, paths);
            }
        }
    }
    done()
}

pub(super) fn restore(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    if call.has(&["-W"]) || !call.has(&["-S"]) {
        pathspecs(shell, Touch::Write, &call.operands);
    }
    done()
}

pub(super) fn reset(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    if call.has(&["--hard", "--merge", "--keep"]) { rewrite(shell, call) } else { done() }
}

pub(super) fn remove(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    if !call.has(&["--cached"]) {
        pathspecs(shell, Touch::Write, &call.operands);
    }
    done()
}

pub(super) fn clean(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let specs = if call.operands.is_empty() { &["."] } else { &call.operands[..] };
    shell.within(Certainty::Possible, |shell| pathspecs(shell, Touch::Write, specs));
    done()
}

pub(super) fn stash(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    pathspecs(shell, Touch::Write, &call.operands);
    done()
}

pub(super) fn remote_add(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    if let [name, address] = call.operands[..] {
        shell.remotes.push((name.to_owned(), address.to_owned()));
        if call.has(&["-f"]) {
            reach(shell, address);
        }
    }
    done()
}

/// Contacts a repository, and tells whether it is a folder on this machine.
pub(super) fn reach(shell: &mut Shell<'_>, repository: &str) -> bool {
    let added =
        shell.remotes.iter().rev().find(|(name, _)| name == repository).map(|(_, address)| address.clone());
    let address = added.as_deref().unwrap_or(repository);
    check_user(shell, address);
    match remote_host(address) {
        _ if address.contains("::") && !address.contains('[') => drop(shell.opaque(GapReason::Environment)),
        Some(host) => shell.contact(host),
        None if address.starts_with(['/', '.']) || address.starts_with("file:") => return true,
        None if is_unbounded(address) => shell.contact(""),
        None if address.contains('/') => return true,
        None => shell.contact_unnamed(),
    }
    false
}

/// `fetch`, `pull`, `push` and `ls-remote`.
pub(super) fn transfer(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let repository = call.operands.first().copied().or(call.value("--repo"));
    reach(shell, repository.unwrap_or("origin"));
    if call.has(&["--all", "--multiple", "--recurse-submodules"]) && call.name != "git push" {
        shell.within(Certainty::Possible, Shell::contact_unnamed);
    }
    if call.name == "git pull" { rewrite(shell, call) } else { done() }
}

pub(super) fn clone(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let Some(&source) = call.operands.first() else { return done() };
    let is_name = is_known(source) && !source.contains([':', '/']);
    if is_name || reach(shell, source) {
        shell.touch(Touch::Read, source.trim_start_matches("file://"), Reach::Tree);
    }
    // Submodules may be on any machine.
    if call.has(&["--recursive"]) {
        shell.gap(Channels::NETWORK, GapReason::UnknownValue);
    }
    let name = base_name(source.trim_end_matches("/.git")).rsplit(':').next().unwrap_or_default();
    let name = if call.has(&["--bare"]) {
        format!("{}.git", name.trim_end_matches(".git"))
    } else {
        name.trim_end_matches(".git").to_owned()
    };
    shell.write(&format!("{}/{DEEP}", call.operands.get(1).copied().unwrap_or(&name)));
    done()
}

/// `worktree add`, `remove` and `move`.
pub(super) fn worktree(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let count = if call.name.ends_with("move") { 2 } else { 1 };
    call.operands.iter().take(count).for_each(|path| shell.write(&format!("{path}/{DEEP}")));
    done()
}

pub(super) fn config(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let operands = match call.operands.as_slice() {
        ["get" | "list", ..] => &[],
        ["set" | "unset", rest @ ..] => rest,
        all => all,
    };
    let removes = call.has(&["--unset"]) || call.operands.first() == Some(&"unset");
    let sets = !call.has_role(Role::Dry)
        && !removes
        && (operands.len() > 1 || operands.iter().any(|word| !is_known(word)));
    // Whatever the setting makes git run, it runs during some later command.
    if sets && !is_harmless_git_setting(&operands.join("=")) {
        shell.opaque(GapReason::Environment);
    }
    if !sets && !removes {
        call.values("-f").for_each(|path| shell.read(path));
    } else {
        match call.value("-f") {
            Some(path) => shell.write(path),
            None if call.has(&["--global"]) => shell.write(&format!("{}/.gitconfig", shell.value("HOME"))),
            None if call.has(&["--system"]) => shell.write("/etc/gitconfig"),
            None => {}
        }
    }
    Outcome::default()
}
