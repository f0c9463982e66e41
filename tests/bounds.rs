//! What the bounds on memory do to requests. The benchmark's `bounds` part measures the memory itself.

use futures_util::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::floods::*;
use crate::support::*;

/// Enough keys with 1,000 threshold changes to make a commit heavy, and to fill more than a page.
const HEAVY_KEYS: usize = 130;

async fn ingest() -> (Service, Database) {
    let db = Database::new().await;
    (Service::start("ingest", &db.url, &[]).await, db)
}

/// With a history of 8 MB, which is more than the sockets hold.
async fn long_ledger(ingest: &Api, name: &str) -> Api {
    let ledger = ingest.on(name);
    ledger.send("PUT", "~", json!({})).await.ok();
    ledger.post_text("~/movements", NDJSON, long_notes("m", 4_000)).await.ok();
    ledger
}

/// Once each has begun.
async fn unread_streams(ledger: &Api, count: usize) -> Vec<TcpStream> {
    let sockets = join_all((0..count).map(|_| ask_without_reading(ledger, "/history"))).await;
    for socket in &sockets {
        socket.peek(&mut [0]).await.unwrap();
    }
    sockets
}

#[tokio::test]
async fn a_refusal_lists_the_first_faults_and_counts_them_all() {
    let (ingest, _db) = ingest().await;
    let alone = ingest.post_text("~/movements", NDJSON, unknown_fields(1)).await.refused(422, "invalid_records");
    let faults_each = alone["errors"].as_array().unwrap().len();

    let problem = ingest.post_text("~/movements", NDJSON, unknown_fields(100)).await.refused(422, "invalid_records");
    assert_eq!(problem["errors"].as_array().unwrap().len(), 1_000);
    assert_eq!(problem["errors"][999]["index"], 999 / faults_each);
    assert!(problem["detail"].as_str().unwrap().ends_with(&format!("(and {} more)", 100 * faults_each - 1)));
}

#[tokio::test]
async fn past_its_room_for_faults_quarantine_keeps_each_record_with_its_first() {
    let (ingest, db) = ingest().await;
    let written = ingest.post_text("~/movements?on_invalid=quarantine", NDJSON, unknown_fields(1_000)).await.ok();
    let faults = |index: usize| written["results"][index]["errors"].as_array().unwrap().len();
    assert!(faults(0) > 60);
    assert_eq!(faults(999), 1);
    assert_eq!(db.count("ledger.quarantine").await, 1_000);
}

#[tokio::test]
async fn quarantine_stores_a_long_record_whole_and_lists_its_start() {
    let (ingest, db) = ingest().await;
    let raw = json!({ "note": "n".repeat(2 << 20) }).to_string();
    ingest.post_text("~/movements?on_invalid=quarantine", NDJSON, raw.clone()).await.ok();
    assert_eq!(db.rows("SELECT length(raw) FROM ledger.quarantine").await, [raw.len().to_string()]);
    assert!(ingest.list("~/quarantine", "raw").await == [&raw[..1 << 20]]);
}

#[tokio::test]
async fn an_upload_that_stalls_gives_way_to_a_waiting_one() {
    let (ingest, _db) = ingest().await;
    let mut stalled = TcpStream::connect(ingest.url.trim_start_matches("http://")).await.unwrap();
    let head = "POST /v1/ledgers/default/movements HTTP/1.1\r\nhost: localhost\r\nexpect: 100-continue\r\n\
                content-type: application/json\r\ncontent-length: 33554432\r\n\r\n";
    stalled.write_all(head.as_bytes()).await.unwrap();
    stalled.peek(&mut [0]).await.unwrap();

    ingest.post_text("~/movements", NDJSON, long_notes("m", 100)).await.ok();
    let mut reply = String::new();
    stalled.read_to_string(&mut reply).await.unwrap();
    assert!(reply.contains("503 Service Unavailable") && reply.contains("too slowly"), "{reply}");
}

#[tokio::test]
async fn a_heavy_commit_is_stored_whole_and_reaches_the_view() {
    let stack = Stack::start().await;
    set_threshold_changes(&stack.ingest, HEAVY_KEYS).await;
    let before = stack.ingest.get("~").await.ok();
    stack.ingest.send("PATCH", "~/keys?dry_run=true", openings(HEAVY_KEYS, 7)).await.ok();
    assert_eq!(stack.ingest.get("~").await.ok(), before);

    let written = stack.ingest.send("PATCH", "~/keys?include=events", openings(HEAVY_KEYS, 5_000)).await.ok();
    assert_eq!(written["commit"], 2);
    let first = before["sequence"].as_i64().unwrap() + 1;
    let listed = pluck(&written["events"], "sequence");
    let last = first + listed.len() as i64 - 1;
    assert_eq!(listed, Vec::from_iter((first..=last).map(|sequence| sequence.to_string())));
    assert_eq!(written["more_events"], written["sequence"] != last);

    stack.catch_up().await;
    for service in [&stack.ingest, &stack.view] {
        assert_eq!(service.list_by_pages("~/keys", "opening", 1_000).await, ["5000"; HEAVY_KEYS]);
    }
    for (table, rows) in [("settings", 2 * HEAVY_KEYS), ("keys", HEAVY_KEYS)] {
        let whole = format!("ledger.{table} WHERE jsonb_array_length(threshold_changes) = 1000");
        assert_eq!(stack.db.count(&whole).await, rows as i64);
    }
    stack.verify(&[], "PASS").await;
}

