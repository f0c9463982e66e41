//! Which of a key's commits are its corrections.

use crate::support::*;

const BOLT: &str = "~/corrections?item=BOLT&location=main";

/// `commit` and then `change id` of each movement, the latest commit first.
async fn corrections(stack: &Stack) -> Vec<String> {
    let listed = stack.ingest.get(BOLT).await.ok();
    let line = |correction: &Value| {
        let mut words = vec![correction["commit"].to_string()];
        words.extend(pluck(&correction["movements"], "change id"));
        words.extend(["settings", "rerun"].into_iter().filter(|part| !correction[part].is_null()).map(String::from));
        words.join(" ")
    };
    listed["data"].as_array().unwrap().iter().map(line).collect()
}

async fn example() -> Stack {
    let stack = Stack::start().await;
    stack.example().await;
    stack
}

#[tokio::test]
async fn an_ordinary_write_after_a_correction_leaves_it_the_last() {
    let stack = example().await;
    stack.write(&["R3 2 receipt BOLT 2026-01-03 40"]).await;
    stack.write(&["I3 1 issue BOLT 2026-01-03 1"]).await;
    assert_eq!(corrections(&stack).await, ["3 amended R3"]);
}

#[tokio::test]
async fn a_batch_names_each_of_its_amendments_and_none_of_its_new_movements() {
    let stack = example().await;
    let batch =
        ["A0 1 issue BOLT 2026-01-04 1", "I1 2 issue BOLT 2026-01-01 30", "I2 2 cancel", "Z 7 issue BOLT 2026-01-03 1"];
    stack.write(&batch).await;
    assert_eq!(corrections(&stack).await, ["3 amended I1 cancelled I2"]);
}

#[tokio::test]
async fn neither_a_large_first_revision_nor_a_stale_one_corrects() {
    let stack = example().await;
    stack.write(&["I4 1767225600000 issue BOLT 2026-01-04 1"]).await;
    stack.write(&["I4 5 issue BOLT 2026-01-01 9"]).await;
    assert_eq!(corrections(&stack).await, [""; 0]);
}

#[tokio::test]
async fn a_movement_is_late_only_before_an_active_day_that_has_come() {
    let stack = example().await;
    stack.write(&["late 1 issue BOLT 2026-01-02 1"]).await;
    stack.write(&["R3 2 cancel"]).await;
    stack.write(&["last 1 issue BOLT 2026-01-02 1"]).await;
    stack.write(&["ahead 1 receipt BOLT 2199-01-01 1"]).await;
    stack.write(&["sooner 1 receipt BOLT 2198-01-01 1"]).await;
    assert_eq!(corrections(&stack).await, ["4 cancelled R3", "3 added late"]);
}

#[tokio::test]
async fn a_movement_that_leaves_the_key_corrects_it_once() {
    let stack = example().await;
    stack.write(&["I1 2 issue NUT 2026-01-01 50"]).await;
    stack.write(&["I1 3 issue NUT 2026-01-01 51"]).await;
    assert_eq!(corrections(&stack).await, ["3 amended I1"]);
}

#[tokio::test]
async fn the_end_of_a_conflict_corrects_and_its_start_does_not() {
    let stack = example().await;
    stack.write(&["I1 1 issue NUT 2026-01-01 50"]).await;
    stack.write(&["I1 2 cancel"]).await;
    assert_eq!(corrections(&stack).await, ["4 resolved I1"]);
}

#[tokio::test]
async fn a_threshold_corrects_unless_it_starts_ahead() {
    let stack = example().await;
    for from in [json!("2199-01-01"), Value::Null] {
        let settings = json!({ "item": "BOLT", "location": "main", "threshold": 40, "threshold_from": from });
        stack.ingest.send("PATCH", "~/keys", settings).await.ok();
    }
    assert_eq!(corrections(&stack).await, ["4 settings"]);
    let settings = stack.ingest.get(BOLT).await.ok()["data"][0]["settings"].take();
    assert_eq!([&settings["then"]["threshold"], &settings["now"]["threshold"]], ["60", "40"]);
}

#[tokio::test]
async fn a_rerun_corrects_only_if_it_restates_something() {
    let stack = example().await;
    let rebuild = async || {
        let queued = stack.ingest.post("~/reruns", json!({ "action": "rebuild" })).await.ok();
        stack.until_rerun(&queued["data"][0]["id"], "done").await;
    };
    rebuild().await;
    stack.db.tamper("UPDATE ledger.records SET quantity = 30 WHERE id = 'I1'").await;
    rebuild().await;
    assert_eq!(corrections(&stack).await, ["4 rerun"]);
}

#[tokio::test]
async fn corrections_come_in_pages_from_the_latest() {
    let stack = example().await;
    for revision in 2..=6 {
        stack.write(&[&format!("I1 {revision} issue BOLT 2026-01-01 {revision}")]).await;
    }
    assert_eq!(stack.ingest.list_by_pages(BOLT, "commit", 2).await, ["7", "6", "5", "4", "3"]);
}
