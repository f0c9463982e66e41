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
/// The groups that are left to the lock after so many failed rebases in a row. One failure may be chance.
const GROUPS_TO_WAIT: [u32; 9] = [0, 0, 1, 2, 4, 8, 16, 32, 64];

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
    /// No group has begun since, so this process has not moved the head.
    is_unused: bool,
    /// The last group found the head as the one before had left it.
    was_undisturbed: bool,
    /// Rebases that have failed in a row, and the groups that are left to the lock before the next is tried.
    failed_rebases: usize,
    groups_to_wait: u32,
    kept_at: Instant,
}

impl Cache {
    pub fn new() -> Self {
        let tails = quick_cache::sync::Cache::with_weighter(BYTES as usize / 1024, BYTES, Bytes);
        let item_tails = quick_cache::sync::Cache::with_weighter(ITEM_BYTES as usize / 1024, ITEM_BYTES, Bytes);
        Self { heads: Mutex::default(), tails, item_tails }
    }

    /// A head that is worth deciding a group on without the lock. There is one guess for each [`Self::keep`].
    ///
    /// While replicas take turns, that is only so for a group that can be rebased, and not if they write the same keys.
    pub fn guess(&self, ledger: &LedgerName, may_be_rebased: bool) -> Option<Head> {
        let mut heads = self.heads.lock();
        let last = heads.get_mut(ledger)?;
        let is_promising = last.was_undisturbed || may_be_rebased && last.groups_to_wait == 0;
        last.groups_to_wait = last.groups_to_wait.saturating_sub(1);
        (std::mem::take(&mut last.is_unused) && is_promising).then(|| last.head.clone())
    }

    /// Says whether the last guess led to a commit.
    pub fn note_guess(&self, ledger: &LedgerName, was_good: bool) {
        if let Some(last) = self.heads.lock().get_mut(ledger) {
            last.failed_rebases = if was_good { 0 } else { (last.failed_rebases + 1).min(GROUPS_TO_WAIT.len() - 1) };
            last.groups_to_wait = GROUPS_TO_WAIT[last.failed_rebases];
        }
    }

    /// Whether another replica committed just before the last group here.
    pub fn is_shared(&self, ledger: &LedgerName) -> bool {
        self.heads.lock().get(ledger).is_some_and(|last| !last.was_undisturbed)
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
        let last = heads.get(ledger);
        let kept = LastHead {
            head,
            streak,
            is_unused: true,
            was_undisturbed: last.is_none_or(|last| last.streak == streak),
            failed_rebases: last.map_or(0, |last| last.failed_rebases),
            groups_to_wait: last.map_or(0, |last| last.groups_to_wait),
            kept_at: Instant::now(),
        };
        heads.insert(ledger.clone(), kept);
    }
}

#[derive(Clone)]
struct Bytes;

impl<K: Weigh, T: Weigh> Weighter<(Streak, K), T> for Bytes {
    fn weight(&self, (_, key): &(Streak, K), tail: &T) -> u64 {
        (size_of::<Streak>() + key.weight() + tail.weight()) as u64
    }
}
