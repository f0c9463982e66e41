//! Listing suspected double entries.

use axum::extract::State;
use refold_platform::http::{DayFilter, KeyFilter, Paging, Path, Query, Reply};
use refold_platform::{Problem, list};
use refold_protocol::LedgerName;

use crate::state::Shared;
use crate::store::{duplicates, ledgers};
use refold_api::ingest::Duplicates;

list!(DuplicatesList of Duplicates);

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
    let mut db = ingest.pool.acquire().await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    let mut data = duplicates::list(&mut db, head.id, &key, days, paging.after()?, paging.fetch()?).await?;
    let next = paging.cut(&mut data, duplicates::cursor);
    Ok(Reply::ok(&DuplicatesList { data, next }))
}
