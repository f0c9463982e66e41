//! Values on their way in: turning valuation on, prices, the settings of items, and the lock.

use refold_protocol::Quantity;
use support::workload::Workload;

use super::fixtures::*;
use crate::support::{self, *};

async fn values(stack: &Stack) -> Vec<String> {
    stack.ingest.list("~/values", "value").await
}

#[tokio::test]
async fn every_published_case_comes_out_in_the_view() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../fixtures/valuation.json")).unwrap();
    let number = |text: &Value| text.as_str().unwrap().parse::<Quantity>().unwrap();
    let stack = Stack::start().await;
    for (place, case) in cases.iter().enumerate() {
        let name = format!("case-{place}");
        let ingest = stack.ingest.on(&name);
        ingest.send("PUT", "~", json!({})).await.ok();
        turn_on_by(&ingest, case["method"].as_str().unwrap()).await;
        for step in case["steps"].as_array().unwrap() {
            for route in ["keys", "items"].into_iter().filter(|route| step[route].is_array()) {
                ingest.send("PATCH", &format!("~/{route}"), step[route].clone()).await.ok();
            }
            let sequence = ingest.post("~/movements", step["records"].clone()).await.ok()["sequence"].take();
            for (day, figures) in step["expect"].as_object().unwrap() {
                let path = format!("~/values?from={day}&to={day}&min_sequence={sequence}");
                let actual = stack.view.on(&name).get(&path).await.ok()["data"][0].take();
                for (field, expected) in figures.as_object().unwrap() {
                    assert_eq!(number(&actual[field]), number(expected), "{}: {field} on {day}", case["name"]);
                }
            }
        }
        stack.verify(&["--ledger", &name], "PASS").await;
    }
}

#[tokio::test]
async fn the_terms_are_fixed_once_valuation_is_on() {
    let stack = Stack::start().await;
    let patch = async |terms: Value| stack.ingest.send("PATCH", "~", json!({ "valuation": terms })).await;
    assert_eq!(stack.ingest.get("~").await.ok().get("valuation"), None);
    for unsound in [json!({}), json!({ "currency": "euro" }), json!({ "currency": "EUR", "decimals": 7 })] {
        assert_eq!(patch(unsound).await.status, 422);
    }

    let terms = json!({ "currency": "JPY", "decimals": 0, "method": "fifo" });
    assert_eq!(patch(terms.clone()).await.ok()["valuation"], terms);
    assert_eq!(patch(json!({ "currency": "JPY" })).await.ok()["valuation"], terms);
    for other in [Value::Null, json!({ "currency": "EUR" }), json!({ "currency": "JPY", "method": "average" })] {
        patch(other).await.refused(409, "valuation_fixed");
    }
}

#[tokio::test]
async fn without_valuation_a_price_is_a_fault_of_its_record() {
    let stack = Stack::start().await;
    let priced = records(&["a 1 receipt BOLT 2026-01-01 1", "b 1 receipt BOLT 2026-01-01 1 cost=2"]);
    let problem = stack.ingest.post("~/movements", priced.clone()).await.refused(422, "invalid_records");
    assert_eq!(pluck(&problem["errors"], "index field code"), ["1 cost valuation_off"]);
    let note = document(1, &["1 receipt BOLT 1 unit_cost=2"]);
    let problem = stack.ingest.send("PUT", "~/documents/DN", note).await.refused(422, "invalid_records");
    assert_eq!(pluck(&problem["errors"], "field"), ["lines[0].unit_cost"]);
    let written = stack.ingest.post("~/movements?on_invalid=quarantine", priced).await.ok();
    assert_eq!(pluck(&written["results"], "outcome"), ["applied", "quarantined"]);

    stack
        .ingest
        .send("PATCH", "~/items", json!({ "item": "BOLT", "unit_cost": 1 }))
        .await
        .refused(409, "valuation_off");
    for path in ["~/items", "~/values", "~/journal"] {
        stack.ingest.get(path).await.refused(409, "valuation_off");
    }
}

#[tokio::test]
async fn a_price_is_taken_as_soon_as_another_replica_has_turned_valuation_on() {
    let stack = Stack::start().await;
    stack.write(&["a 1 receipt BOLT 2026-01-01 1"]).await;
    let other = Service::start("ingest", &stack.db.url, &[]).await;
    turn_on(&other).await;
    stack.write(&["b 1 receipt NUT 2026-01-01 1 cost=2"]).await;
    stack.passes().await;
}

