//! Ingest: takes movements and settings over HTTP, and commits them with their results and events.
//!
//! A write goes from [`routes`] to its ledger's queue in [`writer`], which lets the engine decide and has [`store`]
//! write the decision. [`worker`] runs reruns down the same path.

mod explain;
mod gauges;
mod routes;
mod store;
mod worker;
mod writer;

use std::sync::Arc;

use refold_migrations::LEDGER;
use refold_platform::database::DatabaseUrl;
use refold_platform::http::Streams;
use refold_platform::{Api, Running, ServeOptions, Service, ServiceName, StartError, idempotency};
pub use routes::replies;
use sqlx::PgPool;
use tokio::net::TcpListener;
use tokio::sync::Notify;

use crate::writer::Writer;

#[derive(Clone, Debug, clap::Args)]
pub struct IngestOptions {
    /// Rerun workers in this process
    #[arg(long, default_value_t = 1, value_name = "N")]
    pub rerun_workers: u8,
    /// Attempts before a failing rerun is dead
    #[arg(long, default_value_t = 5, value_name = "N", value_parser = clap::value_parser!(i32).range(1..))]
    pub rerun_attempts: i32,
    /// Records that may wait for one ledger before more are answered 429
    #[arg(long, default_value_t = 50_000, value_name = "N")]
    pub max_queue: usize,
}

/// What the routes and the workers share.
struct Ingest {
    pool: PgPool,
    streams: Streams,
    writer: Arc<Writer>,
    /// Spares this process's workers the wait for their next poll.
    reruns_queued: Notify,
}

pub async fn start(
    listener: TcpListener,
    database: &DatabaseUrl,
    serve: ServeOptions,
    options: IngestOptions,
) -> Result<Running, StartError> {
    let service = Service::open(ServiceName::Ingest, LEDGER, &listener, database, serve).await?;
    let ingest = Arc::new(Ingest {
        pool: service.pool.clone(),
        streams: Streams::new(&service),
        writer: Writer::start(&service, options.max_queue),
        reruns_queued: Notify::new(),
    });
    for _ in 0..options.rerun_workers {
        service
            .tasks
            .spawn_on(worker::run(ingest.clone(), service.clone(), options.rerun_attempts), writer::THREADS.handle());
    }
    service.background(idempotency::keep_tidy(service.pool.clone()));

    let (routes, document) = routes::all();
    let gauges = gauges::of(service.pool.clone());
    Ok(service.serve(listener, Api { routes: routes.with_state(ingest), document, pages: Default::default(), gauges }))
}

pub fn openapi() -> serde_json::Value {
    routes::all().1
}
