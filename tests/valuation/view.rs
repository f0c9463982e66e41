//! Values on their way out: the relay's deliveries, the view's gate, and the view's reads.

use itertools::Itertools;
use nix::sys::signal::Signal;
use rand::RngExt;
use rand::seq::SliceRandom;
use refold_platform::signing::Secret;
use refold_protocol::{Day, Instant};
use support::receiver::{Behaviour, Receiver};
use support::workload::Workload;

use super::fixtures::*;
use crate::support::{self, *};

const NONE: [&str; 0] = [];

/// A receipt, and what it cost in all.
async fn receive(stack: &Stack, line: &str, cost: &str) {
    let mut receipt = record(line);
    receipt["cost"] = json!(cost);
    stack.ingest.post("~/movements", receipt).await.ok();
}

/// The worked example, and NUT: 3 for 10 on 2 January, one at each of three locations. Then 7 more leave `c`.
async fn two_items() -> Stack {
    let stack = worked_example().await;
    receive(&stack, "n1 1 receipt NUT@a 2026-01-02 3", "10").await;
    stack.write(&["n2 1 transfer NUT@a 2026-01-02 1 b", "n3 1 transfer NUT@a 2026-01-02 1 c"]).await;
    stack.write(&["n4 1 issue NUT@c 2026-01-09 7"]).await;
    stack.catch_up().await;
    stack
}

/// Some fields of each row of `~/valuation`, read a row at a time, and the total.
async fn valuation(stack: &Stack, query: &str, fields: &str) -> (Vec<String>, Value) {
    stack.catch_up().await;
    let path = format!("~/valuation?{query}");
    let rows = stack.view.list_by_pages(&path, fields, 1).await;
    (rows, stack.view.get(&format!("{path}&limit=1")).await.ok()["total"].take())
}

async fn assert_shares(stack: &Stack, on: &str, shares: &[&str], total: &str) {
    let query = format!("on={on}&group_by=location");
    let (listed, listed_total) = valuation(stack, &query, "location quantity value status").await;
    assert_eq!(listed, shares);
    assert_eq!(listed_total, total);
}

#[tokio::test]
async fn a_late_invoice_restates_the_values_in_the_view() {
    let stack = worked_example().await;
    let fields = "day quantity value received received_value issued issued_value adjusted adjusted_value";
    let before = [
        "2026-01-01 200 600.00 100 400.00 0 0.00 0 0.00",
        "2026-01-02 150 450.00 0 0.00 50 150.00 0 0.00",
        "2026-01-03 140 420.00 0 0.00 0 0.00 -10 -30.00",
    ];
    assert_eq!(stack.view.list("~/values", fields).await, before);

    receive(&stack, "R1 2 receipt BOLT 2026-01-01 100", "500").await;
    let head = stack.ingest.get("~").await.ok();
    let path = format!("~/values?min_sequence={}", head["sequence"]);
    let after = ["700.00 0.00 0.00 ready", "525.00 175.00 0.00 ready", "490.00 0.00 -35.00 ready"];
    assert_eq!(stack.view.list(&path, "value issued_value adjusted_value status").await, after);
    assert_eq!(stack.view.list(&path, "version").await, vec![head["commit"].to_string(); 3]);
}

#[tokio::test]
async fn values_can_be_filtered_and_paged() {
    let stack = two_items().await;
    let lists = [
        ("", &["BOLT 600.00", "BOLT 450.00", "BOLT 420.00", "NUT 10.00", "NUT -13.33"][..]),
        ("item=NUT", &["NUT 10.00", "NUT -13.33"]),
        ("from=2026-01-02&to=2026-01-02", &["BOLT 450.00", "NUT 10.00"]),
    ];
    for (query, rows) in lists {
        assert_eq!(stack.view.list_by_pages(&format!("~/values?{query}"), "item value", 1).await, rows, "{query}");
    }
}

#[tokio::test]
async fn a_withdrawn_value_leaves_a_tombstone_that_the_valuation_passes_over() {
    let stack = worked_example().await;
    stack.write(&["C3 2 cancel"]).await;
    assert_eq!(stack.viewed("~/values?from=2026-01-02", "value").await, ["450.00"]);
    let with_tombstones = stack.view.list("~/values?from=2026-01-02&include=withdrawn", "value withdrawn").await;
    assert_eq!(with_tombstones, ["450.00 null", "null true"]);
    assert_eq!(valuation(&stack, "on=2026-01-03", "value").await.0, ["450.00"]);
    assert_eq!(stack.db.rows("SELECT value FROM view.valuation_on('default', '2026-01-03')").await, ["450.00"]);
}

