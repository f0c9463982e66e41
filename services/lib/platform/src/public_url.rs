//! `--public-url`: where browsers reach the services through a proxy.

use std::str::FromStr;

use refold_api::ServiceName;
use url::Url;

use crate::StartError;

/// An origin: a scheme, a host and a port.
#[derive(Clone, Debug)]
pub struct PublicUrl(Url);

impl FromStr for PublicUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = Self(url.ok_or("expected a URL such as https://refold.example.com:8443")?);
        if url.0.as_str() != format!("{}/", url.origin()) {
            return Err("expected only a scheme, a host and a port; give each service its own host name or port");
        }
        Ok(url)
    }
}

impl PublicUrl {
    /// The URLs of all three services, or none. One URL is that of `owner`, and the others take its neighbouring ports.
    pub fn of_all(given: &[Self], owner: ServiceName) -> Result<Vec<Self>, StartError> {
        let refuse = |rule| StartError::Option(format!("--public-url {rule}"));
        match given {
            [] | [_, _, _] => Ok(given.to_vec()),
            [own] => {
                let all = ServiceName::ALL.iter().map(|&other| own.neighbour(other as i16 - owner as i16));
                all.collect::<Option<_>>()
                    .ok_or_else(|| refuse("leaves no ports for the other services; give all three"))
            }
            _ => Err(refuse("takes one URL, or three: ingest, relay, consumer")),
        }
    }

    fn neighbour(&self, offset: i16) -> Option<Self> {
        let mut url = self.0.clone();
        let port = url.port_or_known_default()?.checked_add_signed(offset)?;
        url.set_port(Some(port)).ok()?;
        Some(Self(url))
    }

    /// As a browser writes it in `Origin`.
    pub fn origin(&self) -> String {
        self.0.origin().ascii_serialization()
    }

    pub(crate) fn has_host(&self, host: &str) -> bool {
        self.0.host_str().is_some_and(|own| own.eq_ignore_ascii_case(host))
    }
}
