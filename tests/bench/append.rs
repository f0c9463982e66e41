//! One movement a request.

use std::time::{Duration, Instant};

use rand::random_range;

use crate::load::{self, Connection, adjustment};
use crate::rig::{self, Alone};
use crate::table::{Table, Target, mean, median, quantile};
use crate::{Options, peers};

/// As the baseline's: a random id on one of 10,000 keys.
fn append(key: u32, quantity: i64) -> String {
    adjustment(format!("m{}", random_range(1..9_000_000_000_000_000_u64)), 1, key, "2026-01-01", quantity)
}

fn any_append() -> String {
    append(random_range(1..=10_000), random_range(-20..=20))
}

pub async fn measure(options: &Options, table: &mut Table) {
    for _ in 0..options.rounds {
        let mut rates = Vec::new();
        for clients in [1, 8, 64] {
            rates.push(peers::baseline("append", clients, options.seconds).await);
        }
        let (best, latency) = (rates.iter().copied().fold(0.0, f64::max), 1e3 / rates[0]);
        let against = "the baseline's best at 1, 8 or 64 clients";

        let alone = Alone::like_the_baseline().await;
        let started = Instant::now();
        let times = load::run(&alone.ingest, 64, options.length(), any_append).await;
        let rate = times.len() as f64 / started.elapsed().as_secs_f64();
        table.compare(
            "One movement a request, 64 connections; ingest alone",
            against,
            "/s",
            Target::AtLeast(3.0),
            rate,
            best,
        );
        table.figure("p99, 64 connections; ingest alone", "ms", quantile(&times, 0.99));
        let single = load::run(&alone.ingest, 1, options.length(), any_append).await;
        let started = Instant::now();
        let keyed = load::run_with(true, &alone.ingest, 64, options.length(), any_append).await.len() as f64;
        let keyed = keyed / started.elapsed().as_secs_f64();
        rig::finish(alone.with_the_rest().await, table).await;

        let stack = Alone::like_the_baseline().await.with_the_rest().await;
        let started = Instant::now();
        let times = load::run(&stack.ingest, 64, options.length(), any_append).await;
        rig::caught_up(&stack).await;
        let rate = times.len() as f64 / started.elapsed().as_secs_f64();
        table.compare(
            "The same with all three services, until the view has it all",
            against,
            "/s",
            Target::AtLeast(1.5),
            rate,
            best,
        );
        table.figure("p99, 64 connections; all three services", "ms", quantile(&times, 0.99));

        table.compare(
            "64 connections, each request with an `Idempotency-Key`; ingest alone",
            against,
            "/s",
            Target::None,
            keyed,
            best,
        );
        table.compare(
            "One connection; ingest alone",
            "the baseline with 1 client",
            "ms",
            Target::AtMost(2.0),
            mean(&single),
            latency,
        );
        table.figure("p99, one connection; ingest alone", "ms", quantile(&single, 0.99));
        let single = load::run(&stack.ingest, 1, options.length(), any_append).await;
        table.compare(
            "One connection; all three services",
            "the baseline with 1 client",
            "ms",
            Target::None,
            mean(&single),
            latency,
        );

        let (mut ingest, mut view, mut times) =
            (Connection::to(&stack.ingest).await, Connection::to(&stack.view).await, Vec::new());
        for key in 1..=100 {
            tokio::time::sleep(Duration::from_millis(25)).await;
            times.push(ingest.write_and_see(&mut view, key, &append(key, 1)).await);
        }
        let (replied, seen): (Vec<_>, Vec<_>) = times.into_iter().unzip();
        table.compare(
            "One write on an idle stack, until the view shows it",
            "its own reply",
            "ms",
            Target::AtMost(5.0),
            median(&seen),
            median(&replied),
        );
        table.figure("p99, idle write until the view shows it", "ms", quantile(&seen, 0.99));
        rig::finish(stack, table).await;
    }
}
