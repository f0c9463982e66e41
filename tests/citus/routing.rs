//! What the workers' own statistics say of a ledger's writes and deliveries.

use refold_platform::cluster::Cluster;

use super::{a_ledger_on_each_worker, stack_on};
use crate::support::citus::SHARED;
use crate::support::receiver::{Behaviour, Receiver};
use crate::support::*;

/// Each is known by a piece of its text. They look at all ledgers, on a timer, and no write or delivery waits for them.
const POLLS: [&str; 4] = [
    "due_at OPERATOR(pg_catalog.<=)",        // reruns that are due
    "sequence FROM ledger.ledgers_",         // heads, in case a hint was lost
    "array_agg(id)",                         // the same
    "expires_at OPERATOR(pg_catalog.<) now", // expired replies
];

/// The statements that a worker has run for this database, and how often.
async fn statements(worker: &Cluster, db: &Database) -> Vec<(usize, String)> {
    let sql = "SELECT calls, query FROM pg_stat_statements
               WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())";
    let rows = Database::named(worker, &db.name).rows(sql).await;
    let split = rows.iter().map(|row| row.split_once(' ').unwrap());
    split.map(|(calls, query)| (calls.parse().unwrap(), query.to_owned())).collect()
}

fn calls(statements: &[(usize, String)], piece: &str) -> usize {
    statements.iter().filter(|(_, query)| query.contains(piece)).map(|(calls, _)| calls).sum()
}

/// One of each way to commit. Gives their number.
async fn write_all_kinds(ingest: &Api) -> usize {
    let keyed = |request: reqwest::RequestBuilder, key| Answer::to(request.header("idempotency-key", key));
    let movement = |path, line| ingest.request("POST", path).json(&record(line));
    Answer::to(movement("~/movements", "a 1 receipt BOLT 2026-01-02 9 cost=9")).await.ok();
    keyed(movement("~/movements", "b 1 count BOLT 2026-06-01 4"), "optimistic").await.ok();
    keyed(movement("~/movements?include=events", "a 2 transfer BOLT 2025-01-01 2 north"), "locked").await.ok();
    ingest.send("PATCH", "~/keys", json!({ "item": "BOLT", "location": "main", "threshold": 5 })).await.ok();
    ingest.send("PUT", "~/documents/DN-1", document(1, &["1 receipt NUT 5"])).await.ok();
    let in_pieces = (0..600).map(|number| record(&format!("many{number} 1 receipt PIN 2026-02-01 1")));
    ingest.post("~/movements", in_pieces.collect()).await.ok();
    let with_invalid = records(&["c 1 receipt BOLT 2026-01-02 1", "d 1 receipt BOLT never 1"]);
    ingest.post("~/movements?on_invalid=quarantine", with_invalid).await.ok();
    let opening = |number| json!({ "item": format!("K{number}"), "location": "main", "opening": 1 });
    ingest.send("PATCH", "~/keys", (0..600).map(opening).collect()).await.ok();
    ingest.post("~/reruns", json!({ "action": "rebuild", "item": "NUT", "location": "main" })).await.ok();
    crate::valuation::fixtures::until_no_rerun_waits(ingest).await;
    9
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn writes_and_deliveries_keep_to_their_ledgers_own_shards_without_a_two_phase_commit() {
    let stack = stack_on(&SHARED.distributed_database().await).await;
    let db = &stack.db;
    let [name, _] = a_ledger_on_each_worker(&SHARED, &stack).await;
    let ingest = stack.ingest.on(&name);
    ingest.send("PATCH", "~", json!({ "valuation": { "currency": "EUR" } })).await.ok();
    crate::valuation::fixtures::until_no_rerun_waits(&ingest).await;
    let receiver = Receiver::start(Behaviour::Status(204)).await;
    stack.relay.on(&name).send("PUT", "~/subscriptions/shop", json!({ "url": receiver.url })).await.ok();
    db.execute("CREATE EXTENSION pg_stat_statements").await;
    let reset = "SELECT pg_stat_statements_reset(0, oid, 0) FROM pg_database WHERE datname = current_database()";
    db.execute(&format!("SELECT run_command_on_workers($${reset}$$)")).await;

    let commits = write_all_kinds(&ingest).await;
    let lags = async || stack.relay.on(&name).list("~/subscriptions", "lag").await;
    until("everything is delivered", async || lags().await == ["0", "0"]).await;
    let other_worker = async || statements(&SHARED.workers[1], db).await;
    until("a poll has come by", async || calls(&other_worker().await, POLLS[0]) > 0).await;

    assert_eq!(SHARED.worker_of(db, "ledger", &name).await, 0);
    let own = statements(&SHARED.workers[0], db).await;
    let other = other_worker().await;
    assert_eq!((calls(&own, "store_commit("), calls(&other, "store_commit(")), (commits, 0));
    assert_eq!(calls(&own, "PREPARE TRANSACTION") + calls(&other, "PREPARE TRANSACTION"), 0);

    let foreign_shards = format!(
        "SELECT shard_name(logicalrelid, shardid) FROM pg_dist_shard
         WHERE shardminvalue IS NOT NULL AND shardid NOT IN (
             SELECT get_shard_id_for_distribution_column(logicalrelid, id) FROM ledger.names WHERE name = '{name}' AND logicalrelid::text LIKE 'ledger.%'
             UNION
             SELECT get_shard_id_for_distribution_column(logicalrelid, id) FROM view.names WHERE name = '{name}' AND logicalrelid::text LIKE 'view.%'
         )"
    );
    let foreign_shards = db.rows(&foreign_shards).await;
    let on_foreign_shards =
        own.iter().chain(&other).filter(|(_, query)| foreign_shards.iter().any(|shard| query.contains(shard)));
    let (polls, strays): (Vec<_>, Vec<_>) =
        on_foreign_shards.partition(|(_, query)| POLLS.iter().any(|poll| query.contains(poll)));
    assert!(!polls.is_empty());
    assert!(strays.is_empty(), "{strays:#?}");
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn a_token_for_one_ledger_is_not_told_its_worker() {
    let stack = stack_on(&SHARED.distributed_database().await).await;
    let create = ["token", "create", "shop", "--role", "read", "--ledger", "default", "--database-url", &stack.db.url];
    let token = run(&mut refold(&create), b"").await.ok();
    let ingest = stack.ingest.with_token(token.trim());
    until("the token is needed", async || stack.ingest.get("~").await.status == 401).await;
    assert_eq!(ingest.get("~").await.ok()["worker"], Value::Null);
}
