//! Facts, as batches read and write them. The caller holds the ledger's lock, so a row stays where it was found.

use std::ops::Range;

use futures_util::TryStreamExt;
use refold_protocol::{Day, FactKind};
use sqlx::postgres::PgArguments;
use sqlx::query::Query;
use sqlx::{FromRow, PgConnection, Postgres, Row};

use crate::gate::{Fact, FactId};
use crate::progress::PassId;

/// One epoch of one ledger.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub ledger: i32,
    pub pass: PassId,
}

/// A row's `ctid`, which saves the update a second walk down the index.
pub type RowAddress = String;

/// The kinds in the order of their stored numbers.
pub const KINDS: [FactKind; 5] =
    [FactKind::Balance, FactKind::Alert, FactKind::Recovery, FactKind::Shortage, FactKind::Key];

pub fn number(kind: FactKind) -> i16 {
    KINDS.iter().take_while(|earlier| **earlier != kind).count() as i16
}

/// Whether one scan should cover both.
pub fn is_near(one: &FactId, next: &FactId) -> bool {
    (one.kind, &one.key) == (next.kind, &next.key) && next.day <= one.day.plus(14)
}

/// For each of the sorted ids, the stored fact if there is one. A correction restates a run of days, and one scan
/// along a run costs far less than a probe for each.
pub async fn load(
    db: &mut PgConnection,
    place: Place,
    ids: &[FactId],
) -> sqlx::Result<Vec<Option<(RowAddress, Fact)>>> {
    let mut stored = vec![None; ids.len()];
    let runs: Vec<_> = ids.chunk_by(is_near).collect();
    if runs.is_empty() {
        return Ok(stored);
    }
    let sql = "SELECT w.start, f.* FROM unnest($3::smallint[], $4::text[], $5::text[], $6::date[], $7::date[],
               $8::integer[])
                   AS w (kind, item, location, first, last, start),
               LATERAL (SELECT day, ctid::text, version, withdrawn, close, threshold, state, committed_at,
                               cause, cause_id, cause_revision, earlier_version, earlier_close
                        FROM view.facts WHERE (ledger, pass, kind, item, location) = ($1, $2, w.kind, w.item,
                          w.location)
                          AND day BETWEEN w.first AND w.last OFFSET 0) f";
    let starts =
        runs.iter().scan(0, |start, run| Some(std::mem::replace(start, *start + run.len() as i32))).collect::<Vec<_>>();
    let query = bind_ids(sqlx::query(sql), place, runs.iter().map(|run| &run[0]));
    let mut rows =
        query.bind(runs.iter().map(|run| run[run.len() - 1].day).collect::<Vec<_>>()).bind(&starts).fetch(db);
    while let Some(row) = rows.try_next().await? {
        let (start, day): (i32, Day) = (row.try_get(0)?, row.try_get(1)?);
        if let Ok(nth) =
            runs[starts.partition_point(|earlier| *earlier < start)].binary_search_by_key(&day, |id| id.day)
        {
            stored[start as usize + nth] = Some((row.try_get(2)?, Fact::from_row(&row)?));
        }
    }
    Ok(stored)
}

pub async fn insert(db: &mut PgConnection, place: Place, facts: &[(&FactId, Fact)]) -> sqlx::Result<()> {
    if facts.is_empty() {
        return Ok(());
    }
    let sql =
        "INSERT INTO view.facts (ledger, pass, kind, item, location, day, version, withdrawn, close, threshold, state,
                                       committed_at, cause, cause_id, cause_revision, earlier_version, earlier_close)
               SELECT $1, $2, unnest($3::smallint[]), unnest($4::text[]), unnest($5::text[]), unnest($6::date[]),
                      unnest($7::bigint[]), unnest($8::boolean[]), unnest($9::numeric[]), unnest($10::numeric[]),
                      unnest($11::jsonb[]), unnest($12::timestamptz[]), unnest($13::text[]), unnest($14::text[]),
                      unnest($15::bigint[]), unnest($16::bigint[]), unnest($17::numeric[])";
    let query = bind_ids(sqlx::query(sql), place, facts.iter().map(|(id, _)| *id));
    bind_facts(query, facts).execute(db).await.map(drop)
}

