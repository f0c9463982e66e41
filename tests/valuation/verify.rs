//! Damage to values: finding it, and mending it.

use super::fixtures::*;
use crate::support::*;

#[tokio::test]
async fn a_wrong_value_in_the_view_is_drift_until_it_is_repaired() {
    let stack = worked_example().await;
    stack.db.tamper("DELETE FROM view.facts WHERE kind = 5 AND day = '2026-01-02'").await;
    let report = stack.verify(&[], "DRIFT").await;
    assert_eq!(pluck(&report["drift"], "item location fact day"), ["BOLT * value 2026-01-02"]);
    stack.verify(&["--repair"], "PASS").await;
}

#[tokio::test]
async fn a_damaged_item_is_found_and_repaired() {
    let damages = [
        "DELETE FROM ledger.item_pages",
        "UPDATE ledger.item_pages SET bytes = substr(bytes, 1, 30)",
        "UPDATE ledger.items SET state = '\\x09'",
        "DELETE FROM ledger.items",
    ];
    for damage in damages {
        let stack = worked_example().await;
        stack.db.tamper(damage).await;
        assert_ne!(stack.ingest.get("~/journal").await.status, 200, "{damage}");
        stack.verify(&["--target", "ledger"], "DRIFT").await;
        stack.verify(&["--target", "ledger", "--repair"], "PASS").await;
        stack.write(&[LATE_INVOICE]).await;
        assert_eq!(stack.viewed("~/values", "value").await, ["700.00", "525.00", "490.00"], "{damage}");
    }
}

#[tokio::test]
async fn a_write_to_a_damaged_item_is_refused_with_the_cure() {
    let stack = worked_example().await;
    stack.db.tamper("DELETE FROM ledger.item_pages").await;
    let problem = stack.ingest.post("~/movements", record(LATE_INVOICE)).await.refused(500, "damaged_page");
    assert!(problem["detail"].as_str().unwrap().contains("a `rebuild` rerun of the item"), "{problem}");
    stack.cli(&["rerun", "rebuild", "--values", "--wait"]).await.ok();
    stack.write(&[LATE_INVOICE]).await;
    stack.passes().await;
}

#[tokio::test]
async fn a_rerun_of_sound_values_says_nothing() {
    let stack = worked_example().await;
    stack.ingest.post("~/reruns", json!({ "action": "rebuild" })).await.ok();
    until_no_rerun_waits(&stack.ingest).await;
    assert_eq!(stack.ingest.list("~/reruns", "location state events").await, ["main done 0", "* done 0"]);
}

#[tokio::test]
async fn lost_settings_of_an_item_are_a_loss_that_can_be_accepted() {
    let stack = worked_example().await;
    stack.db.tamper("DELETE FROM ledger.item_settings").await;
    assert_eq!(pluck(&stack.ingest.get("~/damage").await.ok()["losses"], "commit settings"), ["1 1"]);
    stack.verify(&["--repair", "--accept-loss", "no backup has it"], "PASS").await;
    assert_eq!(stack.viewed("~/values", "value").await, ["400.00", "300.00", "280.00"]);
}

#[tokio::test]
async fn lost_events_of_values_are_restated_once_the_loss_is_accepted() {
    let stack = worked_example().await;
    stack.write(&[LATE_INVOICE]).await;
    stack.catch_up().await;
    stack.db.tamper("DELETE FROM ledger.outbox WHERE commit = 5").await;
    stack.ingest.get("~/journal?from=2026-02-01&since=4").await.refused(500, "damaged_history");
    stack.verify(&["--repair", "--accept-loss", "no backup has it"], "PASS").await;
    let prior = stack.ingest.list("~/journal?from=2026-02-01&since=4", "amount").await;
    assert_eq!(prior, ["100.00", "25.00", "5.00"]);
}

#[tokio::test]
async fn a_history_with_prices_replays_to_the_same_values() {
    let stack = worked_example().await;
    stack.write(&[LATE_INVOICE]).await;
    let report = stack.cli(&["replay", "--into", "copy", "--json"]).await;
    assert_eq!((report.code, report.json()["verdict"].take()), (0, json!("PASS")), "{report:?}");
    assert_eq!(report.json()["counts"]["values"], 3);
}
