//! Listing a key's corrections.

use axum::extract::State;
use refold_api::ingest::Correction;
use refold_platform::http::{Paging, Path, Query, Reply, fill_page};
use refold_platform::{Problem, database, list};
use refold_protocol::{Commit, LedgerName};

use super::balances::OneKey;
use crate::corrections;
use crate::state::Shared;
use crate::store::ledgers;

list!(CorrectionList of Correction);

/// Each may hold two lists of 1,000 thresholds.
const MOST_ON_A_PAGE: usize = 100;

/// List one key's corrections
///
/// The commits that changed its past, the latest first and at most 100 to a page: amendments, cancellations, ends of
/// conflicts, late movements, settings of days that had passed, and reruns that restated something. A new movement is
/// late if it is dated before both the day of its commit and the key's last active day.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/corrections", tag = "read", params(OneKey, Paging),
    responses((status = OK, description = "A page", body = CorrectionList)))]
pub async fn list_corrections(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    Query(key): Query<OneKey>,
    Query(paging): Query<Paging>,
) -> Result<Reply, Problem> {
    let before = paging.after()?.unwrap_or(Commit::MAX);
    let limit = MOST_ON_A_PAGE.min(paging.fetch()? as usize - 1);
    let mut db = database::snapshot(&ingest.pool).await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    let found = corrections::of_key(&mut db, &head, &key.into(), before, limit + 1).await?;

    let count = found.len();
    let (data, _) = fill_page(futures_util::stream::iter(found.into_iter().take(limit).map(Ok))).await?;
    let next = data.last().filter(|_| data.len() < count).map(|last| Paging::cursor(&last.commit));
    Ok(Reply::ok(&CorrectionList { data, next }))
}
