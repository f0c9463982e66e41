//! Values at the view's version gate.

use itertools::Itertools;
use rand::RngExt;
use rand::seq::SliceRandom;
use refold_platform::signing::Secret;
use refold_protocol::{Day, Instant};

use crate::support::workload::Workload;
use crate::support::*;

async fn consumer() -> (Service, Database) {
    let db = Database::new().await;
    (Service::start("consumer", &db.url, &["--view-secret", SECRET]).await, db)
}

/// The events as one whole commit, whose number is `version`.
async fn deliver(view: &Api, epoch: i64, version: i64, events: &[Value]) -> Answer {
    let mut events = events.to_vec();
    for event in &mut events {
        let common = json!({
            "sequence": version, "version": version, "item": "BOLT", "location": "*",
            "committed_at": Instant::from_micros(version),
            "cause": { "kind": "movement", "id": format!("m{version}"), "revision": version },
        });
        event.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
    }
    let data = json!({
        "ledger": "default", "time_zone": "UTC", "epoch": epoch, "after": version - 1, "through": version,
        "commit": version, "commit_id": null, "settled": true, "head": version, "events": events,
    });
    let body = json!({ "type": "ledger.changed", "timestamp": "2026-01-04T10:00:00Z", "data": data }).to_string();
    let seconds = Instant::now().micros() / 1_000_000;
    let signature = SECRET.parse::<Secret>().unwrap().sign("key", seconds, body.as_bytes()).unwrap();
    let request = view.request("POST", "/v1/webhooks").header("webhook-id", "key");
    Answer::to(request.header("webhook-timestamp", seconds).header("webhook-signature", signature).body(body)).await
}

fn stated(day: i32, value: &str) -> Value {
    json!({
        "type": "value.stated", "day": Day::from_number(20_000 + day), "quantity": "1", "value": value,
        "received": "1", "received_value": value, "issued": "0", "issued_value": "0.00",
        "adjusted": "0", "adjusted_value": "0.00", "true_up": "0.00", "revalued": "0.00", "estimated": false,
    })
}

fn withdrawn(day: i32) -> Value {
    json!({ "type": "value.withdrawn", "day": Day::from_number(20_000 + day) })
}

fn item(status: &str) -> Value {
    json!({
        "type": "item.stated", "status": status, "method": "fifo", "unit_cost": "2", "revaluations": [],
        "currency": "EUR", "opening": "0", "opening_value": "0.00",
    })
}

#[tokio::test]
async fn the_highest_version_stands_in_any_order() {
    let commits = [
        (1, [stated(0, "1.00"), stated(1, "1.00"), item("ready")]),
        (2, [withdrawn(0), stated(1, "2.00"), item("ready")]),
        (3, [stated(0, "3.00"), withdrawn(1), item("blocked")]),
    ];
    let (view, _db) = consumer().await;
    for (order, epoch) in commits.iter().permutations(3).zip(1..) {
        for (version, events) in order.iter().chain(&order) {
            deliver(&view, epoch, *version, events).await.ok();
        }
        assert_eq!(view.get("~/position").await.ok()["epoch"], epoch);
        let values = view.list("~/values?include=withdrawn", "value version withdrawn status").await;
        assert_eq!(values, ["3.00 3 null blocked", "null 3 true blocked"]);
    }
}

#[tokio::test]
async fn one_version_with_two_contents_is_a_fault() {
    let (view, _db) = consumer().await;
    deliver(&view, 1, 1, &[stated(0, "1.00"), item("ready")]).await.ok();
    let others = [
        (stated(0, "1.01"), "the value of BOLT on 2024-10-04 came"),
        (withdrawn(0), "the value of BOLT on 2024-10-04 came"),
        (item("blocked"), "the item of BOLT came"),
    ];
    for (other, words) in others {
        deliver(&view, 1, 1, &[other]).await.refused(409, "version_conflict");
        let position = view.get("~/position").await.ok();
        assert!(position["fault"].as_str().unwrap().contains(words), "{position}");
    }
    assert_eq!(view.list("~/values", "value status").await, ["1.00 ready"]);
}

#[tokio::test]
async fn a_higher_epoch_replaces_the_values() {
    let (view, db) = consumer().await;
    deliver(&view, 1, 1, &[stated(0, "1.00"), stated(1, "1.00"), item("ready")]).await.ok();
    deliver(&view, 2, 2, &[stated(0, "2.00")]).await.ok();
    assert_eq!(view.get("~/valuation").await.ok()["total"], "1.00");
    deliver(&view, 2, 1, &[item("ready")]).await.ok();
    assert_eq!(view.get("~/valuation").await.ok()["total"], "2.00");
    assert_eq!(db.rows("SELECT value FROM view.item_values").await, ["2.00"]);
    until("the old epoch is swept", async || db.count("view.facts").await == 2).await;
}

#[tokio::test]
async fn a_value_that_lacks_a_figure_is_refused() {
    let (view, _db) = consumer().await;
    let mut event = stated(0, "1.00");
    event.as_object_mut().unwrap().remove("true_up");
    let refusal = deliver(&view, 1, 1, &[event]).await.refused(422, "invalid_body");
    assert!(refusal.to_string().contains("true_up"), "{refusal}");
}

/// At least 100 values take the shortcut in `store/runs.rs`, and fewer go through `gate.rs`.
#[tokio::test]
async fn the_shortcut_for_long_runs_leaves_the_rows_that_the_gate_leaves() {
    let mut random = Workload::new(3).0;
    let mut commits = Vec::new();
    for version in 1..=10 {
        // Commits overlap in part, and some fall between the days of the others.
        let first_day = random.random_range(0..60);
        let event = |n| match random.random_range(0..10) {
            0 => withdrawn(first_day + 2 * n),
            cents => stated(first_day + 2 * n, &format!("{n}.0{cents}")),
        };
        let events = (0..150).map(event).collect_vec();
        commits.extend([(version, events.clone()), (version, events)]);
    }
    commits.shuffle(&mut random);

    let (shortcut, shortcut_db) = consumer().await;
    let (gate, gate_db) = consumer().await;
    let rows = "SELECT facts FROM view.facts ORDER BY day";
    for (version, events) in &commits {
        deliver(&shortcut, 1, *version, events).await.ok();
        for half in events.chunks(75) {
            deliver(&gate, 1, *version, half).await.ok();
        }
        assert_eq!(shortcut_db.rows(rows).await, gate_db.rows(rows).await);
    }
}

#[tokio::test]
async fn restating_2000_values_touches_no_index() {
    let (mut view, db) = consumer().await;
    for (version, value) in [(1, "100.00"), (2, "200.00")] {
        deliver(&view, 1, version, &(0..2_000).map(|day| stated(day, value)).collect_vec()).await.ok();
    }
    assert_eq!(db.rows("SELECT sum(value) FROM view.item_values").await, ["400000.00"]);

    view.kill().await;
    db.until_sessions_have_ended().await;
    assert_eq!(db.statistic("view.facts", "n_tup_upd").await, 2000);
    assert_eq!(db.statistic("view.facts", "n_tup_hot_upd").await, 2000);
}
