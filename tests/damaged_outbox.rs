//! The relay gives the sound events, never passes damage, and goes on once a loss has been accepted.

use nix::sys::signal::Signal;
use refold_protocol::outbox;
use support::receiver::{Behaviour, Receiver};

use crate::support::{self, *};

const DELETE_ROW_2: &str = "DELETE FROM ledger.outbox WHERE commit = 2";
const EVENT_3_IS_MISSING: &str = "the outbox row of event 3 is missing";

/// Each way in which event 3 can be damaged, and how it is named.
const DAMAGE: [(&str, &str); 4] = [
    (DELETE_ROW_2, EVENT_3_IS_MISSING),
    ("DELETE FROM ledger.outbox WHERE commit >= 2", "the outbox row of events 3 to 4 is missing"),
    ("UPDATE ledger.outbox SET events = '\\x02ff' WHERE commit = 2", "the outbox row of event 3 cannot be read"),
    ("DELETE FROM ledger.commits WHERE commit = 2", "commit 2, which made event 3, is missing"),
];

/// Three receipts of 10, delivered to the view. Commit 1 has events 1 and 2, commit 2 event 3, and commit 3 event 4.
async fn three() -> Stack {
    let stack = Stack::start().await;
    stack.three_receipts().await;
    stack
}

async fn three_after(damage: &str) -> Stack {
    let stack = three().await;
    stack.db.execute(damage).await;
    stack
}

async fn write_a_fourth(stack: &Stack) {
    stack.write(&["m4 1 receipt BOLT 2026-01-04 10"]).await;
}

/// Puts placeholders where event 3 was, as accepting its loss does.
async fn mark_event_3_lost(stack: &Stack) {
    let mut db = stack.db.connect().await;
    for row in outbox::lost_rows(2, 3) {
        let sql = "INSERT INTO ledger.outbox (ledger, after, through, commit, first_item, last_item, events)
                   SELECT id, $1, $2, 2, $3, $4, $5 FROM ledger.ledgers";
        let insert = sqlx::query(sql).bind(row.after).bind(row.through).bind(row.first_item).bind(row.last_item);
        insert.bind(row.events).execute(&mut db).await.unwrap();
    }
}

async fn subscribed(stack: &Stack, terms: Value) -> Receiver {
    let receiver = Receiver::start(Behaviour::Status(204)).await;
    receiver.subscribe(stack, "all", terms).await;
    receiver
}

async fn until_stopped(stack: &Stack, name: &str) -> Value {
    let names_damage = |error: &str| error.contains("the ledger's history is damaged");
    stack.until_subscription(name, |stopped| stopped["last_error"].as_str().is_some_and(names_damage)).await
}

#[track_caller]
fn assert_says(text: &Value, words: &str) {
    assert!(text.as_str().unwrap().contains(words), "{text}");
}

fn spans(receiver: &Receiver) -> Vec<String> {
    let batches = receiver.received().into_iter().map(|received| received.body["data"].clone());
    pluck(&batches.collect(), "after through")
}

#[tokio::test]
async fn a_pull_gives_the_sound_events_and_then_an_error() {
    for (damage, name) in DAMAGE {
        let stack = three_after(damage).await;
        let page = stack.relay.get("~/events").await.ok();
        assert_eq!(pluck(&page["data"], "sequence"), ["1", "2"], "{damage}");
        let next = stack.relay.get(&format!("~/events?cursor={}", page["next"].as_str().unwrap())).await;
        assert_says(&next.refused(500, "damaged_history")["detail"], name);
    }
}

#[tokio::test]
async fn a_pull_names_a_whole_gap_however_small_its_page() {
    let stack = three_after("DELETE FROM ledger.outbox WHERE commit < 3").await;
    let problem = stack.relay.get("~/events?limit=1").await.refused(500, "damaged_history");
    assert_says(&problem["detail"], "events 1 to 3 is missing");
}

