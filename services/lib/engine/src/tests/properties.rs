//! Random histories, in any order and batching.

use std::collections::BTreeMap;

use itertools::Itertools;
use proptest::prelude::*;
use refold_protocol::{Change, Facts, Key, KeyChanges};

use super::harness::*;
use super::histories::*;
use crate::{Depth, Input, Memory, Rerun, Rules};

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
    #![proptest_config(seeded())]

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
    fn documents_converge_in_any_order(
        (documents, shuffled) in prop::collection::vec(any_document(), 1..16).prop_flat_map(|all| (Just(all.clone()),
            Just(all).prop_shuffle())),
        size in 1..4usize,
    ) {
        let mut stored = Stored::default();
        stored.take(&Input::Documents(documents));
        let mut ledger = Memory::default();
        shuffled.chunks(size).for_each(|piece| _ = commit(&mut ledger, Input::Documents(piece.into())));
        prop_assert_eq!(comparable(ledger.facts()), stored.facts());
    }

    #[test]
    fn what_alters_no_fact_emits_no_event(history in any_history(), from in any_day()) {
        let mut ledger = Memory::default();
        history.iter().for_each(|group| _ = ledger.write(group, Rules::default()));
        let before = ledger.facts();
        for repeat in history.iter().flatten().filter(|input| !matches!(input, Input::Settings(_))) {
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
