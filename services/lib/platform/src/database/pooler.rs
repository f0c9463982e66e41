//! Working behind a connection pooler, such as PgBouncer.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use sqlx::{ConnectOptions, Connection, PgConnection, Row};
use tokio::time::timeout;

use super::search::Contact;
use crate::StartError;

/// In session mode an idle connection keeps one of the pooler's few sessions from whoever needs it.
pub(super) const IDLE_TIMEOUT: Duration = Duration::from_millis(1500);

/// This process's new connections that the pooler has yet to give a session.
static QUEUED: AtomicUsize = AtomicUsize::new(0);

/// The services keep settings, prepared statements and `LISTEN` in their sessions. In transaction mode, a client
/// changes sessions or shares one with another.
pub(super) async fn require_session_mode(contact: &mut Contact) -> Result<(), StartError> {
    let mut other = contact.link.options.connect().await?;
    let own_pid = backend_pid(&mut contact.db).await?;
    let other_pid = backend_pid(&mut other).await?;
    let mut keeps_sessions = own_pid != other_pid;
    for _ in 0..3 {
        keeps_sessions &= backend_pid(&mut other).await? == other_pid;
        keeps_sessions &= backend_pid(&mut contact.db).await? == own_pid;
    }
    other.close().await?;
    if keeps_sessions { Ok(()) } else { Err(StartError::TransactionPooler) }
}

async fn backend_pid(db: &mut PgConnection) -> sqlx::Result<i32> {
    sqlx::raw_sql("SELECT pg_backend_pid()").fetch_one(db).await?.try_get(0)
}

/// Runs a new connection's first statement, which is where a pooler makes it wait.
pub(super) async fn first_statement<T>(statement: impl Future<Output = T>) -> T {
    let mut statement = std::pin::pin!(statement);
    if let Ok(done) = timeout(Duration::from_millis(50), &mut statement).await {
        return done;
    }
    let _place = Place::in_queue();
    statement.await
}

/// Whether a connection that has done its job should make way.
pub(super) fn is_anyone_queued() -> bool {
    QUEUED.load(Ordering::Relaxed) > 0
}

struct Place;

impl Place {
    fn in_queue() -> Self {
        QUEUED.fetch_add(1, Ordering::Relaxed);
        Self
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        QUEUED.fetch_sub(1, Ordering::Relaxed);
    }
}
