//! Records, as people ask for them: with when they came and from whom.

use futures_util::{Stream, TryStreamExt};
use refold_platform::http::{DayFilter, KeyFilter};
use refold_protocol::{Commit, Day, Instant, Key, MovementType, Name, Quantity, Receipt, Record, StoredRecord};
use sqlx::PgConnection;

use super::LedgerId;
use super::records::{RecordRow, occurred_at};
use crate::replies::Duplicates;

#[derive(sqlx::FromRow)]
struct Row {
    #[sqlx(flatten)]
    record: RecordRow,
    #[sqlx(flatten)]
    receipt: Receipt,
}

impl From<Row> for StoredRecord {
    fn from(Row { record, receipt }: Row) -> Self {
        Self { record: Record::from(record).into(), receipt }
    }
}

fn stored(rows: Vec<Row>) -> Vec<StoredRecord> {
    rows.into_iter().map(Into::into).collect()
}

/// A place in a list of movements: item, location, day, id.
pub type Place = (Name, Name, Day, Name);

#[derive(Default)]
pub struct Selection<'a> {
    pub key: KeyFilter,
    pub days: DayFilter,
    pub source: Option<&'a str>,
    pub reference: Option<&'a str>,
    pub after: Option<Place>,
}

/// Applying movements. A transfer matches both its locations.
pub fn applying<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    selection: Selection<'a>,
    limit: Option<i64>,
) -> impl Stream<Item = sqlx::Result<StoredRecord>> + use<'a> {
    let sql =
        "SELECT m.*, (SELECT committed_at FROM ledger.commits c WHERE (c.ledger, c.commit) = (m.ledger, m.commit))
               FROM ledger.movements m
               WHERE ledger = $1 AND ($2::text IS NULL OR item = $2)
                 AND ($3::text IS NULL OR $3 IN (location, to_location))
                 AND day BETWEEN $4 AND $5 AND ($6::text IS NULL OR source = $6)
                   AND ($7::text IS NULL OR reference = $7)
                 AND ($8::text IS NULL OR (item, location, day) >= ($8, $9, $10)
                   AND (item, location, day, id) > ($8, $9, $10, $11))
               ORDER BY item, location, day, id LIMIT $12";
    let Selection { key, days, source, reference, after } = selection;
    let after = after.as_ref();
    (sqlx::query_as(sql).bind(ledger).bind(key.item).bind(key.location).bind(days.first()).bind(days.last()))
        .bind(source)
        .bind(reference)
        .bind(after.map(|place| place.0.clone()))
        .bind(after.map(|place| place.1.clone()))
        .bind(after.map(|place| place.2))
        .bind(after.map(|place| place.3.clone()))
        .bind(limit)
        .fetch(db)
        .map_ok(|row: Row| row.into())
}

/// Every record of some ids, by id and revision.
pub async fn revisions(db: &mut PgConnection, ledger: LedgerId, ids: &[Name]) -> sqlx::Result<Vec<StoredRecord>> {
    let sql = "SELECT r.*, c.committed_at FROM ledger.records r JOIN ledger.commits c USING (ledger, commit)
               WHERE ledger = $1 AND id = ANY ($2) ORDER BY id, revision, variant";
    sqlx::query_as(sql).bind(ledger).bind(ids).fetch_all(db).await.map(stored)
}

/// Every record up to a commit, by id and revision.
pub fn history(
    db: &mut PgConnection,
    ledger: LedgerId,
    through: Commit,
) -> impl Stream<Item = sqlx::Result<StoredRecord>> {
    let sql = "SELECT r.*, c.committed_at FROM ledger.records r JOIN ledger.commits c USING (ledger, commit)
               WHERE ledger = $1 AND commit <= $2 ORDER BY id, revision, variant";
    sqlx::query_as(sql).bind(ledger).bind(through).fetch(db).map_ok(|row: Row| row.into())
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
    let sql = "SELECT r.*, c.committed_at FROM ledger.records r JOIN ledger.commits c USING (ledger, commit)
               WHERE ledger = $1 AND commit = ANY ($5)
                 AND NOT EXISTS (SELECT FROM ledger.records higher WHERE (higher.ledger, higher.id) = (r.ledger, r.id)
                                 AND higher.revision > r.revision AND higher.commit <= r.commit)
                 AND EXISTS (SELECT FROM ledger.mentions m
                             WHERE (m.ledger, m.item, m.location, m.id) = ($1, $2, $3, r.id) AND m.day <= $4
                               AND m.revision IN (r.revision, (SELECT max(revision) FROM ledger.records old
                                                  WHERE (old.ledger, old.id) = (r.ledger, r.id)
                                                    AND old.commit < r.commit)))
               ORDER BY commit DESC, day DESC, id, variant LIMIT $6";
    let query =
        sqlx::query_as(sql).bind(ledger).bind(&key.item).bind(&key.location).bind(day).bind(commits).bind(limit);
    query.fetch_all(db).await.map(stored)
}

/// The ids that block the matching keys, in order.
pub async fn conflicting(
    db: &mut PgConnection,
    ledger: LedgerId,
    key: &KeyFilter,
    after: Option<Name>,
    limit: i64,
) -> sqlx::Result<Vec<Name>> {
    let sql = r#"SELECT DISTINCT id COLLATE "C" FROM ledger.keys, jsonb_array_elements_text(conflicts) AS id
                 WHERE ledger = $1 AND conflicts <> '[]' AND ($2::text IS NULL OR item = $2)
                   AND ($3::text IS NULL OR location = $3) AND id COLLATE "C" > coalesce($4, '')
                 ORDER BY 1 LIMIT $5"#;
    sqlx::query_scalar(sql).bind(ledger).bind(&key.item).bind(&key.location).bind(after).bind(limit).fetch_all(db).await
}

/// Applying movements that have the same content under different ids.
pub async fn duplicates(
    db: &mut PgConnection,
    ledger: LedgerId,
    selection: Selection<'_>,
    limit: i64,
) -> sqlx::Result<Vec<Duplicates>> {
    type Group = (Name, Name, Day, MovementType, Option<Name>, Option<Instant>, Quantity, Vec<Name>);
    let sql = "SELECT item, location, day, type, to_location, occurred_at, quantity, array_agg(id ORDER BY id)
               FROM ledger.movements
               WHERE ledger = $1 AND ($2::text IS NULL OR item = $2)
                 AND ($3::text IS NULL OR $3 IN (location, to_location))
                 AND day BETWEEN $4 AND $5 AND ($6::text IS NULL OR (item, location, day) >= ($6, $7, $8))
               GROUP BY item, location, day, type, to_location, occurred_at, quantity
               HAVING count(*) > 1 AND ($6::text IS NULL OR (item, location, day, min(id)) > ($6, $7, $8, $9))
               ORDER BY item, location, day, min(id) LIMIT $10";
    let Selection { key, days, after, .. } = selection;
    let after = after.as_ref();
    let groups: Vec<Group> = (sqlx::query_as(sql).bind(ledger).bind(key.item).bind(key.location))
        .bind(days.first())
        .bind(days.last())
        .bind(after.map(|place| &place.0))
        .bind(after.map(|place| &place.1))
        .bind(after.map(|place| place.2))
        .bind(after.map(|place| &place.3))
        .bind(limit)
        .fetch_all(db)
        .await?;
    let read = |(item, location, day, kind, to_location, instant, quantity, ids): Group| Duplicates {
        ids,
        kind,
        item,
        location,
        to_location,
        occurred_at: occurred_at(instant, day),
        day,
        quantity,
    };
    Ok(groups.into_iter().map(read).collect())
}
