//! After a restore of either database the view heals itself, and what a release stored still opens.

use nix::sys::signal::Signal;
use refold_platform::database::is_transient;
use support::workload::Workload;

use crate::support::{self, *};

async fn healed(stack: &Stack, reason: &str) {
    let view = stack.until_subscription("view", |view| view["resync_reason"].is_string() && view["lag"] == 0).await;
    assert!(view["resync_reason"].as_str().unwrap().contains(reason), "{view}");
    stack.passes().await;
}

#[tokio::test]
async fn a_ledger_restored_from_an_older_dump_and_written_to_takes_the_view_with_it() {
    let mut stack = Stack::start().await;
    stack.example().await;
    stack.until_subscription("view", |view| view["lag"] == 0).await;
    let dump = stack.db.dump("ledger").await;
    stack.correct().await;
    stack.catch_up().await;

    stack.ingest.kill().await;
    stack.relay.kill().await;
    stack.db.restore("ledger", &dump).await;
    stack.ingest.start_again().await;
    // Another commit 3, which also ends at sequence 12.
    assert_eq!(stack.write(&["I1 2 issue BOLT 2026-01-01 31"]).await["sequence"], 12);
    assert!(stack.verify(&[], "INCOMPLETE").await["incomplete"][0].as_str().unwrap().contains("not the ledger's"));
    stack.relay.start_again().await;
    healed(&stack, "not the ledger's").await;
    assert_eq!(stack.viewed("~/balances", "close").await, ["69", "49", "99"]);
}

#[tokio::test]
async fn a_ledger_restored_under_running_services_to_before_a_resync_outbids_the_views_epoch() {
    let stack = Stack::start().await;
    stack.example().await;
    let dump = stack.db.dump("ledger").await;
    // As if the clock had been a year fast.
    stack.db.execute("UPDATE ledger.subscriptions SET epoch = epoch + 31536000000").await;
    let epoch = stack.relay.post("~/subscriptions/view/resync", json!({})).await.ok()["epoch"].take();
    until("the view has swapped", async || stack.view.get("~/position").await.ok()["epoch"] == epoch).await;

    let signal = |signal| [&stack.ingest, &stack.relay].map(|service| service.process.signal(signal));
    signal(Signal::SIGSTOP);
    stack.db.restore("ledger", &dump).await;
    signal(Signal::SIGCONT);
    until("the relay has noticed", async || stack.relay.process.log().contains("resyncing")).await;
    healed(&stack, "above the subscription's").await;
    assert_eq!(stack.view.get("~/position").await.ok()["epoch"], epoch.as_i64().unwrap() + 1);
}

#[tokio::test]
async fn a_view_restored_alone_or_lost_altogether_is_refilled() {
    for is_lost in [false, true] {
        let mut stack = Stack::start().await;
        stack.example().await;
        stack.catch_up().await;
        let dump = if is_lost { String::new() } else { stack.db.dump("view").await };
        stack.correct().await;
        stack.until_subscription("view", |view| view["lag"] == 0).await;

        stack.view.kill().await;
        stack.db.restore("view", &dump).await;
        stack.view.start_again().await;
        stack.write(&["R3 2 cancel"]).await;
        healed(&stack, "behind the subscription's").await;
    }
}

#[tokio::test]
async fn readers_see_no_gap_during_a_resync() {
    let stack = Stack::start().await;
    Workload::new(11).write(&stack.ingest, 50).await;
    let before = stack.viewed("~/balances", "item location day close").await;
    let epoch = stack.relay.post("~/subscriptions/view/resync", json!({})).await.ok()["epoch"].take();
    until("the old epoch is gone", async || {
        let page = stack.view.get("~/balances").await.ok();
        assert_eq!(pluck(&page["data"], "item location day close"), before);
        page["position"]["epoch"] == epoch && stack.db.count("view.facts WHERE pass = 1").await == 0
    })
    .await;
    stack.passes().await;
}

#[tokio::test]
async fn a_statement_prepared_against_a_replaced_table_fails_transiently() {
    let db = Database::new().await;
    let mut session = db.hold("CREATE TABLE t (a integer); PREPARE stale AS SELECT a FROM t").await;
    db.execute("DROP TABLE t; CREATE TABLE t (a text)").await;
    let error = sqlx::raw_sql("EXECUTE stale").execute(&mut session).await.unwrap_err();
    assert_eq!(error.as_database_error().unwrap().code().unwrap(), "0A000");
    assert!(is_transient(&error));
}

#[tokio::test]
async fn an_unsupported_statement_with_the_same_sqlstate_fails_for_good() {
    let mut session = Database::new().await.connect().await;
    let error = sqlx::raw_sql("SELECT count(*) FROM pg_class FOR UPDATE").execute(&mut session).await.unwrap_err();
    assert_eq!(error.as_database_error().unwrap().code().unwrap(), "0A000");
    assert!(!is_transient(&error));
}
