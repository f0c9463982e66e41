use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use refold_protocol::{Change, Day, KeyState, Name, Quantity, Revision, Settings};

use super::*;

fn key() -> Key {
    Key { item: Name::stored("BOLT"), location: Name::stored("main") }
}

fn noon() -> Instant {
    "2026-01-04T12:00:00Z".parse().unwrap()
}

fn said(changes: Vec<Change>) -> Vec<KeyChanges> {
    vec![KeyChanges {
        key: key(),
        cause: Cause::Movement { id: Name::stored("R1"), revision: Revision::FIRST },
        changes,
    }]
}

fn opening(quantity: i64) -> Change {
    let settings = Settings { opening: quantity.into(), ..Settings::default() };
    Change::KeyStated(Box::new(KeyState { settings, ..KeyState::default() }))
}

fn closes(days: std::ops::Range<i32>, close: i64) -> Vec<Change> {
    days.map(|day| Change::BalanceStated(Day::from_number(day), close.into())).collect()
}

fn any_change() -> impl Strategy<Value = Change> {
    prop_oneof![
        4 => (1..12, 0..4_i64).prop_map(|(day, close)| Change::BalanceStated(Day::from_number(day), close.into())),
        2 => (1..12).prop_map(|day| Change::BalanceWithdrawn(Day::from_number(day))),
        1 => (0..4_i64).prop_map(opening),
    ]
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_shifts_add_up_to_the_close_of_every_day(
        commits in prop::collection::vec(prop::collection::vec(any_change(), 1..5), 1..12),
    ) {
        let mut facts = Facts::default();
        let mut sums = [Quantity::ZERO; 14];
        for changes in commits {
            let shift = Shift::apply(&mut facts, 1, noon(), said(changes));
            for (day, sum) in (0..).map(Day::from_number).zip(&mut sums) {
                *sum += shift.by(day);
                prop_assert_eq!(*sum, facts.close_on(day));
            }
        }
    }
}

#[test]
fn version_1_keeps_its_bytes() {
    let mut facts = Facts::default();
    facts.apply_all(closes(1..100, 5));
    let shift = Shift::apply(&mut facts, 7, noon(), said(closes(10..90, 8)));
    assert_eq!(shift.steps, [(Day::from_number(10), 3.into()), (Day::from_number(90), 0.into())]);

    let bytes = packed::pack(v1::VERSION, &[v1::Shift::from(&shift)][..]);
    let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(hex, "01010e80c090e9d5e3a30601b2010002140cb401000101140002523102");
    assert_eq!(Checkpoint::read_shifts(&bytes), Ok(vec![shift]));
}

#[test]
fn a_checkpoint_follows_once_enough_has_been_restated() {
    let mut maker = CheckpointMaker::new(key(), 0, Facts::default());
    assert_eq!(maker.hear(1, noon(), said(vec![opening(0)])), None);
    let made = (2..=40).filter_map(|commit| maker.hear(commit, noon(), said(closes(0..1_000, commit)))).collect_vec();
    assert_eq!(made.iter().map(|made| (made.after, made.commit)).collect_vec(), [(0, 18), (18, 35)]);

    let mut expected = Facts::default();
    expected.apply_all(closes(0..1_000, 35).into_iter().chain([opening(0)]));
    assert_eq!(Checkpoint::read_facts(&made[1].facts), Ok(expected));
    assert_eq!(Checkpoint::read_facts(&made[1].facts[..1]), Err(Damaged::Bytes));
    let shifts = Checkpoint::read_shifts(&made[1].shifts).unwrap();
    assert_eq!(shifts.iter().map(|shift| shift.commit).collect_vec(), (19..=35).collect_vec());
}
