//! The relay: turns the outbox into signed webhooks.
//!
//! [`supervisor`] leases this process's share of the subscriptions and gives each a [`courier`], which has [`batch`]
//! cut the next events and [`sender`] post them. [`heal`] keeps the consumer's view honest after a restore.

mod backoff;
mod batch;
mod courier;
mod gauges;
mod heal;
mod hints;
mod routes;
mod sender;
mod store;
mod supervisor;
mod targets;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ipnet::IpNet;
use refold_migrations::LEDGER;
use refold_platform::database::{DatabaseUrl, Workload};
use refold_platform::signing::Secret;
use refold_platform::{Api, Running, ServeOptions, Service, ServiceName, StartError};
pub use routes::replies;
use sqlx::PgPool;
use tokio::net::TcpListener;
use url::Url;

use crate::hints::Hints;
use crate::sender::Sender;
use crate::targets::Targets;

#[derive(Clone, Debug, clap::Args)]
pub struct RelayOptions {
    /// Private addresses that subscriptions may reach, such as 10.0.0.0/8
    #[arg(long, value_name = "CIDR", value_delimiter = ',')]
    pub allow_target: Vec<IpNet>,
    /// A PEM file of further certificate authorities to trust for receivers
    #[arg(long, value_name = "FILE")]
    pub ca_file: Option<PathBuf>,
    /// How long a receiver may take to answer
    #[arg(long, default_value = "15", value_name = "SECONDS", value_parser = ServeOptions::seconds)]
    pub delivery_timeout: Duration,
    /// The wait after a first failure. It doubles, up to 5 minutes
    #[arg(long, default_value = "1", value_name = "SECONDS", value_parser = ServeOptions::seconds)]
    pub retry_after: Duration,
    /// How long a subscription may keep failing before it is parked
    #[arg(long, default_value = "259200", value_name = "SECONDS", value_parser = ServeOptions::seconds)]
    pub park_after: Duration,
}

/// Where the `view` subscription delivers.
#[derive(Clone, Debug)]
pub struct View {
    /// The consumer's base URL.
    pub url: Url,
    pub secret: Secret,
}

impl View {
    fn webhooks(&self) -> String {
        format!("{}/v1/webhooks", self.url.as_str().trim_end_matches('/'))
    }
}

/// What the routes and the couriers share.
struct Relay {
    service: Service,
    /// The couriers' own connections, so that requests and deliveries cannot starve each other.
    pool: PgPool,
    options: RelayOptions,
    view: View,
    sender: Sender,
    hints: Hints,
}

pub async fn start(
    listener: TcpListener,
    database: &DatabaseUrl,
    serve: ServeOptions,
    options: RelayOptions,
    view: View,
) -> Result<Running, StartError> {
    let service = Service::open(ServiceName::Relay, LEDGER, &listener, database, serve).await?;
    let targets = Targets::new(&options.allow_target, service.address.ip());
    let relay = Arc::new(Relay {
        pool: service.database.pool(service.options.connections, Workload::Keyed),
        sender: Sender::new(targets, &options).map_err(StartError::Option)?,
        hints: Hints::default(),
        service: service.clone(),
        options,
        view,
    });
    service.background(hints::listen(relay.clone()));
    service.tasks.spawn(supervisor::run(relay.clone()));

    let (routes, document) = routes::all();
    let gauges = gauges::of(service.pool.clone());
    Ok(service.serve(listener, Api { routes: routes.with_state(relay), document, pages: Default::default(), gauges }))
}

pub fn openapi() -> serde_json::Value {
    routes::all().1
}
