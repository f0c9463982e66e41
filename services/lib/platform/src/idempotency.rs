//! `Idempotency-Key`: the first reply is stored in the write's own transaction, and a repeat gets it again.

use std::time::Duration;

use axum::http::StatusCode;
use sqlx::{PgConnection, PgPool};

use crate::problem::{Problem, Reply};

/// A key, which belongs to one sender on one ledger, and the request that came with it.
#[derive(Clone, Debug)]
pub struct Claim {
    pub(crate) ledger: String,
    pub(crate) sender: String,
    pub(crate) key: String,
    /// Of the method, the path, the query and the body.
    pub(crate) fingerprint: [u8; 32],
}

impl Claim {
    pub fn same_key(&self, other: &Self) -> bool {
        (&self.key, &self.sender, &self.ledger) == (&other.key, &other.sender, &other.ledger)
    }
}

/// For each claim, what to answer in place of doing the write, if anything. The caller holds a lock that keeps
/// other users of these keys out.
pub async fn recall(db: &mut PgConnection, claims: &[&Claim]) -> sqlx::Result<Vec<Option<Result<Reply, Problem>>>> {
    let mut answers = vec![None; claims.len()];
    if claims.is_empty() {
        return Ok(answers);
    }
    // As a join, or with the expiry inside, this could be planned as a walk through every reply.
    let sql = "SELECT place, fingerprint, status, body
               FROM unnest($1::text[], $2::text[], $3::text[]) WITH ORDINALITY AS c (ledger, sender, key, place),
               LATERAL (SELECT * FROM ledger.replies WHERE (ledger, sender, key) = (c.ledger, c.sender, c.key)
                        OFFSET 0) reply
               WHERE expires_at > now()";
    let column = |field: fn(&Claim) -> &str| claims.iter().map(|claim| field(claim)).collect::<Vec<_>>();
    let query = sqlx::query_as(sql).bind(column(|c| &c.ledger)).bind(column(|c| &c.sender)).bind(column(|c| &c.key));
    let found: Vec<(i64, Vec<u8>, i16, Vec<u8>)> = query.fetch_all(db).await?;
    for (place, fingerprint, status, body) in found {
        let place = place as usize - 1;
        answers[place] = Some(if fingerprint == claims[place].fingerprint {
            Ok(Reply { status: StatusCode::from_u16(status as u16).unwrap_or_default(), body: body.into() })
        } else {
            let detail = "this Idempotency-Key was first sent with another request";
            Err(Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "idempotency_key_reused", detail))
        });
    }
    Ok(answers)
}

pub async fn remember(db: &mut PgConnection, replies: &[(&Claim, &Reply)]) -> sqlx::Result<()> {
    if replies.is_empty() {
        return Ok(());
    }
    let sql = "INSERT INTO ledger.replies (ledger, sender, key, fingerprint, status, body, expires_at)
               SELECT *, now() + interval '24 hours'
               FROM unnest($1::text[], $2::text[], $3::text[], $4::bytea[], $5::smallint[], $6::bytea[])
               ON CONFLICT (ledger, sender, key) DO UPDATE SET fingerprint = excluded.fingerprint,
                   status = excluded.status, body = excluded.body, expires_at = excluded.expires_at";
    sqlx::query(sql)
        .bind(replies.iter().map(|(claim, _)| claim.ledger.as_str()).collect::<Vec<_>>())
        .bind(replies.iter().map(|(claim, _)| claim.sender.as_str()).collect::<Vec<_>>())
        .bind(replies.iter().map(|(claim, _)| claim.key.as_str()).collect::<Vec<_>>())
        .bind(replies.iter().map(|(claim, _)| claim.fingerprint.as_slice()).collect::<Vec<_>>())
        .bind(replies.iter().map(|(_, reply)| reply.status.as_u16() as i16).collect::<Vec<_>>())
        .bind(replies.iter().map(|(_, reply)| reply.body.as_ref()).collect::<Vec<_>>())
        .execute(db)
        .await?;
    Ok(())
}

/// Runs a write in a transaction of its own, unless its key has been answered before.
pub async fn once(
    pool: &PgPool,
    claim: Option<&Claim>,
    write: impl AsyncFnOnce(&mut PgConnection) -> Result<Reply, Problem>,
) -> Result<Reply, Problem> {
    let mut transaction = pool.begin().await?;
    if let Some(claim) = claim {
        let lock = sqlx::query("SELECT pg_advisory_xact_lock(hashtext($1), hashtext($2))");
        lock.bind(&claim.ledger).bind(&claim.key).execute(&mut *transaction).await?;
        if let Some(answer) = recall(&mut transaction, &[claim]).await?.pop().flatten() {
            return answer;
        }
    }
    let reply = write(&mut transaction).await?;
    remember(&mut transaction, claim.map(|claim| (claim, &reply)).as_slice()).await?;
    transaction.commit().await.map_err(|_| Problem::outcome_unknown())?;
    Ok(reply)
}

/// Deletes expired replies, a few at a time, for ever.
pub async fn keep_tidy(pool: PgPool) {
    let sql = "DELETE FROM ledger.replies WHERE ctid = ANY (ARRAY(
                   SELECT ctid FROM ledger.replies WHERE expires_at < now() LIMIT 5000 FOR UPDATE SKIP LOCKED))";
    loop {
        if !sqlx::query(sql).execute(&pool).await.is_ok_and(|deleted| deleted.rows_affected() > 0) {
            tokio::time::sleep(Duration::from_secs(60)).await;
        }
    }
}
