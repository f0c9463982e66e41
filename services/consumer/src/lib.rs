//! The consumer: keeps a view of each ledger from the relay's webhooks, and serves reads from it.
//!
//! [`receive`] applies a batch in one transaction. [`gate`] decides what each event does to its fact, and
//! [`progress`] how far the view has got; both are pure.

mod dashboard;
mod gate;
mod gauges;
mod progress;
mod receive;
mod routes;
mod store;
mod sweeper;

use std::collections::HashMap;
use std::sync::Arc;

use refold_migrations::VIEW;
use refold_platform::database::{DatabaseUrl, Workload};
use refold_platform::http::Streams;
use refold_platform::signing::Secret;
use refold_platform::{Api, Running, ServeOptions, Service, ServiceName, StartError};
use refold_protocol::{LedgerName, Sequence};
use sqlx::PgPool;
use tokio::net::TcpListener;
use tokio::sync::watch;

/// What the routes share.
struct Consumer {
    service: Service,
    /// Batches have their own connections, so that readers cannot hold the view back.
    writes: PgPool,
    streams: Streams,
    secret: Secret,
    /// How far this process has taken each ledger. It wakes waiting readers, who also poll for other replicas' work.
    reached: watch::Sender<HashMap<LedgerName, Sequence>>,
}

pub async fn start(
    listener: TcpListener,
    database: &DatabaseUrl,
    serve: ServeOptions,
    secret: Secret,
) -> Result<Running, StartError> {
    let service = Service::open(ServiceName::Consumer, VIEW, &listener, database, serve).await?;
    let consumer = Arc::new(Consumer {
        writes: service.database.pool(service.options.connections, Workload::Keyed),
        streams: Streams::new(&service),
        service: service.clone(),
        secret,
        reached: watch::Sender::default(),
    });
    service.background(sweeper::run(consumer.writes.clone()));

    let (routes, document) = routes::all();
    let (pages, gauges) = (dashboard::pages().with_state(consumer.clone()), gauges::of(service.pool.clone()));
    Ok(service.serve(listener, Api { routes: routes.with_state(consumer), document, pages, gauges }))
}

pub fn openapi() -> serde_json::Value {
    routes::all().1
}
