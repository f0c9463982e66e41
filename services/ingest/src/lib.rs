//! Ingest: takes movements and settings over HTTP, and commits them with their results and events.
//!
//! The dependencies run one way: `routes` → `writer` → `store`. A write waits in its ledger's queue, and is then
//! committed by `writer/commit.rs`. A `worker` sends reruns down the same path.

mod checkpointer;
mod corrections;
mod explain;
mod explain_value;
mod gauges;
mod nearest;
mod past;
mod period;
mod present;
mod problems;
mod purger;
mod reports;
mod revert;
mod routes;
mod state;
mod store;
mod survey;
mod valuation;
mod worker;
mod writer;

use std::sync::Arc;

use axum::middleware::from_fn_with_state;
pub use refold_api::ingest as replies;
use refold_migrations::LEDGER;
use refold_platform::database::DatabaseUrl;
use refold_platform::http::{Reads, Streams};
use refold_platform::{Api, Running, ServeOptions, Service, ServiceName, StartError, idempotency};
use refold_protocol::MAX_FACTS;
use tokio::net::TcpListener;
use tokio::sync::Notify;

use crate::state::Ingest;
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
    /// Facts that one request may restate before it is answered 422
    #[arg(long, default_value_t = MAX_FACTS, value_name = "N")]
    pub max_facts: usize,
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
        workers: service.database.workers.clone(),
        streams: Streams::new(&service),
        writer: Writer::start(&service, options.max_queue, options.max_facts),
        reruns_queued: Notify::new(),
    });
    for _ in 0..options.rerun_workers {
        let worker = worker::run(ingest.clone(), service.clone(), options.rerun_attempts);
        service.tasks.spawn_on(worker, writer::THREADS.handle());
    }
    service.background(idempotency::keep_tidy(service.pool.clone()));
    service.background(purger::run(service.pool.clone()));

    let (pool, writer) = (service.pool.clone(), ingest.writer.clone());
    service.background(async move { checkpointer::run(pool, writer.samples()).await });

    let (routes, document) = routes::all();
    let routes = routes.route_layer(from_fn_with_state(Arc::new(Reads::new(&service)), routes::take_turns));
    let gauges = gauges::of(service.clone());
    Ok(service.serve(listener, Api { routes: routes.with_state(ingest), document, pages: Default::default(), gauges }))
}

pub fn openapi() -> serde_json::Value {
    routes::all().1
}