#[tokio::test]
async fn values_and_the_valuation_come_as_csv() {
    let stack = two_items().await;
    let version = stack.ingest.get("~").await.ok()["commit"].take();
    let values = [
        "item,day,quantity,value,received,received_value,issued,issued_value,adjusted,adjusted_value,true_up,\
         revalued,estimated,version,status",
        &format!("NUT,2026-01-09,-4,-13.33,0,0.00,7,23.33,0,0.00,0.00,0.00,true,{version},ready"),
    ];
    assert_eq!(csv(&stack.view, "~/values?from=2026-01-09").await, values);
    let by_item = [
        "item,day,quantity,value,unit_cost,currency,status",
        "BOLT,2026-01-31,140,420.00,3,EUR,ready",
        "NUT,2026-01-31,-4,-13.33,3.3325,EUR,ready",
    ];
    assert_eq!(csv(&stack.view, "~/valuation?on=2026-01-31").await, by_item);
    let at_c =
        ["item,location,day,quantity,value,unit_cost,currency,status", "NUT,c,2026-01-31,-6,-20.00,3.3325,EUR,ready"];
    assert_eq!(csv(&stack.view, "~/valuation?on=2026-01-31&location=c").await, at_c);
}

#[tokio::test]
async fn the_valuation_totals_all_matching_rows_on_every_page() {
    let stack = two_items().await;
    let cases = [
        ("on=2025-12-31", &["BOLT 100 200.00 2", "NUT 0 0.00 null"][..], "200.00"),
        ("on=2026-01-02", &["BOLT 150 450.00 3", "NUT 3 10.00 3.333333333"], "460.00"),
        ("on=2026-01-08", &["BOLT 140 420.00 3", "NUT 3 10.00 3.333333333"], "430.00"),
        ("on=2026-01-09", &["BOLT 140 420.00 3", "NUT -4 -13.33 3.3325"], "406.67"),
        ("on=2026-01-02&item=NUT", &["NUT 3 10.00 3.333333333"], "10.00"),
        ("on=2026-01-02&location=b", &["NUT 1 3.34 3.333333333"], "3.34"),
        ("on=2026-01-02&item=absent", &[], "0.00"),
    ];
    for (query, rows, total) in cases {
        let (listed, listed_total) = valuation(&stack, query, "item quantity value unit_cost").await;
        assert_eq!(listed, rows, "{query}");
        assert_eq!(listed_total, total, "{query}");
    }
}

#[tokio::test]
async fn a_valuation_that_cannot_be_meant_is_refused() {
    let stack = valued_stack().await;
    for query in ["group_by=item&location=main", "group_by=day", "on=soon", "limit=0", "cursor=x"] {
        stack.view.get(&format!("~/valuation?{query}")).await.refused(400, "invalid_query");
    }
}

#[tokio::test]
async fn the_valuation_counts_the_items_that_it_lacks() {
    let stack = Stack::start().await;
    stack.write(&["a 1 transfer BOLT 2026-01-01 1 east", "b 1 receipt NUT 2026-01-01 1"]).await;
    stack.catch_up().await;
    let summary = async || pluck(&json!([stack.view.get("~/valuation").await.ok()]), "total unvalued_items").remove(0);
    assert_eq!(summary().await, "0 2");
    turn_on(&stack.ingest).await;
    until("both items are valued", async || summary().await == "0.00 0").await;
}

#[tokio::test]
async fn the_shares_of_locations_add_up_to_the_cent() {
    let stack = two_items().await;
    let thirds = ["main 150 450.00 ready", "a 1 3.33 ready", "b 1 3.34 ready", "c 1 3.33 ready"];
    assert_shares(&stack, "2026-01-02", &thirds, "460.00").await;
    let below_zero = ["main 140 420.00 ready", "a 1 3.33 ready", "b 1 3.34 ready", "c -6 -20.00 ready"];
    assert_shares(&stack, "2026-01-09", &below_zero, "406.67").await;
}

#[tokio::test]
async fn locations_whose_quantities_cancel_out_share_nothing() {
    let stack = valued_stack().await;
    receive(&stack, "r 1 receipt BOLT@a 2026-01-01 5", "10").await;
    stack.write(&["i 1 issue BOLT@b 2026-01-02 5"]).await;
    assert_shares(&stack, "2026-01-02", &["a 5 0.00 ready", "b -5 0.00 ready"], "0.00").await;
}

