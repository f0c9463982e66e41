//! How little a write reads, folds and stores.

use itertools::Itertools;
use refold_protocol::outbox::{self, Contents};

use super::damage::{SPREAD, restarted};
use super::harness::*;
use crate::memory::decide;
use crate::{Decision, Loaded, Memory, PageNumber, Tail};

fn reads(ledger: &mut Memory, line: &str) -> Vec<String> {
    attempt(ledger, records(&[line])).unwrap().reads
}

#[test]
fn a_write_reads_back_only_as_far_as_the_page_before_its_day() {
    assert_eq!(reads(&mut restarted(&SPREAD), "z 1 issue main 2026-10-02 1"), ["2 pages"]);
    assert_eq!(reads(&mut restarted(&SPREAD), "z 1 issue main 2026-07-02 1"), ["2 pages", "3 pages"]);
    assert_eq!(reads(&mut restarted(&SPREAD), "z 1 issue main 2026-01-02 1"), ["2 pages", "6 pages"]);
}

#[test]
fn a_blocked_key_reads_back_as_far_as_its_totals_change() {
    let mut ledger = restarted(&[&SPREAD[..], &["d 1 cancel"]].concat());
    assert_eq!(reads(&mut ledger, "z 1 issue main 2026-01-02 1"), ["2 pages", "6 pages", "mentions"]);
}

#[test]
fn an_append_or_an_amendment_reads_no_movements_and_a_count_reads_its_days() {
    let mut ledger = ledger(&SPREAD);
    assert_eq!(reads(&mut ledger, "n 1 count main 2026-10-01 5"), ["2 pages", "legs 2026-10-01 to 2026-10-01"]);
    assert_eq!(reads(&mut ledger, "z 1 issue main 2026-10-01 1"), ["2 pages"]);
    assert_eq!(reads(&mut ledger, "z 2 issue main 2026-10-01 2"), ["2 pages"]);
}

#[test]
fn a_backdated_movement_reads_its_day_only_while_that_is_quiet() {
    let mut ledger = ledger(&["last 1 issue main 2026-01-09 1"]);
    commit(&mut ledger, records(&(0..32).map(|id| format!("m{id} 1 issue main 2026-01-01 1")).collect_vec()));
    assert_eq!(reads(&mut ledger, "y 1 issue main 2026-01-01 1"), ["2 pages", "legs 2026-01-01 to 2026-01-01"]);
    assert_eq!(reads(&mut ledger, "z 1 issue main 2026-01-01 1"), ["2 pages"]);
}

#[test]
fn a_stale_record_folds_nothing() {
    let mut ledger = ledger(&["a 2 issue main 2026-01-01 5"]);
    let prepared = attempt(&mut ledger, records(&["a 1 issue main 2020-01-01 5"])).unwrap().prepared;
    assert_eq!((prepared.days_folded, prepared.rows.pages.len(), prepared.rows.keys.len()), (0, 0, 0));
}

#[test]
fn a_commits_events_follow_the_last_ones() {
    let prepared = attempt(&mut ledger(&SPREAD[..1]), records(&SPREAD[1..2])).unwrap().prepared;
    assert_eq!((prepared.outbox[0].after, prepared.sequence), (2, 3));
}

#[test]
fn a_count_ends_the_refold_and_later_pages_are_not_written() {
    let mut ledger =
        ledger(&["a 1 issue main 2026-01-01 5", "c 1 count main 2026-03-01 50", "z 1 issue main 2026-06-01 1"]);
    let tried = attempt(&mut ledger, records(&["a 2 issue main 2026-01-01 6"])).unwrap();
    assert_eq!((tried.prepared.days_folded, tried.prepared.rows.pages.len(), tried.events.len()), (2, 1, 1));
    assert!(tried.prepared.rows.keys.is_empty());

    let rows = attempt(&mut ledger, records(&["z 2 cancel"])).unwrap().prepared.rows;
    assert!(!rows.is_empty());
    assert_eq!((rows.pages, rows.emptied_pages), (vec![], vec![(key("main"), PageNumber::of(day("2026-06-01")))]));
}

