//! Where this process left each ledger's head, and the tails of the keys and the items that it has written lately.
//! While nobody else moves the head, most writes need read nothing.

use std::collections::HashMap;
use std::time::Instant;

use parking_lot::Mutex;
use quick_cache::Weighter;
use refold_engine::{ItemTail, Prepared, Tail, Weigh};
use refold_platform::access::REFRESH;
use refold_protocol::{Key, LedgerName, Name, Zone};
use uuid::Uuid;

use crate::store::LedgerId;
use crate::store::ledgers::Head;

/// For all ledgers together: some 20,000 keys that move every day.
const BYTES: u64 = 24 << 20;
/// Some 10,000 items, which take more than their keys.
const ITEM_BYTES: u64 = 16 << 20;

/// An unbroken series of a ledger's commits, all made by this process. Whatever else changes the ledger ends it, and
/// the tails kept under it are never asked for again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Streak(Uuid);

impl Streak {
    pub fn new() -> Self {
        Self(Uuid::new_v4())
    }
}

pub struct Cache {
    heads: Mutex<HashMap<LedgerName, LastHead>>,
    tails: quick_cache::sync::Cache<(Streak, Key), Tail, Bytes>,
    item_tails: quick_cache::sync::Cache<(Streak, Name), ItemTail, Bytes>,
}

struct LastHead {
    head: Head,
    streak: Streak,
    /// The last group found the head as the one before had left it. Replicas that take turns would mostly guess
    /// wrong, so they keep to the lock.
    was_undisturbed: bool,
    kept_at: Instant,
}

impl Cache {
    pub fn new() -> Self {
        let tails = quick_cache::sync::Cache::with_weighter(BYTES as usize / 1024, BYTES, Bytes);
        let item_tails = quick_cache::sync::Cache::with_weighter(ITEM_BYTES as usize / 1024, ITEM_BYTES, Bytes);
        Self { heads: Mutex::default(), tails, item_tails }
    }

    /// Where the head probably is. There is one guess for each [`Self::keep`].
    pub fn guess(&self, ledger: &LedgerName) -> Option<Head> {
        let mut heads = self.heads.lock();
        let last = heads.get_mut(ledger)?;
        std::mem::take(&mut last.was_undisturbed).then(|| last.head.clone())
    }

    pub fn id(&self, ledger: &LedgerName) -> Option<LedgerId> {
        self.heads.lock().get(ledger).map(|last| last.head.id)
    }

    /// A ledger's zone is fixed by its first commit. Its name may pass to a new ledger, so the head must be recent:
    /// a deletion waits longer than this before it answers.
    pub fn fixed_zone(&self, ledger: &LedgerName) -> Option<Zone> {
        let heads = self.heads.lock();
        let last = heads.get(ledger).filter(|last| last.head.commit > 0 && last.kept_at.elapsed() < REFRESH)?;
        Some(last.head.time_zone.clone())
    }

    /// Whether the ledger had valuation at its last commit here. If it had not, it may have by now.
    pub fn was_valued(&self, ledger: &LedgerName) -> bool {
        self.heads.lock().get(ledger).is_some_and(|last| last.head.valuation().is_some())
    }

    /// The streak that a commit at `head` continues, or a new one.
    pub fn streak(&self, ledger: &LedgerName, head: &Head) -> Streak {
        match self.heads.lock().get(ledger) {
            Some(last) if last.head.stamp == head.stamp => last.streak,
            _ => Streak::new(),
        }
    }

    pub fn tail(&self, streak: Streak, key: &Key) -> Option<Tail> {
        self.tails.get(&(streak, key.clone()))
    }

    pub fn item_tail(&self, streak: Streak, item: &Name) -> Option<ItemTail> {
        self.item_tails.get(&(streak, item.clone()))
    }

    /// A group has left the ledger at `head`. Call this once that is certain.
    pub fn keep(&self, ledger: &LedgerName, streak: Streak, head: Head, prepared: Prepared) {
        for (key, tail) in prepared.tails {
            self.tails.insert((streak, key), tail);
        }
        for (item, tail) in prepared.item_tails {
            self.item_tails.insert((streak, item), tail);
        }
        let mut heads = self.heads.lock();
        let was_undisturbed = heads.get(ledger).is_none_or(|last| last.streak == streak);
        heads.insert(ledger.clone(), LastHead { head, streak, was_undisturbed, kept_at: Instant::now() });
    }
}

#[derive(Clone)]
struct Bytes;

impl<K: Weigh, T: Weigh> Weighter<(Streak, K), T> for Bytes {
    fn weight(&self, (_, key): &(Streak, K), tail: &T) -> u64 {
        (size_of::<Streak>() + key.weight() + tail.weight()) as u64
    }
}
