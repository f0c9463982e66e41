//! Everything that is true of one item in money.

use crate::{Amount, ByDay, Change, Day, DayValue, ItemState, Status};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ItemFacts {
    /// `None` until the item has been stated.
    pub state: Option<ItemState>,
    pub values: ByDay<DayValue>,
}

impl ItemFacts {
    /// Applies changes in their order, and passes over those of keys.
    pub fn apply_all(&mut self, changes: impl IntoIterator<Item = Change>) {
        let mut values = Vec::new();
        for change in changes {
            match change {
                Change::ValueStated(day, value) => values.push((day, Some(*value))),
                Change::ValueWithdrawn(day) => values.push((day, None)),
                Change::ItemStated(state) => self.state = Some(*state),
                _ => {}
            }
        }
        self.values.update(values);
    }

    /// The changes that state these facts from nothing.
    pub fn into_changes(self) -> impl Iterator<Item = Change> {
        let values = self.values.into_iter().map(|(day, value)| Change::ValueStated(day, Box::new(value)));
        values.chain(self.state.map(|state| Change::ItemStated(Box::new(state))))
    }

    /// The value at the close of any calendar day: its own, the one that carries into it, or the opening value.
    pub fn value_on(&self, day: Day) -> Option<Amount> {
        let last = self.values.within(..=day).last().map(|(_, last)| last.value);
        last.or(self.state.as_ref().map(|state| state.opening_value))
    }

    pub fn is_blocked(&self) -> bool {
        self.state.as_ref().is_some_and(|state| state.status == Status::Blocked)
    }
}
