//! Reading movements and their revisions.

use axum::extract::State;
use refold_platform::http::{DayFilter, KeyFilter, Paging, Path, Query, Reply};
use refold_platform::{Problem, database, list};
use refold_protocol::{LedgerName, MovementType, Name, StoredRecord};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::problems::no_movement;
use crate::state::Shared;
use crate::store::ledgers;
use crate::store::movements::{self, Highest, Selection};
use refold_api::ingest::{MovementHistory, MovementState};

list!(MovementList of StoredRecord);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SourceFilter {
    /// Only this feed.
    source: Option<String>,
    /// Only this document.
    reference: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RevisionPaging {
    /// Records on a page, 10,000 unless given.
    #[param(minimum = 1, maximum = 10_000)]
    limit: Option<i64>,
    /// The `next` of the page before.
    cursor: Option<String>,
}

/// List applying movements
///
/// `location` matches both ends of a transfer.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/movements", tag = "read",
    params(KeyFilter, DayFilter, SourceFilter, Paging),
    responses((status = OK, description = "A page", body = MovementList)))]
pub async fn list_movements(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    Query(key): Query<KeyFilter>,
    Query(days): Query<DayFilter>,
    Query(SourceFilter { source, reference }): Query<SourceFilter>,
    Query(paging): Query<Paging>,
) -> Result<Reply, Problem> {
    let after = paging.after()?;
    let selection = Selection { key, days, source: source.as_deref(), reference: reference.as_deref(), after };
    let mut db = ingest.pool.acquire().await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    let applying = movements::applying(&mut db, head.id, selection, Some(paging.fetch()?));
    let cursor = |StoredRecord { record, .. }: &StoredRecord| {
        (record.item.clone(), record.location.clone(), record.day, record.id.clone())
    };
    let (data, next) = paging.read(applying, cursor).await?;
    Ok(Reply::ok(&MovementList { data, next }))
}

/// Read one movement with its revisions
///
/// `revision` and `state` are about the highest revision, on every page.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/movements/{id}", tag = "read",
    params(("id" = String, Path, example = "I1"), RevisionPaging),
    responses((status = OK, description = "The movement", body = MovementHistory)))]
pub async fn get_movement(
    State(ingest): Shared,
    Path((ledger, id)): Path<(LedgerName, Name)>,
    Query(RevisionPaging { limit, cursor }): Query<RevisionPaging>,
) -> Result<Reply, Problem> {
    let paging = Paging { limit: limit.or(Some(10_000)), cursor };
    let mut db = database::snapshot(&ingest.pool).await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    let highest = movements::highest(&mut db, head.id, &id).await?.ok_or_else(|| no_movement(&id))?;
    let state = match highest {
        Highest { is_contested: true, .. } => MovementState::Conflict,
        Highest { kind: MovementType::Cancel, .. } => MovementState::Cancelled,
        _ => MovementState::Applied,
    };
    let records = movements::revisions(&mut db, head.id, &id, paging.after()?, paging.fetch()?);
    let (page, next) = paging.read(records, |(cursor, _)| *cursor).await?;
    let revisions = page.into_iter().map(|(_, record)| record).collect();
    Ok(Reply::ok(&MovementHistory { id, revision: highest.revision, state, revisions, next }))
}