#[tokio::test]
async fn a_long_poll_that_wants_none_of_the_sound_events_ends_at_the_damage() {
    let stack = three_after(DELETE_ROW_2).await;
    let page = stack.relay.get("~/events?types=alert.*&wait=60").await.ok();
    assert_eq!(pluck(&json!([page]), "data through head"), ["[] 2 4"]);
}

#[tokio::test]
async fn a_puller_that_was_past_the_damage_goes_on() {
    let stack = three().await;
    let seen = stack.relay.get("~/events?limit=3").await.ok();
    stack.db.execute(DELETE_ROW_2).await;
    let path = format!("~/events?after=3&commit_id={}", seen["commit_id"].as_str().unwrap());
    assert_eq!(stack.relay.list(&path, "sequence").await, ["4"]);
}

#[tokio::test]
async fn deliveries_send_the_sound_events_and_then_stop_with_the_reason() {
    for (damage, name) in DAMAGE {
        let stack = three_after(damage).await;
        let receiver = subscribed(&stack, json!({})).await;
        let stopped = until_stopped(&stack, "all").await;
        assert_says(&stopped["last_error"], name);
        assert_eq!(pluck(&json!([stopped]), "state sequence failures in_flight"), ["active 2 0 false"]);
        assert_eq!(receiver.events("sequence"), ["1", "2"]);
    }
}

#[tokio::test]
async fn deliveries_go_on_by_themselves_once_the_row_is_restored() {
    let stack = three_after(&format!("CREATE TABLE backup AS TABLE ledger.outbox; {DELETE_ROW_2}")).await;
    let receiver = subscribed(&stack, json!({})).await;
    until_stopped(&stack, "all").await;
    stack.db.execute("INSERT INTO ledger.outbox SELECT * FROM backup WHERE commit = 2").await;
    assert_eq!(stack.until_subscription("all", |all| all["lag"] == 0).await["last_error"], Value::Null);
    assert_eq!(receiver.events("sequence"), ["1", "2", "3", "4"]);
}

#[tokio::test]
async fn a_resync_or_a_replay_through_damage_is_refused_and_changes_nothing() {
    for (damage, name) in DAMAGE {
        let stack = three_after(damage).await;
        let before = stack.relay.get("~/subscriptions/view").await.ok();
        for (control, body) in [("resync", json!({})), ("replay", json!({ "after": 2 }))] {
            let answer = stack.relay.post(&format!("~/subscriptions/view/{control}"), body).await;
            assert_says(&answer.refused(409, "damaged_history")["detail"], name);
        }
        assert_eq!(stack.relay.get("~/subscriptions/view").await.ok(), before);
        write_a_fourth(&stack).await;
        assert_eq!(stack.viewed("~/balances", "close").await, ["10", "20", "30", "40"]);
    }
}

#[tokio::test]
async fn a_replay_from_beyond_the_damage_is_allowed() {
    let stack = three_after(DELETE_ROW_2).await;
    assert_eq!(stack.relay.post("~/subscriptions/view/replay", json!({ "after": 3 })).await.ok()["sequence"], 3);
}

#[tokio::test]
async fn a_view_restored_to_beyond_the_damage_is_sent_what_it_lacks_in_the_same_epoch() {
    let mut stack = three_after(DELETE_ROW_2).await;
    let epoch = stack.view.get("~/position").await.ok()["epoch"].take();
    let dump = stack.db.dump("view").await;
    write_a_fourth(&stack).await;
    stack.until_subscription("view", |view| view["sequence"] == 5).await;

    stack.view.kill().await;
    stack.db.restore("view", &dump).await;
    stack.view.start_again().await;
    stack.write(&["m5 1 receipt BOLT 2026-01-05 10"]).await;
    assert_eq!(stack.viewed("~/balances", "close").await, ["10", "20", "30", "40", "50"]);
    assert_eq!(stack.view.get("~/position").await.ok()["epoch"], epoch);
}

/// As if the ledger had been restored, and had then made another commit 3.
async fn diverge(stack: &mut Stack) {
    stack.relay.process.end(Signal::SIGTERM).await;
    stack.db.execute("UPDATE ledger.commits SET commit_id = md5('another')::uuid WHERE commit = 3").await;
    stack.relay.start_again().await;
}

