//! The rerun queue.

use axum::extract::State;
use axum::http::StatusCode;
use refold_engine::Input;
use refold_platform::access::Caller;
use refold_platform::http::{KeyFilter, Paging, Path, Query, Reply, Submission};
use refold_platform::{Problem, idempotency, list};
use refold_protocol::{Day, Incoming, Invalid, Key, LedgerName, Name, Record, Revision};
use serde::Deserialize;
use sqlx::PgConnection;
use utoipa::IntoParams;

use super::movements::no_movement;
use super::options::Override;
use super::replies::{Rerun, RerunAction, RerunDismissal, RerunInput, RerunState, RerunsQueued, Serial};
use super::{Shared, options};
use crate::store::reruns::{self, NewRerun};
use crate::store::{LedgerId, ledgers, records};
use crate::writer::{Origin, Write, group};

const MAX_LISTED: i64 = 10_000;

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
/// key. `duplicate` cancels `movement` at its next revision and rebuilds its keys. Sound data gives no event.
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
    let RerunInput { action, item, location, from, movement, reason: given } = submission.json()?;
    let (origin, reason, keys) = (overriding.origin(&caller)?, reason(given.as_deref())?, KeyFilter { item, location });
    let from = from.map(Day::storable).transpose().map_err(|invalid| Problem::field("from", invalid))?;
    let new = NewRerun { action, from, movement: movement.as_ref(), reason: reason.as_deref(), sender: caller.name() };
    let reply = idempotency::once(&ingest.pool, submission.claim.as_ref(), async |db| {
        let queued = match (action, new.movement) {
            (RerunAction::Duplicate, Some(id)) => cancel_and_queue(db, &ledger, id, &keys, &new, origin).await?,
            (RerunAction::Duplicate, None) => {
                Err(Problem::field("movement", Invalid::new("required", "is required for duplicate")))?
            }
            (_, Some(_)) => Err(Problem::field("movement", Invalid::new("not_a_duplicate", "is for duplicate only")))?,
            (_, None) => queue(db, &ledger, &keys, &new).await?,
        };
        Ok(Reply::new(StatusCode::ACCEPTED, &queued))
    });
    reply.await.inspect(|_| {
        ingest.reruns_queued.notify_waiters();
        ingest.writer.announcer.announce(&ledger);
    })
}

async fn queue(
    db: &mut PgConnection,
    ledger: &LedgerName,
    keys: &KeyFilter,
    new: &NewRerun<'_>,
) -> Result<RerunsQueued, Problem> {
    let head = ledgers::head(db, ledger).await?;
    let (data, count) = reruns::enqueue(db, head.id, keys, new, MAX_LISTED).await?;
    if count == 0 && (keys.item.is_some() || keys.location.is_some()) {
        return Err(Problem::not_found("key_not_found", "no key has that item and location"));
    }
    Ok(RerunsQueued { data, count })
}

/// The cancel takes the ordinary write path, in the transaction that queues the rebuilds.
async fn cancel_and_queue(
    db: &mut PgConnection,
    ledger: &LedgerName,
    id: &Name,
    filter: &KeyFilter,
    new: &NewRerun<'_>,
    origin: Origin,
) -> Result<RerunsQueued, Problem> {
    let head = ledgers::lock(db, ledger).await?.ok_or_else(|| Problem::no_ledger(ledger))?;
    let (ledger, top) = (head.id, records::from_revisions(db, head.id, &[(id, Revision::LAST)]).await?);
    let (record, day) = match top.as_slice() {
        [] => return Err(no_movement(id)),
        [record @ Record { movement: Some(movement), .. }] => (record, movement.day),
        _ => return Err(Problem::conflict("not_applying", format!("{id:?} is cancelled already, or in conflict"))),
    };
    if !record.keys().any(|key| filter.admits(&key)) {
        return Err(Problem::field("movement", Invalid::new("other_key", "does not name that item and location")));
    }
    let note = Some(new.reason.unwrap_or("a duplicate").to_owned());
    let cancel =
        Incoming { record: Record { note, ..Record::cancel(id.clone(), Revision::FIRST) }, auto_revision: true };
    group::apply(db, head, Default::default(), &[Write::new(Input::Records(vec![cancel]), origin)], group::Way::Locked)
        .await?
        .answers
        .remove(0)?;

    let (mut data, new) = (Vec::new(), NewRerun { from: Some(new.from.map_or(day, |from| from.min(day))), ..*new });
    for Key { item, location } in record.keys() {
        let key = KeyFilter { item: Some(item), location: Some(location) };
        data.extend(reruns::enqueue(db, ledger, &key, &new, 1).await?.0);
    }
    Ok(RerunsQueued { count: data.len() as i64, data })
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
    moved: Option<Rerun>,
    needed: &str,
) -> Result<Reply, Problem> {
    match moved {
        Some(rerun) => Ok(Reply::ok(&rerun)),
        None => Err(Problem::conflict(
            "wrong_state",
            format!("rerun {id} is {}, not {needed}", find(db, ledger, id).await?.state),
        )),
    }
}
