//! Wake-ups from PostgreSQL's NOTIFY. They are only hints: the supervisor and the pullers also poll.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use refold_platform::database::COMMITS_CHANNEL;
use refold_protocol::LedgerName;
use sqlx::postgres::PgListener;
use sqlx::{Executor, PgConnection, PgPool};
use tokio::sync::{Notify, watch};

pub const POLL: Duration = Duration::from_secs(1);
/// A quiet connection may be a dead one. After this long it is asked something, which has a deadline.
const QUIET: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Hints {
    ledgers: Mutex<HashMap<LedgerName, watch::Sender<()>>>,
    /// A subscription or a ledger has come, gone or changed.
    pub subscriptions: Notify,
}

impl Hints {
    /// Changes when the ledger may have new events.
    pub fn commits(&self, ledger: &LedgerName) -> watch::Receiver<()> {
        self.ledgers.lock().unwrap_or_else(PoisonError::into_inner).entry(ledger.clone()).or_default().subscribe()
    }

    fn heard(&self, payload: &str) {
        match payload.parse() {
            Ok(ledger) => self.wake(&ledger),
            Err(_) => self.subscriptions.notify_one(),
        }
    }

    /// Has whoever waits for a ledger look at it.
    pub fn wake(&self, ledger: &LedgerName) {
        let mut ledgers = self.ledgers.lock().unwrap_or_else(PoisonError::into_inner);
        let commits = ledgers.entry(ledger.clone()).or_insert_with(|| {
            self.subscriptions.notify_one();
            watch::Sender::default()
        });
        commits.send_replace(());
    }
}

/// Tells every relay, when the caller's transaction commits, to look at the subscriptions.
pub async fn subscriptions_changed(db: &mut PgConnection) -> sqlx::Result<()> {
    sqlx::query!("SELECT pg_notify($1, '')", COMMITS_CHANNEL).execute(db).await?;
    Ok(())
}

/// Keeps one of the pool's connections for good.
pub async fn listen(pool: PgPool, hints: Arc<Hints>) {
    loop {
        let Err(error) = pass_on(&pool, &hints).await;
        tracing::debug!(%error, "not listening for commits; polling meanwhile");
        tokio::time::sleep(POLL).await;
    }
}

async fn pass_on(pool: &PgPool, hints: &Hints) -> sqlx::Result<std::convert::Infallible> {
    let mut listener = PgListener::connect_with(pool).await?;
    listener.listen(COMMITS_CHANNEL).await?;
    loop {
        match tokio::time::timeout(QUIET, listener.recv()).await {
            Ok(notification) => hints.heard(notification?.payload()),
            Err(_) => _ = listener.execute("SELECT").await?,
        }
    }
}
