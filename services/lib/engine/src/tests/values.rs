//! Values against figures worked out elsewhere, and what it costs to keep them.

use itertools::Itertools;
use refold_protocol::{Day, Draft, ItemFacts, Method, MissingRevision, Name, Quantity, Zone};
use serde_json::{Value, json};

use super::harness::*;
use crate::{Abort, Damage, Input, Memory, Refusal, Revalue, Rules};

fn bolt() -> Name {
    Name::stored("BOLT")
}

fn valued(method: Method, lines: &[&str]) -> Memory {
    let mut ledger = Memory::valued(euros(method));
    for line in lines {
        commit(&mut ledger, records(&[line]));
    }
    ledger
}

fn facts(ledger: &Memory) -> ItemFacts {
    ledger.item_facts().remove(&bolt()).unwrap()
}

fn values(ledger: &Memory) -> String {
    facts(ledger).values.iter().map(|(_, day)| day.value).join(" ")
}

/// Each day from 2020 on receives 10 at 1, and issues so many.
fn trading(method: Method, days: i32, issued: i32) -> Memory {
    let lines = (0..days).flat_map(|offset| {
        let day = day("2020-01-01").plus(offset);
        [format!("r{offset} 1 receipt main {day} 10 unit_cost=1"), format!("i{offset} 1 issue main {day} {issued}")]
    });
    let mut ledger = valued(method, &[]);
    commit(&mut ledger, records(&lines.collect_vec()));
    ledger
}

fn stored_bytes(ledger: &Memory) -> usize {
    ledger.items.pages[&bolt()].values().map(|page| page.bytes.len()).sum()
}

fn inputs(step: &Value) -> Vec<Input> {
    let texts = |field: &str| step[field].as_array().into_iter().flatten().map(Value::to_string).collect_vec();
    let draft = |text| Draft::from_json(text).unwrap();
    let record = |text| draft(text).into_record(&Zone::UTC, MissingRevision::First).unwrap();
    let [keys, items, records] = ["keys", "items", "records"].map(texts);
    vec![
        Input::Settings(keys.iter().map(|text| draft(text).into_settings().unwrap()).collect()),
        Input::Items(items.iter().map(|text| draft(text).into_item().unwrap()).collect()),
        Input::Records(records.iter().map(|text| record(text)).collect()),
    ]
}

#[test]
fn every_published_case_comes_out() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../../../../../tests/fixtures/valuation.json")).unwrap();
    let number = |text: &Value| text.as_str().unwrap().parse::<Quantity>().unwrap();
    for case in &cases {
        let mut ledger = valued(case["method"].as_str().unwrap().parse().unwrap(), &[]);
        for step in case["steps"].as_array().unwrap() {
            inputs(step).into_iter().for_each(|input| _ = commit(&mut ledger, input));
            let values = &ledger.item_facts()[&Name::stored("X")].values;
            for (on, figures) in step["expect"].as_object().unwrap() {
                let actual = json!(values.on(day(on)));
                for (field, expected) in figures.as_object().unwrap() {
                    assert_eq!(number(&actual[field]), number(expected), "{}: {field} on {on}", case["name"]);
                }
            }
        }
    }
}

#[test]
fn a_late_price_restates_values_and_no_balance() {
    let mut ledger =
        valued(Method::Average, &["R 1 receipt main 2026-01-01 10 cost=40", "I 1 issue main 2026-01-02 5"]);
    let changes = commit(&mut ledger, records(&["R 2 receipt main 2026-01-01 10 cost=50"]));
    assert_eq!(describe(&changes, true), ["value.stated 01-01 R/2", "value.stated 01-02 R/2"]);
    assert_eq!(values(&ledger), "50.00 25.00");
}

#[test]
fn a_blocked_key_freezes_its_whole_item_until_the_conflict_ends() {
    let mut ledger =
        valued(Method::Fifo, &["a 1 receipt main 2026-01-01 1 cost=1", "b 1 receipt north 2026-01-02 1 cost=2"]);
    commit(&mut ledger, records(&["b 1 receipt north 2026-01-02 1 cost=3"]));
    commit(&mut ledger, records(&["c 1 receipt main 2026-01-03 1 cost=4"]));
    assert!(facts(&ledger).is_blocked());
    assert_eq!(values(&ledger), "1.00 3.00");
    commit(&mut ledger, records(&["b 2 receipt north 2026-01-02 1 cost=3"]));
    assert_eq!(values(&ledger), "1.00 4.00 8.00");
}

#[test]
fn a_fifo_fold_stops_once_the_repriced_layer_has_left() {
    let mut ledger = trading(Method::Fifo, 500, 9);
    let tried = attempt(&mut ledger, records(&["r9 2 receipt main 2020-01-10 10 unit_cost=2"])).unwrap();
    assert_eq!(tried.events, ["value.stated 01-10", "value.stated 01-11", "value.stated 01-12"]);
    assert_eq!(tried.prepared.rows.item_pages.len(), 2);
    assert!(tried.prepared.days_folded < 50, "{}", tried.prepared.days_folded);
}

#[test]
fn an_append_reads_and_writes_the_same_however_many_layers_are_open() {
    let cost = |days: i32| {
        let mut ledger = trading(Method::Fifo, days, 1);
        let last = day("2020-01-01").plus(days - 1);
        attempt(&mut ledger, records(&[format!("warm 1 issue main {last} 25")])).unwrap();
        let tried = attempt(&mut ledger, records(&[format!("new 1 issue main {last} 25")])).unwrap();
        (tried.reads, tried.prepared.rows.item_pages.len(), stored_bytes(&ledger) / days as usize)
    };
    let (few_reads, few_pages, few_bytes) = cost(120);
    let (many_reads, many_pages, many_bytes) = cost(1_200);
    assert_eq!((many_reads, many_pages), (few_reads, few_pages));
    assert!(many_bytes < few_bytes * 5 / 4, "a day takes {many_bytes} bytes against {few_bytes}");
}

