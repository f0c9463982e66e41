//! An item's row and its pages, unpacked.

use refold_protocol::{Amount, ByDay, Day, DayValue, ItemSettings, ItemState, Quantity, Status, Valuation};

use super::flows::Flows;
use super::money::Layer;
use super::pool::Pool;
use crate::damage::Damage;
use crate::totals::Span;

#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub state: ItemState,
    pub blocked_keys: i64,
}

/// One page.
#[derive(Debug, PartialEq)]
pub(super) struct Sheet {
    pub days: Span,
    pub pool: Pool,
    /// In order.
    pub entries: Vec<Entry>,
}

/// A day that has a value.
#[derive(Debug, PartialEq)]
pub(super) struct Entry {
    pub day: Day,
    pub flows: Flows,
    pub shelved: Vec<Layer>,
    pub value: DayValue,
}

impl Item {
    /// Without stock.
    pub(super) fn new(settings: ItemSettings, Valuation { currency, decimals, .. }: Valuation) -> Self {
        let opening_value = Amount::zero(decimals);
        let state = ItemState { status: Status::Ready, settings, currency, opening: Quantity::ZERO, opening_value };
        Self { state, blocked_keys: 0 }
    }

    pub(super) fn is_blocked(&self) -> bool {
        self.blocked_keys > 0
    }

    pub(super) fn set_blocked_keys(&mut self, count: i64) {
        self.blocked_keys = count.max(0);
        self.state.status = if self.is_blocked() { Status::Blocked } else { Status::Ready };
    }
}

impl Sheet {
    /// The only page of an item without stock or days.
    pub fn blank() -> Self {
        Self { days: Span::ALL, pool: Pool::at(Quantity::ZERO, Quantity::ZERO, 0), entries: Vec::new() }
    }

    /// Holds a blocked item's values, of which nothing else is known. No fold will start from it.
    pub fn frozen(state: &ItemState, values: &ByDay<DayValue>) -> Self {
        let entry = |&(day, value): &(Day, DayValue)| {
            let net = value.received - value.issued + value.adjusted;
            let flows = Flows { net, issued: value.issued, unpriced: value.received, ..Flows::default() };
            Entry { day, flows, shelved: Vec::new(), value }
        };
        let blank = Self::blank();
        let opening = Layer { quantity: state.opening, amount: state.opening_value.minor() };
        Self { pool: Pool::holding(opening, blank.pool.rate), entries: values.iter().map(entry).collect(), ..blank }
    }

    /// Of some sheets, which must be in order.
    pub fn values<'a>(sheets: impl IntoIterator<Item = &'a Self>) -> ByDay<DayValue> {
        sheets.into_iter().flat_map(|sheet| &sheet.entries).map(|entry| (entry.day, entry.value)).collect()
    }

    pub fn shelving(&self) -> impl Iterator<Item = (Day, &[Layer])> {
        self.entries.iter().filter(|entry| !entry.shelved.is_empty()).map(|entry| (entry.day, &entry.shelved[..]))
    }

    /// The stock after its last day.
    pub fn closing(&self) -> Layer {
        self.entries.last().map_or(self.pool.total, Entry::closing)
    }

    /// Checks that each day foots, and agrees with its flows.
    pub fn check(&self) -> Result<(), Damage> {
        let mut stock = self.pool.total;
        let mut free = self.days;
        for entry @ Entry { day, flows, shelved, value } in &self.entries {
            stock += Layer { quantity: flows.net, amount: value.change().minor() };
            let quantities = [value.received, value.issued, value.adjusted];
            let agrees = quantities == [flows.received(), flows.issued, flows.adjusted()];
            let is_sound = agrees && stock == entry.closing() && shelved.iter().all(|layer| layer.has_quantity());
            if !is_sound || !free.days().contains(day) {
                return Err(Damage::Values((*day).max(self.days.first).min(self.days.last)));
            }
            free.first = day.plus(1);
        }
        if self.pool.rate.has_quantity() { Ok(()) } else { Err(Damage::Values(self.days.first)) }
    }
}

impl Entry {
    fn closing(&self) -> Layer {
        Layer { quantity: self.value.quantity, amount: self.value.value.minor() }
    }
}
