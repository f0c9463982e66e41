//! `Idempotency-Key`: the first reply is stored in the write's own transaction, and a repeat gets it again.
//!
//! Replies are stored under the ledger's id, beside its commits.

use std::time::Duration;

use axum::http::StatusCode;
use futures_util::TryStreamExt;
use refold_migrations::LEDGER;
use refold_protocol::LedgerName;
use sqlx::{PgConnection, PgPool, query, query_file, query_file_scalar};

use crate::database::commit_in_two_phases;
use crate::problem::{Problem, Reply};

/// A key, which belongs to one sender on one ledger, and the request that came with it.
#[derive(Clone, Debug)]
pub struct Claim {
    pub ledger: String,
    pub sender: String,
    pub key: String,
    /// Of the method, the path, the query and the body.
    pub fingerprint: [u8; 32],
}

impl Claim {
    pub fn same_key(&self, other: &Self) -> bool {
        (&self.key, &self.sender, &self.ledger) == (&other.key, &other.sender, &other.ledger)
    }
}

fn column<'a, T>(claims: &[&'a Claim], field: fn(&'a Claim) -> T) -> Vec<T> {
    claims.iter().copied().map(field).collect()
}

/// What to answer in place of doing a write, if anything.
type Recalled = Option<Result<Reply, Problem>>;

async fn holders(db: &mut PgConnection, claim: &Claim) -> sqlx::Result<Vec<i32>> {
    query_file_scalar!("sql/reply_holders.sql", claim.ledger).fetch_all(db).await
}

/// One for each claim. The reply to a ledger's deletion is found too, even if another has its name by now.
pub async fn recall(db: &mut PgConnection, claims: &[&Claim]) -> sqlx::Result<Vec<Recalled>> {
    let mut answers = Vec::new();
    for claim in claims {
        let mut recalled = Vec::new();
        for ledger in holders(db, claim).await? {
            recalled.extend(recall_in(db, ledger, &[claim]).await?);
        }
        answers.push(recalled.into_iter().flatten().next());
    }
    Ok(answers)
}

/// One for each claim on a ledger whose id is known.
pub async fn recall_in(db: &mut PgConnection, ledger: i32, claims: &[&Claim]) -> sqlx::Result<Vec<Recalled>> {
    let mut answers = vec![None; claims.len()];
    if claims.is_empty() {
        return Ok(answers);
    }
    let replies = query_file!(
        "sql/recall_replies.sql",
        ledger,
        column(claims, |claim| claim.sender.as_str()) as _,
        column(claims, |claim| claim.key.as_str()) as _,
    );
    let mut expired = Vec::new();
    let mut replies = replies.fetch(&mut *db);
    while let Some(first) = replies.try_next().await? {
        let place = first.place as usize - 1;
        if first.has_expired {
            expired.push(claims[place]);
        } else if first.fingerprint == claims[place].fingerprint {
            let status = StatusCode::from_u16(first.status as u16).unwrap_or_default();
            answers[place] = Some(Ok(Reply { status, body: first.body.into() }));
        } else {
            answers[place] = Some(Err(key_reused()));
        }
    }
    drop(replies);
    for claim in expired {
        forget_expired(db, ledger, claim).await?;
    }
    Ok(answers)
}

fn key_reused() -> Problem {
    let detail = "this Idempotency-Key was first sent with another request";
    Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "idempotency_key_reused", detail)
}

