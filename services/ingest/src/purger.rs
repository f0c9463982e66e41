//! Removes the rows of deleted ledgers, in short transactions that hold nobody up.

use std::time::Duration;

use sqlx::PgPool;

use crate::store::deletions;

const POLL: Duration = Duration::from_secs(2);

pub async fn run(pool: PgPool) {
    loop {
        if let Err(error) = purge(&pool).await {
            tracing::debug!(%error, "deleted ledgers were not purged this time");
        }
        tokio::time::sleep(POLL).await;
    }
}

/// Ends when nothing of any deleted ledger is left.
pub async fn purge(pool: &PgPool) -> sqlx::Result<()> {
    while deletions::purge_some(&mut *pool.acquire().await?).await? {}
    Ok(())
}
