//! Finds the events that a later event of the same fact supersedes. The view keeps only a fact's highest version, so
//! one that is far behind, or is being built anew, can do without them.

mod schedule;

use std::ops::ControlFlow;

use foldhash::HashMap;
use refold_protocol::{Change, CommitMark, Day, EventMark, FactKind, Key, KeyChanges, Sequence};
use sqlx::PgPool;
use tokio::sync::{Semaphore, SemaphorePermit};

pub use self::schedule::Schedule;
use crate::store::ledgers::{self, LedgerId};
use crate::store::outbox::{self, ReadError, Row};

/// These bound a search's memory, and its result's: a bit for each event. Facts beyond them count as never superseded.
const MAX_EVENTS: Sequence = 64 << 20;
const MAX_KEYS: usize = 100_000;
const MAX_WORDS: usize = 400_000;
const READ_AT_ONCE: Sequence = 50_000;
/// Leaving events out keeps the view's readers waiting until the end, so it must save one event in this many.
const WORTHWHILE: usize = 4;

static SEARCHES: Semaphore = Semaphore::const_new(2);

/// Some of the events above `after` and before `last`.
pub struct Superseded {
    after: Sequence,
    pub last: EventMark,
    bits: Vec<u64>,
}

impl Superseded {
    pub fn none(after: Sequence, last: EventMark) -> Self {
        Self { after, last, bits: vec![0; (last.sequence - after) as usize / 64 + 1] }
    }

    pub fn insert(&mut self, event: Sequence) {
        let place = (event - self.after) as usize;
        self.bits[place / 64] |= 1 << (place % 64);
    }

    pub fn contains(&self, event: Sequence) -> bool {
        let place = (event - self.after) as usize;
        self.bits[place / 64] >> (place % 64) & 1 == 1
    }

    /// The last of the superseded events that directly follow this one, or else this one.
    pub fn end_of_run_after(&self, event: Sequence) -> Sequence {
        (event + 1..self.last.sequence).take_while(|next| self.contains(*next)).last().unwrap_or(event)
    }

    /// Whether it spares enough of what an earlier search leaves to be sent, for readers to wait until its later end.
    pub fn improves_on(&self, earlier: &Self) -> bool {
        let shared = self.after + 1..=earlier.last.sequence;
        let spared = shared.filter(|event| self.contains(*event) && !earlier.contains(*event)).count();
        let to_send = (self.last.sequence - self.after) as usize - self.count();
        spared * WORTHWHILE >= to_send
    }

    fn count(&self) -> usize {
        self.bits.iter().map(|word| word.count_ones() as usize).sum()
    }
}

/// Reads the events from the last to the first. One whose fact has been met already is superseded.
pub struct Search {
    after: Sequence,
    pub through: Sequence,
    keys: HashMap<Key, u32>,
    /// A bit for each of 64 days, for the first and for the second time that its fact is met.
    met: HashMap<(u32, FactKind, i32, u8), u64>,
    _turn: SemaphorePermit<'static>,
}

#[derive(Clone, Copy)]
struct Fact {
    key: u32,
    kind: FactKind,
    day: i32,
}

impl Search {
    /// `None` while other searches have the room.
    pub fn start(after: Sequence, head: Sequence) -> Option<Self> {
        let through = head.min(after + MAX_EVENTS);
        Some(Self {
            after,
            through,
            keys: HashMap::default(),
            met: HashMap::default(),
            _turn: SEARCHES.try_acquire().ok()?,
        })
    }

    /// `None` if too few are superseded, or some are damaged: nothing past those will be sent.
    pub async fn run(mut self, pool: &PgPool, ledger: LedgerId) -> sqlx::Result<Option<Superseded>> {
        let mark = ledgers::commit_of(&mut *pool.acquire().await?, ledger, self.through).await?;
        let Some(CommitMark { commit, commit_id, .. }) = mark else { return Ok(None) };
        let last = EventMark { sequence: self.through, commit, commit_id: Some(commit_id) };
        let mut superseded = Superseded::none(self.after, last);
        let mut through = self.through;
        while through > self.after {
            let after = self.after.max(through - READ_AT_ONCE);
            let mut events = Vec::new();
            let take = |row| {
                if let Row::Events { after, keys, .. } = row {
                    self.list(after, &keys, &mut events);
                }
                ControlFlow::Continue(())
            };
            match outbox::read(&mut *pool.acquire().await?, ledger, after, through, take).await {
                Ok(()) => {}
                Err(ReadError::Damaged(_)) => return Ok(None),
                Err(ReadError::Database(error)) => return Err(error),
            }
            for (event, fact) in events.into_iter().rev() {
                if (after + 1..=through).contains(&event) && self.is_superseded(fact) {
                    superseded.insert(event);
                }
            }
            through = after;
        }
        let is_worthwhile = superseded.count() * WORTHWHILE >= (self.through - self.after) as usize;
        Ok(is_worthwhile.then_some(superseded))
    }

    /// Adds the fact of each of a row's events, which are numbered from `after` + 1.
    fn list(&mut self, mut after: Sequence, keys: &[KeyChanges], events: &mut Vec<(Sequence, Fact)>) {
        for KeyChanges { key, changes, .. } in keys {
            if let Some(key) = self.number_of(key) {
                let fact = |change: &Change| Fact {
                    key,
                    kind: change.event_type().fact(),
                    day: change.day().map_or(0, Day::number),
                };
                events.extend((after + 1..).zip(changes.iter().map(fact)));
            }
            after += changes.len() as Sequence;
        }
    }

    fn number_of(&mut self, key: &Key) -> Option<u32> {
        if !self.keys.contains_key(key) && self.keys.len() < MAX_KEYS {
            self.keys.insert(key.clone(), self.keys.len() as u32);
        }
        self.keys.get(key).copied()
    }

    /// An alert keeps two versions, so that the view knows the figures of one that is withdrawn.
    fn is_superseded(&mut self, fact: Fact) -> bool {
        self.has_met(fact, 1) && (fact.kind != FactKind::Alert || self.has_met(fact, 2))
    }

    /// Whether it has been met so many times before. Also notes that it has now.
    fn has_met(&mut self, Fact { key, kind, day }: Fact, times: u8) -> bool {
        let word = (key, kind, day.div_euclid(64), times);
        if self.met.len() >= MAX_WORDS && !self.met.contains_key(&word) {
            return false;
        }
        let days = self.met.entry(word).or_default();
        let bit = 1 << day.rem_euclid(64);
        let has_met = *days & bit != 0;
        *days |= bit;
        has_met
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_end_is_taken_only_if_it_spares_unsent_events() {
        let marked = |last, events: std::ops::RangeInclusive<Sequence>| {
            let mut superseded = Superseded::none(0, EventMark { sequence: last, ..EventMark::default() });
            events.for_each(|event| superseded.insert(event));
            superseded
        };
        let earlier = marked(100, 1..=90);
        assert!(marked(110, 1..=100).improves_on(&earlier));
        assert!(!marked(110, 1..=90).improves_on(&earlier));
    }
}