#[tokio::test]
async fn a_view_that_needs_a_resync_through_damage_stays_as_it_was() {
    let mut stack = three_after(DELETE_ROW_2).await;
    let before = stack.view.get("/v1/ledgers").await.ok();
    diverge(&mut stack).await;
    let stopped = until_stopped(&stack, "view").await;
    assert_says(&stopped["last_error"], "not the ledger's");
    assert_says(&stopped["last_error"], EVENT_3_IS_MISSING);
    assert_eq!(pluck(&json!([stopped]), "sequence resync_reason"), ["4 null"]);
    assert_eq!(stack.view.get("/v1/ledgers").await.ok(), before);
}

#[tokio::test]
async fn a_missing_commit_is_not_taken_for_a_restore() {
    let mut stack = three_after("DELETE FROM ledger.commits WHERE commit = 3").await;
    stack.relay.process.end(Signal::SIGTERM).await;
    write_a_fourth(&stack).await;
    stack.relay.start_again().await;
    assert_eq!(stack.viewed("~/balances", "close").await, ["10", "20", "30", "40"]);
}

#[tokio::test]
async fn a_pull_passes_over_lost_events() {
    let stack = three_after(DELETE_ROW_2).await;
    mark_event_3_lost(&stack).await;
    for limit in [1, 2, 10] {
        assert_eq!(stack.relay.list_by_pages("~/events", "sequence", limit).await, ["1", "2", "4"]);
    }
}

#[tokio::test]
async fn stopped_deliveries_pass_over_lost_events_without_a_gap_between_batches() {
    let stack = three_after("DELETE FROM ledger.outbox WHERE commit >= 2").await;
    let receiver = subscribed(&stack, json!({})).await;
    until_stopped(&stack, "all").await;
    mark_event_3_lost(&stack).await;
    stack.until_subscription("all", |all| all["sequence"] == 3).await;
    assert_eq!(spans(&receiver), ["0 2", "2 3"]);
    assert_eq!(receiver.events("sequence"), ["1", "2"]);
}

#[tokio::test]
async fn single_deliveries_skip_lost_events() {
    let stack = three_after("DELETE FROM ledger.outbox WHERE commit >= 2").await;
    mark_event_3_lost(&stack).await;
    let receiver = subscribed(&stack, json!({ "format": "single" })).await;
    stack.until_subscription("all", |all| all["sequence"] == 3).await;
    let bodies = receiver.received().into_iter().map(|received| received.body).collect();
    assert_eq!(pluck(&bodies, "type"), ["balance.stated", "key.stated"]);
}

/// Restates every balance, as accepting a loss does before it marks the events.
async fn accept_the_loss(stack: &Stack) {
    stack.write(&["m1 2 receipt BOLT 2026-01-01 11"]).await;
    mark_event_3_lost(stack).await;
}

async fn until_a_new_epoch_is_served(stack: &Stack) {
    until("a new epoch is served", async || stack.db.count("view.ledgers WHERE pass = 2").await == 1).await;
}

#[tokio::test]
async fn a_resync_works_again_once_the_loss_is_accepted() {
    for damage in [DELETE_ROW_2.into(), format!("{DELETE_ROW_2}; DELETE FROM ledger.commits WHERE commit = 2")] {
        let stack = three_after(&damage).await;
        accept_the_loss(&stack).await;
        stack.relay.post("~/subscriptions/view/resync", json!({})).await.ok();
        until_a_new_epoch_is_served(&stack).await;
        assert_eq!(stack.viewed("~/balances", "close").await, ["11", "21", "31"]);
    }
}

#[tokio::test]
async fn a_view_that_was_waiting_for_a_resync_gets_it_once_the_loss_is_accepted() {
    let mut stack = three_after(DELETE_ROW_2).await;
    diverge(&mut stack).await;
    until_stopped(&stack, "view").await;
    accept_the_loss(&stack).await;
    until_a_new_epoch_is_served(&stack).await;
    assert_eq!(stack.viewed("~/balances", "close").await, ["11", "21", "31"]);
}
