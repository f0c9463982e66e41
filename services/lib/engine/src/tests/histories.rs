//! Random histories, and what the oracle makes of them.

use std::collections::BTreeMap;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use refold_oracle::Oracle;
use refold_protocol::{
    Day, Document, Facts, Incoming, IncomingDocument, ItemFacts, ItemPatch, ItemSettings, Key, Name, Outcome, Record,
    Revision, Settings, SettingsPatch, Valuation,
};

use super::harness::*;
use crate::Input;

pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(2026),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Days that share a page, touch across pages, and lie pages apart.
pub fn any_day() -> impl Strategy<Value = Day> {
    prop::sample::select(&[0, 1, 2, 25, 26, 27, 100, 280, 281, 600][..])
        .prop_map(|offset| day("2026-01-01").plus(offset))
}

fn any_location() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["main", "main", "north"][..])
}

pub fn any_record() -> impl Strategy<Value = Incoming> {
    let kinds = prop::sample::select(&["receipt", "issue", "issue", "adjustment", "transfer", "count", "cancel"][..]);
    let times = prop::sample::select(&["", "", "T00:00:00", "T12:00:00", "T18:00:00"][..]);
    (0..14, 1..9, kinds, any_location(), any_day(), times, 0..6).prop_map(
        |(id, revision, kind, location, day, time, quantity)| {
            let to = if kind != "transfer" {
                ""
            } else if location == "main" {
                " north"
            } else {
                " main"
            };
            let quantity = f64::from(quantity - if kind == "adjustment" { 3 } else { 0 }) * 2.5;
            record(&format!("m{id} {revision} {kind} {location} {day}{time} {quantity}{to}"))
        },
    )
}

pub fn any_patch() -> impl Strategy<Value = SettingsPatch> {
    let threshold = prop::sample::select(&["null", "0", "5", "10"][..]);
    (any_location(), 0..4, threshold, any_day(), 0..15).prop_map(|(location, form, threshold, day, opening)| {
        let fields = match form {
            0 => format!(r#","opening":{opening}"#),
            1 => format!(r#","threshold":{threshold}"#),
            2 => format!(r#","threshold":{threshold},"threshold_from":"{day}""#),
            _ => format!(r#","threshold_changes":[{{"from":"{}","threshold":{threshold}}}]"#, day.plus(opening * 5)),
        };
        patch(location, &fields)
    })
}

/// Few labels and revisions, so that lines come and go and contents clash.
pub fn any_document() -> impl Strategy<Value = IncomingDocument> {
    (0..3, 1..6i64, prop::collection::btree_map(0..4u8, any_record(), 0..4)).prop_map(|(id, revision, lines)| {
        let id = Name::stored(&format!("m{id}"));
        let mut document = Document::cancel(id.clone(), Revision::FIRST, None);
        for (label, Incoming { record, .. }) in lines.into_iter().filter(|(_, it)| it.record.movement.is_some()) {
            document.lines.push(Record { id: Name::line(&id, &Name::stored(&label.to_string())), ..record });
        }
        IncomingDocument { document: document.at_revision(Revision::new(revision).unwrap()), auto_revision: false }
    })
}

/// Commits of requests.
pub fn any_history() -> impl Strategy<Value = Vec<Vec<Input>>> {
    let request = prop_oneof![
        4 => prop::collection::vec(any_record(), 1..3).prop_map(Input::Records),
        2 => prop::collection::vec(any_document(), 1..3).prop_map(Input::Documents),
        1 => prop::collection::vec(any_patch(), 1..3).prop_map(Input::Settings),
    ];
    prop::collection::vec(prop::collection::vec(request, 1..3), 1..25)
}

/// What has been stored, by the oracle's account.
#[derive(Clone, Default)]
pub struct Stored {
    records: Vec<Record>,
    documents: Vec<Document>,
    settings: BTreeMap<Key, Settings>,
    item_patches: Vec<ItemPatch>,
}

impl Stored {
    pub fn take(&mut self, input: &Input) -> Vec<Outcome> {
        match input {
            Input::Records(records) => records.iter().map(|incoming| self.take_record(&incoming.record)).collect(),
            Input::Documents(all) => all.iter().map(|incoming| self.take_document(&incoming.document)).collect(),
            Input::Settings(patches) => {
                for patch in patches {
                    let settings = self.settings.entry(patch.key.clone()).or_default();
                    *settings = patch.applied_to(settings).unwrap();
                }
                Vec::new()
            }
            Input::Items(patches) => {
                self.item_patches.extend(patches.iter().cloned());
                Vec::new()
            }
            _ => unreachable!("histories have no repairs"),
        }
    }

    fn take_record(&mut self, record: &Record) -> Outcome {
        let outcome = refold_oracle::outcome(&self.records, record);
        self.records.extend((outcome != Outcome::Duplicate).then(|| record.clone()));
        outcome
    }

    fn take_document(&mut self, document: &Document) -> Outcome {
        let outcome = refold_oracle::document_outcome(&self.documents, document);
        self.documents.extend((outcome != Outcome::Duplicate).then(|| document.clone()));
        outcome
    }

    fn oracle(&self) -> Oracle {
        let mut oracle = Oracle::default();
        for (key, settings) in &self.settings {
            oracle.settings(key.clone(), settings.clone());
        }
        for records in self.records.iter().cloned().into_group_map_by(|record| record.id.clone()).values() {
            oracle.movement(records);
        }
        for contents in self.documents.iter().cloned().into_group_map_by(|it| it.header.id.clone()).values() {
            oracle.document(contents);
        }
        oracle
    }

    pub fn facts(&self) -> BTreeMap<Key, Facts> {
        comparable(self.oracle().into_facts().collect())
    }

    pub fn item_facts(&self, valuation: Valuation) -> BTreeMap<Name, ItemFacts> {
        let mut oracle = self.oracle();
        for (item, patches) in self.item_patches.iter().into_group_map_by(|patch| patch.item.clone()) {
            let absent = ItemSettings::default_in(valuation);
            oracle.item_settings(item, patches.iter().fold(absent, |settings, patch| patch.applied_to(&settings)));
        }
        oracle.item_facts(valuation).collect()
    }

    /// What the movements that apply come to, for blocked keys too.
    pub fn unfrozen_facts(&self) -> BTreeMap<Key, Facts> {
        self.oracle().without_conflicts().into_facts().collect()
    }
}

/// Leaves out what depends on the order of arrival: a blocked key's figures, and those of a shortage.
pub fn comparable(mut keys: BTreeMap<Key, Facts>) -> BTreeMap<Key, Facts> {
    for facts in keys.values_mut() {
        facts.shortage = facts.shortage.map(|_| refold_protocol::Figures { close: 0.into(), threshold: None });
        if facts.is_blocked() {
            *facts = Facts { state: facts.state.take(), ..Facts::default() };
        }
    }
    keys
}
