//! The oracle's costing against figures that were worked out elsewhere, or by hand.

use refold_protocol::{Draft, Method, MissingRevision, Zone};
use serde_json::{Value, json};

use super::*;

/// What a ledger has stored, of the one item X.
struct Stored {
    valuation: Valuation,
    records: Vec<Record>,
    settings: BTreeMap<Key, Settings>,
    item_settings: BTreeMap<Name, ItemSettings>,
}

impl Stored {
    fn new(method: Method) -> Self {
        let valuation = Valuation { currency: "EUR".parse().unwrap(), decimals: 2, method };
        Self { valuation, records: Vec::new(), settings: BTreeMap::new(), item_settings: BTreeMap::new() }
    }

    /// Takes the `keys`, `items` and `records` of one step of a case.
    fn add(&mut self, step: &Value) {
        let texts = |field: &str| step[field].as_array().into_iter().flatten().map(Value::to_string);
        for text in texts("keys") {
            let patch = Draft::from_json(&text).unwrap().into_settings().unwrap();
            let settings = self.settings.entry(patch.key.clone()).or_default();
            *settings = patch.applied_to(settings).unwrap();
        }
        for text in texts("items") {
            let patch = Draft::from_json(&text).unwrap().into_item().unwrap();
            let default = ItemSettings::default_in(self.valuation);
            let settings = self.item_settings.entry(patch.item.clone()).or_insert(default);
            *settings = patch.applied_to(settings);
        }
        for text in texts("records") {
            let incoming = Draft::from_json(&text).unwrap().into_record(&Zone::UTC, MissingRevision::First).unwrap();
            self.records.push(incoming.record);
        }
    }

    /// Each line is `id type occurred_at quantity`, and perhaps `unit_cost=…` or `cost=…`.
    fn write(&mut self, lines: &[&str]) {
        for line in lines {
            let mut record = json!({ "item": "X", "location": "main" });
            let mut words = line.split(' ');
            for (field, word) in ["id", "type", "occurred_at", "quantity"].into_iter().zip(&mut words) {
                record[field] = json!(word);
            }
            for (field, price) in words.filter_map(|word| word.split_once('=')) {
                record[field] = json!(price);
            }
            self.add(&json!({ "records": [record] }));
        }
    }

    fn facts(&self) -> ItemFacts {
        let mut items = value_items(self.valuation, &self.records, &self.settings, &self.item_settings);
        items.remove(&Name::stored("X")).unwrap()
    }

    /// Some fields of each day, with spaces between them.
    fn days(&self, fields: &str) -> Vec<String> {
        let line = |day: Value| {
            let words: Vec<_> = fields.split(' ').map(|field| day[field].to_string().replace('"', "")).collect();
            words.join(" ")
        };
        self.facts().values.iter().map(|(_, day)| line(json!(day))).collect()
    }
}

#[test]
fn every_published_case_comes_out() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../../../../tests/fixtures/valuation.json")).unwrap();
    assert_eq!(cases.len(), 10);
    let number = |text: &Value| text.as_str().unwrap().parse::<Quantity>().unwrap();
    for case in &cases {
        let mut stored = Stored::new(case["method"].as_str().unwrap().parse().unwrap());
        for step in case["steps"].as_array().unwrap() {
            stored.add(step);
            let values = stored.facts().values;
            for (day, figures) in step["expect"].as_object().unwrap() {
                let actual = json!(values.on(day.parse().unwrap()));
                for (field, expected) in figures.as_object().unwrap() {
                    assert_eq!(number(&actual[field]), number(expected), "{}: {field} on {day}", case["name"]);
                }
            }
        }
    }
}

#[test]
fn fifo_lots_go_by_time_and_then_by_id() {
    let mut stored = Stored::new(Method::Fifo);
    stored.write(&[
        "a receipt 2026-01-01T08:00:00Z 1 cost=30",
        "c receipt 2026-01-01 1 cost=20",
        "b receipt 2026-01-01 1 cost=10",
        "freight receipt 2026-01-01 0 cost=4",
        "unpriced receipt 2026-01-01 1",
        "i2 issue 2026-01-02 1",
        "i3 issue 2026-01-03 1",
        "i4 issue 2026-01-04 1",
        "i5 issue 2026-01-05 1",
    ]);
    assert_eq!(stored.days("issued_value"), ["0.00", "10.00", "20.00", "34.00", "21.33"]);
}

#[test]
fn a_charge_that_finds_no_stock_goes_to_the_true_up() {
    for method in [Method::Average, Method::Fifo] {
        let mut stored = Stored::new(method);
        stored.write(&["freight receipt 2026-01-01 0 cost=4"]);
        assert_eq!(stored.days("received_value true_up value"), ["4.00 -4.00 0.00"]);
    }
}

#[test]
fn issues_and_a_loss_share_their_cost_and_a_shortfall_is_estimated() {
    let mut stored = Stored::new(Method::Average);
    stored.write(&["r receipt 2026-01-01 3 cost=10", "i issue 2026-01-02 3", "a adjustment 2026-01-02 -1"]);
    let days = stored.days("issued_value adjusted_value value estimated");
    assert_eq!(days, ["0.00 0.00 10.00 false", "10.00 -3.33 -3.33 true"]);
}

#[test]
fn a_product_may_pass_128_bits() {
    let mut stored = Stored::new(Method::Average);
    stored
        .write(&["r receipt 2026-01-01 900000000000000 cost=999999999999999.99", "i issue 2026-01-02 450000000000000"]);
    assert_eq!(stored.days("issued_value value")[1], "500000000000000.00 499999999999999.99");
}

#[test]
fn a_revaluation_alone_gives_a_day_its_value() {
    let mut stored = Stored::new(Method::Fifo);
    stored.add(&json!({
        "keys": [{ "item": "X", "location": "a", "opening": 2 }, { "item": "X", "location": "b", "opening": -5 }],
        "items": [{ "item": "X", "unit_cost": "0.335", "revaluations": [{ "on": "2026-01-01", "unit_cost": 2 }] }],
    }));
    assert_eq!(stored.facts().state.unwrap().opening_value.to_string(), "-1.01");
    assert_eq!(stored.days("quantity revalued value"), ["-3 -4.99 -6.00"]);
}

#[test]
fn two_prices_under_one_revision_block_the_item() {
    let mut stored = Stored::new(Method::Average);
    stored.write(&["r receipt 2026-01-01 3 cost=10", "r receipt 2026-01-01 3 cost=11"]);
    assert!(stored.facts().is_blocked());
}
