//! What one item's stock is worth on each day: the seven steps of `docs/costing.md`, in big integers.
//!
//! Quantities are counted in billionths, and amounts in minor units.

use std::collections::{BTreeMap, VecDeque};

use num_bigint::{BigInt, Sign};
use refold_protocol::{Amount, ByDay, Day, DayValue, ItemSettings, Method, Name, Price, Quantity};

const ZERO: BigInt = BigInt::ZERO;

/// What happens to an item on one day, over all its locations.
#[derive(Default)]
pub struct DayFlows<'a> {
    /// In the sum of its keys' closes.
    pub change: Quantity,
    /// With the charges.
    pub priced: Vec<PricedReceipt<'a>>,
    pub unpriced: Quantity,
    pub issued: Quantity,
    pub revaluation: Option<Quantity>,
}

pub struct PricedReceipt<'a> {
    /// Microseconds. A plain date has the least.
    pub time: i64,
    pub id: &'a Name,
    pub quantity: Quantity,
    pub price: &'a Price,
}

/// The opening value, and the value of each day.
pub fn cost(
    settings: &ItemSettings,
    decimals: u8,
    opening: Quantity,
    days: BTreeMap<Day, DayFlows>,
) -> (Amount, ByDay<DayValue>) {
    let mut pool = Pool {
        method: settings.method,
        decimals,
        rate: Rate::of(settings.unit_cost, decimals),
        layers: VecDeque::new(),
        held: Lot::default(),
        deficit: Lot::default(),
    };
    pool.start_anew(opening.billionths());
    let opening_value = pool.amount(&pool.value());
    let values = days.into_iter().map(|(day, flows)| (day, pool.pass_day(flows))).collect();
    (opening_value, values)
}

/// Half away from zero. The denominator is above zero.
fn round(numerator: BigInt, denominator: &BigInt) -> BigInt {
    let magnitude = (numerator.magnitude() * 2u8 + denominator.magnitude()) / (denominator.magnitude() * 2u8);
    BigInt::from_biguint(numerator.sign(), magnitude)
}

fn ten_to(power: u8) -> BigInt {
    BigInt::from(10).pow(power.into())
}

/// So much money for so much stock.
struct Rate {
    amount: BigInt,
    quantity: BigInt,
}

impl Rate {
    fn of(unit_cost: Quantity, decimals: u8) -> Self {
        Self { amount: unit_cost.billionths() * ten_to(decimals), quantity: ten_to(18) }
    }

    fn lot(&self, quantity: i128) -> Lot {
        Lot { quantity, amount: round(quantity * &self.amount, &self.quantity) }
    }
}

/// An inflow, a layer or a deficit.
#[derive(Clone, Default)]
struct Lot {
    quantity: i128,
    amount: BigInt,
}

impl Lot {
    fn sum<'a>(lots: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        for lot in lots {
            sum.add(lot);
        }
        sum
    }

    fn add(&mut self, other: &Self) {
        self.quantity += other.quantity;
        self.amount += &other.amount;
    }

    /// Takes out some of its quantity, more than none, and says what that costs.
    fn take(&mut self, quantity: i128) -> BigInt {
        let cost = round(&self.amount * quantity, &self.quantity.into());
        self.quantity -= quantity;
        self.amount -= &cost;
        cost
    }
}

struct Pool {
    method: Method,
    decimals: u8,
    rate: Rate,
    /// Oldest first. Each has a quantity.
    layers: VecDeque<Lot>,
    /// The sum of the layers.
    held: Lot,
    /// What is owed, as positive numbers.
    deficit: Lot,
}

