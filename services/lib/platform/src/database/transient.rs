//! Which of the database's errors pass.

use sqlx::postgres::PgDatabaseError;

use crate::Problem;

/// Whether trying again later may help.
pub fn is_transient(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Database(error) => error.try_downcast_ref().is_some_and(is_transient_refusal),
        sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) | sqlx::Error::BeginFailed => true,
        sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed => true,
        _ => false,
    }
}

fn is_transient_refusal(error: &PgDatabaseError) -> bool {
    const SQLSTATES: [&str; 7] = [
        "08",    // connection exception
        "40",    // transaction rollback
        "53",    // insufficient resources
        "57",    // operator intervention
        "55P03", // lock not available
        "25P03", // idle in transaction for too long
        "25006", // read-only, as a standby is
    ];
    // "Cached plan must not change result type", after a restore or a migration. It shares 0A000 with every feature
    // that is not supported, and its message may be translated, so it is known by the routine that raises it.
    let is_stale_plan = error.code() == "0A000" && error.routine() == Some("RevalidateCachedQuery");
    // A restore also gives new numbers to the composite types that a connection has looked up.
    let is_stale_type = error.code() == "XX000" && error.message().starts_with("cache lookup failed for type");
    is_stale_plan || is_stale_type || SQLSTATES.iter().any(|prefix| error.code().starts_with(prefix))
}

impl From<sqlx::Error> for Problem {
    fn from(error: sqlx::Error) -> Self {
        if !is_transient(&error) {
            return Self::internal(error);
        }
        tracing::warn!(%error, "the database is unavailable");
        Self::unavailable("database_unavailable", "the database is busy or out of reach; nothing was stored")
    }
}
