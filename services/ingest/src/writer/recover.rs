//! A lost reply to a commit is not a failure: the commit may have happened. This finds out.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::connections::Connections;
use super::failure::Failure;
use crate::store::commits::StoredCommit;
use crate::store::ledgers::Head;
use crate::store::{commits, ledgers};

/// Gives the commit that was to lead to `head`, if it was stored. `lost` is the error that came in its place.
pub async fn recover(connections: &Connections, head: &Head, lost: sqlx::Error) -> Result<StoredCommit, Failure> {
    let looking = async {
        loop {
            match find_commit(connections, head).await {
                Ok(found) => return found,
                Err(_) => sleep(Duration::from_millis(100)).await,
            }
        }
    };
    match timeout(connections.stall_timeout * 2, looking).await {
        Ok(Some(stored)) => Ok(stored),
        Ok(None) => Err(Failure::NotCommitted(lost)),
        Err(_) => Err(Failure::OutcomeUnknown),
    }
}

/// Once the head has a new stamp, the old attempt has ended or can store nothing, and its `commit_id` says which.
async fn find_commit(connections: &Connections, head: &Head) -> sqlx::Result<Option<StoredCommit>> {
    let mut db = connections.pool.acquire().await?;
    ledgers::restamp(&mut db, head.id).await?;
    commits::find(&mut db, head).await
}
