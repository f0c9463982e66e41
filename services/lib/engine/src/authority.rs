//! Which record of a movement counts: the highest revision, if it has only one content.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use foldhash::HashSet;
use refold_protocol::{Day, Key, Movement, Outcome, Record, Revision};

/// The contents of an id's highest revision at some moment.
#[derive(Clone, Copy)]
pub(crate) struct Top<'a>(pub &'a [Arc<Record>]);

impl<'a> Top<'a> {
    /// The record that counts, which may be a cancel.
    pub fn applying(self) -> Option<&'a Record> {
        match self.0 {
            [only] => Some(only),
            _ => None,
        }
    }

    pub fn movement(self) -> Option<&'a Movement> {
        self.applying()?.movement.as_ref()
    }

    /// Whether `record` says what already applies.
    pub fn applies(self, record: &Record) -> bool {
        self.applying().is_some_and(|applying| applying.same_content(record))
    }

    pub fn blocked_keys(self) -> BTreeSet<Key> {
        match self.0 {
            [_, _, ..] => self.0.iter().flat_map(|record| record.keys()).collect(),
            _ => BTreeSet::new(),
        }
    }
}

/// The records of one id. Lower revisions that no request mentions may be left out.
#[derive(Debug, Default)]
pub(crate) struct Revisions {
    /// Apart from the others, so that an id with one revision costs no tree.
    highest: Option<(Revision, Contents)>,
    lower: BTreeMap<Revision, Contents>,
}

impl Revisions {
    pub fn highest(&self) -> Option<Revision> {
        self.highest.as_ref().map(|(revision, _)| *revision)
    }

    pub fn top(&self) -> Top<'_> {
        Top(self.highest().map_or(&[], |highest| self.at(highest)))
    }

    /// The earliest day that a content of the highest revision names.
    pub fn earliest_top_day(&self) -> Option<Day> {
        let (_, contents) = self.highest.as_ref()?;
        contents.days().min()
    }

    /// The contents of one revision, in the order they came.
    pub fn at(&self, revision: Revision) -> &[Arc<Record>] {
        self.contents(revision).map_or(&[], |contents| &contents.records)
    }

    pub fn judge(&self, record: &Arc<Record>) -> Outcome {
        if self.contents(record.revision).is_some_and(|contents| contents.contains(record)) {
            return Outcome::Duplicate;
        }
        match self.highest() {
            Some(highest) if highest > record.revision => Outcome::Stale,
            Some(highest) if highest == record.revision => Outcome::Conflict,
            _ => Outcome::Applied,
        }
    }

    pub fn insert(&mut self, record: Arc<Record>) {
        let revision = record.revision;
        if self.highest() < Some(revision) {
            self.lower.extend(self.highest.replace((revision, Contents::default())));
        }
        self.contents_mut(revision).push(record);
    }

    /// Takes back the latest insertion, which was of this revision.
    pub fn take_back(&mut self, revision: Revision) {
        self.contents_mut(revision).pop();
        if self.at(revision).is_empty() && self.lower.remove(&revision).is_none() {
            self.highest = self.lower.pop_last();
        }
    }

    fn contents(&self, revision: Revision) -> Option<&Contents> {
        match &self.highest {
            Some((highest, contents)) if *highest == revision => Some(contents),
            _ => self.lower.get(&revision),
        }
    }

    fn contents_mut(&mut self, revision: Revision) -> &mut Contents {
        match &mut self.highest {
            Some((highest, contents)) if *highest == revision => contents,
            _ => self.lower.entry(revision).or_default(),
        }
    }
}

/// The records of one revision. Nearly always there is one; the others are indexed, so that many stay cheap.
#[derive(Debug, Default)]
struct Contents {
    records: Vec<Arc<Record>>,
    others: HashSet<ByContent>,
    /// For each of the others, the earliest day among them so far.
    earliest_days: Vec<Option<Day>>,
}

impl Contents {
    fn contains(&self, record: &Arc<Record>) -> bool {
        self.records[0].same_content(record) || self.others.contains(&ByContent(record.clone()))
    }

    /// Some of the days that the records name, the earliest among them.
    fn days(&self) -> impl Iterator<Item = Day> {
        [self.records[0].day(), self.earliest_days.last().copied().flatten()].into_iter().flatten()
    }

    fn push(&mut self, record: Arc<Record>) {
        if !self.records.is_empty() {
            self.earliest_days.push(self.days().chain(record.day()).min());
            self.others.insert(ByContent(record.clone()));
        }
        self.records.push(record);
    }

    fn pop(&mut self) {
        self.earliest_days.pop();
        if let Some(record) = self.records.pop() {
            self.others.remove(&ByContent(record));
        }
    }
}

#[derive(Debug)]
struct ByContent(Arc<Record>);

impl PartialEq for ByContent {
    fn eq(&self, other: &Self) -> bool {
        self.0.same_content(&other.0)
    }
}

impl Eq for ByContent {}

impl Hash for ByContent {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.content().hash(state);
    }
}

#[cfg(test)]
mod tests {
    use std::hash::{BuildHasher, RandomState};

    use refold_protocol::{Draft, MissingRevision, Zone};

    use super::*;

    /// Equal hashes would still give the right answers, in quadratic time.
    #[test]
    fn different_contents_hash_apart() {
        let state = RandomState::new();
        let hash = |json| {
            let incoming = Draft::from_json(json).unwrap().into_record(&Zone::UTC, MissingRevision::First).unwrap();
            state.hash_one(ByContent(Arc::new(incoming.record)))
        };
        let issue = r#"{"id":"a","type":"issue","item":"A","location":"m","occurred_at":"2026-01-01","quantity":1}"#;
        assert_ne!(hash(issue), hash(r#"{"id":"a","type":"cancel"}"#));
    }
}
