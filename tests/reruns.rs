//! The rerun queue.

use support::workload::Workload;

use crate::support::{self, *};

async fn queue(stack: &Stack, request: Value) -> Value {
    let answer = stack.ingest.post("~/reruns", request).await;
    assert_eq!(answer.status, 202, "{}", answer.text);
    answer.json["data"].clone()
}

#[tokio::test]
async fn reruns_of_sound_data_emit_nothing_while_writes_flow_past_several_workers() {
    let stack = Stack::with(&["--rerun-workers", "2"], &[]).await;
    let _other = Service::start("ingest", &stack.db.url, &["--rerun-workers", "2"]).await;
    let mut workload = Workload::new(5);
    workload.write(&stack.ingest, 60).await;
    for flags in [&["recompute"][..], &["rebuild", "--reason", "a check"], &["rebuild", "--from", "2026-02-15"]] {
        let arguments = [&["rerun", "--wait"], flags].concat();
        let (output, ()) = tokio::join!(stack.cli(&arguments), workload.write(&stack.ingest, 20));
        assert!(output.ok().ends_with("6 reruns done, 0 facts changed.\n"));
    }
    let audit = "SELECT DISTINCT action, reason, state, attempts, commit > 0 FROM ledger.reruns WHERE from_day IS NULL
                 ORDER BY 1";
    assert_eq!(stack.db.rows(audit).await, ["recompute null done 1 t", "rebuild a check done 1 t"]);
    stack.passes().await;
}

#[tokio::test]
async fn pending_reruns_merge_and_a_running_one_gets_a_successor() {
    let stack = Stack::with(&["--rerun-workers", "0"], &[]).await;
    stack.example().await;
    queue(&stack, json!({ "action": "recompute", "from": "2026-01-02", "reason": "first" })).await;
    let merged =
        queue(&stack, json!({ "action": "rebuild", "item": "BOLT", "from": "2026-01-03", "reason": "second" })).await;
    assert_eq!(pluck(&merged, "id action from reason"), ["1 rebuild 2026-01-02 first"]);
    assert_eq!(pluck(&merged[0]["merged"], "reason"), ["second"]);
    assert_eq!(pluck(&queue(&stack, json!({ "action": "recompute" })).await, "id action from"), ["1 rebuild null"]);

    let lock = stack.db.hold("BEGIN; SELECT FROM ledger.ledgers WHERE id = 1 FOR NO KEY UPDATE").await;
    let _worker = Service::start("ingest", &stack.db.url, &[]).await;
    stack.until_rerun(&json!("1"), "running").await;
    let successor = queue(&stack, json!({ "action": "recompute" })).await;
    drop(lock);
    stack.until_rerun(&successor[0]["id"], "done").await;
    assert_eq!(
        stack.ingest.list_by_pages("~/reruns?state=done", "action commit", 1).await,
        ["rebuild 3", "recompute 4"]
    );
}

#[tokio::test]
async fn a_failing_rerun_backs_off_dies_and_holds_up_no_other() {
    let stack = Stack::with(&["--rerun-attempts", "2"], &[]).await;
    stack.example().await;
    stack.write(&["n 1 receipt NUT 2026-01-01 1"]).await;
    stack.db.tamper(r"UPDATE ledger.pages SET totals = '\x07' WHERE item = 'BOLT'").await;
    stack.cli(&["rerun", "recompute", "--wait"]).await.failed(&["1 rerun failed"]);
    assert_eq!(
        stack.db.rows("SELECT item, state, attempts FROM ledger.reruns ORDER BY finished_at").await,
        ["NUT done 1", "BOLT dead 2"]
    );
    let dead = stack.verify(&[], "QUALIFIED").await["dead_reruns"][0].take();
    assert!(dead["error"].as_str().unwrap().contains("format version 7"));

    assert_eq!(stack.ingest.post("~/reruns/1/retry", json!({})).await.ok()["state"], "pending");
    stack.until_rerun(&dead["id"], "dead").await;
    assert_eq!(
        stack.ingest.post("~/reruns/1/dismiss", json!({ "reason": "rebuilding" })).await.ok()["state"],
        "dismissed"
    );
    stack.ingest.post("~/reruns/1/retry", json!({})).await.refused(409, "wrong_state");
    stack.cli(&["rerun", "rebuild", "--item", "BOLT", "--location", "main", "--wait"]).await.ok();
    stack.passes().await;
}

