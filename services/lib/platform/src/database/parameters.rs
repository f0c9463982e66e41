//! libpq's connection parameters, from the URL and the environment. None is dropped in silence, because a misspelt
//! `sslmode` would leave the connection weaker than was asked.

use std::collections::HashMap;
use std::str::FromStr;

use strum::VariantNames;

use super::url::DatabaseUrl;
use crate::StartError;

/// Each parameter that is read, and the variable that it falls back on.
const READ: [(&str, &str); 16] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("dbname", "PGDATABASE"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("gssencmode", "PGGSSENCMODE"),
];

/// These ask for a check that Refold cannot make, or name a file that may.
const REFUSED: [(&str, &str); 6] = [
    ("service", "PGSERVICE"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("require_auth", "PGREQUIREAUTH"),
    ("requirepeer", "PGREQUIREPEER"),
];

/// Refold names its sessions and keeps deadlines itself, and no protection depends on the rest.
const WITHOUT_EFFECT: [&str; 13] = [
    "application_name",
    "fallback_application_name",
    "client_encoding",
    "keepalives",
    "keepalives_idle",
    "keepalives_interval",
    "keepalives_count",
    "tcp_user_timeout",
    "load_balance_hosts",
    "sslcompression",
    "sslnegotiation",
    "sslpassword",
    "sslsni",
];

#[derive(Default)]
pub(super) struct Parameters {
    given: HashMap<&'static str, Given>,
    /// Those that sqlx reads by itself.
    pub for_driver: Vec<(String, String)>,
}

struct Given {
    /// The parameter's name or its variable's, for a message.
    source: &'static str,
    value: String,
}

impl Parameters {
    pub fn of(url: &DatabaseUrl) -> Result<Self, StartError> {
        let mut parameters = Self::default();
        if std::env::var("PGREQUIRESSL").is_ok_and(|value| value.starts_with('1')) {
            parameters.given.insert("sslmode", Given { source: "PGREQUIRESSL", value: "require".into() });
        }
        for (name, variable) in READ.into_iter().chain(REFUSED) {
            if let Some(value) = std::env::var(variable).ok().filter(|value| !value.is_empty()) {
                parameters.given.insert(name, Given { source: variable, value });
            }
        }
        for (name, value) in url.parameters().ok_or(StartError::DatabaseUrl)? {
            parameters.add(name, value)?;
        }
        if let Some((name, _)) = REFUSED.iter().find(|(name, _)| parameters.get(name).is_some()) {
            let source = parameters.given[name].source;
            return Err(StartError::Option(format!("Refold cannot honour {source}; leave it out")));
        }
        Ok(parameters)
    }

    fn add(&mut self, name: String, value: String) -> Result<(), StartError> {
        let libpq_name = match name.as_str() {
            "ssl-mode" => "sslmode",
            "ssl-root-cert" | "ssl-ca" => "sslrootcert",
            "ssl-cert" => "sslcert",
            "ssl-key" => "sslkey",
            name => name,
        };
        if let Some((name, _)) = READ.into_iter().chain(REFUSED).find(|(known, _)| *known == libpq_name) {
            self.given.insert(name, Given { source: name, value });
        } else if ["options", "statement-cache-capacity"].contains(&libpq_name) || name.starts_with("options[") {
            self.for_driver.push((name, value));
        } else if !WITHOUT_EFFECT.contains(&libpq_name) {
            let known = READ.map(|(name, _)| name).join(", ");
            let complaint = format!("the database URL has the parameter {name:?}, which Refold does not know");
            return Err(StartError::Option(format!("{complaint}; it reads {known} and options")));
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.given.get(name).map(|given| given.value.as_str()).filter(|value| !value.is_empty())
    }

    /// One entry for each host.
    pub fn list(&self, name: &str) -> Vec<&str> {
        self.get(name).map(|list| list.split(',').collect()).unwrap_or_default()
    }

    /// A parameter that takes one of a few words. An empty value is refused like any other.
    pub fn word<T: FromStr + VariantNames>(&self, name: &str) -> Result<Option<T>, StartError> {
        let Some(Given { source, value }) = self.given.get(name) else { return Ok(None) };
        let refusal = || StartError::Option(format!("{source} is {value:?}; expected {}", T::VARIANTS.join(", ")));
        value.parse().map(Some).map_err(|_| refusal())
    }
}
