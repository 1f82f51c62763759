//! Programs that copy, move and link files.

use super::Call;
use super::table::Role;
use crate::interpreter::{Outcome, Reach, Shell, Touch};
use crate::path::{base_name, has_extension, is_absolute, parent};
use crate::value::{DEEP, STAR, Stream, WORDS, is_known, is_unbounded};
use crate::{Certainty, Channels, GapReason};

/// Where files go.
pub(super) struct Destination<'a> {
    pub path: &'a str,
    is_folder: bool,
}

impl<'a> Destination<'a> {
    /// Splits the operands into sources and their destination.
    pub fn of<'c>(call: &'c Call<'a>) -> Option<(&'c [&'a str], Self)> {
        if let Some(path) = call.value("--target-directory") {
            return Some((&call.operands, Self { path, is_folder: true }));
        }
        let (path, sources) = call.operands.split_last()?;
        let is_folder = sources.len() > 1 || path.ends_with('/') || matches!(base_name(path), "." | "..");
        // A lone word may stand for the sources too.
        let sources = if sources.is_empty() && !is_known(path) { &call.operands[..] } else { sources };
        Some((sources, Self { path, is_folder }))
    }

    pub fn receive(&self, shell: &mut Shell<'_>, source: &str, recursive: bool) {
        let name = base_name(source);
        let is_named = !is_unbounded(name) && !name.contains(DEEP) && !matches!(name, "." | ".." | "");
        let inside = format!("{}/{}", self.path, if is_named { name.to_owned() } else { DEEP.to_string() });
        let is_dotfile = base_name(self.path).starts_with('.');
        if self.path.starts_with("/dev/") {
            shell.write(self.path);
        } else if self.is_folder {
            shell.touch(Touch::Write, &inside, Reach::tree_if(recursive));
            // `cp -r a b/` makes b itself if it is not there.
            if recursive && !has_extension(source) && !matches!(base_name(self.path), "." | "..") {
                shell.touch(Touch::Write, self.path, Reach::Somewhere);
            }
        } else if (has_extension(self.path) || is_dotfile) && (!recursive || has_extension(source)) {
            shell.touch(Touch::Write, self.path, Reach::tree_if(recursive));
            if !recursive
                && name != base_name(self.path)
                && name.rsplit('.').next() != self.path.rsplit('.').next()
            {
                shell.perhaps(Touch::Write, &inside, Reach::File);
            }
        } else {
            shell.write(&format!("{}/{DEEP}", self.path));
        }
    }
}

/// `cp`, `mv` and `install`.
pub(super) fn copy(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let Some((sources, destination)) = Destination::of(call).filter(|_| !call.has(&["--directory"])) else {
        return Outcome::default();
    };
    let moves = call.name.ends_with("mv");
    let recursive = moves || call.has_role(Role::Recursive);
    let certainty = if call.has(&["-n", "-i", "-u"]) { Certainty::Possible } else { Certainty::Certain };
    for source in sources {
        if moves {
            shell.within(certainty, |shell| shell.touch(Touch::Write, source, Reach::Tree));
            // Its contents can be taken under the new name, by any later command.
            shell.perhaps(Touch::Read, source, Reach::Tree);
        } else {
            shell.touch(Touch::Read, source, Reach::tree_if(recursive));
        }
        if call.has(&["--link", "--symbolic-link"]) {
            shell.perhaps(Touch::Write, source, Reach::Tree);
        }
        let source = if call.has(&["--parents", "-T"]) && recursive || call.has(&["--parents"]) {
            "."
        } else {
            source
        };
        shell.within(certainty, |shell| destination.receive(shell, source, recursive));
    }
    Outcome::printing(if call.has(&["-v"]) { Stream::Unknown } else { Stream::EMPTY })
}

/// Later commands can reach a link's target under another name, which no lexical path shows.
pub(super) fn link(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let (sources, destination) = match Destination::of(call) {
        Some(([], _)) => (&call.operands[..], Destination { path: ".", is_folder: true }),
        Some(found) => found,
        None => return Outcome::default(),
    };
    for source in sources {
        destination.receive(shell, source, false);
        let is_from_link = call.has(&["-s"]) && !call.has(&["-r"]) && !is_absolute(source);
        let may_be_folder = destination.is_folder || !has_extension(destination.path);
        let folders = match is_from_link {
            true => [
                may_be_folder.then_some(destination.path),
                (!destination.is_folder).then(|| parent(destination.path)),
            ],
            false => [Some(""), None],
        };
        for folder in folders.into_iter().flatten() {
            let target = if folder.is_empty() { (*source).to_owned() } else { format!("{folder}/{source}") };
            shell.perhaps(Touch::Read, &target, Reach::Tree);
            shell.perhaps(Touch::Write, &target, Reach::Tree);
        }
    }
    Outcome::printing(Stream::Unknown)
}

pub(super) fn dd(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    for operand in &call.operands {
        match operand.split_once('=') {
            _ if operand.contains(WORDS) => shell.gap(Channels::FILES, GapReason::UnknownValue),
            Some(("if", path)) => shell.read(path),
            Some(("of", path)) => shell.write(path),
            Some((name, _)) if is_known(name) => {}
            _ => shell.gap(Channels::FILES, GapReason::UnknownValue),
        }
    }
    Outcome::printing(Stream::Unknown)
}

pub(super) fn mkdir(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    Outcome::new(shell.assume_success(), if call.has(&["-v"]) { Stream::Unknown } else { Stream::EMPTY })
}

pub(super) fn split(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    shell.write(&format!("{}{STAR}", call.operands.get(1).unwrap_or(&"x")));
    // A lone word may stand for the prefix too.
    if let [only] = call.operands[..]
        && !is_known(only)
    {
        shell.perhaps(Touch::Write, &format!("{only}{STAR}"), Reach::File);
    }
    Outcome::printing(Stream::Unknown)
}
