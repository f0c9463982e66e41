//! One attempt's hold on the database. The two kinds differ only in who holds the ledger's lock, and for how long.
//!
//! - **Optimistic**: reads without the lock, and commits in one statement that is a compare-and-swap on the head's
//!   stamp. If the stamp holds, every read saw what it would have seen under the lock. So it did if other replicas
//!   have only committed to other keys, which [`super::footprint`] shows.
//! - **Locked**: a transaction takes the lock first. For a large group it stores pieces in the background, while a
//!   second connection reads.

use refold_engine::{Context, ItemTail, Piece, Tail};
use refold_platform::idempotency;
use refold_protocol::{Key, LedgerName, Name};
use sqlx::{Executor, PgConnection};
use tokio::time::timeout;

use super::cache::{Cache, Streak};
use super::connections::{Connections, Held};
use super::failure::{Failure, timed_out};
use super::pieces::Pieces;
use super::recover::{proves_rollback, recover};
use super::write::{Answer, Write};
use crate::store::commits::{self, NewCommit, StoredCommit};
use crate::store::ledgers::{self, Head};

/// What every session of this process draws on.
pub struct Resources {
    pub connections: Connections,
    pub cache: Cache,
    pub max_facts: usize,
}

pub struct Session<'a> {
    resources: &'a Resources,
    /// As the session found it, or guesses it to be.
    pub head: Head,
    pub streak: Streak,
    /// A rerun doubts what is stored, and so reads it.
    pub uses_cache: bool,
    held: Held,
    in_transaction: bool,
    /// While this has the transaction, `held` is the second connection.
    pieces: Option<Pieces>,
}

impl<'a> Session<'a> {
    pub async fn optimistic(resources: &'a Resources, ledger: &LedgerName, guess: Head) -> Result<Self, Failure> {
        Ok(Self::new(resources, ledger, guess, resources.connections.writer().await?))
    }

    pub async fn locked(resources: &'a Resources, ledger: &LedgerName) -> Result<Self, Failure> {
        let mut held = resources.connections.writer().await?;
        held.db().execute("BEGIN").await?;
        let head = ledgers::lock(held.db(), ledger, resources.cache.id(ledger)).await?;
        let head = head.ok_or_else(|| Failure::NoLedger(ledger.clone()))?;
        Ok(Self { in_transaction: true, ..Self::new(resources, ledger, head, held) })
    }

    fn new(resources: &'a Resources, ledger: &LedgerName, head: Head, held: Held) -> Self {
        let streak = resources.cache.streak(ledger, &head);
        Self { resources, head, streak, uses_cache: true, held, in_transaction: false, pieces: None }
    }

    /// The lock keeps the ledger still, so a second connection reads what the transaction would have.
    pub async fn begin_pieces(&mut self) -> sqlx::Result<()> {
        let reader = self.resources.connections.reader().await?;
        let transaction = std::mem::replace(&mut self.held, reader);
        self.pieces = Some(Pieces::start(transaction, self.head.clone()));
        Ok(())
    }

    async fn end_pieces(&mut self) -> sqlx::Result<()> {
        if let Some(pieces) = self.pieces.take() {
            let transaction = pieces.finish().await?;
            std::mem::replace(&mut self.held, transaction).release();
        }
        Ok(())
    }

    pub fn context(&self) -> Context {
        Context {
            sequence: self.head.sequence,
            blocked_keys: self.head.blocked_keys,
            valuation: self.head.valuation(),
            max_facts: self.resources.max_facts,
            may_assume_new_ids: self.is_optimistic(),
        }
    }

    /// A connection that sees the ledger as it stands at the head, without this commit's rows.
    pub fn reader(&mut self) -> (&mut PgConnection, &Head) {
        (self.held.db(), &self.head)
    }

    pub fn cached_tail(&self, key: &Key, pages: usize) -> Option<Tail> {
        self.resources.cache.tail(self.streak, key).filter(|_| self.uses_cache)?.last(pages)
    }

    pub fn cached_item_tail(&self, item: &Name) -> Option<ItemTail> {
        self.resources.cache.item_tail(self.streak, item).filter(|_| self.uses_cache)
    }

    /// Whether the head is what the session takes it to be.
    pub async fn is_current(&mut self) -> sqlx::Result<bool> {
        Ok(self.in_transaction || ledgers::is_current(self.held.db(), &self.head).await?)
    }

    pub fn is_optimistic(&self) -> bool {
        !self.in_transaction
    }

    pub fn stores_in_pieces(&self) -> bool {
        self.pieces.is_some()
    }

    pub async fn store_piece(&self, piece: Piece, writes: &[&Write]) {
        if let Some(pieces) = &self.pieces {
            pieces.push(piece, Write::origins(writes)).await;
        }
    }

    /// `None` if the session is stale. In an optimistic session this is the commit itself.
    pub async fn store_commit(&mut self, new: &NewCommit<'_>) -> Result<Option<StoredCommit>, Failure> {
        self.end_pieces().await?;
        let storing = commits::store(self.held.db(), new);
        if self.in_transaction {
            return Ok(storing.await?);
        }
        // Longer than `lock_timeout`, so that the server gives up first.
        let patience = self.resources.connections.stall_timeout * 4;
        match timeout(patience, storing).await.unwrap_or(Err(timed_out())) {
            Ok(stored) => Ok(stored),
            Err(error) if proves_rollback(&error, self.resources.connections.database.has_citus()) => Err(error.into()),
            Err(lost) => self.recover(new.after, lost).await.map(Some),
        }
    }

    /// For what goes with a commit, once that is stored. An optimistic session has none, and no need of one.
    pub fn transaction(&mut self) -> Option<&mut PgConnection> {
        self.in_transaction.then(|| self.held.db())
    }

    /// Keeps the replies to idempotency keys, and commits the transaction that leads to `head`. False if another
    /// request has used one of the keys meanwhile: then nothing is stored.
    pub async fn finish(&mut self, writes: &[&Write], answers: &[Answer], head: &Head) -> Result<bool, Failure> {
        if !self.in_transaction || writes.iter().any(|write| write.options.dry_run) {
            return Ok(true);
        }
        self.end_pieces().await?;
        let keyed = writes.iter().zip(answers);
        let keyed = keyed.filter_map(|(write, answer)| write.claim.as_ref().zip(answer.as_ref().ok()));
        if !idempotency::remember_in(self.held.db(), head.id, &keyed.collect::<Vec<_>>()).await? {
            return Ok(false);
        }

        self.in_transaction = false;
        let patience = self.resources.connections.stall_timeout * 3;
        match timeout(patience, self.held.db().execute("COMMIT")).await.unwrap_or(Err(timed_out())) {
            Ok(_) => Ok(true),
            // Without a commit of the ledger there is nothing to look for, and no harm in trying again.
            Err(lost) if head.stamp == self.head.stamp => Err(Failure::NotCommitted(lost)),
            Err(lost) => self.recover(head, lost).await.map(|_| true),
        }
    }

    async fn recover(&mut self, head: &Head, lost: sqlx::Error) -> Result<StoredCommit, Failure> {
        self.held.close();
        recover(&self.resources.connections, head, lost).await
    }

    /// Rolls back whatever is not committed, and keeps the connection for the next session.
    pub async fn close(mut self) -> sqlx::Result<()> {
        self.end_pieces().await?;
        if self.in_transaction {
            self.held.db().execute("ROLLBACK").await?;
        }
        self.resources.connections.give_back(self.held);
        Ok(())
    }
}
