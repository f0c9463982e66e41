//! What the routes and the dashboard share.

use std::collections::HashMap;
use std::sync::Arc;

use refold_platform::Service;
use refold_platform::http::{Reads, Streams};
use refold_platform::signing::Secret;
use refold_protocol::{LedgerName, Sequence};
use sqlx::PgPool;
use tokio::sync::{Notify, watch};

use crate::upstream::Upstream;

pub type Shared = axum::extract::State<Arc<Consumer>>;

pub struct Consumer {
    pub service: Service,
    /// Batches have their own connections, so that readers cannot hold the view back.
    pub writes: PgPool,
    pub reads: Reads,
    pub streams: Streams,
    pub secret: Secret,
    pub upstream: Upstream,
    /// How far this process has taken each ledger. It wakes waiting readers, who also poll for other replicas' work.
    pub reached: watch::Sender<HashMap<LedgerName, Sequence>>,
    /// Spares the sweeper the wait for its next poll.
    pub sweep_due: Notify,
}
