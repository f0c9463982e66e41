//! Blocked keys: their lists of conflicts, what they hold back, and what it takes to unblock them.

use itertools::Itertools;
use refold_protocol::KeyState;

use super::harness::*;
use crate::memory::decide;
use crate::{Abort, Depth, Input, Memory, Needs, Rebuild, Rerun, Rules, Span, held_back};

fn contest(ids: impl IntoIterator<Item = usize>) -> Input {
    let contents = |id| [1, 2].map(|quantity| format!("c{id:03} 1 issue main 2026-01-01 {quantity}"));
    records(&ids.into_iter().flat_map(contents).collect_vec())
}

fn settle(ids: impl IntoIterator<Item = usize>) -> Input {
    records(&ids.into_iter().map(|id| format!("c{id:03} 2 cancel")).collect_vec())
}

/// The first and the last listed id, how many are listed, and how many there are.
fn listed(ledger: &Memory) -> String {
    let KeyState { conflicts, conflict_count, .. } = &ledger.rows[&key("main")].state;
    format!("{} to {}: {} of {conflict_count}", conflicts[0], conflicts[conflicts.len() - 1], conflicts.len())
}

#[test]
fn a_key_lists_its_first_50_conflicts_and_counts_them_all() {
    let mut ledger = Memory::default();
    commit(&mut ledger, contest(10..130));
    assert_eq!(listed(&ledger), "c010 to c059: 50 of 120");
    let tried = attempt(&mut ledger, contest([0, 1, 200])).unwrap();
    assert_eq!(listed(&ledger), "c000 to c057: 50 of 123");
    assert_eq!(tried.reads, ["2 pages", "mentions"]);
}

#[test]
fn the_list_is_filled_again_as_conflicts_end() {
    let mut ledger = Memory::default();
    commit(&mut ledger, contest(0..120));
    assert_eq!(attempt(&mut ledger, settle([0, 1, 119])).unwrap().reads[1], "53 conflicts");
    assert_eq!(listed(&ledger), "c002 to c051: 50 of 117");
    commit(&mut ledger, settle(2..70));
    assert_eq!(listed(&ledger), "c070 to c118: 49 of 49");
    assert_eq!(attempt(&mut ledger, settle([70])).unwrap().reads, ["2 pages", "mentions"]);
    assert_eq!(describe(&commit(&mut ledger, settle(71..119)), false), ["key.unblocked"]);
}

#[test]
fn a_list_that_is_read_whole_corrects_a_wrong_count() {
    let mut ledger = Memory::default();
    commit(&mut ledger, contest(0..3));
    ledger.tails.clear();
    ledger.rows.get_mut(&key("main")).unwrap().state.conflict_count = 99;
    commit(&mut ledger, settle([0]));
    assert_eq!(listed(&ledger), "c001 to c002: 2 of 2");
}

#[test]
fn each_request_is_told_the_blocked_keys_that_it_or_its_ids_name() {
    let ledger = ledger(&[
        "moved 1 issue north 2026-01-01 1",
        "x 1 issue north 2026-01-01 1",
        "x 1 cancel",
        "y 1 issue east 2026-01-01 1",
        "y 1 cancel",
        "z 1 issue south 2026-01-01 1",
        "z 1 cancel",
        "still 1 issue south 2026-01-01 1",
        "old 1 issue west 2026-01-01 1",
        "w 1 issue up 2026-01-01 1",
        "w 1 cancel",
        "free 1 issue down 2026-01-01 1",
    ]);
    let inputs = [
        records(&["moved 2 issue main 2026-01-01 1"]),
        records(&["y 2 cancel"]),
        records(&["still 1 issue south 2026-01-01 1", "free 1 issue down 2026-01-01 1"]),
        records(&["old 1 issue far 2026-01-01 1"]),
        Input::Settings(vec![patch("up", ""), patch("down", "")]),
    ];
    let requests = inputs.iter().map(request).collect_vec();
    let prepared = decide(&requests, ledger.context(), |needs| ledger.load(needs)).unwrap();
    let blocked = prepared.verdicts.iter().flatten().map(|it| it.blocked.iter().map(|key| &key.location).join(" "));
    assert_eq!(blocked.collect_vec(), ["north", "", "south", "far west", "up"]);
}

/// One id blocks 40 keys, each of which holds back two movements.
fn many_blocked_keys() -> Memory {
    let mut ledger = Memory::default();
    let lines = |line: fn(usize) -> String| records(&(0..40).map(line).collect_vec());
    commit(&mut ledger, lines(|key| format!("c 1 issue k{key:02} 2026-01-01 1")));
    commit(&mut ledger, lines(|key| format!("a{key} 1 issue k{key:02} 2026-01-02 1")));
    commit(&mut ledger, lines(|key| format!("b{key} 1 issue k{key:02} 2026-01-03 1")));
    ledger
}

