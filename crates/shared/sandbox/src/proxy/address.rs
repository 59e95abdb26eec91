//! Which of a name's addresses a plugin may reach.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use plugwright_manifest::{HostPattern, Permission, Permissions};

/// The addresses of a granted name that are public, or are granted themselves. If it has only
/// others, the error is the first of those.
pub(super) fn admit(
    addresses: &[IpAddr],
    port: u16,
    permissions: &Permissions,
) -> Result<Vec<IpAddr>, IpAddr> {
    let is_granted = |address: IpAddr| {
        permissions.covers(&Permission::Host(HostPattern::of_address(address, port)))
    };
    let mut admitted = addresses.to_vec();
    admitted.retain(|&address| is_public(address) || is_granted(address));
    match addresses.first() {
        Some(&refused) if admitted.is_empty() => Err(refused),
        _ => Ok(admitted),
    }
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

/// By IANA's registry of special-purpose addresses.
fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_special = matches!(
        address.octets(),
        [0 | 224.., ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
    );
    !(is_special
        || address.is_loopback()
        || address.is_private()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let embedded = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
    match address.segments() {
        // NAT64 and 6to4 carry an IPv4 address.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4(embedded(high, low))
        }
        // Teredo, other protocols' assignments, and documentation.
        [0x2001, 0..0x200 | 0xdb8, ..] => false,
        [first, ..] => (0x2000..0x3fff).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(list: &str) -> Vec<IpAddr> {
        list.split_whitespace().map(|address| address.parse().unwrap()).collect()
    }

    #[test]
    fn only_global_addresses_are_public() {
        let local = "0.0.0.0 127.0.0.1 127.9.9.9 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 \
                     169.254.0.1 100.64.0.1 192.0.0.8 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 \
                     fe80::1 fc00::1 fd12::1 ff02::1 ::ffff:127.0.0.1 ::ffff:169.254.0.1 \
                     64:ff9b::10.0.0.1 2002:7f00:1:: 2001::1 ::10.0.0.1";
        for address in addresses(local) {
            assert!(!is_public(address), "{address}");
        }
        let public =
            "93.184.216.34 172.32.0.1 100.128.0.1 2606:2800:220:1::1 64:ff9b::93.184.216.34";
        for address in addresses(public) {
            assert!(is_public(address), "{address}");
        }
    }

    #[test]
    fn a_name_leads_to_a_private_address_only_if_that_is_granted_too() {
        let granted = ["host *", "host 10.0.0.5:8080"].map(Permission::from_shown);
        let granted = granted.into_iter().flatten().collect();
        let admit = |list, port| admit(&addresses(list), port, &granted);
        assert_eq!(admit("127.0.0.1 93.184.216.34", 443), Ok(addresses("93.184.216.34")));
        assert_eq!(admit("10.0.0.5", 8080), Ok(addresses("10.0.0.5")));
        assert_eq!(admit("10.0.0.5", 443), Err(addresses("10.0.0.5")[0]));
        assert_eq!(admit("169.254.0.1 ::1", 80), Err(addresses("169.254.0.1")[0]));
    }
}
