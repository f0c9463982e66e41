//! What a courier and its supervisor tell each other.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use refold_protocol::{LedgerName, Sequence};
use tokio_util::sync::CancellationToken;

use crate::store::held::Held;
use crate::store::ledgers::LedgerId;

pub struct Contact {
    pub ledger: LedgerId,
    pub ledger_name: LedgerName,
    pub stop: CancellationToken,
    /// The cursor, while the courier has nothing to deliver.
    resting_at: Mutex<Option<Sequence>>,
    /// A rollback has been noticed, and this subscription is still to be judged.
    in_doubt: AtomicBool,
}

impl Contact {
    pub fn new(held: &Held, stop: CancellationToken) -> Self {
        Self {
            ledger: held.ledger,
            ledger_name: held.ledger_name.clone(),
            stop,
            resting_at: Mutex::default(),
            in_doubt: AtomicBool::default(),
        }
    }

    pub(super) fn set_resting_at(&self, cursor: Option<Sequence>) {
        *self.resting_at.lock() = cursor;
    }

    /// Whether the courier rests, though the stored cursor or the ledger's head is not where it takes them to be.
    pub fn rests_elsewhere(&self, cursor: Option<&Sequence>, head: Option<&Sequence>) -> bool {
        self.resting_at.lock().is_some_and(|resting_at| cursor != Some(&resting_at) || head != Some(&resting_at))
    }

    pub fn set_in_doubt(&self, in_doubt: bool) {
        self.in_doubt.store(in_doubt, Ordering::Relaxed);
    }

    pub(super) fn is_in_doubt(&self) -> bool {
        self.in_doubt.load(Ordering::Relaxed)
    }
}
