//! Recording effects and gaps.

use std::net::{Ipv4Addr, Ipv6Addr};

use super::{Outcome, Shell};
use crate::path::is_absolute;
use crate::value::{DEEP, MAYBE, is_known, locate, target};
use crate::{Access, Certainty, Channels, Contact, Gap, GapReason, limits};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Touch {
    Read,
    Write,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    File,
    /// The path and all that is under it.
    Tree,
    /// Perhaps some files under the path.
    Somewhere,
}

impl Reach {
    pub fn tree_if(recursive: bool) -> Self {
        if recursive { Self::Tree } else { Self::File }
    }
}

impl Shell<'_> {
    pub fn read(&mut self, path: &str) {
        self.touch(Touch::Read, path, Reach::File);
    }

    pub fn write(&mut self, path: &str) {
        self.touch(Touch::Write, path, Reach::File);
    }

    pub fn perhaps(&mut self, touch: Touch, path: &str, reach: Reach) {
        self.within(Certainty::Possible, |shell| shell.touch(touch, path, reach));
    }

    pub fn touch(&mut self, touch: Touch, path: &str, reach: Reach) {
        if reach == Reach::Somewhere {
            return self.perhaps(touch, &format!("{path}/{DEEP}"), Reach::File);
        }
        if !path.is_ascii() && path.contains(MAYBE) {
            return self.perhaps(touch, &path.replace(MAYBE, ""), reach);
        }
        if path.is_empty() {
            return;
        }
        let state = self.state.clone();
        let directories = if is_absolute(path) { &state.directories[..1] } else { &state.directories[..] };
        let certainty = if directories.len() > 1 { Certainty::Possible } else { self.certainty() };
        let channel = if touch == Touch::Read { Channels::READ } else { Channels::WRITE };
        for directory in directories {
            match locate(directory, path) {
                Err(reason) => self.gap(channel, reason),
                Ok(path) if is_stream(&path, touch) => {}
                Ok(path) if leads_elsewhere(&path) => self.gap(channel, GapReason::UnknownValue),
                Ok(path) if self.spend(path.len() + limits::STEP) => {
                    // Later git commands run what these files say.
                    if touch == Touch::Write
                        && (path.contains("/.git/hooks") || path.ends_with("/.git/config"))
                    {
                        self.gap(Channels::ALL, GapReason::Environment);
                    }
                    let target = target(path, reach == Reach::Tree);
                    let access = Access { target, certainty, step: self.effects.runs.len() };
                    let list =
                        if touch == Touch::Read { &mut self.effects.reads } else { &mut self.effects.writes };
                    if list.last() != Some(&access) {
                        list.push(access);
                    }
                }
                Ok(_) => {}
            }
        }
    }

    /// A request to a host, which is given with no port.
    pub fn contact(&mut self, host: &str) {
        if !is_known(host) || host.is_empty() {
            return self.gap(Channels::NETWORK, GapReason::UnknownValue);
        }
        let host = host.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase();
        if !is_loopback(&host) {
            self.effects.contacts.push(Contact { host: Some(host), certainty: self.certainty() });
        }
    }

    /// A request to a machine that the command does not name.
    pub fn contact_unnamed(&mut self) {
        self.effects.contacts.push(Contact { host: None, certainty: self.certainty() });
    }

    pub fn gap(&mut self, channels: Channels, reason: GapReason) {
        if channels != Channels::NONE {
            let program = if self.program.is_empty() { "shell".to_owned() } else { self.program.clone() };
            self.gap_in(program, channels, reason);
        }
    }

    pub fn gap_in(&mut self, program: String, channels: Channels, reason: GapReason) {
        let gap = Gap { channels, reason, program, step: self.effects.runs.len() };
        self.spend(gap.program.len());
        if self.effects.gaps.last() != Some(&gap) {
            self.effects.gaps.push(gap);
        }
    }

    /// Something that could do anything.
    pub fn opaque(&mut self, reason: GapReason) -> Outcome {
        self.gap(Channels::ALL, reason);
        Outcome::default()
    }
}

fn is_stream(path: &str, touch: Touch) -> bool {
    path.strip_prefix("/dev/").is_some_and(|device| match device {
        "null" | "zero" | "full" | "random" | "urandom" | "tty" | "stdout" | "stderr" => true,
        "fd/1" | "fd/2" | "fd/63" => true,
        _ => touch == Touch::Read && (device == "stdin" || device.starts_with("fd/")),
    })
}

/// Whether the kernel turns the path into another file's.
fn leads_elsewhere(path: &str) -> bool {
    let is_link = |segment| matches!(segment, "cwd" | "root" | "fd");
    path == "/dev/stdin"
        || path.starts_with("/dev/fd/")
        || path.starts_with("/proc/") && path.split('/').any(is_link)
}

fn is_loopback(host: &str) -> bool {
    let is_local = |address: Ipv4Addr| address.is_loopback() || address.is_unspecified();
    let is_short_form =
        host.starts_with("127.") && host.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    matches!(host, "localhost" | "localhost.localdomain" | "ip6-localhost" | "0")
        || host.ends_with(".localhost")
        || is_short_form
        || host.parse().is_ok_and(is_local)
        || host.parse().is_ok_and(|address: Ipv6Addr| {
            address.is_loopback()
                || address.is_unspecified()
                || address.to_ipv4_mapped().is_some_and(is_local)
        })
}
