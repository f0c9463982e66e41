//! A commit's rows as the arguments of `ledger.store_rows` and `ledger.store_commit`.
//!
//! Each struct is a composite type of the schema, field for field.

use std::collections::BTreeMap;

use refold_engine::{KeyRow, NewDocument, NewRecord, NewSettings, Page, PageNumber, Rows};
use refold_protocol::{
    Day, Instant, Key, LedgerName, MovementType, Name, OccurredAt, Price, Quantity, Revision, Sequence, outbox,
};
use sqlx::types::Json;

use super::json::{Conflicts, ThresholdChanges};

/// What is kept beside everything that a request stores.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub sender: Option<LedgerName>,
    pub override_reason: Option<String>,
    pub changeset: Option<Name>,
    pub reverting: Option<Reverting>,
}

/// What a revert puts back, and why.
#[derive(Clone, Debug)]
pub struct Reverting {
    pub changeset: Name,
    pub reason: String,
}

/// Names the composite type of a struct that is only ever sent.
macro_rules! composite {
    ($struct:ty, $name:literal) => {
        impl sqlx::Type<sqlx::Postgres> for $struct {
            fn type_info() -> sqlx::postgres::PgTypeInfo {
                sqlx::postgres::PgTypeInfo::with_name($name)
            }
        }

        impl sqlx::postgres::PgHasArrayType for $struct {
            fn array_type_info() -> sqlx::postgres::PgTypeInfo {
                sqlx::postgres::PgTypeInfo::array_of($name)
            }
        }
    };
}
pub(super) use composite;

pub(super) struct Arguments<'a> {
    pub records: Vec<RecordArgument<'a>>,
    pub settings: Vec<SettingsArgument<'a>>,
    pub keys: Vec<KeyArgument<'a>>,
    pub pages: Vec<PageArgument<'a>>,
    pub emptied_pages: Vec<EmptiedPageArgument<'a>>,
    pub documents: Vec<DocumentArgument<'a>>,
    pub changesets: Vec<ChangesetArgument<'a>>,
}

impl<'a> Arguments<'a> {
    /// `origins` has an entry for each request of the group.
    pub fn new(rows: &'a Rows, origins: &'a [Origin]) -> Self {
        Self {
            records: rows.records.iter().map(|new| RecordArgument::new(new, &origins[new.request])).collect(),
            settings: rows.settings.iter().map(|new| SettingsArgument::new(new, &origins[new.request])).collect(),
            keys: rows.keys.iter().map(KeyArgument::new).collect(),
            pages: rows.pages.iter().map(PageArgument::new).collect(),
            emptied_pages: rows.emptied_pages.iter().map(EmptiedPageArgument::new).collect(),
            documents: rows.documents.iter().map(|new| DocumentArgument::new(new, &origins[new.request])).collect(),
            changesets: ChangesetArgument::all(&[rows], origins),
        }
    }
}

