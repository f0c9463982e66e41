//! No write publishes from damaged data.

use itertools::Itertools;
use refold_protocol::Day;
use refold_protocol::packed::Damaged;

use super::harness::*;
use crate::{Abort, Damage, DamagedPage, Input, Memory, Missing, Page, PageNumber, audit};

/// Each has a page of its own.
pub const SPREAD: [&str; 4] = [
    "a 1 receipt main 2026-01-01 1",
    "b 1 receipt main 2026-04-01 2",
    "c 1 receipt main 2026-07-01 4",
    "d 1 receipt main 2026-10-01 8",
];
pub const ONE_LOST: Trial =
    Trial { max_facts: usize::MAX, missing: Missing { records: 1, settings: 0 }, lacks_events: false };

/// As ingest finds a ledger after a restart.
pub fn restarted(lines: &[&str]) -> Memory {
    let mut ledger = ledger(lines);
    ledger.tails.clear();
    ledger
}

pub fn page<'a>(ledger: &'a mut Memory, of: &str) -> &'a mut Page {
    ledger.pages.get_mut(&key("main")).unwrap().get_mut(&PageNumber::of(day(of))).unwrap()
}

pub fn lose_page(ledger: &mut Memory, of: &str) {
    ledger.pages.get_mut(&key("main")).unwrap().remove(&PageNumber::of(day(of)));
}

pub fn lose_record(ledger: &mut Memory, id: &str) {
    ledger.records.retain(|record| record.id.as_str() != id);
}

pub fn damage_met(ledger: &mut Memory, input: Input) -> Option<Damage> {
    match attempt(ledger, input) {
        Err(Abort::Damaged(_, damage)) => Some(damage),
        _ => None,
    }
}

fn append() -> Input {
    records(&["z 1 receipt main 2026-12-30 1"])
}

