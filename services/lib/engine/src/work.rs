//! What a commit does to one key.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use itertools::{EitherOrBoth, Itertools};
use refold_protocol::{Day, Key, Name, Price, Record, Revision, Settings};

use crate::authority::Top;
use crate::request::Rerun;
use crate::totals::{Leg, Span};

/// A leg that the commit puts in or takes out, and the revision that does so.
#[derive(Debug)]
pub(crate) struct Edit {
    pub leg: Leg,
    pub price: Option<Price>,
    pub revision: Revision,
    /// No record of its id was stored before.
    pub is_new_id: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Work {
    pub removed: Vec<Edit>,
    pub added: Vec<Edit>,
    /// Each with the revision that ended or began it.
    pub conflicts_ended: BTreeMap<Name, Revision>,
    pub conflicts_begun: BTreeMap<Name, Revision>,
    pub settings: Option<Settings>,
    /// The commit's first record that names the key.
    pub named_by: Option<Arc<Record>>,
    /// A rerun is its commit's only work.
    pub rerun: Option<Rerun>,
}

impl Work {
    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.removed.iter().chain(&self.added)
    }

    pub fn days(&self) -> impl Iterator<Item = Day> {
        self.edits().map(|edit| edit.leg.day)
    }

    /// The days on which a count comes or goes, in order. Their totals can only be derived again from their legs.
    pub fn count_days(&self) -> Vec<Span> {
        let counts = self.edits().filter(|edit| edit.leg.is_count());
        counts.map(|edit| Span::of_day(edit.leg.day)).sorted().dedup().collect()
    }

    /// The legs that stand after the commit, on the days for which `stored` has all that stood before it.
    pub fn legs_after<'a>(&'a self, stored: Vec<&'a Leg>, is_within: impl Fn(Day) -> bool) -> Vec<&'a Leg> {
        let removed: BTreeSet<_> = self.removed.iter().map(|edit| &edit.leg.id).collect();
        let lasting = stored.into_iter().filter(|leg| !removed.contains(&leg.id));
        let added = self.added.iter().map(|edit| &edit.leg).filter(|leg| is_within(leg.day));
        lasting.chain(added).collect()
    }
}

/// Adds the work of one id's passing from `before` to `after`.
pub(crate) fn add_movement_work(work: &mut HashMap<Key, Work>, before: Top, after: Top) {
    let Some(Record { id, revision, .. }) = after.0.last().map(Arc::as_ref) else { return };
    let revision = *revision;
    let is_new_id = before.0.is_empty();

    if before.movement() != after.movement() {
        let price = before.movement().and_then(|movement| movement.price);
        for (key, leg) in before.movement().into_iter().flat_map(|movement| Leg::all(id, movement)) {
            work.entry(key).or_default().removed.push(Edit { leg, price, revision, is_new_id });
        }
        let price = after.movement().and_then(|movement| movement.price);
        for (key, leg) in after.movement().into_iter().flat_map(|movement| Leg::all(id, movement)) {
            work.entry(key).or_default().added.push(Edit { leg, price, revision, is_new_id });
        }
    }

    let blocked_before = before.blocked_keys();
    let blocked_after = after.blocked_keys();
    for key in blocked_before.difference(&blocked_after) {
        work.entry(key.clone()).or_default().conflicts_ended.insert(id.clone(), revision);
    }
    for key in blocked_after.difference(&blocked_before) {
        work.entry(key.clone()).or_default().conflicts_begun.insert(id.clone(), revision);
    }
}

/// The first day on which two sets of settings differ.
pub(crate) fn first_day_changed(before: &Settings, after: &Settings) -> Option<Day> {
    if before.opening != after.opening || before.threshold != after.threshold {
        return Some(Day::FIRST);
    }
    before.threshold_changes.iter().zip_longest(&after.threshold_changes).find_map(|pair| match pair {
        EitherOrBoth::Both(before, after) => (before != after).then(|| before.from.min(after.from)),
        EitherOrBoth::Left(only) | EitherOrBoth::Right(only) => Some(only.from),
    })
}
