//! Version 1 of an item's row and of its pages. Frozen: never add, remove or reorder a field.

use refold_protocol::Name;
use refold_protocol::packed::{Damaged, PackedAmount, PackedDay, PackedItemState, PackedQuantity, PackedValue};
use serde::{Deserialize, Serialize};

use super::sheet::{Item, Sheet};
use super::shelf::Place;
use super::{flows, money, pool, sheet};
use crate::totals::{Moment, Span};

pub(super) const VERSION: u8 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Row {
    state: PackedItemState,
    blocked_keys: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Page<'a> {
    pool: Pool,
    #[serde(borrow)]
    entries: Vec<Entry<'a>>,
}

#[derive(Serialize, Deserialize)]
struct Pool {
    rate: Layer,
    total: Layer,
    oldest: Layer,
    shelved: Option<(PackedDay, u32)>,
    newest: Layer,
}

#[derive(Serialize, Deserialize)]
struct Entry<'a> {
    day: PackedDay,
    active_keys: u32,
    net: PackedQuantity,
    issued: PackedQuantity,
    unpriced: PackedQuantity,
    priced: Layer,
    #[serde(borrow)]
    lots: Vec<Lot<'a>>,
    shelved: Vec<Layer>,
    value: PackedValue,
}

#[derive(Serialize, Deserialize)]
struct Lot<'a> {
    /// None for a plain date.
    micros: Option<i64>,
    id: &'a str,
    layer: Layer,
}

#[derive(Serialize, Deserialize)]
struct Layer(PackedQuantity, PackedAmount);

impl From<money::Layer> for Layer {
    fn from(layer: money::Layer) -> Self {
        Self(PackedQuantity(layer.quantity), PackedAmount(layer.amount))
    }
}

impl From<Layer> for money::Layer {
    fn from(Layer(quantity, amount): Layer) -> Self {
        Self { quantity: quantity.0, amount: amount.0 }
    }
}

impl Row {
    pub fn of(item: &Item) -> Self {
        Self { state: (&item.state).into(), blocked_keys: item.blocked_keys as u32 }
    }

    pub fn thaw(self) -> Result<Item, Damaged> {
        Ok(Item { state: self.state.try_into()?, blocked_keys: self.blocked_keys.into() })
    }
}

impl<'a> Page<'a> {
    pub fn of(Sheet { pool, entries, .. }: &'a Sheet) -> Self {
        let pool = Pool {
            rate: pool.rate.into(),
            total: pool.total.into(),
            oldest: pool.oldest.into(),
            shelved: pool.shelved.map(|place| (PackedDay(place.day), place.nth as u32)),
            newest: pool.newest.into(),
        };
        Self { pool, entries: entries.iter().map(Entry::of).collect() }
    }

    pub fn thaw(self, days: Span) -> Result<Sheet, Damaged> {
        let pool = pool::Pool {
            rate: self.pool.rate.into(),
            total: self.pool.total.into(),
            oldest: self.pool.oldest.into(),
            shelved: self.pool.shelved.map(|(day, nth)| Place { day: day.0, nth: nth as usize }),
            newest: self.pool.newest.into(),
        };
        Ok(Sheet { days, pool, entries: self.entries.into_iter().map(Entry::thaw).collect::<Result<_, _>>()? })
    }
}

impl<'a> Entry<'a> {
    fn of(sheet::Entry { day, flows, shelved, value }: &'a sheet::Entry) -> Self {
        let lot = |lot: &'a flows::Lot| Lot {
            micros: if let Moment::At { micros } = lot.moment { Some(micros) } else { None },
            id: lot.id.as_str(),
            layer: lot.layer.into(),
        };
        Self {
            day: PackedDay(*day),
            active_keys: flows.active_keys as u32,
            net: PackedQuantity(flows.net),
            issued: PackedQuantity(flows.issued),
            unpriced: PackedQuantity(flows.unpriced),
            priced: flows.priced.into(),
            lots: flows.lots.iter().map(lot).collect(),
            shelved: shelved.iter().copied().map(Layer::from).collect(),
            value: value.into(),
        }
    }

    fn thaw(self) -> Result<sheet::Entry, Damaged> {
        let lot = |lot: Lot| flows::Lot {
            moment: lot.micros.map_or(Moment::Start, |micros| Moment::At { micros }),
            id: Name::stored(lot.id),
            layer: lot.layer.into(),
        };
        let flows = flows::Flows {
            active_keys: self.active_keys.into(),
            net: self.net.0,
            issued: self.issued.0,
            unpriced: self.unpriced.0,
            priced: self.priced.into(),
            lots: self.lots.into_iter().map(lot).collect(),
        };
        let shelved = self.shelved.into_iter().map(money::Layer::from).collect();
        Ok(sheet::Entry { day: self.day.0, flows, shelved, value: self.value.try_into()? })
    }
}