#[tokio::test]
async fn a_blocked_items_frozen_value_is_still_shared_out_whole() {
    let stack = valued_stack().await;
    receive(&stack, "r 1 receipt BOLT@a 2026-01-01 3", "10.01").await;
    stack.write(&["x 1 issue BOLT@a 2026-01-02 1", "x 1 issue BOLT@a 2026-01-02 2"]).await;
    stack.write(&["y 1 receipt BOLT@b 2026-01-03 1", "z 1 issue BOLT@b 2026-01-04 4"]).await;
    assert_eq!(stack.viewed("~/values", "value status").await, ["10.01 blocked"]);
    assert_shares(&stack, "2026-01-03", &["a 3 7.51 blocked", "b 1 2.50 blocked"], "10.01").await;
    assert_shares(&stack, "2026-01-04", &["a 3 5.01 blocked", "b -3 5.00 blocked"], "10.01").await;
}

#[tokio::test]
async fn amounts_beyond_a_floats_precision_stay_exact() {
    let stack = valued_stack().await;
    receive(&stack, "r 1 receipt BOLT@a 2026-01-01 3", "999999999999999.98").await;
    stack.write(&["t 1 transfer BOLT@a 2026-01-01 1 b"]).await;
    let shares = ["a 2 666666666666666.65 ready", "b 1 333333333333333.33 ready"];
    assert_shares(&stack, "2026-01-01", &shares, "999999999999999.98").await;
    assert_eq!(stack.view.list("~/valuation?on=2026-01-01", "unit_cost").await, ["333333333333333.326666667"]);
}

#[tokio::test]
async fn a_sql_user_granted_only_the_public_views_gets_the_figures_that_the_api_gives() {
    let stack = two_items().await;
    let role = format!("accounts_{}", stack.db.name);
    let grants = format!(
        "CREATE ROLE {role};
         GRANT USAGE ON SCHEMA view TO {role};
         GRANT SELECT ON view.items, view.item_values TO {role}"
    );
    stack.db.execute(&grants).await;
    let select = async |sql: &str| stack.db.rows(&format!("SET ROLE {role}; SELECT {sql}")).await;

    let fields = "item day quantity value received received_value issued issued_value adjusted adjusted_value \
                  true_up revalued estimated version status";
    let columns = fields.split(' ').map(|field| format!("{field}::text")).join(", ");
    let values = select(&format!("{columns} FROM view.item_values ORDER BY item, day")).await;
    assert_eq!(values, stack.view.list("~/values", fields).await);
    for day in ["2025-12-31", "2026-01-02", "2026-01-08", "2026-01-09", "2026-06-30"] {
        let listed = valuation(&stack, &format!("on={day}"), "item quantity value unit_cost currency status").await.0;
        assert_eq!(select(&format!("* FROM view.valuation_on('default', '{day}') ORDER BY item")).await, listed);
    }
    let items = select("item, status, method, unit_cost, revaluations, opening, opening_value FROM view.items").await;
    let items = items.into_iter().sorted().collect_vec();
    assert_eq!(items, ["BOLT ready average 2 [] 100 200.00", "NUT ready average 0 [] 0 0.00"]);
    assert_eq!(select("sum(value), pg_typeof(sum(value)) FROM view.item_values").await, ["1466.67 numeric"]);
}

#[tokio::test]
async fn a_location_called_star_is_kept_apart_from_its_item() {
    let stack = valued_stack().await;
    receive(&stack, "a 1 receipt BOLT@* 2026-01-01 1", "3").await;
    receive(&stack, "b 1 receipt BOLT 2026-01-01 2", "6").await;
    assert_eq!(stack.viewed("~/balances", "location close").await, ["* 1", "main 2"]);
    assert_eq!(stack.view.list("~/keys", "location").await, ["*", "main"]);
    assert_eq!(stack.stock().await, ["BOLT@* 1", "BOLT 2"]);
    assert_eq!(stack.db.rows("SELECT location, close FROM view.balances ORDER BY 1").await, ["* 1", "main 2"]);
    assert_eq!(stack.view.list("~/values", "quantity value").await, ["3 9.00"]);
    assert_shares(&stack, "2026-01-01", &["* 1 3.00 ready", "main 2 6.00 ready"], "9.00").await;
}

#[tokio::test]
async fn the_snapshot_has_the_items_after_all_keys_as_the_ledgers_has() {
    let stack = valued_stack().await;
    receive(&stack, "a 1 receipt BOLT 2026-01-01 1", "3").await;
    receive(&stack, "b 1 receipt NUT@* 2026-01-01 2", "6").await;
    stack.catch_up().await;
    let mut facts = stack.view.lines("~/snapshot").await.split_off(1);
    let keys = ["balance BOLT main", "key BOLT main", "balance NUT *", "key NUT *"];
    let items = ["value BOLT *", "item BOLT *", "value NUT *", "item NUT *"];
    assert_eq!(pluck(&json!(facts), "kind item location"), [keys, items].concat());
    for fact in &mut facts {
        fact.as_object_mut().unwrap().remove("version").unwrap();
    }
    assert_eq!(facts, stack.ingest.lines("~/snapshot").await[1..]);
}

