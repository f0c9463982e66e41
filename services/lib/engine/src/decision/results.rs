//! Gathers a commit's results as its keys and items finish: packs their events, and weighs it all.

use refold_protocol::{KeyChanges, outbox};

use super::prepared::Prepared;
use crate::tail::Tail;
use crate::weight::Weigh;

/// Changes are packed once there are this many, or their keys and states take this much, which bounds their memory.
const UNPACKED_CHANGES: usize = 20_000;
const UNPACKED_BYTES: usize = 1 << 20;
/// The most that a commit keeps of the tails that it leaves: some 10,000 keys that move every day.
const TAIL_BYTES: usize = 12 << 20;
/// Some 20 years of one key.
const DEEP_TAIL_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Results {
    unpacked: Vec<KeyChanges>,
    unpacked_changes: usize,
    unpacked_bytes: usize,
    tail_bytes: usize,
    /// The bytes of all the rows, events and tails that the commit has been given.
    pub weight: usize,
    /// The commit stands only if no record is missing.
    pub doubts_records: bool,
}

impl Results {
    /// `bytes` is what the changes own.
    pub fn publish(&mut self, runs: Vec<KeyChanges>, bytes: usize, prepared: &mut Prepared) {
        self.unpacked_changes += runs.iter().map(|run| run.changes.len()).sum::<usize>();
        self.unpacked_bytes += bytes;
        self.unpacked.extend(runs);
        if self.unpacked_changes >= UNPACKED_CHANGES || self.unpacked_bytes >= UNPACKED_BYTES {
            self.pack(prepared);
        }
    }

    /// One deep correction is often followed by another, so a small commit keeps all the pages that it has read.
    pub fn pages_to_keep(&self, tail: &Tail) -> usize {
        let has_room = self.tail_bytes + tail.weight() <= DEEP_TAIL_BYTES;
        if has_room { tail.pages.len().max(Tail::PAGES) } else { Tail::PAGES }
    }

    /// Gives a tail back if the commit has room to keep it.
    pub fn keep<T: Weigh>(&mut self, tail: T, prepared: &mut Prepared) -> Option<T> {
        let bytes = tail.weight();
        self.tail_bytes += bytes;
        self.weight += bytes;
        prepared.lacks_tails = self.tail_bytes > TAIL_BYTES;
        (!prepared.lacks_tails).then_some(tail)
    }

    pub fn pack(&mut self, prepared: &mut Prepared) {
        let rows = outbox::rows(prepared.sequence, &self.unpacked);
        self.weight += rows.owned();
        prepared.outbox.extend(rows);
        prepared.sequence += std::mem::take(&mut self.unpacked_changes) as i64;
        self.unpacked.clear();
        self.unpacked_bytes = 0;
    }
}
