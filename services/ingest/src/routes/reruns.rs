//! The rerun queue.

use axum::extract::State;
use axum::http::StatusCode;
use refold_engine::{Duplicate, Input};
use refold_platform::access::Caller;
use refold_platform::http::{KeyFilter, Paging, Path, Query, Reply, Submission};
use refold_platform::{Problem, idempotency, list};
use refold_protocol::{Day, Invalid, LedgerName};
use serde::Deserialize;
use sqlx::PgConnection;
use utoipa::IntoParams;

use super::options;
use super::options::Override;
use crate::state::Shared;
use crate::store::reruns::{self, NewRerun};
use crate::store::{LedgerId, ledgers};
use crate::writer::{Options, Write};
use refold_api::ingest::{Rerun, RerunAction, RerunDismissal, RerunInput, RerunState, RerunsQueued, Serial};

list!(RerunList of Rerun);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InState {
    /// Only `pending`, `running`, `done`, `dead` or `dismissed` ones.
    #[param(value_type = Option<String>)]
    state: Option<RerunState>,
}

fn reason(given: Option<&str>) -> Result<Option<String>, Problem> {
    given.map(options::reason).transpose().map_err(|invalid| Problem::field("reason", invalid))
}

/// Queue reruns
///
/// `recompute` derives results again from the day totals, and `rebuild` from the records: one rerun for each matching
/// key. `duplicate` cancels `movement` at its next revision and rebuilds its keys; the last of some
/// twins needs `force`. Sound data gives no event. In a ledger with valuation, each matching item is also valued again,
/// by a rerun whose location is `*`.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/reruns", tag = "repair", params(Override),
    request_body(content = RerunInput, example = json!({"action": "rebuild", "item": "BOLT", "location": "main",
        "reason": "a check"})),
    responses((status = ACCEPTED, description = "Queued", body = RerunsQueued)))]
pub async fn queue_reruns(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    Query(overriding): Query<Override>,
    caller: Caller,
    submission: Submission,
) -> Result<Reply, Problem> {
    let RerunInput { action, item, location, from, movement, reason: given, force } = submission.json()?;
    let origin = overriding.origin(&caller)?;
    let reason = reason(given.as_deref())?;
    let from = from.map(Day::storable).transpose().map_err(|invalid| Problem::field("from", invalid))?;
    let only_for_duplicate = |field| Problem::field(field, Invalid::new("not_a_duplicate", "is for duplicate only"));

    let reply = match (action, movement) {
        (RerunAction::Duplicate, Some(id)) => {
            // The cancel is a write like any other. Its commit also queues the rebuilds.
            let duplicate = Duplicate { id, item, location, reason, from, force };
            let write = Write::new(Input::Duplicate(duplicate), Options { origin, ..Options::default() })
                .claiming(submission.claim);
            ingest.writer.submit(ledger, write).await?
        }
        (RerunAction::Duplicate, None) => {
            return Err(Problem::field("movement", Invalid::new("required", "is required for duplicate")));
        }
        (_, Some(_)) => return Err(only_for_duplicate("movement")),
        (_, None) if force => return Err(only_for_duplicate("force")),
        (_, None) => {
            let keys = KeyFilter { item, location };
            let new = NewRerun { action, from, movement: None, reason: reason.as_deref(), sender: caller.name() };
            let claim = submission.claim.as_ref();
            idempotency::once(&ingest.pool, claim, async |db| queue(db, &ledger, &keys, new).await).await?
        }
    };
    ingest.reruns_queued.notify_waiters();
    Ok(reply)
}

async fn queue(
    db: &mut PgConnection,
    ledger: &LedgerName,
    keys: &KeyFilter,
    new: NewRerun<'_>,
) -> Result<Reply, Problem> {
    let head = ledgers::head(db, ledger).await?;
    let queued = reruns::enqueue_matching(db, &head, keys, new).await?;
    if queued.count == 0 && (keys.item.is_some() || keys.location.is_some()) {
        return Err(Problem::not_found("key_not_found", "no key has that item and location"));
    }
    Ok(Reply::new(StatusCode::ACCEPTED, &queued))
}

