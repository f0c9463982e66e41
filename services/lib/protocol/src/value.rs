//! The two facts of an item: the value of a day, and its state.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Amount, Currency, ItemSettings, Quantity, Status};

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