#[test]
fn a_commit_leaves_a_checked_tail_of_two_pages() {
    let tail = |lines: &[&str]| {
        let mut ledger = Memory::default();
        commit(&mut ledger, records(lines));
        let Tail { pages, is_whole, is_checked, .. } = &ledger.tails[&key("main")];
        (pages.iter().map(|page| page.number.0).collect_vec(), *is_whole, *is_checked)
    };
    assert_eq!(tail(&SPREAD[..2]), (vec![319, 321], true, true));
    assert_eq!(tail(&SPREAD), (vec![322, 323], false, true));
}

#[test]
fn a_remembered_tail_is_not_checked_again() {
    let mut ledger = ledger(&[SPREAD[0], "b 1 receipt main 2026-01-02 1", "b 2 cancel", "b 1 cancel"]);
    ledger.tails.clear();
    assert_eq!(reads(&mut ledger, "y 1 issue main 2026-01-01 1").len(), 2);
    commit(&mut ledger, records(&["b 1 receipt main 2026-01-02 2"]));
    assert_eq!(reads(&mut ledger, "z 1 issue main 2026-01-01 1"), ["2 pages"]);
}

#[test]
fn a_tail_serves_as_many_pages_as_it_has_or_all_if_it_is_whole() {
    let long = &ledger(&SPREAD).tails[&key("main")];
    assert!(long.clone().last(2).is_some() && long.clone().last(3).is_none());
    assert!(ledger(&SPREAD[..1]).tails[&key("main")].clone().last(Tail::ALL_PAGES).is_some());
}

#[test]
fn many_keys_are_loaded_a_slice_at_a_time_once_their_records_can_be_stored() {
    let input = records(&(0..600).map(|key| format!("m{key} 1 issue k{key:03} 2026-01-01 1")).collect_vec());
    let requests = [request(&input)];
    let ledger = Memory::default();
    let mut decision = Decision::new(&requests, ledger.context());
    let mut rounds = Vec::new();
    while let Some(needs) = decision.needs() {
        let loaded = ledger.load(needs);
        let tails = loaded.tails.len();
        decision = decision.decide(loaded).unwrap();
        let piece = decision.take_piece();
        rounds.push((tails, piece.map(|piece| piece.rows.records.len())));
    }
    let slice = (128, None);
    assert_eq!(rounds, [(0, Some(600)), slice, slice, slice, slice, (88, None), (0, None)]);
    let prepared = decision.into_prepared();
    assert_eq!((prepared.sequence, prepared.days_folded, prepared.rows.pages.len()), (1_200, 600, 600));
}

#[test]
fn a_key_that_needs_another_round_keeps_its_place_among_the_events() {
    let mut ledger = restarted(&SPREAD);
    let lines = ["x 1 issue east 2026-01-01 1", "y 1 issue main 2026-01-01 1", "z 1 issue north 2026-01-01 1"];
    let locations = commit(&mut ledger, records(&lines)).into_iter().map(|of| of.key.location).dedup().join(" ");
    assert_eq!(locations, "east main north");
}

#[test]
fn a_long_commit_packs_its_events_as_it_goes() {
    let mut ledger = Memory::default();
    let first = day("1950-01-01");
    let mut lines = vec![record("m 1 issue main 2026-01-01 1"); 20_000];
    for (incoming, n) in lines.iter_mut().zip(0..) {
        incoming.record.id = refold_protocol::Name::stored(&n.to_string());
        incoming.record.movement.as_mut().unwrap().day = first.plus(n);
    }
    lines.push(record("z 1 issue north 2026-01-01 1"));
    let prepared = attempt(&mut ledger, crate::Input::Records(lines)).unwrap().prepared;
    let last = prepared.outbox.last().unwrap();
    assert_eq!((last.after, last.through, prepared.sequence), (20_001, 20_003, 20_003));
    assert!(matches!(outbox::read(&last.events), Ok(Contents::Events(runs)) if runs[0].key == key("north")));
}

#[test]
#[should_panic = "what was loaded of BOLT at main is never enough"]
fn a_store_that_does_not_answer_is_not_asked_for_ever() {
    let input = records(&SPREAD);
    let mut rounds = 0..100;
    let _ = decide(&[request(&input)], Memory::default().context(), |_| {
        rounds.next().expect("it asks for ever");
        Loaded::default()
    });
}
