//! Random histories with prices, in any order and batching, by both methods.

use std::collections::BTreeMap;

use itertools::Itertools;
use proptest::prelude::*;
use refold_protocol::{Amount, Day, Incoming, ItemFacts, Method, MovementType, Name, Price, Quantity, Valuation};

use super::harness::*;
use super::histories::*;
use crate::{Input, Memory, Revalue, Rules};

fn any_valuation() -> impl Strategy<Value = Valuation> {
    let decimals = prop::sample::select(&[0, 2, 2, 6][..]);
    (prop::sample::select(Method::ALL), decimals).prop_map(|(method, decimals)| Valuation { decimals, ..euros(method) })
}

fn any_cost() -> impl Strategy<Value = Quantity> {
    prop::sample::select(&["0", "0.005", "1", "2.5", "3.333333333", "10", "99.99"][..])
        .prop_map(|it| it.parse().unwrap())
}

fn any_price() -> impl Strategy<Value = Option<Price>> {
    prop::option::weighted(0.8, prop_oneof![any_cost().prop_map(Price::UnitCost), any_cost().prop_map(Price::Cost)])
}

fn priced(mut incoming: Incoming, price: Option<Price>) -> Incoming {
    if let Some(movement) = incoming.record.movement.as_mut().filter(|it| it.kind == MovementType::Receipt) {
        movement.price = price;
    }
    incoming
}

/// Days enough to fill several pages.
fn any_trading_day() -> impl Strategy<Value = Day> {
    (0..70).prop_map(|offset| day("2026-01-01").plus(offset))
}

/// More comes than goes, so that layers pile up. Revisions hardly ever clash.
fn any_trade() -> impl Strategy<Value = Incoming> {
    let kinds = ["receipt", "receipt", "receipt", "receipt", "issue", "issue", "issue", "adjustment", "cancel"];
    let times = prop::sample::select(&["", "T12:00:00"][..]);
    (0..150, 1..1_000_000, prop::sample::select(kinds.to_vec()), any_trading_day(), times, 0..8, any_price()).prop_map(
        |(id, revision, kind, day, time, quantity, price)| {
            priced(record(&format!("t{id} {revision} {kind} main {day}{time} {quantity}")), price)
        },
    )
}

