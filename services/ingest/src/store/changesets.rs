//! Changesets, and every version of what one has touched.

use std::collections::HashMap;

use futures_util::{Stream, TryStreamExt};
use refold_api::ingest::Changeset;
use refold_engine::Reversal;
use refold_protocol::{ItemSettings, Key, Method, MovementType, Name, Record, Revision, Settings};
use sqlx::types::Json;
use sqlx::{PgConnection, query, query_file, query_file_as};

use super::LedgerId;
use super::documents::ContentId;
use super::json::{Revaluations, ThresholdChanges};
use super::records::ContentRow;

pub fn list<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    only: Option<&Name>,
    after: Option<&Name>,
    limit: i64,
) -> impl Stream<Item = sqlx::Result<Changeset>> + use<'a> {
    let only = only.map(Name::as_str);
    let after = after.map_or("", Name::as_str);
    query_file_as!(Changeset, "sql/changesets/list.sql", ledger, only, after, limit).fetch(db)
}

pub async fn find(db: &mut PgConnection, ledger: LedgerId, name: &Name) -> sqlx::Result<Option<Changeset>> {
    let mut found: Vec<_> = list(db, ledger, Some(name), None, 1).try_collect().await?;
    Ok(found.pop())
}

/// Each revert, and the changeset that it puts back.
pub async fn reverts(db: &mut PgConnection, ledger: LedgerId) -> sqlx::Result<HashMap<Name, Name>> {
    query!(
        r#"SELECT name AS "name: Name", reverts AS "reverts!: Name"
           FROM ledger.changesets
           WHERE ledger = $1 AND reverts IS NOT NULL"#,
        ledger,
    )
    .fetch(db)
    .map_ok(|row| (row.name, row.reverts))
    .try_collect()
    .await
}

/// Those of the movements, and those of the documents, that a revert has written.
pub async fn reverted(
    db: &mut PgConnection,
    ledger: LedgerId,
    movements: &[&Name],
    documents: &[&Name],
) -> sqlx::Result<(Vec<Reversal>, Vec<Reversal>)> {
    let mut found = (Vec::new(), Vec::new());
    if movements.is_empty() && documents.is_empty() {
        return Ok(found);
    }
    for row in query_file!("sql/changesets/reverted.sql", ledger, movements as _, documents as _).fetch_all(db).await? {
        let reversal = Reversal { id: row.id, revision: row.revision, standing: row.standing };
        if row.is_document { &mut found.1 } else { &mut found.0 }.push(reversal);
    }
    Ok(found)
}

/// One version of something that a changeset touched.
pub struct Touched<T> {
    pub content: T,
    /// The changeset that this version came in.
    pub changeset: Option<Name>,
    /// The item that the thing is sorted under.
    pub item: Option<Name>,
}

/// Each id's records together, in the order in which they came.
pub fn records<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    of: &Changeset,
) -> impl Stream<Item = sqlx::Result<Touched<Record>>> + use<'a> {
    let rows = query_file!("sql/changesets/records.sql", ledger, of.name.as_str(), of.first_commit, of.last_commit);
    rows.fetch(db).map_ok(|row| {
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
        let content = Record { source: row.source, reference: row.reference, note: row.note, ..content.into() };
        Touched { content, changeset: row.changeset, item: row.of_item }
    })
}

/// Each document's contents together, in the order in which they came.
pub async fn documents(db: &mut PgConnection, ledger: LedgerId, of: &Changeset) -> sqlx::Result<Vec<ContentId>> {
    query_file_as!(ContentId, "sql/changesets/documents.sql", ledger, of.name.as_str()).fetch_all(db).await
}

/// Each key's settings together, in the order in which they came.
pub fn settings<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    of: &Changeset,
) -> impl Stream<Item = sqlx::Result<Touched<(Key, Settings)>>> + use<'a> {
    query_file!("sql/changesets/settings.sql", ledger, of.name.as_str()).fetch(db).map_ok(|row| {
        let key = Key { item: row.item, location: row.location };
        let settings = row.threshold_changes.0.into_settings(row.opening, row.threshold);
        Touched { content: (key, settings), changeset: row.changeset, item: None }
    })
}

/// Likewise for items.
pub fn item_settings<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    of: &Changeset,
) -> impl Stream<Item = sqlx::Result<Touched<(Name, ItemSettings)>>> + use<'a> {
    query_file!("sql/changesets/item_settings.sql", ledger, of.name.as_str()).fetch(db).map_ok(|row| {
        let settings = row.revaluations.0.into_settings(row.method, row.unit_cost);
        Touched { content: (row.item, settings), changeset: row.changeset, item: None }
    })
}
