//! Everything that is true of one item in money.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Amount, ByDay, Change, Currency, Day, ItemSettings, Quantity, Status};

/// One day of one item, over all its locations. `value` is the previous value, plus `received_value`, less
/// `issued_value`, plus `adjusted_value`, `true_up` and `revalued`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DayValue {
    pub quantity: Quantity,
    pub value: Amount,
    pub received: Quantity,
    /// With the day's charges.
    pub received_value: Amount,
    pub issued: Quantity,
    pub issued_value: Amount,
    /// Adjustments and count variances. Signed.
    pub adjusted: Quantity,
    pub adjusted_value: Amount,
    /// Corrects the cost of stock that left before it came, and takes a charge that finds no stock.
    pub true_up: Amount,
    pub revalued: Amount,
    /// Stock left that was not there, or came without a price.
    pub estimated: bool,
}

impl DayValue {
    /// What its flows add to the previous value.
    pub fn change(&self) -> Amount {
        self.received_value - self.issued_value + self.adjusted_value + self.true_up + self.revalued
    }
}

/// An item's settings, and how it opens.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ItemState {
    /// `blocked` while one of its keys is. Its opening and its values then stay as they stood.
    pub status: Status,
    #[serde(flatten)]
    pub settings: ItemSettings,
    pub currency: Currency,
    /// The sum of its keys' openings.
    pub opening: Quantity,
    pub opening_value: Amount,
}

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
