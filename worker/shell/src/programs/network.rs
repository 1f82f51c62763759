//! Programs that talk to other machines.

use super::Call;
use super::copying::Destination;
use super::table::Role;
use crate::interpreter::{Outcome, Reach, Shell, Touch};
use crate::path::base_name;
use crate::value::{DEEP, ONE, STAR, Stream, UNKNOWN, WORDS, is_known, is_unbounded, unknown};
use crate::{Channels, GapReason};

/// The `user@host:port` in `scheme://user@host:port/path`, of which all but the host may be left out.
fn authority(address: &str) -> &str {
    let after_scheme = address
        .split_once("://")
        .filter(|(scheme, _)| !scheme.contains(['/', '?', '#', ':']))
        .map_or(address, |(_, rest)| rest);
    after_scheme.split(['/', '?', '#', ONE]).next().unwrap_or_default()
}

/// An unknown user's name may hold a slash, and so the real host.
pub(super) fn check_user(shell: &mut Shell<'_>, address: &str) {
    if is_unbounded(authority(address).rsplit_once('@').unwrap_or_default().0) {
        shell.gap(Channels::NETWORK, GapReason::UnknownValue);
    }
}

/// Empty where clients disagree: to some a backslash ends the host, and curl expands braces first.
fn host(address: &str) -> &str {
    let authority = authority(address);
    let host = authority.rsplit('@').next().unwrap_or_default();
    match host.find(']') {
        _ if authority.contains(['\\', '{']) => "",
        Some(end) if host.starts_with('[') => &host[..=end],
        _ if host.matches(':').count() > 1 => host,
        _ => host.split(':').next().unwrap_or_default(),
    }
}

pub(super) fn request(shell: &mut Shell<'_>, url: &str) {
    if url.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file:")) {
        let path = url[5..].trim_start_matches("//localhost");
        return shell.read(&if path.contains(['%', '{', '[']) { unknown() } else { path.to_owned() });
    }
    check_user(shell, url);
    match host(url) {
        "" if url.is_empty() || url.starts_with(':') => {}
        host if host.contains('%') => shell.contact(""),
        host => shell.contact(host),
    }
}

/// The value of a flag that sends a file if it is `@file`, `name@file`, `name=@file` or `name=<file`.
pub(super) fn data(shell: &mut Shell<'_>, value: &str) {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "_-[].".contains(c));
    let path =
        value.split_once(['@', '<']).filter(|(name, _)| is_name(name.strip_suffix('=').unwrap_or(name)));
    match path {
        Some(("", _)) if value.starts_with('<') => {}
        Some((_, path)) if path != "-" => {
            shell.read(path.split(';').next().unwrap_or(path).trim_matches('"'))
        }
        None if value.rsplit('=').next().is_some_and(|value| value.starts_with([UNKNOWN, WORDS])) => {
            shell.gap(Channels::READ, GapReason::UnknownValue);
        }
        _ => {}
    }
}

/// The name under which a download is saved.
fn remote_name(url: &str) -> String {
    let path =
        url.split_once("://").map_or(url, |(_, rest)| rest).split_once('/').map_or("", |(_, path)| path);
    let name = path.rsplit('/').next().unwrap_or_default();
    if name.is_empty() || !is_known(url) || url.contains(['?', '#', '%', '{', '[']) {
        STAR.to_string()
    } else {
        name.to_owned()
    }
}

pub(super) fn curl(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let folder = call.value("--output-dir").map_or(String::new(), |folder| format!("{folder}/"));
    for path in call.values("-o").filter(|path| *path != "-") {
        shell.write(&if path.contains('#') { unknown() } else { format!("{folder}{path}") });
    }
    for url in call.operands.iter().copied().chain(call.values("--url")) {
        if call.has(&["-O"]) {
            shell.write(&format!(
                "{folder}{}",
                if call.has(&["-J"]) { STAR.to_string() } else { remote_name(url) }
            ));
        }
        if call.has(&["-T"]) && url.to_ascii_lowercase().starts_with("file:") {
            shell.gap(Channels::WRITE, GapReason::UnknownFlag);
        }
    }
    // The host in the URL is then not the one that answers.
    if call.has_role(Role::Offline) {
        shell.gap(call.entry.reach, GapReason::UnknownFlag);
    }
    call.values("-b").filter(|cookies| !cookies.contains('=')).for_each(|path| shell.read(path));
    if call.values("-w").any(|format| format.contains("%output{")) {
        shell.gap(Channels::WRITE, GapReason::UnknownFlag);
    }
    Outcome::printing(Stream::Unknown)
}

pub(super) fn wget(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let folder = call.value("-P").unwrap_or(".");
    for url in call.operands.iter().filter(|_| !call.has(&["-O", "--spider"])) {
        if call.has_role(Role::Recursive) {
            shell.write(&format!("{folder}/{DEEP}"));
        } else {
            let name = remote_name(url);
            shell.write(&format!("{folder}/{name}"));
            shell.perhaps(Touch::Write, &format!("{folder}/{name}.{STAR}"), Reach::File);
        }
    }
    Outcome::printing(Stream::Unknown)
}

