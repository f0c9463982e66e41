//! Reading movements and their revisions.

use axum::extract::State;
use axum::response::Response;
use refold_platform::http::{DayFilter, KeyFilter, Paging, Path, Query, Reply};
use refold_platform::{Problem, database, list};
use refold_protocol::{LedgerName, MovementType, Name, StoredRecord};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::precondition::tagged;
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
    pub source: Option<String>,
    /// Only this reference.
    pub reference: Option<String>,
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

impl From<RevisionPaging> for Paging {
    fn from(RevisionPaging { limit, cursor }: RevisionPaging) -> Self {
        Self { limit: limit.or(Some(10_000)), cursor }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Including {
    /// `cancelled` adds each cancelled movement, with its last content and `"cancelled": true`.
    #[param(inline)]
    include: Option<Included>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Included {
    Cancelled,
}

/// List applying movements
///
/// `location` matches both ends of a transfer.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/movements", tag = "read",
    params(KeyFilter, DayFilter, SourceFilter, Including, Paging),
    responses((status = OK, description = "A page", body = MovementList)))]
pub async fn list_movements(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    Query(key): Query<KeyFilter>,
    Query(days): Query<DayFilter>,
    Query(SourceFilter { source, reference }): Query<SourceFilter>,
    Query(Including { include }): Query<Including>,
    Query(paging): Query<Paging>,
) -> Result<Reply, Problem> {
    let after = paging.after()?;
    let with_cancelled = include.is_some();
    let selection =
        Selection { key, days, source: source.as_deref(), reference: reference.as_deref(), with_cancelled, after };
    let mut db = database::snapshot(&ingest.pool).await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    let applying = movements::applying(&mut db, head.id, selection, Some(paging.fetch()?));
    let cursor = |StoredRecord { record, .. }: &StoredRecord| {
        (record.item.clone(), record.location.clone(), record.day, record.id.clone())
    };
    let (mut data, next) = paging.read(applying, cursor).await?;
    if with_cancelled {
        let ids: Vec<_> = data.iter().map(|stored| &stored.record.id).collect();
        let cancelled = movements::cancelled(&mut db, head.id, &ids).await?;
        for stored in &mut data {
            stored.cancelled = cancelled.contains(&stored.record.id).then_some(true);
        }
    }
    Ok(Reply::ok(&MovementList { data, next }))
}

/// Read one movement with its revisions
///
/// `revision`, `state` and the `ETag` are about the highest revision, on every page.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/movements/{id}", tag = "read",
    params(("id" = String, Path, example = "I1"), RevisionPaging),
    responses((status = OK, description = "The movement", body = MovementHistory,
        headers(("ETag" = String, description = "The highest revision, for `If-Match`")))))]
pub async fn get_movement(
    State(ingest): Shared,
    Path((ledger, id)): Path<(LedgerName, Name)>,
    Query(paging): Query<RevisionPaging>,
) -> Result<Response, Problem> {
    let paging = Paging::from(paging);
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
    let revision = highest.revision;
    Ok(tagged(revision, Reply::ok(&MovementHistory { id, revision, state, revisions, next })))
}
