//! When the database goes back in time, the subscribers that may hold lost events are marked as needing a resync.

use nix::sys::signal::Signal;
use support::receiver::{Behaviour, Receiver};
use support::replication::Pair;

use crate::support::{self, *};

const LEDGERS: [&str; 2] = ["default", "idle"];

/// The worked example with the subscribers `live` and `paused`, and a ledger `idle` with a subscriber `waiting`.
async fn subscribed(db: &Database, view: &Database) -> Stack {
    let stack = Stack::on(db.clone(), [&db.url, &db.url, &view.url], [&[], &[]]).await;
    let receiver = Receiver::start(Behaviour::Status(204)).await;
    stack.example().await;
    for name in ["live", "paused"] {
        receiver.subscribe(&stack, name, json!({})).await;
    }
    for name in ["live", "paused", "view"] {
        stack.until_subscription(name, |subscription| subscription["lag"] == 0).await;
    }
    stack.relay.post("~/subscriptions/paused/pause", json!({})).await.ok();
    stack.ingest.on("idle").send("PUT", "~", json!({})).await.ok();
    stack.relay.on("idle").send("PUT", "~/subscriptions/waiting", json!({ "url": receiver.url })).await.ok();
    until_relays_are_counted(&stack, 1).await;
    stack
}

async fn until_relays_are_counted(stack: &Stack, relays: usize) {
    let counted = format!("ledger.server WHERE relays_started = {relays}");
    until("the relays are counted", async || stack.db.count(&counted).await == 1).await;
}

/// Commit 3, which both `live` and the view get.
async fn deliver_correction(stack: &Stack) {
    stack.correct().await;
    for name in ["live", "view"] {
        stack.until_subscription(name, |subscription| subscription["sequence"] == 12).await;
    }
}

async fn until_failover_is_judged(stack: &Stack) {
    let judged = "ledger.server WHERE timeline = 2 AND roll_call_since IS NULL";
    until("the failover is judged", async || stack.db.count(judged).await == 1).await;
    until("the relay answers", async || stack.relay.get("~/subscriptions").await.status == 200).await;
}

async fn until_view_is_healed(stack: &Stack) {
    stack.until_subscription("view", |view| view["resync_reason"].is_string() && view["lag"] == 0).await;
}

async fn marked(stack: &Stack) -> Vec<String> {
    let mut names = Vec::new();
    for ledger in LEDGERS {
        let rows = stack.relay.on(ledger).list("~/subscriptions", "name needs_resync").await;
        let marked = rows.iter().filter(|row| !row.ends_with(" null"));
        names.extend(marked.map(|row| row.split(' ').next().unwrap().to_owned()));
    }
    names
}

/// Puts back a dump from before commit 3. The relay that sent it has gone, and only the view remembers.
async fn after_an_old_dump() -> Stack {
    let db = Database::new().await;
    let mut stack = subscribed(&db, &db).await;
    let dump = db.dump("ledger").await;
    deliver_correction(&stack).await;
    tokio::join!(stack.ingest.kill(), stack.relay.kill());
    db.restore("ledger", &dump).await;
    tokio::join!(stack.ingest.start_again(), stack.relay.start_again());
    until_view_is_healed(&stack).await;
    stack
}

#[tokio::test]
async fn a_relay_that_lives_through_a_failover_marks_only_those_who_were_sent_lost_events() {
    let mut pair = Pair::start().await;
    let stack = subscribed(&pair.db, &Database::new().await).await;
    pair.cut_replication().await;
    deliver_correction(&stack).await;
    pair.fail_over().await;

    until_failover_is_judged(&stack).await;
    until_view_is_healed(&stack).await;
    assert_eq!(marked(&stack).await, ["live"]);
    let live = stack.relay.get("~/subscriptions/live").await.ok();
    assert_eq!(live["needs_resync"], "it was sent commit 3, which the database has lost");
}

#[tokio::test]
async fn when_neither_the_relay_nor_the_view_remembers_an_asynchronous_failover_marks_everyone() {
    let mut pair = Pair::start().await;
    let mut stack = subscribed(&pair.db, &pair.db).await;
    pair.cut_replication().await;
    deliver_correction(&stack).await;
    stack.relay.kill().await;
    pair.fail_over().await;
    stack.relay.start_again().await;

    until_failover_is_judged(&stack).await;
    assert_eq!(marked(&stack).await, ["live", "paused", "waiting"]);
}

