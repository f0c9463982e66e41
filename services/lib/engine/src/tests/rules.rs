//! Admission, and how little a write reads and folds.

use itertools::Itertools;
use refold_protocol::{Cause, Outcome, Revision};

use super::*;
use crate::{Admission, Needs, PageNumber, PageSpan, Refusal, Stored, Work, refold};

fn outcomes(ledger: &mut Memory, input: Input, rules: Rules) -> Result<String, Refusal> {
    let judged = ledger.write(&[input], rules).0.remove(0)?;
    Ok(judged.iter().map(|judged| format!("{} {}", judged.outcome, judged.revision)).join(", "))
}

/// The work that `input` gives the key at main, after `stored`.
pub(super) fn work(stored: &[&str], input: Input) -> Work {
    let mut admission = Admission::new(stored.iter().map(|line| record(line).record), []);
    admission.admit(0, &input, Rules::default()).unwrap();
    admission.finish().work.remove(&key("main")).unwrap()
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
fn only_what_is_new_is_stored() {
    let mut admission =
        Admission::new([record("a 1 issue main 2026-01-01 5").record], [(key("main"), Default::default())]);
    let inputs = [
        records(&["a 1 issue main 2026-01-01 5", "a 1 issue main 2026-01-01 6"]),
        settings(r#","opening":0"#),
        settings(r#","opening":1"#),
    ];
    inputs.iter().enumerate().for_each(|(request, input)| _ = admission.admit(request, input, Rules::default()));
    let admitted = admission.finish();
    assert_eq!(admitted.records.iter().map(|new| (new.request, new.variant)).collect_vec(), [(0, 1)]);
    assert_eq!(admitted.settings.iter().map(|new| new.request).collect_vec(), [2]);
}

#[test]
fn a_write_asks_only_for_the_pages_and_days_that_it_touches() {
    let span =
        |first, last| Some(PageSpan { first: PageNumber::of(day(first)), last_touched: PageNumber::of(day(last)) });
    let stored = ["a 2 issue main 2026-01-01 5"];
    let needs = |input| work(&stored, input).needs();
    assert_eq!(
        needs(records(&["a 3 issue main 2026-06-01 5"])),
        Needs { pages: span("2026-01-01", "2026-06-01"), legs: vec![] }
    );
    assert_eq!(needs(records(&["a 1 issue main 2020-01-01 5"])), Needs { pages: None, legs: vec![] });
    assert_eq!(needs(records(&["c 1 count main 2026-06-01 5"])).legs, [day("2026-06-01")..=day("2026-06-01")]);
    assert_eq!(
        needs(settings(r#","threshold":1,"threshold_from":"2026-06-01""#)).pages,
        span("2026-06-01", "2199-12-31")
    );
    assert_eq!(needs(settings(r#","opening":1"#)).pages, span("1900-01-01", "1900-01-01"));
    let cause = Cause::Movement { id: Name::stored("a"), revision: Revision::new(3).unwrap() };
    assert_eq!(work(&stored, records(&["a 3 cancel"])).cause, cause);
}

#[test]
fn a_count_ends_the_refold_and_later_pages_are_not_written() {
    let history = ["a 1 issue main 2026-01-01 5", "c 1 count main 2026-03-01 50", "z 1 issue main 2026-06-01 1"];
    let first = refold(&work(&[], records(&history)), &Stored::default()).unwrap();
    assert_eq!(first.pages.iter().map(|page| page.has_count).collect_vec(), [false, true, false]);

    let stored = Stored { row: first.row, pages: first.pages, ..Stored::default() };
    let update = refold(&work(&history, records(&["a 2 issue main 2026-01-01 6"])), &stored).unwrap();
    assert_eq!((update.days_folded, update.pages.len(), update.changes.len(), update.row), (2, 1, 1, None));

    let update = refold(&work(&history, records(&["z 2 cancel"])), &stored).unwrap();
    assert_eq!((update.pages, update.emptied_pages), (vec![], vec![stored.pages[2].number]));
}
