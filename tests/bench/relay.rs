//! Draining a backlog to a receiver that does nothing.

use std::time::Instant;

use axum::body::Bytes;

use crate::load::{self, adjustment};
use crate::rig::{self, Alone};
use crate::support::{json, until};
use crate::table::{Table, Target};
use crate::{Options, peers};

pub async fn measure(options: &Options, table: &mut Table) {
    let folder = peers::install_graphile().await;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(async |_: Bytes| ())).into_future());

    // Commits of 20 movements, each on its own key, as a busy ingest makes them.
    let alone = Alone::start().await;
    load::bulk(
        &alone.ingest,
        (0..5_000).map(|commit| {
            (commit * 20..commit * 20 + 20).map(|n| adjustment(n, 1, n % 10_000, "2026-01-01", 1)).collect()
        }),
    )
    .await;
    let stack = alone.with_the_rest().await;
    let events = stack.ingest.get("~").await.ok()["sequence"].as_i64().unwrap();

    for _ in 0..options.rounds {
        let graphile = peers::graphile(&folder, events, 1).await.max(peers::graphile(&folder, events, 2).await);
        for (max_events, terms) in [(Some(500), "500 events a batch"), (None, "with its default settings")] {
            let started = Instant::now();
            stack
                .relay
                .send(
                    "PUT",
                    "~/subscriptions/drain",
                    json!({ "url": url, "start": "beginning", "max_events": max_events }),
                )
                .await
                .ok();
            until("it has drained", async || stack.relay.get("~/subscriptions/drain").await.ok()["lag"] == 0).await;
            let (rate, work) = (
                events as f64 / started.elapsed().as_secs_f64(),
                format!("Relay to a receiver that does nothing, {terms}"),
            );
            table.compare(
                &work,
                "graphile-worker, 500 jobs a batch, best of 1 or 2 processes",
                "/s",
                Target::AtLeast(3.0),
                rate,
                graphile,
            );
            stack.relay.send("DELETE", "~/subscriptions/drain", json!({})).await.ok();
        }
    }
    rig::finish(stack, table).await;
}
