//! Large commits: settings in slices, and results in pieces.

use itertools::Itertools;
use refold_protocol::SettingsPatch;

use super::harness::{day, key, patch, request};
use crate::{Decision, Input, Memory, NewSettings, Refusal, Rules, SETTINGS_AT_ONCE};

fn patches(keys: usize, fields: &str) -> Vec<SettingsPatch> {
    (0..keys).map(|number| patch(&format!("{number:03}"), fields)).collect()
}

fn many_threshold_changes() -> String {
    let change = |days| format!(r#"{{"from":"{}","threshold":{days}}}"#, day("2020-01-01").plus(days));
    format!(r#","threshold_changes":[{}]"#, (0..1_000).map(change).join(","))
}

#[test]
fn a_keys_patches_apply_in_order_however_far_apart_they_are() {
    let mut ledger = Memory::default();
    let input = [patches(200, r#","opening":1,"threshold":3"#), patches(200, r#","opening":2"#)].concat();
    ledger.write(&[Input::Settings(input)], Rules::default());
    let stored = ledger.settings.values().map(|it| format!("{} {}", it.opening, it.threshold.unwrap()));
    assert_eq!(stored.collect_vec(), ["2 3"; 200]);
}

#[test]
fn a_refusal_names_the_first_patch_at_fault_whichever_slice_has_it() {
    let mut ledger = Memory::default();
    let mut input = patches(200, r#","opening":1"#);
    input.reverse();
    let rules = Rules { closed_through: Some(day("2026-01-01")), ..Rules::default() };
    let (verdicts, changes) = ledger.write(&[Input::Settings(input)], rules);
    assert!(matches!(&verdicts[0], Err(Refusal::ClosedSettings { index: 0, key: at, .. }) if *at == key("199")));
    assert!(changes.is_empty() && ledger.settings.is_empty());
}

#[test]
fn the_pieces_and_the_rest_hold_each_row_and_event_once() {
    let ledger = Memory::default();
    let input = Input::Settings(patches(400, &many_threshold_changes()));
    let requests = [request(&input)];
    let mut decision = Decision::new(&requests, ledger.context());
    let mut pieces = Vec::new();
    while let Some(needs) = decision.needs() {
        assert!(needs.tails.len() <= SETTINGS_AT_ONCE);
        let loaded = ledger.load(needs);
        decision = decision.decide(loaded).unwrap();
        pieces.extend(std::iter::from_fn(|| decision.take_piece()));
    }
    let prepared = decision.into_prepared();

    let rows = pieces.iter().map(|piece| &piece.rows).chain([&prepared.rows]).collect_vec();
    assert_eq!(rows.iter().map(|rows| rows.settings.len()).sum::<usize>(), 400);
    assert_eq!(rows.iter().map(|rows| rows.keys.len()).sum::<usize>(), 400);
    assert!(prepared.lacks_tails);

    assert!(pieces.iter().any(|piece| !piece.outbox.is_empty()));
    let outbox = pieces.iter().flat_map(|piece| &piece.outbox).chain(&prepared.outbox);
    let sequences = outbox.flat_map(|row| row.after..row.through).sorted();
    assert!(sequences.eq(0..prepared.sequence));
    let first = prepared.first_outbox_rows();
    assert!(first.iter().flat_map(|row| row.after..row.through).eq(0..first.last().unwrap().through));
}

#[test]
fn a_piece_leaves_out_the_threshold_changes_that_stay() {
    let mut ledger = Memory::default();
    ledger.write(&[Input::Settings(patches(100, &many_threshold_changes()))], Rules::default());
    let mut input = patches(100, r#","opening":1"#);
    input[1] = patch("001", r#","threshold":9,"threshold_from":"2020-01-01""#);
    let input = Input::Settings(input);
    let requests = [request(&input)];
    let mut decision = Decision::new(&requests, ledger.context());
    let piece = loop {
        let loaded = ledger.load(decision.needs().unwrap());
        decision = decision.decide(loaded).unwrap();
        if let Some(piece) = decision.take_piece() {
            break piece;
        }
    };

    let changes = |new: &NewSettings| (new.key.clone(), new.settings.threshold_changes.len());
    assert_eq!(piece.rows.settings.iter().map(changes).collect_vec(), [(key("001"), 1_000)]);
    assert_eq!(changes(&piece.keeping_changes.settings[0]), (key("000"), 0));
}
