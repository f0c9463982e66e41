//! Tells the view of deleted ledgers. They have no subscription any more, so no courier does.

use std::sync::Arc;

use futures_util::future::try_join_all;
use refold_protocol::Deletion;

use crate::hints::POLL;
use crate::sender::Sent;
use crate::state::Relay;
use crate::store::deletions;

/// Every relay does this, without a lease: a repeat is harmless.
pub async fn run(relay: Arc<Relay>) {
    loop {
        if let Err(error) = deliver_some(&relay).await {
            tracing::debug!(%error, "deletions were not delivered this time");
        }
        tokio::time::sleep(POLL).await;
    }
}

async fn deliver_some(relay: &Relay) -> sqlx::Result<()> {
    let undelivered = deletions::undelivered(&relay.pool, None).await?;
    let attempts = try_join_all(undelivered.iter().map(|deletion| deliver(relay, deletion))).await?;
    if let Some(error) = attempts.into_iter().find_map(|sent| sent.error) {
        tracing::warn!(error, "the view has not been told of a deleted ledger");
    }
    Ok(())
}

pub async fn deliver(relay: &Relay, deletion: &Deletion) -> sqlx::Result<Sent> {
    let sent = relay.sender.send_to_view(&relay.view, "deletions", deletion).await;
    if sent.error.is_none() {
        deletions::settle(&relay.pool, deletion).await?;
    }
    Ok(sent)
}