#[test]
fn a_lost_row_is_known_by_the_keys_records_or_its_settings() {
    let mut by_records = restarted(&SPREAD);
    let mut by_settings = Memory::default();
    commit(&mut by_settings, settings(r#","opening":100"#));
    for ledger in [&mut by_records, &mut by_settings] {
        ledger.tails.clear();
        ledger.rows.clear();
        assert_eq!(damage_met(ledger, append()), Some(Damage::NoRow));
    }
}

#[test]
fn a_lost_last_page_is_known_by_the_records_beyond_the_totals() {
    let mut ledger = restarted(&SPREAD);
    lose_page(&mut ledger, "2026-10-01");
    assert_eq!(damage_met(&mut ledger, append()), Some(Damage::Totals(day("2026-10-01"))));
    ledger.pages.clear();
    assert_eq!(damage_met(&mut ledger, append()), Some(Damage::Totals(day("2026-01-01"))));
}

#[test]
fn a_lost_page_is_known_by_the_results_after_it() {
    let mut ledger = restarted(&SPREAD);
    lose_page(&mut ledger, "2026-07-01");
    assert_eq!(damage_met(&mut ledger, append()), Some(Damage::Results(day("2026-10-01"))));

    let mut ledger = restarted(&SPREAD[..2]);
    lose_page(&mut ledger, "2026-01-01");
    assert_eq!(damage_met(&mut ledger, append()), Some(Damage::Results(day("2026-04-01"))));
}

#[test]
fn a_movement_cannot_be_taken_out_of_a_day_that_has_no_total() {
    let mut ledger = restarted(&["a 1 receipt main 2026-01-01 1", "c 1 count main 2026-07-01 4"]);
    lose_page(&mut ledger, "2026-01-01");
    assert_eq!(damage_met(&mut ledger, records(&["a 2 cancel"])), Some(Damage::Totals(day("2026-01-01"))));
}

#[test]
fn an_unreadable_page_is_named_by_its_first_day() {
    let mut ledger = restarted(&SPREAD);
    page(&mut ledger, "2026-07-01").results = vec![9];
    let from = PageNumber::of(day("2026-07-01")).first_day();
    let damage = damage_met(&mut ledger, append()).unwrap();
    assert_eq!(damage, Damage::Unreadable(DamagedPage { from, cause: Damaged::Version(9) }));
    assert_eq!([damage.day(), Damage::NoRow.day(), Damage::Totals(from).day()], [from, Day::FIRST, from]);
}

#[test]
fn cancelled_records_beyond_the_totals_are_no_damage() {
    let mut ledger = restarted(&[SPREAD[0], "b 1 receipt main 2026-01-02 1", "b 2 cancel"]);
    assert_eq!(attempt(&mut ledger, append()).unwrap().reads, ["2 pages", "legs 2026-01-02 to 2026-01-02"]);
}

#[test]
fn last_pages_that_hold_only_crossings_say_nothing_of_earlier_records() {
    let mut ledger = ledger(&SPREAD[..1]);
    let crossings = r#","threshold_changes":[{"from":"2026-04-01","threshold":9},{"from":"2026-07-01","threshold":0}]"#;
    commit(&mut ledger, settings(crossings));
    ledger.tails.clear();
    assert_eq!(attempt(&mut ledger, append()).unwrap().reads, ["2 pages"]);
    assert_eq!(closes(&ledger), "1 2");
}

#[test]
fn a_first_page_that_holds_only_a_crossing_does_not_hide_a_lost_one_before_it() {
    let mut ledger = ledger(&SPREAD[..1]);
    commit(&mut ledger, settings(r#","threshold":9,"threshold_from":"2026-04-01""#));
    ledger.tails.clear();
    lose_page(&mut ledger, "2026-01-01");
    assert_eq!(damage_met(&mut ledger, append()), Some(Damage::Totals(day("2026-01-01"))));
}

#[test]
fn an_audit_stops_at_the_day_given() {
    let mut ledger = ledger(&SPREAD);
    lose_page(&mut ledger, "2026-04-01");
    let pages = ledger.pages[&key("main")].values().cloned().collect_vec();
    let audit = |pages, are_first, last| audit(&Default::default(), pages, are_first, day(last));
    assert_eq!(audit(&pages, true, "2026-06-30"), Ok(()));
    assert_eq!(audit(&pages, true, "2026-07-01"), Err(Damage::Results(day("2026-07-01"))));
    assert_eq!(audit(&pages[1..], false, "2026-12-31"), Ok(()));
    assert_eq!(audit(&[], false, "2026-12-31"), Ok(()));
}

#[test]
fn a_count_does_not_publish_the_loss_of_its_days_records() {
    let mut ledger = restarted(&["late 1 issue main 2026-01-01T18:00:00 1"]);
    lose_record(&mut ledger, "late");
    let count = records(&["c 1 count main 2026-01-01T12:00:00 9"]);
    assert_eq!(ONE_LOST.run(&mut ledger, count).err(), Some(Abort::Missing(ONE_LOST.missing)));
}

#[test]
fn a_lost_record_is_not_counted_twice_when_it_is_sent_again_or_amended() {
    let backdated = (ledger(&SPREAD), SPREAD[0]);
    let amended = (ledger(&SPREAD), "d 2 receipt main 2026-10-01 9");
    let last = (restarted(&SPREAD), SPREAD[3]);
    for (mut ledger, line) in [backdated, amended, last] {
        lose_record(&mut ledger, &line[..1]);
        assert_eq!(ONE_LOST.run(&mut ledger, records(&[line])).err(), Some(Abort::Missing(ONE_LOST.missing)), "{line}");
    }
}

#[test]
fn a_blocked_key_does_not_let_a_count_hide_a_loss() {
    let mut ledger = restarted(&["late 1 issue main 2026-01-01T18:00:00 1", SPREAD[1], "b 1 cancel"]);
    lose_record(&mut ledger, "late");
    assert!(ONE_LOST.run(&mut ledger, records(&["c 1 count main 2026-01-01T12:00:00 9"])).is_err());
}

#[test]
fn ending_a_conflict_does_not_publish_the_loss_of_a_record() {
    for lost in ["a", "held"] {
        let mut ledger = restarted(&[SPREAD[0], SPREAD[1], "b 1 cancel", "held 1 issue main 2026-09-01 1"]);
        lose_record(&mut ledger, lost);
        assert_eq!(ONE_LOST.run(&mut ledger, records(&["b 2 cancel"])).err(), Some(Abort::Missing(ONE_LOST.missing)));
    }
}

#[test]
fn ending_a_conflict_on_sound_data_counts_nothing() {
    let mut ledger = ledger(&[SPREAD[0], SPREAD[1], "b 1 cancel", "held 1 count main 2026-09-01 1"]);
    let tried = attempt(&mut ledger, records(&["b 2 cancel"])).unwrap();
    assert_eq!(tried.reads, ["2 pages", "32767 pages", "legs 1900-01-01 to 2199-12-31"]);
    assert_eq!(tried.events, ["balance.withdrawn 04-01", "balance.stated 09-01", "key.unblocked"]);
}

#[test]
fn a_blocked_key_with_damaged_pages_takes_records_and_is_unblocked_against_the_outbox() {
    let mut ledger = restarted(&[SPREAD[0], SPREAD[1], "b 1 cancel"]);
    page(&mut ledger, "2026-04-01").results.clear();
    assert!(attempt(&mut ledger, records(&[SPREAD[2]])).unwrap().prepared.rows.pages.is_empty());
    let tried = attempt(&mut ledger, records(&["b 2 cancel"])).unwrap();
    assert_eq!(tried.events, ["balance.withdrawn 04-01", "balance.stated 07-01", "key.unblocked"]);
    assert_eq!(closes(&ledger), "1 5");
}
