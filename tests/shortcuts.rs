//! Ingest skips the lock, remembers keys and takes ids to be new. None of that may change an answer.

use refold_protocol::Day;
use support::workload::Workload;

use crate::support::{self, *};

async fn outcome(ingest: &Api, line: &str) -> String {
    pluck(&ingest.post("~/movements", record(line)).await.ok()["results"], "outcome").remove(0)
}

/// How many groups were tried without the lock, and then had to take it.
pub async fn redos(ingest: &Api) -> usize {
    let metrics = ingest.get("/metrics").await.text;
    metrics.lines().find_map(|line| line.strip_prefix("refold_commit_redos_total ")).map_or(0, |n| n.parse().unwrap())
}

/// Two writes in a row that nobody disturbs, after which ingest trusts what it knows.
async fn settle(ingest: &Api) {
    for _ in 0..2 {
        outcome(ingest, &format!("{} 2 cancel", uuid::Uuid::new_v4())).await;
    }
}

#[tokio::test]
async fn a_writer_builds_on_what_another_has_stored_meanwhile() {
    let stack = Stack::start().await;
    let other = Service::start("ingest", &stack.db.url, &[]).await;
    stack.example().await;
    assert_eq!(redos(&stack.ingest).await, 0);

    outcome(&other, "I1 2 issue BOLT 2026-01-01 30").await;
    outcome(&stack.ingest, "I4 1 issue BOLT 2026-01-04 1").await;
    assert_eq!(stack.viewed("~/balances", "close").await, ["70", "50", "100", "99"]);
    assert_eq!(redos(&stack.ingest).await, 1);

    for turn in 0..6 {
        outcome([&other, &stack.ingest][turn % 2], &format!("t{turn} 1 issue BOLT 2026-01-04 1")).await;
    }
    let before = redos(&stack.ingest).await;
    for turn in 0..6 {
        outcome([&other, &stack.ingest][turn % 2], &format!("t{turn} 2 cancel")).await;
    }
    assert_eq!(redos(&stack.ingest).await, before, "replicas that take turns keep to the lock for amendments");
    stack.passes().await;
}

#[tokio::test]
async fn replicas_that_append_to_one_key_seldom_try_to_pass_each_other() {
    let stack = Stack::start().await;
    let other = Service::start("ingest", &stack.db.url, &[]).await;
    for turn in 0..80 {
        outcome([&other, &stack.ingest][turn % 2], &format!("t{turn} 1 issue BOLT 2026-01-04 1")).await;
    }
    // After each failure it leaves 0, 1, 2, 4, 8 and 16 of its 40 writes to the lock.
    assert_eq!(redos(&stack.ingest).await, 7);
    stack.passes().await;
}

#[tokio::test]
async fn a_repeat_gets_its_first_reply_whatever_the_request_would_do_now() {
    let stack = Stack::start().await;
    stack.example().await;
    let keyed = async |key: &str, path: &str, body: &Value| {
        Answer::to(stack.ingest.request("POST", path).header("idempotency-key", key).json(body)).await
    };
    let mut recount = record("C 1 count BOLT 2026-01-05 70");
    recount.as_object_mut().unwrap().remove("revision");
    let requests = [
        ("new", "~/movements", record("I4 1 issue BOLT 2026-01-04 1")),
        ("stores again", "~/movements?revision=auto", recount),
        ("is refused", "~/movements?on_conflict=reject", record("I2 2 issue BOLT 2026-01-02 21")),
    ];
    let mut first_replies = Vec::new();
    for (key, path, body) in &requests {
        first_replies.push(keyed(key, path, body).await.ok());
    }
    assert_eq!(redos(&stack.ingest).await, 0);

    let last = stack.write(&["C 2 count BOLT 2026-01-05 71", "I2 2 issue BOLT 2026-01-02 22", "I2 3 cancel"]).await;
    for ((key, path, body), first_reply) in requests.iter().zip(first_replies) {
        assert_eq!(keyed(key, path, body).await.ok(), first_reply, "{key}");
    }
    keyed("new", "~/movements", &record("I5 1 issue BOLT 2026-01-04 1")).await.refused(422, "idempotency_key_reused");
    assert_eq!(stack.ingest.get("~").await.ok()["commit"], last["commit"]);
    stack.passes().await;
}

#[tokio::test]
async fn a_blocked_key_costs_no_lock_and_is_named_to_whoever_writes_to_it() {
    let stack = Stack::start().await;
    stack.example().await;
    stack.write(&["n 1 receipt NUT 2026-01-01 1", "n 1 receipt NUT 2026-01-01 2"]).await;
    let blocked = async |line| pluck(&stack.write(&[line]).await["blocked"], "item");
    assert_eq!(blocked("I4 1 issue BOLT 2026-01-04 1").await, [""; 0]);
    assert_eq!(blocked("n2 1 receipt NUT 2026-01-02 1").await, ["NUT"]);
    assert_eq!(blocked("n2 2 receipt BOLT 2026-01-02 1").await, ["NUT"]);
    assert_eq!(blocked("n 2 cancel").await, [""; 0]);
    assert_eq!(redos(&stack.ingest).await, 0);
    stack.passes().await;
}

