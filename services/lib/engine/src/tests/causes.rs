//! An event's cause is something that could have changed it.

use super::harness::*;
use crate::{Depth, Input, Memory, Rules};

const THREE: [&str; 3] =
    ["m1 1 receipt main 2026-01-01 10", "m2 1 receipt main 2026-01-02 10", "m3 1 receipt main 2026-01-03 10"];

fn causes(ledger: &mut Memory, group: &[Input]) -> Vec<String> {
    describe(&ledger.write(group, Rules::default()).1, true)
}

#[test]
fn a_balance_names_the_last_changed_movement_up_to_its_day() {
    let together = records(&["m4 1 receipt main 2026-01-04 1", "m1 2 receipt main 2026-01-01 30"]);
    assert_eq!(
        causes(&mut ledger(&THREE), &[together]),
        [
            "balance.stated 01-01 m1/2",
            "balance.stated 01-02 m1/2",
            "balance.stated 01-03 m1/2",
            "balance.stated 01-04 m4/1"
        ]
    );
}

#[test]
fn adjacent_events_with_one_cause_stay_together() {
    assert_eq!(commit(&mut ledger(&THREE), records(&["m1 2 cancel"])).len(), 1);
}

#[test]
fn a_movement_before_a_count_is_not_the_cause_of_what_follows_it() {
    let mut ledger = ledger(&["c 1 count main 2026-01-02T12:00:00 50"]);
    let around = records(&["late 1 issue main 2026-01-02T13:00:00 1", "early 1 issue main 2026-01-02T11:00:00 1"]);
    assert_eq!(causes(&mut ledger, &[around]), ["balance.stated 01-02 late/1"]);
}

#[test]
fn an_opening_stock_is_the_cause_up_to_the_first_changed_movement() {
    let group = [settings(r#","opening":5"#), records(&["m3 2 cancel"])];
    assert_eq!(
        causes(&mut ledger(&THREE), &group),
        [
            "balance.stated 01-01 settings",
            "balance.stated 01-02 settings",
            "balance.withdrawn 01-03 m3/2",
            "key.stated settings"
        ]
    );
}

#[test]
fn a_crossing_names_the_settings_where_a_threshold_changed_on_its_day_or_the_day_before() {
    let thresholds =
        r#","threshold_changes":[{"from":"2026-01-02","threshold":99},{"from":"2026-01-03","threshold":null}]"#;
    let group = [settings(thresholds), records(&["m1 2 receipt main 2026-01-01 11"])];
    assert_eq!(
        causes(&mut ledger(&THREE), &group)[3..5],
        ["alert.raised 01-02 settings", "recovery.stated 01-03 settings"]
    );
}

#[test]
fn a_balance_does_not_name_a_threshold() {
    let group = [settings(r#","threshold":1"#), records(&["m3 2 cancel"])];
    assert_eq!(causes(&mut ledger(&THREE), &group)[0], "balance.withdrawn 01-03 m3/2");
}

#[test]
fn a_crossing_and_a_shortage_name_the_movement_where_the_threshold_stayed() {
    let mut ledger = ledger(&THREE);
    commit(&mut ledger, settings(r#","threshold":0"#));
    let group = [settings(r#","opening":1"#), records(&["out 1 issue main 2026-01-09 99"])];
    assert_eq!(causes(&mut ledger, &group)[4..6], ["alert.raised 01-09 out/1", "shortage.opened out/1"]);
}

#[test]
fn a_new_key_names_the_record_that_made_it() {
    let first = records(&["b 1 issue main 2026-01-02 1", "a 1 issue main 2026-01-01 1"]);
    assert_eq!(causes(&mut Memory::default(), &[first])[2], "key.stated b/1");
}

#[test]
fn blocking_and_unblocking_name_the_record_in_conflict() {
    let mut ledger = ledger(&THREE);
    let blocking = records(&["m4 1 receipt main 2026-01-04 1", "m3 1 cancel"]);
    assert_eq!(causes(&mut ledger, &[blocking]), ["key.blocked m3/1"]);
    assert_eq!(
        causes(&mut ledger, &[records(&["m3 2 receipt main 2026-01-03 10"])]),
        ["balance.stated 01-04 m3/2", "key.unblocked m3/2"]
    );
}

#[test]
fn a_rerun_is_the_cause_of_all_its_events() {
    let mut ledger = ledger(&THREE[..1]);
    ledger.published.clear();
    let rebuild = rerun(Depth::Records, None);
    assert_eq!(causes(&mut ledger, &[rebuild]), ["balance.stated 01-01 rerun 7", "key.stated rerun 7"]);
}
