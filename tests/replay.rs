//! `refold replay`: a ledger's history in a fresh ledger.

use crate::support::receiver::{Behaviour, Receiver};
use crate::support::workload::Workload;
use crate::support::*;

/// Replays into `copy`, checks the verdict and its exit code, and gives the report.
async fn replay(stack: &Stack, flags: &[&str], verdict: &str) -> Value {
    let output = stack.cli(&[&["replay", "--json", "--into", "copy"], flags].concat()).await;
    let code = match verdict {
        "PASS" => 0,
        "ERROR" => 2,
        _ => 1,
    };
    assert_eq!((output.json()["verdict"].as_str(), output.code), (Some(verdict), code), "{output:?}");
    output.json()
}

async fn closes(ingest: &Api, item: &str) -> Vec<String> {
    ingest.list(&format!("~/balances?item={item}&location=main"), "close").await
}

async fn assert_no_copy(stack: &Stack) {
    stack.ingest.on("copy").get("~").await.refused(404, "ledger_not_found");
}

#[tokio::test]
async fn a_replay_publishes_the_same_events_in_the_same_time_zone() {
    let stack = Stack::start().await;
    let berlin = stack.ingest.on("berlin");
    berlin.send("PUT", "~", json!({ "time_zone": "Europe/Berlin" })).await.ok();
    Workload::new(3).write(&berlin, 60).await;
    berlin.post("~/movements", record("night 1 receipt A 2026-01-01T23:30:00Z 1")).await.ok();

    let report = replay(&stack, &["--ledger", "berlin"], "PASS").await;
    let original = berlin.get("~").await.ok();
    assert_eq!(report["through"], original["commit"]);
    assert_eq!(report["counts"]["commits"], original["commit"]);
    assert_eq!(report["counts"]["records"], original["records"]);

    let fields = "sequence version type item location day close threshold opening threshold_changes";
    let events = async |ledger| stack.relay.on(ledger).list_by_pages("~/events", fields, 10_000).await;
    assert_eq!(events("copy").await, events("berlin").await);
}

#[tokio::test]
async fn a_replay_keeps_each_records_source_reference_and_note() {
    let stack = Stack::start().await;
    let cancel = json!({ "id": "a", "type": "cancel", "source": "erp", "reference": "PO 7", "note": " two\nlines" });
    stack.ingest.post("~/movements", cancel).await.ok();
    replay(&stack, &[], "PASS").await;
    let copied = stack.ingest.on("copy").get("~/movements/a").await.ok();
    assert_eq!(pluck(&copied["revisions"], "source reference note"), ["erp PO 7  two\nlines"]);
}

#[tokio::test]
async fn through_stops_at_that_commit() {
    let stack = Stack::start().await;
    stack.example().await;
    stack.correct().await;
    replay(&stack, &["--through", "2"], "PASS").await;
    assert_eq!(closes(&stack.ingest.on("copy"), "BOLT").await, ["50", "30", "80"]);
}

#[tokio::test]
async fn a_commit_that_the_ledger_lacks_is_an_error() {
    let stack = Stack::start().await;
    stack.example().await;
    replay(&stack, &["--through", "3"], "ERROR").await;
    assert_no_copy(&stack).await;
}

#[tokio::test]
async fn a_blocked_key_freezes_as_it_did() {
    let stack = Stack::start().await;
    stack.write(&["z 1 receipt A 2026-01-01 10"]).await;
    stack.write(&["m 1 receipt A 2026-01-02 5"]).await;
    stack.write(&["a 1 receipt A 2026-01-03 1", "m 1 receipt A 2026-01-02 6"]).await;
    stack.write(&["b 1 receipt A 2026-01-04 1"]).await;

    assert_eq!(replay(&stack, &[], "PASS").await["counts"]["blocked_keys"], 1);
    assert_eq!(closes(&stack.ingest.on("copy"), "A").await, ["10", "15"]);
}

#[tokio::test]
async fn a_commit_that_needs_several_requests_still_blocks_its_keys_first() {
    let stack = Stack::start().await;
    stack.write(&["z 1 receipt A 2026-01-01 10"]).await;
    stack.write(&["z 1 receipt A 2026-01-01 11"]).await;
    stack.ingest.send("PATCH", "~/keys", json!({ "item": "A", "location": "main", "opening": 100 })).await.ok();
    let many = (0..10_000).map(|number| record(&format!("m{number} 1 receipt A 2026-01-02 1")));
    stack.ingest.post("~/movements", many.collect()).await.ok();
    // As if the last three had shared one commit.
    let merge = "UPDATE ledger.records SET commit = 4 WHERE commit = 2; UPDATE ledger.settings SET commit = 4";
    stack.db.tamper(merge).await;

    assert_eq!(replay(&stack, &[], "PASS").await["counts"]["commits"], 2);
    assert_eq!(closes(&stack.ingest.on("copy"), "A").await, ["10"]);
}

