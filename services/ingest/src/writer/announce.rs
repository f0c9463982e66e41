//! Hints to the relays that a ledger has moved. They poll too, so a lost hint costs only time.
//!
//! NOTIFY takes a server-wide lock at commit, so it is sent outside the write's transaction, and coalesced.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use refold_platform::Service;
use refold_platform::database::{COMMITS_CHANNEL, Workload};
use refold_protocol::LedgerName;
use sqlx::PgPool;
use tokio::sync::Notify;

/// Between two hints. Each costs the server a transaction.
const PAUSE: Duration = Duration::from_millis(8);

#[derive(Default)]
pub struct Announcer {
    moved: Mutex<BTreeSet<LedgerName>>,
    due: Notify,
}

impl Announcer {
    pub fn start(service: &Service) -> Arc<Self> {
        let announcer = Arc::new(Self::default());
        service.background(announcer.clone().run(service.database.pool(1, Workload::Keyed)));
        announcer
    }

    pub fn announce(&self, ledger: &LedgerName) {
        self.moved.lock().insert(ledger.clone());
        self.due.notify_one();
    }

    async fn run(self: Arc<Self>, pool: PgPool) {
        loop {
            self.due.notified().await;
            let moved = Vec::from_iter(std::mem::take(&mut *self.moved.lock()));
            let notify = sqlx::query!(
                "SELECT pg_notify($1, ledger) FROM unnest($2::text[]) AS ledger",
                COMMITS_CHANNEL,
                moved as _,
            );
            let _ = notify.execute(&pool).await;
            tokio::time::sleep(PAUSE).await;
        }
    }
}