#[tokio::test]
async fn a_keys_page_shows_its_items_value() {
    let stack = worked_example().await;
    let page = stack.view.get("/key?item=BOLT&location=main").await.text;
    assert!(page.contains("value: 420.00 EUR</b> for 140 in all locations, at 3 each."), "{page}");
}

#[tokio::test]
async fn a_deleted_ledgers_values_leave_the_view() {
    let stack = worked_example().await;
    Answer::to(stack.ingest.request("DELETE", "~?confirm=default")).await.ok();
    until("its facts are swept", async || stack.db.count("view.facts").await == 0).await;
}

mod gate {
    use super::*;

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

        // A session reports its counts when it ends.
        view.kill().await;
        until("the sessions have ended", async || db.sessions("true").await == 0).await;
        let updates = "SELECT n_tup_upd, n_tup_hot_upd FROM pg_stat_user_tables WHERE relname = 'facts'";
        assert_eq!(db.rows(updates).await, ["2000 2000"]);
    }
}

mod upgrades {
    use super::*;

    /// What an older consumer leaves of the same batches: no values, and no note that it knew them.
    const AS_AN_OLDER_CONSUMER: &str = "
        DELETE FROM view.facts WHERE kind > 4;
        UPDATE view.ledgers SET progress = progress #- '{served,skipped_values_through}'";
    const AS_ITS_SCHEMA_WAS: &str = "
        DROP FUNCTION view.valuation_on, view.worth_of, view.shares_of, view.quotient;
        DROP VIEW view.items, view.item_values;
        ALTER TABLE view.facts DROP valuation;
        DELETE FROM view.migrations WHERE version >= 7";

    /// A relay that starts asks the view where it stands, as an idle one does each minute. Gives the epoch before.
    async fn upgrade_after(stack: &mut Stack, statements: &[&str]) -> Value {
        let view = stack.until_subscription("view", |view| view["lag"] == 0).await;
        stack.relay.process.end(Signal::SIGTERM).await;
        stack.view.kill().await;
        stack.db.execute(&statements.join(";")).await;
        stack.view.start_again().await;
        stack.relay.start_again().await;
        view["epoch"].clone()
    }

    /// The subscription, once the relay has read the reply to one more batch.
    async fn after_a_write(stack: &Stack, line: &str) -> Value {
        stack.write(&[line]).await;
        stack.until_subscription("view", |view| view["lag"] == 0).await
    }

    async fn assert_one_resync_brings_the_values(stack: &Stack, old_epoch: Value) {
        let values = async || stack.view.list("~/values", "value").await;
        until("the view holds the values", async || values().await == ["600.00", "450.00", "420.00"]).await;
        let epoch = stack.view.get("~/position").await.ok()["epoch"].take();
        assert_ne!(epoch, old_epoch);

        let view = after_a_write(stack, "I4 1 issue BOLT 2026-01-04 1").await;
        assert_eq!(view["epoch"], epoch);
        assert!(view["resync_reason"].as_str().unwrap().contains("an older consumer skipped the values"), "{view}");
        assert_eq!(stack.relay.process.log().matches("resyncing the view").count(), 1);
        stack.passes().await;
    }

    #[tokio::test]
    async fn an_upgraded_consumer_gets_the_values_that_it_skipped_without_a_new_write() {
        let mut stack = worked_example().await;
        let epoch = upgrade_after(&mut stack, &[AS_AN_OLDER_CONSUMER, AS_ITS_SCHEMA_WAS]).await;
        assert_one_resync_brings_the_values(&stack, epoch).await;
    }

    #[tokio::test]
    async fn values_that_an_older_replica_skipped_after_the_migration_come_too() {
        let mut stack = worked_example().await;
        let epoch = upgrade_after(&mut stack, &[AS_AN_OLDER_CONSUMER]).await;
        assert_one_resync_brings_the_values(&stack, epoch).await;
    }

