//! The consumer on its own, with a test for its relay.

use itertools::Itertools;
use rand::RngExt;
use rand::seq::SliceRandom;
use refold_platform::signing::Secret;
use refold_protocol::{Day, Instant};
use support::receiver::{Behaviour, Receiver};
use support::workload::Workload;

use crate::support::{self, *};

async fn consumer() -> (Service, Database) {
    let db = Database::new().await;
    (Service::start("consumer", &db.url, &["--view-secret", SECRET]).await, db)
}

async fn deliver_signed(view: &Api, body: &Value, secret: &str, seconds_off: i64) -> Answer {
    let (body, seconds) = (body.to_string(), Instant::now().micros() / 1_000_000 + seconds_off);
    let signature = secret.parse::<Secret>().unwrap().sign("key", seconds, body.as_bytes()).unwrap();
    let request = view.request("POST", "/v1/webhooks").header("webhook-id", "key").header("webhook-timestamp", seconds);
    Answer::to(request.header("webhook-signature", signature).body(body)).await
}

async fn deliver(view: &Api, body: &Value) -> Answer {
    deliver_signed(view, body, SECRET, 0).await
}

/// A whole commit of events about one alert, as `type close`. The commit's number is its last sequence.
fn batch(epoch: i64, after: i64, head: i64, events: &[&str]) -> Value {
    let through = after + events.len() as i64;
    let events = events.iter().zip(after + 1..).map(|(event, sequence)| {
        let (kind, close) = event.split_once(' ').unwrap();
        json!({ "sequence": sequence, "version": through, "type": kind, "item": "BOLT", "location": "main",
            "day": "2026-01-01",
                "close": close, "threshold": "60", "committed_at": "2026-01-04T10:00:00Z",
                    "cause": { "kind": "settings" }, "novelty": 1 })
    });
    let data = json!({ "ledger": "default", "time_zone": "UTC", "epoch": epoch, "after": after, "through": through,
        "commit": through,
                       "commit_id": uuid::Uuid::from_u128(through as u128), "settled": true, "head": head,
                           "events": Value::from_iter(events) });
    json!({ "type": "ledger.changed", "timestamp": "2026-01-04T10:00:00Z", "data": data })
}

async fn position(view: &Api) -> String {
    pluck(&json!([view.get("~/position").await.ok()]), "epoch sequence settled").remove(0)
}

#[tokio::test]
async fn a_withdrawn_alert_stays_withdrawn_when_its_raising_comes_after_a_restart() {
    let (mut view, _db) = consumer().await;
    deliver(&view, &batch(1, 1, 2, &["alert.withdrawn 0"])).await.ok();
    assert_eq!(position(&view).await, "1 0 false");
    view.restart().await;
    assert_eq!(deliver(&view, &batch(1, 0, 2, &["alert.raised 50"])).await.ok()["sequence"], 2);
    assert_eq!(view.list("~/alerts", "day").await, [""; 0]);
    assert_eq!(view.list("~/alerts?include=withdrawn", "version withdrawn").await, ["2 true"]);
    assert_eq!(position(&view).await, "1 2 true");
}

#[tokio::test]
async fn the_view_converges_under_repeated_and_reordered_deliveries() {
    let (stack, tap) = (Stack::start().await, Receiver::start(Behaviour::Status(200)).await);
    Workload::new(7).write(&stack.ingest, 40).await;
    tap.subscribe(&stack, "tap", json!({ "max_events": 9 })).await;
    stack.until_subscription("tap", |tap| tap["lag"] == 0).await;
    stack.passes().await;
    let everything = "SELECT kind, item, location, day, version, withdrawn, close, threshold, state, earlier_version,
                      earlier_close, cause_id
                      FROM view.facts ORDER BY 1, 2, 3, 4";

    for seed in 0..4 {
        let ((view, db), mut batches) = (consumer().await, [tap.received(), tap.received()].concat());
        batches.shuffle(&mut Workload::new(seed).0);
        for together in batches.chunks(3) {
            futures_util::future::join_all(together.iter().map(async |batch| deliver(&view, &batch.body).await.ok()))
                .await;
        }
        assert_eq!(db.rows(everything).await, stack.db.rows(everything).await);
        assert_eq!(view.lines("~/snapshot").await[1..], stack.view.lines("~/snapshot").await[1..]);
        assert!(position(&view).await.ends_with(&format!(" {} true", stack.ingest.get("~").await.ok()["sequence"])));
    }
}

