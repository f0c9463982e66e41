//! Steering a subscription.

use axum::extract::State;
use refold_api::relay::{Attempt, Replay, Resync, Rotation, Subscription};
use refold_platform::http::{Reply, Submission};
use refold_platform::signing::Secret;
use refold_platform::{Problem, idempotency};
use refold_protocol::{Instant, Invalid, Sequence, remark};
use sqlx::PgConnection;
use uuid::Uuid;

use super::subscriptions::{Named, secret};
use crate::batch::Cut;
use crate::envelope::Envelope;
use crate::hints;
use crate::state::{Relay, Shared};
use crate::store::ledgers::{self, Head};
use crate::store::{attempts, outbox, subscriptions};

/// Makes a change, tells the relays, and answers with the subscription as it now is, and `secret` if that is new.
async fn steer(
    relay: &Relay,
    named: &Named,
    submission: &Submission,
    secret: Option<&Secret>,
    change: impl AsyncFnOnce(&mut PgConnection, &Head) -> Result<(), Problem>,
) -> Result<Reply, Problem> {
    idempotency::once(&relay.service.pool, submission.claim.as_ref(), async |db| {
        let (head, _) = named.find(db, relay).await?;
        change(db, &head).await?;
        hints::subscriptions_changed(db).await?;
        let (_, subscription) = named.find(db, relay).await?;
        let secret = secret.map(|secret| secret.reveal().into());
        Ok(Reply::ok(&Subscription { secret, ..subscription }))
    })
    .await
}

/// A cursor that is turned back to before damage would stop there, and keep every later event from its receiver.
async fn require_sound_events(db: &mut PgConnection, head: &Head, after: Sequence) -> Result<(), Problem> {
    match outbox::first_damage(db, head.id, after, head.sequence).await? {
        Some(damage) => Err(Problem::conflict("damaged_history", damage.to_string())),
        None => Ok(()),
    }
}

/// Pause
///
/// A request that is under way finishes: wait for `in_flight` to be false.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/subscriptions/{name}/pause", tag = "controls",
    security(("token" = ["admin"])),
    params(Named), responses((status = OK, description = "The subscription", body = Subscription)))]
pub async fn pause_subscription(State(relay): Shared, named: Named, submission: Submission) -> Result<Reply, Problem> {
    steer(&relay, &named, &submission, None, async |db, head| Ok(subscriptions::pause(db, head.id, &named.name).await?))
        .await
}

/// Resume
///
/// A paused, disabled or parked subscription goes on from its cursor. A failing one is tried at once.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/subscriptions/{name}/resume", tag = "controls",
    security(("token" = ["admin"])),
    params(Named), responses((status = OK, description = "The subscription", body = Subscription)))]
pub async fn resume_subscription(State(relay): Shared, named: Named, submission: Submission) -> Result<Reply, Problem> {
    steer(
        &relay,
        &named,
        &submission,
        None,
        async |db, head| Ok(subscriptions::resume(db, head.id, &named.name).await?),
    )
    .await
}

/// Replay
///
/// Turns the cursor back. The deliveries have new keys and the same epoch. If an event above `after` is missing or
/// unreadable, it answers 409 `damaged_history` and changes nothing.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/subscriptions/{name}/replay", tag = "controls",
    security(("token" = ["admin"])),
    params(Named), request_body(content = Replay, example = json!({"after": 0})),
    responses((status = OK, description = "The subscription", body = Subscription)))]
pub async fn replay_subscription(State(relay): Shared, named: Named, submission: Submission) -> Result<Reply, Problem> {
    let Replay { after } = submission.json()?;
    let out_of_range = || {
        let rule = "must be from 0 to the subscription's sequence: a replay only goes back";
        Problem::field("after", Invalid::new("out_of_range", rule))
    };
    steer(&relay, &named, &submission, None, async |db, head| {
        if after < 0 {
            return Err(out_of_range());
        }
        require_sound_events(db, head, after).await?;
        let is_rewound = subscriptions::replay(db, head.id, &named.name, after).await?;
        if is_rewound { Ok(()) } else { Err(out_of_range()) }
    })
    .await
}

/// Resync
///
/// Starts a new epoch from sequence 0. The view builds it beside the one it serves, and then swaps. If any event is
/// missing or unreadable, it answers 409 `damaged_history` and changes nothing.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/subscriptions/{name}/resync", tag = "controls",
    security(("token" = ["admin"])),
    params(Named), request_body(content = Option<Resync>, example = json!({"reason": "the receiver lost its data"})),
    responses((status = OK, description = "The subscription", body = Subscription)))]
pub async fn resync_subscription(State(relay): Shared, named: Named, submission: Submission) -> Result<Reply, Problem> {
    let Resync { reason } = submission.json()?;
    let reason = remark(reason.as_deref().unwrap_or("an admin asked for it"), 2_000)
        .map_err(|invalid| Problem::field("reason", invalid))?;
    steer(&relay, &named, &submission, None, async |db, head| {
        require_sound_events(db, head, 0).await?;
        Ok(subscriptions::resync(db, head.id, &named.name, 0, &reason).await?)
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
    let new = secret(rotation.secret.as_deref())?.unwrap_or_else(Secret::generate);
    let overlap = rotation.overlap_seconds.unwrap_or(86_400);
    steer(&relay, &named, &submission, Some(&new), async |db, head| {
        Ok(subscriptions::rotate(db, head.id, &named.name, &new, overlap).await?)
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
    let nothing = Cut::empty(after, ledgers::commit_of(&mut db, head.id, after).await?);
    drop(db);

    let envelope = Envelope {
        format,
        ledger: &head.name,
        time_zone: &head.time_zone,
        epoch,
        after,
        head: after + lag,
        complete_at: None,
        timestamp: Instant::now(),
    };
    let body = envelope.seal(&nothing);
    let attempt = relay.sender.send(&relay.view, &destination, Uuid::new_v4(), body).await.into_attempt(after, after);
    idempotency::once(&relay.service.pool, submission.claim.as_ref(), async |db| {
        attempts::log(db, head.id, &named.name, attempt.clone()).await?;
        Ok(Reply::ok(&attempt))
    })
    .await
}
