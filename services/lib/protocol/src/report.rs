//! What the month-end reports say: how an opening stock became a closing stock, and how things changed.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Amount, DayValue, Quantity, words};

words! {
    /// How a movement, some settings or an item's value on a day differ from what they were.
    pub enum ChangeKind {
        Added = "added",
        Amended = "amended",
        Cancelled = "cancelled",
        Conflict = "conflict",
        Resolved = "resolved",
        Settings = "settings",
        ItemSettings = "item_settings",
        Value = "value",
    }
}

/// `opening + received - issued + transferred_in - transferred_out + adjusted + count_variance = closing`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    /// The close of the day before the period.
    pub opening: Quantity,
    pub received: Quantity,
    pub issued: Quantity,
    pub transferred_in: Quantity,
    pub transferred_out: Quantity,
    /// Signed.
    pub adjusted: Quantity,
    /// What the period's counts found, less what the books held at those moments.
    pub count_variance: Quantity,
    /// The close of the period's last day.
    pub closing: Quantity,
}

/// Adds another key's figures for the same period.
impl AddAssign for Summary {
    fn add_assign(&mut self, other: Self) {
        self.opening += other.opening;
        self.received += other.received;
        self.issued += other.issued;
        self.transferred_in += other.transferred_in;
        self.transferred_out += other.transferred_out;
        self.adjusted += other.adjusted;
        self.count_variance += other.count_variance;
        self.closing += other.closing;
    }
}

/// `opening_value + received_value - issued_value + adjusted_value + true_up + revalued = closing_value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ValueSummary {
    pub opening_value: Amount,
    pub received_value: Amount,
    pub issued_value: Amount,
    /// Of `adjusted` and `count_variance` together.
    pub adjusted_value: Amount,
    pub true_up: Amount,
    pub revalued: Amount,
    pub closing_value: Amount,
}

impl ValueSummary {
    /// Of some days in order, given the value before the first.
    pub fn of<'a>(opening_value: Amount, days: impl IntoIterator<Item = &'a DayValue>) -> Self {
        let zero = Amount::zero(opening_value.decimals());
        let mut summary = Self {
            opening_value,
            received_value: zero,
            issued_value: zero,
            adjusted_value: zero,
            true_up: zero,
            revalued: zero,
            closing_value: opening_value,
        };
        for day in days {
            summary.received_value += day.received_value;
            summary.issued_value += day.issued_value;
            summary.adjusted_value += day.adjusted_value;
            summary.true_up += day.true_up;
            summary.revalued += day.revalued;
            summary.closing_value = day.value;
        }
        summary
    }
}
