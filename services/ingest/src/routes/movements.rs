//! Reading movements, and those that need a second look.

use axum::extract::State;
use futures_util::TryStreamExt;
use itertools::Itertools;
use refold_platform::http::{DayFilter, KeyFilter, Paging, Path, Query, Reply};
use refold_platform::{Problem, database, list};
use refold_protocol::{LedgerName, MovementType, Name, Record, StoredRecord};
use serde::Deserialize;
use utoipa::IntoParams;

use super::Shared;
use super::replies::{Conflict, Duplicates, MovementHistory, MovementState};
use crate::store::ledgers;
use crate::store::movements::{self, Selection};

list!(MovementList of StoredRecord);
list!(ConflictList of Conflict);
list!(DuplicatesList of Duplicates);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Provenance {
    /// Only this feed.
    source: Option<String>,
    /// Only this document.
    reference: Option<String>,
}

/// List applying movements
///
/// `location` matches both ends of a transfer.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/movements", tag = "read", params(KeyFilter, DayFilter, Provenance,
    Paging),
    responses((status = OK, description = "A page", body = MovementList)))]
pub async fn list_movements(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    Query(key): Query<KeyFilter>,
    Query(days): Query<DayFilter>,
    Query(Provenance { source, reference }): Query<Provenance>,
    Query(paging): Query<Paging>,
) -> Result<Reply, Problem> {
    let selection =
        Selection { key, days, source: source.as_deref(), reference: reference.as_deref(), after: paging.after()? };
    let mut db = ingest.pool.acquire().await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    let mut data: Vec<_> =
        movements::applying(&mut db, head.id, selection, Some(paging.fetch()?)).try_collect().await?;
    let next = paging.cut(&mut data, |StoredRecord { record, .. }| {
        (record.item.clone(), record.location.clone(), record.day, record.id.clone())
    });
    Ok(Reply::ok(&MovementList { data, next }))
}

/// Read one movement with every revision
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/movements/{id}", tag = "read",
    params(("id" = String, Path, example = "I1")),
    responses((status = OK, description = "The movement", body = MovementHistory)))]
pub async fn get_movement(
    State(ingest): Shared,
    Path((ledger, id)): Path<(LedgerName, Name)>,
) -> Result<Reply, Problem> {
    let mut db = ingest.pool.acquire().await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    let revisions = movements::revisions(&mut db, head.id, std::slice::from_ref(&id)).await?;
    let (revision, state) = match top(&revisions) {
        [] => return Err(no_movement(&id)),
        [only] if only.record.kind == MovementType::Cancel => (only.record.revision, MovementState::Cancelled),
        [only] => (only.record.revision, MovementState::Applied),
        [first, ..] => (first.record.revision, MovementState::Conflict),
    };
    Ok(Reply::ok(&MovementHistory { id, revision, state, revisions }))
}

pub(super) fn no_movement(id: &Name) -> Problem {
    Problem::not_found("movement_not_found", format!("no record has the id {id:?}"))
}

/// The contents of the highest revision among one id's sorted records.
fn top(revisions: &[StoredRecord]) -> &[StoredRecord] {
    revisions.chunk_by(|one, other| one.record.revision == other.record.revision).next_back().unwrap_or_default()
}

/// List open conflicts
///
/// In the order of their ids. Send a higher revision to end one.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/conflicts", tag = "read", params(KeyFilter, Paging),
    responses((status = OK, description = "A page", body = ConflictList)))]
pub async fn list_conflicts(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    Query(key): Query<KeyFilter>,
    Query(paging): Query<Paging>,
) -> Result<Reply, Problem> {
    let mut db = database::snapshot(&ingest.pool).await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    let mut ids = movements::conflicting(&mut db, head.id, &key, paging.after()?, paging.fetch()?).await?;
    let next = paging.cut(&mut ids, Name::clone);
    let records = movements::revisions(&mut db, head.id, &ids).await?;
    let conflict = |contents: &[StoredRecord]| {
        let records = contents.iter().filter_map(|stored| Record::try_from(stored.record.clone()).ok());
        let keys = records.flat_map(|record| record.keys().collect_vec()).sorted().dedup().collect();
        Conflict {
            id: contents[0].record.id.clone(),
            revision: contents[0].record.revision,
            keys,
            contents: contents.to_vec(),
        }
    };
    let data = records.chunk_by(|one, other| one.record.id == other.record.id).map(top).map(conflict).collect();
    Ok(Reply::ok(&ConflictList { data, next }))
}

/// List suspected double entries
///
/// Applying movements with different ids and the same content. A `duplicate` rerun cancels one.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/duplicates", tag = "read", params(KeyFilter, DayFilter, Paging),
    responses((status = OK, description = "A page", body = DuplicatesList)))]
pub async fn list_duplicates(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    Query(key): Query<KeyFilter>,
    Query(days): Query<DayFilter>,
    Query(paging): Query<Paging>,
) -> Result<Reply, Problem> {
    let selection = Selection { key, days, after: paging.after()?, ..Selection::default() };
    let mut db = ingest.pool.acquire().await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    let mut data = movements::duplicates(&mut db, head.id, selection, paging.fetch()?).await?;
    let next =
        paging.cut(&mut data, |group| (group.item.clone(), group.location.clone(), group.day, group.ids[0].clone()));
    Ok(Reply::ok(&DuplicatesList { data, next }))
}
