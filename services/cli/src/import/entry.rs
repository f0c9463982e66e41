//! One row on its way to the ledger.

use std::cmp::Ordering;
use std::hash::{DefaultHasher, Hash, Hasher};

use refold_protocol::{Day, Incoming, Name, Record, RecordInput, Revision, SettingsInput, SettingsPatch};
use serde::{Deserialize, Serialize};

use crate::sorter::Sortable;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Record,
    Settings,
    /// Bound for quarantine.
    Invalid,
    /// A movement that the ledger has from this source. It is sent, as a cancel, only if no row has its id.
    Stored,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    /// What must be unique together with `revision`. Empty if an invalid row has none.
    pub id: String,
    pub revision: Revision,
    /// The file's place on the command line, and the line in it.
    pub place: (usize, u64),
    /// A hash of what would make it a conflict.
    pub content: u64,
    /// The item and the day.
    pub order: (String, Day),
    /// A record's lacks its id, which may yet be numbered.
    json: String,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn json(input: &impl Serialize) -> String {
    serde_json::to_string(input).expect("input is plain data")
}

fn order_of(record: &Record) -> (String, Day) {
    match &record.movement {
        Some(movement) => (movement.key.item.to_string(), movement.day),
        None => (String::new(), Day::FIRST),
    }
}

impl Entry {
    pub fn record(place: (usize, u64), incoming: Incoming) -> Self {
        let record = &incoming.record;
        Self {
            kind: Kind::Record,
            id: record.id.to_string(),
            revision: record.revision,
            place,
            content: hash(record.content()),
            order: order_of(record),
            json: json(&RecordInput { id: None, ..incoming.into() }),
        }
    }

    pub fn settings(place: (usize, u64), patch: SettingsPatch) -> Self {
        let since = patch.threshold_from.map(|day| format!(" from {day}")).unwrap_or_default();
        let id = format!("{:?} at {:?}{since}", patch.key.item, patch.key.location);
        let order = (patch.key.item.to_string(), Day::FIRST);
        let json = json(&SettingsInput::from(patch));
        Self { kind: Kind::Settings, id, revision: Revision::FIRST, place, content: hash(&json), order, json }
    }

    pub fn invalid(place: (usize, u64), id: Option<Name>, raw: String) -> Self {
        Self {
            kind: Kind::Invalid,
            id: id.map(|id| id.to_string()).unwrap_or_default(),
            revision: Revision::FIRST,
            place,
            content: hash(&raw),
            order: (String::new(), Day::FIRST),
            json: raw,
        }
    }

    /// The cancel that follows a stored movement, should it have vanished.
    pub fn cancel_of(stored: Record, source: &str) -> Self {
        let order = order_of(&stored);
        let revision = stored.revision.next().unwrap_or(stored.revision);
        let record = Record {
            source: Some(source.into()),
            note: Some("no longer in the source's export".into()),
            ..Record::cancel(stored.id, revision)
        };
        let cancel = Self::record((usize::MAX, 0), Incoming { record, auto_revision: false });
        Self { kind: Kind::Stored, order, ..cancel }
    }

    /// Its line of NDJSON.
    pub fn line(&self) -> String {
        match self.kind {
            Kind::Record | Kind::Stored => format!("{{\"id\":{},{}\n", json(&self.id), &self.json[1..]),
            Kind::Settings | Kind::Invalid => format!("{}\n", self.json),
        }
    }

    /// A stored movement follows the rows that have its id.
    pub fn by_id(&self, other: &Self) -> Ordering {
        let rank = |entry: &Self| (entry.kind == Kind::Stored, entry.revision, entry.place);
        self.id.cmp(&other.id).then_with(|| rank(self).cmp(&rank(other)))
    }

    /// Each item from its oldest day on, so that every request only appends to what the last one left. Sorting by
    /// item rather than by key keeps both ends of a transfer in step.
    pub fn by_history(&self, other: &Self) -> Ordering {
        (&self.order, self.place).cmp(&(&other.order, other.place))
    }
}

impl Sortable for Entry {
    fn size(&self) -> usize {
        size_of::<Self>() + self.id.len() + self.order.0.len() + self.json.len()
    }
}
