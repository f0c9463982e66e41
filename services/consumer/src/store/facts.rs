//! Facts, as batches read and write them. The caller holds the ledger's lock, so a row stays where it was found.

use std::ops::Range;

use futures_util::TryStreamExt;
use itertools::Itertools;
use refold_protocol::{Commit, Instant, Name, Quantity, Revision};
use sqlx::PgConnection;
use sqlx::types::Json;

use crate::gate::{Content, Fact, FactId};
use crate::progress::PassId;
use crate::stored::{KeyStateV1, ValuedV1, kind};

/// One scan along a run of days costs less than a probe for each, if they are at most this far apart.
const WIDEST_GAP_DAYS: i32 = 14;
const DELETED_AT_ONCE: i64 = 10_000;

/// One epoch of one ledger.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    pub ledger: i32,
    pub pass: PassId,
}

/// A row's `ctid`, which saves the update a second walk down the index.
pub type RowAddress = String;

/// Whether one scan should cover both.
pub fn is_near(one: &FactId, next: &FactId) -> bool {
    one.kind == next.kind && one.key == next.key && next.day <= one.day.plus(WIDEST_GAP_DAYS)
}

/// For each of the sorted ids, the stored fact if there is one.
pub async fn load(
    db: &mut PgConnection,
    scope: Scope,
    ids: &[FactId],
) -> sqlx::Result<Vec<Option<(RowAddress, Fact)>>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let runs = ids.chunk_by(is_near).collect_vec();
    let mut stored = runs.iter().map(|run| vec![None; run.len()]).collect_vec();
    let mut rows = sqlx::query_file!(
        "sql/load_facts.sql",
        scope.ledger,
        scope.pass,
        &runs.iter().map(|run| kind::number(run[0].kind)).collect_vec(),
        runs.iter().map(|run| &run[0].key.item).collect_vec() as _,
        runs.iter().map(|run| &run[0].key.location).collect_vec() as _,
        runs.iter().map(|run| run[0].day).collect_vec() as _,
        runs.iter().map(|run| run[run.len() - 1].day).collect_vec() as _,
    )
    .fetch(db);
    while let Some(row) = rows.try_next().await? {
        let run = row.run as usize - 1;
        // A scan also meets days between the wanted ones.
        let Ok(index) = runs[run].binary_search_by_key(&row.day, |id| id.day) else { continue };
        let state = row.state.map(|state| Box::new(state.0.into()));
        let valued = row.valuation.map(|valued| valued.0.into());
        let fact = Fact {
            version: row.version,
            content: Content { withdrawn: row.withdrawn, close: row.close, threshold: row.threshold, state, valued },
            committed_at: row.committed_at,
            cause: row.cause,
            cause_id: row.cause_id,
            cause_revision: row.cause_revision,
            earlier_version: row.earlier_version,
            earlier_close: row.earlier_close,
        };
        stored[run][index] = Some((row.address, fact));
    }
    Ok(stored.into_iter().flatten().collect())
}

/// Some facts as one array for each column.
#[derive(Default)]
struct Columns<'a> {
    version: Vec<Commit>,
    withdrawn: Vec<bool>,
    close: Vec<Option<Quantity>>,
    threshold: Vec<Option<Quantity>>,
    state: Vec<Option<Json<KeyStateV1>>>,
    committed_at: Vec<Instant>,
    cause: Vec<&'a str>,
    cause_id: Vec<Option<&'a Name>>,
    cause_revision: Vec<Option<Revision>>,
    earlier_version: Vec<Option<Commit>>,
    earlier_close: Vec<Option<Quantity>>,
    valuation: Vec<Option<Json<ValuedV1>>>,
}

impl<'a> Columns<'a> {
    fn of<T>(facts: &'a [(T, Fact)]) -> Self {
        let mut columns = Self::default();
        for (_, fact) in facts {
            columns.version.push(fact.version);
            columns.withdrawn.push(fact.content.withdrawn);
            columns.close.push(fact.content.close);
            columns.threshold.push(fact.content.threshold);
            columns.state.push(fact.content.state.as_deref().map(|state| Json(state.into())));
            columns.committed_at.push(fact.committed_at);
            columns.cause.push(&fact.cause);
            columns.cause_id.push(fact.cause_id.as_ref());
            columns.cause_revision.push(fact.cause_revision);
            columns.earlier_version.push(fact.earlier_version);
            columns.earlier_close.push(fact.earlier_close);
            columns.valuation.push(fact.content.valued.as_ref().map(|valued| Json(valued.into())));
        }
        columns
    }
}

pub async fn insert(db: &mut PgConnection, scope: Scope, facts: &[(&FactId, Fact)]) -> sqlx::Result<()> {
    if facts.is_empty() {
        return Ok(());
    }
    let columns = Columns::of(facts);
    sqlx::query_file!(
        "sql/insert_facts.sql",
        scope.ledger,
        scope.pass,
        &facts.iter().map(|(id, _)| kind::number(id.kind)).collect_vec(),
        facts.iter().map(|(id, _)| &id.key.item).collect_vec() as _,
        facts.iter().map(|(id, _)| &id.key.location).collect_vec() as _,
        facts.iter().map(|(id, _)| id.day).collect_vec() as _,
        &columns.version,
        &columns.withdrawn,
        columns.close as _,
        columns.threshold as _,
        columns.state as _,
        columns.committed_at as _,
        columns.cause as _,
        columns.cause_id as _,
        columns.cause_revision as _,
        columns.earlier_version as _,
        columns.earlier_close as _,
        columns.valuation as _,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Fails if a row is no longer at its address, so that the batch is sent again and no change is lost unseen.
pub async fn update(db: &mut PgConnection, scope: Scope, facts: &[(RowAddress, Fact)]) -> sqlx::Result<()> {
    if facts.is_empty() {
        return Ok(());
    }
    let columns = Columns::of(facts);
    let updated = sqlx::query_file!(
        "sql/update_facts.sql",
        scope.ledger,
        facts.iter().map(|(address, _)| address.as_str()).collect_vec() as _,
        &columns.version,
        &columns.withdrawn,
        columns.close as _,
        columns.threshold as _,
        columns.state as _,
        columns.committed_at as _,
        columns.cause as _,
        columns.cause_id as _,
        columns.cause_revision as _,
        columns.earlier_version as _,
        columns.earlier_close as _,
        columns.valuation as _,
    )
    .execute(db)
    .await?;
    if updated.rows_affected() != facts.len() as u64 {
        let detail = format!("only {} of {} facts were where they had been read", updated.rows_affected(), facts.len());
        return Err(sqlx::Error::Protocol(detail));
    }
    Ok(())
}

/// Deletes a few facts of some passes. False when none were left.
pub async fn delete_some(db: &mut PgConnection, ledger: i32, passes: &Range<PassId>) -> sqlx::Result<bool> {
    let delete = sqlx::query_file!("sql/delete_facts.sql", ledger, passes.start, passes.end, DELETED_AT_ONCE);
    Ok(delete.execute(db).await?.rows_affected() > 0)
}
