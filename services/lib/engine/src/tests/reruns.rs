//! Reruns put right what is derived, and never publish a loss.

use std::sync::Arc;

use super::damage::{ONE_LOST, SPREAD, damage_met, lose_page, lose_record, page, restarted};
use super::harness::*;
use crate::{Abort, Damage, Depth, Memory};

const BOTH: [Depth; 2] = [Depth::Totals, Depth::Records];
const NONE: [&str; 0] = [];

/// Changes a stored record by hand.
fn alter(ledger: &mut Memory, line: &str) {
    let altered = record(line).record;
    lose_record(ledger, altered.id.as_str());
    ledger.records.push(Arc::new(altered));
}

fn with_opening_100() -> Memory {
    let mut ledger = ledger(&SPREAD);
    commit(&mut ledger, settings(r#","opening":100"#));
    ledger.tails.clear();
    ledger
}

#[test]
fn either_rerun_mends_unreadable_results_without_an_event() {
    for depth in BOTH {
        let mut ledger = restarted(&SPREAD);
        page(&mut ledger, "2026-04-01").results = vec![9];
        let tried = attempt(&mut ledger, rerun(depth, Some("2026-07-01"))).unwrap();
        assert_eq!(tried.events, NONE);
        assert_eq!((tried.prepared.rows.pages.len(), tried.prepared.days_folded), (1, 4));
        assert_eq!(closes(&ledger), "1 3 7 15");
    }
}

#[test]
fn only_a_rebuild_mends_unreadable_totals() {
    let mut ledger = restarted(&SPREAD);
    page(&mut ledger, "2026-04-01").totals.clear();
    assert!(matches!(damage_met(&mut ledger, rerun(Depth::Totals, None)), Some(Damage::Unreadable(_))));
    assert_eq!(attempt(&mut ledger, rerun(Depth::Records, Some("2026-07-01"))).unwrap().events, NONE);
    assert_eq!(attempt(&mut ledger, records(&["b 2 cancel"])).unwrap().events.len(), 3);
}

#[test]
fn a_recompute_of_sound_data_reads_no_records() {
    assert_eq!(attempt(&mut restarted(&SPREAD), rerun(Depth::Totals, None)).unwrap().reads, ["32767 pages", "history"]);
}

#[test]
fn a_recompute_does_not_publish_totals_that_the_records_deny() {
    let mut ledger = restarted(&SPREAD);
    lose_page(&mut ledger, "2026-04-01");
    assert_eq!(damage_met(&mut ledger, rerun(Depth::Totals, None)), Some(Damage::Totals(day("2026-04-01"))));
}

#[test]
fn either_rerun_restores_a_lost_row_with_the_true_figures() {
    for depth in BOTH {
        let mut ledger = with_opening_100();
        ledger.rows.clear();
        assert_eq!(attempt(&mut ledger, rerun(depth, None)).unwrap().events, NONE);
        assert_eq!(ledger.facts(), with_opening_100().facts());
    }
}

#[test]
fn a_rebuild_from_a_day_starts_at_the_beginning_if_earlier_pages_are_lost() {
    let mut ledger = with_opening_100();
    ledger.pages.clear();
    assert_eq!(attempt(&mut ledger, rerun(Depth::Records, Some("2026-07-01"))).unwrap().events, NONE);
    assert_eq!(closes(&ledger), "101 103 107 115");
}

#[test]
fn a_rebuild_from_a_day_reads_no_earlier_record_if_earlier_pages_are_sound() {
    let mut ledger = restarted(&SPREAD);
    alter(&mut ledger, "a 1 receipt main 2026-01-01 100");
    alter(&mut ledger, "d 1 receipt main 2026-10-01 9");
    lose_page(&mut ledger, "2026-07-01");
    let tried = attempt(&mut ledger, rerun(Depth::Records, Some("2026-07-01"))).unwrap();
    assert_eq!(closes(&ledger), "1 3 7 16");
    assert_eq!(tried.prepared.first_day_changed, Some(day("2026-10-01")));
}

#[test]
fn a_rerun_withdraws_what_was_published_even_if_no_page_remembers_it() {
    for depth in BOTH {
        let mut sound = restarted(&SPREAD[..3]);
        sound.published = ledger(&SPREAD).published;
        let tried = Trial { max_facts: 0, ..Trial::default() }.run(&mut sound, rerun(depth, None)).unwrap();
        assert_eq!(tried.events, ["balance.withdrawn 10-01"]);
        assert!(tried.prepared.rows.is_empty() && tried.reads.contains(&"census".into()));
    }
}

#[test]
fn a_rebuild_does_not_publish_the_loss_of_a_record() {
    let mut ledger = restarted(&SPREAD);
    lose_record(&mut ledger, "a");
    assert_eq!(ONE_LOST.run(&mut ledger, rerun(Depth::Records, None)).err(), Some(Abort::Missing(ONE_LOST.missing)));
}

#[test]
fn a_rebuild_does_not_wipe_out_the_trace_of_a_record_whose_events_it_cannot_find() {
    let mut damaged = restarted(&SPREAD);
    lose_record(&mut damaged, "d");
    damaged.published = ledger(&SPREAD[..3]).published;
    assert!(ONE_LOST.run(&mut damaged, rerun(Depth::Records, None)).is_err());
}

#[test]
fn a_rebuild_gives_a_blocked_key_its_frozen_results_and_its_place_in_the_count_back() {
    let blocked = || restarted(&[SPREAD[0], SPREAD[1], "b 1 cancel", SPREAD[2]]);
    let mut ledger = blocked();
    ledger.pages.clear();
    ledger.rows.clear();
    let tried = attempt(&mut ledger, rerun(Depth::Records, None)).unwrap();
    assert_eq!(tried.events, NONE);
    assert!(!tried.prepared.heals);
    assert_eq!((ledger.pages, ledger.rows, ledger.blocked_keys), (blocked().pages, blocked().rows, 1));
}

#[test]
fn a_recompute_leaves_a_blocked_key_alone() {
    let mut ledger = restarted(&[SPREAD[0], SPREAD[1], "b 1 cancel", SPREAD[2]]);
    let tried = attempt(&mut ledger, rerun(Depth::Totals, None)).unwrap();
    assert_eq!(tried.reads, ["32767 pages", "history"]);
    assert!(tried.prepared.rows.is_empty());
}

#[test]
fn a_blocked_key_whose_events_are_lost_is_healed_from_its_pages() {
    let mut blocked = restarted(&[SPREAD[0], SPREAD[1], "b 1 cancel"]);
    blocked.published = ledger(&SPREAD[..1]).published;
    let tried =
        Trial { lacks_events: true, ..Trial::default() }.run(&mut blocked, rerun(Depth::Records, None)).unwrap();
    assert_eq!(tried.events, ["balance.stated 04-01", "key.blocked"]);
    assert_eq!((tried.prepared.heals, blocked.blocked_keys), (true, 1));
}
