//! Gives each changed fact a cause: something in the commit that could have changed it.

use itertools::Itertools;
use refold_protocol::{Cause, Change, Day, FactKind, Key, KeyChanges, KeyState, Name, Revision};

use crate::work::{Edit, Work};

/// Cuts a key's changes into runs with one cause. `before` is the key's state before the commit.
pub(crate) fn attribute(key: &Key, work: &Work, before: &KeyState, changes: Vec<Change>) -> Vec<KeyChanges> {
    let edits = work.edits().sorted_by(|one, other| one.leg.order().cmp(&other.leg.order())).collect();
    let causes = Causes { work, before, edits };
    runs(key, changes, |change| causes.of(change))
}

pub(crate) fn runs<'a>(key: &Key, mut changes: Vec<Change>, cause: impl Fn(&Change) -> Reason<'a>) -> Vec<KeyChanges> {
    let lengths = changes.iter().map(cause).dedup_with_count().collect_vec();
    // Taken from the end, so that the first run, which is often the only one, is not copied.
    let take = |(length, reason): (usize, Reason)| {
        let start = changes.len() - length;
        let changes = if start == 0 { std::mem::take(&mut changes) } else { changes.split_off(start) };
        KeyChanges { key: key.clone(), cause: reason.into(), changes }
    };
    let mut runs = lengths.into_iter().rev().map(take).collect_vec();
    runs.reverse();
    runs
}

/// A [`Cause`] that borrows its id.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reason<'a> {
    Movement(&'a Name, Revision),
    Settings,
    Rerun(i64),
}

impl From<Reason<'_>> for Cause {
    fn from(reason: Reason) -> Self {
        match reason {
            Reason::Movement(id, revision) => Self::Movement { id: id.clone(), revision },
            Reason::Settings => Self::Settings,
            Reason::Rerun(id) => Self::Rerun { id },
        }
    }
}

struct Causes<'a> {
    work: &'a Work,
    before: &'a KeyState,
    /// In the order they take effect.
    edits: Vec<&'a Edit>,
}

impl<'a> Causes<'a> {
    fn of(&self, change: &Change) -> Reason<'a> {
        if let Some(rerun) = &self.work.rerun {
            return Reason::Rerun(rerun.id);
        }
        // A key's results change beside a conflict only when the last one ends, and that restates them all.
        if let Some((id, revision)) = self.work.conflicts_begun.iter().chain(&self.work.conflicts_ended).next() {
            return Reason::Movement(id, *revision);
        }
        let day = change.day().unwrap_or(Day::LAST);
        let movement = match change.event_type().fact() {
            FactKind::Key => self.first_naming(),
            FactKind::Balance => self.last_edit_by(day),
            _ if self.threshold_differs(day) || self.threshold_differs(day.plus(-1)) => None,
            _ => self.last_edit_by(day),
        };
        movement.unwrap_or(Reason::Settings)
    }

    /// The last, because a count may stand between an earlier one and this day.
    fn last_edit_by(&self, day: Day) -> Option<Reason<'a>> {
        let begun = self.edits.partition_point(|edit| edit.leg.day <= day);
        self.edits[..begun].last().map(|edit| Reason::Movement(&edit.leg.id, edit.revision))
    }

    /// The record that made the key exist, unless the commit gave it settings.
    fn first_naming(&self) -> Option<Reason<'a>> {
        let record = self.work.named_by.as_ref().filter(|_| self.work.settings.is_none())?;
        Some(Reason::Movement(&record.id, record.revision))
    }

    fn threshold_differs(&self, day: Day) -> bool {
        let after = self.work.settings.as_ref();
        after.is_some_and(|after| after.threshold_on(day) != self.before.settings.threshold_on(day))
    }
}
