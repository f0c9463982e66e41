//! Lost records, settings and events are seen, and never published until an admin accepts the loss.

use crate::support::*;

const LOSE_EVENTS_OF_2: &str = "DELETE FROM ledger.outbox WHERE commit = 2";
const LOSE_M1: &str = "DELETE FROM ledger.records WHERE id = 'm1'";
const BOLT: &str = "item=BOLT&location=main";
const ACCEPT: [&str; 3] = ["--repair", "--accept-loss", "no backup"];

/// A failing rerun is dead at once.
async fn three() -> Stack {
    let stack = Stack::with(&["--rerun-attempts", "1"], &[]).await;
    stack.three_receipts().await;
    stack
}

async fn three_after(damage: &str) -> Stack {
    let stack = three().await;
    stack.db.execute(damage).await;
    stack
}

async fn viewed_closes(stack: &Stack) -> Vec<String> {
    stack.viewed("~/balances?item=BOLT", "close").await
}

async fn epoch(stack: &Stack) -> i64 {
    stack.relay.get("~/subscriptions/view").await.ok()["epoch"].as_i64().unwrap()
}

async fn as_of(stack: &Stack, commit: i64) -> Answer {
    stack.ingest.get(&format!("~/balances?{BOLT}&as_of={commit}")).await
}

async fn explain(stack: &Stack) -> Answer {
    stack.ingest.get(&format!("~/explain?{BOLT}&day=2026-01-02")).await
}

#[tokio::test]
async fn verify_names_each_kind_of_loss() {
    for (damage, finding) in [
        (LOSE_EVENTS_OF_2, "commit 2 is damaged: the outbox row of event 3 is missing"),
        ("DELETE FROM ledger.outbox WHERE commit >= 2", "commit 3 is damaged: the outbox row of event 4 is missing"),
        (r"UPDATE ledger.outbox SET events = '\x02ff' WHERE commit = 1", "events 1 to 2 cannot be read"),
        (LOSE_M1, "commit 1 is damaged: it is missing 1 of its records"),
        ("DELETE FROM ledger.commits WHERE commit = 2", "ledger.commits is missing 1 row"),
    ] {
        let stack = three_after(damage).await;
        for target in ["view", "ledger"] {
            let incomplete = stack.verify(&["--target", target], "INCOMPLETE").await["incomplete"].to_string();
            assert!(incomplete.contains(finding), "{damage}: {incomplete}");
        }
    }
}

#[tokio::test]
async fn a_repair_does_not_resync_through_lost_events_and_later_writes_reach_the_view() {
    let stack = three_after(&format!("{LOSE_EVENTS_OF_2}; UPDATE view.facts SET close = 21 WHERE close = 20")).await;
    let before = epoch(&stack).await;
    let repairs = stack.verify(&["--repair"], "INCOMPLETE").await["repairs"].to_string();
    assert!(repairs.contains("--accept-loss"), "{repairs}");
    assert_eq!(epoch(&stack).await, before);

    stack.write(&["m4 1 receipt BOLT 2026-01-04 10"]).await;
    assert_eq!(viewed_closes(&stack).await, ["10", "21", "30", "40"]);
}

#[tokio::test]
async fn accepted_lost_events_are_healed_from_the_records_in_a_new_epoch() {
    let stack = three_after(&format!("{LOSE_EVENTS_OF_2}; UPDATE view.facts SET close = 21 WHERE close = 20")).await;
    let before = epoch(&stack).await;
    let report = stack.verify(&ACCEPT, "PASS").await;
    assert_eq!(pluck(&report["accepted_losses"], "commit events reason"), ["2 1 no backup"]);
    assert!(epoch(&stack).await > before);
    assert_eq!(viewed_closes(&stack).await, ["10", "20", "30"]);
    assert_eq!(stack.relay.list("~/events", "sequence close").await, ["1 10", "2 null", "4 30", "5 20"]);
}

#[tokio::test]
async fn a_withdrawal_that_was_lost_is_healed_too() {
    let stack = three().await;
    stack.write(&["m3 2 cancel"]).await;
    stack.catch_up().await;
    stack.db.execute("DELETE FROM ledger.outbox WHERE commit = 4").await;
    stack.verify(&ACCEPT, "PASS").await;
    assert_eq!(viewed_closes(&stack).await, ["10", "20"]);
}

