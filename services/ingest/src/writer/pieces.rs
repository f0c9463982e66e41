//! Where the pieces of a large commit go while the rest is still being refolded.

use std::time::Duration;

use sqlx::{Connection, PgConnection};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::Failure;
use crate::store::{LedgerId, Writes};

/// Enough for an everyday request of 10,000 records to be refolded whole while its records are being inserted.
const QUEUED_PIECES: usize = 16;
/// The server ends a transaction that stays silent for the stall timeout.
const LONGEST_SILENCE: Duration = Duration::from_millis(250);

pub enum Outlet {
    /// There is no transaction, so the commit must be one statement.
    None,
    /// The connection that reads is the transaction's.
    Transaction,
    /// Another connection reads, and [`Queue::store`] runs beside it.
    Queue(mpsc::Sender<Writes>),
}

impl Outlet {
    /// Leaves `writes` empty.
    pub async fn take(&self, db: &mut PgConnection, ledger: LedgerId, writes: &mut Writes) -> Result<(), Failure> {
        let piece = std::mem::take(writes);
        match self {
            _ if piece.is_empty() => {}
            Self::None => return Err(Failure::NeedsLock),
            Self::Transaction => piece.store(db, ledger).await?,
            // If the queue's other end has failed, it gives the error.
            Self::Queue(queue) => _ = queue.send(piece).await,
        }
        Ok(())
    }
}

pub struct Queue(mpsc::Receiver<Writes>);

impl Queue {
    pub fn new() -> (Outlet, Self) {
        let (sender, receiver) = mpsc::channel(QUEUED_PIECES);
        (Outlet::Queue(sender), Self(receiver))
    }

    /// Stores each piece in the transaction, until the outlet is dropped.
    pub async fn store(mut self, db: &mut PgConnection, ledger: LedgerId) -> sqlx::Result<()> {
        loop {
            match timeout(LONGEST_SILENCE, self.0.recv()).await {
                Ok(Some(piece)) => piece.store(db, ledger).await?,
                Ok(None) => return Ok(()),
                Err(_) => db.ping().await?,
            }
        }
    }
}