impl Pool {
    fn pass_day(&mut self, mut flows: DayFlows) -> DayValue {
        // 1. Whatever else changed the stock is a gain or a loss.
        let received = flows.unpriced + flows.priced.iter().map(|receipt| receipt.quantity).sum();
        let adjusted = flows.change - received + flows.issued;
        let gain = adjusted.billionths().max(0);
        let loss = (-adjusted.billionths()).max(0);

        // 2. The rate.
        flows.priced.sort_by_key(|receipt| (receipt.time, receipt.id.as_str().as_bytes()));
        let priced = flows.priced.iter().map(|receipt| self.priced_lot(receipt));
        let (goods, charges): (Vec<Lot>, Vec<Lot>) = priced.partition(|lot| lot.quantity > 0);
        let priced = Lot::sum(goods.iter().chain(&charges));
        let known = Lot::sum([&self.held, &priced]);
        if known.quantity > 0 {
            self.rate = Rate { amount: known.amount, quantity: known.quantity.into() };
        }

        // 3. What has no price comes in at the rate.
        let unpriced = self.rate.lot(flows.unpriced.billionths());
        let gained = self.rate.lot(gain);

        // 4. The lots.
        let lots = match self.method {
            Method::Average => vec![Lot::sum([&priced, &unpriced, &gained])],
            Method::Fifo => [goods, charges, vec![Lot::sum([&unpriced, &gained])]].concat(),
        };

        // 5. They come in.
        let true_up: BigInt = lots.into_iter().map(|lot| self.receive(lot)).sum();

        // 6. The issues and the loss leave together.
        let issued = flows.issued.billionths();
        let leaving = issued + loss;
        let has_shortfall = leaving > self.held.quantity;
        let cost = self.issue(leaving);
        let issued_value = if leaving > 0 { round(&cost * issued, &leaving.into()) } else { ZERO };
        let lost_value = cost - &issued_value;

        // 7. The revaluation.
        let value_before = self.value();
        if let Some(unit_cost) = flows.revaluation {
            self.rate = Rate::of(unit_cost, self.decimals);
            self.start_anew(self.quantity());
        }

        DayValue {
            quantity: Quantity::from_billionths(self.quantity()),
            value: self.amount(&self.value()),
            received,
            received_value: self.amount(&(priced.amount + unpriced.amount)),
            issued: flows.issued,
            issued_value: self.amount(&issued_value),
            adjusted,
            adjusted_value: self.amount(&(gained.amount - lost_value)),
            true_up: self.amount(&true_up),
            revalued: self.amount(&(self.value() - value_before)),
            estimated: has_shortfall || unpriced.quantity > 0,
        }
    }

    fn priced_lot(&self, receipt: &PricedReceipt) -> Lot {
        let quantity = receipt.quantity.billionths();
        match *receipt.price {
            Price::UnitCost(unit_cost) => Rate::of(unit_cost, self.decimals).lot(quantity),
            Price::Cost(cost) => Lot { quantity, amount: round(cost.billionths() * ten_to(self.decimals), &ten_to(9)) },
        }
    }

    /// Gives the lot's part of the true-up.
    fn receive(&mut self, mut lot: Lot) -> BigInt {
        let mut true_up = ZERO;
        let covered = lot.quantity.min(self.deficit.quantity);
        if covered > 0 {
            true_up = self.deficit.take(covered) - lot.take(covered);
        }
        if lot.quantity == 0 && self.layers.is_empty() {
            return true_up - lot.amount;
        }
        self.held.add(&lot);
        match self.layers.back_mut() {
            Some(newest) if lot.quantity == 0 || self.method == Method::Average => newest.add(&lot),
            _ => self.layers.push_back(lot),
        }
        true_up
    }

    /// Gives the whole cost.
    fn issue(&mut self, quantity: i128) -> BigInt {
        let mut taken = Lot::default();
        while taken.quantity < quantity
            && let Some(oldest) = self.layers.front_mut()
        {
            let part = oldest.quantity.min(quantity - taken.quantity);
            taken.add(&Lot { quantity: part, amount: oldest.take(part) });
            if oldest.quantity == 0 {
                self.layers.pop_front();
            }
        }
        self.held.quantity -= taken.quantity;
        self.held.amount -= &taken.amount;

        let shortfall = self.rate.lot(quantity - taken.quantity);
        self.deficit.add(&shortfall);
        taken.amount + shortfall.amount
    }

    /// Replaces all that the pool holds or owes by this quantity, at the rate.
    fn start_anew(&mut self, quantity: i128) {
        self.held = self.rate.lot(quantity.max(0));
        self.deficit = self.rate.lot((-quantity).max(0));
        self.layers.clear();
        if quantity > 0 {
            self.layers.push_back(self.held.clone());
        }
    }

    fn quantity(&self) -> i128 {
        self.held.quantity - self.deficit.quantity
    }

    fn value(&self) -> BigInt {
        &self.held.amount - &self.deficit.amount
    }

    /// Saturates. No ledger stores an amount beyond 128 bits, so one that is shows as a difference.
    fn amount(&self, minor: &BigInt) -> Amount {
        let limit = if minor.sign() == Sign::Minus { i128::MIN } else { i128::MAX };
        Amount::new(minor.try_into().unwrap_or(limit), self.decimals)
    }
}