#[tokio::test]
async fn the_past_between_a_loss_and_its_healing_stays_an_error() {
    let stack = three_after(LOSE_EVENTS_OF_2).await;
    stack.verify(&ACCEPT, "PASS").await;
    assert_eq!(pluck(&as_of(&stack, 1).await.ok()["data"], "close"), ["10"]);
    as_of(&stack, 3).await.refused(500, "damaged_history");
    stack.ingest.get("~/snapshot?as_of=3").await.refused(500, "damaged_history");
    assert_eq!(pluck(&as_of(&stack, 4).await.ok()["data"], "close"), ["10", "20", "30"]);
    assert_eq!(stack.ingest.lines("~/snapshot?as_of=4").await.len(), 5);
}

#[tokio::test]
async fn explain_invents_no_close_for_the_commits_between_a_loss_and_its_healing() {
    let stack = three_after(LOSE_EVENTS_OF_2).await;
    stack.verify(&ACCEPT, "PASS").await;
    let explained = explain(&stack).await.ok();
    assert_eq!(explained["lost_commits"], json!([2]));
    assert_eq!(pluck(&explained["history"], "commit before close"), ["4 null 20"]);
}

#[tokio::test]
async fn the_bytes_of_an_unreadable_row_are_kept_when_its_loss_is_accepted() {
    let stack = three_after(r"UPDATE ledger.outbox SET events = '\x02ff' WHERE commit = 2").await;
    stack.verify(&ACCEPT, "PASS").await;
    assert_eq!(stack.db.rows("SELECT encode(unreadable[1], 'hex') FROM ledger.losses").await, ["02ff"]);
}

#[tokio::test]
async fn a_view_that_is_only_paused_is_not_resynced() {
    let stack = three().await;
    let before = epoch(&stack).await;
    stack.relay.post("~/subscriptions/view/pause", json!({})).await.ok();
    stack.write(&["m4 1 receipt BOLT 2026-01-04 10"]).await;
    let repairs = stack.verify(&["--repair", "--timeout", "0.2"], "INCOMPLETE").await["repairs"].to_string();
    assert!(repairs.contains("paused"), "{repairs}");
    assert_eq!(epoch(&stack).await, before);
}

#[tokio::test]
async fn reading_the_past_through_lost_events_is_an_error() {
    let stack = three().await;
    stack.write(&["m1 2 receipt BOLT 2026-01-01 30", "n 1 receipt NUT 2026-01-01 1"]).await;
    stack.write(&["s 1 receipt SCREW 2026-01-01 1"]).await;
    stack.db.execute("DELETE FROM ledger.outbox WHERE commit = 4").await;

    as_of(&stack, 4).await.refused(500, "damaged_history");
    explain(&stack).await.refused(500, "damaged_history");
    stack.ingest.get("~/snapshot?as_of=4").await.refused(500, "damaged_history");
    assert_eq!(pluck(&as_of(&stack, 3).await.ok()["data"], "close"), ["10", "20", "30"]);
    assert_eq!(stack.ingest.list("~/balances?item=SCREW&location=main&as_of=5", "close").await, ["1"]);
}

#[tokio::test]
async fn reading_the_past_without_a_record_or_a_commit_is_an_error() {
    for damage in [LOSE_M1, "DELETE FROM ledger.commits WHERE commit = 2"] {
        let stack = three_after(damage).await;
        for commit in [2, 3] {
            as_of(&stack, commit).await.refused(500, "damaged_history");
        }
        explain(&stack).await.refused(500, "damaged_history");
        stack.ingest.get("~/snapshot?as_of=3").await.refused(500, "damaged_history");
    }
}

#[tokio::test]
async fn in_a_ledger_too_large_to_count_for_each_read_a_lost_record_shows_by_the_keys_pages() {
    // The head's count alone says how large a ledger is, and an accepted loss makes up the difference.
    let stack = three_after(
        "UPDATE ledger.ledgers SET records = records + 1000000;
         INSERT INTO ledger.losses (ledger, commit, records, settings, events, detail, unreadable, accepted_after, reason)
         SELECT id, 0, 1000000, 0, 0, '', '{}', 0, '' FROM ledger.ledgers",
    )
    .await;
    as_of(&stack, 3).await.ok();
    stack.db.execute(LOSE_M1).await;
    as_of(&stack, 3).await.refused(500, "damaged_history");
}

#[tokio::test]
async fn no_rerun_publishes_the_loss_of_a_record() {
    for (lost, action) in [("m1", "rebuild"), ("m3", "rebuild"), ("m1", "recompute")] {
        let stack = three_after(&format!("DELETE FROM ledger.records WHERE id = '{lost}'")).await;
        stack.cli(&["rerun", action, "--wait"]).await.failed(&["1 rerun failed"]);
        assert_eq!(stack.ingest.get("~").await.ok()["commit"], 3);
        assert_eq!(viewed_closes(&stack).await, ["10", "20", "30"]);
    }
}

