//! A start that meets a failover.

use std::time::{Duration, Instant};

use sqlx::migrate::MigrateError;

use crate::StartError;
use crate::database::is_transient;

/// Enough for Patroni, at its defaults, to put another primary in place.
const LONGEST_FAILOVER: Duration = Duration::from_secs(60);
const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(250);

/// Tries again if the database was reached and then lost. One that was never reached is more likely a mistake in the
/// URL, which should show at once.
pub(crate) async fn outlasting_a_failover<T, F>(attempt: impl Fn() -> F) -> Result<T, StartError>
where
    F: Future<Output = Result<T, StartError>>,
{
    let mut lost_at = None;
    loop {
        let error = match attempt().await {
            Ok(started) => return Ok(started),
            Err(error) => error,
        };
        if lost_at.is_none() && is_loss(&error) {
            tracing::warn!(%error, "lost the database while starting; trying again");
            lost_at = Some(Instant::now());
        }
        let may_pass = is_loss(&error) || matches!(error, StartError::NoServer(_));
        if !may_pass || lost_at.is_none_or(|lost_at| lost_at.elapsed() > LONGEST_FAILOVER) {
            return Err(error);
        }
        tokio::time::sleep(BETWEEN_ATTEMPTS).await;
    }
}

fn is_loss(error: &StartError) -> bool {
    let cause = match error {
        StartError::Database(cause)
        | StartError::Migration(_, MigrateError::Execute(cause) | MigrateError::ExecuteMigration(cause, _)) => cause,
        _ => return false,
    };
    is_transient(cause)
}
