//! What a commit does to one key, and what must be read to do it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use foldhash::HashMap;
use itertools::{EitherOrBoth, Itertools};
use refold_protocol::{Cause, Day, Key, KeyState, Name, Record, Settings};

use crate::authority::Revisions;
use crate::page::PageNumber;
use crate::totals::Leg;

/// The layer that a rerun starts from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Depth {
    Totals,
    Records,
}

#[derive(Debug)]
pub struct Work {
    pub cause: Cause,
    pub(crate) removed: Vec<Leg>,
    pub(crate) added: Vec<Leg>,
    conflicts_ended: BTreeSet<Name>,
    conflicts_begun: BTreeSet<Name>,
    settings: Option<Settings>,
    /// The first day that the new settings affect.
    settings_from: Option<Day>,
    /// Equal closes no longer mean equal alerts.
    thresholds_changed: bool,
    /// Nothing stored from this day on is trusted, down to this depth.
    pub(crate) redo: Option<(Day, Depth)>,
}

/// What [`refold`](crate::refold) must be given.
#[derive(Debug, PartialEq)]
pub struct Needs {
    pub pages: Option<PageSpan>,
    /// The days, in order, for which it needs every applying leg as it stood before the commit.
    pub legs: Vec<RangeInclusive<Day>>,
}

/// The last page before `first`, and the pages from there up to the first one beyond `last_touched` that has a count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PageSpan {
    pub first: PageNumber,
    pub last_touched: PageNumber,
}

impl Work {
    fn new(cause: Cause) -> Self {
        Self {
            cause,
            removed: Vec::new(),
            added: Vec::new(),
            conflicts_ended: BTreeSet::new(),
            conflicts_begun: BTreeSet::new(),
            settings: None,
            settings_from: None,
            thresholds_changed: false,
            redo: None,
        }
    }

    pub fn rerun(id: i64, from: Option<Day>, depth: Depth) -> Self {
        Self { redo: Some((from.unwrap_or(Day::FIRST), depth)), ..Self::new(Cause::Rerun { id }) }
    }

    pub(crate) fn settings(before: &Settings, after: Settings) -> Self {
        Self {
            settings_from: first_day_changed(before, &after),
            thresholds_changed: before.threshold != after.threshold
                || before.threshold_changes != after.threshold_changes,
            settings: Some(after),
            ..Self::new(Cause::Settings)
        }
    }

    /// A key's work. If it has none yet, `record` becomes the cause.
    pub(crate) fn of<'a>(work: &'a mut HashMap<Key, Self>, key: Key, record: &Record) -> &'a mut Self {
        work.entry(key)
            .or_insert_with(|| Self::new(Cause::Movement { id: record.id.clone(), revision: record.revision }))
    }

    pub fn needs(&self) -> Needs {
        let pages = self.from().map(|from| PageSpan {
            first: PageNumber::of(from),
            last_touched: PageNumber::of(self.may_stop_from().unwrap_or(Day::LAST)),
        });
        let legs = match self.redo {
            Some((from, Depth::Records)) => vec![from..=Day::LAST],
            _ => self
                .legs()
                .filter(|leg| leg.is_count())
                .map(|leg| leg.day)
                .sorted()
                .dedup()
                .map(|day| day..=day)
                .collect(),
        };
        Needs { pages, legs }
    }

    fn legs(&self) -> impl Iterator<Item = &Leg> {
        self.removed.iter().chain(&self.added)
    }

    /// The first day whose results may change.
    pub(crate) fn from(&self) -> Option<Day> {
        self.legs().map(|leg| leg.day).chain(self.settings_from).chain(self.redo.map(|(from, _)| from)).min()
    }

    /// From this day on, a close that comes out as it was means that nothing later can differ.
    pub(crate) fn may_stop_from(&self) -> Option<Day> {
        let last_touched = self.legs().map(|leg| leg.day).max().unwrap_or(Day::FIRST);
        (self.redo.is_none() && !self.thresholds_changed).then_some(last_touched)
    }

    pub(crate) fn next_state(&self, state: &KeyState) -> KeyState {
        let lasting = state.conflicts.iter().filter(|id| !self.conflicts_ended.contains(id));
        let conflicts: Vec<_> = lasting.merge(&self.conflicts_begun).dedup().cloned().collect();
        let settings = self.settings.as_ref().unwrap_or(&state.settings).clone();
        KeyState { settings, conflict_count: conflicts.len() as u64, conflicts }
    }
}

/// Adds the work of one id's passing from `before` to `after`.
pub(crate) fn movement_work(work: &mut HashMap<Key, Work>, before: &Revisions, after: &Revisions) {
    let Some(cause) = after.top().last() else { return };
    let id = &cause.id;
    if before.movement() != after.movement() {
        for (key, leg) in before.movement().into_iter().flat_map(|movement| Leg::all(id, movement)) {
            Work::of(work, key, cause).removed.push(leg);
        }
        for (key, leg) in after.movement().into_iter().flat_map(|movement| Leg::all(id, movement)) {
            Work::of(work, key, cause).added.push(leg);
        }
    }
    let [was_blocking, blocks] = [before, after].map(|revisions| revisions.blocked_keys().collect::<BTreeSet<_>>());
    for key in was_blocking.difference(&blocks) {
        // A blocked key's pages stood still, so if this was its last conflict it starts again from its records.
        let work = Work::of(work, key.clone(), cause);
        work.conflicts_ended.insert(id.clone());
        work.redo = Some((Day::FIRST, Depth::Records));
    }
    for key in blocks.difference(&was_blocking) {
        Work::of(work, key.clone(), cause).conflicts_begun.insert(id.clone());
    }
}

/// The first day on which two sets of settings differ.
pub(crate) fn first_day_changed(before: &Settings, after: &Settings) -> Option<Day> {
    if (before.opening, before.threshold) != (after.opening, after.threshold) {
        return Some(Day::FIRST);
    }
    before.threshold_changes.iter().zip_longest(&after.threshold_changes).find_map(|pair| match pair {
        EitherOrBoth::Both(before, after) => (before != after).then(|| before.from.min(after.from)),
        EitherOrBoth::Left(only) | EitherOrBoth::Right(only) => Some(only.from),
    })
}
