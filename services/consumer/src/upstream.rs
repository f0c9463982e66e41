//! How the dashboard reaches ingest and the relay: through their public APIs, with the visitor's own token.

use std::time::Duration;

use axum::http::Method;
use refold_api::{Call, Client, Connection};
use refold_platform::tokens::Token;
use refold_platform::{ServiceName, StartError};
use refold_protocol::LedgerName;
use url::Url;

/// For one request, to the end of its reply.
const PATIENCE: Duration = Duration::from_secs(30);

/// Without these, the dashboard shows the view alone.
#[derive(Clone, Debug, Default)]
pub struct ConsumerOptions {
    pub ingest_url: Option<Url>,
    pub relay_url: Option<Url>,
}

pub struct Upstream {
    pub ingest: Option<Api>,
    pub relay: Option<Api>,
}

/// One service's API. Those of [`Upstream`] have no token.
pub struct Api {
    client: Client,
    service: ServiceName,
}

impl Upstream {
    pub fn new(options: ConsumerOptions) -> Result<Self, StartError> {
        Ok(Self {
            ingest: options.ingest_url.map(|url| Api::new(ServiceName::Ingest, url)).transpose()?,
            relay: options.relay_url.map(|url| Api::new(ServiceName::Relay, url)).transpose()?,
        })
    }
}

impl Api {
    fn new(service: ServiceName, url: Url) -> Result<Self, StartError> {
        let refusal = |cause: &dyn std::fmt::Display| StartError::Option(format!("--{service}-url: {cause}"));
        if !["http", "https"].contains(&url.scheme()) {
            return Err(refusal(&"must start with http:// or https://"));
        }
        let ledger = LedgerName::default();
        let connection =
            Connection { ledger, ingest_url: url.clone(), relay_url: url.clone(), view_url: url, token: None };
        Ok(Self { client: Client::new(connection).map_err(|error| refusal(&error))?, service })
    }

    pub fn for_visitor(&self, ledger: &LedgerName, token: Option<&Token>) -> Self {
        let token = token.map(|token| token.reveal().to_owned());
        Self { client: self.client.for_ledger(ledger.clone()).with_token(token), service: self.service }
    }

    /// `path` follows `/v1/ledgers/{ledger}`.
    pub fn call(&self, method: Method, path: &str) -> Call {
        self.client.call(method, self.service, path).timeout(PATIENCE)
    }

    pub fn get(&self, path: &str) -> Call {
        self.call(Method::GET, path)
    }

    /// For a stream, which takes as long as it is.
    pub fn download(&self, path: &str) -> Call {
        self.client.get(self.service, path)
    }

    pub fn readiness(&self) -> Call {
        self.client.readiness(self.service)
    }
}

/// Any text as one segment of a path.
pub fn segment(text: &str) -> impl std::fmt::Display {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC)
}