fn any_item_patch() -> impl Strategy<Value = Input> {
    (0..4, any_cost(), any_trading_day(), prop::sample::select(Method::ALL)).prop_map(|(form, cost, day, method)| {
        item_settings(&match form {
            0 => format!(r#","unit_cost":{cost}"#),
            1 => format!(r#","method":"{method}""#),
            2 => format!(r#","revaluations":[{{"on":"{day}","unit_cost":{cost}}}]"#),
            _ => r#","revaluations":[]"#.into(),
        })
    })
}

/// Every type of movement, at two locations, with conflicts.
fn any_messy_record() -> impl Strategy<Value = Incoming> {
    (any_record(), any_price()).prop_map(|(incoming, price)| priced(incoming, price))
}

/// Many trades at once, and then commits of a few requests.
fn any_valued_history() -> impl Strategy<Value = Vec<Vec<Input>>> {
    let request = prop_oneof![
        8 => prop::collection::vec(any_trade(), 1..3).prop_map(Input::Records),
        3 => prop::collection::vec(any_messy_record(), 1..3).prop_map(Input::Records),
        1 => any_document().prop_map(|document| Input::Documents(vec![document])),
        1 => any_patch().prop_map(|patch| Input::Settings(vec![patch])),
        2 => any_item_patch(),
    ];
    let commits = prop::collection::vec(prop::collection::vec(request, 1..3), 1..20);
    (prop::collection::vec(any_trade(), 1..120), commits)
        .prop_map(|(trades, commits)| [vec![vec![Input::Records(trades)]], commits].concat())
}

/// Leaves out what depends on the order of arrival: a blocked item's figures.
fn unfrozen(mut items: BTreeMap<Name, ItemFacts>) -> BTreeMap<Name, ItemFacts> {
    for facts in items.values_mut().filter(|facts| facts.is_blocked()) {
        facts.values = Default::default();
        let state = facts.state.as_mut().unwrap();
        state.opening = Quantity::ZERO;
        state.opening_value = Amount::zero(state.opening_value.decimals());
    }
    items
}

fn assert_foots(facts: &ItemFacts) {
    let state = facts.state.as_ref().unwrap();
    let mut quantity = state.opening;
    let mut value = state.opening_value;
    for (day, figures) in facts.values.iter() {
        quantity += figures.received - figures.issued + figures.adjusted;
        value += figures.received_value - figures.issued_value + figures.adjusted_value;
        value += figures.true_up + figures.revalued;
        assert_eq!((figures.quantity, figures.value), (quantity, value), "{day} does not foot");
        assert!(quantity != Quantity::ZERO || value.minor() == 0, "no stock is worth {value} on {day}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn after_every_commit_the_values_foot_and_agree_with_the_events_and_the_oracle(
        valuation in any_valuation(),
        history in any_valued_history(),
        forget_every in 1..9usize,
    ) {
        let mut ledger = Memory::valued(valuation);
        let mut stored = Stored::default();
        for (number, group) in history.into_iter().enumerate() {
            if number % forget_every == 0 {
                ledger.items.tails.clear();
            }
            let before = ledger.item_facts();
            let (_, changes) = ledger.write(&group, Rules::default());
            group.iter().for_each(|input| _ = stored.take(input));

            let facts = ledger.item_facts();
            prop_assert_eq!(&facts, &ledger.items.published);
            prop_assert_eq!(unfrozen(facts.clone()), stored.item_facts(valuation));
            for (item, facts) in &facts {
                assert_foots(facts);
                prop_assert_eq!(ledger.stored_item(item, Day::FIRST, usize::MAX).audit(), Ok(()));
                let mut heard = before.get(item).cloned().unwrap_or_default();
                prop_assert!(!facts.is_blocked() || facts.values == heard.values, "a blocked item's values moved");
                for change in changes.iter().filter(|run| run.is_of_item()).flat_map(|run| &run.changes) {
                    let unchanged = heard.clone();
                    heard.apply_all([change.clone()]);
                    prop_assert_ne!(&heard, &unchanged, "{:?} changed nothing", change);
                }
            }
        }
    }

    #[test]
    fn order_batching_and_the_moment_of_turning_on_make_no_difference(
        valuation in any_valuation(),
        (records, shuffled) in prop::collection::vec(prop_oneof![4 => any_trade(), 1 => any_messy_record()], 1..80)
            .prop_flat_map(|all| (Just(all.clone()), Just(all).prop_shuffle())),
        patch in any_item_patch(),
        size in 1..5usize,
    ) {
        let mut at_once = Memory::valued(valuation);
        at_once.write(&[patch.clone(), Input::Records(records)], Rules::default());

        let mut in_pieces = Memory::default();
        let (unpriced, rest): (Vec<_>, Vec<_>) = shuffled.into_iter().partition(|it| it.record.price().is_none());
        let (early, late) = unpriced.split_at(unpriced.len() / 2);
        commit(&mut in_pieces, Input::Records(early.into()));
        in_pieces.value(valuation);
        for piece in &late.iter().interleave(&rest).cloned().chunks(size) {
            commit(&mut in_pieces, Input::Records(piece.collect()));
        }
        commit(&mut in_pieces, patch);
        prop_assert_eq!(unfrozen(at_once.item_facts()), unfrozen(in_pieces.item_facts()));
    }

    #[test]
    fn valuation_changes_no_event_of_a_key_and_a_rerun_of_sound_values_says_nothing(
        valuation in any_valuation(),
        history in any_history(),
    ) {
        let mut plain = Memory::default();
        let mut valued = Memory::valued(valuation);
        for group in &history {
            let (_, mut changes) = valued.write(group, Rules::default());
            changes.retain(|run| !run.is_of_item());
            prop_assert_eq!(describe(&changes, true), describe(&plain.write(group, Rules::default()).1, true));
        }
        for item in valued.item_facts().into_keys() {
            prop_assert_eq!(commit(&mut valued, Input::Revalue(Revalue { id: 1, item })), []);
        }
    }
}
