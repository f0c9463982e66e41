//! Subscriptions, as admins see and steer them.
//!
//! A change that a courier must not outlive takes a new fence and frees the lease, so a fresh courier takes over.

use refold_platform::signing::Secret;
use refold_protocol::{LedgerName, Sequence};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::LedgerId;
use crate::replies::{Attempt, Filter, Format, Subscription};
use crate::sender::Destination;

/// The assignments that hand a subscription to a fresh courier, with no failures held against it.
macro_rules! start_afresh {
    () => {
        "fence = nextval('ledger.fences'), relay = NULL, lease_until = NULL,
         failures = 0, failing_since = NULL, next_attempt_at = NULL"
    };
}

/// The assignments that make the next batch a new one, with a new key.
macro_rules! drop_batch {
    () => {
        "batch_key = NULL, batch_through = NULL, batch_head = NULL, batch_cut_at = NULL"
    };
}

/// Gives every ledger its `view` subscription.
pub async fn ensure_views(db: &mut PgConnection) -> sqlx::Result<()> {
    let sql = "INSERT INTO ledger.subscriptions (ledger, name, format, max_events, filter, epoch, sequence)
               SELECT id, 'view', 'batch', 10000, $1, extract(epoch FROM now()) * 1000, 0 FROM ledger.ledgers l
               WHERE NOT EXISTS (SELECT FROM ledger.subscriptions s WHERE (s.ledger, s.name) = (l.id, 'view'))
               ORDER BY id ON CONFLICT DO NOTHING";
    sqlx::query(sql).bind(Json(Filter::default())).execute(db).await.map(drop)
}

pub async fn list(
    db: &mut PgConnection,
    ledger: Option<LedgerId>,
    only: Option<&LedgerName>,
    after: Option<&LedgerName>,
    limit: i64,
) -> sqlx::Result<Vec<Subscription>> {
    let sql = "SELECT l.name AS ledger, s.name, coalesce(url, '') AS url, format, max_events, filter, state, epoch,
               s.sequence,
                      l.sequence - s.sequence AS lag, failures, last_error, next_attempt_at, delivered_at,
                        resync_reason,
                      coalesce(batch_key IS NOT NULL AND next_attempt_at IS NULL AND lease_until > now(), false)
                        AS in_flight,
                      (SELECT committed_at FROM ledger.commits WHERE ledger = l.id AND commit = (
                           SELECT commit FROM ledger.outbox WHERE ledger = l.id AND through > s.sequence
                             ORDER BY through LIMIT 1)
                      ) AS oldest_undelivered_at
               FROM ledger.subscriptions s JOIN ledger.ledgers l ON l.id = s.ledger
               WHERE ($1::integer IS NULL OR s.ledger = $1) AND ($2::text IS NULL OR s.name = $2)
                 AND s.name > coalesce($3, '')
               ORDER BY s.ledger, s.name LIMIT $4";
    sqlx::query_as(sql).bind(ledger).bind(only).bind(after).bind(limit).fetch_all(db).await
}

pub struct Terms {
    pub url: String,
    pub format: Format,
    pub max_events: i32,
    pub filter: Filter,
}

/// False if it exists already.
pub async fn create(
    db: &mut PgConnection,
    ledger: LedgerId,
    name: &LedgerName,
    terms: &Terms,
    secret: &Secret,
    after: Sequence,
) -> sqlx::Result<bool> {
    let sql =
        "INSERT INTO ledger.subscriptions (ledger, name, url, format, max_events, filter, secret, sequence, epoch)
               VALUES ($1, $2, $3, $4::text::ledger.subscription_format, $5, $6, $7, $8, extract(epoch
                 FROM now()) * 1000)
               ON CONFLICT DO NOTHING";
    let query = sqlx::query(sql).bind(ledger).bind(name).bind(&terms.url).bind(terms.format).bind(terms.max_events);
    Ok(query.bind(Json(&terms.filter)).bind(secret).bind(after).execute(db).await?.rows_affected() > 0)
}

/// Keeps the cursor. A batch in flight keeps its key, unless the new terms would give it other bytes.
pub async fn update(
    db: &mut PgConnection,
    ledger: LedgerId,
    name: &LedgerName,
    terms: &Terms,
    secret: Option<&Secret>,
) -> sqlx::Result<()> {
    let reshape = concat!(
        "UPDATE ledger.subscriptions SET format = $3::text::ledger.subscription_format, max_events = $4, filter = $5, ",
        start_afresh!(),
        ", ",
        drop_batch!(),
        " WHERE (ledger, name) = ($1, $2) AND (format::text, max_events, filter) <> ($3, $4, $5)",
    );
    let query = sqlx::query(reshape).bind(ledger).bind(name).bind(terms.format).bind(terms.max_events);
    query.bind(Json(&terms.filter)).execute(&mut *db).await?;
    let readdress = concat!(
        "UPDATE ledger.subscriptions SET url = $3, secret = coalesce($4, secret),
             old_secret = CASE WHEN coalesce($4, secret) = secret THEN old_secret END, ",
        start_afresh!(),
        " WHERE (ledger, name) = ($1, $2) AND (url, secret) <> ($3, coalesce($4, secret))",
    );
    sqlx::query(readdress).bind(ledger).bind(name).bind(&terms.url).bind(secret).execute(db).await.map(drop)
}

