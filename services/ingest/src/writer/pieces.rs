//! A large commit's transaction stores pieces in the background, while the rest is still loaded and decided.

use std::time::Duration;

use refold_engine::Piece;
use sqlx::Connection;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::connections::Held;
use crate::store::commits;
use crate::store::ledgers::Head;
use crate::store::rows::Origin;

/// Enough for an everyday request of 10,000 records to be decided whole while its records are being inserted.
const QUEUED_PIECES: usize = 8;
/// Keeps each pause below `idle_in_transaction_session_timeout`.
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

pub struct Pieces {
    queue: mpsc::Sender<(Piece, Vec<Origin>)>,
    task: AbortOnDropHandle<sqlx::Result<Held>>,
}

impl Pieces {
    /// `transaction` holds the lock of the ledger at `head`.
    pub fn start(transaction: Held, head: Head) -> Self {
        let (queue, pieces) = mpsc::channel(QUEUED_PIECES);
        Self { queue, task: AbortOnDropHandle::new(tokio::spawn(store_each(transaction, head, pieces))) }
    }

    /// If storing has failed, [`Self::finish`] says why.
    pub async fn push(&self, piece: Piece, origins: Vec<Origin>) {
        let _ = self.queue.send((piece, origins)).await;
    }

    /// Gives the transaction back once every piece is in it.
    pub async fn finish(self) -> sqlx::Result<Held> {
        drop(self.queue);
        self.task.await.unwrap_or(Err(sqlx::Error::WorkerCrashed))
    }
}

async fn store_each(
    mut transaction: Held,
    head: Head,
    mut pieces: mpsc::Receiver<(Piece, Vec<Origin>)>,
) -> sqlx::Result<Held> {
    loop {
        match timeout(LONGEST_PAUSE, pieces.recv()).await {
            Ok(Some((piece, origins))) => commits::store_piece(transaction.db(), &head, &piece, &origins).await?,
            Ok(None) => return Ok(transaction),
            Err(_) => transaction.db().ping().await?,
        }
    }
}
