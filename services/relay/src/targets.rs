//! Which addresses a subscription may reach. Without this, a URL would be a way into the relay's own network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, LazyLock};

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let ranges = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
                  192.168.0.0/16 198.18.0.0/15 224.0.0.0/3 ::/96 64:ff9b:1::/48 2001::/32 \
                  fc00::/7 fe80::/10 fec0::/10 ff00::/8";
    ranges.split_whitespace().map(|range| range.parse().expect("a valid range")).collect()
});

#[derive(Clone, Debug)]
pub struct Targets {
    allowed: Arc<[IpNet]>,
    loopback: bool,
}

impl Targets {
    /// A relay that listens on loopback serves people who are on the machine already, so it allows loopback.
    pub fn new(allowed: &[IpNet], listening_on: IpAddr) -> Self {
        Self { allowed: allowed.into(), loopback: listening_on.to_canonical().is_loopback() }
    }

    pub fn check(&self, address: IpAddr) -> Result<(), String> {
        let (dialled, reached) = (address.to_canonical(), carried(address).unwrap_or(address));
        let within = |ranges: &[IpNet]| ranges.iter().any(|range| range.contains(&reached));
        if !within(&NOT_PUBLIC) || within(&self.allowed) || self.loopback && dialled.is_loopback() {
            return Ok(());
        }
        Err(format!("{address} is a loopback, private or link-local address; the relay's --allow-target admits one"))
    }

    /// Judges a URL whose host is an address, which no resolver sees. A name is judged when it is dialled.
    pub fn check_url(&self, url: &Url) -> Result<(), String> {
        match url.host() {
            Some(Host::Ipv4(address)) => self.check(address.into()),
            Some(Host::Ipv6(address)) => self.check(address.into()),
            Some(Host::Domain("localhost")) => {
                self.check(Ipv6Addr::LOCALHOST.into()).or(self.check(Ipv4Addr::LOCALHOST.into()))
            }
            _ => Ok(()),
        }
    }
}

/// The IPv4 address inside a mapped, NAT64 or 6to4 address.
fn carried(address: IpAddr) -> Option<IpAddr> {
    let IpAddr::V6(address) = address else { return None };
    match address.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Some(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into())
        }
        _ => None,
    }
}

/// The client dials only what this returns, so a name cannot pass the check and then point elsewhere.
impl Resolve for Targets {
    fn resolve(&self, name: Name) -> Resolving {
        let targets = self.clone();
        Box::pin(async move {
            let found: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            let permitted: Vec<_> = found.iter().copied().filter(|found| targets.check(found.ip()).is_ok()).collect();
            if let ([], [first, ..]) = (permitted.as_slice(), found.as_slice()) {
                targets.check(first.ip())?;
            }
            Ok(Box::new(permitted.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn permits(allowed: &[&str], listening_on: &str, url: &str) -> bool {
        let allowed: Vec<_> = allowed.iter().map(|range| range.parse().unwrap()).collect();
        Targets::new(&allowed, listening_on.parse().unwrap())
            .check_url(&format!("http://{url}/").parse().unwrap())
            .is_ok()
    }

    #[test]
    fn inner_addresses_are_refused_however_they_are_spelt() {
        let hosts = "127.0.0.1 127.1 2130706433 0x7f.0.0.1 localhost LOCALHOST 0.0.0.0 10.1.2.3 172.31.0.1 192.168.1.1 \
                     169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255 [::1] [::] [fd00::1] [fe80::1] [::ffff:10.0.0.1] \
                     [::ffff:127.0.0.1] [::10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::]";
        hosts.split_whitespace().for_each(|host| assert!(!permits(&[], "0.0.0.0", host), "{host}"));
    }

    #[test]
    fn public_addresses_and_names_pass() {
        for host in ["203.0.113.7", "172.32.0.1", "[2001:db8::1]", "[64:ff9b::cb00:7107]", "hooks.example"] {
            assert!(permits(&[], "0.0.0.0", host), "{host}");
        }
    }

    #[test]
    fn an_allowed_range_admits_itself_alone() {
        assert!(permits(&["10.1.0.0/16"], "0.0.0.0", "10.1.2.3"));
        assert!(permits(&["10.1.0.0/16"], "0.0.0.0", "[::ffff:10.1.2.3]"));
        assert!(!permits(&["10.1.0.0/16"], "0.0.0.0", "10.2.0.1"));
    }

    #[test]
    fn a_relay_on_loopback_admits_loopback_alone() {
        assert!(["127.0.0.1", "[::1]", "localhost"].iter().all(|host| permits(&[], "127.0.0.1", host)));
        assert!(!["10.0.0.1", "169.254.1.1", "0.0.0.0"].iter().any(|host| permits(&[], "127.0.0.1", host)));
    }
}
