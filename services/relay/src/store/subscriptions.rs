//! Subscriptions, as admins see and steer them. A change may take several statements, so callers hold a transaction.

use refold_api::relay::{Filter, Format, Subscription};
use refold_platform::signing::Secret;
use refold_protocol::{LedgerName, Sequence};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::ledgers::LedgerId;
use crate::sender::Destination;
use crate::stored::FilterV1;

/// Gives each of these ledgers its `view` subscription.
pub async fn ensure_views(db: &mut PgConnection, ledgers: &[LedgerId]) -> sqlx::Result<()> {
    sqlx::query_file!("sql/ensure_views.sql", ledgers, Json(FilterV1::default()) as _).execute(db).await?;
    Ok(())
}

/// `view` comes with an empty `url`.
pub async fn list(
    db: &mut PgConnection,
    ledger: LedgerId,
    only: Option<&LedgerName>,
    after: Option<&LedgerName>,
    limit: i64,
) -> sqlx::Result<Vec<Subscription>> {
    let only = only.map(LedgerName::as_str);
    let after = after.map_or("", LedgerName::as_str);
    let rows = sqlx::query_file!("sql/list_subscriptions.sql", ledger, only, after, limit).fetch_all(&mut *db).await?;
    // The head is read after the cursors, so it is never behind them.
    let cursors: Vec<Sequence> = rows.iter().map(|row| row.sequence).collect();
    let backlogs = sqlx::query_file!("sql/backlogs.sql", ledger, &cursors).fetch_all(db).await?;

    let subscriptions = rows.into_iter().zip(backlogs).map(|(row, backlog)| Subscription {
        ledger: backlog.ledger,
        name: row.name,
        url: row.url.unwrap_or_default(),
        secret: None,
        format: row.format,
        max_events: row.max_events,
        filter: row.filter.0.into(),
        state: row.state,
        epoch: row.epoch,
        sequence: row.sequence,
        lag: backlog.lag,
        oldest_undelivered_at: backlog.oldest_undelivered_at,
        in_flight: row.in_flight,
        delivered_at: row.delivered_at,
        failures: row.failures,
        last_error: row.last_error,
        next_attempt_at: row.next_attempt_at,
        resync_reason: row.resync_reason,
        needs_resync: row.needs_resync,
    });
    Ok(subscriptions.collect())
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
    let insert = sqlx::query_file!(
        "sql/create_subscription.sql",
        ledger,
        name.as_str(),
        terms.url,
        terms.format.as_str(),
        terms.max_events,
        Json(FilterV1::from(&terms.filter)) as _,
        secret.reveal(),
        after,
    );
    Ok(insert.execute(db).await?.rows_affected() > 0)
}

/// Keeps the cursor. A batch in flight keeps its key, unless the new terms would give it other bytes.
pub async fn update(
    db: &mut PgConnection,
    ledger: LedgerId,
    name: &LedgerName,
    terms: &Terms,
    secret: Option<&Secret>,
) -> sqlx::Result<()> {
    let reshape = sqlx::query_file!(
        "sql/reshape_subscription.sql",
        ledger,
        name.as_str(),
        terms.format.as_str(),
        terms.max_events,
        Json(FilterV1::from(&terms.filter)) as _,
    );
    if reshape.execute(&mut *db).await?.rows_affected() > 0 {
        restart_with_new_batch(db, ledger, name).await?;
    }
    let secret = secret.map(Secret::reveal);
    let readdress = sqlx::query_file!("sql/readdress_subscription.sql", ledger, name.as_str(), terms.url, secret);
    if readdress.execute(&mut *db).await?.rows_affected() > 0 {
        restart(db, ledger, name).await?;
    }
    Ok(())
}

pub async fn delete(db: &mut PgConnection, ledger: LedgerId, name: &LedgerName) -> sqlx::Result<()> {
    sqlx::query!("DELETE FROM ledger.subscriptions WHERE ledger = $1 AND name = $2", ledger, name.as_str())
        .execute(db)
        .await?;
    Ok(())
}

