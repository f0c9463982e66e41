//! `refold verify`, and repairing what it finds.

use support::workload::Workload;

use crate::support::{self, *};

async fn example() -> Stack {
    let stack = Stack::start().await;
    stack.example().await;
    stack.catch_up().await;
    stack
}

async fn view_state(stack: &Stack) -> Value {
    stack.relay.get("~/subscriptions/view").await.ok()["state"].take()
}

#[tokio::test]
async fn it_passes_on_an_empty_ledger_and_while_writes_continue() {
    let stack = Stack::start().await;
    stack.passes().await;
    let verifying = async {
        let mut commits = Vec::new();
        for target in ["view", "ledger", "view", "view"] {
            commits.push(stack.verify(&["--target", target], "PASS").await["boundary"]["commit"].as_i64().unwrap());
        }
        commits
    };
    let mut workload = Workload::new(3);
    tokio::select! {
        commits = verifying => assert!(commits.is_sorted() && commits[0] < commits[3], "{commits:?}"),
        () = workload.write(&stack.ingest, usize::MAX) => {}
    }
}

#[tokio::test]
async fn any_corrupted_view_row_is_found_and_repaired_by_a_resync() {
    let stack = example().await;
    let served = "pass = (SELECT pass FROM view.ledgers)";
    let corruptions = [
        ("UPDATE view.facts SET close = 31 WHERE kind = 0 AND close = 30 AND", "BOLT balance 2026-01-02 30 31"),
        ("DELETE FROM view.facts WHERE kind = 1 AND", "BOLT alert 2026-01-01 close 50, threshold 60 null"),
        (
            "UPDATE view.facts SET kind = 3 WHERE kind = 4 AND",
            "BOLT key null opening 100, threshold 60, conflicts [] null",
        ),
        ("UPDATE view.facts SET item = 'A' WHERE kind = 2 AND", "A recovery 2026-01-03 null close 80, threshold 60"),
    ];
    for (corruption, drift) in corruptions {
        stack.db.execute(&format!("{corruption} {served}")).await;
        assert_eq!(pluck(&stack.verify(&[], "DRIFT").await["drift"], "item fact day expected actual")[0], drift);
        stack.verify(&["--target", "ledger"], "PASS").await;
        let repairs = stack.verify(&["--repair"], "PASS").await["repairs"].take();
        assert!(repairs.as_array().unwrap().len() == 1 && repairs[0].as_str().unwrap().starts_with("resynced"));
    }
    assert_eq!(stack.db.count("ledger.reruns").await, 0);
}

#[tokio::test]
async fn a_corrupted_page_is_found_and_rebuilt_without_an_event() {
    let stack = example().await;
    stack.db.tamper(r"UPDATE ledger.pages SET results = '\xdeadbeef'").await;
    stack.ingest.post("~/movements", Stack::correction()).await.refused(500, "damaged_page");
    stack.write(&["n 1 receipt NUT 2026-01-01 1"]).await;
    assert_eq!(
        pluck(&stack.verify(&["--target", "ledger"], "DRIFT").await["drift"], "item day expected actual"),
        ["BOLT 2026-01-01 50 null"]
    );
    stack.verify(&["--repair"], "PASS").await;
    assert_eq!(stack.ingest.list("~/reruns", "item state events").await, ["BOLT done 0"]);
    stack.correct().await;
    stack.passes().await;
}

#[tokio::test]
async fn a_corrupted_day_total_is_found_and_does_no_harm() {
    let stack = example().await;
    // Day 2's total: one movement, no count, and -20 becomes -21.
    stack
        .db
        .tamper(
            r"UPDATE ledger.pages SET totals = overlay(totals PLACING '\x53'
      FROM position('\x2701004f' IN totals) + 3)",
        )
        .await;
    stack.verify(&[], "PASS").await;
    assert_eq!(pluck(&stack.verify(&["--target", "ledger"], "DRIFT").await["drift"], "fact day"), ["page 2026-01-02"]);

    assert!(stack.cli(&["verify", "--target", "ledger"]).await.stdout.contains("2026-01-02"));

    stack.ingest.post("~/movements", Stack::correction()).await.refused(500, "damaged_page");
    assert_eq!(stack.verify(&["--repair"], "PASS").await["repairs"], json!(["rebuilt 1 key, which restated 0 facts"]));
    stack.correct().await;
    stack.passes().await;
}

