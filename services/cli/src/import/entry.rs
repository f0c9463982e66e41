//! One row on its way to the ledger.

use std::cmp::Ordering;
use std::hash::{DefaultHasher, Hash, Hasher};

use refold_protocol::{
    Day, Draft, Incoming, ItemInput, ItemPatch, MissingRevision, MovementType, Name, Record, RecordInput, Revision,
    SettingsInput, SettingsPatch, Zone,
};
use serde::{Deserialize, Serialize};

use crate::sorter::Sortable;

/// The note of the cancel for what a re-export no longer has.
pub const VANISHED: &str = "no longer in the source's export";

/// The file's place on the command line, and the line in it.
pub type Place = (usize, u64);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    /// A movement, or a line until it is gathered into its document.
    Record,
    Document,
    /// A key's, or an item's.
    Settings,
    /// Bound for quarantine.
    Invalid,
    /// A row with nothing in or out. It is sent, as a cancel, only if the ledger has a movement of its id.
    Nothing,
    /// What the ledger has from this source. It is sent, as a cancel, only if no row has its id.
    Stored,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    /// What must be unique together with `revision`. Empty if an invalid row has none.
    pub id: String,
    /// `None` leaves it to the ledger.
    pub revision: Option<Revision>,
    pub place: Place,
    /// A hash of what would make it a conflict.
    pub content: u64,
    /// The item and the day. A cancel's day is the first there is.
    pub order: (String, Day),
    pub source: Option<String>,
    pub is_unpriced_receipt: bool,
    /// A line's label, if the file gives one.
    pub label: Option<String>,
    /// On the last of an id's numbered rows: the id that one more would have.
    pub next_id: Option<String>,
    /// How many records it counts as in a request.
    pub records: usize,
    /// An object. A record's and a document's lack the id and the revision, which may yet change.
    pub json: String,
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub fn json(input: &impl Serialize) -> String {
    let mut json = serde_json::to_string(input).expect("input is plain data");
    json.shrink_to_fit();
    json
}

impl Entry {
    pub fn new(kind: Kind, id: String, place: Place, json: String) -> Self {
        Self {
            kind,
            id,
            revision: Some(Revision::FIRST),
            place,
            content: 0,
            order: (String::new(), Day::FIRST),
            source: None,
            is_unpriced_receipt: false,
            label: None,
            next_id: None,
            records: 1,
            json,
        }
    }

    pub fn record(place: Place, incoming: Incoming) -> Self {
        let record = &incoming.record;
        let id = record.id.to_string();
        let content = hash(record.content());
        let order = order_of(record);
        let source = record.source.clone();
        let is_unpriced_receipt =
            record.movement.as_ref().is_some_and(|it| it.kind == MovementType::Receipt && it.price.is_none());
        let mut input = RecordInput { id: None, ..incoming.into() };
        let revision = input.revision.take();
        Self {
            revision,
            content,
            order,
            source,
            is_unpriced_receipt,
            ..Self::new(Kind::Record, id, place, json(&input))
        }
    }

    pub fn settings(place: Place, patch: SettingsPatch) -> Self {
        let since = patch.threshold_from.map(|day| format!(" from {day}")).unwrap_or_default();
        let id = format!("{:?} at {:?}{since}", patch.key.item, patch.key.location);
        let order = (patch.key.item.to_string(), Day::FIRST);
        let json = json(&SettingsInput::from(patch));
        Self { content: hash(&json), order, ..Self::new(Kind::Settings, id, place, json) }
    }

    pub fn item_settings(place: Place, patch: ItemPatch) -> Self {
        let id = format!("{:?}", patch.item);
        let order = (patch.item.to_string(), Day::FIRST);
        let json = json(&ItemInput::from(patch));
        Self { content: hash(&json), order, ..Self::new(Kind::Settings, id, place, json) }
    }

    pub fn invalid(place: Place, id: Option<Name>, raw: String) -> Self {
        let id = id.map(|id| id.to_string()).unwrap_or_default();
        Self { content: hash(&raw), ..Self::new(Kind::Invalid, id, place, raw) }
    }

    /// The cancel that follows a stored movement, should it have vanished.
    pub fn cancel_of(stored: Record, source: &str) -> Self {
        let order = order_of(&stored);
        let revision = stored.revision.next().unwrap_or(stored.revision);
        let record =
            Record { source: Some(source.into()), note: Some(VANISHED.into()), ..Record::cancel(stored.id, revision) };
        let cancel = Self::record((usize::MAX, 0), Incoming { record, auto_revision: false });
        Self { kind: Kind::Stored, order, ..cancel }
    }

    /// Its line of NDJSON.
    pub fn line(&self) -> String {
        if matches!(self.kind, Kind::Settings | Kind::Invalid) {
            return format!("{}\n", self.json);
        }
        let revision = self.revision.map(|revision| format!("\"revision\":{revision},")).unwrap_or_default();
        format!("{{\"id\":{},{revision}{}\n", json(&self.id), &self.json[1..])
    }

    /// A record, as it was read. `None` for anything else.
    pub fn incoming(&self, zone: &Zone) -> Option<Incoming> {
        let line = self.line();
        Draft::from_json(&line).ok()?.into_record(zone, MissingRevision::Auto).ok()
    }

    pub fn is_cancel(&self) -> bool {
        self.order.1 == Day::FIRST
    }

    /// A row without a revision stands with those of the first.
    pub fn rank(&self) -> Revision {
        self.revision.unwrap_or(Revision::FIRST)
    }

    /// The cancels that may not be needed follow the rows that have their id.
    pub fn by_id(&self, other: &Self) -> Ordering {
        let rank = |entry: &Self| (entry.kind == Kind::Stored, entry.kind == Kind::Nothing, entry.rank(), entry.place);
        self.id.cmp(&other.id).then_with(|| rank(self).cmp(&rank(other)))
    }

    /// Each item from its oldest day on, so that every request only appends to what the last one left. Sorting by
    /// item rather than by key keeps both ends of a transfer in step.
    pub fn by_history(&self, other: &Self) -> Ordering {
        (&self.order, self.place).cmp(&(&other.order, other.place))
    }
}

fn order_of(record: &Record) -> (String, Day) {
    match &record.movement {
        Some(movement) => (movement.key.item.to_string(), movement.day),
        None => (String::new(), Day::FIRST),
    }
}

impl Sortable for Entry {
    fn size(&self) -> usize {
        let optional = [&self.source, &self.label, &self.next_id].into_iter().flatten().map(String::len);
        size_of::<Self>() + self.id.len() + self.order.0.len() + self.json.len() + optional.sum::<usize>()
    }
}
