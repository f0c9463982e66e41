//! Nothing changes under the period lock unseen.

use crate::support::*;

fn january() -> Value {
    json!({ "closed_through": "2026-01-31" })
}

/// BOLT is blocked by a movement of February.
async fn blocked() -> Stack {
    let stack = Stack::start().await;
    stack.three_receipts().await;
    stack.write(&["c 1 issue BOLT 2026-02-05 1", "c 1 issue BOLT 2026-02-05 2"]).await;
    stack
}

#[tokio::test]
async fn a_month_is_not_locked_while_a_blocked_key_holds_back_a_change_in_it() {
    let stack = blocked().await;
    stack.write(&["i 1 issue BOLT 2026-01-20 5"]).await;
    let refusal = stack.ingest.send("PATCH", "~", january()).await.refused(409, "change_held_back");
    assert!(
        refusal["detail"]
            .as_str()
            .unwrap()
            .starts_with("BOLT at main is blocked, and holds back a change on 2026-01-20")
    );
    assert_eq!(stack.ingest.get("~").await.ok()["closed_through"], Value::Null);

    stack.ingest.send("PATCH", "~", json!({ "closed_through": "2026-01-19" })).await.ok();
    stack.write(&["c 2 cancel"]).await;
    stack.ingest.send("PATCH", "~", january()).await.ok();
}

#[tokio::test]
async fn held_back_settings_and_undecided_movements_stop_the_lock_too() {
    let stack = blocked().await;
    stack.ingest.send("PATCH", "~", json!({ "closed_through": "2026-02-05" })).await.refused(409, "change_held_back");
    stack.ingest.send("PATCH", "~/keys", json!({ "item": "BOLT", "location": "main", "opening": 1 })).await.ok();
    stack.ingest.send("PATCH", "~", january()).await.refused(409, "change_held_back");
}

#[tokio::test]
async fn a_blocked_key_that_holds_back_only_later_changes_does_not_stop_the_lock() {
    let stack = blocked().await;
    stack.write(&["i 1 issue BOLT 2026-02-20 5"]).await;
    stack.ingest.send("PATCH", "~", january()).await.ok();
}

#[tokio::test]
async fn an_override_locks_all_the_same_and_is_logged() {
    let stack = blocked().await;
    stack.write(&["i 1 issue BOLT 2026-01-20 5"]).await;
    stack.ingest.send("PATCH", "~?override=the+auditors+are+waiting", january()).await.ok();
    assert_eq!(stack.db.rows("SELECT override FROM ledger.period_locks").await, ["the auditors are waiting"]);
    stack.ingest.send("PATCH", "~", january()).await.ok();
    stack.ingest.send("PATCH", "~", json!({ "closed_through": null })).await.ok();
}

#[tokio::test]
async fn a_rerun_that_changes_a_locked_day_says_so() {
    let stack = Stack::start().await;
    stack.three_receipts().await;
    stack.ingest.send("PATCH", "~", json!({ "closed_through": "2026-01-02" })).await.ok();
    let mut told = String::new();
    for id in ["m3", "m2"] {
        stack.db.execute(&format!("UPDATE ledger.records SET quantity = 11 WHERE id = '{id}'")).await;
        told = stack.cli(&["rerun", "rebuild", "--wait"]).await.ok();
    }
    assert_eq!(stack.ingest.list("~/reruns", "events locked_day_changed").await, ["1 null", "2 2026-01-02"]);
    assert!(told.contains("Rerun 2 changed a locked period, from 2026-01-02 on."), "{told}");
}