pub async fn delete(db: &mut PgConnection, ledger: LedgerId, name: &LedgerName) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM ledger.subscriptions WHERE (ledger, name) = ($1, $2)")
        .bind(ledger)
        .bind(name)
        .execute(db)
        .await
        .map(drop)
}

/// Keeps the fence, so that a batch in flight can still be settled.
pub async fn pause(db: &mut PgConnection, ledger: LedgerId, name: &LedgerName) -> sqlx::Result<()> {
    let sql = "UPDATE ledger.subscriptions SET state = 'paused' WHERE (ledger, name) = ($1, $2)";
    sqlx::query(sql).bind(ledger).bind(name).execute(db).await.map(drop)
}

/// Also cuts a wait for the next attempt short.
pub async fn resume(db: &mut PgConnection, ledger: LedgerId, name: &LedgerName) -> sqlx::Result<()> {
    let sql = concat!(
        "UPDATE ledger.subscriptions SET state = 'active', ",
        start_afresh!(),
        " WHERE (ledger, name) = ($1, $2) AND (state <> 'active' OR failures > 0)",
    );
    sqlx::query(sql).bind(ledger).bind(name).execute(db).await.map(drop)
}

/// False if `after` is ahead of the cursor.
pub async fn replay(db: &mut PgConnection, ledger: LedgerId, name: &LedgerName, after: Sequence) -> sqlx::Result<bool> {
    let sql = concat!(
        "UPDATE ledger.subscriptions SET sequence = $3, ",
        start_afresh!(),
        ", ",
        drop_batch!(),
        " WHERE (ledger, name) = ($1, $2) AND $3 BETWEEN 0 AND sequence",
    );
    Ok(sqlx::query(sql).bind(ledger).bind(name).bind(after).execute(db).await?.rows_affected() > 0)
}

/// Starts an epoch above both the subscription's and `known_epoch`. A courier gives its `fence`.
pub async fn resync(
    db: &mut PgConnection,
    ledger: LedgerId,
    name: &LedgerName,
    fence: Option<i64>,
    known_epoch: i64,
    reason: &str,
) -> sqlx::Result<()> {
    let sql = concat!(
        "UPDATE ledger.subscriptions SET sequence = 0, resync_reason = $5,
             epoch = greatest(extract(epoch FROM now()) * 1000, epoch + 1, $4 + 1), ",
        start_afresh!(),
        ", ",
        drop_batch!(),
        " WHERE (ledger, name) = ($1, $2) AND fence = coalesce($3, fence)",
    );
    sqlx::query(sql).bind(ledger).bind(name).bind(fence).bind(known_epoch).bind(reason).execute(db).await.map(drop)
}

pub async fn rotate(
    db: &mut PgConnection,
    ledger: LedgerId,
    name: &LedgerName,
    secret: &Secret,
    overlap_seconds: u32,
) -> sqlx::Result<()> {
    let sql = "UPDATE ledger.subscriptions
               SET secret = $3, old_secret = secret, old_secret_until = now() + make_interval(secs => $4)
               WHERE (ledger, name) = ($1, $2) AND secret <> $3";
    sqlx::query(sql).bind(ledger).bind(name).bind(secret).bind(f64::from(overlap_seconds)).execute(db).await.map(drop)
}

pub async fn destination(
    db: &mut PgConnection,
    ledger: LedgerId,
    name: &LedgerName,
) -> sqlx::Result<Option<Destination>> {
    let sql = "SELECT url, secret, CASE WHEN old_secret_until > now() THEN old_secret END AS old_secret
               FROM ledger.subscriptions WHERE (ledger, name) = ($1, $2)";
    sqlx::query_as(sql).bind(ledger).bind(name).fetch_optional(db).await
}

/// Logs an attempt that is not a courier's.
pub async fn log(db: &mut PgConnection, ledger: LedgerId, name: &LedgerName, attempt: &Attempt) -> sqlx::Result<()> {
    let sql = "WITH counted AS (UPDATE ledger.subscriptions SET attempts = attempts + 1
               WHERE (ledger, name) = ($1, $2) RETURNING attempts)
               INSERT INTO ledger.attempts SELECT $1, $2, attempts % 100, attempts, $3 FROM counted
               ON CONFLICT (ledger, subscription, slot) DO UPDATE
                 SET number = excluded.number, attempt = excluded.attempt";
    sqlx::query(sql).bind(ledger).bind(name).bind(Json(attempt)).execute(db).await.map(drop)
}

/// Newest first, each with its number.
pub async fn attempts(
    db: &mut PgConnection,
    ledger: LedgerId,
    name: &LedgerName,
    before: Option<i64>,
    limit: i64,
) -> sqlx::Result<Vec<(i64, Json<Attempt>)>> {
    let sql = "SELECT number, attempt FROM ledger.attempts
               WHERE (ledger, subscription) = ($1, $2) AND ($3::bigint IS NULL OR number < $3) ORDER BY number DESC
                 LIMIT $4";
    sqlx::query_as(sql).bind(ledger).bind(name).bind(before).bind(limit).fetch_all(db).await
}
