//! The deleted ledgers that the view has to be told of.

use refold_protocol::{Deletion, LedgerName};
use sqlx::{PgPool, query, query_as};

/// Some of them, or only the one of this name.
pub async fn undelivered(pool: &PgPool, only: Option<&LedgerName>) -> sqlx::Result<Vec<Deletion>> {
    query_as!(
        Deletion,
        r#"SELECT name AS "ledger: LedgerName", deleted_at, next_epoch FROM ledger.deletions
           WHERE NOT is_delivered AND ($1::text IS NULL OR name = $1)
           ORDER BY deleted_at DESC LIMIT 32"#,
        only.map(LedgerName::as_str),
    )
    .fetch_all(pool)
    .await
}

/// A later deletion under the same name stays undelivered.
pub async fn settle(pool: &PgPool, deletion: &Deletion) -> sqlx::Result<()> {
    query!(
        "UPDATE ledger.deletions SET is_delivered = true WHERE name = $1 AND next_epoch = $2",
        deletion.ledger.as_str(),
        deletion.next_epoch,
    )
    .execute(pool)
    .await?;
    Ok(())
}

/// For a view that has gone back in time.
pub async fn deliver_all_again(pool: &PgPool) -> sqlx::Result<()> {
    query!("UPDATE ledger.deletions SET is_delivered = false WHERE is_delivered").execute(pool).await?;
    Ok(())
}
