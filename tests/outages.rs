//! A database that goes silent, turns read-only or loses its standby. The services must come back by themselves.

use support::proxy::{Proxy, When};

use crate::support::{self, *};

const WAYS: [&str; 2] = ["~/movements", "~/movements?include=events"];
const ADMIN: &str = "an-admin-token-for-this-test";

async fn behind_proxy() -> (Stack, Proxy) {
    let db = Database::new().await;
    let proxy = Proxy::to(&db).await;
    let stack = Stack::on(db, [&proxy.url; 3], [&[], &[]]).await;
    stack.example().await;
    stack.until_subscription("view", |view| view["lag"] == 0).await;
    (stack, proxy)
}

async fn until_readiness(services: &[&Service], detail: Option<&str>) {
    for service in services {
        let is_so = async || service.get("/readyz").await.json["detail"].as_str() == detail;
        until(&format!("/readyz says {detail:?}"), is_so).await;
    }
}

async fn takes_the_correction(stack: &Stack) {
    let is_taken = async || stack.ingest.post("~/movements", Stack::correction()).await.status == 200;
    until("the correction is taken", is_taken).await;
    assert_eq!(stack.viewed("~/balances", "close").await, ["70", "50", "100"]);
    stack.passes().await;
}

async fn alter_system(db: &Database, change: &str) {
    db.execute(&format!("ALTER SYSTEM {change}")).await;
    db.execute("SELECT pg_reload_conf()").await;
}

#[tokio::test]
async fn when_every_open_connection_goes_silent_the_services_start_afresh() {
    let (stack, proxy) = behind_proxy().await;
    let now = stack.db.rows("SELECT now()").await.remove(0);
    let old = format!("backend_start < '{now}'");
    // A session that goes silent during its login never tells its process id, so no service could end it.
    let logging_in = format!("{old} AND query = ''");
    until("the open sessions have logged in", async || stack.db.sessions(&logging_in).await == 0).await;
    proxy.silence();

    takes_the_correction(&stack).await;
    let rerun = stack.ingest.post("~/reruns", json!({ "action": "rebuild" })).await.ok();
    stack.until_rerun(&rerun["data"][0]["id"], "done").await;
    let listening = format!("backend_start > '{now}' AND (query LIKE 'LISTEN%' OR query = 'SELECT')");
    until("the relay listens again", async || stack.db.sessions(&listening).await > 0).await;
    until("the silent sessions are ended", async || stack.db.sessions(&old).await == 0).await;
}

#[tokio::test]
async fn when_one_connection_goes_silent_at_its_commit_the_caller_is_told_the_truth() {
    let cases = [(When::BeforeCommit, WAYS[0]), (When::AfterCommit, WAYS[1])].map(async |(when, way)| {
        let db = Database::new().await;
        let proxy = Proxy::to(&db).await;
        let ingest = Service::start("ingest", &proxy.url, &["--rerun-workers", "0"]).await;
        ingest.post("~/movements", record("a 1 receipt BOLT 2026-01-01 1")).await.ok();
        let (_kept_open, written) = tokio::join!(proxy.trap(when), ingest.post(way, record("b 1 cancel")));
        assert_eq!(written.ok()["commit"], 2);
        assert!(ingest.process.log().contains("had gone silent"));
    });
    futures_util::future::join_all(cases).await;
}

#[tokio::test]
async fn another_sessions_work_does_not_excuse_a_silent_connection() {
    let db = Database::new().await;
    let proxy = Proxy::to(&db).await;
    let ingest = Service::start("ingest", &proxy.url, &["--rerun-workers", "0"]).await;
    ingest.post("~/movements", record("a 1 receipt BOLT 2026-01-01 1")).await.ok();
    let lock = db.hold("BEGIN; LOCK ledger.quarantine").await;
    let slow_read = ingest.get("~/quarantine");
    let silent_write = async {
        until("the read waits", async || db.sessions("wait_event_type = 'Lock'").await > 0).await;
        let write = ingest.post("~/movements", record("b 1 cancel"));
        let (_kept_open, written) = tokio::join!(proxy.trap(When::BeforeCommit), write);
        written.ok();
        drop(lock);
    };
    let (read, ()) = tokio::join!(slow_read, silent_write);
    read.ok();
    assert!(ingest.process.log().contains("had gone silent"));
}

#[tokio::test]
async fn a_rerun_whose_connection_goes_silent_is_finished() {
    let db = Database::new().await;
    let stack = Stack::on(db.clone(), [&db.url; 3], [&["--rerun-workers", "0"], &[]]).await;
    stack.example().await;
    let rerun = stack.ingest.post("~/reruns", json!({ "action": "rebuild" })).await.ok();
    let proxy = Proxy::to(&db).await;
    let lock = db.hold("BEGIN; LOCK ledger.reruns").await;
    let _worker = Service::start("ingest", &proxy.url, &[]).await;
    let trap = proxy.trap(When::BeforeCommit);
    drop(lock);
    let _kept_open = trap.await;
    stack.until_rerun(&rerun["data"][0]["id"], "done").await;
}

#[tokio::test]
async fn a_statement_that_is_only_slow_keeps_its_connection() {
    let stack = Stack::start().await;
    let lock = stack.db.hold("BEGIN; LOCK ledger.records").await;
    let outwait = async {
        let long_wait = "wait_event_type = 'Lock' AND query_start < now() - interval '9 s'";
        until("it has outlasted the deadline for silence", async || stack.db.sessions(long_wait).await > 0).await;
        drop(lock);
    };
    let (written, ()) = tokio::join!(stack.ingest.post("~/movements", record("a 1 cancel")), outwait);
    written.ok();
    assert!(!stack.ingest.process.log().contains("had gone silent"));
}