#[tokio::test]
async fn a_lost_key_row_is_rebuilt_from_the_log_of_settings() {
    let stack = example().await;
    stack.db.tamper("DELETE FROM ledger.keys").await;
    stack.verify(&["--target", "ledger"], "DRIFT").await;
    stack.verify(&["--target", "ledger", "--repair"], "PASS").await;
    assert_eq!(stack.ingest.list("~/keys", "opening threshold").await, ["100 60"]);
}

#[tokio::test]
async fn a_missing_record_is_incomplete_even_if_it_counted_for_nothing_and_is_not_papered_over() {
    let stack = example().await;
    stack.correct().await;
    stack.db.execute("DELETE FROM ledger.records WHERE id = 'I1' AND revision = 1").await;
    let report = stack.verify(&[], "INCOMPLETE").await;
    assert_eq!((&report["missing_history"], &report["drift"]), (&json!(1), &json!([])));

    stack.db.execute("DELETE FROM ledger.records WHERE id = 'I2'").await;
    assert_eq!(pluck(&stack.verify(&["--repair"], "INCOMPLETE").await["drift"], "day"), ["2026-01-02"]);
    assert_eq!(stack.db.count("ledger.reruns").await, 0);
}

#[tokio::test]
async fn the_first_verdict_wins_and_every_finding_stays() {
    let mut stack = example().await;
    stack
        .ingest
        .post(
            "~/movements?on_invalid=quarantine",
            json!([{}, record("n 1 issue NUT 2026-01-01 1"), record("n 1 cancel")]),
        )
        .await
        .ok();
    let mut reports = vec![stack.verify(&[], "BLOCKED").await];
    stack.db.execute("DELETE FROM view.facts WHERE kind = 2").await;
    reports.push(stack.verify(&[], "DRIFT").await);
    stack.relay.post("~/subscriptions/view/pause", json!({})).await.ok();
    stack.correct().await;
    reports.push(stack.verify(&["--timeout", "0.2"], "INCOMPLETE").await);
    stack.view.kill().await;
    reports.push(stack.verify(&[], "ERROR").await);
    assert!(reports.iter().all(|report| report["quarantined"] == 1 && report["conflicts"][0]["id"] == "n"));
}

#[tokio::test]
async fn a_view_with_a_fault_is_an_error_that_repair_clears() {
    let stack = example().await;
    stack.db.execute("UPDATE view.facts SET close = 0 WHERE kind = 0").await;
    stack.relay.post("~/subscriptions/view/replay", json!({ "after": 0 })).await.ok();
    until("the view has a fault", async || stack.view.get("~/position").await.ok()["fault"].is_string()).await;
    stack.verify(&[], "ERROR").await;
    stack.verify(&["--repair"], "PASS").await;
}

#[tokio::test]
async fn quiesce_demands_a_still_ledger_and_always_resumes() {
    let stack = example().await;
    stack.verify(&["--quiesce"], "PASS").await;
    assert_eq!(view_state(&stack).await, "active");

    for interrupt in [false, true] {
        // The lock keeps the check from finishing until the test has interfered.
        let lock = stack.db.hold("BEGIN; LOCK view.facts").await;
        let verify =
            stack.command(&["verify", "--quiesce", "--json"]).stdout(std::process::Stdio::piped()).spawn().unwrap();
        stack.db.until_someone_waits_for_a_lock().await;
        assert_eq!(view_state(&stack).await, "paused");
        if interrupt {
            nix::sys::signal::kill(nix::unistd::Pid::from_raw(verify.id().unwrap() as i32), nix::sys::signal::SIGINT)
                .unwrap();
            until("it resumes", async || view_state(&stack).await == "active").await;
        } else {
            stack.write(&["quiet 1 cancel"]).await;
        }
        drop(lock);
        let report: Value = serde_json::from_slice(&verify.wait_with_output().await.unwrap().stdout).unwrap();
        assert_eq!(
            (&report["verdict"], view_state(&stack).await),
            (&json!(if interrupt { "ERROR" } else { "INCOMPLETE" }), json!("active"))
        );
    }
}