#[tokio::test]
async fn a_rebuild_does_not_publish_the_loss_of_settings() {
    let stack = three().await;
    stack.ingest.send("PATCH", "~/keys", json!({ "item": "BOLT", "location": "main", "opening": 100 })).await.ok();
    stack.write(&["m1 2 receipt BOLT 2026-01-01 11"]).await;
    stack.db.execute("DELETE FROM ledger.settings").await;
    stack.cli(&["rerun", "rebuild", "--wait"]).await.failed(&["1 rerun failed"]);
    assert_eq!(viewed_closes(&stack).await, ["111", "121", "131"]);
}

#[tokio::test]
async fn ending_a_conflict_does_not_publish_the_loss_of_a_record() {
    let stack = three_after(LOSE_M1).await;
    stack.write(&["m2 1 receipt BOLT 2026-01-02 11"]).await;
    let ending = stack.ingest.post("~/movements", record("m2 2 receipt BOLT 2026-01-02 10")).await;
    ending.refused(500, "damaged_history");
    assert_eq!(viewed_closes(&stack).await, ["10", "20", "30"]);
}

#[tokio::test]
async fn a_lost_record_is_not_counted_twice_when_it_is_sent_again_or_amended() {
    let stack = three_after(LOSE_M1).await;
    for line in ["m1 1 receipt BOLT 2026-01-01 10", "m1 2 receipt BOLT 2026-01-01 30"] {
        stack.ingest.post("~/movements", record(line)).await.refused(500, "damaged_history");
    }
    stack.verify(&ACCEPT, "PASS").await;
    stack.write(&["m1 1 receipt BOLT 2026-01-01 10"]).await;
    assert_eq!(viewed_closes(&stack).await, ["10", "20", "30"]);
    stack.passes().await;
}

#[tokio::test]
async fn the_past_keeps_the_later_commits_of_a_movement_whose_first_record_is_accepted_as_lost() {
    let stack = three().await;
    stack.write(&["m1 2 cancel"]).await;
    stack.db.execute(&format!("{LOSE_M1} AND revision = 1")).await;
    stack.verify(&ACCEPT, "PASS").await;
    assert_eq!(pluck(&as_of(&stack, 4).await.ok()["data"], "close"), ["10", "20"]);
    assert_eq!(stack.ingest.list("~/reruns", "events").await, ["0"]);
}

#[tokio::test]
async fn a_lost_record_is_published_once_its_loss_is_accepted() {
    let stack = three_after(LOSE_M1).await;
    let report = stack.verify(&ACCEPT, "PASS").await;
    assert_eq!(pluck(&report["accepted_losses"], "commit records"), ["1 1"]);
    assert_eq!(viewed_closes(&stack).await, ["10", "20"]);
    assert_eq!(pluck(&as_of(&stack, 3).await.ok()["data"], "close"), ["10", "20", "30"]);
    stack.passes().await;
}

#[tokio::test]
async fn a_key_whose_only_record_is_accepted_as_lost_stays_on_empty() {
    let stack = three_after("DELETE FROM ledger.records").await;
    stack.verify(&ACCEPT, "PASS").await;
    assert_eq!(viewed_closes(&stack).await, [""; 0]);
}

#[tokio::test]
async fn a_record_that_is_put_back_needs_no_acceptance() {
    let stack = three_after(&format!("CREATE TABLE backup AS TABLE ledger.records; {LOSE_M1}")).await;
    stack.db.execute("INSERT INTO ledger.records SELECT * FROM backup WHERE id = 'm1'").await;
    let accepted = stack.ingest.post("~/damage/accept", json!({ "reason": "in case" })).await.ok();
    assert_eq!(accepted, json!({ "records": 0, "settings": 0, "events": 0, "reruns": { "data": [], "count": 0 } }));
    stack.passes().await;
}

#[tokio::test]
async fn a_loss_that_cannot_be_measured_cannot_be_accepted() {
    let stack = three_after("DELETE FROM ledger.commits WHERE commit = 2").await;
    stack.ingest.post("~/damage/accept", json!({ "reason": "why not" })).await.refused(409, "commits_missing");
}

#[tokio::test]
async fn a_repair_whose_rebuild_dies_says_that_it_failed() {
    let stack = three().await;
    let unreadable =
        r"UPDATE ledger.pages SET results = '\x01ff'; UPDATE ledger.outbox SET events = '\x02ff' WHERE commit = 2";
    stack.db.tamper(unreadable).await;
    let report = stack.verify(&["--repair"], "ERROR").await;
    assert_eq!(report["repairs"], json!([]));
    assert!(report["errors"][0].as_str().unwrap().starts_with("the repair failed: 1 key could not be rebuilt"));
    stack.verify(&ACCEPT, "QUALIFIED").await;
}
