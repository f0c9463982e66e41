//! Movements and settings as they stood at two commits.

use futures_util::{Stream, TryStreamExt};
use refold_engine::{Authority, Span};
use refold_platform::http::KeyFilter;
use refold_protocol::{Commit, ItemSettings, Key, Method, MovementType, Name, Provenance, Record, Revision, Settings};
use sqlx::types::Json;
use sqlx::{PgConnection, query_file};

use super::LedgerId;
use super::json::{Revaluations, ThresholdChanges};
use super::records::ContentRow;

/// What came after the commit `since`, up to the commit `through`.
#[derive(Clone, Copy)]
pub struct Interval {
    pub since: Commit,
    pub through: Commit,
}

/// The last record of an id's highest revision at some commit.
pub struct Top {
    pub record: Record,
    is_contested: bool,
}

impl Top {
    pub fn authority(&self) -> Authority<'_> {
        match &self.record.movement {
            _ if self.is_contested => Authority::Conflict,
            Some(movement) => Authority::Applying(movement),
            None => Authority::Nothing,
        }
    }
}

pub struct RevisedMovement {
    pub then: Option<Top>,
    pub now: Top,
    pub receipt: Provenance,
}

/// The movements that were revised in the interval, by the commit of their last record and then by id.
pub fn movements<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    interval: Interval,
    filter: &KeyFilter,
    days: Span,
    after: Option<&(Commit, Name)>,
    limit: usize,
) -> impl Stream<Item = sqlx::Result<RevisedMovement>> + use<'a> {
    let (after_commit, after_id) = after.map_or((0, ""), |(commit, id)| (*commit, id.as_str()));
    query_file!(
        "sql/reports/changed_movements.sql",
        ledger,
        interval.since,
        interval.through,
        days.first,
        days.last,
        filter.item.as_ref().map(Name::as_str),
        filter.location.as_ref().map(Name::as_str),
        after_commit,
        after_id,
        limit as i64,
    )
    .fetch(db)
    .map_ok(|row| {
        let then = row.old_revision.zip(row.old_kind).map(|(revision, kind)| {
            let content = ContentRow {
                id: row.id.clone(),
                revision,
                kind,
                item: row.old_item,
                location: row.old_location,
                to_location: row.old_to_location,
                occurred_at: row.old_occurred_at,
                day: row.old_day,
                quantity: row.old_quantity,
                unit_cost: row.old_unit_cost,
                cost: row.old_cost,
            };
            let record =
                Record { source: row.old_source, reference: row.old_reference, note: row.old_note, ..content.into() };
            Top { record, is_contested: row.old_is_contested == Some(true) }
        });
        let content = ContentRow {
            id: row.id,
            revision: row.revision,
            kind: row.kind,
            item: row.item,
            location: row.location,
            to_location: row.to_location,
            occurred_at: row.occurred_at,
            day: row.day,
            quantity: row.quantity,
            unit_cost: row.unit_cost,
            cost: row.cost,
        };
        let record = Record { source: row.source, reference: row.reference, note: row.note, ..content.into() };
        let receipt = Provenance {
            commit: row.commit,
            committed_at: row.committed_at,
            sender: row.sender,
            override_reason: row.override_reason,
            changeset: row.changeset,
        };
        RevisedMovement { then, now: Top { record, is_contested: row.is_contested }, receipt }
    })
}

pub struct RevisedSettings {
    pub key: Key,
    pub then: Option<Settings>,
    pub now: Settings,
    pub receipt: Provenance,
}

/// The keys that were given settings in the interval, in order.
pub fn settings<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    interval: Interval,
    filter: &KeyFilter,
    after: Option<&Key>,
    limit: usize,
) -> impl Stream<Item = sqlx::Result<RevisedSettings>> + use<'a> {
    let (after_item, after_location) = after.map_or(("", ""), |key| (key.item.as_str(), key.location.as_str()));
    query_file!(
        "sql/reports/changed_settings.sql",
        ledger,
        interval.since,
        interval.through,
        filter.item.as_ref().map(Name::as_str),
        filter.location.as_ref().map(Name::as_str),
        after_item,
        after_location,
        limit as i64,
    )
    .fetch(db)
    .map_ok(|row| {
        let then = row.old_threshold_changes.zip(row.old_opening);
        RevisedSettings {
            key: Key { item: row.item, location: row.location },
            then: then.map(|(changes, opening)| changes.0.into_settings(opening, row.old_threshold)),
            now: row.threshold_changes.0.into_settings(row.opening, row.threshold),
            receipt: Provenance {
                commit: row.commit,
                committed_at: row.committed_at,
                sender: row.sender,
                override_reason: row.override_reason,
                changeset: row.changeset,
            },
        }
    })
}

pub struct RevisedItemSettings {
    pub item: Name,
    pub then: Option<ItemSettings>,
    pub now: ItemSettings,
    pub receipt: Provenance,
}

/// Likewise for items.
pub fn item_settings<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    interval: Interval,
    only: Option<&Name>,
    after: Option<&Name>,
    limit: usize,
) -> impl Stream<Item = sqlx::Result<RevisedItemSettings>> + use<'a> {
    query_file!(
        "sql/reports/changed_item_settings.sql",
        ledger,
        interval.since,
        interval.through,
        only.map(Name::as_str),
        after.map_or("", Name::as_str),
        limit as i64,
    )
    .fetch(db)
    .map_ok(|row| {
        let then = || Some(row.old_revaluations?.0.into_settings(row.old_method?, row.old_unit_cost?));
        RevisedItemSettings {
            then: then(),
            item: row.item,
            now: row.revaluations.0.into_settings(row.method, row.unit_cost),
            receipt: Provenance {
                commit: row.commit,
                committed_at: row.committed_at,
                sender: row.sender,
                override_reason: row.override_reason,
                changeset: row.changeset,
            },
        }
    })
}
