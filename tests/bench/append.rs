//! One movement a request.

use std::time::{Duration, Instant};

use rand::random_range;

use crate::load::{self, Connection, adjustment};
use crate::rig::{self, Alone};
use crate::support::{Service, Stack};
use crate::table::{Table, Target, mean, median, quantile};
use crate::{Options, peers};

const BEST: &str = "the baseline's best at 1, 8 or 64 clients";
const ONE_CLIENT: &str = "the baseline with 1 client";
const MANY_KEYS: u32 = 200_000;

struct Baseline {
    best_rate: f64,
    one_client_ms: f64,
}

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
        let baseline = Baseline { best_rate: rates.iter().copied().fold(0.0, f64::max), one_client_ms: 1e3 / rates[0] };
        ingest_alone(options, &baseline, table).await;
        with_idempotency_keys(options, &baseline, table).await;
        beside_a_blocked_key(options, &baseline, table).await;
        over_many_keys(options, &baseline, table).await;
        all_three_services(options, &baseline, table).await;
    }
}

async fn ingest_alone(options: &Options, baseline: &Baseline, table: &mut Table) {
    let alone = Alone::like_the_baseline().await;
    let ingest = &alone.ingest.api;
    let started = Instant::now();
    let times = load::run(ingest, 64, options.length(), any_append).await;
    let rate = times.len() as f64 / started.elapsed().as_secs_f64();
    let work = "One movement a request, 64 connections; ingest alone";
    table.compare(work, BEST, "/s", Target::AtLeast(4.0), rate, baseline.best_rate);
    table.figure("p99, 64 connections; ingest alone", "ms", quantile(&times, 0.99));

    let times = load::run(ingest, 1, options.length(), any_append).await;
    let work = "One connection; ingest alone";
    table.compare(work, ONE_CLIENT, "ms", Target::AtMost(2.0), mean(&times), baseline.one_client_ms);
    table.figure("p99, one connection; ingest alone", "ms", quantile(&times, 0.99));

    let second = Service::start("ingest", &alone.db.url, &[]).await;
    for _ in 0..4 {
        let one = load::rate(false, &[ingest], options.length() / 4, any_append).await;
        let two = load::rate(false, &[ingest, &second], options.length() / 4, any_append).await;
        table.compare("64 connections through two replicas", "one replica", "/s", Target::AtLeast(0.9), two, one);
    }
    drop(second);
    rig::finish(alone.with_the_rest().await, table).await;
}

async fn with_idempotency_keys(options: &Options, baseline: &Baseline, table: &mut Table) {
    let alone = Alone::like_the_baseline().await;
    let rate = load::rate(true, &[&alone.ingest], options.length(), any_append).await;
    let work = "64 connections, each request with an `Idempotency-Key`; ingest alone";
    table.compare(work, BEST, "/s", Target::AtLeast(3.0), rate, baseline.best_rate);
    rig::finish(alone.with_the_rest().await, table).await;
}

async fn beside_a_blocked_key(options: &Options, baseline: &Baseline, table: &mut Table) {
    let alone = Alone::like_the_baseline().await;
    let mut connection = Connection::to(&alone.ingest).await;
    let contested = |revision, quantity| adjustment("contested", revision, 0, "2026-01-01", quantity);
    connection.write(&(contested(1, 1) + &contested(1, 2))).await;
    assert_eq!(alone.ingest.get("~").await.ok()["blocked_keys"], 1);

    let rate = load::rate(false, &[&alone.ingest], options.length(), any_append).await;
    let work = "64 connections with one blocked key in the ledger; ingest alone";
    table.compare(work, BEST, "/s", Target::AtLeast(3.0), rate, baseline.best_rate);
    connection.write(&contested(2, 1)).await;
    rig::finish(alone.with_the_rest().await, table).await;
}

/// Far more than ingest's cache holds.
async fn over_many_keys(options: &Options, baseline: &Baseline, table: &mut Table) {
    let alone = Alone::start().await;
    alone.add_keys(1..=MANY_KEYS).await;
    alone.db.execute("VACUUM ANALYZE").await;
    alone.db.execute("CHECKPOINT").await;
    let anywhere = || append(random_range(1..=MANY_KEYS), random_range(-20..=20));
    let rate = load::rate(false, &[&alone.ingest], options.length(), anywhere).await;
    let work = "64 connections over 200,000 keys; ingest alone";
    table.compare(work, BEST, "/s", Target::AtLeast(3.0), rate, baseline.best_rate);
    rig::finish(alone.with_the_rest().await, table).await;
}

async fn all_three_services(options: &Options, baseline: &Baseline, table: &mut Table) {
    let stack = Alone::like_the_baseline().await.with_the_rest().await;
    let started = Instant::now();
    let times = load::run(&stack.ingest, 64, options.length(), any_append).await;
    rig::caught_up(&stack).await;
    let rate = times.len() as f64 / started.elapsed().as_secs_f64();
    let work = "64 connections with all three services, until the view has it all";
    table.compare(work, BEST, "/s", Target::AtLeast(1.5), rate, baseline.best_rate);
    table.figure("p99, 64 connections; all three services", "ms", quantile(&times, 0.99));

    let times = load::run(&stack.ingest, 1, options.length(), any_append).await;
    let work = "One connection; all three services";
    table.compare(work, ONE_CLIENT, "ms", Target::None, mean(&times), baseline.one_client_ms);

    let (replied, seen) = ways_to_the_view(&stack).await;
    let work = "One write on an idle stack, until the view shows it";
    table.compare(work, "its own reply", "ms", Target::AtMost(5.0), median(&seen), median(&replied));
    table.figure("p99, idle write until the view shows it", "ms", quantile(&seen, 0.99));
    rig::finish(stack, table).await;
}

/// Of 100 writes with pauses between them: each one's time until its reply, and until the view shows it.
pub async fn ways_to_the_view(stack: &Stack) -> (Vec<f64>, Vec<f64>) {
    let mut ingest = Connection::to(&stack.ingest).await;
    let mut view = Connection::to(&stack.view).await;
    let mut times = Vec::new();
    for key in 1..=100 {
        tokio::time::sleep(Duration::from_millis(25)).await;
        times.push(ingest.write_and_see(&mut view, key, &append(key, 1)).await);
    }
    times.into_iter().unzip()
}
