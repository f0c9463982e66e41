//! Checkpoints of a key's past: its facts as they stood after some commit, and the [`Shift`] of each commit since the
//! checkpoint before. A read of the past starts from one, and so does not grow with every correction.

mod shift;
#[cfg(test)]
mod tests;
mod v1;

use itertools::Itertools;
use refold_protocol::outbox::{self, Contents};
use refold_protocol::packed::{self, Damaged};
use refold_protocol::{Cause, Commit, Facts, Instant, Key, KeyChanges};

pub use self::shift::Shift;

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    /// The commit of the one before, or 0.
    pub after: Commit,
    pub commit: Commit,
    pub facts: Vec<Vec<u8>>,
    pub shifts: Vec<u8>,
}

impl Checkpoint {
    /// At least this many of a key's events lie between two of them.
    pub const MIN_EVENTS: usize = 16_384;
    /// And at least this many for each of its balances, which keeps them much smaller than the outbox.
    const EVENTS_PER_BALANCE: usize = 8;

    pub fn read_facts(rows: &[Vec<u8>]) -> Result<Facts, Damaged> {
        let mut facts = Facts::default();
        for row in rows {
            let Contents::Events(runs) = outbox::read(row)? else { return Err(Damaged::Bytes) };
            facts.apply_all(runs.into_iter().flat_map(|run| run.changes));
        }
        // The key's state comes last, so this also shows that no row is missing at the end.
        if facts.state.is_some() { Ok(facts) } else { Err(Damaged::Bytes) }
    }

    pub fn read_shifts(shifts: &[u8]) -> Result<Vec<Shift>, Damaged> {
        match packed::open(shifts)? {
            (v1::VERSION, body) => packed::unpack::<Vec<v1::Shift>>(body)?.into_iter().map(Shift::try_from).collect(),
            (version, _) => Err(Damaged::Version(version)),
        }
    }
}

/// Follows a key's commits from one checkpoint on, and makes the next ones. Where they fall depends only on the key's
/// events, so replicas make the same ones.
pub struct CheckpointMaker {
    key: Key,
    facts: Facts,
    after: Commit,
    shifts: Vec<Shift>,
    events: usize,
}

impl CheckpointMaker {
    pub fn new(key: Key, after: Commit, facts: Facts) -> Self {
        Self { key, facts, after, shifts: Vec::new(), events: 0 }
    }

    /// Takes what the next commit said of the key.
    pub fn hear(&mut self, commit: Commit, committed_at: Instant, runs: Vec<KeyChanges>) -> Option<Checkpoint> {
        self.events += runs.iter().map(|run| run.changes.len()).sum::<usize>();
        self.shifts.push(Shift::apply(&mut self.facts, commit, committed_at, runs));
        let balances = self.facts.timeline.balances.len();
        let is_due = self.events >= Checkpoint::MIN_EVENTS.max(balances * Checkpoint::EVENTS_PER_BALANCE);
        is_due.then(|| self.make(commit))
    }

    fn make(&mut self, commit: Commit) -> Checkpoint {
        let changes = self.facts.clone().into_changes().collect();
        let stated = KeyChanges { key: self.key.clone(), cause: Cause::Settings, changes };
        let facts = outbox::rows(0, &[stated]).into_iter().map(|row| row.events).collect();
        let shifts = packed::pack(v1::VERSION, &self.shifts.iter().map(v1::Shift::from).collect_vec());
        self.shifts.clear();
        self.events = 0;
        Checkpoint { after: std::mem::replace(&mut self.after, commit), commit, facts, shifts }
    }
}