#[tokio::test]
async fn an_unsound_price_is_refused_by_its_field_and_stores_nothing() {
    let stack = valued_stack().await;
    stack.write(&["dear 1 receipt GOLD 2026-01-01 0.000000001 cost=100000000000000"]).await;
    let mut both = record("a 1 receipt BOLT 2026-01-01 1 cost=1");
    both["unit_cost"] = json!(1);
    let cases = [
        (record("a 1 issue BOLT 2026-01-01 1 unit_cost=1"), "unit_cost not_a_receipt"),
        (both, "cost two_prices"),
        (record("a 1 receipt BOLT 2026-01-01 1 cost=-1"), "cost negative"),
        (record("a 1 receipt BOLT 2026-01-01 100000000 unit_cost=100000000"), "unit_cost too_large"),
        (record("a 1 receipt GOLD 2026-01-02 100000000000000"), "quantity too_large"),
    ];
    for (unsound, fault) in cases {
        let answer = stack.ingest.post("~/movements", unsound).await;
        assert_eq!((answer.status, pluck(&answer.json["errors"], "field code")), (422, vec![fault.to_owned()]));
    }
    assert_eq!(stack.ingest.get("~").await.ok()["records"], 1);
}

#[tokio::test]
async fn a_document_that_makes_an_amount_too_large_is_refused_by_its_lines_with_the_item_and_the_day() {
    let stack = valued_stack().await;
    stack.write(&["dear 1 receipt GOLD 2026-01-01 0.000000001 cost=100000000000000"]).await;
    let line =
        json!({ "line": "1", "type": "receipt", "item": "GOLD", "location": "main", "quantity": 100000000000000_u64 });
    let document = json!({ "revision": 1, "occurred_at": "2026-01-02", "lines": [line] });

    let problem = stack.ingest.send("PUT", "~/documents/DN-1", document).await.refused(422, "invalid_body");
    assert_eq!(pluck(&problem["errors"], "field code"), ["lines too_large"]);
    let detail = problem["errors"][0]["detail"].as_str().unwrap();
    assert!(detail.contains(r#""GOLD" to 10^21 or more on 2026-01-02"#), "{detail}");
}

#[tokio::test]
async fn an_opening_that_is_worth_too_much_is_refused_as_the_opening_value() {
    let stack = valued_stack().await;
    stack.ingest.send("PATCH", "~/items", json!({ "item": "GOLD", "unit_cost": 100000000000000_u64 })).await.ok();
    let opening = json!({ "item": "GOLD", "location": "main", "opening": 100000000000000_u64 });

    let problem = stack.ingest.send("PATCH", "~/keys", opening).await.refused(422, "invalid_body");
    assert_eq!(pluck(&problem["errors"], "field code"), ["opening too_large"]);
    let detail = problem["errors"][0]["detail"].as_str().unwrap();
    assert!(detail.contains(r#"the opening value of the item "GOLD""#), "{detail}");
}

#[tokio::test]
async fn a_price_is_part_of_a_records_content_wherever_that_is_read() {
    let stack = valued_stack().await;
    stack.write(&["a 1 receipt BOLT 2026-01-01 2 unit_cost=1.25"]).await;
    stack.put_document("DN", 1, &["1 receipt BOLT 2 cost=7"]).await;
    for path in ["~/movements", "~/card?item=BOLT&location=main"] {
        assert_eq!(stack.ingest.list(path, "unit_cost cost").await, ["1.25 null", "null 7"], "{path}");
    }
    assert_eq!(pluck(&stack.ingest.get("~/documents/DN").await.ok()["lines"], "cost"), ["7"]);

    let again =
        stack.write(&["a 1 receipt BOLT 2026-01-01 2 unit_cost=1.250", "a 1 receipt BOLT 2026-01-01 2 cost=2.5"]).await;
    assert_eq!(pluck(&again["results"], "outcome"), ["duplicate", "conflict"]);
    assert_eq!(stack.ingest.list("~/items", "status").await, ["blocked"]);
}

#[tokio::test]
async fn a_ledger_with_history_is_valued_while_writes_go_on() {
    for method in ["average", "fifo"] {
        let stack = Stack::with(&["--rerun-workers", "0"], &[]).await;
        let mut workload = Workload::new(15);
        workload.write(&stack.ingest, 40).await;
        turn_on_by(&stack.ingest, method).await;
        assert_eq!(stack.ingest.list("~/reruns?location=*", "item location").await, ["A *", "B *", "Größe *"]);

        stack.write(&["p 1 receipt A 2026-01-01 5 cost=9", "q 1 receipt NEW 2026-01-01 5 cost=9"]).await;
        assert_eq!(stack.ingest.list("~/items", "item").await, ["NEW"]);
        stack.ingest.get("~/journal").await.refused(409, "valuation_pending");

        let _worker = Service::start("ingest", &stack.db.url, &[]).await;
        workload.write(&stack.ingest, 40).await;
        stack.passes().await;
    }
}

#[tokio::test]
async fn an_items_settings_stay_unless_they_are_given() {
    let stack = worked_example().await;
    let revaluations = json!([{ "on": "2026-01-04", "unit_cost": "1" }]);
    stack.ingest.send("PATCH", "~/items", json!({ "item": "BOLT", "revaluations": revaluations })).await.ok();
    stack.ingest.send("PATCH", "~/items", json!([{ "item": "BOLT", "method": "fifo" }, { "item": "NUT" }])).await.ok();
    let items = stack.ingest.list_by_pages("~/items", "item method unit_cost opening_value", 1).await;
    assert_eq!(items, ["BOLT fifo 2 200.00", "NUT average 0 0.00"]);
    assert_eq!(values(&stack).await, ["600.00", "500.00", "480.00", "140.00"]);
    assert_eq!(stack.ingest.list("~/items?as_of=4", "item method").await, ["BOLT average"]);
    stack.passes().await;
}

#[tokio::test]
async fn the_lock_covers_whatever_would_change_a_locked_value() {
    let stack = worked_example().await;
    stack.ingest.send("PATCH", "~", json!({ "closed_through": "2026-01-31" })).await.ok();
    stack.ingest.post("~/movements", record(LATE_INVOICE)).await.refused(409, "period_closed");
    let revaluing = |on: &str| json!({ "item": "BOLT", "revaluations": [{ "on": on, "unit_cost": 1 }] });
    for patch in [
        json!({ "item": "BOLT", "unit_cost": 3 }),
        json!({ "item": "BOLT", "method": "fifo" }),
        revaluing("2026-01-31"),
    ] {
        stack.ingest.send("PATCH", "~/items", patch).await.refused(409, "period_closed");
    }
    stack.ingest.send("PATCH", "~/items", revaluing("2026-02-01")).await.ok();
    stack.ingest.post("~/movements?override=invoice", record(LATE_INVOICE)).await.ok();
    assert_eq!(values(&stack).await, ["700.00", "525.00", "490.00", "140.00"]);
}

#[tokio::test]
async fn a_day_is_not_locked_while_a_conflict_elsewhere_holds_back_its_value() {
    let stack = worked_example().await;
    stack.write(&["n 1 receipt BOLT@north 2026-03-01 1", "n 1 receipt BOLT@north 2026-03-01 2"]).await;
    stack.write(&[LATE_INVOICE]).await;
    let lock = async || stack.ingest.send("PATCH", "~", json!({ "closed_through": "2026-01-31" })).await;
    lock().await.refused(409, "change_held_back");
    stack.write(&["n 2 cancel"]).await;
    lock().await.ok();
}

#[tokio::test]
async fn a_revert_puts_prices_and_the_settings_of_items_back() {
    let stack = worked_example().await;
    stack.ingest.post("~/movements?changeset=wrong", record(LATE_INVOICE)).await.ok();
    stack.ingest.send("PATCH", "~/items?changeset=wrong", json!({ "item": "BOLT", "unit_cost": 9 })).await.ok();
    let reverted = stack.ingest.post("~/changesets/wrong/revert", json!({ "reason": "another firm's" })).await.ok();
    assert_eq!((&reverted["movements"], &reverted["settings"]), (&json!(1), &json!(1)));
    assert_eq!(values(&stack).await, ["600.00", "450.00", "420.00"]);
    stack.passes().await;
}

#[tokio::test]
async fn a_dry_run_shows_the_values_and_stores_none() {
    let stack = worked_example().await;
    let written = stack.ingest.post("~/movements?dry_run=true&include=events", record(LATE_INVOICE)).await.ok();
    let events = ["value.stated * 700.00", "value.stated * 525.00", "value.stated * 490.00"];
    assert_eq!(pluck(&written["events"], "type location value"), events);
    stack.write(&["I4 1 issue BOLT 2026-01-04 140"]).await;
    assert_eq!(values(&stack).await, ["600.00", "450.00", "420.00", "0.00"]);
}

#[tokio::test]
async fn a_large_request_values_its_items_in_pieces() {
    let stack = valued_stack().await;
    let line = |n: usize| format!("m{n} 1 receipt I{} 2026-{:02}-{:02} 3 cost={n}", n % 300, n % 11 + 1, n % 23 + 1);
    stack.ingest.post("~/movements", (0..9_000).map(|n| record(&line(n))).collect()).await.ok();
    let total = (0..9_000).sum::<usize>();
    assert_eq!(stack.ingest.list("~/journal", "amount").await, [format!("{total}.00")]);
    stack.passes().await;
}
