//! Deleting a ledger.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use refold_platform::access::{Caller, REFRESH};
use refold_platform::http::{Path, Query, Reply, Submission};
use refold_platform::{Problem, idempotency};
use refold_protocol::{Invalid, LedgerName};
use serde::Deserialize;
use sqlx::PgPool;
use tokio::time::{sleep, timeout};
use utoipa::IntoParams;

use crate::purger;
use crate::state::Shared;
use crate::store::deletions;

/// How long a request waits for the purge and for the view.
const PATIENCE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Confirmation {
    /// The ledger's name once more.
    #[param(value_type = String, required = true)]
    confirm: Option<String>,
}

/// Delete a ledger
///
/// For good, with its records, events and subscriptions. Tokens that are confined to it are revoked. After either
/// reply the name can be used again. `default` always exists, so an empty ledger takes its place.
#[utoipa::path(delete, path = "/v1/ledgers/{ledger}", tag = "ledgers", security(("token" = ["admin"])),
    params(Confirmation),
    responses((status = NO_CONTENT, description = "Deleted. Its rows are gone, and the view has dropped it"),
              (status = ACCEPTED, description = "Deleted. Its rows are still going, or the view is still to be told")))]
pub async fn delete_ledger(
    State(ingest): Shared,
    Path(name): Path<LedgerName>,
    Query(Confirmation { confirm }): Query<Confirmation>,
    caller: Caller,
    submission: Submission,
) -> Result<StatusCode, Problem> {
    if confirm.as_deref() != Some(name.as_str()) {
        let rule = format!("must repeat the ledger's name: ?confirm={name} deletes it for good");
        return Err(Problem::parameter("confirm", Invalid::new("not_confirmed", rule)));
    }
    idempotency::once(&ingest.pool, submission.claim.as_ref(), async |db| {
        deletions::delete(db, &name, caller.name()).await?;
        Ok(Reply::no_content())
    })
    .await?;
    tracing::info!(ledger = %name, sender = caller.name().map(LedgerName::as_str), "a ledger was deleted");

    // Every replica forgets the ledger's tokens and its zone in this time.
    sleep(REFRESH * 2).await;
    match timeout(PATIENCE, finish(&ingest.pool, &name)).await {
        Ok(Ok(())) => Ok(StatusCode::NO_CONTENT),
        // The purger and the relay go on with it.
        Ok(Err(_)) | Err(_) => Ok(StatusCode::ACCEPTED),
    }
}

async fn finish(pool: &PgPool, name: &LedgerName) -> sqlx::Result<()> {
    purger::purge(pool).await?;
    while deletions::is_undelivered(&mut *pool.acquire().await?, name).await? {
        sleep(POLL).await;
    }
    Ok(())
}
