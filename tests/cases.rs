//! Cases worked out in advance, three ways: the engine, the oracle, and over HTTP into the view.

use std::collections::BTreeMap;

use itertools::Itertools;
use refold_engine::{Input, Memory, Rules};
use refold_oracle::Oracle;
use refold_protocol::{
    Day, Draft, Facts, Incoming, Key, MissingRevision, Outcome, Quantity, Record, Settings, SettingsPatch, Status, Zone,
};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::support::*;

#[derive(Deserialize)]
struct Case {
    name: String,
    time_zone: Zone,
    steps: Vec<Step>,
}

/// Raw, so that no number passes through a float.
#[derive(Deserialize)]
struct Step {
    #[serde(default)]
    keys: Vec<Box<RawValue>>,
    #[serde(default)]
    records: Vec<Box<RawValue>>,
    #[serde(default)]
    outcomes: Vec<Outcome>,
    expect: Vec<Expected>,
}

#[derive(Deserialize)]
struct Expected {
    item: String,
    location: String,
    status: Status,
    balances: BTreeMap<Day, Box<RawValue>>,
    alerts: Vec<Day>,
    recoveries: Vec<Day>,
}

type Results = (Status, Vec<String>, Vec<String>, Vec<String>);

fn cases() -> Vec<Case> {
    let cases: Vec<Case> = serde_json::from_str(include_str!("fixtures/cases.json")).unwrap();
    assert_eq!(cases.len(), 12);
    cases
}

impl Step {
    fn patches(&self) -> Vec<SettingsPatch> {
        self.keys.iter().map(|json| Draft::from_json(json.get()).unwrap().into_settings().unwrap()).collect()
    }

    fn incoming(&self, zone: &Zone) -> Vec<Incoming> {
        self.records
            .iter()
            .map(|json| Draft::from_json(json.get()).unwrap().into_record(zone, MissingRevision::First).unwrap())
            .collect()
    }
}

impl Expected {
    fn key(&self) -> Key {
        Key { item: self.item.parse().unwrap(), location: self.location.parse().unwrap() }
    }

    fn results(&self) -> Results {
        let balances = self
            .balances
            .iter()
            .map(|(day, close)| format!("{day} {}", close.get().trim_matches('"').parse::<Quantity>().unwrap()));
        (
            self.status,
            balances.collect(),
            self.alerts.iter().map(Day::to_string).collect(),
            self.recoveries.iter().map(Day::to_string).collect(),
        )
    }
}

fn results(Facts { state, timeline, .. }: &Facts) -> Results {
    let balances = timeline.balances.iter().map(|(day, close)| format!("{day} {close}")).collect();
    let [alerts, recoveries] =
        [&timeline.alerts, &timeline.recoveries].map(|days| days.days().map(|day| day.to_string()).collect());
    (state.as_ref().unwrap().status(), balances, alerts, recoveries)
}

#[test]
fn the_engine_gets_every_case_right() {
    for Case { name, time_zone, steps } in cases() {
        let mut ledger = Memory::default();
        for step in steps {
            ledger.write(&[Input::Settings(step.patches())], Rules::default());
            let judged =
                ledger.write(&[Input::Records(step.incoming(&time_zone))], Rules::default()).0.remove(0).unwrap();
            assert_eq!(judged.iter().map(|judged| judged.outcome).collect_vec(), step.outcomes, "{name}");
            step.expect.iter().for_each(|expected| {
                assert_eq!(results(&ledger.facts()[&expected.key()]), expected.results(), "{name}")
            });
        }
    }
}

#[test]
fn the_oracle_gets_every_case_right() {
    for Case { name, time_zone, steps } in cases() {
        let (mut stored, mut settings) = (Vec::<Record>::new(), BTreeMap::<Key, Settings>::new());
        for step in steps {
            for patch in step.patches() {
                let settings = settings.entry(patch.key.clone()).or_default();
                *settings = patch.applied_to(settings).unwrap();
            }
            for (Incoming { record, .. }, outcome) in step.incoming(&time_zone).into_iter().zip_eq(&step.outcomes) {
                assert_eq!(refold_oracle::outcome(&stored, &record), *outcome, "{name}");
                stored.push(record);
            }
            let mut oracle = Oracle::default();
            settings.iter().for_each(|(key, settings)| oracle.settings(key.clone(), settings.clone()));
            stored
                .iter()
                .cloned()
                .into_group_map_by(|record| record.id.clone())
                .values()
                .for_each(|records| oracle.movement(records));
            let facts: BTreeMap<_, _> = oracle.into_facts().collect();
            for expected in &step.expect {
                // The records don't say what a blocked key's figures were when they froze.
                let frozen = (Status::Blocked, vec![], vec![], vec![]);
                assert_eq!(
                    results(&facts[&expected.key()]),
                    if expected.status == Status::Blocked { frozen } else { expected.results() },
                    "{name}"
                );
            }
        }
    }
}

#[tokio::test]
async fn the_view_gets_every_case_right() {
    let stack = Stack::start().await;
    for (number, Case { name, time_zone, steps }) in cases().into_iter().enumerate() {
        let [ingest, view] = [&stack.ingest, &stack.view].map(|service| service.on(&format!("case-{number}")));
        assert_eq!(ingest.send("PUT", "~", json!({ "time_zone": time_zone })).await.status, 201);
        for step in steps {
            Answer::to(ingest.request("PATCH", "~/keys").json(&step.keys)).await.ok();
            let written = Answer::to(ingest.request("POST", "~/movements").json(&step.records)).await.ok();
            assert_eq!(
                pluck(&written["results"], "outcome"),
                step.outcomes.iter().map(Outcome::to_string).collect_vec(),
                "{name}"
            );
            for expected in &step.expect {
                let mut query = url::form_urlencoded::Serializer::new(format!("min_sequence={}", written["sequence"]));
                let query =
                    query.append_pair("item", &expected.item).append_pair("location", &expected.location).finish();
                let list = async |list, fields| view.list(&format!("~/{list}?{query}"), fields).await;
                let status = list("keys", "status").await[0].parse().unwrap();
                let viewed = (
                    status,
                    list("balances", "day close").await,
                    list("alerts", "day").await,
                    list("recoveries", "day").await,
                );
                assert_eq!(viewed, expected.results(), "{name}");
            }
        }
    }
}
