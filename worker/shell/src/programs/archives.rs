//! Archives, compressors and patches: programs whose input names the files that they write.

use super::Call;
use crate::interpreter::{Outcome, Reach, Shell, Touch};
use crate::patch::{diffed_files, patched_files};
use crate::value::{DEEP, Stream, is_known, is_unbounded};
use crate::{Channels, GapReason};

pub(super) fn tar(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    // In the old style the first word is a bundle with no dash, whose values follow it in order.
    if let Some(letters) = call.argv.get(1).filter(|word| !word.starts_with('-') && word.len() < 16) {
        let mut values = call.argv[2..].iter().cloned();
        let mut argv = vec![call.argv[0].clone()];
        for flag in letters.chars().map(|letter| format!("-{letter}")) {
            let takes_value =
                call.entry.flag(&flag).is_some_and(|spec| spec.values == super::table::Values::One);
            argv.push(flag);
            argv.extend(takes_value.then(|| values.next()).flatten());
        }
        argv.extend(values);
        if argv.len() > 1 && argv[1].len() > 1 && !letters.is_empty() {
            return shell.nested(|shell| super::generic::follow(shell, &Call::parse(&argv)));
        }
    }
    let archive = call.value("-f").filter(|path| *path != "-");
    let packs = call.has(&["-c", "-r", "-u"]);
    match archive {
        Some(path) if path.split('/').next().is_some_and(|first| first.contains(':')) => {
            drop(shell.opaque(GapReason::UnknownFlag))
        }
        Some(path) if packs => shell.write(path),
        Some(path) => shell.read(path),
        None => {}
    }
    let folders: Vec<&str> = call.values("-C").collect();
    if packs {
        // `-C` holds for the operands after it.
        let mut operands = call.operands.iter().peekable();
        let mut folders = folders.iter().peekable();
        for word in &call.argv[1..] {
            let lies_in = |part: &str| word.as_bytes().as_ptr_range().contains(&part.as_ptr());
            if let Some(folder) = folders.next_if(|folder| lies_in(folder) || folder.is_empty()) {
                shell.enter(folder);
            } else if let Some(path) = operands.next_if(|path| std::ptr::eq(word.as_str(), **path)) {
                let is_selective = call.has(&["--exclude", "-X"]);
                if is_selective {
                    shell.read(&format!("{path}/{DEEP}"))
                } else {
                    shell.touch(Touch::Read, path, Reach::Tree)
                }
                if call.has(&["--remove-files"]) {
                    shell.touch(Touch::Write, path, Reach::Tree);
                }
            }
        }
    } else if call.has(&["-x"]) && !call.has(&["-O"]) {
        if folders.len() > 1 {
            shell.gap(Channels::WRITE, GapReason::UnknownFlag);
        }
        let keeps_names = !call.has(&["--strip-components", "-T"]);
        unpack(shell, folders.first().unwrap_or(&"."), if keeps_names { &call.operands } else { &[] });
    }
    Outcome::printing(Stream::Unknown)
}

pub(super) fn unzip(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let members = call.operands.get(1..).filter(|_| !call.has(&["-j", "-x", "-C"]));
    unpack(shell, call.value("-d").unwrap_or("."), members.unwrap_or_default());
    Outcome::printing(Stream::Unknown)
}

/// Writes these members of an archive or, if none is plainly named, any.
fn unpack(shell: &mut Shell<'_>, folder: &str, members: &[&str]) {
    let is_plain =
        |name: &&str| is_known(name) && !name.contains(['*', '?', '[', '\\']) && !name.contains("..");
    if members.is_empty() || !members.iter().all(is_plain) {
        return shell.write(&format!("{folder}/{DEEP}"));
    }
    members.iter().for_each(|name| shell.write(&format!("{folder}/{name}/{DEEP}")));
}

/// `gzip` and its like replace each file by another beside it.
pub(super) fn compress(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let ending = match call.name {
        "gzip" | "gunzip" => ".gz",
        "bzip2" | "bunzip2" => ".bz2",
        "xz" | "unxz" => ".xz",
        _ => ".zst",
    };
    let expands = call.has(&["-d"]) || call.name.contains("un");
    for path in call.operands.iter().filter(|path| **path != "-" && !call.has(&["-c", "-t", "-l"])) {
        if call.has(&["-r"]) {
            shell.touch(Touch::Write, path, Reach::Tree);
            continue;
        }
        if !call.has(&["-k"]) && (ending != ".zst" || call.has(&["--rm"])) {
            shell.write(path);
        }
        match path.strip_suffix(ending) {
            _ if call.has(&["-o"]) => {}
            _ if !expands => shell.write(&format!("{path}{ending}")),
            Some(plain) => shell.write(plain),
            None => shell.touch(Touch::Write, crate::path::parent(path), Reach::Somewhere),
        }
    }
    Outcome::printing(Stream::Unknown)
}

pub(super) fn apply_patch(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let stdin = shell.stdin.clone();
    let text = match (call.operands.first(), &*stdin) {
        (Some(text), _) => *text,
        (None, Stream::Text(text)) => text,
        (None, _) => &crate::value::unknown(),
    };
    if is_unbounded(text) {
        shell.gap(Channels::WRITE, GapReason::UnknownValue);
    }
    if shell.spend(text.len()) {
        // A patch that does not apply changes nothing, and fails.
        shell.within(crate::Certainty::UnlessFailed, |shell| {
            patched_files(text).for_each(|path| shell.write(path))
        });
    }
    Outcome::printing(Stream::Unknown)
}

/// `patch` and `git apply`.
pub(super) fn patch(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let is_git = call.name != "patch";
    let (original, files) = if is_git {
        (None, &call.operands[..])
    } else {
        (call.operands.first(), call.operands.get(1..).unwrap_or_default())
    };
    files.iter().filter(|path| **path != "-").for_each(|path| shell.read(path));
    let stdin = shell.stdin.clone();
    let strip =
        call.value("-p").map_or(Some(if is_git { 1 } else { usize::MAX }), |count| count.parse().ok());
    let named = match &*stdin {
        Stream::Text(diff)
            if files.iter().all(|path| *path == "-") && !call.has(&["-i"]) && !is_unbounded(diff) =>
        {
            strip.filter(|_| shell.spend(diff.len())).and_then(|strip| diffed_files(diff, strip))
        }
        _ => None,
    };
    let is_below_root =
        is_git && shell.directories().iter().any(|directory| Some(directory.as_str()) != shell.context.root);
    match original.map(|path| vec![*path]).or(named) {
        Some(paths) => {
            for path in paths {
                shell.write(path);
                // A hunk that fails or is fuzzy leaves these.
                for ending in [".orig", ".rej"].into_iter().filter(|_| !is_git || call.has(&["--reject"])) {
                    shell.perhaps(Touch::Write, &format!("{path}{ending}"), Reach::File);
                }
                // The paths of a diff that git made start at the top of the work tree.
                if let Some(root) = shell.context.root.filter(|root| {
                    is_below_root
                        && shell.directories().iter().any(|directory| crate::path::is_under(directory, root))
                }) {
                    shell.perhaps(Touch::Write, &format!("{root}/{path}"), Reach::File);
                }
            }
        }
        None => shell.touch(Touch::Write, ".", Reach::Somewhere),
    }
    Outcome::printing(Stream::Unknown)
}
