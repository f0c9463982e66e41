//! How a commit's events are cut into the outbox's rows. A row is a packed list of [`KeyChanges`].

use crate::packed::{Damaged, pack, unpack};
use crate::{Change, KeyChanges, Name, Sequence};

/// Keeps a row of everyday events within one PostgreSQL page, and any row cheap to read for the sake of one event.
const ROW_WEIGHT: usize = 512;
/// No stored row holds more.
pub const MAX_ROW_EVENTS: Sequence = ROW_WEIGHT as Sequence;

/// The events above `after` up to `through`.
#[derive(Debug, PartialEq)]
pub struct Row {
    pub after: Sequence,
    pub through: Sequence,
    /// Keys come sorted, so these two let a search for one key skip most rows.
    pub first_item: Name,
    pub last_item: Name,
    pub events: Vec<u8>,
}

/// Cuts a commit's changes, sorted by key, into rows. One key's changes may span several.
pub fn rows(mut after: Sequence, keys: &[KeyChanges]) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut parts = Vec::new();
    let mut room = ROW_WEIGHT;
    for (place, key) in keys.iter().enumerate() {
        let mut rest = key.changes.as_slice();
        while !rest.is_empty() {
            // A key's name and cause take the room of a few events.
            room = room.saturating_sub(3);
            let mut taken = 0;
            while taken < rest.len() && (room > 0 || taken == 0) {
                room = room.saturating_sub(weight(&rest[taken]));
                taken += 1;
            }
            parts.push((&key.key, &key.cause, &rest[..taken]));
            rest = &rest[taken..];
            if room == 0 || (rest.is_empty() && place + 1 == keys.len()) {
                let through = after + parts.iter().map(|part| part.2.len() as Sequence).sum::<Sequence>();
                let (first_item, last_item) = (parts[0].0.item.clone(), key.key.item.clone());
                rows.push(Row { after, through, first_item, last_item, events: pack(&parts) });
                (after, room) = (through, ROW_WEIGHT);
                parts.clear();
            }
        }
    }
    rows
}

fn weight(change: &Change) -> usize {
    1 + change.key_state().map_or(0, |state| state.conflicts.len() + state.settings.threshold_changes.len())
}

pub fn read(events: &[u8]) -> Result<Vec<KeyChanges>, Damaged> {
    unpack(events)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Cause, Day, Figures, Key, KeyState, Revision, Settings, ThresholdChange};

    fn key(item: &str, cause: Cause, changes: Vec<Change>) -> KeyChanges {
        KeyChanges { key: Key { item: Name::stored(item), location: Name::stored("m") }, cause, changes }
    }

    #[test]
    fn version_1_keeps_its_bytes() {
        let day = Day::from_number(1);
        let figures = Figures { close: "0.5".parse().unwrap(), threshold: Some(3.into()) };
        let threshold_changes = vec![ThresholdChange { from: day, threshold: None }];
        let settings = Settings { opening: 1.into(), threshold: None, threshold_changes };
        let state = Box::new(KeyState { settings, conflicts: vec![Name::stored("c")] });
        let dated = vec![
            Change::BalanceStated(day, (-2).into()),
            Change::BalanceWithdrawn(day),
            Change::AlertRaised(day, figures),
            Change::AlertRestated(day, figures),
            Change::AlertWithdrawn(day),
            Change::RecoveryStated(day, figures),
            Change::RecoveryWithdrawn(day),
        ];
        let states =
            vec![Change::KeyBlocked(state.clone()), Change::KeyUnblocked(state.clone()), Change::KeyStated(state)];
        let keys = [
            key("A", Cause::Movement { id: Name::stored("i"), revision: Revision::FIRST }, dated),
            key("B", Cause::Settings, vec![Change::ShortageOpened(figures), Change::ShortageClosed(figures)]),
            key("C", Cause::Rerun { id: 7 }, states),
        ];
        let golden = concat!(
            "0103",
            "0141016d00016902070002070102020282a8d6b907010c030282a8d6b907010c0402050282a8d6b907010c0602",
            "0142016d01020782a8d6b907010c0882a8d6b907010c",
            "0143016d020e030904000102000101630a04000102000101630b0400010200010163",
        );
        let [row] = &rows(0, &keys)[..] else { panic!("one row") };
        assert_eq!(row.events.iter().map(|byte| format!("{byte:02x}")).collect::<String>(), golden);
        assert_eq!(read(&row.events).unwrap(), keys);
    }

    #[test]
    fn long_keys_span_rows_without_a_gap() {
        let changes = |count| (0..count).map(|n| Change::BalanceWithdrawn(Day::from_number(n))).collect();
        let keys = [key("A", Cause::Settings, changes(1200)), key("B", Cause::Settings, changes(1))];
        let rows = rows(10, &keys);
        let spans: Vec<_> = rows.iter().map(|row| (row.after, row.through, row.last_item.as_str())).collect();
        assert_eq!(spans, [(10, 519, "A"), (519, 1028, "A"), (1028, 1211, "B")]);
        let read_back = rows.iter().flat_map(|row| read(&row.events).unwrap()).flat_map(|key| key.changes);
        assert!(read_back.eq(keys.into_iter().flat_map(|key| key.changes)));
    }
}