#[tokio::test]
async fn a_few_records_make_a_heavy_commit_on_keys_with_many_threshold_changes() {
    let stack = Stack::start().await;
    set_threshold_changes(&stack.ingest, HEAVY_KEYS).await;
    let receipt = |key| record(&format!("r{key} 1 receipt {key:04} 2026-01-01 3"));
    for _ in 0..2 {
        let written = stack.ingest.post("~/movements", (0..HEAVY_KEYS).map(receipt).collect()).await.ok();
        assert_eq!(written["commit"], 2);
    }
    assert_eq!(stack.viewed("~/balances?from=2026-01-01", "close").await, ["3"; HEAVY_KEYS]);
}

#[tokio::test]
async fn a_refused_patch_of_many_keys_names_its_first_fault_and_stores_nothing() {
    let (ingest, db) = ingest().await;
    set_threshold_changes(&ingest, 1).await;
    let full = json!({ "item": "0000", "location": "main", "threshold": 1, "threshold_from": "2030-01-01" });
    let mut patches = openings(600, 1).as_array().unwrap().clone();
    patches.insert(550, full);
    let problem = ingest.send("PATCH", "~/keys", patches.into()).await.refused(422, "invalid_records");
    assert_eq!(pluck(&problem["errors"], "index code"), ["550 too_many"]);
    assert_eq!(db.count("ledger.settings").await, 1);
}

#[tokio::test]
async fn a_page_of_long_rows_ends_early_and_the_next_goes_on() {
    let (ingest, _db) = ingest().await;
    ingest.post_text("~/movements", NDJSON, long_notes("m", 2_500)).await.ok();
    assert!(ingest.list("~/movements?limit=10000", "id").await.len() < 2_500);
    let ids = Vec::from_iter((0..2_500).map(|id| format!("m{id:05}")));
    assert_eq!(ingest.list_by_pages("~/movements", "id", 10_000).await, ids);
}

#[tokio::test]
async fn a_page_of_long_conflicts_ends_between_two_of_them() {
    let (ingest, _db) = ingest().await;
    for kind in ["receipt", "issue"] {
        ingest.post_text("~/movements", NDJSON, long_notes("m", 1_200).replace("receipt", kind)).await.ok();
    }
    let page = ingest.get("~/conflicts?limit=10000").await.ok();
    let conflicts = page["data"].as_array().unwrap();
    assert!(conflicts.len() < 1_200);
    assert!(conflicts.iter().all(|conflict| conflict["contents"].as_array().unwrap().len() == 2));
    assert_eq!(ingest.list_by_pages("~/conflicts", "id", 10_000).await.len(), 1_200);
}

#[tokio::test]
async fn a_ledgers_unread_streams_leave_room_to_verify_another() {
    let stack = Stack::start().await;
    stack.example().await;
    let _unread = unread_streams(&long_ledger(&stack.ingest, "long").await, 4).await;
    stack.passes().await;
}

#[tokio::test]
async fn an_unread_stream_gives_way_to_a_waiting_one() {
    let db = Database::new().await;
    let ingest = Service::start("ingest", &db.url, &["--connections", "2"]).await;
    let mut unread = unread_streams(&long_ledger(&ingest, "long").await, 1).await;

    until("the stream has given way", async || ingest.get("~/history").await.status == 200).await;
    let mut received = Vec::new();
    let _ = unread[0].read_to_end(&mut received).await;
    assert!(!String::from_utf8_lossy(&received).contains(r#""kind":"count""#));
}

#[tokio::test]
async fn unread_pages_give_way_to_a_reader_of_the_same_ledger() {
    let (ingest, _db) = ingest().await;
    let ledger = long_ledger(&ingest, "long").await;
    let unread = join_all((0..3).map(|_| ask_without_reading(&ledger, "/movements?limit=10000"))).await;
    for socket in &unread {
        socket.peek(&mut [0]).await.unwrap();
    }
    assert!(ledger.list("~/movements?limit=10000", "id").await.len() > 1_000);
}

#[tokio::test]
async fn a_ledgers_waiting_readers_leave_a_quarter_of_the_requests_to_others() {
    let stack = Stack::with(&[], &["--max-requests", "4"]).await;
    stack.ingest.on("other").send("PUT", "~", json!({})).await.ok();
    let waiting = join_all((0..4).map(|_| ask_without_reading(&stack.relay, "/events?wait=60"))).await;
    let answered = waiting.iter().map(|socket| Box::pin(socket.readable()));
    futures_util::future::select_all(answered).await.0.unwrap();

    stack.relay.get("~/events").await.refused(429, "ledger_busy");
    stack.relay.on("other").get("~/events").await.ok();
}
