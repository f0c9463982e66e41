//! What `on_negative=reject` costs a write.

use std::time::Instant;

use rand::random_range;

use crate::Options;
use crate::load::{self, adjustment};
use crate::rig::{self, Alone};
use crate::support::json;
use crate::table::{Table, Target};

/// Each takes 1 of the 100 that one of 10,000 keys opens with. So the guard judges every one, and refuses none.
fn taking() -> String {
    let id = format!("m{}", random_range(1..9_000_000_000_000_000_u64));
    adjustment(id, 1, random_range(1..=10_000), "2026-01-01", -1)
}

pub async fn measure(options: &Options, table: &mut Table) {
    for _ in 0..options.rounds {
        let alone = Alone::like_the_baseline().await;
        // In this order a steady drift of the machine favours neither.
        let mut plain = rate(&alone, "allow", options).await;
        let mut guarded = rate(&alone, "reject", options).await;
        guarded += rate(&alone, "reject", options).await;
        plain += rate(&alone, "allow", options).await;
        table.compare(
            "One movement a request with `on_negative=reject`, 64 connections; ingest alone",
            "the same without it",
            "/s",
            Target::AtLeast(0.8),
            guarded / 2.0,
            plain / 2.0,
        );
        rig::finish(alone.with_the_rest().await, table).await;
    }
}

async fn rate(alone: &Alone, on_negative: &str, options: &Options) -> f64 {
    alone.ingest.send("PATCH", "~", json!({ "policy": { "on_negative": on_negative } })).await.ok();
    let started = Instant::now();
    let writes = load::run(&alone.ingest, 64, options.length(), taking).await.len();
    writes as f64 / started.elapsed().as_secs_f64()
}