#[tokio::test]
async fn one_version_with_two_contents_is_a_fault_until_a_higher_epoch_is_served() {
    let (view, _db) = consumer().await;
    deliver(&view, &batch(1, 0, 2, &["alert.raised 50", "future.type 0"])).await.ok();
    deliver(&view, &batch(1, 0, 2, &["balance.stated 49", "alert.raised 49"])).await.refused(409, "version_conflict");
    assert_eq!(
        (view.list("~/alerts", "close").await, view.list("~/balances", "close").await),
        (vec!["50".into()], vec![])
    );
    assert!(view.get("~/position").await.ok()["fault"].as_str().unwrap().contains("BOLT at main"));

    deliver(&view, &batch(2, 0, 1, &["alert.raised 49"])).await.ok();
    assert_eq!(view.get("~/position").await.ok()["fault"], Value::Null);
}

/// A commit that states 150 balances, on every other day. With `close` 0 it withdraws every tenth.
fn long_run(after: i64, close: i64) -> Value {
    let kind = |n| if close == 0 && n % 10 == 0 { "balance.withdrawn" } else { "balance.stated" };
    let events: Vec<_> = (0..150).map(|n| format!("{} {}.5", kind(n), close + n)).collect();
    let mut body = batch(1, after, 450, &events.iter().map(String::as_str).collect::<Vec<_>>());
    for (event, n) in body["data"]["events"].as_array_mut().unwrap().iter_mut().zip(0..) {
        event["day"] = json!(Day::from_number(20_000 + 2 * n));
        event["cause"] = json!({ "kind": "movement", "id": format!("m{after}"), "revision": after + 1 });
    }
    body
}

#[tokio::test]
async fn long_runs_of_balances_pass_the_same_gate_in_any_order() {
    let commits = [long_run(0, 100), long_run(150, 0), long_run(300, 200)];
    let facts = "SELECT version, withdrawn, close, earlier_version, earlier_close, cause, cause_id, cause_revision
                 FROM view.facts ORDER BY day";
    let expected = |n| {
        let earlier = if n % 10 == 0 { "null".into() } else { format!("{n}.5") };
        format!("450 f {}.5 300 {earlier} movement m300 301", 200 + n)
    };
    for order in commits.iter().permutations(3) {
        let (view, db) = consumer().await;
        for commit in order.iter().chain(&order) {
            deliver(&view, commit).await.ok();
        }
        assert_eq!(db.rows(facts).await, (0..150).map(expected).collect::<Vec<_>>());
    }
}

/// A batch of at least 100 balances takes the shortcut in `store/runs.rs`, and a shorter one goes through `gate.rs`.
#[tokio::test]
async fn the_shortcut_for_long_runs_leaves_the_rows_that_the_gate_leaves() {
    let mut random = Workload::new(3).0;
    let mut commits = Vec::new();
    for number in 0..12 {
        let mut commit = long_run(number * 150, random.random_range(0..3) * 100);
        // Commits overlap in part, and some fall between the days of the others.
        let first_day = 20_000 + random.random_range(0..60);
        for (event, n) in commit["data"]["events"].as_array_mut().unwrap().iter_mut().zip(0..) {
            event["day"] = json!(Day::from_number(first_day + 2 * n));
            event["committed_at"] = json!(Instant::from_micros(number));
        }
        commits.extend([commit.clone(), commit]);
    }
    commits.shuffle(&mut random);

    let (shortcut, shortcut_db) = consumer().await;
    let (gate, gate_db) = consumer().await;
    let rows = "SELECT facts FROM view.facts ORDER BY day";
    for commit in &commits {
        deliver(&shortcut, commit).await.ok();
        for events in commit["data"]["events"].as_array().unwrap().chunks(75) {
            let mut half = commit.clone();
            half["data"]["events"] = json!(events);
            deliver(&gate, &half).await.ok();
        }
        assert_eq!(shortcut_db.rows(rows).await, gate_db.rows(rows).await);
    }
}

