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
    matches!(host, "localhost" | "localhost.localdomain" | "ip6-localhost")
        || host.ends_with(".localhost")
        || numeric_address(host).is_some_and(is_local)
        || host.parse().is_ok_and(|address: Ipv6Addr| {
            address.is_loopback()
                || address.is_unspecified()
                || address.to_ipv4_mapped().is_some_and(is_local)
        })
}

/// An address as `inet_aton` reads it: up to four numbers in any of C's bases, of which the last fills the rest.
fn numeric_address(host: &str) -> Option<Ipv4Addr> {
    let number = |part: &str| match part.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => u32::from_str_radix(part, if part.starts_with('0') { 8 } else { 10 }).ok(),
    };
    let numbers: Vec<u32> = host.split('.').map(number).collect::<Option<_>>()?;
    let (last, leading) = numbers.split_last()?;
    let mut octets = last.to_be_bytes();
    for (index, number) in leading.iter().enumerate() {
        *octets[..3].get_mut(index).filter(|octet| **octet == 0)? = u8::try_from(*number).ok()?;
    }
    Some(octets.into())
}
