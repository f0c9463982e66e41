//! What the routes and the workers share.

use std::sync::Arc;

use refold_platform::Problem;
use refold_platform::database::Workers;
use refold_platform::http::Streams;
use refold_protocol::{LedgerName, Zone};
use sqlx::PgPool;
use tokio::sync::Notify;

use crate::store::ledgers::{self, Head};
use crate::writer::Writer;

pub type Shared = axum::extract::State<Arc<Ingest>>;

pub struct Ingest {
    pub pool: PgPool,
    pub workers: Arc<Workers>,
    pub streams: Streams,
    pub writer: Arc<Writer>,
    /// Spares this process's workers the wait for their next poll.
    pub reruns_queued: Notify,
}

impl Ingest {
    /// The zone in which to read a ledger's records. While the ledger is busy, this costs no query.
    pub async fn zone(&self, ledger: &LedgerName) -> Result<Zone, Problem> {
        match self.writer.fixed_zone(ledger) {
            Some(zone) => Ok(zone),
            None => Ok(self.head(ledger).await?.time_zone),
        }
    }

    /// While a ledger with valuation is written to here, this costs no query.
    pub async fn is_valued(&self, ledger: &LedgerName) -> Result<bool, Problem> {
        if self.writer.was_valued(ledger) {
            return Ok(true);
        }
        Ok(self.head(ledger).await?.valuation().is_some())
    }

    async fn head(&self, ledger: &LedgerName) -> Result<Head, Problem> {
        ledgers::head(&mut *self.pool.acquire().await?, ledger).await
    }
}