#[tokio::test]
async fn a_contradiction_takes_back_a_long_run_of_the_same_batch() {
    let (view, db) = consumer().await;
    deliver(&view, &long_run(0, 100)).await.ok();
    let (mut next, mut other) = (long_run(150, 200), long_run(0, 101));
    next["data"]["events"][149] = other["data"]["events"][149].take();
    deliver(&view, &next).await.refused(409, "version_conflict");
    assert_eq!(db.count("view.facts WHERE version = 150").await, 150);
    deliver(&view, &long_run(0, 101)).await.refused(409, "version_conflict");
}

#[tokio::test]
async fn a_batch_is_refused_if_its_update_misses_a_row() {
    let (view, db) = consumer().await;
    deliver(&view, &batch(1, 0, 2, &["alert.raised 50"])).await.ok();
    // The update then changes nothing and reports no error, as it does if the row has moved.
    db.execute("CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'").await;
    db.execute("CREATE TRIGGER skip BEFORE UPDATE ON view.facts FOR EACH ROW EXECUTE FUNCTION skip()").await;
    deliver(&view, &batch(1, 1, 2, &["alert.withdrawn 0"])).await.refused(503, "database_unavailable");
    assert_eq!(position(&view).await, "1 1 true");
}

#[tokio::test]
async fn a_higher_epoch_is_built_unseen_and_then_replaces_the_served_one() {
    let (view, db) = consumer().await;
    deliver(&view, &batch(5, 0, 1, &["alert.raised 50"])).await.ok();
    assert_eq!(deliver(&view, &batch(7, 0, 2, &["balance.stated 1"])).await.ok()["epoch"], 7);
    assert_eq!((position(&view).await, view.list("~/balances", "close").await), ("5 1 true".into(), vec![]));
    assert_eq!(deliver(&view, &batch(5, 1, 2, &["alert.withdrawn 0"])).await.ok()["epoch"], 7);
    assert_eq!(view.list("~/alerts", "close").await, ["50"]);

    let waiting = tokio::spawn(Answer::to(view.request("GET", "~/balances?min_sequence=1")));
    deliver(&view, &batch(7, 1, 9, &["balance.stated 2"])).await.ok();
    assert_eq!(pluck(&waiting.await.unwrap().ok()["data"], "close"), ["2"]);
    assert_eq!((position(&view).await, view.list("~/alerts", "close").await), ("7 2 true".into(), vec![]));
    until("the old epoch is swept", async || db.count("view.facts").await == 1).await;
}

#[tokio::test]
async fn a_batch_needs_a_fresh_signature() {
    let ((view, _db), body) = (consumer().await, batch(1, 0, 1, &["alert.raised 50"]));
    view.post("/v1/webhooks", body.clone()).await.refused(401, "bad_signature");
    for (secret, seconds_off) in [(Secret::generate().reveal(), 0), (SECRET, -400), (SECRET, 400), (SECRET, i64::MIN)] {
        deliver_signed(&view, &body, secret, seconds_off).await.refused(401, "bad_signature");
    }
    deliver(&view, &json!({ "type": "ledger.changed" })).await.refused(422, "invalid_body");
    view.get("~/position").await.refused(404, "ledger_not_found");
}

#[tokio::test]
async fn min_sequence_waits_even_for_an_unknown_ledger_and_on_another_replica_and_then_gives_up() {
    let (view, db) = consumer().await;
    let replica = Service::start("consumer", &db.url, &["--view-secret", SECRET]).await;
    let [soon, never] = [1, 2]
        .map(|sequence| tokio::spawn(Answer::to(replica.request("GET", &format!("~/alerts?min_sequence={sequence}")))));
    until("the readers have looked", async || db.sessions("query LIKE 'ROLLBACK%'").await > 0).await;
    deliver(&view, &batch(1, 0, 1, &["alert.raised 50"])).await.ok();
    assert_eq!(soon.await.unwrap().ok()["position"]["sequence"], 1);
    never.await.unwrap().refused(503, "view_behind");
}

