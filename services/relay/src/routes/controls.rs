//! Steering a subscription.

use axum::extract::State;
use refold_platform::http::{Reply, Submission};
use refold_platform::signing::Secret;
use refold_platform::{Problem, idempotency};
use refold_protocol::{Instant, Invalid, remark};
use sqlx::PgConnection;
use uuid::Uuid;

use super::Shared;
use super::replies::{Attempt, Replay, Resync, Rotation, Subscription};
use super::subscriptions::{Named, secret};
use crate::batch::{Cut, Envelope};
use crate::store::{LedgerId, outbox, subscriptions};
use crate::{Relay, hints};

/// Makes a change, tells the relays, and answers with the subscription as it now is, and `secret` if that is new.
async fn steer(
    relay: &Relay,
    named: &Named,
    submission: &Submission,
    secret: Option<&Secret>,
    change: impl AsyncFnOnce(&mut PgConnection, LedgerId) -> Result<(), Problem>,
) -> Result<Reply, Problem> {
    idempotency::once(&relay.service.pool, submission.claim.as_ref(), async |db| {
        let (head, _) = named.find(db, relay).await?;
        change(db, head.id).await?;
        hints::subscriptions_changed(db).await?;
        Ok(Reply::ok(&Subscription {
            secret: secret.map(|secret| secret.reveal().into()),
            ..named.find(db, relay).await?.1
        }))
    })
    .await
}

/// Pause
///
/// A request that is under way finishes: wait for `in_flight` to be false.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/subscriptions/{name}/pause", tag = "controls",
    security(("token" = ["admin"])),
    params(Named), responses((status = OK, description = "The subscription", body = Subscription)))]
pub async fn pause_subscription(State(relay): Shared, named: Named, submission: Submission) -> Result<Reply, Problem> {
    steer(
        &relay,
        &named,
        &submission,
        None,
        async |db, ledger| Ok(subscriptions::pause(db, ledger, &named.name).await?),
    )
    .await
}

/// Resume
///
/// A paused, disabled or parked subscription goes on from its cursor. A failing one is tried at once.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/subscriptions/{name}/resume", tag = "controls",
    security(("token" = ["admin"])),
    params(Named), responses((status = OK, description = "The subscription", body = Subscription)))]
pub async fn resume_subscription(State(relay): Shared, named: Named, submission: Submission) -> Result<Reply, Problem> {
    steer(&relay, &named, &submission, None, async |db, ledger| {
        Ok(subscriptions::resume(db, ledger, &named.name).await?)
    })
    .await
}

/// Replay
///
/// Turns the cursor back. The deliveries have new keys and the same epoch.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/subscriptions/{name}/replay", tag = "controls",
    security(("token" = ["admin"])),
    params(Named), request_body(content = Replay, example = json!({"after": 0})),
    responses((status = OK, description = "The subscription", body = Subscription)))]
pub async fn replay_subscription(State(relay): Shared, named: Named, submission: Submission) -> Result<Reply, Problem> {
    let Replay { after } = submission.json()?;
    let forwards =
        Invalid::new("out_of_range", "must be from 0 to the subscription's sequence: a replay only goes back");
    steer(&relay, &named, &submission, None, async |db, ledger| {
        subscriptions::replay(db, ledger, &named.name, after)
            .await?
            .then_some(())
            .ok_or(Problem::field("after", forwards))
    })
    .await
}

/// Resync
///
/// Starts a new epoch from sequence 0. The view builds it beside the one it serves, and then swaps.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/subscriptions/{name}/resync", tag = "controls",
    security(("token" = ["admin"])),
    params(Named), request_body(content = Option<Resync>, example = json!({"reason": "the receiver lost its data"})),
    responses((status = OK, description = "The subscription", body = Subscription)))]
pub async fn resync_subscription(State(relay): Shared, named: Named, submission: Submission) -> Result<Reply, Problem> {
    let Resync { reason } = submission.json()?;
    let reason = remark(reason.as_deref().unwrap_or("an admin asked for it"), 2_000)
        .map_err(|invalid| Problem::field("reason", invalid))?;
    steer(&relay, &named, &submission, None, async |db, ledger| {
        Ok(subscriptions::resync(db, ledger, &named.name, None, 0, &reason).await?)
    })
    .await
}

/// Rotate the secret
///
/// Deliveries carry both signatures during the overlap.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/subscriptions/{name}/rotate-secret", tag = "controls",
    security(("token" = ["admin"])),
    params(Named), request_body(content = Option<Rotation>, example = json!({"overlap_seconds": 86400})),
    responses((status = OK, description = "The subscription, with its new secret", body = Subscription)))]
pub async fn rotate_secret(State(relay): Shared, named: Named, submission: Submission) -> Result<Reply, Problem> {
    named.refuse_view()?;
    let rotation: Rotation = submission.json()?;
    let (new, overlap) = (
        secret(rotation.secret.as_deref())?.unwrap_or_else(Secret::generate),
        rotation.overlap_seconds.unwrap_or(86_400),
    );
    steer(&relay, &named, &submission, Some(&new), async |db, ledger| {
        Ok(subscriptions::rotate(db, ledger, &named.name, &new, overlap).await?)
    })
    .await
}

/// Send a test
///
/// A signed delivery without events: an empty batch, or in the `single` format, the type `subscription.test`.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/subscriptions/{name}/test", tag = "controls",
    security(("token" = ["admin"])),
    params(Named), responses((status = OK, description = "What came of it, success or not", body = Attempt)))]
pub async fn test_subscription(State(relay): Shared, named: Named, submission: Submission) -> Result<Reply, Problem> {
    let mut db = relay.service.pool.acquire().await?;
    // A slow receiver must not hold a transaction open, so a repeat is looked for before sending.
    if let Some(answer) = idempotency::recall(&mut db, submission.claim.as_ref().as_slice()).await?.pop().flatten() {
        return answer;
    }
    let (head, Subscription { format, epoch, sequence: after, lag, .. }) = named.find(&mut db, &relay).await?;
    let destination =
        subscriptions::destination(&mut db, head.id, &named.name).await?.ok_or_else(|| named.missing())?;
    let nothing = Cut::empty(after, outbox::mark_of(&mut db, head.id, after).await?);
    drop(db);

    let (ledger, time_zone, timestamp) = (&named.ledger, &head.time_zone, Instant::now());
    let body = Envelope { format, ledger, time_zone, epoch, after, head: after + lag, timestamp }.seal(&nothing);
    let attempt = relay.sender.send(&relay.view, &destination, Uuid::new_v4(), body).await.into_attempt(after, after);
    idempotency::once(&relay.service.pool, submission.claim.as_ref(), async |db| {
        subscriptions::log(db, head.id, &named.name, &attempt).await?;
        Ok(Reply::ok(&attempt))
    })
    .await
}
