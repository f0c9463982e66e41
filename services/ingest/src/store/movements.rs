//! Records, as people ask for them: with when they came and from whom.

use std::collections::HashSet;

use futures_util::{Stream, TryStreamExt};
use refold_platform::http::{DayFilter, KeyFilter};
use refold_protocol::{
    Commit, Day, FlatRecord, Instant, Key, MovementType, Name, Provenance, Quantity, Revision, StoredRecord,
};
use sqlx::{PgConnection, query_as, query_file_as, query_file_scalar};

use super::LedgerId;
use super::records::occurred_at;

/// A row of `ledger.records`, with the time of its commit.
pub(super) struct StoredRow {
    pub id: Name,
    pub revision: Revision,
    pub variant: i32,
    pub kind: MovementType,
    pub item: Option<Name>,
    pub location: Option<Name>,
    pub to_location: Option<Name>,
    pub occurred_at: Option<Instant>,
    pub day: Option<Day>,
    pub quantity: Option<Quantity>,
    pub unit_cost: Option<Quantity>,
    pub cost: Option<Quantity>,
    pub source: Option<String>,
    pub reference: Option<String>,
    pub note: Option<String>,
    pub commit: Commit,
    pub committed_at: Instant,
    pub sender: Option<String>,
    pub override_reason: Option<String>,
    pub changeset: Option<Name>,
}

impl From<StoredRow> for StoredRecord {
    fn from(row: StoredRow) -> Self {
        let (document, line) = row.id.as_line().unzip();
        let record = FlatRecord {
            id: row.id,
            document,
            line,
            revision: row.revision,
            kind: row.kind,
            item: row.item,
            location: row.location,
            to_location: row.to_location,
            occurred_at: row.day.map(|day| occurred_at(row.occurred_at, day)),
            day: row.day,
            quantity: row.quantity,
            unit_cost: row.unit_cost,
            cost: row.cost,
            source: row.source,
            reference: row.reference,
            note: row.note,
        };
        let receipt = Provenance {
            commit: row.commit,
            committed_at: row.committed_at,
            sender: row.sender,
            override_reason: row.override_reason,
            changeset: row.changeset,
        };
        Self { record, receipt, cancelled: None }
    }
}

/// A movement's place in a list: item, location, day, id.
pub type MovementCursor = (Name, Name, Day, Name);

/// A record's place among those of its id: revision, variant.
pub type RevisionCursor = (Revision, i32);

#[derive(Default)]
pub struct Selection<'a> {
    pub key: KeyFilter,
    pub days: DayFilter,
    pub source: Option<&'a str>,
    pub reference: Option<&'a str>,
    /// Adds the last content of each cancelled movement.
    pub with_cancelled: bool,
    pub after: Option<MovementCursor>,
}

/// Applying movements. A transfer matches both its locations.
pub fn applying<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    selection: Selection<'a>,
    limit: Option<i64>,
) -> impl Stream<Item = sqlx::Result<StoredRecord>> + use<'a> {
    let Selection { key, days, source, reference, with_cancelled, after } = selection;
    let after = after.as_ref();
    query_file_as!(
        StoredRow,
        "sql/movements/applying.sql",
        ledger,
        key.item.as_ref().map(Name::as_str),
        key.location.as_ref().map(Name::as_str),
        days.first(),
        days.last(),
        source,
        reference,
        after.map(|(item, ..)| item.as_str()),
        after.map(|(_, location, ..)| location.as_str()),
        after.map(|(_, _, day, _)| *day),
        after.map(|(.., id)| id.as_str()),
        limit,
        with_cancelled,
    )
    .fetch(db)
    .map_ok(StoredRecord::from)
}

/// Those of the ids whose highest revision is a cancel.
pub async fn cancelled(db: &mut PgConnection, ledger: LedgerId, ids: &[&Name]) -> sqlx::Result<HashSet<Name>> {
    query_file_scalar!("sql/movements/cancelled.sql", ledger, ids as _).fetch(db).try_collect().await
}

/// The last content of an id's highest revision.
pub struct Highest {
    pub revision: Revision,
    pub kind: MovementType,
    pub is_contested: bool,
}

pub async fn highest(db: &mut PgConnection, ledger: LedgerId, id: &Name) -> sqlx::Result<Option<Highest>> {
    query_as!(
        Highest,
        r#"SELECT revision AS "revision: Revision", type AS "kind: MovementType", variant > 0 AS "is_contested!"
           FROM ledger.records
           WHERE ledger = $1 AND id = $2
           ORDER BY revision DESC, variant DESC
           LIMIT 1"#,
        ledger,
        id.as_str(),
    )
    .fetch_optional(db)
    .await
}

/// One id's records, from the lowest revision up.
pub fn revisions<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    id: &Name,
    after: Option<RevisionCursor>,
    limit: i64,
) -> impl Stream<Item = sqlx::Result<(RevisionCursor, StoredRecord)>> + use<'a> {
    let (revision, variant) = after.unwrap_or((Revision::FIRST, -1));
    query_file_as!(StoredRow, "sql/movements/revisions.sql", ledger, id.as_str(), revision as Revision, variant, limit)
        .fetch(db)
        .map_ok(|row| ((row.revision, row.variant), row.into()))
}

/// Every record up to a commit, by id and revision.
pub fn history(
    db: &mut PgConnection,
    ledger: LedgerId,
    through: Commit,
) -> impl Stream<Item = sqlx::Result<StoredRecord>> {
    query_file_as!(StoredRow, "sql/movements/history.sql", ledger, through).fetch(db).map_ok(StoredRecord::from)
}

/// The records of some commits that could move a key's close on a day: each was the highest revision of its id
/// then, and it or the one it replaced names the key on or before that day.
pub async fn bearing_on(
    db: &mut PgConnection,
    ledger: LedgerId,
    key: &Key,
    day: Day,
    commits: &[Commit],
    limit: i64,
) -> sqlx::Result<Vec<StoredRecord>> {
    query_file_as!(
        StoredRow,
        "sql/movements/bearing_on.sql",
        ledger,
        key.item.as_str(),
        key.location.as_str(),
        day,
        commits,
        limit,
    )
    .fetch(db)
    .map_ok(StoredRecord::from)
    .try_collect()
    .await
}
