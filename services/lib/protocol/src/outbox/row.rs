//! Cuts a commit's events into rows, and reads a row of any version.

use itertools::Itertools;

use super::{v1, v2, v3};
use crate::packed::{self, Damaged};
use crate::{Change, KeyChanges, Name, Sequence};

/// Keeps a row of everyday events within one PostgreSQL page, and any row cheap to read for the sake of one event.
const ROW_WEIGHT: usize = 512;
/// A key's name and a cause take the room of a few events.
const PART_WEIGHT: usize = 3;
const VALUE_WEIGHT: usize = 3;
/// No stored row holds more.
pub const MAX_ROW_EVENTS: Sequence = ROW_WEIGHT as Sequence;

/// The events above `after` up to `through`.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub after: Sequence,
    pub through: Sequence,
    /// The least and the greatest. Keys come sorted, and then items, so these two let a search for one key skip most rows.
    pub first_item: Name,
    pub last_item: Name,
    pub events: Vec<u8>,
}

#[derive(Debug, PartialEq)]
pub enum Contents {
    /// A key comes once for each run of its events that share a cause.
    Events(Vec<KeyChanges>),
    /// The row stands in for events whose loss an admin has accepted. Later events restate whatever they said.
    Lost,
}

/// Cuts a commit's changes, those of keys and then those of items, into rows. One key's changes may span several.
pub fn rows(after: Sequence, keys: &[KeyChanges]) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut open = OpenRow::after(after);
    for of_key in keys {
        let mut rest = of_key.changes.as_slice();
        while !rest.is_empty() {
            rest = open.take(of_key, rest);
            if open.room == 0 {
                rows.extend(open.close());
            }
        }
    }
    rows.extend(open.close());
    rows
}

struct OpenRow<'a> {
    after: Sequence,
    through: Sequence,
    room: usize,
    parts: Vec<v2::Part<'a>>,
}

impl<'a> OpenRow<'a> {
    fn after(after: Sequence) -> Self {
        Self { after, through: after, room: ROW_WEIGHT, parts: Vec::new() }
    }

    /// Takes as many changes as there is room for, and at least one. Gives back the rest.
    fn take(&mut self, of_key: &'a KeyChanges, changes: &'a [Change]) -> &'a [Change] {
        self.room = self.room.saturating_sub(PART_WEIGHT);
        let mut count = 0;
        for change in changes {
            count += 1;
            self.room = self.room.saturating_sub(weight(change));
            if self.room == 0 {
                break;
            }
        }
        let (taken, rest) = changes.split_at(count);
        self.parts.push((of_key, taken));
        self.through += count as Sequence;
        rest
    }

    /// Packs what it holds, if anything, and starts the next row.
    fn close(&mut self) -> Option<Row> {
        let (first_item, last_item) = self.parts.iter().map(|(of, _)| &of.key.item).minmax().into_option()?;
        let events = match self.parts.split_at(self.parts.partition_point(|(of, _)| !of.is_of_item())) {
            (keys, []) => packed::pack(v2::VERSION, &v2::Row::Events(v2::key_events(keys))),
            (keys, items) => packed::pack(v3::VERSION, &v3::Row::of(keys, items)),
        };
        let row = Row {
            after: self.after,
            through: self.through,
            first_item: first_item.clone(),
            last_item: last_item.clone(),
            events,
        };
        *self = Self::after(row.through);
        Some(row)
    }
}

fn weight(change: &Change) -> usize {
    match change {
        Change::ValueStated(..) => VALUE_WEIGHT,
        Change::ItemStated(state) => VALUE_WEIGHT + state.settings.revaluations.len(),
        _ => 1 + change.key_state().map_or(0, |state| state.conflicts.len() + state.settings.threshold_changes.len()),
    }
}

/// The rows that stand in for the lost events above `after` up to `through`. They name no item.
pub fn lost_rows(after: Sequence, through: Sequence) -> Vec<Row> {
    let row = |after: Sequence| Row {
        after,
        through: through.min(after + MAX_ROW_EVENTS),
        first_item: Name::stored(""),
        last_item: Name::stored(""),
        events: packed::pack(v2::VERSION, &v2::Row::Lost),
    };
    (after..through).step_by(ROW_WEIGHT).map(row).collect()
}

pub fn read(events: &[u8]) -> Result<Contents, Damaged> {
    match packed::open(events)? {
        (v1::VERSION, body) => v1::changes(packed::unpack(body)?).map(Contents::Events),
        (v2::VERSION, body) => match packed::unpack(body)? {
            v2::Row::Events(keys) => v2::changes(keys).map(Contents::Events),
            v2::Row::Lost => Ok(Contents::Lost),
        },
        (v3::VERSION, body) => packed::unpack::<v3::Row>(body)?.changes().map(Contents::Events),
        (version, _) => Err(Damaged::Version(version)),
    }
}
