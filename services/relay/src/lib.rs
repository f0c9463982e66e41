//! The relay: turns the outbox into signed webhooks.
//!
//! [`supervisor`] leases this process's share of the subscriptions and gives each a [`courier`], which has [`batch`]
//! cut the next events and [`sender`] post them. [`heal`] keeps the consumer's view honest after a restore, and
//! [`witness`] finds the subscribers that need a resync after a failover.

mod backoff;
mod batch;
mod courier;
mod deleted;
mod envelope;
mod gauges;
mod heal;
mod hints;
mod idle_views;
mod in_flight;
mod memory;
mod options;
mod routes;
mod sender;
mod size_limit;
mod state;
mod store;
mod stored;
mod superseded;
mod supervisor;
mod targets;
mod witness;

use std::sync::Arc;

pub use refold_api::relay as replies;
use refold_migrations::LEDGER;
use refold_platform::database::{DatabaseUrl, Workload};
use refold_platform::http::Reads;
use refold_platform::{Api, Running, ServeOptions, Service, ServiceName, StartError};
use tokio::net::TcpListener;
use uuid::Uuid;

use crate::idle_views::IdleViews;
use crate::memory::Memory;
pub use crate::options::{RelayOptions, View};
use crate::sender::Sender;
use crate::state::Relay;
use crate::targets::Targets;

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
        id: Uuid::new_v4(),
        pool: service.database.pool(service.options.connections, Workload::Keyed),
        sender: Sender::new(targets, &options).map_err(StartError::Option)?,
        hints: Arc::default(),
        memory: Memory::default(),
        in_flight: Default::default(),
        idle_views: IdleViews::new(),
        reads: Reads::new(&service),
        service: service.clone(),
        options,
        view,
    });
    service.background(hints::listen(service.database.pool(1, Workload::Keyed), relay.hints.clone()));
    service.background(witness::run(relay.clone()));
    service.background(deleted::run(relay.clone()));
    let checker = relay.clone();
    service.background(async move { checker.idle_views.keep_checking(&checker.sender, &checker.view).await });
    service.tasks.spawn(supervisor::run(relay.clone()));

    let (routes, document) = routes::all();
    let gauges = gauges::of(service.clone());
    Ok(service.serve(listener, Api { routes: routes.with_state(relay), document, pages: Default::default(), gauges }))
}

pub fn openapi() -> serde_json::Value {
    routes::all().1
}
