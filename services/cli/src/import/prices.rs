//! What the files' receipts cost, and the signs that their prices were misunderstood.

use std::collections::HashMap;
use std::fmt;

use refold_protocol::{Amount, Currency, Movement, MovementType, Name, Price, Quantity, Record};
use refold_tabular::{Doubt, DoubtKind, Options, Row};
use serde::Serialize;

use super::doubts::Examples;
use crate::show::count;

/// In the header of a column that may hold what receipts cost.
const PRICE_WORDS: [&str; 9] = ["cost", "price", "preis", "kosten", "prix", "coût", "precio", "preço", "prezzo"];

/// The figures by which a person sees a price of one taken for a total, or the reverse.
#[derive(Serialize)]
pub struct Costs {
    currency: Option<Currency>,
    /// Of the priced receipts and the charges.
    sum: Amount,
    priced_receipts: i64,
    charges: i64,
    unpriced_receipts: i64,
    /// Rows that are no receipts, under `--receipt-prices-only`.
    pub ignored_prices: u64,
}

impl Costs {
    pub fn new(currency: Option<Currency>, decimals: u8) -> Self {
        let sum = Amount::zero(decimals);
        Self { currency, sum, priced_receipts: 0, charges: 0, unpriced_receipts: 0, ignored_prices: 0 }
    }

    /// With -1 it takes the movement back.
    pub fn add(&mut self, movement: &Movement, times: i64) {
        if movement.kind != MovementType::Receipt {
            return;
        }
        let Some(price) = movement.price else {
            self.unpriced_receipts += times;
            return;
        };
        if movement.quantity == Quantity::ZERO && price.cost().is_some() {
            self.charges += times;
        } else {
            self.priced_receipts += times;
        }
        let decimals = self.sum.decimals();
        self.sum += Amount::new(minor_units(movement.quantity, price, decimals) * i128::from(times), decimals);
    }
}

/// A valid receipt's amount is below 10^15, so its 18 places fit.
fn minor_units(quantity: Quantity, price: Price, decimals: u8) -> i128 {
    let exact = match price {
        Price::UnitCost(unit_cost) => unit_cost.billionths() * quantity.billionths(),
        Price::Cost(cost) => cost.billionths() * Quantity::from(1).billionths(),
    };
    let minor_unit = 10i128.pow(18 - u32::from(decimals));
    (exact + minor_unit / 2) / minor_unit
}

/// Each sentence has a space in front.
impl fmt::Display for Costs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.priced_receipts + self.charges > 0 {
            let currency = self.currency.map(|currency| format!(" {currency}")).unwrap_or_default();
            write!(f, " {}{currency} for {}", self.sum, count(self.priced_receipts, "receipt"))?;
            if self.charges > 0 {
                write!(f, " and {}", count(self.charges, "charge"))?;
            }
            write!(f, ".")?;
        }
        if self.unpriced_receipts > 0 {
            write!(f, " {} without a price.", count(self.unpriced_receipts, "receipt"))?;
        }
        if self.ignored_prices > 0 {
            write!(f, " Passed over the price of {}.", count(self.ignored_prices, "other row"))?;
        }
        Ok(())
    }
}

/// Goes through one file's receipts, and gathers doubts about their prices.
#[derive(Default)]
pub struct PriceCheck {
    has_receipts: bool,
    has_prices: bool,
    zero_prices: Examples,
    /// The value of `--map` that makes the first of them no price.
    zero_mapping: Option<String>,
    without_quantity: Examples,
    /// Each item's last quantity and total.
    last_receipts: HashMap<Name, (Quantity, Quantity)>,
    /// Of an item's successive receipts of different quantities.
    same_totals: Examples,
    other_totals: u64,
    cost_header: Option<String>,
}

impl PriceCheck {
    pub fn observe(&mut self, row: &Row, record: &Record) {
        let Some(receipt) = record.movement.as_ref().filter(|movement| movement.kind == MovementType::Receipt) else {
            return;
        };
        self.has_receipts = true;
        let Some(price) = receipt.price else { return };
        self.has_prices = true;
        let Some(written) = row.written(price.field()) else { return };
        let example = || format!("{written:?} for {} of {} on line {}", receipt.quantity, receipt.key.item, row.line());
        let (Price::UnitCost(figure) | Price::Cost(figure)) = price;
        match (price, figure == Quantity::ZERO, receipt.quantity == Quantity::ZERO) {
            (_, true, false) => {
                self.zero_prices.add(example);
                self.zero_mapping.get_or_insert_with(|| format!("{}:{written}=", price.field()));
            }
            (Price::UnitCost(_), false, true) => self.without_quantity.add(example),
            (Price::Cost(cost), false, false) => self.observe_total(row, receipt, cost),
            _ => {}
        }
    }

    fn observe_total(&mut self, row: &Row, receipt: &Movement, cost: Quantity) {
        let Movement { key, quantity, .. } = receipt;
        let last = self.last_receipts.insert(key.item.clone(), (*quantity, cost));
        let Some((last_quantity, last_cost)) = last.filter(|(last_quantity, _)| last_quantity != quantity) else {
            return;
        };
        if last_cost != cost {
            self.other_totals += 1;
            return;
        }
        let line = row.line();
        self.same_totals
            .add(|| format!("{cost} for {last_quantity} of {}, and for {quantity} on line {line}", key.item));
        if self.cost_header.is_none() {
            self.cost_header = row.header_of("cost");
        }
    }

    /// `unused` are the headers that feed no field.
    pub fn doubts(self, options: &Options, unused: &[String]) -> Vec<Doubt> {
        let mut doubts = Vec::new();
        if self.has_receipts && !self.has_prices {
            doubts.extend(unused_prices(options, unused));
        }
        if self.same_totals.count >= self.other_totals {
            let cause = "`cost` is a receipt's total, but here it stays the same when the quantity changes".into();
            let column = format!("unit_cost={}", self.cost_header.unwrap_or_default());
            let advice = format!("if it is the price of one, give --column {column:?}");
            doubts.extend(self.same_totals.into_doubt(DoubtKind::UnitCosts, cause, advice));
        }

        let cause =
            format!("{} with a price of 0, which makes the goods free", count(self.zero_prices.count, "receipt"));
        let advice = format!("if 0 stands for no price yet, give --map {:?}", self.zero_mapping.unwrap_or_default());
        doubts.extend(self.zero_prices.into_doubt(DoubtKind::ZeroCosts, cause, advice));

        let receipts = count(self.without_quantity.count, "receipt");
        let cause = format!("{receipts} with a unit cost and a quantity of 0, which comes to nothing");
        let advice = "put a charge, such as freight, in the column cost".into();
        doubts.extend(self.without_quantity.into_doubt(DoubtKind::ZeroCosts, cause, advice));
        doubts
    }
}

/// For a file that gave no price. Only its user knows whether such a column is a cost or a selling price.
pub fn unused_prices(options: &Options, unused: &[String]) -> Option<Doubt> {
    if options.gives("unit_cost") || options.gives("cost") {
        return None;
    }
    let may_hold_prices = |header: &&String| PRICE_WORDS.iter().any(|word| header.to_lowercase().contains(word));
    let examples: Vec<_> = unused.iter().filter(may_hold_prices).take(3).cloned().collect();
    let column = format!("unit_cost={}", examples.first()?);
    Some(Doubt {
        kind: DoubtKind::UnusedPrices,
        cause: "no price was read, though an unused column may hold prices".into(),
        examples,
        advice: format!("if that is what one unit cost you, and no selling price, give --column {column:?}"),
    })
}
