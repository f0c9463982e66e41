//! What a revert plans for one movement.

use itertools::Itertools;

use super::harness::*;
use crate::{Author, Input, Plan, Refusal, Rules, Subject, Undo, Version};

/// A version is `author revision quantity`, with `-` for a cancel. `c` is the changeset, `u` its revert, `r` another
/// revert and `o` anyone else.
fn plan(versions: &str) -> Plan {
    let version = |words: &str| {
        let (author, revision, quantity) = words.split(' ').collect_tuple().unwrap();
        let content = if quantity == "-" { "cancel".into() } else { format!("receipt main 2026-01-01 {quantity}") };
        let author = match author {
            "c" => Author::Changeset,
            "u" => Author::OwnRevert,
            "r" => Author::OtherRevert,
            _ => Author::Other,
        };
        Version { content: record(&format!("m {revision} {content}")).record, author }
    };
    Plan::of_movement(&versions.split(", ").map(version).collect_vec(), "a test")
}

fn describe(plan: Plan) -> String {
    let records = match plan {
        Plan::Leave => return "leave".into(),
        Plan::ChangedSince(_) => return "changed".into(),
        Plan::PutBack(Undo::Movement { records, .. }) => records,
        Plan::PutBack(other) => panic!("{other:?}"),
    };
    let words = |it: &refold_protocol::Incoming| {
        let quantity = it.record.movement.as_ref().map_or("-".into(), |movement| movement.quantity.to_string());
        format!("{} {quantity}", it.record.revision)
    };
    records.iter().map(words).join(", ")
}

#[test]
fn a_movement_is_put_back_unless_somebody_has_changed_it_again() {
    for (versions, expected, case) in [
        ("c 1 5", "2 -", "added"),
        ("o 1 5, c 2 6, c 7 8", "8 5", "amended twice"),
        ("o 1 5, c 2 -", "3 5", "cancelled"),
        ("o 1 5, c 1 6", "2 5", "contested"),
        ("o 1 5, o 1 6, c 2 7", "3 5, 3 6", "a conflict settled"),
        ("o 2 5, c 1 6", "leave", "stale"),
        ("o 1 5, c 2 5", "3 5", "the same content"),
        ("o 1 5, c 2 5, u 3 5", "leave", "the same content, reverted already"),
        ("c 2 5, o 1 6", "3 -", "a stale record since"),
        ("c 1 5, o 2 6", "changed", "amended since"),
        ("c 1 5, o 2 5", "changed", "confirmed since"),
        ("c 1 5, o 1 6", "changed", "contested since"),
        ("c 1 5, o 2 6, c 3 7", "changed", "amended in between"),
        ("c 1 5, o 2 -", "leave", "put back by hand"),
        ("c 1 5, u 2 -", "leave", "reverted already"),
        ("c 1 5, u 2 -, o 3 5", "leave", "reverted, and imported again"),
        ("c 1 5, u 2 -, o 3 5, o 4 6, r 5 5", "leave", "imported again, and a later change reverted"),
        ("c 1 5, o 2 6, r 3 5", "4 -", "the later change was reverted first"),
        ("c 1 5, u 2 -, r 3 5", "4 -", "the revert was reverted"),
        ("c 1 5, u 2 -, o 3 6, c 4 7", "5 6", "the name was used again"),
    ] {
        assert_eq!(describe(plan(versions)), expected, "{case}");
    }
}

#[test]
fn a_revert_is_refused_if_a_movement_has_moved_on_since_it_was_planned() {
    let Plan::PutBack(undo) = plan("c 1 5") else { panic!() };
    let mut ledger = ledger(&["m 1 receipt main 2026-01-01 5", "m 2 receipt main 2026-01-01 6"]);
    let (replies, _) = ledger.write(&[Input::Revert(vec![undo])], Rules::default());
    assert_eq!(replies, [Err(Refusal::ChangedMeanwhile(Subject::Movement("m".parse().unwrap())))]);
    assert_eq!(closes(&ledger), "6");
}

#[test]
fn a_revert_is_refused_if_a_movement_has_been_contested_since_it_was_planned() {
    let Plan::PutBack(undo) = plan("c 1 5") else { panic!() };
    let mut ledger = ledger(&["m 1 receipt main 2026-01-01 5", "m 1 receipt main 2026-01-01 6"]);
    let (replies, _) = ledger.write(&[Input::Revert(vec![undo])], Rules::default());
    assert_eq!(replies, [Err(Refusal::ChangedMeanwhile(Subject::Movement("m".parse().unwrap())))]);
}

#[test]
fn a_change_of_the_source_alone_is_put_back() {
    let first = record("m 1 receipt main 2026-01-01 5").record;
    let mut second = record("m 2 receipt main 2026-01-01 5").record;
    second.source = Some("wrong".into());
    let versions =
        [Version { content: first, author: Author::Other }, Version { content: second, author: Author::Changeset }];
    assert_eq!(describe(Plan::of_movement(&versions, "a test")), "3 5");
}
