//! Deletes the facts of deleted ledgers, and of epochs that are no longer served or being built, a few at a time.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

use crate::progress::PassId;
use crate::state::Consumer;
use crate::store::{deletions, facts, ledgers};

/// Whoever leaves facts to sweep says so. This is for those of a replica that stopped first.
const POLL: Duration = Duration::from_secs(300);
const RETRY: Duration = Duration::from_secs(5);

pub async fn run(consumer: Arc<Consumer>) {
    loop {
        let swept = sweep(&consumer).await;
        if let Err(error) = &swept {
            tracing::debug!(%error, "old facts were not swept this time");
        }
        let _ = timeout(if swept.is_ok() { POLL } else { RETRY }, consumer.sweep_due.notified()).await;
    }
}

async fn sweep(consumer: &Consumer) -> sqlx::Result<()> {
    let reachable = consumer.service.database.workers.reachable();
    let mut db = consumer.writes.acquire().await?;
    for ledger in deletions::unswept(&mut db).await? {
        while facts::delete_some(&mut db, ledger, &(1..PassId::MAX)).await? {}
        deletions::forget_if_swept(&mut db, ledger).await?;
    }
    for ledger in ledgers::resynced(&mut db, reachable.as_deref()).await? {
        for passes in ledger.progress.retired_passes() {
            while facts::delete_some(&mut db, ledger.id, &passes).await? {}
        }
    }
    Ok(())
}
