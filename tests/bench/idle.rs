//! What ledgers cost while nothing happens in them. Each has one movement, and one in ten a subscriber.

use std::ops::Range;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use futures_util::StreamExt;

use crate::append::ways_to_the_view;
use crate::rig::{self, Alone};
use crate::support::{Stack, json, records, until};
use crate::table::{Table, Target, median};
use crate::{Options, cpu};

/// Long enough for the check of the idle views, which comes once a minute.
const WATCH: Duration = Duration::from_secs(60);

pub async fn measure(options: &Options, table: &mut Table) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(async |_: Bytes| ())).into_future());

    let stack = Alone::start().await.with_the_rest().await;
    let mut beside_none = Vec::new();
    for _ in 0..options.rounds {
        beside_none.push(median(&ways_to_the_view(&stack).await.1));
    }

    add_ledgers(&stack, 0..1_000, &url).await;
    let (wal_bytes, _) = watch(&stack).await;
    table.compare("WAL of 1,000 idle ledgers", "the limit", "kB/s", Target::AtMost(1.0), wal_bytes / 1e3, 5.0);

    add_ledgers(&stack, 1_000..10_000, &url).await;
    let (_, cores) = watch(&stack).await;
    let work = "CPU of the services and PostgreSQL with 10,000 idle ledgers";
    table.compare(work, "the limit", "% of a core", Target::AtMost(1.0), cores * 100.0, 5.0);
    for beside_none in beside_none {
        let beside_many = median(&ways_to_the_view(&stack).await.1);
        let work = "A write's way to the view beside 10,000 idle ledgers";
        table.compare(work, "beside none", "ms", Target::AtMost(1.5), beside_many, beside_none);
    }
    stack.cli(&["verify", "--ledger", "idle-9999"]).await.ok();
    rig::finish(stack, table).await;
}

async fn add_ledgers(stack: &Stack, numbers: Range<u32>, subscriber: &str) {
    let add = async |number: u32| {
        let ledger = format!("idle-{number}");
        let ingest = stack.ingest.on(&ledger);
        ingest.send("PUT", "~", json!({})).await.ok();
        ingest.post("~/movements", records(&["R1 1 receipt BOLT 2026-01-01 5"])).await.ok();
        if number.is_multiple_of(10) {
            let terms = json!({ "url": subscriber, "start": "beginning" });
            stack.relay.on(&ledger).send("PUT", "~/subscriptions/shop", terms).await.ok();
        }
    };
    let subscriptions = i64::from(1 + numbers.end + numbers.end / 10);
    futures_util::stream::iter(numbers).for_each_concurrent(4, add).await;
    let delivered = "ledger.subscriptions s JOIN ledger.ledgers l ON l.id = s.ledger WHERE s.sequence = l.sequence";
    until("everything is delivered", async || stack.db.count(delivered).await == subscriptions).await;
    // Autovacuum would do this during the watch.
    stack.db.execute("VACUUM ANALYZE").await;
}

/// Bytes of WAL a second, and the cores in use.
async fn watch(stack: &Stack) -> (f64, f64) {
    let number = async |sql: &str| stack.db.rows(sql).await[0].parse::<f64>().unwrap();
    let postgres = number("SELECT split_part(pg_read_file('postmaster.pid'), chr(10), 1)").await as u32;
    let services = [&stack.ingest, &stack.relay, &stack.view].map(|service| service.process.pid());
    let cpu_seconds = || cpu::of_family(postgres) + services.map(cpu::of).iter().sum::<f64>();
    let wal = "SELECT pg_current_wal_insert_lsn() - '0/0'";

    let wal_before = number(wal).await;
    let cpu_before = cpu_seconds();
    let started = Instant::now();
    tokio::time::sleep(WATCH).await;
    let seconds = started.elapsed().as_secs_f64();
    let cores = (cpu_seconds() - cpu_before) / seconds;
    ((number(wal).await - wal_before) / seconds, cores)
}