#[tokio::test]
async fn a_relay_that_dies_with_the_primary_is_missed_by_the_one_that_lives() {
    for is_replicated in [true, false] {
        let mut pair = Pair::start().await;
        let stack = subscribed(&pair.db, &pair.db).await;
        if !is_replicated {
            pair.cut_replication().await;
        }
        let mut other = stack.another_relay(&[]).await;
        until_relays_are_counted(&stack, 2).await;
        // A relay looks at the count as often as it reports, so after this the first has seen it.
        for _ in 0..3 {
            let until_then = stack.db.rows("SELECT max(alive_until) FROM ledger.relays").await.remove(0);
            let have_reported = format!("ledger.relays WHERE alive_until > '{until_then}'");
            until("both have reported", async || stack.db.count(&have_reported).await == 2).await;
        }
        if is_replicated {
            pair.cut_replication().await;
        }
        other.kill().await;
        pair.fail_over().await;

        until_failover_is_judged(&stack).await;
        assert_eq!(marked(&stack).await, ["live", "paused", "waiting"]);
    }
}

#[tokio::test]
async fn a_failover_to_a_synchronous_standby_marks_nobody() {
    let mut pair = Pair::start().await;
    pair.make_synchronous().await;
    let mut stack = subscribed(&pair.db, &pair.db).await;
    deliver_correction(&stack).await;
    stack.relay.kill().await;
    pair.fail_over().await;
    stack.relay.start_again().await;

    until_failover_is_judged(&stack).await;
    assert_eq!(marked(&stack).await, [""; 0]);
}

#[tokio::test]
async fn a_running_relay_notices_an_old_dump_of_both_schemas() {
    let db = Database::new().await;
    let stack = subscribed(&db, &db).await;
    let dump = db.tool("pg_dump", &["--schema=ledger", "--schema=view"], b"").await.stdout;
    deliver_correction(&stack).await;
    let services = [&stack.ingest, &stack.relay, &stack.view];
    services.iter().for_each(|service| service.process.signal(Signal::SIGSTOP));
    db.execute("DROP SCHEMA view CASCADE").await;
    db.restore("ledger", &dump).await;
    services.iter().for_each(|service| service.process.signal(Signal::SIGCONT));

    let is_marked = async || stack.relay.get("~/subscriptions/live").await.json["needs_resync"].is_string();
    until("it is marked", is_marked).await;
    assert_eq!(db.rows("SELECT name FROM ledger.subscriptions WHERE needs_resync IS NOT NULL").await, ["live"]);
}

#[tokio::test]
async fn a_view_that_holds_a_lost_commit_marks_everyone() {
    assert_eq!(marked(&after_an_old_dump().await).await, ["live", "paused", "waiting"]);
}

#[tokio::test]
async fn status_and_the_gauge_show_a_mark_until_the_request_that_status_gives_is_sent() {
    let stack = after_an_old_dump().await;
    let gauge = async || {
        let metrics = stack.relay.get("/metrics").await.text;
        let is_ours = |line: &&str| line.starts_with("refold_subscription_needs_resync") && line.contains("live");
        metrics.lines().find(is_ours).unwrap().rsplit(' ').next().unwrap().to_owned()
    };
    assert_eq!(gauge().await, "1");
    let json = stack.cli(&["status", "--json"]).await.json();
    assert!(json["subscriptions"][0]["needs_resync"].as_str().unwrap().contains("gone back in time"), "{json}");
    let text = stack.cli(&["status"]).await.ok();
    assert!(text.contains("The subscription live needs a resync"), "{text}");

    let cure = text.lines().find(|line| line.contains("curl") && line.contains("/live/")).unwrap();
    run(tokio::process::Command::new("sh").args(["-c", cure]), b"").await.ok();
    assert_eq!(marked(&stack).await, ["paused", "waiting"]);
    assert_eq!(gauge().await, "0");
}

#[tokio::test]
async fn refold_restore_leaves_no_mark_though_the_view_is_ahead() {
    let db = Database::new().await;
    let stack = subscribed(&db, &Database::new().await).await;
    let file = tempfile::NamedTempFile::new().unwrap();
    let file = file.path().to_str().unwrap();
    run(&mut refold(&["backup", file, "--database-url", &db.url]), b"").await.ok();
    deliver_correction(&stack).await;
    run(&mut refold(&["restore", file, "--database-url", &db.url, "--replace"]), b"").await.ok();

    let is_healed = "ledger.subscriptions WHERE name = 'view' AND resync_reason IS NOT NULL AND sequence = 6";
    until("the view is healed", async || db.count(is_healed).await == 1).await;
    assert_eq!(marked(&stack).await, [""; 0]);
}