/// `nc` and its like, which contact nobody when they listen.
pub(super) fn socket(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    match call.operands.first() {
        _ if call.has(&["-l", "-U"]) => shell.gap(Channels::NETWORK, GapReason::UnknownValue),
        Some(address) => shell.contact(address),
        None => {}
    }
    Outcome::default()
}

pub(super) fn dig(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    match call.operands.iter().find_map(|word| word.strip_prefix('@')) {
        Some(server) => shell.contact(server),
        None => shell.contact_unnamed(),
    }
    // The server may pass the question on.
    shell.gap(Channels::NETWORK, GapReason::UnknownValue);
    Outcome::default()
}

pub(super) fn httpie(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let is_method = |word: &&&str| {
        ["get", "post", "put", "patch", "delete", "head", "options"].contains(&word.to_lowercase().as_str())
    };
    if let Some(url) =
        call.operands.iter().find(|word| !is_method(word)).filter(|_| !call.has_role(Role::Offline))
    {
        request(shell, url);
    }
    Outcome::default()
}

pub(super) fn gh_api(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    match call.value("--hostname").or(call.operands.first().copied().filter(|path| path.contains("://"))) {
        Some(address) => request(shell, address),
        None => shell.contact_unnamed(),
    }
    Outcome::printing(Stream::Unknown)
}

fn check_ssh_options(shell: &mut Shell<'_>, call: &Call<'_>) {
    const HARMLESS: [&str; 9] = [
        "stricthostkeychecking",
        "batchmode",
        "connecttimeout",
        "loglevel",
        "serveralive",
        "identitiesonly",
        "passwordauth",
        "port",
        "userknownhostsfile=/dev/null",
    ];
    if !call
        .values("-o")
        .all(|option| HARMLESS.iter().any(|start| option.to_ascii_lowercase().starts_with(start)))
    {
        shell.opaque(GapReason::Environment);
    }
}

pub(super) fn ssh(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    check_ssh_options(shell, call);
    let Some(address) = call.operands.first() else { return Outcome::default() };
    let contacts = shell.effects.contacts.len();
    shell.contact(host(address));
    // What runs on another machine touches none of this one's files.
    let is_elsewhere = shell.effects.contacts.len() > contacts
        && call.operands.get(1).is_none_or(|word| !word.starts_with('-'));
    shell.gap(
        if is_elsewhere { Channels::RUN | Channels::NETWORK } else { Channels::ALL },
        GapReason::InlineCode,
    );
    Outcome::default()
}

/// The host in `host:path` or a URL, as scp, rsync and git write them.
pub(super) fn remote_host(place: &str) -> Option<&str> {
    if place.contains("://") || place.starts_with('[') || place.contains("@[") {
        return Some(host(place)).filter(|_| !place.starts_with("file:"));
    }
    place.split_once(':').map(|(address, _)| address).filter(|address| !address.contains('/')).map(host)
}

/// `scp` and `rsync`.
pub(super) fn sync(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    if call.name == "scp" {
        check_ssh_options(shell, call);
    }
    for command in call.values("-e") {
        let words: Vec<String> = command.split(' ').map(str::to_owned).collect();
        let ssh = Call::parse(&words);
        let is_plain =
            |flag: &super::Flag<'_>| flag.spec.is_some() && matches!(flag.role(), Role::Name | Role::Read);
        if words[0] != "ssh" || !ssh.operands.is_empty() || !ssh.flags.iter().all(is_plain) {
            shell.opaque(GapReason::Environment);
        }
        check_ssh_options(shell, &ssh);
        ssh.values("-i").for_each(|key| shell.perhaps(Touch::Read, key, Reach::File));
    }
    let Some((sources, destination)) = Destination::of(call) else { return Outcome::default() };
    for place in &call.operands {
        let contacts = shell.effects.contacts.len();
        match remote_host(place) {
            Some(host) => shell.contact(host),
            None if is_unbounded(place.split('/').next().unwrap_or(place)) => shell.contact(""),
            None => continue,
        }
        if shell.effects.contacts.len() == contacts {
            shell.gap(Channels::FILES, GapReason::UnknownValue);
        }
    }
    let recursive = call.has_role(Role::Recursive);
    for source in sources {
        let is_local = remote_host(source).is_none();
        if is_local && (call.has(&["--exclude", "--include"]) || call.has_role(Role::Dry)) {
            shell.perhaps(Touch::Read, source, Reach::Tree);
        } else if is_local {
            shell.touch(Touch::Read, source, Reach::tree_if(recursive));
        }
        if is_local && call.has(&["--remove-source-files"]) {
            shell.touch(Touch::Write, source, Reach::Tree);
        }
        if remote_host(destination.path).is_none() {
            let path = if is_local { source } else { source.rsplit(':').next().unwrap_or(source) };
            let is_contents = path.ends_with('/')
                || call.has(&["-R"])
                || !is_local && base_name(path).contains(['*', '?', '[', '{']);
            destination.receive(shell, if is_contents { "." } else { path }, recursive);
        }
    }
    Outcome::printing(Stream::Unknown)
}