/// List reruns
///
/// In the order they were queued. Finished ones stay, as the audit.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/reruns", tag = "repair", params(InState, KeyFilter, Paging),
    responses((status = OK, description = "A page", body = RerunList)))]
pub async fn list_reruns(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    Query(InState { state }): Query<InState>,
    Query(keys): Query<KeyFilter>,
    Query(paging): Query<Paging>,
) -> Result<Reply, Problem> {
    let mut db = ingest.pool.acquire().await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    let mut data = reruns::list(&mut db, head.id, &keys, state, paging.after()?.unwrap_or(0), paging.fetch()?).await?;
    let next = paging.cut(&mut data, |rerun| rerun.id.0);
    Ok(Reply::ok(&RerunList { data, next }))
}

/// Read a rerun
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/reruns/{id}", tag = "repair",
    params(("id" = String, Path, example = "1")),
    responses((status = OK, description = "The rerun", body = Rerun)))]
pub async fn get_rerun(
    State(ingest): Shared,
    Path((ledger, id)): Path<(LedgerName, Serial)>,
) -> Result<Reply, Problem> {
    let mut db = ingest.pool.acquire().await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    Ok(Reply::ok(&find(&mut db, head.id, id).await?))
}

/// Try a dead rerun again
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/reruns/{id}/retry", tag = "repair",
    params(("id" = String, Path, example = "1")),
    responses((status = OK, description = "Pending again", body = Rerun)))]
pub async fn retry_rerun(
    State(ingest): Shared,
    Path((ledger, id)): Path<(LedgerName, Serial)>,
    submission: Submission,
) -> Result<Reply, Problem> {
    let reply = idempotency::once(&ingest.pool, submission.claim.as_ref(), async |db| {
        let head = ledgers::head(db, &ledger).await?;
        let retried = reruns::retry(db, head.id, id.0).await?;
        moved(db, head.id, id, retried, "dead").await
    });
    reply.await.inspect(|_| ingest.reruns_queued.notify_waiters())
}

/// Give up a dead or pending rerun
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/reruns/{id}/dismiss", tag = "repair",
    params(("id" = String, Path, example = "1")),
    request_body(content = Option<RerunDismissal>, example = json!({"reason": "rebuilt instead"})),
    responses((status = OK, description = "Dismissed", body = Rerun)))]
pub async fn dismiss_rerun(
    State(ingest): Shared,
    Path((ledger, id)): Path<(LedgerName, Serial)>,
    caller: Caller,
    submission: Submission,
) -> Result<Reply, Problem> {
    let reason = reason(submission.json::<RerunDismissal>()?.reason.as_deref())?;
    idempotency::once(&ingest.pool, submission.claim.as_ref(), async |db| {
        let head = ledgers::head(db, &ledger).await?;
        let dismissed = reruns::dismiss(db, head.id, id.0, caller.name(), reason.as_deref()).await?;
        moved(db, head.id, id, dismissed, "dead or pending").await
    })
    .await
}

async fn find(db: &mut PgConnection, ledger: LedgerId, id: Serial) -> Result<Rerun, Problem> {
    reruns::get(db, ledger, id.0)
        .await?
        .ok_or_else(|| Problem::not_found("rerun_not_found", format!("there is no rerun {id}")))
}

/// Answers with a rerun that changed its state, or says why it could not.
async fn moved(
    db: &mut PgConnection,
    ledger: LedgerId,
    id: Serial,
    has_moved: bool,
    needed: &str,
) -> Result<Reply, Problem> {
    let rerun = find(db, ledger, id).await?;
    if !has_moved {
        return Err(Problem::conflict("wrong_state", format!("rerun {id} is {}, not {needed}", rerun.state)));
    }
    Ok(Reply::ok(&rerun))
}
