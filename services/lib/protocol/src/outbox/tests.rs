use super::*;
use crate::packed::Damaged;
use crate::{Cause, Change, Day, Figures, Key, KeyChanges, KeyState, Name, Revision, Settings, ThresholdChange};

fn key(item: &str, cause: Cause, changes: Vec<Change>) -> KeyChanges {
    KeyChanges { key: Key { item: Name::stored(item), location: Name::stored("m") }, cause, changes }
}

fn withdrawals(count: i32) -> Vec<Change> {
    (0..count).map(|day| Change::BalanceWithdrawn(Day::from_number(day))).collect()
}

/// Every kind of change and of cause.
fn everything() -> Vec<KeyChanges> {
    let day = Day::from_number(1);
    let figures = Figures { close: "0.5".parse().unwrap(), threshold: Some(3.into()) };
    let threshold_changes = vec![ThresholdChange { from: day, threshold: None }];
    let settings = Settings { opening: 1.into(), threshold: None, threshold_changes };
    let state = Box::new(KeyState::new(settings, vec![Name::stored("c")], None));
    let dated = vec![
        Change::BalanceStated(day, (-2).into()),
        Change::BalanceWithdrawn(day),
        Change::AlertRaised(day, figures),
        Change::AlertRestated(day, figures),
        Change::AlertWithdrawn(day),
        Change::RecoveryStated(day, figures),
        Change::RecoveryWithdrawn(day),
    ];
    let states = vec![Change::KeyBlocked(state.clone()), Change::KeyUnblocked(state.clone()), Change::KeyStated(state)];
    vec![
        key("A", Cause::Movement { id: Name::stored("i"), revision: Revision::FIRST }, dated),
        key("B", Cause::Settings, vec![Change::ShortageOpened(figures), Change::ShortageClosed(figures)]),
        key("C", Cause::Rerun { id: 7 }, states),
    ]
}

fn bytes(hex: &str) -> Vec<u8> {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}

fn events(row: &Row) -> Vec<KeyChanges> {
    let Ok(Contents::Events(keys)) = read(&row.events) else { panic!("the row holds no events") };
    keys
}

#[test]
fn version_1_stays_readable() {
    let golden = concat!(
        "0103",
        "0141016d00016902070002070102020282a8d6b907010c030282a8d6b907010c0402050282a8d6b907010c0602",
        "0142016d01020782a8d6b907010c0882a8d6b907010c",
        "0143016d020e030904000102000101630a04000102000101630b0400010200010163",
    );
    assert_eq!(read(&bytes(golden)), Ok(Contents::Events(everything())));
}

#[test]
fn version_1_with_a_long_list_of_conflicts_reads_as_the_first_and_a_count() {
    let ids: String = (0..60).map(|id| format!("01{:02x}", 0x30 + id)).collect();
    let Ok(Contents::Events(keys)) = read(&bytes(&format!("01010141016d0101090000003c{ids}"))) else { panic!() };
    let state = keys[0].changes[0].key_state().unwrap();
    assert_eq!((state.conflicts.len(), state.conflict_count), (50, 60));
}

#[test]
fn version_2_keeps_its_bytes() {
    let mut keys = everything();
    keys.push(key("C", Cause::Settings, withdrawals(1)));
    let golden = concat!(
        "020003",
        "0141016d0100016902070002070102020282a8d6b907010c030282a8d6b907010c0402050282a8d6b907010c0602",
        "0142016d0101020782a8d6b907010c0882a8d6b907010c",
        "0143016d02020e03090400010200010163010a0400010200010163010b040001020001016301",
        "01010100",
    );
    let [row] = &rows(0, &keys)[..] else { panic!("one row") };
    assert_eq!(row.events, bytes(golden));
    assert_eq!(events(row), keys);
    assert_eq!(lost_rows(0, 1)[0].events, bytes("0201"));
}

#[test]
fn version_3_keeps_its_bytes() {
    let value = r#"{"quantity":"1","value":"2.00","received":"3","received_value":"4.00","issued":"5",
        "issued_value":"6.00","adjusted":"-7","adjusted_value":"-8.00","true_up":"0.09","revalued":"0.10","estimated":true}"#;
    let state = r#"{"status":"blocked","method":"fifo","unit_cost":"0.5","revaluations":[{"on":"1970-01-02","unit_cost":"7"}],
        "currency":"EUR","opening":"2","opening_value":"1.00"}"#;
    let changes = vec![
        Change::ValueStated(Day::from_number(1), serde_json::from_str(value).unwrap()),
        Change::ValueWithdrawn(Day::from_number(2)),
        Change::ItemStated(serde_json::from_str(state).unwrap()),
    ];
    let of_item = KeyChanges { key: Key::whole_item(Name::stored("A")), cause: Cause::Settings, changes };
    let keys = vec![key("A", Cause::Settings, withdrawals(1)), of_item];
    let [row] = &rows(0, &keys)[..] else { panic!("one row") };
    let golden = concat!(
        "03010141016d0101010100",
        "01014101030002020490030ca00614b0091bbf0c121401010402010182a8d6b90701021c034555520208c801"
    );
    assert_eq!(row.events, bytes(golden));
    assert_eq!(events(row), keys);
}

#[test]
fn a_later_version_is_named() {
    assert_eq!(read(&[4, 0]), Err(Damaged::Version(4)));
}

#[test]
fn long_keys_span_rows_without_a_gap() {
    let keys = [key("A", Cause::Settings, withdrawals(1200)), key("B", Cause::Settings, withdrawals(1))];
    let rows = rows(10, &keys);
    let spans: Vec<_> = rows.iter().map(|row| (row.after, row.through, row.last_item.as_str())).collect();
    assert_eq!(spans, [(10, 519, "A"), (519, 1028, "A"), (1028, 1211, "B")]);
    let read_back = rows.iter().flat_map(events).flat_map(|key| key.changes);
    assert!(read_back.eq(keys.into_iter().flat_map(|key| key.changes)));
}

#[test]
fn lost_rows_are_no_longer_than_others() {
    let spans: Vec<_> = lost_rows(5, 1030).iter().map(|row| (row.after, row.through)).collect();
    assert_eq!(spans, [(5, 517), (517, 1029), (1029, 1030)]);
}

#[test]
fn a_scan_names_each_gap_and_goes_on() {
    let two = &rows(0, &[key("A", Cause::Settings, withdrawals(2))])[0].events;
    let mut scan = Scan::after(1);
    assert!(scan.read(0, 2, two).is_ok());
    assert_eq!(scan.read(3, 5, two).unwrap_err().to_string(), "the outbox row of event 3 is missing");
    assert!(scan.read(3, 5, two).is_ok());
    let short = scan.read(5, 8, two).unwrap_err();
    assert_eq!(short.to_string(), "the outbox row of events 6 to 8 cannot be read: its bytes are damaged");
    assert_eq!(scan.reach(8), Ok(()));
    assert_eq!(scan.reach(9), Err(Gap { after: 8, through: 9, cause: GapCause::Missing }));
}