#[test]
fn keys_that_a_commit_has_no_room_to_unblock_are_left_to_rebuilds() {
    let mut ledger = many_blocked_keys();
    // Each key takes two legs and three facts.
    let tried = Trial { max_facts: 15, ..Trial::default() }.run(&mut ledger, records(&["c 2 cancel"])).unwrap();
    let waiting = (3..40).map(|number| key(&format!("k{number:02}"))).collect_vec();
    assert_eq!(tried.prepared.rebuilds, waiting.iter().cloned().map(Rebuild::ToUnblock).collect_vec());
    assert_eq!(tried.prepared.verdicts[0].as_ref().unwrap().blocked, waiting);
    assert_eq!((tried.events.len(), ledger.blocked_keys), (9, 37));

    for key in waiting {
        let rebuild = Input::Rerun(Rerun { id: 1, key, from: refold_protocol::Day::FIRST, depth: Depth::Records });
        let tried = Trial { max_facts: 1, ..Trial::default() }.run(&mut ledger, rebuild).unwrap();
        assert_eq!(tried.events, ["balance.stated 01-02", "balance.stated 01-03", "key.unblocked"]);
    }
    assert_eq!(ledger.blocked_keys, 0);
}

#[test]
fn a_key_is_unblocked_while_any_room_is_left() {
    let tried = Trial { max_facts: 11, ..Trial::default() }.run(&mut many_blocked_keys(), records(&["c 2 cancel"]));
    assert_eq!(tried.unwrap().prepared.rebuilds.len(), 37);
}

#[test]
fn a_key_that_waits_for_its_rebuild_still_takes_its_settings() {
    let ledger = many_blocked_keys();
    let inputs = [records(&["c 2 cancel"]), Input::Settings(vec![patch("k39", r#","opening":7"#)])];
    let requests = inputs.iter().map(request).collect_vec();
    let context = crate::Context { max_facts: 1, ..ledger.context() };
    let prepared = decide(&requests, context, |needs| ledger.load(needs)).unwrap();
    let (_, row) = prepared.rows.keys.last().unwrap();
    assert_eq!((row.state.is_blocked(), row.state.settings.opening), (true, 7.into()));
}

#[test]
fn keys_to_unblock_are_loaded_a_few_at_a_time() {
    let tried = attempt(&mut many_blocked_keys(), records(&["c 2 cancel"])).unwrap();
    let legs = tried.reads.iter().map(|round| round.matches("legs").count()).filter(|count| *count > 0);
    assert_eq!(legs.collect_vec(), [16, 16, 8]);
}

#[test]
fn a_request_may_restate_so_many_facts_and_no_more() {
    let two_days = || records(&["a 1 issue main 2026-01-01 1", "b 1 issue north 2026-01-02 1"]);
    let within = |max_facts| Trial { max_facts, ..Trial::default() }.run(&mut Memory::default(), two_days());
    assert!(within(4).is_ok());
    assert_eq!(within(3).err(), Some(Abort::TooMuchWork(3)));
}

/// The first day from 10 to 31 January on which main holds back a change, after these records.
fn held_back_after(lines: &[&str]) -> Option<String> {
    let mut ledger = ledger(&["a 1 receipt main 2026-01-15 5", "c 1 issue main 2026-02-01 1", "c 1 cancel"]);
    for line in lines {
        ledger.write(&[records(&[line])], Rules::default());
    }
    let mut loaded = ledger.load(&Needs { legs: vec![(key("main"), Span::ALL)], ..Needs::default() });
    let pages = ledger.pages[&key("main")].values().cloned().collect_vec();
    let contested = lines.iter().filter(|line| line.starts_with("c ")).filter_map(|line| record(line).record.day());
    let span = Span { first: day("2026-01-10"), last: day("2026-01-31") };
    let found = held_back(&Default::default(), &pages, &loaded.legs.remove(0).2, &contested.collect_vec(), span);
    found.unwrap().map(|day| day.to_string())
}

#[test]
fn a_blocked_key_holds_back_what_would_change_a_day_or_is_still_undecided_on_it() {
    assert_eq!(held_back_after(&["b 1 issue main 2026-02-02 1", "c 1 issue main 2026-02-03 1"]), None);
    assert_eq!(held_back_after(&["b 1 issue main 2026-01-20 1"]).unwrap(), "2026-01-20");
    assert_eq!(held_back_after(&["b 1 issue main 2026-01-02 1"]).unwrap(), "2026-01-15");
    assert_eq!(held_back_after(&["c 1 issue main 2026-01-25 1"]).unwrap(), "2026-01-25");
}
