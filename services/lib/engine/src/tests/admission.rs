//! Which requests are taken, and what is stored of them.

use std::collections::BTreeSet;

use itertools::Itertools;
use refold_protocol::{Name, Outcome};

use super::harness::*;
use crate::memory::decide;
use crate::{Context, Decision, Duplicate, Input, Loaded, Memory, Rebuild, Refusal, Request, Rules};

fn outcomes(ledger: &mut Memory, input: Input, rules: Rules) -> Result<String, Refusal> {
    let judged = ledger.write(&[input], rules).0.remove(0)?;
    Ok(judged.iter().map(|judged| format!("{} {}", judged.outcome, judged.revision)).join(", "))
}

#[test]
fn a_record_without_a_revision_takes_the_next_unless_it_already_applies() {
    let lines = [
        "a auto issue main 2026-01-01 5",
        "a auto issue main 2026-01-01 5.0",
        "a auto issue main 2026-01-01 6",
        "a auto issue main 2026-01-01 5",
    ];
    let mut ledger = Memory::default();
    assert_eq!(
        outcomes(&mut ledger, records(&lines), Rules::default()).unwrap(),
        "applied 1, duplicate 1, applied 2, applied 3"
    );
    commit(&mut ledger, records(&["a 9007199254740991 cancel"]));
    assert!(matches!(
        outcomes(&mut ledger, records(&lines), Rules::default()),
        Err(Refusal::LastRevision { index: 0, .. })
    ));
}

#[test]
fn a_refused_request_leaves_the_rest_of_its_group_as_if_it_had_never_come() {
    let (first, other) = ("a 1 issue main 2026-01-01 5", "b 1 issue main 2026-01-01 7");
    let group = [records(&[first]), records(&[other, "a 1 issue main 2026-01-01 6"]), records(&[other])];
    let (replies, _) = Memory::default().write(&group, Rules { reject_conflicts: true, ..Rules::default() });
    assert!(matches!(replies[1], Err(Refusal::Conflict { index: 1, .. })));
    assert_eq!(replies[2].as_ref().unwrap()[0].outcome, Outcome::Applied);
}

#[test]
fn a_conflict_that_its_own_request_settles_is_not_rejected() {
    let settled = records(&["a 1 issue main 2026-01-01 5", "a 1 issue main 2026-01-01 6", "a 2 cancel"]);
    let rules = Rules { reject_conflicts: true, ..Rules::default() };
    assert_eq!(outcomes(&mut Memory::default(), settled, rules).unwrap(), "applied 1, conflict 1, applied 2");
}

