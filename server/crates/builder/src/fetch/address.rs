//! The guard that keeps a fetch away from this machine and its private networks.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use countersign_workspace::{Context, Error, Result, fail};
use reqwest::Url;

/// The addresses of `url`, if it may be fetched. One private address among them refuses it.
pub(super) async fn resolve(url: &Url, exceptions: &[String]) -> Result<Vec<SocketAddr>> {
    let ("http" | "https", Some(host), Some(port)) =
        (url.scheme(), url.host_str(), url.port_or_known_default())
    else {
        fail!("{url} is not an http or https URL");
    };
    // `https://docs.rs@example.com` would mislead whoever approves it.
    if !url.username().is_empty() || url.password().is_some() {
        fail!("a URL with a user name or password is not fetched");
    }
    let place = format!("{host}:{port}");
    let found = tokio::net::lookup_host(&place).await.context(format!("cannot find {host}"))?;
    let addresses: Vec<_> = found.collect();
    let excepted = exceptions.iter().any(|exception| exception.eq_ignore_ascii_case(&place));
    match addresses.iter().find(|address| !is_public(address.ip())) {
        Some(private) if !excepted => Err(Error::new(format!(
            "{place} is at {}, which is not a public address",
            private.ip()
        ))
        .hint(format!("the developer can add \"{place}\" to `fetch.private` in the settings"))),
        _ => Ok(addresses),
    }
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let special = matches!(
        address.octets(),
        [0, ..] // this network
            | [100, 64..=127, ..] // carriers and VPNs
            | [168, 63, 129, 16] // Azure's host services
            | [192, 0, 0, _] // protocol assignments
            | [192, 88, 99, _] // 6to4 relays
            | [198, 18..=19, ..] // benchmarks
            | [224..=255, ..] // multicast, reserved and broadcast
    );
    let local = address.is_private() || address.is_loopback() || address.is_link_local();
    !(special || local || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64, by which a network without IPv4 reaches the rest.
        [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_public_v4((address.to_bits() as u32).into()),
        // Tunnels that carry an IPv4 address, and documentation.
        [0x2001, ..0x200 | 0xdb8, ..] | [0x2002, ..] | [0x3fff, ..0x1000, ..] => false,
        // Loopback, mapped, link-local and unique local addresses all lie outside this block.
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::is_public;

    #[test]
    fn only_public_addresses_pass() {
        let refused = "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.127.255.255 127.0.0.1 127.9.9.9 \
            168.63.129.16 169.254.169.254 172.16.0.0 172.31.255.255 192.0.0.192 192.0.2.1 \
            192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 \
            ::ffff:8.8.8.8 64:ff9b::10.0.0.1 64:ff9b:1::1 2001::1 2001:db8::1 2002:7f00:1:: \
            fc00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1";
        let allowed = "1.1.1.1 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 192.0.1.1 \
            223.255.255.255 64:ff9b::8.8.8.8 2001:200::1 2606:4700::1111";
        for (addresses, expected) in [(refused, false), (allowed, true)] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
