//! Deletes the facts of epochs that are no longer served or being built, a few at a time.

use std::time::Duration;

use sqlx::PgPool;

use crate::store::{facts, ledgers};

pub async fn run(pool: PgPool) {
    loop {
        if let Err(error) = sweep(&pool).await {
            tracing::debug!(%error, "old epochs were not swept this time");
        }
        tokio::time::sleep(Duration::from_secs(5)).await;
    }
}

async fn sweep(pool: &PgPool) -> sqlx::Result<()> {
    let mut db = pool.acquire().await?;
    for ledger in ledgers::list(&mut db, None, None, i64::MAX).await? {
        for passes in ledger.progress.retired_passes() {
            while facts::delete_some(&mut db, ledger.id, &passes).await? {}
        }
    }
    Ok(())
}
