//! Statements are planned once, while the tables may still be empty. They must stay probes as the tables grow.

use crate::support::*;

const ROUNDS: usize = 100;

/// Writes of each kind, each to a key of its own, so that none has a reason to read what the others stored.
async fn write_all_kinds(ingest: &Api) {
    for n in 0..ROUNDS {
        let keyed = |kind: &str, request: reqwest::RequestBuilder| {
            Answer::to(request.header("idempotency-key", format!("{kind}{n}")))
        };
        let movement = |line: String| ingest.request("POST", "~/movements").json(&record(&line));
        let settings = json!({ "item": format!("K{n}"), "location": "main", "threshold": 5 });
        keyed("settings", ingest.request("PATCH", "~/keys").json(&settings)).await.ok();
        Answer::to(movement(format!("a{n} 1 receipt K{n} 2026-01-01 9"))).await.ok();
        Answer::to(movement(format!("c{n} 1 issue K{n} 2026-06-01T13:00:00 1"))).await.ok();
        keyed("count", movement(format!("b{n} 1 count K{n} 2026-06-01T12:00:00 4"))).await.ok();
        keyed("amend", movement(format!("a{n} 2 transfer K{n} 2025-01-01 2 north"))).await.ok();
    }
}

/// `before` runs on the empty tables, to give the planner another idea of them.
async fn assert_reads_follow_writes(before: &str) {
    let mut stack = Stack::start().await;
    stack.db.execute(before).await;
    write_all_kinds(&stack.ingest).await;
    stack.catch_up().await;

    tokio::join!(stack.ingest.kill(), stack.relay.kill(), stack.view.kill());
    stack.db.until_sessions_have_ended().await;
    let of_ledger =
        ["commits", "records", "settings", "keys", "pages", "outbox", "replies"].map(|name| format!("ledger.{name}"));
    for table in of_ledger.iter().map(String::as_str).chain(["view.facts"]) {
        let written = stack.db.statistic(table, "n_tup_ins").await;
        let read = stack.db.rows_read(table).await;
        assert!(written >= ROUNDS && read <= 20 * written, "{table}: {read} rows read for {written} written");
    }
}

#[tokio::test]
async fn writes_and_deliveries_scan_no_table_that_was_new() {
    assert_reads_follow_writes("SELECT").await;
}

#[tokio::test]
async fn writes_and_deliveries_scan_no_table_that_was_analysed_while_empty() {
    assert_reads_follow_writes("VACUUM ANALYZE").await;
}
