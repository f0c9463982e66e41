//! What a release stored opens, whole, in this build. A dump is never made again: every later build must open that one.

use crate::support::receiver::{Behaviour, Receiver};
use crate::support::*;
use crate::valuation::fixtures::{turn_on, until_no_rerun_waits};

const TOKEN: &str = include_str!("fixtures/format-1.token");

async fn opened(dump: &str) -> Stack {
    let db = Database::empty().await;
    db.restore("ledger", dump).await;
    let mut stack = Stack::on(db.clone(), [&db.url; 3], [&[], &[]]).await;
    for service in [&mut stack.ingest, &mut stack.relay, &mut stack.view] {
        service.api = service.with_token(TOKEN.trim());
    }
    stack
}

async fn verify(stack: &Stack, ledger: &str, verdict: &str) -> Value {
    stack.verify(&["--token", TOKEN.trim(), "--ledger", ledger, "--target", "ledger"], verdict).await;
    stack.verify(&["--token", TOKEN.trim(), "--ledger", ledger], verdict).await
}

/// Has the view read a ledger's whole outbox again.
async fn resync(stack: &Stack, ledger: &str) {
    let epoch = stack.relay.on(ledger).post("~/subscriptions/view/resync", json!({})).await.ok()["epoch"].take();
    until("the new epoch is served", async || stack.view.on(ledger).get("~/position").await.ok()["epoch"] == epoch)
        .await;
}

