//! Shards that move, and nodes that crash, while ledgers are written and read.

use std::collections::HashSet;
use std::sync::Mutex;

use futures_util::StreamExt;
use futures_util::future::join_all;
use refold_platform::cluster::Cluster;

use super::{passes, stack_on};
use crate::support::citus::{Citus, SHARED, crash, host};
use crate::support::*;

const LEDGERS: usize = 200;
const CLIENTS: usize = 6;

/// Writes to one ledger after another, for ever, and notes `ledger id revision` of what is acknowledged.
async fn keep_writing(client: usize, ingest: &Api, acknowledged: &Mutex<Vec<String>>) {
    for number in 0.. {
        let ledger = format!("shop-{}", (number / 2 + client / 2 * 67) % LEDGERS);
        // Each new movement is then amended.
        let id = format!("m{client}-{}", number / 2);
        let revision = number % 2 + 1;
        let movement = record(&format!("{id} {revision} receipt BOLT 2026-01-{:02} {revision}", number % 28 + 1));
        let answer = ingest.on(&ledger).post("~/movements", movement).await;
        match answer.status {
            200 => acknowledged.lock().unwrap().push(format!("{ledger} {id} {revision}")),
            _ => assert_eq!(answer.status, 503, "{}", answer.text),
        }
    }
}

/// Restarting blocks, so it is done aside while the clients go on.
async fn revived(mut node: Cluster) -> Cluster {
    tokio::task::spawn_blocking(move || node.revive().map(|()| node).unwrap()).await.unwrap()
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn nothing_acknowledged_is_lost_through_a_rebalance_and_the_crashes_of_a_worker_and_the_coordinator() {
    let mut citus = Citus::start();
    let stack = stack_on(&citus.only_database().await).await;
    let db = &stack.db;
    let replica = Service::start("ingest", &db.url, &[]).await;
    let ledgers = Vec::from_iter((0..LEDGERS).map(|number| format!("shop-{number}")));
    for ledger in &ledgers {
        stack.ingest.on(ledger).send("PUT", "~", json!({})).await.ok();
    }

    let acknowledged = Mutex::new(Vec::new());
    let replicas = [&stack.ingest, &replica];
    let load = join_all((0..CLIENTS).map(|client| keep_writing(client, replicas[client % 2], &acknowledged)));
    let more_acknowledged = async |more| {
        let before = acknowledged.lock().unwrap().len();
        until("writes are acknowledged", async || acknowledged.lock().unwrap().len() > before + more).await;
    };
    let faults = async {
        more_acknowledged(LEDGERS * 4).await;
        citus.add_worker(db).await;
        db.execute("SELECT rebalance_table_shards()").await;
        let on_new_worker = format!("pg_dist_shard_placement WHERE nodename = '{}'", host(&citus.workers[2]));
        assert!(db.count(&on_new_worker).await > 0);
        more_acknowledged(LEDGERS).await;

        let worker = citus.workers.pop().unwrap();
        crash(&worker);
        more_acknowledged(LEDGERS).await;
        let worker = revived(worker).await;
        more_acknowledged(LEDGERS).await;

        crash(&citus.coordinator);
        let coordinator = revived(citus.coordinator).await;
        more_acknowledged(LEDGERS).await;
        (coordinator, citus.workers, worker)
    };
    let _nodes = tokio::select! {
        nodes = faults => nodes,
        _ = load => unreachable!(),
    };

    let stored = "SELECT l.name, r.id, r.revision FROM ledger.records r JOIN ledger.ledgers l ON l.id = r.ledger";
    let stored = HashSet::<String>::from_iter(db.rows(stored).await);
    let acknowledged = acknowledged.into_inner().unwrap();
    assert_eq!(Vec::from_iter(acknowledged.iter().filter(|record| !stored.contains(*record))), [""; 0]);
    let written = HashSet::<&str>::from_iter(acknowledged.iter().filter_map(|record| record.split(' ').next()));
    assert_eq!(written.len(), LEDGERS);
    for (table, follows) in [
        ("commits", "commit = lag(commit, 1, 0::bigint) OVER w + 1 AND after = lag(sequence, 1, 0::bigint) OVER w"),
        ("outbox", "after = lag(through, 1, 0::bigint) OVER w"),
    ] {
        let window = "WINDOW w AS (PARTITION BY ledger ORDER BY commit, after)";
        let gaps = format!("(SELECT {follows} AS follows FROM ledger.{table} {window}) rows WHERE NOT follows");
        assert_eq!(db.count(&gaps).await, 0, "{table}");
    }
    futures_util::stream::iter(&ledgers).for_each_concurrent(2, |ledger| passes(&stack, ledger)).await;
}

/// A snapshot is one worker's. If the ledger moved meanwhile, the rest of it would be read as of a later moment.
#[tokio::test]
#[ignore = "needs Citus"]
async fn a_shard_does_not_move_from_under_a_snapshot() {
    let stack = stack_on(&SHARED.distributed_database().await).await;
    stack.example().await;
    let db = &stack.db;
    let from = SHARED.worker_of(db, "ledger", "default").await;
    let [source, target] = [from, 1 - from].map(|place| host(&SHARED.workers[place]));
    let snapshot = db.hold("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT FROM ledger.head('default')").await;

    let moving = format!(
        "SELECT citus_move_shard_placement(get_shard_id_for_distribution_column('ledger.ledgers', 1),
                                           '{source}', 5432, '{target}', 5432, 'block_writes')"
    );
    tokio::join!(db.execute(&moving), async {
        let waiting = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";
        until("the move waits", async || db.count(waiting).await > 0).await;
        drop(snapshot);
    });
    assert_eq!(SHARED.worker_of(db, "ledger", "default").await, 1 - from);
    stack.correct().await;
    stack.passes().await;
}
