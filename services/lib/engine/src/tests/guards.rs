//! The rules that a request opts into.

use itertools::Itertools;
use proptest::prelude::*;
use refold_protocol::{Day, Facts, Quantity};

use super::harness::*;
use super::histories::*;
use crate::memory::decide;
use crate::{Abort, Context, Input, Memory, Refusal, Request, Rules, Shortfall};

fn guarded() -> Rules {
    Rules { reject_negative: true, ..Rules::default() }
}

/// `day close available`, or nothing if the request is taken.
fn shortfall(ledger: &mut Memory, input: Input) -> Option<String> {
    match ledger.write(&[input], guarded()).0.remove(0) {
        Ok(_) => None,
        Err(Refusal::InsufficientStock { shortfall: Shortfall { day, close, available }, .. }) => {
            Some(format!("{day} {close} {available}"))
        }
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn a_write_is_refused_for_the_first_close_that_it_lowers_to_below_zero() {
    let history = ["a 1 receipt main 2026-01-01 10", "b 1 issue main 2026-06-01 8", "c 1 count main 2026-09-01 1"];
    for (line, expected) in [
        ("x 1 issue main 2026-01-02 2", None),
        ("x 1 issue main 2026-01-02 3", Some("2026-06-01 -1 2")),
        ("x 1 issue main 2026-01-02 11", Some("2026-01-02 -1 2")),
        ("x 1 issue main 2025-12-31 1", Some("2025-12-31 -1 0")),
        ("x 1 issue main 2026-09-01 50", None),
        ("x 1 transfer main 2026-10-01 2 north", Some("2026-10-01 -1 1")),
        ("x 1 count main 2026-02-01 7", Some("2026-06-01 -1 2")),
        ("a 2 cancel", Some("2026-06-01 -8 2")),
        ("a 2 receipt main 2026-07-01 10", Some("2026-06-01 -8 2")),
        ("b 2 issue main 2026-06-01 10", None),
    ] {
        assert_eq!(shortfall(&mut ledger(&history), records(&[line])).as_deref(), expected, "{line}");
    }
}

#[test]
fn a_close_that_is_below_zero_may_rise_but_not_fall() {
    let mut ledger = ledger(&["a 1 issue main 2026-01-01 5"]);
    assert_eq!(shortfall(&mut ledger, records(&["b 1 receipt main 2026-01-01 2"])), None);
    assert_eq!(shortfall(&mut ledger, records(&["c 1 issue main 2026-01-02 1"])).unwrap(), "2026-01-02 -4 0");
}

#[test]
fn a_large_request_of_openings_is_guarded_too() {
    let mut ledger = Memory::default();
    let openings = |opening| (0..200).map(move |at| patch(&format!("at{at}"), &format!(r#","opening":{opening}"#)));
    commit(&mut ledger, Input::Settings(openings(5).collect()));
    commit(&mut ledger, records(&["a 1 issue at99 2026-01-01 4"]));
    let before = ledger.facts();
    assert_eq!(shortfall(&mut ledger, Input::Settings(openings(3).collect())).unwrap(), "2026-01-01 -1 1");
    assert_eq!(ledger.facts(), before);
    assert_eq!(shortfall(&mut ledger, Input::Settings(openings(4).collect())), None);
}

#[test]
fn a_guard_holds_a_bounded_number_of_days() {
    let lines = (0..30).map(|n| format!("r{n} 1 receipt main {} 1", day("2026-01-01").plus(n))).collect_vec();
    let mut ledger = Memory::default();
    commit(&mut ledger, records(&lines));
    let input = records(&["x 1 issue main 2026-01-01 1"]);
    let requests = [Request { rules: guarded(), ..request(&input) }];
    let decided = |max_facts| decide(&requests, Context { max_facts, ..ledger.context() }, |needs| ledger.load(needs));
    assert_eq!(decided(119).unwrap_err(), Abort::TooMuchWork(119));
    assert!(decided(120).is_ok());
}

#[test]
fn a_key_that_an_earlier_request_of_the_group_sets_up_is_known() {
    let receipt = records(&["a 1 receipt main 2026-01-01 1"]);
    let group = [receipt.clone(), settings(""), receipt, records(&["t 1 transfer main 2026-01-01 1 north"])];
    let (replies, _) = Memory::default().write(&group, Rules { known_keys_only: true, ..Rules::default() });
    let unknown = |location| Some(Refusal::UnknownKey { index: 0, key: key(location) });
    assert_eq!(replies.into_iter().map(Result::err).collect_vec(), [unknown("main"), None, None, unknown("north")]);
}

/// The oracle's verdict: the first key that the request overdraws, and on which day.
fn overdrawn(before: &Stored, after: &Stored) -> Option<(refold_protocol::Key, Day)> {
    let before = before.unfrozen_facts();
    let none = Facts::default();
    after.unfrozen_facts().into_iter().find_map(|(key, after)| {
        let day = refold_oracle::overdrawn(before.get(&key).unwrap_or(&none), &after)?;
        Some((key, day))
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_guard_refuses_exactly_what_the_oracle_finds_overdrawn(history in any_history(), opening in 0..20, unguarded_every in 2..6usize) {
        let mut ledger = Memory::default();
        let mut stored = Stored::default();
        let start = settings(&format!(r#","opening":{opening}"#));
        stored.take(&start);
        commit(&mut ledger, start);
        let mut number = 0;
        for group in history {
            let requests = group.iter().map(|input| {
                number += 1;
                Request { rules: Rules { reject_negative: number % unguarded_every > 0, ..Rules::default() }, ..request(input) }
            }).collect_vec();
            let prepared = decide(&requests, ledger.context(), |needs| ledger.load(needs)).unwrap();
            for (request, verdict) in requests.iter().zip(&prepared.verdicts) {
                let mut after = stored.clone();
                after.take(request.input);
                let expected = overdrawn(&stored, &after).filter(|_| request.rules.reject_negative);
                match verdict {
                    Err(Refusal::InsufficientStock { key, shortfall, .. }) => {
                        prop_assert_eq!(Some((key.clone(), shortfall.day)), expected);
                        prop_assert!(shortfall.close < Quantity::ZERO);
                    }
                    verdict => {
                        prop_assert!(verdict.is_ok() && expected.is_none(), "{verdict:?}, {expected:?}");
                        stored = after;
                    }
                }
            }
            ledger.store(&prepared);
            prop_assert_eq!(comparable(ledger.facts()), stored.facts());
        }
    }
}
