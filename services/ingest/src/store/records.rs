//! Records, as the engine asks for them.

use futures_util::TryStreamExt;
use itertools::Itertools;
use refold_engine::{ConflictsWanted, Fate, Leg, Mention, Neighbour, Span};
use refold_protocol::{Day, Instant, Key, Movement, MovementType, Name, OccurredAt, Price, Quantity, Record, Revision};
use sqlx::{PgConnection, query_file, query_file_as, query_file_scalar, query_scalar};

use super::{LedgerId, column};

/// The columns of `ledger.records` that make a record's content.
pub(super) struct ContentRow {
    pub id: Name,
    pub revision: Revision,
    pub kind: MovementType,
    pub item: Option<Name>,
    pub location: Option<Name>,
    pub to_location: Option<Name>,
    pub occurred_at: Option<Instant>,
    pub day: Option<Day>,
    pub quantity: Option<Quantity>,
    pub unit_cost: Option<Quantity>,
    pub cost: Option<Quantity>,
}

impl From<ContentRow> for Record {
    fn from(row: ContentRow) -> Self {
        let movement = || {
            Some(Movement {
                kind: row.kind,
                key: Key { item: row.item?, location: row.location? },
                to_location: row.to_location,
                occurred_at: occurred_at(row.occurred_at, row.day?),
                day: row.day?,
                quantity: row.quantity?,
                price: Price::of(row.unit_cost, row.cost),
            })
        };
        Self { movement: movement(), ..Self::cancel(row.id, row.revision) }
    }
}

/// A record with a plain date has no instant.
pub(super) fn occurred_at(instant: Option<Instant>, day: Day) -> OccurredAt {
    instant.map_or(OccurredAt::Date(day), OccurredAt::Instant)
}

/// For each of the sorted ids, its highest revision and every one from the given revision up.
pub async fn revisions(
    db: &mut PgConnection,
    ledger: LedgerId,
    ids: &[(&Name, Revision)],
) -> sqlx::Result<Vec<Record>> {
    let wanted = maybe_stored(db, ledger, ids).await?;
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let ids = column(&wanted, |(id, _)| id.as_str());
    let lowest = column(&wanted, |(_, revision)| revision.number());
    query_file_as!(ContentRow, "sql/records/revisions.sql", ledger, ids as _, &lowest)
        .fetch(db)
        .map_ok(Record::from)
        .try_collect()
        .await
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
    let stretches: Vec<_> = ids.chunks(STRETCH).collect();
    let firsts = column(&stretches, |ids| ids[0].0.as_str());
    let lasts = column(&stretches, |ids| ids[ids.len() - 1].0.as_str());
    let occupied = query_scalar!(
        r#"SELECT stretch.place - 1 AS "place!"
           FROM unnest($2::text[], $3::text[]) WITH ORDINALITY AS stretch (first, last, place),
           LATERAL (SELECT FROM ledger.records WHERE ledger = $1 AND id BETWEEN stretch.first AND stretch.last LIMIT 1) r"#,
        ledger,
        firsts as _,
        lasts as _,
    );
    let occupied = occupied.fetch_all(db).await?;
    Ok(occupied.into_iter().flat_map(|place| stretches[place as usize]).copied().collect())
}

/// The records of other ids that may be twins of this one's.
pub async fn neighbours(db: &mut PgConnection, ledger: LedgerId, id: &Name) -> sqlx::Result<Vec<Neighbour>> {
    let mut neighbours = Vec::new();
    for fate in [Fate::Applying, Fate::Cancelled] {
        let is_cancelled = fate == Fate::Cancelled;
        let rows = query_file_as!(ContentRow, "sql/records/neighbours.sql", ledger, id.as_str(), is_cancelled);
        let rows = rows.fetch_all(&mut *db).await?;
        neighbours.extend(rows.into_iter().map(|row| Neighbour { record: row.into(), fate }));
    }
    Ok(neighbours)
}

/// The legs that apply on some days of some keys, in the order asked.
pub async fn legs(
    db: &mut PgConnection,
    ledger: LedgerId,
    wanted: &[(Key, Span)],
) -> sqlx::Result<Vec<(Key, Span, Vec<Leg>)>> {
    let mut found = wanted.iter().map(|(key, span)| (key.clone(), *span, Vec::new())).collect_vec();
    if wanted.is_empty() {
        return Ok(found);
    }
    let items = column(wanted, |(key, _)| key.item.as_str());
    let locations = column(wanted, |(key, _)| key.location.as_str());
    let firsts = column(wanted, |(_, span)| span.first);
    let lasts = column(wanted, |(_, span)| span.last);
    let mut rows =
        query_file!("sql/records/legs.sql", ledger, items as _, locations as _, firsts as _, lasts as _).fetch(db);
    while let Some(row) = rows.try_next().await? {
        let when = occurred_at(row.occurred_at, row.day);
        let (_, _, legs) = &mut found[row.place as usize - 1];
        legs.push(Leg::new(row.id, row.kind, when, row.day, row.quantity, row.arriving));
    }
    Ok(found)
}

pub async fn legs_of(db: &mut PgConnection, ledger: LedgerId, key: &Key, span: Span) -> sqlx::Result<Vec<Leg>> {
    let found = legs(db, ledger, &[(key.clone(), span)]).await?;
    Ok(found.into_iter().flat_map(|(_, _, legs)| legs).collect())
}

/// The id and the day of each record that blocks a key, by id.
pub async fn contested(db: &mut PgConnection, ledger: LedgerId, key: &Key) -> sqlx::Result<Vec<(Name, Day)>> {
    query_file!("sql/records/contested.sql", ledger, key.item.as_str(), key.location.as_str())
        .fetch(db)
        .map_ok(|row| (row.id, row.day))
        .try_collect()
        .await
}

pub async fn next_conflicts(
    db: &mut PgConnection,
    ledger: LedgerId,
    wanted: &ConflictsWanted,
) -> sqlx::Result<Vec<Name>> {
    let ConflictsWanted { key, from, limit } = wanted;
    query_file_scalar!(
        "sql/records/next_conflicts.sql",
        ledger,
        key.item.as_str(),
        key.location.as_str(),
        from.as_str(),
        *limit as i64,
    )
    .fetch_all(db)
    .await
}

/// The keys that any revision of these ids names.
pub async fn mentions(db: &mut PgConnection, ledger: LedgerId, ids: &[&Name]) -> sqlx::Result<Vec<Mention>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    query_file!("sql/records/mentions.sql", ledger, ids as _)
        .fetch(db)
        .map_ok(|row| Mention {
            id: row.id,
            key: Key { item: row.item, location: row.location },
            is_blocked: row.is_blocked,
        })
        .try_collect()
        .await
}