#[derive(sqlx::Encode)]
pub(super) struct RecordArgument<'a> {
    id: &'a Name,
    revision: Revision,
    variant: i32,
    kind: MovementType,
    item: Option<&'a Name>,
    location: Option<&'a Name>,
    to_location: Option<&'a Name>,
    occurred_at: Option<Instant>,
    day: Option<Day>,
    quantity: Option<Quantity>,
    unit_cost: Option<Quantity>,
    cost: Option<Quantity>,
    source: Option<&'a str>,
    reference: Option<&'a str>,
    note: Option<&'a str>,
    sender: Option<&'a LedgerName>,
    override_reason: Option<&'a str>,
    changeset: Option<&'a Name>,
}
composite!(RecordArgument<'_>, "ledger.new_record");

impl<'a> RecordArgument<'a> {
    fn new(new: &'a NewRecord, origin: &'a Origin) -> Self {
        let record = &new.record;
        let movement = record.movement.as_ref();
        Self {
            id: &record.id,
            revision: record.revision,
            variant: new.variant as i32,
            kind: movement.map_or(MovementType::Cancel, |movement| movement.kind),
            item: movement.map(|movement| &movement.key.item),
            location: movement.map(|movement| &movement.key.location),
            to_location: movement.and_then(|movement| movement.to_location.as_ref()),
            occurred_at: movement.and_then(|movement| movement.occurred_at.instant()),
            day: record.day(),
            quantity: movement.map(|movement| movement.quantity),
            unit_cost: record.price().and_then(Price::unit_cost),
            cost: record.price().and_then(Price::cost),
            source: record.source.as_deref(),
            reference: record.reference.as_deref(),
            note: record.note.as_deref(),
            sender: origin.sender.as_ref(),
            override_reason: origin.override_reason.as_deref(),
            changeset: origin.changeset.as_ref(),
        }
    }
}

#[derive(sqlx::Encode)]
pub(super) struct DocumentArgument<'a> {
    id: &'a Name,
    revision: Revision,
    variant: i32,
    occurred_at: Option<Instant>,
    day: Option<Day>,
    line_ids: Vec<&'a Name>,
    line_variants: Vec<i32>,
    source: Option<&'a str>,
    reference: Option<&'a str>,
    note: Option<&'a str>,
    sender: Option<&'a LedgerName>,
    override_reason: Option<&'a str>,
    changeset: Option<&'a Name>,
}

composite!(DocumentArgument<'_>, "ledger.new_document");

impl<'a> DocumentArgument<'a> {
    fn new(new: &'a NewDocument, origin: &'a Origin) -> Self {
        let header = &new.header;
        Self {
            id: &header.id,
            revision: header.revision,
            variant: new.variant as i32,
            occurred_at: header.occurred_at.and_then(OccurredAt::instant),
            day: header.day,
            line_ids: new.lines.iter().map(|(id, _)| id).collect(),
            line_variants: new.lines.iter().map(|(_, variant)| *variant as i32).collect(),
            source: header.source.as_deref(),
            reference: header.reference.as_deref(),
            note: header.note.as_deref(),
            sender: origin.sender.as_ref(),
            override_reason: origin.override_reason.as_deref(),
            changeset: origin.changeset.as_ref(),
        }
    }
}

/// What some rows add to one changeset.
#[derive(sqlx::Encode)]
pub(super) struct ChangesetArgument<'a> {
    name: &'a Name,
    records: i64,
    documents: i64,
    settings: i64,
    sender: Option<&'a LedgerName>,
    reverts: Option<&'a Name>,
    reason: Option<&'a str>,
}