#[tokio::test]
async fn while_the_server_is_read_only_no_service_is_ready() {
    let server = support::database::cluster();
    let db = Database::on(&server).await;
    let stack = Stack::on(db.clone(), [&db.url; 3], [&[], &[]]).await;
    let services = [&stack.ingest, &stack.relay, &stack.view];
    stack.example().await;

    alter_system(&db, "SET default_transaction_read_only = on").await;
    until_readiness(&services, Some("the database is read-only")).await;
    stack.ingest.post("~/movements", Stack::correction()).await.refused(503, "database_unavailable");
    assert_eq!(stack.ingest.get("~").await.ok()["commit"], 2);

    alter_system(&db, "RESET default_transaction_read_only").await;
    until_readiness(&services, None).await;
    takes_the_correction(&stack).await;
}

#[tokio::test]
async fn sessions_that_began_read_only_are_not_kept() {
    // Never on Citus, where the coordinator's default does not bind the worker that stores the commit.
    let db = Database::on(&support::database::SHARED).await;
    let stack = Stack::on(db.clone(), [&db.url; 3], [&[], &[]]).await;
    let services = [&stack.ingest, &stack.relay, &stack.view];
    stack.example().await;
    let alter = format!("ALTER DATABASE {}", stack.db.name);
    stack.db.execute(&format!("{alter} SET default_transaction_read_only = on")).await;
    let ours = "datname = current_database() AND application_name LIKE 'refold%'";
    stack.db.execute(&format!("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {ours}")).await;
    until_readiness(&services, Some("the database is read-only")).await;
    stack.ingest.post("~/movements", Stack::correction()).await.refused(503, "database_unavailable");

    stack.db.execute(&format!("BEGIN READ WRITE; {alter} RESET default_transaction_read_only; COMMIT")).await;
    until_readiness(&services, None).await;
    takes_the_correction(&stack).await;
}

#[tokio::test]
async fn a_commit_that_no_standby_has_confirmed_gets_no_2xx_even_when_it_is_cancelled_and_sent_again() {
    let server = support::database::cluster();
    let db = Database::on(&server).await;
    let ingest = Service::start("ingest", &db.url, &["--stall-timeout", "1", "--rerun-workers", "0"]).await;
    ingest.post("~/movements", record("a 1 cancel")).await.ok();
    alter_system(&db, "SET synchronous_standby_names = 'absent'").await;
    // The checkpointer is what makes the setting count, and it reads it before its next checkpoint.
    db.execute("CHECKPOINT").await;

    let cancelling = async {
        loop {
            db.execute("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'").await;
        }
    };
    let asking = async {
        for _ in 0..2 {
            assert_eq!(ingest.post("~/movements", record("b 1 cancel")).await.status, 503);
            assert_eq!(ingest.send("PUT", "/v1/ledgers/other", json!({})).await.status, 503);
        }
    };
    tokio::select! {
        () = asking => {}
        () = cancelling => {}
    }
    assert_eq!(db.count("ledger.records").await, 2, "a cancelled commit is visible all the same");

    let waiting = tokio::spawn(Answer::to(ingest.request("PUT", "/v1/ledgers/other").json(&json!({}))));
    until_readiness(&[&ingest], Some("commits are waiting for a synchronous standby")).await;
    alter_system(&db, "RESET synchronous_standby_names").await;
    waiting.await.unwrap().ok();
    until_readiness(&[&ingest], None).await;
}

#[tokio::test]
async fn past_its_maximum_age_the_copy_of_the_tokens_admits_nobody() {
    let db = Database::new().await;
    let create = ["token", "create", "erp", "--role", "write", "--database-url", &db.url];
    let token = run(&mut refold(&create), b"").await.ok();
    let ingest = Service::start("ingest", &db.url, &["--token-max-age", "3", "--admin-token", ADMIN]).await;
    let erp = ingest.with_token(token.trim());
    erp.post("~/movements", record("a 1 cancel")).await.ok();

    let lock = db.hold("BEGIN; LOCK ledger.tokens").await;
    until("the copy is too old", async || erp.get("~").await.status == 503).await;
    erp.post("~/movements", record("b 1 cancel")).await.refused(503, "database_unavailable");
    assert_eq!(ingest.get("/readyz").await.status, 503);
    erp.get("/metrics").await.ok();
    ingest.with_token(ADMIN).get("~").await.ok();

    drop(lock);
    until("the copy is fresh", async || erp.get("~").await.status == 200).await;
}

#[tokio::test]
async fn a_service_that_loses_the_database_while_it_starts_tries_again() {
    let db = Database::new().await;
    let migrating = db.hold("SELECT pg_advisory_lock(hashtextextended('refold ledger', 0))").await;
    let fault = async {
        db.until_someone_waits_for_a_lock().await;
        let waiting = "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        db.execute(&format!("SELECT pg_terminate_backend(pid, 10000) FROM {waiting}")).await;
        drop(migrating);
    };
    let (ingest, ()) = tokio::join!(Service::start("ingest", &db.url, &[]), fault);
    assert!(ingest.process.log().contains("lost the database while starting"));
    ingest.post("~/movements", Stack::correction()).await.ok();
}
