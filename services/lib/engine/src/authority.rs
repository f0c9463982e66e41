//! Which record of a movement counts: the highest revision, if it has only one content.

use std::sync::Arc;

use refold_protocol::{Key, Movement, Outcome, Record, Revision};

/// The records of one id, sorted by revision. Lower revisions that no request mentions may be left out.
#[derive(Clone, Debug, Default)]
pub(crate) struct Revisions(Vec<Arc<Record>>);

impl Revisions {
    pub fn highest(&self) -> Option<Revision> {
        self.0.last().map(|record| record.revision)
    }

    /// The contents of one revision, in the order they came.
    pub fn at(&self, revision: Revision) -> &[Arc<Record>] {
        let start = self.0.partition_point(|record| record.revision < revision);
        let end = self.0.partition_point(|record| record.revision <= revision);
        &self.0[start..end]
    }

    pub fn top(&self) -> &[Arc<Record>] {
        self.highest().map_or(&[], |highest| self.at(highest))
    }

    pub fn in_conflict(&self) -> bool {
        self.top().len() > 1
    }

    /// Whether `record` says what already applies.
    pub fn applies(&self, record: &Record) -> bool {
        matches!(self.top(), [applying] if applying.same_content(record))
    }

    pub fn movement(&self) -> Option<&Movement> {
        match self.top() {
            [applying] => applying.movement.as_ref(),
            _ => None,
        }
    }

    /// The keys that this id blocks. One may come twice.
    pub fn blocked_keys(&self) -> impl Iterator<Item = Key> {
        let contested = if self.in_conflict() { self.top() } else { &[] };
        contested.iter().flat_map(|record| record.keys())
    }

    pub fn judge(&self, record: &Record) -> Outcome {
        if self.at(record.revision).iter().any(|stored| stored.same_content(record)) {
            return Outcome::Duplicate;
        }
        match self.highest() {
            Some(highest) if highest > record.revision => Outcome::Stale,
            Some(highest) if highest == record.revision => Outcome::Conflict,
            _ => Outcome::Applied,
        }
    }

    pub fn insert(&mut self, record: Arc<Record>) {
        let place = self.0.partition_point(|stored| stored.revision <= record.revision);
        self.0.insert(place, record);
    }

    pub fn remove(&mut self, record: &Arc<Record>) {
        self.0.retain(|stored| !Arc::ptr_eq(stored, record));
    }
}
