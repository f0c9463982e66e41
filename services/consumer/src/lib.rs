//! The consumer: keeps a view of each ledger from the relay's webhooks, and serves reads from it.
//!
//! [`receive`] applies a batch in one transaction. [`gate`] decides what each event does to its fact, and
//! [`progress`] how far the view has got; both are pure.

mod dashboard;
mod delete;
mod gate;
mod gauges;
mod progress;
mod receive;
mod routes;
mod state;
mod store;
mod stored;
mod sweeper;
mod upstream;

use std::sync::Arc;

use refold_migrations::VIEW;
use refold_platform::database::{DatabaseUrl, Workload};
use refold_platform::http::{Reads, Streams};
use refold_platform::signing::Secret;
use refold_platform::{Api, Running, ServeOptions, Service, ServiceName, StartError};
use tokio::net::TcpListener;
use tokio::sync::{Notify, watch};

use crate::state::Consumer;
pub use crate::upstream::ConsumerOptions;
use crate::upstream::Upstream;

/// With a dashboard that shows the view alone.
pub async fn start(
    listener: TcpListener,
    database: &DatabaseUrl,
    serve: ServeOptions,
    secret: Secret,
) -> Result<Running, StartError> {
    start_with(listener, database, serve, secret, ConsumerOptions::default()).await
}

pub async fn start_with(
    listener: TcpListener,
    database: &DatabaseUrl,
    serve: ServeOptions,
    secret: Secret,
    options: ConsumerOptions,
) -> Result<Running, StartError> {
    let service = Service::open(ServiceName::Consumer, VIEW, &listener, database, serve).await?;
    let consumer = Arc::new(Consumer {
        writes: service.database.pool(service.options.connections, Workload::Keyed),
        reads: Reads::new(&service),
        streams: Streams::new(&service),
        service: service.clone(),
        secret,
        upstream: Upstream::new(options)?,
        reached: watch::Sender::default(),
        sweep_due: Notify::new(),
    });
    service.background(sweeper::run(consumer.clone()));

    let (routes, document) = routes::all();
    let pages = dashboard::pages().with_state(consumer.clone());
    let gauges = gauges::of(service.clone());
    Ok(service.serve(listener, Api { routes: routes.with_state(consumer), document, pages, gauges }))
}

pub fn openapi() -> serde_json::Value {
    routes::all().1
}