composite!(ChangesetArgument<'_>, "ledger.new_changeset");

impl<'a> ChangesetArgument<'a> {
    pub fn all(rows: &[&Rows], origins: &'a [Origin]) -> Vec<Self> {
        let mut changesets = BTreeMap::new();
        let mut count = |request: usize, counter: fn(&mut Self) -> &mut i64| {
            let origin = &origins[request];
            if let Some(name) = &origin.changeset {
                *counter(changesets.entry(name).or_insert_with(|| Self::empty(name, origin))) += 1;
            }
        };
        for new in rows.iter().flat_map(|rows| &rows.records).filter(|new| !new.record.id.is_line()) {
            count(new.request, |changeset| &mut changeset.records);
        }
        for new in rows.iter().flat_map(|rows| &rows.documents) {
            count(new.request, |changeset| &mut changeset.documents);
        }
        for new in rows.iter().flat_map(|rows| &rows.settings) {
            count(new.request, |changeset| &mut changeset.settings);
        }
        for new in rows.iter().flat_map(|rows| &rows.item_settings) {
            count(new.request, |changeset| &mut changeset.settings);
        }
        changesets.into_values().collect()
    }

    fn empty(name: &'a Name, origin: &'a Origin) -> Self {
        Self {
            name,
            records: 0,
            documents: 0,
            settings: 0,
            sender: origin.sender.as_ref(),
            reverts: origin.reverting.as_ref().map(|reverting| &reverting.changeset),
            reason: origin.reverting.as_ref().map(|reverting| reverting.reason.as_str()),
        }
    }
}

#[derive(sqlx::Encode)]
pub(super) struct SettingsArgument<'a> {
    request: i32,
    item: &'a Name,
    location: &'a Name,
    opening: Quantity,
    threshold: Option<Quantity>,
    threshold_changes: Json<ThresholdChanges>,
    sender: Option<&'a LedgerName>,
    override_reason: Option<&'a str>,
    changeset: Option<&'a Name>,
}
composite!(SettingsArgument<'_>, "ledger.new_settings");

impl<'a> SettingsArgument<'a> {
    fn new(new: &'a NewSettings, origin: &'a Origin) -> Self {
        Self {
            request: new.request as i32,
            item: &new.key.item,
            location: &new.key.location,
            opening: new.settings.opening,
            threshold: new.settings.threshold,
            threshold_changes: Json(ThresholdChanges::of(&new.settings)),
            sender: origin.sender.as_ref(),
            override_reason: origin.override_reason.as_deref(),
            changeset: origin.changeset.as_ref(),
        }
    }
}

#[derive(sqlx::Encode)]
pub(super) struct KeyArgument<'a> {
    item: &'a Name,
    location: &'a Name,
    opening: Quantity,
    threshold: Option<Quantity>,
    threshold_changes: Json<ThresholdChanges>,
    conflicts: Json<Conflicts>,
    conflict_count: i64,
    shortage_close: Option<Quantity>,
    shortage_threshold: Option<Quantity>,
}
composite!(KeyArgument<'_>, "ledger.new_key");

impl<'a> KeyArgument<'a> {
    fn new((key, KeyRow { state, shortage }): &'a (Key, KeyRow)) -> Self {
        Self {
            item: &key.item,
            location: &key.location,
            opening: state.settings.opening,
            threshold: state.settings.threshold,
            threshold_changes: Json(ThresholdChanges::of(&state.settings)),
            conflicts: Json(Conflicts::of(&state.conflicts)),
            conflict_count: state.conflict_count as i64,
            shortage_close: shortage.map(|figures| figures.close),
            shortage_threshold: shortage.and_then(|figures| figures.threshold),
        }
    }
}

#[derive(sqlx::Encode)]
pub(super) struct PageArgument<'a> {
    item: &'a Name,
    location: &'a Name,
    page: i16,
    totals: &'a [u8],
    results: &'a [u8],
}
composite!(PageArgument<'_>, "ledger.new_page");

impl<'a> PageArgument<'a> {
    fn new((Key { item, location }, page): &'a (Key, Page)) -> Self {
        Self { item, location, page: page.number.0, totals: &page.totals, results: &page.results }
    }
}

#[derive(sqlx::Encode)]
pub(super) struct EmptiedPageArgument<'a> {
    item: &'a Name,
    location: &'a Name,
    page: i16,
}
composite!(EmptiedPageArgument<'_>, "ledger.emptied_page");

impl<'a> EmptiedPageArgument<'a> {
    fn new((Key { item, location }, number): &'a (Key, PageNumber)) -> Self {
        Self { item, location, page: number.0 }
    }
}

#[derive(sqlx::Encode)]
pub(super) struct OutboxArgument<'a> {
    after: Sequence,
    through: Sequence,
    first_item: &'a Name,
    last_item: &'a Name,
    events: &'a [u8],
}
composite!(OutboxArgument<'_>, "ledger.new_outbox_row");

impl<'a> OutboxArgument<'a> {
    pub fn new(row: &'a outbox::Row) -> Self {
        let outbox::Row { after, through, first_item, last_item, events } = row;
        Self { after: *after, through: *through, first_item, last_item, events }
    }
}
