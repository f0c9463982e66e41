//! Records, as the writer reads and adds them.

use refold_engine::{Leg, NewRecord};
use refold_protocol::{
    Commit, Day, Instant, Key, Movement, MovementType, Name, OccurredAt, Quantity, Record, Revision,
};
use sqlx::PgConnection;

use super::{LedgerId, Writes, column};
use crate::writer::Origin;

/// A row of `ledger.records`.
#[derive(Debug, sqlx::FromRow)]
pub struct RecordRow {
    id: Name,
    revision: Revision,
    #[sqlx(rename = "type")]
    kind: MovementType,
    item: Option<Name>,
    location: Option<Name>,
    to_location: Option<Name>,
    occurred_at: Option<Instant>,
    day: Option<Day>,
    quantity: Option<Quantity>,
    source: Option<String>,
    reference: Option<String>,
    note: Option<String>,
}

impl From<RecordRow> for Record {
    fn from(row: RecordRow) -> Self {
        let RecordRow { id, revision, kind, to_location, source, reference, note, .. } = row;
        let key = row.item.zip(row.location).map(|(item, location)| Key { item, location });
        let movement = key.zip(row.day.zip(row.quantity)).map(|(key, (day, quantity))| Movement {
            kind,
            key,
            to_location,
            occurred_at: occurred_at(row.occurred_at, day),
            day,
            quantity,
        });
        Self { id, revision, movement, source, reference, note }
    }
}

pub(super) fn occurred_at(instant: Option<Instant>, day: Day) -> OccurredAt {
    instant.map_or(OccurredAt::Date(day), OccurredAt::Instant)
}

/// For each of the sorted ids, its highest revision and every one from the given revision up.
pub async fn from_revisions(
    db: &mut PgConnection,
    ledger: LedgerId,
    ids: &[(&Name, Revision)],
) -> sqlx::Result<Vec<Record>> {
    let ids = &maybe_stored(db, ledger, ids).await?;
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let sql = "SELECT r.* FROM unnest($2::text[], $3::bigint[]) AS wanted (id, revision),
               LATERAL (SELECT revision FROM ledger.records WHERE ledger = $1 AND id = wanted.id
                 ORDER BY revision DESC LIMIT 1) top,
               LATERAL (SELECT * FROM ledger.records
                        WHERE ledger = $1 AND id = wanted.id
                          AND revision >= least(wanted.revision, top.revision) OFFSET 0) r";
    let query = sqlx::query_as(sql).bind(ledger).bind(column(ids, |id| id.0)).bind(column(ids, |id| id.1));
    Ok(query.fetch_all(db).await?.into_iter().map(|row: RecordRow| row.into()).collect())
}