async fn forget_expired(db: &mut PgConnection, ledger: i32, claim: &Claim) -> sqlx::Result<()> {
    query!(
        "DELETE FROM ledger.replies WHERE ledger = $1 AND sender = $2 AND key = $3 AND expires_at <= now()",
        ledger,
        claim.sender,
        claim.key,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// False if another request has stored a reply to one of the keys since they were recalled. The caller must then roll
/// back. The table's primary key decides such a race, whichever routes the two requests took.
pub async fn remember(db: &mut PgConnection, replies: &[(&Claim, &Reply)]) -> sqlx::Result<bool> {
    for &(claim, reply) in replies {
        // The write itself may have been to the coordinator's tables, as a subscription's is.
        commit_in_two_phases(db, LEDGER).await?;
        let ledger = *holders(db, claim).await?.first().ok_or(sqlx::Error::RowNotFound)?;
        if !remember_in(db, ledger, &[(claim, reply)]).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The same for writes to one ledger's own tables.
pub async fn remember_in(db: &mut PgConnection, ledger: i32, replies: &[(&Claim, &Reply)]) -> sqlx::Result<bool> {
    if replies.is_empty() {
        return Ok(true);
    }
    let (claims, replies): (Vec<&Claim>, Vec<&Reply>) = replies.iter().copied().unzip();
    let statuses: Vec<_> = replies.iter().map(|reply| reply.status.as_u16() as i16).collect();
    let bodies: Vec<_> = replies.iter().map(|reply| reply.body.as_ref()).collect();
    let insert = query_file!(
        "sql/remember_replies.sql",
        ledger,
        column(&claims, |claim| claim.sender.as_str()) as _,
        column(&claims, |claim| claim.key.as_str()) as _,
        column(&claims, |claim| claim.fingerprint.as_slice()) as _,
        &statuses,
        bodies as _,
    );
    Ok(insert.execute(db).await?.rows_affected() == claims.len() as u64)
}

/// Runs a write in a transaction of its own, unless its key has been answered before.
pub async fn once(
    pool: &PgPool,
    claim: Option<&Claim>,
    write: impl AsyncFnOnce(&mut PgConnection) -> Result<Reply, Problem>,
) -> Result<Reply, Problem> {
    let mut transaction = pool.begin().await?;
    // A commit waits for a synchronous standby only if it has written. A repeat, or a write that finds its work done,
    // may rest on a commit that the standby has yet to confirm, so it locks a row to wait as well.
    sqlx::raw_sql("SELECT FROM ledger.migrations WHERE version = 1 FOR KEY SHARE").execute(&mut *transaction).await?;
    if let Some(claim) = claim {
        // A repeat waits here for the first, and so gets its reply. The shared lock is for `hold_off`.
        let lock = query!(
            "SELECT FROM pg_advisory_xact_lock(hashtext($1), hashtext($2)),
                         pg_advisory_xact_lock_shared(hashtextextended('refold replies ' || $1, 0))",
            claim.ledger,
            claim.key,
        );
        lock.execute(&mut *transaction).await?;
        if let Some(answer) = recall(&mut transaction, &[claim]).await?.pop().flatten() {
            transaction.commit().await.map_err(|_| Problem::outcome_unknown())?;
            return answer;
        }
    }
    let reply = write(&mut transaction).await?;
    if !remember(&mut transaction, claim.map(|claim| (claim, &reply)).as_slice()).await? {
        return Err(key_reused());
    }
    transaction.commit().await.map_err(|_| Problem::outcome_unknown())?;
    Ok(reply)
}

/// Waits for a ledger's keyed requests in [`once`] to end, and keeps others out until the caller's transaction ends.
pub async fn hold_off(db: &mut PgConnection, ledger: &LedgerName) -> sqlx::Result<()> {
    query!("SELECT FROM pg_advisory_xact_lock(hashtextextended('refold replies ' || $1, 0))", ledger.as_str())
        .execute(db)
        .await?;
    Ok(())
}

pub async fn forget_all(db: &mut PgConnection, ledger: i32) -> sqlx::Result<()> {
    query!("DELETE FROM ledger.replies WHERE ledger = $1", ledger).execute(db).await?;
    Ok(())
}

/// Deletes expired replies, a few at a time, for ever.
pub async fn keep_tidy(pool: PgPool) {
    loop {
        if !forget_some(&pool).await.is_ok_and(|forgotten| forgotten > 0) {
            tokio::time::sleep(Duration::from_secs(60)).await;
        }
    }
}

/// Gives how many it has deleted. Each statement that deletes keeps to one ledger.
async fn forget_some(pool: &PgPool) -> sqlx::Result<u64> {
    let expired = query!("SELECT ledger, sender, key FROM ledger.replies WHERE expires_at < now() LIMIT 5000");
    let mut expired = expired.fetch_all(pool).await?;
    expired.sort_by_key(|reply| reply.ledger);
    let mut forgotten = 0;
    for replies in expired.chunk_by(|one, next| one.ledger == next.ledger) {
        let senders = Vec::from_iter(replies.iter().map(|reply| reply.sender.as_str()));
        let keys = Vec::from_iter(replies.iter().map(|reply| reply.key.as_str()));
        let forget = query_file!("sql/forget_replies.sql", replies[0].ledger, senders as _, keys as _);
        forgotten += forget.execute(pool).await?.rows_affected();
    }
    Ok(forgotten)
}