    #[tokio::test]
    async fn a_consumer_that_was_upgraded_before_valuation_is_never_resynced() {
        let mut stack = Stack::start().await;
        stack.example().await;
        let epoch = upgrade_after(&mut stack, &[AS_AN_OLDER_CONSUMER, AS_ITS_SCHEMA_WAS]).await;
        assert_eq!(after_a_write(&stack, "a 1 issue BOLT 2026-01-04 1").await["epoch"], epoch);

        turn_on(&stack.ingest).await;
        until("the item is valued", async || stack.view.list("~/values", "day").await.len() == 4).await;
        assert_eq!(after_a_write(&stack, "b 1 issue BOLT 2026-01-05 1").await["epoch"], epoch);
    }
}

mod deliveries {
    use super::*;

    async fn subscriber(stack: &Stack, name: &str, terms: Value) -> Receiver {
        let receiver = Receiver::start(Behaviour::Status(204)).await;
        receiver.subscribe(stack, name, terms).await;
        stack.until_subscription(name, |subscription| subscription["lag"] == 0).await;
        receiver
    }

    /// BOLT is received at `main`, and NUT at `east`. Then BOLT's receipt is cancelled.
    async fn three_commits() -> Stack {
        let stack = valued_stack().await;
        receive(&stack, "a 1 receipt BOLT 2026-01-01 2", "5").await;
        receive(&stack, "b 1 receipt NUT@east 2026-01-01 1", "7").await;
        stack.write(&["a 2 cancel"]).await;
        stack
    }

    #[tokio::test]
    async fn a_value_has_every_field_that_other_events_have() {
        let stack = three_commits().await;
        let events = stack.relay.get("~/events?item=BOLT").await.ok()["data"].take();
        let of_type = |kind: &str| events.as_array().unwrap().iter().find(|event| event["type"] == kind).unwrap();
        let balance = of_type("balance.stated");
        let value = of_type("value.stated");
        let expected = json!({
            "sequence": value["sequence"].as_i64().unwrap(), "version": balance["version"], "type": "value.stated",
            "item": "BOLT", "location": "*", "day": "2026-01-01", "quantity": "2", "value": "5.00",
            "received": "2", "received_value": "5.00", "issued": "0", "issued_value": "0.00",
            "adjusted": "0", "adjusted_value": "0.00", "true_up": "0.00", "revalued": "0.00", "estimated": false,
            "committed_at": balance["committed_at"], "cause": { "kind": "movement", "id": "a", "revision": 1 },
        });
        assert_eq!(*value, expected);
    }

    #[tokio::test]
    async fn batches_and_single_deliveries_carry_the_events_that_are_pulled() {
        let stack = three_commits().await;
        let pulled = stack.relay.get("~/events").await.ok()["data"].take();
        for kind in ["value.stated", "value.withdrawn", "item.stated"] {
            assert!(pluck(&pulled, "type").contains(&kind.into()), "{kind}");
        }

        let batches = subscriber(&stack, "batches", json!({ "max_events": 2 })).await.received();
        let batched = batches.iter().flat_map(|batch| batch.body["data"]["events"].as_array().unwrap().clone());
        assert_eq!(Value::from_iter(batched), pulled);

        let mut singles = Vec::new();
        for mut single in subscriber(&stack, "singles", json!({ "format": "single" })).await.received() {
            assert_eq!(single.body["type"], single.body["data"]["type"]);
            let mut event = single.body["data"].take();
            event.as_object_mut().unwrap().retain(|field, _| field != "ledger" && field != "epoch");
            singles.push(event);
        }
        assert_eq!(json!(singles), pulled);
    }

    #[tokio::test]
    async fn values_are_filtered_by_type_and_item() {
        let stack = three_commits().await;
        let expected = ["value.stated BOLT", "value.withdrawn BOLT"];
        let receiver = subscriber(&stack, "values", json!({ "types": ["value.*"], "items": ["BOLT"] })).await;
        assert_eq!(receiver.events("type item"), expected);
        assert_eq!(stack.relay.list("~/events?types=value.*&item=BOLT", "type item").await, expected);
    }

    #[tokio::test]
    async fn a_location_filter_lets_an_items_events_through_only_if_it_names_star() {
        let stack = three_commits().await;
        let east = subscriber(&stack, "east", json!({ "locations": ["east"] })).await;
        assert_eq!(east.events("location").into_iter().unique().collect_vec(), ["east"]);
        let both = subscriber(&stack, "both", json!({ "locations": ["east", "*"], "items": ["NUT"] })).await;
        assert_eq!(both.events("location"), ["east", "east", "*", "*"]);
        assert_eq!(stack.relay.list("~/events?location=east&types=value.*,item.*", "type").await, NONE);
        assert_eq!(stack.relay.list("~/events?location=*&item=NUT", "type").await, ["value.stated", "item.stated"]);
    }
}