/// Sources mostly number their movements in order, so one probe can show that a whole stretch of ids is new.
async fn maybe_stored<'a>(
    db: &mut PgConnection,
    ledger: LedgerId,
    ids: &[(&'a Name, Revision)],
) -> sqlx::Result<Vec<(&'a Name, Revision)>> {
    const STRETCH: usize = 64;
    if ids.len() <= 2 * STRETCH {
        return Ok(ids.to_vec());
    }
    let sql = "SELECT w.place - 1 FROM unnest($2::text[], $3::text[]) WITH ORDINALITY AS w (first, last, place),
               LATERAL (SELECT FROM ledger.records WHERE ledger = $1 AND id BETWEEN w.first AND w.last LIMIT 1) r";
    let stretches: Vec<_> = ids.chunks(STRETCH).collect();
    let occupied: Vec<i64> = (sqlx::query_scalar(sql).bind(ledger))
        .bind(column(&stretches, |ids| ids[0].0))
        .bind(column(&stretches, |ids| ids[ids.len() - 1].0))
        .fetch_all(db)
        .await?;
    Ok(occupied.into_iter().flat_map(|place| stretches[place as usize]).copied().collect())
}

/// `origins` has an entry for each request of the group.
pub fn insert(writes: &mut Writes, commit: Commit, new: &[NewRecord], origins: &[&Origin]) {
    if new.is_empty() {
        return;
    }
    let sql = "INSERT INTO ledger.records (ledger, commit, id, revision, variant, type, item, location, to_location,
                                           occurred_at, day, quantity, source, reference, note, sender, override)
               SELECT id, $1, unnest($2::text[]), unnest($3::bigint[]), unnest($4::integer[]),
                      unnest($5::text[])::ledger.movement_type, unnest($6::text[]), unnest($7::text[]),
                      unnest($8::text[]), unnest($9::timestamptz[]), unnest($10::date[]), unnest($11::numeric[]),
                      unnest($12::text[]), unnest($13::text[]), unnest($14::text[]), unnest($15::text[]),
                      unnest($16::text[]) FROM head";
    let movements = column(new, |new| new.record.movement.as_ref());
    writes
        .add("records", sql)
        .bind(commit)
        .bind(column(new, |new| &new.record.id))
        .bind(column(new, |new| new.record.revision))
        .bind(column(new, |new| new.variant as i32))
        .bind(column(&movements, |movement| movement.map_or(MovementType::Cancel, |m| m.kind)))
        .bind(column(&movements, |movement| movement.map(|m| &m.key.item)))
        .bind(column(&movements, |movement| movement.map(|m| &m.key.location)))
        .bind(column(&movements, |movement| movement.and_then(|m| m.to_location.as_ref())))
        .bind(column(&movements, |movement| movement.and_then(|m| m.occurred_at.instant())))
        .bind(column(&movements, |movement| movement.map(|m| m.day)))
        .bind(column(&movements, |movement| movement.map(|m| m.quantity)))
        .bind(column(new, |new| new.record.source.as_deref()))
        .bind(column(new, |new| new.record.reference.as_deref()))
        .bind(column(new, |new| new.record.note.as_deref()))
        .bind(column(new, |new| origins[new.request].sender.as_ref()))
        .bind(column(new, |new| origins[new.request].override_reason.as_deref()));
}

/// Some days of one key. `place` is the caller's, and comes back with each leg.
pub struct Days<'a> {
    pub place: usize,
    pub key: &'a Key,
    pub first: Day,
    pub last: Day,
}

/// The legs of the movements that apply on those days.
pub async fn legs(db: &mut PgConnection, ledger: LedgerId, wanted: &[Days<'_>]) -> sqlx::Result<Vec<(usize, Leg)>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    // The order picks the index. To a planner that last saw the table empty, any would do.
    let sql = "SELECT w.place, leg.* FROM unnest($2::bigint[], $3::text[], $4::text[], $5::date[], $6::date[])
                   AS w (place, item, location, first, last),
               LATERAL ((SELECT id, type, occurred_at, day, quantity, false FROM ledger.movements
                         WHERE (ledger, item, location) = ($1, w.item, w.location)
                           AND day BETWEEN w.first AND w.last ORDER BY day)
                        UNION ALL
                        (SELECT id, type, occurred_at, day, quantity, true FROM ledger.movements
                         WHERE (ledger, item, to_location) = ($1, w.item, w.location)
                           AND day BETWEEN w.first AND w.last ORDER BY day)) leg";
    let rows: Vec<(i64, _, _, _, _, _, _)> = sqlx::query_as(sql)
        .bind(ledger)
        .bind(column(wanted, |days| days.place as i64))
        .bind(column(wanted, |days| &days.key.item))
        .bind(column(wanted, |days| &days.key.location))
        .bind(column(wanted, |days| days.first))
        .bind(column(wanted, |days| days.last))
        .fetch_all(db)
        .await?;
    let leg = |(place, id, kind, instant, day, quantity, arriving)| {
        (place as usize, Leg::new(id, kind, occurred_at(instant, day), day, quantity, arriving))
    };
    Ok(rows.into_iter().map(leg).collect())
}

/// The sorted ids whose highest revision has several contents, one of which names the key.
pub async fn conflicts_on(db: &mut PgConnection, ledger: LedgerId, key: &Key) -> sqlx::Result<Vec<Name>> {
    let sql = "SELECT DISTINCT m.id FROM ledger.mentions m,
               LATERAL (SELECT revision, variant FROM ledger.records WHERE ledger = $1 AND id = m.id
                        ORDER BY revision DESC, variant DESC LIMIT 1) top
               WHERE m.ledger = $1 AND m.item = $2 AND m.location = $3 AND m.revision = top.revision AND top.variant > 0
               ORDER BY m.id";
    sqlx::query_scalar(sql).bind(ledger).bind(&key.item).bind(&key.location).fetch_all(db).await
}
