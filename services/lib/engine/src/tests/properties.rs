//! Random histories, in any order and batching.

use std::collections::BTreeMap;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use refold_oracle::Oracle;
use refold_protocol::{Change, Day, Facts, Incoming, Key, KeyChanges, Outcome, Record, Settings, SettingsPatch};

use super::harness::*;
use crate::{Depth, Input, Memory, Rerun, Rules};

/// Days that share a page, touch across pages, and lie pages apart.
fn any_day() -> impl Strategy<Value = Day> {
    prop::sample::select(&[0, 1, 2, 25, 26, 27, 100, 280, 281, 600][..])
        .prop_map(|offset| day("2026-01-01").plus(offset))
}

fn any_location() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["main", "main", "north"][..])
}

fn any_record() -> impl Strategy<Value = Incoming> {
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

fn any_patch() -> impl Strategy<Value = SettingsPatch> {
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

/// Commits of requests.
fn any_history() -> impl Strategy<Value = Vec<Vec<Input>>> {
    let request = prop_oneof![
        4 => prop::collection::vec(any_record(), 1..3).prop_map(Input::Records),
        1 => prop::collection::vec(any_patch(), 1..3).prop_map(Input::Settings),
    ];
    prop::collection::vec(prop::collection::vec(request, 1..3), 1..25)
}

/// What has been stored, by the oracle's account.
#[derive(Default)]
struct Stored {
    records: Vec<Record>,
    settings: BTreeMap<Key, Settings>,
}

impl Stored {
    fn take(&mut self, input: &Input) -> Vec<Outcome> {
        match input {
            Input::Records(records) => records.iter().map(|incoming| self.take_record(&incoming.record)).collect(),
            Input::Settings(patches) => {
                for patch in patches {
                    let settings = self.settings.entry(patch.key.clone()).or_default();
                    *settings = patch.applied_to(settings).unwrap();
                }
                Vec::new()
            }
            Input::Duplicate(_) | Input::Rerun(_) => unreachable!("histories have no repairs"),
        }
    }

    fn take_record(&mut self, record: &Record) -> Outcome {
        let outcome = refold_oracle::outcome(&self.records, record);
        self.records.extend((outcome != Outcome::Duplicate).then(|| record.clone()));
        outcome
    }

    fn facts(&self) -> BTreeMap<Key, Facts> {
        let mut oracle = Oracle::default();
        self.settings.iter().for_each(|(key, settings)| oracle.settings(key.clone(), settings.clone()));
        self.records
            .iter()
            .cloned()
            .into_group_map_by(|record| record.id.clone())
            .values()
            .for_each(|records| oracle.movement(records));
        comparable(oracle.into_facts().collect())
    }
}

/// Leaves out what depends on the order of arrival: a blocked key's figures, and those of a shortage.
fn comparable(mut keys: BTreeMap<Key, Facts>) -> BTreeMap<Key, Facts> {
    for facts in keys.values_mut() {
        facts.shortage = facts.shortage.map(|_| refold_protocol::Figures { close: 0.into(), threshold: None });
        if facts.is_blocked() {
            *facts = Facts { state: facts.state.take(), ..Facts::default() };
        }
    }
    keys
}

/// Applies a commit's events as a receiver would, and checks that each is news, rightly named, in the right order.
fn receive(view: &mut BTreeMap<Key, Facts>, commit: Vec<KeyChanges>) {
    let facts = commit.iter().flat_map(|of| of.changes.iter().map(|it| (&of.key, it.event_type().fact(), it.day())));
    assert!(facts.is_sorted_by(|one, other| one < other));
    for KeyChanges { key, changes, .. } in commit {
        let facts = view.entry(key).or_default();
        for change in changes {
            let before = facts.clone();
            facts.apply(change.clone());
            assert_ne!(*facts, before, "{change:?} changed nothing");
            let blocking = (before.is_blocked(), facts.is_blocked());
            assert!(match change {
                Change::AlertRaised(day, _) => before.timeline.alerts.on(day).is_none(),
                Change::AlertRestated(day, _) => before.timeline.alerts.on(day).is_some(),
                Change::ShortageOpened(figures) => before.shortage.is_none() && figures.is_low(),
                Change::KeyBlocked(_) => blocking == (false, true),
                Change::KeyUnblocked(_) => blocking == (true, false),
                _ => blocking.0 == blocking.1,
            });
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(2026), failure_persistence: None,
        ..ProptestConfig::default() })]

    #[test]
    fn after_every_commit_the_pages_the_events_and_the_oracle_agree(history in any_history(), forget_every in 1..9usize) {
        let (mut ledger, mut stored, mut view) = (Memory::default(), Stored::default(), BTreeMap::new());
        for (number, group) in history.into_iter().enumerate() {
            if number % forget_every == 0 {
                ledger.tails.clear();
            }
            let before = ledger.facts();
            let (replies, changes) = ledger.write(&group, Rules::default());
            for (input, reply) in group.iter().zip(replies) {
                prop_assert_eq!(reply.unwrap().iter().map(|judged| judged.outcome).collect_vec(), stored.take(input));
            }
            receive(&mut view, changes);
            prop_assert_eq!(&view, &ledger.facts());
            prop_assert_eq!(ledger.blocked_keys, view.values().filter(|facts| facts.is_blocked()).count() as i64);
            prop_assert_eq!(comparable(ledger.facts()), stored.facts());
            for (key, frozen) in view.iter().filter(|(_, facts)| facts.is_blocked()) {
                let before = before.get(key).cloned().unwrap_or_default();
                prop_assert_eq!((&frozen.timeline, frozen.shortage), (&before.timeline, before.shortage));
            }
        }
    }

    #[test]
    fn order_and_batching_make_no_difference(
        (records, shuffled) in prop::collection::vec(any_record(), 1..30).prop_flat_map(|all| (Just(all.clone()),
            Just(all).prop_shuffle())),
        patch in any_patch(),
        size in 1..5usize,
    ) {
        let (mut at_once, mut in_pieces) = (Memory::default(), Memory::default());
        at_once.write(&[Input::Settings(vec![patch.clone()]), Input::Records(records)], Rules::default());
        shuffled.chunks(size).for_each(|piece| _ = commit(&mut in_pieces, Input::Records(piece.into())));
        commit(&mut in_pieces, Input::Settings(vec![patch]));
        prop_assert_eq!(comparable(at_once.facts()), comparable(in_pieces.facts()));
    }

    #[test]
    fn what_alters_no_fact_emits_no_event(history in any_history(), from in any_day()) {
        let mut ledger = Memory::default();
        history.iter().for_each(|group| _ = ledger.write(group, Rules::default()));
        let before = ledger.facts();
        for repeat in history.iter().flatten().filter(|input| matches!(input, Input::Records(_))) {
            prop_assert_eq!(commit(&mut ledger, repeat.clone()), []);
        }
        for (key, depth) in before.keys().cartesian_product([Depth::Totals, Depth::Records]) {
            let tried = attempt(&mut ledger, Input::Rerun(Rerun { id: 1, key: key.clone(), from, depth })).unwrap();
            prop_assert!(tried.events.is_empty() && tried.prepared.rows.is_empty());
            prop_assert!(!tried.reads.contains(&"census".into()), "sound data raises no doubt");
        }
        prop_assert_eq!(ledger.facts(), before);
    }
}