#[tokio::test]
async fn lists_are_ordered_by_bytes_and_can_be_filtered_and_paged() {
    let stack = Stack::start().await;
    stack.example().await;
    stack.write(&["a 1 issue a 2026-01-05 1", "z 1 transfer Z 2026-01-01 2 east", "e 1 receipt É 2199-01-01 3"]).await;
    let dated = json!({ "item": "Z", "location": "east", "threshold": 5, "threshold_from": "2026-01-03" });
    stack.ingest.send("PATCH", "~/keys", dated).await.ok();
    stack.catch_up().await;

    let all = ["BOLT main 50", "BOLT main 30", "BOLT main 80", "Z east 2", "Z main -2", "a main -1", "É main 3"];
    assert_eq!(stack.view.list_by_pages("~/balances", "item location close", 2).await, all);
    assert_eq!(stack.view.list_by_pages("~/keys?location=main", "item", 1).await, ["BOLT", "Z", "a", "É"]);
    let lists = [
        ("balances?from=2026-01-02&to=2026-01-03", "item close", &["BOLT 30", "BOLT 80"][..]),
        ("alerts", "item day", &["BOLT 2026-01-01", "Z 2026-01-03"]),
        ("recoveries", "item day close threshold", &["BOLT 2026-01-03 80 60"]),
        ("stock?on=2025-12-31&item=BOLT", "close threshold low", &["100 60 false"]),
        ("stock?on=2026-01-02&low=true", "item close", &["BOLT 30"]),
        ("stock?on=2026-01-04&low=true", "item threshold", &["Z 5"]),
        ("stock?on=2026-01-04&negative=true", "item close", &["Z -2"]),
        ("stock?item=É", "close", &["0"]),
    ];
    for (list, fields, rows) in lists {
        assert_eq!(stack.view.list_by_pages(&format!("~/{list}"), fields, 1).await, rows, "{list}");
    }
}

#[tokio::test]
async fn a_sql_user_granted_only_the_public_views_gets_the_stock_that_the_api_gives() {
    let stack = Stack::start().await;
    Workload::new(5).write(&stack.ingest, 40).await;
    stack.catch_up().await;
    let role = format!("reports_{}", stack.db.name);
    let grants = format!(
        "CREATE ROLE {role};
         GRANT USAGE ON SCHEMA view TO {role};
         GRANT SELECT ON view.balances, view.alerts, view.keys TO {role}"
    );
    stack.db.execute(&grants).await;
    stack.db.let_workers_serve(&role).await;

    let active_days = stack.view.list("~/balances", "day").await.into_iter().unique().step_by(3);
    for day in active_days.chain(["1900-01-01".into(), "2199-01-01".into()]) {
        let sql = format!(
            "SET ROLE {role};
             SELECT item, location, close, threshold, low::text, status
             FROM view.stock_on('default', '{day}') ORDER BY item, location"
        );
        let listed = stack.view.list(&format!("~/stock?on={day}"), "item location close threshold low status").await;
        assert!(!listed.is_empty());
        assert_eq!(stack.db.rows(&sql).await, listed, "{day}");
    }
}

#[tokio::test]
async fn the_view_can_live_on_another_server() {
    let (ledger, server) = (Database::empty().await, support::database::cluster());
    let view = Database::on(&server).await;
    let stack = Stack::on(ledger.clone(), [&ledger.url, &ledger.url, &view.url], [&[], &[]]).await;
    stack.example().await;
    stack.passes().await;
    let schemas = "SELECT nspname FROM pg_namespace WHERE nspname IN ('ledger', 'view')";
    assert_eq!([ledger.rows(schemas).await, view.rows(schemas).await], [["ledger"], ["view"]]);
}
