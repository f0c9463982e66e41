//! Ledgers, their period locks, their policies and their valuation.

use axum::extract::State;
use axum::http::StatusCode;
use refold_platform::access::Caller;
use refold_platform::http::{Paging, Path, Query, Reply, Submission};
use refold_platform::{Problem, idempotency, list};
use refold_protocol::{Day, Invalid, LedgerName, Zone};

use super::as_of::AsOf;
use super::options::Override;
use crate::state::Shared;
use crate::store::ledgers;
use crate::{period, valuation};
use refold_api::ingest::{Ledger, LedgerInput, LedgerPatch, Standing};

list!(LedgerList of Ledger);

/// List ledgers
///
/// A token for one ledger sees only that one.
#[utoipa::path(get, path = "/v1/ledgers", tag = "ledgers", params(Paging),
    responses((status = OK, description = "A page", body = LedgerList)))]
pub async fn list_ledgers(
    State(ingest): Shared,
    Query(paging): Query<Paging>,
    caller: Caller,
) -> Result<Reply, Problem> {
    let mut db = ingest.pool.acquire().await?;
    let mut data = ledgers::list(&mut db, caller.ledger(), paging.after()?.as_ref(), paging.fetch()?).await?;
    let next = paging.cut(&mut data, |ledger| ledger.name.clone());
    Ok(Reply::ok(&LedgerList { data, next }))
}

/// Read a ledger's position
#[utoipa::path(get, path = "/v1/ledgers/{ledger}", tag = "ledgers",
    responses((status = OK, description = "The ledger", body = Ledger)))]
pub async fn get_ledger(State(ingest): Shared, Path(name): Path<LedgerName>, caller: Caller) -> Result<Reply, Problem> {
    let mut db = ingest.pool.acquire().await?;
    let mut ledger = ledgers::get(&mut db, &name).await?;
    if caller.ledger().is_none() {
        ledger.worker = ingest.workers.worker_of(&mut db, name.as_str()).await?;
    }
    Ok(Reply::ok(&ledger))
}

/// Find a commit by its number or by a time
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/commit", tag = "ledgers", params(AsOf),
    responses((status = OK, description = "Where the ledger stood then", body = Standing)))]
pub async fn get_commit(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    Query(as_of): Query<AsOf>,
) -> Result<Reply, Problem> {
    let mut db = ingest.pool.acquire().await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    Ok(Reply::ok(&as_of.resolve(&mut db, &head).await?))
}

/// Make a ledger
#[utoipa::path(put, path = "/v1/ledgers/{ledger}", tag = "ledgers", security(("token" = ["admin"])),
    request_body(content = LedgerInput, example = json!({"time_zone": "UTC"})),
    responses((status = CREATED, description = "Made", body = Ledger), (status = OK, description = "It exists",
        body = Ledger)))]
pub async fn put_ledger(
    State(ingest): Shared,
    Path(name): Path<LedgerName>,
    submission: Submission,
) -> Result<Reply, Problem> {
    let LedgerInput { time_zone } = submission.json()?;
    let reply = idempotency::once(&ingest.pool, submission.claim.as_ref(), async |db| {
        let created = ledgers::create(db, &name, time_zone.as_ref().unwrap_or(&Zone::UTC)).await?;
        let head = ledgers::locked_head(db, &name).await?;
        if let Some(zone) = time_zone.as_ref().filter(|zone| **zone != head.time_zone) {
            if head.commit > 0 {
                let detail = format!("time_zone: the ledger has commits, so its zone stays {}", head.time_zone);
                return Err(Problem::conflict("time_zone_fixed", detail));
            }
            ledgers::set_zone(db, head.id, zone).await?;
        }
        Ok(Reply::new(if created { StatusCode::CREATED } else { StatusCode::OK }, &ledgers::get(db, &name).await?))
    });
    reply.await.inspect(|_| ingest.writer.announce(&name))
}

/// Lock a period, set the policy, or turn valuation on
///
/// A write that would change a movement or a setting up to that day then gets 409 `period_closed`. While a
/// blocked key holds back a change on a day to be locked, this gets 409 `change_held_back`, unless overridden.
///
/// Valuation cannot be changed once it is on. Items that have history are valued by reruns, while writes go on.
#[utoipa::path(patch, path = "/v1/ledgers/{ledger}", tag = "ledgers", security(("token" = ["admin"])),
    params(Override),
    request_body(content = LedgerPatch, example = json!({"closed_through": null})),
    responses((status = OK, description = "The ledger", body = Ledger)))]
pub async fn lock_period(
    State(ingest): Shared,
    Path(name): Path<LedgerName>,
    Query(overriding): Query<Override>,
    caller: Caller,
    submission: Submission,
) -> Result<Reply, Problem> {
    let origin = overriding.origin(&caller)?;
    let LedgerPatch { closed_through, policy, valuation } = submission.json()?;
    if closed_through.is_none() && policy.is_none() && valuation.is_none() {
        return Err(Problem::field(
            "closed_through",
            Invalid::new("required", "is required, unless there is a policy or a valuation"),
        ));
    }
    closed_through
        .flatten()
        .map(Day::storable)
        .transpose()
        .map_err(|invalid| Problem::field("closed_through", invalid))?;
    let reply = idempotency::once(&ingest.pool, submission.claim.as_ref(), async |db| {
        let head = ledgers::locked_head(db, &name).await?;
        if let Some(day) = closed_through.flatten().filter(|_| origin.override_reason.is_none()) {
            period::require_settled(db, &head, day).await?;
        }
        if let Some(day) = closed_through.filter(|day| *day != head.closed_through) {
            ledgers::close_through(db, &head, day, &origin).await?;
        }
        if let Some(patch) = &policy {
            let policy = patch.as_ref().map(|patch| patch.applied_to(head.policy.thaw()));
            ledgers::set_policy(db, head.id, policy.unwrap_or_default()).await?;
        }
        if let Some(terms) = valuation {
            valuation::turn_on(db, &head, terms, caller.name()).await?;
        }
        Ok(Reply::ok(&ledgers::get(db, &name).await?))
    });
    reply.await.inspect(|_| ingest.reruns_queued.notify_waiters())
}