#[tokio::test]
async fn a_period_lock_counts_from_the_next_write_whoever_moved_it() {
    let stack = Stack::start().await;
    let other = Service::start("ingest", &stack.db.url, &[]).await;
    stack.example().await;
    other.send("PATCH", "~", json!({ "closed_through": "2026-01-31" })).await.ok();
    stack.ingest.post("~/movements", Stack::correction()).await.refused(409, "period_closed");

    settle(&stack.ingest).await;
    other.send("PATCH", "~", json!({ "closed_through": null })).await.ok();
    stack.correct().await;
    assert_eq!(redos(&stack.ingest).await, 2);
    stack.passes().await;
}

#[tokio::test]
async fn a_first_revision_of_a_known_id_gets_its_true_outcome() {
    let stack = Stack::start().await;
    stack.example().await;
    stack.write(&["gone 2 cancel"]).await;
    for (line, expected) in [
        ("I1 1 issue BOLT 2026-01-01 50", "duplicate"),
        ("gone 1 issue BOLT 2026-01-01 5", "stale"),
        ("I2 1 issue BOLT 2026-01-02 21", "conflict"),
    ] {
        assert_eq!(outcome(&stack.ingest, line).await, expected);
    }
    assert_eq!(redos(&stack.ingest).await, 3);
    stack.write(&["I2 2 issue BOLT 2026-01-02 20"]).await;

    stack.ingest.send("PATCH", "~", json!({ "closed_through": "2026-01-31" })).await.ok();
    settle(&stack.ingest).await;
    assert_eq!(outcome(&stack.ingest, "I1 1 issue BOLT 2026-01-01 50").await, "duplicate");
    assert_eq!(stack.viewed("~/balances", "close").await, ["50", "30", "80"]);
}

#[tokio::test]
async fn what_was_not_stored_is_not_remembered() {
    let stack = Stack::start().await;
    stack.example().await;
    stack.ingest.post("~/movements?dry_run=true", record("dry 1 issue BOLT 2026-01-03 7")).await.ok();
    stack.db.execute("ALTER TABLE ledger.records ADD CHECK (id <> 'bad')").await;
    assert_eq!(stack.ingest.post("~/movements", record("bad 1 issue BOLT 2026-01-03 9")).await.status, 500);
    stack.write(&["I4 1 issue BOLT 2026-01-04 1"]).await;
    assert_eq!(stack.viewed("~/balances", "close").await, ["50", "30", "80", "79"]);
}

#[tokio::test]
async fn remembered_pages_stay_right_as_last_pages_empty_and_counts_end_refolds() {
    let stack = Stack::start().await;
    // Each of these months has a page of its own.
    for line in [
        "a 1 receipt BOLT 2024-01-01 1",
        "b 1 count BOLT 2024-06-01 10",
        "c 1 receipt BOLT 2025-01-01 100",
        "d 1 receipt BOLT 2025-06-01 1000",
        "d 2 cancel",
        "c 2 cancel",
        "e 1 receipt BOLT 2025-09-01 5",
        "f 1 receipt BOLT 2026-01-01 5",
        "a 2 receipt BOLT 2024-01-01 2",
        "g 1 receipt BOLT 2026-06-01 5",
    ] {
        stack.write(&[line]).await;
    }
    assert_eq!(stack.viewed("~/balances", "close").await, ["2", "10", "15", "20", "25"]);

    Workload::new(11).write(&stack.ingest, 400).await;
    assert_eq!(redos(&stack.ingest).await, 0);
    stack.passes().await;
}

#[tokio::test]
async fn a_large_request_finds_the_few_of_its_ids_that_are_stored() {
    let stack = Stack::start().await;
    let line = |n: i32| {
        let (kind, day) = (if n % 7 == 0 { "count" } else { "issue" }, Day::from_number(20_000 + n % 3));
        record(&format!("m{n:04} 1 {kind} K{} {day}T{:02}:00:00 {n}", n % 700, n % 24))
    };
    let known = [0, 63, 128, 1_000, 2_499];
    stack.ingest.post("~/movements", Value::from_iter(known.map(line))).await.ok();
    let written = stack.ingest.post("~/movements", Value::from_iter((0..2_500).rev().map(line))).await.ok();
    let repeated = pluck(&written["results"], "outcome id").into_iter().filter(|result| !result.starts_with("applied"));
    assert!(repeated.rev().eq(known.map(|n| format!("duplicate m{n:04}"))));
    stack.passes().await;
}

#[tokio::test]
async fn a_large_request_outlasts_the_stall_timeout_while_its_pages_are_read() {
    let stack = Stack::with(&["--stall-timeout", "3"], &[]).await;
    let lock = stack.db.hold("BEGIN; LOCK ledger.keys").await;
    let many = Value::from_iter((0..600).map(|n| record(&format!("m{n} 1 issue BOLT 2026-01-01 1"))));
    let request = tokio::spawn(Answer::to(stack.ingest.request("POST", "~/movements").json(&many)));
    let long_wait = "wait_event_type = 'Lock' AND now() - query_start > '3.5 s'";
    until("the read has waited longer than that", async || stack.db.sessions(long_wait).await > 0).await;
    drop(lock);
    request.await.unwrap().ok();
    assert_eq!(stack.viewed("~/balances", "close").await, ["-600"]);
}
