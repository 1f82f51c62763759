//! Which hosts belong to the public internet, by IANA's special-purpose registries.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};
use url::Host;

const fn v4(a: u8, b: u8, c: u8, prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, 0), prefix)
}

const fn v6(a: u16, b: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), prefix)
}

const SPECIAL_V4: &[Ipv4Net] = &[
    v4(0, 0, 0, 8),       // this network
    v4(10, 0, 0, 8),      // private
    v4(100, 64, 0, 10),   // carrier-grade NAT
    v4(127, 0, 0, 8),     // loopback
    v4(169, 254, 0, 16),  // link-local
    v4(172, 16, 0, 12),   // private
    v4(192, 0, 0, 24),    // protocol assignments
    v4(192, 0, 2, 24),    // documentation
    v4(192, 88, 99, 24),  // 6to4 relays
    v4(192, 168, 0, 16),  // private
    v4(198, 18, 0, 15),   // benchmarking
    v4(198, 51, 100, 24), // documentation
    v4(203, 0, 113, 24),  // documentation
    v4(224, 0, 0, 3),     // multicast, reserved and broadcast
];

const GLOBAL_UNICAST: Ipv6Net = v6(0x2000, 0, 3);
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);
const SIX_TO_FOUR: Ipv6Net = v6(0x2002, 0, 16);
const SPECIAL_V6: &[Ipv6Net] = &[
    v6(0x2001, 0, 23),     // protocol assignments, Teredo among them
    v6(0x2001, 0xdb8, 32), // documentation
    v6(0x3fff, 0, 20),     // documentation
];

/// Endings that the public DNS never serves. A proxy might resolve them where we cannot.
const PRIVATE_SUFFIXES: &[&str] =
    &[".localhost", ".localdomain", ".local", ".internal", ".home.arpa", ".lan", ".home", ".corp"];

pub(crate) fn is_public_address(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => !SPECIAL_V4.iter().any(|range| range.contains(&address)),
        IpAddr::V6(address) => match embedded_v4(address) {
            Some(inner) => is_public_address(inner.into()),
            None => {
                GLOBAL_UNICAST.contains(&address) && !SPECIAL_V6.iter().any(|range| range.contains(&address))
            }
        },
    }
}

fn embedded_v4(address: Ipv6Addr) -> Option<Ipv4Addr> {
    if NAT64.contains(&address) {
        Some(Ipv4Addr::from_bits(address.to_bits() as u32))
    } else if SIX_TO_FOUR.contains(&address) {
        Some(Ipv4Addr::from_bits((address.to_bits() >> 80) as u32))
    } else {
        address.to_ipv4_mapped()
    }
}

/// Whether the host can be public, as far as its spelling tells.
pub(crate) fn looks_public(host: &Host<&str>) -> bool {
    match *host {
        Host::Ipv4(address) => is_public_address(address.into()),
        Host::Ipv6(address) => is_public_address(address.into()),
        Host::Domain(name) => {
            let name = name.trim_end_matches('.');
            name.contains('.') && !PRIVATE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use url::Url;

    use super::*;

    fn public(host: &str) -> bool {
        looks_public(&Url::parse(&format!("https://{host}/")).unwrap().host().unwrap())
    }

    #[test]
    fn special_ranges_and_private_names_are_not_public() {
        let hosts = "0.0.0.0 10.255.255.255 100.64.0.1 100.127.255.255 127.9.9.9 169.254.0.1 172.16.0.0 \
            172.31.255.255 192.0.0.8 192.168.1.1 198.19.0.1 203.0.113.5 224.0.0.1 240.0.0.1 255.255.255.255 \
            127.1 0x7f.1 0177.0.0.1 2130706433 127.0.0.1. %31%32%37.0.0.1 １２７.0.0.1 \
            [::] [::1] [::127.0.0.1] [fc00::1] [fd12::1] [fe80::1] [fec0::1] [ff02::1] [100::1] [2001::1] \
            [2001:db8::1] [64:ff9b:1::1] LOCALHOST localhost. app.localhost ollama db.internal nas.local";
        for host in hosts.split(' ') {
            assert!(!public(host), "{host}");
        }
    }

    #[test]
    fn their_neighbours_are_public() {
        let hosts = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 \
            192.169.0.0 198.20.0.0 223.255.255.255 [2001:200::1] [2606::1] example.com local.example.com.";
        for host in hosts.split(' ') {
            assert!(public(host), "{host}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_spelling_of_an_address_is_judged_alike(bits: u32) {
            let (address, high, low) = (Ipv4Addr::from_bits(bits), bits >> 16, bits & 0xffff);
            for spelling in [
                format!("{bits}"),
                format!("{bits:#x}"),
                format!("0{bits:o}"),
                format!("[::ffff:{address}]"),
                format!("[64:ff9b::{address}]"),
                format!("[2002:{high:x}:{low:x}::1]"),
            ] {
                prop_assert_eq!(public(&spelling), is_public_address(address.into()), "{}", spelling);
            }
        }
    }
}
