//! Records that were set aside.

use axum::extract::State;
use refold_platform::access::Caller;
use refold_platform::http::{Paging, Path, Query, Reply, Submission};
use refold_platform::{Problem, idempotency, list};
use refold_protocol::LedgerName;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::options;
use crate::state::Shared;
use crate::store::{ledgers, quarantine};
use refold_api::ingest::{QuarantineDismissal, Quarantined, Serial};

list!(QuarantineList of Quarantined);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Including {
    /// `dismissed` adds the entries that are closed.
    #[param(inline)]
    include: Option<Closed>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Closed {
    Dismissed,
}

/// List quarantined records
///
/// Those that `on_invalid=quarantine` set aside, once for each raw content. `raw` is its first MiB.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/quarantine", tag = "repair", params(Including, Paging),
    responses((status = OK, description = "A page", body = QuarantineList)))]
pub async fn list_quarantine(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    Query(Including { include }): Query<Including>,
    Query(paging): Query<Paging>,
) -> Result<Reply, Problem> {
    let mut db = ingest.pool.acquire().await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    let entries = quarantine::list(&mut db, head.id, include.is_some(), paging.after()?.unwrap_or(0), paging.fetch()?);
    let (data, next) = paging.read(entries, |entry| entry.id.0).await?;
    Ok(Reply::ok(&QuarantineList { data, next }))
}

/// Close a quarantine entry
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/quarantine/{id}/dismiss", tag = "repair",
    params(("id" = String, Path, example = "1")),
    request_body(content = QuarantineDismissal, example = json!({"reason": "sent again, corrected"})),
    responses((status = OK, description = "The entry", body = Quarantined)))]
pub async fn dismiss_quarantined(
    State(ingest): Shared,
    Path((ledger, id)): Path<(LedgerName, Serial)>,
    caller: Caller,
    submission: Submission,
) -> Result<Reply, Problem> {
    let QuarantineDismissal { reason } = submission.json()?;
    let reason = options::reason(&reason).map_err(|invalid| Problem::field("reason", invalid))?;
    idempotency::once(&ingest.pool, submission.claim.as_ref(), async |db| {
        let head = ledgers::head(db, &ledger).await?;
        let entry = quarantine::dismiss(db, head.id, id.0, caller.name(), &reason).await?;
        Ok(Reply::ok(
            &entry.ok_or_else(|| Problem::not_found("entry_not_found", format!("quarantine has no entry {id}")))?,
        ))
    })
    .await
}