#[test]
fn a_closed_period_refuses_what_would_change_it_by_its_old_date_or_its_new() {
    let cases = [
        (records(&["new 1 issue main 2026-01-31 1"]), false),
        (records(&["new 1 issue main 2026-02-01 1"]), true),
        (records(&["old 3 issue main 2026-02-01 5"]), false),
        (records(&["old 3 cancel"]), false),
        (records(&["old 2 issue main 2026-02-01 6"]), false),
        (records(&["open 2 issue main 2026-01-31 5"]), false),
        (
            records(&[
                "old 2 issue main 2026-01-10 5",
                "old 1 issue main 2026-01-09 9",
                "old 3 issue main 2026-01-10 5",
            ]),
            true,
        ),
        (settings(r#","opening":1"#), false),
        (settings(r#","threshold":1"#), false),
        (settings(r#","threshold":1,"threshold_from":"2026-01-31""#), false),
        (settings(r#","threshold":1,"threshold_from":"2026-02-01""#), true),
        (settings(r#","threshold_changes":[]"#), false),
        (settings(r#","threshold_changes":[{"from":"2026-03-01","threshold":3}]"#), false),
        (settings(r#","opening":0,"threshold":3,"threshold_from":"2026-01-05""#), true),
    ];
    for (input, passes) in cases {
        let mut ledger = Memory::default();
        commit(&mut ledger, records(&["old 2 issue main 2026-01-10 5", "open 1 issue main 2026-02-10 5"]));
        commit(&mut ledger, settings(r#","threshold":3,"threshold_from":"2026-01-05""#));
        let rules = Rules { closed_through: Some(day("2026-01-31")), ..Rules::default() };
        assert_eq!(outcomes(&mut ledger, input.clone(), rules).is_ok(), passes, "{input:?}");
    }
}

#[test]
fn a_key_has_at_most_a_thousand_threshold_changes() {
    let dated =
        |offset| patch("main", &format!(r#","threshold":1,"threshold_from":"{}""#, day("2020-01-01").plus(offset)));
    let refusal = outcomes(&mut Memory::default(), Input::Settings((0..=1000).map(dated).collect()), Rules::default());
    assert!(matches!(refusal, Err(Refusal::Invalid(error)) if error.index == 1000));
}

#[test]
fn a_closed_period_knows_the_earliest_of_many_contents() {
    let rules = Rules { closed_through: Some(day("2026-01-31")), ..Rules::default() };
    for january in 0..3 {
        let month = |content| if content == january { "01" } else { "02" };
        let contents = (0..3).map(|content| format!("a 1 issue main 2026-{}-05 {content}", month(content)));
        let mut ledger = Memory::default();
        commit(&mut ledger, records(&contents.collect_vec()));
        let refusal = outcomes(&mut ledger, records(&["a 2 cancel"]), rules);
        assert!(matches!(refusal, Err(Refusal::ClosedMovement { day: found, .. }) if found == day("2026-01-05")));
    }
}

#[test]
fn each_of_many_contents_is_known_again() {
    let contents = (0..60).map(|quantity| format!("a 1 issue main 2026-01-01 {quantity}")).collect_vec();
    let mut ledger = Memory::default();
    let first = outcomes(&mut ledger, records(&contents), Rules::default()).unwrap();
    assert_eq!(first.matches("conflict").count(), 59);
    let again = outcomes(&mut ledger, records(&contents), Rules::default()).unwrap();
    assert_eq!(again.matches("duplicate").count(), 60);
}

#[test]
fn a_refused_request_takes_back_higher_lower_and_contested_revisions() {
    let stored = ["a 5 issue main 2026-01-01 5", "a 5 issue main 2026-01-01 6", "b 1 issue main 2026-01-01 1"];
    let taken_back = ["a 3 cancel", "a 5 issue main 2026-01-01 7", "a 9 cancel"];
    let refused = records(&[&taken_back[..], &["b 1 cancel"]].concat());
    let rules = Rules { reject_conflicts: true, ..Rules::default() };
    let (replies, _) = ledger(&stored).write(&[refused, records(&taken_back)], rules);
    assert!(replies[0].is_err());
    let outcomes = replies[1].as_ref().unwrap().iter().map(|judged| judged.outcome).collect_vec();
    assert_eq!(outcomes, [Outcome::Stale, Outcome::Conflict, Outcome::Applied]);
}

#[test]
fn only_what_is_new_is_stored() {
    let ledger = ledger(&["a 1 issue main 2026-01-01 5"]);
    let inputs = [
        records(&["a 1 issue main 2026-01-01 5", "a 1 issue main 2026-01-01 6"]),
        settings(r#","opening":0"#),
        settings(r#","opening":1"#),
    ];
    let requests = inputs.iter().map(request).collect_vec();
    let prepared = decide(&requests, ledger.context(), |needs| ledger.load(needs)).unwrap();
    assert_eq!(prepared.rows.records.iter().map(|new| (new.request, new.variant)).collect_vec(), [(0, 1)]);
    assert_eq!(prepared.rows.settings.iter().map(|new| new.request).collect_vec(), [2]);
    assert_eq!((prepared.records, prepared.settings), (1, 1));
}

#[test]
fn there_is_a_commit_only_if_something_is_new() {
    let mut ledger = ledger(&["a 1 issue main 2026-01-01 5"]);
    let mut is_commit = |input| attempt(&mut ledger, input).unwrap().prepared.is_commit;
    assert!(!is_commit(records(&["a 1 issue main 2026-01-01 5"])));
    assert!(!is_commit(settings(r#","opening":0"#)));
    assert!(is_commit(settings(r#","opening":1"#)));
    assert!(is_commit(records(&["unknown 1 cancel"])));
}

#[test]
fn an_invalid_record_makes_a_commit_once_and_only_if_its_request_is_taken() {
    let ledger = ledger(&["a 1 issue main 2026-01-01 5"]);
    let is_commit = |line: &str, invalid: &[&'static str]| {
        let input = records(&[line]);
        let rules = Rules { reject_conflicts: true, ..Rules::default() };
        let requests = [Request { input: &input, rules, precondition: None, invalid: invalid.to_vec() }];
        let load = |needs: &crate::Needs| {
            let known = needs.quarantined.iter().filter(|raw| **raw == "old").map(|raw| raw.to_string());
            Loaded { quarantined: BTreeSet::from_iter(known), ..ledger.load(needs) }
        };
        decide(&requests, ledger.context(), load).unwrap().is_commit
    };
    assert!(is_commit("a 1 issue main 2026-01-01 5", &["old", "new"]));
    assert!(!is_commit("a 1 issue main 2026-01-01 5", &["old"]));
    assert!(!is_commit("a 1 issue main 2026-01-01 6", &["new"]));
}

#[test]
fn ids_are_assumed_to_be_new_only_if_all_records_are_first_revisions() {
    let assumed = |inputs: &[Input], may_assume_new_ids| {
        let requests = inputs.iter().map(request).collect_vec();
        let decision = Decision::new(&requests, Context { may_assume_new_ids, ..Memory::default().context() });
        let looked_up = decision.needs().unwrap().revisions.len();
        (looked_up, decision.into_prepared().assumed_new_ids.len())
    };
    let first = || records(&["a 1 issue main 2026-01-01 5", "b 1 cancel"]);
    assert_eq!(assumed(&[first()], true), (0, 2));
    assert_eq!(assumed(&[first()], false), (2, 0));
    assert_eq!(assumed(&[first(), records(&["c 2 cancel"])], true), (3, 0));
    assert_eq!(assumed(&[first(), records(&["c auto cancel"])], true), (3, 0));
    assert_eq!(assumed(&[first(), settings(r#","opening":1"#)], true), (2, 0));
}

fn duplicate(id: &str) -> Duplicate {
    Duplicate { id: Name::stored(id), item: None, location: None, reason: None, from: None, force: false }
}

fn cancel(ledger: &mut Memory, duplicate: Duplicate) -> Result<String, Refusal> {
    outcomes(ledger, Input::Duplicate(duplicate), Rules::default())
}

#[test]
fn a_duplicate_is_cancelled_at_its_next_revision_and_its_keys_get_a_rebuild() {
    for (from, expected) in
        [(None, "2026-01-05"), (Some("2026-01-09"), "2026-01-05"), (Some("2026-01-02"), "2026-01-02")]
    {
        let mut ledger = ledger(&["a 4 transfer main 2026-01-05 5 north"]);
        let input = Input::Duplicate(Duplicate { from: from.map(day), ..duplicate("a") });
        let prepared = attempt(&mut ledger, input).unwrap().prepared;
        let rebuild = |location| Rebuild::AfterDuplicate { key: key(location), from: day(expected) };
        assert_eq!(prepared.rebuilds, [rebuild("main"), rebuild("north")]);
        let cancel = &prepared.rows.records[0].record;
        assert_eq!((cancel.revision.number(), cancel.note.as_deref()), (5, Some("a duplicate")));
        assert_eq!(closes(&ledger), "");
    }
}

#[test]
fn a_duplicate_must_apply_and_name_the_key_given() {
    let mut ledger = ledger(&["a 1 transfer main 2026-01-05 5 north", "gone 1 cancel"]);
    let at = |item, location| Duplicate {
        item: Some(Name::stored(item)),
        location: Some(Name::stored(location)),
        ..duplicate("a")
    };
    assert_eq!(cancel(&mut ledger, duplicate("x")), Err(Refusal::NoMovement(Name::stored("x"))));
    assert_eq!(cancel(&mut ledger, duplicate("gone")), Err(Refusal::NotApplying(Name::stored("gone"))));
    assert_eq!(cancel(&mut ledger, at("BOLT", "east")), Err(Refusal::OtherKey));
    assert_eq!(cancel(&mut ledger, at("NUT", "north")), Err(Refusal::OtherKey));
    assert_eq!(cancel(&mut ledger, at("BOLT", "north")).unwrap(), "applied 2");
}

#[test]
fn the_last_of_some_twins_is_cancelled_only_by_force() {
    let mut ledger = ledger(&[
        "a 1 issue main 2026-01-05 5",
        "b 1 issue main 2026-01-05 5",
        "c 1 issue main 2026-01-05 5",
        "amended 1 issue main 2026-01-05 5",
        "amended 2 issue main 2026-01-05 6",
    ]);
    assert!(cancel(&mut ledger, duplicate("a")).is_ok());
    assert!(cancel(&mut ledger, duplicate("b")).is_ok());
    let last = Refusal::LastTwin { id: Name::stored("c"), twin: Name::stored("a") };
    assert_eq!(cancel(&mut ledger, duplicate("c")), Err(last));
    assert!(cancel(&mut ledger, Duplicate { force: true, ..duplicate("c") }).is_ok());
    assert!(cancel(&mut ledger, duplicate("amended")).is_ok(), "it has no twins");
}
