//! Bounds the memory of commits whose results are large, which a request's own size does not foretell.
//!
//! Such a commit stores its results in pieces as they are decided, and only a few do so at once. A ledger commits one
//! group at a time, so it never takes more than one of their turns.

use refold_engine::Decision;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::session::Session;

/// A commit is heavy once its results have come to this. Each that waits for a turn holds as much.
const HEAVY_BYTES: usize = 4 << 20;

static TURNS: Semaphore = Semaphore::const_new(2);

pub type Turn = SemaphorePermit<'static>;

pub fn is_heavy(decision: &Decision) -> bool {
    decision.weight() > HEAVY_BYTES
}

/// `None` for an optimistic session, which cannot store pieces.
pub async fn take_turn(session: &mut Session<'_>) -> sqlx::Result<Option<Turn>> {
    if !session.stores_in_pieces() {
        if session.transaction().is_none() {
            return Ok(None);
        }
        // This also keeps the transaction alive during the wait.
        session.begin_pieces().await?;
    }
    Ok(TURNS.acquire().await.ok())
}
