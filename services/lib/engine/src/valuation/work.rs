//! What a commit does to one item.

use std::collections::BTreeMap;

use refold_protocol::{Day, ItemSettings, Name, Quantity};

use super::flows::{NetShift, Shifts};
use crate::work::{Edit, Work};

#[derive(Debug, Default)]
pub(crate) struct ItemWork {
    /// By location.
    pub keys: BTreeMap<Name, KeyOutcome>,
    pub settings: Option<ItemSettings>,
    /// The id of its own rerun, or of one that has repaired one of its keys.
    pub rerun: Option<i64>,
}

/// What the commit has done to one of the item's keys.
#[derive(Debug)]
pub(crate) struct KeyOutcome {
    pub work: Work,
    pub nets: Vec<NetShift>,
    pub old_opening: Quantity,
    pub opening: Quantity,
    pub was_blocked: bool,
    pub is_blocked: bool,
}

impl ItemWork {
    pub(super) fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.keys.values().flat_map(|key| key.work.edits())
    }

    /// Where its fold is likely to begin.
    pub(super) fn first_day(&self) -> Day {
        let opens_otherwise = self.settings.is_some() || self.opening_shift() != Quantity::ZERO;
        let days = self.edits().map(|edit| edit.leg.day).chain(opens_otherwise.then_some(Day::FIRST));
        days.min().unwrap_or(Day::LAST)
    }

    pub(super) fn opening_shift(&self) -> Quantity {
        self.keys.values().map(|key| key.opening - key.old_opening).sum()
    }

    pub(super) fn blocked_keys_shift(&self) -> i64 {
        self.keys.values().map(|key| i64::from(key.is_blocked) - i64::from(key.was_blocked)).sum()
    }

    pub(super) fn shifts(&self) -> Shifts<'_> {
        let mut shifts = Shifts::default();
        for KeyOutcome { work, nets, .. } in self.keys.values() {
            shifts.add_nets(nets);
            work.removed.iter().for_each(|edit| shifts.remove_leg(&edit.leg, edit.price));
            work.added.iter().for_each(|edit| shifts.add_leg(&edit.leg, edit.price));
        }
        shifts
    }
}
