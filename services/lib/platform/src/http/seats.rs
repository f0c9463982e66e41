//! Counts each ledger's requests in progress, so that one ledger cannot take all of `--max-requests`.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU32, Ordering};

use crate::Problem;

/// Names are hashed to counters, which needs no lock. Two ledgers share one with a chance of one in this many.
const COUNTERS: usize = 16_384;

pub(super) struct Seats {
    counters: Vec<AtomicU32>,
    hasher: RandomState,
    per_ledger: u32,
}

pub(super) struct Seat<'a>(&'a AtomicU32);

impl Seats {
    /// A ledger may have three quarters.
    pub fn new(max_requests: u32) -> Self {
        let counters = std::iter::repeat_with(AtomicU32::default).take(COUNTERS).collect();
        Self { counters, hasher: RandomState::new(), per_ledger: max_requests - max_requests / 4 }
    }

    pub fn take(&self, ledger: &str) -> Result<Seat<'_>, Problem> {
        let counter = &self.counters[self.hasher.hash_one(ledger) as usize % COUNTERS];
        let taken = counter.fetch_add(1, Ordering::Relaxed);
        let seat = Seat(counter);
        if taken < self.per_ledger { Ok(seat) } else { Err(Problem::ledger_busy()) }
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