#[tokio::test]
async fn differences_are_named_by_key_and_first_day() {
    let stack = Stack::start().await;
    stack.example().await;
    stack.write(&["n 1 receipt NUT 2026-01-01 7"]).await;
    let alter = "UPDATE ledger.records SET quantity = 21 WHERE id = 'I2';
                 UPDATE ledger.records SET item = 'PIN' WHERE id = 'n'";
    stack.db.tamper(alter).await;

    let report = replay(&stack, &[], "DRIFT").await;
    assert_eq!(
        pluck(&report["differences"], "item fact day original replayed"),
        ["BOLT balance 2026-01-02 30 29", "NUT balance 2026-01-01 7 null", "PIN balance 2026-01-01 null 7"]
    );
    let text = stack.cli(&["replay", "--into", "again"]).await;
    assert!(text.stdout.starts_with("DRIFT") && text.stdout.contains("2026-01-02"), "{text:?}");
}

#[tokio::test]
async fn a_blocked_keys_frozen_closes_are_compared_too() {
    let stack = Stack::start().await;
    stack.write(&["a 1 receipt A 2026-01-01 10"]).await;
    stack.write(&["m 1 issue A 2026-01-02 1", "m 1 issue A 2026-01-02 2"]).await;
    stack.db.tamper("UPDATE ledger.records SET quantity = 11 WHERE id = 'a'").await;
    let report = replay(&stack, &[], "DRIFT").await;
    assert_eq!(pluck(&report["differences"], "item original replayed"), ["A 10 11"]);
}

#[tokio::test]
async fn an_incomplete_history_is_refused_before_anything_is_made() {
    for loss in ["DELETE FROM ledger.records WHERE id = 'I1'", "DELETE FROM ledger.settings"] {
        let stack = Stack::start().await;
        stack.example().await;
        stack.db.tamper(loss).await;
        let report = replay(&stack, &[], "INCOMPLETE").await;
        assert!(report["incomplete"][0].as_str().unwrap().contains("history is missing"), "{report}");
        assert_no_copy(&stack).await;
    }
}

#[tokio::test]
async fn a_ledger_that_has_commits_is_refused() {
    let stack = Stack::start().await;
    stack.example().await;
    let copy = stack.ingest.on("copy");
    copy.send("PUT", "~", json!({})).await.ok();
    copy.post("~/movements", record("own 1 cancel")).await.ok();

    let report = replay(&stack, &[], "ERROR").await;
    assert!(report["errors"][0].as_str().unwrap().contains("needs a fresh ledger"), "{report}");
    assert_eq!(copy.get("~").await.ok()["commit"], 1);
}

#[tokio::test]
async fn the_originals_subscribers_hear_nothing_of_it() {
    let stack = Stack::start().await;
    stack.example().await;
    let receiver = Receiver::start(Behaviour::Status(200)).await;
    receiver.subscribe(&stack, "buyer", json!({ "start": "now" })).await;
    replay(&stack, &[], "PASS").await;

    // Deliveries are in order, so whatever the replay caused would come before this correction's six events.
    stack.correct().await;
    stack.until_subscription("buyer", |subscription| subscription["lag"] == 0).await;
    assert_eq!(receiver.events("sequence"), ["7", "8", "9", "10", "11", "12"]);
    assert_eq!(stack.relay.on("copy").list("~/subscriptions", "name").await.iter().find(|name| *name != "view"), None);
}

#[tokio::test]
async fn another_server_gets_its_own_token_and_never_the_originals() {
    let stack = Stack::start().await;
    stack.example().await;
    let token = "the-admin-token-of-the-other-server";
    let other = Service::start("ingest", &Database::new().await.url, &["--admin-token", token]).await;
    let original = Service::start("ingest", &stack.db.url, &["--admin-token", token]).await;
    let flags = ["--ingest-url", &original.url, "--token", token, "--into-url", &other.url];

    let report = replay(&stack, &flags, "ERROR").await;
    assert!(report["errors"][0].as_str().unwrap().contains("401"), "{report}");

    replay(&stack, &[&flags[..], &["--into-token", token]].concat(), "PASS").await;
    assert_eq!(closes(&other.on("copy").with_token(token), "BOLT").await, ["50", "30", "80"]);
    assert_no_copy(&stack).await;
}