#[tokio::test]
async fn a_double_entry_is_found_and_cancelled_together_with_its_rebuilds() {
    let stack = Stack::with(&["--rerun-workers", "0"], &[]).await;
    stack
        .write(&[
            "a 1 transfer BOLT 2026-01-01 5 north",
            "b 4 transfer BOLT 2026-01-01 5.0 north",
            "c 1 transfer BOLT 2026-01-01 5 east",
        ])
        .await;
    stack
        .write(&["x 1 issue NUT 2026-01-01 1", "y 1 issue NUT 2026-01-01 1", "z 1 issue NUT 2026-01-01T00:00:00 1"])
        .await;
    assert_eq!(stack.ingest.list_by_pages("~/duplicates", "ids", 1).await, [r#"["a","b"]"#, r#"["x","y"]"#]);

    let request = json!({ "action": "duplicate", "movement": "b", "reason": "keyed twice" });
    stack.db.execute("ALTER TABLE ledger.reruns ADD CONSTRAINT refuse CHECK (false)").await;
    stack.ingest.post("~/reruns", request.clone()).await.refused(500, "internal");
    assert_eq!(stack.ingest.get("~/movements/b").await.ok()["state"], "applied");
    stack.db.execute("ALTER TABLE ledger.reruns DROP CONSTRAINT refuse").await;

    assert_eq!(
        pluck(&queue(&stack, request.clone()).await, "location state movement from"),
        ["main pending b 2026-01-01", "north pending b 2026-01-01"]
    );
    assert_eq!(
        pluck(&stack.ingest.get("~/movements/b").await.ok()["revisions"], "revision type note"),
        ["4 transfer null", "5 cancel keyed twice"]
    );
    assert_eq!(stack.viewed("~/balances?item=BOLT", "close").await, ["5", "-10", "5"]);
    stack.ingest.post("~/reruns", request).await.refused(409, "not_applying");
}

#[tokio::test]
async fn a_rerun_leaves_a_blocked_key_frozen_and_a_typo_is_refused_twice_over() {
    let stack = Stack::start().await;
    stack.example().await;
    stack.write(&["I1 1 issue BOLT 2026-01-01 51", "R4 1 receipt BOLT 2026-01-04 1"]).await;
    assert_eq!(
        stack.until_rerun(&queue(&stack, json!({ "action": "rebuild" })).await[0]["id"], "done").await["events"],
        0
    );
    assert_eq!(stack.viewed("~/balances", "close status").await, ["50 blocked", "30 blocked", "80 blocked"]);

    assert_eq!(
        stack.ingest.post("~/reruns", json!({ "action": "rebiuld" })).await.refused(422, "invalid_body")["errors"][0]["field"],
        "action"
    );
    stack.ingest.post("~/reruns", json!({ "action": "rebuild", "item": "absent" })).await.refused(404, "key_not_found");
    for typo in ["UPDATE ledger.reruns SET action = 'rebiuld'", "UPDATE ledger.reruns SET state = 'finished'"] {
        assert!(
            sqlx::query(typo).execute(&mut stack.db.connect().await).await.unwrap_err().to_string().contains("enum")
        );
    }
}

#[tokio::test]
async fn the_last_of_two_twins_is_cancelled_only_when_that_is_meant() {
    let stack = Stack::start().await;
    stack.write(&["a 1 issue BOLT 2026-01-01 5", "b 1 issue BOLT 2026-01-01 5"]).await;
    queue(&stack, json!({ "action": "duplicate", "movement": "a" })).await;
    stack.ingest.post("~/reruns", json!({ "action": "duplicate", "movement": "b" })).await.refused(409, "last_twin");
    assert_eq!(stack.viewed("~/balances", "close").await, ["-5"]);

    stack.ingest.post("~/reruns", json!({ "action": "rebuild", "force": true })).await.refused(422, "invalid_body");
    stack.cli(&["rerun", "duplicate", "--movement", "b", "--force", "--wait"]).await.ok();
    assert_eq!(stack.viewed("~/balances", "close").await, [""; 0]);
}

#[tokio::test]
async fn of_a_movement_and_a_rerun_that_race_under_one_idempotency_key_one_is_refused() {
    for rerun in [json!({ "action": "duplicate", "movement": "a" }), json!({ "action": "rebuild" })] {
        let stack = Stack::with(&["--rerun-workers", "0"], &[]).await;
        let other = Service::start("ingest", &stack.db.url, &["--rerun-workers", "0"]).await;
        stack.write(&["a 1 issue BOLT 2026-01-01 5"]).await;
        let send = |api: &Api, path, body: &Value| {
            tokio::spawn(Answer::to(api.request("POST", path).header("idempotency-key", "one").json(body)))
        };

        // Both may look for the key, and neither can store it yet.
        let lock = stack.db.hold("BEGIN; LOCK ledger.replies IN SHARE MODE").await;
        let racing = [send(&stack.ingest, "~/movements", &record("m 1 cancel")), send(&other, "~/reruns", &rerun)];
        let sessions = if stack.db.is_on_citus() { "citus_stat_activity" } else { "pg_stat_activity" };
        let waiting =
            format!("{sessions} WHERE datname = current_database() AND wait_event_type = 'Lock' AND query !~ 'DELETE'");
        until("both wait", async || stack.db.count(&waiting).await == 2).await;
        drop(lock);

        let [movement, rerun] = racing;
        let statuses = (movement.await.unwrap().status, rerun.await.unwrap().status);
        let stored = (stack.db.count("ledger.records WHERE id = 'm'").await, stack.db.count("ledger.reruns").await);
        assert!(matches!((statuses, stored), ((200, 422), (1, 0)) | ((422, 202), (0, 1))), "{statuses:?} {stored:?}");
    }
}
