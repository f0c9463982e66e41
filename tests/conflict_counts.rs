//! The view lists a key's first 50 conflicts and counts them all, also where the release stored the whole list.

use crate::support::*;

fn ids() -> Vec<String> {
    (100..160).map(|number| format!("m{number}")).collect()
}

/// BOLT, blocked by 60 movements.
async fn blocked() -> Stack {
    let stack = Stack::start().await;
    let contents = |id: String| [1, 2].map(|quantity| record(&format!("{id} 1 receipt BOLT 2026-01-01 {quantity}")));
    stack.ingest.post("~/movements", ids().into_iter().flat_map(contents).collect()).await.ok();
    stack.catch_up().await;
    stack
}

/// The same, with the view's row as the release wrote it.
async fn blocked_by_the_release() -> Stack {
    let stack = blocked().await;
    let whole_list = json!({ "conflicts": ids() });
    stack.db.execute(&format!("UPDATE view.facts SET state = (state - 'conflict_count') || '{whole_list}'")).await;
    stack
}

async fn assert_lists_50_and_counts_60(stack: &Stack) {
    let key = stack.view.get("~/keys").await.ok()["data"][0].take();
    assert_eq!(key["conflicts"], json!(ids()[..50]));
    assert_eq!(key["conflict_count"], 60);
    assert_eq!(stack.db.rows("SELECT status, conflict_count FROM view.keys").await, ["blocked 60"]);

    for page in ["/", "/key?item=BOLT&location=main"] {
        assert!(stack.view.get(page).await.text.contains("m119</bdi></a> and 40 more"), "{page}");
    }
}

#[tokio::test]
async fn the_view_lists_the_first_conflicts_and_counts_them_all() {
    assert_lists_50_and_counts_60(&blocked().await).await;
}

#[tokio::test]
async fn a_whole_list_that_the_release_stored_reads_the_same() {
    assert_lists_50_and_counts_60(&blocked_by_the_release().await).await;
}

#[tokio::test]
async fn a_whole_list_that_the_release_stored_verifies() {
    blocked_by_the_release().await.verify(&[], "BLOCKED").await;
}

#[tokio::test]
async fn a_replayed_event_does_not_contradict_the_whole_list_that_the_release_stored() {
    let stack = blocked_by_the_release().await;
    stack.relay.post("~/subscriptions/view/replay", json!({ "after": 0 })).await.ok();
    let view = stack.until_subscription("view", |view| view["lag"] == 0 || view["failures"] != 0).await;
    assert_eq!(view["last_error"], Value::Null);
}

/// A version 1 outbox row with one `key.blocked` of BOLT at main. Its 45,000 ids take 36 MB.
fn oversized_row() -> Vec<u8> {
    let mut row = b"\x01\x01\x04BOLT\x04main".to_vec();
    // Caused by settings; one change, `key.blocked`; opening 0, no threshold, no threshold changes.
    row.extend([1, 1, 9, 0, 0, 0]);
    // The lengths are varints: 45,000 ids, of 785 bytes each.
    row.extend([0xc8, 0xdf, 0x02]);
    for number in 0..45_000 {
        row.extend([0x91, 0x06]);
        row.extend(format!("{number:05}{}", "𝄞".repeat(195)).into_bytes());
    }
    row
}

#[tokio::test]
async fn an_oversized_key_event_that_the_release_left_in_the_outbox_is_delivered() {
    let mut stack = Stack::start().await;
    stack.relay.process.end(nix::sys::signal::Signal::SIGTERM).await;
    stack.ingest.send("PATCH", "~/keys", json!({ "item": "BOLT", "location": "main" })).await.ok();
    let replace = sqlx::query("UPDATE ledger.outbox SET events = $1").bind(oversized_row());
    replace.execute(&mut stack.db.connect().await).await.unwrap();
    stack.relay.start_again().await;
    assert_eq!(stack.viewed("~/keys", "status conflict_count").await, ["blocked 45000"]);
}