/// Keeps the fence, so that a batch in flight can still be settled.
pub async fn pause(db: &mut PgConnection, ledger: LedgerId, name: &LedgerName) -> sqlx::Result<()> {
    let name = name.as_str();
    sqlx::query!("UPDATE ledger.subscriptions SET state = 'paused' WHERE ledger = $1 AND name = $2", ledger, name)
        .execute(db)
        .await?;
    Ok(())
}

/// Also cuts a wait for the next attempt short.
pub async fn resume(db: &mut PgConnection, ledger: LedgerId, name: &LedgerName) -> sqlx::Result<()> {
    let activate = sqlx::query!(
        "UPDATE ledger.subscriptions SET state = 'active'
         WHERE ledger = $1 AND name = $2 AND (state <> 'active' OR failures > 0)",
        ledger,
        name.as_str(),
    );
    if activate.execute(&mut *db).await?.rows_affected() > 0 {
        restart(db, ledger, name).await?;
    }
    Ok(())
}

/// False if `after` is ahead of the cursor.
pub async fn replay(db: &mut PgConnection, ledger: LedgerId, name: &LedgerName, after: Sequence) -> sqlx::Result<bool> {
    let rewind = sqlx::query!(
        "UPDATE ledger.subscriptions SET sequence = $3 WHERE ledger = $1 AND name = $2 AND sequence >= $3",
        ledger,
        name.as_str(),
        after,
    );
    if rewind.execute(&mut *db).await?.rows_affected() == 0 {
        return Ok(false);
    }
    restart_with_new_batch(db, ledger, name).await?;
    Ok(true)
}

/// Starts an epoch above both the subscription's and `known_epoch`.
pub async fn resync(
    db: &mut PgConnection,
    ledger: LedgerId,
    name: &LedgerName,
    known_epoch: i64,
    reason: &str,
) -> sqlx::Result<()> {
    sqlx::query_file!("sql/start_epoch.sql", ledger, name.as_str(), known_epoch, reason).execute(&mut *db).await?;
    restart_with_new_batch(db, ledger, name).await
}

/// Hands the subscription to a fresh courier, with no failures held against it. The new fence stops the old courier.
async fn restart(db: &mut PgConnection, ledger: LedgerId, name: &LedgerName) -> sqlx::Result<()> {
    sqlx::query!(
        "UPDATE ledger.subscriptions
         SET fence = nextval('ledger.fences'), relay = NULL,
             failures = 0, failing_since = NULL, next_attempt_at = NULL
         WHERE ledger = $1 AND name = $2",
        ledger,
        name.as_str(),
    )
    .execute(db)
    .await?;
    Ok(())
}

/// The same, and the next batch has a new key.
async fn restart_with_new_batch(db: &mut PgConnection, ledger: LedgerId, name: &LedgerName) -> sqlx::Result<()> {
    sqlx::query!(
        "UPDATE ledger.subscriptions
         SET batch_keys = NULL, batch_ends = NULL, batch_head = NULL, batch_cut_at = NULL
         WHERE ledger = $1 AND name = $2",
        ledger,
        name.as_str(),
    )
    .execute(&mut *db)
    .await?;
    restart(db, ledger, name).await
}

pub async fn rotate(
    db: &mut PgConnection,
    ledger: LedgerId,
    name: &LedgerName,
    secret: &Secret,
    overlap_seconds: u32,
) -> sqlx::Result<()> {
    sqlx::query!(
        "UPDATE ledger.subscriptions
         SET secret = $3, old_secret = secret, old_secret_until = now() + make_interval(secs => $4)
         WHERE ledger = $1 AND name = $2 AND secret <> $3",
        ledger,
        name.as_str(),
        secret.reveal(),
        f64::from(overlap_seconds),
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn destination(
    db: &mut PgConnection,
    ledger: LedgerId,
    name: &LedgerName,
) -> sqlx::Result<Option<Destination>> {
    sqlx::query_as!(
        Destination,
        r#"SELECT url, secret, CASE WHEN old_secret_until > now() THEN old_secret END AS "old_secret: Secret"
           FROM ledger.subscriptions WHERE ledger = $1 AND name = $2"#,
        ledger,
        name.as_str(),
    )
    .fetch_optional(db)
    .await
}
