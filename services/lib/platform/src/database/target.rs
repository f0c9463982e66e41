//! What a URL asks for: which hosts, which kind of server among them, and how to log in.

use std::time::Duration;

use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use strum::{Display, EnumString, VariantNames};

use super::encryption::Encryption;
use super::parameters::Parameters;
use super::server::Host;
use super::url::DatabaseUrl;
use crate::StartError;

pub(super) struct Target {
    pub hosts: Vec<Host>,
    pub wanted: Wanted,
    pub encryption: Encryption,
    pub connect_timeout: Option<Duration>,
    /// Lacks only the socket of a link.
    pub login: PgConnectOptions,
}

/// `target_session_attrs`.
#[derive(Clone, Copy, Default, Display, EnumString, PartialEq, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Wanted {
    #[default]
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
    PreferStandby,
}

impl Target {
    /// `client` goes into the sessions' `application_name`.
    pub fn of(url: &DatabaseUrl, client: &str) -> Result<Self, StartError> {
        let parameters = Parameters::of(url)?;
        let hosts = hosts(&parameters)?;
        let login = login(&parameters, &hosts[0])?;
        Ok(Self {
            hosts,
            wanted: parameters.word("target_session_attrs")?.unwrap_or_default(),
            encryption: Encryption::of(&parameters)?,
            connect_timeout: connect_timeout(&parameters)?,
            login: login.application_name(&format!("refold {client}")),
        })
    }
}

fn hosts(parameters: &Parameters) -> Result<Vec<Host>, StartError> {
    let names = parameters.list("host");
    let addresses = parameters.list("hostaddr");
    let ports = parameters.list("port");
    let count = names.len().max(addresses.len()).max(1);
    let is_matched = [names.len(), addresses.len()].iter().all(|length| [0, count].contains(length));
    if !is_matched || ![0, 1, count].contains(&ports.len()) {
        return Err(StartError::Option("the database URL's lists of host, hostaddr and port differ in length".into()));
    }

    let defaults = PgConnectOptions::new_without_pgpass();
    let host = |place: usize| {
        let entry = |list: &[&str]| list.get(place).filter(|entry| !entry.is_empty()).map(|entry| entry.to_string());
        let port = if ports.len() == 1 { Some(ports[0].to_owned()) } else { entry(&ports) };
        let address = entry(&addresses);
        Some(Host {
            name: entry(&names).or(address.clone()).unwrap_or(defaults.get_host().to_owned()),
            address: address.map(|address| address.parse()).transpose().ok()?,
            port: port.map_or(Ok(5432), |port| port.parse()).ok()?,
        })
    };
    let hosts: Option<Vec<_>> = (0..count).map(host).collect();
    hosts.ok_or(StartError::Option("the database's port must be a number, and its hostaddr an IP address".into()))
}

/// sqlx logs in. It takes a password that is not given from the first host's line in `.pgpass`.
fn login(parameters: &Parameters, first: &Host) -> Result<PgConnectOptions, StartError> {
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.append_pair("host", &first.name).append_pair("port", &first.port.to_string());
    for name in ["user", "password", "dbname"] {
        query.extend_pairs(parameters.get(name).map(|value| (name, value)));
    }
    query.extend_pairs(&parameters.for_driver);
    let options: PgConnectOptions = format!("postgres://?{}", query.finish()).parse()?;
    // The link encrypts. PgBouncer refuses `extra_float_digits`, whose default is as exact since PostgreSQL 12.
    Ok(options.ssl_mode(PgSslMode::Disable).extra_float_digits(None).disable_statement_logging())
}

/// To libpq 0 means for ever, and here the default.
fn connect_timeout(parameters: &Parameters) -> Result<Option<Duration>, StartError> {
    let seconds = parameters.get("connect_timeout").unwrap_or("0").parse::<u32>();
    let seconds =
        seconds.map_err(|_| StartError::Option("connect_timeout must be a whole number of seconds".into()))?;
    Ok((seconds > 0).then(|| Duration::from_secs(seconds.into())))
}