#[tokio::test]
async fn what_format_1_stored_opens_whole_and_goes_on() {
    let stack = opened(include_str!("fixtures/format-1.sql")).await;
    let report = verify(&stack, "default", "BLOCKED").await;
    assert_eq!(pluck(&report["blocked"], "item"), ["NUT"]);
    assert_eq!(report["quarantined"], 1);
    verify(&stack, "berlin", "PASS").await;
    assert_eq!(stack.ingest.list("~/balances?item=BOLT&location=main&as_of=2", "close").await, ["50", "30", "80"]);
    assert_eq!(
        stack.view.list("~/alerts?item=BOLT&include=withdrawn", "day withdrawn").await,
        ["2026-01-01 true", "2026-01-02 null"]
    );
    assert_eq!(stack.ingest.list("~/reruns", "state sender").await, ["done keeper"]);
    assert_eq!(
        stack.relay.list("~/subscriptions", "name state types resync_reason").await,
        [r#"alerts paused ["alert.*"] null"#, "view active [] null"]
    );
    stack.ingest.post("~/movements", record("old 1 issue BOLT 2025-12-31 1")).await.refused(409, "period_closed");

    stack.write(&["n 2 receipt NUT 2026-01-01 1", "I2 2 cancel"]).await;
    verify(&stack, "default", "QUALIFIED").await;
    resync(&stack, "default").await;
    verify(&stack, "default", "QUALIFIED").await;
}

/// Format 1 left a blocked key's totals as they stood, where later ones keep them up.
#[tokio::test]
async fn a_key_that_was_blocked_under_format_1_is_unblocked_with_all_that_it_held_back() {
    let stack = Stack::start().await;
    stack.three_receipts().await;
    stack.db.execute("CREATE TABLE frozen AS TABLE ledger.pages").await;
    stack.write(&["m2 1 cancel", "held 1 receipt BOLT 2026-01-04 1", "gone 1 receipt BOLT 2026-06-01 1"]).await;
    stack.db.tamper("DELETE FROM ledger.pages; INSERT INTO ledger.pages TABLE frozen").await;
    assert_eq!(stack.ingest.list("~/summary", "closing status").await, ["22 blocked"]);

    stack.write(&["gone 2 cancel"]).await;
    stack.write(&["c 1 count BOLT 2026-01-04T12:00:00 5"]).await;
    stack.write(&["m2 2 cancel"]).await;
    assert_eq!(stack.viewed("~/balances", "close").await, ["10", "20", "5"]);
    stack.passes().await;
}

/// It is format 1's dump, upgraded, with a ledger for each kind of data that is new.
#[tokio::test]
async fn what_format_2_stored_opens_whole_and_goes_on() {
    let stack = opened(include_str!("fixtures/format-2.sql")).await;
    verify(&stack, "berlin", "PASS").await;

    let contested = stack.ingest.on("contested");
    assert_eq!(contested.list("~/keys", "item conflict_count").await, ["BOLT 60"]);
    assert_eq!(contested.list("~/conflicts?include=resolved", "id").await.len(), 61);
    assert_eq!(stack.db.rows("SELECT override FROM ledger.period_locks WHERE override IS NOT NULL").await, ["audit"]);
    verify(&stack, "contested", "BLOCKED").await;
    let cancels = (100..160).map(|id| record(&format!("c{id} 2 cancel"))).collect();
    contested.post("~/movements", cancels).await.ok();
    assert_eq!(contested.list("~/balances?item=BOLT&location=main", "close").await, ["10", "5"]);

    let damaged = stack.ingest.on("damaged");
    let accepted = verify(&stack, "damaged", "PASS").await["accepted_losses"].take();
    assert_eq!(pluck(&accepted, "commit records events sender"), ["3 1 0 keeper", "2 0 1 keeper"]);
    assert_eq!(damaged.list("~/reruns", "state locked_day_changed").await, ["done 2026-01-02"]);
    damaged.get("~/balances?item=BOLT&location=main&as_of=2").await.refused(500, "damaged_history");
    let causes = stack.relay.on("berlin").get("~/events?after=19").await.ok()["data"].take();
    assert_eq!(
        causes.as_array().unwrap().iter().map(|event| &event["cause"]["id"]).collect::<Vec<_>>(),
        ["x", "y", "y"]
    );

    for ledger in ["berlin", "contested", "damaged"] {
        resync(&stack, ledger).await;
        verify(&stack, ledger, "PASS").await;
    }
}

/// `reused` was deleted and made again, `unswept` still has facts in the view, and `unpurged` has only lost its name.
#[tokio::test]
async fn the_deletions_that_format_2_stored_are_finished() {
    let stack = opened(include_str!("fixtures/format-2.sql")).await;
    for rows in [
        "ledger.ledgers WHERE name IS NULL",
        "ledger.deletions WHERE NOT is_delivered",
        "ledger.records WHERE item = 'OLD'",
        "view.facts WHERE item = 'OLD'",
        "view.unswept",
    ] {
        until(&format!("nothing is left in {rows}"), async || stack.db.count(rows).await == 0).await;
    }
    let names = ["berlin", "book", "contested", "corrected", "damaged", "default", "reused", "valued"];
    assert_eq!(stack.ingest.list("/v1/ledgers", "name").await, names);
    let viewed = async || stack.db.rows("SELECT name FROM view.ledgers ORDER BY name").await == names;
    until("the view has the same ledgers", viewed).await;
    assert_eq!(stack.view.on("reused").list("~/balances", "item close").await, ["NEW 5"]);
    verify(&stack, "reused", "PASS").await;
}

/// `marked` needs a resync, and `alerts` is in doubt, under a roll call whose relay is gone.
#[tokio::test]
async fn the_resync_marks_that_format_2_stored_stand_and_its_roll_call_ends() {
    let stack = opened(include_str!("fixtures/format-2.sql")).await;
    stack.until_subscription("alerts", |alerts| alerts["needs_resync"].is_string()).await;
    let marked = stack.relay.on("berlin").get("~/subscriptions/marked").await.ok();
    assert_eq!(marked["needs_resync"], "it was sent commit 6, which the database has lost");
}

/// `book` has a policy, a document that lost a line, one in conflict, a cancelled one, and a reverted changeset.
#[tokio::test]
async fn the_documents_changesets_and_policy_that_format_2_stored_go_on() {
    let stack = opened(include_str!("fixtures/format-2.sql")).await;
    let book = stack.ingest.on("book");
    verify(&stack, "book", "BLOCKED").await;
    assert_eq!(book.list("~/documents", "id state").await, ["DN-1 applied", "DN-2 conflict", "DN-3 cancelled"]);
    assert_eq!(
        book.list("~/changesets", "name reverted_by").await,
        ["notes null", "revert:wrong null", "wrong revert:wrong"]
    );
    book.post("~/movements", record("x 1 issue NUT 2026-02-01 999")).await.refused(409, "insufficient_stock");
    book.post("~/movements", record("x 1 receipt nut 2026-02-01 1")).await.refused(422, "unknown_key");

    book.post("~/documents/DN-2/cancellations", json!({ "revision": 2 })).await.ok();
    assert_eq!(book.list("~/summary", "item closing").await, ["NUT 200", "PIN 0", "WASHER 0"]);
    book.post("~/changesets/notes/revert", json!({ "reason": "a test" })).await.ok();
    assert_eq!(book.list("~/summary", "item closing").await, ["NUT 0", "PIN 0", "WASHER 0"]);
    verify(&stack, "book", "PASS").await;
}

#[tokio::test]
async fn what_format_1_stored_can_be_valued() {
    let stack = opened(include_str!("fixtures/format-1.sql")).await;
    turn_on(&stack.ingest).await;
    until_no_rerun_waits(&stack.ingest).await;
    verify(&stack, "default", "BLOCKED").await;

    stack.write(&["n 2 receipt NUT 2026-01-01 4 unit_cost=2.5"]).await;
    verify(&stack, "default", "QUALIFIED").await;
    assert_eq!(stack.view.list("~/values?item=NUT", "day value").await, ["2026-01-01 10.00"]);
}

/// `valued` has FIFO layers, an item by average with a revaluation and a priced document, and a blocked item.
#[tokio::test]
async fn the_values_that_format_2_stored_go_on() {
    let stack = opened(include_str!("fixtures/format-2.sql")).await;
    let valued = stack.ingest.on("valued");
    let values = async || valued.list("~/summary?group_by=item", "item closing_value status").await;
    verify(&stack, "valued", "BLOCKED").await;
    assert_eq!(values().await, ["BOLT 2020.00 ready", "NUT 15.00 ready", "PIN 1.00 blocked"]);

    let writes = ["all 1 issue BOLT 2026-02-01 164", "p 2 receipt PIN 2026-01-02 1 cost=5"];
    valued.post("~/movements", writes.map(record).into_iter().collect()).await.ok();
    valued.post("~/changesets/costs/revert", json!({ "reason": "a test" })).await.ok();
    assert_eq!(values().await, ["BOLT 20.00 ready", "NUT 12.00 ready", "PIN 6.00 ready"]);
    resync(&stack, "valued").await;
    verify(&stack, "valued", "PASS").await;
}

/// `corrected` has a checkpoint, commits with footprints, a view that is catching up, and a burst of two batches that a
/// paused subscription may have sent.
#[tokio::test]
async fn the_checkpoint_the_catch_up_and_the_burst_that_format_2_stored_go_on() {
    let stack = opened(include_str!("fixtures/format-2.sql")).await;
    verify(&stack, "corrected", "PASS").await;

    let receiver = Receiver::start(Behaviour::Status(200)).await;
    let relay = stack.relay.on("corrected");
    relay.send("PUT", "~/subscriptions/burst", json!({ "url": receiver.url })).await.ok();
    relay.post("~/subscriptions/burst/resume", json!({})).await.ok();
    let received = receiver.until_received(2).await;
    let stored_keys = ["00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002"];
    assert_eq!([received[0].key(), received[1].key()], stored_keys);
    relay.post("~/subscriptions/burst/pause", json!({})).await.ok();

    let checkpointed = "(ledger, commit) IN (SELECT ledger, generate_series(1, commit) FROM ledger.checkpoints)";
    stack.db.execute(&format!("DELETE FROM ledger.outbox WHERE {checkpointed}")).await;
    let explained = stack.ingest.on("corrected").get("~/explain?item=BOLT&location=main&day=2026-01-02").await.ok();
    assert!(pluck(&explained["history"], "close").into_iter().eq((2..=131).map(|close| close.to_string())));
}