#[test]
fn changes_of_method_are_too_much_work_only_together() {
    let change = |items: &[&str]| {
        let mut ledger = Memory::valued(euros(Method::Average));
        let mut patches = Vec::new();
        for item in items {
            for (day, kind, cost) in [(1, "receipt", Some(1)), (2, "receipt", Some(3)), (3, "issue", None)] {
                let movement = json!({ "id": format!("{item}{day}"), "type": kind, "item": item, "location": "main",
                    "occurred_at": format!("2026-01-0{day}"), "quantity": 1, "cost": cost });
                let text = movement.to_string();
                let incoming = Draft::from_json(&text).unwrap().into_record(&Zone::UTC, MissingRevision::First);
                commit(&mut ledger, Input::Records(vec![incoming.unwrap()]));
            }
            let text = json!({ "item": item, "method": "fifo" }).to_string();
            patches.push(Draft::from_json(&text).unwrap().into_item().unwrap());
        }
        Trial { max_facts: 1, ..Trial::default() }.run(&mut ledger, Input::Items(patches)).err()
    };
    assert_eq!(change(&["BOLT"]), None);
    assert_eq!(change(&["BOLT", "NUT"]), Some(Abort::TooMuchWork(1)));
}

#[test]
fn the_lock_covers_the_settings_that_would_change_a_locked_value() {
    let locked = Rules { closed_through: Some(day("2026-01-31")), ..Rules::default() };
    let refused_field = |first_day: &str, fields: &str| {
        let mut ledger = valued(Method::Average, &[&format!("a 1 receipt main {first_day} 1")]);
        match ledger.write(&[item_settings(fields)], locked).0.remove(0) {
            Err(Refusal::ClosedItem { field, .. }) => field,
            other => other.map(|_| "none").unwrap(),
        }
    };
    let revaluing = |on: &str| format!(r#","revaluations":[{{"on":"{on}","unit_cost":1}}]"#);
    assert_eq!(refused_field("2026-01-31", r#","unit_cost":1"#), "unit_cost");
    assert_eq!(refused_field("2026-01-31", r#","method":"fifo""#), "method");
    assert_eq!(refused_field("2026-02-01", &revaluing("2026-01-31")), "revaluations");
    assert_eq!(refused_field("2026-01-31", &revaluing("2026-02-01")), "none");
    assert_eq!(refused_field("2026-02-01", r#","method":"fifo","unit_cost":1"#), "none");
}

#[test]
fn a_ledger_without_valuation_takes_no_price_and_no_item_settings() {
    for input in [records(&["a 1 receipt main 2026-01-01 1 cost=1"]), item_settings(r#","unit_cost":1"#)] {
        assert_eq!(Memory::default().write(&[input], Rules::default()).0, [Err(Refusal::ValuationOff)]);
    }
}

#[test]
fn an_amount_that_cannot_be_held_is_refused() {
    let mut ledger = valued(Method::Average, &["a 1 receipt main 2026-01-01 0.000000001 cost=100000000000000"]);
    let abort = attempt(&mut ledger, records(&["b 1 receipt main 2026-01-02 100000000000000"])).err();
    assert_eq!(abort, Some(Abort::TooLarge(bolt(), day("2026-01-02"))));
}

#[test]
fn a_lost_or_garbled_page_stops_a_write_and_a_rerun_mends_it() {
    for is_lost in [true, false] {
        let mut ledger = trading(Method::Fifo, 60, 1);
        let sound = facts(&ledger);
        ledger.items.tails.clear();
        let pages = ledger.items.pages.get_mut(&bolt()).unwrap();
        let second = *pages.keys().nth(1).unwrap();
        match is_lost {
            true => _ = pages.remove(&second),
            false => pages.get_mut(&second).unwrap().bytes.truncate(40),
        }

        let abort = attempt(&mut ledger, records(&["r0 2 receipt main 2020-01-01 11 unit_cost=1"])).err();
        assert!(matches!(abort, Some(Abort::DamagedItem(_, Damage::NoPage(_) | Damage::Unreadable(_)))), "{abort:?}");
        assert_eq!(commit(&mut ledger, Input::Revalue(Revalue { id: 1, item: bolt() })), []);
        assert_eq!(facts(&ledger), sound);
    }
}

#[test]
fn an_items_row_and_pages_keep_their_bytes() {
    let mut ledger = valued(
        Method::Fifo,
        &[
            "a 1 receipt main 2026-01-01T08:00:00Z 2 cost=3",
            "b 1 receipt main 2026-01-01 1.5 unit_cost=4",
            "c 1 issue main 2026-01-02 1",
        ],
    );
    commit(&mut ledger, item_settings(r#","unit_cost":0.5,"revaluations":[{"on":"2026-01-03","unit_cost":7}]"#));
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).join("");
    assert_eq!(hex(&ledger.items.rows[&bolt()].0), "01000182a8d6b90701d0bf021c0345555202000000");
    let page = concat!(
        "0180b489138094ebdc030000000000000003ccbf02018298dc933400008298dc9334880e0200016282f882ad16b009018080",
        "ebabdfd3a306016108d8040182f882ad16b009028298dc9334880e8298dc9334880e00000000000000cebf02010304000000",
        "00000282c8afa025e807000004a0060000000000d0bf0200000000000000000282c8afa025ac1b00000000000000c41300"
    );
    assert_eq!(hex(&ledger.items.pages[&bolt()][&Day::LAST].bytes), page);
}
