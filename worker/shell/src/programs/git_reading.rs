//! The git commands that show contents or print names.

use super::Call;
use super::git::{files_of, looks_like_path, pathspecs, split_paths, work_tree};
use crate::interpreter::{Outcome, Reach, Shell, Touch};
use crate::path::is_under;
use crate::value::{DEEP, Stream, is_unbounded};
use crate::{Certainty, Channels, GapReason};

/// Reads `REVISION:PATH`, and tells whether the word was one.
fn blob(shell: &mut Shell<'_>, word: &str) -> bool {
    let Some((_, path)) =
        word.rsplit_once("}:").or_else(|| word.split_once(':')).filter(|_| !word.starts_with(":/"))
    else {
        return false;
    };
    let path = ["0:", "1:", "2:", "3:"].iter().find_map(|stage| path.strip_prefix(stage)).unwrap_or(path);
    let is_inside = |root: &&str| shell.directories().iter().all(|directory| is_under(directory, root));
    match shell.context.root.filter(is_inside) {
        Some(root) if !path.starts_with("./") && !path.starts_with("../") => {
            shell.read(&format!("{root}/{path}"));
            // The directory may be the top of a work tree of its own.
            shell.perhaps(Touch::Read, path, Reach::File);
        }
        _ => shell.read(path),
    }
    true
}

/// `diff`, `show`, `log` and their like, which read only if they print a patch.
pub(super) fn diff(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let is_summary = call.has(&["--stat", "--name-only", "--name-status", "-s", "--quiet"]);
    let patches_anyway = matches!(call.name, "git diff" | "git show" | "git range-diff") && !is_summary;
    let prints_patch = patches_anyway || call.has(&["-p", "-U", "--word-diff", "-L", "-S", "-G"]);
    let (revisions, paths) = split_paths(call);
    let blobs = revisions.iter().filter(|word| blob(shell, word)).count();
    if revisions.iter().any(|word| is_unbounded(word)) && call.name == "git show" {
        work_tree(shell, Touch::Read);
    }
    if call.has(&["--no-index"]) {
        call.operands.iter().for_each(|path| shell.touch(Touch::Read, path, Reach::Tree));
    } else if prints_patch && (blobs == 0 || blobs < revisions.len() || !paths.is_empty()) {
        pathspecs(shell, Touch::Read, if call.has(&["--full-diff", "-L"]) { &[] } else { paths });
        // Without `--`, an earlier operand may be a path as well.
        let unsure =
            revisions.iter().filter(|word| call.dashes.is_none() && !paths.is_empty() && !is_revision(word));
        unsure.for_each(|word| shell.perhaps(Touch::Read, word, Reach::Tree));
    } else if call.has(&["--check"]) {
        shell.within(Certainty::Possible, |shell| pathspecs(shell, Touch::Read, paths));
    }
    let lists_names = call.name == "git diff" && call.has(&["--name-only"]);
    Outcome::printing(if lists_names { Stream::Names(vec![DEEP.to_string()]) } else { Stream::Unknown })
}

pub(super) fn is_revision(word: &str) -> bool {
    let is_hash = word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash
        || matches!(word, "HEAD" | "main" | "master")
        || word.starts_with("origin/")
        || word.contains(['~', '^'])
        || word.contains("..")
}

/// `cat-file`, `blame` and `archive`.
pub(super) fn object(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    match (call.name, call.operands.last()) {
        ("git blame", Some(path))
            if call.dashes.is_some() || call.operands.len() == 1 || looks_like_path(path) =>
        {
            shell.read(path)
        }
        ("git blame", _) => {
            call.operands.iter().for_each(|path| shell.perhaps(Touch::Read, path, Reach::File))
        }
        ("git archive", _) => {
            if call.value("--remote").is_none_or(|remote| super::git::reach(shell, remote)) {
                pathspecs(shell, Touch::Read, call.operands.get(1..).unwrap_or_default());
            }
        }
        _ if call.has(&["-t", "-s", "-e"]) => {}
        (_, Some(word)) if blob(shell, word) => {}
        _ => work_tree(shell, Touch::Read),
    }
    Outcome::printing(Stream::Unknown)
}

pub(super) fn grep(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let operands = call.after_pattern();
    let paths =
        call.dashes.and_then(|count| call.operands.get(count.max(call.operands.len() - operands.len())..));
    let paths =
        paths.unwrap_or_else(|| if operands.iter().any(|word| is_revision(word)) { &[] } else { operands });
    pathspecs(shell, Touch::Read, if paths.is_empty() { &["."] } else { paths });
    if operands.iter().any(|word| word.contains(':')) && call.dashes.is_none() {
        shell.gap(Channels::READ, GapReason::UnknownValue);
    }
    Outcome::new(
        crate::interpreter::Status::Unknown,
        if call.has(&["-l"]) { names(paths) } else { Stream::Unknown },
    )
}

fn names(specs: &[&str]) -> Stream {
    match specs {
        [] => Stream::Names(vec![DEEP.to_string()]),
        _ if specs.iter().any(|spec| spec.starts_with(':')) => Stream::Unknown,
        _ => Stream::Names(specs.iter().map(|spec| files_of(spec)).collect()),
    }
}

/// `ls-files`.
pub(super) fn files(_: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let is_plain = !call.has(&["-s", "-t", "--full-name", "--format", "--eol"]);
    Outcome::printing(if is_plain { names(&call.operands) } else { Stream::Unknown })
}

/// Commands that print a commit's or a branch's name, which is never a flag.
pub(super) fn name(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let is_inside = |root: &&str| shell.directories().iter().all(|directory| is_under(directory, root));
    let prints_name = call.own_flags().iter().all(|flag| {
        matches!(flag.name, "--short" | "--verify" | "--abbrev-ref" | "--show-current" | "--tags")
    });
    let output = match shell.context.root.filter(is_inside) {
        Some(root) if call.has(&["--show-toplevel"]) => Stream::line(root),
        _ if prints_name && (call.name != "git branch" || call.has(&["--show-current"])) => {
            Stream::line(DEEP)
        }
        _ => Stream::Unknown,
    };
    Outcome::new(crate::interpreter::Status::Unknown, output)
}
