//! However many conflicts there are, their events can be delivered and they can be ended.

use crate::support::*;

fn contest(id: &str) -> [Value; 2] {
    [1, 2].map(|quantity| record(&format!("{id} 1 receipt BOLT 2026-01-01 {quantity}")))
}

async fn key(stack: &Stack) -> Value {
    stack.ingest.get("~/keys").await.ok()["data"][0].take()
}

#[tokio::test]
async fn a_key_event_stays_small_however_many_long_ids_are_in_conflict() {
    let stack = Stack::start().await;
    let id = |number: usize| format!("{number:0>200}");
    stack.ingest.post("~/movements", (0..2_000).flat_map(|number| contest(&id(number))).collect()).await.ok();

    let event = stack.relay.get("~/events").await.ok()["data"][0].take();
    assert_eq!(event["conflicts"], json!((0..50).map(id).collect::<Vec<_>>()));
    assert_eq!(event["conflict_count"], 2_000);
    assert_eq!(stack.db.count("ledger.outbox WHERE length(events) > 11000").await, 0);
    stack.verify(&[], "BLOCKED").await;
}

#[tokio::test]
async fn the_list_of_conflicts_is_filled_again_as_they_end() {
    let stack = Stack::start().await;
    let cancels = |ids: std::ops::Range<i32>| ids.map(|id| record(&format!("m{id} 2 cancel"))).collect();
    stack.ingest.post("~/movements", (100..220).flat_map(|id| contest(&format!("m{id}"))).collect()).await.ok();
    stack.write(&["m150a 1 receipt NUT 2026-01-01 1", "m150a 1 cancel"]).await;

    stack.ingest.post("~/movements", cancels(100..130)).await.ok();
    let listed: Vec<_> = (130..180).map(|id| format!("m{id}")).collect();
    assert_eq!((&key(&stack).await["conflicts"], &key(&stack).await["conflict_count"]), (&json!(listed), &json!(90)));
    stack.verify(&[], "BLOCKED").await;

    stack.ingest.post("~/movements", cancels(130..220)).await.ok();
    stack.write(&["m150a 2 cancel"]).await;
    stack.passes().await;
}

#[tokio::test]
async fn a_conflict_that_is_too_much_work_to_end_is_finished_by_reruns() {
    let stack = Stack::with(&["--max-facts", "30"], &[]).await;
    let on_each_key = |line: fn(usize) -> String| (0..20).map(|key| record(&line(key))).collect();
    stack.ingest.post("~/movements", on_each_key(|key| format!("c 1 receipt K{key:02} 2026-01-01 1"))).await.ok();
    stack.ingest.post("~/movements", on_each_key(|key| format!("a{key} 1 receipt K{key:02} 2026-01-02 1"))).await.ok();

    // Each key takes one leg and two facts, so ten fit.
    let written = stack.write(&["c 2 cancel"]).await;
    assert_eq!(pluck(&written["blocked"], "item"), (10..20).map(|key| format!("K{key}")).collect::<Vec<_>>());
    until("the reruns have unblocked the rest", async || stack.ingest.get("~").await.ok()["blocked_keys"] == 0).await;
    assert_eq!(stack.ingest.list("~/reruns", "state events").await, ["done 2"; 10]);
    stack.passes().await;
}

#[tokio::test]
async fn thousands_of_contents_under_one_revision_are_stored_known_again_and_ended() {
    let stack = Stack::start().await;
    let contents: Value =
        (0..5_000).map(|quantity| record(&format!("m 1 receipt BOLT 2026-01-01 {quantity}"))).collect();
    for outcome in ["conflict", "duplicate"] {
        let written = stack.ingest.post("~/movements", contents.clone()).await.ok();
        assert_eq!(pluck(&written["results"], "outcome")[1..], [outcome; 4_999]);
    }
    stack.write(&["m 2 receipt BOLT 2026-01-01 7"]).await;
    assert_eq!(stack.viewed("~/balances", "close").await, ["7"]);
}
