//! A worker that is down, frozen, or lost in the middle of a commit.

use nix::sys::signal::Signal;

use super::{a_ledger_on_each_worker, passes, stack_on, write_and_view};
use crate::support::citus::{Citus, SHARED, crash, host, signal_all_processes};
use crate::support::*;

/// Each service refuses the ledger by itself, without asking the database.
async fn until_refused(stack: &Stack, ledger: &str, worker: &str) {
    for (service, path) in [(&stack.ingest, "~"), (&stack.relay, "~/subscriptions"), (&stack.view, "~/stock")] {
        let names_worker = async || service.on(ledger).get(path).await.text.contains(&format!("worker {worker}"));
        until("the service knows that the worker is down", names_worker).await;
    }
    let write = stack.ingest.on(ledger).post("~/movements", record("refused 1 receipt BOLT 2026-01-01 1")).await;
    write.refused(503, "database_unavailable");
}

async fn assert_works(stack: &Stack, ledger: &str, id: &str) {
    write_and_view(stack, ledger, id).await;
    let ingest = stack.ingest.on(ledger);
    ingest.post("~/reruns", json!({ "action": "rebuild", "item": "BOLT", "location": "main" })).await.ok();
    crate::valuation::fixtures::until_no_rerun_waits(&ingest).await;
    stack.view.get(&format!("/?ledger={ledger}")).await.ok();
    for service in [&stack.ingest, &stack.relay, &stack.view] {
        assert!(service.get("/metrics").await.text.contains(&format!(r#"ledger="{ledger}""#)));
        service.get("/readyz").await.ok();
    }
    passes(stack, ledger).await;
}

async fn until_back(stack: &Stack, ledger: &str) {
    for (service, path) in [(&stack.ingest, "~"), (&stack.relay, "~/subscriptions"), (&stack.view, "~/stock")] {
        until("the ledger is back", async || service.on(ledger).get(path).await.status == 200).await;
    }
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn a_dead_workers_ledgers_are_refused_while_the_others_go_on() {
    let mut citus = Citus::start();
    let mut stack = stack_on(&citus.only_database().await).await;
    let [lost, spared] = a_ledger_on_each_worker(&citus, &stack).await;

    crash(&citus.workers[0]);
    until_refused(&stack, &lost, &host(&citus.workers[0])).await;
    assert_works(&stack, &spared, "during").await;
    let status = stack.cli(&["status", "--ledger", &lost]).await;
    assert!(status.code > 0 && status.stdout.contains(&host(&citus.workers[0])), "{status:?}");

    tokio::join!(stack.ingest.restart(), stack.relay.restart(), stack.view.restart());
    assert_works(&stack, &spared, "restarted").await;

    citus.workers[0].revive().unwrap();
    until_back(&stack, &lost).await;
    assert_works(&stack, &lost, "after").await;
    assert_eq!(stack.ingest.on(&lost).list("~/movements", "id").await, ["after", "first"]);
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn a_frozen_worker_keeps_no_connection_from_the_other_ledgers() {
    let citus = Citus::start();
    let db = citus.only_database().await;
    let stack = Stack::on(db.clone(), [&db.url; 3], [&["--connections", "2"], &[]]).await;
    let [frozen, spared] = a_ledger_on_each_worker(&citus, &stack).await;

    signal_all_processes(&citus.workers[0], Signal::SIGSTOP);
    let thaw = scopeguard::guard((), |()| signal_all_processes(&citus.workers[0], Signal::SIGCONT));
    let ingest = stack.ingest.on(&frozen);
    let write = ingest.post("~/movements", record("caught 1 receipt BOLT 2026-01-01 1"));
    let (write, read) = tokio::join!(write, ingest.get("~/movements"));
    assert_eq!((write.status, read.status), (503, 503));
    until_refused(&stack, &frozen, &host(&citus.workers[0])).await;
    assert_works(&stack, &spared, "during").await;

    drop(thaw);
    until_back(&stack, &frozen).await;
    assert_works(&stack, &frozen, "after").await;
}

/// Has the ledger's worker run `action` once, at the very end of the next commit.
async fn at_the_next_commit(db: &Database, action: &str) {
    let shard = "SELECT shard_name('ledger.commits', get_shard_id_for_distribution_column('ledger.commits', 1))";
    let shard = db.rows(shard).await.remove(0);
    let trigger = format!(
        "SET citus.enable_ddl_propagation = off;
         SET citus.enable_manual_changes_to_shards = on;
         CREATE SEQUENCE public.commits;
         CREATE FUNCTION public.fault() RETURNS trigger LANGUAGE plpgsql AS $$
         BEGIN IF nextval('public.commits') = 1 THEN {action}; END IF; RETURN NULL; END $$;
         CREATE CONSTRAINT TRIGGER fault AFTER INSERT ON {shard}
         INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION public.fault()"
    );
    db.holder("ledger").await.execute(&trigger).await;
}

/// Citus passes a worker's failure at `COMMIT` on as a warning.
#[tokio::test]
#[ignore = "needs Citus"]
async fn a_commit_that_fails_on_its_worker_is_made_again() {
    for path in ["~/movements", "~/movements?include=events"] {
        for action in ["PERFORM pg_terminate_backend(pg_backend_pid())", "RAISE disk_full"] {
            let stack = stack_on(&SHARED.distributed_database().await).await;
            stack.example().await;
            at_the_next_commit(&stack.db, action).await;
            assert_eq!(stack.ingest.post(path, Stack::correction()).await.ok()["commit"], 3);
            assert_eq!(stack.viewed("~/balances", "close").await, ["70", "50", "100"], "{path} {action}");
            stack.passes().await;
        }
    }
}

/// The commit is made, and waits for a standby that does not exist. Ending that wait leaves the coordinator an error.
#[tokio::test]
#[ignore = "needs Citus"]
async fn an_error_after_the_worker_has_committed_is_answered_as_the_commit() {
    let citus = Citus::start();
    let stack = stack_on(&citus.only_database().await).await;
    stack.example().await;
    stack.catch_up().await;
    let worker = &citus.workers[citus.worker_of(&stack.db, "ledger", "default").await];
    let worker = Database::named(worker, &stack.db.name);
    let set_standby = async |name: &str| {
        worker.execute(&format!("ALTER SYSTEM SET synchronous_standby_names = '{name}'")).await;
        worker.execute("SELECT pg_reload_conf()").await;
        until("it is set", async || worker.rows("SHOW synchronous_standby_names").await == [name]).await;
    };
    set_standby("missing").await;

    let waiting = "pg_stat_activity WHERE wait_event = 'SyncRep' AND query LIKE '%store_commit%'";
    let (answer, ()) = tokio::join!(stack.ingest.post("~/movements", Stack::correction()), async {
        until("the commit waits", async || worker.count(waiting).await == 1).await;
        worker.execute(&format!("SELECT pg_terminate_backend(pid) FROM {waiting}")).await;
        set_standby("").await;
    });
    let answer = answer.ok();
    assert_eq!((&answer["commit"], &answer["results"][0]["outcome"]), (&json!(3), &json!("applied")));
    stack.passes().await;
}
