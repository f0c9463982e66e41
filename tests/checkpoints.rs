//! A much corrected key's past is read from checkpoints. It must be what the outbox alone would give.

use refold_protocol::Day;

use crate::support::*;

const KEY: &str = "item=BOLT&location=main";

/// Gives BOLT 2,000 days, and corrects them in several ways until it has two checkpoints. Gives the last commit.
async fn correct_until_checkpointed(ingest: &Api, db: &Database) -> i64 {
    let first: Day = "2020-01-01".parse().unwrap();
    let receipts = (0..2_000).map(|n| record(&format!("r{n} 1 receipt BOLT {} 1", first.plus(2 * n))));
    ingest.post("~/movements", receipts.collect()).await.ok();
    let settings = json!({ "item": "BOLT", "location": "main", "opening": 7, "threshold": 30 });
    ingest.send("PATCH", "~/keys", settings).await.ok();
    for line in ["r5 2 cancel", "r7 2 receipt BOLT 2020-01-04 3", "c 1 count BOLT 2030-01-01 0"] {
        ingest.post("~/movements", record(line)).await.ok();
    }
    // Keys are sampled at random, and looked at when the corrections pause. So this goes on until BOLT has been.
    let mut revisions = 2..;
    until("the key has checkpoints", async || {
        let has_paused = db.count("ledger.commits WHERE committed_at > now() - interval '5 s'").await == 0;
        if revisions.start == 2 || has_paused {
            for revision in revisions.by_ref().take(24) {
                let amendment = record(&format!("r1 {revision} receipt BOLT 2020-01-03 {revision}"));
                ingest.post("~/movements", amendment).await.ok();
            }
        }
        db.count("ledger.checkpoints").await >= 2
    })
    .await;
    ingest.get("~").await.ok()["commit"].as_i64().unwrap()
}

async fn corrected() -> (Stack, i64) {
    let stack = Stack::start().await;
    let last_commit = correct_until_checkpointed(&stack.ingest, &stack.db).await;
    (stack, last_commit)
}

/// Reads on both sides of each checkpoint, and of days before, between and after the key's movements.
async fn the_past(ingest: &Api, last_commit: i64) -> Vec<String> {
    let balances = (0..=last_commit).map(|commit| format!("~/balances?{KEY}&as_of={commit}&to=2020-03-31"));
    let days = ["2019-12-31", "2020-01-03", "2020-01-04", "2020-01-12", "2025-06-01", "2030-01-01", "2040-01-01"];
    let explanations = days.map(|day| format!("~/explain?{KEY}&day={day}"));
    let mut replies = Vec::new();
    for path in balances.chain(explanations).chain([format!("~/snapshot?as_of={}", last_commit - 1)]) {
        let answer = ingest.get(&path).await;
        assert_eq!(answer.status, 200, "{path}: {}", answer.text);
        replies.push(answer.text);
    }
    replies
}

#[tokio::test]
async fn the_past_is_the_same_with_all_some_or_none_of_the_checkpoints() {
    let (stack, last_commit) = corrected().await;
    let with_all = the_past(&stack.ingest, last_commit).await;
    let first = "commit = (SELECT min(commit) FROM ledger.checkpoints)";
    for damage in [
        format!(r"UPDATE ledger.checkpoints SET shifts = '\x01ff' WHERE NOT {first}"),
        format!("UPDATE ledger.checkpoints SET facts = trim_array(facts, cardinality(facts) - 1) WHERE {first}"),
        format!("DELETE FROM ledger.checkpoints WHERE {first}"),
        "DELETE FROM ledger.checkpoints".into(),
    ] {
        stack.db.execute(&damage).await;
        assert!(the_past(&stack.ingest, last_commit).await == with_all, "{damage}");
    }
    stack.passes().await;
}

#[tokio::test]
async fn reads_and_reruns_need_no_event_from_before_the_last_checkpoint() {
    let (stack, last_commit) = corrected().await;
    stack.catch_up().await;
    let paths = [format!("~/explain?{KEY}&day=2025-06-01"), format!("~/balances?{KEY}&as_of={last_commit}")];
    let read = async || [stack.ingest.get(&paths[0]).await.ok(), stack.ingest.get(&paths[1]).await.ok()];
    let before = read().await;
    stack.db.execute("DELETE FROM ledger.outbox WHERE commit <= (SELECT max(commit) FROM ledger.checkpoints)").await;
    assert_eq!(read().await, before);

    let queued = stack.ingest.post("~/reruns", json!({ "action": "rebuild" })).await.ok();
    assert_eq!(stack.until_rerun(&queued["data"][0]["id"], "done").await["events"], 0);
}

#[tokio::test]
async fn a_checkpoint_does_not_keep_lost_events_from_being_restated() {
    let (stack, _) = corrected().await;
    stack.catch_up().await;
    stack.db.execute("DELETE FROM ledger.outbox WHERE commit = 1").await;
    stack.verify(&[], "INCOMPLETE").await;
    stack.verify(&["--repair", "--accept-loss", "no backup"], "PASS").await;

    let epoch = stack.relay.post("~/subscriptions/view/resync", json!({})).await.ok()["epoch"].take();
    until("the new epoch is served", async || stack.view.get("~/position").await.ok()["epoch"] == epoch).await;
    stack.passes().await;
}

#[tokio::test]
async fn a_past_snapshot_of_many_keys_is_the_one_that_was_taken_then() {
    let stack = Stack::start().await;
    let key = |n: usize| format!("K{}@L{}", n % 3, n % 1_400);
    let receipts = (0..4_200).map(|n| record(&format!("r{n} 1 receipt {} 2026-01-0{} {n}", key(n), n % 9 + 1)));
    stack.ingest.post("~/movements", receipts.collect()).await.ok();
    stack.write(&["r0 2 cancel", "r4199 2 receipt A 2026-01-01 1"]).await;
    let then = stack.ingest.lines("~/snapshot").await;

    stack.write(&["r1 2 cancel", "late 1 receipt K1@new 2026-01-01 1"]).await;
    assert!(stack.ingest.lines("~/snapshot?as_of=2").await == then);
}
