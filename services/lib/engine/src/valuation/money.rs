//! The arithmetic of money. An amount is a number of minor units, and a product is exact before it is rounded.

use std::ops::{AddAssign, SubAssign};

use ethnum::I256;
use refold_protocol::{Price, Quantity};

/// No figure of a day reaches ten to this power, in whole units.
const MAX_DIGITS: u32 = 21;
/// Stands in for a product that is past every limit. Sums of a few of them still fit.
const TOO_LARGE: i128 = 1 << 110;
const QUANTITY_PLACES: u32 = 9;

pub(super) fn can_hold(amount: i128, decimals: u8) -> bool {
    amount.abs() < 10_i128.pow(MAX_DIGITS + u32::from(decimals))
}

/// `amount × part / whole`, rounded half away from zero. `whole` is above zero.
pub(super) fn share(amount: i128, part: Quantity, whole: Quantity) -> i128 {
    let product = I256::from(amount) * I256::from(part.billionths());
    let whole = I256::from(whole.billionths());
    let rounded = (product.abs() + (whole >> 1_u32)) / whole;
    let magnitude = rounded.min(I256::from(TOO_LARGE)).as_i128();
    if product.is_negative() { -magnitude } else { magnitude }
}

/// A quantity and what it is worth: a layer, a lot, a deficit, or the two terms of a rate.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Layer {
    pub quantity: Quantity,
    pub amount: i128,
}

impl Layer {
    /// The rate of a price for one unit.
    pub fn per_unit(unit_cost: Quantity, decimals: u8) -> Self {
        let scale = 10_i128.pow(2 * QUANTITY_PLACES - u32::from(decimals));
        Self { quantity: Quantity::from_billionths(scale), amount: unit_cost.billionths() }
    }

    pub fn of_receipt(quantity: Quantity, price: Price, decimals: u8) -> Self {
        match price {
            Price::UnitCost(unit_cost) => Self::per_unit(unit_cost, decimals).times(quantity),
            Price::Cost(cost) => Self { quantity, amount: Self::per_unit(cost, decimals).times(1.into()).amount },
        }
    }

    pub fn has_quantity(self) -> bool {
        self.quantity > Quantity::ZERO
    }

    /// Another quantity at the same rate.
    pub fn times(self, quantity: Quantity) -> Self {
        Self { quantity, amount: share(self.amount, quantity, self.quantity) }
    }

    /// Takes as much of a quantity as it has.
    pub fn take(&mut self, quantity: Quantity) -> Self {
        let taken = if quantity < self.quantity { self.times(quantity) } else { *self };
        *self -= taken;
        taken
    }
}

impl AddAssign for Layer {
    fn add_assign(&mut self, other: Self) {
        self.quantity += other.quantity;
        self.amount += other.amount;
    }
}

impl SubAssign for Layer {
    fn sub_assign(&mut self, other: Self) {
        self.quantity += -other.quantity;
        self.amount -= other.amount;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_half_is_rounded_away_from_zero() {
        let billionths = Quantity::from_billionths;
        for (amount, whole, expected) in [(5, 2, 3), (-5, 2, -3), (4, 3, 1), (5, 3, 2), (-4, 3, -1), (1, 1, 1)] {
            assert_eq!(share(amount, billionths(1), billionths(whole)), expected, "{amount} / {whole}");
        }
    }

    #[test]
    fn a_product_may_pass_128_bits() {
        let amount = 10_i128.pow(26) + 1;
        let whole = Quantity::from_billionths(2 * 10_i128.pow(23));
        assert_eq!(share(amount, Quantity::from_billionths(10_i128.pow(23)), whole), 5 * 10_i128.pow(25) + 1);
    }
}
