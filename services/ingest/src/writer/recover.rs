//! A lost reply to a commit is not a failure: the commit may have happened. This finds out.

use std::time::Duration;

use sqlx::postgres::{PgDatabaseError, PgSeverity};
use tokio::time::{sleep, timeout};

use super::connections::Connections;
use super::failure::Failure;
use crate::store::commits::StoredCommit;
use crate::store::ledgers::Head;
use crate::store::{commits, ledgers};

/// Whether the server refused the statement and carried on. One that ends the session may have committed first.
///
/// A coordinator also carries on when it has lost a worker, or has stopped waiting for one. So there, only an error
/// that the statement itself has caused is proof.
pub fn proves_rollback(error: &sqlx::Error, has_citus: bool) -> bool {
    const OF_THE_STATEMENT: [&str; 6] = [
        "22",    // data exception
        "23",    // integrity constraint violation
        "40",    // transaction rollback
        "42",    // syntax error or access rule violation
        "55P03", // lock not available
        "P0",    // raised in PL/pgSQL
    ];
    let refusal = error.as_database_error().and_then(|error| error.try_downcast_ref::<PgDatabaseError>());
    let Some(refusal) = refusal.filter(|refusal| refusal.severity() == PgSeverity::Error) else { return false };
    match has_citus {
        true => OF_THE_STATEMENT.iter().any(|class| refusal.code().starts_with(class)),
        false => !refusal.code().starts_with("08"),
    }
}

/// Gives the commit that was to lead to `head`, if it was stored. `lost` is the error that came in its place.
pub async fn recover(connections: &Connections, head: &Head, lost: sqlx::Error) -> Result<StoredCommit, Failure> {
    let looking = async {
        while !connections.database.workers.is_unreachable(head.id) {
            match find_commit(connections, head).await {
                Ok(Some(stored)) => return Ok(stored),
                Ok(None) => return Err(Failure::NotCommitted(lost)),
                Err(_) => sleep(Duration::from_millis(100)).await,
            }
        }
        Err(Failure::OutcomeUnknown)
    };
    timeout(connections.stall_timeout * 2, looking).await.unwrap_or(Err(Failure::OutcomeUnknown))
}

/// Once the head has a new stamp, the old attempt has ended or can store nothing, and its `commit_id` says which.
async fn find_commit(connections: &Connections, head: &Head) -> sqlx::Result<Option<StoredCommit>> {
    let mut db = connections.pool.acquire().await?;
    ledgers::restamp(&mut db, head.id).await?;
    commits::find(&mut db, head).await
}