pub async fn update(db: &mut PgConnection, facts: &[(RowAddress, Fact)]) -> sqlx::Result<()> {
    if facts.is_empty() {
        return Ok(());
    }
    let sql = "UPDATE view.facts f SET version = w.version, withdrawn = w.withdrawn, close = w.close,
               threshold = w.threshold,
                   state = w.state, committed_at = w.committed_at, cause = w.cause, cause_id = w.cause_id,
                   cause_revision = w.cause_revision, earlier_version = w.earlier_version,
                     earlier_close = w.earlier_close
               FROM (SELECT unnest($1::text[]::tid[]), unnest($2::bigint[]), unnest($3::boolean[]),
                 unnest($4::numeric[]),
                            unnest($5::numeric[]), unnest($6::jsonb[]), unnest($7::timestamptz[]), unnest($8::text[]),
                            unnest($9::text[]), unnest($10::bigint[]), unnest($11::bigint[]), unnest($12::numeric[])
               ) AS w (address, version, withdrawn, close, threshold, state, committed_at, cause, cause_id,
                 cause_revision,
                       earlier_version, earlier_close)
               WHERE f.ctid = w.address";
    let addresses: Vec<_> = facts.iter().map(|(address, _)| address.as_str()).collect();
    bind_facts(sqlx::query(sql).bind(addresses), facts).execute(db).await.map(drop)
}

type Statement<'q> = Query<'q, Postgres, PgArguments>;

fn bind_ids<'q, 'a>(
    query: Statement<'q>,
    place: Place,
    ids: impl Iterator<Item = &'a FactId> + Clone,
) -> Statement<'q> {
    (query.bind(place.ledger).bind(place.pass))
        .bind(ids.clone().map(|id| number(id.kind)).collect::<Vec<_>>())
        .bind(ids.clone().map(|id| &id.key.item).collect::<Vec<_>>())
        .bind(ids.clone().map(|id| &id.key.location).collect::<Vec<_>>())
        .bind(ids.map(|id| id.day).collect::<Vec<_>>())
}

fn bind_facts<'q, T>(query: Statement<'q>, facts: &[(T, Fact)]) -> Statement<'q> {
    fn column<'a, T, C>(facts: &'a [(T, Fact)], field: impl Fn(&'a Fact) -> C) -> Vec<C> {
        facts.iter().map(|(_, fact)| field(fact)).collect()
    }
    query
        .bind(column(facts, |fact| fact.version))
        .bind(column(facts, |fact| fact.content.withdrawn))
        .bind(column(facts, |fact| fact.content.close))
        .bind(column(facts, |fact| fact.content.threshold))
        .bind(column(facts, |fact| fact.content.state.as_ref()))
        .bind(column(facts, |fact| fact.committed_at))
        .bind(column(facts, |fact| fact.cause.as_str()))
        .bind(column(facts, |fact| fact.cause_id.as_ref()))
        .bind(column(facts, |fact| fact.cause_revision))
        .bind(column(facts, |fact| fact.earlier_version))
        .bind(column(facts, |fact| fact.earlier_close))
}

/// Deletes a few facts of some passes. False when none were left.
pub async fn delete_some(db: &mut PgConnection, ledger: i32, passes: &Range<PassId>) -> sqlx::Result<bool> {
    let sql = "DELETE FROM view.facts WHERE ctid = ANY (ARRAY(
                   SELECT ctid FROM view.facts WHERE ledger = $1 AND pass >= $2 AND pass < $3
                     LIMIT 10000 FOR UPDATE SKIP LOCKED))";
    Ok(sqlx::query(sql).bind(ledger).bind(passes.start).bind(passes.end).execute(db).await?.rows_affected() > 0)
}
