//! A view that is far behind is spared the events that later ones supersede. Subscribers get them all.

use refold_protocol::Day;
use support::receiver::{Behaviour, Receiver};

use crate::support::{self, *};

const DAYS: i32 = 6_000;
const FACTS: &str = "SELECT kind, item, day, version, withdrawn, close, cause_id, cause_revision, committed_at
                     FROM view.facts WHERE pass = (SELECT pass FROM view.ledgers) ORDER BY 1, 2, 3";

async fn write_history(stack: &Stack, item: &str) {
    let first: Day = "2000-01-01".parse().unwrap();
    let receipts = (0..DAYS).map(|n| record(&format!("{item}{n} 1 receipt {item} {} 1", first.plus(n))));
    stack.ingest.post("~/movements", receipts.collect()).await.ok();
}

/// Two keys of 6,000 days, a day of which is withdrawn, and three corrections of them all. That is 48,003 events
/// about 12,002 facts, which take two batches.
async fn write_and_correct(stack: &Stack) {
    for item in ["A", "B"] {
        write_history(stack, item).await;
    }
    for revision in 2..=4 {
        let amended = ["A", "B"].map(|item| format!("{item}0 {revision} receipt {item} 2000-01-01 {revision}"));
        stack.write(&[&amended[0], &amended[1]]).await;
    }
    stack.write(&[&format!("B{} 2 cancel", DAYS - 1)]).await;
}

async fn events_taken(view: &Api) -> i64 {
    let metrics = view.get("/metrics").await.text;
    metrics.lines().find_map(|line| line.strip_prefix("refold_view_events_total ")).unwrap().parse().unwrap()
}

async fn steer(stack: &Stack, control: &str) -> Value {
    stack.relay.post(&format!("~/subscriptions/view/{control}"), json!({})).await.ok()
}

#[tokio::test]
async fn a_resync_sends_each_fact_once_and_keeps_its_version_cause_and_tombstone() {
    let stack = Stack::start().await;
    write_and_correct(&stack).await;
    stack.catch_up().await;
    let facts = stack.db.rows(FACTS).await;
    let taken_before = events_taken(&stack.view).await;

    let epoch = steer(&stack, "resync").await["epoch"].take();
    until("the new epoch is served", async || stack.view.get("~/position").await.ok()["epoch"] == epoch).await;
    until("they are counted", async || events_taken(&stack.view).await - taken_before == 12_002).await;
    assert!(stack.db.rows(FACTS).await == facts);
    stack.passes().await;
}

#[tokio::test]
async fn a_subscriber_gets_every_event_however_far_behind_it_is() {
    let stack = Stack::start().await;
    write_and_correct(&stack).await;
    let receiver = Receiver::start(Behaviour::Status(200)).await;
    receiver.subscribe(&stack, "all", json!({ "max_events": 10_000 })).await;
    stack.until_subscription("all", |all| all["lag"] == 0).await;
    assert!(receiver.events("sequence").into_iter().eq((1..=48_003).map(|sequence| sequence.to_string())));
}

#[tokio::test]
async fn a_burst_that_ends_while_the_view_catches_up_supersedes_what_is_still_unsent() {
    const ITEMS: [&str; 4] = ["A", "B", "C", "D"];
    let stack = Stack::start().await;
    let correct_all = async |revision: u32| {
        for item in ITEMS {
            stack.write(&[&format!("{item}0 {revision} receipt {item} 2000-01-01 {revision}")]).await;
        }
    };
    stack.write(&["first 1 receipt A 1999-12-31 1"]).await;
    stack.until_subscription("view", |view| view["lag"] == 0).await;
    steer(&stack, "pause").await;
    for item in ITEMS {
        write_history(&stack, item).await;
    }
    correct_all(2).await;

    let lock = stack.db.hold("BEGIN; LOCK view.facts IN SHARE MODE").await;
    steer(&stack, "resume").await;
    let waiting = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'";
    until("the first batch waits", async || stack.db.count(waiting).await > 0).await;
    correct_all(3).await;
    drop(lock);

    stack.catch_up().await;
    stack.passes().await;
    let each_fact_twice = 2 * 4 * i64::from(DAYS);
    assert!(events_taken(&stack.view).await < each_fact_twice);
}

/// The view has taken the first of two batches that leave events out, and the relay is dead.
async fn halfway() -> Stack {
    let mut stack = Stack::with(&[], &["--stall-timeout", "2"]).await;
    let db = stack.db.clone();
    stack.write(&["first 1 receipt A 1999-12-31 1"]).await;
    stack.until_subscription("view", |view| view["lag"] == 0).await;
    steer(&stack, "pause").await;
    write_and_correct(&stack).await;

    // The last batch has the withdrawal, so it waits here, and then fails.
    db.execute(
        "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS
                $$ BEGIN PERFORM pg_advisory_xact_lock(7); RAISE 'held'; END $$",
    )
    .await;
    db.execute(
        "CREATE TRIGGER hold BEFORE INSERT ON view.facts FOR EACH ROW WHEN (new.withdrawn) EXECUTE FUNCTION hold()",
    )
    .await;
    let holder = db.holder("view").await;
    let lock = holder.hold("SELECT pg_advisory_lock(7)").await;
    steer(&stack, "resume").await;
    let waiting = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";
    until("the batch waits", async || holder.count(waiting).await > 0).await;
    stack.relay.kill().await;
    drop(lock);
    db.execute("DROP TRIGGER hold ON view.facts").await;
    stack
}

#[tokio::test]
async fn a_view_that_lacks_events_claims_no_progress_and_another_relay_completes_it() {
    let mut stack = halfway().await;
    assert!(stack.db.count("view.balances").await > 1);
    assert_eq!(pluck(&json!([stack.view.get("~/position").await.ok()]), "sequence settled"), ["2 false"]);

    stack.relay.start_again().await;
    stack.catch_up().await;
    assert_eq!(stack.relay.get("~/subscriptions/view").await.ok()["resync_reason"], Value::Null);
    stack.passes().await;
}

#[tokio::test]
async fn a_view_that_awaits_a_commit_which_the_ledger_has_replaced_is_resynced() {
    let mut stack = halfway().await;
    // As after a rollback and another write. All that the view has been sent is still the ledger's.
    let last = "commit = (SELECT commit FROM ledger.ledgers)";
    stack.db.execute(&format!("UPDATE ledger.commits SET commit_id = md5('another')::uuid WHERE {last}")).await;
    stack.relay.start_again().await;
    let view = stack.until_subscription("view", |view| view["resync_reason"].is_string() && view["lag"] == 0).await;
    assert_eq!(view["resync_reason"], "the view holds a commit 7 that is not the ledger's");
    stack.passes().await;
}
