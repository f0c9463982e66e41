//! What the month-end reports say: how an opening stock became a closing stock, and how things changed.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Quantity, words};

words! {
    /// How a movement, or a key's settings, differ from what they were.
    pub enum ChangeKind {
        Added = "added",
        Amended = "amended",
        Cancelled = "cancelled",
        Conflict = "conflict",
        Resolved = "resolved",
        Settings = "settings",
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
