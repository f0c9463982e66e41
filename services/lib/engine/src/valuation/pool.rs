//! An item's pool, and what one day does to it. The steps are those of `docs/costing.md`.
//!
//! A pool has the same small size however many layers it holds. Only its oldest and its newest layer can change; those
//! between wait on the [`Shelf`], under the day that put them there.

use refold_protocol::{Amount, Day, DayValue, Method, Quantity};

use super::flows::{Costing, Flows};
use super::money::{Layer, can_hold, share};
use super::shelf::{Place, Shelf};
use super::stop::Stop;
use crate::damage::Damage;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Pool {
    pub rate: Layer,
    /// All the layers together. Below zero it is the deficit, and there are none.
    pub total: Layer,
    /// What is left of the last layer that came off the shelf.
    pub oldest: Layer,
    /// Where the shelved layers begin, if there are any.
    pub shelved: Option<Place>,
    pub newest: Layer,
}

impl Pool {
    /// One layer, or a deficit.
    pub fn at(unit_cost: Quantity, quantity: Quantity, decimals: u8) -> Self {
        let rate = Layer::per_unit(unit_cost, decimals);
        Self::holding(rate.times(quantity), rate)
    }

    pub fn holding(total: Layer, rate: Layer) -> Self {
        let newest = if total.has_quantity() { total } else { Layer::default() };
        Self { rate, total, oldest: Layer::default(), shelved: None, newest }
    }

    pub fn run_day(
        &mut self,
        day: Day,
        flows: &Flows,
        revaluation: Option<Quantity>,
        Costing { method, decimals }: Costing,
        shelf: &mut Shelf,
    ) -> Result<DayValue, Stop> {
        let adjusted = flows.adjusted();
        let loss = (-adjusted).max(Quantity::ZERO);

        self.set_rate(flows.priced);
        let unpriced = self.rate.times(flows.unpriced);
        let gain = self.rate.times(adjusted.max(Quantity::ZERO));

        let mut true_up = 0;
        let mut last_lot = unpriced;
        last_lot += gain;
        match method {
            Method::Average => last_lot += flows.priced,
            Method::Fifo => {
                true_up += flows.fifo_lots().map(|lot| self.bring_in(lot, method, day, shelf)).sum::<i128>()
            }
        }
        true_up += self.bring_in(last_lot, method, day, shelf);

        let leaving = flows.issued + loss;
        let has_shortfall = leaving > self.total.quantity.max(Quantity::ZERO);
        let cost = self.take_out(leaving, day, shelf)?;
        let issued_value = if loss == Quantity::ZERO { cost } else { share(cost, flows.issued, leaving) };

        let before_revaluation = self.total.amount;
        if let Some(unit_cost) = revaluation {
            *self = Self::at(unit_cost, self.total.quantity, decimals);
            shelf.clear();
        }

        let amount =
            |minor| can_hold(minor, decimals).then_some(Amount::new(minor, decimals)).ok_or(Stop::TooLarge(day));
        Ok(DayValue {
            quantity: self.total.quantity,
            value: amount(self.total.amount)?,
            received: flows.received(),
            received_value: amount(flows.priced.amount + unpriced.amount)?,
            issued: flows.issued,
            issued_value: amount(issued_value)?,
            adjusted,
            adjusted_value: amount(gain.amount - (cost - issued_value))?,
            true_up: amount(true_up)?,
            revalued: amount(self.total.amount - before_revaluation)?,
            estimated: has_shortfall || unpriced.has_quantity(),
        })
    }

    fn set_rate(&mut self, mut priced: Layer) {
        if self.total.has_quantity() {
            priced += self.total;
        }
        if priced.has_quantity() {
            self.rate = priced;
        }
    }

    /// Gives the lot's true-up.
    fn bring_in(&mut self, mut lot: Layer, method: Method, day: Day, shelf: &mut Shelf) -> i128 {
        let mut true_up = 0;
        if self.total.quantity.is_negative() && lot.has_quantity() {
            let mut deficit = Layer::default();
            deficit -= self.total;
            let covered = deficit.take(lot.quantity);
            true_up = covered.amount - lot.take(covered.quantity).amount;
            self.total += covered;
        }
        if !lot.has_quantity() && !self.newest.has_quantity() {
            return true_up - lot.amount;
        }
        if method == Method::Fifo && lot.has_quantity() && self.newest.has_quantity() {
            let place = shelf.put(day, std::mem::take(&mut self.newest));
            self.shelved.get_or_insert(place);
        }
        self.newest += lot;
        self.total += lot;
        true_up
    }

    /// Gives the cost.
    fn take_out(&mut self, mut wanted: Quantity, day: Day, shelf: &mut Shelf) -> Result<i128, Stop> {
        let before = self.total.amount;
        if wanted >= self.total.quantity {
            let mut deficit = self.total;
            if self.total.has_quantity() {
                wanted += -std::mem::take(&mut deficit).quantity;
                shelf.clear();
            }
            deficit -= self.rate.times(wanted);
            *self = Self::holding(deficit, self.rate);
            return Ok(before - self.total.amount);
        }
        while wanted > Quantity::ZERO {
            let taken = self.front(day, shelf)?.take(wanted);
            wanted += -taken.quantity;
            self.total -= taken;
        }
        Ok(before - self.total.amount)
    }

    /// The layer that is next to leave.
    fn front(&mut self, day: Day, shelf: &mut Shelf) -> Result<&mut Layer, Stop> {
        if !self.oldest.has_quantity() && self.shelved.is_some() {
            let (next, layer) = shelf.take(day)?;
            self.oldest = layer;
            let is_more_shelved = self.total.quantity > self.oldest.quantity + self.newest.quantity;
            self.shelved = is_more_shelved.then_some(next);
        }
        let mut ends = [&mut self.oldest, &mut self.newest].into_iter();
        ends.find(|layer| layer.has_quantity()).ok_or(Damage::Values(day).into())
    }
}
